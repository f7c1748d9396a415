"""Say why a cell is no number, or why rows are no table."""

import re
from collections.abc import Sequence

MAX_SHOWN = 40
OTHER_SEPARATOR = re.compile(r"\d[^\w.,/-][-+]?\d")


def why_no_table(rows: Sequence[tuple[int, list[str]]]) -> str:
    """The cause for a file's first rows, of which none has two numbers."""
    if any("\0" in cell for _, cells in rows for cell in cells):
        return "it is not text in UTF-8, but UTF-16 or a binary file; save it as CSV in UTF-8, or mend its suffix"
    number, cells = rows[len(rows) // 2]  # Below any title, and above any totals.
    holds = ", ".join([shown(cell) for cell in cells if cell][:8])
    if len(cells) == 1 and OTHER_SEPARATOR.search(cells[0]):
        holds += ", but columns are separated by commas, semicolons, tabs or spaces"
    return f"found no rows of two or more numbers, or of a date and a number; row {number} holds {holds}"


def why_no_number(cell: str, decimal: str, looks_numeric: bool) -> str:
    """The cause for a cell that could not be read with this decimal mark."""
    other = "," if decimal == "." else "."
    if other not in cell or not looks_numeric:
        return f"{shown(cell)} is not a plain number"
    if decimal in cell:
        return f"{shown(cell)} has a thousands separator; save the file without them"
    return (
        f"in {shown(cell)} the '{other}' could mark thousands or decimals; "
        f"save the file without thousands separators, or pass --decimal {other}"
    )


def shown(cell: str) -> str:
    """A cell as a message quotes it."""
    return repr(cell if len(cell) <= MAX_SHOWN else f"{cell[:MAX_SHOWN]}...")
