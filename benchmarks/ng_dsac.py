"""DSAC and NG-DSAC side by side.

    python benchmarks/ng_dsac.py horizon [york.csv] [--weights FILE ...]
    python benchmarks/ng_dsac.py scene [FOLDER] [--keep FOLDER] [--without-depth]

Without a path, the data are generated. Everything runs on one thread, and times are CPU times.
"""

import argparse
import csv
import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from consensac import learned
from consensac.io.images import read_image
from consensac.learned.horizon.network import SHIPPED_WEIGHTS
from consensac.learned.horizon.views import generated_view, random_camera
from consensac.learned.scene.frames import SceneFolder

SEEDS = range(5)


def horizon_photos(table):
    """Images, each with its horizon's y in the first and the last column."""
    if table is not None:
        rows = [row for row in csv.DictReader(table.read_text().splitlines()) if row["split"] == "test"]
        return [(read_image(table.parent / r["image"]), [float(r["y_left"]), float(r["y_right"])]) for r in rows]
    rng = np.random.default_rng(2**40)
    photos = []
    for camera in (random_camera(rng, 640) for _ in range(100)):
        a, b, c = camera.horizon
        photos.append((generated_view(camera, rng), [-c / b, -(a * (camera.width - 1) + c) / b]))
    return photos


def area_under_curve(errors):
    return np.clip(1 - errors / 0.25, 0, None).mean()


def horizon(arguments):
    photos = horizon_photos(arguments.data)
    truth = np.array([ends for _, ends in photos])
    heights = np.array([len(image) for image, _ in photos])
    level = np.abs(truth - (heights[:, None] - 1) / 2).max(1) / heights
    print(f"{len(photos)} photos; a level line through the centre has AUC {area_under_curve(level):.3f}")
    for weights in arguments.weights:
        learned.find_horizon(photos[0][0], weights)
        start = time.process_time()
        found = [[learned.find_horizon(image, weights, seed=seed) for image, _ in photos] for seed in SEEDS]
        each = (time.process_time() - start) / len(photos) / len(SEEDS)
        errors = np.abs([[one.candidate for one in run] for run in found] - truth).max(-1) / heights
        errors[~np.array([[bool(one) for one in run] for run in found])] = np.inf
        print(
            f"{weights.stem}: AUC at 0.25 {area_under_curve(errors):.3f}, median error {np.median(errors):.4f}, "
            f"refused {np.isinf(errors).mean():.0%}, {1000 * each:.0f} ms a photo"
        )


def pose_errors(fit, frame):
    """Centimetres and degrees."""
    if not fit:
        return np.inf, np.inf
    shift = fit.model.R.T @ fit.model.t - frame.R.T @ frame.t
    return 100 * np.linalg.norm(shift), np.degrees(np.linalg.norm(cv2.Rodrigues(fit.model.R @ frame.R.T)[0]))


def copy_without_depth(folder, copy):
    index = json.loads((folder / "scene.json").read_bytes())
    for frame in index["frames"]:
        frame.update(image=str(folder.resolve() / frame["image"]), depth=None)
    copy.mkdir()
    (copy / "scene.json").write_text(json.dumps(index))
    return copy


def report_scene(path, frames):
    scene = learned.Scene(path)
    scene.locate(frames[0].image, frames[0].K)
    for budget in ({}, {"max_samples": 2}):
        start = time.process_time()
        fits = [(scene.locate(f.image, f.K, seed=seed, **budget), f) for f in frames for seed in SEEDS]
        each = (time.process_time() - start) / len(fits)
        errors = np.array([pose_errors(*pair) for pair in fits])
        centimetres, degrees = np.median(errors, axis=0)
        print(
            f"{path.stem} {budget or ''}: median {centimetres:.2f} cm, {degrees:.2f} degrees; "
            f"{(errors < [5, 2]).all(1).mean():.0%} within 5 cm and 2 degrees; "
            f"{np.mean([fit.samples for fit, _ in fits]):.0f} samples, {1000 * each:.1f} ms a photo"
        )


def scene(arguments):
    import torch

    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.data or Path(scratch, "room")
        if arguments.data is None:
            learned.generate_scene(folder, frames=100)
        frames = list(SceneFolder(folder, "test"))
        runs = {"ng-dsac": True, "dsac": False}
        if arguments.without_depth:
            folder, runs = copy_without_depth(folder, Path(scratch, "plain")), {"ng-dsac-without-depth": True}
        for name, guidance in runs.items():
            path = Path(arguments.keep or scratch, f"{name}.safetensors")
            if not path.exists():
                start = time.process_time()
                learned.train_scene(folder, path, guidance=guidance)
                print(f"{name}: trained in {(time.process_time() - start) / 60:.1f} minutes")
            report_scene(path, frames)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tasks = parser.add_subparsers(required=True)
    for task in (horizon, scene):
        options = tasks.add_parser(task.__name__)
        options.set_defaults(task=task)
        options.add_argument("data", nargs="?", type=Path)
        if task is horizon:
            options.add_argument("--weights", nargs="+", type=Path, default=[SHIPPED_WEIGHTS])
        else:
            options.add_argument("--keep", type=Path, help="keep the trained scenes here, and reuse them")
            options.add_argument("--without-depth", action="store_true", help="train on images and poses alone")
    cv2.setNumThreads(1)
    chosen = parser.parse_args()
    chosen.task(chosen)
