"""Looking past a shape that has many inliers only because it cuts through something else.

Any sphere that touches a wall, and any wall that crosses the road, can hold more points than a real one.
"""

import numpy as np

from consensac.engine import noise
from consensac.engine.flats import rows_off_flat
from consensac.engine.model import Model
from consensac.engine.options import Options
from consensac.engine.preparation import SEARCH_ROWS, prepare
from consensac.engine.samplers.multiscale import Multiscale
from consensac.engine.search import Search
from consensac.engine.verdict import Status, judge
from consensac.numerics.memory import Array

_ROUNDS = 16
_SAMPLES = 6000  # for each round
_SAMPLER = Multiscale(delay=0)
SHARP = 0.6  # the rows out to three thresholds, over the inliers: one for a shape that touches a flat, two for a cut


def look_past_slices(search: Search, flat: Model, constants: Array) -> None:
    """While the best shape is a slice, set aside what it cuts and search the rest. `flat` is a free line or plane."""
    if _is_sharp(search) and _off_flat(search):
        return  # the usual case, and cheaper to see than by the verdict
    few = search.problem.subsampled and search.problem.count < SEARCH_ROWS // 2
    if few and not search.late and not search.sampler.guide:  # a small shape needs all the rows there are
        search.move_to(prepare(search.problem.dataset, Options(accept=search.problem.accept), True, search.key))
    problem, latest = search.problem, search
    remaining = np.ones(problem.count, bool)
    for attempt in range(_ROUNDS):
        assert latest.best is not None
        status = judge(latest)[0]
        sharp = _is_sharp(latest)
        inliers = problem.buffer[: problem.count] <= latest.threshold**2
        own = np.count_nonzero(inliers & remaining)
        if status is Status.OK and sharp and 2 * own > latest.best.inliers:
            search.best = latest.best
            search.memory.pop(problem.model, None)
            search.retune(latest.final_threshold)
            return
        on_flat, flat_inliers = _flat_through(latest, inliers, flat, constants)
        if not attempt and flat_inliers > 1.5 * latest.best.inliers:
            search.memory[problem.model] = f"the best {problem.model.name} only cuts through a {flat.name} of points"
        elif not attempt and status is Status.NO_MODEL:
            return  # nothing hides anything: there is just no shape
        remaining &= ~(on_flat | inliers)
        if (found := _search_among(search, remaining, attempt)) is None:
            return
        latest = found


def _is_sharp(search: Search) -> bool:
    """It leaves the best shape's squared residuals in the problem's buffer."""
    assert search.best is not None
    return search.problem.measure(search.best.parameters, 3 * search.threshold)[1] < (1 + SHARP) * search.best.inliers


def _off_flat(search: Search) -> bool:
    problem, threshold = search.problem, search.threshold
    return rows_off_flat(problem, problem.model.sides[0], 0, threshold, threshold) is None


def _search_among(search: Search, rows: Array, attempt: int) -> Search | None:
    """A copy of the search, with the best shape of some rows as its own best, to be judged among all of them."""
    problem = search.problem
    if np.count_nonzero(rows) <= problem.model.sample_size or search.late:
        return None
    part = problem.subset(np.flatnonzero(rows), search.key)
    part.accept = problem.accept
    # Slices would lead an automatic threshold astray, so it follows only the final choice.
    threshold = noise.first_threshold(problem) if search.automatic else search.final_threshold
    budget, key = min(search.budget, _SAMPLES), search.key + attempt + 1
    inner = Search(part, search.method, _SAMPLER, threshold, budget, search.confidence, key, search.deadline)
    inner.run()
    if inner.best is None:
        return None
    latest = search.view()
    latest.best, latest.hypotheses, latest.memory = inner.best, search.hypotheses + inner.hypotheses, {}
    latest.retune(threshold)
    assert latest.best is not None
    latest.optimize(latest.best)  # some of its rows may have been set aside
    if latest.automatic:
        latest.follow_noise()
    return latest


def _flat_through(search: Search, inliers: Array, flat: Model, constants: Array) -> tuple[Array, int]:
    """The rows of the flat that most of the best shape's inliers come from, if any, and its own inlier count."""
    assert search.best is not None
    problem, threshold = search.problem, search.threshold
    nearby = np.flatnonzero(problem.squares(search.best.parameters) <= (8 * threshold) ** 2)
    if found := search.nested(problem.subset(nearby[:1024], search.key, flat, constants), 200).best:
        whole = problem.recast(flat, constants)
        squares = whole.squares(whole.minimize(found.parameters, threshold, 4.0, 5))
        estimate = noise.estimate_threshold(whole, squares, threshold, noise.SEARCH_COVERAGE)
        width = min(estimate or threshold, 2 * threshold)
        if 2 * np.count_nonzero(squares[inliers] <= max(width, threshold) ** 2) > search.best.inliers:
            return squares <= width**2, int(np.count_nonzero(squares <= threshold**2))
    return np.zeros_like(inliers), 0
