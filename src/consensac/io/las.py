"""Read and write LAS and LAZ point clouds, through laspy."""

import copy
import io
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from consensac.errors import InputError, require
from consensac.io.clouds import AXES, CHANNELS, joined, standard_fields
from consensac.io.table import Columns, Table, distinct

MAX_NAME_LENGTH = 28  # LAS allows 32; the rest is room to tell equal names apart.
NORMAL_NAMES = ("NormalX", "NormalY", "NormalZ")  # LAS has none, and these are PDAL's.

# Records, by their user and number.
EXTRA_BYTES = ("LASF_Spec", 4)
WAVEFORMS = ("LASF_Spec", 65535)

DESCRIPTOR = struct.Struct("<2xBx32s156x")  # Of an extra dimension that has only a type and a name.
DATA_TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
MAX_EXTRA_DIMENSIONS = 0xFFFF // DESCRIPTOR.size

# Where the header holds the positions of the waveforms and of the first extended record.
WAVEFORM_POINTER, EXTENDED_POINTER = 227, 235
POINTER = struct.Struct("<Q")


@dataclass(frozen=True)
class SavedLas:
    """A cloud as laspy read it."""

    las: Any
    waveforms: bytes
    """The record that follows the points in version 1.3, which laspy leaves unread."""


def read_las(path: Path) -> Table:
    """Read a cloud, with x, y and z scaled to the file's units. Other fields are unpacked on demand."""
    laspy = require("laspy", "clouds")
    las = laspy.read(path)
    if len(las.points) != las.header.point_count or path.stat().st_size < las.header.offset_to_point_data:
        raise InputError(f"{path}: the file ends before its last point")
    las = _with_every_extra_dimension(laspy, las)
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

    waveforms = b""
    if las.header.version.minor == 3 and las.header.start_of_waveform_data_packet_record:
        with path.open("rb") as file:
            file.seek(las.header.start_of_waveform_data_packet_record)
            waveforms = file.read()
    return Table(str(path), tuple(fields), tuple(fields), column, original=SavedLas(las, waveforms))


def write_las(path: Path, table: Table, added: Columns) -> None:
    """Write the new columns as extra dimensions. A LAS input keeps its header, its records and its waveforms."""
    laspy = require("laspy", "clouds")
    if isinstance(table.original, SavedLas):
        saved, columns = table.original, joined(added)
    else:
        las, others = _new_cloud(laspy, table)
        saved, columns = SavedLas(las, b""), joined(others, added)
    las = _with_columns(laspy, saved.las, columns)
    header = las.header

    # COPC's index gives the place of each compressed chunk, which no longer holds.
    header.vlrs[:] = [record for record in header.vlrs if record.user_id != "copc"]
    extended = [record for record in header.evlrs or () if record.user_id != "copc"]
    extended.sort(key=lambda record: _kind(record) != WAVEFORMS)
    has_waveforms = bool(saved.waveforms) or WAVEFORMS in map(_kind, extended)
    header.start_of_waveform_data_packet_record = 0
    if not has_waveforms and header.global_encoding.waveform_data_packets_internal:
        header.global_encoding.waveform_data_packets_internal = False
    if header.global_encoding.waveform_data_packets_external:
        advice = "copy that file beside the output, under the output's name"
        warnings.warn(f"the waveforms of {table.source} are in a .wdp file of their own: {advice}", stacklevel=3)

    compress = path.suffix.lower() == ".laz"
    with path.open("wb+") as file:
        # Ignoring errors lets descriptions that are not ASCII be written as they were read.
        with laspy.LasWriter(file, header, compress, closefd=False, encoding_errors="ignore") as writer:
            writer.write_points(las.points)
            if extended:
                writer.write_evlrs(laspy.vlrs.vlrlist.VLRList(extended))
        if has_waveforms:
            _attach_waveforms(file, saved.waveforms)


def _kind(record: Any) -> tuple[str, int]:
    return record.user_id, record.record_id


def _with_every_extra_dimension(laspy: Any, las: Any) -> Any:
    """Some programs describe the extra dimensions in several records, of which laspy reads the first."""
    records = las.vlrs.get("ExtraBytesVlr")
    if len(records) < 2:
        return las
    point_format = laspy.PointFormat(las.point_format.id)
    for record in records:
        for dimension in record.type_of_extra_dims():
            point_format.add_extra_dimension(dimension)
    if point_format.size != las.point_format.size:
        return las
    las.header.point_format = point_format
    las.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs = _descriptors(records)
    return laspy.LasData(las.header, laspy.PackedPointRecord(las.points.array.view(point_format.dtype()), point_format))


def _descriptors(records: list[Any]) -> list[Any]:
    return [descriptor for record in records for descriptor in record.extra_bytes_structs]


def _with_columns(laspy: Any, old: Any, columns: Columns) -> Any:
    """A copy of the cloud with more extra dimensions, in which the old ones are described as they were."""
    taken = [*AXES, *old.point_format.dimension_names]
    names = distinct([*taken, *(name[:MAX_NAME_LENGTH] for name in columns)])[len(taken) :]
    types = [values.dtype.newbyteorder("=") for values in columns.values()]
    header = copy.deepcopy(old.header)
    if header.version.minor == 0:  # laspy cannot write 1.0, whose layout 1.1 shares.
        header.version = laspy.header.Version(1, 1)
    header.add_extra_dims([laspy.ExtraBytesParams(*pair) for pair in zip(names, types, strict=True)])
    points = laspy.PackedPointRecord.zeros(len(old.points), header.point_format)
    for name in old.points.array.dtype.names:
        points.array[name] = old.points.array[name]
    for name, values in zip(names, columns.values(), strict=True):
        points.array[name] = values

    # laspy's own record would lose `no_data`, and claim the first point's value as the least and the greatest.
    header.vlrs.extract("ExtraBytesVlr")
    if record := _extra_bytes_record(old, dict(zip(names, types, strict=True))):
        header.vlrs.append(laspy.VLR(*EXTRA_BYTES, "Extra Bytes Record", record))
    return laspy.LasData(header, points)


def _extra_bytes_record(old: Any, added: dict[str, np.dtype]) -> bytes:
    """The cloud's own descriptors, then one for each byte that they leave out, and one for each new column."""
    kept = _descriptors(old.vlrs.get("ExtraBytesVlr")[:1])
    unknown = old.point_format.num_extra_bytes - sum(descriptor.dtype().itemsize for descriptor in kept)
    new = [*((f"ExtraBytes_{k + 1}", np.dtype("u1")) for k in range(unknown)), *added.items()]
    if len(kept) + len(new) > MAX_EXTRA_DIMENSIONS:
        raise InputError(f"LAS holds at most {MAX_EXTRA_DIMENSIONS} columns beside its own: write a .ply or .pcd")
    described = (DESCRIPTOR.pack(DATA_TYPES.index(kind.str[1:]) + 1, name.encode()) for name, kind in new)
    return b"".join([*map(bytes, kept), *described])


def _attach_waveforms(file: BinaryIO, waveforms: bytes) -> None:
    """Point the header at the waveforms: these, or else the first extended record. laspy does neither."""
    if waveforms:
        start = POINTER.pack(file.seek(0, io.SEEK_END))
        file.write(waveforms)
    else:
        file.seek(EXTENDED_POINTER)
        start = file.read(POINTER.size)
    file.seek(WAVEFORM_POINTER)
    file.write(start)


def _new_cloud(laspy: Any, table: Table) -> tuple[Any, Columns]:
    """A cloud with the columns that LAS has a place for, and the columns that are left."""
    standard, others = standard_fields(table, NORMAL_NAMES, colour_bits=16)
    if AXES[0] not in standard:
        raise InputError(f"LAS needs columns named x, y and z, which {table.source} lacks: write a .csv")
    header = laspy.LasHeader(version="1.4", point_format=7 if CHANNELS[0] in standard else 6)
    header.global_encoding.wkt = True  # These point formats require it, with or without a coordinate system.
    columns = joined(standard, others)
    points = np.stack([columns.pop(axis) for axis in AXES], axis=1, dtype=np.float64)
    if not np.isfinite(points).all():
        raise InputError(f"LAS cannot hold the missing points of {table.source}: write a .ply or .pcd")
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

    # A return is numbered from 1, and up to its pulse's number of returns.
    if not np.all(las.return_number):
        header.global_encoding.synthetic_return_numbers = True
    las.return_number = np.maximum(las.return_number, 1)
    las.number_of_returns = np.maximum(las.number_of_returns, las.return_number)
    return las, columns


def _fits(values: np.ndarray, dimension: Any) -> bool:
    return bool(((values >= dimension.min) & (values <= dimension.max) & (values == np.round(values))).all())
