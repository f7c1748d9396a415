"""From OpenCV's method flags and `UsacParams` to the keywords of a fit."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from consensac.api.options import Keywords
from consensac.compat.cv2 import flags
from consensac.errors import InputError
from consensac.methods.method import Method

USAC = frozenset(range(flags.USAC_DEFAULT, flags.USAC_MAGSAC + 1))
_RANKED = flags.RHO, flags.USAC_PROSAC  # these take the rows to be sorted, best first
_FINEST, _WIDEST = 1e-12, 1e12  # OpenCV takes a threshold of zero or infinity
_NO_COUNTERPART = "isParallel", "loIterations", "loSampleSize", "neighborsSearch", "final_polisher_iterations"


@dataclass(slots=True)
class UsacParams:
    """OpenCV's class of this name, with its defaults. The functions take either."""

    confidence: float = 0.99
    final_polisher: int = flags.COV_POLISHER
    final_polisher_iterations: int = 3
    isParallel: bool = False
    loIterations: int = 5
    loMethod: int = flags.LOCAL_OPTIM_INNER_LO
    loSampleSize: int = 14
    maxIterations: int = 5000
    neighborsSearch: int = flags.NEIGH_GRID
    randomGeneratorState: int = 0
    sampler: int = flags.SAMPLING_UNIFORM
    score: int = flags.SCORE_METHOD_MSAC
    threshold: float = 1.5


def gives_params(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """Whether a call is of the form that takes `UsacParams`, given the argument in their place if it has one."""
    return "params" in keywords or (bool(arguments) and hasattr(arguments[0], "loMethod"))


def usable_threshold(threshold: float) -> float:
    """Some of OpenCV's functions answer a threshold that is out of range with their default."""
    return 3.0 if threshold <= 0 else threshold


def usable_confidence(confidence: float) -> float:
    """And likewise a confidence."""
    return confidence if 0 < confidence < 1 else 0.99


def or_least_median(flag: int) -> int:
    """For two views, OpenCV answers a flag that names no method by least median."""
    return flag if flag in USAC or flag in (flags.RANSAC, flags.RHO) else flags.LMEDS


def from_flag(flag: int, rows: int, threshold: float, samples: int, confidence: float) -> Keywords:
    keywords: Keywords = {
        "method": _method_for(flag),
        "threshold": None if flag == flags.LMEDS else min(max(abs(threshold), _FINEST), _WIDEST),
        "max_samples": max(samples, 1),
        "confidence": confidence,
    }
    if flag in _RANKED:
        keywords["quality"] = np.arange(rows, 0, -1)
    return keywords


def from_params(params: Any, rows: int) -> Keywords:
    defaults = UsacParams()
    for name in _NO_COUNTERPART:
        if getattr(params, name) != getattr(defaults, name):
            raise InputError(f"UsacParams.{name} cannot be honoured: leave it at {getattr(defaults, name)}")
    method = _method_of_parts(params.sampler, params.score, params.loMethod, params.final_polisher)
    return {
        "method": method,
        "threshold": None if params.score == flags.SCORE_METHOD_LMEDS else params.threshold,
        "max_samples": params.maxIterations,
        "confidence": params.confidence,
        "seed": params.randomGeneratorState,
        "quality": np.arange(rows, 0, -1) if params.sampler == flags.SAMPLING_PROSAC else None,
    }


@cache
def _method_for(flag: int) -> Method:
    if flag == flags.LMEDS:
        return _method_of_parts(score=flags.SCORE_METHOD_LMEDS, optimizer=flags.LOCAL_OPTIM_NULL)
    if flag == flags.USAC_MAGSAC:
        return _method_of_parts(score=flags.SCORE_METHOD_MAGSAC)
    if flag == flags.USAC_PARALLEL:
        raise InputError("USAC_PARALLEL cannot be honoured, since a fit runs on one thread: see find_batch")
    if flag in USAC or flag in (flags.RANSAC, flags.RHO):
        return Method()
    raise InputError(f"method must be RANSAC, LMEDS, RHO or one of the USAC flags, not {flag!r}")


@cache
def _method_of_parts(
    sampler: int = flags.SAMPLING_UNIFORM,
    score: int = flags.SCORE_METHOD_MSAC,
    optimizer: int = flags.LOCAL_OPTIM_INNER_LO,
    polish: int = flags.COV_POLISHER,
) -> Method:
    from consensac import parts  # the usual flags need none of them

    method = Method()
    choices: dict[str, dict[int, dict[str, Any]]] = {
        "sampler": {
            flags.SAMPLING_UNIFORM: {},
            flags.SAMPLING_PROSAC: {},
            flags.SAMPLING_NAPSAC: {"sampler": parts.Napsac()},
            flags.SAMPLING_PROGRESSIVE_NAPSAC: {"sampler": parts.ProgressiveNapsac()},
        },
        "score": {
            flags.SCORE_METHOD_MSAC: {},
            flags.SCORE_METHOD_RANSAC: {"score": parts.InlierCount(), "verifier": parts.Full()},
            flags.SCORE_METHOD_MAGSAC: {"score": parts.Marginal()},
            flags.SCORE_METHOD_LMEDS: {
                "score": parts.LeastQuantile(),
                "verifier": parts.Full(),
                "stopping": parts.Thorough(work=1000),  # on a handful of rows, the one sample needed may be degenerate
            },
        },
        "loMethod": {
            flags.LOCAL_OPTIM_INNER_LO: {},
            flags.LOCAL_OPTIM_NULL: {"optimizer": None},
            flags.LOCAL_OPTIM_INNER_AND_ITER_LO: {"optimizer": parts.InnerRansac(inlier_limit=7)},
            flags.LOCAL_OPTIM_SIGMA: {"optimizer": parts.SigmaConsensus()},
        },
        "final_polisher": {
            flags.COV_POLISHER: {},
            flags.NONE_POLISHER: {"polish": None},
            flags.LSQ_POLISHER: {"polish": parts.RobustPolish(softness=0.0)},
            flags.MAGSAC: {"polish": parts.RobustPolish(softness=4.0)},
        },
    }
    for (name, known), value in zip(choices.items(), (sampler, score, optimizer, polish), strict=True):
        if value not in known:
            raise InputError(f"UsacParams.{name} = {value} cannot be honoured: it must be one of {sorted(known)}")
        method = replace(method, **known[value])
    return method
