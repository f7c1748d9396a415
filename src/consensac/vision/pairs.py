"""The geometry of two photographs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack, cast, get_args

import numpy as np

import consensac as cs
from consensac.api.options import Keywords, public_fit
from consensac.api.presets import resolve_method
from consensac.errors import InputError
from consensac.io.images import ImageSource, read_pixels
from consensac.models.transforms.transform import Kind
from consensac.vision.features import MAX_FEATURES, Features
from consensac.vision.matching import MAX_RATIO, FeatureMatches, match_features
from consensac.vision.planar import facing, size_of
from consensac.vision.warping import warp

MODELS = ("auto", "homography", "fundamental", *get_args(Kind))


@dataclass(frozen=True, eq=False)
class PairGeometry:
    """Two images' matches, and the fit to them. It is true where the fit is."""

    name: str | None  # The model that was asked for or chosen; None if "auto" found that none holds.
    fit: cs.Fit
    matches: FeatureMatches
    reason: str  # Why this model, or why none.

    def __bool__(self) -> bool:
        return bool(self.fit)

    @property
    def transform(self) -> np.ndarray | None:
        """The matrix from the first image's pixels to the second's, if the model is one, with inliers in front."""
        if self.fit.model is None or "fundamental" in str(self.name):
            return None
        return facing(self.fit.model, self.matches.x1[self.fit.inliers][0])

    def warp(self, image2: ImageSource) -> tuple[np.ndarray, np.ndarray]:
        """The second image, or another channel of it, on the first one's pixels, and the mask of those it covers.

        The image keeps its type and channels. Outside the mask it is zero, or NaN if it holds floats.
        """
        if not self:
            raise InputError(f"cannot warp without a model: {self.reason}")
        if self.transform is None:
            raise InputError(
                "cannot warp by a fundamental matrix, since where a point goes depends on its depth: "
                "choose the model 'homography' to align the scene's main plane"
            )
        pixels = read_pixels(image2)
        if size_of(pixels) != self.matches.size2:
            raise InputError(
                f"the image to warp has size {size_of(pixels)}, not the second image's {self.matches.size2}"
            )
        return warp(pixels, self.transform, self.matches.size1)


@public_fit
def match_images(
    image1: ImageSource | Features,
    image2: ImageSource | Features,
    model: str = "auto",
    *,
    guided: bool = False,
    network: str | Path | None = None,
    max_ratio: float | None = None,
    max_features: int = MAX_FEATURES,
    **keywords: Unpack[Keywords],
) -> PairGeometry:
    """Match two images and fit a model, or with "auto" the one that the pair supports.

    The matches with the best ratio are tried first, unless the method has a sampler that takes no order.
    With `guided`, a trained network weighs them instead: the shipped one, or the file `network`.
    `max_ratio` is 0.8 by default, or 1 if guided.
    Each image gives at most `max_features` features.
    The function sets `quality` or `sampling_weights` itself, from the matches.
    """
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}: choose {', '.join(MODELS)}")
    if network and not guided:
        raise InputError("a network is for guided matching")
    sampler = resolve_method(keywords.get("method", "default")).sampler
    if max_ratio is None:
        max_ratio = 1.0 if guided else MAX_RATIO
    matches = match_features(image1, image2, max_ratio=max_ratio, max_features=max_features)
    x1, x2 = matches.x1, matches.x2
    if guided:
        from consensac.learned import guide, load_guide

        keywords["sampling_weights"] = guide(x1, x2, ratio=matches.ratio, network=load_guide(network))
    elif sampler is None or sampler.guide == "quality":
        keywords["quality"] = matches.quality

    if model == "auto":
        selection = cs.select_two_view(x1, x2, **keywords)
        return PairGeometry(selection.name, selection.fit, matches, selection.reason)
    if model in get_args(Kind):
        fit = cs.find_transform(x1, x2, cast(Kind, model), **keywords)
    else:
        fit = getattr(cs, f"find_{model}")(x1, x2, **keywords)
    return PairGeometry(model, fit, matches, fit.reason)
