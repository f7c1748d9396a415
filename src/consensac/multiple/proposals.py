"""The next instance among the unexplained rows."""

import numpy as np

from consensac.engine.decision import challenge
from consensac.engine.evidence import read
from consensac.engine.peaks import LEEWAY, SAME_SCALE
from consensac.engine.reasons import reason_for
from consensac.engine.state import Search
from consensac.engine.verdict import Status, judge
from consensac.engine.z_curve import positions, z_order
from consensac.multiple.labelling import Instance
from consensac.multiple.scene import REFIT, Scene
from consensac.numerics.memory import Array

QUICK = 2000  # samples: any real structure will do, and only ruling out more takes a long search
_CELLS = 4, 16
_SURROUNDINGS = SAME_SCALE * LEEWAY  # thresholds: as far as a peak looks for its own background


def propose(
    scene: Scene, free: Array, budget: int, threshold: float | None = None
) -> tuple[Instance | None, bool, str]:
    """The best candidate if it beats chance, whether it can be an instance, and the verdict in words.

    Of matches, any that beat chance will do. Other data must make a peak, and a sharp one is preferred.
    """
    if not free.all() and np.count_nonzero(free) <= scene.model.sample_size:
        return None, False, f"too few rows are left for another {scene.model.name}"
    search = scene.search(free, budget, threshold)
    # Among matches, a model's rivals and submodels would reach into a second instance.
    findings = challenge(search) if search.best and scene.method.repair and not scene.matched else None
    verdict = judge(search, findings)
    status, reason = verdict.status, reason_for(verdict)
    threshold = scene.threshold or search.threshold
    best = scene.instance(search.best.parameters, threshold, free, search) if search.best else None
    if best and not scene.matched and not _is_sharp(scene, best, free):
        if local := _sharp_local(scene, free, search):
            return local, True, reason
        if status is not Status.NO_MODEL and not _is_peak(scene, best, free):
            return best, False, f"the best {scene.model.name} that is left is only a slice or a fringe of other points"
    if best is None or status is Status.NO_MODEL:
        return None, False, reason
    return best, scene.is_instance(search, status) and (scene.matched or _is_peak(scene, best, free)), reason


def _is_sharp(scene: Scene, instance: Instance, free: Array) -> bool:
    peak = read(scene.problem, instance.squares[free])
    return peak.isolated and peak.sigma < instance.threshold


def _is_peak(scene: Scene, instance: Instance, free: Array) -> bool:
    """Whether it is denser than its surroundings, counting explained rows too: the fringe of a plane is not.

    Explained rows that are far off do not count, or a table would outweigh the top of a box that stands on it.
    """
    peak = read(scene.problem, instance.squares[free | (instance.squares <= (_SURROUNDINGS * instance.threshold) ** 2)])
    return peak.significant and peak.sigma < instance.threshold


def _sharp_local(scene: Scene, free: Array, search: Search) -> Instance | None:
    """A line across a staircase holds more points than any step, but not in a small part of the scene."""
    rows = np.flatnonzero(free)
    curve, found = rows[z_order(positions(scene.problem)[:, rows])], []
    threshold = scene.threshold or search.threshold
    for cells in _CELLS:
        if len(curve) < 4 * cells * scene.model.sample_size or scene.late:
            break
        for cell in np.array_split(curve, cells):
            mask = np.zeros_like(free)
            mask[cell[:: len(cell) // 256 + 1]] = True
            if best := scene.search(mask, 64, threshold).best:
                parameters = search.problem.refine(best.parameters, REFIT, threshold).parameters
                instance = scene.instance(parameters, threshold, free, search)
                if instance and _is_sharp(scene, instance, free) and search.problem.admits(parameters):
                    found.append(instance)
    for instance in sorted(found, key=lambda one: -np.count_nonzero(free[one.inliers]))[:2]:
        search.adopt(instance.parameters)
        if judge(search).status is Status.OK and _is_peak(scene, instance, free):
            return instance
    return None
