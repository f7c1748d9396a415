"""`consensac horizon`, `locate`, `train horizon` and `train scene`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson
from consensac.cli.training import Device, InitialSteps, Output, Seed, Steps, report_losses

Photo = Annotated[Path, typer.Argument(metavar="PHOTO", help="An image file.")]
Guidance = Annotated[bool, typer.Option(help="Learn sampling weights (NG-DSAC), or not (DSAC).")]


def horizon(
    photo: Photo,
    plot: Annotated[Path | None, typer.Option(metavar="PICTURE", help="Draw the line and its points.")] = None,
    weights: Annotated[Path | None, typer.Option(metavar="FILE", help="From `train horizon`.")] = None,
    json: AsJson = False,
    seed: Seed = 0,
) -> None:
    """Find the horizon in a photograph."""
    from consensac import learned
    from consensac.io.images import read_image
    from consensac.io.results import to_json

    image = read_image(photo)
    found = learned.find_horizon(image, weights, seed=seed)
    if plot is not None:
        from consensac.plots.horizon import plot_horizon

        plot_horizon(plot, image, found, inputs=[photo, weights or photo])
    left, right = found.model or (None, None)
    if json:
        verdict = {"status": "ok" if found else "no_model", "reason": found.reason}
        print(to_json({**verdict, "y_left": left, "y_right": right, "spread": found.spread}))
    elif found:
        print(f"horizon: y = {left:.1f} at the left border, {right:.1f} at the right, +/- {found.spread:.1f}")
    else:
        print(f"horizon: no model: {found.reason}")
    raise typer.Exit(0 if found else NO_MODEL)


def locate(
    photo: Photo,
    scene: Annotated[Path, typer.Option(metavar="FILE", help="From `train scene`.")],
    K: Annotated[
        str | None, typer.Option("--K", metavar="FX,FY,CX,CY", help="Intrinsics, if not the scene's camera.")
    ] = None,
    json: AsJson = False,
    seed: Seed = 0,
) -> None:
    """Find where a photograph of a learned scene was taken: x ~ K (R X + t)."""
    from consensac import learned
    from consensac.cli.outcome import Outcome
    from consensac.cli.request import parse_intrinsics
    from consensac.io.results import to_json

    fit = learned.locate(photo, scene, None if K is None else parse_intrinsics("K", K), seed=seed)
    outcome = Outcome.of_fit(fit)
    print(to_json(outcome.record()) if json else "\n".join([outcome.headline("pose"), *outcome.details()]))
    raise typer.Exit(0 if fit else NO_MODEL)


def train_horizon(
    output: Output = Path("horizon.safetensors"),
    panoramas: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Level equirectangular images to render views of.")
    ] = None,
    photos: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Your own photographs: image, y_left, y_right.")
    ] = None,
    views: Annotated[int, typer.Option(min=0, help="How many pictures to render.")] = 20000,
    start: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from these weights; `shipped` names ours.")
    ] = None,
    initial_steps: InitialSteps = 5000,
    steps: Steps = 1500,
    guidance: Guidance = True,
    device: Device = "cpu",
    seed: Seed = 0,
) -> None:
    """Train the horizon network. After an interruption, the same command resumes."""
    from consensac import learned
    from consensac.errors import InputError
    from consensac.io.images import list_images
    from consensac.io.output import check_output
    from consensac.learned.horizon.labels import read_labels
    from consensac.learned.horizon.network import SHIPPED_WEIGHTS

    spheres = [] if panoramas is None else list_images(panoramas)
    if panoramas is not None and not spheres:
        raise InputError(f"there are no images in {panoramas}")
    check_output(output, filter(None, [photos]))
    losses = learned.train_horizon(
        output,
        panoramas=spheres,
        photos=[] if photos is None else read_labels(photos),
        views=views,
        start=SHIPPED_WEIGHTS if start == Path("shipped") else start,
        initial_steps=initial_steps,
        steps=steps,
        guidance=guidance,
        device=device,
        seed=seed,
    )
    report_losses(losses, output)


def train_scene(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Posed images, listed in scene.json.")],
    output: Output = Path("scene.safetensors"),
    side: Annotated[int, typer.Option(help="The longer side of the network's input, in pixels.")] = 240,
    anchors: Annotated[int, typer.Option(help="Places to choose among; more for a larger scene.")] = 1024,
    initial_steps: InitialSteps = 4000,
    steps: Steps = 600,
    guidance: Guidance = True,
    device: Device = "cpu",
    seed: Seed = 0,
) -> None:
    """Learn a scene for `locate`. After an interruption, the same command resumes."""
    options = dict(locals())
    from consensac import learned

    report_losses(learned.train_scene(**options), output)
