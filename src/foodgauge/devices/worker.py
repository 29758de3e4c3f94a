"""The thread that keeps a slow or dead device from stalling anything else."""

import threading
from collections.abc import Callable


class Worker:
    """Calls `step` again and again. A step returns the seconds to wait before the next."""

    def __init__(self, step: Callable[[], float], name: str) -> None:
        self.failure: BaseException | None = None
        """What ended it early."""
        self._wake, self._is_over = threading.Event(), False
        self._thread = threading.Thread(target=self._work, args=(step,), name=name, daemon=True)
        self._thread.start()

    def _work(self, step: Callable[[], float]) -> None:
        try:
            while not self._is_over:
                self._wake.wait(step())
                self._wake.clear()
        except Exception as error:
            self.failure = error

    def wake(self) -> None:
        self._wake.set()

    def check(self) -> None:
        """Raise here what went wrong there."""
        if self.failure:
            raise self.failure

    def stop(self, seconds: float = 8.0) -> bool:
        """Whether it ended in time."""
        self._is_over = True
        self._wake.set()
        self._thread.join(seconds)
        return not self._thread.is_alive()
