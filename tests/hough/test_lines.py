import pickle

import numpy as np
import pytest

from consensac import InputError
from consensac.hough import lines


def parameters(found):
    return np.array(sorted((line.angle, line.distance) for line in found))


def test_lines_among_outliers_are_refined_beyond_the_grid(rng, on_line):
    truth = [(0.307, 60.2), (1.413, 41.7), (2.4, -3.3)]
    points = np.vstack([*(on_line(distance, angle) for angle, distance in truth), rng.uniform(0, 100, (300, 2))])
    found = lines(points)
    assert np.allclose(parameters(found), truth, atol=[0.005, 0.4])
    assert [line.votes for line in found] == np.bincount(found.labels)[1:].tolist()
    for label, line in enumerate(found, 1):
        distances = points[found.labels == label] @ (np.cos(line.angle), np.sin(line.angle)) - line.distance
        assert np.abs(distances).max() <= line.threshold + 1e-4
    assert (found.labels[:180] > 0).mean() > 0.95
    assert len(lines(points, max_lines=2)) == 2 == lines(points, max_lines=2).labels.max()


@pytest.mark.parametrize("degrees", [0, 0.3, 179.6, 90, 45])
def test_one_line_gives_one_peak_even_at_the_wrap(rng, on_line, degrees):
    angle = np.radians(degrees)
    distance = 50 * (np.cos(angle) + np.sin(angle))
    (line,) = lines(np.vstack([on_line(distance, angle, 200), rng.uniform(0, 100, (200, 2))]))
    assert 0 <= line.angle < np.pi
    assert np.abs(line.ends @ (np.cos(angle), np.sin(angle)) - distance).max() < 0.2


@pytest.mark.parametrize("angles", [180, 90, 7])
def test_the_accumulator_is_the_textbook_one(rng, angles):
    image = rng.random((60, 90)) < 0.3
    accumulator = lines(image, angle_step=np.pi / angles).accumulator
    y, x = np.nonzero(image)
    distances = accumulator.axes["distance"]
    for angle, row in zip(accumulator.axes["angle"], accumulator.votes, strict=True):
        exact = x * np.cos(angle) + y * np.sin(angle)
        # A vote exactly between two cells may go to either.
        low, high = (np.sum(exact[:, None] < distances + 0.5 + slack, axis=0) for slack in (-1e-4, 1e-4))
        assert np.all((low <= row.cumsum()) & (row.cumsum() <= high))


def test_an_image_and_its_pixels_as_points_agree():
    image = np.zeros((120, 160), np.uint8)
    image[10:110, 30] = image[70, 5:150] = 255
    for data in image, image > 0, np.asfortranarray(image / 255), np.argwhere(image)[:, ::-1]:
        assert np.allclose(parameters(lines(data)), [(0, 30), (np.pi / 2, 70)], atol=1e-4)


def test_close_parallel_lines_are_kept_apart():
    image = np.zeros((200, 200), bool)
    image[:, 40:160:8] = True
    assert np.allclose(sorted(line.distance for line in lines(image)), np.arange(40, 160, 8), atol=1e-3)


def test_gradients_choose_between_lines(on_line):
    points = np.vstack([on_line(50, 0.0), on_line(50, np.pi / 2)])
    (line,) = lines(points, gradients=np.tile([0.0, -3.0], (120, 1)))
    assert line.angle == pytest.approx(np.pi / 2, abs=0.01)
    assert len(lines(points, gradients=np.zeros((120, 2)))) == 2


def test_far_coordinates_and_stray_rows_change_nothing(on_line):
    points = on_line(70, 0.8)
    (near,) = lines(points)
    (far,) = lines(np.vstack([points + 5e6, [[1e12, 0], [np.nan, 1]]]))
    (tiny,) = lines(points * 1e-6)
    assert far.angle == pytest.approx(near.angle, abs=1e-3) == tiny.angle
    assert np.allclose(far.ends - 5e6, near.ends, atol=0.1)


def test_threshold_and_min_votes_are_obeyed(on_line):
    (line,) = lines(on_line(70, 0.8, 200, noise=0.5), threshold=0.9)
    assert line.threshold == pytest.approx(0.9)
    assert 170 < line.votes < 197
    four = np.array([[0, 1], [1, 2.02], [2, 2.99], [3, 4.01], [3.1, 0.2], [0.1, 3.7]])
    assert not lines(four)
    (line,) = lines(four, min_votes=4)
    assert (line.votes, line.angle) == (4, pytest.approx(0.75 * np.pi, abs=0.01))


@pytest.mark.parametrize("count", [0, 1, 2, 30, 500, 20_000])
def test_noise_holds_no_line(rng, count):
    assert not lines(rng.random((count, 2)))
    assert not lines(rng.normal(size=(count, 2)))
    assert not lines(rng.random((200, 300)) < count / 60_000)
    assert not lines(np.ones((count, 2)))


def test_a_cluster_is_no_line(rng):
    assert not lines(np.vstack([rng.normal(40, 1.5, (300, 2)), rng.uniform(0, 100, (200, 2))]))


def test_the_result_can_be_pickled(on_line):
    copy = pickle.loads(pickle.dumps(lines(on_line(70, 0.8))))
    assert len(copy) == 1
    assert copy.accumulator.votes.sum() == 60 * 180


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(50), {"angle_step": 1e-9}, "memory_limit"),
        (np.eye(50), {"memory_limit": 1000}, "memory_limit"),
        (np.eye(50), {"step": 1e-12}, "memory"),
        (np.eye(50), {"angle_step": 1}, "radians"),
        (np.eye(50), {"step": -1}, "step must be"),
        (np.eye(50), {"min_votes": 0.5}, "min_votes must be"),
        (np.eye(50), {"gradients": np.eye(50)}, "pair of images"),
        (np.arange(30.0).reshape(10, 3), {}, "edge image"),
        (np.ones((9, 9, 3)), {}, "shape"),
        (np.ones((9, 2)), {"gradients": np.ones((8, 2))}, "points' shape"),
        ("photo.png", {}, "numbers"),
    ],
)
def test_wrong_calls_name_their_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        lines(data, **options)
