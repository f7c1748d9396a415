"""Compute the data of `consensac demo` again. Needs scikit-image and the `vision` extra."""

import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

from consensac.io.demo import IMAGE, MATCHES
from consensac.vision.matching import match_features

left, right, _ = stereo_motorcycle()
matches = match_features(left, right, max_ratio=None, max_features=1500)
rows = np.column_stack([matches.x1, matches.x2, matches.ratio])
np.savetxt(MATCHES, rows, ["%.2f"] * 4 + ["%.4f"], ",", header="x1,y1,x2,y2,ratio", comments="")
Image.fromarray(left).convert("L").save(IMAGE, quality=70, optimize=True)
