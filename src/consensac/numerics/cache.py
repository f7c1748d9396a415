"""A disk cache for kernels that is never stale, and that many processes can fill at once.

Numba's own cache watches only a kernel's file, misses closures, and keeps an index that processes
race to rewrite. Here each compiled signature is one file, named by a digest of all the source behind it.
"""

import contextlib
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

import numba
from numba.core import caching

# These define operators and types that kernels use without naming them.
_IMPLICIT_SOURCES = [str(Path(__file__).with_name(name)) for name in ("kernel.py", "lanes.py", "cache.py")]


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        if function.__closure__:
            # Machine code is linked by name, and closures of one function would otherwise share theirs.
            function.__qualname__ += f"_{_digest(function)}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # With no writable folder, or a damaged file, the kernel is compiled again.
        with contextlib.suppress(Exception):
            store = _Store(self._function, signature, context.codegen())
            if (compiled := store.load_overload(signature, context)) is not None:
                return compiled
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, RuntimeError):
            store = _Store(self._function, signature, compiled.codegen)
            store.flush()  # whatever was there did not load
            store.save_overload(signature, compiled)


class _Store(caching.FunctionCache):
    """Numba's choice of folder and its file format, for a single entry."""

    def __init__(self, function: Callable[..., Any], signature: Any, codegen: Any) -> None:
        super().__init__(function)
        arguments, _ = numba.core.sigutils.normalize_signature(signature)
        facts = (arguments, codegen.magic_tuple(), sys.version, numba.__version__, numba.config.BOUNDSCHECK)
        digest = _digest(function, facts)
        name = f"{function.__name__}-{digest}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, source_stamp=digest)

    def _index_key(self, signature: Any, codegen: Any) -> int:
        return 0


def _digest(function: Callable[..., Any], facts: Any = None) -> str:
    return hashlib.sha256(repr((facts, sorted(_ingredients(function, set())))).encode()).hexdigest()[:20]


def _ingredients(function: Any, seen: set[Any]) -> Iterator[str]:
    """The source files and constants that a function's machine code depends on."""
    seen.add(function)
    yield function.__qualname__
    yield from map(_file_digest, [inspect.getfile(function), *_IMPLICIT_SOURCES])
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    values = {name: function.__globals__.get(name) for name in _names(function.__code__)}
    for module in list(filter(inspect.ismodule, values.values())):
        values |= {f"{module.__name__}.{name}": vars(module).get(name) for name in _names(function.__code__)}
    for name, value in (values | dict(zip(function.__code__.co_freevars, cells, strict=True))).items():
        helper = getattr(value, "py_func", None) or getattr(value, "_defn", None)
        if inspect.isfunction(helper):
            if helper not in seen:
                yield from _ingredients(helper, seen)
        elif isinstance(value, int | float | tuple):
            yield f"{name}={value!r}"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("consensac: compiling for this machine; later runs start at once", file=sys.stderr)
