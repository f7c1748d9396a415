"""Pictures of results. Nothing here uses pyplot, so nothing needs a display or keeps global state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from consensac.errors import InputError
from consensac.io.output import StrPath, check_output, whole_file

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
INLIER_COLOUR = "#0072b2"
OUTLIER_COLOUR = "#d55e00"
# Brighter than the usual pair, to stand out on a photograph.
KEPT, REJECTED = "#22d3ee", "#ff7a1a"


def check_picture(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse a picture that could not be saved. Call it before long work."""
    if Path(path).suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"cannot draw {path}: a picture's name ends in {', '.join(PICTURE_SUFFIXES)}")
    check_output(path, inputs)


@contextmanager
def saved_figure(
    path: StrPath, inputs: Iterable[StrPath] = (), size: tuple[float, float] = (9, 6), dpi: int = 120
) -> Iterator[Any]:
    """Yield a matplotlib `Figure` of `size` inches, and save it whole at `path` if the block succeeds.

    Draw users' text, such as a file's name, with `parse_math=False`: a dollar sign must stay one.
    """
    from matplotlib.figure import Figure

    inputs = list(inputs)
    check_picture(path, inputs)
    figure = Figure(figsize=size, dpi=dpi, layout="constrained")
    yield figure
    with whole_file(path, inputs) as temporary:
        figure.savefig(temporary)
