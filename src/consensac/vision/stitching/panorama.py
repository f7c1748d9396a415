"""The stitcher's steps, from images to a `Panorama`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from consensac.errors import InputError
from consensac.io.images import ImageSource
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
    image: np.ndarray | None = field(default=None, repr=False)  # RGB, black where `mask` is false.
    mask: np.ndarray | None = field(default=None, repr=False)
    _canvas: Canvas | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.image is not None

    def locate(self, image: int, points: np.ndarray) -> np.ndarray:
        """Where (x, y) pixels of the input at position `image` are in the panorama."""
        if self._canvas is None or image not in self.used:
            raise InputError(f"image {image} is not in the panorama")
        return self._canvas.locate(self.used.index(image), np.asarray(points, float).reshape(-1, 2))


def stitch(
    images: Iterable[ImageSource], *, surface: str = "auto", scale: float = 1.0, thorough: bool = False
) -> Panorama:
    """Join the largest group of overlapping images, and leave the others out.

    `surface` is "plane" for a flat subject, "cylinder" or "sphere" for a camera that turned, or "auto".
    At `scale` 1 the panorama has the images' own resolution. `thorough` searches at high resolution before
    it leaves any image out, which otherwise happens only if over a quarter would be.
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
    image, mask = composite(photos, canvas)
    focal = None
    if layout.placements.motion is ROTATION:
        half_diagonals = np.linalg.norm(layout.sizes, axis=1) / 2
        focal = tuple((focal_lengths(layout.placements.matrices) * half_diagonals).tolist())
    left_out = tuple(sorted(set(range(len(sources))) - set(used)))
    return Panorama(tuple(used), left_out, canvas.surface, layout.error, focal, image, mask, canvas)
