"""What `consensac fit` was asked for, checked before any file is read."""

import difflib
import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import consensac
from consensac.cli.model_table import MODELS, Entry
from consensac.errors import InputError
from consensac.io.reading import read_table

SHARED_KEYWORDS = ("threshold", "method", "confidence", "max_samples", "time_limit", "seed")
INSTANCE_KEYWORDS = ("min_inliers", "max_instances")


@dataclass(frozen=True)
class Request:
    """The command's arguments as typed. `None` leaves a choice to the library."""

    model: str
    files: list[str] | None = None
    multiple: bool = False
    min_inliers: int | None = None
    max_instances: int | None = None
    json: bool = False
    inliers: Path | None = None
    labels: Path | None = None
    plot: Path | None = None
    columns: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    threshold: float | None = None
    sigma: str | None = None
    quality: str | None = None
    ratio: str | None = None
    weights: str | None = None
    guided: bool = False
    network: Path | None = None
    method: str | None = None
    confidence: float | None = None
    max_samples: int | None = None
    time_limit: float | None = None
    seed: int | None = None
    K: str | None = None
    K2: str | None = None
    distortion: str | None = None
    distortion2: str | None = None
    camera: str | None = None
    camera2: str | None = None
    unknown_focal: bool = False
    principal_point: str | None = None
    normal: str | None = None
    ground: str | None = None
    parallel_to: str | None = None
    max_angle: float | None = None
    radius_range: str | None = None
    normals: str | None = None
    degree: int | None = None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            close = difflib.get_close_matches(self.model.lower(), MODELS, n=1)
            advice = f"did you mean {close[0]}?" if close else f"the models are {', '.join(MODELS)}"
            raise InputError(f"there is no model {self.model!r}; {advice}")
        for option in {option for entry in MODELS.values() for option in entry.options}:
            if self._given(option) and option not in self.entry.options:
                takers = ", ".join(name for name, entry in MODELS.items() if option in entry.options)
                raise InputError(f"{_flag(option)} is not for {self.model}; it is for {takers}")
        # The network takes the ratio as an input, so those two go together.
        for rivals in (
            ("quality", "ratio", "weights"),
            ("quality", "weights", "guided"),
            ("normal", "ground", "parallel_to"),
            ("ground", "multiple"),
            ("K", "camera", "principal_point"),
            ("K2", "camera2"),
            ("camera", "distortion", "unknown_focal"),
            ("camera2", "distortion2", "unknown_focal"),
        ):
            if len(given := [_flag(option) for option in rivals if self._given(option)]) > 1:
                raise InputError(f"give only one of {' and '.join(given)}")
        if "degree" in self.entry.options and self.degree is None:
            raise InputError("a polynomial needs --degree, such as --degree 2 for a parabola")
        if self.principal_point and not self.unknown_focal:
            raise InputError("--principal-point is for --unknown-focal")
        for option, count in self.instance_keywords.items():
            if not self.multiple:
                raise InputError(f"{_flag(option)} is for --multiple")
            if count < 1:
                raise InputError(f"{_flag(option)} must be 1 or more, not {count}")
        if self.network and not self.guided:
            raise InputError("--network is for --guided")
        if self.max_angle is not None and not (self.normal or self.ground or self.parallel_to):
            raise InputError("--max-angle needs a direction: give --normal, --ground or --parallel-to")
        _ = self.model_keywords, self.camera_values

    @property
    def entry(self) -> Entry:
        return MODELS[self.model]

    @property
    def shared_keywords(self) -> dict[str, Any]:
        """The keywords that every `find_*` takes, where they were given."""
        return {name: getattr(self, name) for name in SHARED_KEYWORDS if self._given(name)}

    @property
    def instance_keywords(self) -> dict[str, int]:
        """Those that only `find_multiple` takes, where they were given."""
        return {name: getattr(self, name) for name in INSTANCE_KEYWORDS if self._given(name)}

    @cached_property
    def model_keywords(self) -> dict[str, Any]:
        """The keywords that define the model, and do not depend on the file."""
        keywords: dict[str, Any] = dict(self.entry.keywords)
        for name, count in (("normal", 3), ("ground", 3), ("parallel_to", 3), ("radius_range", 2)):
            if self._given(name):
                keywords[name] = tuple(parse_numbers(name, getattr(self, name), (count,)))
        if self.max_angle is not None:
            keywords["max_angle"] = parse_tilt(self.max_angle)
        if self.degree is not None:
            keywords["degree"] = self.degree
        return keywords

    @cached_property
    def camera_values(self) -> dict[str, Any]:
        """The intrinsics and distortions that were given as options."""
        values: dict[str, Any] = {
            name: parse_intrinsics(name, getattr(self, name)) for name in ("K", "K2") if self._given(name)
        }
        for name in filter(self._given, ("distortion", "distortion2")):
            values[name] = np.array(parse_numbers(name, getattr(self, name)))
        for name, matrix in ("camera", "K"), ("camera2", "K2"):
            if self._given(name):
                values[matrix] = parse_camera(name, getattr(self, name))
        if self.principal_point:
            values["K"] = consensac.UnknownFocal(parse_numbers("principal_point", self.principal_point, (2,)))
        return values

    def _given(self, option: str) -> bool:
        value = getattr(self, option)
        return value is not None and value is not False


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def parse_numbers(option: str, text: str, counts: tuple[int, ...] = ()) -> list[float]:
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        numbers = []
    if not numbers or (counts and len(numbers) not in counts):
        amount = f"{' or '.join(map(str, counts))} numbers".strip()
        raise InputError(f"{_flag(option)} takes {amount} with commas between them, not {text!r}")
    return numbers


def parse_tilt(degrees: float) -> float:
    """`--max-angle`, in radians."""
    if not 0 < degrees <= 90:
        raise InputError(f"--max-angle is in degrees, above 0 and at most 90, not {degrees:g}")
    return math.radians(degrees)


def parse_camera(option: str, text: str) -> Any:
    model, comma, params = text.partition(",")
    if not comma:
        raise InputError(f"{_flag(option)} takes a model and its params, such as SIMPLE_RADIAL,800,320,240,-0.1")
    return consensac.Intrinsics(model.strip(), parse_numbers(option, params))


def parse_intrinsics(option: str, text: str) -> np.ndarray:
    if os.path.isfile(text):  # noqa: PTH113 (unlike Path's, it accepts text that is too long for a name)
        table = read_table(text)
        matrix = table.arrays.get(option, table.arrays.get("K1" if option == "K" else "K"))
        matrix = table.numbers(table.names) if matrix is None else matrix
        if matrix.shape != (3, 3):
            raise InputError(f"{text}: {_flag(option)} needs a 3x3 matrix, not one of shape {matrix.shape}")
        return matrix
    if "," not in text and " " not in text:
        raise InputError(f"{_flag(option)} takes fx,fy,cx,cy or a file, and there is no file {text}")
    numbers = parse_numbers(option, text, (4, 9))
    if len(numbers) == 9:
        return np.reshape(numbers, (3, 3))
    fx, fy, cx, cy = numbers
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
