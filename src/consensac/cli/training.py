"""What the `train` commands share."""

from pathlib import Path
from typing import Annotated

import typer

Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The weights to write.")]
InitialSteps = Annotated[int, typer.Option(min=0, help="Steps of the initialization.")]
Steps = Annotated[int, typer.Option(min=0, help="Steps end to end.")]
Device = Annotated[str, typer.Option(help="A PyTorch device, such as cuda.")]


def report_losses(losses: dict[str, list[float]], output: Path) -> None:
    from statistics import fmean

    for stage, values in losses.items():
        if values:
            tenth = max(1, len(values) // 10)
            print(f"{stage}: loss {fmean(values[:tenth]):.4g} at first, {fmean(values[-tenth:]):.4g} at last")
    print(f"wrote {output}")
