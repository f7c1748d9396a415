"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

NAME = "{name}"
"""In an output's path, it stands for the name of each input."""

Text = str | None


def option(description: str, metavar: str | None = None, *flags: str) -> Any:
    """An option whose description states its default, if that needs saying."""
    return typer.Option(*flags, help=description, metavar=metavar, show_default=False)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


AsJson = Annotated[bool, option("Print JSON.", None, "--json")]
Columns = Annotated[Text, option("The coordinates, by name or by number from 1.", "A,B,...")]
Decimal = Annotated[Text, option("The decimal mark, if a file leaves it in doubt.", "MARK")]
Guided = Annotated[bool, option("Let a trained network weigh the matches.", None, "--guided")]
Network = Annotated[Path | None, option("For --guided: weights from `train guide`.", "FILE")]
Method = Annotated[Text, option("A preset; `consensac methods` lists them.", "NAME")]
Normals = Annotated[Text, option("The columns with the points' normals.", "A,B,C")]
SecondCamera = Annotated[Text, option("The second camera's, if they differ.", "FX,FY,CX,CY", "--K2")]
Seed = Annotated[int | None, option("The same seed gives the same result (0).")]
Sheet = Annotated[Text, option("The sheet of a workbook.", "NAME")]
TimeLimit = Annotated[float | None, option("Stop after this long.", "SECONDS")]
Threshold = Annotated[float | None, option("Largest inlier residual; estimated if not given.", "PIXELS")]
