"""What several pictures draw."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

SHOWN_SIDE = 2400


def show_photograph(axes: Any, image: np.ndarray) -> None:
    """Fill the axes with an image, thinned if it is large, in the coordinates of its full size."""
    height, width = image.shape[:2]
    step = -(-max(height, width) // SHOWN_SIDE)
    axes.imshow(image[::step, ::step], cmap="gray", extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    axes.autoscale(False)


def draw_segments(axes: Any, starts: np.ndarray, ends: np.ndarray, colour: str, opacity: float) -> None:
    """A line from each start to its end, leaving the axes' limits as they are."""
    lines = LineCollection(np.stack([starts, ends], axis=1), colors=colour, linewidths=0.6, alpha=opacity)
    axes.add_collection(lines, autolim=False)


def draw_ellipse(axes: Any, center: np.ndarray, semi_axes: tuple[float, float], angle: float = 0, **style: Any) -> None:
    """The outline of an ellipse or a circle. `style` is as for `axes.plot`."""
    turn = np.linspace(0, 2 * np.pi, 200)
    outline = (semi_axes[0] * np.cos(turn) + 1j * semi_axes[1] * np.sin(turn)) * np.exp(1j * angle)
    axes.plot(outline.real + center[0], outline.imag + center[1], **style)
