"""The command as a real process: what it imports, and how it ends."""

import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from consensac.cli.model_table import MODELS
from consensac.io.demo import MATCHES
from consensac.io.matches import read_matches
from consensac.io.reading import read_table

COMMAND = [sys.executable, "-m", "consensac"]
HEAVY = {"numpy", "numba", "matplotlib", "cv2", "torch", "scipy", "sklearn", "joblib", "PIL"}

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def test_help_imports_nothing_heavy():
    run = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported and not imported & HEAVY
    assert run.returncode == 0 and "demo" in run.stdout


@posix_only
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_quietly(matches, tmp_path, monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run(
        [*COMMAND, "fit", "homography", tmp_path / "matches.csv"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (run.returncode, run.stderr) == (141, b"")


@posix_only
def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(pipe := tmp_path / "slow.csv")
    process = subprocess.Popen(
        [*COMMAND, "fit", "homography", pipe],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits "ignore".
    )
    with pipe.open("w"):  # Opens once the command is reading.
        process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130 and b"Traceback" not in errors


def with_csv_writer(statement, tmp_path):
    """Fit and write rows.csv, with a writer that starts the file and then runs the statement."""
    script = f"""
import os, signal, time
from consensac.cli import main
from consensac.io.writing import WRITERS
def write(path, table, added):
    path.write_text("half")
    {statement}
WRITERS[".csv"] = write
main(["fit", "homography", "matches.csv", "--inliers", "rows.csv"])
"""
    return subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)


@posix_only
def test_sigterm_leaves_no_partial_file(matches, tmp_path):
    run = with_csv_writer("os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)", tmp_path)
    assert (run.returncode, run.stderr) == (143, "") and list(tmp_path.iterdir()) == [tmp_path / "matches.csv"]


@pytest.mark.parametrize("error", ["KeyError", "EOFError"])
def test_an_unexpected_error_has_a_status_of_its_own(error, matches, tmp_path):
    run = with_csv_writer(f"raise {error}", tmp_path)
    assert run.returncode == 70 and error in run.stderr and "unexpected error" in run.stderr


def test_a_warning_is_one_plain_line(run):
    np.savetxt("map.xyz", np.random.default_rng(0).uniform(0, 9, (20, 3)) * [1, 1, 0] + 5e6)
    [line] = run("fit plane map.xyz --labels map.pcd").stderr.splitlines()
    assert line.startswith("consensac: the coordinates of map.xyz are written as doubles")


@posix_only
def test_a_file_redirected_to_standard_input_is_not_overwritten(matches, tmp_path):
    with (path := tmp_path / "matches.csv").open() as file:
        run = subprocess.run([*COMMAND, "fit", "homography", "--inliers", path], stdin=file, capture_output=True)
    assert run.returncode == 2 and b"will not write over the input" in run.stderr


def test_the_demo_finds_that_its_pair_is_rectified(run):
    headline = run("demo --matches pairs.csv").stdout.splitlines()[1]
    assert imread("consensac-demo.png").std() > 0.1
    assert run("fit fundamental pairs.csv --labels labels.csv").stdout.startswith(headline)
    pairs, inliers = read_matches(MATCHES), read_table("labels.csv").column("label") == 1
    rise = np.abs(pairs.x1[:, 1] - pairs.x2[:, 1])
    assert inliers[rise < 0.3].mean() > 0.95 and not inliers[rise > 10].any()


def test_warmup_runs_every_model(run):
    lines = run("warmup --methods default,prosac").stdout.splitlines()
    assert [line.split()[0] for line in lines] == [*MODELS, "cameras", "shapes"]
    assert "best" in run("warmup --methods best", status=2).stderr


def kernels_of(*arguments):
    """The cache files of the kernels that a command calls: with an empty cache, it would compile just these."""
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    run = subprocess.run([*COMMAND, *arguments], env=environment, check=True, capture_output=True, text=True)
    return set(re.findall(r"\[cache\] looking for (.+)", run.stdout))


def test_a_fit_compiles_nothing_after_warmup(matches, tmp_path):
    warm = kernels_of("warmup", "homography")
    for more in ([], ["--ratio", "ratio", "--threshold", "2"], ["--weights", "ratio", "--multiple"]):
        needed = kernels_of("fit", "homography", tmp_path / "matches.csv", *more)
        assert needed and needed <= warm
