"""A model's mathematics."""

from dataclasses import dataclass

from consensac.numerics.kernel import Kernel


@dataclass(frozen=True, eq=False)
class Formulas:
    """A model's mathematics, as `inline` functions of normalized data.

    Parameters and constants arrive as tuples of numbers. A row is a tuple of lanes, one for each column
    of each side. Make each `Formulas` once, at module level or behind `functools.cache`.

    solve(sample, constants, solutions) -> count
        A `callback`. Reads lanes from `sample[row, column]`, writes `solutions[solution, parameter]`, and
        says how many it wrote. NaN in the first parameter marks a lane that has no such solution.
    residual(parameters, constants, row) -> components
        The residual is the length of this tuple. NaN makes the row an outlier.
    jacobian(parameters, constants, row) -> for each component, its derivatives along a step
    move(parameters, constants, step, moved)
        A `callback` on arrays. Takes the step, and lands on a valid model.
    normals(parameters, constants) -> directions
        Where a step has more entries than the model has freedom: the directions that it must not take.
    equations(parameters, constants, row) -> weight, for each equation its coefficients
        Optional, where the parameters are a unit vector that solves homogeneous linear equations. The weight
        brings a squared algebraic error near the squared residual, and a zero step makes a solution valid.
    reframe(parameters, frame)
        A `callback` that comes with `equations`. Makes a model of `(row - frame[:-1]) / frame[-1]` fit the rows.
    symmetric
        Optional: other formulas for the polish to minimize, and a routine that says when. It takes
        `(problem, parameters, threshold, gaussian)`, and finds the squared residuals in `problem.buffer`.
    regroup(problem, samples, key)
        An optional routine that changes drawn samples in place, where the solver needs rows of some pattern.
    prior(parameters, constants) -> pairs
        Optional, for each of a step's last entries: its signed distance from a guess, and the deviation of that.
    intercept
        In regression, the parameter that shifts every residual one for one.
    measure, linearize
        A model whose size is known only at run time writes these two `callback`s of `engine.callbacks` itself,
        and has no `residual` or `jacobian`. A column beyond its own is a factor for each residual.
    """

    solve: Kernel
    residual: Kernel
    jacobian: Kernel
    move: Kernel
    columns: int
    size: int  # of the parameters
    step_size: int
    normals: Kernel = None
    constant_count: int = 0
    max_solutions: int = 1
    equations: Kernel = None
    reframe: Kernel = None
    symmetric: tuple["Formulas", Kernel] | None = None
    regroup: Kernel = None
    prior: Kernel = None
    intercept: int | None = None
    measure: Kernel = None
    linearize: Kernel = None
