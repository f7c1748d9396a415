"""Shapes that the scanner made, and did not see.

It steps its range and its elevation. Where its points crowd, each step of range is a sphere about it, and each scan
line a cone. These are exact, as nothing is that was measured, and they share their centre.
"""

import numpy as np
from scipy.spatial import cKDTree

from consensac.numerics.memory import Array
from consensac.scans.results import ShapeFit

_EXACT = 0.01  # of the scan's usual noise, which differs by about ten times between surfaces


def made_by_scanner(fits: list[ShapeFit]) -> Array:
    """A mask. Where all is exact, as in a drawing, nothing is."""
    made = np.zeros(len(fits), bool)
    if not fits:
        return made
    sigmas, sizes = np.array([(fit.sigma, len(fit.rows)) for fit in fits]).T
    exact = _EXACT * np.average(sigmas, weights=sizes)
    suspects = [index for index in np.flatnonzero(sigmas < exact) if fits[index].kind in ("sphere", "cone")]
    if len(suspects) > 1:
        centres = [
            getattr(fits[index].model, "center" if fits[index].kind == "sphere" else "apex") for index in suspects
        ]
        made[suspects] = cKDTree(centres).query(centres, [2])[0][:, 0] < exact
    return made
