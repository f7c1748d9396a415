"""`compare`: check the call, plan the rounds, and play them."""

import math
import numbers
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from consensac.api.options import Options
from consensac.api.presets import resolve_method
from consensac.engine.own_model import as_model
from consensac.errors import InputError
from consensac.experiments.comparison import Comparison
from consensac.experiments.pair import Pair
from consensac.experiments.running import Round
from consensac.experiments.sweeps import SETTINGS, Methods, swept_values
from consensac.methods.method import Method
from consensac.public import public

MAX_RUNS = 10_000_000
BUSY = 1.25  # elapsed time over processor time, from which a report doubts its own times


@public
def compare(
    model: Any,
    pairs: Iterable[Pair],
    methods: Iterable[str] | Mapping[str, str | Method],
    *,
    runs: int = 100,
    threshold: float | None = None,
    threshold_scale: float = 1.0,
    max_ratio: float | None = None,
    confidence: float = 0.999,
    max_samples: int | None = None,
    sweeps: Mapping[str, Iterable[float] | None] | None = None,
    same_samples: bool = True,
    progress: bool = True,
) -> Comparison:
    """Run each method `runs` times on each pair. Run i has seed i, and its candidate is scored whatever the verdict.

    model
        As for `find`. A pair with a model of its own keeps that; if all have one, this may be None.
    methods
        Presets' names, or a mapping from labels to names or `Method`s.
    threshold, max_ratio
        For every pair, in place of its own. `threshold_scale` multiplies whichever threshold holds.
    confidence, max_samples
        When a run stops, as for `find`.
    sweeps
        Maps "threshold", "inlier_limit" or "ratio" to the values to try as well; None gives usual ones.
    same_samples
        Methods with one sampler draw the same samples only from the same rows, so they prune only if all do.
        False leaves each method as it is.
    progress
        Show a bar, if standard error is a terminal.

    Everything but the times repeats exactly. A sampler that needs a ranking gets the ratio's, and one that needs
    weights gets one minus the ratio; other methods, the default among them, run unguided. Each method has one untimed
    run first, and the methods take turns. If other programs took much of the processor, the report warns of it.
    A pair with no threshold lets each run estimate its own, and the report then shows those too.

    The usual sweeps follow figures 6.4, 5.2 and 5.1 of Lebeda 2013. "threshold" doubles from 0.125 to 16, and no scale
    multiplies it. "inlier_limit", the most inliers in a fit of the "lo" family, goes from 2 to 25 minimal samples.
    "ratio", the cut that sets the share of inliers, goes from 0.6 to 0.9.

    >>> import numpy as np, consensac as cs
    >>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> result = compare(cs.models.Homography(), [Pair("zoom", (x1, 2 * x1))], ["msac"], runs=5, threshold=1)
    >>> result["zoom", "msac"].summary("inliers").mean
    50.0
    """
    if not (isinstance(runs, numbers.Integral) and 1 <= runs <= MAX_RUNS):
        raise InputError(f"runs must be a whole number from 1 to {MAX_RUNS:,}, not {runs!r}")
    stopping = Options(threshold=threshold, confidence=confidence, max_samples=max_samples)
    settled = [_settled(pair, model, threshold, threshold_scale, max_ratio) for pair in pairs]
    _check_names("pair", [pair.name for pair in settled])
    named, notes = _agreeing_on_rows(_named_methods(methods), same_samples)
    if any(pair.threshold is None for pair in settled):
        notes.append("Where each run estimates its threshold, more inliers may mean no more than a wider one.")
    if max_samples:
        notes.append(f"A run stops after {max_samples} samples at most.")
    values = {name: swept_values(name, given) for name, given in (sweeps or {}).items()}
    rounds = [planned for pair in settled for planned in _rounds(pair, named, values)]

    total, trials = runs * sum(len(planned.methods) for planned in rounds), []
    start, processor_start = time.perf_counter(), time.process_time()
    with tqdm(total=total, unit="run", leave=False, disable=None if progress else True) as bar:
        for planned in rounds:
            bar.set_description_str(repr(planned.pair.name))
            trials += planned.play(runs, stopping, bar.update)
    elapsed, working = time.perf_counter() - start, time.process_time() - processor_start
    if elapsed > 0.1 + BUSY * working:
        notes.append(f"Times are unreliable: the runs had a processor for only {working / elapsed:.0%} of their time.")

    model_names = ", ".join(dict.fromkeys(as_model(pair.model).name for pair in settled))
    by_name = {pair.name: pair for pair in settled}
    return Comparison(by_name, tuple(named), tuple(trials), tuple(values), model_names, runs, confidence, tuple(notes))


def _settled(pair: Pair, model: Any, threshold: float | None, scale: float, max_ratio: float | None) -> Pair:
    """The pair with the model, threshold and ratio cut that it is run with."""
    if not isinstance(pair, Pair):
        raise InputError("pairs must be a list of consensac.experiments.Pair, such as read_pairs(folder) gives")
    if not 0 < scale < math.inf:
        raise InputError(f"the threshold's scale must be finite and above zero, not {scale}")
    threshold = threshold or pair.threshold
    if threshold is None and scale != 1:
        raise InputError(f"{pair.name} has no threshold to scale: give one, or store its square as th")
    return replace(
        pair,
        model=model if pair.model is None else pair.model,
        threshold=threshold and scale * threshold,
        max_ratio=pair.max_ratio if max_ratio is None else max_ratio,
    )


def _named_methods(methods: Iterable[str] | Mapping[str, str | Method]) -> Methods:
    names = [methods] if isinstance(methods, str | Method) else list(methods)
    if not all(isinstance(name, str) for name in names):
        raise InputError('methods are presets\' names, or have labels: {"mine": Method(...), "msac": "msac"}')
    labels = list(map(str, names))
    _check_names("method", labels)
    return {label: resolve_method(methods[label] if isinstance(methods, Mapping) else label) for label in labels}


def _agreeing_on_rows(methods: Methods, same_samples: bool) -> tuple[Methods, list[str]]:
    """The methods as they are run, and a note if only some of them came set to prune."""
    pruning = ", ".join(name for name, method in methods.items() if method.prune)
    if len({method.prune for method in methods.values()}) == 1:
        return methods, []
    if not same_samples:
        return methods, [f"Rows are pruned in {pruning} alone, so the methods may draw different samples."]
    unpruned = {name: replace(method, prune=False) for name, method in methods.items()}
    return unpruned, [f"Pruning of rows is off in {pruning}, so that all methods draw from the same rows."]


def _check_names(kind: str, names: list[str]) -> None:
    if not names:
        raise InputError(f"a comparison needs at least one {kind}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"the {kind} {name} is given {count} times")


def _rounds(pair: Pair, methods: Methods, sweeps: Mapping[str, list[float]]) -> list[Round]:
    """All that is run on a pair. What it lacks is refused here, before any long work."""
    as_model(pair.model)
    for method in methods.values():
        pair.guidance(method)
    swept = [
        Round(*SETTINGS[name].apply(pair, methods, value), name, value)
        for name, values in sweeps.items()
        for value in values
    ]
    return [Round(pair, methods), *swept]
