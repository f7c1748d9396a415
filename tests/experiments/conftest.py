import numpy as np
import pytest

import consensac as cs
from consensac.cli.examples import INLIERS, example


@pytest.fixture(scope="session")
def arrays():
    """A homography's matches as a file would hold them: 190 inliers, 100 outliers, and 10 held out."""
    made = example("homography")
    x1, x2 = made["x1"], made["x2"]
    ratio = np.random.default_rng(0).uniform(0.3, 0.7, len(x1)) + 0.29 * (np.arange(len(x1)) >= INLIERS)
    return {
        "x1": x1[10:],
        "x2": x2[10:],
        "ratio": ratio[10:],
        "gt_x1": x1[:10],
        "gt_x2": x2[:10],
        "th": np.array([4.0]),
    }


@pytest.fixture(scope="session")
def pair(arrays):
    matches, held_out = (arrays["x1"], arrays["x2"]), (arrays["gt_x1"], arrays["gt_x2"])
    return cs.experiments.Pair("wall", matches, held_out, 2.0, arrays["ratio"])


@pytest.fixture
def folder(tmp_path, arrays):
    (tmp_path / "pairs").mkdir()
    np.savez(tmp_path / "pairs" / "wall.npz", **arrays)
    return tmp_path / "pairs"
