"""Write the runs, station files and app project that a release must go on opening. All scenes are simulated.

    PYTHONPATH=tests python tests/stored/make_release.py tests/stored/release-0.2.0

It needs the extra `web`, Playwright and Chromium.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import foodgauge
from apps import own_app
from scenes import save, tray, write_sheet

LINE = """name = "Simulated radishes"
models = ["../../../examples/simulated-radish.onnx"]

[camera]
source = "simulated"

[simulation]
items = 4
size = 0.6
slope_deg = 5

[belt]
direction = "right"
line_at = 0.45
line_ends = [0.02, 0.98]
unmeasured = "pass"
on_fault = "reject"

[slope]
along_deg = 5
camera_height_mm = 300

[[rule]]
when = "mass_g < 100"
class = "small"
reject = true

[[gate]]
output = "simulated"
distance_mm = 600
pulse_ms = 120
classes = ["small"]

[crops]
most = 1
"""
DRYER = """name = "Simulated cantaloupe"

[camera]
source = "simulated"

[balance]
protocol = "simulated"

[thermometer]
protocol = "simulated"

[power]
output = "simulated"
set_c = 60
schedule = [{ from_min = 2, set_c = 55 }]

[batch]
initial_moisture_db = 9.87
most_frames = 1

[stop]
max_min = 4
"""


def square(x, y, reach):
    return [(x - reach, y - reach), (x + reach, y - reach), (x + reach, y + reach), (x - reach, y + reach)]


def fill(user, scratch):
    """One of each thing that a project keeps in its notes."""
    photos = [save(scratch / name, tray([40, 50, 60])) for name in ("a.png", "b.png")]
    boxes = write_sheet(
        scratch / "m.csv", ["image", "x_px", "y_px", "w_px", "h_px", "kind"], [["b.png", 300, 100, 100, 100, "fig"]]
    )
    user.create(*photos, boxes)
    user.post("sheet-marks", {"sheet": "sheets/m.csv"})
    user.post("settings", {"find.min_area_px": "200"})
    user.post("scale", {"photo": "photos/a.png", "method": "points", "pixels": "100", "points": "50", "for": "all"})
    user.gesture("a.png", "remove", (100, 100))
    user.post("gesture", {"photo": "photos/a.png", "tool": "draw", "points": square(500, 100, 70), "name": "plum"})
    user.post("gesture", {"photo": "photos/a.png", "tool": "brush", "points": [(290, 100), (310, 100)], "name": "rot"})
    user.gesture("b.png", "region", (10, 10), (400, 190))
    user.post("typing", {"name": "mass_g", "each@mass_g": True})
    user.post("values", {"300,100": "61,5", "500,100": "70"}, photo="photos/a.png", target="number:mass_g")
    user.post("stations", kind="belt")
    belt = {"camera.source": "simulated", "belt.mm_per_px": "0,35", "rules.1.class": "short"}
    belt |= {"rules.1.when": "length_mm < 200", "gates.1.output.kind": "simulated", "gates.1.distance_mm": "400"}
    user.post("station", belt, name="belt-1")
    user.post("stations", kind="dryer")
    user.post(
        "station",
        {"devices": "simulated", "power.set_c@simulated": "55", "stop.max_min@simulated": "7"},
        name="dryer-1",
    )
    user.result("measure")


def main(folder):
    folder.mkdir()
    for name, text, run in (("line", LINE, foodgauge.run_line), ("dryer", DRYER, foodgauge.dry)):
        (folder / f"{name}.toml").write_text(text)
        run(folder / f"{name}.toml", folder / f"{name}.sqlite")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with own_app(page, Path(scratch)) as user:
            fill(user, Path(scratch))
        shutil.copytree(user.files, folder / "project", ignore=shutil.ignore_patterns(".*"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
