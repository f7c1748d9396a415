"""The checks of options that all Hough transforms share."""

from typing import Any

import numpy as np

from consensac.errors import InputError

MEMORY_LIMIT = 2**30


def check_memory(cells: float, bytes_per_cell: int, memory_limit: float, advice: str) -> None:
    """Refuse a grid that would not fit, before anything of its size exists."""
    check_positive(memory_limit=memory_limit)
    needed = cells * bytes_per_cell
    if not needed <= memory_limit:
        raise InputError(
            f"a grid of {cells:.3g} cells needs {needed:.3g} bytes, and memory_limit is {memory_limit:.3g}: "
            f"{advice}, or raise the limit"
        )


def check_positive(**options: Any) -> None:
    """Refuse an option that is given and is not a positive, finite number."""
    for name, value in options.items():
        if value is not None and not (isinstance(value, int | float | np.number) and 0 < value < np.inf):
            raise InputError(f"{name} must be a positive number, not {value!r}")


def check_counts(**options: Any) -> None:
    """Refuse an option that is given and is not a positive whole number."""
    for name, value in options.items():
        if value is not None and not (isinstance(value, int | np.integer) and value > 0):
            raise InputError(f"{name} must be a positive whole number, not {value!r}")
