"""Arrays, workbooks and point clouds: what is read, and what survives being written."""

import csv
import datetime

import laspy
import numpy as np
import openpyxl
import plyfile
import pypcd4
import pytest

from consensac.errors import InputError
from consensac.io.matches import read_matches
from consensac.io.reading import read_table
from consensac.io.table import Table
from consensac.io.usual_names import MATCHES_3D, PIXELS_AND_POINTS
from consensac.io.writing import WRITERS, write_table

ROWS = 50
POINTS = np.random.default_rng(0).uniform(0, 100, (ROWS, 3)) + np.array([500_000, 5_400_000, 300])
LABELS = {"label": np.arange(ROWS, dtype=np.int32) % 3}

pytestmark = pytest.mark.filterwarnings("ignore:.*written as doubles")


def cloud():
    others = {
        "intensity": np.linspace(0, 1, ROWS),
        "red": np.arange(ROWS, dtype=np.uint8),
        "ring": np.arange(ROWS),
    }
    return Table.of_columns("cloud", dict(zip("xyz", POINTS.T, strict=True)) | others)


@pytest.mark.parametrize("second", [".csv", ".xlsx", ".ply", ".pcd", ".laz", ".npz"])
@pytest.mark.parametrize("first", WRITERS)
def test_map_coordinates_and_fields_survive_any_two_formats(first, second, tmp_path):
    write_table(tmp_path / f"a{first}", cloud())
    added = LABELS | {"inlier": LABELS["label"] > 0, "residual": np.r_[np.inf, np.ones(ROWS - 1)]}
    write_table(tmp_path / f"b{second}", read_table(tmp_path / f"a{first}"), added)
    table = read_table(tmp_path / f"b{second}")
    np.testing.assert_allclose(table.numbers("xyz"), POINTS, rtol=0, atol=1e-6)
    for name, values in (added | {name: cloud().column(name) for name in ("red", "ring")}).items():
        np.testing.assert_array_equal(table.column(name), values)
    # LAS has an integer intensity of its own, so fractions go beside it.
    intensity = "intensity_2" if "intensity_2" in table.names else "intensity"
    np.testing.assert_allclose(table.column(intensity), cloud().column("intensity"))


@pytest.mark.parametrize("suffix", WRITERS)
def test_an_existing_column_is_never_replaced(suffix, tmp_path):
    write_table(tmp_path / f"a{suffix}", cloud(), LABELS)
    write_table(tmp_path / f"b{suffix}", read_table(tmp_path / f"a{suffix}"), {"label": LABELS["label"] + 1})
    both = read_table(tmp_path / f"b{suffix}").numbers(["label", "label_2"])
    np.testing.assert_array_equal(both, LABELS["label"][:, None] + [0, 1])


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_table_of_no_rows_is_written(suffix, tmp_path):
    write_table(tmp_path / f"a{suffix}", Table.of_columns("none", dict.fromkeys("xyz", np.empty(0))))
    assert read_table(tmp_path / f"a{suffix}").numbers("xyz").shape == (0, 3)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".las"])
@pytest.mark.parametrize("kind", ["f2", ">f4", ">i2", "u8", "?"])
def test_a_column_of_any_type_is_written_to_a_cloud(kind, suffix, tmp_path):
    values = LABELS["label"].astype(kind)
    write_table(tmp_path / f"a{suffix}", cloud(), {"mine": values})
    np.testing.assert_array_equal(read_table(tmp_path / f"a{suffix}").column("mine"), values)


@pytest.mark.parametrize("suffix", [".xlsx", ".npz", ".ply", ".pcd", ".las", ".laz"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_a_truncated_file_is_named(suffix, kept, tmp_path):
    path = tmp_path / f"cut{suffix}"
    write_table(path, cloud())
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut{suffix}: "):
        read_table(path)


def test_a_mesh_keeps_its_faces(tmp_path):
    header = "ply\nformat ascii 1.0\ncomment mine\nelement vertex 3\n" + "".join(f"property float {a}\n" for a in "xyz")
    header += "property list uchar float views\n"
    header += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    (tmp_path / "a.ply").write_text(header + "0 0 0 1 0.5\n1 0 0 1 0\n0 1 0 2 1.5 2\n3 0 1 2\n")
    write_table(tmp_path / "b.ply", read_table(tmp_path / "a.ply"), {"label": np.arange(3)})
    mesh = plyfile.PlyData.read(tmp_path / "b.ply")
    assert mesh["face"]["vertex_indices"][0].tolist() == [0, 1, 2] and mesh.comments == ["mine"]
    assert mesh["vertex"]["views"][2].tolist() == [1.5, 2] and mesh["vertex"]["label"].tolist() == [0, 1, 2]


def test_an_organized_cloud_keeps_its_grid_and_colours(tmp_path):
    header = "VERSION .7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 1\nHEIGHT 2\n"
    header += "VIEWPOINT 1 2 3 1 0 0 0\nPOINTS 2\nDATA ascii\n"
    (tmp_path / "a.pcd").write_text(f"{header}1 2 3 {0x102030}\nnan nan nan 0\n")
    table = read_table(tmp_path / "a.pcd")
    assert table.numbers(["red", "green", "blue"])[0].tolist() == [0x10, 0x20, 0x30]
    write_table(tmp_path / "b.pcd", table, {"label": np.array([1, 0])})
    written = pypcd4.PointCloud.from_path(tmp_path / "b.pcd")
    assert (written.metadata.height, written.metadata.viewpoint[:3]) == (2, (1, 2, 3))
    assert written.pc_data[0].tolist() == (1, 2, 3, 0x102030, 1)
    with pytest.raises(InputError, match="LAS cannot hold the missing points"):
        write_table(tmp_path / "b.las", table)


def test_las_keeps_its_header_and_records(tmp_path):
    las = laspy.create(point_format=3, file_version="1.2")
    las.header.offsets, las.header.scales = [500_000, 5_400_000, 0], [0.01] * 3
    las.vlrs.append(laspy.VLR("mine", 1, record_data=b"datum"))
    las.x, las.y, las.z = POINTS.T
    las.classification = LABELS["label"]
    las.write(tmp_path / "a.las")
    table = read_table(tmp_path / "a.las")
    for name in ("b.laz", "c.las"):
        write_table(tmp_path / name, table, LABELS)
        written = laspy.read(tmp_path / name)
        assert written.header.are_points_compressed == (name == "b.laz")
        assert written.vlrs[0].record_data == b"datum" and written.header.scales[0] == 0.01
        assert list(written.point_format.extra_dimension_names) == ["label"]
        np.testing.assert_array_equal([written.X, written.classification], [las.X, written.label])


def test_kitti_sweeps_stay_float32(tmp_path):
    np.arange(8, dtype="<f4").tofile(tmp_path / "a.bin")
    points = read_table(tmp_path / "a.bin").numbers("xyz")
    assert points.dtype == np.float32 and points.tolist() == [[0, 1, 2], [4, 5, 6]]
    np.arange(7, dtype="<f4").tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="multiple of 16"):
        read_table(tmp_path / "a.bin")


def test_text_comes_out_as_it_went_in_and_never_as_a_formula(tmp_path):
    (tmp_path / "a.csv").write_text("id;note;x\n007;=1+1;1,50\n12345678901234567890;a, b;-2\n")
    table, added = read_table(tmp_path / "a.csv"), {"residual": np.array([0.5, 2])}
    write_table(tmp_path / "b.csv", table, added)
    with (tmp_path / "b.csv").open() as file:
        rows = list(csv.reader(file, delimiter=";"))
    assert rows[1:] == [["007", "'=1+1", "1,50", "0,5"], ["12345678901234567890", "a, b", "-2", "2,0"]]
    write_table(tmp_path / "b.xlsx", table, added)
    row = openpyxl.load_workbook(tmp_path / "b.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in row] == [
        ("007", "s"),
        ("=1+1", "s"),
        (1.5, "n"),
        (0.5, "n"),
    ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_new_columns_stay_with_their_rows_in_a_long_table(suffix, tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"{row} 1\n\n" for row in range(1000)))
    write_table(tmp_path / f"b{suffix}", read_table(tmp_path / "a.txt"), {"row": np.arange(1000)})
    assert read_table(tmp_path / f"b{suffix}").numbers([1, "row"]).tolist() == [[row, row] for row in range(1000)]


def test_workbooks_as_people_make_them(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 5, 1)
    book.active.append(["Measured in May"])
    sheet = book.create_sheet("data")
    for row in (["Survey"], [], [None, "day", "x", "y"], [None, day, 1, 2.5], [], [None, day, "3", 4]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table.numeric == ("x", "y") and table.numbers("xy").tolist() == [[1, 2.5], [3, 4]]
    write_table(tmp_path / "b.xlsx", table)
    assert openpyxl.load_workbook(tmp_path / "b.xlsx").active["B2"].value == day
    book.active.append([5, 6])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="one of the sheets 'Sheet', 'data' with --sheet"):
        read_table(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", sheet="data").numeric == ("x", "y")


def test_archives_give_their_matches_and_other_arrays(tmp_path):
    x1, x2 = POINTS[:3, :2], POINTS[3:6, :2]
    np.savez(tmp_path / "a.npz", K1=np.eye(3), ratio=[0.1, 0.2, 0.3], x2=x2[:, None], x1=x1, gt_x1=x1, th=2.0)
    matches = read_matches(tmp_path / "a.npz")
    np.testing.assert_array_equal([matches.x1, matches.x2], [x1, x2])
    assert matches.ratio.tolist() == [0.1, 0.2, 0.3] and matches.arrays["th"] == 2
    assert read_table(tmp_path / "a.npz").names == ("x1", "y1", "x2", "y2", "ratio")


@pytest.mark.parametrize(
    ("arrays", "usual"),
    [
        ({"X": POINTS, "x": POINTS[:, :2] / 2}, PIXELS_AND_POINTS),
        ({"dst": POINTS, "src": POINTS / 2}, MATCHES_3D),
    ],
)
def test_archive_keys_set_the_order_of_columns(arrays, usual, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    table = read_table(tmp_path / "a.npz")
    np.testing.assert_array_equal(table.numbers(table.choose(usual)), np.hstack([*arrays.values()][::-1]))


def test_wrong_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", x1=POINTS[:3, :2], x2=POINTS[:4, :2])
    np.save(tmp_path / "b.npy", np.array([{}]))
    np.save(tmp_path / "c.npy", np.ones(4))
    for name, cause in {
        "a.npz": "x1 has 3 rows but x2 has 4",
        "b.npy": "Python objects",
        "c.npy": "shape",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("autzen_trim.laz", 110_000),
        ("lamppost.pcd", 1_771),
        ("lidar_source.ply", 69_792),
        ("sphere_L1_S1.xyz", 14_044),
        ("table_scene_mug_stereo_textured.pcd", 307_200),
    ],
)
def test_real_clouds_keep_every_field(name, rows, data, tmp_path):
    table = read_table(data / "clouds" / name)
    write_table(tmp_path / "out.ply", table, {"label": np.ones(rows, np.int32)})
    np.testing.assert_array_equal(read_table(tmp_path / "out.ply").numbers(table.names), table.numbers(table.names))
