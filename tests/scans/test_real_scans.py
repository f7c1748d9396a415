"""`find_shapes` and the ground on public scans."""

import numpy as np
import pytest
from scan_scenes import explained

import consensac as cs
from consensac.io.reading import read_table


def cloud(data, name):
    return read_table(data / "clouds" / name).numbers(["x", "y", "z"])


def test_table_tops_are_explained(data):
    scans = [np.load(file) for file in (data / "clouds/table_tops").glob("*.npz")]
    assert np.mean([explained(cs.find_shapes(scan["points"]).labels, scan["objects"]) for scan in scans]) > 0.97


def test_a_room_has_a_floor_a_ceiling_and_walls(data):
    points = cloud(data, "room_scan1.pcd")
    results = [cs.find_shapes(points, seed=seed) for seed in range(5)]
    assert max(map(len, results)) <= 1.1 * min(map(len, results))
    sides = (2, -1.27, 11_000), (2, 1.66, 34_000), (1, -1.46, 8000), (1, 3.07, 3000), (0, -2.6, 2500), (0, 7.9, 150)
    for found in results:
        assert all(np.linalg.norm(fit.model.center) > 0.01 for fit in found.fits if fit.kind == "sphere")  # the scanner
        planes = [fit for fit in found.fits if fit.kind == "plane"]
        for axis, place, least in sides:
            facing = [fit for fit in planes if fit.model.normal[axis] > 0.99 and abs(fit.model.offset + place) < 0.25]
            assert len(facing[0].rows) > least


def test_few_bushes_of_a_street_are_shapes(data):
    points = cloud(data, "kitti_000001.bin")
    assert sum(fit.sigma > 0.2 for seed in range(5) for fit in cs.find_shapes(points, seed=seed).fits) <= 8


@pytest.mark.parametrize("seed", range(5))
def test_the_mug_is_one_cylinder(data, seed):
    found = cs.find_shapes(cloud(data, "table_scene_mug_stereo_textured.pcd"), seed=seed)
    assert [fit.kind for fit in found.fits[:3]] == ["plane", "plane", "cylinder"]
    assert found.fits[2].model.radius == pytest.approx(0.039, abs=0.0005)
    assert found.missing == 97_920


@pytest.mark.parametrize(
    ("name", "offset"), [("room_scan1.pcd", 1.27), ("kitti_000001.bin", 1.75), ("lidar_source.ply", 1.98)]
)
def test_the_ground(data, name, offset):
    assert cs.find_plane(cloud(data, name), ground=(0, 0, 1)).model.offset == pytest.approx(offset, abs=0.05)
