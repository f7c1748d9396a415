"""`consensac train guide`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from consensac.cli.training import Device, InitialSteps, Output, Seed, Steps, report_losses


def train_guide(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="FOLDER...", help="Match files, one for each image pair.")
    ] = None,
    output: Output = Path("guide.safetensors"),
    start: Annotated[
        str, typer.Option(metavar="FILE", help="The weights to adapt: a file, `shipped`, or `random`.")
    ] = "shipped",
    loss: Annotated[
        Literal["inliers", "pose", "epipolar", "f-score"], typer.Option(help="Only `inliers` needs no truth.")
    ] = "inliers",
    threshold: Annotated[float, typer.Option(help="The largest Sampson distance of an inlier, in pixels.")] = 1.0,
    fundamental: Annotated[bool, typer.Option("--fundamental", help="Fit F even to calibrated pairs.")] = False,
    initial_steps: InitialSteps = 0,
    steps: Steps = 1000,
    pools: Annotated[int, typer.Option(help="Runs of RANSAC for each pair in a step.")] = 4,
    samples: Annotated[int, typer.Option(help="Minimal samples in each run.")] = 16,
    generated: Annotated[float, typer.Option(metavar="SHARE", help="Mix in generated scenes, up to 1.")] = 0.0,
    device: Device = "cpu",
    seed: Seed = 0,
) -> None:
    """Adapt the network that guides two-view sampling. After an interruption, the same command resumes."""
    from consensac import learned
    from consensac.io.output import check_output
    from consensac.learned.guidance.folders import match_files

    recipe = learned.GuideRecipe(
        initial_steps=initial_steps, steps=steps, loss=loss, fundamental=fundamental,
        pools=pools, samples=samples, generated=generated, seed=seed,
    )  # fmt: skip
    files = [file for folder in folders or () for file in match_files(folder)]
    check_output(output, [*files, start])
    first = None if start == "random" else learned.load_guide(None if start == "shipped" else start)
    pairs = [learned.read_pair(file, threshold) for file in files]

    from consensac.learned.training import checkpoint_beside

    with checkpoint_beside(output) as checkpoint:
        network, losses = learned.train_guide(pairs, recipe, start=first, device=device, checkpoint=checkpoint)
        network.save(output)
    report_losses(losses, output)
