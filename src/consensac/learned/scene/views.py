"""Training views: what a frame's camera would see if it turned and zoomed, which a homography gives exactly."""

from typing import NamedTuple

import numpy as np

from consensac.errors import require
from consensac.learned.scene.frames import Frame
from consensac.learned.scene.network import cell_pixels

cv2 = require("cv2", "vision")

_TURN_DEGREES = np.array([5, 5, 6])
_ZOOM = 0.15


class View(NamedTuple):
    image: np.ndarray  # (height, width, 3)
    rays: np.ndarray  # (cells, 2): calibrated image coordinates
    pose: np.ndarray  # (3, 4)
    points: np.ndarray  # (cells, 3): the scene point in each cell
    known: np.ndarray  # (cells,): whether there is one


def random_view(frame: Frame, focal: float, size: tuple[int, int], rng: np.random.Generator) -> View:
    """A view of `size` pixels, at about `focal`, of a frame whose depth has the image's resolution."""
    assert frame.depth is not None
    turn = cv2.Rodrigues(np.radians(rng.normal(0, _TURN_DEGREES)))[0]
    focal *= np.exp(rng.normal(0, _ZOOM))
    frame_size = np.array(frame.image.shape[1::-1])
    slack = np.maximum(1 - size / (frame_size * focal / frame.K[0, 0]), 0) / 2 + 0.05
    aim = turn @ np.linalg.solve(frame.K, [*(frame_size * (0.5 + rng.uniform(-slack, slack))), 1])
    centre = np.divide(size, 2) - focal * aim[:2] / aim[2]
    K_inverse = np.linalg.inv([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    frame_from_view = frame.K @ turn.T @ K_inverse

    image = cv2.warpPerspective(frame.image, frame_from_view, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    gain = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.03, 3))
    image = cv2.transform(image, np.column_stack([np.diag(gain), np.full(3, rng.normal(0, 10))]))

    pixels = cell_pixels(*size)
    in_frame = pixels @ frame_from_view.T
    in_frame /= in_frame[:, 2:]
    lookup = in_frame[None, :, :2].astype(np.float32)
    depth = cv2.remap(frame.depth, lookup, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_CONSTANT)[0]
    points = (in_frame @ np.linalg.inv(frame.K).T * depth[:, None] - frame.t) @ frame.R
    return View(image, pixels @ K_inverse[:2].T, turn @ np.column_stack([frame.R, frame.t]), points, depth > 0)
