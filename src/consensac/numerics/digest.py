"""What a kernel's machine code depends on: source files, constants and the signatures that it calls by."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numba
import numpy as np

# These shape the machine code, or its file, without a kernel naming them.
_IMPLICIT = "kernel", "lanes", "stack", "cache", "cache_files", "calls", "words", "routines", "records", "arena"
_IMPLICIT_SOURCES = [str(Path(__file__).with_name(f"{name}.py")) for name in _IMPLICIT]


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
        elif isinstance(value, int | float | str | tuple | numba.types.Type | numba.core.typing.Signature):
            yield f"{name}={value!r}"
        elif isinstance(value, np.ndarray):
            yield f"{name}={value.tolist()!r}"
        elif inspect.isclass(value) or hasattr(value, "interface"):
            yield f"{name}={interface_of(value)}"


@cache
def interface_of(value: Any) -> str:
    """A digest of what compiled code can see of a routine or a record, and of every record that this leads to."""
    facts, waiting, seen = [], [value], set()
    while waiting:
        if hasattr(value := waiting.pop(), "interface") and value not in seen:
            seen.add(value)
            text, kinds = value.interface()
            facts.append(text)
            waiting += [kind.record for kind in kinds if hasattr(kind, "record")]
    return digest_of(sorted(facts))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
