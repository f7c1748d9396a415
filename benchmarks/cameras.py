"""Relative and absolute pose beside PoseLib and OpenCV, on generated scenes, one thread each.

pip install poselib opencv-python-headless scipy
python benchmarks/cameras.py
"""

import common
import cv2
import numpy as np
import poselib
from camera_scenes import K, degrees_apart, direction, points, project, rotation

import consensac as cs

CAMERA = {"model": "PINHOLE", "width": 1000, "height": 800, "params": [800, 800, 500, 400]}
CONFIDENCE = 0.999


def scene(rng, count, inlier_share, noise=0.5):
    R, t, X = rotation(rng), direction(rng), points(rng, count)
    x1, x2 = (project(Y) + rng.normal(0, noise, (count, 2)) for Y in (X, X @ R.T + t))
    common.scatter(rng, x2, rng.permutation(count) >= inlier_share * count)
    return x1, x2, X, R


def poselib_options(least=0, most=100_000):
    limits = {"min_iterations": least, "max_iterations": most, "success_prob": CONFIDENCE}
    return {"max_epipolar_error": 1.5, "max_reproj_error": 2.0, **limits}


def opencv_relative(x1, x2, X):
    E, mask = cv2.findEssentialMat(x1, x2, K, cv2.USAC_MAGSAC, CONFIDENCE, 1.5, 100_000)
    return cv2.recoverPose(E[:3], x1, x2, K, mask=mask)[1]


def opencv_absolute(x1, x2, X):
    settings = cv2.UsacParams()
    settings.threshold, settings.confidence, settings.maxIterations = 2.0, CONFIDENCE, 100_000
    return cv2.Rodrigues(cv2.solvePnPRansac(X, x2, K, None, params=settings)[2])[0]


RELATIVE = {
    "consensac": lambda x1, x2, X: cs.find_relative_pose(x1, x2, K, threshold=1.5).candidate.R,
    "PoseLib": lambda x1, x2, X: poselib.estimate_relative_pose(x1, x2, CAMERA, CAMERA, poselib_options())[0].R,
    "OpenCV": opencv_relative,
}
ABSOLUTE = {
    "consensac": lambda x1, x2, X: cs.find_absolute_pose(x2, X, K, threshold=2.0).candidate.R,
    "PoseLib": lambda x1, x2, X: poselib.estimate_absolute_pose(x2, X, CAMERA, poselib_options())[0].R,
    "OpenCV": opencv_absolute,
}


def race(task, estimators, count, inlier_share, repeats):
    scenes = [scene(np.random.default_rng(seed), count, inlier_share) for seed in range(repeats)]
    cells = []
    for name, estimate in estimators.items():
        seconds, found = common.timed_on_each(estimate, [case[:3] for case in scenes])
        errors = [degrees_apart(R, case[3]) for R, case in zip(found, scenes, strict=True)]
        cells.append(f"{name} {1e3 * np.median(seconds):.2f} ms, {np.median(errors):.3f} deg")
    print(f"{task}, {count} matches, {inlier_share:.0%} inliers: " + "; ".join(cells))


def cost_of_a_sample(samples=50_000):
    """So few matches that the solver is nearly all of the work."""
    x1, x2, X, _ = scene(np.random.default_rng(0), 16, 0.5)
    ours, theirs = {"threshold": 1.5, "confidence": 1, "max_samples": samples}, poselib_options(samples, samples)
    for name, estimate, peer, arrays, cameras in [
        ("five-point", cs.find_relative_pose, poselib.estimate_relative_pose, (x1, x2), (CAMERA, CAMERA)),
        ("P3P", cs.find_absolute_pose, poselib.estimate_absolute_pose, (x2, X), (CAMERA,)),
    ]:
        seconds, fit = common.timed(estimate, *arrays, K, **ours)
        peer_seconds, _ = common.timed(peer, *arrays, *cameras, theirs)
        nanoseconds = 1e9 * seconds / fit.samples, 1e9 * peer_seconds / samples
        print("{}, a sample: consensac {:.0f} ns; PoseLib {:.0f} ns".format(name, *nanoseconds))


def true_solutions(trials=3000):
    """How often an exact minimal sample gives the true rotation, to 1e-6."""
    rng, five_point, p3p = np.random.default_rng(0), 0, 0
    for _ in range(trials):
        x1, x2, X, R = scene(rng, 5, 1, noise=0)
        only_truth = {"accept": lambda pose, R=R: abs(pose.R - R).max() < 1e-6, "max_samples": 1, "threshold": 1}
        five_point += cs.find_relative_pose(x1, x2, K, **only_truth).candidate is not None
        p3p += cs.find_absolute_pose(x2[:3], X[:3], K, **only_truth).candidate is not None
    print(f"true solutions in {trials} exact samples: five-point {five_point / trials:.2%}; P3P {p3p / trials:.2%}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for task, estimators in (("relative pose", RELATIVE), ("absolute pose", ABSOLUTE)):
        for setting in ((100, 0.7, 40), (2000, 0.3, 10), (20_000, 0.6, 5)):
            race(task, estimators, *setting)
    cost_of_a_sample()
    true_solutions()
