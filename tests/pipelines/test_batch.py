import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from pipelines.two_views import K, two_views

import consensac as cs

PROBLEMS = [(*two_views(seed)[1:3], K) for seed in range(12)]


def assert_same(fits, expected):
    for fit, single in zip(fits, expected, strict=True):
        assert (fit.status, fit.reason, fit.samples) == (single.status, single.reason, single.samples)
        np.testing.assert_array_equal(fit.residuals, single.residuals)
        np.testing.assert_array_equal(fit.model.R, single.model.R)
        np.testing.assert_array_equal(fit.covariance, single.covariance)


@pytest.mark.parametrize("n_jobs", [None, 1, 2])
def test_each_fit_equals_the_single_call(n_jobs):
    fits = cs.find_batch(cs.find_relative_pose, iter(PROBLEMS * 8), n_jobs=n_jobs, threshold=2.0)
    assert_same(fits, [cs.find_relative_pose(*problem, threshold=2.0) for problem in PROBLEMS] * 8)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_generator_seeds_as_in_a_loop(n_jobs):
    fits = cs.find_batch(cs.find_relative_pose, PROBLEMS, n_jobs=n_jobs, seed=np.random.default_rng(5))
    rng = np.random.default_rng(5)
    assert_same(fits, [cs.find_relative_pose(*problem, seed=rng) for problem in PROBLEMS])


def test_no_seed_is_fresh_for_each_problem():
    fits = cs.find_batch(cs.find_relative_pose, PROBLEMS[:1] * 8, n_jobs=2, seed=None, method="ransac", threshold=2.0)
    assert len({fit.model.R.tobytes() for fit in fits}) > 2


def test_a_problem_may_end_with_its_own_keywords():
    own = {"quality": np.arange(len(PROBLEMS[0][0])), "threshold": 3.0}
    fits = list(cs.find_batch(cs.find_relative_pose, [(*PROBLEMS[0], own), PROBLEMS[1]], n_jobs=2, threshold=2.0))
    assert_same(fits[:1], [cs.find_relative_pose(*PROBLEMS[0], **own)])
    assert [fit.threshold for fit in fits] == [3.0, 2.0]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_bad_problem_is_invalid_and_stops_nothing(n_jobs):
    x1, x2, _ = good = PROBLEMS[0]
    bad = {
        "rows": (x1, x2[:9], K),
        "K1": (x1, x2, np.zeros((3, 3))),
        "missing": None,
        "treshold": (*good, {"treshold": 1}),
        "above zero": (*good, {"threshold": -1}),
    }
    *fits, last = cs.find_batch(cs.find_relative_pose, [*bad.values(), good], n_jobs=n_jobs)
    assert last
    for fit, word in zip(fits, bad, strict=True):
        assert fit.status == "invalid" and fit.model is None and word in fit.reason


@pytest.mark.parametrize(
    ("function", "keywords", "error"),
    [
        (cs.find_homography, {"threshold": -1}, cs.InputError),
        (cs.find_homography, {"method": "best"}, cs.InputError),
        (cs.find_homography, {"seed": "one"}, cs.InputError),
        (cs.find_homography, {"n_jobs": 0}, cs.InputError),
        (cs.find_homography, {"treshold": 1}, TypeError),
        (cs.find_transform, {"kind": "bendy"}, cs.InputError),
        (cs.find_relative_pose, {"K1": np.eye(2)}, cs.InputError),
        ("find_homography", {}, cs.InputError),
    ],
)
def test_wrong_keywords_raise_at_once(function, keywords, error):
    with pytest.raises(error):
        cs.find_batch(function, [], **keywords)


def test_shared_arguments_and_lambdas_reach_the_workers():
    pairs = [problem[:2] for problem in PROBLEMS[:2]]
    fits = cs.find_batch(cs.find_relative_pose, pairs, n_jobs=2, K1=K, accept=lambda motion: False, max_samples=50)
    assert [fit.status for fit in fits] == ["no_model"] * 2


def test_the_stream_is_read_in_the_callers_thread_and_not_far_ahead():
    readers, buffer = [], np.empty(30_000)

    def endless():
        for index in itertools.count():
            readers.append(threading.current_thread())
            buffer[:] = index
            yield (buffer,)

    results = cs.find_batch(lambda values: values[0], endless(), n_jobs=2)
    assert list(itertools.islice(results, 400)) == list(range(400))
    time.sleep(0.2)
    assert len(readers) < 800 and set(readers) == {threading.current_thread()}
    results.close()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("culprit", ["stream", "function"])
def test_a_fault_in_the_callers_code_is_raised_after_the_earlier_results(n_jobs, culprit):
    def passed(index, place):
        return len(index) if (index, place) == (70, culprit) else index

    stream, seen = ((passed(index, "stream"), "function") for index in range(99)), []
    with pytest.raises(TypeError, match="has no len"):
        seen.extend(cs.find_batch(passed, stream, n_jobs=n_jobs))
    assert seen == list(range(70))


def test_progress_counts_the_problems(capsys):
    assert len(list(cs.find_batch(cs.find_relative_pose, PROBLEMS, progress=True))) == 12
    assert "12/12" in capsys.readouterr().err


def test_a_dask_cluster_survives_the_death_of_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")

    def fit_or_die(index, *problem):
        if index == 50 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        return os.getpid(), cs.find_relative_pose(*problem)

    problems = [(index, *problem) for index, problem in enumerate(PROBLEMS * 8)]
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **addresses) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        processes, fits = zip(*cs.find_batch(fit_or_die, problems, n_jobs=-1), strict=True)
    assert processes[50] != int((tmp_path / "killed").read_text())
    assert os.getpid() not in processes[:51]  # later, joblib works here while the cluster has but one worker
    assert_same(fits, [cs.find_relative_pose(*problem) for problem in PROBLEMS] * 8)


SCRIPT_WITH_ITS_OWN_MODEL = """
import numpy as np, consensac as cs

class Level:
    sample_size = 1

    def fit(self, values):
        level = Level()
        level.height = values.mean()
        return level

    def residuals(self, level, values):
        return abs(values - level.height).ravel()

frozen = np.broadcast_to(np.linspace(2.9, 3.1, 30), 30)
problems = [(Level(), values) for values in (frozen, frozen[::2], frozen.astype(">f4"), np.empty(0))]
*fits, empty = cs.find_batch(cs.find, problems, n_jobs=2, threshold=1, method=cs.Method(verdict=False))
assert all(type(fit.model) is Level and abs(fit.model.height - 3) < 0.1 for fit in fits)
assert empty.status == "no_model"
"""


def test_a_scripts_own_classes_and_odd_arrays_travel_both_ways():
    subprocess.run([sys.executable, "-c", SCRIPT_WITH_ITS_OWN_MODEL], check=True)


SCRIPT_ON_RAY = """
import os, joblib, numpy as np, ray, consensac as cs
from ray.util.joblib import register_ray

ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=10**8)
register_ray()
problems = [(x, 2 * x + seed) for seed in range(150) for x in [np.random.default_rng(seed).uniform(0, 500, (50, 2))]]
with joblib.parallel_config(backend="ray"):
    results = list(cs.find_batch(lambda *pair: (os.getpid(), cs.find_homography(*pair)), problems, n_jobs=2))
processes = {process for process, _ in results}
assert len(processes) <= 2 and os.getpid() not in processes  # the same workers, for all the windows
assert all(np.array_equal(fit.model, cs.find_homography(*pair).model) for (_, fit), pair in zip(results, problems))
"""


def test_a_local_ray_runs_a_batch():
    pytest.importorskip("ray")
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    subprocess.run([sys.executable, "-c", SCRIPT_ON_RAY], check=True, env=os.environ | private, timeout=300)


SCRIPT_ON_THREADS = """
import sys, numpy as np, consensac as cs

x = np.random.default_rng(0).uniform(0, 500, (50, 2))
assert all(cs.find_batch(cs.find_homography, [(x, 2 * x)] * 100, n_jobs=-1)) and "joblib" not in sys.modules

def endless():
    yield x, 2 * x
    while True:
        yield x, x[::-1], {"confidence": 1.0, "max_samples": 10**15}

fits = cs.find_batch(cs.find_homography, endless(), n_jobs=2)
assert next(fits)
fits.close()
"""


def test_built_in_models_need_no_joblib_and_stop_when_the_batch_is_closed():
    subprocess.run([sys.executable, "-c", SCRIPT_ON_THREADS], check=True, timeout=300)


def test_threads_copy_each_problem_and_raise_after_the_earlier_results():
    def refilled():
        x1, x2 = PROBLEMS[0][0].copy(), PROBLEMS[0][1].copy()
        for problem in PROBLEMS * 5:
            x1[:], x2[:] = problem[:2]
            yield x1, x2, K
        raise OSError("the disk is gone")

    fits = []
    with pytest.raises(OSError, match="disk"):
        fits.extend(cs.find_batch(cs.find_relative_pose, refilled(), n_jobs=2))
    assert_same(fits, [cs.find_relative_pose(*problem) for problem in PROBLEMS] * 5)


def test_a_function_that_looks_at_its_fits_gives_the_same_in_a_batch():
    pairs = [problem[:2] for problem in PROBLEMS[:3]]
    for selection, pair in zip(cs.find_batch(cs.select_two_view, pairs, n_jobs=2), pairs, strict=True):
        assert np.array_equal(selection.fit.model, cs.select_two_view(*pair).fit.model)
        assert {type(fit) for fit in selection.fits.values()} == {cs.Fit}
