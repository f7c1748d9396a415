"""What all shapes have in common."""

from consensac.engine.dataset import Nature
from consensac.engine.model import Model

LARGEST = 300.0  # radius, over the data's spread: float32 can tell no larger shape from a flat one


class Shape(Model):
    """A curve or surface through points. The residual is the distance to it."""

    residual_dimension = 1
    nature = Nature.POINTS
