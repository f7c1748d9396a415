"""Read the laser sweeps of the KITTI data set."""

from pathlib import Path

import numpy as np

from consensac.errors import InputError
from consensac.io.clouds import fields_of
from consensac.io.table import Table

POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])


def read_kitti(path: Path) -> Table:
    """Read a Velodyne sweep: x, y, z and intensity in float32, with no header."""
    if path.stat().st_size % POINT.itemsize:
        raise InputError(f"{path}: not a KITTI sweep, whose size is a multiple of 16 bytes")
    return Table.of_columns(str(path), fields_of(np.fromfile(path, POINT)))
