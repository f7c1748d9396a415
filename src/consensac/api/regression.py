"""Robust linear regression."""

from typing import Unpack

from numpy.typing import ArrayLike

from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords, public_fit
from consensac.models.regression.linear import FittedLinear, Linear


@public_fit
def find_linear(X: ArrayLike, y: ArrayLike, **keywords: Unpack[Keywords]) -> Fit[FittedLinear]:
    """The model `y = X @ coef + intercept`, from `(N, features)` or `(N,)` values of X.

    The residual is the absolute error in y. The covariance is of `coef` and `intercept`.

    >>> import consensac as cs
    >>> fit = cs.find_linear(range(12), [1, 3, 5, 7, 90, 11, 13, 15, -40, 19, 21, 23])
    >>> fit.model.coef.round(6), round(fit.model.intercept, 6)
    (array([2.]), 1.0)
    """
    return find(Linear(), X, y, **keywords)
