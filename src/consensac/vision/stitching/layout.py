"""From verified pairs to every image's placement, under the simplest motion that explains them."""

import itertools

import numpy as np

from consensac.vision.planar import Size, corners, magnification, normalizing, transfer
from consensac.vision.registration import register
from consensac.vision.stitching.adjustment import (
    HOMOGRAPHY,
    ROTATION,
    SIMILARITY,
    Bundles,
    Motion,
    Placements,
    adjust,
)
from consensac.vision.stitching.graph import Links, spanning_tree, tolerance
from consensac.vision.tracking import Preview, overlap

# Errors are in half diagonals.
_INVISIBLE_ERROR = 2e-4
_TOLERABLE_ERROR = 0.01
_FALSE_LINK_ERROR = 0.015
_FOCAL_LENGTHS = np.geomspace(0.3, 30, 120)
_MAX_PLANE_STRETCH = 2.5  # Largest over smallest magnification of area within one image.
_MIN_OVERLAP_POINTS = 70  # Of the overlap grid: three per cent of an image.


class Layout:
    """The placement of connected images, found and refined together."""

    def __init__(self, previews: list[Preview], links: Links, motion: str) -> None:
        self.sizes = [preview.size for preview in previews]
        self.links = dict(links)
        self._normalizing = np.array([normalizing(size) for size in self.sizes])
        self.placements = self._choose(motion)
        if self._link_predicted_overlaps(previews):
            self.placements = self._choose(motion)

    @property
    def error(self) -> float:
        """The median distance between matching points, in input pixels."""
        errors = self.placements.errors(self._bundles) / self._normalizing[self._bundles.target, 0, :1]
        return float(np.median(errors[self._bundles.real]))

    def _choose(self, motion: str) -> Placements:
        general = self._without_false_links()
        general_error = self._mean_error(general)
        if motion == "rotating":
            return self._fit(ROTATION)
        _, stretch = flattest_view(general.matrices, self.sizes)
        if motion == "planar" or stretch < _MAX_PLANE_STRETCH:
            as_good = 1.3 * general_error + _INVISIBLE_ERROR
            similar = self._fit(SIMILARITY)
            if self._mean_error(similar) < as_good:
                return similar
            if motion == "planar":
                return general
            # Through a long enough lens a turn is a similarity, so only a clear gain over one shows a turn.
            turning = self._fit(ROTATION)
            return turning if self._mean_error(turning) < min(as_good, 0.8 * self._mean_error(similar)) else general
        # A plane would distort the picture, so a worse fit is a fair price for a curved surface.
        turning = self._fit(ROTATION)
        fits = self._mean_error(turning) < min(3 * general_error + 5 * _INVISIBLE_ERROR, _TOLERABLE_ERROR)
        return turning if fits or np.isinf(stretch) else general

    def _without_false_links(self) -> Placements:
        """Fit homographies, dropping the links, as between repeated patterns, that the others contradict."""
        while True:
            self._bundles = self._gather()
            self._tree = spanning_tree(self.links, self.sizes)
            placements = self._fit(HOMOGRAPHY)
            if self._link_errors(placements).max() < _FALSE_LINK_ERROR:
                return placements
            # The adjustment spreads a contradiction over many links; the tree alone shows where it lies.
            errors = self._link_errors(Placements(HOMOGRAPHY, self._chained(HOMOGRAPHY)))
            false = errors > max(errors.max() / 2, _FALSE_LINK_ERROR)
            if not false.any():
                return placements
            self.links = dict(itertools.compress(self.links.items(), ~false))

    def _link_errors(self, placements: Placements) -> np.ndarray:
        return np.median(placements.errors(self._bundles)[: len(self.links)], axis=1)

    def _gather(self) -> Bundles:
        """Every link forwards, and then every link backwards."""
        counts = np.array([len(link.x1) for link in self.links.values()])
        points = [
            [
                np.resize(transfer(self._normalizing[image], x), (counts.max(), 2)).T
                for image, x in zip(pair, (link.x1, link.x2), strict=True)
            ]
            for pair, link in self.links.items()
        ]
        (i, j), (x1, x2) = np.array(list(self.links)).T, np.swapaxes(points, 0, 1)
        real = np.arange(counts.max()) < np.tile(counts, 2)[:, None]
        return Bundles(np.r_[i, j], np.r_[j, i], np.r_[x1, x2], np.r_[x2, x1], real)

    def _fit(self, motion: Motion) -> Placements:
        placements = adjust(Placements(motion, self._chained(motion)), self._bundles)
        error = self._mean_error(placements)
        if motion is not SIMILARITY and error > _INVISIBLE_ERROR:
            with_lens = adjust(placements, self._bundles, lens=True)
            if self._mean_error(with_lens) < 0.7 * error:
                return with_lens
        return placements

    def _mean_error(self, placements: Placements) -> float:
        return float(placements.errors(self._bundles)[self._bundles.real].mean())

    def _chained(self, motion: Motion) -> np.ndarray:
        """A start for the adjustment: the pairs' transforms multiplied along a spanning tree."""
        placed, new, homographies = (np.array(part) for part in zip(*self._tree, strict=True))
        relatives = HOMOGRAPHY.project(self._normalizing[placed] @ homographies @ np.linalg.inv(self._normalizing[new]))
        matrices = np.tile(np.eye(3), (len(self.sizes), 1, 1))
        if motion is ROTATION:
            matrices[placed[0], 2, 2] = _common_focal_length(relatives)
        for target, source, relative in zip(placed, new, relatives, strict=True):
            if motion is SIMILARITY:
                pair = np.argmax((self._bundles.source == source) & (self._bundles.target == target))
                relative = _nearest_similarity(self._bundles.x1[pair].T, self._bundles.x2[pair].T)
            matrices[source] = motion.project(matrices[target] @ relative)
        return matrices

    def _link_predicted_overlaps(self, previews: list[Preview]) -> bool:
        """Add the overlaps that the features missed, such as the one that closes a full turn."""
        before, tiles = len(self.links), self.placements.motion is SIMILARITY
        from_pixels = self.placements.matrices @ self._normalizing
        for i, j in itertools.combinations(range(len(previews)), 2):
            guess = np.linalg.solve(from_pixels[j], from_pixels[i])
            if (i, j) in self.links or len(overlap(self.sizes[i], self.sizes[j], guess)) < _MIN_OVERLAP_POINTS:
                continue
            if link := register(previews[i], previews[j], guess, tolerance(previews[j]), tiles=tiles):
                self.links[i, j] = link
        return len(self.links) > before


def _nearest_similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares similarity between points that are free of outliers."""
    (turn, offset), *_ = np.linalg.lstsq(np.vander(source @ [1, 1j], 2), target @ [1, 1j])
    return np.array([[turn.real, -turn.imag, offset.real], [turn.imag, turn.real, offset.imag], [0, 0, 1]])


def flattest_view(matrices: np.ndarray, sizes: list[Size]) -> tuple[int, float]:
    """The image in whose plane the others are least stretched, and by how much; infinite if none holds all."""
    outlines = [transfer(normalizing(size), corners(size)) for size in sizes]
    stretches = []
    for reference in matrices:
        growth = np.array(
            [magnification(*view) for view in zip(np.linalg.inv(reference) @ matrices, outlines, strict=True)]
        )
        stretches.append(np.max(growth.max(axis=1) / growth.min(axis=1)) if growth.min() > 0 else np.inf)
    return int(np.argmin(stretches)), float(min(stretches))


def _common_focal_length(homographies: np.ndarray) -> float:
    """The focal length under which the pairs' homographies are most nearly rotations."""
    calibrations = np.stack([_FOCAL_LENGTHS, _FOCAL_LENGTHS, np.ones_like(_FOCAL_LENGTHS)], axis=1)
    # The columns of K^-1 H are orthogonal whatever the other camera's zoom.
    columns = homographies[:, None] / calibrations[:, :, None]
    columns /= np.linalg.norm(columns, axis=2, keepdims=True)
    skew = np.linalg.norm(columns.swapaxes(2, 3) @ columns - np.eye(3), axis=(2, 3))
    # A long lens shrinks every angle, the errors too, so they are measured in the image.
    return float(_FOCAL_LENGTHS[(skew.sum(axis=0) * np.hypot(1, _FOCAL_LENGTHS)).argmin()])
