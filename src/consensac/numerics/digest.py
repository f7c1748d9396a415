"""What a kernel's machine code depends on: source files, constants and the signatures that it calls by."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numba

# These shape the machine code, or its file, without a kernel naming them.
_IMPLICIT_SOURCES = [
    str(Path(__file__).with_name(f"{name}.py")) for name in ("kernel", "lanes", "stack", "cache", "cache_files")
]


class Recipe(NamedTuple):
    digest: str
    sources: dict[str, str]  # each file's own digest, by its path


def recipe_of(function: Callable[..., Any]) -> Recipe:
    seen: set[Any] = set()
    ingredients = sorted(_ingredients(function, seen))
    sources = {path: file_digest(path) for path in [*map(inspect.getfile, seen), *_IMPLICIT_SOURCES]}
    return Recipe(digest_of(ingredients, sorted(sources.values())), sources)


def digest_of(*facts: Any) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


@cache
def file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _ingredients(function: Any, seen: set[Any]) -> Iterator[str]:
    """The helpers and constants that a function reaches, each under the names that lead to it."""
    seen.add(function)
    yield f"{function.__qualname__} in {file_digest(inspect.getfile(function))}"
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    values = {name: function.__globals__.get(name) for name in _names(function.__code__)}
    for module in list(filter(inspect.ismodule, values.values())):
        values |= {f"{module.__name__}.{name}": vars(module).get(name) for name in _names(function.__code__)}
    for name, value in (values | dict(zip(function.__code__.co_freevars, cells, strict=True))).items():
        helper = value._defn if isinstance(value, numba.core.extending._Intrinsic) else getattr(value, "py_func", None)
        if inspect.isfunction(helper):
            if helper not in seen:
                yield from (f"{name}.{ingredient}" for ingredient in _ingredients(helper, seen))
        elif isinstance(value, int | float | tuple | numba.types.Type | numba.core.typing.Signature):
            yield f"{name}={value!r}"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
