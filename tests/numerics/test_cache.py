import os
import subprocess
import sys

import pytest

HELPER = """
from consensac.numerics.kernel import inline

@inline
def offset():
    return {}
"""
KERNELS = """
from consensac.numerics.kernel import kernel
import helper
from helper import offset

def adding(more):
    @kernel
    def add(x):
        return x + more + offset()
    return add

@kernel
def through_module():
    return helper.offset()

one, ten = adding(1), adding(10)
assert through_module() == one(0) - 1
print(one(0), ten(0), one(0.5), sum(one.stats.cache_hits.values()) + sum(ten.stats.cache_hits.values()))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(100))
    (tmp_path / "kernels.py").write_text(KERNELS)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "home"), "HOME": str(tmp_path / "home")}
    command = [sys.executable, "-B", "kernels.py"]
    return lambda: subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)


def words(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return output.split()


def test_eight_cold_processes_fill_it_and_an_edit_to_a_helper_is_seen(start, tmp_path):
    assert all(words(process)[:3] == ["101", "110", "101.5"] for process in [start() for _ in range(8)])
    assert words(start()) == ["101", "110", "101.5", "3"]
    (tmp_path / "helper.py").write_text(HELPER.format(200))
    assert words(start()) == ["201", "210", "201.5", "0"]


def test_a_package_that_cannot_be_written_to_caches_elsewhere_and_damage_is_mended(start, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even the superuser
    assert words(start())[3] == "0"
    assert words(start())[3] == "3"
    for entry in (tmp_path / "home").rglob("*.nb?"):
        entry.write_bytes(entry.read_bytes()[:30])
    assert words(start()) == ["101", "110", "101.5", "0"]
    assert words(start())[3] == "3"
