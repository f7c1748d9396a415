"""`consensac fit` gives what the library gives, for every model and option."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import consensac as cs
from consensac.cli import examples
from consensac.cli.examples import INLIERS, ROWS, example
from consensac.cli.model_table import MODELS
from consensac.io.reading import read_table

UNIT_T = examples.T / np.linalg.norm(examples.T)
TRUE_FIELDS = {
    "relative-pose": {"R": examples.R, "t": UNIT_T},
    "absolute-pose": {"R": examples.R, "t": examples.T},
    "circle": {"center": examples.T[:2], "radius": 2},
    "ellipse": {"semi_axes": [3, 2]},
    "sphere": {"center": examples.T, "radius": 2},
    "cylinder": {"radius": 1},
    "cone": {"half_angle": np.arctan(0.5)},
    "linear": {"coef": examples.T[:2], "intercept": 1},
    "polynomial": {"coef": [1, 2, -0.5]},
    "exponential": {"params": [3, -1, 1]},
    "power": {"params": [2, 1.5]},
    "gaussian": {"params": [3, 1.5, 0.5, 1]},
    "logistic": {"params": [3, 2, 4, 1]},
}
NEEDED = {"polynomial": " --degree 2"}
CASES = [(kind, 2) for kind in MODELS] + [(kind, 3) for kind in ("translation", "rigid", "affine", "line", "circle")]


def result_of(run, line, status=0, stdin=None):
    return json.loads(run(f"fit {line} --json", status, stdin).stdout)


@pytest.mark.parametrize(("kind", "dimensions"), CASES)
def test_every_model_is_found_written_and_drawn(kind, dimensions, run):
    np.savez("data.npz", **example(kind, dimensions))
    call = f"{kind} data.npz{NEEDED.get(kind, '')}"
    result = result_of(run, f"{call} --inliers rows.csv --plot rows.png")
    assert (result["format_version"], result["kind"], result["status"]) == (1, kind, "ok")
    for field, truth in TRUE_FIELDS.get(kind, {}).items():
        truth = examples.T if (kind, field, dimensions) == ("circle", "center", 3) else truth
        np.testing.assert_allclose(result["model"][field], truth, atol=0.02)
    residual, inlier = read_table("rows.csv").numbers(["residual", "inlier"]).T
    assert inlier[:INLIERS].mean() > 0.9 and inlier[INLIERS:].mean() < 0.1
    assert inlier.sum() == result["inliers"] and np.array_equal(inlier, abs(residual) <= result["threshold"])
    assert imread("rows.png").std() > 0.02
    assert f"{result['inliers']} inliers of {ROWS}" in run(f"fit {call}").stdout
    assert all(0 <= entry["standard_error"] < 5 for entry in result["parameters"].values())
    assert result["rms"] == pytest.approx(np.sqrt(np.mean(residual[inlier > 0] ** 2)), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("", lambda ratio: {}),
        ("--threshold 0.3 --seed 7 --confidence 0.5", lambda _: {"threshold": 0.3, "seed": 7, "confidence": 0.5}),
        ("--method msac --threshold 2 --max-samples 9", lambda _: {"method": "msac", "threshold": 2, "max_samples": 9}),
        ("--ratio ratio", lambda ratio: {"quality": -ratio}),
        ("--quality 5", lambda ratio: {"quality": ratio}),
        ("--weights ratio --time-limit 600", lambda ratio: {"sampling_weights": ratio, "time_limit": 600}),
    ],
)
def test_shared_options_reach_the_library(options, keywords, run, matches, monkeypatch):
    calls, find = [], cs.find
    monkeypatch.setattr(cs, "find", lambda *xs, **given: calls.append(given) or find(*xs, **given))
    result = result_of(run, f"homography matches.csv {options}")
    np.testing.assert_equal({k: v for k, v in calls[0].items() if v is not None}, keywords(matches[:, 4]))
    fit = cs.find_homography(matches[:, :2], matches[:, 2:4], **keywords(matches[:, 4]))
    assert (result["model"], result["samples"]) == (fit.model.tolist(), fit.samples)


def test_standard_input_takes_text_and_arrays(run, matches):
    expected = result_of(run, "homography matches.csv")["model"]
    np.save(array := io.BytesIO(), matches[:, :4])
    assert result_of(run, "homography -", stdin=Path("matches.csv").read_bytes())["model"] == expected
    assert result_of(run, "homography", stdin=array.getvalue())["model"] == expected


def test_noise_has_no_model(run):
    np.savetxt("noise.txt", np.random.default_rng(0).uniform(0, 500, (60, 4)))
    assert "no model" in run("fit homography noise.txt --plot noise.png", status=1).stdout
    result = result_of(run, "homography noise.txt", status=1)
    assert (result["status"], result["model"], result["inliers"]) == ("no_model", None, 0) and result["reason"]


@pytest.mark.parametrize("kind", ["homography", "line", "plane", "linear", "gaussian --columns x,y"])
@pytest.mark.parametrize("options", ["", "--multiple"])
def test_no_rows_have_no_model(kind, options, run):
    Path("none.csv").write_text("x1,y1,x2,y2\n" if kind == "homography" else "x,y,z\n")
    run(f"fit {kind} none.csv --plot none.png --inliers rows.csv {options}", status=1)


def test_incomplete_rows_are_reported(run, matches):
    with Path("matches.csv").open("a") as file:
        file.write("1,,3,4,0.5\n")
    assert "1 of the rows, which are not counted" in run("fit homography matches.csv").stdout


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:(matplotlib|pyparsing)")  # Users never see those.
@pytest.mark.parametrize("kind", ["homography", "circle", "plane", "linear"])
def test_wild_rows_are_drawn_without_a_murmur(kind, run, caplog):
    arrays = example(kind)
    for key in arrays.keys() - {"K1"}:
        arrays[key][-3:].T[...] = [1e12, np.inf, np.nan]
    np.savez("$wild^{$.npz", **arrays)
    assert not run(f"fit {kind} $wild^{{$.npz --plot wild.svg").stderr and not caplog.records


def test_many_files_give_a_line_each_whatever_happens(run, matches):
    Path("broken.csv").write_text("x1,y1,x2,y2\n1,2,3,4\n1,two,3,4\n5,6,7,8\n")
    Path("few.csv").write_text("1,2,3,4\n")
    result = run("fit homography broken.csv absent.csv few.csv matches.csv --labels {name}.out.csv", status=2)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["status"] for record in records] == ["invalid", "invalid", "no_model", "ok"]
    assert "broken.csv, row 3, column y1" in records[0]["reason"] and "absent.csv" in result.stderr
    assert read_table("matches.out.csv").column("label").sum() == records[3]["inliers"]
    run("fit homography few.csv matches.csv", status=1)


@pytest.mark.parametrize("intrinsics", ["800,800,320,240", "800,0,320,0,800,240,0,0,1", "K.txt"])
def test_intrinsics_from_options_replace_the_file_s(intrinsics, run):
    np.savez("pair.npz", **example("relative-pose") | {"K1": np.eye(3), "K2": np.eye(3)})
    np.savetxt("K.txt", examples.K)
    pose = result_of(run, f"relative-pose pair.npz --K {intrinsics}")["model"]
    np.testing.assert_allclose(pose["t"], UNIT_T, atol=0.02)


def distorted(pixels, k1):
    rays = (pixels - examples.K[:2, 2]) / 800
    return 800 * rays * (1 + k1 * (rays**2).sum(axis=1, keepdims=True)) + examples.K[:2, 2]


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        ({}, "--distortion 0.2,0,0,0 --distortion2 -0.1,0,0,0"),
        ({"distortion1": [0.2, 0, 0, 0], "distortion2": [-0.1, 0, 0, 0]}, ""),
    ],
)
def test_each_camera_has_its_own_intrinsics_and_distortion(stored, options, run):
    pair = example("relative-pose")
    np.savez("pair.npz", x1=distorted(pair["x1"], 0.2), x2=distorted(pair["x2"], -0.1) / 2, **stored)
    result = result_of(run, f"relative-pose pair.npz --K1 800,800,320,240 --K2 400,400,160,120 {options}")
    np.testing.assert_allclose(result["model"]["R"], examples.R, atol=0.003)


def test_guided_sampling_uses_the_network_s_weights(run):
    from consensac.learned import guide

    pair, ratio = example("fundamental"), np.linspace(0.3, 0.9, ROWS)
    np.savez("pair.npz", ratio=ratio, **pair)
    weights = guide(pair["x1"], pair["x2"], ratio=ratio)
    fit = cs.find_fundamental(pair["x1"], pair["x2"], sampling_weights=weights)
    assert result_of(run, "fundamental pair.npz --guided")["model"] == fit.model.tolist()


def test_guided_sampling_takes_the_user_s_network(run):
    pair = example("fundamental")
    np.savez("pair.npz", **pair)
    network, _ = cs.learned.train_guide([], cs.learned.GuideRecipe(initial_steps=1, steps=0, generated=1))
    network.save("mine.safetensors")
    weights = cs.learned.guide(pair["x1"], pair["x2"], network=network)
    fit = cs.find_fundamental(pair["x1"], pair["x2"], sampling_weights=weights)
    assert result_of(run, "fundamental pair.npz --guided --network mine.safetensors")["model"] == fit.model.tolist()


@pytest.fixture
def room(run):
    """A floor of 600 points, a wall of 300 and 100 strays, saved as `room.xyz`."""
    random = np.random.default_rng(0)
    points = random.uniform(0.2, 4, (1000, 3))
    points[:600, 2] = random.normal(0, 0.005, 600)
    points[600:900, 0] = random.normal(0, 0.005, 300)
    np.savetxt("room.xyz", np.column_stack([points, np.arange(1000)]))


def test_several_planes_label_every_point(run, room):
    result = result_of(run, "plane room.xyz --multiple --labels room.ply --inliers room.csv --plot room.png")
    cloud = read_table("room.ply")
    labels = cloud.column("label")
    assert [fit["inliers"] for fit in result["fits"]] == np.bincount(labels)[1:].tolist()
    assert (labels == np.repeat([1, 2, 0], [600, 300, 100])).mean() > 0.95
    assert cloud.column("column_4").tolist() == list(range(1000))
    assert read_table("room.csv").column("residual")[labels > 0].max() < 0.05
    assert "plane: 2 found" in run("fit plane room.xyz --multiple").stdout


@pytest.mark.parametrize(
    ("options", "reason"),
    [("--max-instances 1", "max_instances is 1"), ("--min-inliers 400", "fewer than 400 inliers")],
)
def test_the_search_for_instances_can_be_limited_and_says_why_it_ended(options, reason, run, room):
    headline, *_, ended, _ = run(f"fit plane room.xyz --multiple {options}").stdout.splitlines()
    assert headline.startswith("plane: 1 found") and ended.split()[0] == "ended" and ended.endswith(reason)
    assert "is for --multiple" in run(f"fit plane room.xyz {options}", status=2).output
    assert "1 or more" in run(f"fit plane room.xyz --multiple {options.split()[0]} 0", status=2).output


@pytest.mark.parametrize("options", ["", "--multiple"])
def test_missing_pixels_are_neither_outliers_nor_inliers(options, run, room):
    np.save("depth.npy", np.vstack([np.loadtxt("room.xyz")[:, :3], np.zeros((300, 3)), np.full((200, 3), np.nan)]))
    result = result_of(run, f"plane depth.npy {options} --labels labels.csv --plot depth.svg")
    assert (result["rows"], result["missing"]) == (1500, 500)
    assert not read_table("labels.csv").column("label")[1000:].any()
    assert f"outliers ({1000 - result['inliers']})" in Path("depth.svg").read_text()
    assert f"{result['inliers']} inliers of 1,000 " in run(f"fit plane depth.npy {options}").stdout


@pytest.mark.parametrize("options", ["", "--multiple"])
def test_the_summary_tells_of_a_radius_on_its_bound(options, run):
    np.savetxt("ring.txt", example("circle")["points"])
    assert "upper bound" in run(f"fit circle ring.txt --radius-range 1,1.995 {options}").stdout
    assert "note" not in run(f"fit circle ring.txt --radius-range 1,3 {options}").stdout


@pytest.mark.parametrize(("kind", "dimensions"), CASES)
def test_every_model_can_be_sought_several_times(kind, dimensions, run):
    np.savez("data.npz", **example(kind, dimensions))
    assert result_of(run, f"{kind} data.npz{NEEDED.get(kind, '')} --multiple")["fits"][0]["inliers"] > 0.9 * INLIERS


@pytest.mark.parametrize("options", ["--normal 1,0,0 --max-angle 5", "--parallel-to 0,0,1 --max-angle 5"])
def test_a_plane_s_direction_can_be_limited(options, run, room):
    assert abs(result_of(run, f"plane room.xyz {options}")["model"]["normal"][0]) > 0.999


def test_a_radius_range_picks_the_smaller_circle(run):
    points = example("circle")["points"]
    np.savetxt("rings.txt", np.vstack([points, points[:100] / 4]))
    result = result_of(run, "circle rings.txt --radius-range 0.2,0.8")
    assert result["model"]["radius"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("names", "options"), [("nx,ny,nz", ""), ("a,b,c", "--normals a,b,c")])
def test_a_cylinder_gets_the_file_s_normals(names, options, run, monkeypatch):
    points = example("cylinder")["points"]
    normals = (points - examples.T) * [1, 1, 0]
    np.savetxt("pipe.csv", np.hstack([points, normals]), delimiter=",", header=f"x,y,z,{names}")
    calls, find = [], cs.find
    monkeypatch.setattr(cs, "find", lambda *xs, **given: calls.append(xs) or find(*xs, **given))
    assert result_of(run, f"cylinder pipe.csv {options}")["model"]["radius"] == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(calls[0][2], normals)


@pytest.mark.parametrize(("header", "options"), [("y,a,id", ""), ("cost,size,age", "--columns size,1")])
def test_the_response_of_a_regression(header, options, run):
    size = np.arange(30.0)
    np.savetxt("costs.csv", np.column_stack([3 * size + 1, size, size**2]), delimiter=",", header=header)
    assert result_of(run, f"linear costs.csv {options}")["model"]["coef"] == pytest.approx([3])


def test_a_degenerate_instance_is_named_among_several():
    from consensac.cli.outcome import Outcome

    flat = cs.Fit.failure(cs.Status.DEGENERATE, "flat", rows=3, threshold=1.0)
    outcome = Outcome(
        fits=[cs.find_line([[x, x] for x in range(9)]), flat], labels=np.array([1, 2, 2]), reason="", multiple=True
    )
    assert outcome.record()["fits"][1]["status"] == "degenerate"
    assert "degenerate" in outcome.details()[-2]


@pytest.mark.parametrize(
    ("kind", "options", "fields"),
    [
        ("absolute-pose", "--camera SIMPLE_RADIAL,800,320,240,0.001", {"t": examples.T}),
        ("relative-pose", "--camera PINHOLE,800,800,320,240 --camera2 RADIAL,800,320,240,0,0.001", {"t": UNIT_T}),
        ("absolute-pose", "--unknown-focal --principal-point 320,240", {"K": examples.K}),
        ("rotation", "--unknown-focal --K 500,500,320,240", {"K1": examples.K, "K2": examples.K}),
    ],
)
def test_other_cameras(kind, options, fields, run):
    np.savez("data.npz", **example(kind))
    model = result_of(run, f"{kind} data.npz {options}")["model"]
    for field, truth in fields.items():
        np.testing.assert_allclose(model[field], truth, rtol=0.01, atol=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--camera RADIAL,800", "takes the 5 params"),
        ("--camera PINHOLE,1,1,0,0 --unknown-focal", "only one of"),
        ("--principal-point 0,0", "is for --unknown-focal"),
    ],
)
def test_a_wrong_camera_is_explained(options, message, run):
    assert message in run(f"fit absolute-pose data.npz {options}", 2).output
