"""A database of flat objects: their features, a search tree over all of them, and its file."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from consensac.errors import InputError
from consensac.io.images import ImageSource, cv2, list_images, read_image
from consensac.io.output import StrPath, whole_file
from consensac.vision.features import Features, detect_in_reduced
from consensac.vision.matching import MAX_RATIO
from consensac.vision.progress import map_in_threads
from consensac.vision.registration import MIN_CLUSTER
from consensac.vision.tracking import Preview

FORMAT_VERSION = 1
_OBJECT_PIXELS = 400_000
_OBJECT_FEATURES = 1500
_QUANTUM = 1 / 512  # A descriptor's entries are stored in bytes, as SIFT's own are.
_NEIGHBOURS = 5
_TREES = {"algorithm": 1, "trees": 4}  # FLANN's randomized k-d trees (Muja and Lowe 2009).
_SEARCH = {"checks": 128}


@dataclass(frozen=True, eq=False)
class KnownObject:
    name: str
    preview: Preview
    features: Features


class ObjectIndex:
    """Pictures of flat objects, ready for `recognize`. Make one with `build` or `load`."""

    def __init__(self, objects: list[KnownObject]) -> None:
        self.objects = objects
        counts = [len(known.features) for known in objects]
        if sum(counts) < _NEIGHBOURS:
            raise InputError("the objects' pictures show no texture to recognize them by")
        self._owners = np.repeat(np.arange(len(objects)), counts)
        self._rows = np.concatenate([np.arange(count) for count in counts])
        self._descriptors = np.concatenate([known.features.descriptors for known in objects])
        # FLANN draws from OpenCV's generator; with a fixed seed, a scene always gets the same answer.
        cv2.setRNGSeed(0)
        self._trees = cv2.flann_Index(self._descriptors, _TREES)

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def featureless(self) -> list[str]:
        """The objects that can never be recognized."""
        return [known.name for known in self.objects if len(known.features) < MIN_CLUSTER]

    @classmethod
    def build(cls, objects: StrPath | Mapping[str, ImageSource]) -> "ObjectIndex":
        """Index every image in a folder, named by its path there, or a mapping from names to images."""
        if not isinstance(objects, Mapping):
            folder = Path(objects)
            objects = {path.relative_to(folder).as_posix(): path for path in list_images(folder)}
            if not objects:
                raise InputError(f"there are no images in {folder}")
        return cls(map_in_threads(lambda item: _describe(*item), list(objects.items()), "indexing"))

    @classmethod
    def load(cls, path: StrPath) -> "ObjectIndex":
        """Read what `save` wrote."""
        try:
            with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                if (version := int(arrays["format_version"])) != FORMAT_VERSION:
                    raise InputError(f"{path} is an index of version {version}, not {FORMAT_VERSION}: build it again")
                return cls([_unpacked(str(name), arrays, number) for number, name in enumerate(arrays["names"])])
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, EOFError) as error:
            raise InputError(f"{path} is not an object index, or is damaged") from error

    def save(self, path: StrPath) -> None:
        """Write the index as a NumPy archive. It holds reduced grey copies of the pictures too."""
        arrays = {"format_version": np.array(FORMAT_VERSION), "names": np.array([known.name for known in self.objects])}
        for number, known in enumerate(self.objects):
            features = known.features
            arrays[f"size_{number}"] = np.array(features.size)
            arrays[f"grey_{number}"] = known.preview.grey
            arrays[f"frames_{number}"] = np.column_stack([features.points, features.scales, features.angles])
            arrays[f"descriptors_{number}"] = (features.descriptors / _QUANTUM).astype(np.uint8)
        with whole_file(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    def matches(self, scene: Features) -> dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each object with any: its matches' rows in its features, their rows in the scene, and ratios.

        A scene feature may match several objects, as when they share a logo. So the ratio's second distance
        is to the same object's next feature, or else to the farthest neighbour found.
        """
        if len(scene) == 0:
            return {}
        neighbours, squared = self._trees.knnSearch(scene.descriptors, _NEIGHBOURS, params=_SEARCH)
        owners, distances = self._owners[neighbours], np.sqrt(squared) + 1e-3
        rivals = (owners[:, :, None] == owners[:, None]) & ~np.eye(_NEIGHBOURS, dtype=bool)
        ratios = distances / np.where(rivals, distances[:, None], distances[:, -1:, None]).min(axis=2)
        passed = ratios < MAX_RATIO
        scene_rows = np.nonzero(passed)[0]
        owners, neighbours, ratios = owners[passed], neighbours[passed], ratios[passed]
        return {
            int(owner): (self._rows[neighbours[own := owners == owner]], scene_rows[own], ratios[own])
            for owner in np.unique(owners)
        }


def as_index(objects: ObjectIndex | StrPath | Mapping[str, ImageSource]) -> ObjectIndex:
    """An index as it is, loaded from its file, or built from a folder or a mapping."""
    if isinstance(objects, ObjectIndex):
        return objects
    if isinstance(objects, str | os.PathLike) and not Path(objects).is_dir():
        return ObjectIndex.load(objects)
    return ObjectIndex.build(objects)


def _describe(name: str, source: ImageSource) -> KnownObject:
    preview = Preview.of(read_image(source, grey=True), _OBJECT_PIXELS)
    features = detect_in_reduced(preview.grey, preview.size, _OBJECT_FEATURES)
    # Rounded now, so that a saved index answers exactly as a fresh one does.
    stored = (features.descriptors / _QUANTUM).round().clip(max=255) * _QUANTUM
    return KnownObject(name, preview, replace(features, descriptors=stored))


def _unpacked(name: str, arrays: Mapping[str, np.ndarray], number: int) -> KnownObject:
    width, height = arrays[f"size_{number}"].tolist()
    x, y, scales, angles = arrays[f"frames_{number}"].T
    descriptors = arrays[f"descriptors_{number}"].reshape(len(x), 128).astype(np.float32) * _QUANTUM
    features = Features(np.column_stack([x, y]), scales, angles, descriptors, (width, height))
    return KnownObject(name, Preview(read_image(arrays[f"grey_{number}"], grey=True), features.size), features)
