"""Sampling weights from matches, with NumPy alone."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from consensac.errors import InputError
from consensac.learned.guidance.evidence import Evidence
from consensac.learned.guidance.network import SHARPNESS, logits_by_round, parameter_shapes, sigmoid
from consensac.learned.guidance.pairs import Pair, checked_pair
from consensac.learned.guidance.published import PublishedNetwork
from consensac.learned.weights import SHIPPED, load_weights, read_safetensors, save_weights
from consensac.public import public

SHIPPED_GUIDE = SHIPPED / "guide.safetensors"
FEWEST_MATCHES = 16  # with fewer there is no agreement to measure, and little to gain
LARGEST_PART = 4096


@dataclass(frozen=True, repr=False, eq=False)
class GuideNetwork:
    """The parameters of our network."""

    parameters: dict[str, np.ndarray]

    def scores(self, pair: Pair) -> np.ndarray:
        """Unnormalized weights. Many matches are judged in random parts, each of a size seen in training."""
        count = len(pair.x1)
        scores = np.empty(count)
        for rows in _parts(count):
            scores[rows] = sigmoid(logits_by_round(self.parameters, Evidence(pair.take(rows)))[-1])
        return scores**SHARPNESS

    def save(self, path: str | Path) -> None:
        """Write a safetensors file that `load_guide` reads."""
        save_weights(path, "guide", self.parameters)


@public
def load_guide(path: str | Path | None = None) -> GuideNetwork | PublishedNetwork:
    """Read a network that `train_guide` made, or one released by NG-RANSAC's authors, as safetensors.

    Without a path, it is the one that ships with consensac.

    The authors' networks (github.com/vislearn/ngransac) run in NumPy. Give an `E` network the camera matrices and an
    `F` network none; all four expect the ratio. They are PyTorch pickles, which consensac does not load, so convert
    one first:

        import safetensors.torch, torch
        weights = torch.load("weights_e2e_E_rs_r1.00_.net", "cpu", weights_only=True)
        safetensors.torch.save_file(weights, "E_rs_r1.00.safetensors")
    """
    path = SHIPPED_GUIDE if path is None else path
    arrays, _ = read_safetensors(path)
    if "p_in.weight" in arrays:
        return PublishedNetwork(arrays, source=str(path))
    arrays = load_weights(path, "guide").arrays
    shapes = {name: array.shape for name, array in arrays.items()}
    if shapes != dict(parameter_shapes()) or not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(f"{path} is damaged: its arrays do not fit the guidance network")
    return GuideNetwork({name: array.astype(np.float32) for name, array in arrays.items()})


@public
def guide(
    x1: ArrayLike,
    x2: ArrayLike,
    ratio: ArrayLike | None = None,
    K1: ArrayLike | None = None,
    K2: ArrayLike | None = None,
    *,
    network: GuideNetwork | PublishedNetwork | None = None,
) -> np.ndarray:
    """A sampling probability for each match between two images, to pass as `sampling_weights=`.

    `x1` and `x2` are (N, 2) points, best left unfiltered. `ratio` is Lowe's ratio of each match, from 0 to 1
    and lower for better. `K1` and `K2` are calibration matrices; `K2` defaults to `K1`. `network` comes from
    `load_guide` or `train_guide`, and defaults to the one that ships with consensac.

    The weights sum to one. A row with a non-finite number gets zero, and every other row more than that.

    The points' units, origin and orientation do not matter, and our network uses the calibration only to undo skewed or
    non-square pixels. Fewer than 16 rows get equal weights. More than 4,096 are judged in random parts, so the time
    grows linearly.

    The network has four rounds of two per-match layers. The matches that one round trusts most are the next round's
    witnesses. Round one reads a match's ratio, and how many others share its points. Rounds two and three read its
    distance from eight neighbours among 768 and then 128 witnesses, and how many of them agree on a local similarity
    or affine map. Round four reads its distance from a fundamental matrix fitted to 192 witnesses. The last sigmoid
    is squared before it is normalized over the matches, which spends fewer samples on doubtful ones.
    """
    pair = checked_pair(x1, x2, ratio, K1, K2)
    if network is None:
        network = _shipped()
    elif not isinstance(network, GuideNetwork | PublishedNetwork):
        raise InputError(f"network must come from load_guide or train_guide, not be {network!r}")
    rows = pair.finite_rows()
    weights = np.zeros(len(pair.x1))
    if len(rows) < FEWEST_MATCHES:
        weights[rows] = 1
    else:
        weights[rows] = network.scores(pair if len(rows) == len(weights) else pair.take(rows))
    return weights / (weights.sum() or 1)


@cache
def _shipped() -> GuideNetwork | PublishedNetwork:
    return load_guide()


@lru_cache(maxsize=1)
def _parts(count: int) -> list[np.ndarray]:
    """The rows in parts, in a fixed order that owes nothing to the input's, which may be sorted by position."""
    return np.array_split(np.random.default_rng(0).permutation(count), -(-count // LARGEST_PART))
