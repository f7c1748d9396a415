"""OpenCV's robust estimators, with its arguments, flags, shapes and failure values. OpenCV itself is not needed.

>>> import numpy as np
>>> from consensac.compat import cv2
>>> x1 = np.random.default_rng(0).uniform(0, 500, (50, 2))
>>> H, mask = cv2.findHomography(x1, 2 * x1 + 7, cv2.RANSAC, 3.0)
>>> mask.shape, int(mask.sum())
((50, 1), 50)
"""

from consensac.compat.cv2.affine import estimateAffine2D as estimateAffine2D
from consensac.compat.cv2.affine import estimateAffine3D as estimateAffine3D
from consensac.compat.cv2.affine import estimateAffinePartial2D as estimateAffinePartial2D
from consensac.compat.cv2.essential import findEssentialMat as findEssentialMat
from consensac.compat.cv2.flags import *  # noqa: F403
from consensac.compat.cv2.fundamental import findFundamentalMat as findFundamentalMat
from consensac.compat.cv2.homography import findHomography as findHomography
from consensac.compat.cv2.pnp import solvePnPRansac as solvePnPRansac
from consensac.compat.cv2.settings import UsacParams as UsacParams
from consensac.errors import InputError

error = InputError
