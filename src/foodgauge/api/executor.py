"""Run a function over many jobs on every core, in order, with a bounded amount in flight."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from foodgauge.core.errors import InputError

In = TypeVar("In")
Out = TypeVar("Out")

_PROCESSES_FROM = 300
"""Threads start at once but share the interpreter. Processes repay their start from about this many photos."""
_CHUNK = 8


def no_progress(stage: str, done: int, total: int | None) -> None:
    """The default `Progress`."""


def mapped(function: Callable[[In], Out], jobs: Sequence[In], workers: int | None = None) -> Iterator[Out]:
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be 1 or more, not {workers}.")
    workers = min(workers or _cores(), len(jobs))
    if workers <= 1:
        yield from map(function, jobs)
        return
    size = _CHUNK if len(jobs) >= _PROCESSES_FROM else 1
    pool = _processes(workers) if size > 1 else ThreadPoolExecutor(workers)
    pending: deque[Future[list[Out]]] = deque()
    try:
        for first in range(0, len(jobs), size):
            pending.append(pool.submit(partial(_each, function, jobs[first : first + size])))
            if len(pending) > 3 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()


def _each(function: Callable[[In], Out], jobs: Sequence[In]) -> list[Out]:
    return [function(job) for job in jobs]


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, 60)  # Windows can't wait on more


def _processes(workers: int) -> Executor:
    """loky starts clean interpreters on every system, and needs no `__main__` guard in the user's script."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool: Executor = ProcessPoolExecutor(workers, initializer=_prepare_worker, env={"OPENBLAS_NUM_THREADS": "1"})
    return pool


def _prepare_worker() -> None:
    import signal

    import cv2

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and winds the pool down
