"""The errors that consensac raises, and the import of optional libraries."""

import importlib
from typing import Any


class InputError(ValueError):
    """A wrong call or an unreadable file. Poor data are not an error: they give a false `Fit`."""


class MissingExtraError(ImportError):
    """A feature needs a library that is not installed."""


def require(module: str, extra: str) -> Any:
    """Import an optional library, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = f'this needs {module}: run pip install ".[{extra}]" in a clone of consensac'
        raise MissingExtraError(message) from error
