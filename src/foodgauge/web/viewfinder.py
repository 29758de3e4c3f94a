"""A camera that is open while someone looks through it."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from foodgauge.core.errors import DeviceError, InputError
from foodgauge.core.types import Array, Row
from foodgauge.devices.cameras import open_camera
from foodgauge.devices.cameras.base import Camera, CameraSettings, Ended
from foodgauge.devices.simulated import BeltCamera
from foodgauge.files.atomic import write_text
from foodgauge.files.settings import read_settings
from foodgauge.simulate.belt import BeltSimulation
from foodgauge.web.forms import Form
from foodgauge.web.projects.equipment import Equipment
from foodgauge.web.work.cameras import ask_camera_settings

_IDLE_S = 8.0


class Viewfinder:
    """Only the app's cameras and the station's own can be chosen."""

    def __init__(self, file: Path, equipment: Equipment, station: CameraSettings | None) -> None:
        self._file, self._equipment, self._lock = file, equipment, threading.RLock()
        self._station = station if station and station.kind != "file" else None
        self._chosen: dict[str, Any] = read_settings(file).get("camera", {}) if file.exists() else {}
        self._camera: Camera | None = None
        self._timer: threading.Timer | None = None
        self.picture: Array | None = None
        self.read_back: Row = {}

    @property
    def sources(self) -> dict[str, str]:
        own = {self._station.source: "The station's camera"} if self._station else {}
        return own | self._equipment.cameras | {"simulated": "Simulated belt"}

    @property
    def chosen(self) -> dict[str, Any]:
        """The source, and what was set for it."""
        return self._chosen if self._chosen.get("source") in self.sources else {"source": next(iter(self.sources))}

    def form(self, sent: Mapping[str, Any]) -> Form:
        chosen = self.chosen if sent.get("source") in (None, self.chosen["source"]) else {}
        form = Form({key: _as_typed(value) for key, value in chosen.items()} | {**sent})
        source, form.section = form.choice("source", "Camera", self.sources), "Camera settings"
        ask_camera_settings(form, source)
        return form

    def adjust(self, sent: Mapping[str, Any]) -> None:
        """The camera is opened anew with these values, which are saved if it takes them."""
        with self._lock:
            before, self._chosen = self.chosen, self.form(sent).options()
            self.close()
            try:
                self.look()
            except InputError:
                source = self._chosen["source"]
                self._chosen = before if before["source"] == source else {"source": source}
                raise
            write_text(self._file, tomlkit.dumps({"camera": self._chosen}))

    def still(self, camera: dict[str, Any]) -> Array:
        """One picture with other settings, which are not kept."""
        with self._lock:
            self.close()
            before, self._chosen = self._chosen, camera
            try:
                return self.snapshot()
            finally:
                self._chosen = before
                self.close()

    def look(self) -> Array | None:
        with self._lock:
            self._camera = self._camera or self._open()
            self.read_back = self._camera.read_back
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_IDLE_S, self.close)
            self._timer.daemon = True
            self._timer.start()
            try:
                frames = [self._camera.read() for _ in range(1 if isinstance(self._camera, BeltCamera) else 2)]
            except Ended:
                self.close()
                return None
            if self._camera.problem:
                raise DeviceError(self._camera.problem)
            self.picture = next((frame.picture for frame in frames[::-1] if frame), self.picture)
            return self.picture

    def snapshot(self) -> Array:
        with self._lock:
            if (picture := next((one for _ in range(25) if (one := self.look()) is not None), None)) is None:
                raise DeviceError("The camera gives no picture. Check its cable, and that no other program uses it.")
            return picture

    def _open(self) -> Camera:
        preset = self._equipment.camera_keys(self.chosen["source"])
        if self._station and self._station.source == self.chosen["source"]:
            preset = self._station.model_dump(exclude_unset=True, exclude={"trigger"})
        settings = CameraSettings.parse(preset | self.chosen, "The camera")
        if settings.kind == "simulated":
            return BeltCamera(settings, BeltSimulation(items=20, speed_m_s=0.15, real_time=True))
        return open_camera(settings)

    def close(self) -> None:
        with self._lock:
            camera, self._camera, self.picture = self._camera, None, None
            if camera:
                camera.close()


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_as_typed, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)
