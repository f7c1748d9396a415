"""For every model: how often noise passes the verdict, and how often the 95% region holds the truth.

python benchmarks/calibration.py [RUNS]
"""

import sys

import common  # noqa: F401
import numpy as np
from model_cases import CASES, THRESHOLD, coverage, noise_kinds

runs = int(sys.argv[1]) if sys.argv[1:] else 1000
print("| model | noise accepted | coverage | with no threshold |\n| --- | --- | --- | --- |")
for case in CASES:
    rng = np.random.default_rng(0)
    sizes = np.geomspace(20, 20_000, runs // 20).astype(int)
    accepted = [
        bool(case.fit(*kind(case, rng, rows), threshold=threshold, max_samples=3000))
        for kind in noise_kinds(case)
        for rows in sizes
        for threshold in (THRESHOLD, None)
    ]
    held = (f"{coverage(case, runs, threshold):.1%}" for threshold in (THRESHOLD, None))
    print(f"| {case.name} | {sum(accepted)} of {len(accepted)} |", " | ".join(held), "|", flush=True)
