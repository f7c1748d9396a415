"""On which side of a shape a point lies."""

from typing import Any

import numpy as np


@np.errstate(all="ignore")  # A row that is not finite has no side.
def side_of(kind: str, shape: Any, points: np.ndarray) -> np.ndarray | None:
    """Numbers that are positive outside a shape, along a plane's normal and to a line's left. None without sides."""
    match kind, points.shape[1]:
        case "plane", _:
            return points @ shape.normal + shape.offset
        case "line", 2:
            return (points - shape.point) @ [-shape.direction[1], shape.direction[0]]
        case ("circle", 2) | ("sphere", _):
            return np.linalg.norm(points - shape.center, axis=1) - shape.radius
        case "cylinder", _:
            return from_axis(shape.point, shape.direction, points) - shape.radius
        case "cone", _:
            reach = np.tan(shape.half_angle) * ((points - shape.apex) @ shape.direction)
            return from_axis(shape.apex, shape.direction, points) - reach
        case "ellipse", _:
            turned = (points - shape.center) @ [1, 1j] * np.exp(-1j * shape.angle)
            return np.hypot(turned.real / shape.semi_axes[0], turned.imag / shape.semi_axes[1]) - 1
    return None


@np.errstate(all="ignore")
def from_axis(point: np.ndarray, direction: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.cross(points - point, direction), axis=1)
