"""`consensac recognize`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson
from consensac.errors import InputError


def recognize(
    objects: Annotated[
        Path, typer.Option(metavar="PATH", help="A folder with a picture of each object, or a saved index.")
    ],
    scene: Annotated[Path | None, typer.Argument(metavar="SCENE", help="The photograph to search.")] = None,
    save_index: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the objects' index, to give as --objects next time.")
    ] = None,
    as_json: AsJson = False,
    plot: Annotated[Path | None, typer.Option(metavar="PICTURE", help="Draw the outlines on the scene.")] = None,
) -> None:
    """Find known flat objects, such as covers, in a photograph."""
    from consensac import vision
    from consensac.io.images import list_images, read_image
    from consensac.io.output import check_output
    from consensac.io.results import to_json
    from consensac.plots import check_picture
    from consensac.vision.object_index import as_index

    if scene is None and (plot or not save_index):
        raise InputError("name a scene to search; only --save-index works without one")
    inputs = [*filter(None, [scene]), *(list_images(objects) if objects.is_dir() else [objects])]
    if plot:
        check_picture(plot, inputs)
    if save_index:
        check_output(save_index, inputs)
    image = read_image(scene) if scene else None
    index = as_index(objects)
    for name in index.featureless:
        typer.echo(f"consensac: {name} has too little texture to be recognized", err=True)
    if save_index:
        index.save(save_index)
    if scene is None or image is None:
        saved = {"status": "ok", "index": str(save_index), "objects": len(index)}
        print(to_json(saved) if as_json else f"wrote {save_index}: {len(index)} objects")
        return

    detections = vision.recognize(image, index)
    headline = f"{len(detections) or 'nothing'} found in {scene.name}, of {len(index)} known objects"
    if plot:
        from consensac.plots.photographs import save_outlines_picture

        save_outlines_picture(plot, image, [(found.name, found.outline) for found in detections], headline)
    if as_json:
        status = "ok" if detections else "no_model"
        print(to_json({"status": status, "scene": str(scene), "objects": len(index), "detections": detections}))
    else:
        print(headline)
        for found in detections:
            outline = " ".join(f"({x:.0f}, {y:.0f})" for x, y in found.outline)
            print(f"  {found.name}: score {found.score:.2f}, {found.inliers} inliers, outline {outline}")
    raise typer.Exit(0 if detections else NO_MODEL)
