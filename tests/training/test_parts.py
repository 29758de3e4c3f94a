"""Parts, on drawn fruit whose spots have known areas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import foodgauge
from foodgauge import InputError
from foodgauge.files.photos import read_photo
from scenes import save, write_sheet
from taught_scenes import rotten, stroked


@pytest.fixture(scope="module")
def strokes(tmp_path_factory):
    return stroked(tmp_path_factory.mktemp("strokes"))


@pytest.fixture(scope="module")
def parts(strokes):
    foodgauge.teach_parts(strokes, "Sound, rot", strokes.with_name("rot.onnx"), method="filters")
    return strokes.with_name("rot.onnx")


def test_each_part_has_its_share_its_patches_and_its_largest(parts):
    table = foodgauge.measure([rotten([35, 20, 12], 5)[0], rotten([], 6)[0]], parts=parts, mm_per_px=0.5)
    spotted, sound = table.to_dict("records")
    assert spotted["rot_pct"] == pytest.approx(100 * (35**2 + 20**2 + 12**2) / 110**2, abs=1)
    assert spotted["sound_pct"] + spotted["rot_pct"] == pytest.approx(100)
    assert (spotted["rot_count"], spotted["sound_count"]) == (3, 1)
    assert spotted["rot_largest_px"] == pytest.approx(np.pi * 35**2, rel=0.06)
    assert spotted["rot_largest_mm2"] == pytest.approx(np.pi * 17.5**2, rel=0.06)
    assert (sound["rot_count"], sound["rot_largest_px"], sound["rot_pct"]) == (0, 0, pytest.approx(0, abs=0.1))


def test_the_overlay_colours_the_parts_and_a_recipe_can_name_them(parts, tmp_path):
    picture, truth = rotten([40], 1)
    (tmp_path / "r.toml").write_text(f"[find]\nparts = '{parts}'\n", encoding="utf-8")
    foodgauge.measure(save(tmp_path / "f.png", picture), recipe=tmp_path / "r.toml", overlays=tmp_path)
    drawn = np.asarray(Image.fromarray(read_photo(tmp_path / "f.overlay.jpg")).resize((320, 300)))
    gain = drawn[..., 2].astype(int) - picture[..., 2]
    assert np.median(gain[truth == 2]) > 50 > np.median(gain[truth == 1]) > np.median(gain[truth == 0]) + 5


def test_a_time_lapse_follows_the_parts(parts, tmp_path):
    for day, radius in enumerate((15, 30)):
        save(tmp_path / f"{day}.png", rotten([radius])[0])
    for slices in (False, True):
        shares = foodgauge.shrinkage(tmp_path, parts=parts, slices=slices)["rot_pct"]
        assert shares.tolist() == pytest.approx([100 * 15**2 / 110**2, 100 * 30**2 / 110**2], abs=0.6)


def test_a_model_takes_parts_as_inputs_and_holds_them(parts, tmp_path):
    radii = np.linspace(10, 40, 16)
    rows = [
        (save(tmp_path / f"{k}.png", rotten([radius], k)[0]).name, radius**2 / 100) for k, radius in enumerate(radii)
    ]
    sheet = write_sheet(tmp_path / "s.csv", ["image", "spores"], rows)
    foodgauge.train(sheet, "spores", tmp_path / "m.onnx", parts=parts, inputs="rot_pct", method="ridge")
    assert foodgauge.load(tmp_path / "m.onnx").predict(rotten([30], 99)[0])["spores"][0] == pytest.approx(9, rel=0.08)


def test_the_base_install_takes_the_pixel_classifier(strokes, base_install):
    teaching = foodgauge.teach_parts(strokes, ["sound", "rot"])
    assert (teaching.card.method, teaching.card.validation["photos"]) == ("filters", 3)
    assert teaching.card.validation["filters"] < 0.02 and teaching.report.count("data:image/jpeg") == 2 * 3


@pytest.mark.parametrize(
    ("names", "message"),
    [("rot", "2 to 8 different"), ("a,b,c", r"No stroke on an item marks c \(value 3\)"), ("rot,Rot", "different")],
)
def test_names_must_fit_the_strokes(strokes, names, message):
    with pytest.raises(InputError, match=message):
        foodgauge.teach_parts(strokes, names, method="filters")


def test_strokes_of_other_values_or_another_size_are_refused(tmp_path):
    sheet = stroked(tmp_path, 1)
    for picture, message in ((rotten([30])[1] * 100, "have the value 200"), (np.ones((9, 9), np.uint8), "is 9x9")):
        save(tmp_path / "strokes" / "fruit0.png", picture)
        with pytest.raises(InputError, match=message):
            foodgauge.teach_parts(sheet, "sound,rot", method="filters")


def test_parts_replace_only_parts_of_the_same_names(strokes, parts, model_path):
    for path, names in ((parts, "lean,fat"), (model_path, "sound,rot")):
        before = path.read_bytes()
        with pytest.raises(InputError, match="--overwrite"):
            foodgauge.teach_parts(strokes, names, path, method="filters")
        assert path.read_bytes() == before


@pytest.mark.full
def test_the_network_joins_in_for_real_rot_and_runs_from_its_file(data, torch, tmp_path):
    folder, errors = data / "rotten-fruit", []
    apples = [Path(name).stem for name in pd.read_csv(folder / "train.csv")["image"][:8]]
    truth = {name: np.asarray(Image.open(folder / "truth" / f"{name}.png")) > 0 for name in apples}
    rot = {name: np.asarray(Image.open(folder / "parts" / f"{name}.png")) > 0 for name in apples}
    for name in apples:
        stripes = np.arange(len(rot[name]))[:, None] % 32 < 4
        save(tmp_path / f"{name}.png", ((1 + rot[name]) * truth[name] * stripes).astype(np.uint8))
    rows = [(folder / "photos" / f"{name}.jpg", f"{name}.png") for name in apples]
    sheet = write_sheet(tmp_path / "s.csv", ["image", "parts"], rows)
    card = foodgauge.teach_parts(sheet, "sound,rot", tmp_path / "p.onnx").card
    assert card.method != "filters" and card.validation[card.method] < card.validation["filters"]
    for name in apples:  # Seven eighths of each had no stroke.
        row = foodgauge.measure(folder / "photos" / f"{name}.jpg", parts=tmp_path / "p.onnx").iloc[0]
        errors.append(row["rot_pct"] - 100 * rot[name].sum() / truth[name].sum())
    assert np.abs(errors).mean() < 4
