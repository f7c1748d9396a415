"""Generated scans of mixed shapes in clutter, for the tests and the benchmark."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

KINDS = "plane", "cylinder", "sphere", "cone"


@dataclass(frozen=True)
class Truth:
    kind: str
    size: float  # a radius, or a cone's half angle
    rows: slice


def surface(rng, kind, count, whole=True):
    """Evenly spread points within about one unit of the origin, and the size. A scanner sees half of most things."""
    turns, heights = rng.uniform(0, (2 if whole else 1) * np.pi, count), rng.uniform(-1, 1, count)
    if kind == "plane":
        return np.c_[rng.uniform(-1, 1, count) * rng.uniform(0.5, 1), heights, np.zeros(count)], 0.0
    size = rng.uniform(0.3, 0.7)
    if kind == "cone":
        size, heights = np.radians(rng.uniform(15, 40)), 1.5 * np.sqrt(rng.uniform(0.05, 1, count))
        radii, heights = heights * np.tan(size), heights - 1
    elif kind == "sphere":
        radii, heights = size * np.sqrt(1 - heights**2), size * heights
    else:
        radii = size
    return np.c_[radii * np.cos(turns), radii * np.sin(turns), heights], size


def mixed_scene(seed, shapes=8, counts=(200, 5000), noise=0.005, clutter=0.2, floor=True):
    """The points and a `Truth` for each shape. The shapes stand on a grid, and the clutter fills their box."""
    rng, side = np.random.default_rng(seed), int(np.ceil(np.sqrt(shapes)))
    parts, truths, start = [], [], 0
    for index in range(shapes + floor):
        kind, count = KINDS[index % 4], int(np.exp(rng.uniform(*np.log(counts)))) if index != seed % 4 else counts[0]
        if index == shapes:
            kind, size, count = "plane", 0.0, start // 2
            points = rng.uniform(-1.5, 3 * side - 1.5, (count, 3)) * [1, 1, 0] - [0, 0, 1.5]
        else:
            points, size = surface(rng, kind, count, whole=rng.random() < 0.5)
            points = Rotation.random(random_state=rng).apply(points) + np.array([index % side, index // side, 0]) * 3
        parts.append(rng.normal(points, noise))
        truths.append(Truth(kind, size, slice(start, start + count)))
        start += count
    far = 3 * side - 1.5
    parts.append(rng.uniform(-1.5, [far, far, 1.5], (int(start * clutter / (1 - clutter)), 3)))
    return np.vstack(parts), truths


def faults(found, truths):
    """What is wrong, in words: shapes that are missed, of another kind, off in size by over 2%, or invented."""
    wrong, matched = [], set()
    for truth in truths:
        counts = np.bincount(found.labels[truth.rows], minlength=2)
        label = counts[1:].argmax() + 1
        if counts[label] < 0.8 * counts.sum():
            wrong.append(f"{counts[label]} of the {counts.sum()} points of a {truth.kind}")
            continue
        fit = found.fits[label - 1]
        matched.add(label)
        if fit.kind != truth.kind:
            wrong.append(f"a {fit.kind} for a {truth.kind} of {counts.sum()}")
        elif (
            truth.size
            and abs((fit.model.half_angle if fit.kind == "cone" else fit.model.radius) / truth.size - 1) > 0.02
        ):
            wrong.append(f"the size of a {truth.kind} of {counts.sum()}")
    return wrong + [f"an extra {fit}" for label, fit in enumerate(found.fits, 1) if label not in matched]


def explained(labels, objects, faces=4):
    """The mean share of an object's points in its largest few shapes, of those that lie on it by four fifths."""
    counts = np.zeros((labels.max() + 1, objects.max() + 1))
    np.add.at(counts, (labels, objects), 1)
    sizes = counts.sum(axis=0)
    own = np.where(counts >= 0.8 * counts.sum(axis=1, keepdims=True), counts, 0)[1:]
    return np.mean(np.sort(own, axis=0)[-faces:].sum(axis=0)[sizes > 0] / sizes[sizes > 0])
