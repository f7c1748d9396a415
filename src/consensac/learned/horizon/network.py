"""The horizon network, written once for NumPy (to run it) and PyTorch (to train it).

It scores every row of every vertical strip as the horizon's height. Each of BANDS x STRIPS anchors then
places one point at the expected height near itself, and gives the point a sampling weight.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from consensac.errors import InputError
from consensac.learned.horizon.evidence import CELL_CHANNELS, ROW_CHANNELS, ROW_Y, STRIP_X, STRIPS
from consensac.learned.weights import SHIPPED, Weights, load_weights

Array = Any  # of NumPy or of PyTorch

SHIPPED_WEIGHTS = SHIPPED / "horizon.safetensors"
BANDS = 8
INLIER_DISTANCE = 0.03
_ROW_WIDTH, _CELL_WIDTH = 40, 16
_ROW_DILATIONS, _CELL_DILATIONS = (1, 2, 4, 8, 16, 1), (1, 3)
_ANCHOR_PULL = -np.abs(ROW_Y - ROW_Y.reshape(BANDS, -1).mean(1, keepdims=True)) / np.float32(0.12)


class Prediction(NamedTuple):
    points: Array  # (B, STRIPS * BANDS, 2), in the grid's frame
    log_weights: Array  # (B, STRIPS * BANDS), not normalized
    log_heights: Array  # (B, STRIPS, ROWS): in each strip, the log probability of each row


def initial_parameters(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Random weights. Each layer is one matrix, whose last row is the bias."""
    layers = {
        "cell_in": (3 * CELL_CHANNELS, _CELL_WIDTH, 1.0),
        "row_in": (ROW_CHANNELS + 2 * _CELL_WIDTH, _ROW_WIDTH, 1.0),
        **{f"row_{i}": (3 * _ROW_WIDTH, _ROW_WIDTH, 0.4) for i in range(len(_ROW_DILATIONS))},
        "row_out": (_ROW_WIDTH, 2 * _CELL_WIDTH + 1, 0.3),
        **{f"cell_{i}": (3 * _CELL_WIDTH, _CELL_WIDTH, 0.4) for i in range(len(_CELL_DILATIONS))},
        "height": (_CELL_WIDTH, 1, 0.1),
        "guidance_in": (_CELL_WIDTH + 2, _CELL_WIDTH, 1.0),
        "guidance_out": (_CELL_WIDTH, 1, 0.0),
    }
    return {
        name: np.vstack([rng.normal(0, gain * (2 / fan_in) ** 0.5, (fan_in, out)), np.zeros(out)]).astype("f4")
        for name, (fan_in, out, gain) in layers.items()
    }


def load_parameters(path: str | Path) -> Weights:
    """Trained weights from a file, checked against the network's layers."""
    weights = load_weights(path, "horizon")
    if _shapes(weights.arrays) != _shapes(initial_parameters(np.random.default_rng(0))):
        raise InputError(f"the weights in {path} do not fit the horizon network")
    return weights


def _shapes(arrays: Mapping[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}


def predict(parameters: Mapping[str, Array], rows: Array, cells: Array, xp: Any = np) -> Prediction:
    """Run the network on a batch of evidence. `xp` is the module that the arrays belong to."""

    def constant(array: np.ndarray) -> Array:
        return xp.asarray(array, device=rows.device)

    def relu(values: Array) -> Array:
        return values.clip(min=0) if xp is np else values.relu()

    def linear(name: str, values: Array) -> Array:
        return values @ parameters[name][:-1] + parameters[name][-1]

    def along_rows(name: str, values: Array, step: int) -> Array:
        margin = xp.zeros_like(values[..., :step, :])
        above = xp.concatenate([margin, values[..., :-step, :]], axis=-2)
        below = xp.concatenate([values[..., step:, :], margin], axis=-2)
        return relu(linear(name, xp.concatenate([above, values, below], axis=-1)))

    def log_sum_exp(values: Array) -> Array:
        top = xp.amax(values, axis=-1, keepdims=True)
        return top + xp.log(xp.exp(values - top).sum(axis=-1, keepdims=True))

    side = constant(4 * STRIP_X[:, None, None])
    local = along_rows("cell_in", cells.swapaxes(1, 2), 1)
    whole = relu(linear("row_in", xp.concatenate([rows, local.mean(1), (side * local).mean(1)], axis=-1)))
    for i, step in enumerate(_ROW_DILATIONS):
        whole = whole + along_rows(f"row_{i}", whole, step)
    whole = linear("row_out", whole)[:, None]
    local = local + whole[..., :_CELL_WIDTH] + side * whole[..., _CELL_WIDTH:-1]
    for i, step in enumerate(_CELL_DILATIONS):
        local = local + along_rows(f"cell_{i}", local, step)
    scores = linear("height", local)[..., 0] + whole[..., -1]
    log_heights = scores - log_sum_exp(scores)

    near_anchor = log_heights[:, :, None] + constant(_ANCHOR_PULL)
    log_mass = log_sum_exp(near_anchor)
    attention = xp.exp(near_anchor - log_mass)
    y = attention @ constant(ROW_Y[:, None])
    x = xp.zeros_like(y) + constant(STRIP_X[:, None, None])
    spread = (attention * abs(constant(ROW_Y) - y)).sum(axis=-1, keepdims=True)
    seen = xp.concatenate([attention @ local, log_mass, 20 * spread], axis=-1)
    if xp is not np:
        seen = seen.detach()  # As published: the guidance's noisy gradient stays out of the trunk.
    log_weights = linear("guidance_out", relu(linear("guidance_in", seen)))
    points = xp.concatenate([x, y], axis=-1).reshape(-1, STRIPS * BANDS, 2)
    return Prediction(points, log_weights.reshape(-1, STRIPS * BANDS), log_heights)
