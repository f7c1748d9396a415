"""What every reader returns, and the choice of its columns by name or number."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.io.roles import Role, doubts_about, measurements, role_of
from consensac.io.usual_names import POINTS_3D

Columns = Mapping[str, np.ndarray]

Cells = Callable[[str], Iterator[tuple[int, str]]]


@dataclass(frozen=True)
class Table:
    """The rows of a file, whatever its format."""

    source: str
    """The file, as messages call it."""
    names: tuple[str, ...]
    """Every column. One with no name in the file is `column_3`, or `unnamed_3` under a header."""
    numeric: tuple[str, ...]
    """The columns that hold numbers."""
    column: Callable[[str], np.ndarray]
    """A column in its stored type, by exact name. Raises `InputError` for a cell that is no number."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Every array of an `.npz`, whether or not it has a value for each row."""
    original: Any = None
    """What the format's library read, so that a writer can keep all that the columns leave out."""
    cells: Cells | None = None
    """For a table that was typed: a column's cells with their row numbers, and `""` for a missing value."""

    @classmethod
    def of_columns(cls, source: str, columns: Columns, **rest: Any) -> "Table":
        """A table of arrays that are already in memory."""
        numeric = tuple(name for name, values in columns.items() if values.dtype.kind in "biuf")
        return cls(source, tuple(columns), numeric, columns.__getitem__, **rest)

    def __repr__(self) -> str:
        return f"Table({self.source!r}, columns={self.names})"

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs just in case, spacing or a unit."""
        if name in self.names:
            return name
        alike = [other for other in self.names if _plain(other) == _plain(name)]
        return alike[0] if len(alike) == 1 else None

    def find_all(self, usual_names: Iterable[Sequence[str]]) -> list[str]:
        """The columns of the first list of names that the table has in full, or none."""
        for names in usual_names:
            found = [name for name in map(self.find, names) if name]
            if len(set(found)) == len(names):
                return found
        return []

    def resolve(self, column: str | int) -> str:
        """The exact name of a column given by name, or by number counting from 1."""
        wanted = str(column).strip()
        if name := self.find(wanted):
            return name
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return self.names[int(wanted) - 1]
        listing = ", ".join(f"{number} ({name})" for number, name in enumerate(self.names, 1))
        raise InputError(f"{self.source}: no single column is {wanted!r}; the columns are {listing}")

    def numbers(self, columns: Sequence[str | int]) -> np.ndarray:
        """The columns side by side, in float32 if the file stores them so and otherwise in float64."""
        names = [self.resolve(column) for column in columns]
        values = [self.column(name) for name in names]
        for name in names:
            if name not in self.numeric:
                raise InputError(f"{self.source}: column {name} holds no numbers")
        single = all(column.dtype == np.float32 for column in values)
        return np.stack(values, axis=1, dtype=np.float32 if single else np.float64)

    def choose(
        self,
        usual_names: Sequence[Sequence[str]],
        columns: Sequence[str | int] | None = None,
        reserved: Iterable[str] = (),
    ) -> list[str]:
        """The columns that hold the coordinates, where that is beyond doubt.

        They are `columns` if given; else the first list of `usual_names` that the table has; else the
        measurements, less the `reserved` ones, if there are just as many as one of those lists.
        """
        by_count = {len(names): ",".join(names) for names in reversed(usual_names)}
        needs = " or ".join(f"{count} columns ({names})" for count, names in sorted(by_count.items()))
        if columns is not None:
            chosen = self.resolve_all(columns)
            if len(chosen) not in by_count:
                raise InputError(f"{self.source}: this needs {needs}, not {len(chosen)}")
            return chosen
        if found := self.find_all(names for names in usual_names if not self._drops_depth(names)):
            return found
        roles = self.roles(reserved)
        candidates = measurements(roles)
        doubts = doubts_about(roles, candidates)
        if len(candidates) in by_count and not doubts:
            return candidates
        others = ", ".join(name for name in self.names if name not in self.numeric)
        advice = f"; the others are {others}" if others else ""
        advice += "; choose with --columns" if len(self.names) >= min(by_count) else ""
        has = (", ".join(self.numeric) or "none") + (f", where {doubts[0]}" if doubts else "")
        raise InputError(f"{self.source}: this needs {needs}, and the numeric columns are {has}{advice}")

    def resolve_all(self, columns: Sequence[str | int]) -> list[str]:
        """The exact names of several columns, which must all differ."""
        names = [self.resolve(column) for column in columns]
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"{self.source}: column {name} is chosen {count} times")
        return names

    def roles(self, reserved: Iterable[str] = ()) -> dict[str, Role]:
        """What each numeric column is for, but for the `reserved` ones."""
        roles: dict[str, Role] = {}
        taken = set(reserved)
        for name in (name for name in self.numeric if name not in taken):
            roles[name] = role_of(name, self.column, self.names, first=Role.MEASUREMENT not in roles.values())
        return roles

    def _drops_depth(self, names: Sequence[str]) -> bool:
        """Whether taking just these columns would flatten 3D points."""
        depths = {name.lower().replace("y", "z") for name in names} - {name.lower() for name in names}
        in_space = self.find_all(POINTS_3D)
        if len(names) == 2 and in_space[:2] == self.find_all([names]):
            depths.update(in_space[2:])
        return any(self.find(name) in self.numeric for name in depths)


def numeric_columns(table: Table) -> dict[str, np.ndarray]:
    """All of a table that a binary format can hold."""
    return {name: table.column(name) for name in table.numeric}


def without_booleans(values: np.ndarray) -> np.ndarray:
    """Flags as 0 and 1, which every format can hold."""
    return values.view(np.uint8) if values.dtype == bool else values


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The names, with `_2`, `_3` and so on after those that were already used."""
    used: dict[str, None] = {}
    for name in names:
        unique, copy = name, 1
        while unique in used:
            copy += 1
            unique = f"{name}_{copy}"
        used[unique] = None
    return tuple(used)


def numbered_names(count: int) -> tuple[str, ...]:
    """Names for columns that have none."""
    return tuple(f"column_{number}" for number in range(1, count + 1))


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[ _]([mck]?m|ft|px)$|[\s_.:-]", "", name).casefold() or name
