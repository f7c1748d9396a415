"""Write a file's rows again with new columns, in the format that the output's name asks for."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from consensac.io import cells, las, pcd, ply, workbook
from consensac.io.output import StrPath, check_output, check_suffix, whole_file
from consensac.io.table import Columns, Table, distinct, numeric_columns, without_booleans
from consensac.io.text import SavedText

BLOCK_ROWS = 256
MAYBE_FORMULA = re.compile(r"[=@]|[-+](?![\d.,]*$)")


def check_table(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output that `write_table` could not write. Call it before long work."""
    check_suffix(path, WRITERS)
    check_output(path, inputs)


def write_table(path: StrPath, table: Table, added: Columns | None = None, inputs: Sequence[StrPath] = ()) -> None:
    """Write every row of `table`, followed by the `added` columns, whole or not at all.

    A new column never replaces an old one: beside an existing `label` it becomes `label_2`.

    Colours are found in the columns `red green blue` or `r g b`. Their depth is read from their values, which may be
    fractions up to 1, or whole numbers up to 255 or 65,535.

    PLY
        Coordinates stay as in the input. Normals are `nx ny nz`, and colours are `red green blue` in 8 bits.
    PCD
        The output is binary. Coordinates are floats, or doubles with a warning where floats would lose digits.
        Normals are `normal_x normal_y normal_z`, and colours are packed into `rgb`.
    LAS
        Coordinates are integers at the finest scale that fits. Normals are the extra dimensions `NormalX NormalY
        NormalZ`, and colours have 16 bits. A LAS input keeps its header, records, waveforms and the descriptions of
        its extra dimensions; if the waveforms are in a `.wdp` file, a warning asks you to copy it. A COPC file loses
        its index. A new file has version 1.4 and no coordinate system, and each point is a single return unless the
        input says otherwise. A field that does not fit the standard one of its name, such as a fractional
        `intensity`, becomes the extra dimension `intensity_2`.
    """
    check_table(path, inputs)
    added = added or {}
    names = distinct([*table.names, *added])[len(table.names) :]
    with whole_file(path, inputs) as temporary:
        WRITERS[temporary.suffix.lower()](temporary, table, dict(zip(names, added.values(), strict=True)))


def _write_text(path: Path, table: Table, added: Columns) -> None:
    saved = table.original if isinstance(table.original, SavedText) else None
    delimiter = {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower(), " ")
    decimal = saved.layout.decimal if saved else "."
    if delimiter == "," and saved and (decimal == "," or saved.delimiter == ";"):
        delimiter = ";"

    def as_text(values: Sequence[Any]) -> list[str]:
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
            blank = "nan" if delimiter == " " else ""
            return [_inert("" if value is None else str(value)) or blank for value in values]
        if values.dtype == np.float32:  # Its shortest digits, not those of the nearest float64.
            texts = values.astype(str).tolist()
        else:
            texts = list(map(str, without_booleans(values).tolist()))
        return texts if decimal == "." else [text.replace(".", ",") for text in texts]

    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        if path.suffix.lower() == ".xyz":
            file.write("# ")
        writer.writerow(map(_inert, [*table.names, *added]))
        for block in _blocks(table, added):
            writer.writerows(zip(*map(as_text, block), strict=True))


def _write_workbook(path: Path, table: Table, added: Columns) -> None:
    names = [*table.names, *added]

    def as_values(name: str, values: Sequence[Any]) -> Sequence[Any]:
        if isinstance(values, np.ndarray):
            return without_booleans(values).tolist()
        if isinstance(table.original, SavedText) and name in table.numeric:
            return [_typed(cell, table.original.layout.decimal) for cell in values]
        return values

    rows = (row for block in _blocks(table, added) for row in zip(*map(as_values, names, block), strict=True))
    workbook.write_workbook(path, names, list(islice(rows, workbook.MAX_ROWS)))


def _write_npz(path: Path, table: Table, added: Columns) -> None:
    kept = table.arrays or numeric_columns(table)
    arrays = dict(zip(distinct([*kept, *added]), [*kept.values(), *added.values()], strict=True))
    with zipfile.ZipFile(path, "w") as archive:  # `np.savez` would take a column named "file" for its own.
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _blocks(table: Table, added: Columns) -> Iterator[list[Any]]:
    """Every column, some rows at a time. Cells are as they were saved, so that identifiers come out unchanged."""
    saved = table.original
    if isinstance(saved, SavedText | workbook.SavedSheet):
        rows = (row for _, row in saved.rows()) if isinstance(saved, SavedText) else iter(saved.rows)
        arrays = list(added.values())
    else:
        rows, arrays = iter(()), [*map(table.column, table.names), *added.values()]
    for start in count(0, BLOCK_ROWS):
        typed = zip(*islice(rows, BLOCK_ROWS), strict=True)
        block = [*typed, *(values[start : start + BLOCK_ROWS] for values in arrays)]
        if not any(map(len, block)):
            return
        yield block


def _inert(text: str) -> str:
    """Keep a spreadsheet from running a cell's text as a formula."""
    return f"'{text}" if MAYBE_FORMULA.match(text) and cells.is_word(text) else text


def _typed(cell: str, decimal: str) -> float | str:
    """A cell's number, unless it is an identifier that would lose a digit or a leading zero."""
    if cell.isdecimal() and (len(cell) > 15 or (len(cell) > 1 and cell.startswith("0"))):
        return cell
    try:
        return cells.read_number(decimal, cell)
    except ValueError:
        return cell


WRITERS: dict[str, Callable[[Path, Table, Columns], None]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xyz"), _write_text),
    ".xlsx": _write_workbook,
    ".npz": _write_npz,
    ".ply": ply.write_ply,
    ".pcd": pcd.write_pcd,
    ".las": las.write_las,
    ".laz": las.write_las,
}
