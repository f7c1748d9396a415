"""`find_shapes`: generated scenes, large clouds and time limits; and table tops beside CGAL (pip install cgal)."""

import argparse
import time
from pathlib import Path

from common import timed  # isort: skip
import numpy as np
from scan_scenes import explained, faults, mixed_scene

import consensac as cs

RECIPES = [{}, {"counts": (200, 300), "clutter": 0.3}, {"noise": 0.015}, {"clutter": 0.5}]
LARGE = {
    "4,200 shapes": {"shapes": 4200},
    "a quarter of that": {"shapes": 1050},
    "30,000 shapes of 200 points": {"shapes": 30_000, "counts": (200, 201)},
    "two planes": {"shapes": 1, "counts": (6_000_000, 6_000_001), "noise": 1e-4},
}


def scenes(_):
    for recipe in RECIPES:
        made = (mixed_scene(seed, **recipe) for seed in range(100))
        print(
            recipe, sum(not faults(cs.find_shapes(points), truths) for points, truths in made), "of 100 without fault"
        )


def memory(field):
    """In bytes, from Linux's account of this process."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def large(arguments):
    cs.find_shapes(mixed_scene(0, counts=(200, 30_000), noise=0.03)[0].astype(np.float32))
    for name, recipe in LARGE.items():
        points, truths = mixed_scene(1, clutter=0.1, **recipe)
        points = points.astype(np.float32)[np.random.default_rng(0).permutation(len(points))]
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, start = memory("VmRSS"), time.process_time()
        found = len(cs.find_shapes(points))
        seconds, added = time.process_time() - start, (memory("VmHWM") - before) / points.nbytes
        print(
            f"{name}: {len(points):,} points, {found} of {len(truths)} shapes, {seconds:.1f} s, {added:.1f}x the input"
        )
        for limit in arguments.limits:
            seconds, found = timed(cs.find_shapes, points, time_limit=limit)
            print(f"  limit {limit} s: {seconds:.2f} s, {len(found)} shapes")


def cgal(points):
    """Labels, and the time of the normals and the search. The settings were tuned for the table tops."""
    from CGAL.CGAL_Kernel import Point_3
    from CGAL.CGAL_Point_set_3 import Point_set_3
    from CGAL.CGAL_Point_set_processing_3 import pca_estimate_normals
    from CGAL.CGAL_Shape_detection import efficient_RANSAC

    cloud = Point_set_3()
    places, labels = [cloud.insert(Point_3(*point)) for point in points.tolist()], cloud.add_int_map("label", -1)
    tuned = {"min_points": 100, "epsilon": 0.0025, "cluster_epsilon": 0.01, "normal_threshold": 0.8}
    start = time.process_time()
    pca_estimate_normals(cloud, 24)
    efficient_RANSAC(cloud, labels, **tuned, **dict.fromkeys(("planes", "cylinders", "spheres", "cones"), True))
    return time.process_time() - start, 1 + np.array([labels.get(place) for place in places])


def consensac(points):
    start = time.process_time()
    labels = cs.find_shapes(points).labels
    return time.process_time() - start, labels


def tables(arguments):
    scans = [np.load(file) for file in sorted(arguments.table_tops.glob("*.npz"))]
    for labeller in cgal, consensac:
        labeller(scans[0]["points"])
        seconds, labels = zip(*(labeller(scan["points"]) for scan in scans), strict=True)
        share = np.mean([explained(each, scan["objects"]) for each, scan in zip(labels, scans, strict=True)])
        print(f"{labeller.__name__:10}{share:.1%} explained in {1e3 * np.mean(seconds):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scenes", "large", "tables"])
    parser.add_argument("--limits", type=float, nargs="*", default=[], help="for large: time limits to try")
    parser.add_argument("--table-tops", type=Path, help="for tables: a folder of .npz files with points and objects")
    given = parser.parse_args()
    if given.part == "tables" and not given.table_tops:
        parser.error("tables needs --table-tops")
    {"scenes": scenes, "large": large, "tables": tables}[given.part](given)
