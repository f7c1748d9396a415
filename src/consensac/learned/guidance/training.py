"""Training the guidance network: towards the true inliers first, then for the quality of the fitted model."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from consensac.errors import InputError, require
from consensac.learned.guidance.augmentation import vary
from consensac.learned.guidance.evidence import Evidence
from consensac.learned.guidance.inference import GuideNetwork
from consensac.learned.guidance.losses import LOSSES
from consensac.learned.guidance.network import SHARPNESS, logits_by_round, parameter_shapes
from consensac.learned.guidance.pairs import Pair
from consensac.learned.guidance.pools import fit_pool
from consensac.learned.guidance.published import PublishedNetwork
from consensac.learned.guidance.recipe import GuideRecipe
from consensac.learned.guidance.scenes import generate_pair
from consensac.learned.score_function import pool_log_probabilities, score_function_surrogate
from consensac.learned.training import Stage, network_arrays, train
from consensac.public import public

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "torch")

Objective = Callable[["Trainee", Pair, np.random.Generator], "torch.Tensor"]

PAIRS_PER_STEP = 4
# Learning rates of the two stages, for a network that knows nothing and for one that is being adapted.
INITIAL_RATES, END_TO_END_RATES = (1e-2, 1e-3), (3e-3, 1e-4)
ROUND_SHARES = (0.1, 0.2, 0.2, 0.5)  # of the divergence: early rounds must learn to pick witnesses
_INITIAL_SPREADS = {"evidence": 0.25, "state": 0.15, "context": 0.03, "bias": 0.1, "mix": 0.3, "head": 0.05}


@public
def train_guide(
    pairs: Sequence[Pair],
    recipe: GuideRecipe | None = None,
    *,
    start: GuideNetwork | PublishedNetwork | None = None,
    device: str = "cpu",
    checkpoint: Path | None = None,
) -> tuple[GuideNetwork, dict[str, list[float]]]:
    """Train a guidance network from `start`, or from scratch, and return it with each step's loss by stage.

    If `checkpoint` names a file, an interrupted run goes on from it.
    """
    recipe = recipe or GuideRecipe()
    pairs = [pair.take(pair.finite_rows()) for pair in pairs]
    recipe.check_pairs(pairs)
    if isinstance(start, PublishedNetwork):
        raise InputError("only consensac's own network can be trained; the published one is for comparison")
    parameters = random_parameters(recipe.seed) if start is None else start.parameters
    network = Trainee(parameters)

    def batch_loss(objective: Objective, rng: np.random.Generator) -> torch.Tensor:
        losses = []
        for _ in range(PAIRS_PER_STEP):
            pair = generate_pair(rng) if rng.random() < recipe.generated else pairs[rng.integers(len(pairs))]
            if recipe.self_supervised:
                pair = replace(pair, R=None, t=None, F=None)  # else the truth would steer the variations
            losses.append(objective(network, vary(pair, rng), rng))
        return torch.stack(losses).mean()

    initial_rate = INITIAL_RATES[start is not None]
    rate = END_TO_END_RATES[start is not None or recipe.initial_steps > 0]
    stages = [
        Stage("initialization", recipe.initial_steps, initial_rate, partial(batch_loss, divergence_from_truth)),
        Stage("end to end", recipe.steps, rate, partial(batch_loss, partial(expected_task_loss, recipe))),
    ]
    inputs = {
        "pairs": _digest(pair.x2 for pair in pairs),
        "start": _digest(parameters[name] for name in sorted(parameters)),
    }
    losses = train(
        network,
        stages,
        device=device,
        seed=recipe.seed,
        checkpoint=checkpoint,
        recipe=asdict(recipe) | inputs,
    )
    return GuideNetwork(network_arrays(network)), losses


class Trainee(torch.nn.Module):
    """The network's parameters as tensors."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_parameter(name, torch.nn.Parameter(torch.tensor(array)))

    def forward(self, pair: Pair) -> torch.Tensor:
        """Each round's log belief in each match, (rounds, N)."""
        parameters = dict(self.named_parameters())
        device = parameters["head0"].device
        logits = logits_by_round(
            parameters,
            Evidence(pair),
            to_tensor=lambda array: torch.as_tensor(array, device=device),
            to_array=lambda tensor: tensor.detach().cpu().numpy(),
            relu=lambda values, bias=0: (values + bias).relu_(),
        )
        return torch.nn.functional.logsigmoid(torch.stack(logits)).log_softmax(1)


def random_parameters(seed: int) -> dict[str, np.ndarray]:
    """A network that samples almost uniformly."""
    rng = np.random.default_rng(seed)
    arrays = {}
    for name, shape in parameter_shapes():
        spread = _INITIAL_SPREADS.get(name[:-1])
        arrays[name] = (np.full(shape, -2) if spread is None else rng.normal(0, spread, shape)).astype(np.float32)
    return arrays


def divergence_from_truth(network: Trainee, pair: Pair, rng: np.random.Generator) -> torch.Tensor:
    """KL(target || belief), the target being a Gaussian of each match's distance from the truth."""
    log_beliefs = network(pair)
    target = np.exp(-0.5 * np.fmin(pair.true_residuals / pair.threshold, 8) ** 2)
    return _divergence(log_beliefs.new_tensor(target / target.sum()), log_beliefs)


def expected_task_loss(recipe: GuideRecipe, network: Trainee, pair: Pair, rng: np.random.Generator) -> torch.Tensor:
    """The mean loss of RANSAC over some pools of samples, with the score-function estimate as its gradient."""
    log_beliefs = network(pair)
    log_weights = (SHARPNESS * log_beliefs[-1]).log_softmax(0)
    weights = np.exp(log_weights.detach().cpu().numpy(), dtype=np.float64)
    essential = pair.K1 is not None and not recipe.fundamental
    pools = rng.choice(len(weights), (recipe.pools, recipe.samples, 5 if essential else 7), p=weights / weights.sum())
    losses = log_weights.new_tensor([LOSSES[recipe.loss](fit_pool(pair, essential, pool), pair) for pool in pools])
    log_probabilities = pool_log_probabilities(log_weights, torch.as_tensor(pools, device=losses.device))
    # No gradient passes through the choice of witnesses, so the early rounds learn to foresee the last.
    foresight = _divergence(log_beliefs[-1].detach().exp(), log_beliefs[:-1])
    return score_function_surrogate(log_probabilities, losses) + (foresight - foresight.detach())


def _divergence(target: torch.Tensor, log_beliefs: torch.Tensor) -> torch.Tensor:
    by_round = target.xlogy(target).sum() - log_beliefs @ target
    return by_round @ by_round.new_tensor(ROUND_SHARES[: len(by_round)])


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
