"""One input of a panorama."""

import numpy as np

from consensac.io.contrast import value_range
from consensac.io.images import ImageSource, read_image, read_pixels
from consensac.vision.planar import shrink, size_of
from consensac.vision.tracking import Preview
from consensac.vision.warping import check_side, samples_of

_PREVIEW_PIXELS = 1_500_000


class Photo:
    """An image of which only a preview stays in memory, so that many large ones can be stitched."""

    def __init__(self, source: ImageSource) -> None:
        image = read_pixels(source)
        self.size, self.dtype, self.is_grey = size_of(image), image.dtype, image.ndim == 2
        check_side(self.size, "an image" if isinstance(source, np.ndarray) else source)
        self.preview = Preview.of(read_image(image, grey=True), _PREVIEW_PIXELS)
        self._source = source
        samples = samples_of(image)
        self.value_range = (0.0, 255.0) if image.dtype == np.uint8 else value_range(samples)
        self._reduced = shrink(samples, _PREVIEW_PIXELS)

    def samples(self, scale: float, *, clipped: bool = False) -> np.ndarray:
        """The values with enough detail, and not so much as to alias, for drawing at `scale`.

        `clipped` keeps them within `value_range`, so that a hot pixel does not brighten the mean around it.
        """
        full = self.size[0] * self.size[1]
        wanted = full * scale**2 if scale < 0.7 else full
        enough = wanted <= self.preview.grey.size
        samples = self._reduced if enough else samples_of(read_pixels(self._source))
        if clipped and self.dtype != np.uint8:
            samples = samples.clip(*np.array(self.value_range, samples.dtype))
        return shrink(samples, wanted)
