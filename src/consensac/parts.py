"""The parts that a `Method` is made of: the base classes to subclass, and the built-in choices."""

from consensac.engine.problem import Candidate
from consensac.engine.state import Search
from consensac.methods.optimizers.cov_ransac import PossibleInliers
from consensac.methods.optimizers.degensac import Degensac
from consensac.methods.optimizers.lo_ransac import GoldStandard, InnerRansac, IterativeRefit, SimpleRefit
from consensac.methods.optimizers.narrowing import Narrowing
from consensac.methods.optimizers.sigma_consensus import SigmaConsensus
from consensac.methods.parts import Optimizer, Polish, Sampler, Score, Stopping, Verifier
from consensac.methods.polishes.m_estimation import RobustPolish
from consensac.methods.polishes.qdegsac import Completion
from consensac.methods.polishes.trimming import Trimming
from consensac.methods.samplers.exhaustive import Exhaustive
from consensac.methods.samplers.guided import Weighted
from consensac.methods.samplers.multiscale import Multiscale
from consensac.methods.samplers.napsac import Napsac
from consensac.methods.samplers.progressive_napsac import ProgressiveNapsac
from consensac.methods.samplers.prosac import Progressive
from consensac.methods.samplers.uniform import Uniform
from consensac.methods.scores.lmeds import LeastQuantile
from consensac.methods.scores.magsac import Marginal
from consensac.methods.scores.mlesac import Likelihood, Posterior
from consensac.methods.scores.msac import TruncatedQuadratic, WidenedQuadratic
from consensac.methods.scores.ransac import InlierCount
from consensac.methods.stopping import FixedCount, ProgressiveStopping, Thorough
from consensac.methods.verifiers.preemptive import Preemptive
from consensac.methods.verifiers.randomized import BailOut, Pretest, Sprt
from consensac.methods.verifiers.serial import Full
from consensac.methods.verifiers.staged import Staged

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
