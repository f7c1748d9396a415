"""The Randomized Hough transform (Xu, Oja and Kultanen 1990), for any model with a minimal solver.

Each random minimal sample casts one vote, for the model that it fits. Parameters cannot be binned as they
are, since many sets of them can mean one model, so a model's cell is given by its residuals at a few fixed
rows. Only the fullest cells are ever compared with all the data.
"""

from typing import Any

import numpy as np

from consensac.api.calls import prepare
from consensac.api.options import Options
from consensac.engine.decision import finish
from consensac.engine.own_model import as_model
from consensac.engine.problem import Hypotheses, Problem
from consensac.engine.search import follow_noise, largest_block, optimize
from consensac.engine.state import Search, begin
from consensac.engine.verdict import Status, judge
from consensac.hough.checks import MEMORY_LIMIT, check_counts, check_memory
from consensac.hough.results import Accumulator, Detections, Peak, ranked_peaks
from consensac.methods.method import Method
from consensac.numerics.routines import routine
from consensac.numerics.words import CoarseTable
from consensac.public import public

FIRST_SAMPLES, MOST_SAMPLES = 2048, 131_072
CELL_SIDES = 2.0 ** -np.arange(1, 9)  # Over the data's spread. The noise is unknown, so all are tried.
PEAKS_PER_SIDE = 4
MOST_PROBES = 6
SHOWN_CELLS = 256
_METHOD = Method()
HASH = np.random.default_rng(0).integers(1, 2**62, MOST_PROBES)


@public
def randomized(
    model: Any,
    *arrays: Any,
    threshold: float | None = None,
    max_samples: int | None = None,
    max_peaks: int | None = None,
    seed: int | np.random.Generator | None = 0,
    memory_limit: float = MEMORY_LIMIT,
) -> Detections[Peak]:
    """Find every instance of a model by voting with random minimal samples, on a sparse accumulator.

    Each peak is refined and judged as `find` would, its voters are removed, and the voting starts again.

    A cell needs two clean samples or more. `accumulator.votes` and `accumulator.axes["model"]` list the 256 fullest
    cells of the first round.

    Args:
        model: anything that `find` takes, and `arrays` its data.
        threshold: the largest residual of a voter. `None` estimates one for each instance.
        max_samples: give up when so many samples have shown no further instance. `None` is 131,072 for a
            built-in model, and your own model's budget.
        max_peaks: stop after so many instances.
        seed: an integer, a `numpy.random.Generator`, or `None` for fresh entropy.
        memory_limit: the most bytes that the votes may take.
    """
    check_counts(max_samples=max_samples, max_peaks=max_peaks)
    options = Options(threshold=threshold, seed=seed)
    dataset, key = as_model(model).load(*arrays), options.key()
    problem = prepare(dataset, options, True, key)
    model = problem.model
    max_samples = max_samples or (MOST_SAMPLES if problem.kind.compiled else model.max_samples)
    bytes_each = 8 * (model.sample_size + 4 * MOST_PROBES)
    check_memory(max_samples * model.formulas.max_solutions, bytes_each, memory_limit, "use fewer max_samples")
    given = 0.0 if threshold is None else float(threshold) / dataset.unit

    models: list[Any] = []
    labels = np.zeros(dataset.count, np.int32)
    shown = None
    samples = min(FIRST_SAMPLES, max_samples)
    while problem.count > model.sample_size and len(models) != max_peaks:
        key += 1
        search = begin(problem, _METHOD.parts_for(None), given, samples, options.confidence, key, np.inf)
        ballot = _Ballot(search, samples)
        _elect(search, ballot)
        accepted = search.best is not None and judge(search, finish(search)).status is Status.OK
        if not models and (accepted or samples == max_samples):
            shown = ballot.accumulator(search)
        if search.best is not None and accepted:
            models.append(model.export(search.best.parameters, dataset.frame))
            near = problem.residuals(search.best.parameters) <= (threshold or search.final_threshold * dataset.unit)
            labels[near & (labels == 0)] = len(models)
            problem = problem.select(
                np.flatnonzero(~(problem.squares(search.best.parameters) <= search.threshold**2)), key
            )
        elif samples == max_samples:
            break
        else:
            samples = min(8 * samples, max_samples)
    empty = Accumulator(np.empty(0, np.int64), {"model": np.empty(0, object)})
    return ranked_peaks(models, arrays[0], labels, shown or empty)


class _Ballot:
    """The votes of one round, counted on grids of several resolutions."""

    def __init__(self, search: Search, samples: int) -> None:
        problem = self.problem = search.problem
        self.samples = search.sampler.draw(search, 0, samples)
        # The rows are shuffled, so the first few are a random choice.
        probes = min(problem.model.freedom + 1, MOST_PROBES, problem.count)
        block = FIRST_SAMPLES if problem.kind.compiled else largest_block(problem)
        places, origins = [], []
        for start in range(0, samples, block):
            hypotheses = problem.solve(self.samples[start : start + block])
            places.append(np.empty((len(hypotheses.origins), probes), np.float32))
            origins.append(start + hypotheses.origins)
            _probe(problem, hypotheses, places[-1])
        self.origins, self.places = np.concatenate(origins), np.concatenate(places)
        self.valid = np.flatnonzero(np.isfinite(self.places).all(axis=1))
        self.places = self.places[self.valid] / problem.dataset.spread
        search.samples, search.hypotheses = samples, len(self.origins)

    def solve_again(self, hypothesis: int) -> np.ndarray | None:
        """Only the votes are kept, since few hypotheses are ever wanted again."""
        origin = self.origins[hypothesis]
        solutions = self.problem.solve(self.samples[origin : origin + 1])
        index = hypothesis - int(self.origins.searchsorted(origin))
        return self.problem.pick(solutions, index) if index < len(solutions.origins) else None

    def fullest(self, side: float, most: int) -> list[tuple[np.ndarray, int]]:
        """The cells with most votes: for each, the hypothesis nearest its voters' middle, and its votes."""
        cells = np.minimum(self.places / side, 1e15).astype(np.int64) @ HASH[: self.places.shape[1]]
        names, votes = np.unique(cells, return_counts=True)
        peaks = []
        for peak in np.argsort(-votes, kind="stable")[:most]:
            members = np.flatnonzero(cells == names[peak])
            offsets = self.places[members] - self.places[members].mean(axis=0)
            typical = self.valid[members[np.abs(offsets).sum(axis=1).argmin()]]
            if (parameters := self.solve_again(int(typical))) is not None:
                peaks.append((parameters, int(votes[peak])))
        return peaks

    def accumulator(self, search: Search) -> Accumulator:
        """The fullest cells, about four thresholds wide."""
        dataset = self.problem.dataset
        peaks = self.fullest(4 * search.threshold / dataset.spread, SHOWN_CELLS)
        models = np.empty(len(peaks), object)
        for index, (parameters, _) in enumerate(peaks):
            models[index] = self.problem.model.export(parameters, dataset.frame)
        return Accumulator(np.array([votes for _, votes in peaks], np.int64), {"model": models})


def _elect(search: Search, ballot: _Ballot) -> None:
    """Refine the peaks on their voters, and leave the best as `search.best`."""
    for side in CELL_SIDES:
        for parameters, votes in ballot.fullest(side, PEAKS_PER_SIDE):
            if votes > 1:
                candidate = search.assess(parameters)
                search.offer(candidate)
                optimize(search, candidate)
    if search.best is not None and search.automatic:
        follow_noise(search)


@routine
def _probe(problem: Problem, hypotheses: Hypotheses, places: CoarseTable) -> None:
    """Each hypothesis's residuals at the first rows."""
    squares, probes = problem.buffer, places.shape[1]
    for index in range(len(places)):
        problem.kind.measure(
            hypotheses.parameters[index], hypotheses.constants, problem.coarse, 0, probes, 1.0, squares
        )
        for probe in range(probes):
            places[index, probe] = np.sqrt(squares[probe])
