"""Data, and a bare search, for the tests of the RANSAC family."""

import math
from dataclasses import replace

import numpy as np

import consensac as cs
from consensac.api.calls import prepare
from consensac.api.options import Options
from consensac.engine.own_model import as_model
from consensac.engine.state import begin

TURN = np.array([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]])


def matches(count=200, inliers=120, on_plane=0, noise=0.3, seed=0):
    """Two views. The inliers come first, and of those the ones on a plane."""
    rng = np.random.default_rng(seed)
    X = rng.uniform([-2, -2, 4], [2, 2, 8], (count, 3))
    X[:on_plane, 2] = 6 + 0.3 * X[:on_plane, 0]
    views = X, X @ TURN.T + [-1.6, 0.2, 0.4]
    x1, x2 = (800 * Y[:, :2] / Y[:, 2:] + 400 + rng.normal(0, noise, (count, 2)) for Y in views)
    x2[inliers:] = rng.uniform(x2.min(axis=0), x2.max(axis=0), (count - inliers, 2))
    return x1, x2


def line_points(count=200, inliers=100, noise=0.2, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 100, (count, 2))
    points[:inliers, 1] = 0.5 * points[:inliers, 0] + 20 + rng.normal(0, noise, inliers)
    return points


class OwnLine:
    sample_size = 2

    def fit(self, points):
        centre = points.mean(axis=0)
        normal = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]
        return np.append(normal, -normal @ centre)

    def residuals(self, line, points):
        return abs(points @ line[:2] + line[2])


def varied(name, **changes):
    return replace(cs.preset(name), **changes)


def guide_for(method, count):
    """The keyword that a method's sampler needs, favouring the first rows."""
    guide = method.sampler and method.sampler.guide
    return {guide: np.linspace(2, 1, count)} if guide else {}


def bare_search(model, *arrays, method, threshold, budget=1000, seed=0, **keywords):
    """A search that has not run yet."""
    dataset, options = as_model(model).load(*arrays), Options(**keywords)
    problem = prepare(dataset, options, False, seed)
    problem.keep_alive(method)
    return begin(problem, method.parts_for(options.guide), threshold / dataset.unit, budget, 0.99, seed, math.inf)
