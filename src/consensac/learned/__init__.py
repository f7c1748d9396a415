"""Neural-guided sampling: NG-RANSAC and NG-DSAC (Brachmann and Rother, ICCV 2019)."""

import pkgutil
from typing import Any

# Each public name and its module. They load on first use, since only training needs PyTorch.
_EXPORTS = {
    "guide": "guidance.inference",
    "load_guide": "guidance.inference",
    "GuideRecipe": "guidance.recipe",
    "train_guide": "guidance.training",
    "Pair": "guidance.pairs",
    "generate_pair": "guidance.scenes",
    "read_pair": "guidance.folders",
    "DSAC": "dsac",
    "Horizon": "horizon.estimate",
    "find_horizon": "horizon.estimate",
    "train_horizon": "horizon.train",
    "Scene": "scene.locate",
    "locate": "scene.locate",
    "train_scene": "scene.train",
    "generate_scene": "scene.generated",
}

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = pkgutil.resolve_name(f"{__name__}.{_EXPORTS[name]}:{name}")
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
