"""A verdict in words."""

from consensac.engine import verdict as causes
from consensac.engine.flats import FLATS
from consensac.engine.submodels import Collapse
from consensac.engine.verdict import Verdict

PLAIN_REASONS = {
    causes.SUPPORTED: "the support is beyond chance",
    causes.UNJUDGED: "the method gives no verdict",
    causes.FADING: "the residuals fade into the outliers' with no end in sight: give a threshold",
}


def reason_for(verdict: Verdict) -> str:
    search = verdict.search
    problem, dataset, model = search.problem, search.problem.dataset, search.problem.dataset.model
    given, needed = search.final_threshold * dataset.unit, verdict.measure * dataset.unit
    tight = f"the threshold of {given:.3g} is far under the noise, which calls for about {needed:.3g}"
    match verdict.cause:
        case causes.TIGHT:
            return tight
        case causes.COLLAPSED if verdict.collapse:
            return _collapse(verdict, verdict.collapse)
        case causes.COINCIDENT:
            return f"the points coincide: {dataset.finite_count} rows count as {problem.count} distinct ones"
        case causes.UNCONFIRMED:
            return f"the {model.name} rests on {search.unconfirmed} rows that no other confirms"
        case causes.UNDETERMINED:
            return model.pitfalls.degenerate.format(verdict.measure)
        case causes.TOO_SIMPLE:
            return model.pitfalls.supermodel[1]
        case causes.TIED:
            count = len(alternatives_of(verdict)) + 1
            return f"{count} clearly different models explain the inliers about equally well{model.pitfalls.ambiguity}"
        case causes.CHANCE if search.best:
            lucky = f"a sample of {model.sample_size} always fits, and it is the best of {search.hypotheses} tries"
            support = f"the best support, {search.best.inliers} of {problem.count}"
            return f"{support}, is what chance gives: {tight if needed else lucky}"
        case causes.TOO_FEW:
            return _too_few(verdict)
        case causes.NOTHING_FOUND:
            return search.failure or f"none of {search.samples} samples gave an admissible {model.name}"
        case causes.UNRESOLVED:
            return f"no more than a sample's rows are within the threshold of {given:.3g}"
    return PLAIN_REASONS[verdict.cause]


def alternatives_of(verdict: Verdict) -> list[object]:
    """The tied models, as the caller gets them."""
    dataset, rival, models = verdict.search.problem.dataset, verdict.tied, []
    while rival:
        models.append(dataset.model.export(rival.parameters, dataset.frame))
        rival = rival.next
    return models


def _collapse(verdict: Verdict, collapse: Collapse) -> str:
    if collapse.submodel:
        return collapse.submodel.reason
    model = verdict.search.problem.dataset.model
    side = model.sides[collapse.side]
    return f"the inliers of `{side.name}` {FLATS[side.span - 1]}, which does not determine the {model.name}"


def _too_few(verdict: Verdict) -> str:
    count, dataset = verdict.search.problem.count, verdict.search.problem.dataset
    name, needed, finite = dataset.model.name, dataset.model.sample_size, dataset.finite_count
    which = "distinct " if count < finite else "finite " if finite < dataset.count else ""
    if count < needed:
        return f"too few rows: the {name} needs more than {needed} {which}rows, not {count}"
    return f"{needed} {which}rows are exactly a minimal sample, so nothing confirms the {name}"
