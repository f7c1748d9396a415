"""Training of the horizon network: initialization on the true heights, then end to end through NG-DSAC."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from tqdm import tqdm

from consensac.errors import InputError, require
from consensac.io.images import ImageSource, read_image
from consensac.io.output import check_output
from consensac.learned.dsac import DSAC
from consensac.learned.horizon.evidence import ROW_HEIGHT, ROW_Y, STRIP_X, gather_evidence
from consensac.learned.horizon.network import (
    INLIER_DISTANCE,
    Prediction,
    initial_parameters,
    load_parameters,
    predict,
)
from consensac.learned.horizon.views import generated_view, panorama_view, random_camera
from consensac.learned.training import Stage, checkpoint_beside, network_arrays, resolve_device, train
from consensac.learned.weights import save_weights
from consensac.public import public

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")

LabelledPhoto = tuple[ImageSource, float, float]

_BATCH = 32
_LAYER = DSAC(INLIER_DISTANCE, hypotheses=16, pools=4)
# End to end, a little of the first objective keeps the heights' probabilities, and so the spread, honest.
_CALIBRATION_WEIGHT = 0.1


class Examples(NamedTuple):
    """Evidence, with the truth in the grid's frame: slope, intercept, the image's width and its height."""

    rows: np.ndarray
    cells: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class HorizonTask:
    """Lines (slope, intercept) through two points, judged by their larger gap at the image's borders."""

    truth: torch.Tensor
    sample_size: int = 2

    def solve(self, points: torch.Tensor, sets: torch.Tensor) -> torch.Tensor:
        first, second = points.take_along_dim(sets.flatten(1)[..., None], 1).unflatten(1, (-1, 2)).unbind(2)
        run, rise = (second - first).unbind(-1)
        usable = run.abs() > 0.05
        slope = rise / run.where(usable, 1.0)
        # Two points of one strip fix no line: theirs is put where it wins no inliers and the largest loss.
        intercept = (first[..., 1] - slope * first[..., 0]).where(usable, 4.0)
        return torch.stack([slope, intercept], -1)

    def residuals(self, points: torch.Tensor, models: torch.Tensor) -> torch.Tensor:
        slope, intercept = models[..., :1], models[..., 1:]
        return (slope * points[:, None, :, 0] + intercept - points[:, None, :, 1]).abs() / (1 + slope**2).sqrt()

    def loss(self, points: torch.Tensor, models: torch.Tensor, soft_inliers: torch.Tensor) -> torch.Tensor:
        slope, intercept, width, height = self.truth[:, None].unbind(-1)
        gap = ((models[..., 0] - slope).abs() * width / 2 + (models[..., 1] - intercept).abs()) / height
        return torch.minimum(gap, (0.25 * gap.clamp(min=0.25)).sqrt()).clamp(max=1)


@public
def train_horizon(
    output: str | Path,
    *,
    panoramas: Sequence[ImageSource] = (),
    photos: Sequence[LabelledPhoto] = (),
    views: int = 20000,
    initial_steps: int = 5000,
    steps: int = 1500,
    guidance: bool = True,
    start: str | Path | None = None,
    device: str = "cpu",
    seed: int = 0,
) -> dict[str, list[float]]:
    """Train a horizon network, write it to `output`, and return each stage's losses.

    It learns from `views` rendered pictures (generated scenes and, half of them, views of the level
    equirectangular `panoramas`), and from `photos`: (image, horizon's y in the first column, in the last).
    Without `guidance` the layer is plain DSAC. `start` names weights to go on from.
    An interrupted call resumes when it is repeated.
    """
    if views < 0 or seed < 0:
        raise InputError("neither the number of views nor the seed can be negative")
    if views + len(photos) == 0:
        raise InputError("there is nothing to train on: ask for some views, or give labelled photos")
    if panoramas and views < 2:
        raise InputError("the panoramas would go unused: ask for some views")
    sources = [*panoramas, *(photo[0] for photo in photos)]
    check_output(output, [source for source in sources if not isinstance(source, np.ndarray)])
    target = resolve_device(device)
    arrays = initial_parameters(np.random.default_rng(seed)) if start is None else load_parameters(start).arrays
    network = torch.nn.ParameterDict({name: torch.tensor(array) for name, array in arrays.items()})

    def batch(rng: np.random.Generator) -> tuple[Prediction, torch.Tensor]:
        chosen = rng.integers(len(examples.truth), size=_BATCH)
        if photos and views:  # A few photos must not drown among the views.
            chosen[::2] = rng.integers(len(photos), size=_BATCH // 2)
        rows, cells, truth = (torch.from_numpy(part[chosen]).to(target).float() for part in examples)
        # Varying each channel's strength keeps the network from learning a few panoramas by heart.
        cells = cells * cells.new_tensor(rng.lognormal(0, 0.25, (_BATCH, 1, 1, cells.shape[-1])))
        return predict(dict(network.items()), rows, cells, torch), truth

    def initial_loss(rng: np.random.Generator) -> torch.Tensor:
        return _height_loss(*batch(rng))

    def expected_loss(rng: np.random.Generator) -> torch.Tensor:
        prediction, truth = batch(rng)
        loss = _LAYER(HorizonTask(truth), prediction.points, prediction.log_weights if guidance else None, rng)
        return loss + _CALIBRATION_WEIGHT * _height_loss(prediction, truth)

    stages = [
        Stage("initialization", initial_steps, 4e-3, initial_loss),
        Stage("end to end", steps, 1e-3, expected_loss),
    ]
    with checkpoint_beside(output) as checkpoint:
        examples = make_examples(panoramas, photos, views, seed)
        recipe = {
            "data": [zlib.crc32(part.data) for part in examples],
            "start": [zlib.crc32(arrays[name].data) for name in sorted(arrays)],
            "guidance": guidance,
        }
        losses = train(network, stages, device=target, seed=seed, checkpoint=checkpoint, recipe=recipe)
        save_weights(output, "horizon", network_arrays(network), {"guidance": guidance})
    return losses


def _height_loss(prediction: Prediction, truth: torch.Tensor) -> torch.Tensor:
    """Cross-entropy with the true height in each strip, shared between the two rows around it."""
    y = (truth[:, :1] * truth.new_tensor(STRIP_X) + truth[:, 1:2]).clamp(ROW_Y[0], ROW_Y[-1])
    shares = (1 - (y[..., None] - truth.new_tensor(ROW_Y)).abs() / ROW_HEIGHT).relu()
    return -(shares * prediction.log_heights).sum(-1).mean()


def make_examples(panoramas: Sequence[ImageSource], photos: Sequence[LabelledPhoto], views: int, seed: int) -> Examples:
    """Render every picture once, and keep only its evidence. The photos come first."""
    examples = []
    pictures = _labelled_pictures(panoramas, photos, views, seed)
    for image, horizon in tqdm(pictures, "rendering", len(photos) + views, disable=None, unit="view"):
        rows, cells, pixel_from_grid = gather_evidence(image)
        a, b, c = horizon @ pixel_from_grid
        truth = np.array([-a / b, -c / b, *np.divide(image.shape[1::-1], max(image.shape[:2]))], np.float32)
        examples.append((rows.astype(np.float16), cells.astype(np.float16), truth))
    return Examples(*map(np.stack, zip(*examples, strict=True)))


def _labelled_pictures(
    panoramas: Sequence[ImageSource], photos: Sequence[LabelledPhoto], views: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    spheres = [_read_panorama(source) for source in panoramas]
    for number, (source, y_left, y_right) in enumerate(photos, 1):
        if not np.isfinite([y_left, y_right]).all():
            raise InputError(f"photo {number} has no finite horizon: y_left {y_left}, y_right {y_right}")
        image = read_image(source)
        yield image, np.cross([0, y_left, 1], [image.shape[1] - 1, y_right, 1])
    for view in range(views):
        rng = np.random.default_rng([seed, view])
        if spheres and view % 2:
            sphere = spheres[rng.integers(len(spheres))]
            camera = random_camera(rng, int(np.clip(sphere.shape[1] * 9 // 32, 256, 512)))
            yield panorama_view(sphere, camera, rng), camera.horizon
        else:
            camera = random_camera(rng, int(rng.integers(320, 480)))
            yield generated_view(camera, rng), camera.horizon


def _read_panorama(source: ImageSource) -> np.ndarray:
    image = read_image(source)
    height, width = image.shape[:2]
    if abs(width - 2 * height) > 2:
        name = "a panorama" if isinstance(source, np.ndarray) else source
        raise InputError(f"{name} is {width} x {height}: an equirectangular image is twice as wide as high")
    cv2 = require("cv2", "vision")
    return cv2.resize(image, (2048, 1024), interpolation=cv2.INTER_AREA) if width > 2048 else image
