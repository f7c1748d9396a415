"""For every built-in model: a random scene, and a slow, obvious NumPy twin of its residual.

Scenes are a few hundred units across, so that the same noise and threshold suit them all.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.linalg import inv, norm
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

import consensac as cs

K = np.array([[700.0, 0, 320], [0, 700, 240], [0, 0, 1]])
NOISE, THRESHOLD = 0.5, 2.5


@dataclass(frozen=True)
class Case:
    name: str
    model: object
    exact: Callable  # (rng, rows) -> arrays without noise
    twin: Callable  # (exported model, *arrays) -> residuals
    noisy: tuple = (-1,)  # the arrays that carry noise
    movable: tuple | None = None  # the arrays that may be shifted and scaled; None is all of them

    def scene(self, seed, rows=300, outliers=0.3, noise=NOISE, clearance=4 * THRESHOLD):
        """The arrays, and which rows are inliers. The outliers come first, and keep clear of the model."""
        rng = np.random.default_rng(seed)
        arrays = list(self.exact(rng, rows))
        wrong = int(outliers * rows)
        if wrong:
            truth, spoiled = self.fit(*arrays, threshold=1e-3).model, arrays[self.noisy[-1]]
            centre, near = spoiled.mean(axis=0), np.arange(rows) < wrong
            while near.any():
                spoiled[near] = centre + rng.uniform(-250, 250, spoiled[near].shape)
                near &= self.twin(truth, *arrays) < clearance
        for index in self.noisy:
            arrays[index] = arrays[index] + rng.normal(0, noise, arrays[index].shape)
        return arrays, np.arange(rows) >= wrong

    def fit(self, *arrays, **keywords):
        return cs.find(self.model, *arrays, **keywords)

    @property
    def sized(self):
        """The model as the engine sees it, once the data have fixed its dimension."""
        return self.model.load(*self.exact(np.random.default_rng(0), 30)).model


def homogeneous(x):
    return np.c_[x, np.ones(len(x))]


def mapped(matrix, x):
    y = homogeneous(x) @ matrix.T
    return y[:, :-1] / y[:, -1:]


def turn(rng, size=0.1, dimension=3):
    vector = size * rng.normal(size=3) * ([1, 1, 1] if dimension == 3 else [0, 0, 1])
    return Rotation.from_rotvec(vector).as_matrix()[:dimension, :dimension]


def unit(vectors):
    return vectors / norm(vectors, axis=-1, keepdims=True)


def pixels(rng, rows):
    return rng.uniform(0, [640, 480], (rows, 2))


def in_view(rng, rows):
    return homogeneous(pixels(rng, rows)) @ inv(K).T * rng.uniform(4, 9, (rows, 1))


def project(X):
    return (X @ K.T)[:, :2] / X[:, 2:]


def two_views(rng, rows, baseline=1.0):
    X = in_view(rng, rows)
    return project(X), project(X @ turn(rng).T + baseline * unit(rng.normal(size=3) * [1, 1, 0.3]))


def planar_views(rng, rows):
    x = pixels(rng, rows)
    return x, mapped(np.eye(3) + rng.normal(size=(3, 3)) * [[0.1, 0.1, 30], [0.1, 0.1, 30], [1e-4, 1e-4, 0]], x)


def distant_views(rng, rows):
    X = rng.uniform(-250, 250, (rows, 3))
    return X[:, :2].copy(), (X @ (turn(rng) @ Rotation.from_rotvec([0, 0.5, 0]).as_matrix()).T)[:, :2] + 40


def resection(rng, rows):
    X = in_view(rng, rows)
    return project(X), (X - rng.normal(size=3)) @ turn(rng, 1)


def moved(kind, dimension):
    def exact(rng, rows):
        linear = {
            "translation": np.eye(dimension),
            "rigid": turn(rng, 1, dimension),
            "similarity": 1.2 * turn(rng, 1, dimension),
            "affine": np.eye(dimension) + rng.normal(0, 0.15, (dimension, dimension)),
        }[kind]
        a = rng.uniform(-250, 250, (rows, dimension))
        return a, a @ linear.T + rng.normal(0, 30, dimension)

    return exact


def flat(span, dimension):
    def exact(rng, rows):
        return (rng.uniform(-250, 250, (rows, span)) @ turn(rng, 1, dimension)[:span] + rng.normal(0, 30, dimension),)

    return exact


def round_points(semi_axes):
    def exact(rng, rows):
        size = len(semi_axes)
        return ((unit(rng.normal(size=(rows, size))) * semi_axes) @ turn(rng, 1, size) + rng.normal(0, 30, size),)

    return exact


def tube(rng, rows):
    outward, frame = np.c_[unit(rng.normal(size=(rows, 2))), np.zeros(rows)], turn(rng, 1)
    return (120 * outward + rng.uniform(-250, 250, (rows, 1)) * [0, 0, 1]) @ frame + 20, outward @ frame


def funnel(rng, rows):
    outward, frame = np.c_[unit(rng.normal(size=(rows, 2))), np.zeros(rows)], turn(rng, 1)
    slant, normals = 0.5 * outward + [0, 0, 1], unit(outward - [0, 0, 0.5])
    return (rng.uniform(50, 450, (rows, 1)) * slant - [0, 0, 250]) @ frame + 20, normals @ frame


def ring(rng, rows):
    return (150 * unit(rng.normal(size=(rows, 2))) @ turn(rng, 1)[:2] + rng.normal(0, 30, 3),)


def cubic(rng, rows):
    x = rng.uniform(-100, 100, rows)
    return x[:, None], np.polyval([2e-4, 5e-3, -1, 7] * rng.uniform(0.7, 1.3, 4), x)


def off_ring(circle, points):
    heights = (points - circle.center) @ circle.normal
    return np.hypot(norm(points - circle.center - np.outer(heights, circle.normal), axis=1) - circle.radius, heights)


def regression(rng, rows):
    X = rng.uniform(-100, 100, (rows, 3))
    return X, X @ rng.uniform(0.7, 1.5, 3) + 7


def transfer(H, a, b):
    return norm(mapped(H, a) - b, axis=1)


def sampson(F, x1, x2):
    in2, in1 = homogeneous(x1) @ F.T, homogeneous(x2) @ F
    return abs((in2 * homogeneous(x2)).sum(axis=1)) / norm(np.c_[in2[:, :2], in1[:, :2]], axis=1)


def reprojection(K, pose, x, X):
    return norm(mapped(K @ np.c_[pose.R, pose.t], X) - x, axis=1)


def off_axis(axis, points):
    offsets = points - axis.point
    return norm(offsets - np.outer(offsets @ axis.direction, axis.direction), axis=1)


def off_sphere(sphere, points):
    return abs(norm(points - sphere.center, axis=1) - sphere.radius)


def off_cone(cone, points, _=None):
    rays = points - cone.apex
    angles = abs(np.arccos(np.clip(unit(rays) @ cone.direction, -1, 1)) - cone.half_angle)
    return norm(rays, axis=1) * np.sin(np.minimum(angles, np.pi / 2))


def off_ellipse(ellipse, points):
    cos, sin = np.cos(ellipse.angle), np.sin(ellipse.angle)
    local = (points - ellipse.center) @ [[cos, -sin], [sin, cos]]
    angles, rows = np.zeros((len(points), 1)), np.arange(len(points))
    for reach in np.pi / 20.0 ** np.arange(7):
        tried = angles + np.linspace(-reach, reach, 61)
        curve = np.stack([np.cos(tried), np.sin(tried)], axis=-1) * ellipse.semi_axes
        distances = norm(curve - local[:, None], axis=-1)
        angles = tried[rows, distances.argmin(axis=1), None]
    return distances.min(axis=1)


def epipolar(pose, x1, x2):
    return sampson(inv(K).T @ pose.E @ inv(K), x1, x2)


def panned(R, x1, x2):
    return transfer(K @ R @ inv(K), x1, x2)


models = cs.models
CASES = [
    Case("homography", models.Homography(), planar_views, transfer),
    Case("fundamental", models.Fundamental(), two_views, sampson, (0, 1)),
    Case("affine-fundamental", models.AffineFundamental(), distant_views, sampson, (0, 1)),
    Case("relative-pose", models.RelativePose(K), two_views, epipolar, (0, 1), ()),
    Case("rotation", models.Rotation(K), lambda rng, rows: two_views(rng, rows, 0), panned, movable=()),
    Case("absolute-pose", models.AbsolutePose(K), resection, lambda *a: reprojection(K, *a), (0,), (1,)),
    Case("camera", models.Camera(), resection, lambda camera, *a: reprojection(camera.K, camera, *a), (0,)),
    *(
        Case(f"{kind}-{dimension}d", models.Transform(kind), moved(kind, dimension), transfer)
        for kind in ("translation", "rigid", "similarity", "affine")
        for dimension in (2, 3)
    ),
    Case("line-2d", models.Line(), flat(1, 2), off_axis),
    Case("line-3d", models.Line(), flat(1, 3), off_axis),
    Case("plane", models.Plane(), flat(2, 3), lambda plane, points: abs(points @ plane.normal + plane.offset)),
    Case("circle", models.Circle(), round_points([150, 150]), off_sphere),
    Case("circle-3d", models.Circle(), ring, off_ring),
    Case("sphere", models.Sphere(), round_points([150, 150, 150]), off_sphere),
    Case("ellipse", models.Ellipse(), round_points([200, 110]), off_ellipse),
    Case("cylinder", models.Cylinder(), tube, lambda c, points, _: abs(off_axis(c, points) - c.radius), (0,), (0,)),
    Case("cone", models.Cone(), funnel, off_cone, (0,), (0,)),
    Case("linear", models.Linear(), regression, lambda fit, X, y: abs(X @ fit.coef + fit.intercept - y)),
    Case("polynomial", models.Polynomial(3), cubic, lambda fit, x, y: abs(np.polyval(fit.coef[::-1], x[:, 0]) - y)),
]
BY_NAME = {case.name: case for case in CASES}


def uniform_noise(model_case, rng, rows):
    arrays = model_case.exact(rng, 100)
    return [
        array.mean(axis=0) + rng.uniform(-1, 1, (rows, *array.shape[1:])) * np.ptp(array, axis=0).max() / 2
        for array in arrays
    ]


def clustered_noise(model_case, rng, rows):
    centres = uniform_noise(model_case, rng, 5)
    return [rng.normal(some[rng.integers(5, size=rows)], 0.03 * np.ptp(some)) for some in centres]


def shuffled_side(model_case, rng, rows):
    first, second = model_case.scene(rng.integers(1000), rows, outliers=0)[0]
    return first, np.roll(second, 1, axis=0)


def noise_kinds(model_case):
    """Ways to make rows with no model in them. In regression there are none: a flat fit is valid."""
    if model_case.model.nature is cs.models.Nature.RESPONSES:
        return []
    return (
        [uniform_noise, clustered_noise, shuffled_side]
        if model_case.model.nature is cs.models.Nature.MATCHES
        else [uniform_noise]
    )


def coverage(model_case, runs, threshold):
    """How often the 95% region holds the truth."""
    sized, held = model_case.sized, []
    for seed in range(runs):
        truth = model_case.fit(*model_case.scene(seed, outliers=0, noise=0)[0], threshold=1e-3).model
        fit = model_case.fit(*model_case.scene(seed, clearance=0)[0], threshold=threshold)
        deviations = np.sqrt(np.maximum(np.diag(fit.covariance), 1e-300))
        values, vectors = np.linalg.eigh(fit.covariance / np.outer(deviations, deviations))
        gap = (sized.difference(truth, fit.model) / deviations @ vectors)[-sized.freedom :]
        held.append(gap @ (gap / values[-sized.freedom :]) <= chi2.ppf(0.95, sized.freedom))
    return np.mean(held)
