"""What users stored with a release opens whole in every later one. Never change or remake these files.

Each folder was written by the first version of its format, from simulated scenes: the models from the ellipses of
`scenes`, and the runs from the station files beside them. The network is timm's tiny `test_efficientnet`, trained from
random weights. `number.onnx` of format 2 holds a finder and parts that were taught on `taught_scenes`, and the
script `format_2` made the models beside it.
A folder of a release was written by `make_release.py`. Its project is opened in the app's own tests.
"""

import base64
import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import onnx
import pytest

import foodgauge
from belts import table_of
from foodgauge.drying.settings import DryerStation
from foodgauge.line.settings import LineStation
from foodgauge.model import card
from foodgauge.runs import store
from format_2 import FOLDER as SECOND, piece, trials
from scenes import WHITE, ellipse, ellipsoid_g, ground, noisy, one_ellipse, save
from taught_scenes import STORED, assert_found, perforated

FIRST = Path(__file__).parent / "format-1"
WITH_RUNS = [FIRST, *FIRST.parent.glob("release-*")]


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole.get(name), value) for name, value in part.items())
    return len(whole) == len(part) and all(map(holds, whole, part)) if isinstance(part, list) else whole == part


def test_each_format_has_its_files():
    formats = range(1, 1 + max(card.FORMAT, store.FORMAT))
    assert {path.name for path in FIRST.parent.glob("format-*")} == {f"format-{number}" for number in formats}


@pytest.mark.parametrize(
    "path", sorted(FIRST.parent.glob("*/*.onnx")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_nothing_of_a_card_is_lost(path):
    (stored,) = onnx.load(path).metadata_props
    assert holds(foodgauge.load(path).card.model_dump(mode="json"), json.loads(stored.value))


def test_a_model_of_mass_still_weighs_and_grades():
    sizes = [(100, 55), (140, 90)]
    table = foodgauge.load(FIRST / "number.onnx").predict([one_ellipse(*size) for size in sizes])
    assert table["mass_g"].tolist() == pytest.approx([ellipsoid_g(*size) for size in sizes], rel=0.03)
    assert table[["mass_g_grade", "flags"]].values.tolist() == [["small", ""], ["large", ""]]


def test_a_model_keeps_the_answers_of_the_release_that_wrote_it():
    released_g = {(100, 55): 31.62, (140, 90): 118.26, (120, 70): 61.48}
    table = foodgauge.load(FIRST / "number.onnx").predict([one_ellipse(*size) for size in released_g])
    assert table["mass_g"].tolist() == pytest.approx(list(released_g.values()), rel=0.01)


@pytest.mark.parametrize("name", ["class.onnx", "network.onnx"])
def test_a_model_of_classes_still_sorts(name):
    white = noisy(ellipse(ground(size=(400, 300)), (200, 150), (130, 70), 20, WHITE), 2)
    table = foodgauge.load(FIRST / name).predict([one_ellipse(130, 70), white])
    assert table["label"].tolist() == ["orange", "white"]


def test_a_recipe_still_measures():
    row = foodgauge.measure(one_ellipse(120, 70), recipe=FIRST / "recipe.toml").iloc[0]
    assert [row["length_mm"], row["width_mm"]] == pytest.approx([60, 35], abs=0.7)


@pytest.mark.parametrize("folder", WITH_RUNS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["line", "dryer"])
def test_a_run_exports_every_value_that_it_holds(tmp_path, folder, name):
    run = Path(shutil.copy(folder / f"{name}.sqlite", tmp_path))
    with closing(sqlite3.connect(run)) as db:
        stored = [json.loads(data) for (data,) in db.execute("SELECT data FROM records")]
    rows = table_of(run).to_dict("records")
    assert len(rows) >= 4
    for row, record in zip(rows, stored, strict=True):
        values = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
        assert {key: row[key] for key in values} == pytest.approx(values)
    foodgauge.export(run, tmp_path / "r.html")
    assert "Simulated" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("folder", WITH_RUNS, ids=lambda folder: folder.name)
def test_nothing_of_a_station_file_is_lost(folder):
    for name, kind in (("line.toml", LineStation), ("dryer.toml", DryerStation)):
        read = kind.read(folder / name).model_dump(mode="json", by_alias=True)
        stored = tomllib.loads((folder / name).read_text().replace('output = "simulated"', "output.simulated = true"))
        stored |= {"gate": [stored["gate"]]} if isinstance(stored.get("gate"), dict) else {}
        assert len(read["models"]) == len(stored.pop("models", []))
        assert holds(read, stored)


@pytest.mark.parametrize("folder", WITH_RUNS, ids=lambda folder: folder.name)
def test_a_dryers_run_resumes_from_its_first_mass(tmp_path, folder):
    run = Path(shutil.copy(folder / "dryer.sqlite", tmp_path))
    (tmp_path / "d.toml").write_text((folder / "dryer.toml").read_text().replace("max_min = 4", "max_min = 6"))
    foodgauge.dry(tmp_path / "d.toml", run, resume=True)
    table = table_of(run)
    assert table["time_min"].iloc[-1] == pytest.approx(6, abs=0.5)
    assert table["moisture_db"].tolist() == pytest.approx(list(10.87 * table["mass_g"] / table["mass_g"][0] - 1), 1e-3)


def test_a_model_of_format_2_still_holds_its_finder_and_its_parts():
    model = foodgauge.load(STORED)
    picture, _, items = perforated(60, size=(800, 600), sides=(55, 90), count=4)
    table = model.predict(picture)
    assert sorted(table["mass_g"]) == pytest.approx(sorted(item[3] ** 1.5 / 1e4 for item in items), rel=0.07)
    assert table["violet_pct"].tolist() == pytest.approx(list(100 * (table["kind"] == "plum")), abs=5)


def test_taught_files_still_work_on_their_own(tmp_path):
    """The model holds each of them byte for byte."""
    (stored,) = onnx.load(STORED).metadata_props
    files = {name: tmp_path / f"{name}.onnx" for name in ("finder", "parts")}
    for name, path in files.items():
        path.write_bytes(base64.b64decode(json.loads(stored.value)["recipe"]["find"][name].partition(",")[2]))
    picture, _, items = perforated(60, size=(800, 600), sides=(55, 90), count=4)
    table = foodgauge.measure(picture, **files)
    assert_found(table, items, 0.05)
    assert table["violet_pct"].tolist() == pytest.approx(list(100 * (table["kind"] == "plum")), abs=5)


@pytest.mark.parametrize(
    ("name", "column", "truth"),
    [
        ("classes", "stage", ["unripe", "ripe", "overripe"]),
        ("rows", "mass", pytest.approx([ellipsoid_g(120, 65), ellipsoid_g(130, 70)], rel=0.001)),
        ("totals", "mass_g", pytest.approx([ellipsoid_g(90, 54), ellipsoid_g(120, 72)], rel=0.03)),
        ("views", "mass_g", pytest.approx([ellipsoid_g(140, 80) * 60 / 80], rel=0.03)),
        ("frozen", "offset", pytest.approx([7, 12], abs=1)),
        ("sound", "anomaly", [0, 1]),
    ],
)
def test_a_model_of_format_2_is_still_right_and_keeps_its_answers(name, column, truth, tmp_path):
    table = foodgauge.load(SECOND / f"{name}.onnx").predict(trials(name, tmp_path))
    assert table[column].tolist() == truth
    released = json.loads((SECOND / f"{name}.json").read_text())
    for column in table[list(released)].select_dtypes("number"):
        assert table[column].tolist() == pytest.approx(released[column], rel=0.02, abs=0.2 if name == "sound" else 0)


def test_a_model_without_photos_still_knows_its_rows(tmp_path):
    assert foodgauge.load(SECOND / "rows.onnx").predict(trials("rows", tmp_path))["flags"].tolist() == [
        "trained_on",
        "",
    ]


def test_a_recipe_of_format_2_still_has_its_palette_its_dpi_and_its_corrections(tmp_path):
    photos = [save(tmp_path / name, piece(120, 70)) for name in ("plain.png", "corrected.png")]
    plain, corrected = foodgauge.measure(photos, recipe=SECOND / "recipe.toml").to_dict("records")
    assert [plain["length_mm"], plain["width_mm"]] == pytest.approx([12, 7], abs=0.2)
    assert corrected["area_mm2"] == pytest.approx(60 * 40 * 0.5**2, rel=0.06)
