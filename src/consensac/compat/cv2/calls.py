"""How OpenCV's Python functions take their arguments, and refuse them."""

import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, TypeVar

from consensac.errors import InputError

Result = TypeVar("Result")

_NUMBER = int, float, numbers.Real  # the abstract class alone is slow to test


def overload(function: Callable[..., Result]) -> Callable[..., Result]:
    """One form of an OpenCV function: None stands for an argument's default, and a wrong call raises `cv2.error`."""
    parameters = inspect.signature(function).parameters
    defaults = {name: each.default for name, each in parameters.items() if each.default not in (None, each.empty)}
    required = {name for name, each in parameters.items() if each.default is each.empty}

    def by_name(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(parameters, arguments, strict=False), **keywords)
        if len(given) < len(arguments) + len(keywords) or not required <= given.keys() <= parameters.keys():
            try:
                inspect.signature(function).bind(*arguments, **keywords)
            except TypeError as complaint:
                raise InputError(str(complaint)) from None
        for name in given.keys() & defaults.keys():
            if given[name] is None:
                del given[name]
            elif type(defaults[name]) in (int, float) and not isinstance(given[name], _NUMBER):
                raise InputError(f"{name} must be a number, not {given[name]!r}")
        return given

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        try:
            return function(**by_name(arguments, keywords))
        except InputError as error:
            from consensac.compat.cv2.installed import CallError

            raise CallError(str(error)) from None

    return call
