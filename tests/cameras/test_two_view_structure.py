import numpy as np
import pytest
from camera_models import CAMERAS, rays_within
from camera_scenes import ODD_K, K, direction, points, project, rotation, views
from scipy.optimize import least_squares

from consensac.errors import InputError
from consensac.models.cameras.absolute_pose import Pose
from consensac.models.two_view.homography_motions import homography_motions
from consensac.models.two_view.triangulation import triangulate

ORIGIN = np.eye(4)


def test_exact_pixels_give_the_points_and_their_angles_past_180_degrees():
    rng, cameras = np.random.default_rng(0), (CAMERAS["FISHEYE"], CAMERAS["EQUIRECTANGULAR"])
    X, poses = 5 * rays_within(rng, 120), [Pose(rotation(rng), direction(rng)) for _ in cameras]
    x1, x2 = (camera.project(X @ pose.R.T + pose.t) for camera, pose in zip(cameras, poses, strict=True))
    found = triangulate(x1, x2, *poses, *cameras)
    a, b = ((X - pose.center) / np.linalg.norm(X - pose.center, axis=1, keepdims=True) for pose in poses)
    assert found.points == pytest.approx(X, abs=1e-8)
    assert found.angles == pytest.approx(np.degrees(np.arccos(np.vecdot(a, b))))
    assert found.in_front.all()


def test_noisy_pixels_give_the_least_reprojection_error():
    rng = np.random.default_rng(1)
    X, R, t = points(rng, 10), rotation(rng), np.array([1.0, 0.2, 0.1])
    x1, x2 = views(rng, X, R, t, K, ODD_K, noise=1.0, outliers=0)

    def misses(flat):
        at = flat.reshape(-1, 3)
        return np.hstack([project(at) - x1, project(at @ R.T + t, ODD_K) - x2]).ravel()

    best, found = least_squares(misses, X.ravel()), triangulate(x1, x2, ORIGIN, Pose(R, t), K, ODD_K)
    assert found.points == pytest.approx(best.x.reshape(-1, 3), abs=1e-3)
    assert found.errors == pytest.approx(np.linalg.norm(best.fun.reshape(-1, 4), axis=1), abs=0.01)


def test_diverging_and_parallel_rays_are_not_in_front():
    found = triangulate([[500, 400]] * 2, [[450, 400], [500, 400]], ORIGIN, Pose(np.eye(3), np.eye(3)[0]), K)
    assert not found.in_front.any()
    assert np.isnan(found.points[1]).all()


@pytest.mark.parametrize(
    ("rows", "pose", "message"), [(1, np.eye(3), "3x4"), (1, K @ ORIGIN[:3], "rotation"), (2, ORIGIN, "rows")]
)
def test_wrong_views_are_refused(rows, pose, message):
    with pytest.raises(InputError, match=message):
        triangulate(np.ones((1, 2)), np.ones((rows, 2)), ORIGIN, pose, K)


@pytest.mark.parametrize("seed", range(10))
def test_a_homography_gives_its_motion_and_at_most_one_twin(seed):
    rng = np.random.default_rng(seed)
    R, t, normal = rotation(rng), 0.3 * direction(rng), rotation(rng)[2]
    H = rng.normal() * ODD_K @ (R + np.outer(t, normal)) @ np.linalg.inv(K)
    assert len(homography_motions(H, K, ODD_K)) == 4
    motions = homography_motions(H, K, ODD_K, project(points(rng)))
    assert len(motions) <= 2
    assert any(all(map(np.allclose, motion, (R, t, normal))) for motion in motions)


def test_a_turn_and_a_step_along_the_normal_have_one_motion():
    R, normal = rotation(np.random.default_rng(2)), np.array([0, 0.6, 0.8])
    for t in (np.zeros(3), 0.2 * R @ normal):
        (motion,) = homography_motions(K @ (R + np.outer(t, normal)) @ np.linalg.inv(K), K, x1=[[500, 400]])
        assert np.append(motion.R, motion.t) == pytest.approx(np.append(R, t), abs=1e-9)


@pytest.mark.parametrize("H", [np.eye(2), np.diag([1.0, 1, 0]), np.zeros((3, 3)), np.full((3, 3), np.nan)])
def test_a_wrong_homography_is_refused(H):
    with pytest.raises(InputError, match="H "):
        homography_motions(H, K)
