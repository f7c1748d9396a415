"""`consensac shapes`, and the ground and the cone in `consensac fit`."""

import csv
import json

import numpy as np
import pytest
from matplotlib.image import imread
from scan_scenes import mixed_scene

import consensac as cs
from consensac.io.reading import read_table
from consensac.plots.scans import label_colours


@pytest.fixture
def points(tmp_path):
    """A scan with some missing rows, also saved as `scan.npy`."""
    points = np.vstack([mixed_scene(0)[0], np.full((500, 3), np.nan)])
    np.save(tmp_path / "scan.npy", points)
    return points


def test_the_summary_leaves_missing_rows_out(run, points):
    lines = run("shapes scan.npy").stdout.splitlines()
    assert lines[0].startswith("3 planes, 2 cylinders, 2 spheres, 2 cones: ")
    assert f"of {len(points) - 500:,} points" in lines[0]
    assert "no other patch" in lines[-3] and "500 of the rows" in lines[-2]


def test_json_has_the_librarys_result(run, points):
    line = (
        "shapes scan.npy --json --kinds cone,sphere --noise 0.005 --max-gap 0.5 --max-angle 40 --min-points 99 --seed 2"
    )
    record = json.loads(run(line).stdout)
    keywords = {"noise": 0.005, "max_gap": 0.5, "max_angle": np.radians(40), "min_points": 99, "seed": 2}
    found = cs.find_shapes(points, kinds=("cone", "sphere"), **keywords)
    assert (record["format_version"], record["status"], record["missing"]) == (1, "ok", 500)
    assert record["inliers"] + record["outliers"] + record["missing"] == record["rows"]
    assert len(record["fits"]) == 4
    for entry, fit in zip(record["fits"], found.fits, strict=True):
        assert (entry["kind"], entry["inliers"], entry["sigma"]) == (fit.kind, len(fit.rows), fit.sigma)
        assert entry["covariance"] == fit.covariance.tolist() and entry["extent"].keys() == vars(fit.extent).keys()


def test_the_table_has_a_row_for_each_shape(run, points, tmp_path):
    run("shapes scan.npy --table shapes.csv")
    run("shapes scan.npy --table shapes.xlsx")
    rows, fits = list(csv.DictReader((tmp_path / "shapes.csv").read_text().splitlines())), cs.find_shapes(points).fits
    assert [row["kind"] for row in rows] == [fit.kind for fit in fits]
    assert (float(rows[0]["area"]), rows[0]["radius"]) == (fits[0].extent.area, "")
    assert read_table(tmp_path / "shapes.xlsx").column("points").tolist() == [len(fit.rows) for fit in fits]


@pytest.mark.parametrize("suffix", [".ply", ".laz"])
def test_the_cloud_is_coloured_by_label(run, points, suffix):
    run(f"shapes scan.npy --cloud cloud{suffix} --labels rows.npz")
    cloud, labels = read_table(f"cloud{suffix}"), cs.find_shapes(points).labels
    assert np.array_equal(np.load("rows.npz")["label"], labels)
    assert np.array_equal(cloud.column("label"), labels[:-500])
    np.testing.assert_allclose(cloud.numbers(["x", "y", "z"]), points[:-500], atol=1e-6)
    colours = cloud.numbers(["red", "green", "blue"]) / (255 if suffix == ".ply" else 255 * 256)
    np.testing.assert_allclose(colours, label_colours(9)[labels[:-500]], atol=0.003)


def test_the_picture_shows_every_shapes_colour(run, points):
    run("shapes scan.npy --plot scan.png --up 0,1,1")
    image = imread("scan.png")[..., :3]
    views = image[: len(image) * 8 // 10].reshape(-1, 3)  # above the legend
    assert all((abs(views - colour).max(axis=1) < 0.01).any() for colour in label_colours(9))


def test_twenty_colours_stay_apart():
    colours = label_colours(20)
    assert (np.linalg.norm(colours[:, None] - colours, axis=2) + np.eye(21)).min() > 0.25


@pytest.mark.parametrize("rows", [0, 2000])
def test_no_shapes_is_status_one_and_still_writes(run, tmp_path, rows):
    np.save("noise.npy", np.random.default_rng(0).random((rows, 3)) if rows else np.full((9, 3), np.nan))
    assert run("shapes noise.npy --table t.csv --cloud c.ply --plot p.png", 1).stdout.startswith("no shapes: ")
    assert all((tmp_path / name).exists() for name in ("t.csv", "c.ply", "p.png"))


def test_stored_normals_are_used(run):
    flat = np.random.default_rng(0).random((2000, 3)) * (1, 1, 0)
    for name, normal in ("right", [0, 0, 1]), ("wrong", [1, 0, 0]):
        np.savetxt(
            f"{name}.csv", np.c_[flat, np.tile(normal, (2000, 1))], delimiter=",", header="x,y,z,nx,ny,nz", comments=""
        )
    assert "x, y, z, nx, ny, nz" in run("shapes right.csv").stdout
    run("shapes wrong.csv", 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("shapes absent.ply --kinds torus", "kinds must be"),
        ("shapes scan.npy --max-angle 100", "degrees"),
        ("shapes scan.npy --up 0,0,1", "is for --plot"),
        ("shapes scan.npy --plot p.png --up 0,0,0", "not all zero"),
        ("shapes scan.npy --table t.ply", "must end in one of .csv"),
        ("shapes scan.npy --table t.csv --labels t.csv", "two outputs"),
        ("shapes scan.npy --columns 1,2", "needs 3 columns"),
        ("fit plane scan.npy --ground 0,0,1 --multiple", "only one of"),
        ("fit plane scan.npy --ground 0,0,1 --normal 0,0,1", "only one of"),
        ("fit sphere scan.npy --ground 0,0,1", "is not for sphere"),
    ],
)
def test_wrong_calls_name_the_cause(run, points, line, cause):
    assert cause in run(line, 2).stderr


def test_fit_finds_the_ground(run):
    squares = np.random.default_rng(0).random((3000, 3)) * (5, 5, 0.01)
    squares[1000:, 2] += 3
    np.save("room.npy", squares)
    record = json.loads(run("fit plane room.npy --ground 0,0,1 --max-angle 5 --json").stdout)
    assert record["inliers"] == 1000 and abs(record["model"]["offset"]) < 0.01
