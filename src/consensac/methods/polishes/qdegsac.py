"""QDEGSAC (Frahm and Pollefeys 2006): find how many constraints the inliers really give, and search for the rest."""

import math
from dataclasses import dataclass

import numpy as np

from consensac.engine.normal_equations import accumulate, entries_of, solution_of
from consensac.engine.problem import Problem
from consensac.engine.sample_counts import samples_for
from consensac.engine.state import Search
from consensac.errors import InputError
from consensac.methods.parts import Polish
from consensac.numerics.memory import Array, scratch
from consensac.numerics.routines import routine
from consensac.numerics.words import Floats, Table

_EXAMINED = 256  # inliers that settle the rank
_MOST_ROWS = 65_536  # of the shuffled rows; each takes a matrix of moments
_BATCH = 32


@dataclass(frozen=True)
class Completion(Polish):
    """QDEGSAC (Frahm and Pollefeys 2006): completes a model that its inliers do not determine.

    The inliers are degenerate if this `share` of them fits a whole family of models.

    Rows outside the family's support then choose its member, in at most `budget` samples.
    """

    share: float = 0.7
    budget: int = 5000

    def __post_init__(self) -> None:
        if not 0 < self.share < 1:
            raise InputError(f"share must be between 0 and 1, not {self.share}")

    def check(self, search: Search) -> None:
        if not search.problem.kind.linear:
            name = search.problem.model.name
            raise InputError(f"QDEGSAC needs homogeneous linear equations, which the {name} lacks, and no sigma")

    def polish(self, search: Search) -> None:
        problem, rng = search.problem, np.random.default_rng(search.key)
        if search.best is None or search.best.inliers <= problem.model.sample_size:
            return
        squares = problem.precise_squares(search.best.parameters)[:_MOST_ROWS]
        inliers = np.flatnonzero(squares <= search.threshold**2)[:_EXAMINED]
        moments = np.empty((len(squares), entries_of(problem)))
        _fill_moments(problem, search.best.parameters, moments)
        unit = search.best.parameters / np.linalg.norm(search.best.parameters)
        with np.errstate(all="ignore"):
            ratios = _errors(moments, unit[:, None]) / squares
        # What the threshold comes to as a squared algebraic error.
        tolerance = search.threshold**2 * float(np.median(np.nan_to_num(ratios, posinf=0.0)))
        family, per_row = None, problem.model.residual_dimension
        for rank in range(len(unit) - 2, 0, -1):
            wider = self._family(moments[inliers], rank, per_row, tolerance, rng)
            if wider is None:
                break
            family = wider
        if family is not None:
            outside = np.flatnonzero(_errors(moments, family) > tolerance * family.shape[1])
            self._complete(search, family, outside, moments, rng)

    def _family(
        self, moments: Array, rank: int, per_row: int, tolerance: float, rng: np.random.Generator
    ) -> Array | None:
        """A basis of the models that `rank` constraints leave, if enough rows fit them all."""
        size = -(-rank // per_row)
        samples = rng.integers(len(moments), size=(math.ceil(samples_for(self.share**size, 0.99)), size))
        bases = _null_spaces(moments[samples].sum(axis=1), rank)
        limit = tolerance * bases.shape[-1]
        basis = bases[(_errors(moments, bases) <= limit).sum(axis=-1).argmax()]
        for _ in range(3):  # a minimal sample's basis is too rough to count with
            basis = _null_spaces(moments[_errors(moments, basis) <= limit].sum(axis=0), rank)
        return basis if (_errors(moments, basis) <= limit).mean() >= self.share else None

    def _complete(
        self, search: Search, family: Array, outside: Array, moments: Array, rng: np.random.Generator
    ) -> None:
        problem, missing, drawn = search.problem, family.shape[1] - 1, 0
        size, needed = -(-missing // problem.model.residual_dimension), min(self.budget, search.budget)
        lower, identity = np.tril_indices(len(family)), np.eye(len(family))
        while drawn < needed and len(outside) >= size and not search.late:
            sums = moments[rng.choice(outside, (_BATCH, size))].sum(axis=1)
            members = (family @ np.linalg.eigh(family.T @ _unpacked(sums) @ family)[1][..., :1])[..., 0]
            for member in members:
                valid = solution_of(problem, member, (identity - np.outer(member, member))[lower])
                search.offer(search.assess(valid))
            assert search.best is not None
            ratio = float((problem.squares(search.best.parameters)[outside] <= search.threshold**2).mean())
            drawn, needed = drawn + _BATCH, math.ceil(min(needed, samples_for(ratio**size, search.confidence)))


@routine
def _fill_moments(problem: Problem, parameters: Floats, moments: Table) -> None:
    """`A'A` for each row's equations A, packed."""
    one = scratch(0, 1)
    for row in range(len(moments)):
        one[0] = row
        accumulate(problem, parameters, one, False, moments[row])


def _unpacked(packed: Array) -> Array:
    size = math.isqrt(2 * packed.shape[-1])
    matrices, (i, j) = np.empty((*packed.shape[:-1], size, size)), np.tril_indices(size)
    matrices[..., i, j] = matrices[..., j, i] = packed
    return matrices


def _null_spaces(packed: Array, rank: int) -> Array:
    return np.linalg.eigh(_unpacked(packed))[1][..., :-rank]


def _errors(moments: Array, bases: Array) -> Array:
    """Each row's squared algebraic errors, summed over the columns of a basis, for one basis or for several."""
    i, j = np.tril_indices(bases.shape[-2])
    projectors = bases @ bases.swapaxes(-1, -2)
    return (projectors[..., i, j] * np.where(i == j, 1, 2)) @ moments.T
