"""Read the pairs of a comparison from folders of match files and photographs."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from consensac.errors import InputError
from consensac.experiments.pair import Pair
from consensac.io import reading
from consensac.io.arrays import COORDINATE_KEYS, table_of_archive
from consensac.io.output import StrPath
from consensac.io.table import Table
from consensac.io.usual_names import MATCHES_2D
from consensac.public import public

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat"),
    *reading.BINARY_READERS,
    *reading.WORKBOOK_SUFFIXES,
    *reading.TEXT_CLOUD_SUFFIXES,
)
PAPERWORK = ("readme", "license", "licence")
IMAGE_NAME = re.compile(r"(?P<pair>.+?)[-_ ]?(?P<side>[AB])", re.DOTALL)
HELD_OUT = "gt_"


class Reading(NamedTuple):
    """How a table is fitted: the chosen columns, those as arrays, and its own model if it has one."""

    columns: list[str]
    arrays: tuple[np.ndarray, ...]
    model: Any = None


def image_matches(table: Table) -> Reading:
    columns = table.choose(MATCHES_2D)
    return Reading(columns, (table.numbers(columns[:2]), table.numbers(columns[2:])))


@dataclass(frozen=True)
class Source:
    """The files of one pair: a match file, two photographs, or both."""

    name: str
    file: Path | None
    images: tuple[Path, ...]

    def read(self, interpret: Callable[[Table], Reading] = image_matches, decimal: str | None = None) -> Pair:
        if self.file is None:
            table, max_ratio = self._match_images()
        else:
            binary = self.file.suffix.lower() in reading.BINARY_READERS
            table, max_ratio = reading.read_table(self.file, decimal=None if binary else decimal), None
        chosen, ratio = interpret(_without_extras(table)), _filled_column(table, "ratio")
        return Pair(
            self.name, chosen.arrays, _held_out(table, chosen), _stored_threshold(table),
            table.numbers([ratio])[:, 0] if ratio else None, max_ratio, chosen.model, self.images, self.file,
        )  # fmt: skip

    def _match_images(self) -> tuple[Table, float]:
        """All matches, so that a sweep can move the cut either way, and the usual cut."""
        from consensac.vision.matching import MAX_RATIO, match_features

        found = match_features(*self.images, max_ratio=1.0)
        return table_of_archive(self.name, {"x1": found.x1, "x2": found.x2, "ratio": found.ratio}), MAX_RATIO


@public
def read_pairs(*folders: StrPath) -> list[Pair]:
    """The pairs in these folders, in the order of their names.

    A pair is a match file `NAME.npz` (or `.csv`, and so on), two photographs `NAMEA.png` and `NAMEB.png` that are
    then matched, or both: the file then gives the matches, and the photographs only thumbnails. A file may hold
    held-out matches as `gt_x1` and `gt_x2`, a squared threshold as `th`, and Lowe's ratio as `ratio`.

    Photographs may also be named `NAME_A.jpg` and `NAME_B.jpg`. They are matched with a ratio cut of 0.8, which needs
    the `vision` extra. Several folders are joined by name. Subfolders, hidden files, and README and LICENSE files are
    passed over. Keep CSV reports outside the folder, or they are read as pairs.

    In a table, the held-out columns are `gt_x1`, `gt_y1`, `gt_x2` and `gt_y2`, blank below the last; for other models,
    `gt_` goes before each coordinate's name. The command also reads an `.npz`'s `K1` and `K2`, unless `--K` is given.
    """
    return [source.read() for source in find_sources(folders)[0]]


def find_sources(folders: Iterable[StrPath]) -> tuple[list[Source], list[Path]]:
    """Each pair's files, and the files that belong to no pair."""
    places = list(dict.fromkeys(map(Path, folders)))
    paths = [path for folder in places for path in _visible_files(folder)]
    roles: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        if path.suffix.lower() in TABLE_SUFFIXES:
            roles[path.stem]["file"].append(path)
        elif path.suffix.lower() not in reading.UNREAD_SUFFIXES and (image := IMAGE_NAME.fullmatch(path.stem)):
            roles[image["pair"]][image["side"]].append(path)

    sources = []
    for name in sorted(roles, key=lambda name: (name.casefold(), name)):
        found = roles[name]
        for rivals in found.values():
            if len(rivals) > 1:
                raise InputError(f"{rivals[0]} and {rivals[1]} both claim the pair {name}: rename or move one")
        images = (*found["A"], *found["B"]) if found["A"] and found["B"] else ()
        if found["file"] or images:
            sources.append(Source(name, next(iter(found["file"]), None), images))
    if not sources:
        raise InputError(
            f"no pairs in {', '.join(map(str, places))}: a pair is a match file such as NAME.npz or NAME.csv, "
            "or two images such as NAMEA.png and NAMEB.png"
        )
    used = {path for source in sources for path in (source.file, *source.images)}
    return sources, [path for path in paths if path not in used]


def _visible_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return sorted(
        path
        for path in folder.iterdir()
        if not (path.is_dir() or path.name.startswith((".", "~$")) or path.stem.lower() in PAPERWORK)
    )


def _filled_column(table: Table, name: str) -> str | None:
    """The column of this name, unless it is blank throughout."""
    found = table.find(name)
    if found is None:
        return None
    values = table.column(found)
    return None if values.dtype.kind == "f" and len(values) and np.isnan(values).all() else found


def _without_extras(table: Table) -> Table:
    """The threshold and the held-out rows must not pass for coordinates, or for a regression's predictors."""
    extras = {table.find("th"), *(table.find(HELD_OUT + name) for name in table.names)}
    return replace(table, numeric=tuple(name for name in table.numeric if name not in extras))


def _held_out(table: Table, chosen: Reading) -> tuple[np.ndarray, ...] | None:
    """The arrays or columns that are named like the coordinates, but for a prefix. Blank rows pad such columns."""
    keys = sorted({key for group in COORDINATE_KEYS for key in group if HELD_OUT + key in table.arrays})
    if keys:
        stored = table_of_archive(f"{table.source}, held out", {key: table.arrays[HELD_OUT + key] for key in keys})
        names = [stored.find(name) for name in chosen.columns]
    else:
        stored, names = table, [_filled_column(table, HELD_OUT + name) for name in chosen.columns]
    if not (keys or any(names)):
        return None
    if not all(names):
        raise InputError(f"{table.source}: the held-out points need a twin of each of {', '.join(chosen.columns)}")
    values = stored.numbers(list(filter(None, names)))
    values = values[~np.isnan(values).all(axis=1)]
    parts = np.hsplit(values, np.cumsum([math.prod(array.shape[1:]) for array in chosen.arrays[:-1]], dtype=int))
    shaped = (part.reshape(len(part), *array.shape[1:]) for part, array in zip(parts, chosen.arrays, strict=True))
    return tuple(shaped) if len(values) else None


def _stored_threshold(table: Table) -> float | None:
    column = _filled_column(table, "th")
    stored = table.arrays.get("th", table.numbers([column]) if column else np.empty(0))
    squares = np.unique(stored[~np.isnan(stored)]) if stored.dtype.kind in "iuf" else None
    if squares is None or len(squares) > 1 or not all(0 < square < math.inf for square in squares):
        raise InputError(f"{table.source}: th must be one number above zero, the square of the threshold")
    return math.sqrt(squares[0]) if len(squares) else None
