"""Moving a projective matrix from rows `(row - centre) / scale` to the rows themselves. A frame is (*centre, scale)."""

from consensac.numerics.kernel import callback, inline
from consensac.numerics.memory import Array


@inline
def _take_in(M: Array, frame: Array, start: int, width: int) -> None:
    """Multiply three rows, from the right, by the normalizer of the side that begins at column `start`."""
    factor = 1 / frame[-1]
    for first in range(0, 3 * (width + 1), width + 1):
        for axis in range(width):
            M[first + axis] *= factor
            M[first + width] -= M[first + axis] * frame[start + axis]


@inline
def _give_out(M: Array, frame: Array, start: int, length: int) -> None:
    """Multiply three rows of this length, from the left, by the inverse normalizer of an image."""
    for axis in range(2):
        for j in range(length):
            M[axis * length + j] = M[axis * length + j] * frame[-1] + M[2 * length + j] * frame[start + axis]


@callback
def reframe_homography(H: Array, frame: Array) -> None:
    _take_in(H, frame, 0, 2)
    _give_out(H, frame, 2, 3)


@callback
def reframe_fundamental(F: Array, frame: Array) -> None:
    _take_in(F, frame, 0, 2)
    for j in range(3):
        F[j], F[3 + j] = F[j] / frame[-1], F[3 + j] / frame[-1]
        F[6 + j] -= F[j] * frame[2] + F[3 + j] * frame[3]


@callback
def reframe_camera(P: Array, frame: Array) -> None:
    _take_in(P, frame, 2, 3)
    _give_out(P, frame, 0, 4)
