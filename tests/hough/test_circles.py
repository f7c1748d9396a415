import numpy as np
import pytest

from consensac import InputError
from consensac.hough import circles


def parameters(found):
    return np.array(sorted((circle.radius, *circle.center) for circle in found))


def rings(*shapes):
    y, x = np.mgrid[:200, :240]
    return np.any([np.abs(np.hypot(x - cx, y - cy) - radius) < 0.5 for radius, cx, cy in shapes], axis=0)


@pytest.mark.parametrize("radius", [None, (5, 40), (5, None), (0, 40)])
def test_circles_of_unknown_radius_among_outliers(rng, on_circle, radius):
    truth = [(9.3, 20, 25), (17, 70.4, 30), (28, 50, 66)]
    points = np.vstack([*(on_circle((x, y), size) for size, x, y in truth), rng.uniform(0, 100, (300, 2))])
    found = circles(points, radius)
    assert np.allclose(parameters(found), truth, atol=0.2)
    assert (found.labels[:240] > 0).mean() > 0.95
    assert len(circles(points, radius, max_circles=1)) == 1


def test_a_known_radius_is_kept_and_selects():
    found = circles(rings((20, 50, 50), (20, 170, 120), (35, 90, 130)), 20)
    assert [circle.radius for circle in found] == [20, 20]
    assert np.allclose(parameters(found), [(20, 50, 50), (20, 170, 120)], atol=0.05)
    votes, axes = found.accumulator.votes, found.accumulator.axes
    row, column = np.unravel_index(votes.argmax(), votes.shape)
    assert (axes["x"][column], axes["y"][row]) in [(50, 50), (170, 120)]


@pytest.mark.parametrize("directed", [False, True])
def test_concentric_circles_are_all_kept(directed):
    truth = [(radius, 120, 100) for radius in (12, 25, 33, 50, 60, 90)]
    y, x = np.mgrid[:200, :240]
    found = circles(rings(*truth), gradients=(x - 120, y - 100) if directed else None)
    assert np.allclose(parameters(found), truth, atol=0.2)


@pytest.mark.parametrize("directed", [False, True])
def test_every_ring_of_a_target(directed):
    truth = [(radius, 120, 100) for radius in range(16, 100, 9)]
    y, x = np.mgrid[:200, :240]
    found = circles(rings(*truth), gradients=(x - 120, y - 100) if directed else None)
    assert np.allclose(parameters(found), truth, atol=0.2)


def test_gradients_that_disagree_give_no_circle(on_circle):
    points = on_circle((0, 0), 10)
    assert len(circles(points, gradients=-points)) == 1
    assert not circles(points, gradients=points[:, ::-1] * (1, -1))


def test_an_arc_needs_a_lower_coverage(on_circle):
    points = on_circle((0, 0), 30, 150, noise=0.05, turn=0.3)
    assert not circles(points, (10, 50))
    (circle,) = circles(points, (10, 50), min_coverage=0.2)
    assert circle.radius == pytest.approx(30, abs=0.3)
    assert circle.coverage == pytest.approx(0.3, abs=0.06)


def test_a_small_known_radius_refines_the_default_grid(rng, on_circle):
    (circle,) = circles(np.vstack([on_circle((30, 40), 1, noise=0.02), rng.uniform(0, 100, (200, 2))]), 1)
    assert np.allclose(circle.center, (30, 40), atol=0.02)


def test_threshold_and_min_votes_are_obeyed(on_circle):
    (circle,) = circles(on_circle((0, 0), 30, 300, noise=0.5), threshold=0.9)
    assert circle.threshold == pytest.approx(0.9)
    angles = np.arange(6) * np.pi / 3 + 0.1
    six = 5.5 * np.c_[np.cos(angles), np.sin(angles)]
    assert [circle.votes for circle in circles(six, 5.5, min_votes=6)] == [6]
    assert not circles(six, 5.5, min_votes=7)


@pytest.mark.parametrize("count", [0, 1, 3, 30, 500, 5000])
def test_noise_holds_no_circle(rng, count):
    assert not circles(rng.random((count, 2)))
    assert not circles(rng.normal(size=(count, 2)))
    assert not circles(rng.random((100, 150)) < count / 15_000)
    assert not circles(np.ones((count, 2)))


def test_a_grid_of_squares_holds_no_circle():
    image = np.zeros((200, 200), bool)
    image[::40] = image[:, ::40] = True
    assert not circles(image)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory_limit": 1000}, "memory_limit"),
        ({"step": 1e-4}, "memory_limit"),
        ({"radius": (30, 10)}, "above the greatest"),
        ({"radius": -3}, "positive"),
        ({"radius": 0}, "positive"),
        ({"radius": (1, 2, 3)}, "pair"),
        ({"radius": 1}, "too small"),
        ({"min_coverage": 50}, "share"),
    ],
)
def test_wrong_calls_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        circles(np.eye(50), **options)
