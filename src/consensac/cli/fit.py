"""`consensac fit`: its options. `fit_files` does the work."""

from pathlib import Path
from typing import Annotated, Any

import typer

from consensac.cli.model_table import MODELS


def _option(description: str, metavar: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, help=description, metavar=metavar, show_default=False)


Text = str | None


def fit(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=f"One of: {', '.join(MODELS)}.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Tables, arrays or point clouds; - is standard input."),
    ] = None,
    multiple: Annotated[bool, _option("Find every instance of the model.", None, "--multiple")] = False,
    json: Annotated[bool, _option("Print JSON. Several files always do, a line each.", None, "--json")] = False,
    inliers: Annotated[Path | None, _option("Write every row with its residual and flag.", "FILE")] = None,
    labels: Annotated[Path | None, _option("Write every row with its label; 0 is an outlier.", "FILE")] = None,
    plot: Annotated[Path | None, _option("Draw the rows and their residuals.", "PICTURE")] = None,
    columns: Annotated[Text, _option("The coordinates, by name or by number from 1.", "A,B,...")] = None,
    decimal: Annotated[Text, _option("The decimal mark, if the file leaves it in doubt.", "MARK")] = None,
    sheet: Annotated[Text, _option("The sheet of a workbook.", "NAME")] = None,
    threshold: Annotated[float | None, _option("Largest inlier residual; estimated if not given.")] = None,
    quality: Annotated[Text, _option("Try rows with high values first.", "COLUMN")] = None,
    ratio: Annotated[Text, _option("Try rows with low values first, as for Lowe's ratio.", "COLUMN")] = None,
    weights: Annotated[Text, _option("Draw rows in proportion to these values.", "COLUMN")] = None,
    guided: Annotated[bool, _option("Let a trained network weigh the matches.", None, "--guided")] = False,
    method: Annotated[Text, _option("A preset; `consensac methods` lists them.", "NAME")] = None,
    confidence: Annotated[float | None, _option("Stop when this sure of the best model (0.999).")] = None,
    max_samples: Annotated[int | None, _option("Stop after this many samples.")] = None,
    time_limit: Annotated[float | None, _option("Stop after this long.", "SECONDS")] = None,
    seed: Annotated[int | None, _option("The same seed gives the same result (0).")] = None,
    K: Annotated[Text, _option("Intrinsics, or a file with the 3x3 matrix.", "FX,FY,CX,CY", "--K", "--K1")] = None,
    K2: Annotated[Text, _option("The second camera's, if they differ.", "FX,FY,CX,CY", "--K2")] = None,
    distortion: Annotated[Text, _option("Lens distortion, in OpenCV's order.", "K1,K2,P1,P2,...")] = None,
    distortion2: Annotated[Text, _option("The second camera's, if it differs.", "K1,K2,P1,P2,...")] = None,
    normal: Annotated[Text, _option("Only planes that face this way, such as the ground.", "X,Y,Z")] = None,
    parallel_to: Annotated[Text, _option("Only planes along this direction, such as walls.", "X,Y,Z")] = None,
    max_angle: Annotated[float | None, _option("How far a plane may tilt from that (10).", "DEGREES")] = None,
    radius_range: Annotated[Text, _option("Only shapes with a radius in this range.", "LOW,HIGH")] = None,
    normals: Annotated[Text, _option("The columns with the points' normals.", "A,B,C")] = None,
) -> None:
    """Fit a model to the rows of a file.

    The exit status is 0 for a model, 1 for none and 2 for a wrong call. With several files it is the
    highest of theirs, and each output's name needs {name}, which stands for the input's.
    """
    options = dict(locals())
    from consensac.cli.fit_files import fit_files
    from consensac.cli.request import Request

    raise typer.Exit(fit_files(Request(**options)))
