"""Cameras of every kind, unknown focal lengths, rigs and priors, through the public calls."""

import numpy as np
import poselib
import pycolmap
import pytest
from camera_cases import CAMERA_CASES, FISHEYE, MOUNTS, RIG, UNKNOWN, UP, cameras_of, through_rig, wide_motion
from camera_models import CAMERAS, PARAMS, rays_seen_by, rays_within
from camera_scenes import degrees_apart, direction, rotation, spoil
from engine.test_sweep import within_its_errors
from model_cases import THRESHOLD, K, in_view, project
from scipy.spatial.transform import Rotation

import consensac as cs

X0 = in_view(np.random.default_rng(0), 50)
x0, INDEX = project(X0), np.zeros(50, int)


def views(rng, X, R, t, outliers=0.3):
    return spoil(rng, project(X), outliers=0), spoil(rng, project(X @ R.T + t), outliers=outliers)


def flattened(X, normal):
    return X * (6 * normal[2] / (X @ normal))[:, None]


@pytest.mark.parametrize("threshold", [None, THRESHOLD])
@pytest.mark.parametrize("case", CAMERA_CASES, ids=lambda case: case.name)
def test_a_fit_is_right_or_refused(case, threshold):
    right, wrong = [], []
    for seed in range(25):
        truth = case.fit(*case.scene(seed, 200, 0, 0)[0], threshold=1e-3).model
        if fit := case.fit(*case.scene(seed, 200, 0.5, clearance=0)[0], threshold=threshold):
            (right if within_its_errors(fit, case.sized.difference(truth, fit.model)) else wrong).append(seed)
    assert wrong == []
    assert len(right) >= 24


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS.keys())
def test_every_camera_model_gives_all_three_poses(camera):
    rng = np.random.default_rng(0)
    X, R, t = rays_seen_by(rng, camera) * rng.uniform(4, 8, (101, 1)), rotation(rng, 0.03), direction(rng)
    x1, x2, turned = (camera.project(points) + rng.normal(0, 0.3, (101, 2)) for points in (X, X @ R.T + t, X @ R.T))
    x2[:30], turned[:30] = x2[rng.permutation(101)[:30]], turned[rng.permutation(101)[:30]]
    pose, motion = cs.find_absolute_pose(x2, X, camera), cs.find_relative_pose(x1, x2, camera)
    assert degrees_apart(pose.model.R, R) < 0.1 and np.allclose(pose.model.t, t, atol=0.02)
    assert degrees_apart(motion.model.R, R) < 0.3 and degrees_apart(motion.model.t, t) < 1.5
    assert degrees_apart(cs.find_rotation(x1, turned, camera).model, R) < 0.1
    assert 0.2 < pose.sigma < 0.4 and 0.2 < motion.sigma < 0.4


@pytest.mark.parametrize("model", ["PINHOLE", "SIMPLE_RADIAL"])
def test_the_cameras_of_other_libraries_will_do(model):
    described = {"model": model, "width": 1280, "height": 960, "params": PARAMS[model]}
    x = CAMERAS[model].project(X0)
    for camera in described, pycolmap.Camera(**described), poselib.Camera(model, PARAMS[model], 1280, 960):
        np.testing.assert_allclose(cs.find_absolute_pose(x, X0 + 1, camera).model.center, 1, atol=1e-6)


def test_bearings_all_around_need_no_camera():
    rng = np.random.default_rng(0)
    X, R, t = rng.normal(0, 5, (200, 3)), rotation(rng, 1), direction(rng)
    moved = X @ R.T + t
    noisy = moved / np.linalg.norm(moved, axis=1, keepdims=True) + rng.normal(0, 1e-3, X.shape)
    noisy[:80] = rng.normal(size=(80, 3))
    pose, motion = cs.find_absolute_pose(noisy, X), cs.find_relative_pose(X, noisy)
    assert degrees_apart(pose.model.R, R) < 0.05 and pose.sigma == pytest.approx(1e-3, rel=0.2)
    assert degrees_apart(motion.model.t, t) < 0.5
    assert degrees_apart(cs.find_rotation(X, X @ R.T).model, R) < 1e-6


def test_a_wide_fisheye_is_located_as_well_as_by_colmap():
    camera = pycolmap.Camera(model="OPENCV_FISHEYE", width=1280, height=960, params=PARAMS["OPENCV_FISHEYE"])
    errors = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        seen, R = rays_within(rng, 85, 200) * rng.uniform(3, 9, (200, 1)), rotation(rng, 1)
        x, X = spoil(rng, camera.img_from_cam(seen), 1.0), (seen - 1) @ R
        theirs = pycolmap.estimate_and_refine_absolute_pose(x, X, camera, {"ransac": {"random_seed": 0}})
        found = cs.find_absolute_pose(x, X, camera).model.R, theirs["cam_from_world"].rotation.matrix()
        errors.append([degrees_apart(each, R) for each in found])
    ours, theirs = np.mean(errors, axis=0)
    assert ours <= theirs


@pytest.mark.parametrize("radial", [False, True])
def test_a_flat_target_gives_the_focal_length_only_if_it_is_tilted(radial):
    for seed in range(10):
        rng, camera = np.random.default_rng(seed), cs.UnknownFocal(K[:2, 2], radial=radial)
        tilted, facing = (flattened(in_view(rng, 200), np.array(normal)) for normal in ([0.5, 0.3, 1], [0, 0, 1]))
        assert pytest.approx(K, rel=0.03) == cs.find_absolute_pose(spoil(rng, project(tilted)), tilted, camera).model.K
        assert cs.find_absolute_pose(spoil(rng, project(facing)), facing, camera).status == "degenerate"


@pytest.mark.parametrize("cameras", [(UNKNOWN,), (UNKNOWN, UNKNOWN), (UNKNOWN, K)], ids=["shared", "two", "one"])
@pytest.mark.parametrize("scene", ["plane", "turn", "forward"])
def test_a_motion_that_hides_the_focal_length_is_degenerate(cameras, scene):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, (R, t) = in_view(rng, 300), wide_motion(rng)
        scenes = {
            "plane": (flattened(X, np.array([0.3, 0.2, 1])), R, t),
            "turn": (X, R, 0),
            "forward": (X, np.eye(3), [0, 0, 1.5]),
        }
        assert cs.find_relative_pose(*views(rng, *scenes[scene]), *cameras).status == "degenerate", seed


def test_a_roll_hides_the_focal_length():
    rng = np.random.default_rng(0)
    x1, x2 = views(rng, in_view(rng, 200), Rotation.from_rotvec([0, 0, 0.4]).as_matrix(), 0)
    assert cs.find_rotation(x1, x2, UNKNOWN).status == "degenerate"


@pytest.mark.parametrize("turn", [0.0, 0.3])
def test_a_rig_whose_cameras_keep_to_themselves_must_turn_to_show_its_scale(turn):
    for seed in range(10):
        rng, camera = np.random.default_rng(seed), cameras_of(400)[0]
        X, R, t = in_view(rng, 400), Rotation.from_rotvec([0, turn, 0]).as_matrix(), np.array([0.3, 1, 0.2])
        x1, x2 = spoil(rng, through_rig(X, camera), outliers=0), spoil(rng, through_rig(X @ R.T + t, camera))
        fit = cs.find_relative_pose(x1, x2, RIG, camera=(camera, camera))
        assert fit.model.t == pytest.approx(t, abs=0.15) if turn else fit.status == "degenerate", seed


@pytest.mark.parametrize("strays", [0, 60])
def test_one_camera_of_a_rig_shows_no_scale(strays):
    for seed in range(10):
        rng, second = np.random.default_rng(seed), (np.arange(300) < strays).astype(int)
        x1, x2 = views(rng, in_view(rng, 300), *wide_motion(rng))
        assert cs.find_relative_pose(x1, x2, RIG, camera=(0 * second, second)).status == "degenerate", seed


def test_up_saves_samples_and_its_error_leaves_no_bias():
    samples = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, R, t = in_view(rng, 500), rotation(rng), direction(rng)
        x1, x2 = views(rng, X, R, t, 0.75)
        up = [0, 1, 0], R @ Rotation.from_rotvec([1, 0, 0], degrees=True).apply([0, 1, 0])
        free, upright = cs.find_relative_pose(x1, x2, K), cs.find_relative_pose(x1, x2, K, up=up)
        assert degrees_apart(upright.model.R, R) < degrees_apart(free.model.R, R) + 0.1
        assert degrees_apart(cs.find_absolute_pose(x2, X, K, up=up).model.R, R) < 0.1
        samples.append([upright.samples, cs.find_relative_pose(x1, x2, K, initial=free.model).samples, free.samples])
    upright, initial, free = np.sum(samples, axis=0)
    assert 5 * max(upright, initial) < free


def track(rng, count, baseline=1.0):
    poses = [np.c_[rotation(rng, 0.1), baseline * rng.normal(size=3) * [1, 1, 0.3]] for _ in range(count)]
    return project(np.array([pose @ [0.3, -0.2, 6, 1] for pose in poses])) + rng.normal(0, 0.5, (count, 2)), poses


@pytest.mark.parametrize("threshold", [None, THRESHOLD])
@pytest.mark.parametrize(("count", "wrong"), [(3, 0), (5, 1), (8, 2), (40, 20)])
def test_a_point_from_a_track(count, wrong, threshold):
    right = 0
    for seed in range(25):
        x, poses = track(rng := np.random.default_rng(seed), count)
        x[:wrong] = rng.uniform(0, [640, 480], (wrong, 2))
        if fit := cs.find_point(x, poses, [K] * count if seed % 2 else K, threshold=threshold):
            assert within_its_errors(fit, fit.model - [0.3, -0.2, 6]) and not fit.inliers[:wrong].any(), seed
            right += 1
    assert right >= 23


def test_a_point_needs_parallax_and_agreement():
    x, poses = track(rng := np.random.default_rng(0), 12, 0.005)
    assert cs.find_point(x, poses, K).status == "degenerate"
    assert not cs.find_point(rng.uniform(0, 480, (12, 2)), track(rng, 12)[1], K)


@pytest.mark.parametrize("camera", [K, FISHEYE], ids=["matrix", "fisheye"])
@pytest.mark.parametrize("name", ["relative_pose", "homography", "rotation"])
def test_selection_with_cameras(name, camera):
    for seed in range(5):
        rng, lens = np.random.default_rng(seed), cs.Intrinsics.of(camera)
        X, R, t = in_view(rng, 300), rotation(rng, 0.1), np.array([1.0, 0, 0]) * (name != "rotation")
        X = flattened(X, np.array([0.1, 0.1, 1])) if name == "homography" else X
        choice = cs.select_two_view(spoil(rng, lens.project(X), 0.5, 0), spoil(rng, lens.project(X @ R.T + t)), camera)
        assert choice.name == name
        assert degrees_apart(choice.motion.R, R) < 1
        angles = [degrees_apart(point, point + t @ R) for point in X[90:]]
        assert choice.angle == pytest.approx(np.median(angles), abs=0.7)


def test_a_pose_in_its_other_forms():
    R = rotation(np.random.default_rng(0), 2)
    pose = cs.find_absolute_pose(x0, (X0 - [1, 2, 3]) @ R, K).model
    np.testing.assert_allclose(pose.Rt, np.c_[R, [1, 2, 3]], atol=1e-6)
    np.testing.assert_allclose(pose.matrix @ pose.inverse().matrix, np.eye(4), atol=1e-12)
    np.testing.assert_allclose(np.roll(pose.quaternion, -1), Rotation.from_matrix(pose.R).as_quat(True), atol=1e-12)


WRONG_CALLS = {
    "need a camera": lambda: cs.find_absolute_pose(x0, X0),
    "three columns": lambda: cs.find_absolute_pose(X0, X0, FISHEYE),
    "needs camera=": lambda: cs.find_absolute_pose(x0, X0, RIG),
    "for a Rig": lambda: cs.find_absolute_pose(x0, X0, K, camera=INDEX),
    "from 0 to 1, not 2": lambda: cs.find_absolute_pose(x0, X0, RIG, camera=INDEX + 2),
    "each of the 50 rows": lambda: cs.find_absolute_pose(x0, X0, RIG, camera=INDEX[1:]),
    "first, second": lambda: cs.find_relative_pose(x0, x0, RIG, camera=INDEX),
    "both must be": lambda: cs.find_relative_pose(x0, x0, RIG, K, camera=(INDEX, INDEX)),
    "one calibrated camera": lambda: cs.find_rotation(x0, x0, RIG),
    "one mount for each": lambda: cs.Rig([K], MOUNTS),
    "list of cameras": lambda: cs.Rig(K, MOUNTS),
    "up must be two": lambda: cs.find_relative_pose(x0, x0, K, up=[0, 1, 0]),
    "up= does not go": lambda: cs.find_absolute_pose(x0, X0, UNKNOWN, up=UP),
    "distortion= goes with": lambda: cs.find_absolute_pose(x0, X0, FISHEYE, distortion=[0.1, 0, 0, 0]),
    "absolute pose only": lambda: cs.find_relative_pose(x0, x0, cs.UnknownFocal((0, 0), radial=True)),
    "guess must be": lambda: cs.UnknownFocal((0, 0), guess=-1),
    "one pose for each": lambda: cs.find_point(x0, MOUNTS, K),
    "takes no initial one": lambda: cs.select_two_view(x0, x0, initial=np.eye(3)),
    "takes no initial model": lambda: cs.find_multiple(cs.models.Homography(), x0, x0, initial=np.eye(3)),
}


@pytest.mark.parametrize("message", WRONG_CALLS)
def test_a_wrong_call_names_its_cause(message):
    with pytest.raises(cs.InputError, match=message):
        WRONG_CALLS[message]()
