"""A comparison for a terminal."""

import math
import textwrap

from consensac.experiments.comparison import Comparison
from consensac.experiments.reports import layout
from consensac.experiments.reports.layout import Cell, Grid
from consensac.public import public

BLOCKS = "·▁▂▃▄▅▆▇█"
INDENT, GAP = "  ", "   "


@public
def as_text(comparison: Comparison, width: int = 120) -> str:
    """The tables as text. Those wider than `width` characters come in pieces."""
    lines = [layout.title(comparison), *(textwrap.fill(paragraph, width) for paragraph in layout.preface(comparison))]
    for section in layout.sections(comparison):
        lines += ["", f"{section.title}: {section.facts}"]
        for index, grid in enumerate(section.grids):
            lines += [""] * bool(index) + _fitted(grid, width)
    return "\n".join(lines)


def _fitted(grid: Grid, width: int) -> list[str]:
    for columns in range(len(grid.header) - 1, 0, -1):
        lines = [line for piece in grid.pieces(columns) for line in ("", *_lines(piece))][1:]
        if max(map(len, lines)) <= width:
            break
    return [INDENT + grid.caption, *lines] if grid.caption else lines


def _lines(grid: Grid) -> list[str]:
    labels, cells = zip(*grid.rows, strict=True)
    columns = [[grid.header[0], *labels]]
    for heading, column in zip(grid.header[1:], zip(*cells, strict=True), strict=True):
        lead_width = max(len(cell.lead) for cell in column)
        columns.append([heading, *(_cell(cell, lead_width) for cell in column)])
    widths = [max(map(len, column)) for column in columns]
    return [(INDENT + GAP.join(map(str.ljust, row, widths))).rstrip() for row in zip(*columns, strict=True)]


def _cell(cell: Cell, lead_width: int) -> str:
    if not cell.bars:
        return f"{cell.lead:>{lead_width}} {cell.details}".rstrip()
    repeats = layout.PROFILE_BARS // len(cell.bars)
    return "".join(BLOCKS[math.ceil(height * (len(BLOCKS) - 1))] * repeats for height in cell.bars)
