import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from consensac.cli import build_app

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--redraw", action="store_true", help="store the pictures that the manual's examples draw")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which a plain clone does not have."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are not beside this clone")
    return DATA


@pytest.fixture(scope="session")
def app():
    return build_app()


@pytest.fixture
def run(app, tmp_path, monkeypatch):
    """Run the command in an empty folder, given a line or a list of words. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, stdin=None, charset="utf-8"):
        words = line.split() if isinstance(line, str) else list(map(str, line))
        result = CliRunner(charset).invoke(app, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def pytest_generate_tests(metafunc):
    """A test that takes `model_case` runs for every built-in model."""
    if "model_case" in metafunc.fixturenames:
        from camera_cases import CAMERA_CASES
        from model_cases import CASES

        metafunc.parametrize("model_case", CASES + CAMERA_CASES, ids=lambda case: case.name)


def failed_if_a_package_is_missing(report):
    """CI installs every package, so there a skip by `importorskip` means that tests are silently not run."""
    if os.environ.get("CI") == "true" and report.skipped and "could not import" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI may not skip for a missing package. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_a_package_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_a_package_is_missing((yield))
