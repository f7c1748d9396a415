"""Names that are imported when first used, so that importing a package costs nothing."""

import ast
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def names_from_stub(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, from the relative imports in its `__init__.pyi`."""
    statements = ast.parse(Path(file).with_suffix(".pyi").read_bytes()).body
    homes = {name.name: line.module for line in statements if isinstance(line, ast.ImportFrom) for name in line.names}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"{package}.{homes[name] or name}")
        value = getattr(module, name) if homes[name] else module
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted(homes), sorted(name for name in homes if homes[name])
