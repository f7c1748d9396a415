"""`consensac match`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson, Guided, Method, Network, Seed, Threshold, given

MODEL_HELP = "auto, homography, fundamental, translation, rigid, similarity or affine."
WARP_HELP = "Write the second image aligned to the first, and beside it a picture of both, NAME-overlay.png."


def match(
    first: Annotated[Path, typer.Argument(metavar="IMAGE1", help="A photograph.")],
    second: Annotated[Path, typer.Argument(metavar="IMAGE2", help="Another of the same subject.")],
    model: Annotated[str, typer.Option(metavar="NAME", help=MODEL_HELP)] = "auto",
    as_json: AsJson = False,
    plot: Annotated[Path | None, typer.Option(metavar="PICTURE", help="Draw the matches and the model.")] = None,
    matches: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the matches, with residuals and flags.")
    ] = None,
    warp: Annotated[Path | None, typer.Option(metavar="OUT", help=WARP_HELP)] = None,
    guided: Guided = False,
    network: Network = None,
    max_ratio: Annotated[float | None, typer.Option(help="Lowe's ratio test (0.8, or 1 if guided).")] = None,
    max_features: Annotated[int | None, typer.Option(help="The most features from each image (8000).")] = None,
    threshold: Threshold = None,
    method: Method = None,
    seed: Seed = None,
) -> None:
    """Match two photographs and fit their geometry."""
    from consensac.cli.outcome import Outcome, labelled
    from consensac.errors import InputError
    from consensac.io.images import check_image_output, read_image, read_pixels, write_image
    from consensac.io.results import to_json
    from consensac.io.table import Table
    from consensac.io.writing import check_table, write_table
    from consensac.plots import check_picture
    from consensac.vision import match_images

    if plot:
        check_picture(plot, [first, second])
    if matches:
        check_table(matches, [first, second])
    if warp:
        original = read_pixels(second)
        check_image_output(warp, [first, second], original.dtype)
        overlay = warp.with_name(f"{warp.stem}-overlay.png")
        check_picture(overlay, [first, second])
        if plot and plot.resolve() in (warp.resolve(), overlay.resolve()):
            raise InputError(f"--warp writes {plot} too: give --plot another name")
    images = read_image(first), read_image(second)
    options = given(max_ratio=max_ratio, max_features=max_features, threshold=threshold, method=method, seed=seed)
    pair = match_images(*images, model, guided=guided, network=network, **options)
    found, fit, outcome = pair.matches, pair.fit, Outcome.of_fit(pair.fit)
    headline = outcome.headline(pair.name.replace("_", " ")) if pair.name else f"no model: {pair.reason}"

    written = {}
    if warp and pair:
        from consensac.plots.photographs import save_overlay_picture

        warped, mask = pair.warp(original)
        write_image(warp, warped, [first, second], mask=mask)
        greys = read_image(images[0], grey=True), pair.warp(read_image(images[1], grey=True))[0]
        save_overlay_picture(overlay, *greys, mask, (first.name, f"{second.name}, warped"), headline)
        written = {"warped": str(warp), "overlay": str(overlay)}
    if matches:
        names = "x1", "y1", "x2", "y2", "ratio", "residual", "inlier"
        columns = *found.x1.T, *found.x2.T, found.ratio, fit.residuals, fit.inliers
        write_table(matches, Table.of_columns(str(matches), dict(zip(names, columns, strict=True))))
    if plot:
        from consensac.plots.photographs import save_pair_picture

        drawn = {"fundamental": fit.model} if pair.transform is None else {"transform": pair.transform}
        save_pair_picture(plot, images, (found.x1, found.x2), fit.inliers, headline, **drawn)
    if as_json:
        about = {"images": [str(first), str(second)], "sizes": [found.size1, found.size2], "kind": pair.name}
        print(to_json(about | outcome.record() | {"reason": pair.reason} | written))
    else:
        why = [labelled("because", pair.reason)] if pair and model == "auto" else []
        print(headline, *outcome.details(), *why, sep="\n")
        if written:
            print("wrote", " and ".join(written.values()))
    raise typer.Exit(0 if pair else NO_MODEL)
