"""Robust regression: linear, polynomial and nonlinear."""

from collections.abc import Callable
from typing import Unpack

from numpy.typing import ArrayLike

from consensac.api.find import find
from consensac.api.fit import Fit
from consensac.api.options import Keywords, public_fit
from consensac.models.regression.curve import Curve, FittedCurve
from consensac.models.regression.linear import FittedLinear, Linear
from consensac.models.regression.polynomial import FittedPolynomial, Polynomial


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


@public_fit
def find_polynomial(x: ArrayLike, y: ArrayLike, degree: int, **keywords: Unpack[Keywords]) -> Fit[FittedPolynomial]:
    """The polynomial `y = coef[0] + coef[1] * x + ...`, lowest power first. `fit.model(x)` evaluates it.

    The residual is the absolute error in y. The covariance is of `coef`.

    >>> import consensac as cs
    >>> fit = cs.find_polynomial(range(10), [3, 6, 11, 18, 90, 38, 51, 66, 83, 102], 2)
    >>> fit.model.coef.round(6)
    array([3., 2., 1.])
    """
    return find(Polynomial(degree), x, y, **keywords)


@public_fit
def find_curve(
    f: Callable[..., ArrayLike] | str,
    x: ArrayLike,
    y: ArrayLike,
    p0: ArrayLike | None = None,
    **keywords: Unpack[Keywords],
) -> Fit[FittedCurve]:
    """The `params` of `y = f(x, *params)`, from a start `p0`, as in SciPy's `curve_fit`.

    `f` is called on some of the rows at a time. It may also be "exponential", "power", "gaussian" or "logistic",
    which need no `p0`. The residual is the absolute error in y. The covariance is of `params`.

    >>> import consensac as cs
    >>> fit = cs.find_curve(lambda x, a, b: a * b**x, range(9), [3, 6, 12, 24, 500, 96, 192, 384, 768], (1, 1.5))
    >>> fit.model.params.round(6)
    array([3., 2.])
    """
    return find(Curve(f, p0), x, y, **keywords)
