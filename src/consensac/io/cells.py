"""Find the table among cells that a person saved: its header, its first row and its numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from consensac.errors import InputError
from consensac.io.causes import why_no_number, why_no_table
from consensac.io.dates import LOOKS_LIKE_DATE
from consensac.io.table import Table, distinct, numbered_names

Row = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells."""

HEAD_ROWS = 200
"""How many rows are looked at to learn a file's layout."""

# Wider than what is read, so that "1,234.5" or "$12" marks its column as numeric and is reported, not left out.
LOOKS_NUMERIC = re.compile(
    r"""[-+\u2212(<>$€£]{0,2}
        ( ( \d+ ([.,'\xa0\u202f]\d{3})* ([.,]\d+|\.)? | \d+ (\ \d{3})+ [.,]\d+ | [.,]\d+ ) ([ed][-+]?\d+)?
        | inf(inity)? | nan )
        ([-)] | \s?[%$€£])?""",
    re.IGNORECASE | re.VERBOSE,
)
MISSING = re.compile(r"|-+|\?|n/?a|null|none|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)
TOTAL = re.compile(r"\W*((grand )?totals?|sum|mean|average)\b:?", re.IGNORECASE)
COMMENT_MARKS = ("#", "//", "%")
DECIMAL_COMMA = re.compile(r"[-+\u2212]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[,.]\d{3}")

# Swapping the marks makes a point among decimal commas an error, as it may separate thousands.
TO_PYTHON = {".": str.maketrans("\u2212", "-"), ",": str.maketrans("\u2212,.", "-.,")}


@dataclass(frozen=True)
class Layout:
    """Where a table's data start, and what its columns are."""

    names: tuple[str, ...]
    is_text: tuple[bool, ...]
    first_row: int
    decimal: str

    def data_rows(self, source: str, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows of data, all of one width, without comments and a closing row of totals."""
        width = len(self.names)
        before_last, last = None, None
        for number, cells in rows:
            if number < self.first_row or (is_comment(cells) and not (self.is_text[0] and len(cells) == width)):
                continue
            if len(cells) < width or any(cells[width:]):
                raise InputError(f"{source}, row {number}: {len(cells)} cells where others have {width}")
            if last:
                yield last
            before_last, last = last, (number, cells[:width])
        if last and not (before_last and TOTAL.fullmatch(last[1][0]) and not TOTAL.fullmatch(before_last[1][0])):
            yield last

    def cells(self, rows: Iterable[Row], name: str) -> Iterator[tuple[int, str]]:
        """One column of the rows of data, as `Table.cells` gives it."""
        index = self.names.index(name)
        return ((number, "" if MISSING.fullmatch(row[index]) else row[index]) for number, row in rows)


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not blank, with the spaces around their cells removed."""
    for number, cells in rows:
        cells = list(map(str.strip, cells))
        if any(cells):
            yield number, cells


def is_comment(cells: Sequence[str]) -> bool:
    """Whether a row opens with a comment mark, and not with a spreadsheet's error such as #N/A."""
    return cells[0].startswith(COMMENT_MARKS) and not MISSING.fullmatch(cells[0])


def count_numbers(cells: Iterable[str], dates: bool = False) -> int:
    """How many cells look like numbers, or like `dates` too."""
    return sum(bool(LOOKS_NUMERIC.fullmatch(cell) or (dates and LOOKS_LIKE_DATE.fullmatch(cell))) for cell in cells)


def typical_rows(head: Sequence[Row]) -> list[Row]:
    """The rows that are surely data: those with a number and another or a date, and the commonest width."""
    rows = [row for row in head if count_numbers(row[1]) and count_numbers(row[1], dates=True) >= 2]
    rows = [row for row in rows if not is_comment(row[1])] or rows
    widths = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)
    return [row for row in rows if len(row[1]) == widths[0][0]]


def find_layout(source: str, head: Sequence[Row], delimiter: str | None, decimal: str | None) -> Layout:
    """Learn a table's layout from its first rows. `delimiter` is `None` for runs of spaces."""
    if not head:
        raise InputError(f"{source} is empty")
    typical = typical_rows(head)
    if not typical:
        if len(head) > 1 or len(head[0][1]) < 2:
            raise InputError(f"{source}: {why_no_table(head)}")
        number, cells = head[0]
        return Layout(_names(_uncommented(cells)), (False,) * len(cells), number + 1, ".")

    columns = list(zip(*(cells for _, cells in typical), strict=True))
    is_text = tuple(2 * sum(map(is_word, column)) > len(column) for column in columns)
    first_clean = next((number for number, cells in typical if _is_clean(cells, is_text)), typical[0][0])
    above = [row for row in head if row[0] < first_clean]
    if not any(columns[-1]):  # The rows end in a separator, which the header may lack.
        above = [(number, [*cells, ""] if len(cells) == len(columns) - 1 else cells) for number, cells in above]
    header = _find_header(above, is_text)
    if header is None and above:
        _refuse_misfit_header(source, above[-1], len(columns), delimiter)

    # A row with a gap or a typing error is still data: it must be counted or reported, never skipped.
    spoilt = [
        number
        for number, cells in above
        if number > (header[0] if header else 0) and not is_comment(cells) and _is_data(cells, len(columns))
    ]
    names = _names(header[1]) if header else numbered_names(len(columns))
    numbers = [column for column, text in zip(columns, is_text, strict=True) if not text]
    return Layout(names, is_text, min([first_clean, *spoilt]), decimal or _decimal_mark(numbers, delimiter))


def table_of_cells(source: str, layout: Layout, rows: Sequence[Row], original: object) -> Table:
    """A table that turns a column into numbers when it is asked for."""

    def column(name: str) -> np.ndarray:
        index = layout.names.index(name)
        values = np.empty(len(rows))
        for position, (number, cells) in enumerate(rows):
            try:
                values[position] = read_number(layout.decimal, cells[index])
            except ValueError:
                cause = why_no_number(cells[index], layout.decimal, bool(count_numbers([cells[index]])))
                raise InputError(f"{source}, row {number}, column {name}: {cause}") from None
        return values

    numeric = tuple(
        name
        for index, name in enumerate(layout.names)
        if not layout.is_text[index] and (not rows or any(count_numbers([row[index]]) for _, row in rows))
    )
    return Table(source, layout.names, numeric, column, original=original, cells=partial(layout.cells, rows))


def read_number(decimal: str, cell: str) -> float:
    """A cell's number, NaN for a missing value, or a `ValueError`."""
    try:
        return float(cell if decimal == "." and cell.isascii() else cell.translate(TO_PYTHON[decimal]))
    except ValueError:
        if MISSING.fullmatch(cell.strip()):
            return np.nan
        raise


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return not (LOOKS_NUMERIC.fullmatch(cell) or MISSING.fullmatch(cell))


def _is_pandas_header(cells: Sequence[str]) -> bool:
    """Whether a row is what pandas writes above an index and columns that have no names."""
    return list(cells) == ["", *map(str, range(len(cells) - 1))]


def _is_clean(cells: Sequence[str], is_text: Sequence[bool]) -> bool:
    spoilt = any(is_word(cell) and not text for cell, text in zip(cells, is_text, strict=True))
    return not spoilt and not _is_pandas_header(cells)


def _is_data(cells: Sequence[str], width: int) -> bool:
    numbers = count_numbers(cells, dates=True)
    return numbers > 0 if len(cells) == width else numbers == len(cells) > 1


def _uncommented(cells: list[str]) -> list[str]:
    """A header without the mark that NumPy and CloudCompare put before it."""
    return [cells[0].lstrip("#/% "), *cells[1:]] if is_comment(cells) else cells


def _find_header(above: Sequence[Row], is_text: Sequence[bool]) -> Row | None:
    """The row that names the most columns. Of two in a row that tie, the second holds units."""
    width, best, best_score, previous = len(is_text), None, 0, 0
    for number, cells in above:
        if _is_pandas_header(cells) and len(cells) == width:
            return number, ["", *numbered_names(width)[1:]]
        commented = is_comment(cells)
        cells = _uncommented(cells)
        if len(cells) == width + 1 and "" in (cells[0], cells[-1]):
            cells = cells[1:] if commented and not cells[0] else cells[:-1]
        labels = [cell for cell, text in zip(cells, is_text, strict=False) if not text]
        if is_text.count(False) - (cells[-1:] == [""]) < 2:  # Beside one column of numbers, the dates' name counts.
            labels = [cell for cell in cells if not LOOKS_LIKE_DATE.fullmatch(cell)]
        score = len(set(filter(is_word, labels)))
        if not width - 1 <= len(cells) <= width or score < 2 or score <= count_numbers(labels):
            continue
        if score > best_score or (score == best_score and number > previous + 1):
            best, best_score = (number, cells), score
        previous = 0 if commented else number
    return best if best and len(best[1]) == width else None


def _refuse_misfit_header(source: str, row: Row, width: int, delimiter: str | None) -> None:
    number, cells = row
    could_be_title = len(cells) < 2 or (delimiter is None and len(cells) != width - 1)
    if not (could_be_title or is_comment(cells) or len(cells) == width) and all(map(is_word, cells)):
        raise InputError(
            f"{source}, row {number}: {len(cells)} names stand above {width} columns; name every column, "
            "quote numbers that hold the separator, or put # before a title"
        )


def _names(header: Sequence[str]) -> tuple[str, ...]:
    printable = (" ".join(cell.encode(errors="replace").decode().split()) for cell in header)
    return distinct(name or f"unnamed_{number}" for number, name in enumerate(printable, 1))


def _decimal_mark(columns: Sequence[Sequence[str]], delimiter: str | None) -> str:
    """The delimiter's usual partner, unless the cells prove the other. A cell in doubt is then refused."""
    commas = [cell for column in columns for cell in column if DECIMAL_COMMA.fullmatch(cell)]
    points = [cell for column in columns for cell in column if "." in cell and "," not in cell]
    if delimiter != ";":
        return "," if len(commas) > len(points) and not all(map(MAYBE_THOUSANDS.fullmatch, commas)) else "."
    counts = all(map(MAYBE_THOUSANDS.fullmatch, points)) and any(  # As in a column of 987 and 1.024.
        any(map(str.isdecimal, column)) and any("." in cell for cell in column) for column in columns
    )
    return "." if len(points) > len(commas) and not counts else ","
