"""What the forms of a belt and a dryer share. A control's name is its key in the station file."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from serial.tools import list_ports

from foodgauge.devices.cameras.base import kind_of
from foodgauge.devices.points import Point
from foodgauge.station.file import Lamp
from foodgauge.web.forms import Form, nested
from foodgauge.web.projects.project import INCOMING, Project
from foodgauge.web.work.models import model_choices, warning_of

WIRED = {"modbus": "A Modbus module", "ni": "An NI-DAQmx channel"}
SIMULATED = {"simulated": "Simulated"}
NEEDED = "Choose one"
_SERIAL = r"(?i:com)\d+|/dev/(tty|cu\.|serial/by-\w+/|pts/)[\w.:-]+"
_FORMATS = ("uint16", "int16", "uint32", "int32", "float32")
_LAMP = {
    "level_pct": "Level of the lamp (%)",
    "warm_up_s": "The lamp warms up for (s)",
    "timeout_s": "Wait for steady light at most (s)",
}
_UNTAUGHT = (
    "Your corrections under Outlines hold only for those photos. For a station to find items as you did, press “Teach”"
    " there, and choose the finder here."
)


def ask_finding(project: Project, form: Form) -> None:
    """How the items are found, and the models that judge them."""
    taught = project.settings.get("find", {}).get("finder")
    if finders := project.choices("finders"):
        form.choice("finder", "Find items by", finders, taught, blank="Automatic")
    if parts := project.choices("parts"):
        form.choice("parts", "Taught parts", parts, blank="None")
    if project.settings:
        hint = "With their scale and region. Tick it only if the photos are from this camera."
        form.switch("recipe", "Use the settings under Outlines", hint=hint)
    warnings = []
    if models := model_choices(project):
        warnings = [warning_of(project.path(file)) for file in form.several("models", "Models", models)]
    if project.has_outlines and not (form.values.get("finder") or (taught and form.values["recipe"])):
        warnings.append(_UNTAUGHT)
    form.warning = " ".join(filter(None, warnings))


def live_sources(project: Project) -> dict[str, str]:
    return project.equipment.cameras | {INCOMING: "Photos that arrive in a folder"}


def ask_camera(project: Project, form: Form, label: str, sources: Mapping[str, str], blank: str) -> str:
    source = form.choice("camera.source", label, sources, blank=blank, needed=blank == NEEDED)
    if source == INCOMING:
        form.controls[-1].hint = f"Have the camera's program save them in {project.folder / INCOMING}"
    return source


def ask_output(form: Form, key: str, label: str, kinds: Mapping[str, str], blank: str = "None") -> bool:
    """Where a switch is wired. Returns whether it is."""
    kind = _ask_point(form, key, label, kinds, blank, ("coil", "holding_register"))
    if form.values.get(f"{key}.table") == "holding_register" or "/ao" in str(form.values.get(f"{key}.ni")):
        ask_raw(form, key, label)
    return bool(kind)


def ask_analog_output(form: Form, key: str, label: str, blank: str) -> bool:
    if kind := _ask_point(form, key, label, WIRED, blank, ("holding_register",)):
        ask_raw(form, key, label)
    return bool(kind)


def ask_input(form: Form, key: str, label: str, blank: str = NEEDED, kinds: Mapping[str, str] = WIRED) -> bool:
    kind = _ask_point(form, key, label, kinds, blank, ("input_register", "holding_register"))
    if kind == "ni":
        form.switch(f"{key}.differential", f"{label}: wired differentially")
    return bool(kind)


def ask_raw(form: Form, key: str, label: str) -> None:
    form.numbers(f"{key}.raw", f"{label}: values at 0% and 100%", "Counts or volts, such as 0; 5.")
    form.controls[-1].is_required = True


def _ask_point(form: Form, key: str, label: str, kinds: Mapping[str, str], blank: str, tables: Sequence[str]) -> str:
    """`tables` are the places that it may have in a Modbus module."""
    kind = form.choice(f"{key}.kind", label, kinds, blank=blank, needed=blank == NEEDED)
    if kind == "modbus":
        module = form.text(f"{key}.modbus", f"{label}: module", hint="Its address, or its serial port.", needed=True)
        names, table = {table: table.replace("_", " ") for table in tables}, tables[0]
        if len(tables) > 1:
            table = form.choice(f"{key}.table", f"{label}: kind of address", names)
        form.number(f"{key}.{table}", f"{label}: {names[table]}", hint="Counted from 0.", needed=True, whole=True)
        form.number(f"{key}.unit", f"{label}: unit id", hint="Usually 1.", whole=True)
        if re.fullmatch(_SERIAL, module):
            form.file_keys(f"{key}.", Point, {"baud": f"{label}: baud", "parity": f"{label}: parity"})
        if table != "coil" and "32" in form.choice(f"{key}.format", f"{label}: format", _FORMATS):
            form.switch(f"{key}.low_word_first", f"{label}: low word first")
    elif kind == "ni":
        form.text(f"{key}.ni", f"{label}: channel", hint="Such as Dev1/ao0 or Dev1/port0/line0.", needed=True)
    elif kind == "mqtt":
        form.text(f"{key}.mqtt", f"{label}: topic", hint="On the broker under “Links to a plant”.", needed=True)
    return kind


def ask_port(form: Form, key: str, label: str) -> None:
    """A serial port, and beside it in its table the baud."""
    ports = [port.device for port in list_ports.comports()]
    port = form.text(key, f"Port of the {label}", hint="Such as COM3.", needed=True, usual=ports)
    if port and port not in ports and not re.fullmatch(_SERIAL, port):
        form.controls[-1].error = "This is no serial port. Type one such as COM3 or /dev/ttyUSB0."
    form.number(f"{key.rpartition('.')[0]}.baud", f"Baud of the {label}", hint="Empty takes the usual one.", whole=True)


def ask_lamp(form: Form, kinds: Mapping[str, str]) -> None:
    if ask_output(form, "lamp.output", "Lamp", kinds):
        form.file_keys("lamp.", Lamp, _LAMP)


def settings_of(project: Project, form: Form) -> dict[str, Any]:
    """The keys of the station file, which lies one folder below the project's."""
    settings = nested(form.options())
    settings |= {key: f"../{settings[key]}" for key in ("finder", "parts") if key in settings}
    settings |= {"recipe": "../recipe.toml"} if settings.pop("recipe", False) else {}
    settings |= {"models": [f"../{file}" for file in settings.get("models", [])]}
    if source := settings.get("camera", {}).get("source"):
        is_file = kind_of(source) == "file"
        settings["camera"] |= {"source": f"../{source}"} if is_file else project.equipment.camera_keys(source)
        settings["camera"] |= {"watch": True} if source == INCOMING else {}
    return {name: _with_points(value) for name, value in settings.items()}


def _with_points(value: Any) -> Any:
    """The kind of a point and of its address only chose its controls."""
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "simulated":
        return "simulated"
    return {name: _with_points(inner) for name, inner in value.items() if name not in ("kind", "table")}
