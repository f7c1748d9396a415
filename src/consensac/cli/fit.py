"""`consensac fit`: its options. `fit_files` does the work."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli.model_table import MODELS
from consensac.cli.options import (
    Columns,
    Decimal,
    Guided,
    Method,
    Network,
    Normals,
    SecondCamera,
    Seed,
    Sheet,
    Text,
    TimeLimit,
    option,
)


def fit(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=f"One of: {', '.join(MODELS)}.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="Tables, arrays or point clouds; - is standard input."),
    ] = None,
    multiple: Annotated[bool, option("Find every instance of the model.", None, "--multiple")] = False,
    min_inliers: Annotated[int | None, option("For --multiple: the fewest rows of an instance.")] = None,
    max_instances: Annotated[int | None, option("For --multiple: the most instances.")] = None,
    json: Annotated[bool, option("Print JSON. Several files always do, a line each.", None, "--json")] = False,
    inliers: Annotated[Path | None, option("Write every row with its residual and flag.", "FILE")] = None,
    labels: Annotated[Path | None, option("Write every row with its label; 0 is an outlier.", "FILE")] = None,
    plot: Annotated[Path | None, option("Draw the rows and their residuals.", "PICTURE")] = None,
    columns: Columns = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    threshold: Annotated[float | None, option("Largest inlier residual; estimated if not given.")] = None,
    sigma: Annotated[Text, option("Each row's noise, up to a common factor.", "COLUMN")] = None,
    quality: Annotated[Text, option("Try rows with high values first.", "COLUMN")] = None,
    ratio: Annotated[Text, option("Try rows with low values first, as for Lowe's ratio.", "COLUMN")] = None,
    weights: Annotated[Text, option("Draw rows in proportion to these values.", "COLUMN")] = None,
    guided: Guided = False,
    network: Network = None,
    method: Method = None,
    confidence: Annotated[float | None, option("Stop when this sure of the best model (0.999).")] = None,
    max_samples: Annotated[int | None, option("Stop after this many samples.")] = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
    K: Annotated[Text, option("Intrinsics, or a file with the 3x3 matrix.", "FX,FY,CX,CY", "--K", "--K1")] = None,
    K2: SecondCamera = None,
    distortion: Annotated[Text, option("Lens distortion, in OpenCV's order.", "K1,K2,P1,P2,...")] = None,
    distortion2: Annotated[Text, option("The second camera's, if it differs.", "K1,K2,P1,P2,...")] = None,
    camera: Annotated[Text, option("In place of --K: one of COLMAP's camera models.", "MODEL,PARAMS")] = None,
    camera2: Annotated[Text, option("The second camera, if it differs.", "MODEL,PARAMS")] = None,
    unknown_focal: Annotated[
        bool, option("Estimate the focal length; --K is then a guess.", None, "--unknown-focal")
    ] = False,
    principal_point: Annotated[Text, option("For --unknown-focal, where there is no --K.", "CX,CY")] = None,
    normal: Annotated[Text, option("Only planes that face this way or the opposite.", "X,Y,Z")] = None,
    ground: Annotated[Text, option("The lowest large plane, where this direction is up.", "X,Y,Z")] = None,
    parallel_to: Annotated[Text, option("Only planes along this direction, such as walls.", "X,Y,Z")] = None,
    max_angle: Annotated[float | None, option("How far a plane may tilt from that (10).", "DEGREES")] = None,
    radius_range: Annotated[Text, option("Only shapes with a radius in this range.", "LOW,HIGH")] = None,
    normals: Normals = None,
    degree: Annotated[int | None, option("A polynomial's highest power.", "N")] = None,
) -> None:
    """Fit a model to the rows of a file.

    The exit status is 0 for a model, 1 for none and 2 for a wrong call. With several files it is the
    highest of theirs, and each output's name needs {name}, which stands for the input's.
    """
    options = dict(locals())
    from consensac.cli.fit_files import fit_files
    from consensac.cli.request import Request

    raise typer.Exit(fit_files(Request(**options)))
