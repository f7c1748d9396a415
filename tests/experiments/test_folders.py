import numpy as np
import pytest

import consensac as cs
from consensac.experiments import read_pairs
from consensac.io.table import Table
from consensac.io.writing import write_table


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".ply"])
def test_a_table_gives_the_same_pair_as_an_archive(folder, arrays, suffix):
    held_out = np.full((len(arrays["x1"]), 4), np.nan)
    held_out[:10] = np.hstack([arrays["gt_x1"], arrays["gt_x2"]])
    names = "x1", "y1", "x2", "y2", "gt_x1", "gt_y1", "gt_x2", "gt_y2", "ratio", "th"
    columns = *arrays["x1"].T, *arrays["x2"].T, *held_out.T, arrays["ratio"], np.full(len(held_out), 4.0)
    write_table(folder / f"Twin{suffix}", Table.of_columns("", dict(zip(names, columns, strict=True))))
    pairs = read_pairs(folder)
    assert [pair.name for pair in pairs] == ["Twin", "wall"]
    for pair in pairs:
        assert pair.threshold == 2
        assert pair.max_ratio is None
        np.testing.assert_allclose(pair.arrays, [arrays["x1"], arrays["x2"]])
        np.testing.assert_allclose(pair.held_out, [arrays["gt_x1"], arrays["gt_x2"]])
        np.testing.assert_allclose(pair.ratio, arrays["ratio"])


def test_images_are_matched_unless_a_file_has_the_matches(folder):
    from consensac.io.images import cv2, write_image

    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (40, 50), np.uint8), (300, 240))
    for name in "wall", "shift_":
        write_image(folder / f"{name}A.png", texture[:200, :260])
        write_image(folder / f"{name}B.png", texture[20:220, 30:290])
    shift, wall = read_pairs(folder)
    assert (shift.name, shift.max_ratio, wall.rows, len(wall.thumbnails)) == ("shift", 0.8, 290, 2)
    assert np.array_equal(shift.cut().arrays[0], cs.vision.match_features(*shift.images).x1)
    assert np.median(np.subtract(*shift.cut().arrays), axis=0) == pytest.approx([30, 20], abs=0.1)

    result = cs.experiments.compare(cs.models.Homography(), [shift], ["msac"], runs=2)
    cs.experiments.save_html(result, folder.parent / "page.html")
    assert (folder.parent / "page.html").read_text("utf-8").count("data:image/jpeg") == 2


@pytest.mark.parametrize("rows", ["", "1,2,3,4,,,,,\n5,6,7,8,,,,,\n"])
def test_blank_extras_are_absent(tmp_path, rows):
    (tmp_path / "blank.csv").write_text("x1,y1,x2,y2,gt_x1,gt_y1,gt_x2,gt_y2,th\n" + rows)
    (pair,) = read_pairs(tmp_path)
    assert (pair.rows, pair.threshold, pair.held_out) == (rows.count("\n"), None, None)


def test_other_files_are_no_pairs(folder):
    for name in "README.txt", ".hidden.csv", "~$open.xlsx", "lonelyA.png", "report.html":
        (folder / name).write_text("words")
    assert [pair.name for pair in read_pairs(folder)] == ["wall"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"th": np.array([-1.0])}, "th must be one number"),
        ({"th": np.array([1.0, 2.0])}, "th must be one number"),
        ({"th": np.array("four")}, "th must be one number"),
        ({"gt_x2": None}, "held-out points need"),
        ({"gt_x2": np.ones((3, 2))}, "held out: x1 has 10 rows but x2 has 3"),
    ],
)
def test_a_bad_file_is_named(folder, arrays, changes, cause):
    np.savez(folder / "bad.npz", **{key: value for key, value in (arrays | changes).items() if value is not None})
    with pytest.raises(cs.InputError, match=rf"bad\.npz.*{cause}"):
        read_pairs(folder)


def test_bad_folders(folder):
    (folder / "wall.csv").touch()
    for path, cause in (folder, "both claim"), (folder.parent, "no pairs"), (folder / "wall.npz", "not a folder"):
        with pytest.raises(cs.InputError, match=cause):
            read_pairs(path)
