import csv

import numpy as np
import pytest

import consensac as cs
from consensac.cli.examples import example


@pytest.fixture
def compare(folder, run):
    def compare(options, status=0, charset="utf-8"):
        return run(f"compare pairs --model homography --methods msac,lo+ --runs 2 {options}", status, charset=charset)

    return compare


def records(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_every_report(compare, folder, tmp_path):
    (folder / "old.mat").touch()
    result = compare("--csv a.csv --probabilities b.csv --latex a.tex --html a.html --plot {name}.svg")
    assert "wall: 290 rows, threshold 2.00, 10 held out" in result.stdout
    assert result.stderr.endswith("old.mat\n")
    assert {path.name for path in tmp_path.iterdir()} == {"pairs", "a.csv", "b.csv", "a.tex", "a.html", "wall.svg"}
    assert "inlier probability" in (tmp_path / "wall.svg").read_text("utf-8")


def test_options_reach_the_runs(compare, pair, tmp_path):
    compare(
        "--sampson --threshold 0.5 --threshold-scale 1.5 --max-ratio 0.9 --confidence 0.5 --max-samples 9 "
        "--sweep inlier-limit=3 --csv a.csv"
    )
    expected = cs.experiments.compare(
        cs.models.Homography("sampson"), [pair], ["msac", "lo+"], runs=2, threshold=0.75, max_ratio=0.9,
        confidence=0.5, max_samples=9, sweeps={"inlier_limit": [3]},
    )  # fmt: skip
    for row, trial in zip(records(tmp_path / "a.csv"), expected.trials, strict=True):
        assert all(float(row[f"{name}_mean"]) == trial.summary(name).mean for name in ("error", "samples", "inliers"))
    assert "pruned in default alone" in compare("--methods msac,default --own-rows").stdout


@pytest.mark.parametrize(("model", "keys"), [("relative-pose", "x1 x2"), ("plane", "points"), ("linear", "X y")])
def test_other_models_with_their_held_out_rows(compare, folder, tmp_path, model, keys):
    arrays = example(model)
    np.savez(folder / "wall.npz", **arrays, **{f"gt_{key}": arrays[key][:5] for key in keys.split()})
    compare(f"--model {model} --methods default --csv a.csv")
    (row,) = records(tmp_path / "a.csv")
    assert 0 < float(row["error_mean"]) < float(row["threshold_mean"])


def test_held_out_columns_are_no_predictors(compare, folder, tmp_path):
    (folder / "wall.npz").unlink()
    lines = [f"{day},{3 * day + 1},," for day in range(30)]
    (folder / "sales.csv").write_text(
        "\n".join(["day,sold,gt_day,gt_sold,th", "1,4,40,123,1", *(f"{x}," for x in lines)])
    )
    compare("--model linear --methods msac --csv a.csv")
    (row,) = records(tmp_path / "a.csv")
    assert (float(row["inliers_mean"]), float(row["error_mean"])) == pytest.approx((31, 2))


def test_a_terminal_without_unicode(compare):
    assert "held-out error" in compare("", charset="ascii").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model homograhpy", "did you mean homography"),
        ("--methods msac,lo++", "lo++"),
        ("--model fundamental --sampson", "it is for homography"),
        ("--model relative-pose", "needs the intrinsics"),
        ("--sweep threshold=1,x", "numbers above zero"),
        ("--sweep ratio --sweep ratio=0.5", "given twice"),
        ("--html pairs/wall.npz", "will not write over the input"),
        ("--html missing/a.html", "no folder"),
        ("--csv a.npz", ".csv"),
        ("--html a.txt --latex a.txt", "both named"),
        ("--plot a.png", "needs {name}"),
    ],
)
def test_wrong_calls_end_before_any_run(compare, folder, arrays, options, cause):
    np.savez(folder / "second.npz", **arrays)
    result = compare(options, status=2)
    assert cause in result.stderr
    assert not result.stdout
