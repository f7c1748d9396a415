"""Options that the commands for photographs share."""

from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Threshold = Annotated[
    float | None, typer.Option(metavar="PIXELS", help="Largest inlier residual; estimated if not given.")
]
Method = Annotated[str | None, typer.Option(metavar="NAME", help="A preset; `consensac methods` lists them.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result (0).")]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the others keep the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}
