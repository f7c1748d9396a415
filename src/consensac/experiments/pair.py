"""One problem of a comparison."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from consensac.engine.arrays import as_column, as_numbers
from consensac.errors import InputError
from consensac.methods.method import Method

THUMBNAIL_HEIGHT = 200
LEAST_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Pair:
    """Two images' matches, or any other rows that a model is fitted to.

    arrays, held_out
        What `find` takes after the model, such as `(x1, x2)`; and true rows like them, on which errors are measured.
    threshold
        A plain distance. None lets each run estimate its own.
    ratio, max_ratio
        Lowe's ratio of each row, and the cut that a row's ratio must be under. None takes every row.
    model
        Its own model, where pairs differ in their cameras.
    images, file
        The photographs, for thumbnails, and the file that the rows came from. No report overwrites them.
    """

    name: str
    arrays: tuple[Any, ...] = field(repr=False)
    held_out: tuple[Any, ...] | None = field(default=None, repr=False)
    threshold: float | None = None
    ratio: Any = field(default=None, repr=False)
    max_ratio: float | None = None
    model: Any = None
    images: tuple[Path, ...] = ()
    file: Path | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise InputError(f"a pair's name must be text, not {self.name!r}")
        arrays = self._checked("arrays", self.arrays)
        object.__setattr__(self, "arrays", arrays)
        if self.held_out is not None:
            held_out = self._checked("held_out", self.held_out)
            if [array.shape[1:] for array in held_out] != [array.shape[1:] for array in arrays]:
                raise InputError(f"{self.name}: the held-out rows must have the same arrays and columns as the others")
            if not (len(held_out[0]) and all(np.isfinite(array).all() for array in held_out)):
                raise InputError(f"{self.name}: the held-out rows must be finite, and at least one")
            object.__setattr__(self, "held_out", held_out)
        if self.threshold is not None and not 0 < self.threshold < math.inf:
            raise InputError(f"{self.name}: the threshold must be finite and above zero, not {self.threshold}")
        if self.ratio is not None:
            object.__setattr__(self, "ratio", as_column(self.ratio, f"{self.name}: ratio", self.rows))
        if self.max_ratio is not None and not 0 < self.max_ratio <= 1:
            raise InputError(f"a ratio cut must be above 0 and at most 1, not {self.max_ratio}")
        if self.max_ratio is not None and self.ratio is None:
            raise InputError(f"{self.name}: a ratio cut needs each match's ratio, in a column or array named ratio")

    @property
    def rows(self) -> int:
        return len(self.arrays[0])

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.file, *self.images) if path]

    @property
    def kept_rows(self) -> np.ndarray:
        """The indices of the rows that pass the ratio cut."""
        return np.arange(self.rows) if self.max_ratio is None else np.flatnonzero(self.ratio < self.max_ratio)

    def cut(self) -> Self:
        """The pair without the rows that fail the ratio cut."""
        if self.max_ratio is None:
            return self
        kept = self.kept_rows
        return replace(self, arrays=tuple(array[kept] for array in self.arrays), ratio=self.ratio[kept])

    def guidance(self, method: Method) -> dict[str, Any]:
        """The keyword that the method's sampler needs, if any, made from the ratio."""
        keyword = method.sampler.guide if method.sampler else None
        if keyword is None:
            return {}
        if self.ratio is None:
            raise InputError(
                f"{self.name}: a guided sampler needs each match's ratio, in a column or array named ratio"
            )
        return {keyword: -self.ratio if keyword == "quality" else np.fmax(1 - self.ratio, LEAST_WEIGHT)}

    @cached_property
    def thumbnails(self) -> list[bytes]:
        """Each image, small, as a JPEG file."""
        return [_thumbnail(path) for path in self.images]

    def _checked(self, field_name: str, given: Any) -> tuple[np.ndarray, ...]:
        if not isinstance(given, tuple | list) or not given:
            raise InputError(f"{self.name}: {field_name} must be a tuple of arrays, such as (x1, x2)")
        arrays = tuple(as_numbers(array, f"{self.name}: {field_name}") for array in given)
        if len({array.shape[:1] for array in arrays}) > 1 or not arrays[0].ndim:
            shapes = " and ".join(str(array.shape) for array in arrays)
            raise InputError(f"{self.name}: {field_name} must have equally many rows, but the shapes are {shapes}")
        return arrays


def _thumbnail(path: Path) -> bytes:
    from consensac.io.images import cv2, read_image

    image = read_image(path)
    height, width = image.shape[:2]
    scale = min(1.0, THUMBNAIL_HEIGHT / height, 3 * THUMBNAIL_HEIGHT / width)
    small = cv2.resize(image, (math.ceil(scale * width), math.ceil(scale * height)), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
