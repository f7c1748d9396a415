"""Hough transforms: lines, circles, any grid of parameters, and the randomized form for any model."""

from consensac.voting.circles import circles
from consensac.voting.general import accumulate
from consensac.voting.lines import lines
from consensac.voting.randomized import randomized
from consensac.voting.results import Accumulator, Circle, Detections, Line, Peak
from consensac.voting.voters import Edges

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
