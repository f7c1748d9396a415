"""Hough lines and circles beside OpenCV's, on one thread.

python benchmarks/hough.py [--lines PHOTOGRAPH] [--circles PHOTOGRAPH]
"""

import argparse
from functools import partial

import common
import cv2
import numpy as np

from consensac import hough

RADIUS_RANGES = [None, (10, 60), (15, 40), (1, 30)]


def drawn(size, shapes):
    rng = np.random.default_rng(0)
    image = np.full(size, 220, np.uint8)
    shapes(image, rng)
    return (cv2.GaussianBlur(image, (0, 0), 1) + rng.normal(0, 5, size)).clip(0, 255).astype(np.uint8)


def strokes(image, rng):
    for x1, y1, x2, y2 in rng.integers(0, image.shape[::-1] * 2, (40, 4)).tolist():
        cv2.line(image, (x1, y1), (x2, y2), 30, 2, cv2.LINE_AA)


def discs(image, rng):
    for x in range(60, 400, 95):
        for y in range(60, 350, 110):
            cv2.circle(image, (x, y), int(rng.integers(18, 29)), int(rng.integers(20, 140)), -1, cv2.LINE_AA)


def compare(name, peer, ours):
    """Print the median times of alternating runs."""
    counts = [0 if (found := run()) is None else getattr(found, "size", None) or len(found) for run in (peer, ours)]
    times = [[1e3 * common.timed(run)[0] for run in (peer, ours)] for _ in range(31)]
    theirs, mine = np.median(times, axis=0)
    print(f"{name:42}{theirs:9.2f}{mine:9.2f}{theirs / mine:7.1f}x{counts[0]:8}{counts[1]:6}")


def opencv_lines(edges):
    found = cv2.HoughLines(edges, 1, np.pi / 180, 150)
    return None if found is None else found[..., 0]


def opencv_circles(grey, radii):
    least, greatest = radii or (0, 0)
    options = {"param1": 100, "param2": 30, "minRadius": least, "maxRadius": greatest}
    found = cv2.HoughCircles(grey, cv2.HOUGH_GRADIENT, 1, len(grey) / 16, **options)
    return None if found is None else found[..., 0]


def circles_from_grey(grey, radii):
    """The same work as `HoughCircles`, whose edges are Canny's at these thresholds."""
    gradients = cv2.spatialGradient(grey)
    return hough.circles(cv2.Canny(*gradients, 50, 100), radii, gradients=gradients)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines")
    parser.add_argument("--circles")
    paths = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{'milliseconds':42}{'OpenCV':>9}{'ours':>9}{'ratio':>8}{'shapes found':>14}")

    grey = cv2.imread(paths.lines, cv2.IMREAD_GRAYSCALE) if paths.lines else drawn((600, 800), strokes)
    edges = cv2.Canny(grey, 50, 200)
    peer = partial(opencv_lines, edges)
    compare("lines, beyond chance", peer, partial(hough.lines, edges))
    compare("lines, min_votes=150", peer, partial(hough.lines, edges, min_votes=150))

    grey = cv2.imread(paths.circles, cv2.IMREAD_GRAYSCALE) if paths.circles else drawn((360, 420), discs)
    grey = cv2.medianBlur(grey, 5)
    edges, gradients = cv2.Canny(grey, 50, 100), cv2.spatialGradient(grey)
    for radii in RADIUS_RANGES:
        peer, name = partial(opencv_circles, grey, radii), f"circles, radius {radii or 'unknown'}"
        compare(f"{name}, from grey", peer, partial(circles_from_grey, grey, radii))
        compare(f"{name}, from edges", peer, partial(hough.circles, edges, radii, gradients=gradients))


if __name__ == "__main__":
    main()
