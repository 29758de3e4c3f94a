"""The running totals of a line, in constant memory."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field, fields
from typing import Any

_PER_DOUBLING = 16
_RECENT_S = 60


@dataclass
class Tally:
    """All but the rates are kept in the run, and go on after a resume."""

    items: int = 0
    rejected: int = 0
    mass_kg: float = 0.0
    frames: int = 0
    dropped: int = 0
    unjudged: int = 0
    """Frames in which the items could not be found."""
    uncertain: int = 0
    """Items that were counted though the finder was unsure of them, or were lost before the line."""
    in_clumps: int = 0
    """How many more pieces the clumps seem to hold, each of which counts as one."""
    classes: dict[str, int] = field(default_factory=dict)
    gates: dict[str, int] = field(default_factory=dict)
    latencies: dict[str, int] = field(default_factory=dict)
    """How often each step of a logarithmic scale was met."""

    def __post_init__(self) -> None:
        self.classes, self.gates, self.latencies = Counter(self.classes), Counter(self.gates), Counter(self.latencies)
        self._recent = deque[tuple[float, float, int, float]]()

    def saved(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def add_latency(self, seconds: float) -> None:
        self.latencies[str(round(_PER_DOUBLING * math.log2(max(1000 * seconds, 0.1))))] += 1

    def latency_ms(self, share: float) -> float | None:
        left = share * sum(self.latencies.values())
        for step in sorted(self.latencies, key=int):
            if (left := left - self.latencies[step]) <= 0:
                return round(float(2 ** (int(step) / _PER_DOUBLING)), 1)
        return None

    def rates(self, time: float, clock: float) -> tuple[float, float]:
        """Kilograms an hour of the belt's `time`, and frames a second of the `clock`, over the last minute."""
        self._recent.append((time, self.mass_kg, self.frames, clock))
        while len(self._recent) > 2 and (time - self._recent[1][0] > _RECENT_S or len(self._recent) > 2000):
            self._recent.popleft()
        then, mass_kg, frames, before = self._recent[0]
        kg_per_h = 3600 * (self.mass_kg - mass_kg) / (time - then) if time > then else 0.0
        return kg_per_h, (self.frames - frames) / (clock - before) if clock > before else 0.0
