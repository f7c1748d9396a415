"""Aligning one set of points with another."""

from typing import Unpack

from numpy.typing import ArrayLike

from consensac.api.find import fit_model
from consensac.api.fit import Fit
from consensac.api.options import Keywords, public_fit
from consensac.models.transforms.transform import Kind, Transform
from consensac.numerics.memory import Array


@public_fit
def find_transform(a: ArrayLike, b: ArrayLike, kind: Kind, **keywords: Unpack[Keywords]) -> Fit[Array]:
    """The homogeneous matrix that takes `a` to `b`: 3x3 for `(N, 2)` matches, and 4x4 for `(N, 3)`.

    `kind` is "translation", "rigid", "similarity" or "affine"; only the last may reflect.
    The residual is the distance in `b`. The covariance is of the turn (an angle, or a rotation vector), the
    log of the scale and the translation, as far as the kind has them; for "affine", of the upper rows' entries.

    >>> import numpy as np, consensac as cs
    >>> a = np.random.default_rng(0).uniform(0, 500, (50, 2))
    >>> cs.find_transform(a, 2 * a + 7, "similarity").model[0].round(6) + 0
    array([2., 0., 7.])
    """
    return fit_model(Transform(kind), (a, b), keywords)
