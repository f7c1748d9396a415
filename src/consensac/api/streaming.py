"""A function mapped over a stream by joblib's workers, in order and in bounded memory.

Given the whole stream, joblib would read it from a thread of its own, and pile up results ahead of a
slow consumer. So it gets one window of chunks at a time, while the caller fills the next and empties the last.
"""

import io
import numbers
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from consensac.errors import InputError, require

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK_SECONDS = 0.04  # long beside the cost of a message, short beside a window
_CHUNK_BYTES = 1 << 20
_CHUNKS_PER_WORKER = 16  # in a window, at whose end the workers wait for the slowest


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> Iterator[Result]:
    """Like `map`, on `n_jobs` workers of the joblib backend that is active now.

    An error, of the function or of the stream, is raised after the results that precede it.
    """
    workers = count_workers(n_jobs)
    if workers == 1:
        return map(function, items)
    parallel = require("joblib", "batch").Parallel(n_jobs, batch_size=1)
    return _Stream(function, items, workers).results(parallel)


def count_workers(n_jobs: int | None) -> int:
    """As joblib counts them. It is not imported only for that, which would take as long as a small batch."""
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise InputError(f"n_jobs must be a number of workers, -1 for one on each core, or None, not {n_jobs!r}")
    if n_jobs == 1 or "joblib" not in sys.modules:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return n_jobs or 1 if (n_jobs or 1) > 0 else max(cores + 1 + (n_jobs or 0), 1)
    return sys.modules["joblib"].effective_n_jobs(n_jobs)


def backend_chosen() -> bool:
    """Whether `joblib.parallel_config` has named a backend other than joblib's own."""
    joblib = sys.modules.get("joblib")
    return bool(joblib) and type(joblib.parallel.get_active_backend()[0]).__name__ != "LokyBackend"  # type: ignore[union-attr]


class _Stream:
    def __init__(self, function: Callable[[Any], Any], items: Iterable[Any], workers: int) -> None:
        # Bytes travel inside the task. Dask would scatter other objects, and lose them with their worker.
        self.function, self.items = require("cloudpickle", "batch").dumps(function), self._copies(items)
        self.window_length, self.chunk_length = workers * _CHUNKS_PER_WORKER, 1
        self.error: Exception | None = None
        self.abandoned = False

    def results(self, parallel: Any) -> Iterator[Any]:
        dispatcher, running = ThreadPoolExecutor(1), None
        parallel.__enter__()  # its workers then stay for all the windows
        try:
            while window := list(islice(iter(self._chunk, []), self.window_length)):
                earlier, running = running, dispatcher.submit(parallel, self._tasks(window))
                yield from self._unpacked(earlier)
            yield from self._unpacked(running)
        finally:
            self.abandoned = True
            dispatcher.submit(parallel.__exit__, None, None, None)
            dispatcher.shutdown(wait=False)
        if self.error:
            raise self.error

    def _tasks(self, window: list[list[bytes]]) -> Iterator[Any]:
        while window and not self.abandoned:
            yield _work, (self.function, window.pop(0)), {}

    def _copies(self, items: Iterable[Any]) -> Iterator[bytes]:
        """Each item is copied before the next is read, since a reader may refill one buffer."""
        try:
            yield from map(_packed, items)
        except Exception as error:
            self.error = error

    def _chunk(self) -> list[bytes]:
        chunk, size = [], 0
        for item in self.items:
            chunk.append(item)
            size += len(item)
            if len(chunk) >= self.chunk_length or size >= _CHUNK_BYTES:
                break
        return chunk

    def _unpacked(self, window: Future[list[tuple[bytes, float]]] | None) -> Iterator[Any]:
        if window is None:
            return
        chunks, paces = window.result(), []
        while chunks:
            packed, seconds = chunks.pop(0)
            results, error = pickle.loads(packed)
            yield from results
            if error:
                raise error
            paces.append(seconds / len(results))
        # The median, since a worker's first item also loads the kernels.
        self.chunk_length = max(int(_CHUNK_SECONDS / (sorted(paces)[len(paces) // 2] + 1e-5)), 1)


def _work(packed_function: bytes, chunk: list[bytes]) -> tuple[bytes, float]:
    """In a worker: a chunk's results, with the error that cut them short, and the seconds that they took."""
    function, results, failure = pickle.loads(packed_function), [], None
    start = time.perf_counter()
    try:
        for item in chunk:
            results.append(function(pickle.loads(item)))
    except Exception as error:
        error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        failure = error
    return _packed((results, failure)), time.perf_counter() - start


def _packed(value: Any) -> bytes:
    """Pickled. Cloudpickle takes several times as long, so it is kept for what the other side cannot import."""
    file = io.BytesIO()
    try:
        _QuickPickler(file, 5).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return require("cloudpickle", "batch").dumps(value)
    return file.getvalue()


class _QuickPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # For small arrays, NumPy's own way spends most of its time on the dtype.
        if type(value) is np.ndarray and value.dtype.kind in "fiub" and value.flags.c_contiguous:
            return np.ndarray, (value.shape, value.dtype.str, pickle.PickleBuffer(value))  # type: ignore[arg-type]
        if getattr(value, "__module__", None) == "__main__":
            raise pickle.PicklingError
        return NotImplemented
