"""The work of `consensac shapes`: read a scan, split it, write the outputs and report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from consensac.cli import NO_MODEL
from consensac.cli.fit_files import plan_outputs
from consensac.cli.options import given
from consensac.cli.problem import stored_normals
from consensac.cli.request import parse_numbers, parse_tilt
from consensac.cli.shapes_report import headline, shape_table, shapes_record, summary
from consensac.errors import InputError
from consensac.io.clouds import AXES, CHANNELS
from consensac.io.output import check_suffix
from consensac.io.reading import read_table
from consensac.io.results import to_json
from consensac.io.table import Table
from consensac.io.usual_names import NORMALS, POINTS_3D
from consensac.io.writing import write_table
from consensac.plots.scans import label_colours, save_shapes_picture
from consensac.scans.clock import Progress
from consensac.scans.finding import find_shapes
from consensac.scans.results import Shapes

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class ShapesRequest:
    """The command's arguments as typed. `None` leaves a choice to the library."""

    file: str
    json: bool
    table: Path | None
    cloud: Path | None
    labels: Path | None
    plot: Path | None
    up: str | None
    columns: str | None
    normals: str | None
    decimal: str | None
    sheet: str | None
    kinds: str | None
    noise: float | None
    max_gap: float | None
    max_angle: float | None
    min_points: int | None
    time_limit: float | None
    seed: int | None

    def keywords(self) -> dict[str, Any]:
        """Those of `find_shapes`, where they were given."""
        kinds = None if self.kinds is None else self.kinds.replace(",", " ").split()
        as_typed = {name: getattr(self, name) for name in ("noise", "max_gap", "min_points", "time_limit", "seed")}
        return given(kinds=kinds, max_angle=None if self.max_angle is None else parse_tilt(self.max_angle), **as_typed)

    def upward(self) -> np.ndarray:
        if self.up is not None and not self.plot:
            raise InputError("--up is for --plot")
        up = np.array([0, 0, 1.0] if self.up is None else parse_numbers("up", self.up, (3,)))
        if not 0 < np.linalg.norm(up) < np.inf:
            raise InputError(f"--up must be a direction of three finite numbers, not all zero, not {self.up!r}")
        return up


def split_file(request: ShapesRequest) -> int:
    """Carry out the request, and return the exit status."""
    keywords, up = request.keywords(), request.upward()
    find_shapes(np.empty((0, 3)), **keywords)  # A wrong option is told before a long file is read.
    if request.table:
        check_suffix(request.table, _TABLE_SUFFIXES)
    wanted = given(table=request.table, cloud=request.cloud, labels=request.labels, plot=request.plot)
    (outputs,) = plan_outputs(wanted, [request.file])

    table = read_table(request.file, decimal=request.decimal, sheet=request.sheet)
    normals = table.choose(NORMALS, request.normals.split(",")) if request.normals else stored_normals(table)
    columns = table.choose(POINTS_3D, None if request.columns is None else request.columns.split(","), normals)
    points = table.numbers(columns)
    with _progress_bar() as progress:
        found = find_shapes(points, normals=table.numbers(normals) if normals else None, progress=progress, **keywords)
        if request.json or request.table:
            for index, fit in enumerate(found.fits):
                progress("extents", index / len(found))
                _ = fit.extent, fit.threshold, request.json and fit.covariance
        for index, (option, path) in enumerate(outputs.items()):
            progress(f"writing {path.name}", index / len(outputs))
            if option == "plot":
                save_shapes_picture(path, points, found, up, f"{Path(table.source).name}\n{headline(found)}")
            elif option == "labels":
                write_table(path, table, {"label": found.labels})
            else:
                write_table(path, shape_table(found) if option == "table" else _coloured(table, points, found))

    if request.json:
        print(to_json({"file": request.file, "columns": columns + normals, **shapes_record(found)}))
    else:
        print(summary(found, columns + normals))
    return 0 if found else NO_MODEL


def _coloured(table: Table, points: np.ndarray, found: Shapes) -> Table:
    """The finite points, in the picture's colours."""
    finite = np.isfinite(points).all(axis=1)
    labels, palette = found.labels[finite], np.rint(255 * label_colours(len(found))).astype(np.uint8)
    columns = dict(zip(AXES + CHANNELS, [*points[finite].T, *palette[labels].T], strict=True))
    return Table.of_columns(table.source, columns | {"label": labels})


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """It shows if standard error is a terminal and the work lasts."""
    layout = "{desc:12} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=100, leave=False, disable=None, delay=0.5, miniters=0, bar_format=layout) as bar:

        def show(step: str, done: float) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update(int(100 * done) - bar.n)

        yield show
