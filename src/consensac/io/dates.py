"""Columns of dates, as days since 1970. The order of day and month is never guessed."""

import re
from datetime import UTC, datetime
from functools import cache
from itertools import islice

import numpy as np

from consensac.errors import InputError
from consensac.io.table import Table

LOOKS_LIKE_DATE = re.compile(
    r"""([a-z]{3,9},?\ )??
        ( \d{4}-\d\d | \d{1,4}([-/.])\d{1,2}\3\d{1,4} | (\d{1,2}[-\ ])?MONTH[-\ ]\d{2,4} | MONTH\ \d{1,2},?\ \d{4} )
        (,?[T\ ]\d{1,2}:\d\d.*)?""".replace("MONTH", "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"),
    re.IGNORECASE | re.VERBOSE,
)
COMPACT_DATE = re.compile(r"(18|19|20|21)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
DATE_NAME = re.compile(r"date|datum|day", re.IGNORECASE)
SERIAL_NAME = re.compile(r"(.*[ _])?(date|datum)([ _/]?time)?", re.IGNORECASE)
SERIAL_OF_EPOCH, SERIAL_OF_2050 = 25_569, 54_789

NUMBERED_DAYS = [
    *(order.replace(" ", mark) for order in ("%Y %m %d", "%d %m %Y", "%d %m %y") for mark in "-/."),
    *(order.replace(" ", mark) for order in ("%m %d %Y", "%m %d %y", "%y %m %d") for mark in "-/"),
]
NAMED_DAYS = [
    form.replace("%b", month)
    for form in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%b %d %Y", "%b %Y", "%b-%Y")
    for month in ("%b", "%B")
]
DAY_FORMS = [weekday + form for weekday in ("", "%a ", "%A ") for form in (*NUMBERED_DAYS, *NAMED_DAYS, "%Y-%m")]
TIME_FORMS = [form + zone for zone in ("", "%z") for form in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f")]
TIME_FORMS += ["%I:%M%p", "%I:%M:%S%p"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS_A_DAY = 86_400
SAMPLE_ROWS = 200


def holds_dates(table: Table, name: str) -> bool:
    """Whether most of a column's cells are dates. A number such as 20250131 is one if the column's name says so."""
    if name in table.numeric:
        return _holds_serials(table, name) or _holds_compact_dates(table, name)
    if table.cells is None:
        return table.column(name).dtype.kind == "M"
    return _mostly(LOOKS_LIKE_DATE, [cell for _, cell in islice(table.cells(name), SAMPLE_ROWS) if cell])


def read_days(table: Table, name: str) -> np.ndarray:
    """The days since 1970-01-01 of a column that `holds_dates`, and NaN for a missing date."""
    if name in table.numeric and _holds_serials(table, name):
        return table.column(name) - float(SERIAL_OF_EPOCH)
    if name in table.numeric:
        values = enumerate(table.column(name).tolist(), 1)
        cells = [(f"value {at}", "" if np.isnan(value) else f"{value:.12g}") for at, value in values]
        return _parse(f"{table.source}, column {name}", cells, ["%Y%m%d"])
    if table.cells is None:
        return (table.column(name) - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return _parse(f"{table.source}, column {name}", [(f"row {at}", cell) for at, cell in table.cells(name)], DAY_FORMS)


def _holds_serials(table: Table, name: str) -> bool:
    """A spreadsheet saves a date that has lost its format as a count of days, such as 45658."""
    values = table.column(name) if SERIAL_NAME.fullmatch(name) else np.empty(0)
    values = values[~np.isnan(values)]
    return bool(len(values) and values.min() >= SERIAL_OF_EPOCH and values.max() < SERIAL_OF_2050)


def _holds_compact_dates(table: Table, name: str) -> bool:
    values = table.column(name)[:SAMPLE_ROWS].tolist() if DATE_NAME.search(name) else []
    return _mostly(COMPACT_DATE, [f"{value:.12g}" for value in values if not np.isnan(value)])


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return 2 * sum(pattern.fullmatch(cell) is not None for cell in cells) > len(cells)


def _parse(source: str, cells: list[tuple[str, str]], forms: list[str]) -> np.ndarray:
    """Read every cell in each form that fits them all. Those forms must agree."""
    parse, parse_time = cache(_seconds), cache(_time_of_day)
    days, times = [], np.full(len(cells), np.nan)
    for index, (place, cell) in enumerate(cells):
        if cell:
            day, *time = re.split(r"[T ](?=\d{1,2}:)", cell.replace(", ", " "), maxsplit=1)
            forms = [form for form in forms if parse(day, form) is not None]
            seconds = parse_time(time[0].replace(" ", "")) if time else 0
            if not forms or seconds is None:
                raise InputError(f"{source}, {place}: {cell!r} is not a date in the same form as the others")
            days.append((place, day))
            times[index] = seconds
    for place, day in days:
        if len({parse(day, form) for form in forms}) > 1:
            raise InputError(
                f"{source}, {place}: the order of day, month and year in {day!r} is in doubt; "
                "write the dates as in 2025-01-31"
            )
    times[~np.isnan(times)] += np.array([parse(day, forms[0]) for _, day in days])
    return times / SECONDS_A_DAY


def _seconds(text: str, form: str) -> float | None:
    """Seconds since 1970, in UTC unless the text names its zone; `None` if it does not have this form."""
    try:
        moment = datetime.strptime(text, form)
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds()


def _time_of_day(text: str) -> float | None:
    readings = (_seconds(f"1970 {text}", f"%Y {form}") for form in TIME_FORMS)
    return next((seconds for seconds in readings if seconds is not None), None)
