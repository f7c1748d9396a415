"""The decorators that compile a function: `kernel`, `callback` and `inline`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from consensac.numerics.cache import keep_on_disk

Kernel = Any  # a compiled function; Numba's dispatchers carry no static types

# Fused multiply-add is the one fast-math licence that leaves NaN, infinity and the order of sums alone.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any] | None = None, *, allocates: bool = False, reorders: bool = False) -> Kernel:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    A kernel skips reference counting, and so can neither create nor return an array, unless it
    `allocates`. One that `reorders` may regroup its sums, which lets plain reductions vectorize.
    """
    if function is None:
        return partial(kernel, allocates=allocates, reorders=reorders)
    options = _OPTIONS | ({"fastmath": {"contract", "reassoc", "nsz"}} if reorders else {})
    return _cached(function, nogil=True, _nrt=allocates, **options)


def callback(function: Callable[..., Any]) -> Kernel:
    """Compile a function that kernels call by its address (see `calls`). It is cached on disk."""
    return _cached(function, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)


def inline(function: Callable[..., Any]) -> Kernel:
    """Compile a helper into the kernels that call it. Python cannot call it, and it returns no array."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def _cached(function: Callable[..., Any], **options: Any) -> Kernel:
    compiled = numba.njit(**options)(function)
    keep_on_disk(compiled)
    return compiled
