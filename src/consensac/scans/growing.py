"""Growing shapes from seeds, the flattest first.

A shape starts as the tangent plane at its seed. It takes the connected patch of free points that agree with it, the
kinds compete on that patch, and the winner takes its patch in turn, until that grows no more.
"""

import math
from typing import NamedTuple

import numpy as np

from consensac.numerics.kernel import inline, kernel
from consensac.numerics.lanes import bits, lowest_bit
from consensac.numerics.memory import Array, scratch
from consensac.numerics.random import scramble
from consensac.scans.clock import Clock
from consensac.scans.cloud import BLUR, NORMAL, Cloud, count_bits, whole
from consensac.scans.competition import GROWING, GROWN, SAMPLE, compete
from consensac.scans.kinds import PLANE, SHAPE, compare_cell
from consensac.scans.patches import Patches, draw, flood, no_patches, settle
from consensac.scans.settings import Settings

_ROUGHEST = 3.0  # a shape's deviation over the cloud's noise: scanners warp a surface more than they roughen it
_SMOOTHEST = 0.1  # the same ratio: curvature passes for noise in sparse points, but never for more than this

_SEED_BLUR = 0.65  # a blurrier cell is no piece of surface
_JITTER = 0.2  # the random share by which the seeds' order departs from that of their blur
_FEWEST = 8  # points from which the kinds can be told at all
_MOST_ROUNDS, _SETTLED = 20, 1.02  # growth ends when a round adds less than this
_BOLD_BAND, _BOLD_COSINE = 2.0, 0.5  # a patch that is no shape tries once more, with twice the band and 60 degrees
_THINNEST = 4.0  # a patch's width over its deviation: anything stouter is a line or a blob
_QUOTA = 1 << 19  # points visited between looks at the clock
_ROUND_WORK = 4096  # a competition takes as long as visiting so many points
_GROWING, _FINISHING = 0.5, 0.3  # the time to grow a shape over a point, and to label it, over the time to prepare it


class Rules(NamedTuple):
    """The settings, as kernels take them."""

    cosine: float
    min_points: int
    known_noise: bool
    key: int


def grow_shapes(cloud: Cloud, blur: Array, kinds: Array, settings: Settings, clock: Clock) -> tuple[Array, Array]:
    """The shapes, as `SHAPE` records, and each point's owner among them, counted from one."""
    points = int(cloud.starts[-1])
    seeds = np.flatnonzero(blur < _SEED_BLUR)
    seeds = seeds[np.argsort(blur[seeds] * np.random.default_rng(settings.key).uniform(1, 1 + _JITTER, len(seeds)))]
    patches = no_patches(cloud)
    shapes, owners = np.zeros(points // settings.min_points + 1, SHAPE), np.zeros(points, np.int32)
    rules = Rules(math.cos(settings.max_angle), int(settings.min_points), settings.noise is not None, settings.key)
    pace, done, found, claimed = clock.preparation / points, 0, 0, 0
    while done < len(seeds) and clock.allows("shapes", done / len(seeds), pace * (_FINISHING * claimed + SAMPLE)):
        affordable = int(min((clock.left / pace - _FINISHING * claimed) / (_GROWING + _FINISHING), points + 1))
        done, found, added = _grow_some(cloud, patches, kinds, rules, seeds, done, shapes, found, owners, affordable)
        claimed += added
    return shapes[:found].copy(), owners


@kernel
def _grow_some(
    cloud: Cloud, patches: Patches, kinds: Array, rules: Rules, seeds: Array, done: int,
    shapes: Array, found: int, owners: Array, affordable: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Go on through the seeds. Return how many are done, how many shapes there are, and the points that were added."""
    work = added = 0
    while done < len(seeds) and work < _QUOTA and added < affordable:
        cell, done = seeds[done], done + 1
        if patches.tried[cell] or 2 * count_bits(patches.free[cell]) <= count_bits(whole(cloud, cell)):
            continue
        size, accepted, effort = _grow(cloud, patches, kinds, rules, cell, shapes[found], affordable - added)
        settle(cloud, patches, size, owners, found + 1 if accepted else 0)
        found, added, work = found + accepted, added + accepted * size, work + effort
    return done, found, added


@kernel
def _grow(
    cloud: Cloud, patches: Patches, kinds: Array, rules: Rules, seed: int, shape: Array, most: int
) -> tuple[int, bool, int]:  # fmt: skip
    """Grow one shape. Return its patch's size, whether it counts as a shape, and the work done."""
    cosine, min_points, known_noise, key = rules
    sample, homes = scratch(0.0, BLUR, SAMPLE), scratch(0, 2, SAMPLE)
    cell, point = seed, _start(cloud, seed, patches.free[seed], shape)
    size, real, width, largest, work, bold, ventured = 0, False, 0.0, 0, 0, False, False
    for turn in range(_MOST_ROUNDS):
        least_cosine = min(cosine, _BOLD_COSINE) if bold else cosine
        size, beyond_chance = flood(cloud, patches, shape, least_cosine, cell, point, most)
        real = beyond_chance and size >= min_points and width > _THINNEST * shape["sigma"] and not bold
        work, settled = work + size + _ROUND_WORK, size <= _SETTLED * largest and not bold
        if size < _FEWEST or turn == _MOST_ROUNDS - 1 or (settled and (real or ventured)):
            break
        if settled:  # a few sparse points may bend too little to show it, so look once farther round
            shape["sigma"], bold, ventured, largest = _BOLD_BAND * shape["sigma"], True, True, 0
            continue
        count, kind = draw(cloud, patches, size, sample, homes), shape["kind"]
        shape["noise"] = _typical_noise(cloud, homes[0, :count])
        sigma, width = compete(kinds, shape, sample, count, scramble(key, seed * _MOST_ROUNDS + turn), GROWING)
        ratio = 1.0 if known_noise else min(max(sigma / shape["noise"], _SMOOTHEST), _ROUGHEST)
        shape["sigma"] = max(ratio * shape["noise"], cloud.rounding)  # or each step of a coordinate would be a plane
        largest = max(largest, size) if kind == shape["kind"] and not bold else 0
        (cell, point), bold = _anchor(cloud, shape, cosine, homes, count), False
    if real and shape["kind"] != PLANE:
        kind, count = shape["kind"], draw(cloud, patches, size, sample, homes)
        sigma, _ = compete(kinds, shape, sample, count, key, GROWN)
        shape["sigma"] = shape["sigma"] if known_noise or kind == shape["kind"] else sigma
    return size, real, work


@inline
def _start(cloud: Cloud, cell: int, free: int, shape: Array) -> int:
    """Make the shape the tangent plane at the cell's sharpest free point, and return that point's lane."""
    start, sharpest = cloud.starts[cell], lowest_bit(np.int64(free))
    for index in range(cloud.starts[cell + 1] - start):
        if free >> index & 1 and cloud.table[BLUR, start + index] < cloud.table[BLUR, start + sharpest]:
            sharpest = index
    for axis in range(3):
        shape["origin"][axis] = cloud.table[axis, start + sharpest]
        shape["parameters"][axis] = cloud.table[NORMAL + axis, start + sharpest]
    shape["kind"], shape["parameters"][3], shape["scale"] = PLANE, 0.0, 1.0
    # Within a fine noise that was given, a tangent plane would hold too little of a curved surface to show its bend.
    shape["sigma"], shape["noise"] = max(cloud.noise[cell], cloud.roughness[cell]), cloud.noise[cell]
    return sharpest


@inline
def _anchor(cloud: Cloud, shape: Array, cosine: float, homes: Array, count: int) -> tuple[int, int]:
    """A cell and a lane from which to flood again: the first of the sample that still lies well on the shape."""
    for index in range(count):
        misfit, agreement, _ = compare_cell(shape, cloud, homes[0, index])
        good = bits((abs(misfit) < 0.5) & (agreement >= cosine)) & whole(cloud, homes[0, index])
        if good >> homes[1, index] & 1 and 2 * count_bits(good) > count_bits(whole(cloud, homes[0, index])):
            return homes[0, index], homes[1, index]
    return homes[0, 0], homes[1, 0]


@inline
def _typical_noise(cloud: Cloud, cells: Array) -> float:
    """The geometric mean, which a few rough cells hardly move."""
    noise = 0.0
    for cell in cells:
        noise += math.log(cloud.noise[cell])
    return math.exp(noise / len(cells))
