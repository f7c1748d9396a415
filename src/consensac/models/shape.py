"""What all shapes have in common."""

import math

from consensac.engine.model import Model
from consensac.engine.samplers.multiscale import Multiscale
from consensac.engine.search import Search
from consensac.engine.significance import MARGIN, log_choose, surprise
from consensac.models.blends import look_past_blends

_FEW = 50  # rows


class Shape(Model):
    """A curve or surface through points. The residual is the distance to it."""

    measured_side = 0
    residual_dimension = 1
    sampler = Multiscale()
    supple = False  # quite another shape may fit the same points nearly as well

    def repair(self, search: Search) -> None:
        if self.residual_dimension == 1:
            look_past_blends(search, self.supple)

    def confirms(self, search: Search) -> bool:
        """A few points show no background around a shape. If most are on it, chance is their whole spread."""
        assert search.best is not None
        problem, inliers, free = search.problem, search.best.inliers, self.sample_size
        if problem.count > _FEW or 2 * inliers <= problem.count + free:
            return False
        farthest = math.sqrt(sorted(problem.squares(search.best.parameters).tolist())[inliers - 1])
        radius = max(farthest * inliers / (inliers - free), search.finest)  # a fit makes its residuals look small
        chance = (1.5 * radius / problem.dataset.spread) ** self.residual_dimension
        return surprise(inliers - free, problem.count - free, chance) > log_choose(problem.count, free) + MARGIN

    def degeneracy(self, search: Search) -> str | None:
        return search.memory.get(self)  # left there by `look_past_slices`
