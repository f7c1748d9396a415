"""2D transforms beside OpenCV, and 3D rigid motions beside Open3D, one thread each.

pip install opencv-python-headless open3d scipy
python benchmarks/transforms.py [FOLDER]

FOLDER holds real 3D matches: .npz files with `src`, `dst`, `R` and `t`, in metres.
"""

import sys
from pathlib import Path

import common
import cv2
import numpy as np
import open3d
from scipy.spatial.transform import Rotation

import consensac as cs

CONFIDENCE, BUDGET = 0.999, 100_000
OPENCV = {"similarity": cv2.estimateAffinePartial2D, "affine": cv2.estimateAffine2D}


def matches(rng, A, t, count, inlier_share, extent, noise):
    a = rng.uniform(0, extent, (count, len(t)))
    b = a @ A.T + t + rng.normal(0, noise, a.shape)
    common.scatter(rng, b, rng.random(count) >= inlier_share)
    return a, b, A, t


def run(estimate, cases):
    """The mean milliseconds, and the matrices."""
    seconds, matrices = common.timed_on_each(estimate, [case[:2] for case in cases])
    return 1e3 * np.mean(seconds), matrices


def race_in_the_plane(kind, count, inlier_share):
    rng, cases = np.random.default_rng(0), []
    for _ in range(200 if count < 1000 else 30):
        A = rng.uniform(0.7, 1.4) * Rotation.from_euler("z", rng.uniform(-3, 3)).as_matrix()[:2, :2]
        A += rng.normal(0, 0.1, (2, 2)) * (kind == "affine")
        cases.append(matches(rng, A, rng.normal(0, 100, 2), count, inlier_share, 1000, 0.7))
    estimators = {
        "consensac": lambda a, b: cs.find_transform(a, b, kind, threshold=3).candidate,
        "OpenCV": lambda a, b: OPENCV[kind](a, b, ransacReprojThreshold=3, maxIters=BUDGET, confidence=CONFIDENCE)[0],
    }
    cells = []
    for name, estimate in estimators.items():
        milliseconds, matrices = run(estimate, cases)
        gaps = [a @ (M[:2, :2] - A).T + M[:2, 2] - t for M, (a, _, A, t) in zip(matrices, cases, strict=True)]
        cells.append(f"{name} {milliseconds:.3f} ms, {np.linalg.norm(gaps, axis=2).mean():.4f} px")
    print(f"{kind}, {count} matches, {inlier_share:.0%} inliers: " + "; ".join(cells))


def open3d_rigid(a, b):
    registration = open3d.pipelines.registration
    clouds = (open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)) for points in (a, b))
    pairs = open3d.utility.Vector2iVector(np.arange(len(a), dtype=np.int32).repeat(2).reshape(-1, 2))
    checks = [
        registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
        registration.CorrespondenceCheckerBasedOnDistance(0.05),
    ]
    criteria = registration.RANSACConvergenceCriteria(BUDGET, CONFIDENCE)
    return registration.registration_ransac_based_on_correspondence(
        *clouds, pairs, 0.05, checkers=checks, criteria=criteria
    ).transformation


def race_in_space(cases):
    for name, estimate in {
        "consensac": lambda a, b: cs.find_transform(a, b, "rigid", threshold=0.05).candidate,
        "consensac, no threshold": lambda a, b: cs.find_transform(a, b, "rigid").candidate,
        "Open3D": open3d_rigid,
    }.items():
        milliseconds, matrices = run(estimate, cases)
        found = list(zip(matrices, cases, strict=True))
        turn = np.median([Rotation.from_matrix(M[:3, :3] @ R.T).magnitude() for M, (_, _, R, _) in found])
        shift = np.median([np.linalg.norm(M[:3, 3] - t) for M, (_, _, _, t) in found])
        print(f"rigid 3D, {name}: {milliseconds:.2f} ms, median error {np.degrees(turn):.2f} deg, {100 * shift:.2f} cm")


def clouds_in(folder):
    for path in sorted(Path(folder).glob("*.npz")):
        with np.load(path) as pair:
            yield tuple(pair[key].astype(float) for key in ("src", "dst", "R", "t"))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    open3d.utility.random.seed(0)
    for kind in OPENCV:
        for count in (100, 10_000):
            for inlier_share in (0.5, 0.2):
                race_in_the_plane(kind, count, inlier_share)
    rng = np.random.default_rng(0)
    rotations = Rotation.from_rotvec(rng.normal(size=(10, 3))).as_matrix()
    generated = [matches(rng, R, rng.normal(size=3), 3000, 0.1, 3, 0.01) for R in rotations]
    race_in_space(list(clouds_in(sys.argv[1])) if sys.argv[1:] else generated)
