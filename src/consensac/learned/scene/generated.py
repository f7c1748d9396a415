"""A generated scene in the folder format, for trying re-localization without a camera."""

import json
from pathlib import Path

import numpy as np

from consensac.errors import InputError, require
from consensac.io.images import write_image
from consensac.public import public

cv2 = require("cv2", "vision")

_HALF_ROOM = np.array([1.5, 1.0, 2.5])
_WALL_PIXELS = 256


@public
def generate_scene(folder: str | Path, frames: int = 40, width: int = 320, seed: int = 0) -> None:
    """Fill a new folder with posed views, with depth, of one end of a painted room. Every fifth is for testing."""
    folder, rng, height = Path(folder), np.random.default_rng(seed), width * 3 // 4
    if frames < 1 or width < 16:
        raise InputError("a scene needs at least one frame, at least 16 pixels wide")
    folder.mkdir()
    K = np.array([[0.8 * width, 0, (width - 1) / 2], [0, 0.8 * width, (height - 1) / 2], [0, 0, 1]])
    walls = np.vstack([_painted_wall(rng) for _ in range(6)])
    entries = []
    for number in range(frames):
        R, centre = cv2.Rodrigues(rng.normal(0, [0.08, 0.2, 0.04]))[0], rng.uniform(-0.3, 0.3, 3)
        image, depth = _render(walls, K, R, centre, (width, height))
        names = {"image": f"{number:03}.png", "depth": f"{number:03}-depth.png"}
        write_image(folder / names["image"], image)
        write_image(folder / names["depth"], np.round(1000 * depth).astype(np.uint16))
        split = "test" if number % 5 == 4 else "train"
        entries.append({**names, "R": R.tolist(), "t": (-R @ centre).tolist(), "split": split})
    (folder / "scene.json").write_text(json.dumps({"K": K.tolist(), "frames": entries}, indent=1))


def _painted_wall(rng: np.random.Generator) -> np.ndarray:
    size = _WALL_PIXELS, _WALL_PIXELS
    layers = [cv2.resize(rng.normal(0, 38, (n, n, 3)), size, interpolation=cv2.INTER_CUBIC) for n in (4, 12, 40)]
    return np.clip(128 + sum(layers), 0, 255).astype(np.uint8)


def _render(
    walls: np.ndarray, K: np.ndarray, R: np.ndarray, centre: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.mgrid[: size[1], : size[0]]
    rays = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(K).T @ R
    depths = (_HALF_ROOM - np.sign(rays) * centre) / np.maximum(np.abs(rays), 1e-9)
    axis, depth = depths.argmin(-1)[..., None], depths.min(-1)
    hits = (centre + depth[..., None] * rays) / _HALF_ROOM
    side, u, v = np.moveaxis(np.take_along_axis(hits, (axis + np.arange(3)) % 3, -1), -1, 0)
    wall = 2 * axis[..., 0] + (side > 0)
    lookup = (np.dstack([u, v]) + 1) / 2 * (_WALL_PIXELS - 1)
    lookup[..., 1] += _WALL_PIXELS * wall
    return cv2.remap(walls, lookup.astype(np.float32), None, cv2.INTER_LINEAR), depth
