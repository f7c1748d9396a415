"""The drop-in, beside the real OpenCV."""

import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from camera_scenes import K, project
from pipelines.two_views import R, T, spoiled, two_views

from consensac import InputError
from consensac.compat import cv2 as ours
from consensac.compat.cv2 import flags

X, X1, X2 = two_views()
_, P1, P2 = two_views(flat=True)
SIMILAR = spoiled(X1 @ [[0.9, 0.3], [-0.3, 0.9]] + 40, np.random.default_rng(1), 0.3, 30)
MOVED = spoiled(50 * X @ R.T + 7, np.random.default_rng(2), 0.3, 30)
NOISE = np.random.default_rng(3).uniform(0, 800, (120, 2))
GOOD = slice(90)
LENS = np.array([-0.2, 0.05, 0.001, 0.002])
BENT = cv2.projectPoints(X, cv2.Rodrigues(R)[0], T, K, LENS)[0]
SKEWED = K + np.diag([40, 0], 1)
V1, V2 = project(X), project(X @ R.T + T)


def params(cv, **fields):
    settings = cv.UsacParams()
    for name, value in fields.items():
        setattr(settings, name, value)
    return settings


def kind(value):
    return int if isinstance(value, int) else type(value)  # version 4 spells some truth values as integers


def layout(results):
    return [(r.shape, r.dtype) if isinstance(r, np.ndarray) else r if r is None else kind(r) for r in results]


def alike(call):
    mine, theirs = call(ours), call(cv2)
    assert layout(mine) == layout(theirs)
    return mine, theirs


def assert_finds_the_inliers(mask):
    assert mask[GOOD].mean() > 0.95 and mask[90:].sum() <= 2


def line_distances(F, x1, x2):
    a, b = (np.column_stack([x, np.ones(len(x))]) for x in (x1, x2))
    error = abs(((a @ F.T) * b).sum(axis=1))
    return error / np.hypot(*(b @ F).T[:2]), error / np.hypot(*(a @ F.T).T[:2])


WITHOUT_OPENCV = """
import sys, numpy as np, pytest, consensac
from consensac.compat import cv2

x = np.random.default_rng(0).uniform(0, 500, (50, 2))
assert cv2.findHomography(x, 2 * x, cv2.RANSAC)[1].all() and "cv2" not in sys.modules
sys.modules["cv2"] = None
assert cv2.error is consensac.InputError and cv2.SOLVEPNP_SQPNP == 6
with pytest.raises(cv2.error, match="at least 4"):
    cv2.findHomography(x[:3], x[:3])
with pytest.raises(AttributeError, match="OpenCV is not installed"):
    cv2.imread
"""


def test_the_estimators_need_no_opencv():
    subprocess.run([sys.executable, "-c", WITHOUT_OPENCV], check=True)


def test_every_other_name_is_opencvs():
    replaced = {name for name in dir(cv2) if name[0] != "_" and getattr(ours, name) != getattr(cv2, name)}
    assert replaced == {
        "UsacParams", "estimateAffine2D", "estimateAffine3D", "estimateAffinePartial2D",
        "findEssentialMat", "findFundamentalMat", "findHomography", "solvePnPRansac",
    }  # fmt: skip
    assert ours.__version__ == cv2.__version__ and not hasattr(ours, "findNothing")
    starred = {}
    exec("from consensac.compat.cv2 import *", starred)
    assert starred["imread"] is cv2.imread and starred["findHomography"] is ours.findHomography


def test_solver_flags_are_numbered_as_the_installed_solvepnp_expects(monkeypatch):
    monkeypatch.setattr(cv2, "SOLVEPNP_SQPNP", 8)
    assert ours.SOLVEPNP_SQPNP == 8


def test_either_name_catches_either_librarys_error():
    for error in cv2.error, ours.error, InputError:
        with pytest.raises(error, match="at least 4") as caught:
            ours.findHomography(P1[:3], P2[:3])
    assert "at least 4" in pickle.loads(pickle.dumps(caught.value)).msg
    with pytest.raises(ours.error):
        ours.Rodrigues(np.zeros(7))


def test_constants_and_defaults_are_opencvs():
    renumbered = "SOLVEPNP" if cv2.__version__ < "5" else ("SOLVEPNP_DLS", "SOLVEPNP_UPNP")
    for name in filter(str.isupper, dir(flags)):
        assert name.startswith(renumbered) or getattr(flags, name) == getattr(cv2, name)
    for name in ours.UsacParams.__slots__:
        assert getattr(ours.UsacParams(), name) == getattr(cv2.UsacParams(), name)


@pytest.mark.parametrize(
    "call",
    [
        *(lambda cv, m=m: cv.findHomography(P1, P2, m, 3.0) for m in (4, 8, 16, 32, 35, 36, 37, 38)),
        lambda cv: cv.findHomography(P1[:, None].astype("f4"), P2[:, None].astype("f4"), cv.RANSAC, 5, None, 500, 0.99),
        lambda cv: cv.findHomography(srcPoints=P1[None], dstPoints=P2[None], method=8, ransacReprojThreshold=0),
        lambda cv: cv.findHomography(P1, P2, cv.RANSAC, None, None, None, None),
        lambda cv: cv.findHomography(2 * np.c_[P1, np.ones(120)], np.c_[P2, np.ones(120)], 8),
        lambda cv: cv.findHomography(P1, P2, params(cv2, threshold=2.0)),
        *(lambda cv, v=v: cv.findHomography(P1, P2, params=params(cv, sampler=v)) for v in (1, 2, 3)),
        *(lambda cv, v=v: cv.findHomography(P1, P2, params(cv, score=v)) for v in (0, 2, 3)),
        *(lambda cv, v=v: cv.findHomography(P1, P2, params(cv, loMethod=v)) for v in (0, 2, 4)),
        *(lambda cv, v=v: cv.findHomography(P1, P2, params(cv, final_polisher=v)) for v in (0, 1, 2)),
    ],
)
def test_homography(call):
    (H, mask), _ = alike(call)
    assert_finds_the_inliers(mask)
    assert H[2, 2] == 1
    assert np.linalg.norm(cv2.perspectiveTransform(P1[None], H)[0] - P2, axis=1)[GOOD].mean() < 0.5


@pytest.mark.parametrize("points", [(P1[GOOD], P2[GOOD]), (X1[GOOD], X2[GOOD]), (P1[:4], P2[[1, 0, 2, 3]])])
def test_method_zero_is_opencvs_least_squares(points):
    (H, mask), (expected, their_mask) = alike(lambda cv: cv.findHomography(*points))
    mapped = [cv2.perspectiveTransform(points[0][None], matrix) for matrix in (H, expected)]
    np.testing.assert_allclose(*mapped, atol=0.02)
    assert cv2.__version__ < "5" or (mask == their_mask).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda cv: cv.findFundamentalMat(X1, X2),
        lambda cv: cv.findFundamentalMat(X1, X2, cv.FM_LMEDS),
        lambda cv: cv.findFundamentalMat(X1, X2, None, None, None),
        lambda cv: cv.findFundamentalMat(X1, X2, cv.FM_RANSAC + cv.FM_8POINT),
        lambda cv: cv.findFundamentalMat(X1, X2, cv.FM_LMEDS + cv.FM_8POINT),
        lambda cv: cv.findFundamentalMat(X1.astype("i4"), X2.astype("i4"), cv.FM_RANSAC, 3, 0.99, None),
        lambda cv: cv.findFundamentalMat(X1, X2, cv.USAC_MAGSAC, 1.0, 0.999, 10_000),
        lambda cv: cv.findFundamentalMat(X1, X2, method=8, ransacReprojThreshold=2, confidence=0.99, maxIters=900),
        lambda cv: cv.findFundamentalMat(X1, X2, params(cv)),
    ],
)
def test_fundamental(call):
    (F, mask), _ = alike(call)
    assert_finds_the_inliers(mask)
    assert F[2, 2] == 1 and line_distances(F, V1, V2)[1].mean() < 1


@pytest.mark.parametrize("library", [ours, cv2])
def test_the_threshold_of_a_fundamental_matrix_means_the_same(library):
    x2 = 1.5 * two_views(noise=1.5)[2]
    F, mask = library.findFundamentalMat(X1, x2, library.FM_RANSAC, 2.0)
    np.testing.assert_array_equal(mask.ravel(), np.maximum(*line_distances(F, X1, x2)) <= 2)
    F, mask = library.findFundamentalMat(X1, x2, library.USAC_DEFAULT, 2.0)
    np.testing.assert_array_equal(mask.ravel(), np.hypot(*np.reciprocal(line_distances(F, X1, x2))) >= 0.5)


def test_eight_point_algorithm():
    (F, mask), (expected, _) = alike(lambda cv: cv.findFundamentalMat(X1[GOOD], X2[GOOD], cv.FM_8POINT))
    assert mask.all() and np.linalg.matrix_rank(F) == 2
    np.testing.assert_allclose(line_distances(F, V1, V2), line_distances(expected, V1, V2), atol=0.02)


@pytest.mark.parametrize("start", range(0, 119, 17))
def test_seven_points_give_every_solution(start):
    points = [x[start : start + 7].astype("f4") for x in (X1, X2)]
    results = alike(lambda cv: cv.findFundamentalMat(*points, cv.FM_7POINT))
    np.testing.assert_allclose(*(sorted(F.reshape(-1, 9).tolist()) for F, _ in results), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda cv: cv.findEssentialMat(X1, X2, K),
        lambda cv: cv.findEssentialMat(X1, X2, SKEWED, method=None, prob=None, threshold=None),
        lambda cv: cv.findEssentialMat(X1, X2, K, 0),
        lambda cv: cv.findEssentialMat(X1, X2, K, 0, K, 0),
        lambda cv: cv.findEssentialMat(X1, X2, K, cv.RANSAC, 0.999, 1.0, None),
        lambda cv: cv.findEssentialMat(X1, X2, cameraMatrix=K, method=cv.LMEDS),
        lambda cv: cv.findEssentialMat(X1, X2, 800, (500, 400), cv.USAC_MAGSAC, 0.999, 1.0, 500),
        lambda cv: cv.findEssentialMat(X1, X2, focal=800.0, pp=(500, 400)),
        lambda cv: cv.findEssentialMat((X1 - K[:2, 2]) / 800, (X2 - K[:2, 2]) / 800, threshold=1 / 800),
        lambda cv: cv.findEssentialMat(X1, np.r_[BENT[GOOD, 0], X2[90:]], K, np.empty(0), K, LENS),
        lambda cv: cv.findEssentialMat(X1, 2 * X2, K, np.diag([2, 2, 1]) @ K, None, None, params(cv)),
    ],
)
def test_essential(call):
    (E, mask), _ = alike(call)
    assert_finds_the_inliers(mask)
    assert np.linalg.norm(E) == pytest.approx(1)
    np.testing.assert_allclose(cv2.recoverPose(E, V1, V2, K)[1], R, atol=0.005)


def test_five_points_give_solutions_that_opencv_gives():
    mine, theirs = (cv.findEssentialMat(V1[:5], V2[:5], K)[0].reshape(-1, 9) for cv in (ours, cv2))
    true = np.cross(np.eye(3), T / np.linalg.norm(T)) @ R / np.sqrt(2)
    np.testing.assert_allclose(abs(mine @ theirs.T).max(axis=1), 1, atol=1e-6)
    assert abs(mine @ true.ravel()).max() == pytest.approx(1)


@pytest.mark.parametrize(
    "call",
    [
        lambda cv: cv.solvePnPRansac(X, X2, K, None),
        lambda cv: cv.solvePnPRansac(X, X2, K, 0, *[None] * 8),
        lambda cv: cv.solvePnPRansac(X, X2, SKEWED, None),
        lambda cv: cv.solvePnPRansac(X, X2, K, None, useExtrinsicGuess=True),
        lambda cv: cv.solvePnPRansac(X, X2, K, None, np.empty(0), np.empty(0), True),
        lambda cv: cv.solvePnPRansac(X[:, None].astype("f4"), X2[:, None].astype("f4"), K, np.zeros((4, 1))),
        lambda cv: cv.solvePnPRansac(X, np.r_[BENT[GOOD, 0], X2[90:]], K, LENS, flags=cv.SOLVEPNP_EPNP),
        lambda cv: cv.solvePnPRansac(X, X2, K, None, None, None, False, 200, 2.0, 0.999, None, cv.SOLVEPNP_AP3P),
        lambda cv: cv.solvePnPRansac(X, X2, K, None, np.zeros((3, 1)), np.zeros((3, 1)), useExtrinsicGuess=True),
        lambda cv: cv.solvePnPRansac(X, X2, K, None, params=params(cv)),
        lambda cv: cv.solvePnPRansac(X, X2, None, None, None, None, None, params(cv)),
    ],
)
def test_pose(call):
    (found, *matrix, rvec, tvec, inliers), _ = alike(call)
    assert found is True and inliers.ravel().tolist() == list(range(90))
    np.testing.assert_allclose(cv2.Rodrigues(rvec)[0], R, atol=0.005)
    np.testing.assert_allclose(tvec.ravel(), T, atol=0.05)
    np.testing.assert_allclose(matrix or [K], [K], atol=5)


def test_a_guess_finds_the_pose_where_sampling_cannot():
    x, rvec, tvec = two_views(outliers=100)[2], cv2.Rodrigues(R)[0] + 0.001, T[:, None] + 0.01
    assert not ours.solvePnPRansac(X, x, K, None, iterationsCount=1)[0]
    found, turn, shift, inliers = ours.solvePnPRansac(X, x, K, None, rvec, tvec, True, 1)
    assert found and turn is rvec and shift is tvec and len(inliers) == 20
    np.testing.assert_allclose(tvec.ravel(), T, atol=0.008)


@pytest.mark.parametrize("name", ["estimateAffine2D", "estimateAffinePartial2D"])
@pytest.mark.parametrize(
    "keywords",
    [{}, {"method": None, "refineIters": None}, {"method": cv2.LMEDS}, {"ransacReprojThreshold": 2, "maxIters": 99}],
)
def test_affine_maps(name, keywords):
    (matrix, mask), (expected, _) = alike(lambda cv: getattr(cv, name)(from_=X1, to=SIMILAR, **keywords))
    assert_finds_the_inliers(mask)
    np.testing.assert_allclose(cv2.transform(X1[None], matrix), cv2.transform(X1[None], expected), atol=0.3)


def test_no_refinement_leaves_a_minimal_samples_map():
    matrix, _ = ours.estimateAffine2D(X1, SIMILAR, None, ours.RANSAC, 3, 2000, 0.99, 0)
    assert np.count_nonzero(abs(cv2.transform(X1[None], matrix)[0] - SIMILAR).sum(axis=1) < 1e-6) == 3


def test_affine_map_in_space():
    (found, matrix, mask), _ = alike(lambda cv: cv.estimateAffine3D(50 * X, MOVED, ransacThreshold=2))
    assert found
    assert_finds_the_inliers(mask)
    np.testing.assert_allclose(matrix[:, :3], R, atol=0.005)


@pytest.mark.parametrize("force_rotation", [True, False])
@pytest.mark.parametrize("mirror", [1, -1])
def test_similarity_in_space(force_rotation, mirror):
    mine, theirs = alike(lambda cv: cv.estimateAffine3D(X[GOOD], mirror * MOVED[GOOD], force_rotation=force_rotation))
    np.testing.assert_allclose(np.append(*mine), np.append(*theirs), atol=1e-8)


@pytest.mark.parametrize(
    "call",
    [
        lambda cv: cv.findHomography(P1[:4], P2[:4], cv.RANSAC),
        lambda cv: cv.estimateAffine2D(X1[:3], X2[:3]),
        lambda cv: cv.estimateAffine2D(X1[:3], X2[:3], params(cv)),
        lambda cv: cv.estimateAffinePartial2D(X1[:2], X2[:2]),
        lambda cv: cv.estimateAffine3D(X[:4], MOVED[:4]),
        lambda cv: cv.solvePnPRansac(X[:4], V2[:4], K, None),
        lambda cv: cv.solvePnPRansac(X[:5], V2[:5], K, None),
    ],
)
def test_a_minimal_sample_gives_its_exact_model(call):
    for mine, theirs in zip(*alike(call), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda cv: cv.findHomography(0 * P1, P2),
        lambda cv: cv.findHomography(0 * P1, 0 * P2, cv.RANSAC),
        lambda cv: cv.findFundamentalMat(X1[:6], X2[:6]),
        lambda cv: cv.findFundamentalMat(0 * X1, 0 * X2, cv.USAC_DEFAULT),
        lambda cv: cv.findEssentialMat(X1[:4], X2[:4], K),
        lambda cv: cv.solvePnPRansac(X, NOISE, K, None, reprojectionError=0.5),
        lambda cv: cv.estimateAffine2D(X1[:2], X2[:2]),
        lambda cv: cv.estimateAffinePartial2D(0 * X1, 0 * X2),
        lambda cv: cv.estimateAffine3D(X[:3], MOVED[:3]),
    ],
)
def test_failure_values(call):
    mine, _ = alike(call)
    assert not any(np.any(value) for value in mine)


def test_noise_is_a_failure():
    for matrix, mask in (
        ours.findHomography(X1, NOISE, ours.RANSAC),
        ours.findHomography(X1, NOISE, ours.LMEDS),
        ours.findFundamentalMat(X1, NOISE),
        ours.findEssentialMat(X1, NOISE, K),
        ours.estimateAffine2D(X1, NOISE),
        ours.estimateAffinePartial2D(X1[:1], X2[:1]),
        ours.estimateAffine2D([[0, 0], [1, 1], [2, 2]], X2[:3]),
    ):
        assert matrix is None and not mask.any()


@pytest.mark.parametrize("name", ["estimateAffine2D", "estimateAffinePartial2D", "findHomography"])
def test_least_median_aligns_five_landmarks(name):
    face = np.array([[35, 50], [75, 50], [55, 72], [40, 92], [70, 92.0]])
    for seed in range(50):
        seen = np.random.default_rng(seed).normal(face, 2)
        matrix, mask = getattr(ours, name)(seen, face, method=ours.LMEDS)
        mapped = (cv2.transform if len(matrix) == 2 else cv2.perspectiveTransform)(seen[None], matrix)[0]
        assert mask.sum() >= 3 and np.median(np.linalg.norm(mapped - face, axis=1)) < 5


@pytest.mark.parametrize("name", ["estimateAffine2D", "estimateAffinePartial2D"])
def test_least_median_keeps_every_row_that_is_exact_but_for_rounding(name):
    for rng in map(np.random.default_rng, range(100)):
        true, source = cv2.getRotationMatrix2D((3, 1), *rng.uniform([0, 0.2], [360, 3])), rng.uniform(0, 100, (100, 2))
        target = cv2.transform(source[None].astype("f4"), true)[0]
        target[60:] += rng.uniform(15, 35, (40, 2))
        matrix, mask = getattr(ours, name)(source.astype("f4"), target, method=ours.LMEDS)
        assert mask[:60].all() and not mask[60:].any()
        np.testing.assert_allclose(matrix, true, atol=1e-4)


@pytest.mark.parametrize("method", [ours.RANSAC, ours.LMEDS, ours.USAC_MAGSAC])
@pytest.mark.parametrize("count", range(8, 13))
def test_a_few_clean_matches_give_a_matrix(method, count):
    for seed in range(10):
        _, x1, x2 = two_views(seed, count, outliers=0)
        F, mask = ours.findFundamentalMat(x1, x2, method)
        assert mask.sum() >= 7 and np.median(line_distances(F, x1, x2)) < 1
        E, mask = ours.findEssentialMat(x1, x2, K, method)
        assert mask.sum() >= 6 and np.median(line_distances(in_pixels(E), x1, x2)) < 1


def in_pixels(E):
    return np.linalg.inv(K).T @ E @ np.linalg.inv(K)


@pytest.mark.parametrize("method", [ours.RANSAC, ours.LMEDS, ours.USAC_MAGSAC])
@pytest.mark.parametrize(("noise", "outliers"), [(0, 0), (0, 30), (0.2, 0), (0.2, 30)])
@pytest.mark.parametrize(
    ("x1", "x2"), [(V1, V1), (V1, project(X @ R.T)), two_views(0, 120, 0, 0, True)[1:]], ids=["rest", "turn", "flat"]
)
def test_tracks_survive_where_the_matrix_is_not_unique(method, noise, outliers, x1, x2):
    x2 = spoiled(x2, np.random.default_rng(0), noise, outliers) if outliers or noise else x2
    F, tracks = ours.findFundamentalMat(x1, x2, method, 1.0)
    E, rays = ours.findEssentialMat(x1, x2, K, method)
    for matrix, mask in (F, tracks), (in_pixels(E), rays):
        assert mask[GOOD].mean() > 0.9 and mask[120 - outliers :].sum() <= 4
        assert np.median(line_distances(matrix, x1[GOOD], x2[GOOD])) < 0.5


def test_usac_refuses_seven_matches_with_a_repeated_point():
    x2 = X2[[0, 1, 2, 3, 4, 3, 3]]
    assert ours.findFundamentalMat(X1[:7], x2, ours.USAC_MAGSAC, 3, 0.99)[0] is None


def test_six_points_of_which_three_crowd_and_one_is_wrong_give_a_pose():
    points = np.r_[X[:3], X[0] + [[0.02, 0, 0.01], [0, 0.02, 0]], X[5:6]]
    x = spoiled(project(points @ R.T + T), np.random.default_rng(0), 0.2, 0)
    x[5] += 90
    found, _, _, inliers = ours.solvePnPRansac(points, x, K, None, reprojectionError=4)
    assert found and inliers.ravel().tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("count", [4, 5])
def test_the_threshold_does_not_refuse_a_markers_corners(count):
    mine, theirs = alike(lambda cv: cv.solvePnPRansac(X[:count], X2[:count], K, None, reprojectionError=0.01))
    assert mine[0] and len(mine[3]) == len(theirs[3]) == count
    np.testing.assert_allclose(mine[2].ravel(), T, atol=0.1)


def test_points_on_a_line_give_no_pose():
    points = np.linspace(X[0], X[1], 10)
    assert not ours.solvePnPRansac(points, project(points @ R.T + T), K, None)[0]


def test_a_bare_distortion_coefficient_is_the_first():
    bare, full = (ours.solvePnPRansac(X, X2, K, lens)[2] for lens in (0.1, [0.1, 0, 0, 0]))
    assert (bare == full).all() and abs(bare.ravel() - T).max() > 0.01


def test_an_output_argument_is_filled():
    mask = np.zeros((120, 1), np.uint8)
    assert ours.findFundamentalMat(X1, X2, ours.FM_RANSAC, 3, 0.99, mask)[1] is mask
    assert_finds_the_inliers(mask)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ours.findHomography(P1[:3], P2[:3]), "at least 4"),
        (lambda: ours.findHomography(P1, P2[:9]), "equally long"),
        (lambda: ours.findHomography(P1, P2, 7), "method"),
        (lambda: ours.findHomography(P1, P2, ours.USAC_PARALLEL), "one thread"),
        (lambda: ours.findHomography(P1, P2, params(cv2, loMethod=cv2.LOCAL_OPTIM_GC)), "loMethod"),
        (lambda: ours.findHomography(P1, P2, params(cv2, loIterations=50)), "loIterations"),
        (lambda: ours.solvePnPRansac(X, X2, K, None, np.ones(4), T, True), "rvec"),
        (lambda: ours.findHomography(P1), "dstPoints"),
        (lambda: ours.findHomography(P1, P2, threshold=3), "threshold"),
        (lambda: ours.findHomography(P1, P2, 8, method=8), "multiple values"),
        (lambda: ours.findHomography(P1, P2, 8, "3"), "ransacReprojThreshold must be a number"),
        (lambda: ours.solvePnPRansac(X, X2, K, None, flags=20), "flags"),
        (lambda: ours.solvePnPRansac(X, X2, None, LENS, params=params(ours)), "distCoeffs"),
        (lambda: ours.estimateAffine3D(X * [1, 0, 0], X, force_rotation=True), "one line"),
    ],
)
def test_what_cannot_be_honoured_raises(call, cause):
    with pytest.raises(ours.error, match=cause):
        call()
