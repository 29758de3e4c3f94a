"""A belt's travel, from a counter of encoder pulses."""

from collections import deque
from collections.abc import Callable

import numpy as np

from foodgauge.core.clock import now
from foodgauge.core.errors import DeviceError
from foodgauge.devices.worker import Worker


class Encoder:
    def __init__(self, read: Callable[[], float], bits: int, mm_per_count: float) -> None:
        self.problem = ""
        self._read, self._turn, self._mm_per_count, self._count = read, 2**bits, mm_per_count, read()
        self._history = deque([(now(), 0.0)], maxlen=300)
        self._worker = Worker(self._step, "encoder")

    def _step(self) -> float:
        try:
            count, self.problem = self._read(), ""
        except DeviceError as error:
            self.problem = str(error)
            return 0.2
        counts = (count - self._count + self._turn / 2) % self._turn - self._turn / 2  # a counter wraps around
        self._count = count
        self._history.append((now(), self._history[-1][1] + counts * self._mm_per_count))
        return 0.01

    def travel_mm(self, time: float) -> float:
        """At a time within the last few seconds."""
        self._worker.check()
        return float(np.interp(time, *np.array(self._history.copy()).T))

    def close(self) -> None:
        self._worker.stop()
