"""A stream of fits on threads. The caller's loads and reports them; the others run a chunk in one compiled call."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from ctypes import addressof
from typing import Any

import numpy as np

from consensac.api.deferred import Deferred, finished, task_of
from consensac.api.fit import Fit
from consensac.engine.fitting import Task, fit_all

_CHUNK_SECONDS = 0.004  # long beside the hand-over of the GIL, short beside a batch
_CHUNK_ROWS = 100_000
_CHUNKS_PER_WORKER = 4  # ahead of the caller, so that one slow fit leaves no worker idle

_Chunk = list[Task | Fit[Any]]


def finish_on_threads(fits: Iterator[Fit[Any]], workers: int) -> Iterator[Fit[Any]]:
    """The same fits in order, with the deferred ones run. An error is raised after the fits that precede it."""
    pool, running = ThreadPoolExecutor(workers, "consensac"), deque[tuple[_Chunk, Future[float]]]()
    length, error, more = 1, None, True
    try:
        while more or running:
            while more and len(running) < workers * _CHUNKS_PER_WORKER:
                chunk: _Chunk = []
                try:
                    more = _fill(chunk, fits, length)
                except Exception as raised:
                    error, more = raised, False
                running.append((chunk, pool.submit(_run, chunk)))
            chunk, future = running[0]
            length = max(min(int(len(chunk) * _CHUNK_SECONDS / future.result()), 2 * length), 1)
            running.popleft()
            yield from [finished(entry) if type(entry) is Task else entry for entry in chunk]  # type: ignore[misc]
    finally:
        for task in (entry for chunk, _ in running for entry in chunk if isinstance(entry, Task)):
            task.dataset.abandoned = True
        pool.shutdown(wait=False, cancel_futures=True)
    if error:
        raise error


def _fill(chunk: _Chunk, fits: Iterator[Fit[Any]], length: int) -> bool:
    """Returns whether there may be more."""
    rows = 0
    for fit in fits:
        chunk.append(task_of(fit) if type(fit) is Deferred else fit)
        rows += len(chunk[-1].inliers)
        if len(chunk) >= length or rows >= _CHUNK_ROWS:
            return True
    return False


def _run(chunk: _Chunk) -> float:
    start = time.perf_counter()
    fit_all(np.array([addressof(entry) for entry in chunk if type(entry) is Task], np.int64))
    return time.perf_counter() - start + 1e-9
