"""What all shapes have in common."""

from consensac.engine.model import Model
from consensac.engine.samplers.multiscale import Multiscale
from consensac.engine.search import Search


class Shape(Model):
    """A curve or surface through points. The residual is the distance to it."""

    measured_side = 0
    residual_dimension = 1
    sampler = Multiscale()

    def degeneracy(self, search: Search) -> str | None:
        return search.memory.get(self)  # left there by `look_past_slices`
