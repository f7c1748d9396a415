"""What curved shapes have in common: a line or a plane can pass for one."""

from consensac.engine.leverage import without_levers
from consensac.engine.search import Search
from consensac.models.line import FlatLine
from consensac.models.plane import UNBOUNDED, Plane
from consensac.models.shape import Shape
from consensac.models.slices import look_past_slices

LARGEST = 300.0  # radius, over the data's spread: float32 can tell no larger shape from a flat one

_FLATS = {2: FlatLine(), 3: Plane()}


class Curved(Shape):
    def repair(self, search: Search) -> None:
        look_past_slices(search, _FLATS[self.sides[0].width], UNBOUNDED)
        super().repair(search)
        _free_from_levers(search)


def _free_from_levers(search: Search) -> None:
    """A stray point on the far side of a short arc can hold the radius wherever it happens to be."""
    problem = search.problem
    for _ in range(3):
        assert search.best is not None
        if (rows := without_levers(problem, search.best.parameters, search.threshold)) is None:
            return
        parameters = problem.subset(rows, search.key).minimize(search.best.parameters, search.threshold, 1.0, 6)
        freed = search.method.score.assess(search, parameters)
        if freed.inliers < 0.9 * search.best.inliers or not problem.admits(parameters):
            return
        search.best = freed
