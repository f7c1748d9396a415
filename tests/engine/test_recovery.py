"""Scenes in which the first answer of a search misleads."""

import numpy as np
import pytest
from model_cases import BY_NAME, THRESHOLD, K, mapped, pixels, project, sampson, turn

import consensac as cs


def test_two_motions_are_not_blended_by_a_broad_threshold():
    case = BY_NAME["fundamental"]
    for seed in range(10):
        scenes = [case.scene(2 * seed + motion, 150, outliers=0, noise=1)[0] for motion in range(2)]
        fit = case.fit(*(np.concatenate(side) for side in zip(*scenes, strict=True)))
        assert min(np.median(sampson(fit.model, *scene)) for scene in scenes) < 1, seed


def test_a_search_cut_short_does_not_return_a_part_of_the_model():
    shares = []
    for seed in range(10):
        arrays, truth = BY_NAME["homography"].scene(seed, 1200, outliers=0.95)
        if fit := cs.find_homography(*arrays, threshold=THRESHOLD, max_samples=100_000):
            shares.append(fit.inliers[truth].mean())
    assert len(shares) >= 3
    assert min(shares) > 0.9


def test_a_long_lens_does_not_reverse_the_motion():
    long = np.diag([7.0, 7.0, 1.0]) @ K
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.uniform(-0.08, 0.08, (300, 2)), np.ones(300)] * rng.uniform(4, 10, (300, 1))
        x1, x2 = (7 * project(Y) + rng.normal(0, 0.5, (300, 2)) for Y in (X, X @ turn(rng, 0.02).T + [0.2, 0, 0]))
        x2[:90] = rng.permutation(x2)[:90]
        assert cs.find_relative_pose(x1, x2, long).model.t[0] > 0.99, seed


@pytest.mark.parametrize("name", ["fundamental", "relative-pose"])
def test_slight_parallax_in_many_matches_is_not_degenerate(name):
    for seed in range(5):
        assert BY_NAME[name].fit(*BY_NAME[name].scene(seed, noise=4)[0])


def test_selection_does_not_read_depth_as_noise():
    for seed in range(8):
        assert "fundamental" in cs.select_two_view(*BY_NAME["fundamental"].scene(seed, noise=2)[0]).name


@pytest.mark.parametrize("threshold", [THRESHOLD, None])
def test_a_marker_with_four_corners_gives_its_pose(threshold):
    corners = 0.2 * np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    for seed in range(10):
        rng = np.random.default_rng(seed)
        R = turn(rng, 0.4)
        x = project(corners @ R.T + [0, 0, 1]) + rng.normal(0, 0.3, (4, 2))
        pose = cs.find_absolute_pose(x, corners, K, threshold=threshold).model
        np.testing.assert_allclose(np.c_[pose.R, pose.t], np.c_[R, [0, 0, 1]], atol=0.05, err_msg=str(seed))


def test_one_row_more_than_a_sample_tells_a_homography_from_noise():
    rng, accepted = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        x = pixels(rng, 5)
        true = mapped(np.diag([1.1, 0.9, 1]), x) + rng.normal(0, 0.5, (5, 2))
        accepted += [bool(cs.find_homography(x, y, threshold=THRESHOLD)) for y in (true, pixels(rng, 5))]
    assert accepted[0] >= 85
    assert accepted[1] <= 1


def test_a_few_whole_numbers_on_a_line():
    points = [[x, 2 * x + 1] for x in range(10)] + [[3, 15], [7, 2]]
    assert cs.find_line(points).inliers.tolist() == [True] * 10 + [False] * 2
    assert cs.find_line(points[:5]).inliers.all()


@pytest.mark.parametrize("name", ["line-2d", "circle", "plane"])
def test_ten_rows_among_twenty_are_a_shape(name):
    assert sum(bool(BY_NAME[name].fit(*BY_NAME[name].scene(seed, 20, 0.5)[0])) for seed in range(10)) >= 9


def test_an_oblique_view_with_noise_in_image_2_alone_gets_least_squares():
    rng, errors = np.random.default_rng(0), []
    for _ in range(30):
        x = pixels(rng, 200)
        exact = x * [1, 0.1]
        H = cs.find_homography(x, exact + rng.normal(0, 0.5, x.shape), threshold=THRESHOLD).model
        errors.append(((mapped(H, x) - exact) ** 2).sum())
    assert np.mean(errors) < 1.3 * 8 * 0.5**2
