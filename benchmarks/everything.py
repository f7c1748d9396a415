"""Every fit and vote, through every interface, at three sizes, beside its fastest peer. Worst ratio first.

    pip install opencv-python-headless poselib scikit-image scikit-learn open3d
    python benchmarks/everything.py [WORD]

WORD picks the rows whose name holds it. Scenes are new in every run, with half of the rows wrong.
A peer counts only if it finds nine in ten of the inliers, and none gets a larger budget than it needs.
"""

import sys
import tempfile
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import common
import cv2
import files
import hough
import numpy as np
import open3d
import poselib
from model_cases import BY_NAME, THRESHOLD, K
from skimage import measure, transform
from sklearn.linear_model import RANSACRegressor

import consensac as cs
from consensac import compat
from consensac.compat import cv2 as drop_in

SIZES, SCENES, CONFIDENCE, BUDGET = (100, 1000, 10_000), 9, 0.999, 100_000
CAMERA = {"model": "PINHOLE", "width": 0, "height": 0, "params": K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()}
POSELIB = {
    "max_reproj_error": THRESHOLD,
    "max_epipolar_error": THRESHOLD,
    "min_iterations": 0,
    "success_prob": CONFIDENCE,
}
AFFINE = {"ransacReprojThreshold": THRESHOLD, "maxIters": BUDGET, "confidence": CONFIDENCE}


def with_scikit_image(model, size):
    def count(*arrays):
        data = arrays if len(arrays) > 1 else arrays[0]
        return measure.ransac(data, model, size, THRESHOLD, max_trials=BUDGET, stop_probability=CONFIDENCE)[1].sum()

    return count


def with_poselib(function, *cameras):
    return lambda *arrays: function(*arrays, *cameras, POSELIB)[1]["num_inliers"]


def with_open3d(points):
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    return len(cloud.segment_plane(THRESHOLD, 3, BUDGET, CONFIDENCE)[1])


def with_regressor(kind, X, y):
    return (
        kind(residual_threshold=THRESHOLD, max_trials=BUDGET, stop_probability=CONFIDENCE).fit(X, y).inlier_mask_.sum()
    )


def opencv_calls(cv, flag):
    """Each returns the number of inliers."""
    return {
        "homography": lambda a, b: cv.findHomography(a, b, flag, THRESHOLD, None, BUDGET, CONFIDENCE)[1].sum(),
        "fundamental": lambda a, b: cv.findFundamentalMat(a, b, flag, THRESHOLD, CONFIDENCE, BUDGET)[1].sum(),
        "relative-pose": lambda a, b: cv.findEssentialMat(a, b, K, flag, CONFIDENCE, THRESHOLD, BUDGET)[1].sum(),
        "absolute-pose": lambda x, X: len(
            cv.solvePnPRansac(X, x, K, None, None, None, False, BUDGET, THRESHOLD, CONFIDENCE, None, cv.SOLVEPNP_AP3P)[
                3
            ]
        ),
        "similarity-2d": lambda a, b: cv.estimateAffinePartial2D(a, b, **AFFINE)[1].sum(),
        "affine-2d": lambda a, b: cv.estimateAffine2D(a, b, **AFFINE)[1].sum(),
        "affine-3d": lambda a, b: cv.estimateAffine3D(a, b, ransacThreshold=THRESHOLD, confidence=CONFIDENCE)[2].sum(),
    }


PEERS = {name: {"OpenCV": call} for name, call in opencv_calls(cv2, cv2.USAC_FAST).items()}
PEERS["homography"]["PoseLib"] = with_poselib(poselib.estimate_homography)
PEERS["fundamental"]["PoseLib"] = with_poselib(poselib.estimate_fundamental)
PEERS["relative-pose"]["PoseLib"] = with_poselib(poselib.estimate_relative_pose, CAMERA, CAMERA)
PEERS["absolute-pose"]["PoseLib"] = with_poselib(poselib.estimate_absolute_pose, CAMERA)
PEERS["plane"] = {"Open3D": with_open3d}
PEERS["linear"] = {"scikit-learn": partial(with_regressor, RANSACRegressor)}
for name, model, size in [
    ("rigid-2d", transform.EuclideanTransform, 2),
    ("rigid-3d", transform.EuclideanTransform, 3),
    ("similarity-3d", transform.SimilarityTransform, 3),
    ("line-2d", measure.LineModelND, 2),
    ("line-3d", measure.LineModelND, 2),
    ("circle", measure.CircleModel, 3),
]:
    PEERS[name] = {"scikit-image": with_scikit_image(model, size)}


class OwnLine:
    sample_size = 2

    def fit(self, points):
        centre = points.mean(axis=0)
        return centre, np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]

    def residuals(self, line, points):
        return (points - line[0]) @ line[1]


def finding(model, **keywords):
    return lambda *arrays: cs.find(model, *arrays, **{"threshold": THRESHOLD} | keywords).inliers.sum()


def in_a_batch(*arrays):
    return next(iter(cs.find_batch(cs.find_relative_pose, [(*arrays, K)], n_jobs=1, threshold=THRESHOLD))).inliers.sum()


def contests():
    """(Row's name, model's name, our call, the peers')."""
    for name, peers in PEERS.items():
        yield f"{name}, function", name, finding(BY_NAME[name].model), peers
        yield f"{name}, no threshold", name, finding(BY_NAME[name].model, threshold=None), peers
    plain = opencv_calls(cv2, cv2.RANSAC)
    for name, call in opencv_calls(drop_in, cv2.RANSAC).items():
        yield f"{name}, drop-in", name, call, {"OpenCV": plain[name]}
    for name in ("homography", "fundamental"):
        for preset in ("ransac", "lo+"):
            yield f"{name}, {preset}", name, finding(BY_NAME[name].model, method=preset), {"OpenCV": plain[name]}
    yield (
        "ellipse, function",
        "ellipse",
        finding(cs.models.Ellipse()),
        {"scikit-image": with_scikit_image(measure.EllipseModel, 5)},
    )
    yield "line-2d, own model", "line-2d", finding(OwnLine()), PEERS["line-2d"]
    yield "linear, estimator", "linear", partial(with_regressor, compat.RANSACRegressor), PEERS["linear"]
    yield "relative-pose, batch", "relative-pose", in_a_batch, PEERS["relative-pose"]


def median_time(call, scenes, patience=1.0):
    """Seconds, or infinity if the call misses the inliers. A slow call gets fewer scenes."""
    times, counts = [], []
    for arrays in [scenes[0], *scenes]:
        seconds, count = common.timed(call, *arrays)
        times.append(seconds)
        counts.append(count)
        if sum(times[1:]) > patience:
            break
    return np.median(times[1:]) if np.median(counts) >= 0.45 * len(scenes[0][0]) else np.inf


def fits(word):
    seeds = np.random.default_rng().integers(2**31, size=SCENES)
    for title, name, ours, peers in contests():
        for size in SIZES[: 1 if name == "ellipse" else None] if word in title else ():  # the peer takes minutes
            scenes = [BY_NAME[name].scene(seed, size, 0.5)[0] for seed in seeds]
            rival, peer = min((median_time(call, scenes), peer) for peer, call in peers.items())
            yield title, f"{size:,} rows", median_time(ours, scenes), peer, rival


def votes():
    for side in (360, 720, 2280):
        edges = cv2.Canny(hough.drawn((side, side), hough.strokes), 50, 200)
        ours, theirs = common.best_times([partial(cs.hough.lines, edges), partial(hough.opencv_lines, edges)], 3)
        yield "Hough lines", f"{side} px", ours, "OpenCV", theirs
        grey = cv2.medianBlur(hough.drawn((side, side + 60), hough.discs), 5)
        ours, theirs = common.best_times(
            [partial(call, grey, (10, 60)) for call in (hough.circles_from_grey, hough.opencv_circles)], 3
        )
        yield "Hough circles", f"{side} px", ours, "OpenCV", theirs


def readers():
    for rows in (10_000, 100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            for path in files.generate(Path(folder), rows):
                library, read = files.LIBRARIES[path.suffix]
                ours, theirs = common.best_times([partial(files.ours, path), partial(read, path)], 3)
                yield f"reader, {path.suffix}", f"{rows:,} rows", ours, library, theirs


def main(word=""):
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore")
    parts = chain(fits(word), votes() if word in "Hough" else (), readers() if word in "reader" else ())
    rows = [print(*row[:2], file=sys.stderr) or row for row in parts]
    print("| call | size | ours, ms | fastest peer | ms | ratio |\n| --- | --- | --- | --- | --- | --- |")
    for title, size, ours, peer, theirs in sorted(rows, key=lambda row: row[4] / row[2]):
        print(f"| {title} | {size} | {1e3 * ours:.2f} | {peer} | {1e3 * theirs:.2f} | {theirs / ours:.1f}x |")
    if word in "command":
        files.time_command("fit", "fundamental", str(files.MATCHES))


if __name__ == "__main__":
    main(*sys.argv[1:])
