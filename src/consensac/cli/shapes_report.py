"""The shapes of a scan as JSON, as a table and as a summary for people."""

import math
from typing import Any

import numpy as np

from consensac.cli.outcome import input_lines, labelled
from consensac.io.table import Table
from consensac.scans.results import ShapeFit, Shapes

_LISTED = 30  # shapes in the summary, which should fit on a screen
_COLUMNS = (
    *("label", "kind", "points", "sigma", "x", "y", "z", "direction_x", "direction_y", "direction_z"),
    *("radius", "end_radius", "half_angle_degrees", "length", "area"),
)


def shapes_record(found: Shapes) -> dict[str, Any]:
    """The fields of the JSON result."""
    return {
        "status": "ok" if found else "no_model",
        "reason": found.reason,
        "complete": found.complete,
        "rows": len(found.labels),
        "inliers": int(np.count_nonzero(found.labels)),
        "outliers": found.outliers,
        "missing": found.missing,
        "fits": [
            {"label": label, "kind": fit.kind, "inliers": len(fit.rows)}
            | {name: getattr(fit, name) for name in ("model", "extent", "threshold", "sigma", "covariance")}
            for label, fit in enumerate(found.fits, 1)
        ],
    }


def shape_table(found: Shapes) -> Table:
    """A row for each shape, with empty cells for what its kind does not have."""
    rows = [_row(label, fit) for label, fit in enumerate(found.fits, 1)]
    return Table.of_columns("shapes", {name: np.array([row.get(name) for row in rows], object) for name in _COLUMNS})


def _row(label: int, fit: ShapeFit) -> dict[str, Any]:
    """The place is amid a plane's outline, at a sphere's centre, or at the start of an axis."""
    model: Any = fit.model
    extent: Any = fit.extent
    if fit.kind == "plane":
        place, direction, sizes = extent.centroid, model.normal.tolist(), {"area": extent.area}
    elif fit.kind == "sphere":
        place, direction, sizes = model.center, [None] * 3, {"radius": model.radius}
    else:
        place, direction = extent.start, model.direction.tolist()
        sizes = {"radius": extent.start_radius, "length": extent.length}
    if fit.kind == "cone":
        sizes |= {"end_radius": extent.end_radius, "half_angle_degrees": math.degrees(model.half_angle)}
    common = label, fit.kind, len(fit.rows), fit.sigma, *place.tolist(), *direction
    return dict(zip(_COLUMNS, common, strict=False)) | sizes


def headline(found: Shapes) -> str:
    """The result in one line."""
    if not found:
        return f"no shapes: {found.reason}"
    measured = len(found.labels) - found.missing
    explained = measured - found.outliers
    return f"{found.census}: {explained:,} of {measured:,} points ({explained / measured:.1%})"


def summary(found: Shapes, columns: list[str]) -> str:
    """All that the command prints."""
    lines = [headline(found)]
    if found:
        lines.append(f"{'label':>7}  {'kind':9}{'points':>11}{'sigma':>10}  size and direction")
        lines += [_line(_row(label, fit)) for label, fit in enumerate(found.fits[:_LISTED], 1)]
        if len(found) > _LISTED:
            lines.append(labelled("more", f"{len(found) - _LISTED:,} smaller shapes; --table and --json list them all"))
        lines.append(labelled("ended", found.reason))
    return "\n".join([*lines, *input_lines(columns, found.missing)])


def _line(row: dict[str, Any]) -> str:
    facts = [
        f"{name.replace('_', ' ')} {row[name]:.4g}" for name in _COLUMNS[_COLUMNS.index("radius") :] if name in row
    ]
    if row["kind"] != "sphere":
        direction = " ".join(f"{row[f'direction_{axis}']:z.3f}" for axis in "xyz")
        facts.append(f"{'normal' if row['kind'] == 'plane' else 'axis'} {direction}")
    return f"{row['label']:7}  {row['kind']:9}{row['points']:11,}{row['sigma']:10.3g}  {', '.join(facts)}"
