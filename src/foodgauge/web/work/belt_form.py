"""A belt as a form."""

from datetime import UTC, datetime
from typing import Any

from foodgauge.core.errors import InputError
from foodgauge.devices.cameras.base import kind_of
from foodgauge.files.names import words_of
from foodgauge.line.settings import MOST_SLOPE_DEG
from foodgauge.simulate.belt import BeltSimulation
from foodgauge.web.forms import Form
from foodgauge.web.projects.project import Project
from foodgauge.web.work.cameras import ask_camera_settings
from foodgauge.web.work.results import photo_choices
from foodgauge.web.work.station_forms import (
    NEEDED,
    SIMULATED,
    WIRED,
    ask_camera,
    ask_finding,
    ask_input,
    ask_lamp,
    ask_output,
    ask_port,
    live_sources,
    settings_of,
)

SIDES = ("left", "top", "width", "height")
SLANT = "slant"
_DIRECTIONS = {"right": "To the right", "left": "To the left", "down": "Down", "up": "Up", SLANT: "At an angle"}
_MOST_RULES, _MOST_GATES = 8, 8
_SERVERS = {"modbus": "Modbus TCP", "opcua": "OPC UA"}
_SIMULATION = {
    "speed_m_s": "Speed (m/s)",
    "size": "Size of the radishes, from 0.2 to 1",
    "abreast": "Radishes abreast",
    "slope_deg": "Slope of the simulated belt (°)",
    "vibration_m_s2": "Vibration (m/s²)",
    "stops": "Stops",
    "reverses": "Reverses",
    "seed": "Seed",
    "touching": "The radishes touch",
    "marker": "A printed marker lies beside them",
    "real_time": "Run in real time, and drive real outputs",
}


def fill_belt(project: Project, form: Form) -> None:
    form.text("name", "Name", needed=True)
    videos = {file: f"The video {name}" for file, name in project.choices("videos").items()}
    cameras = live_sources(project)
    sources = videos | cameras | {"simulated": "A simulated belt of radishes"} | photo_choices(project)
    source = ask_camera(project, form, "Video or camera", sources, NEEDED)
    if form.choice("belt.direction", "Items move", _DIRECTIONS) == SLANT:
        form.number("degrees", "Angle (°)", hint="Anticlockwise from the right.", needed=True, least=-360, most=360)
    ask_finding(project, form)
    form.number("belt.mm_per_px", "Scale (mm per pixel)", hint="For sizes in mm, and for a gate.", least=1e-6)
    if source == "simulated":
        form.number("simulation.items", "Radishes", 30, needed=True, least=1, whole=True)
        form.section = "The simulated belt"
        form.file_keys("simulation.", BeltSimulation, _SIMULATION)
    if source:
        form.section = "Camera settings"
        ask_camera_settings(form, source, "camera.", has_trigger=kind_of(source) != "file")
    form.section = "The line and the region, typed"
    form.number("line_pct", "Counting line (% of the way along)", 50, needed=True, least=10, most=90)
    for side in SIDES:
        form.number(f"region.{side}", f"Region: {side}", whole=True)
    form.numbers("ends_pct", "Ends of the line (% of the way across)", "Such as 0; 50 to count only one half.")
    form.section = "Classes and rejects"
    for number in range(1, _MOST_RULES + 1):
        if not form.text(
            f"rules.{number}.class", f"Class {number}", hint="The first class that fits an item is its own."
        ):
            break
        form.text(
            f"rules.{number}.when", f"Class {number} is where", hint="Such as mass_g < 350. Empty takes the rest."
        )
        form.switch(f"rules.{number}.reject", f"Reject class {number}")
    is_live = source in cameras or bool(form.values.get("simulation.real_time"))
    outputs = (SIMULATED if source == "simulated" else {}) | (WIRED | {"mqtt": "An MQTT topic"} if is_live else {})
    if outputs:
        _ask_gates(form, outputs, is_live)
    _ask_slope(project, form, is_live)
    _ask_gps(project, form, is_live)
    _ask_links(project, form)
    _ask_more(form, outputs, is_photos=bool(source) and kind_of(source) == "file" and source not in videos)


def _ask_gates(form: Form, outputs: dict[str, str], is_live: bool) -> None:
    form.section = "Gates"
    for number in range(1, _MOST_GATES + 1):
        key, gate = f"gates.{number}", f"Gate {number}"
        if not ask_output(form, f"{key}.output", gate, outputs):
            break
        form.number(f"{key}.distance_mm", f"{gate}: distance from the line (mm)", needed=True, least=0.001)
        form.number(f"{key}.pulse_ms", f"{gate}: pulse (ms)", 120, needed=True, least=0.001, most=10_000)
        form.number(f"{key}.lead_ms", f"{gate}: earlier by (ms)", hint="For its own delay and the camera's.", most=5000)
        form.text(f"{key}.classes", f"{gate}: classes", hint="With commas. Empty takes the rejects.")
        form.numbers(f"{key}.lane_pct", f"{gate}: lane (% of the way across)", "Such as 0; 50. Empty is all of it.")
    if form.values["gates.1.output.kind"]:
        faults = {"reject": "Reject all", "pass": "Pass all", "stop": "Stop the belt"}
        form.choice("belt.on_fault", "While the camera fails", faults)
    blank = NEEDED if form.values.get("belt.on_fault") == "stop" else "None"
    ask_output(form, "belt.run_output", "The output that lets it run", outputs, blank)
    if is_live and ask_input(form, "belt.encoder.input", "Encoder", "None", {"modbus": WIRED["modbus"]}):
        form.number("belt.encoder.mm_per_count", "Travel in one count (mm)", needed=True, least=None)


def _ask_slope(project: Project, form: Form, is_live: bool) -> None:
    form.section = "Slope"
    kinds = {"fixed": "Fixed angles", "marker": "A printed marker beside the items"}
    kinds |= {"inclinometer": "An inclinometer", "accelerometer": "An accelerometer"} if is_live else {}
    kinds |= {"log": "An accelerometer's log"} if not is_live and project.files("sheets") else {}
    kind = form.choice("slope.by", "Take the slope from", kinds, blank="None: the belt is level")
    if kind in ("", "marker"):
        return
    hint = "It is positive where the belt comes nearer to the camera."
    form.number(
        "slope.along_deg", "Slope along the belt (°)", 0, hint, needed=True, least=-MOST_SLOPE_DEG, most=MOST_SLOPE_DEG
    )
    form.number(
        "slope.across_deg", "Slope across the belt (°)", 0, needed=True, least=-MOST_SLOPE_DEG, most=MOST_SLOPE_DEG
    )
    ways = {"inclinometer": ["along", "across"], "accelerometer": ["along", "across", "toward the camera"]}.get(
        kind, []
    )
    for number, way in enumerate(ways):
        ask_input(form, f"slope.inputs.{number}", f"Sensor, {way}", "None" if (number, len(ways)) == (1, 2) else NEEDED)
    if ways:
        form.number("slope.zero", "The sensor's reading at zero", 0, least=None)
    if kind == "inclinometer":
        form.number("slope.deg_per_count", "Degrees for one count or volt", 1, least=None)
    if kind == "log":
        form.choice("slope.log", "The log of ax, ay and az", project.choices("sheets"))
    hint = "It goes with the scale. Without a scale, give the focal length."
    form.number("slope.camera_height_mm", "Camera height (mm)", hint=hint, least=1)
    form.number("slope.focal_px", "Or the focal length (px)", least=1)


def _ask_gps(project: Project, form: Form, is_live: bool) -> None:
    form.section = "GPS and the yield map"
    logs = {file: f"The log {name}" for file, name in project.choices("logs").items()}
    sources = ({"port": "A receiver on a serial port"} if is_live else {}) | logs
    source = form.choice("gps.by", "Positions from", sources, hint="A .nmea log can be dropped here.", blank="None")
    if not source:
        return
    if source == "port":
        ask_port(form, "gps.source", "receiver")
    elif not is_live:
        typed = form.text("camera.start", "The video began at (UTC)", hint="Such as 2026-09-14 08:30:00.", needed=True)
        try:
            start = datetime.fromisoformat(typed) if typed else None
            form.values["camera.start"] = start and (start if start.tzinfo else start.replace(tzinfo=UTC))
        except ValueError:
            form.controls[-1].error = "Type the date and the time, such as 2026-09-14 08:30:00."
    form.number("gps.delay_s", "From the ground to the line (s)", 0)
    if form.number("gps.swath_m", "Swath (m)", hint="With a model of mass, it gives a yield map."):
        form.number("gps.cell_m", "Side of the map's cells (m)", 10)


def _ask_links(project: Project, form: Form) -> None:
    form.section = "Links to a plant"
    if broker := form.text("mqtt.broker", "MQTT broker", hint="Its address, such as 192.168.1.20:1883."):
        form.text("mqtt.topic", "MQTT topic", "foodgauge", needed=True)
        if user := form.text("mqtt.username", "MQTT user"):
            state = "One is" if project.equipment.password_key(broker, user) else "None is"
            form.password("mqtt.password", "MQTT password", f"{state} kept for this broker and this user.")
        if form.switch("mqtt.tls", "Encrypt MQTT with TLS"):
            hint = "To trust an authority of your own, drop its .pem file here."
            form.choice(
                "mqtt.ca_file", "Trust", project.choices("certificates"), hint=hint, blank="The usual authorities"
            )
    elif any(name.endswith(".mqtt") for name in form.values):
        form.controls[-1].is_required = True
    hosts = {"127.0.0.1": "For this computer alone", "0.0.0.0": "For the whole network, with no password"}
    for key, name in _SERVERS.items():
        if form.choice(f"{key}.host", f"Serve {name}", hosts, blank="No"):
            form.number(f"{key}.port", f"Port of {name}", hint="Empty takes the usual one.", least=1, whole=True)
            form.text(f"{key}.columns", f"Numbers of {name}", hint="With commas. Empty takes those of the models.")


def _ask_more(form: Form, outputs: dict[str, str], is_photos: bool) -> None:
    form.section = "More choices"
    form.scope = "gated" if form.values.get("gates.1.output.kind") else ""  # A gate lets nothing by unjudged.
    fates = {"pass": "Counted, and passed", "reject": "Counted, and rejected"}
    form.choice("belt.unmeasured", "An item that is cut or in doubt is", fates, "reject" if form.scope else "pass")
    form.scope = "photos" if is_photos else ""
    counts = {"nearest": "The item nearest the line, in each photo", "all": "Every item of every photo"}
    form.choice("belt.count", "Count", counts, "all" if is_photos else "", blank="What crosses the line")
    form.scope = ""
    form.number("belt.views", "Most views of an item", hint="Usually 3.", least=1, whole=True)
    if form.values.get("models"):
        form.text("belt.mass", "The column of mass", hint="Only where a model's name for it does not say so.")
    form.number("crops.most", "Pictures of items to keep", 500, needed=True, least=1, whole=True)
    form.choice("crops.keep", "Keep pictures of", {"all": "All items", "rejects": "The rejects"})
    if outputs:
        ask_lamp(form, outputs)
        ask_output(form, "heartbeat.output", "Heartbeat", outputs)


def belt_settings(project: Project, form: Form, found: dict[str, Any]) -> dict[str, Any]:
    """`found` is what “Find the belt” saw in a video."""
    settings = settings_of(project, form)
    belt, region = settings["belt"], settings.pop("region", {})
    if region and len(region) < len(SIDES):
        raise InputError("Give all four sides of the region, or none.")
    belt["line_at"] = settings.pop("line_pct") / 100
    belt["direction"] = settings.pop("degrees", belt["direction"])
    belt |= {"region": [region[side] for side in SIDES]} if region else {}
    belt |= {"line_ends": _shares(settings.pop("ends_pct"))} if "ends_pct" in settings else {}
    settings |= {"rule": list(settings.pop("rules", {}).values()), "gate": list(settings.pop("gates", {}).values())}
    for gate in settings["gate"]:
        gate |= {"lane": _shares(gate.pop("lane_pct"))} if "lane_pct" in gate else {}
        gate["classes"] = list(words_of(gate.get("classes")))
    _complete_sensors(settings)
    for server in (settings[key] for key in _SERVERS if key in settings):
        server["columns"] = list(words_of(server.get("columns")))
    if mqtt := settings.get("mqtt"):
        mqtt |= project.equipment.password_key(mqtt["broker"], mqtt.get("username", ""))
        mqtt |= {"ca_file": f"../{mqtt['ca_file']}"} if "ca_file" in mqtt else {}
    if found.get("source") == form.values["camera.source"]:
        belt |= {"frame_px": found["size"]} if region or found.get("palette") else {}
        if found.get("palette") and not {"finder", "recipe"} & {*settings}:
            settings["palette"] = found["palette"]
    return settings


def _shares(percents: list[float]) -> list[float]:
    if len(percents) != 2 or not 0 <= percents[0] < percents[1] <= 100:
        raise InputError("A lane and the ends of the line are two rising numbers from 0 to 100, such as 0; 50.")
    return [percent / 100 for percent in percents]


def _complete_sensors(settings: dict[str, Any]) -> None:
    slope, gps = settings.get("slope", {}), settings.get("gps", {})
    if (kind := slope.pop("by", "")) == "marker":
        slope["marker"] = True
    elif kind == "log":
        slope["log"] = f"../{slope['log']}"
    elif "inputs" in slope:
        slope[kind] = list(slope.pop("inputs").values())
    if (source := gps.pop("by", "port")) != "port":
        gps["source"] = f"../{source}"
