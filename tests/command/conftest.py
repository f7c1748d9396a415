import numpy as np
import pytest
from typer.testing import CliRunner

from consensac.cli import build_app
from consensac.cli.examples import example


@pytest.fixture(scope="session")
def app():
    return build_app()


@pytest.fixture
def run(app, tmp_path, monkeypatch):
    """Run the command in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, stdin=None):
        result = CliRunner().invoke(app, line.split(), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def matches(tmp_path):
    """Matches that fit a homography, also saved as `matches.csv`."""
    arrays = example("homography")
    rows = np.hstack([arrays["x1"], arrays["x2"], np.linspace(0.2, 0.9, len(arrays["x1"]))[:, None]])
    np.savetxt(tmp_path / "matches.csv", rows, delimiter=",", header="x1,y1,x2,y2,ratio", comments="")
    return rows
