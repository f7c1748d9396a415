"""A Griffe extension: the reference shows the public names, and docstrings that were written for `help()`."""

import importlib
import re
from typing import Any

import griffe

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
DEFINITION = re.compile(r"^(\w.*[\w)])\n    (?=\S)", re.MULTILINE)
CALL_FORMS = re.compile(r"(?<=\n\n)[a-z]+[A-Z]\w*\(.*(?:\n.+)*")  # of the OpenCV functions
STUB_NOTE = re.compile(r"\s[^.\n]*`__init__\.pyi`\.")  # for readers of the source


class Reference(griffe.Extension):
    def on_module(self, *, mod: griffe.Module, **_: Any) -> None:
        # A lazy package makes its `__all__` at run time, where Griffe does not look.
        if "lazy_loader" in mod.imports:
            mod.exports = list(importlib.import_module(mod.path).__all__)

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = EXAMPLE.sub(r"```pycon\n\g<0>\n```", STUB_NOTE.sub("", obj.docstring.value))
            text = CALL_FORMS.sub(r"```python\n\g<0>\n```", text)
            obj.docstring.value = DEFINITION.sub(r"\n`\1`\n:   ", text)
