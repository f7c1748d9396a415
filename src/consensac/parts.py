"""The parts that a `Method` is made of: the base classes to subclass, and the built-in choices."""

from consensac.degensac import Degensac
from consensac.engine.optimizers.completion import Completion
from consensac.engine.optimizers.least_squares import GoldStandard, InnerRansac, IterativeRefit, SimpleRefit
from consensac.engine.optimizers.narrowing import Narrowing
from consensac.engine.optimizers.polish import RobustPolish
from consensac.engine.optimizers.possible_inliers import PossibleInliers
from consensac.engine.optimizers.sigma_consensus import SigmaConsensus
from consensac.engine.optimizers.trimming import Trimming
from consensac.engine.parts import Candidate, Optimizer, Polish, Sampler, Score, Stopping, Verifier
from consensac.engine.samplers.exhaustive import Exhaustive
from consensac.engine.samplers.multiscale import Multiscale
from consensac.engine.samplers.napsac import Napsac
from consensac.engine.samplers.progressive import Progressive
from consensac.engine.samplers.progressive_napsac import ProgressiveNapsac
from consensac.engine.samplers.uniform import Uniform
from consensac.engine.samplers.weighted import Weighted
from consensac.engine.scores.counting import InlierCount, WidenedQuadratic
from consensac.engine.scores.likelihood import Likelihood, Posterior
from consensac.engine.scores.marginal import Marginal
from consensac.engine.scores.quantile import LeastQuantile
from consensac.engine.scores.truncated import TruncatedQuadratic
from consensac.engine.search import Search
from consensac.engine.stopping_rules import FixedCount, ProgressiveStopping, Thorough
from consensac.engine.verifiers.preemptive import Preemptive
from consensac.engine.verifiers.randomized import BailOut, Pretest, Sprt
from consensac.engine.verifiers.serial import Full
from consensac.engine.verifiers.staged import Staged

__all__ = [
    "BailOut",
    "Candidate",
    "Completion",
    "Degensac",
    "Exhaustive",
    "FixedCount",
    "Full",
    "GoldStandard",
    "InlierCount",
    "InnerRansac",
    "IterativeRefit",
    "LeastQuantile",
    "Likelihood",
    "Marginal",
    "Multiscale",
    "Napsac",
    "Narrowing",
    "Optimizer",
    "Polish",
    "PossibleInliers",
    "Posterior",
    "Preemptive",
    "Pretest",
    "Progressive",
    "ProgressiveNapsac",
    "ProgressiveStopping",
    "RobustPolish",
    "Sampler",
    "Score",
    "Search",
    "SigmaConsensus",
    "SimpleRefit",
    "Sprt",
    "Staged",
    "Stopping",
    "Thorough",
    "Trimming",
    "TruncatedQuadratic",
    "Uniform",
    "Verifier",
    "Weighted",
    "WidenedQuadratic",
]
