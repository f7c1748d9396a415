"""The tables of laboratories and surveyors give the fit that was meant, or a question."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from consensac.cli.problem import make_problem
from consensac.cli.request import Request
from consensac.io.reading import read_table

ROWS = 20
RANDOM = np.random.default_rng(0)
X = np.sort(RANDOM.uniform(0, 50, ROWS)).round(2)
VALUES = {
    "x": X,
    "y": 3 * X + 1,
    "other": RANDOM.uniform(1, 2, ROWS).round(3),
    "count": np.arange(1, ROWS + 1),
    "codes": RANDOM.permutation(ROWS) * 7 + 100,
    "groups": np.arange(ROWS) // 3,
    "dates": np.datetime64("2025-01-01") + np.arange(ROWS),
    "compact": 20250101 + np.arange(ROWS),
    "millions": 19_000_000 + np.arange(ROWS) ** 2,
    "units": [f"{value} mm" for value in X],
    "words": ["fine"] * ROWS,
}
DAYS = [datetime(2024, 12, 20) + timedelta(days=9 * row) for row in range(ROWS)]


def save(columns):
    """Write a.csv from words such as `Conc=x`, a column's name and the key of its values."""
    names, keys = zip(*(column.split("=") for column in columns.split(",")), strict=True)
    rows = [names, *zip(*(VALUES[key] for key in keys), strict=True)]
    Path("a.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows), "utf-8")


def result_of(run, line):
    return json.loads(run(f"fit {line} --json").stdout)


@pytest.mark.parametrize(
    "columns",
    [
        "Conc=x,Abs=y,SD=other",
        "Sample=count,Conc=x,Abs=y,Std. Dev. (AU)=other",
        "Pt=codes,Conc=x,Abs=y,Abs_sem=other,Notes=words",
        "No.=count,Conc=x,ConcSD=other,Abs=y,±=other",
        "#=count,Conc=x,Abs=y",
        "Conc=x,Abs=y,PlateID=groups",
        "Date=dates,Conc=x,Abs=y",
        "Date=compact,Conc=x,Abs=y",
        "Conc=x,Sample=y",
        "Length=x,Tube ID=y",
        "x=x,y=y,yerr=other",
        "x=x,y=y,dy=other",
    ],
)
def test_identifiers_and_errors_are_left_out(columns, run):
    save(columns)
    assert result_of(run, "linear a.csv")["model"]["coef"] == pytest.approx([3])


@pytest.mark.parametrize(
    ("model", "columns", "used"),
    [
        ("linear", "Sample=count,Abs=y,SD=other", "Sample Abs"),
        ("line", "Probe=count,Abs=y", "Probe Abs"),
        ("linear", "Day=count,Temp=x,Abs=y", "Day Temp Abs"),
        ("linear", "Sample=count,Abs=y,Date=dates", "Date Abs"),
        ("linear", "Litres/day=millions,Temp=x,Cost=y", "Litres/day Temp Cost"),
        ("linear", "Blank=other,Conc=x,Sample=y", "Blank Conc Sample"),
        ("line", "Point=codes,Load=x,Strain=y,SD=other", "Load Strain"),
        ("line", "Northing (m)=y,Easting (m)=x,Code=groups", "Easting Northing"),
        ("line", "Pt=count,NORTHING_m=y,EASTING_m=x,Elev=other", "EASTING_m NORTHING_m Elev"),
        ("plane", "Pt=count,Northing=other,Easting=x,Elevation=y,Code=groups", "Easting Northing Elevation"),
    ],
)
def test_the_columns_that_are_used(model, columns, used, run):
    save(columns)
    assert [name.split()[0] for name in make_problem(Request(model), read_table("a.csv")).columns] == used.split()


@pytest.mark.parametrize(
    ("model", "columns", "cause"),
    [
        ("linear", "Conc=x,SD=other", "but has Conc"),
        ("linear", "Temp=other,Position=x,Error=y", "Error may be the error of another column"),
        ("linear", "Conc=x,Mean=y,SD=other,N=groups", "whose error SD is"),
        ("linear", "Conc=x,Rep 1=y,Rep 2=y", "Rep 2 may be one of several replicates"),
        ("linear", "Well=count,Conc=x,Abs=y", "Well may only identify the rows"),
        ("linear", "Conc=x,Abs=y,Run=groups", "Run may only identify the rows"),
        ("linear", "Temp=other,Load=x,Sag=units", "Sag may be the response, but holds '0.14 mm'"),
        ("linear", "From=dates,To=dates,Sag=y", "From and To hold dates"),
        ("line", "Well=count,Conc=x,Abs=y", "Well may only identify the rows"),
        ("line", "Date=dates,Sag=y", "the others are Date"),
        ("plane", "Pt=count,Easting=x,Northing=y", "needs 3 columns"),
        ("ellipse", "Easting=x,Northing=y,Elevation=other", "needs 2 columns"),
    ],
)
def test_roles_in_doubt_are_asked_for(model, columns, cause, run):
    save(columns)
    message = run(f"fit {model} a.csv", status=2).stderr
    assert cause in message and "--columns" in message
    assert all(column.split("=")[0] in message for column in columns.split(","))


def test_any_column_can_be_asked_for(run):
    save("Sample=count,Conc=x,SD=y")
    assert result_of(run, "linear a.csv --columns conc,sd")["model"]["coef"] == pytest.approx([3])


def settling(moment):
    return 5 - 0.25 * (moment - DAYS[0]) / timedelta(days=1)


def assert_settles(result, rows=ROWS):
    assert result["model"]["coef"] == pytest.approx([-0.25]) and result["model"]["intercept"] == pytest.approx(5)
    assert list(result["days_since"].values()) == ["2024-12-20"] and result["rows"] == rows


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%b-%y"],
        *["%d %B %Y", '"%b %d, %Y"', '"%A, %d %B %Y"', "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"],
    ],
)
@pytest.mark.parametrize("header", ["Date,Sag\n", "Bridge 7,\n\nDate,Sag\nday,mm\n"])
def test_dates_are_a_predictor(form, header, run):
    moments = [day + timedelta(minutes=67 * row * ("%M" in form)) for row, day in enumerate(DAYS)]
    Path("a.csv").write_text(header + "".join(f"{moment:{form}},{settling(moment)}\n" for moment in moments))
    assert_settles(result_of(run, "linear a.csv"))


def test_dates_in_a_long_continental_table_with_gaps(run):
    days = [DAYS[0] + timedelta(days=row) for row in range(400)]
    lines = [f"{day:%d.%m.%Y};{settling(day)}".replace(".", ",").replace(",", ".", 2) for day in days]
    lines[0], lines[300] = "20.12.2024;", "n/a;3,5"
    Path("a.csv").write_text("\n".join(lines))
    assert_settles(result_of(run, "linear a.csv"), rows=400)
    assert "column_1 is in days since 2024-12-20" in run("fit linear a.csv").stdout


def test_a_spreadsheet_s_counts_of_days_are_dates(run):
    lines = [f"{(day - datetime(1899, 12, 30)).days},{settling(day)}\n" for day in DAYS]
    Path("a.csv").write_text("Date,Sag\n" + "".join(lines))
    assert_settles(result_of(run, "linear a.csv"))


def test_dates_keep_their_header_where_rows_end_in_a_separator(run):
    Path("a.csv").write_text("Date,Sag,\n" + "".join(f"{day:%Y-%m-%d},{settling(day)},\n" for day in DAYS))
    assert result_of(run, "linear a.csv")["columns"] == ["Date", "Sag"]


def test_time_zones_count(run):
    lines = [f"{day:%Y-%m-%d} 0{row % 3}:00:00+0{row % 3}:00,{settling(day)}\n" for row, day in enumerate(DAYS)]
    Path("a.csv").write_text("".join(lines))
    assert_settles(result_of(run, "linear a.csv"))


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")


def test_dates_in_workbooks_and_archives(run):
    workbook([["Sag", "Date"], *([settling(day), day] for day in DAYS)])
    assert_settles(result_of(run, "linear a.xlsx --inliers rows.xlsx --plot rows.png"))
    np.savez("a.npz", when=np.array(DAYS, "datetime64[s]"), other=X, sag=list(map(settling, DAYS)))
    assert_settles(result_of(run, "linear a.npz --columns when,sag"))


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        ("01/01/2025 01/02/2025 01/03/2025", "row 3: the order of day, month and year in '01/02/2025' is in doubt"),
        ("13/01/2025 14/01/2025 01/15/2025", "row 4: '01/15/2025' is not a date"),
        ("2025-02-27 2025-02-28 2025-02-30", "row 4: '2025-02-30' is not a date"),
        ("soon 2025-02-27 2025-02-28", "row 2: 'soon' is not a date"),
    ],
)
def test_a_date_is_never_guessed(dates, cause, run):
    Path("a.csv").write_text("Date,Sag\n" + "".join(f"{date},1.5\n" for date in dates.split()))
    assert f"column Date, {cause}" in run("fit linear a.csv", status=2).stderr


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["Part", "Length"], *[["bolt", 1.5]] * 5], "row 4 holds 'bolt', '1.5'"),
        ([["Load", "Sag"], *[[2, "=A2*2"]] * 5], "a formula whose value was never saved"),
        ([["Temp", "Load", "Sag"], *[[20.5, 2, "=A2*2"]] * 5], "a formula whose value was never saved"),
    ],
)
def test_a_workbook_s_real_fault_is_named(rows, cause, run):
    workbook(rows)
    message = run("fit linear a.xlsx", status=2).stderr
    assert cause in message and "UTF-8" not in message


def test_a_text_file_s_real_fault_is_named(run):
    Path("a.csv").write_text("x|y\n1|2\n3|4\n")
    assert "row 2 holds '1|2', but columns are separated by" in run("fit linear a.csv", status=2).stderr
    workbook([[1, 2], [3, 4]])
    Path("a.xlsx").replace("a.csv")
    assert "mend its suffix" in run("fit linear a.csv", status=2).stderr
