"""Samples from neighbourhoods of every size, for a structure that is small beside the data but dense."""

from dataclasses import dataclass

from consensac.engine.search import Search
from consensac.engine.z_curve import z_order
from consensac.methods.parts import Candidate, Sampler
from consensac.methods.samplers.napsac import positions
from consensac.methods.samplers.uniform import Uniform, fill_distinct
from consensac.numerics.kernel import kernel
from consensac.numerics.memory import Array
from consensac.numerics.random import below, scramble, uniform

_UNIFORM = Uniform()
# A real scan's surface has rival fits, and few clean samples lead to the best. Beside so many rows, more are cheap.
_DENSE, _RIVALRY = 10_000, 0.03


@dataclass(frozen=True)
class Multiscale(Sampler):
    """NAPSAC-style local sampling at every scale. This variant is consensac's own.

    Every other sample is uniform. The rest come from a neighbourhood of log-uniform size.

    The first `delay` samples are all uniform, so that an easy problem never pays for sorting the rows.
    Only uniform samples count toward the confidence, since the best structure need not be a compact one.
    """

    delay: int = 480

    def draw(self, search: Search, first: int, count: int) -> Array:
        samples = _UNIFORM.draw(search, first, count)
        if first + count > self.delay:
            if self not in search.memory:
                search.memory[self] = z_order(positions(search.problem))
            _localize(~search.key, first, self.delay, search.memory[self], samples)
        return samples

    def success(self, search: Search, best: Candidate) -> float:
        success = super().success(search, best)
        if search.problem.dataset.finite_count > _DENSE:
            success = min(success, _RIVALRY)
        easy = (1 - success) ** self.delay < 0.8 * (1 - search.confidence) and search.samples <= self.delay
        return success if easy else success / 2


@kernel
def _localize(key: int, first: int, delay: int, curve: Array, samples: Array) -> None:
    rows, size = len(curve), samples.shape[1]
    least = min(2 * size + 4, rows)
    for number in range(max(first, delay) | 1, first + len(samples), 2):
        stream, sample = scramble(key, number), samples[number - first]
        run = int(least * max(0.5 * rows / least, 1.0) ** uniform(~stream, 0))
        start = min(max(below(~stream, 1, rows) - run // 2, 0), rows - run)
        fill_distinct(stream, run, sample, size)
        for member in range(size):
            sample[member] = curve[start + sample[member]]
