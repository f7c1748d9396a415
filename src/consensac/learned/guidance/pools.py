"""Training's inner step: plain RANSAC on minimal samples that were drawn beforehand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from consensac.api.cameras import find_relative_pose
from consensac.api.two_view import find_fundamental
from consensac.engine.state import Search
from consensac.learned.guidance.pairs import Pair
from consensac.methods.method import Method
from consensac.methods.parts import Sampler


@dataclass(frozen=True, eq=False)
class Replay(Sampler):
    """Gives the engine these samples, whose entries are rows of the caller's arrays."""

    samples: np.ndarray

    def draw(self, search: Search, first: int, count: int) -> np.ndarray:
        input_rows = search.problem.input_rows
        places = np.empty_like(input_rows)
        places[input_rows] = np.arange(len(input_rows))
        return places[self.samples[first : first + count]]


def fit_pool(pair: Pair, essential: bool, samples: np.ndarray) -> np.ndarray | None:
    """The model of the best sample. Nothing refines it, so that its quality is the samples' doing."""
    method = Method(sampler=Replay(samples), optimizer=None, polish=None, prune=False, repair=False, verdict=False)
    return fit_epipolar(pair, essential, method=method, confidence=1.0, max_samples=len(samples))


def fit_epipolar(pair: Pair, essential: bool, **keywords: Any) -> np.ndarray | None:
    """The engine's best essential or fundamental matrix, as a fundamental matrix in pixels."""
    if not essential:
        return find_fundamental(pair.x1, pair.x2, threshold=pair.threshold, **keywords).candidate
    assert pair.K1 is not None and pair.K2 is not None
    pose = find_relative_pose(pair.x1, pair.x2, pair.K1, pair.K2, threshold=pair.threshold, **keywords).candidate
    return None if pose is None else np.linalg.inv(pair.K2).T @ pose.E @ np.linalg.inv(pair.K1)
