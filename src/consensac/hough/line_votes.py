"""The accumulator of lines, `votes[angle, distance]`, and its peaks. Distance zero is the middle column."""

import numpy as np

from consensac.engine.odds import poisson_odds
from consensac.hough import nearby
from consensac.hough.bands import REACH, Rules
from consensac.hough.flags import new_flags, true_indices
from consensac.numerics.kernel import kernel

BLOCK = 1024  # Voters whose cells are computed at once; they stay in the first-level cache.


@kernel(allocates=True)
def vote(table: np.ndarray, cos: np.ndarray, sin: np.ndarray, votes: np.ndarray) -> None:
    """Every point votes at every angle."""
    angles, distances = votes.shape
    flat, middle = votes.reshape(-1), np.float32(distances // 2 + 0.5)
    # Neighbouring points vote for one cell, and would wait for each other; four angles in turn do not.
    cells = np.empty((4, BLOCK), np.uint32)
    stride = (angles + 3) // 4
    for start in range(0, table.shape[1], BLOCK):
        x, y = table[0, start : start + BLOCK], table[1, start : start + BLOCK]
        for first in range(stride):
            for lane in range(4):
                angle = min(first + lane * stride, angles - 1)
                c, s, row = cos[angle], sin[angle], cells[lane]
                for i in range(len(x)):
                    row[i] = np.int32(x[i] * c + y[i] * s + middle)
            if first + 3 * stride < angles:
                a, b = flat[first * distances :], flat[(first + stride) * distances :]
                d, e = flat[(first + 2 * stride) * distances :], flat[(first + 3 * stride) * distances :]
                for i in range(len(x)):
                    a[cells[0, i]] += 1
                    b[cells[1, i]] += 1
                    d[cells[2, i]] += 1
                    e[cells[3, i]] += 1
            else:
                for lane, angle in enumerate(range(first, angles, stride)):
                    for i in range(len(x)):
                        votes[angle, cells[lane, i]] += 1


@kernel
def vote_by_direction(table: np.ndarray, cos: np.ndarray, sin: np.ndarray, votes: np.ndarray) -> None:
    """A point votes at the angles near its gradient's, or at all of them if that is zero."""
    angles, distances = votes.shape
    middle = np.float32(distances // 2 + 0.5)
    spread = int(nearby.DIRECTION_TOLERANCE / np.pi * angles + 0.5)
    for i in range(table.shape[1]):
        x, y = table[0, i], table[1, i]
        first, count = 0, angles
        if table[2, i] or table[3, i]:
            own = int((np.arctan2(table[3, i], table[2, i]) / np.pi + 2) * angles + 0.5)
            first, count = (own - spread) % angles, 2 * spread + 1
        for k in range(first, first + count):
            angle = np.uint64(k if k < angles else k - angles)
            votes[angle, np.uint32(x * cos[angle] + y * sin[angle] + middle)] += 1


@kernel(allocates=True)
def find_peaks(votes: np.ndarray, rules: Rules) -> np.ndarray:
    """Rows of (distance, angle, score) for the local maxima that stand out from their surroundings."""
    angles, distances = votes.shape
    # Loose points scatter over several cells, so theirs are summed.
    blur = int(rules.finest) if rules.fixed_band else 0 if rules.pixel else 2
    reach = REACH * max(blur, 1)
    floor = np.int32(max(2, rules.min_votes // 3, int(rules.min_evidence / 4)))
    is_peak = new_flags(distances)
    wanted = rules.min_evidence * (1.0 if rules.traced else 0.4)
    peaks = [(0.0, 0.0, 0.0) for _ in range(0)]
    sums = np.zeros(distances + 2 * reach + 1, np.int32)
    rows = np.zeros((3, distances), np.int32)
    for angle in range(-1, angles + 1):
        # Past the wrap, the same line has the opposite distance.
        source = votes[angle] if 0 <= angle < angles else votes[angle % angles, ::-1].copy()
        before, row, after = rows[(angle + 2) % 3], rows[angle % 3], rows[(angle + 1) % 3]
        after[:] = 0
        for shift in range(-min(blur, distances // 2), min(blur, distances // 2) + 1):
            target, shifted = after[max(shift, 0) :], source[max(-shift, 0) :]
            for k in range(distances - abs(shift)):
                target[k] += shifted[k]
        if angle < 1:
            continue
        total = 0
        for k in range(distances):
            total += row[k]
            sums[reach + 1 + k] = total
        sums[reach + 1 + distances :] = total
        for k in range(distances - 2):
            earlier = max(before[k], before[k + 1], before[k + 2], row[k])
            later = max(after[k], after[k + 1], after[k + 2], row[k + 2], floor)
            is_peak[k + 1] = (row[k + 1] > earlier) & (row[k + 1] >= later)
        for k in true_indices(is_peak):
            count = row[k]
            gap = 2 + 2 * blur
            sides = max(sums[k + reach - gap] - sums[k], sums[k + 2 * reach + 1] - sums[k + reach + 1 + gap])
            ground = (sides + 0.5) / (reach - gap)
            if count - ground < max(rules.min_votes / 3, np.sqrt(2 * ground * wanted)):
                continue
            crowded = rules.pixel > 0 and not rules.traced and 25 * count > distances  # Its votes come in runs.
            if poisson_odds(count, ground) >= wanted * (2.1 if crowded else 1.0):
                peaks.append((float(k - distances // 2), (angle - 1) * np.pi / angles, count - ground))
    return nearby.as_table(peaks, 3)
