"""One value from an instrument."""

import math
from dataclasses import dataclass
from typing import Literal

Quality = Literal["ok", "unstable", "overload", "underload", "busy", "error", "broken", "railed", "garbled", "silent"]


@dataclass(frozen=True)
class Reading:
    """Grams or degrees Celsius. Only one that is `ok` or `unstable` has a value."""

    time: float
    value: float | None
    quality: Quality = "ok"

    def __post_init__(self) -> None:
        if self.quality in ("ok", "unstable") and (self.value is None or not math.isfinite(self.value)):
            object.__setattr__(self, "quality", "broken")
        if self.quality not in ("ok", "unstable"):
            object.__setattr__(self, "value", None)
