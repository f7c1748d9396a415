import numpy as np
import pytest

from consensac.cli.examples import example


@pytest.fixture
def matches(tmp_path):
    """Matches that fit a homography, also saved as `matches.csv`."""
    arrays = example("homography")
    rows = np.hstack([arrays["x1"], arrays["x2"], np.linspace(0.2, 0.9, len(arrays["x1"]))[:, None]])
    np.savetxt(tmp_path / "matches.csv", rows, delimiter=",", header="x1,y1,x2,y2,ratio", comments="")
    return rows
