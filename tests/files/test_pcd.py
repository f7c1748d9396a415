"""PCD files as the Point Cloud Library reads and writes them."""

import struct

import lzf
import numpy as np
import pypcd4
import pytest

from consensac.errors import InputError
from consensac.io.reading import read_table
from consensac.io.table import Table
from consensac.io.writing import write_table

HEADER = "VERSION 0.7\nFIELDS x y z ring\nSIZE 4 4 4 2\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 2\nHEIGHT 1\n"
CLEAN = f"{HEADER}VIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA ascii\n1.5 2 3 7\n4 5 -6.25 0\n"
ROWS = [[1.5, 2, 3, 7], [4, 5, -6.25, 0]]
UNIT = np.random.default_rng(0).uniform(0, 1, (200, 3))


def without(*keys):
    return "".join(line for line in CLEAN.splitlines(keepends=True) if not line.startswith(keys))


ASCII_FORMS = {
    "tabs": CLEAN.replace(" ", "\t"),
    "repeated spaces": CLEAN.replace(" ", "    ").replace("\n", " \n "),
    "CRLF and blank lines": CLEAN.replace("\n", "\r\n\r\n"),
    "comments": "\ufeff# DATA from the caf\u00e9\n" + CLEAN.replace("WIDTH", "# POINTS 9\nWIDTH"),
    "no COUNT": without("COUNT"),
    "no POINTS": without("POINTS"),
    "version .6": without("VIEWPOINT").replace("0.7", ".6"),
    "version .5": without("VIEWPOINT", "COUNT").replace("0.7", ".5"),
    "COLUMNS and POINTS alone": without("V", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT").replace("FIELDS", "COLUMNS"),
    "integers as floats": CLEAN.replace(" 7\n", " 7.0\n").replace("25 0\n", "25 nan\n"),
}


@pytest.mark.parametrize("form", ASCII_FORMS)
def test_ascii_forms_are_read_and_written_again(form, tmp_path):
    (tmp_path / "a.pcd").write_bytes(ASCII_FORMS[form].encode())
    table = read_table(tmp_path / "a.pcd")
    assert table.numbers(["x", "y", "z", "ring"]).tolist() == ROWS
    write_table(tmp_path / "b.pcd", table)
    written = pypcd4.PointCloud.from_path(tmp_path / "b.pcd")
    assert written.numpy().tolist() == ROWS and (written.metadata.width, written.metadata.height) == (2, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (without("FIELDS"), "no FIELDS"),
        (CLEAN.replace("SIZE 4 ", "SIZE "), "4 FIELDS, but SIZE has 3"),
        (CLEAN.replace("F U", "F S"), "TYPE of ring is S"),
        (CLEAN.replace("ascii", "zip"), "DATA is zip"),
        (CLEAN.replace(" 7\n", " 70000\n"), "ring holds 70000"),
        (CLEAN.replace("1.5", "1,5"), "'1,5'"),
        (CLEAN + "1 2 3 4\n", "holds 3 points, but its header says 2"),
        (without("4"), "holds 1 points, but its header says 2"),
    ],
)
def test_a_fault_is_named(content, cause, tmp_path):
    (tmp_path / "a.pcd").write_text(content)
    with pytest.raises(InputError, match=f"a.pcd: .*{cause}"):
        read_table(tmp_path / "a.pcd")


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed", "binary_compressed, padding left out"])
def test_fields_of_several_values_stay_with_their_points(encoding, tmp_path):
    x, histogram, gap = np.arange(40, dtype="<f4"), np.arange(120, dtype="<u2").reshape(40, 3), np.zeros((40, 2), "u1")
    fields = [x, histogram] if "padding" in encoding else [x, gap, histogram, gap]
    if encoding == "ascii":
        body = "".join(" ".join(map(str, row)) + "\n" for row in np.column_stack(fields)).encode()
    elif encoding == "binary":
        body = b"".join(field[row].tobytes() for row in range(40) for field in fields) + bytes(100)
    else:
        plain = b"".join(field.tobytes() for field in fields)
        packed = lzf.compress(plain, 2 * len(plain))
        body = struct.pack("<II", len(packed), len(plain)) + packed
    header = f"FIELDS x _ h _\nSIZE 4 1 2 1\nTYPE F U U U\nCOUNT 1 2 3 2\nPOINTS 40\nDATA {encoding.split(',')[0]}\n"
    (tmp_path / "a.pcd").write_bytes(header.encode() + body)
    table = read_table(tmp_path / "a.pcd")
    np.testing.assert_array_equal(table.numbers(table.names), np.column_stack([x, histogram]))

    write_table(tmp_path / "b.pcd", table, {"label": np.ones(40, np.int32)})
    written = pypcd4.PointCloud.from_path(tmp_path / "b.pcd")
    assert (written.metadata.fields, written.metadata.count) == (("x", "h", "label"), (1, 3, 1))
    np.testing.assert_array_equal(written.numpy(), np.column_stack([x, histogram, np.ones(40)]))

    (tmp_path / "a.pcd").write_bytes(header.encode() + body[: len(body) // 2])
    with pytest.raises(InputError, match=r"a\.pcd: "):
        read_table(tmp_path / "a.pcd")


def written_points(points, source, tmp_path):
    write_table(tmp_path / f"a{source}", Table.of_columns("points", dict(zip("XYZ", points.T, strict=True))))
    write_table(tmp_path / "b.pcd", read_table(tmp_path / f"a{source}"))
    return pypcd4.PointCloud.from_path(tmp_path / "b.pcd").numpy(("x", "y", "z"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", [".csv", ".las"])
@pytest.mark.parametrize(
    "points",
    [UNIT * 50, (UNIT * [90, 90, 0.001] + 2).round(6), (UNIT * 9 + 5000).round(3), (UNIT * 99 + 5e6).round()],
    ids=["computed", "flat with six decimals", "a site's millimetres", "a map's metres"],
)
def test_coordinates_are_floats_where_those_keep_them(points, source, tmp_path):
    written = written_points(points, source, tmp_path)
    assert written.dtype == np.float32
    np.testing.assert_allclose(written, points, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("source", [".csv", ".las"])
@pytest.mark.parametrize(
    "points",
    [(UNIT * 99 + [5e5, 5.4e6, 0]).round(2), (UNIT * 5e4).round(3), (UNIT * [0.01, 0.01, 99] + [11, 48, 0]).round(8)],
    ids=["UTM", "a corridor's millimetres", "degrees"],
)
def test_coordinates_that_need_doubles_get_them_with_a_warning(points, source, tmp_path):
    with pytest.warns(UserWarning, match="written as doubles"):
        written = written_points(points, source, tmp_path)
    np.testing.assert_allclose(written[:, :2], points[:, :2], rtol=0, atol=1e-8)
