"""`consensac shapes`: its options. `shapes_file` does the work."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli.options import AsJson, Columns, Decimal, Normals, Seed, Sheet, Text, TimeLimit, option


def shapes(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A point cloud or a table; - is standard input.")],
    json: AsJson = False,
    table: Annotated[Path | None, option("Write a row for each shape, as CSV, TSV or Excel.", "FILE")] = None,
    cloud: Annotated[Path | None, option("Write the points with their labels, coloured by shape.", "FILE")] = None,
    labels: Annotated[Path | None, option("Write every row as it was, with its label; 0 is none.", "FILE")] = None,
    plot: Annotated[Path | None, option("Draw a plan, an elevation and an oblique view.", "PICTURE")] = None,
    up: Annotated[Text, option("For --plot: the upward direction (0,0,1).", "X,Y,Z")] = None,
    columns: Columns = None,
    normals: Normals = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    kinds: Annotated[Text, option("Some of plane, cylinder, sphere and cone; all by default.", "A,B,...")] = None,
    noise: Annotated[float | None, option("The points' standard deviation; estimated if not given.")] = None,
    max_gap: Annotated[float | None, option("The longest step within a shape; estimated if not given.")] = None,
    max_angle: Annotated[float | None, option("How far a normal may turn from its shape's (30).", "DEGREES")] = None,
    min_points: Annotated[int | None, option("The fewest points that make a shape (50).")] = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
) -> None:
    """Split a scan into its planes, cylinders, spheres and cones.

    The exit status is 0 if there is a shape, 1 if there is none and 2 for a wrong call.
    """
    options = dict(locals())
    from consensac.cli.shapes_file import ShapesRequest, split_file

    raise typer.Exit(split_file(ShapesRequest(**options)))
