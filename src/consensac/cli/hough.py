"""`consensac hough lines` and `consensac hough circles`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson
from consensac.errors import InputError

Image = Annotated[Path, typer.Argument(metavar="IMAGE", help="A photograph or a drawing.", show_default=False)]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the shapes and the accumulator.")]
Most = Annotated[int | None, typer.Option("--max", min=1, help="Keep only so many, those with most votes.")]
MinVotes = Annotated[
    int | None, typer.Option(min=1, help="Keep shapes with this many edge pixels. Default: those beyond chance.")
]
Threshold = Annotated[
    float | None, typer.Option(help="The farthest that an edge may be from its shape, in pixels. Default: estimated.")
]


def lines(
    image: Image,
    as_json: AsJson = False,
    plot: Plot = None,
    most: Most = None,
    min_votes: MinVotes = None,
    threshold: Threshold = None,
) -> None:
    """Find the straight lines in an image, as distance = x cos(angle) + y sin(angle)."""
    from consensac import hough
    from consensac.vision.edges import find_edges

    pixels = _read(image, plot)
    found = hough.lines(find_edges(pixels), threshold=threshold, min_votes=min_votes, max_lines=most)
    table = [f"{'distance':>10}{'angle':>11}{'votes':>7}  from, to"]
    for line in found:
        ends = ", ".join(f"({x:.0f}, {y:.0f})" for x, y in line.ends)
        table.append(f"{line.distance:10.1f}{math.degrees(line.angle):7.1f} deg{line.votes:7}  {ends}")
    _report("line", image, pixels, found, table, as_json, plot)


def circles(
    image: Image,
    radius: Annotated[float | None, typer.Option(help="The radius in pixels, where it is known.")] = None,
    min_radius: Annotated[float | None, typer.Option(help="The least radius, in pixels.")] = None,
    max_radius: Annotated[float | None, typer.Option(help="The greatest radius, in pixels.")] = None,
    min_coverage: Annotated[float, typer.Option(help="The share of a circle that must be visible.")] = 0.5,
    as_json: AsJson = False,
    plot: Plot = None,
    most: Most = None,
    min_votes: MinVotes = None,
    threshold: Threshold = None,
) -> None:
    """Find the circles in an image."""
    from consensac import hough
    from consensac.hough.circle_transform import radius_range
    from consensac.vision.edges import find_edges, spacing_for_circles

    if radius is not None and (min_radius, max_radius) != (None, None):
        raise InputError("give --radius, or --min-radius and --max-radius, but not both")
    least, greatest = radius_range((min_radius, max_radius) if radius is None else radius)
    pixels = _read(image, plot)
    found = hough.circles(
        find_edges(pixels, spacing=spacing_for_circles(pixels, least, greatest)),
        (least, greatest),
        threshold=threshold,
        min_votes=min_votes,
        min_coverage=min_coverage,
        max_circles=most,
    )
    table = [f"{'x':>9}{'y':>9}{'radius':>9}{'votes':>7}{'coverage':>10}"]
    for circle in found:
        x, y = circle.center
        table.append(f"{x:9.1f}{y:9.1f}{circle.radius:9.1f}{circle.votes:7}{circle.coverage:10.0%}")
    _report("circle", image, pixels, found, table, as_json, plot)


def _read(image: Path, plot: Path | None) -> Any:
    from consensac.io.images import read_image
    from consensac.plots import check_picture

    if plot is not None:
        check_picture(plot, [image])
    return read_image(image)


def _report(
    kind: str, image: Path, pixels: Any, found: Any, table: list[str], as_json: bool, plot: Path | None
) -> None:
    from consensac.io.results import to_json

    headline = f"{len(found) or 'no'} {kind}{'s' * (len(found) != 1)} among {len(found.points):,} edge pixels"
    if plot is not None:
        from consensac.plots.hough import save_hough_picture

        save_hough_picture(plot, pixels, found, f"{image.name}: {headline}", [image])
    if as_json:
        record = {
            "file": str(image),
            "status": "ok" if found else "no_model",
            "size": pixels.shape[1::-1],
            "edge_pixels": len(found.points),
            f"{kind}s": list(found),
        }
        print(to_json(record))
    else:
        print(headline, *(table if found else []), sep="\n")
    raise typer.Exit(0 if found else NO_MODEL)
