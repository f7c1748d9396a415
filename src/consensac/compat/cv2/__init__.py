"""OpenCV's robust estimators, with its arguments, flags, shapes and failure values.

They do not need OpenCV. Every other name is that of the OpenCV that is installed.

>>> import numpy as np
>>> from consensac.compat import cv2
>>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
>>> H, mask = cv2.findHomography(x1, 2 * x1 + 7, cv2.RANSAC, 3.0)
>>> mask.shape, int(mask.sum())
((50, 1), 50)
"""

from typing import Any

from consensac.compat.cv2 import flags
from consensac.compat.cv2.affine import estimateAffine2D as estimateAffine2D
from consensac.compat.cv2.affine import estimateAffine3D as estimateAffine3D
from consensac.compat.cv2.affine import estimateAffinePartial2D as estimateAffinePartial2D
from consensac.compat.cv2.essential import findEssentialMat as findEssentialMat
from consensac.compat.cv2.fundamental import findFundamentalMat as findFundamentalMat
from consensac.compat.cv2.homography import findHomography as findHomography
from consensac.compat.cv2.pnp import solvePnPRansac as solvePnPRansac
from consensac.compat.cv2.settings import UsacParams as UsacParams

_CONSTANTS = {name: value for name, value in vars(flags).items() if name.isupper()}


def __getattr__(name: str) -> Any:
    # Versions 4 and 5 number the SOLVEPNP flags differently, and `solvePnP` is the installed one's.
    if name in _CONSTANTS and not name.startswith("SOLVEPNP"):
        return _CONSTANTS[name]
    if name == "__all__":
        return [public for public in __dir__() if not public.startswith("_")]
    from consensac.compat.cv2.installed import error, opencv

    if name == "error":
        return error
    if name in _CONSTANTS:
        return getattr(opencv, name, _CONSTANTS[name])
    if opencv is None:
        raise AttributeError(f"{name} is not one of consensac's estimators, and OpenCV is not installed")
    return getattr(opencv, name)


def __dir__() -> list[str]:
    from consensac.compat.cv2.installed import opencv

    ours = [name for name, value in globals().items() if getattr(value, "__module__", "").startswith(__name__)]
    return sorted({"error", *ours, *_CONSTANTS, *(dir(opencv) if opencv else ())})
