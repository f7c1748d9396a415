"""The model cases of other cameras than a matrix, and of priors. Their twins differentiate numerically."""

from types import SimpleNamespace

import numpy as np
from model_cases import Case, K, homogeneous, in_view, reprojection, resection, sampson, transfer, turn, unit
from numpy.linalg import inv, norm
from scipy.spatial.transform import Rotation

import consensac as cs

PINHOLE, FISHEYE = cs.Intrinsics.of(K), cs.Intrinsics("OPENCV_FISHEYE", [400, 410, 320, 240, -0.03, 0.004, 0, 0])
DIVISION, UNKNOWN = cs.Intrinsics("SIMPLE_DIVISION", [700, 320, 240, -0.2]), cs.UnknownFocal((320, 240), (640, 480))
MOUNTS = np.array([np.eye(4)[:3], np.c_[Rotation.from_rotvec([0, 0.2, 0.05]).as_matrix(), [-1, 0.1, 0]]])
RIG, UP = cs.Rig([K, FISHEYE], MOUNTS), [[0, 1, 0], [0, 1, 0]]
STEPS = 1e-4 * np.eye(2)


def cameras_of(rows):
    """Of a rig's two views: five rows of one pair, as a sample needs, and then all four pairs in turn."""
    pairs = np.maximum(np.arange(rows) - 4, 0)
    return pairs % 2, pairs // 2 % 2


class ForItsRows(cs.models.Model):
    """A rig's model, which needs a camera for each row."""

    nature = cs.models.Nature.MATCHES

    def __init__(self, relative):
        self.relative = relative

    def load(self, *arrays):
        camera = cameras_of(len(arrays[0]))
        kind, camera = (cs.models.RelativePose, camera) if self.relative else (cs.models.AbsolutePose, camera[0])
        return kind(RIG, camera=camera).load(*arrays)


def heading(rng, size):
    return Rotation.from_rotvec([0, size * rng.normal(), 0]).as_matrix()


def wide_motion(rng):
    """The optical axes pass each other, so that the focal lengths show."""
    return turn(rng, 0.03) @ Rotation.from_rotvec([-0.15, 0.35, 0.1]).as_matrix(), rng.normal([-2.5, -2.5, 1], 0.2)


def seen_by(camera, rotation=turn):
    def exact(rng, rows):
        X = in_view(rng, rows)
        return camera.project(X), (X - rng.normal(size=3)) @ rotation(rng, 1)

    return exact


def moving(first, second, motion=wide_motion):
    def exact(rng, rows):
        X, (R, t) = in_view(rng, rows), motion(rng)
        return first.project(X), second.project(X @ R.T + t)

    return exact


def turning(first, second):
    return moving(first, second, lambda rng: (wide_motion(rng)[0], 0))


def through_rig(X, camera):
    views = [lens.project(X @ mount[:, :3].T + mount[:, 3]) for lens, mount in zip(RIG.cameras, MOUNTS, strict=True)]
    return np.where(camera[:, None], views[1], views[0])


def rig_resection(rng, rows):
    X = in_view(rng, rows)
    return through_rig(X, cameras_of(rows)[0]), (X - rng.normal(size=3)) @ turn(rng, 1)


def rig_views(rng, rows):
    X, (first, second) = in_view(rng, rows), cameras_of(rows)
    return through_rig(X, first), through_rig(X @ turn(rng).T + unit(rng.normal(size=3)) * 0.5 + [0, 1, 0], second)


def tangent(camera, x, points):
    rays = camera.unproject(x)
    step = 1e-6 * (points / np.vecdot(points, rays)[:, None] - rays)
    return norm(camera.project(rays + step) - camera.project(rays - step), axis=1) / 2e-6


def tangent_sampson(first, second, R, t, x1, x2):
    def error(a, b):
        return np.vecdot(second.unproject(b), np.cross(t, first.unproject(a) @ R.T))

    slopes = [error(x1 + d, x2) - error(x1 - d, x2) for d in STEPS] + [
        error(x1, x2 + d) - error(x1, x2 - d) for d in STEPS
    ]
    return abs(error(x1, x2)) / norm(slopes, axis=0) * 2e-4


def pinhole_sampson(motion, x1, x2):
    return sampson(inv(motion.K2).T @ motion.E @ inv(motion.K1), x1, x2)


def one_focal_sampson(motion, x1, x2):
    """The rays of the unknown camera end on its image plane."""
    plane = SimpleNamespace(unproject=lambda x: homogeneous(x) @ inv(motion.K2).T)
    return tangent_sampson(FISHEYE, plane, motion.R, motion.t, x1, x2)


def rig_reprojection(pose, x, X):
    errors = [
        tangent(lens, x, (X @ pose.R.T + pose.t) @ mount[:, :3].T + mount[:, 3])
        for lens, mount in zip(RIG.cameras, MOUNTS, strict=True)
    ]
    return np.choose(cameras_of(len(x))[0], errors)


def rig_sampson(motion, x1, x2):
    errors, (first, second) = [], cameras_of(len(x1))
    for i, j in np.ndindex(2, 2):
        between = MOUNTS[j] @ motion.matrix @ inv(np.vstack([MOUNTS[i], [0, 0, 0, 1]]))
        errors.append(tangent_sampson(RIG.cameras[i], RIG.cameras[j], between[:, :3], between[:, 3], x1, x2))
    return np.choose(2 * first + second, errors)


def pose_twin(camera):
    return lambda pose, x, X: tangent(camera, x, X @ pose.R.T + pose.t)


def motion_twin(first, second):
    return lambda motion, *x: tangent_sampson(first, second, motion.R, motion.t, *x)


def zoomed(found, x1, x2):
    return transfer(found.K2 @ found.R @ inv(found.K1), x1, x2)


def pose_case(name, model, exact, twin):
    return Case(name, model, exact, twin, (0,), (1,))


def motion_case(name, model, exact, twin):
    return Case(name, model, exact, twin, (0, 1), ())


models = cs.models
CAMERA_CASES = [
    pose_case("fisheye-pose", models.AbsolutePose(FISHEYE), seen_by(FISHEYE), pose_twin(FISHEYE)),
    pose_case("upright-pose", models.AbsolutePose(K, up=UP), seen_by(PINHOLE, heading), pose_twin(PINHOLE)),
    pose_case("focal-pose", models.AbsolutePose(UNKNOWN), resection, lambda pose, *a: reprojection(pose.K, pose, *a)),
    pose_case(
        "radial-pose", models.AbsolutePose(cs.UnknownFocal((320, 240), radial=True)), seen_by(DIVISION),
        lambda pose, x, X: norm(pose.camera.project(X @ pose.R.T + pose.t) - x, axis=1),
    ),
    Case("rig-pose", ForItsRows(False), rig_resection, rig_reprojection, (0,), ()),
    motion_case(
        "fisheye-motion", models.RelativePose(K, FISHEYE), moving(PINHOLE, FISHEYE), motion_twin(PINHOLE, FISHEYE)
    ),
    motion_case(
        "upright-motion", models.RelativePose(K, up=UP),
        moving(PINHOLE, PINHOLE, lambda rng: (heading(rng, 0.1), unit(rng.normal(size=3) * [1, 1, 0.3]))),
        motion_twin(PINHOLE, PINHOLE),
    ),
    motion_case("shared-focal-motion", models.RelativePose(UNKNOWN), moving(PINHOLE, PINHOLE), pinhole_sampson),
    motion_case("two-focal-motion", models.RelativePose(UNKNOWN, UNKNOWN), moving(PINHOLE, PINHOLE), pinhole_sampson),
    motion_case(
        "one-focal-motion", models.RelativePose(FISHEYE, UNKNOWN), moving(FISHEYE, PINHOLE),
        one_focal_sampson,
    ),
    motion_case("rig-motion", ForItsRows(True), rig_views, rig_sampson),
    Case(
        "fisheye-rotation", models.Rotation(FISHEYE), turning(FISHEYE, FISHEYE),
        lambda R, x1, x2: tangent(FISHEYE, x2, FISHEYE.unproject(x1) @ R.T), movable=(),
    ),
    Case("shared-focal-rotation", models.Rotation(UNKNOWN), turning(PINHOLE, PINHOLE), zoomed, movable=()),
    Case("two-focal-rotation", models.Rotation(UNKNOWN, UNKNOWN), turning(PINHOLE, PINHOLE), zoomed, movable=()),
    Case(
        "one-focal-rotation", models.Rotation(UNKNOWN, FISHEYE), turning(PINHOLE, FISHEYE),
        lambda found, x1, x2: tangent(FISHEYE, x2, cs.Intrinsics.of(found.K1).unproject(x1) @ found.R.T), movable=(),
    ),
]  # fmt: skip
