"""Shapes, regression and several models at once, beside Open3D, scikit-image and scikit-learn, on one thread.

python benchmarks/shapes.py [planes] [large] [curves] [regression] [multiple] [--cloud KITTI.bin] [--adelaide FOLDER]
"""

import argparse
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

from common import timed

# isort: split
import numpy as np
from shape_scenes import misclassification, ring, staircase, table

import consensac as cs


def compare(name, peer, ours, runs=7):
    """Print the median times of alternating runs, each of which returns its inlier count."""
    peer(), ours()
    results = np.array([[timed(run) for run in (peer, ours)] for _ in range(runs)])
    (theirs, their_count), (mine, my_count) = np.median(results, axis=0)
    print(f"{name:50}{1e3 * theirs:9.2f}{1e3 * mine:9.2f}{theirs / mine:7.1f}x{their_count:10.0f}{my_count:10.0f}")


def inliers_of(find, *arrays, **keywords):
    return lambda: np.count_nonzero(find(*arrays, **keywords).inliers)


def street(rows):
    rng = np.random.default_rng(0)
    points = rng.random((rows, 3), np.float32) * np.float32([80, 80, 4])
    ground = rng.random(rows) < 0.42
    points[ground, 2] = 0.01 * points[ground, 0] + rng.normal(0, 0.03, np.count_nonzero(ground))
    return points


def planes(arguments):
    import open3d

    points = np.fromfile(arguments.cloud, np.float32).reshape(-1, 4)[:, :3] if arguments.cloud else street(120_000)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(np.float64)))
    ours = inliers_of(cs.find_plane, points, threshold=0.1)
    for name, options in ("its default confidence", {}), ("confidence 0.999", {"probability": 0.999}):
        run = partial(cloud.segment_plane, 0.1, 3, 1000, **options)
        compare(f"plane, {len(points):,} points, {name}", lambda run=run: len(run()[1]), ours)


def large(arguments):
    points = street(10_000_000)
    cs.find_plane(points[:100_000], threshold=0.1)
    for given in points, points.astype(np.float64):
        seconds = min(timed(cs.find_plane, given, threshold=0.1)[0] for _ in range(2))
        tracemalloc.start()
        cs.find_plane(given, threshold=0.1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"plane, ten million {given.dtype} points: {seconds:.2f} s, {peak / given.nbytes:.2f}x their memory")


def curves(arguments):
    from skimage import measure

    rng = np.random.default_rng(0)
    circle, ellipse = (cs.find_circle, measure.CircleModel, 3, 30), (cs.find_ellipse, measure.EllipseModel, 5, (35, 20))
    for (find, model, size, axes), rows, runs in (circle, 200, 21), (circle, 2000, 21), (ellipse, 200, 1):
        points = np.vstack([ring(rng, (50, 50), axes, rows // 2), rng.uniform(0, 100, (rows // 2, 2))])
        ours = inliers_of(find, points, threshold=1.0)
        for name, options in (
            ("its defaults", {}),
            ("confidence 0.999", {"max_trials": 1000, "stop_probability": 0.999}),
        ):
            run = partial(measure.ransac, points, model, size, 1.0, rng=0, **options)
            compare(f"{find.__name__[5:]}, {rows:,} points, {name}", lambda run=run: run()[1].sum(), ours, runs)


def regression(arguments):
    from sklearn.linear_model import RANSACRegressor

    for rows in 1000, 100_000:
        X, y, _, _ = table(np.random.default_rng(0), rows, 5, 0.4)
        for threshold in 0.3, None:
            peer = RANSACRegressor(residual_threshold=threshold, random_state=0)
            compare(
                f"linear, {rows:,} x 5, threshold {threshold}",
                lambda peer=peer, X=X, y=y: peer.fit(X, y).inlier_mask_.sum(),
                inliers_of(cs.find_linear, X, y, threshold=threshold),
            )


def multiple(arguments):
    points, labels = staircase(np.random.default_rng(0))
    sets = [("stairs", cs.models.Line(), 1.5, [((points,), labels)])]
    if arguments.adelaide:
        for name, model, threshold in (
            ("adelaide_h", cs.models.Homography(), 8),
            ("adelaide_f", cs.models.Fundamental(), 3),
        ):
            pairs = map(np.load, sorted((arguments.adelaide / name).glob("*.npz")))
            sets.append((name, model, threshold, [((pair["x1"], pair["x2"]), pair["labels"]) for pair in pairs]))
    for name, model, given, problems in sets:
        cs.find_multiple(model, *problems[0][0])
        for threshold in given, None:
            seconds, errors = [], []
            for arrays, labels in problems:
                for seed in range(10, 15):
                    spent, found = timed(cs.find_multiple, model, *arrays, threshold=threshold, seed=seed)
                    seconds.append(spent)
                    errors.append(misclassification(found.labels, labels))
            print(
                f"{name}, threshold {threshold}: {np.mean(errors):.1%} misclassified, {1e3 * np.mean(seconds):.0f} ms"
            )


def main():
    parts = {part.__name__: part for part in (planes, curves, regression, large, multiple)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all if none is named")
    parser.add_argument("--cloud", type=Path, help="a KITTI sweep, in place of a generated street")
    parser.add_argument("--adelaide", type=Path, help="the folder that holds adelaide_h and adelaide_f")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    warnings.simplefilter("ignore")  # scikit-image warns of every sample that gives no curve
    print(f"{'':50}{'peer ms':>9}{'ours ms':>9}{'':8}{'inliers':>10}{'ours':>10}")
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
