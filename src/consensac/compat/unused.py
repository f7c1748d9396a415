"""Settings that only steer another library's own search or optimizer, and have no counterpart here."""

import warnings
from collections.abc import Iterable


def warn_unused(names: Iterable[str], library: str) -> None:
    """Code that sets them must keep running, but not believe that they act."""
    if listed := ", ".join(sorted(names)):
        message = f"consensac does not use {library}'s {listed}: it chooses its own loss, and when to stop"
        warnings.warn(message, stacklevel=4)
