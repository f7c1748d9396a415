"""One camera of each of COLMAP's models, and rays that it sees."""

import numpy as np

from consensac.models.cameras.intrinsics import Intrinsics

ONE, TWO = [400, 640, 480], [400, 410, 640, 480]
PARAMS = {
    "SIMPLE_PINHOLE": ONE,
    "PINHOLE": TWO,
    "SIMPLE_RADIAL": [*ONE, -0.08],
    "RADIAL": [*ONE, -0.1, 0.02],
    "OPENCV": [*TWO, -0.1, 0.02, 0.002, -0.003],
    "OPENCV_FISHEYE": [*TWO, -0.03, 0.004, -0.001, 0.0001],
    "FULL_OPENCV": [*TWO, -0.1, 0.02, 0.002, -0.003, 0.001, 0.03, -0.002, 0.001],
    "FOV": [*TWO, 0.9],
    "SIMPLE_RADIAL_FISHEYE": [*ONE, -0.03],
    "RADIAL_FISHEYE": [*ONE, 0.03, -0.004],
    "THIN_PRISM_FISHEYE": [*TWO, -0.03, 0.004, 0.002, -0.003, -0.001, 0.0001, 0.001, -0.002],
    "RAD_TAN_THIN_PRISM_FISHEYE": [*TWO, -0.03, 0.004, -1e-3, 1e-4, -2e-5, 3e-6, 2e-3, -3e-3, 1e-3, -2e-4, -2e-3, 3e-4],
    "SIMPLE_DIVISION": [*ONE, -0.2],
    "DIVISION": [*TWO, -0.3],
    "SIMPLE_FISHEYE": ONE,
    "FISHEYE": TWO,
    "EUCM": [*TWO, 0.6, 1.1],
    "EQUIRECTANGULAR": [2000, 900],
}
CAMERAS = {model: Intrinsics(model, params) for model, params in PARAMS.items()}
PERSPECTIVE = "SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV"


def rays_within(rng, degrees, count=101):
    """Up to an angle from the optical axis, which is the first ray."""
    angles, turns = np.radians(np.linspace(0, degrees, count)), rng.uniform(-np.pi, np.pi, count)
    return np.column_stack([np.sin(angles) * np.cos(turns), np.sin(angles) * np.sin(turns), np.cos(angles)])


def rays_seen_by(rng, camera):
    return rays_within(rng, 50 if camera.model in PERSPECTIVE else 105)
