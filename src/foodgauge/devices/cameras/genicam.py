"""GigE and USB3 Vision cameras, through Aravis or through a vendor's GenTL producer."""

import contextlib
import ipaddress
import socket
import time
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from foodgauge.core.clock import now
from foodgauge.core.errors import DeviceError, InputError, listing
from foodgauge.core.extras import library
from foodgauge.core.types import Array, Row
from foodgauge.devices.cameras.base import WAIT_S, Camera, CameraSettings, Frame, check_taken

# GenICam names a mosaic by its first two pixels. OpenCV's two-letter names mean others, and would swap red and blue.
_FORMATS = {
    "BayerRG8": (1, cv2.COLOR_BayerRGGB2RGB),
    "BayerBG8": (1, cv2.COLOR_BayerBGGR2RGB),
    "BayerGR8": (1, cv2.COLOR_BayerGRBG2RGB),
    "BayerGB8": (1, cv2.COLOR_BayerGBRG2RGB),
    "RGB8": (3, None),
    "RGB8Packed": (3, None),
    "BGR8": (3, cv2.COLOR_BGR2RGB),
    "BGR8Packed": (3, cv2.COLOR_BGR2RGB),
    "RGBa8": (4, cv2.COLOR_RGBA2RGB),
    "BGRa8": (4, cv2.COLOR_BGRA2RGB),
    "Mono8": (1, cv2.COLOR_GRAY2RGB),
}
_NAMES = {
    "exposure_us": ("ExposureTime", "ExposureTimeAbs"),
    "gain": ("Gain", "GainRaw"),
    "fps": ("AcquisitionFrameRate", "AcquisitionFrameRateAbs"),
    "trigger_delay_us": ("TriggerDelay", "TriggerDelayAbs"),
}
_FRAME_TRIGGERS = ("FrameStart", "FrameBurstStart", "AcquisitionStart")
"""Hikrobot's cameras have only the second (Aravis, issue 589), and Smartek's only the third."""
_BUFFERS = 12


def to_rgb(data: Array, width: int, height: int, pixel_format: str) -> Array:
    channels, code = _FORMATS[pixel_format]
    rows = data[: len(data) // height * height].reshape(height, -1)[:, : width * channels]  # rows may be padded
    picture = rows.reshape(height, width, channels)
    return picture.copy() if code is None else cv2.cvtColor(picture, code)


def frames_between(last: int | None, this: int) -> int:
    """Those that were lost. A 16-bit id goes from 65535 to 1.

    >>> frames_between(7, 10), frames_between(65534, 2), frames_between(None, 5)
    (2, 2, 0)
    """
    return 0 if last is None else max(0, this - last - 1 + (65535 if this < last <= 65535 else 0))


class _GenICam(Camera):
    """The set-up and the triggering, in the standard's feature names."""

    _errors: type[Exception]

    def __init__(self, settings: CameraSettings) -> None:
        self._settings, self._due = settings, 0.0
        self._last_id: int | None = None
        try:
            with self._explained("can't be opened"):
                self._connect()
                self._set_up()
                self._begin()
        except InputError:
            self.close()
            raise
        self._probed = now()

    @contextlib.contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except self._errors as error:
            cause = str(getattr(error, "message", error)).split("\n")[0][:200]
            raise DeviceError(
                f"The camera {self._settings.source} {what} ({cause}). Check its address, power and cable."
            ) from None

    def _set_up(self) -> None:
        settings = self._settings
        for name in filter(self._has, ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")):
            self._set(name, "Off")
        usable = [name for name in _FORMATS if name in self._options("PixelFormat")]
        if (settings.pixel_format or next(iter(usable), None)) not in usable:
            raise DeviceError(
                f"camera.pixel_format: of the 8-bit formats, this camera has {listing(usable) or 'none'}."
            )
        self._format = settings.pixel_format or usable[0]
        self._set("PixelFormat", self._format)
        for name, side in zip(("Width", "Height"), settings.size_px or (), strict=False):
            self._number("size_px", (name,), side)
        if self._has("AcquisitionMode") and len(self._options("AcquisitionMode")) > 1:
            self._set("AcquisitionMode", "Continuous")  # a vendor's viewer may have left it at one frame
        self._set_trigger()
        self.read_back = {"width_px": self._get("Width"), "height_px": self._get("Height")}
        self.read_back["pixel_format"] = self._format
        if settings.fps and settings.trigger == "free" and self._has("AcquisitionFrameRateEnable"):
            self._set("AcquisitionFrameRateEnable", True)
        for key, names in _NAMES.items():
            if key != "fps" or settings.trigger == "free":
                self.read_back |= self._number(key, names, getattr(settings, key))
        for colour, ratio in zip(("Red", "Blue"), settings.balance_ratios or (None, None), strict=True):
            if self._has("BalanceRatioSelector"):
                self._set("BalanceRatioSelector", colour)
            for value in self._number("balance_ratios", ("BalanceRatio", "BalanceRatioAbs"), ratio).values():
                self.read_back[f"balance_{colour.lower()}"] = value

    def _set_trigger(self) -> None:
        """All triggers are switched off before one is chosen, as in Aravis's arv_camera_set_trigger (arvcamera.c)."""
        settings = self._settings
        if not self._has("TriggerMode"):
            if settings.trigger != "free":
                raise DeviceError("camera.trigger: this camera has no trigger. Take the key out.")
            return
        selectors = self._options("TriggerSelector") if self._has("TriggerSelector") else []
        for selector in selectors:  # any other trigger that was left on would hold the frames up
            with contextlib.suppress(self._errors):
                self._set("TriggerSelector", selector)
                self._set("TriggerMode", "Off")
        if selector := next((name for name in _FRAME_TRIGGERS if name in selectors), ""):
            self._set("TriggerSelector", selector)
        self._set("TriggerMode", "Off")
        if settings.trigger == "free":
            return
        if selectors and not selector:
            raise DeviceError(f"camera.trigger: none of this camera's triggers starts a frame ({listing(selectors)}).")
        source = "Software" if settings.trigger == "software" else settings.trigger_line
        if source not in self._options("TriggerSource"):
            raise DeviceError(f"camera.trigger_line: this camera has {listing(self._options('TriggerSource'))}.")
        self._set("TriggerSource", source)
        if settings.trigger == "hardware" and self._has("TriggerActivation"):
            self._set("TriggerActivation", "RisingEdge")
        if selector == "FrameBurstStart" and self._has("AcquisitionBurstFrameCount"):
            self._set("AcquisitionBurstFrameCount", 1)
        self._set("TriggerMode", "On")

    def _number(self, key: str, names: tuple[str, ...], wanted: float | None) -> Row:
        """Set a feature under whichever name it has here, and read it back."""
        name = next(filter(self._has, names), None)
        if name and wanted is not None:
            with contextlib.suppress(self._errors):  # a refusal shows in what is read back
                self._set(name, type(self._get(name))(wanted))
        taken = self._get(name) if name else None
        if wanted is not None:
            check_taken(key, wanted, taken)
        return {} if taken is None else {key: taken}

    def read(self) -> Frame | None:
        with self._explained("was lost"):
            wait = WAIT_S
            if self._settings.trigger == "software":
                time.sleep(min(max(self._due - now(), 0), WAIT_S))
                if now() < self._due:
                    return None
                self._due, wait = now() + 1 / (self._settings.fps or 10), 1.0
                self._execute("TriggerSoftware")
            taken = self._fetch(wait)
            if taken is None:
                if now() - self._probed > 0.5:  # a dead camera and a trigger that does not come look alike
                    self._probe()
                    self._probed = now()
                return None
        picture, number = taken
        dropped, self._last_id = frames_between(self._last_id, number), number
        return Frame(picture, now(), dropped)

    @abstractmethod
    def _connect(self) -> None: ...
    @abstractmethod
    def _begin(self) -> None: ...
    @abstractmethod
    def _has(self, name: str) -> bool: ...
    @abstractmethod
    def _get(self, name: str) -> Any: ...
    @abstractmethod
    def _set(self, name: str, value: str | float | bool) -> None: ...
    @abstractmethod
    def _options(self, name: str) -> list[str]: ...
    @abstractmethod
    def _execute(self, name: str) -> None: ...
    @abstractmethod
    def _probe(self) -> None: ...
    @abstractmethod
    def _fetch(self, seconds: float) -> tuple[Array, int] | None:
        """A whole frame and its id. One with missing packets counts as lost."""


class Aravis(_GenICam):
    def __init__(self, settings: CameraSettings) -> None:
        gi = library("gi", "aravis", "An aravis: camera")
        try:
            gi.require_version("Aravis", "0.8")
        except ValueError:
            raise InputError("An aravis: camera needs Aravis 0.8. On Debian: apt install gir1.2-aravis-0.8") from None
        self._arv, self._gio, glib = (
            library(f"gi.repository.{name}", "aravis", "") for name in ("Aravis", "Gio", "GLib")
        )
        self._errors = glib.Error
        self._camera: Any = None
        self._stream: Any = None
        super().__init__(settings)

    def _connect(self) -> None:
        arv, address = self._arv, self._settings.address
        try:
            ipaddress.IPv4Address(address)
        except ValueError:  # a name, or none for the first camera, is sought by broadcast
            self._camera = arv.Camera.new(address or None)
        else:
            ends = map(self._gio.InetAddress.new_from_string, (_local_address(address), address))
            self._camera = arv.Camera.new_with_device(arv.GvDevice.new(*ends))
        self._device = self._camera.get_device()
        self._camera.set_range_check_policy(arv.RangeCheckPolicy.ENABLE)

    def _begin(self) -> None:
        camera, arv = self._camera, self._arv
        if camera.is_gv_device():
            camera.gv_set_stream_options(arv.GvStreamOption.PACKET_SOCKET_DISABLED)
        self._stream = stream = camera.create_stream(None, None)
        if camera.is_gv_device():  # the system's own buffer is too small for one frame
            stream.set_property("socket-buffer", arv.GvStreamSocketBuffer.FIXED)
            stream.set_property("socket-buffer-size", max(2**22, 2 * camera.get_payload()))
        for _ in range(_BUFFERS):
            stream.push_buffer(arv.Buffer.new_allocate(camera.get_payload()))
        camera.start_acquisition()

    def _has(self, name: str) -> bool:
        return bool(self._camera.is_feature_available(name))

    def _get(self, name: str) -> Any:
        is_float = isinstance(self._device.get_feature(name), self._arv.GcFloatNode | self._arv.GcConverterNode)
        return self._camera.get_float(name) if is_float else self._camera.get_integer(name)

    def _set(self, name: str, value: str | float | bool) -> None:
        kinds = {str: "string", float: "float", int: "integer", bool: "boolean"}
        getattr(self._camera, f"set_{kinds[type(value)]}")(name, value)

    def _options(self, name: str) -> list[str]:
        return list(self._camera.dup_available_enumerations_as_strings(name))

    def _execute(self, name: str) -> None:
        self._camera.execute_command(name)

    def _probe(self) -> None:
        """A camera that lost its power answers again, but has forgotten its settings and its stream."""
        self._device.read_register(0)
        if self._camera.is_gv_device() and not self._device.read_register(0xD00) & 0xFFFF:  # the stream's port
            raise DeviceError(f"The camera {self._settings.source} has restarted.")

    def _fetch(self, seconds: float) -> tuple[Array, int] | None:
        stream = self._stream
        if (buffer := stream.timeout_pop_buffer(round(seconds * 1e6))) is None:
            return None
        try:
            if buffer.get_status() != self._arv.BufferStatus.SUCCESS:
                return None
            size = buffer.get_image_width(), buffer.get_image_height()
            return to_rgb(np.frombuffer(buffer.get_data(), np.uint8), *size, self._format), buffer.get_frame_id()
        finally:
            stream.push_buffer(buffer)

    def close(self) -> None:
        if self._stream:
            with contextlib.suppress(self._errors):
                self._camera.stop_acquisition()
        self._stream = self._device = self._camera = None


def _local_address(camera: str) -> str:
    """Of the network card that leads to a camera. Connecting a UDP socket sends nothing."""
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((camera, 3956))
            return str(probe.getsockname()[0])
    except OSError:
        raise DeviceError(f"No network leads to the camera {camera}. Check the cable and the card's address.") from None


class GenTL(_GenICam):
    _errors = Exception
    """harvesters and the GenICam bindings share no narrower base."""

    def __init__(self, settings: CameraSettings) -> None:
        self._harvester = library("harvesters.core", "gentl", "A gentl: camera").Harvester()
        self._acquirer: Any = None
        self._api = library("genicam.genapi", "gentl", "")
        if not (settings.cti and settings.cti.is_file()):
            raise DeviceError(f"camera.cti: there is no file {settings.cti}. It comes with the camera's software.")
        super().__init__(settings)

    def _connect(self) -> None:
        self._harvester.add_file(str(self._settings.cti))
        self._harvester.update()
        serials, wanted = [info.serial_number for info in self._harvester.device_info_list], self._settings.address
        if not serials or (wanted and wanted not in serials):
            raise DeviceError(f"There is no camera {self._settings.source}. Found: {listing(serials) or 'none'}.")
        self._acquirer = self._harvester.create(serials.index(wanted) if wanted else 0)
        self._nodes = self._acquirer.remote_device.node_map

    def _begin(self) -> None:
        self._acquirer.num_buffers = _BUFFERS
        self._acquirer.start()

    def _has(self, name: str) -> bool:
        return bool(self._nodes.has_node(name) and self._api.is_available(self._nodes.get_node(name)))

    def _get(self, name: str) -> Any:
        return self._nodes.get_node(name).value

    def _set(self, name: str, value: str | float | bool) -> None:
        self._nodes.get_node(name).value = value

    def _options(self, name: str) -> list[str]:
        return list(self._nodes.get_node(name).symbolics)

    def _execute(self, name: str) -> None:
        self._nodes.get_node(name).execute()

    def _probe(self) -> None:
        self._nodes.get_node("Width").get_value(False, True)  # past the cache

    def _fetch(self, seconds: float) -> tuple[Array, int] | None:
        if (buffer := self._acquirer.try_fetch(timeout=seconds)) is None:
            return None
        with buffer:
            image = buffer.payload.components[0]
            return to_rgb(image.data, image.width, image.height, self._format), buffer.module.frame_id

    def close(self) -> None:
        with contextlib.suppress(Exception):
            if self._acquirer:
                self._acquirer.destroy()
            self._harvester.reset()
