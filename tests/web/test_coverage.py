"""The app offers every option of a command and every key of a station, or says here what stands for it."""

import pytest
import xlsxwriter

from foodgauge.core.settings import sections
from foodgauge.drying.settings import DryerStation
from foodgauge.line.settings import LineStation
from manual import ROOT, every_command
from scenes import ground, save

pytestmark = pytest.mark.full

ELSEWHERE = {
    "The app names and keeps what it makes": "output overwrite as_json",
    "The settings and the scale under Outlines": "recipe finder parts features whole_frame dpi marker_mm coin_mm",
    "The folder `teacher` within the app's": "teacher",
    "The form's choice of photos, a sheet or a table": "sheets tables sheet logs marks",
    "The form's choice of what was logged, and its column": "kinetics:mass kinetics:ratio kinetics:moisture_db"
    " kinetics:moisture_wb",
    "Asked in percent": "train:false_reject",
    "The page Outlines shows them": "train:overlays",
    "Every tab of a sheet of marks is taken": "teach-items:tab teach-parts:tab",
    "Frames of a video; among photos, “Most doubtful first”": "teach-pick:inputs teach-pick:folder",
    "Limits that are typed, or a file of them": "summary:spec",
    "A study's methods can be ticked together": "study:method",
}
PAGES = {"check", "line", "dry", "export", "explain", "steps", "demo", "serve", "calibrate marker", "calibrate scale"}
"""These commands are pages and buttons, and not forms of their options."""
OTHER_KEYS = {
    "Dragged on the picture, or found in a video": "region frame_px line_at line_ends palette food ground item_px lane",
    "Of a camera that was added, or of the folder `incoming`": "cti watch password_env",
    "The kind of sensor or of output is a choice": "inclinometer accelerometer simulated",
    "Moisture is typed on a wet basis": "initial_moisture_db moisture_db",
    "Numbered controls": "rule gate schedule",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, needs):
    needs("fastapi")
    from foodgauge.web.projects.catalogue import Catalogue
    from foodgauge.web.projects.uploads import add_bytes

    folder = tmp_path_factory.mktemp("coverage")
    project = Catalogue(folder / "app", "tcp://127.0.0.1:1").create("A")
    for name in ("a.png", "b.png"):
        add_bytes(project, name, save(folder / name, ground(size=(40, 30))).read_bytes())
    for name in ("one.onnx", "two.onnx"):
        add_bytes(project, name, (ROOT / "tests/stored/format-1/number.onnx").read_bytes())
    with xlsxwriter.Workbook(project.folder / "sheets" / "s.xlsx") as book:
        for tab in (book.add_worksheet(), book.add_worksheet()):
            for row, cells in enumerate([("image", "side", "mass_g", "ratio"), *[("a.png", "b.png", 5, 1)] * 2]):
                tab.write_row(row, 0, cells)
    for file in ("finders/f.onnx", "parts/p.onnx", "videos/v.mp4", "logs/l.nmea"):
        (project.folder / file).touch()
    project.notes.update("photo photos/a.png", {"marks": [{"at": [5, 5], "size": None, "kind": ""}]})
    project.change_recipe(region=[0, 0, 20, 20])
    return project


def offered(fill):
    """The names of all controls that some way of filling in a form brings up. Each control is tried once."""
    from foodgauge.web.forms import Form

    def explore(saved):
        fill(form := Form(saved))
        fresh = [control for control in form.controls if (control.name, *control.options) not in seen]
        seen.update((control.name, *control.options) for control in fresh)
        for control in fresh:
            values = {"switch": [True], "several": [[*control.options]], "text": ["1", "COM1"], "number": ["1"]}
            for value in values.get(control.kind, control.options):
                explore(saved | {control.name: value})

    seen = set()
    explore({})
    return {name.partition("@")[0] for name, *_ in seen}


def test_every_option_of_a_command_has_a_control(project, needs):
    needs("torch")
    from foodgauge.web.pages.results import OFFERS

    forms = {"teach items": "teach", "teach parts": "parts", "teach pick": "frames", "yield-map": "yield_map"}
    forms |= dict.fromkeys(("calibrate lens", "calibrate colour"), "calibrate")
    excused = {name for names in ELSEWHERE.values() for name in names.split()}
    missing = []
    for name, command in every_command():
        if name not in PAGES:
            controls = offered(lambda form, name=name: OFFERS[forms.get(name, name)].fill(project, form))
            controls = {control.partition(".")[0] for control in controls} | excused
            missing += [f"{name.replace(' ', '-')}:{one.name}" for one in command.params if one.name not in controls]
    assert sorted(set(missing) - excused) == []


def test_every_key_of_a_station_has_a_control(project):
    from foodgauge.web.work.belt_form import fill_belt
    from foodgauge.web.work.dryer_form import fill_dryer

    excused = {key for keys in OTHER_KEYS.values() for key in keys.split()}
    controls = offered(lambda form: fill_belt(project, form)) | offered(lambda form: fill_dryer(project, form))
    words = {word for control in controls for word in control.split(".")}
    parts = [*sections(LineStation, ""), *sections(DryerStation, "")]
    keys = {key for name, names in parts if not name.startswith("recipe") for key in names}
    assert sorted(keys - words - excused) == []
