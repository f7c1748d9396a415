"""A method: one choice for each part of the engine."""

from dataclasses import dataclass
from functools import cached_property

from consensac.errors import InputError
from consensac.methods.optimizers.narrowing import Narrowing
from consensac.methods.parts import Optimizer, Part, Polish, Sampler, Score, Stopping, Verifier
from consensac.methods.polishes.m_estimation import RobustPolish
from consensac.methods.samplers.guided import Weighted
from consensac.methods.samplers.prosac import Progressive
from consensac.methods.samplers.uniform import Uniform
from consensac.methods.scores.msac import TruncatedQuadratic
from consensac.methods.verifiers.staged import Staged

_SAMPLERS = {
    sampler.guide: sampler for sampler in (Uniform(), Progressive(2_000_000, explore=8), Weighted(most_success=0.03))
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

    def sampler_for(self, guide: str | None, unguided: Sampler | None = None) -> Sampler:
        """The sampler for a call that gave this keyword. For one that gave none, the model may prefer its own."""
        sampler = self.sampler or (None if guide else unguided) or _SAMPLERS[guide]
        if sampler.guide != guide:
            name = type(sampler).__name__
            complaint = f"would ignore {guide}" if guide else f"needs {sampler.guide}"
            raise InputError(f"this method's sampler, {name}, {complaint}")
        return sampler
