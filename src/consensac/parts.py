"""The parts that a `Method` is made of: the base classes to subclass, and the built-in choices."""

from consensac.engine.optimizers.narrowing import Narrowing
from consensac.engine.optimizers.polish import RobustPolish
from consensac.engine.parts import Candidate, Optimizer, Polish, Sampler, Score, Stopping, Verifier
from consensac.engine.samplers.multiscale import Multiscale
from consensac.engine.samplers.napsac import Napsac
from consensac.engine.samplers.progressive import Progressive
from consensac.engine.samplers.progressive_napsac import ProgressiveNapsac
from consensac.engine.samplers.uniform import Uniform
from consensac.engine.samplers.weighted import Weighted
from consensac.engine.scores.truncated import TruncatedQuadratic
from consensac.engine.search import Search
from consensac.engine.verifiers.staged import Staged

__all__ = [
    "Candidate",
    "Multiscale",
    "Napsac",
    "Narrowing",
    "Optimizer",
    "Polish",
    "Progressive",
    "ProgressiveNapsac",
    "RobustPolish",
    "Sampler",
    "Score",
    "Search",
    "Staged",
    "Stopping",
    "TruncatedQuadratic",
    "Uniform",
    "Verifier",
    "Weighted",
]
