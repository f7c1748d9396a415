"""PoseLib's robust estimators, with its arguments and results. PoseLib itself is not needed, but its objects will do.

Each returns the model and a dict with PoseLib's keys, and also `status` and `reason`. As in PoseLib, a degenerate
scene still gets its best model. Where there is none, the model is the identity, and no row is an inlier.
"""

from consensac.compat.poselib.estimators import estimate_absolute_pose as estimate_absolute_pose
from consensac.compat.poselib.estimators import estimate_fundamental as estimate_fundamental
from consensac.compat.poselib.estimators import estimate_generalized_absolute_pose as estimate_generalized_absolute_pose
from consensac.compat.poselib.estimators import estimate_generalized_relative_pose as estimate_generalized_relative_pose
from consensac.compat.poselib.estimators import estimate_homography as estimate_homography
from consensac.compat.poselib.estimators import estimate_relative_pose as estimate_relative_pose
from consensac.compat.poselib.estimators import (
    estimate_shared_focal_relative_pose as estimate_shared_focal_relative_pose,
)
from consensac.compat.poselib.values import Camera as Camera
from consensac.compat.poselib.values import CameraPose as CameraPose
from consensac.compat.poselib.values import ImagePair as ImagePair
from consensac.compat.poselib.values import PairwiseMatches as PairwiseMatches
