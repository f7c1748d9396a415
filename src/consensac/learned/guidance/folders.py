"""Read training pairs from folders of match files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from consensac.errors import InputError
from consensac.io.matches import read_matches
from consensac.learned.guidance.pairs import Pair, checked_array, checked_pair
from consensac.public import public

SUFFIXES = (".npz", ".npy", ".csv", ".tsv", ".xlsx")


def match_files(folder: str | Path) -> list[Path]:
    """The match files in a folder, in the order of their names."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder")
    visible = (path for path in Path(folder).iterdir() if not path.name.startswith((".", "~$")))
    files = sorted(path for path in visible if path.suffix.lower() in SUFFIXES)
    if not files:
        raise InputError(f"{folder} has no match files ({', '.join(SUFFIXES)})")
    return files


@public
def read_pair(path: str | Path, threshold: float = 1.0) -> Pair:
    """One file's matches. An `.npz` may add `K1` and `K2`, and as the truth `R` and `t`, or `F`."""
    matches = read_matches(path)
    known = matches.arrays
    try:
        pair = checked_pair(matches.x1, matches.x2, matches.ratio, known.get("K1"), known.get("K2"))
        shapes = {"R": (3, 3), "t": (3,), "F": (3, 3)}
        truth = {name: checked_array(name, np.squeeze(known[name]), shapes[name]) for name in shapes if name in known}
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return replace(pair, R=truth.get("R"), t=truth.get("t"), F=truth.get("F"), threshold=threshold, name=str(path))
