"""The stitcher's steps, from images to a `Panorama`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from consensac.errors import InputError
from consensac.io.images import ImageSource
from consensac.public import public
from consensac.vision.progress import map_in_threads
from consensac.vision.stitching.adjustment import ROTATION, focal_lengths
from consensac.vision.stitching.canvas import Canvas, plan_canvas
from consensac.vision.stitching.compositing import composite
from consensac.vision.stitching.graph import connected_groups, find_links
from consensac.vision.stitching.layout import Layout
from consensac.vision.stitching.photo import Photo

MAX_IMAGES = 200
_MOTIONS = {"auto": "auto", "plane": "planar", "cylinder": "rotating", "sphere": "rotating"}


@dataclass(frozen=True, eq=False)
class Panorama:
    """The result of `stitch`. It is false, and has no image, when no two images overlap."""

    used: tuple[int, ...]  # Positions among the inputs.
    left_out: tuple[int, ...]
    surface: str | None = None
    error: float | None = None  # The median distance between matching points, in input pixels.
    focal_lengths: tuple[float, ...] | None = None  # Of the used images, in pixels, if the camera turned.
    # In the images' own type, and grey if they all are. Zero, or NaN among floats, where `mask` is false.
    image: np.ndarray | None = field(default=None, repr=False)
    mask: np.ndarray | None = field(default=None, repr=False)
    _canvas: Canvas | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.image is not None

    @property
    def transforms(self) -> tuple[np.ndarray, ...]:
        """For each used image, the 3x3 matrix from its pixels, less `distortion`, to the panorama's.

        On a cylinder or a sphere it leads to viewing directions, and `projection` from those to pixels.
        """
        return tuple(map(self._canvas.transform, range(len(self.used)))) if self._canvas else ()

    @property
    def distortion(self) -> float:
        """The lens's `k`: a point `x`, in half diagonals from its image's centre, belongs at `x / (1 + k |x|^2)`."""
        return self._canvas.distortion if self._canvas else 0.0

    @property
    def projection(self) -> dict[str, Any] | None:
        """A curved surface's `radius`, and the `principal_point` at which the direction (0, 0, 1) lies, in pixels."""
        if self._canvas is None or self.surface == "plane":
            return None
        return {"radius": float(self._canvas.resolution), "principal_point": self._canvas.principal_point}

    def locate(self, image: int, points: np.ndarray) -> np.ndarray:
        """Where (x, y) pixels of the input at position `image` are in the panorama."""
        if self._canvas is None or image not in self.used:
            raise InputError(f"image {image} is not in the panorama")
        return self._canvas.locate(self.used.index(image), np.asarray(points, float).reshape(-1, 2))


@public
def stitch(
    images: Iterable[ImageSource],
    *,
    surface: str = "auto",
    scale: float = 1.0,
    thorough: bool = False,
    even_exposure: bool | None = None,
) -> Panorama:
    """Join the largest group of overlapping images, and leave the others out.

    `surface` is "plane" for a flat subject, "cylinder" or "sphere" for a camera that turned, or "auto".
    At `scale` 1 the panorama has the images' own resolution. `thorough` searches at high resolution before
    it leaves any image out, which otherwise happens only if over a quarter would be. `even_exposure` changes
    the images' brightness so that seams vanish: by default for photographs, and not for measurements, which
    are grey and deeper than 8 bits, or signed.

    Features of small copies propose overlaps; where they find none, cross-correlation proposes a shift. Corners tracked
    by Lucas-Kanade confirm each overlap. All images are then refined together, as similarities, homographies or a
    turning camera with a focal length for each image. One shared radial distortion is added where it clearly helps,
    and links that contradict the rest are dropped. Gains, graph-cut seams and a multi-band blend are settled on a
    small draft, and the panorama is painted tile by tile, with one full-size image in memory at a time.
    """
    sources = [images] if isinstance(images, str | os.PathLike) else list(images)
    if not 2 <= len(sources) <= MAX_IMAGES:
        raise InputError(f"stitching takes 2 to {MAX_IMAGES} images, not {len(sources)}")
    if surface not in _MOTIONS:
        raise InputError(f"unknown surface {surface!r}: choose {', '.join(_MOTIONS)}")
    if not 0 < scale < np.inf:
        raise InputError(f"the scale must be a positive number, not {scale}")

    photos = map_in_threads(Photo, sources, "reading")
    links = find_links([photo.preview for photo in photos], thorough)
    if not links:
        return Panorama(used=(), left_out=tuple(range(len(photos))))
    used = connected_groups(len(photos), links)[0]
    photos = [photos[image] for image in used]
    links = {(used.index(i), used.index(j)): link for (i, j), link in links.items() if i in used}

    layout = Layout([photo.preview for photo in photos], links, _MOTIONS[surface])
    canvas = plan_canvas(layout.placements, layout.sizes, surface, scale)
    image, mask = composite(photos, canvas, even_exposure)
    focal = None
    if layout.placements.motion is ROTATION:
        half_diagonals = np.linalg.norm(layout.sizes, axis=1) / 2
        focal = tuple((focal_lengths(layout.placements.matrices) * half_diagonals).tolist())
    left_out = tuple(sorted(set(range(len(sources))) - set(used)))
    return Panorama(tuple(used), left_out, canvas.surface, layout.error, focal, image, mask, canvas)
