"""The settings of a training run, and what they ask of the pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from consensac.errors import InputError
from consensac.learned.guidance.inference import FEWEST_MATCHES
from consensac.learned.guidance.losses import LOSSES
from consensac.learned.guidance.pairs import Pair


@dataclass(frozen=True, kw_only=True)
class GuideRecipe:
    """How `train_guide` trains.

    initial_steps
        Steps that pull the network towards the true inliers. They need the true geometry.
    steps, loss
        Steps that lower the expected loss of RANSAC's result: "pose", "epipolar", "f-score", or "inliers",
        which alone needs no truth.
    fundamental
        Fit fundamental matrices even to calibrated pairs, which otherwise get essential ones.
    pools, samples
        For each pair in a step, RANSAC runs `pools` times, with `samples` minimal samples each.
    generated
        The share of training pairs that are generated scenes.

    A step takes four pairs, randomly cropped, thinned and stripped of their ratios. The first stage minimizes the KL
    divergence from a Gaussian of each match's distance to the true geometry. The second uses the score-function
    gradient, which needs no derivative of the solver or of the loss. It added nothing to the shipped weights on their
    validation scene, so they have only the first. The losses are these:

    inliers
        Minus the share of inliers, with each point counted once.
    f-score
        Minus the F-score of the inliers. It needs `F`, or a pose.
    epipolar
        log(1 + the true inliers' mean Sampson distance, in thresholds). It needs `F`, or a pose.
    pose
        log(1 + the larger of the rotation and translation errors, in degrees). It needs `K1`, `R` and `t`.
    """

    initial_steps: int = 0
    steps: int = 1000
    loss: str = "inliers"
    fundamental: bool = False
    pools: int = 4
    samples: int = 16
    generated: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in {"initial_steps": 0, "steps": 0, "pools": 2, "samples": 1, "seed": 0}.items():
            if not (isinstance(value := getattr(self, name), int) and value >= least):
                raise InputError(f"{name} must be an integer of at least {least}, not {value!r}")
        if self.initial_steps + self.steps == 0:
            raise InputError("there is nothing to train: both stages have zero steps")
        if self.loss not in LOSSES:
            raise InputError(f"loss must be one of {', '.join(LOSSES)}, not {self.loss!r}")
        if not 0 <= self.generated <= 1:
            raise InputError(f"generated must be a share from 0 to 1, not {self.generated!r}")

    @property
    def self_supervised(self) -> bool:
        return not self.initial_steps and self.loss == "inliers"

    def check_pairs(self, pairs: Sequence[Pair]) -> None:
        """Refuse, before any work, a pair that this recipe cannot learn from."""
        if not pairs and self.generated < 1:
            raise InputError("there are no pairs to train on")
        for pair in pairs:
            if problem := self._problem_with(pair):
                raise InputError(f"{pair.name}: {problem}")

    def _problem_with(self, pair: Pair) -> str | None:
        if len(pair.x1) < FEWEST_MATCHES:
            return f"training needs {FEWEST_MATCHES} finite matches a pair, and this has {len(pair.x1)}"
        if not 0 < pair.threshold < np.inf:
            return f"the threshold must be a distance above zero, not {pair.threshold}"
        if self.steps and self.loss == "pose" and any(part is None for part in (pair.K1, pair.R, pair.t)):
            return 'the pose loss needs K1, R and t; the loss "inliers" needs no truth'
        if self.self_supervised:
            return None
        if pair.true_fundamental is None:
            user = "initialization" if self.initial_steps else f"the {self.loss} loss"
            return f'{user} needs the truth, as F or as K1, R and t; the loss "inliers" needs none'
        if not pair.true_fundamental.any():
            return "the cameras did not move, so there is no epipolar geometry"
        return None
