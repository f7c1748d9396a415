import math
import pickle

import numpy as np
import pytest
from scipy.optimize import least_squares
from shape_scenes import cluttered, patch, pipe, ring, segment

import consensac as cs
from consensac.engine.search import FIRST_BLOCK
from consensac.models.shapes.normals import estimate_normals

UP = (0, 0, 1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ellipse_distances(points, center, semi_axes, angle):
    """The slow, obvious way: the nearest of very many points on the curve, and then of many more around that."""
    local = (points - center) @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    turns = np.zeros((len(points), 1))
    for reach in np.pi, 0.02, 1e-4:
        turns = turns + np.linspace(-reach, reach, 501)
        gaps = np.hypot(semi_axes[0] * np.cos(turns) - local[:, :1], semi_axes[1] * np.sin(turns) - local[:, 1:])
        turns = np.take_along_axis(turns, gaps.argmin(axis=1)[:, None], 1)
    return gaps.min(axis=1)


def tilt(plane):
    return math.acos(min(abs(plane.normal[2]), 1))


@pytest.mark.parametrize("start, stop", [((10, 20), (70, 100)), ((50, 0), (50, 90)), ((0, 10, 90), (60, 90, 90))])
def test_line(rng, start, stop):
    points, _ = cluttered(rng, [segment(rng, start, stop, 200)], 300)
    line = cs.find_line(points).model
    direction = np.subtract(stop, start) / math.dist(stop, start)
    np.testing.assert_allclose(line.direction, direction, atol=0.004)
    offset = start - line.point
    assert np.linalg.norm(offset - (offset @ line.direction) * line.direction) < 0.2


def test_plane_is_the_orthogonal_fit_of_its_inliers(rng):
    points, _ = cluttered(rng, [patch(rng, (0, 0, 20), (100, 0, 40), (0, 100, 10), 400)], 400)
    fit = cs.find_plane(points, threshold=1)
    inliers = points[fit.inliers]
    assert abs(np.linalg.svd(inliers - inliers.mean(axis=0))[2][2] @ fit.model.normal) > 1 - 1e-7
    np.testing.assert_allclose(fit.residuals, abs(points @ fit.model.normal + fit.model.offset), atol=1e-9)


@pytest.mark.parametrize("find, center", [(cs.find_circle, (40, 55)), (cs.find_sphere, (40, 55, 60))])
def test_circle_and_sphere_minimize_the_reported_distance(rng, find, center):
    points, _ = cluttered(rng, [ring(rng, center, 25, 300)], 300)
    fit = find(points, method=cs.Method(polish=cs.parts.RobustPolish(softness=0)))
    best = least_squares(lambda p: np.linalg.norm(points[fit.inliers] - p[:-1], axis=1) - p[-1], [*center, 25]).x
    np.testing.assert_allclose([*fit.model.center, fit.model.radius], best, atol=2e-3)
    np.testing.assert_allclose(best, [*center, 25], atol=0.12)


@pytest.mark.parametrize("semi_axes, angle", [((40, 20), 0.5), ((45, 5), 2.8), ((30, 24), math.pi / 2)])
def test_ellipse(rng, semi_axes, angle):
    points, _ = cluttered(rng, [ring(rng, (50, 45), semi_axes, 200, angle=angle)], 150)
    fit = cs.find_ellipse(points)
    ellipse = fit.model
    np.testing.assert_allclose([*ellipse.center, *ellipse.semi_axes], [50, 45, *semi_axes], atol=0.2)
    assert ellipse.angle == pytest.approx(angle, abs=0.02)
    distances = ellipse_distances(points, ellipse.center, ellipse.semi_axes, ellipse.angle)
    np.testing.assert_allclose(fit.residuals[fit.inliers], distances[fit.inliers], atol=1e-5)
    np.testing.assert_allclose(fit.residuals, distances, atol=0.03)


def test_an_exact_circle_is_an_ellipse(rng):
    fit = cs.find_ellipse(np.vstack([ring(rng, (3, 4), 2, 50, noise=0), [(3, 4)]]))
    np.testing.assert_allclose([*fit.model.semi_axes, fit.residuals[-1]], 2, atol=1e-7)


@pytest.mark.parametrize("given", [True, False])
def test_cylinder(rng, given):
    surface, normals = pipe(rng, (50, 50, 50), (24, 0, 32), 10, 1000, noise=0.2)
    points, _ = cluttered(rng, [surface], 1000)
    normals = np.vstack([rng.normal(size=(1000, 3)), normals * rng.choice([-3, 1], (1000, 1))])
    normals[-5:] = np.nan
    fit = cs.find_cylinder(points, normals=normals if given else None)
    assert fit.model.radius == pytest.approx(10, abs=0.04)
    np.testing.assert_allclose(fit.model.direction, (0.6, 0, 0.8), atol=0.003)
    assert np.linalg.norm(np.cross(fit.model.point - 50, fit.model.direction)) < 0.06
    assert fit.inliers[-5:].all()


@pytest.mark.parametrize("rows, outliers", [(12, 0), (20, 0), (60, 0), (40, 30)])
def test_a_cylinder_of_few_points_needs_no_normals(rng, rows, outliers):
    for threshold in (0.3, None) * 4:
        points, _ = cluttered(rng, [pipe(rng, (50, 50, 50), (30, 0, 40), 20, rows, noise=0.1)[0]], outliers)
        assert cs.find_cylinder(points, threshold=threshold).model.radius == pytest.approx(20, abs=0.25)


def test_a_short_arc_of_a_cylinder(rng):
    for threshold in (None, 0.3) * 10:
        surface, normals = pipe(rng, (50, 50, 50), (0, 0, 50), 20, 2400, noise=0.1)
        fit = cs.find_cylinder(cluttered(rng, [surface[normals[:, 1] > math.cos(0.4)]], 100)[0], threshold=threshold)
        assert fit.model.radius == pytest.approx(20, abs=1)
        assert fit.threshold < 0.5


@pytest.mark.parametrize("gap", [0.7, 1.1])
@pytest.mark.parametrize("find, center", [(cs.find_circle, (50, 50)), (cs.find_sphere, (50, 50, 50))])
def test_close_shells_are_not_blended(rng, find, center, gap):
    for _ in range(8):
        fit = find(cluttered(rng, [ring(rng, center, radius, 150, 0.1) for radius in (30, 30 + gap)], 40)[0])
        assert min(abs(fit.model.radius - 30), abs(fit.model.radius - 30 - gap)) < 0.05
        assert fit.threshold < 0.5


def test_a_plane_between_two_steps_of_a_grid_keeps_both(rng):
    points = patch(rng, (0, 0, 0.05), (90, 0, 0), (0, 90, 0), 400, noise=0.01).round(1)
    assert cs.find_plane(points).inliers.all()


def test_extra_searches_keep_to_the_limits(rng, monkeypatch):
    wall = patch(rng, (0, 0, 0), (40, 0, 0), (0, 40, 0), 3000, noise=0.1)
    points, _ = cluttered(rng, [wall, ring(rng, (70, 20, 30), 5, 150, noise=0.1)], 500)
    draws = []

    class Watched(cs.parts.Multiscale):
        def draw(self, search, first, count):
            draws.append((first, count))
            return super().draw(search, first, count)

    for delay in 0, Watched.delay:
        parts = cs.preset("default").parts_for(None, True, delay)
        monkeypatch.setattr(parts, "sampler", Watched(delay).slots)
        monkeypatch.setattr(parts.thorough, "sampler", Watched(0).slots)
    assert cs.find_sphere(points, radius_range=(3, 8), max_samples=300).samples <= 300
    assert all(fit.samples <= 300 for fit in cs.find_multiple(cs.models.Plane(), points, max_samples=300).fits)
    assert max(map(sum, draws)) <= 300
    draws.clear()
    cs.find_sphere(points, radius_range=(3, 8), time_limit=1e-9)
    assert 0 < sum(count for _, count in draws) <= 3 * FIRST_BLOCK


def test_estimated_normals(rng):
    points = np.vstack([ring(rng, (0, 0, 0), 10, 5000, noise=0.02), [(np.nan, 0, 0)]])
    normals = estimate_normals(points)
    assert np.isnan(normals[-1]).all()
    assert np.quantile(abs((normals * points)[:-1].sum(axis=1)) / 10, 0.1) > math.cos(0.25)


def test_ground_only_and_walls_only(rng):
    ground = patch(rng, (0, 0, 0), (100, 0, 0), (0, 100, 0), 300)
    wall = patch(rng, (30, 0, 0), (0, 100, 0), (0, 0, 100), 300)
    ramp = patch(rng, (0, 0, 0), (100, 0, 100), (0, 100, 0), 2000)
    points, _ = cluttered(rng, [ground, wall, ramp], 200)
    assert cs.find_plane(points, normal=(0, 0, -2)).model.normal[2] < -0.9999
    assert cs.find_plane(points, parallel_to=UP, max_angle=0.1).model.normal[0] > 0.9999


@pytest.mark.parametrize("max_angle", [0, 0.005, 0.045])
def test_the_angle_holds_for_the_final_plane(rng, max_angle):
    slope = math.tan(max_angle + 0.004)
    points, _ = cluttered(rng, [patch(rng, (0, 0, 9), (100, 0, 100 * slope), (0, 100, 0), 500)], 300)
    for keyword, given in ("normal", points), ("parallel_to", points[:, ::-1]):
        fit = cs.find_plane(given, threshold=1.2, max_angle=max_angle, **{keyword: UP})
        angle = tilt(fit.model) if keyword == "normal" else math.pi / 2 - tilt(fit.model)
        assert max_angle - 1e-3 <= angle <= max_angle + 1e-9
        assert abs((given[fit.inliers] @ fit.model.normal + fit.model.offset).mean()) < 0.02


@pytest.mark.parametrize("radius_range, radius", [((10, 19.8), 19.8), ((20.2, math.inf), 20.2), ((20, 20), 20)])
def test_the_radius_holds_for_the_final_shape(rng, radius_range, radius):
    for find, surface in (
        (cs.find_circle, ring(rng, (50, 50), 20, 300)),
        (cs.find_sphere, ring(rng, (50, 50, 50), 20, 300)),
        (cs.find_cylinder, pipe(rng, (50, 50, 50), (0, 0, 30), 20, 600)[0]),
    ):
        found = find(cluttered(rng, [surface], 200)[0], radius_range=radius_range, threshold=1.2).model.radius
        assert radius_range[0] <= found <= radius_range[1]
        assert found == pytest.approx(radius, abs=1e-3)


@pytest.mark.parametrize(
    "radius_range, ending",
    [((10, 19.8), "a larger one"), ((20.2, 30), "a smaller one"), ((10, 30), "chance"), ((20, 20), "chance")],
)
def test_a_radius_on_its_bound_says_so(rng, radius_range, ending):
    for find, surface in (
        (cs.find_circle, ring(rng, (50, 50), 20, 300)),
        (cs.find_sphere, ring(rng, (50, 50, 50), 20, 600)),
        (cs.find_cylinder, pipe(rng, (50, 50, 50), (0, 10, 30), 20, 900)[0]),
    ):
        fit = find(cluttered(rng, [surface], 200)[0], radius_range=radius_range, threshold=1.2)
        assert fit and fit.reason.endswith(ending)


@pytest.mark.parametrize("seed", range(5))
def test_a_strip_of_table_that_crosses_a_mug_does_not_hide_it(seed):
    rng = np.random.default_rng(seed)
    table, mug = (
        patch(rng, (0, 0, 0), (80, 0, 0), (0, 60, 0), 25_000, 0.1),
        pipe(rng, (40, 30, 4), (0, 0, 4), 4, 3000, 0.1)[0],
    )
    fit = cs.find_cylinder(np.vstack([table, mug[mug[:, 1] < 30]]), radius_range=(2, 10), threshold=1)
    assert fit.model.radius == pytest.approx(4, rel=0.02)


def test_a_range_or_a_predicate_chooses_the_smaller_circle(rng):
    points, _ = cluttered(rng, [ring(rng, (50, 50), 40, 500), ring(rng, (60, 50), 10, 100)], 100)
    for keywords in {"radius_range": (5, 15)}, {"accept": lambda circle: circle.radius < 15}:
        assert cs.find_circle(points, **keywords).model.radius == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize("radius_range", [(3, 8), None])
def test_a_small_ball_before_a_dense_wall(rng, radius_range):
    wall = patch(rng, (0, 0, 0), (40, 0, 0), (0, 40, 0), 12_000, noise=0.1)
    points, _ = cluttered(rng, [wall, ring(rng, (70, 20, 30), 5, 150, noise=0.1)], 2000)
    np.testing.assert_allclose(cs.find_sphere(points, radius_range=radius_range).model.center, (70, 20, 30), atol=0.1)


def test_a_wild_point_in_a_sample_makes_no_model(rng):
    points = np.vstack([segment(rng, (0, 0), (80, 60), 20), [(1e300, 1e300)]])
    for seed in range(5):
        np.testing.assert_allclose(cs.find_line(points, seed=seed).model.direction, (0.8, 0.6), atol=0.01)


def test_a_few_clean_points_are_enough(rng):
    assert cs.find_line(segment(rng, (0, 0), (100, 50), 8))
    assert cs.find_circle(ring(rng, (0, 0), 30, 10))
    assert sum(bool(cs.find_circle(rng.random((10, 2)), max_samples=200)) for _ in range(400)) <= 4


def test_flat_points_are_no_curved_shape(rng):
    line, plane = segment(rng, (0, 0), (90, 60), 200), patch(rng, (0, 0, 0), (90, 0, 9), (0, 90, 0), 500)
    exact = np.arange(30.0)[:, None] * (1, 2, 3)
    for find, points in (
        (cs.find_circle, line),
        (cs.find_ellipse, line),
        (cs.find_sphere, plane),
        (cs.find_plane, exact),
    ):
        assert find(points).status == "degenerate"
    assert not cs.find_cylinder(plane)
    assert not cs.find_plane(plane, parallel_to=UP)


def test_a_fit_leaves_its_model_as_it_was(rng):
    model = cs.models.Circle(radius_range=(5, 30))
    before = pickle.dumps(model)
    fit = cs.find(model, ring(rng, (0, 0), 20, 50))
    assert pickle.dumps(model) == before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).covariance, fit.covariance)


@pytest.mark.parametrize(
    "find, keywords, cause",
    [
        (cs.find_plane, {"normal": (0, 0, 0)}, "normal must be a direction"),
        (cs.find_plane, {"normal": UP, "parallel_to": UP}, "not both"),
        (cs.find_plane, {"normal": UP, "max_angle": 10}, "radians"),
        (cs.find_plane, {"max_angle": 0.1}, "needs a direction"),
        (cs.find_sphere, {"radius_range": (2, 1)}, "radius_range"),
        (cs.find_cylinder, {"normals": np.ones((3, 3))}, "normals has 3"),
        (cs.find_circle, {}, r"\(N, 2\)"),
    ],
)
def test_wrong_calls(find, keywords, cause):
    with pytest.raises(cs.InputError, match=cause):
        find(np.ones((9, 3)), **keywords)
