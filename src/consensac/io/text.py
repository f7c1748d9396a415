"""Read tables from text: comma, semicolon, tab or space separated."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from consensac.errors import InputError
from consensac.io import cells
from consensac.io.cells import Layout, Row
from consensac.io.table import Table

DELIMITERS = (";", "\t", ",", None)
"""In order of preference; `None` stands for runs of spaces and tabs."""

TAIL_BYTES = 4096


@dataclass(frozen=True)
class SavedText:
    """A text table as it was saved, kept so that its cells can be written out again letter for letter."""

    source: str
    content: Path | bytes
    delimiter: str | None
    layout: Layout

    def rows(self) -> Iterator[Row]:
        """Every row of data, as text."""
        with _open(self.content) as lines:
            rows = _split(self.source, lines, self.delimiter)
            yield from self.layout.data_rows(self.source, rows)

    def table(self) -> Table:
        """The table, read cell by cell: slow, but able to name the row and the cause of any fault."""
        return cells.table_of_cells(self.source, self.layout, list(self.rows()), self)


def read_text(source: str, content: Path | bytes, decimal: str | None = None) -> Table:
    """Read a regular file, or the bytes that came through a pipe."""
    with _open(content) as lines:
        first_lines = list(islice(filter(str.strip, lines), cells.HEAD_ROWS))
    delimiter = _find_delimiter(source, first_lines)
    with _open(content) as lines:
        head = list(islice(_split(source, lines, delimiter), cells.HEAD_ROWS))
    saved = SavedText(source, content, delimiter, cells.find_layout(source, head, delimiter, decimal))
    short = len(head) < cells.HEAD_ROWS
    quoted = any('"' in line for line in first_lines[saved.layout.first_row - 1 :])
    body = [row for number, row in head if number >= saved.layout.first_row]
    table = None if short or _ends_in_totals(content) else _read_tidy(saved, body, quoted)
    return table or saved.table()


def read_xyz(source: str, content: Path | bytes, decimal: str | None = None) -> Table:
    """Read a text cloud, whose first three columns are x, y and z unless a header says otherwise."""
    table = read_text(source, content, decimal)
    if table.numeric[:3] != ("column_1", "column_2", "column_3"):
        return table
    names = ("x", "y", "z", *table.names[3:])
    stored = dict(zip(names, table.names, strict=True))
    numeric = (*names[:3], *table.numeric[3:])
    return replace(table, names=names, numeric=numeric, column=lambda name: table.column(stored[name]))


def _open_bytes(content: Path | bytes) -> io.BufferedReader | io.BytesIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


def _open(content: Path | bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(_open_bytes(content), encoding="utf-8-sig", errors="surrogateescape")


def _split(source: str, lines: Iterable[str], delimiter: str | None) -> Iterator[Row]:
    if delimiter is None:
        lines = (line.replace("\t", " ").strip() for line in lines)
    # Strictness matters: an unclosed quote would otherwise swallow the rows below it without a word.
    reader = csv.reader(lines, delimiter=delimiter or " ", skipinitialspace=True, strict=True)

    def numbered() -> Iterator[Row]:
        number = 1
        try:
            for row in reader:
                yield number, row
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{source}, row {number}: cannot split it into cells ({error})") from None

    return cells.filled(numbered())


def _find_delimiter(source: str, lines: list[str]) -> str | None:
    """The delimiter that makes the most rows of numbers, or in a lone header the most names."""

    def merit(delimiter: str | None) -> tuple[int, bool, bool]:
        try:
            rows = list(_split(source, lines, delimiter))
        except InputError:  # Quotes that fit another delimiter, or none: the real reading will say.
            rows = list(_split(source, (line.replace('"', "")[:100_000] for line in lines), delimiter))
        typical = cells.typical_rows(rows)
        only_numbers = all(cells.count_numbers(row, dates=True) == len(row) for _, row in typical)
        return len(typical), only_numbers, any(len(row) > 1 for _, row in rows)

    present = [mark for mark in DELIMITERS if any((mark or " ") in line for line in lines)]
    if "\t" in present and None not in present:
        present.append(None)
    return present[0] if len(present) == 1 else max(present, key=merit, default=None)


def _ends_in_totals(content: Path | bytes) -> bool:
    with _open_bytes(content) as file:
        file.seek(max(0, file.seek(0, io.SEEK_END) - TAIL_BYTES))
        return any(map(cells.TOTAL.match, file.read().decode(errors="replace").splitlines()))


def _count_lines(content: Path | bytes) -> int:
    with _open_bytes(content) as file:
        return file.read().rstrip().count(b"\n") + 1


def _read_tidy(saved: SavedText, body: list[list[str]], quoted: bool) -> Table | None:
    """Let NumPy read the file at full speed; `None` if it holds a comment or a fault. `body` is its first rows."""
    layout = saved.layout
    if any(len(row) != len(layout.names) for row in body):
        return None
    blank = [name for index, name in enumerate(layout.names) if not any(row[index] for row in body)]
    text = [name for name, is_text in zip(layout.names, layout.is_text, strict=True) if is_text]
    numeric = tuple(name for name in layout.names if name not in text and name not in blank)
    records = _load(saved, numeric, quoted, gaps=False)
    if records is None:
        records = _load(saved, numeric, quoted, gaps=True)
        # A row with no number may be a blank one, which is no row at all.
        if records is None or np.all([np.isnan(records[name]) for name in numeric], axis=0).any():
            return None
    if any((records[name] != "").any() for name in blank):
        return None
    if quoted and len(records) != _count_lines(saved.content) - layout.first_row + 1:
        return None  # NumPy lets an unclosed quote swallow the rows below it.

    def column(name: str) -> np.ndarray:
        return records[name] if name in numeric else saved.table().column(name)

    return Table(saved.source, layout.names, numeric, column, {}, saved, lambda name: layout.cells(saved.rows(), name))


def _load(saved: SavedText, numeric: tuple[str, ...], quoted: bool, gaps: bool) -> np.ndarray | None:
    """Records with the numeric columns and the first letter of the others. `gaps` costs a call for each cell."""
    layout = saved.layout
    read = partial(cells.read_number, layout.decimal)
    with _open(saved.content) as file:
        # NumPy reads a file that it opens itself in larger pieces.
        lines: Path | Iterable[str] = saved.content if isinstance(saved.content, Path) else file
        if layout.decimal == "," and not gaps:
            if saved.delimiter == ",":
                return None
            lines = (line.replace(".", "?").replace(",", ".") for line in file)
        try:
            return np.loadtxt(
                lines,
                [(name, "f8" if name in numeric else "U1") for name in layout.names],
                comments=None,
                delimiter=saved.delimiter,
                converters={layout.names.index(name): read for name in numeric} if gaps else None,
                skiprows=layout.first_row - 1,
                quotechar='"' if quoted else None,
                encoding="utf-8-sig",
                ndmin=1,
            )
        except ValueError:
            return None
