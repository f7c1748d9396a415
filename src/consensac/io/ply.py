"""Read and write PLY point clouds and meshes, through plyfile."""

from pathlib import Path

import numpy as np

from consensac.errors import InputError, require
from consensac.io.clouds import as_records, fields_of, joined, standard_fields
from consensac.io.table import Columns, Table

NORMAL_NAMES = ("nx", "ny", "nz")


def read_ply(path: Path) -> Table:
    """Read the vertices of a PLY file."""
    ply = require("plyfile", "clouds").PlyData.read(path)
    if "vertex" not in ply:
        raise InputError(f"{path}: the PLY file has no vertices")
    return Table.of_columns(str(path), fields_of(ply["vertex"].data), original=ply)


def write_ply(path: Path, table: Table, added: Columns) -> None:
    """Write binary PLY. A PLY input keeps its faces and comments."""
    plyfile = require("plyfile", "clouds")
    ply = table.original if isinstance(table.original, plyfile.PlyData) else None
    kept = standard_fields(table, NORMAL_NAMES, colour_bits=8) if ply is None else [fields_of(ply["vertex"].data)]
    columns = {name: _narrowed(name, values) for name, values in joined(*kept, added).items()}
    lists = [] if ply is None else [p for p in ply["vertex"].properties if hasattr(p, "len_dtype")]
    vertices = plyfile.PlyElement.describe(
        as_records(columns),
        "vertex",
        len_types={field.name: field.len_dtype for field in lists},
        val_types={field.name: field.val_dtype for field in lists},
    )
    if ply is None:
        plyfile.PlyData([vertices], byte_order="<").write(path)
    else:
        elements = [vertices if element.name == "vertex" else element for element in ply.elements]
        plyfile.PlyData(elements, byte_order="<", comments=ply.comments, obj_info=ply.obj_info).write(path)


def _narrowed(name: str, values: np.ndarray) -> np.ndarray:
    """PLY has no 64-bit integers."""
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return values
    for narrow in (np.int32, np.float64):
        if np.array_equal(values.astype(narrow).astype(values.dtype), values):
            return values.astype(narrow)
    raise InputError(f"PLY cannot hold the 64-bit integers of column {name}: write a .pcd or .csv")
