"""Results as JSON."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

FORMAT_VERSION = 1


def fit_record(fit: Any) -> dict[str, Any]:
    """What a `Fit` says, less its values for each row."""
    return {
        "status": str(fit.status),
        "reason": fit.reason,
        "model": fit.model,
        "rows": len(fit.inliers),
        "inliers": int(np.count_nonzero(fit.inliers)),
        "threshold": fit.threshold,
        "sigma": fit.sigma,
        "samples": fit.samples,
        "local_optimizations": fit.local_optimizations,
        "confidence": fit.confidence,
    }


def to_json(record: Mapping[str, Any]) -> str:
    """One line of strict JSON, led by the format's version. NaN and infinity become `null`."""
    return json.dumps(plain({"format_version": FORMAT_VERSION, **record}), allow_nan=False)


def plain(value: Any) -> Any:
    """Arrays as lists and dataclasses as dictionaries, all the way down."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
