"""A disk cache for kernels that is never stale, and that many processes can fill at once.

Numba's own cache watches only a kernel's file, misses closures, and keeps an index that processes
race to rewrite. Here each compiled signature is one file, named by a digest of all the source behind it.
This rests on private parts of Numba, so they are reached only through `_guarded`.
"""

import importlib
import pickle
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from consensac.numerics.cache_files import SUFFIX, read_entry, write_entry
from consensac.numerics.digest import digest_of, interface_of, recipe_of

_usable = True


def keep_on_disk(dispatcher: Any) -> None:
    """Give a compiled function the cache."""
    _guarded(_attach, dispatcher)


def _guarded(step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Take a step that a fit can do without. If it fails, the kernel is only compiled again."""
    global _usable
    try:
        return step(*arguments, **keywords) if _usable else None
    except OSError:  # no writable folder, a full disk, or a function with no source file
        return None
    except Exception as error:
        _usable = False
        message = f"consensac cannot cache kernels with Numba {numba.__version__}, so each run compiles them: {error!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return None


def _attach(dispatcher: Any) -> None:
    function = dispatcher.py_func
    if function.__closure__:
        # Machine code is linked by name, and closures of one function would otherwise share theirs.
        function.__qualname__ += f"_{recipe_of(function).digest}"
    dispatcher._cache = _KernelCache(function, dispatcher._cache)


class _KernelCache:
    """Stands in for a dispatcher's idle cache, which still answers whatever else Numba asks."""

    def __init__(self, function: Callable[..., Any], idle: Any) -> None:
        self._function, self._idle = function, idle

    def __getattr__(self, name: str) -> Any:
        return getattr(self._idle, name)

    def load_overload(self, *arguments: Any, **keywords: Any) -> Any:
        compiled = _guarded(self._load, *arguments, **keywords)
        if compiled is None and _usable:
            _announce_compiling()
        return compiled

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        _guarded(self._save, *arguments, **keywords)

    def _load(self, signature: Any, context: Any) -> Any:
        # Numba would load all that it needs to compile, and SciPy with it. Machine code needs only the runtime.
        importlib.import_module("numba.core.runtime").rtsys.initialize(context)
        entry = _Entry(self._function, signature, context.codegen())
        if numba.config.DEBUG_CACHE:
            print(f"[cache] looking for {entry.path}")
        code = read_entry(entry.path)
        return None if code is None else entry.packer.rebuild(context, pickle.loads(code))

    def _save(self, signature: Any, compiled: Any) -> None:
        entry = _Entry(self._function, signature, compiled.codegen)
        if entry.packer.check_cachable(compiled):
            code = numba.core.serialize.dumps(entry.packer.reduce(compiled))
            write_entry(entry.path, code, entry.recipe.sources, entry.platform)


class _Entry:
    """Where one compiled signature is kept. Numba chooses the folder and packs the machine code."""

    def __init__(self, function: Callable[..., Any], signature: Any, codegen: Any) -> None:
        try:
            self.packer = importlib.import_module("numba.core.caching").CompileResultCacheImpl(function)
        except RuntimeError as error:
            raise OSError("no folder for the cache can be written to") from error
        self.recipe = recipe_of(function)
        self.platform = digest_of(codegen.magic_tuple(), sys.version, numba.__version__)
        arguments, result = numba.core.sigutils.normalize_signature(signature)
        records = [interface_of(kind.record) for kind in (*arguments, result) if hasattr(kind, "record")]
        digest = digest_of(self.recipe.digest, self.platform, arguments, result, records, numba.config.BOUNDSCHECK)
        self.path = Path(self.packer.locator.get_cache_path(), f"{function.__name__.strip('<>')}-{digest}{SUFFIX}")


@cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("consensac: compiling for this machine; later runs start at once", file=sys.stderr)
