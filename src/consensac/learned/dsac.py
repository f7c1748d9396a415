"""Differentiable RANSAC, with or without neural guidance (Brachmann et al., CVPR 2017 and ICCV 2019)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from consensac.errors import InputError, require
from consensac.learned.score_function import pool_log_probabilities, score_function_surrogate

if TYPE_CHECKING:
    import torch
    from torch import Tensor
else:
    torch = require("torch", "torch")


class Task(Protocol):
    """A batch of B fitting problems of N points each, whose right answers are known.

    Every method is differentiable in the points, and returns finite numbers even for a degenerate set.
    """

    @property
    def sample_size(self) -> int:
        """The number n of points in a minimal set."""

    def solve(self, points: Tensor, sets: Tensor) -> Tensor:
        """Points (B, N, D) and the row numbers of minimal sets (B, H, n) give models (B, H, ...)."""

    def residuals(self, points: Tensor, models: Tensor) -> Tensor:
        """The distance of every point from every model, (B, H, N)."""

    def loss(self, points: Tensor, models: Tensor, soft_inliers: Tensor) -> Tensor:
        """How wrong each model is, (B, H). A task may refine a model on its soft inliers (B, H, N) first."""


@dataclass(frozen=True)
class DSAC:
    """The expected loss of RANSAC as a layer: soft inlier count, softmax selection.

    A point counts as sigmoid(`steepness` (1 - residual / `threshold`)) of an inlier. Within each of `pools`
    pools of `hypotheses` models, one is selected with probability softmax(`selectivity` x inlier share).

    The points get the derivative of that expectation. The weights get the score-function gradient, with the mean over
    the pools as baseline. None for the weights gives plain DSAC.
    """

    threshold: float
    hypotheses: int = 16
    pools: int = 4
    steepness: float = 5.0
    selectivity: float = 10.0

    def __post_init__(self) -> None:
        if not (self.threshold > 0 and self.hypotheses >= 1 and self.pools >= 1):
            raise InputError("DSAC needs a positive threshold, and at least one pool of one hypothesis")

    def __call__(self, task: Task, points: Tensor, log_weights: Tensor | None, rng: np.random.Generator) -> Tensor:
        """The batch's mean expected loss, whose gradient reaches both `points` and `log_weights`.

        `points` is (B, N, D). `log_weights` (B, N) are the logarithms of the sampling weights, in any
        scale. With `None` the sampling is uniform, which is plain DSAC.
        """
        batch, count = points.shape[:2]
        shape = (self.pools, self.hypotheses, task.sample_size)
        if log_weights is None:
            pools = points.new_tensor(rng.integers(count, size=(batch, *shape))).long()
            return self.pool_losses(task, points, pools).mean()
        log_weights = log_weights.log_softmax(-1)
        cumulative = log_weights.detach().cpu().double().exp().cumsum(-1)
        chances = cumulative.new_tensor(rng.random((batch, *shape))).flatten(1) * cumulative[:, -1:]
        drawn = torch.searchsorted(cumulative, chances).clamp(max=count - 1)
        pools = drawn.reshape(batch, *shape).to(points.device)
        losses = self.pool_losses(task, points, pools)
        return score_function_surrogate(pool_log_probabilities(log_weights, pools), losses)

    def pool_losses(self, task: Task, points: Tensor, pools: Tensor) -> Tensor:
        """The loss of each pool (B, K), in expectation over the selection. `pools` is (B, K, M, n)."""
        models = task.solve(points, pools.flatten(1, 2))
        soft_inliers = (self.steepness * (1 - task.residuals(points, models) / self.threshold)).sigmoid()
        selection = (self.selectivity * soft_inliers.mean(-1)).reshape(pools.shape[:3]).softmax(-1)
        return (selection * task.loss(points, models, soft_inliers).reshape(selection.shape)).sum(-1)
