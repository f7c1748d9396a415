"""Each test's rate of false rejections, and that it does reject."""

from dataclasses import replace

import numpy as np
import pytest
from family.family_scenes import bare_search, line_points, varied

import consensac as cs
from consensac import parts
from consensac.engine.problem import Hypotheses


class Counting(parts.Score):
    """Sees every hypothesis that passes the test, and lets none become the record."""

    passed = 0

    def gain(self, squares, search):
        self.passed += 1
        return 0.0


def pass_rates(verifier, shuffles=40, copies=50):
    """Of lines as good as the record, and of random ones; and the survival that the test promises."""
    points, rates = line_points(2000, 500, noise=0.0), []
    for seed in range(shuffles):
        score = Counting()
        method = varied("msac", verifier=verifier, score=score)
        search = bare_search(cs.models.Line(), points, method=method, threshold=1.0, seed=seed)
        problem, places = search.problem, search.problem.places
        good = problem.solve(places[None, :2]).parameters[0].copy()
        search.record = search.best = parts.Candidate(good, 1.0, problem.measure(good, search.threshold)[1])
        for parameters in (
            problem.solve(places[500:][: 2 * copies].reshape(-1, 2)).parameters,
            np.tile(good, (copies, 1)),
        ):
            score.passed, search.hypotheses = 0, search.hypotheses + copies
            verifier.contenders(search, Hypotheses(parameters=parameters, origins=np.arange(copies)), copies)
            assert search.record.score == 1
            rates.append(score.passed / copies)
    return np.mean(rates[1::2]), np.mean(rates[::2]), verifier.survival(search)


def test_full_verification_rejects_nothing():
    assert pass_rates(parts.Full(), 1) == (1, 1, 1)


@pytest.mark.parametrize("rows", [1, 2])
def test_the_pretest_passes_a_model_by_its_inlier_ratio(rows):
    good, bad, promised = pass_rates(parts.Pretest(rows))
    assert promised == pytest.approx(0.267**rows, rel=0.05)
    assert good == pytest.approx(promised, abs=0.03) and bad < 0.05


@pytest.mark.parametrize("verifier", [parts.Sprt(), parts.Sprt(solve_cost=20), parts.BailOut(), parts.BailOut(0.2)])
def test_false_rejections_stay_within_the_bound(verifier):
    good, bad, promised = pass_rates(verifier)
    assert 0.75 < promised <= good and bad < 0.03


def test_a_cheaper_hypothesis_gets_a_harsher_test():
    assert pass_rates(parts.Sprt(solve_cost=5))[0] < pass_rates(parts.Sprt(solve_cost=2000))[0]


def test_preemption_halves_the_field_each_lap():
    class Lengths(parts.Score):
        def __init__(self):
            self.seen = []

        def gain(self, squares, search):
            self.seen.append(len(squares))
            return (squares <= search.threshold**2).sum()

    score = Lengths()
    method = varied("preemptive", score=score, verifier=parts.Preemptive(64, 32), stopping=parts.FixedCount(64))
    fit = cs.find_line(line_points(1000, 500), threshold=1.0, method=replace(method, verdict=False))
    assert score.seen == [32] * (64 + 32 + 16 + 8 + 4 + 2) + [1000]
    assert fit.samples == 64 and fit.inliers[:500].mean() > 0.9
