"""Read and write the Point Cloud Library's PCD files."""

import math
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from consensac.errors import InputError, require
from consensac.io.clouds import AXES, CHANNELS, as_records, fields_of, joined, standard_fields
from consensac.io.table import Columns, Table, distinct

NORMAL_NAMES = ("normal_x", "normal_y", "normal_z")
PACKED_SHIFTS = {"red": 16, "green": 8, "blue": 0, "alpha": 24}
PADDING = "_"

Header = dict[str, list[str]]


@dataclass(frozen=True)
class SavedPcd:
    """A PCD file's header, and its fields without the padding. One with a COUNT over 1 has that many columns."""

    header: Header
    fields: Columns


def read_pcd(path: Path) -> Table:
    """Read a PCD file of any version. A packed colour becomes the columns red, green and blue."""
    with path.open("rb") as file:
        header = _read_header(file)
        point, count, encoding = _point_type(header), int(header["POINTS"][0]), header["DATA"][0]
        readers = {"ascii": _read_ascii, "binary": _read_binary, "binary_compressed": _read_compressed}
        if encoding not in readers:
            raise ValueError(f"its DATA is {encoding}, and not one of {', '.join(readers)}")
        stored = readers[encoding](file, point, count) if count else fields_of(np.empty(0, point))
    fields = {name: stored[name] for name in _without_padding(point).names or ()}

    columns: dict[str, np.ndarray] = {}
    for name, values in fields.items():
        if len(values) != count:
            raise InputError(f"{path}: it holds {len(values)} points, but its header says {count}")
        if values.ndim == 2:
            columns |= {f"{name}__{index:04d}": part for index, part in enumerate(values.T)}
        elif name in ("rgb", "rgba") and values.itemsize == 4:
            channels = values[:, None].view(np.uint8)
            columns |= {channel: channels[:, PACKED_SHIFTS[channel] // 8] for channel in [*PACKED_SHIFTS][: len(name)]}
        else:
            columns[name] = values
    return Table.of_columns(str(path), columns, original=SavedPcd(header, fields))


def write_pcd(path: Path, table: Table, added: Columns) -> None:
    """Write binary PCD. A PCD input keeps its grid, its viewpoint and the types of its fields."""
    saved = table.original if isinstance(table.original, SavedPcd) else None
    fields = joined(saved.fields if saved else _new_fields(table), added)
    records, kept = as_records(fields), saved.header if saved else {}
    header: dict[str, list] = {
        "VERSION": ["0.7"],
        "FIELDS": list(fields),
        "SIZE": [values.itemsize for values in fields.values()],
        "TYPE": [values.dtype.kind.upper() for values in fields.values()],
        "COUNT": [math.prod(values.shape[1:]) for values in fields.values()],
        "WIDTH": kept.get("WIDTH", [len(records)]),
        "HEIGHT": kept.get("HEIGHT", [1]),
        "VIEWPOINT": kept.get("VIEWPOINT", [0, 0, 0, 1, 0, 0, 0]),
        "POINTS": [len(records)],
        "DATA": ["binary"],
    }
    with path.open("wb") as file:
        file.writelines(f"{key} {' '.join(map(str, words))}\n".encode() for key, words in header.items())
        file.write(records.tobytes())


def _read_header(file: BinaryIO) -> Header:
    """The words of each entry. Those that versions .5 and .6 may leave out get PCL's defaults."""
    header: Header = {}
    for line in file:
        key, *words = line.decode("utf-8-sig", "replace").split() or [""]
        if words:
            header["FIELDS" if key == "COLUMNS" else key] = words
        if key == "DATA":
            break
    if "WIDTH" in header:
        header.setdefault("POINTS", [str(int(header["WIDTH"][0]) * int(header.get("HEIGHT", ["1"])[0]))])
    if missing := [key for key in ("FIELDS", "POINTS", "DATA") if key not in header]:
        raise ValueError(f"its header has no {' and no '.join(missing)}")
    for key, default in {"SIZE": "4", "TYPE": "F", "COUNT": "1"}.items():
        if len(header.setdefault(key, [default] * len(header["FIELDS"]))) != len(header["FIELDS"]):
            raise ValueError(f"its header has {len(header['FIELDS'])} FIELDS, but {key} has {len(header[key])} entries")
    return header


def _point_type(header: Header) -> np.dtype:
    """One point's record. Padding may occur several times, so it is named `_ 1`, `_ 2` and so on."""
    names = distinct(f"{PADDING} {at}" if name == PADDING else name for at, name in enumerate(header["FIELDS"]))
    fields = []
    for name, kind, size, count in zip(names, header["TYPE"], header["SIZE"], header["COUNT"], strict=True):
        if kind.upper() not in ("F", "I", "U"):
            raise ValueError(f"the TYPE of {name} is {kind}, and not one of F, I, U")
        if int(count):
            fields.append((name, f"<{kind.lower()}{size}", (int(count),) if int(count) > 1 else ()))
    return np.dtype(fields)


def _without_padding(point: np.dtype) -> np.dtype:
    return np.dtype([(name, point[name]) for name in point.names or () if not name.startswith(f"{PADDING} ")])


def _read_ascii(file: BinaryIO, point: np.dtype, count: int) -> Columns:
    # An integer may be written as 1.0 or nan, which PCL reads as 1 and 0. A double holds any but the longest.
    names = point.names or ()
    wide = [(name, point[name].base if point[name].base.itemsize == 8 else "f8", point[name].shape) for name in names]
    fields = fields_of(np.loadtxt(file, wide, ndmin=1))
    for name in _without_padding(point).names or ():
        stored = point[name].base
        values = fields[name] if stored.kind == "f" else np.nan_to_num(fields[name])
        with np.errstate(invalid="ignore"):
            fields[name] = values.astype(stored)
        if stored.kind != "f" and not np.array_equal(fields[name], values):
            raise ValueError(f"{name} holds {values[fields[name] != values][0]:g}, which its TYPE and SIZE cannot")
    return fields


def _read_binary(file: BinaryIO, point: np.dtype, count: int) -> Columns:
    content = file.read()  # PCL may fill the file up to a whole page of memory.
    return fields_of(np.frombuffer(content, point, min(count, len(content) // point.itemsize)))


def _read_compressed(file: BinaryIO, point: np.dtype, count: int) -> Columns:
    """The fields follow one another, and within a field each point's values stay together."""
    packed_size, size = struct.unpack("<II", file.read(8))
    if size != count * point.itemsize:  # PCL leaves the padding out, and other writers keep it.
        point = _without_padding(point)
    packed = file.read(packed_size)
    content = require("lzf", "clouds").decompress(packed, size) if len(packed) == packed_size else None
    if content is None or len(content) != count * point.itemsize:
        raise ValueError(f"its compressed data do not hold the {count} points of its header")
    places = (point.fields or {}).items()
    return {name: np.frombuffer(content, kind, count, count * offset) for name, (kind, offset, *_) in places}


def _new_fields(table: Table) -> Columns:
    """Another format's columns as PCL's point types have them: floats, and a colour packed into one of those."""
    standard, others = standard_fields(table, NORMAL_NAMES, colour_bits=8)
    if AXES[0] in standard:
        fit = _floats_suffice(np.stack([standard[axis] for axis in AXES], dtype=np.float64))
        standard |= {axis: standard[axis].astype(np.float32 if fit else np.float64) for axis in AXES}
        if not fit:
            warnings.warn(
                f"the coordinates of {table.source} are written as doubles, since floats would lose their precision; "
                "Open3D and PCL's usual point types cannot read such a PCD file, so write a .ply or .las for those",
                stacklevel=4,
            )
    standard |= {name: standard[name].astype(np.float32) for name in NORMAL_NAMES if name in standard}
    if CHANNELS[0] in standard:
        shifted = [standard.pop(channel).astype(np.uint32) << PACKED_SHIFTS[channel] for channel in CHANNELS]
        standard["rgb"] = np.bitwise_or.reduce(shifted).view(np.float32)
    return joined(standard, others)


def _floats_suffice(axes: np.ndarray) -> bool:
    """Whether float32 keeps every decimal of the coordinates, or all that can be more than a computation's noise."""
    axes = axes[:, np.isfinite(axes).all(axis=0)]
    if not axes.size:
        return True
    with np.errstate(over="ignore"):
        errors = np.abs(axes.astype(np.float32) - axes).max(axis=1)
    # The middle axis gives the size both of a flat cloud and of one in degrees with heights in metres.
    size = np.median(np.ptp(np.percentile(axes, [5, 95], axis=1), axis=0))
    negligible = min(1e-6 * size, 0.5e-4)
    for values, error in zip(axes, errors, strict=True):
        if error == np.inf:
            return False
        if error > negligible:
            finest_step = 10 ** np.ceil(np.log10(2 * error))
            steps = values / finest_step
            if finest_step > 1 or np.abs(steps - np.rint(steps)).max() > 1e-3:
                return False
    return True
