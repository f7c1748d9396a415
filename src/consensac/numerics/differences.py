"""Derivatives and least squares for functions that are known only by their values."""

from collections.abc import Callable

import numpy as np

from consensac.numerics.memory import Array

Residuals = Callable[[Array], Array]
"""From parameters to residuals, in units in which the data's spread is about one."""

_PROBE = 1e-5  # of a parameter's scale: it balances the rounding and the curvature of central differences
_LEAST_CHANGE, _MOST_CHANGE = 1e-8, 1e-3  # in the residuals, for a probe to be neither lost nor nonlinear
_RESCALINGS, _FACTOR = 8, 100.0
_KINK = 0.1  # slopes on the two sides that differ by this share have a kink between them
_HUGE = 1e30  # stands for a residual that is not finite, and can still be squared
_TOLERANCE = 1e-12  # of MINPACK's tests, so that ill-conditioned parameters also reach all their digits


def scales_of(residuals: Residuals, parameters: Array) -> Array:
    """How much of each parameter is a lot. Its own size misleads where it is near zero, or a map coordinate."""
    scales, here = np.where(parameters == 0, 1.0, abs(parameters)), residuals(parameters)
    finite = np.isfinite(here)
    for index, axis in enumerate(np.eye(len(parameters))):
        scale = scales[index]
        for _ in range(_RESCALINGS):
            change = abs(residuals(parameters + _PROBE * scale * axis) - here).max(where=finite, initial=0)
            if _LEAST_CHANGE <= change <= _MOST_CHANGE:
                scales[index] = scale
                break
            scale *= _FACTOR if change < _LEAST_CHANGE else 1 / _FACTOR
    return scales


def jacobian(residuals: Residuals, parameters: Array) -> Array:
    """`[row, parameter]`. The residuals may be unsigned: across the kink at zero, the steeper side is right."""
    here, probes = residuals(parameters), _PROBE * scales_of(residuals, parameters)
    ahead, behind = (
        np.column_stack([residuals(parameters + sign * step) - here for step in np.diag(probes)]) / (sign * probes)
        for sign in (1, -1)
    )
    steeper = np.where(abs(ahead) > abs(behind), ahead, behind)
    return np.where(abs(ahead - behind) > _KINK * abs(steeper), steeper, (ahead + behind) / 2)


def least_squares(residuals: Residuals, start: Array, steps: int, scales: Array | None = None) -> Array:
    """MINPACK's Levenberg-Marquardt, for at most about so many steps."""
    from scipy.optimize import leastsq

    units = scales_of(residuals, start) if scales is None else scales
    origin = start - units  # MINPACK's probes are relative, so its unknowns start at one

    def bounded(unknowns: Array) -> Array:
        return np.fmin(np.fmax(residuals(origin + units * unknowns), -_HUGE), _HUGE)

    limits = {"maxfev": steps * (len(start) + 1), "ftol": _TOLERANCE, "xtol": _TOLERANCE}
    return origin + units * leastsq(bounded, np.ones(len(start)), full_output=True, **limits)[0]
