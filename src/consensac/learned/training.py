"""The one training loop: stages of Adam steps on a device, with progress, resumable after an interruption."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from consensac.errors import InputError, require
from consensac.io.output import check_output
from consensac.learned.weights import load_weights, save_weights

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")

CHECKPOINT_SECONDS = 20.0
WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Stage:
    """Steps on one objective. The rate warms up to `learning_rate`, then falls along a cosine.

    `loss` returns one batch's scalar loss. It takes all its randomness from the generator that it is
    given, so that a resumed run ends with the same weights as an unbroken one.
    """

    name: str
    steps: int
    learning_rate: float
    loss: Callable[[np.random.Generator], torch.Tensor]

    def __post_init__(self) -> None:
        if self.steps < 0:
            raise InputError(f"the {self.name} stage cannot take {self.steps} steps")

    def rate_at(self, step: int) -> float:
        warm_up = min(1.0, (step + 1) / (WARM_UP_SHARE * self.steps))
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * step / self.steps)) / 2


def resolve_device(name: str) -> torch.device:
    """The device of that name ("cpu", "cuda", "cuda:1", "mps"), if this machine has it."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"cannot train on device {name!r}: {str(error).splitlines()[0]}") from error
    return device


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make a network's initial weights repeatable, and leave PyTorch's global generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def network_arrays(network: torch.nn.Module) -> dict[str, np.ndarray]:
    """A copy of a network's state, as `save_weights` takes it."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def set_network_arrays(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """The inverse of `network_arrays`."""
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise InputError(f"the weights do not fit the network: {error}") from error


@contextmanager
def checkpoint_beside(output: str | Path) -> Iterator[Path]:
    """Where a run that writes `output` keeps its checkpoint. It is removed once the block has succeeded."""
    output = Path(output)
    check_output(output)
    checkpoint = output.with_name(output.name + ".checkpoint")
    yield checkpoint
    checkpoint.unlink(missing_ok=True)


def train(
    network: torch.nn.Module,
    stages: Sequence[Stage],
    *,
    device: str | torch.device = "cpu",
    seed: int = 0,
    checkpoint: Path | None = None,
    recipe: Mapping[str, Any] | None = None,
    gradient_limit: float = 1.0,
) -> dict[str, list[float]]:
    """Train `network` in place, and return every step's loss by stage.

    A run goes on from `checkpoint` if that file exists, and keeps it up to date. `recipe` holds, as JSON
    values, whatever else defines the run (its data, its options): another run's checkpoint is refused.
    """
    network.to(resolve_device(str(device))).train()
    schedule = [[stage.name, stage.steps, stage.learning_rate] for stage in stages]
    run = _Run(network, checkpoint, {"stages": schedule, "seed": seed, **(recipe or {})})
    for number, stage in enumerate(stages):
        losses = run.losses.setdefault(stage.name, [])
        optimizer = run.optimizer_for(stage)
        remaining = range(len(losses), stage.steps)
        progress = tqdm(remaining, stage.name, stage.steps, initial=len(losses), disable=None, unit="step")
        for step in progress:
            optimizer.param_groups[0]["lr"] = stage.rate_at(step)
            optimizer.zero_grad()
            loss = stage.loss(np.random.default_rng([seed, number, step]))
            loss.backward()
            # One degenerate sample must not poison the weights.
            if torch.nn.utils.clip_grad_norm_(network.parameters(), gradient_limit).isfinite():
                optimizer.step()
            losses.append(loss.item())
            progress.set_postfix_str(f"loss {np.mean(losses[-100:]):.4g}", refresh=False)
            if step + 1 == stage.steps or time.monotonic() - run.saved_at >= CHECKPOINT_SECONDS:
                run.save(optimizer)
        if losses and not np.isfinite(losses[-10:]).any():
            raise InputError(f"the {stage.name} stage diverged: its loss is no longer finite")
    network.eval()
    return run.losses


class _Run:
    """What a checkpoint holds: the network, the losses so far, and Adam's moments in the current stage."""

    def __init__(self, network: torch.nn.Module, checkpoint: Path | None, recipe: dict[str, Any]) -> None:
        self.network, self.checkpoint = network, checkpoint
        self.recipe = json.loads(json.dumps(recipe))
        self.losses: dict[str, list[float]] = {}
        self.moments: dict[str, np.ndarray] = {}
        self.saved_at = time.monotonic()
        if checkpoint is not None and checkpoint.exists():
            arrays, saved_recipe = load_weights(checkpoint, "checkpoint")
            if saved_recipe != self.recipe:
                keys = sorted(key for key in self.recipe if saved_recipe.get(key) != self.recipe[key])
                raise InputError(
                    f"{checkpoint} is from a run with other settings ({', '.join(keys)}): "
                    "repeat that run's command, or delete the file to start afresh"
                )
            set_network_arrays(network, _section(arrays, "network/"))
            self.losses = {name: values.tolist() for name, values in _section(arrays, "losses/").items()}
            self.moments = _section(arrays, "adam/")

    def optimizer_for(self, stage: Stage) -> torch.optim.Optimizer:
        parameters = list(self.network.parameters())
        optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.99), fused=True)
        if 0 < len(self.losses[stage.name]) < stage.steps:
            state: dict[int, dict[str, torch.Tensor]] = {}
            for key, array in self.moments.items():
                index, name = key.split("/")
                state.setdefault(int(index), {})[name] = torch.tensor(array)
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        return optimizer

    def save(self, optimizer: torch.optim.Optimizer) -> None:
        if self.checkpoint is not None:
            arrays = {f"network/{name}": array for name, array in network_arrays(self.network).items()}
            arrays |= {f"losses/{name}": np.array(values) for name, values in self.losses.items()}
            for index, moments in optimizer.state_dict()["state"].items():
                arrays |= {f"adam/{index}/{name}": value.cpu().numpy() for name, value in moments.items()}
            save_weights(self.checkpoint, "checkpoint", arrays, self.recipe)
        self.saved_at = time.monotonic()


def _section(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
