"""Belts and dryers, in Chromium."""

import tomllib

import pandas as pd
import pytest

from apps import own_app
from belts import EXAMPLES, film, passing, video
from dryers import dryer
from foodgauge.line.settings import LineStation
from servers import Module, free_port

pytestmark = pytest.mark.full
HEATING = "output = 'simulated'\nset_c = 95\nperiod_s = 2\nmax_pct = 50"


def test_a_belt_from_a_video_by_dragging_its_line_and_region(user, tmp_path):
    discs = [(-60 - 150 * index, y, 30) for index in range(3) for y in (80, 220)]
    video(tmp_path / "belt.avi", film(discs, passing(discs)))
    user.create(tmp_path / "belt.avi").visit("stations")
    user.go("Set up a belt")
    user.press("Start")
    user.sees("This is needed")
    user.look("belt-empty")
    user.choose("Video or camera", "belt.avi")
    user.sees("The belt runs right")
    user.drag((20, 20), (380, 150), picture="#belt")
    user.drag((200, 100), (236, 100), picture="#belt")
    user.look("belt-setup")
    user.go("Start")
    user.station(lambda state: state["result"])
    belt = tomllib.loads((user.files / "stations" / "belt-1.toml").read_text())["belt"]
    assert (belt["region"], belt["line_at"]) == (
        pytest.approx([20, 20, 360, 130], abs=2),
        pytest.approx(0.6, abs=0.011),
    )
    user.follow("Report and downloads")
    assert len(pd.read_csv(user.download("CSV"))) == 3
    assert user.download("The video with its count").stat().st_size > 1000
    user.page.frame_locator("iframe").get_by_text("Shift report").first.wait_for()
    user.look("run")
    user.press("Label its items")
    user.table("Add them").assign(label=["a", "b", "a"]).to_csv(tmp_path / "labelled.csv", index=False)
    assert "Ready: 3 values" in user.add(tmp_path / "labelled.csv").text("train")


def test_a_belt_from_a_camera_outlives_its_page_and_stops_behind_a_dialog(user, six):
    page = user.page
    user.create(six, EXAMPLES / "simulated-radish.onnx").visit("stations")
    user.go("Set up a belt")
    user.choose("Video or camera", "simulated")
    page.locator("#belt .counting").first.wait_for(state="attached")
    user.type("Radishes", "3000")
    user.tick("simulated-radish")
    user.unfold("Classes and rejects")
    user.type("Class 1", "undersize")
    user.type("Class 1 is where", "mass_g < 800")
    user.unfold("Camera settings")
    user.type("Frames a second", "8")
    user.go("Start")
    user.sees("undersize:")
    page.wait_for_function("document.querySelector('#view img')?.naturalWidth > 0", polling=100)
    user.look("belt")
    user.open("six.png", 6)
    before = user.station(bool)["status"]["items"]
    user.station(lambda state: state["status"]["items"] > before)
    user.press("Reset the settings")
    user.sees("Reset the settings?")
    user.press("STOP")
    assert user.station(lambda state: state["result"])["result"]["items"] > before


def test_a_dryer_by_a_form_and_kinetics_from_its_run(user):
    user.create().visit("stations")
    user.go("Set up a dryer")
    user.choose("Thermometer", "FOTEMP")
    user.type("Port of the thermometer", "the left one")
    user.sees("This is no serial port")
    user.choose("Power", "NI-DAQmx")
    user.look("dryer-real")
    user.tick("Simulated, to try it")
    user.type("Set point (°C)", "600")
    user.press("Start")
    user.sees("“Set point (°C)” is 600")
    user.type("Set point (°C)", "60")
    user.type("Trip above (°C)", "50")
    user.press("Start")
    user.sees("“Trip above (°C)” must lie above the highest set point")
    user.look("dryer-mistake")
    user.type("Trip above (°C)", "")
    user.type("Simulated seconds in a real one", "1000")
    user.type("Stop at a moisture of (%, wet basis)", "85")
    user.go("Start")
    user.sees("Stopped at the target moisture")
    assert user.station(bool)["result"]["moisture_wb_pct"] == pytest.approx(85, abs=2)
    user.follow("Report and downloads")
    user.go("Fit kinetics")
    user.go("Fit")
    user.page.frame_locator("iframe").get_by_text("Drying kinetics").first.wait_for()


def test_a_trip_and_the_power_show_on_every_page_and_so_does_a_lost_app(page, tmp_path):
    station = dryer(tmp_path, camera=None, simulation="speed = 600\nfault = 'railed'\nfault_at_min = 12")
    with own_app(page, tmp_path, station) as user:
        app = user.app

        def start(**sections):
            dryer(tmp_path, stop="max_min = 1000", **sections)
            page.goto(f"{app.address}/station")
            user.go("Start")
            user.station(lambda state: state["state"] == "running" and state["status"]["values"].get("power_pct"))
            user.sees("Temperature")

        user.visit("values")
        user.post("station/start")
        page.locator("#alerts").get_by_text("TRIPPED after 12").wait_for()
        assert page.title().startswith("ALARM")
        user.look("trip")
        user.press("I have seen it")
        page.locator("#alerts").wait_for(state="hidden")

        for fault, power in (("", "off"), ("fault = 'no_zero'\nfault_at_min = 0", "unconfirmed")):
            start(camera=None, power=HEATING, simulation=f"speed = 20\nheating = 'air'\n{fault}")
            user.press("STOP")
            user.sees("power: off" if power == "off" else "power: MAY STILL BE ON")
            state = user.station(lambda state: state["state"] == "stopped")
            assert (state["power"], state["status"]["values"]["power_pct"] == 0) == (power, power == "off")
            assert ("Cut the mains" in (state["alarm"] or "")) == (power != "off")
        user.look("power-unconfirmed")
        user.follow("Photos")
        page.locator("#alerts").get_by_text("Cut the mains").wait_for()
        user.press("I have seen it")
        page.locator("#alerts").wait_for(state="hidden")

        start(camera=None, power=HEATING, simulation="speed = 20\nheating = 'air'")
        page.get_by_role("button", name="STOP").wait_for()
        user.look("dryer")
        app.kill()
        user.sees("STOP can't reach the station")
        user.press("STOP")
        user.sees("STOP HAS NOT ARRIVED")
        user.look("gone-while-running")


def test_gates_a_slope_and_a_link_by_the_form(user, six, needs):
    needs("pymodbus")
    user.create(six, EXAMPLES / "simulated-radish.onnx").gesture("six.png", "remove", (100, 100))
    user.post("stations", kind="belt")
    gate = {"output.kind": "simulated", "distance_mm": "400"}
    form = {f"gates.{number}.{key}": value for number in (1, 2) for key, value in gate.items()}
    form |= {"gates.2.classes": "small", "gates.2.lane_pct": "0; 50", "rules.1.class": "small"}
    form |= {"rules.1.when": "mass_g < 800", "models": ["models/simulated-radish.onnx"], "belt.mm_per_px": "0,35"}
    form |= {"slope.by": "fixed", "slope.along_deg": "-2,5", "slope.camera_height_mm": "300"}
    form |= {
        "camera.source": "simulated",
        "camera.fps": "4",
        "modbus.host": "127.0.0.1",
        "modbus.port": str(free_port()),
    }
    user.post("station/try", form, name="belt-1")
    user.done()
    station = LineStation.read(user.files / "stations" / "belt-1.toml")
    assert [(gate.classes, gate.lane) for gate in station.gate] == [((), (0, 1)), (("small",), (0, 0.5))]
    assert (station.slope.along_deg, station.modbus.port) == (-2.5, int(form["modbus.port"]))
    assert station.belt.unmeasured == "reject"
    said = user.text("station?name=belt-1")
    assert ("Every device answers" in said, "gate 2: " in said, "modbus: " in said) == (True, True, True)
    assert "Your corrections under Outlines hold only for those photos" in said


def test_a_devices_alarm_shows_on_another_page_and_the_run_is_resumed(user, needs):
    needs("pymodbus")
    user.create()
    user.post("stations", kind="dryer")

    def reading(start):
        """On a busy computer the module may answer too late, which rightly fails a start."""
        for _ in range(5):
            start()
            state = user.station(lambda state: state["error"] or (state["status"] and temperature(state) == 60))
            if not state["error"]:
                return state
        raise AssertionError(state["error"])

    def temperature(state):
        return state["status"]["values"].get("temperature_c")

    with Module() as module:
        module.inputs[0] = lambda: 300
        probe = {"kind": "modbus", "modbus": module.address, "input_register": "0", "raw": "0; 1000"}
        form = {f"thermometer.input.{key}": value for key, value in probe.items()} | {"batch.every_s": "0,5"}
        form |= {"thermometer.protocol": "input", "thermometer.range_c": "0; 200"}
        first = reading(lambda: user.post("station/start", form, name="dryer-1"))
        user.visit("photos")
    user.page.locator("#alerts").get_by_text("ALARM, thermometer").wait_for()
    user.press("STOP")
    user.station(lambda state: state["state"] == "stopped")
    with module:
        resumed = reading(lambda: (user.visit(f"run?file=runs/{first['run']}"), user.go("Resume it on Dryer 1")))
    assert resumed["run"] == first["run"]
    assert resumed["status"]["values"]["time_min"] > first["status"]["values"]["time_min"]
