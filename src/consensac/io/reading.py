"""Read any file of rows, choosing the reader by the file's name."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from consensac.errors import InputError, MissingExtraError
from consensac.io import arrays, kitti, las, pcd, ply, text, workbook
from consensac.io.output import StrPath
from consensac.io.table import Table

STANDARD_INPUT = "-"

BINARY_READERS: dict[str, Callable[[Path], Table]] = {
    ".npy": lambda path: arrays.read_arrays(str(path), path),
    ".npz": lambda path: arrays.read_arrays(str(path), path),
    ".ply": ply.read_ply,
    ".pcd": pcd.read_pcd,
    ".bin": kitti.read_kitti,
    ".las": las.read_las,
    ".laz": las.read_las,
}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TEXT_CLOUD_SUFFIXES = (".xyz", ".pts")
UNREAD_SUFFIXES = (".xls", ".ods", ".numbers", ".parquet", ".mat", ".json", ".pkl", ".gz", ".bz2", ".xz", ".zip")


def read_table(path: StrPath, *, decimal: str | None = None, sheet: str | None = None) -> Table:
    """Read a table, an array or a point cloud; `-` is standard input.

    `decimal` is `"."` or `","` for a file that leaves it in doubt, and `sheet` names a workbook's sheet.
    A file that cannot be understood raises `InputError`, which names the file, the row and the cause.

    PCD files of versions .5 to .7 are read, in ASCII, binary and compressed form. A field with a `COUNT` over 1 gives
    the columns `name__0000`, `name__0001` and so on.
    """
    file, suffix = Path(path), Path(path).suffix.lower()
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark is '.' or ',', not {decimal!r}")
    if sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: only a workbook has sheets")
    if decimal is not None and suffix in BINARY_READERS:
        raise InputError(f"{path}: only a text table or a workbook has a decimal mark")
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{path}: cannot read {suffix} files; save the data as .csv, .xlsx or .npy")

    if suffix in WORKBOOK_SUFFIXES:
        with _damage_reported(path, suffix):
            return workbook.read_workbook(file, sheet, decimal)
    if suffix in BINARY_READERS:
        with _damage_reported(path, suffix):
            return BINARY_READERS[suffix](file)

    read = text.read_xyz if suffix in TEXT_CLOUD_SUFFIXES else text.read_text
    if str(path) == STANDARD_INPUT:
        source, content = "standard input", sys.stdin.buffer.read()
    elif file.is_file():
        return read(str(path), file, decimal)
    else:
        source, content = str(path), file.read_bytes()  # A pipe can be read only once.
    if content.startswith(arrays.MAGIC_NUMBERS):
        with _damage_reported(source, "NumPy"):
            return arrays.read_arrays(source, io.BytesIO(content))
    return read(source, content, decimal)


@contextmanager
def _damage_reported(source: StrPath, kind: str) -> Iterator[None]:
    """The libraries raise almost anything for a damaged file, and none of it names the file."""
    try:
        yield
    except (InputError, MissingExtraError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        if "pickle" in cause:
            cause = "it holds Python objects or something else that is not an array of numbers"
        raise InputError(f"{source}: not a readable {kind} file: {cause}") from error
