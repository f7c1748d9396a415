"""What `consensac compare` reads and writes."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

import consensac
from consensac import experiments
from consensac.cli.options import NAME
from consensac.cli.problem import make_problem
from consensac.cli.request import Request
from consensac.errors import InputError
from consensac.experiments import Comparison, Pair
from consensac.experiments.folders import Reading, find_sources
from consensac.experiments.reports.layout import printable
from consensac.experiments.reports.spreadsheet import check_spreadsheet
from consensac.experiments.sweeps import swept_values
from consensac.io.output import check_output
from consensac.io.table import Table
from consensac.plots import check_picture


def parse_sweeps(options: list[str]) -> dict[str, list[float]]:
    """From `ratio` or `threshold=1,2,4` to each setting's values."""
    sweeps: dict[str, list[float]] = {}
    for option in options:
        typed, equals, words = option.partition("=")
        name = typed.strip().replace("-", "_")
        if name in sweeps:
            raise InputError(f"--sweep {typed} is given twice")
        numbers: Any = words.split(",")
        sweeps[name] = swept_values(name, numbers if equals else None)
    return sweeps


def read_folders(folders: list[Path], request: Request, sampson: bool) -> list[Pair]:
    """The pairs, each with its own model: a file may hold its cameras."""
    if sampson and request.model != "homography":
        raise InputError(f"--sampson is not for {request.model}; it is for homography")
    sources, strays = find_sources(folders)
    if strays:
        names = printable(", ".join(path.name for path in strays[:5])) + ", ..." * (len(strays) > 5)
        print(f"consensac: left out, as neither a match file nor one of two images: {names}", file=sys.stderr)

    def interpret(table: Table) -> Reading:
        problem = make_problem(request, table)
        model = consensac.models.Homography("sampson") if sampson else problem.model
        return Reading(problem.columns, problem.arrays, model)

    return [
        source.read(interpret, request.decimal)
        for source in tqdm(sources, "reading", unit="pair", leave=False, disable=None, delay=1)
    ]


@dataclass(frozen=True)
class Reports:
    """The files that were asked for."""

    csv: Path | None
    probabilities: Path | None
    latex: Path | None
    html: Path | None
    plot: Path | None

    def check(self, pairs: list[Pair]) -> None:
        """Refuse now what would fail after the runs."""
        if self.plot and len(pairs) > 1 and NAME not in str(self.plot):
            raise InputError(f"with several pairs, --plot needs {NAME} in it, which stands for each pair's name")
        inputs = [path for pair in pairs for path in pair.files]
        checks = [(self.csv, check_spreadsheet), (self.probabilities, check_spreadsheet)]
        checks += [(self.latex, check_output), (self.html, check_output)]
        checks += [(self._picture(pair.name), check_picture) for pair in pairs]
        taken = set()
        for path, check in checks:
            if path:
                check(path, inputs)
                if path.resolve() in taken:
                    raise InputError(f"two outputs are both named {path}")
                taken.add(path.resolve())
        if self.html:
            _ = [pair.thumbnails for pair in pairs]

    def save(self, comparison: Comparison) -> None:
        for path, save in (
            (self.csv, experiments.save_csv),
            (self.probabilities, experiments.save_probabilities),
            (self.latex, experiments.save_latex),
            (self.html, experiments.save_html),
        ):
            if path:
                save(comparison, path)
        for name in comparison.pairs:
            if picture := self._picture(name):
                experiments.save_figure(comparison, name, picture)

    def _picture(self, pair: str) -> Path | None:
        return self.plot and Path(str(self.plot).replace(NAME, pair))
