"""What a table calls its rows."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from consensac.errors import InputError
from consensac.io.roles import Role
from consensac.io.table import Table

_ID = re.compile(r"(.*[\W_])?(id|index)|.*(?-i:[a-z]I[Dd])", re.IGNORECASE)


def identifiers_of(table: Table, rows: np.ndarray, used: Collection[str]) -> tuple[str | None, list[str] | None]:
    """The first column that tells all rows apart, and its cells in these rows. None for both if there is none."""
    for name in _candidates(table, used) if len(rows) else ():
        cells = _cells(table, name)
        if len(set(cells)) == len(cells) and all(cells[row] for row in rows):
            return name, [cells[row] for row in rows]
    return None, None


def _candidates(table: Table, used: Collection[str]) -> Iterator[str]:
    """Columns of text, and numbers that are named as identifiers."""
    roles = table.roles(used)
    for name in table.names:
        numbered = roles.get(name) in (Role.ROW_NUMBER, Role.MAYBE_IDENTIFIER) or _ID.fullmatch(name)
        if name not in used and (numbered or name not in table.numeric):
            yield name


def _cells(table: Table, name: str) -> list[str]:
    """As they were typed, so that 007 keeps its zeros."""
    if table.cells:
        return [cell for _, cell in table.cells(name)]
    try:
        values = table.column(name).tolist()
    except InputError:
        return ["", ""]
    return [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values]
