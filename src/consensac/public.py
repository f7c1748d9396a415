"""`@public`: what a function that users call shows in `help()`, and says of a misspelt keyword."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Show only names and defaults in `help()`, and answer a misspelt keyword with the nearest one.

    Python would print each `ArrayLike` as a page. Editors and type checkers read the source, and still see the types.
    """
    parameters = inspect.signature(function).parameters.values()
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    names = keyword_names(signature)

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        if keywords and names is not None and not names.issuperset(keywords):
            check_keywords(function.__qualname__, keywords, names)
        return function(*arguments, **keywords)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def keyword_names(signature: inspect.Signature) -> frozenset[str] | None:
    """The names that a call may use, or None if it may use any."""
    parameters = signature.parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return None
    return frozenset(each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))


def check_keywords(called: str, given: Collection[str], names: Collection[str]) -> None:
    """Raise `TypeError`, as Python does, for a keyword that is not one of the names."""
    for keyword in given:
        if keyword not in names:
            raise TypeError(f"{called}() got an unexpected keyword argument {keyword!r}. {_hint(keyword, names)}")


def _hint(keyword: str, names: Collection[str]) -> str:
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in sorted(names)}
    if nearest := get_close_matches(str(keyword).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"It takes {', '.join(sorted(names))}."
