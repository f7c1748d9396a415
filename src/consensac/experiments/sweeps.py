"""The settings that a comparison can sweep."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from consensac.errors import InputError
from consensac.experiments.pair import Pair
from consensac.methods.method import Method
from consensac.methods.optimizers.lo_ransac import IterativeRefit

Methods = dict[str, Method]


class Setting(NamedTuple):
    label: str
    usual_values: tuple[float, ...]
    apply: Callable[[Pair, Methods, float], tuple[Pair, Methods]]


def _with_threshold(pair: Pair, methods: Methods, threshold: float) -> tuple[Pair, Methods]:
    return replace(pair, threshold=threshold), methods


def _with_ratio_cut(pair: Pair, methods: Methods, cut: float) -> tuple[Pair, Methods]:
    return replace(pair, max_ratio=cut), methods


def _with_inlier_limit(pair: Pair, methods: Methods, limit: float) -> tuple[Pair, Methods]:
    limited = {
        name: replace(method, optimizer=replace(method.optimizer, inlier_limit=None if limit == math.inf else limit))
        for name, method in methods.items()
        if isinstance(method.optimizer, IterativeRefit)
    }
    if not limited:
        raise InputError("none of the methods has an inlier limit to sweep; lo+ and lo' have one")
    return pair, limited


SETTINGS = {
    "threshold": Setting("threshold", (0.125, 0.25, 0.5, 1, 2, 4, 8, 16), _with_threshold),
    "inlier_limit": Setting("inlier limit, in minimal samples", (2, 3, 4, 5, 7, 10, 15, 25), _with_inlier_limit),
    "ratio": Setting("ratio cut", (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9), _with_ratio_cut),
}


def swept_values(name: str, given: Iterable[float] | None) -> list[float]:
    """The values in rising order. Inlier limits end with none at all, against which the others are judged."""
    if name not in SETTINGS:
        raise InputError(f"cannot sweep {name!r}: choose from {', '.join(SETTINGS)}")
    try:
        values = {float(value) for value in (SETTINGS[name].usual_values if given is None else given)}
    except (TypeError, ValueError):
        values = set()
    if not values or isinstance(given, str) or not all(value > 0 for value in values):
        raise InputError(f"the sweep of {name} takes a list of numbers above zero, not {given!r}")
    return sorted(values | {math.inf} if name == "inlier_limit" else values)
