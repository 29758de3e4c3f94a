"""A dryer as a form."""

from typing import Any

from foodgauge.devices.instruments import SerialSettings
from foodgauge.drying.moisture import dry_basis
from foodgauge.drying.settings import BatchSettings, Power, Stop
from foodgauge.simulate.dryer import DryerSimulation
from foodgauge.web.forms import Form
from foodgauge.web.projects.project import Project
from foodgauge.web.work.cameras import ask_camera_settings
from foodgauge.web.work.station_forms import (
    NEEDED,
    SIMULATED,
    WIRED,
    ask_analog_output,
    ask_camera,
    ask_finding,
    ask_input,
    ask_lamp,
    ask_output,
    ask_port,
    ask_raw,
    live_sources,
    settings_of,
)

_BALANCES = {"mt-sics": "Mettler Toledo", "kern": "Kern", "sartorius": "Sartorius", "a&d": "A&D", "ohaus": "Ohaus"}
_BALANCES |= {"cas": "CAS"}
_TUNING = {
    "period_s": "Period of the control (s)",
    "gain_pct_per_c": "Gain (% for each °C)",
    "integral_s": "Integral time (s)",
    "derivative_s": "Derivative time (s)",
    "jump_c": "Trip at a jump of (°C)",
    "frozen_s": "Trip when the probe stands for (s)",
}
_SIMULATION = {
    "slices": "Slices",
    "diameter_mm": "Their diameter (mm)",
    "thickness_mm": "Their thickness (mm)",
    "watts": "Full power (W)",
    "heating": "Heating",
    "start_c": "Temperature at the start (°C)",
    "seed": "Seed",
    "fault": "A fault to try",
    "fault_at_min": "It comes after (min)",
    "knock_g": "A knock changes the mass by (g)",
    "slip_s": "A probe slips out in (s)",
}
_MOST_STEPS = 8


def fill_dryer(project: Project, form: Form) -> None:
    form.text("name", "Name", needed=True)
    kinds = {"real": "Real devices", "simulated": "Simulated, to try it"}
    is_simulated = form.choice("devices", "Devices", kinds, radio=True) == "simulated"
    has_balance = has_thermometer = is_simulated
    if is_simulated:
        form.number("simulation.speed", "Simulated seconds in a real one", 60, needed=True, least=1)
    else:
        ask_camera(project, form, "Camera", live_sources(project), "None")
        if has_balance := bool(form.choice("balance.protocol", "Balance", _BALANCES, blank="None")):
            ask_port(form, "balance.port", "balance")
        probes = {"fotemp": "Optocon FOTEMP", "fob100": "Omega FOB100", "input": "By its voltage or register"}
        probe = form.choice("thermometer.protocol", "Thermometer", probes, blank="None")
        if (has_thermometer := bool(probe)) and probe != "input":
            ask_port(form, "thermometer.port", "thermometer")
            form.number("thermometer.channel", "Channel of the thermometer", hint="Usually 1.", least=1, whole=True)
        elif probe and ask_input(form, "thermometer.input", "Its input"):
            ask_raw(form, "thermometer.input", "Its input")
            form.numbers("thermometer.range_c", "Temperatures at 0% and 100% (°C)", "Such as 0; 200.")
    form.scope = "simulated" if is_simulated else ""
    has_power = is_simulated or (
        has_thermometer and ask_analog_output(form, "power.output", "Power", "None: only watch")
    )
    if has_power:
        _ask_power(form, is_simulated)
    initial = 90.8 if is_simulated else None
    form.number("batch.initial_moisture_wb_pct", "Initial moisture (%, wet basis)", initial)
    form.number("stop.moisture_wb_pct", "Stop at a moisture of (%, wet basis)", 15 if is_simulated else None)
    form.number("stop.max_min", "Stop after at most (min)", 180, needed=True)
    if has_power:
        _ask_control(form)
    form.scope, form.section = "", "More choices"
    if has_balance:
        form.number("batch.tare_g", "Tare (g)")
        form.number("batch.dry_mass_g", "Dry mass (g)", hint="In place of the initial moisture.")
        if form.number("stop.constant_mass_g", "Stop when the mass falls by less than (g)"):
            form.file_keys("stop.", Stop, {"constant_over_min": "Within (min)"})
    form.number("batch.equilibrium_db", "Equilibrium moisture (g/g, dry basis)")
    form.number("batch.every_s", "A sample every (s)", 30, needed=True)
    form.file_keys("stop.", Stop, {"confirm": "Samples that confirm the end"})
    if is_simulated or form.values["camera.source"]:
        form.file_keys("batch.", BatchSettings, {"most_frames": "Frames to keep"})
        ask_finding(project, form)
        if has_balance and form.values.get("models"):
            form.choice("stop.by", "Stop by", {"balance": "The balance", "camera": "The camera's model"})
        ask_lamp(form, SIMULATED if is_simulated else WIRED)
    if is_simulated:
        form.section = "The simulated dryer"
        form.file_keys("simulation.", DryerSimulation, _SIMULATION)
    else:
        _ask_instrument_settings(form)


def _ask_instrument_settings(form: Form) -> None:
    if source := form.values["camera.source"]:
        form.section = "Camera settings"
        ask_camera_settings(form, source, "camera.")
    form.section = "Serial settings"
    for name in (name for name in ("balance", "thermometer") if f"{name}.port" in form.values):
        labels = {"framing": f"Framing of the {name}", "handshake": f"The {name} uses RTS/CTS"}
        form.file_keys(f"{name}.", SerialSettings, labels, framing="8N1")
    if "balance.port" in form.values and not form.switch("streams", "The balance sends without being asked"):
        form.text("balance.request", "The balance's own command for a reading", hint="Such as P for a Scout Pro.")


def _ask_power(form: Form, is_simulated: bool) -> None:
    form.number("power.set_c", "Set point (°C)", 60 if is_simulated else None, needed=True, least=None)
    form.number("power.max_c", "Trip above (°C)", hint="Without it: 10 °C above the highest set point.", least=None)
    form.number("power.max_pct", "Most power (%)", 100, needed=True)
    blank = NEEDED if form.values.get("power.output.kind") == "ni" else "None"  # An NI output has no timeout.
    if is_simulated or ask_output(form, "heartbeat.output", "Heartbeat to the cut-off", WIRED, blank):
        return
    if blank != NEEDED:
        hint = "Without a heartbeat, the module itself must be set to fall to zero after this time."
        form.number("power.module_timeout_s", "The module's timeout (s)", hint=hint, needed=True)


def _ask_control(form: Form) -> None:
    form.section = "Later set points"
    for number in range(1, _MOST_STEPS + 1):
        if form.number(f"steps.{number}.from_min", f"Step {number}: from (min)") is None:
            break
        form.number(f"steps.{number}.set_c", f"Step {number}: set point (°C)", needed=True, least=None)
    form.number("power.food_takes_c", "The highest set point that is meant (°C)", 100, needed=True)
    form.section = "Tuning the control"
    form.number("power.min_pct", "Least power (%)")
    form.file_keys("power.", Power, _TUNING)


def dryer_settings(project: Project, form: Form) -> dict[str, Any]:
    settings = settings_of(project, form)
    if settings.pop("streams", False):
        settings["balance"]["request"] = ""
    if settings.pop("devices", None) == "simulated":
        settings |= {"camera": {"source": "simulated"}} | {
            key: {"protocol": "simulated"} for key in ("balance", "thermometer")
        }
        settings["power"]["output"] = "simulated"
        if wet := settings["batch"].get("initial_moisture_wb_pct"):
            settings["simulation"]["initial_moisture_db"] = round(dry_basis(min(wet, 99)), 4)
    if settings.get("thermometer", {}).get("protocol") == "input":
        del settings["thermometer"]["protocol"]
    if "steps" in settings:
        settings["power"]["schedule"] = list(settings.pop("steps").values())
    return settings
