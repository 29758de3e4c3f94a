"""The cameras that OpenCV reads: a video file, USB and RTSP."""

import hashlib
import math
import os
import statistics
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from foodgauge.core.clock import now
from foodgauge.core.errors import DeviceError
from foodgauge.core.types import Array, Row
from foodgauge.devices.cameras.base import Camera, CameraSettings, Ended, Frame, check_taken
from foodgauge.devices.needs import password
from foodgauge.files.frames import open_capture, open_video

_TIMEOUT_MS = 3000
_SAMPLE_PIXELS = 1e8


class _Capture(Camera):
    def __init__(self, capture: cv2.VideoCapture, absent: str = "") -> None:
        self._capture = capture
        if not capture.isOpened():
            raise DeviceError(absent)
        self._steps_ms: deque[float] = deque(maxlen=15)
        self._last_ms: float | None = None
        self.read_back = self._format()

    def _format(self) -> Row:
        width, height = self._capture.get(cv2.CAP_PROP_FRAME_WIDTH), self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        return {"width_px": round(width), "height_px": round(height), "fps": round(fps, 3)}

    def _next(self) -> tuple[Array, int] | None:
        """A picture, and how many frames its time stamp shows to be missing before it."""
        found, picture = self._capture.read()
        if not found:
            return None
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), self._dropped()

    def _dropped(self) -> int:
        stamp, dropped = self._capture.get(cv2.CAP_PROP_POS_MSEC), 0
        if self._last_ms is not None and (step := stamp - self._last_ms) > 0:
            if len(self._steps_ms) >= 3:
                dropped = max(0, math.floor(step / statistics.median(self._steps_ms) + 0.3) - 1)
            self._steps_ms.append(step)
        self._last_ms = stamp
        return dropped

    def close(self) -> None:
        self._capture.release()


def _fingerprint(path: Path) -> str:
    """Of its size and of 64 blocks spread over it, since a long video would take minutes to read."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for place in range(0, size, max(size // 64, 2**16)):
            file.seek(place)
            digest.update(file.read(2**16))
    return digest.hexdigest()[:32]


class Video(_Capture):
    is_live = False

    def __init__(self, settings: CameraSettings) -> None:
        path = Path(settings.source)
        if not path.is_file():
            raise DeviceError(
                f"The camera's source {path} is no file or folder. Correct it, or name a camera: usb:0, rtsp://...,"
                " aravis:ADDRESS, gentl:SERIAL or simulated."
            )
        super().__init__(open_video(path))
        self.frames = max(round(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        self.start, self._fps = settings.start.timestamp() if settings.start else now(), settings.fps
        self._count, self.identity = 0, _fingerprint(path)

    def read(self) -> Frame:
        # A damaged packet fails one read, and the file goes on after it.
        taken = next(filter(None, (self._next() for _ in range(100))), None)
        if taken is None:
            lost = (self.frames or 0) - self._count
            raise Ended(lost if lost > max(3, 0.02 * self._count) else 0)  # a header's count is only an estimate
        picture, dropped = taken
        self._count += 1 + dropped
        seconds = (self._count - 1) / self._fps if self._fps else (self._last_ms or 0) / 1000
        return Frame(picture, self.start + seconds, dropped)

    def skip_to(self, number: int) -> None:
        """A seek decodes from the last key frame, so a short way is quicker on foot."""
        if number - self._count > 150:
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, number)
        else:
            for _ in range(number - self._count):
                self._capture.grab()
        self._count, self._last_ms = max(number, self._count), None


def stretches(path: Path, count: int, length: int, samples: int) -> Iterator[Iterator[tuple[Array, bool]]]:
    """A short video whole, or `count` stretches of `length` frames from all over a long one.

    Each picture comes with whether it is one of about `samples` that are spread over them all. Large frames
    give fewer, down to half.
    """
    with closing(Video(CameraSettings(source=str(path.resolve())))) as video:
        is_long = (video.frames or 0) > count * length
        total = min(video.frames or count * length, count * length)
        pixels = float(video.read_back["width_px"] or 1) * float(video.read_back["height_px"] or 1)
        samples = min(samples, max(round(_SAMPLE_PIXELS / pixels), samples // 2))
        # Even steps could fall in with a belt's pattern.
        places = np.arange(samples) + np.random.default_rng(0).random(samples)
        chosen, numbers = set((places * total / samples).astype(int).tolist()) | {0}, iter(range(count * length))

        def pictures(most: int) -> Iterator[tuple[Array, bool]]:
            with suppress(Ended):
                for number in islice(numbers, most):
                    yield video.read().picture, number in chosen

        for index in range(count if is_long else 1):
            video.skip_to(index * ((video.frames or 0) - length) // (count - 1) if is_long else 0)
            yield pictures(length if is_long else count * length)


class Rtsp(_Capture):
    def __init__(self, settings: CameraSettings) -> None:
        self._name, secret = settings.source.strip(), quote(password(settings.password_env, "camera") or "", safe="")
        login = f"{quote(settings.username, safe='')}:{secret}@" if settings.username else ""
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
        address = self._name.replace("://", f"://{login}", 1).replace("{password}", secret)
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 2 * _TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
        absent = f"The camera {self._name} gives no stream. Check its address, its power, and the user and password."
        super().__init__(open_capture(address, options=[*timeouts, cv2.CAP_PROP_N_THREADS, 1]), absent)
        # What was buffered while the stream was probed is seconds old, and comes without any wait.
        for _ in range(300):
            start = now()
            if not self._capture.grab() or now() - start > 0.6 / min(float(self.read_back["fps"] or 30), 60):
                break

    def read(self) -> Frame:
        start, taken = now(), self._next()
        if taken is None or now() - start > 0.9 * _TIMEOUT_MS / 1000:  # a read that timed out may give an old frame
            raise DeviceError(f"The stream of {self._name} has stopped.")
        return Frame(taken[0], now(), taken[1])


class Usb(_Capture):
    """What is said of DirectShow here is from OpenCV's modules/videoio/src/cap_dshow.cpp."""

    def __init__(self, settings: CameraSettings) -> None:
        self._name, address = settings.source, settings.address
        self._is_windows, self._arrivals = sys.platform == "win32", deque[float](maxlen=31)
        self._behind = 0.0
        backend = cv2.CAP_DSHOW if self._is_windows else cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        absent = (
            f"There is no camera {self._name}. Plug it in, close other programs that use it, or try another number."
        )
        super().__init__(open_capture(int(address) if address.isdecimal() else address, backend), absent)
        try:
            self._set_up(settings)
        except DeviceError:
            self.close()
            raise

    def _set_up(self, settings: CameraSettings) -> None:
        """What the station leaves open is frozen as the camera has it after a moment's look at the scene."""
        capture = self._capture
        # Without a size, the camera's largest: OpenCV's own choice is 640x480.
        width, height = settings.size_px or (10_000, 10_000)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        stream = [(cv2.CAP_PROP_FOURCC, float(cv2.VideoWriter.fourcc(*"MJPG")))]
        stream += [(cv2.CAP_PROP_FPS, settings.fps)] if settings.fps else []
        # DirectShow forgets the format when the rate is set. V4L2 has the higher rates only in that format.
        for feature, value in reversed(stream) if self._is_windows else stream:
            capture.set(feature, value)
        for _ in range(10):
            capture.read()  # on DirectShow, `grab` only asks whether the camera is there
        balance = cv2.CAP_PROP_WHITE_BALANCE_BLUE_U if self._is_windows else cv2.CAP_PROP_WB_TEMPERATURE
        kelvin = settings.white_balance_k or capture.get(balance)
        manual = {"exposure": capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, 0 if self._is_windows else 1)}
        has_exposure = manual["exposure"]
        if settings.exposure_us:  # DirectShow counts in powers of two of a second, and V4L2 in 100 microseconds
            setting = round(math.log2(settings.exposure_us / 1e6)) if self._is_windows else settings.exposure_us / 100
            has_exposure = capture.set(cv2.CAP_PROP_EXPOSURE, setting)
        if settings.gain is not None:
            capture.set(cv2.CAP_PROP_GAIN, settings.gain)
        # The white balance comes last, so that nothing resets it. On DirectShow, ending its automatic does so too.
        manual["white_balance"] = capture.set(cv2.CAP_PROP_AUTO_WB, 0)
        if kelvin > 0:
            capture.set(balance, kelvin)
        manual["focus"] = capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        exposure = capture.get(cv2.CAP_PROP_EXPOSURE)
        taken = {
            "exposure_us": 2**exposure * 1e6 if self._is_windows else 100 * exposure,
            "gain": capture.get(cv2.CAP_PROP_GAIN),
            "white_balance_k": capture.get(balance),
            "fps": capture.get(cv2.CAP_PROP_FPS),
        }
        if exposure == -1 and not has_exposure:  # on DirectShow, -1 is both half a second and "there is none"
            taken["exposure_us"] = -1
        known = {name: value for name, value in taken.items() if value >= 0}
        for name in taken:
            if (wanted := getattr(settings, name)) is not None:
                check_taken(name, wanted, known.get(name))
        fixed = {f"{name}_fixed": "yes" if is_set else "no" for name, is_set in manual.items()}
        self.read_back = self._format() | known | fixed
        for wanted, name in zip(settings.size_px or (), ("width_px", "height_px"), strict=False):
            check_taken("size_px", wanted, float(self.read_back[name] or 0))

    def _dropped(self) -> int:
        """DirectShow gives no time stamps, so frames are missed by their arrival. One that is late is not lost if the
        next comes early, so a loss is counted once the stream has stayed a frame behind.
        """
        if not self._is_windows:
            return super()._dropped()
        self._arrivals.append(now())
        steps = [later - earlier for earlier, later in pairwise(self._arrivals)]
        if len(steps) < 5 or (usual := statistics.median(steps)) <= 0:
            return 0
        late = steps[-1] / usual - 1
        dropped = max(math.floor(self._behind + min(late, 0) + 0.3), 0)
        self._behind = max(late, 0)
        return dropped

    def read(self) -> Frame:
        if (taken := self._next()) is None:
            raise DeviceError(f"The camera {self._name} gives no frames. Check its cable.")
        return Frame(taken[0], now(), taken[1])
