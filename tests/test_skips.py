"""A run lists the tests that it skipped, and in CI a missing package fails it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


@pytest.mark.parametrize(
    ("source", "ci", "status", "said"),
    [
        ("pytest.importorskip('absent')", "true", 2, "may not skip for a missing package"),
        ("def test_it(): pytest.importorskip('absent')", "true", 1, "may not skip for a missing package"),
        ("def test_it(): pytest.importorskip('absent')", "", 0, "could not import 'absent'"),
        ("def test_it(): pytest.skip('no data sets')", "true", 0, "no data sets"),
    ],
)
def test_skips(source, ci, status, said, tmp_path):
    (tmp_path / "tests").mkdir()
    shutil.copy(TESTS.parent / "pyproject.toml", tmp_path)
    shutil.copy(TESTS / "conftest.py", tmp_path / "tests")
    (tmp_path / "tests" / "test_it.py").write_text(f"import pytest\n{source}\n")
    command = [sys.executable, "-m", "pytest"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"CI": ci}, capture_output=True, text=True)
    assert run.returncode == status and said in run.stdout
