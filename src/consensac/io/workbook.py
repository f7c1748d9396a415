"""Read and write Excel workbooks, through openpyxl."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from consensac.errors import InputError, require
from consensac.io import cells
from consensac.io.table import Table

MAX_ROWS = 1_048_576
UNSAVED_FORMULA = "a formula whose value was never saved"


@dataclass(frozen=True)
class SavedSheet:
    """A sheet's rows of data, with their dates and text as openpyxl gave them."""

    rows: Sequence[Sequence[Any]]


def read_workbook(path: Path, sheet: str | None = None, decimal: str | None = None) -> Table:
    """Read the only sheet that holds rows of numbers, or the one named."""
    with _opened(path, data_only=True) as book:
        chosen = _choose_sheet(path, book.worksheets, sheet)
        values = list(chosen.values)
        width = max(map(len, values), default=0)
        values = [(*row, *[None] * (width - len(row))) for row in values]
        marked = _with_unsaved_formulas(path, chosen, values)
    layout = cells.find_layout(str(path), list(islice(_as_text(marked), cells.HEAD_ROWS)), "\t", decimal)
    body = values[layout.first_row - 1 :]
    if body and set(map(type, chain.from_iterable(body))) <= {int, float}:  # Nothing to interpret.
        columns = dict(zip(layout.names, np.array(body, np.float64).T, strict=True))
        return Table.of_columns(str(path), columns, original=SavedSheet(body))
    rows = list(layout.data_rows(str(path), _as_text(marked)))
    return cells.table_of_cells(str(path), layout, rows, SavedSheet([values[number - 1] for number, _ in rows]))


def write_workbook(path: Path, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Write one sheet of rows below a header. Text stays text, even if it opens with `=`."""
    if len(rows) >= MAX_ROWS:
        raise InputError(f"a workbook holds at most {MAX_ROWS - 1:,} rows: write a .csv")
    openpyxl = require("openpyxl", "tables")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def stored(value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            value = None if math.isnan(value) else str(value)
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("?", value.encode(errors="replace").decode())
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    sheet.append([stored(name) for name in names])
    for row in rows:
        sheet.append([stored(value) for value in row])
    book.save(path)


@contextmanager
def _opened(path: Path, data_only: bool) -> Iterator[Any]:
    openpyxl = require("openpyxl", "tables")
    with (
        warnings.catch_warnings(action="ignore"),  # They concern styles and other things that are not read.
        closing(openpyxl.load_workbook(path, read_only=True, data_only=data_only)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs store a wrong size, which would cut the table short.
        yield book


def _with_unsaved_formulas(path: Path, sheet: Any, values: list[tuple[Any, ...]]) -> Sequence[Sequence[Any]]:
    """A script writes formulas without their values, and a column of those must not pass for an empty one."""
    head = values[: cells.HEAD_ROWS]
    if not any(2 * column.count(None) >= len(head) for column in zip(*head, strict=True)):
        return values
    marked = list(map(list, head))
    with _opened(path, data_only=False) as book:
        for row, saved, typed in zip(marked, sheet.rows, book[sheet.title].rows, strict=False):
            for index, (result, cell) in enumerate(zip(saved, typed, strict=True)):
                if cell.data_type == "f" and result.value is None and result.data_type == "n":  # Not an empty text.
                    row[index] = UNSAVED_FORMULA
    return [*marked, *values[len(head) :]]


def _choose_sheet(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    if wanted is not None:
        chosen = [sheet for sheet in sheets if sheet.title == wanted]
    else:
        chosen = [sheet for sheet in sheets if len(sheets) == 1 or _has_numbers(sheet)] or sheets[:1]
    if len(chosen) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"{path}: choose one of the sheets {titles} with --sheet")
    return chosen[0]


def _has_numbers(sheet: Any) -> bool:
    return bool(cells.typical_rows(list(islice(_as_text(sheet.values), cells.HEAD_ROWS))))


def _as_text(values: Iterable[Sequence[Any]]) -> Iterator[cells.Row]:
    return cells.filled(enumerate((["" if value is None else str(value) for value in row] for row in values), 1))
