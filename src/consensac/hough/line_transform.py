"""The Hough transform for lines, in Duda and Hart's form `distance = x cos(angle) + y sin(angle)`."""

import math
from functools import partial
from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.hough import bands, line_votes
from consensac.hough.checks import MEMORY_LIMIT, check_counts, check_memory, check_positive
from consensac.hough.line_peaks import trace_lines
from consensac.hough.results import Accumulator, Detections, Line, rank_by_votes
from consensac.hough.voters import read_voters
from consensac.public import public


@public
def lines(
    data: Any,
    *,
    gradients: Any = None,
    step: float | None = None,
    angle_step: float = math.pi / 180,
    threshold: float | None = None,
    min_votes: int | None = None,
    max_lines: int | None = None,
    memory_limit: float = MEMORY_LIMIT,
) -> Detections[Line]:
    """Find the straight lines among points of shape (n, 2), or in an edge image.

    A narrow band along a line must be much denser than the ground beside it. Edge pixels come in runs, so four in a
    row count as one vote in this test. A line takes its voters, so its neighbours in the accumulator have none left.
    Edges closer than about 7 pixels make one line, as do nearly parallel lines of a photograph that come within 0.9%
    of its diagonal; give `threshold` to keep them apart.

    In pixels with gradients, a line needs unbroken runs. Their length beyond 20 pixels each must add up to 5% of the
    diagonal, and if it has gaps its pieces must run along it, to 2.5 degrees on average.

    Rows that are not finite are left out. Whole-numbered points that span 32 to 8192 count as pixels, whose centres
    are at whole numbers, with x to the right and y down. A zero gradient agrees with any line. The accumulator
    measures distance from its `origin`, which is (0, 0) unless the points are negative or far from there.

    Args:
        data: points as rows of (x, y), an image that is nonzero on edges, or the result of `find_edges`.
        gradients: directions across the edges, of either sign: rows of (x, y) for points, and a pair of
            images for an image. A point then votes only for lines within 15 degrees of its own.
        step: the grid's spacing in distance: one pixel, or 1/200 of the points' diagonal.
        angle_step: the grid's spacing in radians, rounded so that it divides half a turn.
        threshold: the largest distance of a voter from its line. `None` chooses one for each line.
        min_votes: keep lines with this many voters. `None` keeps those that chance cannot explain.
        max_lines: keep only so many of the lines with most votes.
        memory_limit: the most bytes that the grid may take.

    >>> image = np.eye(100, dtype=bool)
    >>> [(round(np.degrees(line.angle)), line.votes) for line in lines(image)]
    [(135, 100)]
    """
    check_positive(step=step, angle_step=angle_step, threshold=threshold)
    check_counts(min_votes=min_votes, max_lines=max_lines)
    if angle_step > math.pi / 4:
        raise InputError(f"angle_step is in radians, and at most pi / 4, not {angle_step}")
    voters = read_voters(data, gradients, step)
    half = math.ceil(math.hypot(*voters.size)) + 2
    check_memory(math.pi / angle_step * (2 * half + 1), 4, memory_limit, "use a larger step or angle_step")
    angles = np.linspace(0, math.pi, round(math.pi / angle_step), endpoint=False)
    votes = np.zeros((len(angles), 2 * half + 1), np.int32)
    vote = line_votes.vote_by_direction if voters.directed else line_votes.vote
    vote(voters.tiles.table, np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32), votes)

    rules = bands.make_rules(voters, threshold, min_votes, votes.size)
    peaks = line_votes.find_peaks(votes, rules)
    peaks = peaks[np.argsort(-peaks[:, 2], kind="stable")]
    labels = np.zeros(len(voters.rows), np.int32)
    found = trace_lines(voters.tiles, peaks, math.hypot(*voters.size), rules, labels)
    order, labels = rank_by_votes(labels, found[:, 4], max_lines)
    axes = {"angle": angles, "distance": np.arange(-half, half + 1) * voters.step}
    return Detections(
        _as_lines(found[order], voters.origin, voters.step),
        voters.points,
        voters.labels_of_points(labels),
        partial(Accumulator, votes, axes, voters.origin),
    )


def _as_lines(found: np.ndarray, origin: np.ndarray, step: float) -> list[Line]:
    distance, angle, start, stop, votes, threshold = found.T
    normal = np.column_stack([np.cos(angle), np.sin(angle)])
    along = normal[:, None, ::-1] * (1, -1) * np.column_stack([start, stop])[..., None]
    ends = origin + step * (distance[:, None, None] * normal[:, None] + along)
    # Rounding must not turn an upright line at angle 0 into one at pi, with its distance negated.
    turns = np.floor(angle / math.pi + 1e-7)
    distance = (step * distance + normal @ origin) * (-1) ** turns
    angle = np.maximum(angle - turns * math.pi, 0)
    columns = distance.tolist(), angle.tolist(), ends, votes.astype(int).tolist(), (step * threshold).tolist()
    return [Line(*row) for row in zip(*columns, strict=True)]
