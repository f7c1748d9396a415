"""What a Hough transform returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

Shape = TypeVar("Shape")


@dataclass(frozen=True, eq=False)
class Accumulator:
    """Votes on a grid. `axes` names each axis of `votes`, in order, and gives the centres of its cells.

    A grid of lines measures its distances from `origin`, which is (0, 0) for an image.
    """

    votes: np.ndarray
    axes: dict[str, np.ndarray]
    origin: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Line:
    """The line `distance = x cos(angle) + y sin(angle)`, with `0 <= angle < pi`.

    Its `votes` voters lie within `threshold` of it, between the two `ends`.
    """

    distance: float
    angle: float
    ends: np.ndarray
    votes: int
    threshold: float


@dataclass(frozen=True, eq=False)
class Circle:
    """A circle, whose `votes` voters lie within `threshold` of it and trace the share `coverage` of it."""

    center: np.ndarray
    radius: float
    votes: int
    threshold: float
    coverage: float


@dataclass(frozen=True, eq=False)
class Peak:
    """A `model` refined on its `votes` voters."""

    model: Any
    votes: int


class Detections(Sequence[Shape]):
    """The shapes found, most votes first. It is empty, and so false, where there are none.

    `labels` has an entry for each row of `points`: k for a voter of the k-th shape, counted from 1, or 0.
    """

    def __init__(
        self,
        shapes: Iterable[Shape],
        points: np.ndarray,
        labels: np.ndarray,
        accumulate: Callable[[], Accumulator],
    ) -> None:
        self._shapes = tuple(shapes)
        self._accumulate = accumulate
        self.points = points
        self.labels = labels

    @cached_property
    def accumulator(self) -> Accumulator:
        """The votes, for plotting."""
        return self._accumulate()

    def __getitem__(self, index: Any) -> Any:
        return self._shapes[index]

    def __len__(self) -> int:
        return len(self._shapes)

    def __repr__(self) -> str:
        return f"Detections({len(self)} found in {len(self.labels)} points)"


def rank_by_votes(labels: np.ndarray, votes: np.ndarray, most: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The order of the best `most` shapes, and the labels renumbered to match. Negative labels become 0."""
    order = np.argsort(-votes, kind="stable")[:most]
    renumbered = np.zeros(len(votes) + 2, np.int32)
    renumbered[order + 1] = np.arange(1, len(order) + 1)
    return order, renumbered[labels]


def ranked_peaks(models: list[Any], points: Any, labels: np.ndarray, votes: Accumulator) -> Detections[Peak]:
    """The result for models whose voters are labelled in the order in which they were found."""
    counts = np.bincount(labels, minlength=len(models) + 1)[1:]
    order, labels = rank_by_votes(labels, counts, None)
    peaks = [Peak(models[index], int(counts[index])) for index in order]
    return Detections(peaks, points, labels, partial(Accumulator, votes.votes, votes.axes))
