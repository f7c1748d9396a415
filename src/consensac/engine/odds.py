"""How surprising a count is. Odds are natural logarithms throughout the engine."""

import math

from consensac.numerics.kernel import inline
from consensac.numerics.routines import routine

DECISIVE = math.log(300)  # odds that settle a question: luck gives them once in 300 times


@routine
def surprise(successes: float, trials: float, chance: float) -> float:
    """Minus the log of the probability of so many successes or more (a close upper bound of it)."""
    if not (chance < 1 and successes > max(trials * chance, 0.0)):
        return 0.0
    failures = max(trials - successes, 0.0)
    term = log_choose(successes + failures, successes) + successes * math.log(chance + 1e-300)
    return math.log1p(-failures * chance / ((successes + 1) * (1 - chance))) - term - failures * math.log1p(-chance)


@inline
def poisson_odds(count: float, expected: float) -> float:
    """Minus the log of Chernoff's bound on a Poisson count at least this large."""
    return count * math.log(count / expected) - count + expected if count > expected else 0.0


@routine
def log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
