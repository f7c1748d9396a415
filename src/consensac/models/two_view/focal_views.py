"""Two views of which one or both have an unknown focal length: their rows, and how those become sightings.

Pixels are taken about the principal point, in units of a guessed focal length. A view with no focal length to find
is an inverse sighting, and always comes second.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from consensac.engine.arrays import as_points
from consensac.engine.dataset import Dataset, Nature, Side
from consensac.engine.model import Model
from consensac.models.cameras.bearings import sight
from consensac.models.cameras.intrinsics import Intrinsics
from consensac.models.cameras.sightings import SIGHTING, dual, paired, sighting_side
from consensac.models.cameras.unknown_focal import UnknownFocal, from_guess
from consensac.models.two_view.relative_pose import forgiven_parallax
from consensac.numerics.kernel import Kernel, inline
from consensac.numerics.lanes import Lanes, Vector
from consensac.numerics.memory import Array


class Focals(NamedTuple):
    """Which focal lengths are unknown.

    second(focals, row), target(focals, row) -> the second view's inverse sighting, and its sighting
    gather(by_first, by_second) -> the derivatives by the unknown ones, from those by each view's
    prior
        As in `Formulas`, for parameters that end with the unknown ones.
    """

    unknowns: int
    columns: int
    second: Kernel
    target: Kernel
    gather: Kernel
    prior: Kernel


@inline
def pinhole_sighting(x: Lanes, y: Lanes, focal: float) -> Vector:
    """An inverse one, whose ray ends on the plane z = 1. Lengthening its z is then a step in log f."""
    inverse = 1 / focal
    return x * inverse, y * inverse, 1.0, inverse, 0.0, 0.0, 0.0, inverse, 0.0


@inline
def _unknown_second(focals: Vector, row: Vector) -> Vector:
    return pinhole_sighting(row[2], row[3], focals[-1])


@inline
def _unknown_target(focals: Vector, row: Vector) -> Vector:
    """With the image plane in place of the one that touches the ray, the tangent error is exact."""
    return 0.0, 0.0, 1.0, focals[-1], 0.0, -row[2], 0.0, focals[-1], -row[3]


@inline
def _known_second(focals: Vector, row: Vector) -> Vector:
    return row[2:]


@inline
def _known_target(focals: Vector, row: Vector) -> Vector:
    return dual(row[2:])


@inline
def _by_shared(first: Lanes, second: Lanes) -> Vector:
    return (first + second,)


@inline
def _by_first(first: Lanes, second: Lanes) -> Vector:
    return (first,)


@inline
def _by_both(first: Lanes, second: Lanes) -> Vector:
    return first, second


@inline
def _one_prior(parameters: Vector, constants: Vector) -> Vector:
    return (from_guess(parameters[-1], constants[1]),)


@inline
def _two_priors(parameters: Vector, constants: Vector) -> Vector:
    return from_guess(parameters[-2], constants[1]), from_guess(parameters[-1], constants[2])


SHARED = Focals(1, 4, _unknown_second, _unknown_target, _by_shared, _one_prior)
FIRST = Focals(1, 2 + SIGHTING, _known_second, _known_target, _by_first, _one_prior)
BOTH = Focals(2, 4, _unknown_second, _unknown_target, _by_both, _two_priors)


def unknown_focals(first: Any, second: Any) -> Focals:
    """For a caller's two cameras, of which the second may be None."""
    if second is None:
        return SHARED
    return BOTH if isinstance(first, UnknownFocal) and isinstance(second, UnknownFocal) else FIRST


class FocalViews(Model):
    """Loads such matches. The constants are the squared parallax to forgive, and each view's guess."""

    nature = Nature.MATCHES
    span: int  # that the inliers need in each image
    unit = 1.0  # of the table, in pixels
    guesses = 1.0, 1.0

    def __init__(self, focals: Focals, first: Any = None, second: Any = None) -> None:
        self.count, self.swapped = focals.unknowns, isinstance(first, Intrinsics)
        self.which = (SHARED, FIRST, BOTH).index(focals)  # kernels do not pickle
        self.cameras = (second, first) if self.swapped else (first, second or first)
        names = ("x2", "x1") if self.swapped else ("x1", "x2")
        other = sighting_side(names[1], self.span) if focals is FIRST else Side(names[1], 2, self.span, None)
        self.sides = Side(names[0], 2, self.span, None), other

    @property
    def focals(self) -> Focals:
        return (SHARED, FIRST, BOTH)[self.which]

    def load(self, *arrays: Any) -> Dataset:
        (first, second), names, model = self.cameras, [side.name for side in self.sides], copy.copy(self)
        x1, x2 = paired(self, arrays)[:: -1 if self.swapped else 1]
        x1, guess = first.centred(as_points(x1, names[0], 2))
        if isinstance(second, UnknownFocal):
            x2, unit = second.centred(as_points(x2, names[1], 2))
            x2, guess = x2 * (1 / unit), unit if self.focals is SHARED else guess
        else:
            x2, unit = sight(second, x2, names[1], second.focal, True), second.focal
        model.unit, model.guesses = unit, (guess / unit, 1.0)
        return Dataset(model, [x1 * (1 / unit), x2], np.array([forgiven_parallax(guess, unit), *model.guesses]), unit)

    def matrices(self, focals: Array) -> tuple[Array, Array]:
        """The caller's K1 and K2, from the last parameters."""
        first, second = self.cameras
        K = first.matrix(focals[0] * self.unit)
        other = second.K if self.focals is FIRST else second.matrix(focals[-1] * self.unit)
        return (other, K) if self.swapped else (K, other)

    def restored_focals(self, model: Any) -> Array:
        """A model with no camera matrices starts from the guesses."""
        return self._unknowns(model) / self.unit if hasattr(model, "K1") else np.array(self.guesses[: self.count])

    def focal_difference(self, model: Any, reference: Any) -> Array:
        return np.log(self._unknowns(model) / self._unknowns(reference))

    def _unknowns(self, model: Any) -> Array:
        return np.array([model.K1[0, 0], model.K2[0, 0]])[int(self.swapped) :][: self.count]
