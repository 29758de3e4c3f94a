"""The executor's pool on a Dask cluster. Dask gives the tasks of a lost worker to the others."""

import logging
import pickle
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2

from foodgauge.core.errors import WorkerError
from foodgauge.core.extras import library
from foodgauge.core.version import __version__

log = logging.getLogger(__name__)

_CONNECT_S, _RECOUNT_S = 10, 5.0
_SAME = "Install the same version of foodgauge, with the same libraries, on the scheduler and on every worker."


class Cluster:
    def __init__(self, function: Callable[[Any], Any], address: str) -> None:
        self._dask, self._address = library("distributed", "cluster", "--scheduler"), address
        self._threads, self._next_count = -1, 0.0
        import dask.config

        with ExitStack() as stack:
            # Dask logs tracebacks for errors that we explain.
            for logger in map(logging.getLogger, ("distributed", "distributed.client")):
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
            try:
                self._client = self._dask.Client(address, timeout=_CONNECT_S, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise WorkerError(
                    f"--scheduler: no Dask scheduler can be reached at {address} ({error}). Give the address that"
                    " `dask scheduler` printed. One with tls:// needs the certificates in Dask's settings."
                ) from None
            stack.callback(self._client.close)
            with self._explained(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
                self._check_install()
                # As a task, and not as scattered data, so that it outlives any worker. As bytes, so that the
                # scheduler need not open the model.
                self._function = self._client.submit(pickle.loads, pickle.dumps(function), pure=False)
            self._stack = stack.pop_all()

    def _check_install(self) -> None:
        found = self._client.run(metadata.version, "foodgauge", on_error="return")
        try:
            self._client.run_on_scheduler(metadata.version, "foodgauge")
        except ImportError as error:
            found[self._address] = error
        if lacking := [address for address, version in found.items() if isinstance(version, Exception)]:
            raise WorkerError(f"{lacking[0]} has no foodgauge. {_SAME}")

    @property
    def slots(self) -> int:
        """Workers may come and go."""
        if time.monotonic() >= self._next_count:
            with self._explained():
                threads = sum(self._client.nthreads().values())
            if not threads and self._threads:
                log.warning("The scheduler has no workers. Waiting for one: dask worker %s", self._address)
            self._threads, self._next_count = threads, time.monotonic() + _RECOUNT_S
        return max(self._threads, 1)

    def submit(self, jobs: list[Any]) -> Callable[[], list[Any]]:
        with self._explained():
            future = self._client.submit(_each, self._function, pickle.dumps(jobs), _versions(), pure=False)
        return partial(self._result, future)

    def _result(self, future: Any) -> list[Any]:
        with self._explained():
            while True:
                with suppress(TimeoutError):  # so that Ctrl-C is heard on Windows, and a lack of workers is told
                    results: list[Any] = pickle.loads(future.result(timeout=1))
                    return results
                _ = self.slots

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._dask.KilledWorker:
            raise WorkerError(
                "One task ended each worker that took it, most likely for lack of memory. Give the workers more."
            ) from None
        except Exception as error:  # a lost connection shows in many forms
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise WorkerError(f"The scheduler at {self._address} was lost. Start it again.") from None

    def close(self) -> None:
        self._stack.close()


def _versions() -> str:
    """Of what decides the numbers."""
    return f"foodgauge {__version__} with OpenCV {cv2.__version__}"


def _each(function: Callable[[Any], Any], jobs: bytes, versions: str) -> bytes:
    if _versions() != versions:
        raise WorkerError(f"{socket.gethostname()} has {_versions()}, and this computer {versions}. {_SAME}")
    cv2.setNumThreads(1)
    return pickle.dumps([function(job) for job in pickle.loads(jobs)])


def require_shared(path: str | Path, size: int) -> None:
    """On a worker: a file that it lacks would be taken for a damaged one."""
    with suppress(OSError), Path(path).open("rb") as file:
        if file.seek(0, 2) == size:
            return
    raise WorkerError(
        f"The worker on {socket.gethostname()} does not see {path} as this computer does. Share that folder with every"
        " worker, under the same path."
    )
