"""Curves with known parameters: generated ones, and NIST's 27 nonlinear regressions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import arctan, cos, exp, pi, sin
from scipy.stats import f as fisher

import consensac as cs
from consensac.models.regression.named_curves import NAMED_CURVES

# The range of x, and the parameters.
NAMED = {
    "exponential": ((0, 10), (5, -0.4, 1)),
    "power": ((0.5, 10), (0.3, 1.4)),
    "gaussian": ((0, 10), (5, 4.5, 1.6, 1)),
    "logistic": ((0, 10), (5, 5.5, 1.1, 1)),
}


def with_blunders(rng, y, share):
    """Replace a share of y by values from anywhere in its range, widened by half on each side."""
    rows, y = rng.permutation(len(y))[: round(share * len(y))], y.copy()
    y[rows] = rng.uniform(y.min() - np.ptp(y) / 2, y.max() + np.ptp(y) / 2, len(rows))
    return y


def regression_trial(name, rng, rows, share):
    """A fit, its error, and its degrees of freedom and those of its noise."""
    if name == "polynomial":
        x, truth = np.linspace(0, 10, rows), np.array([1, 2, -0.15])
        fit = cs.find_polynomial(x, with_blunders(rng, rng.normal(np.polyval(truth[::-1], x), 0.03), share), 2)
        return fit, fit and fit.model.coef - truth, 3, fit.inliers.sum() - 3
    x, truth = np.linspace(*NAMED[name][0], rows), NAMED[name][1]
    fit = cs.find_curve(name, x, with_blunders(rng, rng.normal(NAMED_CURVES[name].function(x, *truth), 0.03), share))
    return fit, fit and fit.model.params - truth, len(truth), fit.inliers.sum() - len(truth)


def circle_trial(_, rng, rows, share):
    turn = np.linspace(0, 2 * pi, rows, endpoint=False)
    points = rng.normal(5 * np.c_[cos(turn), sin(turn)] @ [[0.8, 0, -0.6], [0, 1, 0]], 0.03)
    points[rng.permutation(rows)[: round(share * rows)]] = rng.uniform(-6, 6, (round(share * rows), 3))
    fit = cs.find_circle(points)
    error = fit and np.r_[fit.model.center, fit.model.normal - (0.6, 0, 0.8), fit.model.radius - 5]
    return fit, error, 6, 2 * fit.inliers.sum() - 6


def region_coverage(name, rows, share, runs):
    """How often the 95% region, by Fisher's distribution, holds the truth. A refusal is a miss."""
    held = 0
    for seed in range(runs):
        trial = circle_trial if name == "circle" else regression_trial
        fit, error, freedom, spare = trial(name, np.random.default_rng(seed), rows, share)
        if fit:
            values, vectors = np.linalg.eigh(fit.covariance)
            held += np.sum((error @ vectors)[-freedom:] ** 2 / values[-freedom:]) <= freedom * fisher.ppf(
                0.95, freedom, spare
            )
    return held / runs


def _rational(x, *b):
    return np.polyval(b[: len(b) // 2 + 1][::-1], x) / np.polyval((1, *b[len(b) // 2 + 1 :])[::-1], x)


def _enso(x, a, b, c, p, d, e, q, f, g):
    t = 2 * pi * x
    return a + b * cos(t / 12) + c * sin(t / 12) + d * cos(t / p) + e * sin(t / p) + f * cos(t / q) + g * sin(t / q)


def _two_peaks(x, a, b, c, d, e, f, g, h):
    return a * exp(-b * x) + c * exp(-(((x - d) / e) ** 2)) + f * exp(-(((x - g) / h) ** 2))


_NIST_FUNCTIONS = {
    "Bennett5": lambda x, a, b, c: a * (b + x) ** (-1 / c),
    "BoxBOD Misra1a": lambda x, a, b: a * (1 - exp(-b * x)),
    "Chwirut1 Chwirut2": lambda x, a, b, c: exp(-a * x) / (b + c * x),
    "DanWood": lambda x, a, b: a * x**b,
    "ENSO": _enso,
    "Eckerle4": lambda x, a, b, c: a / b * exp(-0.5 * ((x - c) / b) ** 2),
    "Gauss1 Gauss2 Gauss3": _two_peaks,
    "Hahn1 Kirby2 Thurber": _rational,
    "Lanczos1 Lanczos2 Lanczos3": lambda x, a, b, c, d, e, f: a * exp(-b * x) + c * exp(-d * x) + e * exp(-f * x),
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH10": lambda x, a, b, c: a * exp(b / (x + c)),
    "MGH17": lambda x, a, b, c, d, e: a + b * exp(-x * d) + c * exp(-x * e),
    "Misra1b": lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2),
    "Misra1c": lambda x, a, b: a * (1 - (1 + 2 * b * x) ** -0.5),
    "Misra1d": lambda x, a, b: a * b * x / (1 + b * x),
    "Nelson": lambda x, a, b, c: a - b * x[0] * exp(-c * x[1]),
    "Rat42": lambda x, a, b, c: a / (1 + exp(b - c * x)),
    "Rat43": lambda x, a, b, c, d: a / (1 + exp(b - c * x)) ** (1 / d),
    "Roszman1": lambda x, a, b, c, d: a - b * x - arctan(c / (x - d)) / pi,
}


@dataclass(frozen=True)
class Certified:
    name: str
    f: Callable
    x: np.ndarray
    y: np.ndarray
    start: np.ndarray  # the second of NIST's two
    params: np.ndarray
    errors: np.ndarray
    noise: float

    def is_near(self, params):
        """Within five certified deviations."""
        return bool((abs(params - self.params) <= 5 * self.errors).all())


def nist_problems(folder):
    for names, f in _NIST_FUNCTIONS.items():
        for name in names.split():
            lines = (folder / f"{name}.dat").read_text().splitlines()
            table = np.loadtxt([line.partition("=")[2] for line in lines[40:60] if "=" in line])
            noise = next(float(line.split()[-1]) for line in lines if line.startswith("Residual Standard Deviation"))
            y, *x = np.loadtxt(lines[60:]).T
            yield Certified(name, f, np.squeeze(x), np.log(y) if "log[y]" in "".join(lines) else y, *table.T[1:], noise)
