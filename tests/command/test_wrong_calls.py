"""A wrong call ends with status 2 and a message, and harms no file."""

import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("homograpy matches.csv", "did you mean homography?"),
        ("homography absent.csv", "absent.csv: No such file"),
        ("homography absent.ply", "absent.ply: No such file"),
        ("homography .", "Is a directory"),
        ("homography old.xls", "cannot read .xls files"),
        ("plane matches.csv", "needs 3 columns (x,y,z), and the numeric columns are x1, y1, x2, y2, ratio"),
        ("homography matches.csv --columns 1,2,3", "needs 4 columns (x1,y1,x2,y2), not 3"),
        ("homography matches.csv --quality score", "no single column is 'score'"),
        ("homography matches.csv --quality 5 --weights 5", "only one of --quality and --weights"),
        ("homography matches.csv --threshold -1", "threshold"),
        ("homography matches.csv --threshold wide", "--threshold"),
        ("homography matches.csv --method best", "best"),
        ("homography matches.csv other.csv --method best", "best"),
        ("plane matches.csv --max-angle 5", "needs a direction"),
        ("homography matches.csv --radius-range 1,2", "--radius-range is not for homography"),
        ("homography matches.csv --sheet first", "only a workbook has sheets"),
        ("relative-pose matches.csv", "needs the intrinsics"),
        ("relative-pose matches.csv --K 800,320,240", "--K takes 4 or 9 numbers"),
        ("relative-pose matches.csv --K K.txt", "there is no file K.txt"),
        ("relative-pose matches.csv --K matches.csv", "needs a 3x3 matrix"),
        ("plane matches.csv --normal up", "--normal takes 3 numbers"),
        ("plane matches.csv --normal 0,0,1 --max-angle 120", "in degrees"),
        ("homography matches.csv --inliers matches.csv", "will not write over the input"),
        ("homography other.csv matches.csv --inliers {name}.csv", "will not write over the input"),
        ("homography other.csv matches.csv --inliers out.csv", "put {name} in its name"),
        ("homography matches.csv --inliers out.csv --labels out.csv", "two outputs"),
        ("homography matches.csv --inliers out.csv --plot out.doc", "a picture's name ends in"),
        ("homography matches.csv --inliers out.bin", "the name must end in"),
        ("homography matches.csv --inliers nowhere/out.csv", "there is no folder nowhere"),
    ],
)
def test_wrong_calls(line, message, run, matches):
    Path("other.csv").write_text("1,2,3,4\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"fit {line}", status=2)
    assert message in result.stderr and not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_missing_extra_gives_the_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "laspy", None)
    assert "[clouds]" in run("fit plane scan.laz", status=2).stderr
