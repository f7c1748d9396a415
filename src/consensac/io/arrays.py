"""Read NumPy's `.npy` and `.npz` files as tables. Pickles are never loaded."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from consensac.errors import InputError
from consensac.io.table import Table, distinct, numbered_names

MAGIC_NUMBERS = (b"\x93NUMPY", b"PK\x03\x04")

FIRST, SECOND, POINT = ("x1", "y1", "z1"), ("x2", "y2", "z2"), ("x", "y", "z")

# The arrays that hold coordinates, and the names that their columns get.
COORDINATE_KEYS: tuple[dict[str, tuple[str, ...]], ...] = (
    {"x1": FIRST, "x2": SECOND},
    {"src": FIRST, "dst": SECOND},
    {"x": ("u", "v"), "X": POINT},
    {"points": POINT, "normals": ("nx", "ny", "nz")},
    {"points": POINT},
    {"X": (), "y": ()},
)

# Arrays about the whole problem, which may have as many rows as the data by coincidence.
WHOLE_PROBLEM_KEYS = ("K", "K1", "K2", "R", "t", "T", "H", "F", "E", "size1", "size2")
WHOLE_PROBLEM_PREFIXES = ("gt_", "distortion", "format_version")


def read_arrays(source: str, file: Path | IO[bytes]) -> Table:
    """Read one array of rows, or an archive in which several arrays have a value for each row."""
    loaded = np.load(file, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return Table.of_columns(source, _columns_of_array(source, loaded))
    with loaded:
        arrays = {key: np.asarray(loaded[key]) for key in loaded.files}
    return table_of_archive(source, arrays)


def table_of_archive(source: str, arrays: Mapping[str, np.ndarray]) -> Table:
    """Named arrays as a table: those with a value for each row become its columns."""
    return Table.of_columns(source, _columns_of_archive(source, arrays), arrays=arrays)


def _columns_of_array(source: str, array: np.ndarray) -> dict[str, np.ndarray]:
    if array.dtype.names and array.ndim == 1:
        return {name: array[name] for name in array.dtype.names if array[name].ndim == 1}
    if array.ndim != 2 and array.shape[1:-1] not in ((1,), (2,)):
        raise InputError(f"{source}: expected an array of rows and columns, not one of shape {array.shape}")
    columns = _split(array)
    return dict(zip(numbered_names(len(columns)), columns, strict=True))


def _columns_of_archive(source: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    per_row = {
        key: array
        for key, array in arrays.items()
        if 1 <= array.ndim <= 3 and key not in WHOLE_PROBLEM_KEYS and not key.startswith(WHOLE_PROBLEM_PREFIXES)
    }
    if not per_row:
        raise InputError(f"{source}: none of its arrays ({', '.join(arrays)}) holds rows of data")
    known = next((keys for keys in COORDINATE_KEYS if keys.keys() <= per_row.keys()), {})
    lengths = {key: len(per_row[key]) for key in known}
    if len(set(lengths.values())) > 1:
        counts = " but ".join(f"{key} has {length} rows" for key, length in lengths.items())
        raise InputError(f"{source}: {counts}")
    rows = max(lengths.values() or map(len, per_row.values()))

    names: list[str] = []
    columns: list[np.ndarray] = []
    for key in dict.fromkeys([*known, *per_row]):
        if len(per_row[key]) != rows:
            continue
        parts = _split(per_row[key])
        columns += parts
        if len(parts) == 1:
            names.append(key)
        elif len(parts) <= len(known.get(key, ())):
            names += known[key][: len(parts)]
        else:
            names += [f"{key}_{number}" for number in range(1, len(parts) + 1)]
    return dict(zip(distinct(names), columns, strict=True))


def _split(array: np.ndarray) -> list[np.ndarray]:
    return list(array.reshape(len(array), int(np.prod(array.shape[1:]))).T)
