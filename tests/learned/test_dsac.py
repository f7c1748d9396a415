import itertools

import numpy as np
import pytest

import consensac as cs

torch = pytest.importorskip("torch")
cv2 = pytest.importorskip("cv2")

from consensac.learned.dsac import DSAC  # noqa: E402
from consensac.learned.horizon.train import HorizonTask  # noqa: E402
from consensac.learned.scene.pose_task import PoseTask  # noqa: E402


def level_line(batch=1):
    return HorizonTask(torch.tensor([[0.0, 0.0, 1.0, 1.0]], dtype=torch.float64).expand(batch, 4))


def three_points():
    return torch.tensor([[[-0.4, 0.01], [0.1, 0.2], [0.4, -0.03]]], dtype=torch.float64, requires_grad=True)


def test_the_pool_loss_is_the_softmax_mean_of_the_losses():
    points = torch.tensor([[[-0.5, 0.0], [0.0, 0.0], [0.5, 0.0], [0.5, 0.2]]], dtype=torch.float64)
    layer = DSAC(0.01, steepness=50, selectivity=4)
    loss = layer.pool_losses(level_line(), points, torch.tensor([[[[0, 2], [0, 3]]]]))
    # Three and two inliers of four; the lines miss the truth by 0 and 0.2.
    assert loss.item() == pytest.approx(0.2 * np.exp(2) / (np.exp(3) + np.exp(2)))


@pytest.mark.parametrize("guided", [True, False])
def test_gradients_match_exact_enumeration(guided):
    layer, points = DSAC(0.1, hypotheses=2, pools=2), three_points()
    scores = torch.tensor([[0.3, -0.5, 0.1]], dtype=torch.float64, requires_grad=True)
    inputs = (points, scores) if guided else (points,)
    pools = torch.tensor(list(itertools.product(range(3), repeat=4))).reshape(1, -1, 2, 2)
    chances = (scores if guided else 0 * scores).softmax(-1)[0, pools].prod(-1).prod(-1)
    exact = (chances * layer.pool_losses(level_line(), points, pools)).sum()

    copies = 100_000
    log_weights = scores.expand(copies, 3) if guided else None
    sampled = layer(level_line(copies), points.expand(copies, 3, 2), log_weights, np.random.default_rng(0))
    assert sampled.item() == pytest.approx(exact.item(), rel=0.03)
    for got, wanted in zip(torch.autograd.grad(sampled, inputs), torch.autograd.grad(exact, inputs), strict=True):
        assert (got - wanted).norm() < 0.08 * wanted.norm()


def test_guidance_learns_to_avoid_outliers():
    rng = np.random.default_rng(0)
    points = np.column_stack([np.linspace(-0.5, 0.5, 20), rng.choice([-1, 1], 20) * rng.uniform(0.1, 0.5, 20)])
    points[::5, 1] = 0
    scores = torch.zeros(1, 20, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.Adam([scores], 0.1)
    for _ in range(80):
        optimizer.zero_grad()
        DSAC(0.02, hypotheses=4, pools=32)(level_line(), torch.tensor(points)[None], scores, rng).backward()
        optimizer.step()
    assert scores.softmax(-1)[0, ::5].sum() > 0.9


def pose_problem():
    rng = np.random.default_rng(1)
    R, t = cv2.Rodrigues(np.array([0.2, -0.4, 0.1]))[0], np.array([0.1, -0.2, 0.3])
    rays = rng.uniform(-0.5, 0.5, (12, 2))
    points = (np.column_stack([rays, np.ones(12)]) * rng.uniform(0.7, 1.5, (12, 1)) - t) @ R
    task = PoseTask(torch.tensor(rays)[None], torch.tensor(np.column_stack([R, t]))[None])
    return task, torch.tensor(points)[None], rng


def test_exact_points_give_the_true_pose_and_no_loss():
    task, points, _ = pose_problem()
    sets = torch.arange(12).reshape(1, 3, 4)
    assert torch.allclose(task.solve(points, sets), task.truth[:, None], atol=1e-6)
    assert DSAC(0.01).pool_losses(task, points, sets[None]).item() < 1e-3


def test_the_pose_gradient_matches_finite_differences():
    task, points, rng = pose_problem()
    noisy = (points + torch.tensor(rng.normal(0, 1e-3, points.shape))).requires_grad_()
    layer, pools = DSAC(0.01), torch.arange(12).reshape(1, 1, 3, 4)
    (gradient,) = torch.autograd.grad(layer.pool_losses(task, noisy, pools).sum(), noisy)
    steps = 1e-6 * torch.eye(36, dtype=torch.float64).reshape(36, 1, 12, 3)
    losses = [[layer.pool_losses(task, noisy + sign * step, pools).item() for step in steps] for sign in (1, -1)]
    assert np.linalg.norm(np.subtract(*losses) / 2e-6 - gradient.numpy().ravel()) < 0.05 * gradient.norm()


@pytest.mark.parametrize("kind", ["line", "pose"])
def test_coincident_points_give_finite_gradients(kind):
    task, shape = (level_line(), (1, 12, 2)) if kind == "line" else (pose_problem()[0], (1, 12, 3))
    points = torch.zeros(shape, dtype=torch.float64, requires_grad=True)
    loss = DSAC(0.01)(task, points, torch.zeros(1, 12), np.random.default_rng(0))
    loss.backward()
    assert loss.item() >= 1
    assert points.grad.isfinite().all()


def test_a_threshold_must_be_positive():
    with pytest.raises(cs.InputError, match="positive threshold"):
        DSAC(0)
