"""What the benchmarks share. Import it first: it holds every library to one thread."""

import os
import sys
import time
from pathlib import Path

for pool in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))  # for the tests' generated scenes


def timed(function, *arguments, **keywords):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def best_times(calls, turns):
    """The best time of each call. They take turns, three runs each, so that none inherits another's heap."""
    rounds = [[min(timed(call)[0] for _ in range(3)) for call in calls] for _ in range(turns)]
    return [min(times) for times in zip(*rounds, strict=True)]


def timed_on_each(function, cases):
    """The seconds and the results of a call on each tuple of arguments, after one call that loads what it needs."""
    function(*cases[0])
    return zip(*(timed(function, *arguments) for arguments in cases), strict=True)


def scatter(rng, points, wrong):
    """Make outliers of the rows that are true in `wrong`, spread evenly over the points' extent."""
    points[wrong] = rng.uniform(points.min(0), points.max(0), points[wrong].shape)
