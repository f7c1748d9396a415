"""The time limit and the progress reports of one long call."""

import math
import time
from collections.abc import Callable, Iterator

Progress = Callable[[str, float], object]

_CHUNK = 1 << 16  # points between looks at the clock: some tens of milliseconds in the slowest step
_CLOSING = 0.1  # of the time that preparing the cloud took: what the steps need that cannot be left out


class OutOfTimeError(Exception):
    """The time limit came before there was any shape to return."""


class Clock:
    def __init__(self, time_limit: float | None, progress: Progress | None) -> None:
        self._start, self._limit, self._progress = time.perf_counter(), time_limit or math.inf, progress
        self.preparation = 0.0  # seconds: the measure of this machine's pace, by which later steps plan
        self.cut_short = False

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def left(self) -> float:
        return self._limit - self.elapsed - _CLOSING * self.preparation

    def prepared(self) -> None:
        """From now on there is something to return, so a late step ends early and raises nothing."""
        self.preparation = self.elapsed

    def allows(self, step: str, done: float, reserve: float = 0.0) -> bool:
        """Report the share of a step that is done, and say whether more than `reserve` seconds are left."""
        if self._progress:
            self._progress(step, float(done))
        if self.left > reserve:
            return True
        if not self.preparation:
            raise OutOfTimeError
        self.cut_short = True
        return False

    def chunks(self, step: str, count: int, points_each: int = 1) -> Iterator[tuple[int, int]]:
        """The starts and stops that divide `count` items, each of which is the work of so many points."""
        size = max(_CHUNK // points_each, 1)
        for start in range(0, count, size):
            if not self.allows(step, start / count):
                return
            yield start, min(start + size, count)
