"""The named methods' time a sample beside `msac`, and `lo+` beside pydegensac. One thread each.

    pip install pydegensac
    python benchmarks/family.py [FOLDER]

FOLDER holds the pairs of kusvod2 (see thesis_tables.py); without it, the pairs are generated.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import common
import numpy as np
import pydegensac
from camera_scenes import project

import consensac as cs
from consensac.api.presets import presets

SAMPLES = 5000
RUNS = 50


def matches(rng, count, inlier_share, planar=False):
    X = np.column_stack([rng.uniform(-2, 2, (count, 2)), np.full(count, 6.0) if planar else rng.uniform(4, 8, count)])
    moved = X @ np.array([[0.98, 0, -0.199], [0, 1, 0], [0.199, 0, 0.98]]) + [-1, 0.2, 0.3]
    x1, x2 = (project(Y) + rng.normal(0, 0.3, (count, 2)) for Y in (X, moved))
    common.scatter(rng, x2, rng.permutation(count) >= inlier_share * count)
    return x1, x2


def mean_time(function, runs):
    seconds, results = common.timed_on_each(function, [(seed,) for seed in range(runs)])
    return np.mean(seconds), results


def time_a_sample(find, x1, x2, name):
    """In microseconds, over a search of fixed length with everything that the method does besides."""
    method = replace(cs.preset(name), stopping=cs.parts.FixedCount(SAMPLES), verdict=False)
    guide = {method.sampler.guide: np.linspace(2, 1, len(x1))} if method.sampler.guide else {}
    try:
        seconds, _ = mean_time(lambda seed: find(x1, x2, threshold=1.0, method=method, seed=seed, **guide), 3)
    except cs.InputError:
        return np.nan
    return 1e6 * seconds / SAMPLES


def compare_presets(rng):
    cases = {
        f"{label}, {count} rows": (find, *matches(rng, count, 0.4, planar=label == "H"))
        for label, find in (("H", cs.find_homography), ("F", cs.find_fundamental))
        for count in (200, 2000)
    }
    names = ["msac", *(name for name in presets() if name not in ("msac", "default", "ils"))]
    times = np.array([[time_a_sample(*case, name) for case in cases.values()] for name in names])
    print(f"Microseconds a sample, and the ratio to msac\n{'':12}" + "".join(f"{label:>16}" for label in cases))
    for name, row in zip(names, times, strict=True):
        cells = (f"{own:.2f}{own / base:5.1f}x" if own > 0 else "-" for own, base in zip(row, times[0], strict=True))
        print(f"{name:12}" + "".join(f"{cell:>16}" for cell in cells))


def race(x1, x2, threshold):
    """Milliseconds of lo+ with and without the verdict, and of pydegensac with its checks off; then both's inliers."""
    find = partial(cs.find_fundamental, x1, x2, threshold=threshold, confidence=0.95)
    bare = replace(cs.preset("lo+"), verdict=False)
    judged, _ = mean_time(lambda seed: find(method="lo+", seed=seed), RUNS)
    ours, fits = mean_time(lambda seed: find(method=bare, seed=seed), RUNS)
    options = {"symmetric_error_check": False, "enable_degeneracy_check": False}
    theirs, found = mean_time(
        lambda seed: pydegensac.findFundamentalMatrix(x1, x2, threshold, 0.95, seed=seed, **options), RUNS
    )
    inliers = [np.sum(fit.residuals <= threshold) for fit in fits], [np.sum(mask) for _, mask in found]
    return 1e3 * judged, 1e3 * ours, 1e3 * theirs, *np.mean(inliers, axis=1)


def compare_with_pydegensac(pairs):
    labels = "lo+ ms", "no verdict", "peer ms", "inliers", "peer's", "speed", "no verdict"
    print(f"\n{'pair':16}" + "".join(f"{label:>12}" for label in labels))
    rows = {name: race(*pair) for name, pair in pairs.items()}
    for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
        print(f"{name:16}" + "".join(f"{cell:12.2f}" for cell in (*row, row[2] / row[0], row[2] / row[1])))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    compare_presets(rng)
    if len(sys.argv) > 1:
        files = {path.stem: np.load(path) for path in sorted(Path(sys.argv[1]).glob("*.npz"))}
        pairs = {name: (pair["x1"], pair["x2"], 1.5 * pair["th"].item() ** 0.5) for name, pair in files.items()}
    else:
        shapes = (100, 0.8), (500, 0.6), (2000, 0.4)
        pairs = {f"{count} rows, {share:.0%}": (*matches(rng, count, share), 1.0) for count, share in shapes}
    compare_with_pydegensac(pairs)
