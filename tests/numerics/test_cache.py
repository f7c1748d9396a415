import os
import subprocess
import sys
import time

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
CALLS = """
from numba import types
from consensac.numerics.calls import caller

FIRST, SECOND = types.{0}(types.{0}), types.{1}(types.{1})
call_first, call_second = caller(FIRST), caller(SECOND)
"""
CALLING = """
from consensac.numerics.calls import address
from consensac.numerics.kernel import callback, kernel
from signatures import FIRST, SECOND, call_first, call_second

@callback
def triple(x):
    return 3 * x

@kernel
def both(first, second):
    return call_first(first, 1.5) + 100 * call_second(second, 2.5)

print(both(address(triple, FIRST), address(triple, SECOND)))
"""
RETURNING = """
import os
from numba import types
from consensac.numerics.kernel import kernel

@kernel
def half(x):
    return x / 2

half.compile(getattr(types, os.environ["RESULT"])(types.int64))
print(half(5))
"""
CHANGED_NUMBA = """
import warnings
import numba.core.caching, numba.core.compiler, numba.core.dispatcher
{}
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    {}
print(*(warning.category.__name__ for warning in caught if "cannot cache" in str(warning.message)))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(100))
    (tmp_path / "kernels.py").write_text(KERNELS)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "home"), "HOME": str(tmp_path / "home")}

    def start(script="kernels.py", **variables):
        command = [sys.executable, "-B", script]
        return subprocess.Popen(command, cwd=tmp_path, env=environment | variables, stdout=subprocess.PIPE, text=True)

    return start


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
    for entry in (tmp_path / "home").rglob("*.kernel"):
        entry.write_bytes(entry.read_bytes()[:30])
    assert words(start()) == ["101", "110", "101.5", "0"]
    assert words(start())[3] == "3"


def entries(folder):
    return set((folder / "__pycache__").glob("*.kernel"))


def test_one_flipped_bit_or_another_kernels_file_is_compiled_again(start, tmp_path):
    words(start())
    for share in (0, 0.02, 0.3, 0.999):
        for entry in entries(tmp_path):
            content = bytearray(entry.read_bytes())
            content[int(share * len(content))] ^= 4
            entry.write_bytes(content)
        assert words(start()) == ["101", "110", "101.5", "0"]
    first, second, _ = (tmp_path / "__pycache__").glob("add-*")
    second.write_bytes(first.read_bytes())
    assert words(start()) == ["101", "110", "101.5", "2"]
    assert words(start())[3] == "3"


def test_an_edit_to_a_call_signature_in_another_file_is_seen(start, tmp_path):
    (tmp_path / "calling.py").write_text(CALLING)
    for kinds, expected in [
        (("int64", "int64"), 603),
        (("float64", "int64"), 604.5),
        (("int64", "float64"), 753),
    ]:
        (tmp_path / "signatures.py").write_text(CALLS.format(*kinds))
        assert float(words(start("calling.py"))[0]) == expected


def test_signatures_that_differ_only_in_their_result_are_kept_apart(start, tmp_path):
    (tmp_path / "returning.py").write_text(RETURNING)
    assert [words(start("returning.py", RESULT=kind)) for kind in ("int64", "float64")] == [["2"], ["2.5"]]


def test_entries_of_edited_or_deleted_source_are_removed_and_no_others(start, tmp_path):
    for name in ("kept.py", "deleted.py"):
        (tmp_path / name).write_text(RETURNING.replace("half", name[:-3]))
        words(start(name, RESULT="int64"))
    (kept,) = (tmp_path / "__pycache__").glob("kept-*")
    words(start())
    before = entries(tmp_path)
    (tmp_path / "deleted.py").unlink()
    (tmp_path / "helper.py").write_text(HELPER.format(200))
    words(start())
    assert entries(tmp_path) & before == {kept} and len(entries(tmp_path)) == len(before) - 1


def test_another_processors_entries_are_removed_only_when_old(start, tmp_path):
    (tmp_path / "returning.py").write_text(RETURNING)
    words(start(NUMBA_CPU_NAME="generic"))
    foreign = entries(tmp_path)
    words(start())
    native = entries(tmp_path) - foreign
    assert len(native) == len(foreign) == 4 and foreign < entries(tmp_path)
    not_ours = tmp_path / "__pycache__" / "module.function-12.py311.nbi"
    not_ours.touch()
    for entry in (*entries(tmp_path), not_ours):
        os.utime(entry, (time.time() - 31 * 24 * 3600,) * 2)
    words(start("returning.py", RESULT="int64"))
    assert not_ours.exists() and native < entries(tmp_path) and not foreign & entries(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.caching.CompileResultCacheImpl",
        "del numba.core.compiler.CompileResult._rebuild",
        "numba.core.caching.CompileResultCacheImpl.rebuild = lambda self, context, payload, more: None",
    ],
)
def test_a_changed_numba_costs_one_warning(start, tmp_path, change):
    words(start())
    (tmp_path / "changed.py").write_text(CHANGED_NUMBA.format(change, "import kernels"))
    assert words(start("changed.py")) == ["101", "110", "101.5", "0", "RuntimeWarning"]


def test_a_fit_works_without_the_cache(start, tmp_path):
    fit = "import consensac; print(consensac.find_linear(range(12), range(0, 24, 2)).model.coef.round(6)[0])"
    (tmp_path / "changed.py").write_text(CHANGED_NUMBA.format("del numba.core.caching.CompileResultCacheImpl", fit))
    assert words(start("changed.py")) == ["2.0", "RuntimeWarning"]
