"""Choose a regression's predictors and response, or ask where the table leaves them in doubt."""

import re
from collections.abc import Iterator
from itertools import islice

from consensac.errors import InputError
from consensac.io.cells import HEAD_ROWS, is_word
from consensac.io.dates import holds_dates
from consensac.io.roles import Role, doubts_about, measurements
from consensac.io.table import Table
from consensac.io.workbook import UNSAVED_FORMULA

OPENS_WITH_NUMBER = re.compile(r"[<>~\u2264\u2265]?\s*[-+\u2212]?[.,]?\d")


def regression_columns(table: Table, wanted: list[str] | None, reserved: list[str], single: bool) -> list[str]:
    """The predictors, or the `single` one; then the response: the column named y, or else the last measurement."""
    columns = _by_role(table, reserved) if wanted is None else table.resolve_all(wanted)
    if len(columns) < 2:
        has = ", ".join(columns) or "none"
        advice = f"; choose with --columns from {', '.join(table.names)}" if wanted is None and table.names[1:] else ""
        raise InputError(f"{table.source}: a regression needs a predictor and a response, but has {has}{advice}")
    if single and len(columns) > 2:
        raise InputError(
            f"{table.source}: a curve has one predictor and one response, but the columns are {', '.join(columns)}; "
            f"name two with --columns, as in --columns '{columns[0]},{columns[-1]}'"
        )
    return columns


def _by_role(table: Table, reserved: list[str]) -> list[str]:
    roles = table.roles([*reserved, *(name for name in table.numeric if holds_dates(table, name))])
    columns = _time_series(table, roles, reserved) or measurements(roles)
    if not columns:
        return columns
    named = table.find("y") in columns and not table.find("z")
    columns.sort(key=lambda name: named and name == table.find("y"))
    if doubt := next(_doubts(table, roles, columns, named), None):
        raise _asking(table, doubt, columns)
    return columns


def _time_series(table: Table, roles: dict[str, Role], reserved: list[str]) -> list[str]:
    """The date and the only measurement. Beside two measurements, a date just says when they were taken."""
    values = [name for name, role in roles.items() if role is Role.MEASUREMENT]
    if len(values) != 1:
        return []
    dates = [name for name in table.names if name not in reserved and holds_dates(table, name)]
    if len(dates) > 1:
        raise _asking(table, f"{' and '.join(dates)} hold dates", [dates[0], *values])
    return [*dates, *values] if dates else []


def _doubts(table: Table, roles: dict[str, Role], columns: list[str], named: bool) -> Iterator[str]:
    """Reasons to think that `columns` are not the ones meant. The response is `named` if it is y."""
    *predictors, response = columns
    later = table.names[table.names.index(response) + 1 :]
    errors_of_y = [name for name in later if named and roles.get(name) is Role.MAYBE_UNCERTAINTY]
    yield from doubts_about(roles, columns + errors_of_y)
    if named:
        return
    errors = [name for name, role in roles.items() if role is Role.UNCERTAINTY]
    if errors and (len(predictors) > 1 or errors[-1] not in later):
        yield f"it is not clear whose error {errors[-1]} is"
    stems = [re.sub(r"[\s_]*\d+\b", "", name) for name in columns]
    if 1 < stems.count(stems[-1]) < len(stems):
        yield f"{response} may be one of several replicates"
    for name in later:
        if name not in table.numeric and table.cells and not holds_dates(table, name):
            cells = [cell for _, cell in islice(table.cells(name), HEAD_ROWS) if cell]
            words = filter(is_word, cells)
            numbers = [word for word in words if OPENS_WITH_NUMBER.match(word) or word == UNSAVED_FORMULA]
            if 2 * len(numbers) > len(cells):
                yield f"{name} may be the response, but holds {numbers[0]!r}, which is not a plain number"


def _asking(table: Table, doubt: str, columns: list[str]) -> InputError:
    example = f", as in --columns '{','.join(columns)}'" if len(columns) > 1 else " with --columns"
    return InputError(
        f"{table.source}: {doubt}. Of the columns {', '.join(table.names)}, "
        f"name the predictors and then the response{example}"
    )
