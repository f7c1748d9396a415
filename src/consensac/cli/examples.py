"""A small generated problem for each model, on which `consensac warmup` runs it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

K = np.array([[800.0, 0, 320], [0, 800, 240], [0, 0, 1]])
R = np.array([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]])
T = np.array([-1.6, 0.2, 0.4])
TURN = np.array([[0.96, 0.28], [-0.28, 0.96]])
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "polynomial": lambda x: 1 + 2 * x - 0.5 * x**2,
    "exponential": lambda x: 3 * np.exp(-x) + 1,
    "power": lambda x: 2 * x**1.5,
    "gaussian": lambda x: 3 * np.exp(-2 * (x - 1.5) ** 2) + 1,
    "logistic": lambda x: 3 / (1 + np.exp(-4 * (x - 2))) + 1,
}
ROWS = 300
INLIERS = 200
"""The first rows are inliers; the rest are spread evenly over the same box."""


def example(kind: str, dimensions: int = 2, inliers: int = INLIERS) -> dict[str, np.ndarray]:
    """Arrays as an `.npz` file would hold them. `dimensions` counts where the model leaves a choice."""
    random = np.random.default_rng(0)
    arrays = _exact(kind, dimensions, random)
    spoilt = next(arrays[key] for key in ("x2", "x", "dst", "y", "points") if key in arrays)
    low, high = spoilt.min(axis=0), spoilt.max(axis=0)
    spoilt += random.normal(0, 5e-4 * np.max(high - low), spoilt.shape)
    spoilt[inliers:] = random.uniform(low, high, spoilt[inliers:].shape)
    return arrays


def camera_examples() -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each model that other cameras than a matrix, or a prior, call for; and its arrays."""
    import consensac as cs
    from consensac.models.two_view.ray_homography import RayHomography

    seen, moved, turned = (tuple(example(kind).values())[:2] for kind in ("absolute-pose", "relative-pose", "rotation"))
    lens, unknown = cs.Intrinsics("SIMPLE_RADIAL", [800, 320, 240, 1e-4]), cs.UnknownFocal(K[:2, 2])
    rig, index, up = cs.Rig([K], [np.eye(4)]), np.zeros(ROWS, int), [[0, 1, 0]] * 2
    for camera in lens, unknown, cs.UnknownFocal(K[:2, 2], radial=True):
        yield cs.models.AbsolutePose(camera), seen
    for cameras in (lens,), (unknown,), (unknown, lens), (unknown, unknown):
        yield cs.models.Rotation(*cameras), turned
        yield from ((cs.models.RelativePose(*cameras), arrays) for arrays in (moved, turned))
    yield cs.models.AbsolutePose(K, up=up), seen
    yield cs.models.RelativePose(K, up=up), moved
    yield cs.models.AbsolutePose(rig, camera=index), seen
    yield cs.models.RelativePose(rig, camera=(index, index)), moved
    yield RayHomography(lens, lens), turned
    yield cs.models.Point(K), (seen[0], [np.column_stack([np.eye(3), point @ R.T + T]) for point in seen[1]])


def _exact(kind: str, dimensions: int, random: np.random.Generator) -> dict[str, Any]:
    box = random.uniform(-2, 2, (ROWS, 3))
    scene = box + np.array([0, 0, 6])
    source, turn = box[:, :dimensions], R if dimensions == 3 else TURN
    ring = box[:, :2] / np.linalg.norm(box[:, :2], axis=1, keepdims=True)
    match kind:
        case "homography" | "rotation":
            return {"x1": _project(scene), "x2": _project(scene @ R.T), "K1": K}
        case "fundamental" | "relative-pose":
            return {"x1": _project(scene), "x2": _project(scene @ R.T + T), "K1": K}
        case "absolute-pose" | "camera":
            return {"x": _project(scene @ R.T + T), "X": scene, "K": K}
        case "translation":
            return {"src": source, "dst": source + T[:dimensions]}
        case "rigid" | "similarity" | "affine":
            return {"src": source, "dst": source @ turn.T + T[:dimensions]}
        case "line":
            return {"points": np.outer(box[:, 0], [1, 2, 3][:dimensions]) + 1}
        case "plane":
            return {"points": (box * [1, 1, 0]) @ R.T + T}
        case "circle" if dimensions == 3:
            return {"points": 2 * ring @ R[:2] + T}
        case "circle" | "ellipse":
            return {"points": ring * ([3, 2] if kind == "ellipse" else 2) + T[:2]}
        case "sphere":
            return {"points": 2 * box / np.linalg.norm(box, axis=1, keepdims=True) + T}
        case "cylinder":
            return {"points": np.column_stack([ring, box[:, 2] / 2]) + T}
        case "cone":
            return {"points": np.column_stack([ring * (1 + box[:, 2:] / 4), box[:, 2] / 2]) + T}
        case "linear":
            return {"X": source, "y": source @ T[:dimensions] + 1}
        case "polynomial" | "exponential" | "power" | "gaussian" | "logistic":
            x = box[:, :1] + 2
            return {"X": x, "y": CURVES[kind](x[:, 0])}
    raise KeyError(kind)


def _project(points: np.ndarray) -> np.ndarray:
    return (points / points[:, 2:]) @ K[:2].T
