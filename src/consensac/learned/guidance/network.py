"""Our guidance network: a few rounds of small per-match layers, each on fresh evidence.

A round's belief picks the witnesses for the next, so the evidence grows cleaner as it goes. The one
forward pass takes NumPy arrays for use and PyTorch tensors for training.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from consensac.learned.guidance.evidence import EPIPOLAR_ROWS, LOCAL_ROWS, OWN_ROWS, Evidence
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array

Tensor = Any  # a NumPy array or a PyTorch tensor


class Round(NamedTuple):
    measure: Callable[[Evidence, Array], Array]
    rows: int
    channels: int


ROUNDS = (
    Round(lambda evidence, _: evidence.own(), OWN_ROWS, 8),
    Round(partial(Evidence.local, witness_count=768), LOCAL_ROWS, 24),
    Round(partial(Evidence.local, witness_count=128), LOCAL_ROWS, 24),
    Round(partial(Evidence.epipolar, witness_count=192), EPIPOLAR_ROWS, 24),
)


# Sampling follows this power of the belief. A sample needs all its members right, so doubt costs dearly.
SHARPNESS = 2

_LAYER_PARTS = ("evidence", "state", "context", "bias", "mix", "head", "offset")


def parameter_shapes() -> Iterator[tuple[str, tuple[int, int]]]:
    inputs = 0
    for number, (_, rows, channels) in enumerate(ROUNDS):
        columns = {"evidence": rows, "state": inputs, "context": inputs, "bias": 1, "mix": channels}
        yield from ((f"{name}{number}", (channels, count)) for name, count in columns.items() if count)
        yield f"head{number}", (1, channels)
        yield f"offset{number}", (1, 1)
        inputs = channels


def _relu_in_place(values: Array, bias: Array | None = None) -> Array:
    _shift_and_rectify(values, np.zeros((len(values), 1), np.float32) if bias is None else bias)
    return values


@kernel
def _shift_and_rectify(values: Array, bias: Array) -> None:
    for channel in range(len(values)):
        row, shift = values[channel], bias[channel, 0]
        for index in range(len(row)):
            row[index] = max(row[index] + shift, np.float32(0))


def logits_by_round(
    parameters: Mapping[str, Tensor],
    evidence: Evidence,
    to_tensor: Callable[[Array], Tensor] = np.asarray,
    to_array: Callable[[Tensor], Array] = np.asarray,
    relu: Callable[..., Tensor] = _relu_in_place,
) -> list[Tensor]:
    """Each round's logit for each match. No gradient passes through the evidence.

    `relu(values, bias)` adds the bias, if there is one, to each row first.
    """
    belief = np.full(evidence.count, 1 / evidence.count, np.float32)
    state = None
    logits: list[Tensor] = []
    for number, round_ in enumerate(ROUNDS):
        if logits:
            belief = sigmoid(to_array(logits[-1]))
            belief /= belief.sum()
        layer = {name: parameters.get(f"{name}{number}") for name in _LAYER_PARTS}
        hidden = layer["evidence"] @ to_tensor(round_.measure(evidence, belief))
        bias = layer["bias"]
        if state is not None:
            hidden += layer["state"] @ state
            bias = bias + layer["context"] @ (state @ to_tensor(belief[:, None]))
        state = relu(layer["mix"] @ relu(hidden, bias))
        logits.append((layer["head"] @ state + layer["offset"])[0])
    return logits


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))
