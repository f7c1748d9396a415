"""What all shapes have in common."""

from consensac.engine.model import Model

LARGEST = 300.0  # radius, over the data's spread: float32 can tell no larger shape from a flat one


class Shape(Model):
    """A curve or surface through points. The residual is the distance to it."""

    measured_side = 0
    residual_dimension = 1
    local = True
