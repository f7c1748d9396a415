"""From photographs to answers. Every function takes file paths, or grey, RGB or RGBA arrays."""

from consensac.vision.edges import find_edges
from consensac.vision.features import Features, detect_features
from consensac.vision.matching import FeatureMatches, match_features
from consensac.vision.object_index import ObjectIndex
from consensac.vision.pairs import PairGeometry, match_images
from consensac.vision.recognition import Detection, recognize
from consensac.vision.stereo import AlignedRows, align_rows
from consensac.vision.stitching.panorama import Panorama, stitch

__all__ = [
    "AlignedRows",
    "Detection",
    "FeatureMatches",
    "Features",
    "ObjectIndex",
    "PairGeometry",
    "Panorama",
    "align_rows",
    "detect_features",
    "find_edges",
    "match_features",
    "match_images",
    "recognize",
    "stitch",
]
