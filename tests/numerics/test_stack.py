"""Whatever may overflow a stack runs in a process of its own, since that would kill the test run."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import WIDTH, splat, total
from consensac.numerics.memory import scratch

IN_A_SMALL_THREAD = """
import threading
from concurrent.futures import ThreadPoolExecutor
{}
threading.stack_size(256 * 1024)
with ThreadPoolExecutor(1) as pool:
    assert pool.submit(work).result() == work()
"""
WIDE_FITS = """
import numpy as np
import consensac as cs
from consensac.api.presets import presets

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 200))
y = X.sum(axis=1) + rng.normal(0, 0.01, 600)
ranked = {"quality": np.arange(600.0)}
guides = {"prosac": ranked, "guided": {"sampling_weights": np.ones(600)}}

def work():
    fits = [cs.find_linear(X, y, max_samples=8, seed=0)]
    for name in presets():
        if name not in ("degensac", "qdegsac"):  # these refuse a linear model
            fits.append(cs.find_linear(X, y, method=name, threshold=0.5, max_samples=8, seed=0, **guides.get(name, {})))
    assert fits[0].covariance.shape == (201, 201) and np.allclose(fits[1].model.coef, 1, atol=0.01)
    return [(fit.inliers.sum(), fit.covariance.trace() if fit else None) for fit in fits]
"""
MANY_SMALL_ARRAYS = """
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import scratch

@kernel
def chain(count, length):
    last = scratch(0, length)
    for _ in range(count):
        following = scratch(1, length)
        following[last[0] % length] += last.sum()
        following[0], last = following.sum(), following
    return last[0]

def work():
    return chain(2000, 100)
"""


@pytest.mark.parametrize("program", [WIDE_FITS, MANY_SMALL_ARRAYS], ids=["wide fits", "many small arrays"])
def test_256_kb_of_stack_are_enough(program, tmp_path):
    (tmp_path / "program.py").write_text(IN_A_SMALL_THREAD.format(program))
    finished = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@inline
def _sum_of_ones(like, length, fails):
    ones, result = scratch(splat(like, 1), length), 0.0
    if fails:
        raise ValueError("in the helper")
    for index in range(length):
        result += total(ones[index])
    return result


@kernel
def _leave(like, length, way):
    for turn in range(2):
        if turn and way == "early":  # an exit that is compiled before the array, and reached after it
            return -1.0
        twos = scratch(2.0, length)
        if way == "raise":
            raise ValueError("in the kernel")
        twos[0] = _sum_of_ones(like, length, way == "helper")
    return twos[0] + twos[length - 1]


def heap_use(length, way):
    """The result, and the bytes of heap that are held at the end and at the peak."""
    _leave(np.zeros(1), 2, "late")
    tracemalloc.start()
    try:
        try:
            result = _leave(np.zeros(1), length, way)
        except ValueError as error:
            result = str(error)
        return result, *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("way", "expected"),
    [("late", 100_000 * WIDTH + 2), ("early", -1), ("raise", "in the kernel"), ("helper", "in the helper")],
)
def test_a_large_array_is_freed_on_every_way_out(way, expected):
    result, held, peak = heap_use(100_000, way)
    assert result == expected and held < 100_000 and peak > 800_000


def test_a_small_array_takes_nothing_from_the_heap():
    result, _, peak = heap_use(200, "late")
    assert result == 200 * WIDTH + 2 and peak < 200 * WIDTH * 8


def test_an_array_that_memory_cannot_hold_raises():
    with pytest.raises(MemoryError):
        _leave(np.zeros(1), 2**58, "late")
