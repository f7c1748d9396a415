"""One input of a panorama."""

import numpy as np

from consensac.errors import InputError
from consensac.io.images import ImageSource, read_image
from consensac.vision.planar import shrink, size_of
from consensac.vision.tracking import Preview

_PREVIEW_PIXELS = 1_500_000
_MAX_SIDE = 32_766  # OpenCV's remap addresses pixels in 16 bits.


class Photo:
    """An image of which only a preview stays in memory, so that many large ones can be stitched."""

    def __init__(self, source: ImageSource) -> None:
        image = read_image(source, alpha=True)
        self.size = size_of(image)
        if max(self.size) > _MAX_SIDE:
            name = "an image" if isinstance(source, np.ndarray) else source
            raise InputError(f"{name} has a side of {max(self.size)} pixels; the limit is {_MAX_SIDE}")
        self._source = source
        self._reduced = shrink(image, _PREVIEW_PIXELS)
        self.preview = Preview(read_image(self._reduced, grey=True), self.size)

    def pixels(self, scale: float) -> np.ndarray:
        """RGB or RGBA with enough detail, and not so much as to alias, for drawing at `scale`."""
        full = self.size[0] * self.size[1]
        wanted = full * scale**2 if scale < 0.7 else full
        enough = wanted <= self.preview.grey.size
        image = self._reduced if enough else read_image(self._source, alpha=True)
        return shrink(image, wanted)
