"""The way from a public model's constructor to `camera_choice`, which camera matrices need not import."""

from typing import Any

import numpy as np

from consensac.engine.model import Model

_PLAIN = np.ndarray, type(None)


def chosen(chooser: str, cameras: tuple[Any, ...], options: dict[str, Any]) -> Model | None:
    """None for the plain model, and also where there are no arguments, as in unpickling."""
    plain = cameras and type(cameras[0]) is np.ndarray and (len(cameras) < 2 or type(cameras[1]) in _PLAIN)
    if (plain and not options) or not (cameras or options):
        return None
    from consensac.models import camera_choice

    return getattr(camera_choice, chooser)(*cameras, **options)
