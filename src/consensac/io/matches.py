"""Read matches between two images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from consensac.io.output import StrPath
from consensac.io.reading import read_table
from consensac.io.usual_names import MATCHES_2D


@dataclass(frozen=True)
class Matches:
    """Points of one image, and the points of another that they were matched to."""

    x1: np.ndarray
    """Shape (N, 2), float64."""
    x2: np.ndarray
    ratio: np.ndarray | None
    """Lowe's ratio, lower is better, if the file has a column or an array named `ratio`."""
    arrays: Mapping[str, np.ndarray]
    """Every array of an `.npz`, such as `K1`, `gt_x1` or `labels`; empty for other formats."""


def read_matches(path: StrPath, columns: Sequence[str | int] | None = None) -> Matches:
    """Read matches from any file that `read_table` reads.

    `columns` gives x1, y1, x2 and y2 by name or by number from 1, where the file leaves them in doubt.
    """
    table = read_table(path)
    names = table.choose(MATCHES_2D, columns)
    x1, x2 = (table.numbers(part).astype(np.float64, copy=False) for part in (names[:2], names[2:]))
    ratio = table.find("ratio")
    return Matches(x1, x2, table.numbers([ratio])[:, 0] if ratio else None, table.arrays)
