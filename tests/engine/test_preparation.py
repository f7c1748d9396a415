"""The kernels that choose rows and judge support, against slow and obvious twins."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

import consensac as cs
from consensac.api.calls import prepare
from consensac.api.options import Options
from consensac.engine.odds import surprise


def test_pruning_keeps_the_best_two_distinct_matches_of_each_point():
    rng = np.random.default_rng(0)
    (x1, x2), quality = rng.integers(0, 12, (2, 600, 2)), rng.random(600)
    expected, partners, seen = [], Counter(), set()
    for row in np.argsort(-quality):
        ends = (1, *x1[row]), (2, *x2[row])
        if ends not in seen and all(partners[end] < 2 for end in ends):
            expected.append(row)
            seen.add(ends)
            partners.update(ends)
    problem = prepare(cs.models.Homography().load(x1, x2), Options(quality=quality), True, 0)
    assert problem.input_rows[problem.places].tolist() == expected
    frame = problem.dataset.frame
    np.testing.assert_allclose(
        problem.fine[:, problem.places].T * frame.scale + frame.centre, np.c_[x1, x2][expected], atol=1e-12
    )


def test_a_subset_is_drawn_evenly_from_the_finite_rows():
    points = np.random.default_rng(0).normal(size=(100_000, 3))
    points[5000:] = np.nan
    rows = prepare(cs.models.Plane().load(points), Options(), True, 0, 1000).input_rows
    assert np.array_equal(np.sort(rows) // 5, np.arange(1000))


def test_a_small_structure_in_a_large_input_is_not_lost_to_the_first_subset():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 1000, (2, 30_000, 2))
    b[:30] = a[:30] + 5
    assert cs.find_transform(a, b, "translation", threshold=0.1).inliers[:30].all()


@pytest.mark.parametrize(("successes", "trials", "chance"), [(5, 20, 0.01), (60, 2000, 0.005), (90, 100, 0.5)])
def test_surprise_bounds_the_binomial_tail_closely(successes, trials, chance):
    exact = -binom.logsf(successes - 1, trials, chance)
    assert exact - 0.1 < surprise(successes, trials, chance) <= exact


def test_the_polish_suits_the_noise():
    """Least squares where the noise is Gaussian, and clearly better than that where it has heavy tails."""
    rng, plain = np.random.default_rng(0), cs.Method(polish=cs.parts.RobustPolish(0.0))

    def errors(draw):
        scenes = [(a, a + draw((300, 2))) for a in rng.uniform(0, 500, (100, 300, 2))]
        fits = [
            [cs.find_transform(*scene, "translation", threshold=20, method=m) for scene in scenes]
            for m in ("default", plain)
        ]
        return [np.mean([fit.model[:2, 2] @ fit.model[:2, 2] for fit in row]) for row in fits]

    chosen, squares = errors(lambda shape: rng.normal(size=shape))
    assert chosen < 1.02 * squares
    chosen, squares = errors(lambda shape: rng.standard_t(2, shape))
    assert chosen < 0.6 * squares
