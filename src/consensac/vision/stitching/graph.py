"""Which images overlap: verified pairs as the edges of a graph."""

import itertools
from functools import partial

import numpy as np

from consensac.errors import require
from consensac.io.images import cv2
from consensac.vision.correlation import find_shift, spectra_of
from consensac.vision.features import Features, detect_in_reduced
from consensac.vision.matching import matching_rows
from consensac.vision.planar import Size, shrink, transfer
from consensac.vision.progress import map_in_threads, with_progress
from consensac.vision.registration import Registration, pose_clusters, register, register_cluster
from consensac.vision.repetition import repeats
from consensac.vision.tracking import Preview

# For images i < j, where i lies in j.
Links = dict[tuple[int, int], Registration]

# Pixels and features an image. Features only have to propose an overlap, so the first search is small.
_SEARCHES = ((60_000, 500), (200_000, 1000), (1_500_000, 6000))
_MAX_RATIO = 0.85
_CLUSTERS_TRIED = 2
_TRIANGLE_TOLERANCE = 0.01  # Of the diagonal.


def find_links(previews: list[Preview], thorough: bool) -> Links:
    """Verify pairs, and look harder for as long as the images fall into separate groups.

    Unless `thorough`, the slow last search is skipped once three quarters of the images are joined.
    """
    first, second, last = (partial(_links_by_features, *search) for search in _SEARCHES)
    links: Links = {}
    for search in (first, _links_by_correlation, second, last):
        groups = connected_groups(len(previews), links)
        nearly_all = len(groups[0]) >= 0.75 * len(previews)
        if len(groups) == 1 or (search is last and nearly_all and not thorough):
            break
        group_of = {image: number for number, group in enumerate(groups) for image in group}
        pairs = [(i, j) for i, j in itertools.combinations(range(len(previews)), 2) if group_of[i] != group_of[j]]
        links |= search(previews, pairs)
    return links


def tolerance(preview: Preview) -> float:
    """The largest error of a match: enough for some parallax and lens distortion."""
    return max(1.5, 0.003 * np.hypot(*preview.size))


def connected_groups(count: int, links: Links) -> list[list[int]]:
    """The images that are joined, directly or not; the largest group first."""
    joined = np.zeros((count, count), bool)
    for pair in links:
        joined[pair] = True
    found, labels = require("scipy.sparse.csgraph", "vision").connected_components(joined, directed=False)
    return sorted((np.flatnonzero(labels == label).tolist() for label in range(found)), key=len, reverse=True)


def spanning_tree(links: Links, sizes: list[Size]) -> list[tuple[int, int, np.ndarray]]:
    """Grow a tree from the best joined image. Each edge is a placed image, a new one, and the homography from it.

    Repeated patterns make false links. Those agree in a smaller share of their overlap than true ones, or
    have no third image to vouch for them, so a link ranks by its own share and its consistent triangles'.
    """
    homographies, trust = {}, {}
    for (i, j), link in links.items():
        homographies[i, j], homographies[j, i] = link.homography, np.linalg.inv(link.homography)
        trust[i, j] = trust[j, i] = link.share**2

    def rank(pair: tuple[int, int]) -> float:
        (i, j), link, support = pair, links[pair], 1.0
        for k in range(len(sizes)):
            if (i, k) in trust and (k, j) in trust:
                miss = np.linalg.norm(transfer(homographies[k, j] @ homographies[i, k], link.x1) - link.x2, axis=1)
                if miss.min() < _TRIANGLE_TOLERANCE * np.hypot(*sizes[j]):
                    support += trust[i, k] * trust[k, j]
        return trust[pair] * support * np.log(len(link.x1))

    ranked = sorted(links, key=rank, reverse=True)
    placed, tree = {int(np.bincount(np.ravel(ranked)).argmax())}, []
    while pair := next((pair for pair in ranked if (pair[0] in placed) != (pair[1] in placed)), None):
        old, new = pair if pair[0] in placed else pair[::-1]
        tree.append((old, new, homographies[new, old]))
        placed.add(new)
    return tree


def _links_by_features(
    max_pixels: int, max_features: int, previews: list[Preview], pairs: list[tuple[int, int]]
) -> Links:
    features = map_in_threads(partial(_detect, max_pixels, max_features), previews, "detecting")
    return {
        (i, j): link
        for i, j in with_progress(pairs, "matching")
        if (link := _verify(previews[i], previews[j], features[i], features[j]))
    }


def _links_by_correlation(previews: list[Preview], pairs: list[tuple[int, int]]) -> Links:
    """Tiles of a stage or a scanner differ by a shift, which shows even where all features look alike."""
    spectra = spectra_of(previews)
    shifts = map_in_threads(lambda pair: find_shift(spectra[pair[0]], spectra[pair[1]]), pairs, "correlating")
    return {
        (i, j): link
        for (i, j), guess in zip(pairs, shifts, strict=True)
        if guess is not None
        and (link := register(previews[i], previews[j], guess, tolerance(previews[j]), tiles=True))
        and not repeats(previews[i], previews[j], link.homography)
    }


def _detect(max_pixels: int, max_features: int, preview: Preview) -> Features:
    # With even contrast, the strongest features spread over the image and so reach every overlap.
    small = cv2.createCLAHE(3.0, (4, 4)).apply(shrink(preview.grey, max_pixels))
    return detect_in_reduced(small, preview.size, max_features)


def _verify(first: Preview, second: Preview, features1: Features, features2: Features) -> Registration | None:
    rows1, rows2, ratio = matching_rows(features1, features2, _MAX_RATIO)
    matched1, matched2 = features1[rows1], features2[rows2]
    clusters = pose_clusters(matched1, matched2, ratio, np.ones(len(ratio), bool))
    for rows in itertools.islice(clusters, _CLUSTERS_TRIED):
        x1, x2 = matched1.points[rows], matched2.points[rows]
        link = register_cluster(first, second, x1, x2, ratio[rows], tolerance(second))
        if link and not repeats(first, second, link.homography):
            return link
    return None
