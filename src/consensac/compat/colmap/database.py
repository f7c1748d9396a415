"""Verifying the matched pairs of a database, in transactions."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from consensac.api.streaming import map_in_order
from consensac.compat.colmap.geometry import Configuration, Pair, Rules, verify_pair
from consensac.compat.colmap.tables import Images, Tables, open_tables
from consensac.errors import InputError, require
from consensac.numerics.memory import Array
from consensac.public import public

_COMMIT_SECONDS = 0.25
_CACHED_IMAGES = 512
_PAIRS_PER_WORKER = 1500  # fewer do not repay the start of a process


class Summary(NamedTuple):
    """What one run did."""

    configurations: dict[str, int]  # the pairs written, by COLMAP's name for their geometry; "degenerate" is a refusal
    inliers: int
    kept: int  # pairs that had a geometry already


@public
def verify_database(
    path: str | os.PathLike[str],
    *,
    threshold: float = 4.0,
    min_inliers: int = 15,
    redo: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Summary:
    """Give each matched pair of a COLMAP database its two-view geometry, in place.

    A pair that has one keeps it, unless `redo`, so an interrupted run resumes where it stopped.
    The schema and its version stay as they are.
    `threshold` is in pixels. `n_jobs` is as in `find_batch`, but None takes as many cores as the work repays.

    That is one process for each 1,500 pairs, and the result does not depend on it. A transaction is committed four
    times a second. A geometry that is empty and `UNDEFINED` counts as not yet verified: COLMAP 4.0 and 4.1 write such
    placeholders, and COLMAP's matchers store a rejected pair in the same way. Each pair gets one configuration:

    CALIBRATED
        Both cameras have a prior focal length, and E keeps 95% of the inliers that F finds. E is stored, with its F,
        and the pose unless it is ambiguous.
    UNCALIBRATED
        A focal length has no prior, or F does better. F is stored.
    PLANAR_OR_PANORAMIC
        A homography keeps 80% of the inliers. H is stored as well.
    WATERMARK
        70% of the inliers lie at the borders and merely shift. The mapper skips these.
    DEGENERATE
        There are too few inliers, or no more than chance gives, or a fisheye has no prior focal length. Give that
        camera its focal length, and run again with `redo`.

    The F and H of a calibrated pair relate undistorted pixels. Pairs that fit on no image plane are solved on rays, and
    have no F: those with an equirectangular image, and those in which over 5% of a fisheye's matches lie more than 65
    degrees off its axis. A known fisheye also gives the other camera's focal length. Rigs are verified image by image.

    Three kinds of database are refused. For one from a later COLMAP than the installed pycolmap's, upgrade pycolmap.
    If `cameras` or `two_view_geometries` has a column that COLMAP 4.2 lacks, verify it with COLMAP itself. If it is
    so old that it lacks `two_view_geometries`, or that table's F, E and H, upgrade a copy with a newer COLMAP.
    """
    rules, path = Rules(threshold, min_inliers, seed), Path(path)
    with open_tables(path) as tables:
        matched = tables.matched_pairs()
        pending = [images for images, done in matched if redo or not done]
        n_jobs = _useful_workers(len(pending)) if n_jobs is None else n_jobs
        verified = map_in_order(partial(verify_pair, rules), _read_pairs(tables, pending), n_jobs)
        configurations, inliers = Counter[str](), 0
        for group in _groups(iter(tqdm(verified, total=len(pending), unit="pair", leave=False, disable=not progress))):
            tables.write(group)
            for _, geometry in group:
                configurations[Configuration(geometry.config).name.lower()] += 1
                inliers += len(geometry.inlier_matches)
    return Summary(dict(configurations.most_common()), inliers, len(matched) - len(pending))


def _useful_workers(pairs: int) -> int:
    if pairs < 2 * _PAIRS_PER_WORKER:
        return 1
    return min(pairs // _PAIRS_PER_WORKER, require("joblib", "batch").cpu_count())


def _read_pairs(tables: Tables, pending: list[Images]) -> Iterator[Pair]:
    cameras = tables.cameras()
    known = {image: (name, cameras.get(camera)) for image, name, camera in tables.images()}
    keypoints = lru_cache(_CACHED_IMAGES)(tables.keypoints)

    def matched_points(image: int, indices: Array) -> Array:
        if image not in known or known[image][1] is None:
            raise InputError(f"the database has matches for image {image}, but not that image or its camera")
        points = keypoints(image)
        if indices.max() >= len(points):
            name = known[image][0]
            raise InputError(f"a match refers to keypoint {indices.max()} of {name}, which has only {len(points)}")
        return points[indices].astype(np.float64)

    for first, second in pending:
        matches = tables.matches((first, second))
        points = matched_points(first, matches[:, 0]), matched_points(second, matches[:, 1])
        yield Pair((first, second), (known[first][1], known[second][1]), points, matches)


def _groups(results: Iterator[Any]) -> Iterator[list[Any]]:
    """What each transaction writes. The database is not locked while the next group is computed."""
    group, start = [], time.monotonic()
    for result in results:
        group.append(result)
        if time.monotonic() - start > _COMMIT_SECONDS:
            yield group
            group, start = [], time.monotonic()
    yield group
