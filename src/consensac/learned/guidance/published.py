"""The network of NG-RANSAC's authors (the layout of Yi et al., CVPR 2018), for their released weights."""

from collections.abc import Mapping

import numpy as np

from consensac.errors import InputError
from consensac.learned.guidance.network import sigmoid
from consensac.learned.guidance.pairs import Pair, calibrated_columns

BLOCKS = 12
EPSILON = 1e-5


class PublishedNetwork:
    """Residual blocks of per-match linear maps, normalized over the matches and by batch statistics.

    The networks for essential matrices expect calibrated points. Those for fundamental matrices expect
    points centred in the image and divided by its longer side, which is what a pair without calibration
    gets; the images are then taken to end at their last points.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], source: str) -> None:
        def linear(name: str) -> tuple[np.ndarray, np.ndarray]:
            return arrays[f"{name}.weight"][:, :, 0, 0], arrays[f"{name}.bias"][:, None]

        def stage(block: int, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            norm = f"{block}s{index + 1}"
            gain = arrays[f"{norm}.weight"] / np.sqrt(arrays[f"{norm}.running_var"] + EPSILON)
            shift = arrays[f"{norm}.bias"] - gain * arrays[f"{norm}.running_mean"]
            # Normalizing over the matches cancels the linear map's bias.
            return linear(f"{block}s{index}")[0], gain[:, None], shift[:, None]

        try:
            self.first, self.last = linear("p_in"), linear("p_out")
            self.blocks = [(stage(block, 0), stage(block, 2)) for block in range(BLOCKS)]
            self._logits(np.eye(5, dtype=np.float32))
        except (KeyError, IndexError, ValueError) as error:
            raise InputError(f"{source} does not fit NG-RANSAC's published network: {error}") from error

    def scores(self, pair: Pair) -> np.ndarray:
        """Unnormalized weights. Without a ratio, its column is zero."""
        ratio = np.zeros(len(pair.x1)) if pair.ratio is None else pair.ratio
        inputs = np.vstack([_normalize(pair.x1, pair.K1), _normalize(pair.x2, pair.K2), ratio])
        return sigmoid(self._logits(inputs.clip(-1e6, 1e6).astype(np.float32))).astype(np.float64)

    def _logits(self, inputs: np.ndarray) -> np.ndarray:
        state = (self.first[0] @ inputs + self.first[1]).clip(0, np.inf)
        for block in self.blocks:
            hidden = state
            for matrix, gain, shift in block:
                hidden = matrix @ hidden
                hidden -= hidden.mean(1, keepdims=True)
                hidden *= gain / np.sqrt(np.vecdot(hidden, hidden)[:, None] / hidden.shape[1] + EPSILON)
                hidden += shift
                hidden.clip(0, np.inf, out=hidden)
            state += hidden
        return (self.last[0] @ state + self.last[1])[0]


def _normalize(points: np.ndarray, K: np.ndarray | None) -> np.ndarray:
    columns = calibrated_columns(points, K)
    if K is not None:
        return columns
    size = np.abs(columns).max(1, keepdims=True)
    return (columns - size / 2) / (size.max() or 1)
