"""The real OpenCV, if there is one. It is slow to import, so this module is imported only when needed."""

import importlib
from typing import Any

from consensac.errors import InputError

opencv: Any
try:
    opencv = importlib.import_module("cv2")
except ModuleNotFoundError:
    opencv = None

error: Any = opencv.error if opencv else InputError


class CallError(*dict.fromkeys([InputError, error])):  # type: ignore[misc]
    """A wrong call, which `except cv2.error` and `except InputError` both catch."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.msg = self.err = message  # OpenCV keeps those of its last error on the class
