"""Exact minimal samples for each camera solver, and a way to run a solver on them without a search."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from consensac.engine.callbacks import SOLVE, call_solve
from consensac.models.cameras.sightings import sightings_of_bearings
from consensac.models.solvers import focal_motion, gp3p, motion, p3p, p4pf, p5pfr, rig_motion, two_point, upright
from consensac.numerics.calls import address
from consensac.numerics.kernel import kernel
from consensac.numerics.lanes import WIDTH, splat
from consensac.numerics.memory import load, scratch, store

FORGIVEN = 1e-6
UP = np.array([0.1, -1.0, 0.2]), np.array([-0.2, -0.9, 0.3])
UPRIGHT = np.append(FORGIVEN, upright.level_frames(*UP))


@kernel
def solve_blocks(solver, samples, constants, found):
    """The arrays are `[block, row, column, lane]` and `[block, solution, parameter, lane]`."""
    zero = splat(constants, 0)
    sample, solutions = scratch(zero, samples.shape[1], samples.shape[2]), scratch(zero, found.shape[1], found.shape[2])
    for block in range(len(samples)):
        for i in range(samples.shape[1]):
            for j in range(samples.shape[2]):
                sample[i, j] = load(samples[block, i, j], 0)
        for i in range(call_solve(solver, sample, constants, solutions)):
            for j in range(found.shape[2]):
                store(found[block, i, j], 0, solutions[i, j])


class Case(NamedTuple):
    solver: Any
    most: int
    scene: Any  # (rng, count) -> samples, and each one's true parameters
    constants: Any = np.array([FORGIVEN])

    def solve(self, samples, size):
        """`[sample, solution, parameter]`, with NaN where there is none."""
        blocks = np.moveaxis(samples.reshape(-1, WIDTH, *samples.shape[1:]), 1, -1).copy()
        found = np.full((len(blocks), self.most, size, WIDTH), np.nan)
        solve_blocks(address(self.solver, SOLVE), blocks, self.constants, found)
        return np.moveaxis(found, -1, 1).reshape(len(samples), self.most, size)

    def errors(self, samples, truth):
        """Of each sample's closest solution, in its worst parameter."""
        gaps = np.abs(self.solve(samples, truth.shape[1]) - truth[:, None]).max(2)
        return np.nan_to_num(gaps, nan=np.inf).min(1)


def rotations(rng, count, size):
    return Rotation.from_rotvec(size * rng.normal(size=(count, 3))).as_matrix()


def level_rotations(rng, count):
    """Any that take the first up direction to the second."""
    turns = Rotation.from_rotvec(rng.uniform(-np.pi, np.pi, (count, 1)) * UP[0] / np.linalg.norm(UP[0]))
    return (Rotation.align_vectors(UP[1], UP[0])[0] * turns).as_matrix()


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def in_view(rng, count, rows, relief=None):
    """Points 4 to 8 deep; or with a `relief`, that far from a tilted plane."""
    rays = np.dstack([rng.uniform(-0.5, 0.5, (count, rows, 2)), np.ones((count, rows))])
    if relief is None:
        return rays * rng.uniform(4, 8, (count, rows, 1))
    tilt = unit(rng.normal(size=(count, 1, 2))) * rng.uniform(0.3, 1, (count, 1, 1))
    return rays * (6 / (1 + (rays[..., :2] * tilt).sum(2)) + relief * rng.normal(size=(count, rows)))[..., None]


def above_a_floor(rng, count, rows):
    """A camera with no roll, whose image rows are parallel to the plane."""
    rays = in_view(rng, count, rows)
    return 6 * rays / (rays[..., 2:] + rays[..., 1:2])


def all_around(rng, count, rows):
    return unit(rng.normal(size=(count, rows, 3))) * rng.uniform(4, 8, (count, rows, 1))


def sighted(points):
    return sightings_of_bearings(points.reshape(-1, 3)).reshape(*points.shape[:2], -1)


def from_centres(points, centres):
    return np.dstack([sighted(points - centres), centres])


def imaged(points, focal):
    return focal[:, None] * points[..., :2] / points[..., 2:]


def parameters(R, *others):
    return np.hstack([R.reshape(-1, 9), *others])


def absolute(rng, count, rows, camera="rays", points=all_around):
    R = level_rotations(rng, count) if camera == "upright" else rotations(rng, count, 2.0)
    t, seen = rng.normal(size=(count, 3)), points(rng, count, rows)
    X, f, k = (seen - t[:, None]) @ R, rng.uniform(0.5, 2.5, (count, 1)), rng.uniform(-0.4, -0.05, (count, 1))
    if camera == "focal":
        return np.dstack([imaged(seen, f), X]), parameters(R, t, f)
    if camera == "radial":
        z, square = seen[..., 2], (seen[..., :2] ** 2).sum(2)
        x = seen[..., :2] * (2 * f / (z + np.sqrt(z * z - 4 * k * square)))[..., None]
        return np.dstack([x, X]), parameters(R, t, f, k)
    if camera in ("rig", "one of a rig"):
        centres = 0.5 * rng.normal(size=(count, rows if camera == "rig" else 1, 3)) + np.zeros_like(seen)
        return np.dstack([from_centres(seen, centres), X]), parameters(R, t)
    return np.dstack([sighted(seen), X]), parameters(R, t)


def relative(rng, count, rows, camera="rays", points=all_around, moves=True):
    R = rotations(rng, count, 2.0 if points is all_around else 0.2)
    R = level_rotations(rng, count) if camera == "upright" else R
    t, first = unit(rng.normal(size=(count, 3))) * moves, points(rng, count, rows)
    second, (f1, f2) = first @ R.mT + t[:, None], rng.uniform(0.5, 2.5, (2, count, 1))
    pose = parameters(R, t) if moves else parameters(R)
    if camera == "shared":
        return np.dstack([imaged(first, f1), imaged(second, f1)]), np.hstack([pose, f1])
    if camera == "first":
        return np.dstack([imaged(first, f1), sighted(second)]), np.hstack([pose, f1])
    if camera == "two":
        return np.dstack([imaged(first, f1), imaged(second, f2)]), np.hstack([pose, f1, f2])
    if camera == "rig":
        centres = 0.3 * rng.normal(size=(2, count, 2, 3))[:, :, [0] * (rows - 1) + [1]]
        return np.dstack([from_centres(first, centres[0]), from_centres(second, centres[1])]), pose
    return np.dstack([sighted(first), sighted(second)]), pose


def located(solver, most, rows, camera="rays", points=all_around):
    return Case(solver, most, partial(absolute, rows=rows, camera=camera, points=points), UPRIGHT)


def moved(solver, most, rows, camera="rays", points=all_around, moves=True):
    return Case(solver, most, partial(relative, rows=rows, camera=camera, points=points, moves=moves), UPRIGHT)


flat, nearly_flat = partial(in_view, relief=0.0), partial(in_view, relief=0.01)
CASES = {
    "p3p": located(p3p.solve_p3p_on_rays, 4, 3),
    "gp3p": located(gp3p.solve_gp3p, 8, 3, "rig"),
    "gp3p-ahead": located(gp3p.solve_gp3p, 8, 3, "rig", in_view),
    "gp3p-central": located(gp3p.solve_gp3p, 8, 3, "one of a rig", in_view),
    "p4pf": located(p4pf.solve_p4pf, 8, 4, "focal", in_view),
    "p4pf-flat": located(p4pf.solve_p4pf, 8, 4, "focal", flat),
    "p4pf-nearly-flat": located(p4pf.solve_p4pf, 8, 4, "focal", nearly_flat),
    "p4pf-floor": located(p4pf.solve_p4pf, 8, 4, "focal", above_a_floor),
    "p5pfr": located(p5pfr.solve_p5pfr, 4, 5, "radial", in_view),
    "p5pfr-flat": located(p5pfr.solve_p5pfr, 4, 5, "radial", flat),
    "p5pfr-floor": located(p5pfr.solve_p5pfr, 4, 5, "radial", above_a_floor),
    "p5pfr-around": located(p5pfr.solve_p5pfr, 4, 5, "radial"),
    "upright-pose": located(upright.solve_upright_pose, 2, 2, "upright"),
    "five-point": moved(motion.solve_motion_on_rays, 10, 5),
    "five-point-ahead": moved(motion.solve_motion_on_rays, 10, 5, points=in_view),
    "upright-motion": moved(upright.solve_upright_motion, 4, 3, "upright"),
    "rig-motion": moved(rig_motion.solve_rig_motion, 10, 6, "rig"),
    "rig-motion-ahead": moved(rig_motion.solve_rig_motion, 10, 6, "rig", in_view),
    "shared-focal": moved(focal_motion.solve_shared_focal, 15, 6, "shared", in_view),
    "first-focal": moved(focal_motion.solve_first_focal, 9, 6, "first", in_view),
    "two-focals": moved(focal_motion.solve_two_focals, 3, 7, "two", in_view),
    "rotation": moved(two_point.solve_rotation_on_rays, 1, 2, moves=False),
    "rotation-shared-focal": moved(two_point.solve_rotation_shared_focal, 3, 2, "shared", in_view, moves=False),
    "rotation-first-focal": moved(two_point.solve_rotation_first_focal, 2, 2, "first", in_view, moves=False),
}
