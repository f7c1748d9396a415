"""`consensac stitch`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson

SURFACE_HELP = "auto; plane for a flat subject; cylinder or sphere for a camera that turned."
EXPOSURE_HELP = "Whether to hide seams. By default photographs are evened, and deep grey tiles are not."


def stitch(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images in any order, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PICTURE", help="The panorama to write.")],
    surface: Annotated[str, typer.Option(metavar="NAME", help=SURFACE_HELP)] = "auto",
    scale: Annotated[float, typer.Option(help="The panorama's resolution over the images'.")] = 1.0,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Search at high resolution before leaving any image out.")
    ] = False,
    even_exposure: Annotated[
        bool | None, typer.Option("--even-exposure/--keep-values", help=EXPOSURE_HELP, show_default=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Join overlapping images into a panorama or a flat mosaic."""
    import numpy as np

    from consensac import vision
    from consensac.cli.outcome import labelled
    from consensac.io.images import check_image_output, list_images, read_pixels, write_image
    from consensac.io.results import to_json

    paths = [path for image in images for path in (list_images(image) if image.is_dir() else [image])]
    # The first image stands for all, so that a format too shallow for them is refused before the long work.
    check_image_output(output, paths, read_pixels(paths[0]).dtype if paths else np.uint8)
    panorama = vision.stitch(paths, surface=surface, scale=scale, thorough=thorough, even_exposure=even_exposure)
    used, left_out = ([str(paths[image]) for image in part] for part in (panorama.used, panorama.left_out))
    if panorama.image is None or panorama.mask is None:
        reason = f"no two of the {len(paths)} images overlap, unless in a pattern that repeats"
        record = {"status": "no_model", "reason": reason, "used": used, "left_out": left_out}
        print(to_json(record) if as_json else f"no panorama: {reason}")
        raise typer.Exit(NO_MODEL)

    write_image(output, panorama.image, paths, mask=panorama.mask)
    height, width = panorama.mask.shape
    if as_json:
        files = {"status": "ok", "output": str(output), "used": used, "left_out": left_out}
        names = "surface", "error", "focal_lengths", "transforms", "distortion", "projection"
        geometry = {name: getattr(panorama, name) for name in names}
        print(to_json({**files, "size": [width, height], **geometry}))
        return
    print(f"wrote {output}: {width} x {height} pixels on a {panorama.surface}, from {len(used)} images")
    print(labelled("error", f"{panorama.error:.2f} px between matching points (median)"))
    if panorama.focal_lengths:
        print(labelled("focal", f"{np.median(panorama.focal_lengths):.0f} px"))
    for name in left_out:
        print(labelled("left out", f"{name}: no overlap with the others was found, or only in a pattern that repeats"))
