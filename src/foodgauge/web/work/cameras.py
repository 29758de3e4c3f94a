"""The controls of a camera: how one is added to the app, and its settings."""

from collections.abc import Mapping
from typing import Any

from foodgauge.core.errors import InputError
from foodgauge.devices.cameras.base import KEYS, CameraSettings, kind_of
from foodgauge.web.forms import ControlError, Form
from foodgauge.web.projects.equipment import Equipment, gentl_drivers

_SETTINGS = {
    "exposure_us": "Exposure (µs)",
    "gain": "Gain",
    "white_balance_k": "White balance (K)",
    "balance_ratios": "White balance, red and blue",
    "size_px": "Width and height (px)",
    "fps": "Frames a second",
    "pixel_format": "Pixel format",
}
_EXAMPLES = {"balance_ratios": "1.5; 2", "size_px": "1920; 1080", "pixel_format": "BayerRG8"}
_TRIGGER = {"trigger": "Trigger", "trigger_line": "Line of the trigger", "trigger_delay_us": "Trigger delay (µs)"}
KINDS = {"rtsp": "A network camera", "aravis": "A GigE camera, by its address", "gentl": "A camera with a GenTL driver"}


def ask_camera_settings(form: Form, source: str, prefix: str = "", has_trigger: bool = False) -> None:
    labels = _SETTINGS | (_TRIGGER if has_trigger else {})
    fitting = {key: label for key, label in labels.items() if key in KEYS[kind_of(source)]}
    form.file_keys(prefix, CameraSettings, fitting, **_EXAMPLES)


def adding_form(kind: str, sent: Mapping[str, Any]) -> Form:
    form = Form(sent)
    form.text("name", "Name of the camera", needed=True)
    if kind == "rtsp":
        form.text("address", "Address", hint="Such as rtsp://192.168.1.64/stream1, with no password.", needed=True)
        form.text("username", "User")
        form.password("password", "Password", "It stays on the computer that runs the app, and is in no export.")
    elif kind == "aravis":
        form.text("address", "Address", hint="Such as 192.168.1.64.", needed=True)
    else:
        form.choice("cti", "Driver", drivers := gentl_drivers(), hint="It comes with the camera's own software.")
        form.text("address", "Serial number", hint="Empty takes the first camera.")
        if not drivers:
            form.obstacle = "No GenTL driver is installed. Install the camera's software, and start the app again."
    return form


def add_camera(equipment: Equipment, kind: str, sent: Mapping[str, Any]) -> str:
    """Returns its source. No message repeats the address, which may hold a password."""
    options = adding_form(kind, sent).options()
    name, address = options.pop("name"), options.pop("address", "")
    source = address if kind == "rtsp" else f"{kind}:{address}"
    try:
        is_valid = CameraSettings.parse(options | {"source": source}, "").kind == kind
    except InputError:
        is_valid = False
    if kind == "rtsp" and not (is_valid and "://" in source and " " not in source):
        raise ControlError("Begin it with rtsp://, and type any user and password into their own fields.", "address")
    if not is_valid:
        raise ControlError("Type only the address or the number.", "address")
    equipment.add_camera(source, name, str(sent.get("password", "")) if kind == "rtsp" else "", **options)
    return str(source)
