"""Least squares, the local optimizers, trimming, and recovery from a dominant plane."""

import numpy as np
import pytest
from family.family_scenes import OwnLine, bare_search, line_points, matches, varied

import consensac as cs
from consensac import parts
from consensac.cli.examples import K, example
from consensac.engine.search import ransac
from consensac.methods.optimizers.cov_ransac import possible_inliers
from consensac.methods.optimizers.refitting import PLAIN, refit
from consensac.methods.scores.magsac import marginal_weights


def ready_search(model, *arrays, threshold, name="msac"):
    search = bare_search(model, *arrays, method=cs.preset(name), threshold=threshold)
    ransac(search)
    return search


def same_direction(a, b, tolerance):
    return np.linalg.norm(a / np.linalg.norm(a) - np.sign(a @ b) * b / np.linalg.norm(b)) < tolerance


def normalizers(rows):
    """Each side's own centre, and one scale."""
    centre, scale = rows.mean(axis=0), np.sqrt(rows.var(axis=0).mean())
    sides = centre[:2], centre[2:]
    return [np.block([[np.eye(len(side)), -side[:, None]], [0 * side, scale]]) / scale for side in sides]


@pytest.mark.parametrize("weighted", [False, True])
def test_least_squares_for_f_is_the_eight_point_algorithm(weighted):
    search = ready_search(cs.models.Fundamental(), *matches(), threshold=1.0)
    problem, start = search.problem, search.best.parameters
    rows = problem.fine[:, np.flatnonzero(problem.squares(start) <= search.threshold**2)].T
    a, b = (np.column_stack([side, np.ones(len(rows))]) for side in (rows[:, :2], rows[:, 2:]))
    first, second = normalizers(rows)
    equations, F = ((b @ second.T)[:, :, None] * (a @ first.T)[:, None]).reshape(-1, 9), start.reshape(3, 3)
    if weighted:
        equations /= np.linalg.norm(np.hstack([(a @ F.T)[:, :2], (b @ F)[:, :2]]), axis=1, keepdims=True)
    U, values, Vt = np.linalg.svd(np.linalg.svd(equations)[2][-1].reshape(3, 3))
    fitted = refit(search, start, np.array([(1, np.inf, 1, weighted)])).parameters
    assert same_direction(fitted, (second.T @ (U * (values * [1, 1, 0])) @ Vt @ first).ravel(), 1e-4)
    assert abs(np.linalg.det(fitted.reshape(3, 3))) < 1e-12


@pytest.mark.parametrize("kind", ["homography", "camera"])
def test_least_squares_is_the_direct_linear_transform(kind):
    model, keys = (cs.models.Camera(), ("x", "X")) if kind == "camera" else (cs.models.Homography(), ("x1", "x2"))
    search = ready_search(model, *map(example(kind).get, keys), threshold=2.0)
    problem, start = search.problem, search.best.parameters
    rows = problem.fine[:, np.flatnonzero(problem.squares(start) <= search.threshold**2)].T
    sides = zip((rows[:, :2], rows[:, 2:]), normalizers(rows), strict=True)
    sides = [(np.column_stack([side, np.ones(len(rows))]) @ matrix.T, matrix) for side, matrix in sides]
    (point, inward), (image, outward) = sides[::-1] if kind == "camera" else sides
    equations = np.block([[point, 0 * point, -image[:, :1] * point], [0 * point, point, -image[:, 1:2] * point]])
    expected = np.linalg.inv(outward) @ np.linalg.svd(equations)[2][-1].reshape(3, -1) @ inward
    assert same_direction(refit(search, start, PLAIN).parameters, expected.ravel(), 1e-5)


def test_the_gold_standard_is_least_squares_on_the_inliers():
    points = line_points()
    inliers = points[cs.find_line(points, threshold=0.6, method="msac").inliers]
    direction = cs.find_line(points, threshold=0.6, method="gold").model.direction
    assert same_direction(direction, np.linalg.svd(inliers - inliers.mean(axis=0))[2][0], 1e-6)


def test_the_sampson_error_is_near_the_distance_to_the_nearest_exact_match():
    x1, x2 = matches(on_plane=120)
    fit = cs.find(cs.models.Homography(error="sampson"), x1, 3 * x2, threshold=2.0)

    def landing(points):
        landed = np.column_stack([points, np.ones(len(points))]) @ fit.model.T
        return landed[:, :2] / landed[:, 2:]

    slopes = np.stack([(landing(x1 + 1e-4 * axis) - landing(x1)) / 1e-4 for axis in np.eye(2)], axis=2)
    gaps = (3 * x2 - landing(x1))[..., None]
    squares = (gaps.mT @ np.linalg.solve(np.eye(2) + slopes @ slopes.mT, gaps)).ravel()
    assert fit.residuals[:120] == pytest.approx(np.sqrt(squares[:120]), rel=2e-3)
    assert np.sqrt(np.mean(fit.residuals[:120] ** 2)) < 0.6
    with pytest.raises(cs.InputError, match="error must be"):
        cs.models.Homography(error="symmetric")


def test_chums_variants_grow_in_power():
    x1, x2 = matches(noise=0.5)
    variants = None, parts.SimpleRefit(), parts.IterativeRefit(), parts.InnerRansac(iterate=False), parts.InnerRansac()
    gains = []
    for optimizer in variants:
        method = varied("msac", optimizer=optimizer, verdict=False)
        fits = [cs.find_fundamental(x1, x2, threshold=1.0, method=method, confidence=0.9, seed=s) for s in range(40)]
        gains.append(np.mean([np.maximum(1 - fit.residuals**2, 0).sum() for fit in fits]))
    assert gains[0] < gains[1] < gains[2] < gains[4] and gains[0] < gains[3] < gains[4]


def test_no_optimization_in_the_first_samples_yet_at_least_one():
    times = []

    class Noting(parts.InnerRansac):
        def optimize(self, search, start):
            times.append(search.samples)
            return super().optimize(search, start)

    method = varied("lo", optimizer=Noting())
    easy = cs.find_homography(*matches(200, 190, on_plane=190), threshold=2.0, method=method)
    assert times == [easy.samples] and easy.samples < 50 and easy.local_optimizations == 1
    times.clear()
    cs.find_homography(*matches(200, 50, on_plane=50), threshold=2.0, method=method)
    assert times[0] == 50 and times[1] > 50


def test_optimization_leaves_the_minimal_samples_alone():
    records = [ready_search(cs.models.Line(), line_points(), threshold=0.5, name=name) for name in ("lo", "lo+", "lo'")]
    assert len({search.record.parameters.tobytes() for search in records}) == 1


def sizes_of_fits(optimizer):
    sizes = []

    class Noting(OwnLine):
        def fit(self, points):
            sizes.append(len(points))
            return super().fit(points)

    cs.find(Noting(), line_points(), threshold=0.6, method=varied("lo", optimizer=optimizer, verdict=False))
    return [size for size in sizes if size > 2][1:]  # the first finds the residuals' unit


def test_the_fits_are_those_of_algorithm_2():
    unlimited, limited = sizes_of_fits(parts.InnerRansac()), sizes_of_fits(parts.InnerRansac(inlier_limit=7))
    assert len(unlimited) == 1 + 10 * 6 and unlimited[1::6] == [12] * 10 and min(unlimited[2::6]) > 90
    assert limited[1:] == [12, 14, 14, 14, 14, 14] * 10
    assert len(sizes_of_fits(parts.InnerRansac(hashing=True))) < 35


def test_hashing_cuts_compiled_chains_short():
    class Counting(parts.Score):
        scored = 0

        def gain(self, squares, search):
            self.scored += search.samples >= search.needed  # only the optimizer scores after the last sample
            return np.maximum(1 - squares / search.threshold**2, 0).sum()

    methods = [varied(name, score=Counting(), stopping=parts.FixedCount(50), verdict=False) for name in ("lo", "lo#")]
    plain, hashed = (cs.find_line(line_points(), threshold=0.6, method=method) for method in methods)
    assert methods[0].score.scored == 1 + 60 and methods[1].score.scored < 36
    assert np.array_equal(plain.inliers, hashed.inliers)


def test_sigma_consensus_ends_at_a_weighted_least_squares_fit():
    x, y = line_points(400, 300, noise=0.5).T
    method = varied("magsac++", optimizer=parts.SigmaConsensus(iterations=100))
    fit = cs.find_linear(x, y, threshold=3.0, method=method)
    weights = marginal_weights(np.minimum(fit.residuals / 3.0, 1))
    slope, intercept = np.polyfit(x, y, 1, w=np.sqrt(np.maximum(weights, 0)))
    assert abs((slope - fit.model.coef[0]) * x + intercept - fit.model.intercept).max() < 0.01


def test_possible_inliers_reach_where_a_short_sample_misses():
    points = line_points(400, 200)
    search = bare_search(cs.models.Line(), points, method=cs.preset("covransac"), threshold=0.5)
    problem, order = search.problem, np.argsort(points[:200, 0])
    shares = []
    for first in range(0, 180, 10):
        line = problem.solve(problem.places[order[None, [first, first + 15]]]).parameters[0]
        possible = problem.input_rows[possible_inliers(problem, line, search.threshold)]
        shares.append((problem.measure(line, search.threshold)[1], np.sum(possible < 200), np.sum(possible >= 200)))
    plain, true, false = np.mean(shares, axis=0) / 200
    assert plain < 0.6 and true > 0.95 and false < 0.2


@pytest.mark.parametrize(("name", "least", "most"), [("degensac", 19, 20), ("qdegsac", 19, 20), ("ransac", 0, 12)])
def test_a_dominant_plane(name, least, most):
    right = 0
    for seed in range(20):
        fit = cs.find_fundamental(*matches(400, 280, on_plane=266, seed=seed), threshold=1.0, method=name, seed=seed)
        right += np.median(fit.residuals[266:280]) < 1.5
    assert least <= right <= most


@pytest.mark.parametrize("name", ["degensac", "qdegsac"])
def test_a_plane_alone_is_degenerate(name):
    assert cs.find_fundamental(*matches(on_plane=120), threshold=1.0, method=name).status == "degenerate"


def test_qdegsac_completes_a_homography_from_mostly_collinear_matches():
    right = {"ransac": 0, "qdegsac": 0}
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x1 = rng.uniform(0, 800, (300, 2))
        x1[:230, 1] = 0.5 * x1[:230, 0] + 100
        x2 = x1 @ [[0.9, 0.2], [-0.1, 1.1]] + 30 + rng.normal(0, 0.3, (300, 2))
        x2[240:] = rng.uniform(0, 800, (60, 2))
        for name in right:
            fit = cs.find_homography(x1, x2, threshold=1.5, method=name, seed=seed)
            right[name] += np.median(fit.residuals[230:240]) < 2
    assert right["qdegsac"] >= 9 and right["ransac"] <= 5


def trimmed_slowly(X, y, threshold, drop, summary):
    A, rows = np.column_stack([X, np.ones(len(X))]), np.arange(len(X))
    while True:
        coef = np.linalg.lstsq(A[rows], y[rows])[0]
        residuals = abs(A[rows] @ coef - y[rows])
        if summary(residuals) <= threshold:
            return coef
        rows = rows[np.argsort(residuals)[:-drop]]


@pytest.mark.parametrize(
    ("drop", "until", "summary"), [(3, "mean", np.mean), (1, "largest", np.max), (7, "mean", np.mean)]
)
def test_trimming_with_updates_is_trimming_with_refits(drop, until, summary):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X @ [1, 2, 3] + rng.normal(0, 0.1, 300) + (np.r_[:300] < 60) * rng.normal(0, 10, 300)
    y[0] = 1e9
    fit = cs.find_linear(X, y, threshold=0.2, method=varied("ils", polish=parts.Trimming(drop, until)))
    assert [*fit.model.coef, fit.model.intercept] == pytest.approx(trimmed_slowly(X, y, 0.2, drop, summary), abs=1e-6)
    assert fit.samples == 0


@pytest.mark.parametrize(
    ("model", "kind", "keys", "blunder"),
    [
        (cs.models.Homography(), "homography", ("x1", "x2"), 30),
        (cs.models.Fundamental(), "fundamental", ("x1", "x2"), 10),
        (cs.models.RelativePose(K), "relative-pose", ("x1", "x2"), 10),
        (cs.models.AbsolutePose(K), "absolute-pose", ("X", "x"), 30),
        (cs.models.RowAlignment(), "similarity", ("src", "dst"), 1),
        (cs.models.Transform("rigid"), "rigid", ("src", "dst"), 1),
        (cs.models.Plane(), "plane", ("points",), 1),
        (cs.models.Circle(), "circle", ("points",), 0.5),
        (cs.models.Line(), "line", ("points",), 1),
        (OwnLine(), "line", ("points",), 1),
    ],
)
def test_trimming_fits_any_model(model, kind, keys, blunder):
    arrays = [example(kind, inliers=300)[key] for key in keys]
    arrays[-1][:30] += np.random.default_rng(0).normal(0, blunder, arrays[-1][:30].shape)
    arrays = arrays[::-1] if kind == "absolute-pose" else arrays
    reference = cs.find(model, *arrays)
    for threshold in reference.threshold / 2, None:
        fit = cs.find(model, *arrays, threshold=threshold, method="ils")
        assert fit and np.median(fit.residuals[30:]) < 1.3 * np.median(reference.residuals[30:])


def test_one_leverage_point_defeats_trimming():
    x, y = np.array([[0, 1, 2, 3, 4, 5, 6, 7, 40.0], [0, 1, 2, 3, 4, 5, 6, 7, 2]])
    trimming = varied("ils", polish=parts.Trimming(1, "largest"))
    assert abs(cs.find_linear(x, y, threshold=0.8, method=trimming).candidate.coef[0]) < 0.1
    assert cs.find_linear(x, y, threshold=0.8, method="ransac").candidate.coef[0] == pytest.approx(1)


def test_trimming_says_why_it_fails():
    points = np.random.default_rng(0).uniform(0, 1, (100_000, 2))
    assert "too few rows remain" in cs.find_line(points[:50], threshold=1e-7, method="ils").reason
    assert "time ran out" in cs.find_line(points, threshold=1e-7, method="ils", time_limit=0.01).reason
    with pytest.raises(cs.InputError, match="limited to 109544 rows"):
        cs.find_line(np.r_[points, points + 1], method="ils")
