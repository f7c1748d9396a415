"""The pose of a photograph in a learned scene."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

import consensac
from consensac.api.options import Keywords, public_fit
from consensac.errors import InputError, require
from consensac.io.images import ImageSource, read_image
from consensac.learned.scene.covariance import CellUncertainty
from consensac.learned.scene.frames import checked_calibration, resize_view, scale_calibration
from consensac.learned.scene.network import INLIER_PIXELS, SceneNetwork, cell_pixels
from consensac.learned.training import set_network_arrays
from consensac.learned.weights import load_weights

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")

# Neighbouring cells err together, so a patch of any picture can agree on a pose far beyond chance.
# A pose needs one such patch of cells, and this share of the picture besides.
_PATCH_CELLS, _LEAST_INLIER_SHARE = 12, 0.1
_MOST_PIXELS = 2048**2


class Scene:
    """A scene that `train_scene` learned. Load it once to locate many photographs."""

    def __init__(self, path: str | Path) -> None:
        arrays, self._settings = load_weights(path, "scene")
        if "anchors" not in arrays or not {"focal", "origin", "unit", "camera"} <= self._settings.keys():
            raise InputError(f"{path} is not a whole scene")
        self._network = SceneNetwork(arrays["anchors"]).eval()
        set_network_arrays(self._network, arrays)

    @public_fit
    def locate(self, image: ImageSource, K: Any = None, **options: Unpack[Keywords]) -> consensac.Fit:
        """The camera's pose, x ~ K (R X + t), as the `Fit` of `find_absolute_pose`.

        `K` may be left out for a picture from the camera that took the training frames.
        Left out, `threshold` and `sampling_weights` come from the scene.

        A picture with the training frames' proportions is taken to come from their camera. Neighbouring cells err
        together, so a pose is refused unless 12 cells and a tenth of all cells agree with it, and the covariance fits
        a smooth field of errors to the cells.
        """
        pixels = read_image(image)
        K = self._training_camera(pixels) if K is None else K
        K = checked_calibration(K, pixels)
        x, X, weights = self.correspondences(pixels, K)
        options.setdefault("threshold", INLIER_PIXELS * K[0, 0] / self._settings["focal"])
        if self._settings.get("guidance"):
            options.setdefault("sampling_weights", weights)
        fit = consensac.find_absolute_pose(x, X, K, **options)
        if 0 < fit.inliers.sum() < _PATCH_CELLS + _LEAST_INLIER_SHARE * len(x):
            reason = f"only {fit.inliers.sum()} of {len(x)} cells agree: the picture shows too little of this scene"
            status, nothing = consensac.Status.NO_MODEL, np.zeros_like(fit.inliers)
            return replace(
                fit, status=status, reason=reason, inliers=nothing, sigma=np.nan, alternatives=(), _uncertainty=None
            )
        if (pose := fit.model) is None:
            return fit
        rays = (x[fit.inliers] - K[:2, 2]) @ np.linalg.inv(K[:2, :2]).T
        return replace(fit, _uncertainty=CellUncertainty(rays, X[fit.inliers] @ pose.R.T + pose.t, pose))

    def correspondences(self, image: ImageSource, K: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixels (N, 2), the scene points (N, 3) that the network sees there, and their sampling weights."""
        pixels = read_image(image)
        K = checked_calibration(K, pixels)
        factor = self._settings["focal"] / K[0, 0]
        if pixels.shape[0] * pixels.shape[1] * factor**2 > _MOST_PIXELS:
            raise InputError(f"a focal length of {K[0, 0]:g} pixels is too short for this scene's network")
        small, small_K = resize_view(pixels, K, factor)
        with torch.inference_mode():
            points, log_weights, _ = self._network(torch.tensor(small[None], dtype=torch.float32))
        x = cell_pixels(small.shape[1], small.shape[0]) @ (K @ np.linalg.inv(small_K))[:2].T
        X = points[0].double().numpy() * self._settings["unit"] + self._settings["origin"]
        return x, X, log_weights[0].double().softmax(0).numpy()

    def _training_camera(self, pixels: np.ndarray) -> np.ndarray:
        if self._settings["camera"] is None:
            raise InputError("the scene was learned from several cameras, so this picture needs its own K")
        width, height, *K = self._settings["camera"]
        factors = np.divide(pixels.shape[1::-1], [width, height])
        if abs(factors[0] / factors[1] - 1) > 0.01:
            raise InputError(
                f"the picture is {pixels.shape[1]} x {pixels.shape[0]} and the scene's camera took "
                f"{width} x {height}, so it needs its own K"
            )
        return scale_calibration(np.reshape(K, (3, 3)), factors)


@public_fit
def locate(image: ImageSource, scene: str | Path, K: Any = None, **options: Unpack[Keywords]) -> consensac.Fit:
    """The pose of one photograph in the scene stored at `scene`; see `Scene.locate`."""
    return Scene(scene).locate(image, K, **options)
