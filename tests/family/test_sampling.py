"""Each sampler's and each stopping rule's defining property."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from family.family_scenes import bare_search, line_points, matches, varied

import consensac as cs
from consensac import parts


def drawn(sampler, model, *arrays, count, budget=100_000, **keywords):
    """Samples as rows of the input."""
    method = varied("msac", sampler=sampler)
    search = bare_search(model, *arrays, method=method, threshold=1.0, budget=budget, **keywords)
    samples = search.problem.input_rows[sampler.draw(search, 0, count)]
    assert (np.diff(np.sort(samples)) > 0).all()
    return samples


def test_required_samples_match_hartley_and_zisserman():
    ratios = 0.95, 0.9, 0.8, 0.75, 0.7, 0.6, 0.5
    table = {2: [2, 3, 5, 6, 7, 11, 17], 4: [3, 5, 9, 13, 17, 34, 72], 8: [5, 9, 26, 44, 78, 272, 1177]}
    assert {size: [cs.required_samples(ratio, size, 0.99) for ratio in ratios] for size in table} == table
    with pytest.raises(cs.InputError, match="inlier_ratio"):
        cs.required_samples(0, 4)


def test_threshold_from_sigma_is_the_chi_squared_quantile():
    squares = [cs.threshold_from_sigma(2.0, dof) ** 2 / 4 for dof in (1, 2, 3, 4)]
    assert squares == pytest.approx([3.8415, 5.9915, 7.8147, 9.4877], abs=1e-4)


def test_uniform_draws_every_set_as_often():
    counts = Counter(map(frozenset, drawn(parts.Uniform(), cs.models.Line(), line_points(6, 0), count=30_000).tolist()))
    assert len(counts) == 15 and all(abs(count - 2000) < 200 for count in counts.values())


def test_guided_sampling_follows_the_weights():
    weights = np.repeat([0.0, 1.0, 3.0], 100)
    samples = drawn(parts.Weighted(), cs.models.Line(), line_points(300), count=10_000, sampling_weights=weights)
    assert np.bincount(samples.ravel() // 100) / 20_000 == pytest.approx([0, 0.25, 0.75], abs=0.015)


def test_prosac_grows_by_the_papers_function():
    rows, horizon = 60, 5000
    samples = drawn(
        parts.Progressive(horizon), cs.models.Line(), line_points(rows, 0), count=4000, quality=-np.r_[:rows]
    )
    expected = [horizon * math.comb(pool, 2) / math.comb(rows, 2) for pool in range(2, rows + 1)]
    last_samples = np.cumsum([1, *np.ceil(np.diff(expected))])
    assert np.array_equal(samples.max(axis=1) + 1, 2 + np.searchsorted(last_samples, np.arange(1, 4001)))


def test_prosac_stops_early_only_where_quality_means_something():
    x1, x2 = matches(600, 120, on_plane=120)
    ranked, reverse = (
        cs.find_homography(x1, x2, threshold=2.0, method="prosac", quality=sign * np.r_[:600]) for sign in (-1, 1)
    )
    assert ranked.samples < 50 and ranked.inliers.sum() > 50 and ranked.confidence >= 0.999
    assert reverse.samples > 3000


def test_napsac_draws_evenly_from_a_ball():
    points = np.random.default_rng(0).uniform(0, 1, (30_000, 3))
    samples = points[drawn(parts.Napsac(share=0.01), cs.models.Plane(), points, count=4000)]
    distances = np.linalg.norm(samples[:, 1:] - samples[:, :1], axis=2)
    radius, inside = distances.max(), (abs(samples[:, 0] - 0.5) < 0.3).all(axis=1)
    assert 0.007 < 4 / 3 * np.pi * radius**3 < 0.02
    assert np.mean((distances[inside] / radius) ** 3) == pytest.approx(0.5, abs=0.03)


def test_progressive_napsac_starts_local_and_ends_global():
    points = np.random.default_rng(0).uniform(0, 1, (500, 3))
    samples = points[drawn(parts.ProgressiveNapsac(horizon=40_000), cs.models.Plane(), points, count=42_000)]
    spans = np.linalg.norm(samples[:, 0] - samples[:, 1], axis=1)
    early, middle, late = spans[:300].mean(), spans[10_000:12_000].mean(), spans[40_000:].mean()
    assert early < 0.2 and 1.5 * early < middle < 0.7 * late and late == pytest.approx(0.66, abs=0.02)


@pytest.mark.parametrize("sampler", [parts.Napsac(), parts.ProgressiveNapsac()])
def test_local_samples_of_a_compact_structure_are_clean_more_often(sampler):
    points = np.random.default_rng(0).uniform(0, 1, (5000, 3))
    points[:250] *= 0.2, 0.2, 0
    assert (drawn(sampler, cs.models.Plane(), points, count=4000) < 250).all(axis=1).mean() > 30 * 0.05**3


def test_a_small_table_gets_every_sample_once():
    search = bare_search(
        cs.models.Plane(), np.random.default_rng(0).random((9, 3)), method=cs.preset("lmeds"), threshold=1
    )
    samples = np.concatenate([search.sampler.draw(search, 0, 30), search.sampler.draw(search, 30, 54)])
    assert sorted(map(tuple, samples.tolist())) == list(itertools.combinations(range(9), 3))
    assert search.method.stopping.required(search) == 84


@pytest.mark.parametrize("name", ["ransac", "tdd", "sprt", "bailout"])
def test_the_confidence_is_really_achieved(name):
    points, method = line_points(300, 60, noise=0.0), varied(name, verdict=False)
    fits = [cs.find_line(points, threshold=0.1, method=method, confidence=0.8, seed=seed) for seed in range(600)]
    assert np.mean([fit.inliers[:60].all() for fit in fits]) > 0.8
    assert all(fit.confidence >= 0.8 for fit in fits)
    # A poor best model prolongs the search, so test the rule itself too: its count, on this model, and no more.
    needed = min(fit.samples for fit in fits)
    fixed = varied(name, verdict=False, stopping=parts.FixedCount(needed))
    found = [cs.find_line(points, threshold=0.1, method=fixed, seed=seed).inliers[:60].all() for seed in range(600)]
    assert 0.75 < np.mean(found) < 0.9


def two_planes(seed, ranked, hidden, rows=1000):
    """The first rows are of one homography, and the last of another."""
    rng = np.random.default_rng(seed)
    x1, x2 = rng.uniform(0, 800, (2, rows, 2))
    x2[:ranked], x2[rows - hidden :] = x1[:ranked] + 30, 0.8 * x1[rows - hidden :]
    return x1, x2 + rng.normal(0, 0.3, x2.shape)


def test_a_good_ranking_ends_the_default_search_early():
    x1, x2 = two_planes(0, 150, 0)
    plain, ranked = (cs.find_homography(x1, x2, threshold=2, **more) for more in ({}, {"quality": -np.arange(1000)}))
    assert ranked.samples < plain.samples / 4 and np.array_equal(ranked.inliers, plain.inliers)


def test_a_misleading_ranking_does_not_hide_a_much_larger_model():
    for seed in range(20):
        fit = cs.find_homography(*two_planes(seed, 120, 300), threshold=2, quality=-np.arange(1000))
        assert fit.inliers[-300:].all()
