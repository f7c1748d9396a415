"""Epipolar geometry where most matches obey one homography: a dominant plane, or a camera that only turns.

Matches on the homography fit any epipole. Only those off it, with parallax, say where it is.
"""

import math

import numpy as np

from consensac.engine.model import Model
from consensac.engine.noise import SEARCH_COVERAGE, estimate_threshold
from consensac.engine.search import Search
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array

_ON_PLANE = 2.0  # a transfer distance holds both images' noise in two directions; a Sampson distance, in one
_STAGES = np.array([(1.7, 1, 1, 64), (1.0, 0, 1, 256)])
_SHIFTS = np.array([(0, 0, 1, 0), (0, 0, -1, 0), (0, 0, 0, 1), (0, 0, 0, -1)], np.float32)[:, :, None]
_DECISIVE = math.log(80)
_SAMPLES = 32  # finds a plane that holds 60% of the inliers 99 times in 100


def holding_noise(search: Search) -> Search:
    """A view of the search with a threshold that just holds the best model's noise.

    A tighter one would hide the plane, and a looser one the parallax.
    """
    assert search.best is not None
    if search.automatic:
        return search
    view, problem, threshold = search.view(), search.problem, search.threshold
    gain, inliers = problem.measure(search.best.parameters, threshold)
    if gain < 0.85 * inliers:  # the residuals fill the band
        wider = estimate_threshold(problem, problem.buffer[: problem.count], threshold, SEARCH_COVERAGE)
        view.threshold = max(threshold, 0.8 * (wider or 0))
    elif (spare := inliers - 2 * problem.model.freedom) > 0:
        view.threshold = min(threshold, max(4 * threshold * math.sqrt(max(inliers - gain, 0) / spare), search.finest))
    return view


def dominant_transfer(search: Search, model: Model, constants: Array | None = None) -> tuple[Array, Array] | None:
    """A homography-like model that explains most of the best model's inliers, and every row's squared residual."""
    assert search.best is not None
    problem = search.problem
    inliers = (problem.squares(search.best.parameters) <= search.threshold**2).nonzero()[0]
    if len(inliers) <= model.sample_size:
        return None
    inner = search.nested(problem.subset(inliers[:128], search.key, model, constants), _SAMPLES, _ON_PLANE)
    # A plane from a minimal sample is rough, but if it misses half of the inliers, and plenty, it is not dominant.
    count = inner.problem.count
    if inner.best is None or inner.best.inliers < max(0.3 * count, min(0.5 * count, count - 20)):
        return None
    whole = problem.recast(model, constants)
    parameters, _, _ = whole.refine(inner.best.parameters, _STAGES, inner.threshold)
    squares = whole.buffer[: whole.count].copy()
    on_plane = len((squares[inliers] <= inner.threshold**2).nonzero()[0])
    return (parameters, squares) if 2 * on_plane > len(inliers) else None


def recover_from_plane(search: Search, two_point: Model, constants: Array, transfer_squares: Array) -> bool:
    """Look for an epipole that the best model missed, with a model that has the plane in its constants.

    The score cannot be the only judge: with its epipole free, a wrong model gains by fitting the plane's noise.
    """
    assert search.best is not None
    problem, before, limit = search.problem, search.best, search.threshold**2
    # Rows barely off the plane fit any epipole.
    clear = transfer_squares > (1.5 * _ON_PLANE) ** 2 * limit
    explained = clear & (problem.squares(before.parameters) <= limit)
    rows, held = clear.nonzero()[0], len(explained.nonzero()[0])
    if held + 3 > len(rows) or (held >= 10 and 2 * held >= len(rows)):  # no other epipole can gather more
        return False
    found = search.nested(problem.subset(rows, search.key, two_point, constants), min(search.budget, 2000)).best
    if found is None or found.inliers <= held - 2:
        return False
    search.best = search.method.score.assess(search, found.parameters)
    search.optimize(search.best)
    rival = search.best
    if not problem.admits(rival.parameters):
        rival = before
    elif found.inliers >= held + 3 and rival.inliers >= 0.9 * before.inliers:
        disputed = np.where(explained, np.float32(np.inf), transfer_squares)
        if parallax_is_significant(search, disputed):
            return True
    search.best = rival if rival.score > before.score else before
    return False


def rows_with_parallax(search: Search, transfer_squares: Array) -> Array:
    return np.flatnonzero(transfer_squares > (_ON_PLANE * search.threshold) ** 2)


def parallax_is_significant(search: Search, transfer_squares: Array) -> bool:
    """Whether the matches off the homography point at the best model's epipole more than chance would turn them."""
    assert search.best is not None
    squares = search.problem.squares(search.best.parameters)
    order, spread = transfer_squares.argsort(), search.problem.dataset.spread
    return _evidence(squares, transfer_squares, order, search.threshold, search.finest, spread) > _DECISIVE


def has_parallax(search: Search, transfer_squares: Array) -> bool:
    """Whether depth shows: in some matches well off the homography, or in most being a little off."""
    return parallax_is_significant(search, transfer_squares) or _has_relief(search, transfer_squares)


def _has_relief(search: Search, transfer_squares: Array) -> bool:
    """Whether the inliers miss the homography by much more than their noise, which the best model shows."""
    assert search.best is not None
    problem, parameters = search.problem, search.best.parameters
    squares = problem.squares(parameters).copy()
    rows = (squares <= search.threshold**2).nonzero()[0][:256]
    spare = len(rows) - problem.model.freedom - 2
    if spare < 4:
        return False
    noise = max(float(squares[rows].sum()) / spare, search.finest**2)
    ratio = np.sort(transfer_squares[rows]).item(len(rows) // 2) / (2 * math.log(2) * noise)
    # On a plane the ratio, once shrunk, is about one; oblique views and real lenses can double it.
    needed = 2.5 + 12 / math.sqrt(spare)
    if ratio < needed:
        return False
    # Moving the points of image 2 shows what part of a distance there is left in a Sampson distance.
    moved, step, response = problem.recast(problem.model), search.threshold, -4 * squares[rows]
    for shift in step * _SHIFTS:
        moved.coarse = problem.coarse + shift
        response += moved.squares(parameters)[rows]
    shrink = np.sort(response).item(len(rows) // 2) / (2 * step**2)
    return bool(needed < ratio * shrink < np.inf)


@kernel
def _evidence(squares: Array, transfers: Array, order: Array, threshold: float, finest: float, spread: float) -> float:
    """The log odds that the parallax points at the epipole. `order` sorts the rows by parallax."""
    across = along = flat = 1e-30
    for row in order:
        if transfers[row] <= (_ON_PLANE * threshold) ** 2 and squares[row] <= threshold**2:
            across, along, flat = across + squares[row], along + transfers[row], flat + 1
    noise = max(math.sqrt(across / flat), finest)
    # A Sampson distance is shorter than one in image 2: by the root of 2, or more if that image is magnified.
    sigma = noise * min(max(math.sqrt(along / across / 2), math.sqrt(2)), 4.0)
    best = total = first = second = 0.0
    count = 0
    for row in order:
        parallax = math.sqrt(transfers[row])
        if 5 * sigma < parallax < np.inf:
            # The miss is Cauchy for 70% of true parallax, and nearly uniform for a random direction.
            ratio = min(parallax, spread) / sigma / (1 + squares[row] / noise**2)
            odds = math.log(0.7 * ratio + 0.3)
            total, count = total + odds, count + 1
            first, second = max(first, odds), max(second, min(first, odds))
            # Any two rows fix an epipole. True parallax is small beside a wrong match's, so try each bound on it.
            if count > 2:
                best = max(best, total - first - second - math.log(count * (count - 1) / 2))
    return best
