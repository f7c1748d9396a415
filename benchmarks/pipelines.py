"""Batches on several cores, the OpenCV drop-in beside OpenCV, and `verify` beside COLMAP's own verification.

pip install opencv-python-headless pycolmap joblib psutil
python benchmarks/pipelines.py batch [--pairs 10000 --matches 500 --inliers 0.5 --jobs 2]
python benchmarks/pipelines.py drop-in
python benchmarks/pipelines.py verify [--database matched.db [--images FOLDER]]
"""

import argparse
import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import numpy as np
from camera_scenes import K, points, project

import consensac as cs


def scene(rng, count, inlier_share):
    """Points, their first view, and second views for each kind of model."""
    X = points(rng, count)
    angle = rng.uniform(0.05, 0.2)
    R = np.array([[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]])
    x1, x2, turned = map(project, (X, X @ R.T + [-1, 0.2, 0.1], X @ R.T))
    views = {"x1": x1, "x2": x2, "turned": turned, "scaled": 1.1 * x1 + 20, "moved": 100 * X @ R.T}
    wrong = rng.permutation(count) >= inlier_share * count
    for name, view in views.items():
        view += rng.normal(0, 0.5, view.shape)
        if name != "x1":
            common.scatter(rng, view, wrong)
    return {"X": X, "right": ~wrong, **views}


def batch(options):
    import psutil

    rng, process = np.random.default_rng(), psutil.Process()
    problems = [(s["x1"], s["x2"], K) for s in (scene(rng, options.matches, options.inliers) for _ in range(200))]
    cs.find_relative_pose(*problems[0])

    def run(jobs):
        stream, megabytes = itertools.islice(itertools.cycle(problems), options.pairs), []
        for index, _ in enumerate(cs.find_batch(cs.find_relative_pose, stream, n_jobs=jobs), 1):
            if index % (options.pairs // 5) == 0:
                megabytes.append(sum(p.memory_info().rss for p in [process, *process.children()]) >> 20)
        return megabytes

    print(f"{options.pairs} relative poses of {options.matches} matches; all processes' memory after each fifth")
    alone = None
    for label, jobs in ("one thread", 1), ("workers, starting them", options.jobs), ("workers, again", options.jobs):
        seconds, megabytes = common.timed(run, jobs)
        alone = alone or seconds
        print(f"{label:24}{seconds:7.2f} s {alone / seconds:5.2f}x  {megabytes} MB", flush=True)


CALLS = {
    "findHomography RANSAC": lambda cv, s: cv.findHomography(s["x1"], s["turned"], cv.RANSAC, 3.0),
    "findHomography USAC_MAGSAC": lambda cv, s: cv.findHomography(s["x1"], s["turned"], cv.USAC_MAGSAC, 3.0),
    "findHomography LMEDS": lambda cv, s: cv.findHomography(s["x1"], s["turned"], cv.LMEDS),
    "findHomography 0": lambda cv, s: cv.findHomography(s["x1"][s["right"]], s["turned"][s["right"]]),
    "findFundamentalMat FM_RANSAC": lambda cv, s: cv.findFundamentalMat(s["x1"], s["x2"], cv.FM_RANSAC, 3.0),
    "findFundamentalMat USAC_MAGSAC": lambda cv, s: cv.findFundamentalMat(s["x1"], s["x2"], cv.USAC_MAGSAC, 2.0),
    "findFundamentalMat FM_8POINT": lambda cv, s: cv.findFundamentalMat(s["x1"][s["right"]], s["x2"][s["right"]], 2),
    "findEssentialMat RANSAC": lambda cv, s: cv.findEssentialMat(s["x1"], s["x2"], K, threshold=2.0),
    "solvePnPRansac": lambda cv, s: cv.solvePnPRansac(s["X"], s["x2"], K, None),
    "estimateAffine2D": lambda cv, s: cv.estimateAffine2D(s["x1"], s["scaled"]),
    "estimateAffinePartial2D": lambda cv, s: cv.estimateAffinePartial2D(s["x1"], s["scaled"]),
    "estimateAffine3D": lambda cv, s: cv.estimateAffine3D(100 * s["X"], s["moved"]),
}


def drop_in(options):
    import cv2

    from consensac.compat import cv2 as ours

    cv2.setNumThreads(1)
    rng, sizes = np.random.default_rng(), (100, 1000, 10_000)
    print(f"60% inliers; median ms, ours / OpenCV's, and the inliers that each finds; {sizes} matches")
    scenes = [[scene(rng, size, 0.6) for _ in range(15)] for size in sizes]
    for name, call in CALLS.items():
        cells = []
        for alike in scenes:
            medians, found = [], []
            for library in ours, cv2:
                seconds, results = common.timed_on_each(call, [(library, s) for s in alike])
                medians.append(1e3 * np.median(seconds))
                found.append(np.mean([np.count_nonzero(0 if r[-1] is None else r[-1]) for r in results]))
            ratio = medians[1] / medians[0]
            cells.append(f"{medians[0]:6.2f} /{medians[1]:6.2f} {ratio:5.1f}x {found[0]:5.0f} /{found[1]:5.0f}")
        print(f"{name:31}", " | ".join(cells), flush=True)


def generate_database(path):
    import pycolmap

    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=1, num_frames_per_rig=30, num_points3D=300, camera_has_prior_focal_length=True
    )
    rng = np.random.default_rng()
    with pycolmap.Database.open(path) as database:
        pycolmap.synthesize_dataset(options, database)
        for image in database.read_all_images():
            keypoints = database.read_keypoints(image.image_id)
            keypoints[:, :2] += rng.normal(0, 0.5, (len(keypoints), 2))
            common.scatter(rng, keypoints[:, :2], rng.random(len(keypoints)) < 0.25)
            database.update_keypoints(image.image_id, keypoints)


def verify(options):
    import pycolmap

    from consensac.compat.colmap import verify_database

    pycolmap.logging.minloglevel = 2
    runs = {
        "verify_database": lambda path: verify_database(path, n_jobs=1),
        "pycolmap": lambda path: pycolmap.geometric_verification(
            path, pycolmap.GeometricVerifierOptions(num_threads=1)
        ),
        "consensac verify": lambda path: subprocess.run(
            [sys.executable, "-m", "consensac", "verify", "-j1", path], check=True, stdout=subprocess.DEVNULL
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        source, copy = Path(folder, "source.db"), Path(folder, "copy.db")
        shutil.copy(options.database, source) if options.database else generate_database(source)
        with pycolmap.Database.open(source) as database:
            database.clear_two_view_geometries()
        verify_database(shutil.copy(source, copy), n_jobs=1)  # loads the kernels
        for name, run in runs.items():
            seconds, _ = common.timed(run, shutil.copy(source, copy))
            with pycolmap.Database.open(copy) as database:
                inliers = database.read_two_view_geometry_num_inliers()[1]
            print(f"{name:18}{seconds:7.2f} s  {np.count_nonzero(inliers)} pairs, {sum(inliers)} inliers", flush=True)
            if options.images and name != "consensac verify":
                mapper = pycolmap.IncrementalPipelineOptions(num_threads=1, extract_colors=False, random_seed=0)
                for model in pycolmap.incremental_mapping(copy, options.images, folder, mapper).values():
                    error = model.compute_mean_reprojection_error()
                    print(f"  mapper: {model.num_reg_images()} images, {model.num_points3D()} points, {error:.2f} px")


if __name__ == "__main__":
    parts = {"batch": batch, "drop-in": drop_in, "verify": verify}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=parts, help="all of them by default")
    parser.add_argument("--pairs", type=int, default=10_000)
    parser.add_argument("--matches", type=int, default=500)
    parser.add_argument("--inliers", type=float, default=0.5, help="their share of the matches")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--database", type=Path, help="a COLMAP database with matches; it is not changed")
    parser.add_argument("--images", type=Path, help="its images, to run the mapper on each result")
    options = parser.parse_args()
    for part in [options.part] if options.part else parts:
        parts[part](options)
