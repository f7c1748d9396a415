"""Turn a table and a request into a call of the library."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import consensac
from consensac.cli.model_table import CLOUD, CURVE_POINTS
from consensac.cli.outcome import Outcome
from consensac.cli.regressions import Regression, regression_of
from consensac.cli.request import Request
from consensac.cli.variables import regression_columns
from consensac.errors import InputError
from consensac.io.dates import holds_dates, read_days
from consensac.io.table import Table
from consensac.io.usual_names import NORMALS
from consensac.scans.missing import blank_pixels

Z_AXIS = 0.0, 0.0, 1.0


@dataclass(frozen=True)
class Problem:
    """One file's model, arrays and keywords."""

    kind: str
    model: Any
    columns: list[str]
    arrays: tuple[np.ndarray, ...]
    keywords: dict[str, Any]
    origins: dict[str, str]
    """For each column of dates, the day that it counts from."""
    ground: dict[str, Any] | None = None
    """Under `--ground`, the keywords of `find_plane` that stand in for the model."""
    regression: Regression | None = None
    sigma_column: str | None = None
    up: Any = None
    """The direction from which a plane's slope is measured."""

    @property
    def sigma(self) -> Any:
        """Each row's noise, or 1."""
        return self.keywords.get("sigma", 1.0)

    @cached_property
    def missing(self) -> np.ndarray:
        """The mask of the rows that hold no measurement."""
        finite = [np.isfinite(column) for array in self.arrays for column in np.atleast_2d(array.T)]
        return ~(np.all(finite, axis=0) & np.isfinite(self.sigma))

    def solve(self, multiple: bool) -> Outcome:
        """Find the best model, or every instance of it."""
        if self.ground:
            return Outcome.of_fit(consensac.find_plane(self.arrays[0], **self.ground, **self.keywords))
        if multiple:
            return Outcome.of_instances(consensac.find_multiple(self.model, *self.arrays, **self.keywords))
        return Outcome.of_fit(consensac.find(self.model, *self.arrays, **self.keywords))


def make_problem(request: Request, table: Table) -> Problem:
    """Choose the columns, and gather the keywords from the options and from the file."""
    entry = request.entry
    ranking = [column for column in (request.quality, request.ratio, request.weights) if column is not None]
    normals = table.choose(NORMALS, request.normals.split(",")) if request.normals else []
    sigma = None if request.sigma is None else table.resolve(request.sigma)
    reserved = [*table.resolve_all(ranking), *normals, *filter(None, [sigma])]
    wanted = None if request.columns is None else request.columns.split(",")
    if entry.rows.usual_names:
        columns = table.choose(entry.rows.usual_names, wanted, reserved)
    else:
        columns = regression_columns(table, wanted, reserved, single=entry.rows is CURVE_POINTS)
    if sigma in columns:
        raise InputError(f"{table.source}: column {sigma} cannot be both fitted and the --sigma")

    split = entry.rows.second_array or len(columns) // 2
    parts = [columns] if entry.rows.arrays == 1 else [columns[:split], columns[split:]]
    origins: dict[str, str] = {}
    arrays = tuple(_numbers(table, part, origins) for part in parts)
    if split == -1:
        arrays = (arrays[0], arrays[1][:, 0])
    if entry.rows is CLOUD:
        arrays[0][blank_pixels(arrays[0])] = np.nan
    if "normals" in entry.options and (normals := normals or stored_normals(table)):
        arrays, columns = (*arrays, table.numbers(normals)), columns + normals

    cameras = _cameras(request, table) if "K" in entry.options else {}
    keywords = request.shared_keywords | request.instance_keywords | _sampling(request, table, arrays, cameras)
    if sigma:
        keywords["sigma"] = _noise(table, sigma)
    own, regression = request.model_keywords, regression_of(request.model, columns, request.degree)
    ground, up = own if request.ground is not None else None, np.array(own.get("ground", Z_AXIS))
    model = None if ground else getattr(consensac.models, entry.model)(**own, **cameras)
    return Problem(request.model, model, columns, arrays, keywords, origins, ground, regression, sigma, up)


def _noise(table: Table, name: str) -> np.ndarray:
    sigma = table.numbers([name])[:, 0]
    if len(wrong := np.flatnonzero(sigma <= 0)):
        raise InputError(
            f"{table.source}: --sigma must be above zero, but {name} is {sigma[wrong[0]]:g} in row {wrong[0] + 1} "
            "of the data; a blank there leaves the row out"
        )
    return sigma


def _numbers(table: Table, names: list[str], origins: dict[str, str]) -> np.ndarray:
    """The columns side by side. Dates become days since the earliest, which is entered in `origins`."""
    dates = [name for name in names if holds_dates(table, name)]
    if not dates:
        return table.numbers(names)
    columns = {name: read_days(table, name) if name in dates else table.numbers([name])[:, 0] for name in names}
    for name in dates:
        first = int(np.nanmin(columns[name]) // 1) if np.isfinite(columns[name]).any() else 0
        columns[name] -= first
        origins[name] = str(np.datetime64(first, "D"))
    return np.stack(list(columns.values()), axis=1, dtype=np.float64)


def stored_normals(table: Table) -> list[str]:
    found = table.find_all(NORMALS)
    return found if found and np.nan_to_num(table.numbers(found)).any() else []  # Many scanners write zeros.


def _cameras(request: Request, table: Table) -> dict[str, Any]:
    def both(name: str) -> tuple[Any, Any]:
        """The first and the second camera's. An option for the first also replaces the file's second."""
        given, stored = request.camera_values, table.arrays
        if name in given:
            return given[name], given.get(f"{name}2")
        return stored.get(f"{name}1", stored.get(name)), given.get(f"{name}2", stored.get(f"{name}2"))

    (K1, K2), (first, second) = both("K"), both("distortion")
    if K1 is None:
        ways = "--principal-point cx,cy" if request.unknown_focal else "--K fx,fy,cx,cy or --camera MODEL,params"
        raise InputError(f"{table.source}: {request.model} needs the intrinsics: pass {ways}")
    if request.unknown_focal:  # two matrices that are equal stand for one camera
        K1, K2 = _guess(K1), None if K2 is None or np.array_equal(K1, K2) else _guess(K2)
    # A camera that is described by an option replaces the file's distortion along with its matrix.
    first, second = None if request.camera else first, None if request.camera2 else second
    if "K2" not in request.entry.options:
        return {"K": K1, "distortion": first}
    distortion = first if second is None and not request.camera2 else (first, second)
    return {"K1": K1, "K2": K2, "distortion": distortion}


def _guess(K: Any) -> Any:
    if isinstance(K, consensac.UnknownFocal):
        return K
    camera = consensac.Intrinsics.of(K)
    return consensac.UnknownFocal(camera.K[:2, 2], guess=camera.focal)


def _sampling(
    request: Request, table: Table, arrays: tuple[np.ndarray, ...], cameras: dict[str, Any]
) -> dict[str, Any]:
    def values(column: str | None) -> Any:
        return None if column is None else table.numbers([column])[:, 0]

    if request.guided:
        from consensac.learned import guide, load_guide

        ratio = values(request.ratio or table.find("ratio"))
        K1, K2, network = cameras.get("K1"), cameras.get("K2"), load_guide(request.network)
        if not (isinstance(K1, np.ndarray) and isinstance(K2, np.ndarray | None)):
            K1 = K2 = None  # the network then takes the pixels as uncalibrated
        return {"sampling_weights": guide(arrays[0], arrays[1], ratio, K1, K2, network=network)}
    if request.ratio is not None:
        return {"quality": -values(request.ratio)}
    return {"quality": values(request.quality), "sampling_weights": values(request.weights)}
