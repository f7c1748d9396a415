"""A comparison as a LaTeX document. Its tables, with their small plots, need no package and no other file."""

import unicodedata

from consensac.experiments.comparison import Comparison
from consensac.experiments.reports import layout
from consensac.experiments.reports.layout import Cell, Grid
from consensac.io.output import StrPath, whole_file
from consensac.public import public

METHODS_ACROSS, MEANS_ACROSS = 3, 5
PLOT_WIDTH, PLOT_HEIGHT = 60, 14  # points
ESCAPES = str.maketrans(
    {
        **{special: "\\" + special for special in "#$%&_{}"},
        # Braces break ligatures such as -- and !`, and keep a row's first [ or * from the \\ before it.
        **{special: "{" + special + "}" for special in "[]*"},
        "-": "-{}",
        ",": ",{}",
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
    }
)
PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage[margin=15mm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\raggedright"""
# pdfLaTeX stops at a character that it has no glyph for, so such a one is shown by its code.
STAND_IN = (
    r"\ifdefined\DeclareUnicodeCharacter\ifcsname u8:\detokenize{%s}\endcsname\else"
    r"\DeclareUnicodeCharacter{%04X}{[U+%04X]}\fi\fi"
)


@public
def save_latex(comparison: Comparison, path: StrPath) -> None:
    """Write a whole document, from which any `tabular` can be copied into a paper.

    The paper must use T1 fonts. pdfLaTeX prints a character that it lacks as `[U+4EAC]`.
    """
    body = [rf"\section*{{{escape(layout.title(comparison))}}}", *map(escape, layout.preface(comparison))]
    for section in layout.sections(comparison):
        body.append(rf"\subsection*{{{escape(section.title)}}}" + f"\n{section.facts}\\nopagebreak")
        for grid in section.grids:
            body += map(_tabular, grid.pieces(MEANS_ACROSS if grid.caption else METHODS_ACROSS))
    text = "\n\n".join(body)
    stand_ins = [STAND_IN % (c, ord(c), ord(c)) for c in sorted(set(text)) if not c.isascii()]
    with whole_file(path, comparison.inputs) as temporary:
        lines = [PREAMBLE, *stand_ins, r"\begin{document}", text, r"\end{document}", ""]
        temporary.write_text("\n".join(lines), "utf-8")


def escape(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return unicodedata.normalize("NFC", text).translate(ESCAPES)


def _tabular(grid: Grid) -> str:
    columns = len(grid.header)
    caption = [rf"\multicolumn{{{columns}}}{{l}}{{{escape(grid.caption)}}} \\"] if grid.caption else []
    rows = [" & ".join([escape(label), *map(_cell, cells)]) + r" \\" for label, cells in grid.rows]
    header = " & ".join(map(escape, grid.header)) + r" \\ \hline"
    start = rf"{{\footnotesize\begin{{tabular}}{{{'l' * columns}}}"
    return "\n".join([start, *caption, r"\hline", header, *rows, r"\hline", r"\end{tabular}}"])


def _cell(cell: Cell) -> str:
    if not cell.bars:
        return rf"\textbf{{{cell.lead}}} {escape(cell.details)}".rstrip()
    width = PLOT_WIDTH / len(cell.bars)
    bars = "".join(rf"\rule{{{width:g}pt}}{{{0.2 + PLOT_HEIGHT * height:.1f}pt}}" for height in cell.bars)
    return rf"\rule{{0pt}}{{{PLOT_HEIGHT + 3}pt}}{bars}"
