"""Run methods on one pair, seed after seed."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from consensac.api.calls import conclude, search_for
from consensac.api.fit import Fit
from consensac.api.options import Options
from consensac.engine.own_model import as_model
from consensac.engine.state import Search
from consensac.experiments.held_out import HeldOutError
from consensac.experiments.pair import Pair
from consensac.experiments.sweeps import Methods
from consensac.experiments.trial import QUANTITIES, Trial
from consensac.methods.method import Method


@dataclass(frozen=True)
class Round:
    """A pair and the methods that meet on it. In a sweep, the setting named `swept` has this `value`."""

    pair: Pair
    methods: Methods
    swept: str | None = None
    value: float | None = None

    def play(self, runs: int, stopping: Options, advance: Callable[[int], Any]) -> list[Trial]:
        pair = self.pair.cut()
        error_of = HeldOutError(as_model(pair.model), pair)
        runners = {name: _Runner(pair, method, stopping, runs, error_of) for name, method in self.methods.items()}
        for runner in runners.values():
            runner.fit(0)  # Loading or compiling kernels is no part of a method's time.
        for seed in range(runs):
            for runner in runners.values():  # Taking turns, all feel a change in the machine's load alike.
                runner.record(seed)
            advance(len(runners))
        rows, trials = self.pair.kept_rows, []
        for name, runner in runners.items():
            typical = runner.fit(int(np.argsort(runner.values["inliers"], kind="stable")[runs // 2]))[1]
            measured = runner.values, rows, runner.times_inlier / runs, typical.residuals, typical.threshold
            trials.append(Trial(pair.name, name, *measured, self.swept, self.value))
        return trials


class _Runner:
    """One method on one pair, and what its runs have given so far."""

    def __init__(self, pair: Pair, method: Method, stopping: Options, runs: int, error_of: HeldOutError) -> None:
        self.pair, self.error_of = pair, error_of
        self.options = replace(stopping, method=method, threshold=pair.threshold, **pair.guidance(method))
        self.values = {quantity: np.empty(runs) for quantity in QUANTITIES}
        self.times_inlier = np.zeros(pair.rows, np.int64)

    def fit(self, seed: int) -> tuple[Search, Fit[Any]]:
        """What `find` does, with the search kept."""
        self.options.seed = seed
        search = search_for(self.pair.model, self.pair.arrays, self.options)
        return search, conclude(search, self.options.threshold)

    def record(self, seed: int) -> None:
        start = time.perf_counter()
        search, fit = self.fit(seed)
        seconds = time.perf_counter() - start
        inliers = fit.residuals <= fit.threshold  # the candidate's, whatever the verdict
        self.times_inlier += inliers
        count = int(np.count_nonzero(inliers))
        measured: dict[str, float] = {
            "inliers": count,
            "inlier_percent": 100 * count / len(inliers) if len(inliers) else math.nan,
            "samples": fit.samples,
            "time_ms": 1000 * seconds,
            "error": self.error_of(search),
            "local_optimizations": fit.local_optimizations,
            "threshold": fit.threshold,
            "ok_percent": 100 * bool(fit),
        }
        for quantity, value in measured.items():
            self.values[quantity][seed] = value
