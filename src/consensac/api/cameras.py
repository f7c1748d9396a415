"""Poses of cameras, and points from posed cameras."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from consensac.api.find import fit_model
from consensac.api.fit import Fit
from consensac.api.options import Keywords, public_fit
from consensac.models.cameras.absolute_pose import AbsolutePose, Pose
from consensac.models.cameras.camera import Calibration, Camera
from consensac.models.cameras.point import Point
from consensac.models.two_view.relative_pose import Motion, RelativePose
from consensac.models.two_view.rotation import Rotation
from consensac.numerics.memory import Array


@public_fit
def find_relative_pose(
    x1: ArrayLike,
    x2: ArrayLike,
    K1: Any = None,
    K2: Any = None,
    *,
    distortion: Any = None,
    camera: Any = None,
    up: ArrayLike | None = None,
    **keywords: Unpack[Keywords],
) -> Fit[Motion]:
    """The motion `X2 = R X1 + t` between two cameras, from `(N, 2)` matches: `.R`, a unit `.t`, and `.E`.

    The cameras are as in `find_absolute_pose`. An `UnknownFocal` as `K1` alone is one camera for both views, and the
    model gains `.K1` and `.K2`. With a `Rig`, `camera` is a pair of index arrays, and t has its true length.
    `up` is one direction in the first camera's frame and in the second's.

    `K2` defaults to `K1`; `distortion` is one set for both cameras, or a pair. The residual is the Sampson
    distance in pixels. The covariance is of a rotation vector and t, and has rank 5. A camera that only
    turns gives "degenerate", and so does a flat scene that two motions explain equally well.

    >>> import numpy as np, consensac as cs
    >>> X = np.random.default_rng(0).uniform([-2, -2, 4], [2, 2, 8], (50, 3))
    >>> x1, x2 = 800 * X[:, :2] / X[:, 2:], 800 * (X[:, :2] - [1, 0]) / X[:, 2:]
    >>> cs.find_relative_pose(x1, x2, np.diag([800, 800, 1])).model.t.round(6) + 0
    array([-1.,  0.,  0.])
    """
    return fit_model(RelativePose(K1, K2, distortion, **_given(camera, up)), (x1, x2), keywords)


@public_fit
def find_absolute_pose(
    x: ArrayLike,
    X: ArrayLike,
    K: Any = None,
    *,
    distortion: ArrayLike | None = None,
    camera: Any = None,
    up: ArrayLike | None = None,
    **keywords: Unpack[Keywords],
) -> Fit[Pose]:
    """The pose with `x ~ K (R X + t)`, from `(N, 2)` pixels and `(N, 3)` points: `.R`, `.t` and `.center`.

    `K` is the 3x3 camera matrix, and `distortion` is 4, 5, 8, 12 or 14 coefficients as in OpenCV. In their place:

    - an `Intrinsics`, a `pycolmap.Camera`, a `poselib.Camera` or their dict;
    - nothing, if `x` is `(N, 3)` bearing vectors, whose residuals are in radians;
    - an `UnknownFocal`, and the model gains `.K`;
    - a `Rig`, with `camera` the index of each row's camera.

    `up` is one direction in the world's frame and in the camera's. It speeds the search, and does not bind the result.
    The residual is the reprojection distance in pixels. The covariance is of a rotation vector and the centre.

    >>> import numpy as np, consensac as cs
    >>> X = np.random.default_rng(0).uniform(-2, 2, (50, 3))
    >>> x = 800 * X[:, :2] / (X[:, 2:] + 6)
    >>> cs.find_absolute_pose(x, X, np.diag([800, 800, 1])).model.t.round(6) + 0
    array([0., 0., 6.])
    """
    return fit_model(AbsolutePose(K, distortion, **_given(camera, up)), (x, X), keywords)


@public_fit
def find_rotation(
    x1: ArrayLike,
    x2: ArrayLike,
    K1: Any = None,
    K2: Any = None,
    *,
    distortion: Any = None,
    **keywords: Unpack[Keywords],
) -> Fit[Any]:
    """The 3x3 rotation with `x2 ~ K2 R K1^-1 x1`, of a camera that only turns, from `(N, 2)` matches.

    `K2` defaults to `K1`; `distortion` is one set for both cameras, or a pair. The residual is the transfer
    distance in image 2. The covariance is of a rotation vector. The cameras are as in `find_relative_pose`, without
    rigs. With an `UnknownFocal`, the model has `.R`, `.K1` and `.K2`.
    """
    return fit_model(Rotation(K1, K2, distortion), (x1, x2), keywords)


@public_fit
def find_camera(x: ArrayLike, X: ArrayLike, **keywords: Unpack[Keywords]) -> Fit[Calibration]:
    """The camera `x ~ P X`, `P = K [R | t]`, from `(N, 2)` pixels and `(N, 3)` points: `.P`, `.K`, `.R`, `.t`.

    The residual is the reprojection distance. The covariance is of fx, skew, cx, fy, cy, a rotation vector
    and the centre. Points on one plane do not determine a camera, and give "degenerate".
    """
    return fit_model(Camera(), (x, X), keywords)


@public_fit
def find_point(
    x: ArrayLike, poses: Any, K: Any = None, *, distortion: ArrayLike | None = None, **keywords: Unpack[Keywords]
) -> Fit[Array]:
    """The point that a track of `(N, 2)` pixels shows, from each one's pose: a 3x4 or 4x4 matrix, or `.R` and `.t`.

    `K` is one calibrated camera, a list with each row's, or None for bearing vectors. The residual is the
    reprojection distance, and the covariance is of the point. Two views confirm nothing: use `triangulate` for those.
    """
    return fit_model(Point(K, distortion), (x, poses), keywords)


def _given(camera: Any, up: Any) -> dict[str, Any]:
    return {} if camera is None and up is None else {"camera": camera, "up": up}
