"""What the network sees of each match: cheap measures of its agreement with the others.

None depends on the images' size, position or orientation, which is why a few scenes suffice for training.
Arrays are float32, with a row for each measure and a column for each match.
"""

import numpy as np

from consensac.learned.guidance import neighbours
from consensac.learned.guidance.pairs import Pair, calibrated_columns, sampson_distances
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array, padded
from consensac.numerics.random import below

OWN_ROWS, LOCAL_ROWS, EPIPOLAR_ROWS = 6, neighbours.ROWS + 3, 6

_FARTHEST = 100.0  # spreads from the centre; wilder points are pulled in, so that float32 cannot overflow
_EPIPOLAR_SCALES = (0.04, 0.01, 0.004)  # of the narrowing robust fit, in spreads


class Evidence:
    """The measures of one set of finite matches, in random order.

    Those that compare a match with the others take the network's current belief: a probability for each.
    """

    def __init__(self, pair: Pair) -> None:
        self.count = count = len(pair.x1)
        # A constant column is a placeholder, not a ratio.
        self.ratio = None if pair.ratio is None or np.ptp(pair.ratio) == 0 else pair.ratio.clip(0, 1)
        self.table = np.zeros((4, padded(count)), np.float32)
        self.points = self.table[:, :count]
        self.points[:2], self.points[2:] = _standardize(pair.x1, pair.K1), _standardize(pair.x2, pair.K2)
        keys = np.ascontiguousarray(self.points.T).view(np.int64)
        self.same_first, self.same_second = _leaders(keys[:, 0].copy()), _leaders(keys[:, 1].copy())
        self.same_match = _leaders(self.same_first * count + self.same_second)
        self.indices = np.arange(count)
        self.is_original = self.same_match == self.indices

    def own(self) -> Array:
        """The ratio, and how many matches share each point. Wrong matches crowd onto a few keypoints."""
        rows = np.zeros((OWN_ROWS, self.count), np.float32)
        for row, leaders in enumerate((self.same_first, self.same_second, self.same_match)):
            rows[row] = np.bincount(leaders)[leaders]
        np.log(rows[:3], out=rows[:3])
        if self.ratio is not None:
            rows[3], rows[4], rows[5] = 1, 4 * (0.9 - self.ratio), np.log(1.02 - self.ratio) + 2.5
        return rows

    def local(self, belief: Array, witness_count: int) -> Array:
        """Agreement with the nearest of the most trusted matches, and with their common affine map."""
        _, witnesses = self._witnesses(belief, witness_count)
        linear_map, shift = _fit_affine(witnesses)
        table = np.empty((LOCAL_ROWS, self.table.shape[1]), np.float32)
        neighbours.neighbour_evidence(self.table, witnesses, linear_map.ravel(), table)
        rows = table[:, : self.count]
        _logarithm(rows[: neighbours.TRUST], 1e-4)
        rows[neighbours.GLOBAL_VOTES : neighbours.TURN_COS] *= 0.5

        # A turn and a zoom say something only beside those of the other matches.
        turns = rows[neighbours.TURN_COS : neighbours.TURN_SIN + 1]
        common_turn = turns @ belief
        turns[0], turns[1] = common_turn @ turns, np.hypot(*common_turn)
        rows[neighbours.AREA_CHANGE] = np.abs(rows[neighbours.AREA_CHANGE] - rows[neighbours.AREA_CHANGE] @ belief)

        misses = linear_map @ self.points[:2] + shift[:, None] - self.points[2:]
        rows[-3] = misses[0] ** 2 + misses[1] ** 2
        _logarithm(rows[-3], 1e-4)
        rows[-2] = belief / (np.bincount(self.same_second, belief)[self.same_second] + 1e-30)
        rows[-1] = np.log(len(witnesses) / 200)
        return rows

    def epipolar(self, belief: Array, witness_count: int) -> Array:
        """The distance from a fundamental matrix fitted to the most trusted matches, and how good that is."""
        chosen, witnesses = self._witnesses(belief, witness_count)
        F, leverage = _fit_fundamental(witnesses)
        rows = np.zeros((EPIPOLAR_ROWS, self.count), np.float32)
        squared = sampson_distances(F.astype(np.float32), self.points[:2].T, self.points[2:].T) ** 2
        squared = np.fmin(squared, 1)
        rows[0] = squared
        _logarithm(rows[0], 1e-7)
        rows[1], rows[2] = 1 / (1 + squared / 0.002**2), 1 / (1 + squared / 0.008**2)
        rows[3], rows[4] = 2 * (rows[1] @ belief), 2 * (rows[2] @ belief)
        rows[5, chosen] = 2 * leverage
        return rows

    def _witnesses(self, belief: Array, count: int) -> tuple[Array, Array]:
        """The most trusted distinct matches: their indices, and rows of the match and its trust."""
        # Positive floats sort like their bits, and one sort of packed integers is quicker than argsort.
        order = np.sort(belief.view(np.int32).astype(np.int64) << 32 | self.indices)[::-1] & 0xFFFFFFFF
        chosen = order[self.is_original[order]][:count]
        witnesses = np.empty((len(chosen), 5), np.float32)
        witnesses[:, :4] = self.points.take(chosen, axis=1).T
        witnesses[:, 4] = belief[chosen] / (belief[chosen[0]] + 1e-30)
        return chosen, witnesses


def _standardize(points: Array, K: Array | None) -> Array:
    """Columns about their median, in units of the median distance from it."""
    middle = len(points) // 2
    columns = calibrated_columns(points, K)
    columns -= np.partition(columns, middle)[:, middle, None]
    squared = columns[0] ** 2 + columns[1] ** 2
    spread = np.sqrt(np.partition(squared, middle)[middle] or squared.mean() or 1)
    return (columns / spread).clip(-_FARTHEST, _FARTHEST)


def _leaders(keys: Array) -> Array:
    """For each key, the position of the first that equals it."""
    leaders = np.empty(len(keys), np.int64)
    _find_leaders(keys, np.full(4 * len(keys), -1, np.int32), leaders)
    return leaders


@kernel
def _find_leaders(keys: Array, slots: Array, leaders: Array) -> None:
    for index, key in enumerate(keys):
        slot = below(key, 0, len(slots))
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot] = index
        leaders[index] = slots[slot]


def _logarithm(squared: Array, floor: float) -> None:
    """In place, a logarithm that is about zero halfway between the floor and one."""
    squared += floor
    squared *= floor**-0.5
    np.log(squared, out=squared)
    squared *= 0.3


def _fit_affine(witnesses: Array) -> tuple[Array, Array]:
    weights = witnesses[:, 4] ** 2 + 1e-6
    weights /= weights.sum()
    center = weights @ witnesses[:, :4]
    centered = witnesses[:, :4] - center
    moments = (centered.T * weights) @ centered
    (uu, uv), (_, vv) = moments[:2, :2].tolist()
    ridge = 1e-3 * (uu + vv) + 1e-6
    adjugate = np.array([[vv + ridge, -uv], [-uv, uu + ridge]], np.float32)
    linear_map = moments[2:, :2] @ adjugate / ((uu + ridge) * (vv + ridge) - uv * uv)
    return linear_map, center[2:] - linear_map @ center[:2]


def _fit_fundamental(witnesses: Array) -> tuple[Array, Array]:
    """Reweighted eight-point fits. The leverage tells a witness that fits only because it bent the result."""
    columns = np.ones((2, 3, len(witnesses)))
    columns[:, :2] = witnesses[:, :4].T.reshape(2, 2, -1)
    design = (columns[1, :, None] * columns[0]).reshape(9, -1)
    weights = trust = witnesses[:, 4].astype(np.float64) ** 2
    for scale in (*_EPIPOLAR_SCALES, None):
        values, vectors = np.linalg.eigh((design * weights) @ design.T)
        if scale is not None:
            # With standardized points, the algebraic error of a unit F is close to the geometric one.
            weights = trust / (1 + (vectors[:, 0] @ design / scale) ** 2) ** 2
    leverage = weights * (1 / (np.abs(values[1:]) + 1e-12) @ (vectors[:, 1:].T @ design) ** 2)
    return vectors[:, 0].reshape(3, 3), leverage.clip(0, 1)
