"""Stitching beside OpenCV's Stitcher, and the accuracy of matching, recognition and row alignment.

python benchmarks/vision.py [DATA] [--only stitch|match|recognize|rows]

DATA is a folder with photos/, images/panorama/ and horizon/. Without it the pictures are generated.
"""

import argparse
from pathlib import Path

import common
import cv2
import numpy as np
import photo_scenes as scenes

from consensac import vision
from consensac.io.images import read_image
from consensac.vision.planar import transfer
from consensac.vision.tracking import overlap


def best_of(repeats, function, *arguments):
    """The least wall time, so that the first call's loading does not count, and its result."""
    return min((common.timed(function, *arguments) for _ in range(repeats)), key=lambda run: run[0])


def panoramas(data):
    """Each set's name, its images, and the Stitcher's mode for it."""
    if data:
        for pattern in ("photos/weir_?.jpg", "photos/weir_*", "images/panorama/hill_*", "images/panorama/ledge_*"):
            yield Path(pattern).name, [read_image(path) for path in sorted(data.glob(pattern))], cv2.Stitcher_PANORAMA
        return
    world = scenes.texture(0, (3600, 1800))
    flat, _ = scenes.flat_views(world[:1200, :2000])
    turn = [scenes.turned_view(world, yaw, focal=560, size=(640, 480)) for yaw in range(0, 180, 36)]
    for name, views, mode in (("flat, 3 x 2", flat, cv2.Stitcher_SCANS), ("half turn", turn, cv2.Stitcher_PANORAMA)):
        yield name, [scenes.photographed(view, seed) for seed, view in enumerate(views)], mode


def stitch(data):
    print("| set | consensac | images used | size | Stitcher | images used | size |")
    for name, images, mode in panoramas(data):
        our_time, ours = best_of(3, vision.stitch, images)
        stitcher = cv2.Stitcher_create(mode)
        their_time, (status, theirs) = best_of(3, stitcher.stitch, [image[..., ::-1].copy() for image in images])
        their_size = "failed" if status else f"{theirs.shape[1]} x {theirs.shape[0]}"
        print(
            f"| {name} | {our_time:.2f} s | {len(ours.used)} | {ours.mask.shape[1]} x {ours.mask.shape[0]} "
            f"| {their_time:.2f} s | {len(stitcher.component())} | {their_size} |"
        )


def match(data):
    if data:
        first, second = data / "photos/graf1.png", data / "photos/graf3.png"
        storage = cv2.FileStorage(str(data / "photos/H1to3p.xml"), cv2.FILE_STORAGE_READ)
        truth = storage.getFirstTopLevelNode().mat()
    else:
        first, truth = scenes.texture(0, (800, 640)), np.array([[0.8, -0.3, 200], [0.3, 1, -70], [3e-4, 0, 1]])
        second = scenes.photographed(cv2.warpPerspective(first, truth, (800, 640)), 0)
    seconds, pair = best_of(2, vision.match_images, first, second, "homography")
    points = overlap(pair.matches.size1, pair.matches.size2, truth)
    error = np.linalg.norm(transfer(pair.fit.model, points) - transfer(truth, points), axis=1).mean()
    print(f"match: {error:.2f} px from the true homography over the overlap, {seconds:.2f} s")


def recognize(data):
    if data:
        target, scene = data / "photos/box.png", data / "photos/box_in_scene.png"
        others = sorted(data.glob("horizon/york*/*.jpg"))[:60]
    else:
        target, *others = (scenes.texture(seed) for seed in range(61))
        scene = scenes.place(scenes.texture(99), target, [[90, 60], [330, 90], [310, 260], [70, 240]])
    objects = {"target": target, **{f"other {number}": image for number, image in enumerate(others[:30])}}
    building, index = common.timed(vision.ObjectIndex.build, objects)
    seconds, found = best_of(2, vision.recognize, scene, index)
    false = sum(detection.name == "target" for image in others[30:] for detection in vision.recognize(image, index))
    print(
        f"recognize: {[detection.name for detection in found]} of {len(index)} objects in {seconds:.2f} s "
        f"(index: {building:.1f} s); the target is reported {false} times in 30 scenes without it"
    )


def rows(data):
    left, right = [read_image(data / f"photos/aloe{side}.jpg") for side in "LR"] if data else scenes.stereo_pair()
    for options in ({}, {"method": "ils", "threshold": 0.5}):
        aligned = vision.align_rows(left, scenes.knocked(right), **options)
        fresh = vision.match_features(left, aligned.right)
        after = np.median(np.abs(fresh.x1[:, 1] - fresh.x2[:, 1]))
        print(f"rows {options}: {aligned.before:.2f} px before, {after:.2f} px in new matches of the corrected pair")


def main():
    parts = {part.__name__: part for part in (stitch, match, recognize, rows)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(arguments.data)


if __name__ == "__main__":
    main()
