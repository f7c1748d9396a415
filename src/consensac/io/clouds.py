"""Read and write PLY, PCD and KITTI point clouds, keeping the fields that a fit does not use."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from consensac.errors import InputError, require
from consensac.io.table import Columns, Table, distinct, numeric_columns, without_booleans

KITTI_POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
PACKED_CHANNELS = {"red": 16, "green": 8, "blue": 0, "alpha": 24}


@dataclass(frozen=True)
class SavedCloud:
    """A cloud as its library read it."""

    format: str
    cloud: Any

    @staticmethod
    def of(table: Table, format: str) -> Any:
        """The library's own object if the table came from this format, and otherwise `None`."""
        saved = table.original
        return saved.cloud if isinstance(saved, SavedCloud) and saved.format == format else None


def read_kitti(path: Path) -> Table:
    """Read a Velodyne sweep: x, y, z and intensity in float32, with no header."""
    if path.stat().st_size % KITTI_POINT.itemsize:
        raise InputError(f"{path}: not a KITTI sweep, whose size is a multiple of 16 bytes")
    return Table.of_columns(str(path), _fields(np.fromfile(path, KITTI_POINT)))


def read_ply(path: Path) -> Table:
    """Read the vertices of a PLY file."""
    ply = require("plyfile", "clouds").PlyData.read(path)
    if "vertex" not in ply:
        raise InputError(f"{path}: the PLY file has no vertices")
    return Table.of_columns(str(path), _fields(ply["vertex"].data), original=SavedCloud("ply", ply))


def write_ply(path: Path, table: Table, added: Columns) -> None:
    """Write binary PLY. A PLY input keeps its faces and comments."""
    plyfile = require("plyfile", "clouds")
    ply = SavedCloud.of(table, "ply")
    kept = _fields(ply["vertex"].data) if ply is not None else numeric_columns(table)
    columns = {name: _narrowed(name, values) for name, values in {**kept, **added}.items()}
    lists = [] if ply is None else [p for p in ply["vertex"].properties if hasattr(p, "len_dtype")]
    vertices = plyfile.PlyElement.describe(
        _records(columns),
        "vertex",
        len_types={field.name: field.len_dtype for field in lists},
        val_types={field.name: field.val_dtype for field in lists},
    )
    if ply is None:
        plyfile.PlyData([vertices], byte_order="<").write(path)
    else:
        elements = [vertices if element.name == "vertex" else element for element in ply.elements]
        plyfile.PlyData(elements, byte_order="<", comments=ply.comments, obj_info=ply.obj_info).write(path)


def read_pcd(path: Path) -> Table:
    """Read a Point Cloud Library file. A packed colour becomes the columns red, green and blue."""
    cloud = require("pypcd4", "clouds").PointCloud.from_path(path)
    cloud.pc_data = np.atleast_1d(cloud.pc_data)
    if len(cloud.pc_data) != cloud.metadata.points:
        raise InputError(f"{path}: it holds {len(cloud.pc_data)} of its {cloud.metadata.points} points")
    columns = {}
    for name, values in _fields(cloud.pc_data).items():
        if name in ("rgb", "rgba") and values.itemsize == 4:
            channels = values[:, None].view(np.uint8)
            for channel, shift in list(PACKED_CHANNELS.items())[: len(name)]:
                columns[channel] = channels[:, shift // 8]
        elif not name.startswith("#"):  # pypcd4's name for padding
            columns[name] = values
    return Table.of_columns(str(path), columns, original=SavedCloud("pcd", cloud))


def write_pcd(path: Path, table: Table, added: Columns) -> None:
    """Write binary PCD. A PCD input keeps its grid, viewpoint and packed colours."""
    pypcd4 = require("pypcd4", "clouds")
    cloud = SavedCloud.of(table, "pcd")
    records = _records(added if cloud is not None else {**numeric_columns(table), **added})
    new = pypcd4.PointCloud.from_points(
        list(_fields(records).values()),
        records.dtype.names,
        [values.dtype for values in _fields(records).values()],
    )
    if cloud is not None:
        parts = ("fields", "size", "type", "count")
        joined = {part: (*getattr(cloud.metadata, part), *getattr(new.metadata, part)) for part in parts}
        values = [*_fields(cloud.pc_data).values(), *_fields(records).values()]
        new = pypcd4.PointCloud(cloud.metadata.derive(**joined), np.rec.fromarrays(values))
    new.save(path, encoding=pypcd4.Encoding.BINARY)


def field_names(columns: Columns) -> tuple[str, ...]:
    """The columns' names as the headers of cloud formats allow them: one ASCII word each."""
    return distinct(re.sub(r"\W", "_", name, flags=re.ASCII) for name in columns)


def _fields(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or ()}


def _records(columns: Columns) -> np.ndarray:
    values = list(map(without_booleans, columns.values()))
    types = [column.dtype.newbyteorder("=") for column in values]
    return np.rec.fromarrays(values, dtype=list(zip(field_names(columns), types, strict=True)))


def _narrowed(name: str, values: np.ndarray) -> np.ndarray:
    """PLY has no 64-bit integers."""
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return values
    for narrow in (np.int32, np.float64):
        if np.array_equal(values.astype(narrow).astype(values.dtype), values):
            return values.astype(narrow)
    raise InputError(f"PLY cannot hold the 64-bit integers of column {name}: write a .pcd or .csv")
