import numpy as np
import pytest

import consensac as cs


def parabola(points, a, b):
    return a * points[:, 0] ** 2 + b - points[:, 1]


GRID = {"a": np.arange(-1, 1, 0.02), "b": np.arange(-5, 5, 0.1)}


def test_a_users_grid_finds_and_refines_each_instance(rng):
    x = rng.uniform(-3, 3, 120)
    y = np.r_[0.513 * x[:70] ** 2 - 2.04, -0.3 * x[70:] ** 2 + 3] + rng.normal(0, 0.02, 120)
    points = np.vstack([np.c_[x, y], rng.uniform(-4, 4, (150, 2)), [[np.nan, 0]]])
    found = cs.hough.accumulate(parabola, points, GRID, 0.1)
    assert np.allclose([list(peak.model.values()) for peak in found], [(0.513, -2.04), (-0.3, 3)], atol=0.02)
    assert found.accumulator.votes[75, 30] == np.sum(np.abs(parabola(points, GRID["a"][75], GRID["b"][30])) <= 0.1)
    assert len(cs.hough.accumulate(parabola, points, GRID, 0.1, max_peaks=1)) == 1
    assert len(cs.hough.accumulate(parabola, points, GRID, 0.1, min_votes=65)) == 1
    assert not cs.hough.accumulate(parabola, points[120:], GRID, 0.1)
    assert not cs.hough.accumulate(parabola, points[:0], GRID, 0.1)


def test_a_peak_on_a_users_wrap_is_found_once(rng):
    x = rng.uniform(0, 6, 100)
    grid = {"phase": np.linspace(0, 2 * np.pi, 100, endpoint=False)}
    found = cs.hough.accumulate(
        lambda p, phase: np.sin(p[:, 0] + phase) - p[:, 1], np.c_[x, np.sin(x - 0.03)], grid, 0.05
    )
    assert [peak.votes for peak in found] == [100]


@pytest.mark.parametrize(
    ("residual", "grid", "message"),
    [
        (parabola, {"a": range(10**9), "b": range(10**9)}, "memory_limit"),
        (parabola, {"a": [], "b": [1]}, "values of a"),
        (parabola, [[1, 2]], "grid maps"),
        (lambda points, a, b: points[:, 0], GRID, "must return shape"),
    ],
)
def test_wrong_grids_name_their_cause(residual, grid, message):
    with pytest.raises(cs.InputError, match=message):
        cs.hough.accumulate(residual, np.ones((5, 2)), grid, 0.1)


@pytest.mark.parametrize("threshold", [None, 0.6])
def test_randomized_circles(rng, on_circle, threshold):
    truth = [(12, 50, 50), (20, 25, 70), (30, 50, 50)]
    points = np.vstack([*(on_circle((x, y), size) for size, x, y in truth), rng.uniform(0, 100, (200, 2))])
    found = cs.hough.randomized(cs.models.Circle(), points, threshold=threshold)
    assert np.allclose(sorted((peak.model.radius, *peak.model.center) for peak in found), truth, atol=0.2)
    assert (found.labels[:240] > 0).mean() > 0.95
    assert found.accumulator.votes[0] > 1
    assert len(found.accumulator.axes["model"]) == len(found.accumulator.votes)
    again = cs.hough.randomized(cs.models.Circle(), points, threshold=threshold, max_peaks=1)
    assert again[0].model.radius in [peak.model.radius for peak in found]


class Parabola:
    sample_size = 3

    def fit(self, points):
        return np.linalg.lstsq(np.vander(points[:, 0], 3), points[:, 1])[0]

    def residuals(self, model, points):
        return np.abs(np.polyval(model, points[:, 0]) - points[:, 1])


def test_randomized_takes_a_users_own_model(rng):
    x = rng.uniform(-3, 3, 120)
    y = np.r_[0.5 * x[:70] ** 2 - 2, x[70:] - 0.3 * x[70:] ** 2] + rng.normal(0, 0.02, 120)
    points = np.vstack([np.c_[x, y], rng.uniform(-4, 4, (60, 2))])
    found = cs.hough.randomized(Parabola(), points, max_samples=2000)
    assert np.allclose([peak.model for peak in found], [(0.5, 0, -2), (-0.3, 1, 0)], atol=0.03)


def test_randomized_homographies_which_no_grid_could_hold(rng):
    x1, x2 = rng.uniform(0, 500, (2, 300, 2))
    x2[:120], x2[120:220] = 0.8 * x1[:120] + 30, x1[120:220, ::-1] * (-1, 1) + (500, 0)
    found = cs.hough.randomized(cs.models.Homography(), x1, x2 + rng.normal(0, 0.3, x2.shape))
    assert len(found) == 2
    assert (found.labels == np.repeat([1, 2, 0], [120, 100, 80])).mean() > 0.97


@pytest.mark.parametrize("count", [0, 3, 400])
def test_randomized_finds_nothing_in_noise(rng, count):
    assert not cs.hough.randomized(cs.models.Circle(), rng.random((count, 2)))


def test_randomized_refuses_what_would_not_fit():
    with pytest.raises(cs.InputError, match="memory_limit"):
        cs.hough.randomized(cs.models.Circle(), np.eye(2), max_samples=10**10)
