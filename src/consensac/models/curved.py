"""What curved shapes have in common: a line or a plane can pass for one."""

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
