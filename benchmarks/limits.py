"""Start-up, memory, growth with size, and how soon a search can be stopped.

python benchmarks/limits.py [startup|size|stopping]
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc

import common
import numpy as np
from model_cases import BY_NAME, THRESHOLD

import consensac as cs

FIRST_FIT = """
import time, numpy as np
start = time.perf_counter()
import consensac as cs
imported = time.perf_counter()
X = np.random.default_rng(0).uniform(1, 2, (300, 3))
x1, x2, K = 500 * X[:, :2] / X[:, 2:], 500 * (X[:, :2] + 0.2) / X[:, 2:], np.diag([500.0, 500, 1])
assert cs.{call}
print(f"import {{imported - start:.3f}} s, first fit {{time.perf_counter() - imported:.2f}} s")
"""


def startup():
    for call in ("find_homography(x1, x1 + 5)", "find_fundamental(x1, x2)", "find_relative_pose(x1, x2, K)"):
        with tempfile.TemporaryDirectory() as cache:
            for state in ("cold", "cached"):
                print(f"{call}, {state}: ", end="", flush=True)
                command = [sys.executable, "-c", FIRST_FIT.format(call=call)]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)


def size():
    for name in ("homography", "fundamental"):
        for rows in (10_000, 100_000, 1_000_000):
            arrays, _ = BY_NAME[name].scene(0, rows, 0.5)
            for keywords in ({}, {"quality": np.random.default_rng(0).random(rows)}):
                seconds = min(common.timed(BY_NAME[name].fit, *arrays, **keywords)[0] for _ in range(3))
                tracemalloc.start()
                BY_NAME[name].fit(*arrays, **keywords)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                print(f"{name}, {rows:,} rows{', ranked' * len(keywords)}: {1e3 * seconds:.1f} ms, {peak / 1e6:.1f} MB")


def stopping():
    for name in ("homography", "relative-pose", "plane"):
        for rows in (2000, 1_000_000):
            case, rng = BY_NAME[name], np.random.default_rng(0)
            noise = [rng.uniform(0, 500, (rows, side.width)) for side in case.sized.sides]
            endless = {"threshold": THRESHOLD, "confidence": 1, "max_samples": 10**12}
            case.fit(*noise, time_limit=0.01, **endless)
            late = common.timed(case.fit, *noise, time_limit=0.2, **endless)[0] - 0.2
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
            start = time.perf_counter()
            try:
                case.fit(*noise, **endless)
            except KeyboardInterrupt:
                waited = time.perf_counter() - start - 0.2
            print(f"{name}, {rows:,} rows: {1e3 * late:.0f} ms past the time limit, {1e3 * waited:.0f} ms after Ctrl-C")


if __name__ == "__main__":
    cs.find_homography(*BY_NAME["homography"].scene(0)[0])
    for part in (startup, size, stopping):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
