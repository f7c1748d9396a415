"""A table of photographs and their horizons."""

from pathlib import Path

from consensac.errors import InputError
from consensac.io.reading import read_table
from consensac.io.text import SavedText


def read_labels(path: str | Path) -> list[tuple[Path, float, float]]:
    """The columns image, y_left and y_right of a text table. Images are named from the table's folder."""
    table = read_table(path)
    if not isinstance(table.original, SavedText):
        raise InputError(f"{path}: the labels must be a text table, such as a .csv file")
    column = table.names.index(table.resolve("image"))
    heights = table.numbers(["y_left", "y_right"]).tolist()
    if not heights:
        raise InputError(f"{path} lists no photos")
    names = [cells[column].strip() for _, cells in table.original.rows()]
    return [(Path(path).parent / name, left, right) for name, (left, right) in zip(names, heights, strict=True)]
