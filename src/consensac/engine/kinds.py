"""From a `Model` to the `Kind` by which compiled code reaches it."""

import threading
from typing import Any

from consensac.engine import normal_equations, operations, own_operations
from consensac.engine.callbacks import callbacks_for
from consensac.engine.chi import threshold_from_sigma
from consensac.engine.dataset import Nature
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model
from consensac.engine.own_model import Adapter
from consensac.engine.problem import Collapsible, Kind, Problem

COVERAGE = 0.999  # the share of Gaussian inliers that the automatic threshold keeps
# Where there is no structure, the best model's residuals scatter about this far, over the data's spread.
_NULL_RADII = {
    Nature.POINTS: 0.85,  # a circle or a sphere through the middle of a box of points comes no closer
    Nature.MATCHES: 1.2,  # a wrong match lands anywhere among the points
    Nature.RESPONSES: 1.7,  # a Gaussian response that the model does not predict is as wide
    Nature.OTHER: 1.7,
}
_EPIPOLAR_NULL = 0.4  # real wrong matches keep to like parts of both images, and one line can run through those
# A block's samples, residuals and steps of elimination bound the wait for Ctrl-C and for the time limit.
_BLOCK, _BLOCK_RESIDUALS, _BLOCK_STEPS = 1024, 10**7, 10**8
_OWN_BLOCK, _BATCHED_BLOCK, _OWN_RESIDUALS = 32, 512, 300_000

_BLANK = Problem(
    solve=operations.solve, pick=operations.pick, measure=operations.measure, fit=normal_equations.fit,
    measure_finely=operations.measure_finely, refine=operations.refine, minimize=operations.minimize,
    leverages=operations.leverages, apart=operations.apart,
)  # fmt: skip

_Key = tuple[type, Formulas, bool]
_KNOWN: dict[_Key, Kind] = {}
_MAKING = threading.Lock()


def kind_of(model: Model, weighted: bool = False) -> Kind:
    """Where the rows are `weighted`, the table has one more column, which multiplies each residual."""
    if kind := _KNOWN.get((type(model), model.formulas, weighted)):
        return kind
    made: dict[_Key, Kind] = {}  # kinds lead to one another, and no other thread may see a half-made one
    with _MAKING:
        kind = _make(model, weighted, made)
        _KNOWN.update(made)
    return kind


def _make(model: Model, weighted: bool, made: dict[_Key, Kind]) -> Kind:
    if known := _KNOWN.get(key := (type(model), model.formulas, weighted)) or made.get(key):
        return known
    kind, pitfalls = _with_facts(model), model.pitfalls
    if isinstance(model, Adapter):
        kind.blank, kind.measure, kind.block_residuals = own_operations.BLANK, own_operations.LOOK_UP, _OWN_RESIDUALS
        kind.largest_block = _BATCHED_BLOCK if model.batched else _OWN_BLOCK
    else:
        made[key] = kind
        _fill_formulas(kind, model.formulas, weighted)
    kind.orient, kind.rivals, kind.degeneracy = pitfalls.orient, pitfalls.rivals, pitfalls.degeneracy
    for simpler, free, reason, completion, constants in reversed(pitfalls.submodels):
        kind.submodel = Collapsible(
            free, kind=_make(simpler, weighted, made), completion=completion and _make(completion, weighted, made),
            next=kind.submodel, constants=constants, reason=reason,
        )  # fmt: skip
    if pitfalls.supermodel:
        kind.supermodel = _make(pitfalls.supermodel[0], weighted, made)
    return kind


def _with_facts(model: Model) -> Any:
    formulas, size, dimension, nature = model.formulas, model.sample_size, model.residual_dimension, model.nature
    epipolar = nature is Nature.MATCHES and dimension == 1
    return Kind(
        sample_size=size, freedom=model.freedom, dimension=dimension, columns=formulas.columns, size=formulas.size,
        step_size=formulas.step_size, max_solutions=formulas.max_solutions, model=model,
        matched=nature is Nature.MATCHES, local=nature is Nature.POINTS, bounded=nature is not Nature.RESPONSES,
        epipolar=epipolar, null_radius=_EPIPOLAR_NULL if epipolar else _NULL_RADII[nature],
        quantile=threshold_from_sigma(1, dimension, COVERAGE) ** 2,
        largest_block=min(_BLOCK, max(_BLOCK_STEPS // size**3, 8)),
        block_residuals=min(_BLOCK_RESIDUALS, _BLOCK_STEPS // size),
    )  # fmt: skip


def _fill_formulas(kind: Any, formulas: Formulas, weighted: bool) -> None:
    kind.blank, kind.compiled, kind.linear = _BLANK, True, bool(formulas.equations) and not weighted
    for name, callback in vars(callbacks_for(formulas, weighted)).items():
        setattr(kind, name, callback)
    kind.regroup, (symmetric, kind.prefers_symmetric) = formulas.regroup, formulas.symmetric or (formulas, None)
    kind.linearize_symmetric = callbacks_for(symmetric, weighted).linearize
