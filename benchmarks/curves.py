"""Curves and their uncertainties.

python benchmarks/curves.py nist FOLDER   # NIST's nonlinear regressions, beside SciPy's robust losses
python benchmarks/curves.py coverage
python benchmarks/curves.py speed         # a polynomial, beside scikit-learn
"""

import common  # noqa: F401  # isort: skip

import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from curve_scenes import NAMED, nist_problems, region_coverage, with_blunders
from scipy.optimize import least_squares

import consensac as cs

SEEDS = 5
LOSSES = "soft_l1", "huber", "cauchy", "arctan"


def digits(values, certified):
    return -np.log10(max(abs(values / certified - 1).max(), 1e-11))


def scipy_is_near(problem, y, loss, scale):
    def residuals(params):
        return problem.f(problem.x, *params) - y

    with np.errstate(all="ignore"):
        return problem.is_near(least_squares(residuals, problem.start, loss=loss, f_scale=scale, x_scale="jac").x)


def nist(folder):
    """SciPy runs with its default scale, and with the certified noise, which a user would not know."""
    print(f"problem    rows flagged  digits of parameters, errors   near, of {SEEDS} with a fifth of blunders")
    ours, theirs = np.zeros(SEEDS, int), {}
    for problem in nist_problems(Path(folder)):
        fit = cs.find_curve(problem.f, problem.x, problem.y, problem.start)
        agreement = digits(fit.candidate.params, problem.params), fit and digits(fit.standard_errors(), problem.errors)
        spoiled = [with_blunders(np.random.default_rng(seed), problem.y, 0.2) for seed in range(SEEDS)]
        fits = [cs.find_curve(problem.f, problem.x, y, problem.start) for y in spoiled]
        ours += (near := [bool(one) and problem.is_near(one.model.params) for one in fits])
        for loss in LOSSES:
            for name, scale in ("default", 1.0), ("certified", problem.noise):
                theirs.setdefault((loss, name), []).append([scipy_is_near(problem, y, loss, scale) for y in spoiled])
        counts = f"{len(problem.y):4} {np.count_nonzero(~fit.inliers):7}"
        print(f"{problem.name:10} {counts} {agreement[0]:21.1f} {agreement[1]:7.1f} {sum(near):6}")
    print("find_curve", ours, ours.mean())
    for (loss, name), near in theirs.items():
        print(f"least_squares, {loss}, {name} scale", np.sum(near, axis=0), np.sum(near) / SEEDS)


def coverage(runs=300):
    settings = (10, 0), (10, 0.1), (30, 0.2), (100, 0.2)
    print("rows and share of blunders", *settings)
    for name in "polynomial", "circle", *NAMED:
        print(f"{name:12}", *(f"{region_coverage(name, *setting, int(runs)):.1%}" for setting in settings), flush=True)


def speed():
    from sklearn.linear_model import RANSACRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    print("degree     rows  find_polynomial  RANSACRegressor   (ms of processor time; 30% blunders, default settings)")
    for degree in 2, 3, 5:
        for rows in 100, 100_000:
            rng = np.random.default_rng(0)
            x = rng.uniform(-1, 1, rows)
            y = with_blunders(rng, rng.normal(np.polyval(rng.normal(size=degree + 1), x), 0.02), 0.3)
            peer = make_pipeline(PolynomialFeatures(degree, include_bias=False), RANSACRegressor(random_state=0))
            calls = partial(cs.find_polynomial, x, y, degree), partial(peer.fit, x[:, None], y)
            ours, theirs = (
                1e3 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=15)) for call in calls
            )
            print(f"{degree:6} {rows:8} {ours:16.2f} {theirs:16.1f} {theirs / ours:6.0f}x")


if __name__ == "__main__":
    {"nist": nist, "coverage": coverage, "speed": speed}[sys.argv[1]](*sys.argv[2:])
