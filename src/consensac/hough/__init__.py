"""Hough transforms: lines, circles, any grid of parameters, and the randomized form for any model."""

from consensac.hough.circle_transform import circles
from consensac.hough.general import accumulate
from consensac.hough.line_transform import lines
from consensac.hough.randomized_transform import randomized
from consensac.hough.results import Accumulator, Circle, Detections, Line, Peak
from consensac.hough.voters import Edges

__all__ = [
    "Accumulator",
    "Circle",
    "Detections",
    "Edges",
    "Line",
    "Peak",
    "accumulate",
    "circles",
    "lines",
    "randomized",
]
