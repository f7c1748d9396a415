"""The gradient estimator against exact enumeration."""

from itertools import product

import pytest

from consensac.errors import InputError
from consensac.learned.score_function import pool_log_probabilities, score_function_surrogate

torch = pytest.importorskip("torch")

POINTS = torch.tensor([0.0, 0.3, 5.0], dtype=torch.float64)
# Every pool of two minimal sets, of one row each, of a RANSAC that looks for a location.
POOLS = torch.tensor(list(product(range(3), repeat=2)))[:, :, None]


def ransac_losses(points):
    hypotheses = points[POOLS[:, :, 0]]
    support = ((hypotheses[:, :, None] - points).abs() < 1).sum(-1)
    return (hypotheses.gather(1, support.argmax(1, keepdim=True))[:, 0] - 0.1) ** 2


@pytest.mark.parametrize("pool_count", [2, 3])
def test_expected_estimate_is_the_exact_gradient(pool_count):
    logits = torch.tensor([0.2, -0.7, 0.9], dtype=torch.float64, requires_grad=True)
    points = POINTS.clone().requires_grad_()
    losses = ransac_losses(points)
    chances = logits.softmax(0)[POOLS].prod(1)[:, 0]
    exact_loss = chances @ losses

    expected_surrogate = 0
    for drawn in map(list, product(range(len(POOLS)), repeat=pool_count)):
        log_probabilities = pool_log_probabilities(logits.log_softmax(0), POOLS[drawn])
        surrogate = score_function_surrogate(log_probabilities, losses[drawn])
        expected_surrogate = expected_surrogate + chances[drawn].prod().item() * surrogate

    torch.testing.assert_close(expected_surrogate, exact_loss)
    exact = torch.autograd.grad(exact_loss, (logits, points), retain_graph=True)
    assert exact[0].abs().min() > 0.1
    torch.testing.assert_close(torch.autograd.grad(expected_surrogate, (logits, points)), exact)


def test_the_baseline_removes_a_constant_loss():
    logits = torch.zeros(3, requires_grad=True)
    log_probabilities = pool_log_probabilities(logits.log_softmax(0), POOLS[:4])
    score_function_surrogate(log_probabilities, torch.full((4,), 7.0)).backward()
    assert not logits.grad.any()


def test_one_pool_has_no_baseline():
    with pytest.raises(InputError, match="two pools"):
        score_function_surrogate(torch.zeros(1), torch.zeros(1))
