"""DEGENSAC (Chum, Werner and Matas 2005): a fundamental matrix that a dominant plane does not mislead."""

from dataclasses import dataclass

import numpy as np

from consensac.engine.kinds import kind_of
from consensac.engine.problem import Candidate, Problem
from consensac.engine.state import Search
from consensac.errors import InputError
from consensac.methods.optimizers.cov_ransac import sample_of, serial_search
from consensac.methods.optimizers.lo_ransac import InnerRansac
from consensac.methods.optimizers.refitting import better
from consensac.methods.parts import Optimizer
from consensac.models.two_view.fundamental import Fundamental, PlaneAndParallax
from consensac.models.two_view.homography import Homography
from consensac.numerics.memory import Array

_TRIPLETS = np.array([(0, 1, 2), (3, 4, 5), (0, 1, 6), (3, 4, 6), (2, 5, 6)])  # any five of seven hold one
_ROUGHNESS = 4.0  # of a homography from three noisy matches and F, in thresholds
_STAGES = np.array([(_ROUGHNESS, 0, 3, np.inf), (3, 0, 3, np.inf), (2, 0, 3, np.inf)], np.float64)


@dataclass(frozen=True)
class Degensac(Optimizer):
    """DEGENSAC (Chum, Werner and Matas 2005): a fundamental matrix that a dominant plane does not mislead.

    Where five of a record's seven matches share a plane, search the others for the epipole. `then` optimizes.
    """

    then: Optimizer | None = InnerRansac(delay=0)
    budget: int = 5000

    def check(self, search: Search) -> None:
        if not isinstance(search.problem.model, Fundamental):
            raise InputError(f"DEGENSAC is for a fundamental matrix, not the {search.problem.model.name}")
        if self.then:
            self.then.check(search)

    def optimize(self, search: Search, start: Candidate) -> Candidate | None:
        problem, found, weighted = search.problem, start, len(search.problem.fine) > search.problem.kind.columns
        if (plane := sample_plane(problem, start.parameters, _ROUGHNESS * search.threshold)) is not None:
            planar = problem.recast(kind_of(Homography(), weighted), problem.constants)
            plane = planar.refine(plane, _STAGES, search.threshold).parameters
            rows = np.flatnonzero(planar.squares(plane) > (2 * search.threshold) ** 2)
            parallax = problem.select(rows, search.key).recast(kind_of(PlaneAndParallax(), weighted), plane)
            found = better(start, serial_search(search, parallax, self.budget))
        return self.then.optimize(search, found) if self.then else found


@np.errstate(all="ignore")
def sample_plane(problem: Problem, F: Array, tolerance: float) -> Array | None:
    """A homography that fits five matches of the sample behind F (Hartley and Zisserman 2004, result 13.6)."""
    sample = problem.fine[:4, sample_of(problem, problem.precise_squares(F))].T
    if len(sample) < 7:
        return None
    x1, x2 = (np.column_stack([side, np.ones(7)]) for side in (sample[:, :2], sample[:, 2:]))
    epipole = np.linalg.svd(F.reshape(3, 3))[0][:, 2]
    A = np.cross(epipole, F.reshape(3, 3), axis=0)
    towards = np.cross(x2, epipole)
    depths = (np.cross(x2, x1 @ A.T) * towards).sum(axis=1) / (towards**2).sum(axis=1)
    planes = np.linalg.pinv(x1[_TRIPLETS]) @ depths[_TRIPLETS, None]
    homographies = A - epipole[:, None] * planes.swapaxes(1, 2)
    landed = x1 @ homographies.swapaxes(1, 2)
    support = (np.linalg.norm(landed[..., :2] / landed[..., 2:] - x2[:, :2], axis=2) <= tolerance).sum(axis=1)
    H = homographies[support.argmax()].ravel()
    return H / np.linalg.norm(H) if support.max() >= 5 else None
