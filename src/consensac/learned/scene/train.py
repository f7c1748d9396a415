"""Training of a scene network: initialization on scene points, then end to end through PnP by NG-DSAC."""

from __future__ import annotations

import warnings
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from consensac.errors import InputError, require
from consensac.io.output import check_output
from consensac.learned.dsac import DSAC
from consensac.learned.scene.frames import Frame, SceneFolder
from consensac.learned.scene.network import INLIER_PIXELS, Prediction, SceneNetwork
from consensac.learned.scene.pose_task import PoseTask
from consensac.learned.scene.triangulation import with_depth
from consensac.learned.scene.views import View, random_view
from consensac.learned.training import Stage, checkpoint_beside, network_arrays, resolve_device, seeded, train
from consensac.learned.weights import save_weights
from consensac.public import public

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")
clustering = require("scipy.cluster.vq", "vision")

_MATCHING_SIDE = 640
# Frames are kept finer than the network sees them, so that a warped view is as sharp as a resized photo.
_OVERSAMPLING = 1.5
_CROPS, _CROP_SHARE = 6, 0.55
_DEPTH_WEIGHT = 0.3


@dataclass(frozen=True)
class _Scene:
    """Frames in the network's own world, whose origin is amid the cameras and whose unit is the median depth."""

    frames: list[Frame]
    size: tuple[int, int]
    focal: float
    settings: dict[str, Any]

    def views(self, count: int, share: float, rng: np.random.Generator) -> View:
        """A batch of random views, each side of which is `share` of a whole frame's."""
        size = round(share * self.size[0]), round(share * self.size[1])
        chosen = rng.integers(len(self.frames), size=count)
        views = [random_view(self.frames[i], self.focal, size, rng) for i in chosen]
        return View(*map(np.stack, zip(*views, strict=True)))


@public
def train_scene(
    folder: str | Path,
    output: str | Path,
    *,
    side: int = 240,
    anchors: int = 1024,
    initial_steps: int = 4000,
    steps: int = 600,
    guidance: bool = True,
    device: str = "cpu",
    seed: int = 0,
) -> dict[str, list[float]]:
    """Learn the scene in `folder` (see its `scene.json`), write it to `output`, and return each stage's losses.

    The network sees images whose longer side is `side` pixels, and chooses among `anchors` places.
    Without `guidance` the layer is plain DSAC. An interrupted call resumes when it is repeated.

    The network is trained from nothing. It picks an anchor for each 8 x 8 cell, and blends it with its neighbours. For
    more than a room, raise `side`, `anchors` and the steps. The `initial_steps` learn the true points, and draw the
    guidance towards the accurate ones. The `steps` add the expected error of the pose. Every 20 seconds a run saves
    `OUTPUT.checkpoint`. The same seed gives the same weights on the same machine and thread count.

    `scene.json` holds `frames`, each with the name of its `image`, and these keys:

    K
        The camera matrix of the undistorted images. A frame may have its own.
    size
        Optional: the `[width, height]` that `K` is for. Other images are then refused.
    R, t
        A frame's pose, `x ~ K (R X + t)`. Map coordinates keep their precision.
    depth
        Optional: a frame's 16-bit image of z over the same view, at any resolution; 0 and 65535 are unknown.
        Without it, depth is triangulated from SIFT matches with nearby frames.
    depth_unit
        One step of that image, in the units of `t`; 0.001 by default.
    split
        "train", the default, or "test" for a frame that training leaves out.
    """
    if not (64 <= side <= 1024 and 16 <= anchors <= 16384 and seed >= 0):
        raise InputError("side must be from 64 to 1024, anchors from 16 to 16384, and seed at least 0")
    target = resolve_device(device)
    source = SceneFolder(folder)
    check_output(output, source.files)
    scene = _prepare(source, side)
    with seeded(seed):
        network = SceneNetwork(_place_anchors(scene, anchors, np.random.default_rng(seed)))
    layer = DSAC(INLIER_PIXELS / scene.focal, hypotheses=8, pools=4, selectivity=50.0)

    def on_device(views: View) -> View:
        return View(*(torch.from_numpy(part).float().to(target) for part in views))

    def initial_loss(rng: np.random.Generator) -> torch.Tensor:
        views = on_device(scene.views(_CROPS, _CROP_SHARE, rng))
        prediction = network(views.image)
        loss, errors = _point_loss(prediction, views, network.anchors, scene.focal)
        return loss + _guidance_loss(prediction.log_weights, errors, views.known)

    def expected_loss(rng: np.random.Generator) -> torch.Tensor:
        network.eval()  # Two whole views are too few for batch statistics.
        views = on_device(scene.views(2, 1.0, rng))
        prediction = network(views.image)
        log_weights = prediction.log_weights if guidance else None
        loss = layer(PoseTask(views.rays, views.pose), prediction.points, log_weights, rng)
        # The pose loss says nothing of the outliers, which would drift without the first objective.
        return loss + _point_loss(prediction, views, network.anchors, scene.focal)[0]

    stages = [
        Stage("initialization", initial_steps, 8e-3, initial_loss),
        Stage("end to end", steps, 1e-4, expected_loss),
    ]
    settings = {**scene.settings, "guidance": guidance}
    data = [zlib.crc32(b"".join(np.ravel(part).tobytes() for part in vars(frame).values())) for frame in scene.frames]
    with checkpoint_beside(output) as checkpoint:
        recipe = {**settings, "anchors": anchors, "data": data}
        losses = train(network, stages, device=target, seed=seed, checkpoint=checkpoint, recipe=recipe)
        save_weights(output, "scene", network_arrays(network), settings)
    return losses


def _prepare(source: SceneFolder, side: int) -> _Scene:
    if len(source) == 0:
        raise InputError(f'{source.index} lists no frame whose "split" is "train" or absent')
    frames, cameras = [], set()
    for number in range(len(source)):
        frame = source[number]
        cameras.add((*frame.image.shape[1::-1], *frame.K.ravel().tolist()))
        frames.append(frame.resized(min(1, max(_MATCHING_SIDE, _OVERSAMPLING * side) / max(frame.image.shape[:2]))))
    focal = float(np.median([frame.K[0, 0] * side / max(frame.image.shape[:2]) for frame in frames]))
    frames = [frame.resized(min(1, _OVERSAMPLING * focal / frame.K[0, 0])) for frame in with_depth(frames)]
    depths = [frame.depth for frame in frames if frame.depth is not None]
    medians = [np.median(depth[depth > 0]) for depth in depths if (depth > 0).any()]
    if not medians:
        raise InputError(
            f"{source.index} gives no depth, and none could be triangulated: "
            "the frames must overlap, from different positions, with x ~ K (R X + t)"
        )
    unit = float(np.median(medians))
    origin = np.mean([-frame.R.T @ frame.t for frame in frames], axis=0)
    frames = [
        replace(frame, t=(frame.t + frame.R @ origin) / unit, depth=depth / np.float32(unit))
        for frame, depth in zip(frames, depths, strict=True)
    ]
    height, width = frames[0].image.shape[:2]
    size = round(side * width / max(width, height)), round(side * height / max(width, height))
    camera = list(cameras.pop()) if len(cameras) == 1 else None
    return _Scene(frames, size, focal, {"focal": focal, "origin": origin.tolist(), "unit": unit, "camera": camera})


def _place_anchors(scene: _Scene, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster what the cameras see, so that anchors lie densest on what is seen often and from close by."""
    views = scene.views(max(200, count // 5), 1.0, rng)
    points = rng.permutation(views.points[views.known])[: 50 * count]
    if len(points) < count:
        raise InputError(f"too little of the scene has a known depth to place {count} anchors")
    with warnings.catch_warnings(action="ignore"):  # An empty cluster keeps its point, which is harmless.
        return clustering.kmeans2(points, points[:count], iter=5, minit="matrix")[0]


def _point_loss(
    prediction: Prediction, views: Any, anchors: torch.Tensor, focal: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Cross-entropy with the anchors around the true point, plus a robust error; and each error in pixels."""
    distances, nearest = torch.cdist(views.points, anchors).topk(4, largest=False)
    shares = (-4 * (distances / (distances[..., -1:] + 1e-6)).square()).softmax(-1)
    cross_entropy = -(shares * prediction.log_anchors.gather(-1, nearest)).sum(-1)
    R, t = views.pose[..., :3], views.pose[:, None, :, 3]
    depth = (views.points @ R.mT + t)[..., 2:].clamp(min=0.01)
    error = (prediction.points - views.points) @ R.mT * focal / depth
    across = error[..., :2] - views.rays * error[..., 2:]
    pixels = torch.linalg.vector_norm(torch.cat([across, _DEPTH_WEIGHT * error[..., 2:]], -1), dim=-1)
    losses = 0.5 * cross_entropy + 2 * (pixels / INLIER_PIXELS).log1p()
    return (losses * views.known).sum() / views.known.sum().clamp(min=1), pixels.detach()


def _guidance_loss(log_weights: torch.Tensor, errors: torch.Tensor, known: Any) -> torch.Tensor:
    """Cross-entropy with a sampling distribution that favours the accurate points, less that of a uniform one."""
    target = known * (-(errors / INLIER_PIXELS).square()).exp() + 1e-9
    gain = log_weights.flatten().log_softmax(0) + np.log(log_weights.numel())
    return -(target.flatten() * gain).sum() / target.sum()
