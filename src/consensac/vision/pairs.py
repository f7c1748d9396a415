"""The geometry of two photographs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast, get_args

import consensac as cs
from consensac.errors import InputError
from consensac.io.images import ImageSource
from consensac.models.transform import Kind
from consensac.presets import resolve_method
from consensac.vision.features import MAX_FEATURES, Features
from consensac.vision.matching import MAX_RATIO, FeatureMatches, match_features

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


def match_images(
    image1: ImageSource | Features,
    image2: ImageSource | Features,
    model: str = "auto",
    *,
    guided: bool = False,
    network: str | Path | None = None,
    max_ratio: float | None = None,
    max_features: int = MAX_FEATURES,
    **keywords: Any,
) -> PairGeometry:
    """Match two images and fit a model, or with "auto" the one that the pair supports.

    The matches with the best ratio are tried first, unless the method has a sampler that takes no order.
    With `guided`, a trained network weighs them instead: the shipped one, or the file `network`.
    `max_ratio` is 0.8 by default, or 1 if guided.
    `keywords` are those of every fit, such as `threshold`.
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
