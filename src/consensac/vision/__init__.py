"""From photographs to answers. Every function takes file paths, or grey, RGB or RGBA arrays."""

from consensac.vision.features import Features, detect_features
from consensac.vision.matching import FeatureMatches, match_features

__all__ = ["FeatureMatches", "Features", "detect_features", "match_features"]
