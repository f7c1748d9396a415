"""A comparison as one HTML page that needs no other file and runs no script."""

import base64
import tempfile
from html import escape
from pathlib import Path

from tqdm import tqdm

from consensac.experiments.comparison import Comparison
from consensac.experiments.reports import layout
from consensac.experiments.reports.figure import save_figure
from consensac.experiments.reports.layout import Cell, Grid, Section
from consensac.io.output import StrPath, check_output, whole_file
from consensac.plots import INLIER_COLOUR
from consensac.public import public

METHODS_ACROSS = 4
STYLE = f"""
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1b1f23; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }}
h1, h2 {{ overflow-wrap: anywhere; }}
h2 {{ margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid #d0d7de; }}
h2 + p {{ margin-top: 0; }}
h2 + p, small {{ color: #57606a; }}
nav a {{ margin-right: 0.6rem; color: {INLIER_COLOUR}; }}
.row {{ display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: flex-start; overflow-x: auto; }}
.photograph {{ max-width: 45%; max-height: 9rem; margin: 0 0.4rem 0.6rem 0; }}
.plots {{ max-width: 100%; margin-top: 1rem; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
caption, th, td {{ text-align: left; padding: 0.2rem 1.2rem 0.2rem 0; white-space: nowrap; }}
thead th {{ border-bottom: 1px solid #1b1f23; }}
tbody th {{ font-weight: normal; }}
summary {{ cursor: pointer; margin: 0.5rem 0; }}
svg {{ display: block; width: 9rem; height: 2rem; fill: {INLIER_COLOUR}; background: #eef2f5; }}
"""


@public
def save_html(comparison: Comparison, path: StrPath) -> None:
    """Write the tables, plots and thumbnails as one page."""
    check_output(path, comparison.inputs)
    sections = sorted(layout.sections(comparison), key=lambda section: section.pair is not None)
    title = escape(layout.title(comparison))
    links = (f'<a href="#section-{index}">{escape(section.title)}</a>' for index, section in enumerate(sections))
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>",
        *(f"<p>{escape(paragraph)}</p>" for paragraph in layout.preface(comparison)),
        f"<nav>{' '.join(links)}</nav>" if len(sections) > 1 else "",
    ]
    for index, section in enumerate(tqdm(sections, "drawing", unit="pair", leave=False, disable=None, delay=1)):
        lines += [f'<h2 id="section-{index}">{escape(section.title)}</h2>', *_section(comparison, section)]
    with whole_file(path, comparison.inputs) as temporary:
        temporary.write_text("\n".join([*lines, "</body>\n</html>\n"]), "utf-8")


def _section(comparison: Comparison, section: Section) -> list[str]:
    pair, (main, *sweeps) = section.pair, section.grids
    lines = [f"<p>{escape(section.facts)}</p>"]
    for number, thumbnail in enumerate(pair.thumbnails if pair else [], 1):
        lines.append(f'<img class="photograph" alt="image {number}" src="{_uri("jpeg", thumbnail)}">')
    lines.append(f'<div class="row">{"".join(map(_table, main.pieces(METHODS_ACROSS)))}</div>')
    if pair:
        with tempfile.TemporaryDirectory() as folder:
            picture = Path(folder, "plots.png")
            save_figure(comparison, pair.name, picture, stability=False)
            description = "residual histograms" + " and sweeps" * bool(sweeps)
            lines.append(f'<img class="plots" alt="{description}" src="{_uri("png", picture.read_bytes())}">')
    if sweeps:
        tables = "".join(map(_table, sweeps))
        lines.append(f'<details><summary>The sweeps in numbers</summary><div class="row">{tables}</div></details>')
    return lines


def _table(grid: Grid) -> str:
    caption = f"<caption>{escape(grid.caption)}</caption>" if grid.caption else ""
    header = "".join(f"<th>{escape(heading)}</th>" for heading in grid.header)
    rows = (f"<tr><th>{escape(label)}</th>{''.join(map(_cell, cells))}</tr>\n" for label, cells in grid.rows)
    return f"<table>{caption}<thead><tr>{header}</tr></thead>\n<tbody>{''.join(rows)}</tbody></table>"


def _cell(cell: Cell) -> str:
    if not cell.bars:
        return f"<td><b>{escape(cell.lead)}</b> <small>{escape(cell.details)}</small></td>"
    outline = "".join(f"V{1 - height:.3f}h1" for height in cell.bars)
    box = f'viewBox="0 0 {len(cell.bars)} 1" preserveAspectRatio="none"'
    return f'<td><svg {box} role="img" aria-label="bar chart"><path d="M0 1{outline}V1Z"/></svg></td>'


def _uri(kind: str, picture: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
