"""What every camera gives, and the settings that name one."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from foodgauge.core.clock import now
from foodgauge.core.errors import DeviceError
from foodgauge.core.settings import AnyCase, NotNegative, Positive, Settings, Size
from foodgauge.core.types import Array, Row

WAIT_S = 0.2
"""About the longest that `read` waits for a frame that has not been taken yet."""

_SECRET = re.compile(r"://.*@|[?&;_/](pass\w*|pwd|token|key)=(?!\{password})", re.I)
KEYS = {
    "simulated": {"fps", "size_px", "exposure_us", "start"},
    "file": {"fps", "start", "watch", "trigger"},
    "usb": {"fps", "size_px", "exposure_us", "gain", "white_balance_k"},
    "rtsp": {"username", "password_env"},
    "aravis": {"fps", "size_px", "exposure_us", "gain", "balance_ratios", "pixel_format"},
}
KEYS["aravis"] |= {"trigger", "trigger_line", "trigger_delay_us"}
KEYS["gentl"] = KEYS["aravis"] | {"cti"}
"""Those that apply to each kind of source."""


class CameraSettings(Settings):
    source: str
    trigger: Annotated[Literal["free", "software", "hardware"], AnyCase] = "free"
    trigger_line: str = "Line0"
    trigger_delay_us: NotNegative | None = None
    fps: Annotated[float, Field(gt=0, le=2000)] | None = None
    size_px: Size | None = None
    exposure_us: Positive | None = None
    gain: NotNegative | None = None
    white_balance_k: Positive | None = None
    balance_ratios: tuple[Positive, Positive] | None = None
    """Red and blue."""
    pixel_format: str | None = None
    cti: Path | None = None
    watch: bool = False
    start: datetime | None = None
    """When a recording began."""
    username: str | None = None
    password_env: str | None = None

    @property
    def kind(self) -> str:
        return kind_of(self.source)

    @property
    def address(self) -> str:
        return self.source.partition(":")[2].strip()

    @model_validator(mode="after")
    def _fits_its_source(self) -> Self:
        if "://" in self.source and _SECRET.search(self.source):
            raise ValueError("the source must hold no password. Give username and password_env")
        if "://" in self.source and self.kind != "rtsp":
            raise ValueError("of network streams, only rtsp:// and rtsps:// are read")
        if unused := sorted(self.model_fields_set - {"source"} - KEYS[self.kind]):
            raise ValueError(f"'{unused[0]}' has no effect on a {self.kind} source. Take it out")
        if self.kind == "gentl" and not self.cti:
            raise ValueError("a gentl source needs cti, the path of the vendor's .cti file")
        return self

    def with_source(self, source: str) -> "CameraSettings":
        """For another source, with those settings that apply to it."""
        kept = self.model_fields_set & KEYS[kind_of(source)]
        kept -= {"fps", "watch"} if kind_of(source) == "file" and not Path(source).is_dir() else set()
        return self.parse({name: getattr(self, name) for name in kept} | {"source": source}, "--source")


def kind_of(source: str) -> str:
    word = source.strip().lower().partition(":")[0]
    return "rtsp" if word == "rtsps" else word if word in KEYS and (":" in source or word == "simulated") else "file"


@dataclass(frozen=True)
class Frame:
    picture: Array
    time: float
    """When it was taken, in seconds since 1970."""
    dropped: int = 0
    """The frames that were lost since the last one."""
    name: str = ""
    """Of a photo in a folder."""
    digest: str = ""
    """Of that photo's file."""
    arrived: float = field(default_factory=now)


class Ended(Exception):
    """A recording has no more frames. It carries the count of those that were lost at its end."""


class Camera(ABC):
    is_live = True
    problem = ""
    """Why it gives no frames just now."""
    frames: int | None = None
    """In all, for a recording."""
    identity = ""
    """Of a recording: the same for the same content, wherever it lies."""
    start = 0.0
    """The time of a recording's first frame."""
    read_back: Row
    """Its settings, as the device reports them."""

    @abstractmethod
    def read(self) -> Frame | None:
        """The next frame, or None if none came in a moment. Raises `Ended`, or `DeviceError` for a lost camera."""

    @abstractmethod
    def close(self) -> None: ...


def check_taken(name: str, wanted: float, taken: float | None) -> None:
    """Cameras round and clip in silence."""
    if taken is None or abs(taken - wanted) > 0.03 * abs(wanted):
        got = "can't be set on this camera" if taken is None else f"is {wanted:g}, but the camera took {taken:g}"
        raise DeviceError(f"camera.{name} {got}. Give a value that it supports, or take the key out.")
