"""What a numeric column is for, judged by its name and its values."""

import re
from collections.abc import Callable, Collection, Mapping
from enum import Enum

import numpy as np

from consensac.errors import InputError


class Role(Enum):
    """The values of the doubtful roles complete a sentence about the column."""

    MEASUREMENT = "measurement"
    ANNOTATION = "annotation"
    ROW_NUMBER = "row number"
    UNCERTAINTY = "uncertainty"
    MAYBE_IDENTIFIER = "may only identify the rows"
    MAYBE_UNCERTAINTY = "may be the error of another column"


# These match a name's words, in lower case with a space between them.
ANNOTATION = re.compile(r"(id|index|unnamed|ratio|labels?|inlier|residual) ?\d*")
IDENTIFIER = re.compile(
    r"((sample|specimen|point|pt|pnt|row|run|obs|observation|record|item|part|serial|trial|test) ?)?"
    r"(id|no|nr|num|number|name)?|[fo]id|idx|.* id"
)
UNCERTAINTY = re.compile(
    r"\b(r?sd|sem|std ?(dev|err|error)?|st ?dev|(standard|std) (deviation|error)|s d|unc|uncertainty)\b|plus minus"
)
MAYBE_UNCERTAINTY = re.compile(r"\b([xyz]?(err|error|sigma)s?|se|cv|ci|variance|tolerance|\u03c3[xyz]?)\b")
COUNTS_TIME = re.compile(r"[txyz]( ?\d+)?|.*\b(time|second|minute|hour|day|week|month|year)s?\b.*")
MIN_COUNTED_ROWS = 4


def role_of(name: str, column: Callable[[str], np.ndarray], names: Collection[str], first: bool) -> Role:
    """The role of one column among the `names`. It is `first` if no measurement stands before it."""
    words = " ".join(_words(name))
    if ANNOTATION.fullmatch(words):
        return Role.ANNOTATION
    if UNCERTAINTY.search(words):
        return Role.UNCERTAINTY
    beside_its_axis = re.fullmatch(r"[ds] ?([xyz])", words) and words[-1] in map(str.lower, names)
    if beside_its_axis or MAYBE_UNCERTAINTY.search(words):
        return Role.MAYBE_UNCERTAINTY

    named = bool(IDENTIFIER.fullmatch(words)) and (bool(words) or name in ("#", "\u2116"))
    if not named and (not first or COUNTS_TIME.fullmatch(words)):
        return Role.MEASUREMENT
    try:
        values = column(name)
    except InputError:  # Such as point 12a, or a fault that is reported when the column is used.
        return Role.ROW_NUMBER if named and first else Role.MEASUREMENT
    values = values[np.isfinite(values)]
    if not np.array_equal(values, np.round(values)):
        return Role.MEASUREMENT
    if words.endswith(" id"):
        return Role.ANNOTATION
    if named:
        return Role.ROW_NUMBER if first and len(np.unique(values)) == len(values) else Role.MAYBE_IDENTIFIER
    counts = len(values) >= MIN_COUNTED_ROWS and (values[1:] == values[:-1] + 1).all()
    return Role.MAYBE_IDENTIFIER if counts else Role.MEASUREMENT


def measurements(roles: Mapping[str, Role]) -> list[str]:
    """The columns to fit. A lone measurement is set against the numbers of its rows, as there is nothing else."""
    names = [name for name, role in roles.items() if role is Role.MEASUREMENT]
    numbers = [name for name, role in roles.items() if role in (Role.ROW_NUMBER, Role.MAYBE_IDENTIFIER)]
    return [name for name in roles if name in names + numbers] if len(names) == len(numbers) == 1 else names


def doubts_about(roles: Mapping[str, Role], settled: Collection[str]) -> list[str]:
    """A sentence for each column whose role is in doubt, but for the `settled` ones."""
    doubtful = (Role.MAYBE_IDENTIFIER, Role.MAYBE_UNCERTAINTY)
    return [f"{name} {role.value}" for name, role in roles.items() if role in doubtful and name not in settled]


def _words(name: str) -> list[str]:
    """`SampleID` and `sample_id (lab)` both give sample and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\(.*\)|\[.*\]", "", name) or name)
    return re.findall(r"[^\W_]+", re.sub(r"±|\+/?-", " plus minus ", spaced).lower())
