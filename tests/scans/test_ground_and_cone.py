"""The single fits that scans need."""

import numpy as np
import pytest
from scan_scenes import surface

import consensac as cs


def levels(*layers):
    """Squares of a number of points, a side and a height each."""
    rng = np.random.default_rng(0)
    squares = [rng.random((count, 3)) * (side, side, 0) + (0, 0, height) for count, side, height in layers]
    return rng.normal(np.vstack(squares), 0.005)


@pytest.mark.parametrize("threshold", [None, 0.02])
def test_the_ground_is_under_the_ceiling_and_the_table_but_over_a_pit(threshold):
    points = levels((6000, 5, 3), (3000, 1, 1), (1500, 5, 0), (400, 0.5, -1))
    assert cs.find_plane(points, normal=(0, 0, 1), threshold=threshold).model.offset == pytest.approx(-3, abs=0.01)
    fit = cs.find_plane(points, ground=(0, 0, 1), threshold=threshold)
    np.testing.assert_allclose([*fit.model.normal, fit.model.offset], [0, 0, 1, 0], atol=0.002)
    np.testing.assert_allclose(fit.residuals, abs(points @ fit.model.normal + fit.model.offset))
    assert fit.inliers[9000:10_500].mean() > 0.98 and fit.inliers.sum() <= 1500
    assert fit.covariance.shape == (4, 4)


def test_up_may_be_any_way():
    fit = cs.find_plane(levels((1500, 5, 3), (6000, 5, 0)), ground=(0, 0, -1))
    np.testing.assert_allclose([*fit.model.normal, fit.model.offset], [0, 0, -1, 3], atol=0.002)


def test_a_wall_is_no_ground():
    assert not cs.find_plane(levels((3000, 5, 0)), ground=(1, 0, 0))


def test_the_ground_excludes_other_directions():
    with pytest.raises(cs.InputError, match="only one of"):
        cs.find_plane(levels((99, 5, 0)), ground=(0, 0, 1), normal=(0, 0, 1))


@pytest.mark.parametrize("seed", range(5))
def test_half_a_cone_is_found_without_normals(seed):
    rng = np.random.default_rng(seed)
    points, half_angle = surface(rng, "cone", 2000, whole=False)
    cone = cs.find_cone(np.vstack([rng.normal(points, 0.003), rng.uniform(-1, 1, (1000, 3))])).model
    np.testing.assert_allclose(
        [*cone.apex, *cone.direction, cone.half_angle], [0, 0, -1, 0, 0, 1, half_angle], atol=0.01
    )


@pytest.mark.parametrize("kind", ["plane", "cylinder"])
def test_a_simpler_shape_is_no_cone(kind):
    rng = np.random.default_rng(0)
    assert not cs.find_cone(rng.normal(surface(rng, kind, 2000)[0], 0.003))
