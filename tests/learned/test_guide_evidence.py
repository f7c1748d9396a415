"""The neighbour kernel against a slow, obvious twin."""

from itertools import combinations

import numpy as np
import pytest

from consensac.learned.guidance import neighbours
from consensac.learned.guidance.evidence import Evidence
from consensac.learned.guidance.pairs import Pair


def offsets_to_neighbours(match, witnesses):
    offsets = []
    for group in range(8):
        candidates = witnesses[group::8, :4] - match
        apart = [c for c in candidates if min(np.hypot(*c[:2]), np.hypot(*c[2:])) > 0.005]
        offsets += sorted(apart, key=np.linalg.norm)[:1]
    return np.array(offsets, float)


def votes(offsets, matrix, tolerance):
    errors = np.linalg.norm(offsets[:, :2] @ matrix.T - offsets[:, 2:], axis=1)
    return np.maximum(1 - (errors / np.linalg.norm(offsets[:, 2:], axis=1) / tolerance) ** 2, 0).sum()


def plausible_affine_maps(offsets):
    for two in map(np.array, combinations(offsets, 2)):
        matrix = np.linalg.solve(two[:, :2], two[:, 2:]).T
        if np.linalg.det(matrix) > 0 and np.linalg.cond(matrix) + 1 / np.linalg.cond(matrix) < 5:
            yield matrix


@pytest.mark.parametrize("witness_count", [5, 48])
def test_kernel_agrees_with_plain_numpy(witness_count):
    rng = np.random.default_rng(0)
    motion = np.array([[0.9, 0.3], [-0.2, 1.1]], np.float32)
    points = rng.uniform(-1, 1, (4, 48)).astype(np.float32)
    points[2:, ::3] = motion @ points[:2, ::3]
    witnesses = np.vstack([points, np.ones(48, np.float32)]).T[:witness_count].copy()
    out = np.empty((neighbours.ROWS, 48), np.float32)
    neighbours.neighbour_evidence(points, witnesses, motion.ravel(), out)

    for match, found in zip(points.T, out.T, strict=True):
        offsets = offsets_to_neighbours(match, witnesses)
        turns = (offsets[:, 2:] @ [1, 1j]) / (offsets[:, :2] @ [1, 1j])
        similarities = [np.array([[z.real, -z.imag], [z.imag, z.real]]) for z in turns]
        affine = list(plausible_affine_maps(offsets))
        expected = {
            neighbours.NEAREST: (offsets**2).sum(1).min(),
            neighbours.FIRST_REACH: (offsets[:, :2] ** 2).sum(),
            neighbours.TRUST: len(offsets) / 8,
            neighbours.GLOBAL_VOTES: votes(offsets, motion, 0.45),
            neighbours.SIMILARITY_VOTES: max(votes(offsets, matrix, 0.45) for matrix in similarities),
            # The two neighbours that propose a map give it one vote between them.
            neighbours.LOOSE_VOTES: max((votes(offsets, matrix, 0.22) - 1 for matrix in affine), default=0),
            neighbours.TIGHT_VOTES: max((votes(offsets, matrix, 0.06) - 1 for matrix in affine), default=0),
        }
        assert found[list(expected)] == pytest.approx(list(expected.values()), abs=2e-3)


def test_shared_points_are_counted():
    x1 = np.array([[0, 0], [0, 0], [0, 0], [5, 1], [2, 7]], float)
    x2 = np.array([[1, 1], [1, 1], [4, 2], [4, 2], [9, 3]], float)
    counts = np.exp(Evidence(Pair(x1, x2)).own()[:3])
    assert counts == pytest.approx(np.array([[3, 3, 3, 1, 1], [2, 2, 2, 2, 1], [2, 2, 1, 1, 1]]))
