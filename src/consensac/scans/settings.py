"""What the caller of `find_shapes` asked for, checked."""

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace

from consensac.errors import InputError
from consensac.scans.kinds import NAMES

MAX_ANGLE = math.radians(30)  # estimated normals are off by a third of this on a rough surface
MIN_POINTS = 50  # a few neighbourhoods' worth: smaller patches are flat by chance
_FEWEST_POINTS = 10


@dataclass(frozen=True)
class Settings:
    kinds: tuple[str, ...]
    noise: float | None
    max_gap: float | None
    max_angle: float
    min_points: int
    key: int

    def __post_init__(self) -> None:
        for name, value in (("noise", self.noise), ("max_gap", self.max_gap)):
            if value is not None and not (isinstance(value, numbers.Real) and 0 < float(value) < math.inf):
                raise InputError(f"{name} must be a finite distance above zero, or None, not {value!r}")
        if not (isinstance(self.max_angle, numbers.Real) and 0 < self.max_angle <= math.pi / 2):
            raise InputError(f"max_angle must be in radians, above 0 and at most pi / 2, not {self.max_angle!r}")
        if not (isinstance(self.min_points, numbers.Integral) and self.min_points >= _FEWEST_POINTS):
            raise InputError(f"min_points must be an integer of {_FEWEST_POINTS} or more, not {self.min_points!r}")

    def in_units_of(self, unit: float) -> "Settings":
        return replace(self, noise=self.noise and self.noise / unit, max_gap=self.max_gap and self.max_gap / unit)


def checked_kinds(kinds: str | Iterable[str] | None) -> tuple[str, ...]:
    if kinds is None:
        return NAMES
    names = tuple(kinds) if isinstance(kinds, Iterable) and not isinstance(kinds, str) else (kinds,)
    if not names or any(name not in NAMES for name in names):
        raise InputError(f"kinds must be one or more of {', '.join(NAMES)}, not {kinds!r}")
    return names
