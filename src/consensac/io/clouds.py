"""What the point cloud formats share: coordinates, normals and colours, which each stores in its own way."""

import re
from collections.abc import Sequence

import numpy as np

from consensac.io.table import Columns, Table, distinct, numbered_names, numeric_columns, without_booleans
from consensac.io.usual_names import COLOURS, NORMALS, POINTS_3D

AXES = ("x", "y", "z")
CHANNELS = ("red", "green", "blue")


def standard_fields(
    table: Table, normal_names: Sequence[str], colour_bits: int
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """A table's coordinates, normals and colours under one format's names, and then its other numeric columns."""
    others = numeric_columns(table)

    def fields(names: Sequence[str], found: list[str]) -> dict[str, np.ndarray]:
        taken = found if set(found) <= others.keys() else []
        return {name: others.pop(column) for name, column in zip(names, taken, strict=False)}

    nameless = list(table.names) if table.names == numbered_names(len(AXES)) else []
    standard = fields(AXES, table.find_all(POINTS_3D) or nameless) | fields(normal_names, table.find_all(NORMALS))
    channels = table.find_all(COLOURS)
    if channels and set(channels) <= others.keys():
        colours = _colours(np.stack([others[name] for name in channels]), colour_bits)
        if colours is not None:
            standard |= dict(zip(fields(CHANNELS, channels), colours, strict=True))
    return standard, others


def joined(*parts: Columns) -> dict[str, np.ndarray]:
    """All the columns as the formats allow them: no booleans or half floats, and distinct names of one ASCII word."""
    names = distinct(re.sub(r"[^\w.-]", "_", name, flags=re.ASCII) for part in parts for name in part)
    columns = (without_booleans(values) for part in parts for values in part.values())
    widened = (values.astype(np.float32) if values.dtype == np.float16 else values for values in columns)
    return dict(zip(names, widened, strict=True))


def fields_of(records: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of a structured array."""
    return {name: records[name] for name in records.dtype.names or ()}


def as_records(columns: Columns) -> np.ndarray:
    """The columns as a little-endian structured array."""
    types = [(name, values.dtype.newbyteorder("<"), values.shape[1:]) for name, values in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype=types)


def _colours(values: np.ndarray, bits: int) -> np.ndarray | None:
    """Colours in 8 or 16 bits, or `None` for values that are no colours.

    The depth is read from the values and not from their type, since many LAS files hold 8 bits in their 16.
    """
    brightest = values.max(initial=0)
    if not (values.min(initial=0) >= 0 and brightest < 2**16):
        return None
    if values.dtype.kind == "f" and brightest <= 1:
        return np.rint(values.astype(np.float64) * (2**bits - 1)).astype(f"u{bits // 8}")
    whole = values.astype(np.uint16)
    if not np.array_equal(whole, values):
        return None
    deep = whole << 8 if brightest < 2**8 else whole
    return (deep >> (16 - bits)).astype(f"u{bits // 8}")
