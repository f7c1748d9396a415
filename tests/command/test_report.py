"""What `consensac fit` says of a measurement."""

import json
from pathlib import Path

import numpy as np
import pytest

import consensac as cs
from consensac.cli.digits import with_error
from consensac.cli.examples import INLIERS, T, example
from consensac.io.reading import read_table


@pytest.fixture
def calibration(tmp_path):
    x = np.geomspace(1, 200, 30)
    sigma = 0.001 * x
    y = 0.05 * x - 4e-5 * x**2 + sigma * np.random.default_rng(0).uniform(-1.7, 1.7, 30)
    y[11] *= 1.4
    rows = [f"{row:03},{a},{b},{c}" for row, (a, b, c) in enumerate(zip(x, y, sigma, strict=True), 41)]
    (tmp_path / "lab.csv").write_text("\n".join(["Sample,Conc,Absorbance,SD", *rows]))
    return x, y, sigma


def record_of(run, line):
    return json.loads(run(f"fit {line} --json").stdout)


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (1.23456, 0.0123, ("1.235", "0.012")),
        (1.23456, 0.0996, ("1.23", "0.10")),
        (-43551.3, 331, ("-43550", "330")),
        (-0.00001, 0.3, ("0.00", "0.30")),
        (6.02214e23, 2.6e20, ("6.0221e+23", "2.6e+20")),
        (1e-15, 3e-11, ("0", "3.0e-11")),
        (2.5, 0.0, ("2.5", "0")),
        (2.5, np.nan, ("2.5", "nan")),
    ],
)
def test_a_value_has_the_digits_that_its_error_supports(value, error, shown):
    assert with_error(value, error) == shown


def test_a_calibration_is_reported_as_the_library_measures_it(run, calibration):
    x, y, sigma = calibration
    fit, line = cs.find_polynomial(x, y, 2, sigma=sigma), "polynomial lab.csv --degree 2 --sigma SD"
    record, misses = record_of(run, f"{line} --inliers rows.csv --plot lab.svg"), y - fit.model(x)
    assert record["model"] == {"coef": fit.model.coef.tolist()} and record["sigma_column"] == "SD"
    assert [entry["standard_error"] for entry in record["parameters"].values()] == pytest.approx(
        fit.standard_errors(), 1e-4
    )
    assert record["rejected"] == {"rows": [12], "column": "Sample", "identifiers": ["052"]}
    assert record["rms"] == pytest.approx(np.sqrt(np.mean(misses[fit.inliers] ** 2)))
    assert record["peak_to_valley"] == pytest.approx(np.ptp(misses[fit.inliers]))
    np.testing.assert_allclose(read_table("rows.csv").column("residual"), misses / sigma, rtol=1e-5)
    text = " ".join(run(f"fit {line}").stdout.split())
    assert "c1 {} +/- {}".format(*with_error(fit.model.coef[1], fit.standard_errors()[1])) in text
    assert "rejected Sample 052" in text and "note" not in text
    assert "95% confidence band" in Path("lab.svg").read_text()


def test_a_plane_has_a_centroid_and_a_slope_in_map_coordinates(run):
    rng = np.random.default_rng(0)
    across = rng.uniform(0, 40, (200, 2))
    points = np.c_[across, rng.normal(across @ [0.03, -0.04], 0.01)] + [512340, 5403210, 100]
    np.savetxt("slab.csv", points, delimiter=",", header="Easting,Northing,Elevation", comments="")
    parameters = record_of(run, "plane slab.csv --threshold 0.1")["parameters"]
    np.testing.assert_allclose([parameters[f"centroid_{axis}"]["value"] for axis in "xyz"], points.mean(0), 0, 1e-4)
    assert parameters["centroid_z"]["standard_error"] == pytest.approx(0.01 / 200**0.5, rel=0.2)
    assert parameters["slope_deg"]["value"] == pytest.approx(np.degrees(np.arctan(0.05)), abs=0.01)
    assert parameters["slope_deg"]["standard_error"] == pytest.approx(np.degrees(0.01 / 200**0.5 / 11.5), rel=0.3)


@pytest.mark.parametrize("kind", ["circle", "ellipse", "sphere", "cylinder", "cone"])
def test_residuals_are_positive_outside(kind, run):
    points = example(kind)["points"]
    outward = (points - T[: points.shape[1]]) * [1, 1, kind == "sphere"][: points.shape[1]]
    points[:2] += [[0.1], [-0.1]] * outward[:2]
    np.savez("part.npz", points=points[:INLIERS])
    run(f"fit {kind} part.npz --inliers rows.csv")
    residuals = read_table("rows.csv").column("residual")
    assert residuals[0] > 0.03 and residuals[1] < -0.03


def test_a_bore_s_peak_to_valley_is_its_roundness(run):
    turn = np.linspace(0, 2 * np.pi, 36, endpoint=False)
    flat = np.c_[(12 + 0.004 * np.cos(3 * turn))[:, None] * np.c_[np.cos(turn), np.sin(turn)], 0.01 * np.sin(2 * turn)]
    np.savetxt("bore.txt", flat @ [[0.8, 0, -0.6], [0, 1, 0], [0.6, 0, 0.8]])
    record = record_of(run, "circle bore.txt --threshold 0.1 --plot bore.png")
    assert record["peak_to_valley"] == pytest.approx(0.008, abs=2e-4)
    assert record["rejected"]["rows"] == []


def test_notes_say_what_the_digits_hide(run):
    year = np.arange(2000.0, 2030)
    level = np.random.default_rng(0).normal(0.01 * (year - 2010) ** 2, 0.01)
    np.savetxt("years.csv", np.c_[year, 2 * year, level], delimiter=",", header="year,twice,level", comments="")
    assert "all digits from --json" in run("fit polynomial years.csv --degree 3 --columns year,level").stdout
    assert "collinear" in run("fit linear years.csv --columns year,twice,level").stdout


def test_names_of_rows_stay_text(run):
    rows = [
        f'"{"a,b" if x == 3 else chr(27) if x == 5 else chr(97 + x)}",{x / 2},{x + 9 * (x in (3, 5))}'
        for x in range(20)
    ]
    Path("named.csv").write_text("\n".join(["Well,x,y", *rows]))
    assert "Well 'a,b', '\\x1b'" in run("fit linear named.csv").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("polynomial lab.csv", "needs --degree"),
        ("polynomial lab.csv --degree -1", "from 0 to 15"),
        ("gaussian lab.csv --degree 2", "is for polynomial"),
        ("power lab.csv --columns Sample,Conc,Absorbance", "one predictor"),
        ("linear lab.csv --columns Conc,SD --sigma SD", "both fitted and"),
        ("linear lab.csv --sigma Error", "no single column"),
        ("linear zero.csv --sigma s", "s is 0 in row 2"),
        ("a*x+b lab.csv", "there is no model"),
    ],
)
def test_wrong_calls_name_their_cause(line, message, run, calibration):
    Path("zero.csv").write_text("x,y,s\n1,2,1\n2,3,0\n")
    assert message in run(f"fit {line}", status=2).stderr
