"""Samples from neighbourhoods of every size, for a structure that is small beside the data but dense."""

from dataclasses import dataclass

from consensac.engine.problem import Candidate
from consensac.engine.state import SAMPLER, Sampling, Search
from consensac.engine.z_curve import positions, z_order
from consensac.methods.parts import Sampler, uniform_success
from consensac.methods.samplers.uniform import draw_uniformly, fill_distinct
from consensac.numerics.random import below, scramble, uniform
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Rows, RowTable

# A real scan's surface has rival fits, and few clean samples lead to the best. Beside so many rows, more are cheap.
_DENSE, _RIVALRY = 10_000, 0.03


@routine
def _draw(sampler: Sampling, search: Search, first: int, samples: RowTable) -> None:
    draw_uniformly(sampler, search, first, samples)
    if first + len(samples) > sampler.settings[0]:
        _localize(search, first, int(sampler.settings[0]), samples)


@routine
def _localize(search: Search, first: int, delay: int, samples: RowTable) -> None:
    note, rows, size = search.note(SAMPLER), search.problem.count, samples.shape[1]
    if not len(note.rows):
        note.rows = _curve(search)
    curve, least = note.rows, min(2 * size + 4, rows)
    for number in range(max(first, delay) | 1, first + len(samples), 2):
        stream, sample = scramble(~search.key, number), samples[number - first]
        run = int(least * max(0.5 * rows / least, 1.0) ** uniform(~stream, 0))
        start = min(max(below(~stream, 1, rows) - run // 2, 0), rows - run)
        fill_distinct(stream, run, sample, size)
        for member in range(size):
            sample[member] = curve[start + sample[member]]


@in_python
def _curve(search: Search) -> Rows:
    return z_order(positions(search.problem))


@routine
def _success(sampler: Sampling, search: Search, best: Candidate) -> float:
    success, delay = uniform_success(sampler, search, best), sampler.settings[0]
    if search.problem.dataset.finite_count > _DENSE:
        success = min(success, _RIVALRY)
    easy = (1 - success) ** delay < 0.8 * (1 - search.confidence) and search.samples <= delay
    return success if easy else success / 2


@dataclass(frozen=True)
class Multiscale(Sampler):
    """NAPSAC-style local sampling at every scale. This variant is consensac's own.

    Every other sample is uniform. The rest come from a neighbourhood of log-uniform size.

    The first `delay` samples are all uniform, so that an easy problem never pays for sorting the rows.
    Only uniform samples count toward the confidence, since the best structure need not be a compact one.
    """

    delay: int = 480
    routines = {"draw": _draw, "success": _success}

    def routine_settings(self) -> tuple[float, ...]:
        return (self.delay,)
