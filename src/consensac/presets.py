"""Methods by name."""

from consensac.engine.method import Method
from consensac.errors import InputError

PRESETS = {"default": Method()}


def resolve_method(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    if not isinstance(method, str) or method not in PRESETS:
        raise InputError(f"method must be a Method or one of {', '.join(PRESETS)}, not {method!r}")
    return PRESETS[method]
