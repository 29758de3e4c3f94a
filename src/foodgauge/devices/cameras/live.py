"""A live camera, drained in its own thread so that no frame is stale, and opened again when it is lost."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from foodgauge.core.clock import now
from foodgauge.core.errors import DeviceError
from foodgauge.devices.cameras.base import Camera, Frame
from foodgauge.devices.worker import Worker

_SILENCE_S, _RETRY_S, _POLL_S = 1.5, 0.5, 0.02


class Live(Camera):
    def __init__(self, open_driver: Callable[[], Camera], is_triggered: bool = False, fps: float | None = None) -> None:
        """With a hardware trigger each frame is an item, so more of them wait, and silence is no fault."""
        self._open, self._is_triggered = open_driver, is_triggered
        self._driver: Camera | None = open_driver()
        self.read_back = self._driver.read_back
        self._frames: deque[Frame] = deque(maxlen=16 if is_triggered else 2)
        self._ready, self._dropped, self._error = threading.Condition(), 0, ""
        self._patience = max(_SILENCE_S, 3 / (fps or 30))
        self._heard = now() + 3  # a stream takes a moment to its first frame
        self._worker = Worker(self._step, "camera")

    def read(self) -> Frame | None:
        self._worker.check()
        with self._ready:
            self._ready.wait_for(lambda: self._frames, _POLL_S)
            is_silent = now() - self._heard > self._patience
            self.problem = self._error or ("The camera is silent." if is_silent else "")
            if not self._frames:
                return None
            frame, dropped, self._dropped = self._frames.popleft(), self._dropped, 0
        return replace(frame, dropped=frame.dropped + dropped)

    def _step(self) -> float:
        try:
            self._driver = self._driver or self._open()
            frame = self._driver.read()
        except DeviceError as error:
            self._error = str(error)
            self._release()
            return _RETRY_S
        with self._ready:
            if frame or self._is_triggered:
                self._heard, self._error = now(), ""
            if frame:
                if len(self._frames) == self._frames.maxlen:
                    self._dropped += 1 + self._frames.popleft().dropped
                self._frames.append(frame)
                self._ready.notify()
        return 0

    def _release(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.close()

    def close(self) -> None:
        if self._worker.stop():
            self._release()
