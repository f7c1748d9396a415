"""Tables as people save them give the clean file's numbers, or a message that names the cause."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consensac.errors import InputError
from consensac.io import text
from consensac.io.matches import read_matches
from consensac.io.reading import read_table
from consensac.io.usual_names import MATCHES_2D, POINTS_2D, POINTS_3D

HEADER = "x1,y1,x2,y2\n"


def each_line(change):
    return lambda clean: "".join(change(line) + "\n" for line in clean.splitlines())


def below_header(extra):
    return lambda clean: clean.replace(HEADER, HEADER + extra)


def continental(clean, delimiter=";"):
    return clean.replace(",", delimiter).replace(".", ",")


def indexed(clean, header):
    return header + "".join(f"{index},{line}\n" for index, line in enumerate(clean.splitlines()[1:]))


SAVED_FORMS = {
    "clean": str,
    "no header": lambda clean: clean.removeprefix(HEADER),
    "byte-order mark": lambda clean: "\ufeff" + clean,
    "byte-order mark, no header": lambda clean: "\ufeff" + clean.removeprefix(HEADER),
    "CRLF": lambda clean: clean.replace("\n", "\r\n"),
    "CR": lambda clean: clean.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank rows": lambda clean: clean.replace("\n", "\n\n  \n") + ",,,\n",
    "tabs": lambda clean: clean.replace(",", "\t"),
    "aligned with tabs": lambda clean: re.sub(r"(?<=[0-4]),", "\t\t", clean).replace(",", "\t"),
    "aligned with spaces": each_line(lambda line: "".join(cell.rjust(12) for cell in line.split(","))),
    "space after comma": lambda clean: clean.replace(",", ", "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '","a, b"'),
    "semicolons": lambda clean: clean.replace(",", ";"),
    "decimal commas": continental,
    "decimal commas, no header": lambda clean: continental(clean.removeprefix(HEADER)),
    "decimal commas and tabs": lambda clean: continental(clean, "\t"),
    "decimal commas and spaces": lambda clean: continental(clean.removeprefix(HEADER), " "),
    "quoted decimal commas": each_line(lambda line: '"' + continental(line).replace(";", '","') + '"'),
    "title": lambda clean: "Run 3 of 5,,,\n,,,\n" + clean,
    "title with numbers": lambda clean: "Run 3 of 5\n" + clean.replace(",", " "),
    "export details": lambda clean: "sep=,\n# Source: a, b\nSamples,100\n" + clean,
    "units": below_header("px,px,px,px\n"),
    "groups above names": lambda clean: "left,,right,\n" + clean,
    "numpy header": lambda clean: "# " + clean.replace(",", " "),
    "comments": lambda clean: below_header("# 1,2,3,4\n")(clean) + "# the end\n",
    "totals": lambda clean: each_line(lambda line: "a," + line)(clean) + "Total,1,2,3,4\n",
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator below the header": lambda clean: clean.replace("\n", ",\n").replace("y2,", "y2"),
    "reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "names with units": lambda clean: clean.replace(HEADER, "X_1 (px),Y_1 (px),X 2 [px],Y 2 [px]\n"),
    "text column": each_line(lambda line: f'"#3, the ""5"" in\nrow 7",{line}'),
    "pandas index": lambda clean: indexed(clean, ",a,b,c,d\n"),
    "pandas index, no names": lambda clean: indexed(clean, ",0,1,2,3\n"),
    "typographic minus": lambda clean: clean.replace("-", "\u2212"),
    "not UTF-8": lambda clean: "Ma\udcdfe in \udcb5m\n" + clean,
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode(errors="surrogateescape"))
        return tmp_path / name

    return save


@pytest.fixture(params=[12, 400], ids=["short", "long"])
def values(request):
    return np.random.default_rng(0).uniform(-2000, 2000, (request.param, 4)).round(2)


def as_text(values):
    return HEADER + "".join(",".join(map(str, row)) + "\n" for row in values.tolist())


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_numbers(form, values, save):
    matches = read_matches(save(SAVED_FORMS[form](as_text(values))))
    np.testing.assert_array_equal(np.hstack([matches.x1, matches.x2]), values)


@pytest.mark.parametrize("form", ["clean", "CRLF", "decimal commas", "title", "quoted", "trailing separator"])
def test_long_tidy_files_never_go_cell_by_cell(form, save, monkeypatch):
    monkeypatch.delattr(text.SavedText, "rows")
    assert len(read_matches(save(SAVED_FORMS[form](as_text(np.full((400, 4), 1.5))))).x1) == 400


@pytest.mark.parametrize("row", [0, -1])
@pytest.mark.parametrize("mark", ["", "NaN", "n/a", "NA", "#N/A", "#DIV/0!", "-"])
def test_a_missing_value_keeps_its_row(mark, row, values, save):
    values[row, 0] = np.nan
    matches = read_matches(save(as_text(values).replace("nan", mark)))
    np.testing.assert_array_equal(matches.x1, values[:, :2])


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("row", [0, -1])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1.5,about 2,3,4", r", column \w+: 'about 2' is not a plain number"),
        ('1.5,"1,234.5",3,4', r", column \w+: '1,234.5' has a thousands separator"),
        ("1.5,2,3", ": 3 cells where others have 4"),
        ("1,5,2,3,4", ": 5 cells where others have 4"),
        ('1.5,2,3,"4', ": cannot split it into cells"),
    ],
)
def test_a_fault_is_named_with_its_row(line, cause, row, header, values, save):
    lines = as_text(values).splitlines()[1:]
    lines[row] = line
    number = row % len(lines) + 1 + bool(header)
    with pytest.raises(InputError, match=f"table.csv, row {number}{cause}"):
        read_matches(save(header + "\n".join(lines)))


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("x\ty\n1,234\t5\n2,345\t6\n", ",", 1.234),
        ("x;y\n1.234;5\n987;6\n", ".", 1.234),
    ],
)
def test_thousands_or_decimals_is_never_guessed(content, decimal, expected, save):
    with pytest.raises(InputError, match=f"row 2, column x: .* thousands or decimals.* --decimal {decimal}"):
        read_table(save(content)).numbers(["x"])
    assert read_table(save(content), decimal=decimal).numbers(["x"])[0, 0] == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("some words\nand more words\n", "no rows of two or more numbers"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "row 1: 2 names stand above 4 columns"),
        ('"x" "y"\n"1" 0.5 2\n"2" 1.5 4\n', "row 1: 2 names stand above 3 columns"),
        ("x,y\n1,2\n3,4\n".encode("utf-16").decode(errors="surrogateescape"), "UTF-8"),
    ],
)
def test_what_is_no_table_is_refused(content, cause, save):
    with pytest.raises(InputError, match=cause):
        read_table(save(content))


def test_a_blank_row_among_gaps_is_no_row(save):
    assert len(read_table(save("1,2,3\n" * 300 + "1,,3\n,,\n1,2,3\n")).column("column_1")) == 302


def test_an_unclosed_quote_swallows_no_rows(save):
    with pytest.raises(InputError, match="row 301: cannot split"):
        read_table(save('1,2,"a"\n' * 300 + '1,2,"b\n' + "1,2,c\n" * 5))


@pytest.mark.parametrize("cell", ["$12", "12 %", "<5", "1 234,5"])
def test_a_column_of_dressed_numbers_is_reported_and_dates_are_text(cell, save):
    table = read_table(save("from;to;x;y;cost\n" + f"01.02.2024;03.02.2024;1,5;2;{cell}\n" * 3))
    assert table.numeric == ("x", "y", "cost") and table.column("x")[0] == 1.5
    with pytest.raises(InputError, match="row 2, column cost"):
        table.numbers(table.numeric)


def test_a_lone_header_is_a_table_of_no_rows(save):
    assert read_matches(save(HEADER)).x1.shape == (0, 2)


def test_a_column_that_fills_late_is_read(save):
    table = read_table(save("x,y,z\n" + "1,2,\n" * 300 + "1,2,3\n"))
    assert table.numbers(["z"])[-1, 0] == 3 and table.numeric == ("x", "y", "z")


def test_a_fault_in_an_unused_column_does_no_harm(save):
    assert len(read_table(save("x,y,z\n1,2,3\n4,5,six\n7,8,9\n")).numbers(["x", "y"])) == 3


def test_columns_by_name_or_number(save):
    table = read_table(save("id,Time (s),height,height\n1,2,3,4\n5,6,7,8\n"))
    np.testing.assert_array_equal(table.numbers(["time", 4, "1"]), [[2, 4, 1], [6, 8, 5]])
    with pytest.raises(InputError, match=r"'5'; the columns are 1 \(id\), .*4 \(height_2\)"):
        table.numbers([5])
    with pytest.raises(InputError, match="height is chosen 2 times"):
        table.choose(POINTS_2D, ["height", 3])


def test_columns_in_doubt_are_not_chosen(save):
    with pytest.raises(InputError, match=r"needs 4 columns.*choose with --columns"):
        read_table(save("1,2,3,4,5\n6,7,8,9,10\n")).choose(MATCHES_2D)
    with pytest.raises(InputError, match="needs 2 columns"):
        read_table(save("x,y,z\n1,2,3\n4,5,6\n")).choose(POINTS_2D)


def test_the_first_columns_of_a_text_cloud_are_its_coordinates(save):
    table = read_table(save("2\n1 2 3 255 0 0\n4 5 6 0 255 0\n", "scan.pts"))
    np.testing.assert_array_equal(table.numbers(table.choose(POINTS_3D)), [[1, 2, 3], [4, 5, 6]])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*'12.,;"#-x \t\n\n\r\0', "1,2\n", "3 4 5\n", "x,y\n", "Total"])).map("".join))
def test_any_text_is_read_or_refused(content):
    try:
        table = text.read_text("text", content.encode())
        lengths = {len(table.column(name)) for name in table.numeric}
    except InputError as error:
        assert str(error).startswith("text")
    else:
        assert len(lengths) <= 1
