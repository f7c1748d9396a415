"""Work over many images: on OpenCV's number of threads, with a bar on a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from consensac.io.images import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8  # Each may hold a whole decoded photograph.


def with_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Iterate, and show a bar if standard error is a terminal and the work lasts."""
    yield from tqdm(items, label, total, leave=False, disable=None, delay=0.5)


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item], label: str) -> list[Result]:
    with ThreadPoolExecutor(min(max(cv2.getNumThreads(), 1), _MAX_THREADS)) as pool:
        return list(with_progress(pool.map(function, items), label, len(items)))
