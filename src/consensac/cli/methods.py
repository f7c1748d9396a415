"""`consensac methods`."""

import dataclasses
from typing import Any


def methods() -> None:
    """List the named methods, with their papers and their parts."""
    from consensac.api.presets import presets

    for name, (method, paper) in presets().items():
        print(f"{name:12}{paper or 'What runs where no method is named'}")
        print(f"{'':12}{', '.join(_describe(part) for part in method.parts)}")


def _describe(part: Any) -> str:
    """A part's class, with the settings that differ from its defaults."""
    fields = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    changed = [f"{field.name}={value}" for field in fields if (value := getattr(part, field.name)) != field.default]
    return type(part).__name__ + (f"({', '.join(changed)})" if changed else "")
