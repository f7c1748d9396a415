"""Colours and normals are written by each format's convention, whichever format they came from."""

import itertools

import laspy
import numpy as np
import plyfile
import pypcd4
import pytest

from consensac.io.reading import read_table
from consensac.io.table import Table
from consensac.io.writing import write_table

POINTS = np.array([[0, 1.5, 2], [3, 4, 5], [6, 7, 9]])
NORMALS = np.array([[0, 0, 1], [0.6, 0.8, 0], [-1, 0, 0]])
COLOURS = np.array([[255, 128, 0], [1, 2, 3], [200, 255, 255]])


def from_ply(path):
    vertices = plyfile.PlyData.read(path)["vertex"]
    points, normals, colours = (
        np.column_stack([vertices[name] for name in names.split()]) for names in ("x y z", "nx ny nz", "red green blue")
    )
    assert colours.dtype == np.uint8
    return points, normals, colours


def from_pcd(path):
    cloud = pypcd4.PointCloud.from_path(path)
    assert cloud.fields[:7] == ("x", "y", "z", "normal_x", "normal_y", "normal_z", "rgb")
    assert set(cloud.types[:7]) == {np.float32}
    return cloud.numpy(cloud.fields[:3]), cloud.numpy(cloud.fields[3:6]), cloud.decode_rgb(cloud.pc_data["rgb"])


def from_las(path):
    las = laspy.read(path)
    normals = np.column_stack([las.NormalX, las.NormalY, las.NormalZ])
    return las.xyz, normals, np.column_stack([las.red, las.green, las.blue]) // 256


READERS = {".ply": from_ply, ".pcd": from_pcd, ".laz": from_las}


def cloud(colours, names="x y z nx ny nz red green blue"):
    return Table.of_columns("cloud", dict(zip(names.split(), [*POINTS.T, *NORMALS.T, *colours.T], strict=True)))


def assert_conventional(path):
    points, normals, colours = READERS[path.suffix](path)
    np.testing.assert_allclose([points, normals], [POINTS, NORMALS], atol=1e-6)
    np.testing.assert_array_equal(colours, COLOURS)


@pytest.mark.parametrize(("first", "second"), list(itertools.product([*READERS, ".csv", ".npz"], READERS)))
def test_they_survive_a_change_of_format(first, second, tmp_path):
    write_table(tmp_path / f"a{first}", cloud(COLOURS))
    write_table(tmp_path / f"b{second}", read_table(tmp_path / f"a{first}"), {"label": np.arange(3)})
    assert_conventional(tmp_path / f"b{second}")


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    "colours",
    [COLOURS.astype(np.uint16), COLOURS * 257, COLOURS / 255],
    ids=["8 bits in 16", "16 bits", "fractions"],
)
def test_any_depth_and_usual_name_is_understood(colours, suffix, tmp_path):
    write_table(tmp_path / f"a{suffix}", cloud(colours, "X Y Z Nx Ny Nz R G B"))
    assert_conventional(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("values", [COLOURS - 9.0, COLOURS + 0.5, np.where(COLOURS, COLOURS, np.nan)])
def test_values_that_are_no_colours_stay_as_they_are(values, suffix, tmp_path):
    write_table(tmp_path / f"a{suffix}", cloud(values))
    np.testing.assert_array_equal(read_table(tmp_path / f"a{suffix}").numbers(["red", "green", "blue"]), values)


@pytest.mark.parametrize("suffix", READERS)
def test_three_nameless_columns_are_the_coordinates(suffix, tmp_path):
    np.save(tmp_path / "a.npy", POINTS)
    write_table(tmp_path / f"b{suffix}", read_table(tmp_path / "a.npy"))
    np.testing.assert_allclose(read_table(tmp_path / f"b{suffix}").numbers("xyz"), POINTS, atol=1e-6)
