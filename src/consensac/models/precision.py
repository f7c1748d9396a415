"""How precisely the inliers determine a model, for those that call a vague answer degenerate."""

import math

from consensac.engine.problem import Problem
from consensac.numerics.least_squares import inverse_trace
from consensac.numerics.memory import scratch
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats

# In radians, or as a share of a length: three such deviations reach a clearly different model.
# Along a valley that long, the covariance says little, and other minima hide.
VAGUE = math.radians(5)


@routine
def deviation(problem: Problem, parameters: Floats, threshold: float, start: int, least_noise: float) -> float:
    """The root of the summed variances of a step's entries, from `start` on."""
    kind, table = problem.kind, problem.fine
    system = scratch(0.0, (kind.step_size + 1) * (kind.step_size + 2) // 2)
    kind.linearize(parameters, problem.constants, table, table.shape[1], threshold, 0.0, system)
    variance = system[-1] / max(kind.dimension * problem.measure(parameters, threshold)[1] - kind.freedom, 1)
    return math.sqrt(max(variance, least_noise**2) * inverse_trace(system, kind.step_size, start))


@routine
def vagueness(problem: Problem, parameters: Floats, threshold: float, start: int, length: float) -> float:
    """That deviation over a length, if it is `VAGUE`, and else zero. Exact data must not pass for lack of noise."""
    share = deviation(problem, parameters, threshold, start, problem.setting.finest) / length
    return 0.0 if share < VAGUE else min(1.0, share)


@routine
def vague_past_rotation(problem: Problem, parameters: Floats, threshold: float) -> float:
    """A `degeneracy`, where a step is a rotation vector and then angles or relative changes."""
    return vagueness(problem, parameters, threshold, 3, 1.0)
