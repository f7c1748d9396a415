"""Real scans."""

import numpy as np
import pytest

import consensac as cs


def read_pcd(path):
    return pytest.importorskip("pypcd4").PointCloud.from_path(path).numpy(("x", "y", "z"))


def test_the_road_of_a_kitti_sweep(data):
    points = np.fromfile(data / "clouds/kitti_000001.bin", np.float32).reshape(-1, 4)[:, :3]
    fit = cs.find_plane(points, threshold=0.1)
    assert fit.inliers.sum() >= 0.99 * 51_077
    assert fit.model.normal[2] > 0.999


def test_map_coordinates_cost_no_precision(data):
    points = read_pcd(data / "clouds/samp11-utm.pcd")
    centred = points - points.mean(axis=0, dtype=np.float64)
    one, other = (cs.find_plane(given, threshold=0.5).inliers for given in (points, centred))
    assert (one & other).sum() >= 0.99 * (one | other).sum()


@pytest.mark.parametrize("threshold", [None, 0.01])
def test_the_table_the_wall_and_then_the_mug(data, threshold):
    points = read_pcd(data / "clouds/table_scene_mug_stereo_textured.pcd")
    table = cs.find_plane(points, threshold=threshold)
    wall = cs.find_plane(points := points[~table.inliers], threshold=threshold)
    mug = cs.find_cylinder(points[~wall.inliers], threshold=threshold).model
    assert abs(table.model.normal @ wall.model.normal) < 0.05
    assert abs(table.model.normal @ mug.direction) > 0.995
    assert mug.radius == pytest.approx(0.039, abs=0.001)


@pytest.mark.parametrize("threshold", [0.005, 0.01])
def test_a_strip_of_table_is_no_mug(data, threshold):
    points = read_pcd(data / "clouds/table_scene_mug_stereo_textured.pcd")
    fits = [cs.find_cylinder(points, radius_range=(0.02, 0.1), threshold=threshold, seed=seed) for seed in range(5)]
    assert [fit.model.radius for fit in fits] == pytest.approx([0.039] * 5, abs=0.001)


def test_several_planes_leave_the_table_and_the_wall_whole(data):
    planes = cs.find_multiple(cs.models.Plane(), read_pcd(data / "clouds/table_scene_mug_stereo_textured.pcd"))
    assert (np.bincount(planes.labels)[1:3] > (115_000, 45_000)).all()


def test_the_ball_in_a_lidar_sweep(data):
    points = np.loadtxt(data / "clouds/sphere_L1_S1.xyz")
    balls = [cs.find_sphere(points, radius_range=(0.2, 0.4), seed=seed).model for seed in range(10)]
    truth = (-2.025, -1.452, -0.229, 0.288)
    assert sum(np.allclose([*ball.center, ball.radius], truth, atol=0.015) for ball in balls if ball) >= 9
