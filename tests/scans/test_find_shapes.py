"""`find_shapes` on generated scans."""

import pickle

import numpy as np
import pytest
from scan_scenes import KINDS, faults, mixed_scene, surface
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.stats import chi2

import consensac as cs
from consensac.scans import clock, partition


def sheet(rng, count, size=(1, 1), corner=(0, 0, 0), noise=0.001):
    return rng.normal(corner + rng.random((count, 3)) * (*size, 0), noise)


def kinds_of(found):
    return [fit.kind for fit in found.fits]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def scene():
    return mixed_scene(0)


@pytest.mark.parametrize("recipe", [{}, {"noise": 0}, {"counts": (200, 300), "clutter": 0.3}], ids=str)
def test_mixed_scenes_give_every_shape_and_no_other(recipe):
    scenes = [mixed_scene(seed, **recipe) for seed in range(20)]
    wrong = [faults(cs.find_shapes(points), truths) for points, truths in scenes]
    assert sum(map(bool, wrong)) <= 1, wrong


def test_clutter_alone_has_no_shapes(rng):
    clumps = rng.normal(rng.random((20, 3))[rng.integers(20, size=10_000)], 0.02)
    for points in rng.random((20_000, 3)), rng.normal(size=(20_000, 3)), clumps, np.outer(np.arange(999), [1, 2, 3]):
        found = cs.find_shapes(points)
        assert not found and not found.labels.any()
        assert found.reason == "no patch of 50 points or more is a shape"


def test_a_small_ball_is_found_over_a_large_floor(rng):
    ball, radius = surface(rng, "sphere", 200)
    found = cs.find_shapes(np.vstack([sheet(rng, 300_000, (100, 100)), rng.normal(ball + 1, 0.001)]))
    assert kinds_of(found) == ["plane", "sphere"]
    assert found.fits[1].model.radius == pytest.approx(radius, rel=0.002)


def test_a_box_top_is_apart_from_its_table(rng):
    points = sheet(rng, 30_000, noise=0.0015)
    on_top = (abs(points[:, :2] - 0.5) < 0.12).all(axis=1)
    points[on_top, 2] += 0.02
    assert np.mean(cs.find_shapes(points).labels == 1 + on_top) > 0.999


@pytest.mark.parametrize(("arc", "kind"), [(10, "plane"), (40, "cylinder")])
def test_a_slight_bend_is_still_a_plane(rng, arc, kind):
    turns = np.radians(arc) * rng.random(10_000)
    points = rng.normal(np.c_[np.sin(turns), np.cos(turns), rng.random(len(turns))], 0.001)
    assert kinds_of(cs.find_shapes(points)) == [kind]


def test_a_roof_is_two_planes(rng):
    points = sheet(rng, 20_000)
    points[:, 2] += 0.1 * abs(points[:, 0] - 0.5)
    assert kinds_of(cs.find_shapes(points)) == ["plane", "plane"]


def test_noise_and_spacing_may_grow_with_range(rng):
    ranges, turns = np.exp(rng.uniform(0, 3.4, 50_000)), rng.uniform(0, 2 * np.pi, 50_000)
    found = cs.find_shapes(np.c_[ranges * np.cos(turns), ranges * np.sin(turns), rng.normal(0, 0.002 * ranges)])
    assert kinds_of(found) == ["plane"] and found.outliers < 50


def test_points_may_lie_closer_than_their_noise():
    points, truths = mixed_scene(1, shapes=4, counts=(60_000, 60_001), noise=0.02, clutter=0.02)
    assert faults(cs.find_shapes(points), truths) == []


@pytest.mark.parametrize(("max_gap", "count"), [(None, 2), (0.05, 2), (0.45, 2), (0.55, 1)])
def test_a_gap_parts_a_plane(rng, max_gap, count):
    points = np.vstack([sheet(rng, 5000), sheet(rng, 5000, corner=(1.5, 0, 0))])
    assert len(cs.find_shapes(points, max_gap=max_gap)) == count


def test_a_given_gap_may_be_narrower_than_the_estimate(rng):
    points = np.vstack([sheet(rng, 5000), sheet(rng, 5000, corner=(1.06, 0, 0))])
    assert (len(cs.find_shapes(points)), len(cs.find_shapes(points, max_gap=0.04))) == (1, 2)


def test_no_shape_has_a_longer_step_than_a_given_gap(rng):
    points = sheet(rng, 20_000, (6, 6), noise=0.005)
    points[:, 2] += (
        0.3 * np.sin(2 * points[:, 0]) * np.sin(2 * points[:, 1])
    )  # hills, which shapes take from one another
    found = cs.find_shapes(points, max_gap=0.08)
    assert found.outliers < 0.2 * len(points)
    for tree in (cKDTree(points[fit.rows]) for fit in found.fits):
        assert connected_components(tree.sparse_distance_matrix(tree, 0.08001), directed=False)[0] == 1


def test_a_fine_noise_may_be_given_for_a_coarse_drawing():
    turns, heights = np.mgrid[0 : 2 * np.pi : 0.07, 0:2:0.05].reshape(2, -1)
    found = cs.find_shapes(np.c_[np.cos(turns), np.sin(turns), 2 * heights], noise=1e-6)
    assert kinds_of(found) == ["cylinder"] and found.outliers == 0


@pytest.mark.parametrize("kinds", [None, "sphere"])
@pytest.mark.parametrize(("noise", "spheres"), [(0.005, 0), (0, 3)], ids=["a scan", "a drawing"])
def test_the_steps_of_a_scanners_range_are_no_spheres(rng, noise, spheres, kinds):
    rays = rng.normal(size=(9000, 3))
    shells = rays / np.linalg.norm(rays, axis=1, keepdims=True) * rng.choice([0.1, 0.15, 0.2], (9000, 1))
    found = cs.find_shapes(np.vstack([sheet(rng, 9000, (4, 4), (-2, -2, -1), noise), shells]) + 7, kinds=kinds)
    assert kinds_of(found).count("sphere") == spheres
    assert np.bincount(found.labels)[1:].tolist() == [len(fit.rows) for fit in found.fits]


def test_the_steps_of_map_coordinates_in_float32_are_no_planes(rng):
    ground, bush = sheet(rng, 20_000, (20, 20), noise=0.005), rng.normal((10, 10, 4), 1, (5000, 3))
    found = cs.find_shapes((np.vstack([ground, bush]) + np.array([5e5, 5.4e6, 300])).astype(np.float32))
    assert kinds_of(found) == ["plane"] and found.fits[0].model.normal[2] > 0.999


def test_given_noise_sets_what_counts_as_one_surface(rng):
    points = np.vstack([sheet(rng, 5000), sheet(rng, 5000, corner=(1, 0, 0.03))])
    assert [len(cs.find_shapes(points, noise=noise)) for noise in (None, 0.001, 0.02)] == [2, 2, 1]


@pytest.mark.parametrize("noise", [0.001, 0.02], ids=["sparse", "closer than the noise"])
def test_points_must_agree_with_given_normals(rng, noise):
    points, normals = sheet(rng, 30_000, noise=noise), np.tile([0, 0, -5.0], (30_000, 1))
    turned = rng.random(len(points)) < 0.1
    normals[turned], normals[-1], normals[-2] = (1, 0, 1), 0, np.nan
    labels = cs.find_shapes(points, normals=normals).labels
    assert not labels[:-2][turned[:-2]].any() and labels[~turned].mean() > 0.99 and labels[-2:].all()
    assert cs.find_shapes(points, normals=normals, max_angle=np.radians(50)).labels.mean() > 0.99


@pytest.mark.parametrize("kind", KINDS)
def test_other_kinds_are_left_out_and_not_mistaken(kind):
    for points, truths in map(mixed_scene, range(10)):
        assert faults(cs.find_shapes(points, kinds=kind), [truth for truth in truths if truth.kind == kind]) == []


def test_min_points_leaves_out_small_shapes(scene):
    points, truths = scene
    large = [truth for truth in truths if truth.rows.stop - truth.rows.start >= 1200]
    assert 0 < len(large) < len(truths) and faults(cs.find_shapes(points, min_points=1200), large) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda points: points + np.array([5e5, 5e6, 100]),
        lambda points: np.asfortranarray(points, np.float32),
        lambda points: np.vstack([points] * 7),
        lambda points: np.vstack([points, [[1e30, 0, 0], [-1e308, 1e308, 0], [np.inf, -np.inf, 0]]]),
    ],
    ids=["map coordinates", "float32 by columns", "repeats", "wild rows"],
)
def test_the_form_of_the_input_does_not_matter(scene, change):
    assert faults(cs.find_shapes(change(scene[0])), scene[1]) == []


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_matter(scene, unit):
    assert np.mean(cs.find_shapes(scene[0] * unit).labels == cs.find_shapes(scene[0]).labels) > 0.99


def test_an_exact_cube_of_integers_has_six_faces():
    grid = np.mgrid[1:41, 1:41, 1:41].reshape(3, -1).T
    found = cs.find_shapes(grid[np.isin(grid, (1, 40)).any(axis=1)])
    assert kinds_of(found) == ["plane"] * 6 and found.outliers == 0


def test_missing_pixels_are_no_outliers(rng):
    found = cs.find_shapes(
        np.vstack([sheet(rng, 1000, corner=(0, 0, 1)), np.zeros((700, 3)), np.full((300, 3), np.nan)])
    )
    assert (len(found), found.missing, found.outliers) == (1, 1000, 0)
    assert np.isinf(found.fits[0].residuals[-300:]).all()


@pytest.mark.parametrize("points", [np.empty((0, 3)), np.ones((999, 3)), np.full((99, 3), np.nan)], ids=len)
def test_too_few_points_are_a_reason(points):
    found = cs.find_shapes(points)
    assert not found and len(found.labels) == len(points) and "distinct points" in found.reason


def test_a_shape_is_a_fit(scene):
    points = scene[0].copy()
    found = cs.find_shapes(points)
    points[:] = 0
    sizes = [len(fit.rows) for fit in found.fits]
    assert sizes == sorted(sizes, reverse=True)
    for label, fit in enumerate(pickle.loads(pickle.dumps(found)).fits, 1):
        assert fit and isinstance(fit, cs.Fit) and fit.status == "ok"
        assert np.array_equal(fit.inliers, found.labels == label)
        assert fit.residuals[fit.rows].max() == pytest.approx(fit.threshold)
        assert fit.sigma == pytest.approx(0.005, rel=0.2)
    plane = found.fits[0].model
    np.testing.assert_allclose(found.fits[0].residuals, abs(scene[0] @ plane.normal + plane.offset), atol=1e-12)


def test_the_seed_fixes_the_result(scene):
    first, again = (cs.find_shapes(scene[0], seed=np.random.default_rng(3)) for _ in range(2))
    assert np.array_equal(first.labels, again.labels)


@pytest.mark.parametrize("kind", KINDS)
def test_covariance_holds_the_truth(kind):
    model, held = getattr(cs.models, kind.title())(), []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        points = surface(rng, kind, 1000, whole=False)[0] + 3
        truth, fit = cs.find_shapes(points).fits[0].model, cs.find_shapes(rng.normal(points, 0.004)).fits[0]
        values, vectors = np.linalg.eigh(fit.covariance)
        gap = (model.difference(truth, fit.model) @ vectors)[-model.freedom :]
        held.append(gap @ (gap / values[-model.freedom :]) <= chi2.ppf(0.95, model.freedom))
    assert np.mean(held) >= 0.85


def test_an_outline_follows_a_bay(rng):
    points = sheet(rng, 20_000, (2, 2), (0, 0, 3))
    extent = cs.find_shapes(points[(points[:, :2] < 1).any(axis=1)]).fits[0].extent
    assert extent.area == pytest.approx(3, rel=0.02)
    np.testing.assert_allclose(extent.centroid, [5 / 6, 5 / 6, 3], atol=0.01)
    np.testing.assert_allclose(extent.corners[:, 2], 3, atol=1e-3)


def test_round_shapes_end_where_their_points_do(rng):
    def extent_and_size(kind):
        points, size = surface(rng, kind, 5000, whole=False)
        return cs.find_shapes(rng.normal(points, 0.001)).fits[0].extent, size

    ends, radius = extent_and_size("cylinder")
    np.testing.assert_allclose(
        [*ends.start, *ends.end, ends.length, ends.end_radius], [0, 0, -1, 0, 0, 1, 2, radius], atol=0.01
    )
    ends, angle = extent_and_size("cone")
    np.testing.assert_allclose([*ends.end, ends.end_radius], [0, 0, 0.5, 1.5 * np.tan(angle)], atol=0.01)
    cap, _ = extent_and_size("sphere")
    np.testing.assert_allclose([*cap.direction, cap.half_angle], [0, 1, 0, np.pi / 2], atol=0.05)


def test_any_time_limit_gives_a_sound_result(monkeypatch):
    """The clock ticks once at each report of progress, so that the limit falls in every step in turn."""
    (points, truths), steps, counts = mixed_scene(0, shapes=16), [], set()
    monkeypatch.setattr(clock, "_CHUNK", 4096)
    monkeypatch.setattr(clock.Clock, "elapsed", property(lambda _: len(steps)))
    for limit in range(1, 150):
        steps.clear()
        found = cs.find_shapes(points, time_limit=limit, progress=lambda step, done: steps.append(done))
        assert len(steps) <= limit + 4 and all(0 <= done <= 1 for done in steps)
        assert np.bincount(found.labels)[1:].tolist() == [len(fit.rows) for fit in found.fits]
        assert faults(found, truths) == [] if found.complete else found.reason == "the time limit was reached"
        counts.add(len(found))
    assert found.complete and {0, len(truths)} < counts


def test_cells_hold_each_distinct_point_once(rng):
    points, timer = rng.integers(1, 30, (20_000, 3)).astype(float), clock.Clock(None, None)
    _, firsts = partition.first_occurrences(points, timer)
    _, rows, inverse = np.unique(points, axis=0, return_index=True, return_inverse=True)
    assert np.array_equal(firsts, rows[inverse])
    tree = partition.partition(points, rows.astype(np.int32), timer)
    assert sorted(tree.rows) == sorted(rows)
    np.testing.assert_allclose(tree.centre + tree.unit * tree.positions[:, : len(rows)].T, points[tree.rows], atol=1e-4)
    cells = np.split(points[tree.rows], np.flatnonzero(tree.cuts)[1:])
    assert max(map(len, cells)) <= partition.CELL
    assert max(np.ptp(cell, axis=0).max() for cell in cells) < 2 * cKDTree(points[rows]).query(points, [17])[0].max()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"kinds": "torus"}, "kinds must be one or more of plane"),
        ({"kinds": []}, "kinds must be"),
        ({"noise": 0}, "noise must be"),
        ({"max_gap": np.nan}, "max_gap must be"),
        ({"max_angle": 30}, "radians"),
        ({"min_points": 3}, "min_points must be"),
        ({"normals": np.ones((5, 3))}, "normals has 5"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"seed": "one"}, "seed must be"),
        ({"progress": True}, "progress must be"),
    ],
    ids=str,
)
def test_wrong_calls_name_the_cause(scene, keywords, cause):
    with pytest.raises(cs.InputError, match=cause):
        cs.find_shapes(scene[0], **keywords)
