"""Each compiled score beside its formula in NumPy."""

import itertools
import json
import math

import numpy as np
import pytest
from family.family_scenes import bare_search, line_points, matches, varied

import consensac as cs
from consensac import parts


def densities(squares, search):
    """Of an inlier over that of an outlier."""
    sigma = search.threshold / 2.44775
    return np.exp(-squares / (2 * sigma**2)) / (2 * np.pi * sigma**2) * 12 * search.problem.dataset.spread**2


def by_em(squares, search):
    ratios, mixing = densities(squares, search), 0.5
    for _ in range(5):
        mixing = np.mean(mixing * ratios / (mixing * ratios + 1 - mixing))
    return np.log(mixing * ratios + 1 - mixing).sum()


def marginalized(squares, search):
    """The chi density with four degrees of freedom, cut at 3.64 sigma and integrated over sigma."""
    distances, sigmas = np.linspace(1e-4, 1, 600)[:, None], np.linspace(1e-4, 1 / 3.6437, 3000)
    ratios = distances / sigmas
    weights = (ratios**3 * np.exp(-(ratios**2) / 2) / sigmas * (ratios < 3.6437)).sum(axis=1)
    loss = np.cumsum(weights * distances[:, 0])
    return np.interp(np.sqrt(squares) / search.threshold, distances[:, 0], 1 - loss / loss[-1]).sum()


FORMULAS = {
    parts.InlierCount(): lambda squares, search: np.sum(squares <= search.threshold**2),
    parts.TruncatedQuadratic(): lambda squares, search: np.maximum(1 - squares / search.threshold**2, 0).sum(),
    parts.WidenedQuadratic(): lambda squares, search: np.maximum(1 - squares / (1.5 * search.threshold) ** 2, 0).sum(),
    parts.Likelihood(0.3): lambda squares, search: np.log(0.3 * densities(squares, search) + 0.7).sum(),
    parts.Likelihood(): by_em,
    parts.Posterior(0.2): lambda squares, search: np.log(np.maximum(densities(squares, search) / 4, 1)).sum(),
    parts.LeastQuantile(): lambda squares, search: -np.sort(squares)[(len(squares) + 4 + 1) // 2 - 1],
    parts.LeastQuantile(0.25): lambda squares, search: -np.sort(squares)[4 + math.ceil((len(squares) - 4) / 4) - 1],
    parts.Marginal(): marginalized,
}


class Plain(parts.Score):
    def __init__(self, formula):
        self.formula = formula

    def gain(self, squares, search):
        return self.formula(squares.astype(float), search)


@pytest.mark.parametrize("score", FORMULAS, ids=repr)
def test_a_score_is_its_formula(score):
    arrays, method = matches(1203, 700, on_plane=700), varied("msac", score=score)
    search = bare_search(cs.models.Homography(), *arrays, method=method, threshold=2.0)
    for parameters in search.problem.solve(search.sampler.draw(search, 0, 30)).parameters:
        squares = search.problem.squares(parameters).copy()
        expected = pytest.approx(
            FORMULAS[score](squares.astype(float), search), rel=5e-3 if score == parts.Marginal() else 1e-3
        )
        assert score.assess(search, parameters).score == expected
        assert score.gain(squares, search) == expected


@pytest.mark.parametrize("score", [score for score in FORMULAS if score != parts.Marginal()], ids=repr)
def test_a_users_score_finds_the_same_records_as_the_compiled_one(score):
    x1, x2 = matches(on_plane=120)
    compiled, plain = (
        cs.find_homography(x1, x2, threshold=2.0, method=varied("msac", score=each, stopping=parts.FixedCount(300)))
        for each in (score, Plain(FORMULAS[score]))
    )
    assert np.array_equal(compiled.candidate, plain.candidate)


def test_the_marginal_score_never_passes_the_truncated_one():
    """Its shortcut relies on this."""
    search = bare_search(cs.models.Line(), line_points(), method=cs.preset("magsac++"), threshold=1.0)
    for ratio in np.linspace(0, 1, 100):
        assert -1e-4 <= parts.Marginal().gain(np.array([ratio * search.threshold**2]), search) <= 1 - ratio + 1e-4


def test_the_tie_break_never_outweighs_an_inlier():
    score = parts.InlierCount(tie_break=True)
    search = bare_search(cs.models.Line(), line_points(), method=varied("msac", score=score), threshold=1.0)
    loose, tight, more = (
        score.gain(np.array(ratios) * search.threshold**2, search) for ratios in ([0.9, 0.9, 2], [0, 0, 2], [0.99] * 3)
    )
    assert loose < tight < more


def test_the_median_needs_no_threshold():
    fit = cs.find_line(line_points(2000, 1900, noise=0.2), method="lmeds")
    assert fit.threshold == pytest.approx(2.5 * 0.2 / math.hypot(1, 0.5), rel=0.15)


@pytest.mark.parametrize("threshold", [None, 1.5])
def test_the_median_knows_when_it_has_broken_down(threshold):
    for seed in range(5):
        fit = cs.find_fundamental(*matches(300, 110, seed=seed), threshold=threshold, method="lmeds")
        assert fit.status == "no_model"
    assert "no model is close to 151 of the 300" in cs.find_line(line_points(300, 90), method="lmeds").reason


def test_a_lower_quantile_finds_a_minority():
    fit = cs.find_line(line_points(400, 140), method=varied("lmeds", score=parts.LeastQuantile(0.2)))
    assert fit.inliers[:140].all() and fit.inliers[140:].mean() < 0.1


def test_the_intercept_is_the_middle_of_the_shortest_half():
    x, y = line_points(40, 30, noise=1.0).T
    coef, distances = (fit := cs.find_linear(x, y, method="lmeds")).model.coef, np.sort(fit.residuals)
    offsets = np.sort(y - coef[0] * x)
    assert distances[20] == pytest.approx((offsets[20:] - offsets[:-20]).min() / 2)


def least_quantile(X, y, rank):
    """The optimum is the minimax fit of some set of one row more than a sample."""
    A = np.column_stack([X, np.ones(len(X))])
    sets = np.array(list(itertools.combinations(range(len(A)), A.shape[1] + 1)))
    signs = np.sign(np.linalg.svd(A[sets])[0][..., -1])
    coef = (np.linalg.pinv(np.dstack([A[sets], signs])) @ y[sets, None])[:, :-1, 0]
    return np.sort(abs(y - coef @ A.T))[:, rank - 1].min()


@pytest.mark.parametrize("name", ["stackloss", "stars_cyg", "wood", "hbk"])
def test_the_classic_tables(data, name):
    known = json.loads((data / "tables" / "fits.json").read_text())[name]
    table = np.loadtxt(data / "tables" / f"{name}.csv", delimiter=",", skiprows=1)
    fit = cs.find_linear(table[:, :-1], table[:, -1], method="lmeds")
    assert (np.flatnonzero(~fit.inliers) + 1).tolist() == known["robustbase_ltsReg_outliers_1based"]
    rank, optimum = known["lms_computed"][-1]["h"], known["lms_computed"][-1]["hth_abs_residual"]
    if name == "stackloss":  # listed only for lower ranks, whose fits are quite different
        rank, optimum = 13, least_quantile(table[:, :-1], table[:, -1], 13)
    assert np.sort(fit.residuals)[rank - 1] <= 1.1 * optimum
