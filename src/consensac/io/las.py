"""Read and write LAS and LAZ point clouds, through laspy."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from consensac.errors import InputError, require
from consensac.io.clouds import SavedCloud, field_names
from consensac.io.table import Columns, Table, distinct, numeric_columns, without_booleans

AXES = ("x", "y", "z")
MAX_NAME_LENGTH = 28  # LAS allows 32; the rest is room to tell equal names apart.


def read_las(path: Path) -> Table:
    """Read a cloud, with x, y and z scaled to the file's units. Other fields are unpacked on demand."""
    las = require("laspy", "clouds").read(path)
    if len(las.points) != las.header.point_count or path.stat().st_size < las.header.offset_to_point_data:
        raise InputError(f"{path}: the file ends before its last point")
    fields: dict[str, tuple[str, int | None]] = {axis: (axis, None) for axis in AXES}
    for dimension in list(las.point_format.dimensions)[len(AXES) :]:
        if dimension.num_elements == 1:
            fields[dimension.name] = (dimension.name, None)
        else:
            fields |= {f"{dimension.name}_{k + 1}": (dimension.name, k) for k in range(dimension.num_elements)}

    def column(name: str) -> np.ndarray:
        dimension, element = fields[name]
        values = np.asarray(las[dimension])
        return values if element is None else values[:, element]

    return Table(str(path), tuple(fields), tuple(fields), column, original=SavedCloud("las", las))


def write_las(path: Path, table: Table, added: Columns) -> None:
    """Write the new columns as extra dimensions. A LAS input keeps its header and every record."""
    laspy = require("laspy", "clouds")
    original = SavedCloud.of(table, "las")
    if original is not None:
        las, columns = laspy.LasData(copy.deepcopy(original.header), original.points.copy()), dict(added)
    else:
        columns = {**numeric_columns(table), **added}
        las = _new_cloud(laspy, table, columns)
    taken = [*AXES, *las.point_format.dimension_names]
    names = distinct([*taken, *(name[:MAX_NAME_LENGTH] for name in field_names(columns))])[len(taken) :]
    values = list(map(without_booleans, columns.values()))
    types = [column.dtype.newbyteorder("=") for column in values]
    las.add_extra_dims([laspy.ExtraBytesParams(*pair) for pair in zip(names, types, strict=True)])
    for name, column in zip(names, values, strict=True):
        las[name] = column
    las.write(path)


def _new_cloud(laspy: Any, table: Table, columns: dict[str, np.ndarray]) -> Any:
    """A cloud with the columns that LAS has a place for, which are taken out of `columns`."""
    axes = [table.find(axis) for axis in AXES]
    if not all(axis in columns for axis in axes):
        raise InputError(f"LAS needs columns named x, y and z, which {table.source} lacks: write a .csv")
    points = np.stack([columns.pop(str(axis)) for axis in axes], axis=1, dtype=np.float64)
    if not np.isfinite(points).all():
        raise InputError(f"LAS cannot hold the missing points of {table.source}: write a .ply or .pcd")
    header = laspy.LasHeader(version="1.4", point_format=7 if "red" in columns else 6)
    if len(points):
        # The finest power of ten at which each axis still fits LAS's 32-bit integers.
        header.offsets = points.min(axis=0)
        header.scales = 10.0 ** np.ceil(np.log10(np.maximum(np.ptp(points, axis=0), 1e-6) / 2e9))
    las = laspy.LasData(header)
    las.x, las.y, las.z = points.T
    for dimension in list(header.point_format.dimensions)[len(AXES) :]:
        values = columns.get(dimension.name)
        if values is None or not (dimension.name == "gps_time" or _fits(values, dimension)):
            continue
        las[dimension.name] = columns.pop(dimension.name).astype(np.asarray(las[dimension.name]).dtype)
    return las


def _fits(values: np.ndarray, dimension: Any) -> bool:
    return bool(((values >= dimension.min) & (values <= dimension.max) & (values == np.round(values))).all())
