"""`consensac align-rows`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson, Method, Seed, Threshold, given


def align_rows(
    left: Annotated[Path, typer.Argument(metavar="LEFT", help="The image whose rows are kept.")],
    right: Annotated[Path, typer.Argument(metavar="RIGHT", help="The image to correct.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write left.png and right.png.")
    ],
    as_json: AsJson = False,
    threshold: Threshold = None,
    method: Method = None,
    seed: Seed = None,
) -> None:
    """Align the rows of a nearly rectified stereo pair."""
    from consensac import vision
    from consensac.cli.outcome import Outcome, labelled
    from consensac.errors import InputError
    from consensac.io.images import check_image_output, read_pixels, write_image
    from consensac.io.results import to_json

    reference, original = read_pixels(left), read_pixels(right)
    suffix = ".png" if {reference.dtype.name, original.dtype.name} <= {"uint8", "uint16"} else ".tif"
    outputs = output / f"left{suffix}", output / f"right{suffix}"
    if output.is_dir():
        for path in outputs:
            check_image_output(path, [left, right])
    elif output.exists():
        raise InputError(f"{output} is not a folder")
    aligned = vision.align_rows(reference, original, **given(threshold=threshold, method=method, seed=seed))
    if aligned.right is None or aligned.parameters is None:
        print(
            to_json({"status": "no_model", "reason": aligned.reason}) if as_json else f"not aligned: {aligned.reason}"
        )
        raise typer.Exit(NO_MODEL)

    output.mkdir(parents=True, exist_ok=True)
    for path, image in zip(outputs, (reference, aligned.right), strict=True):
        write_image(path, image, [left, right])
    outcome, parameters = Outcome.of_fit(aligned.fit), dict(zip("abcde", aligned.parameters, strict=True))
    if as_json:
        results = {name: getattr(aligned, name) for name in ("homography", "before", "after")}
        print(to_json({**outcome.record(), "parameters": parameters, **results, "outputs": list(map(str, outputs))}))
        return
    print(outcome.headline("row alignment"))
    print(labelled("model", "  ".join(f"{name} = {value:.6f}" for name, value in parameters.items())))
    print(labelled("disparity", f"{aligned.before:.2f} px before, {aligned.after:.2f} px after (vertical, median)"))
    print(f"wrote {outputs[0]} and {outputs[1]}")
