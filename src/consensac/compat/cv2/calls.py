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
    names, numeric = list(parameters), {name for name, default in defaults.items() if type(default) in (int, float)}

    @functools.cache
    def with_defaults(count: int, keywords: tuple[str, ...]) -> list[str]:
        """Of the arguments that a call of this form gives."""
        try:
            inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))
        except TypeError as complaint:
            raise InputError(str(complaint)) from None
        return [name for name in (*names[:count], *keywords) if name in defaults]

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        try:
            if optional := with_defaults(len(arguments), tuple(keywords)):
                keywords.update(zip(names, arguments))  # noqa: B905 (a keyword would cost more than the rest)
                arguments = ()
                for name in optional:
                    if (value := keywords[name]) is None:
                        del keywords[name]
                    elif name in numeric and not isinstance(value, _NUMBER):
                        raise InputError(f"{name} must be a number, not {value!r}")
            return function(*arguments, **keywords)
        except InputError as error:
            from consensac.compat.cv2.installed import CallError

            raise CallError(str(error)) from None

    return call
