"""The layouts of TIFF that OpenCV decodes wrongly, or only in part, with no error."""

import io
from pathlib import Path

import numpy as np

from consensac.errors import InputError, require

cv2 = require("cv2", "vision")

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0")
_BIG_TIFF = b"II+\0"
_IN_PLANES = 2
_ALPHAS = (1, 2)  # Of the tag ExtraSamples; 0 is a channel of data.


def check_tiff(path: Path, encoded: bytes, image: np.ndarray, *, whole: bool) -> None:
    """Refuse a file of which `image` is a garbled decoding, or with `whole` an incomplete one."""
    tiff = require("PIL.TiffImagePlugin", "vision")
    tags = tiff.ImageFileDirectory_v2(encoded[: 16 if encoded.startswith(_BIG_TIFF) else 8])
    file = io.BytesIO(encoded)
    file.seek(tags.next)
    tags.load(file)
    samples, bits = tags.get(tiff.SAMPLESPERPIXEL, 1), max(tags.get(tiff.BITSPERSAMPLE, (1,)))
    if samples > 1 and bits > 8 and tags.get(tiff.PLANAR_CONFIGURATION) == _IN_PLANES:
        raise InputError(f"{path} has its {bits}-bit channels in separate planes: interleave them, or give each a file")
    if not whole:
        return
    channels = samples - sum(extra in _ALPHAS for extra in tags.get(tiff.EXTRASAMPLES, ()))
    if (image.ndim == 2 and channels > 1) or bits > 8 * image.itemsize:
        raise InputError(f"{path} has {samples} channels that are not RGB: give each its own file")
    if tags.next:
        _, pages = cv2.imdecodemulti(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED, range=(1, 2))
        # A smaller page is a thumbnail or a level of a pyramid.
        if pages and pages[0].shape[:2] == image.shape[:2]:
            raise InputError(f"{path} is a stack of several pages, such as channels or slices: give each its own file")
