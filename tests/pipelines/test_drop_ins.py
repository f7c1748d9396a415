"""`compat.poselib` and pycolmap's estimators, each beside the real one."""

import numpy as np
import poselib
import pycolmap
import pytest
from camera_cases import wide_motion
from camera_scenes import degrees_apart, spoil
from model_cases import in_view

import consensac as cs
from consensac.compat import colmap
from consensac.compat import poselib as ours

LENS = {"model": "SIMPLE_RADIAL", "width": 640, "height": 480, "params": [700, 320, 240, -0.05]}
PINHOLE = LENS | {"model": "SIMPLE_PINHOLE", "params": [700, 320, 240]}
X, (R, T) = in_view(np.random.default_rng(0), 300), wide_motion(np.random.default_rng(0))
FLAT, SHIFTS = 6 * X / X[:, 2:], np.array([[0, 0, 0], [-1.0, 0, 0]])


def seen(points, camera=PINHOLE, outliers=0.3):
    rng = np.random.default_rng(int(10 * outliers))
    return spoil(rng, cs.Intrinsics.of(camera).project(points), 0.3, outliers)


def views(points, camera=PINHOLE, t=T):
    return seen(points, camera, 0), seen(points @ R.T + t, camera)


def rig(library):
    mounts = [library.CameraPose(), library.CameraPose()]
    mounts[1].t = SHIFTS[1]
    return mounts, [LENS, LENS]


def rig_matches(library):
    matches = [library.PairwiseMatches() for _ in range(4)]
    for pair, (i, j), points in zip(matches, np.ndindex(2, 2), np.split(X, 4), strict=True):
        pair.cam_id1, pair.cam_id2 = i, j
        pair.x1, pair.x2 = views(points + SHIFTS[i], LENS, T + SHIFTS[j] - R @ SHIFTS[i])
    return matches


ARGUMENTS = {
    "absolute_pose": lambda _: (views(X, LENS)[1], X, LENS),
    "relative_pose": lambda _: (*views(X, LENS), LENS, LENS),
    "shared_focal_relative_pose": lambda _: (*views(X), [320, 240]),
    "fundamental": lambda _: views(X),
    "homography": lambda _: views(FLAT),
    "generalized_absolute_pose": lambda library: ([views(X, LENS, T + s)[1] for s in SHIFTS], [X, X], *rig(library)),
    "generalized_relative_pose": lambda library: (rig_matches(library), *rig(library), *rig(library)),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_agrees_with_poselib(name):
    options = {"max_epipolar_error": 1.5, "max_reproj_error": 3.0}
    (found, info), (expected, theirs), (mixed, _) = (
        getattr(library, f"estimate_{name}")(*ARGUMENTS[name](objects), options, {})
        for library, objects in ((ours, ours), (poselib, poselib), (ours, poselib))
    )
    assert info["status"] == "ok" and set(theirs) <= set(info)
    assert np.mean(np.ravel(info["inliers"]) == np.ravel(theirs["inliers"])) > 0.98
    assert np.shape(info["inliers"]) == np.shape(theirs["inliers"])
    again = getattr(ours, f"estimate_{name}")(*ARGUMENTS[name](ours), options | {"max_iterations": 1}, {}, expected)[1]
    assert again["num_inliers"] == pytest.approx(theirs["num_inliers"], abs=4)
    if isinstance(found, np.ndarray):
        assert abs(np.sum(found * expected)) == pytest.approx(1, abs=1e-3)
        return
    if name.startswith("shared"):
        assert found.camera1.focal() == pytest.approx(expected.camera1.focal(), rel=0.01)
        found, expected, mixed = found.pose, expected.pose, mixed.pose
    length = 1 if name.startswith(("absolute", "generalized")) else np.linalg.norm(expected.t)
    np.testing.assert_allclose(found.t, expected.t / length, atol=0.03)
    assert abs(found.q @ expected.q) > 1 - 1e-5
    np.testing.assert_allclose(found.Rt, mixed.Rt)


def test_a_pose_is_set_as_in_poselib():
    found, expected = ours.CameraPose(), poselib.CameraPose()
    for pose in found, expected:
        pose.q, pose.t = [0.5, 0.5, -0.1, 0.7], T
    np.testing.assert_allclose(found.Rt, expected.Rt, atol=1e-12)
    np.testing.assert_allclose(found.center(), expected.center())


def test_no_setting_is_ignored_silently():
    with pytest.warns(UserWarning, match="loss_scale, min_iterations"):
        ours.estimate_homography(*views(FLAT), {"min_iterations": 10}, {"loss_scale": 2.0})
    with pytest.raises(cs.InputError, match="max_error"):
        ours.estimate_homography(*views(FLAT), {"max_error": 1})
    camera, (x1, x2) = colmap_camera(), views(X, LENS)
    with pytest.warns(UserWarning, match="min_num_trials"):
        colmap.estimate_and_refine_absolute_pose(x2, X, camera, {"ransac": {"min_num_trials": 5}})
    with pytest.raises(cs.InputError, match="multiple_models"):
        colmap.estimate_two_view_geometry(camera, x1, camera, x2, options={"multiple_models": True})


def test_no_model_has_no_inliers():
    x = np.random.default_rng(1).uniform(0, 480, (300, 2))
    assert ours.estimate_absolute_pose(x, X, LENS)[1]["num_inliers"] == 0
    assert colmap.estimate_and_refine_absolute_pose(x, X, colmap_camera()) is None


def colmap_camera(**changes):
    return pycolmap.Camera(**LENS | changes, has_prior_focal_length=True)


@pytest.mark.parametrize(
    ("params", "focal", "extra"), [([700, -0.05], False, False), ([900, -0.05], True, False), ([900, 0], True, True)]
)
def test_absolute_pose_agrees_with_colmap(params, focal, extra):
    cameras = [colmap_camera(params=[params[0], 320, 240, params[1]]) for _ in range(2)]
    options = {"estimate_focal_length": focal}, {"refine_focal_length": focal, "refine_extra_params": extra}
    found, expected = (
        library.estimate_and_refine_absolute_pose(views(X, LENS)[1], X, camera, *options, return_covariance=True)
        for library, camera in zip((colmap, pycolmap), cameras, strict=True)
    )
    np.testing.assert_allclose(found["cam_from_world"].matrix(), expected["cam_from_world"].matrix(), atol=0.01)
    assert np.mean(found["inlier_mask"] == expected["inlier_mask"]) > 0.98
    np.testing.assert_allclose(cameras[0].params, cameras[1].params, rtol=2e-3, atol=5e-3)
    # COLMAP's robust loss gives each row a little less weight.
    assert np.linalg.norm(found["covariance"] - expected["covariance"]) < 0.3 * np.linalg.norm(expected["covariance"])


@pytest.mark.parametrize("model", ["SIMPLE_RADIAL", "SIMPLE_RADIAL_FISHEYE"])
@pytest.mark.parametrize(("points", "t"), [(X, T), (FLAT, [-1, 0, 0]), (X, 0)], ids=["deep", "flat", "turning"])
def test_two_view_geometry_agrees_with_colmap(points, t, model):
    camera = colmap_camera(model=model)
    (x1, x2), matches = views(points, camera, t), np.c_[:300, 299:-1:-1].astype(np.uint32)
    options = pycolmap.TwoViewGeometryOptions(compute_relative_pose=True, ransac={"random_seed": 0})
    found, expected = (
        library.estimate_two_view_geometry(camera, x1, camera, x2[::-1], matches, options)
        for library in (colmap, pycolmap)
    )
    # COLMAP calls a turn panoramic only if its t is exactly zero.
    assert found.config == (expected.config if np.any(t) else pycolmap.TwoViewGeometryConfiguration.PANORAMIC)
    assert len(set(map(tuple, found.inlier_matches)) ^ set(map(tuple, expected.inlier_matches))) < 10
    assert degrees_apart(found.cam2_from_cam1.rotation.matrix(), R) < 0.5
    assert found.tri_angle == pytest.approx(expected.tri_angle, abs=0.01)
