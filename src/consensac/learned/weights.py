"""Network weights on disk: NumPy arrays and settings in a versioned safetensors file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from consensac.errors import InputError, require
from consensac.io.output import whole_file

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"


class Weights(NamedTuple):
    """Named arrays, and the settings (plain JSON values) that were saved with them."""

    arrays: dict[str, np.ndarray]
    settings: dict[str, Any]


def save_weights(
    path: str | Path, kind: str, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any] | None = None
) -> None:
    """Write the file whole or not at all. `kind` says what the arrays are for, such as "horizon"."""
    header = {"kind": kind, "version": FORMAT_VERSION, "settings": dict(settings or {})}
    # One key, because safetensors writes several in no fixed order, and equal runs should give equal bytes.
    metadata = {"consensac": json.dumps(header, sort_keys=True)}
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with whole_file(Path(path)) as temporary:
        temporary.write_bytes(require("safetensors.numpy", "learned").save(contiguous, metadata))


def read_safetensors(path: str | Path) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays and the metadata of any safetensors file, ours or not."""
    safetensors = require("safetensors", "learned")
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{path} is not a safetensors file that NumPy can read: {error}") from error


def load_weights(path: str | Path, kind: str) -> Weights:
    """Read what `save_weights` wrote, refusing another kind or version."""
    arrays, metadata = read_safetensors(path)
    try:
        header = json.loads(metadata["consensac"])
        found_kind, version, settings = header["kind"], header["version"], header["settings"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} was not written by consensac") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}, and this release reads {FORMAT_VERSION}")
    if found_kind != kind:
        raise InputError(f"{path} holds {found_kind} weights, not {kind} weights")
    return Weights(arrays, settings)
