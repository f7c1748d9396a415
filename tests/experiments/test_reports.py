import csv
import html
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import consensac as cs
from consensac import experiments
from consensac.experiments.reports.layout import number

ODD_PAIR = '=1+1 <b>&$x_1^2$ \\end{a} 5% #~--"č京'
ODD_METHOD = "_$\\bad$<i>"


@pytest.fixture(scope="module")
def result(pair):
    """With an awkward name, and a pair on which nothing is found."""
    empty = replace(pair, name="[empty\n", arrays=(np.empty((0, 2)),) * 2, ratio=[], threshold=None)
    methods = {ODD_METHOD: "msac", "lo+": "lo+"}
    sweeps = {"threshold": [1, 8], "inlier_limit": [2, 7], "ratio": [0.5, 0.9]}
    return experiments.compare(
        cs.models.Homography(), [replace(pair, name=ODD_PAIR), empty], methods, runs=4, sweeps=sweeps
    )


def test_text(result):
    text = experiments.as_text(result)
    inliers = result[ODD_PAIR, "lo+"].summary("inliers")
    assert f"{inliers.mean:.1f} ± {inliers.deviation:.1f} ({inliers.minimum:.0f} to {inliers.maximum:.0f})" in text
    assert f"{ODD_PAIR}: 290 rows, threshold 2.00, 10 held out" in text
    assert "[empty\\n: 0 rows, threshold estimated" in text
    assert re.search(r"inlier profile .* █{12}[▁-█]+·{6}\n", text)
    assert "on 1 of 2 pairs" in text
    assert max(map(len, experiments.as_text(result, width=80).splitlines())) <= 80


def test_csv(result, tmp_path):
    experiments.save_csv(result, tmp_path / "all.csv")
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8").splitlines()))
    assert len(rows) == 2 * (2 + 4 + 3 + 4)
    row, trial = rows[1], result[ODD_PAIR, "lo+"]
    assert (row["pair"], row["method"], row["swept"], row["format_version"]) == (f"'{ODD_PAIR}", "lo+", "", "1")
    assert tuple(float(row[f"error_{name}"]) for name in experiments.Summary._fields) == trial.summary("error")
    assert [int(row[name]) for name in row if name.startswith("rows_inlier")] == trial.stability_histogram.tolist()

    experiments.save_probabilities(result, tmp_path / "rows.csv")
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8").splitlines()))
    assert {row["pair"] for row in rows} == {f"'{ODD_PAIR}"}
    assert [float(row["inlier_probability"]) for row in rows[290:]] == trial.inlier_probability.tolist()


def test_a_workbook_holds_no_formula(result, tmp_path):
    import openpyxl

    experiments.save_csv(result, tmp_path / "all.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "all.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == (ODD_PAIR, "s")


def test_latex(result, tmp_path):
    experiments.save_latex(result, tmp_path / "all.tex")
    source = (tmp_path / "all.tex").read_text("utf-8")
    assert r"\&\$x\_1\textasciicircum{}2\$ \textbackslash{}end\{a\} 5\% \#\textasciitilde{}-{}-{}" in source
    assert r"\bad" not in source
    assert rf"\textbf{{{result[ODD_PAIR, 'lo+'].summary('inliers').mean:.1f}}} $\pm$" in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(result, tmp_path):
    experiments.save_latex(result, tmp_path / "all.tex")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")


def test_html_stands_alone_and_keeps_names_text(result, tmp_path):
    experiments.save_html(result, tmp_path / "all.html")
    page = (tmp_path / "all.html").read_text("utf-8")
    assert [path.name for path in tmp_path.iterdir()] == ["all.html"]
    assert f">{html.escape(ODD_PAIR)}</h2>" in page
    assert ODD_PAIR not in page
    assert "<i>" not in page
    assert all(link.startswith(("data:image/", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert (page.count("data:image/png"), page.count("<svg")) == (2, 8)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0.0"), (0.001234, "0.00123"), (77, "77.0"), (346.72, "346.7"), (12345.6, "12346"), (3e-9, "3.00e-09")],
)
def test_numbers_keep_their_digits_in_any_unit(value, text):
    assert number(value) == text
