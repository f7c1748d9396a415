"""Posed images of one scene, and the folder format that holds them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from consensac.errors import InputError, require
from consensac.io.images import read_image

cv2 = require("cv2", "vision")

_NO_READING = 65535  # Depth cameras write this, or zero, where they saw nothing.


@dataclass(frozen=True)
class Frame:
    """An RGB image with x ~ K (R X + t). `depth` is z over the same view, at any resolution; 0 is unknown."""

    image: np.ndarray
    K: np.ndarray
    R: np.ndarray
    t: np.ndarray
    depth: np.ndarray | None = None

    def resized(self, factor: float) -> "Frame":
        image, K = resize_view(self.image, self.K, factor)
        depth = self.depth
        if depth is not None:
            depth = cv2.resize(depth, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return replace(self, image=image, K=K, depth=depth)


def resize_view(image: np.ndarray, K: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """An image scaled by `factor`, and its calibration matrix."""
    size = np.array(image.shape[1::-1])
    new_size = np.maximum(np.round(size * factor), 1).astype(int)
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, new_size.tolist(), interpolation=method), scale_calibration(K, new_size / size)


def scale_calibration(K: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """K after a resize by `factors` in x and y. Pixel centres are at integers, so the origin moves."""
    x, y = factors
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ K


def checked_calibration(values: Any, image: np.ndarray) -> np.ndarray:
    """`values` as a calibration matrix, refused if it cannot belong to the image."""
    K = _numbers(values, "K", (3, 3))
    if min(K[0, 0], K[1, 1]) <= 0 or not np.allclose([K[1, 0], *K[2]], [0, 0, 0, 1]):
        raise InputError("K must be [[fx, s, cx], [0, fy, cy], [0, 0, 1]], with positive focal lengths")
    height, width = image.shape[:2]
    if not (0 < K[0, 2] < width and 0 < K[1, 2] < height):
        raise InputError(f"K puts the principal point outside the {width} x {height} image")
    return K


def _numbers(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.array(values, dtype=float).reshape(shape)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be {' x '.join(map(str, shape))} finite numbers")
    return array


class SceneFolder:
    """The frames of one split of a folder's `scene.json`, each read from disk when it is asked for."""

    def __init__(self, folder: str | Path, split: str = "train") -> None:
        self.index = Path(folder) / "scene.json"
        try:
            self._scene = json.loads(self.index.read_bytes())
        except ValueError as error:
            raise InputError(f"{self.index} is not JSON: {error}") from error
        entries = self._scene.get("frames") if isinstance(self._scene, dict) else None
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InputError(f'{self.index} needs "frames": a list of objects with "image", "R" and "t"')
        for number, entry in enumerate(entries, 1):
            if not isinstance(entry.get("image"), str) or not isinstance(entry.get("depth") or "", str):
                raise InputError(f'{self.index}, frame {number}: "image", and any "depth", must name a file')
            if entry.get("split", "train") not in ("train", "test"):
                raise InputError(f'{self.index}, frame {number}: "split" is {entry["split"]!r}, not "train" or "test"')
        self._entries = [entry for entry in entries if entry.get("split", "train") == split]

    @property
    def files(self) -> list[Path]:
        names = [entry[key] for entry in self._entries for key in ("image", "depth") if entry.get(key)]
        return [self.index, *(self.index.parent / name for name in names)]

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, number: int) -> Frame:
        entry = self._entries[number]
        try:
            return self._read(entry)
        except InputError as error:
            raise InputError(f"{self.index}, frame {entry['image']}: {error}") from error

    def _read(self, entry: dict[str, Any]) -> Frame:
        R, t = _numbers(entry.get("R"), "R", (3, 3)), _numbers(entry.get("t"), "t", (3,))
        if not np.allclose(R @ R.T, np.eye(3), atol=0.01) or np.linalg.det(R) < 0:
            raise InputError("R is not a rotation")
        image = read_image(self.index.parent / entry["image"])
        height, width = image.shape[:2]
        if "K" not in entry and self._scene.get("size", [width, height]) != [width, height]:
            raise InputError(f"the image is {width} x {height}, but K is for size {self._scene['size']}")
        K = checked_calibration(entry.get("K", self._scene.get("K")), image)
        if not entry.get("depth"):
            return Frame(image, K, R, t)
        encoded = np.fromfile(self.index.parent / entry["depth"], np.uint8)
        depth = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED) if encoded.size else None
        if depth is None or depth.dtype != np.uint16 or depth.ndim != 2:
            raise InputError(f"{entry['depth']} is not a 16-bit grey image")
        if abs(depth.shape[1] * height / (depth.shape[0] * width) - 1) > 0.02:
            raise InputError(f"{entry['depth']} has other proportions than the image, so shows another view")
        unit = _numbers(self._scene.get("depth_unit", 0.001), "depth_unit", (1,))[0]
        return Frame(image, K, R, t, np.where(depth == _NO_READING, 0, depth * unit).astype(np.float32))
