"""A method: one choice for each part of the engine."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

from consensac.engine.search import LARGER
from consensac.engine.state import Parts
from consensac.errors import InputError
from consensac.methods import bridge
from consensac.methods.optimizers.narrowing import Narrowing
from consensac.methods.parts import Optimizer, Part, Polish, Sampler, Score, Stopping, Verifier
from consensac.methods.polishes.m_estimation import RobustPolish
from consensac.methods.samplers.guided import Weighted
from consensac.methods.samplers.multiscale import Multiscale
from consensac.methods.samplers.prosac import Progressive
from consensac.methods.samplers.uniform import Uniform
from consensac.methods.scores.msac import TruncatedQuadratic, WidenedQuadratic
from consensac.methods.verifiers.staged import Staged

_SAMPLERS = {
    sampler.guide: sampler
    for sampler in (Uniform(), Progressive(2_000_000, explore=8, trust=LARGER), Weighted(most_success=0.03))
}


@dataclass(frozen=True, kw_only=True)
class Method:
    """The parts of a search. `Method()` is the default method; name only what you want to change.

    sampler
        None chooses by the call: PROSAC for `quality`, weighted for `sampling_weights`, else the model's choice.
    score, verifier, optimizer, stopping, polish
        See `consensac.parts`. The optimizer and the polish may be None.
    prune
        Search without repeated rows and points with many matches, and on a subset of a large input.
        Repeats are always left out if the threshold is automatic.
    repair
        Let the best model's rivals replace it, and search past a submodel that holds it, as DEGENSAC does.
    verdict
        Refuse support that chance explains, and report degenerate data.
    """

    sampler: Sampler | None = None
    score: Score = TruncatedQuadratic()
    verifier: Verifier = Staged()
    optimizer: Optimizer | None = Narrowing()
    stopping: Stopping = Stopping()
    polish: Polish | None = RobustPolish()
    prune: bool = True
    repair: bool = True
    verdict: bool = True

    def __post_init__(self) -> None:
        kinds = {
            "sampler": Sampler | None, "score": Score, "verifier": Verifier,
            "optimizer": Optimizer | None, "stopping": Stopping, "polish": Polish | None,
        }  # fmt: skip
        for name, kind in kinds.items():
            if not isinstance(getattr(self, name), kind):  # type: ignore[arg-type]
                raise InputError(f"{name} must be a consensac.parts.{name.title()}, not {getattr(self, name)!r}")

    @cached_property
    def parts(self) -> list[Part]:
        return [part for part in vars(self).values() if isinstance(part, Part)]

    def parts_for(self, guide: str | None, local: bool = False, delay: int = Multiscale.delay) -> Parts:
        """The method as the engine holds it, for a call that gave this keyword, and a model that may be `local`.

        Such a model's own choice of sampler starts after a delay.
        """
        if parts := self._records.get(key := (guide, local, delay)):
            return parts
        sampler = self.sampler or (Multiscale(delay) if local and not guide else _SAMPLERS[guide])
        if sampler.guide != guide:
            complaint = f"would ignore {guide}" if guide else f"needs {sampler.guide}"
            raise InputError(f"this method's sampler, {type(sampler).__name__}, {complaint}")
        parts = self._with_sampler(sampler)
        parts.quick, parts.thorough = _inner_parts(local)
        return self._records.setdefault(key, parts)

    @cached_property
    def _records(self) -> dict[Any, Parts]:
        return {}

    def _with_sampler(self, sampler: Sampler) -> Parts:
        score, optimizer = self.score, self.optimizer
        checks = any(type(part).check is not Part.check for part in self.parts)
        return Parts(
            self.prune, self.repair, self.verdict, method=self, sampler=sampler.slots, score=score.slots,
            verifier=self.verifier.slots, optimizer=optimizer and optimizer.slots, stopping=self.stopping.slots,
            polish=self.polish and self.polish.slots, block=self.verifier.block,
            delay=optimizer.delay if optimizer else 0,
            in_python=any(part.slots.in_python for part in (*self.parts, sampler)) or checks,
            uniform=type(sampler) is Uniform, truncated=type(score) is TruncatedQuadratic,
            width=score.width if isinstance(score, WidenedQuadratic) else 1.0,
            check=bridge.check if checks else None,
        )  # fmt: skip

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@cache
def _inner_parts(local: bool) -> tuple[Parts, Parts]:
    quick = Method(verifier=Staged(starts=1, share=1.0), optimizer=None)
    return quick._with_sampler(Uniform()), Method()._with_sampler(Multiscale(delay=0) if local else Uniform())
