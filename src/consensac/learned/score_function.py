"""The gradient of an expected loss with respect to the distribution that the samples came from.

With pools H of minimal sets drawn from p(H; w), the derivative of E[loss] is E[loss * d log p(H; w)]
(Brachmann and Rother, ICCV 2019). Neither the solver nor the loss needs a derivative.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from consensac.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


def pool_log_probabilities(log_weights: Tensor, pools: Tensor) -> Tensor:
    """log p(H) of each pool, whose members were drawn independently and with replacement.

    `log_weights` is (..., N) and normalized. `pools` is (..., K, M, n): K pools of M sets of n rows.
    The result is (..., K).
    """
    drawn = log_weights.gather(-1, pools.flatten(-3))
    return drawn.reshape(pools.shape).sum((-2, -1))


def score_function_surrogate(log_probabilities: Tensor, losses: Tensor) -> Tensor:
    """A scalar that equals the mean loss, and whose gradient estimates that of the expected loss.

    Both arguments are (..., K): for each problem, the log probability and the loss of each of its K pools.
    A problem's mean loss is its baseline. That mean includes the pool that it is compared with, which
    shrinks the estimate by (K - 1) / K; dividing by K - 1 rather than K makes it unbiased. Losses that
    are themselves differentiable, as in NG-DSAC, pass their own gradient on too.
    """
    pools = losses.shape[-1]
    if pools < 2:
        raise InputError("the mean loss is a baseline only for two pools or more")
    advantages = (losses - losses.mean(-1, keepdim=True)).detach()
    zero_with_gradient = log_probabilities - log_probabilities.detach()
    return losses.mean() + (advantages * zero_with_gradient).sum(-1).mean() / (pools - 1)
