"""Compute the data of `consensac demo` again. Needs scikit-image and the `vision` extra."""

import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

from consensac.io.demo import IMAGES, MATCHES
from consensac.vision.matching import match_features

*images, _ = stereo_motorcycle()
matches = match_features(*images, max_ratio=None, max_features=1500)
rows = np.column_stack([matches.x1, matches.x2, matches.ratio])
np.savetxt(MATCHES, rows, ["%.2f"] * 4 + ["%.4f"], ",", header="x1,y1,x2,y2,ratio", comments="")
for image, path in zip(images, IMAGES, strict=True):
    Image.fromarray(image).convert("L").save(path, quality=70, optimize=True)
