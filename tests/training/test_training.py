import cv2
import numpy as np
import pandas as pd
import pytest

import foodgauge
from foodgauge import InputError, evaluate, train
from foodgauge.vision import draw
from scenes import disc, ellipsoid_g, one_ellipse, save, tray, weighed_set, write_sheet

RADII = np.array([np.random.default_rng(seed).permutation([40, 48, 56, 64, 72, 80]) + seed for seed in range(5)])
MASSES = (RADII**3 / 1000).round(2)


@pytest.fixture
def trays(tmp_path):
    """Five trays of six spheres. The first has a stray crumb as well, which is its item 4."""
    for index, radii in enumerate(RADII):
        picture = tray(radii)
        save(tmp_path / f"t{index}.png", disc(picture, (200, 200), 22) if index == 0 else picture)
    return tmp_path


def long_sheet(folder, masses=MASSES, skip=4):
    rows = [[f"t{t}.png", n + 1, masses[t, n], skip if (t, n) == (0, 0) else ""] for t in range(5) for n in range(6)]
    return write_sheet(folder / "s.csv", ["image", "number", "mass_g", "skip"], rows[::-1])


def wide_sheet(folder):
    rows = [[f"t{t}.png", *MASSES[t], 4 if t == 0 else ""] for t in range(5)]
    return write_sheet(folder / "s.csv", ["image", *(f"mass{n}" for n in range(1, 7)), "skip"], rows)


@pytest.mark.parametrize("sheet", [long_sheet, wide_sheet])
def test_each_mass_lands_on_its_item_and_its_overlay(trays, sheet, monkeypatch):
    written, lettering = [], draw._lettering
    monkeypatch.setattr(draw, "_lettering", lambda lines, size: written.append(list(lines)) or lettering(lines, size))
    training = train(sheet(trays), "mass_g", method="power-law", overlays=trays / "checked")
    assert (training.figures.n, training.model.card.validation["groups"]) == (30, 5)
    assert training.figures.mape < 1
    assert written.count(["#4"]) == 1, "the stray item has no mass"
    assert ["#5", f"sheet: {MASSES[0, 3]:g}"] in written
    assert not any("disagree" in note for note in training.notes)


def test_another_count_than_the_sheets_is_an_error_not_a_shift(trays):
    with pytest.raises(InputError, match=r"t0\.png .*it has 7 items, but the sheet has 6"):
        train(long_sheet(trays, skip=""), "mass_g")


def test_masses_weighed_down_the_columns_are_warned_of(trays):
    down_the_columns = MASSES.reshape(5, 2, 3).swapaxes(1, 2).reshape(5, 6)
    training = train(long_sheet(trays, down_the_columns), "mass_g", method="power-law")
    assert any("Size and mass_g disagree within" in note for note in training.notes)


def test_one_label_takes_the_dominant_item_and_is_refused_for_two_alike(tmp_path):
    for radius in range(60, 90, 5):
        save(tmp_path / f"{radius}.png", tray([25, radius], 2))
    rows = [[f"{radius}.png", radius**3] for radius in range(60, 90, 5)]
    sheet = write_sheet(tmp_path / "s.csv", ["image", "mass_g"], rows)
    assert train(sheet, "mass_g", method="power-law").figures.mape < 1
    save(tmp_path / "70.png", tray([66, 70], 2))
    with pytest.raises(InputError, match=r"70\.png .*2 items of like size"):
        train(sheet, "mass_g")


@pytest.mark.parametrize("jitter", [0, 0.4], ids=["exact copies", "near copies"])
@pytest.mark.parametrize("group", ["item", None])
def test_random_labels_validate_near_chance(tmp_path, jitter, group):
    rng = np.random.default_rng(0)
    rows = []
    for specimen, (length, width, label) in enumerate(rng.uniform((100, 40, 50), (200, 90, 150), (30, 3))):
        for view in range(10):
            photo = one_ellipse(*rng.normal((length, width), jitter), seed=view if jitter else 0)[50:250, 70:330]
            rows.append([save(tmp_path / f"{specimen}-{view}.bmp", photo).name, label, *([specimen] if group else [])])
    sheet = write_sheet(tmp_path / "s.csv", ["image", "mass_g", *([group] if group else [])], rows)
    training = train(sheet, "mass_g", group=group, method="gbdt", features="shape")
    assert training.model.card.validation["groups"] == 30
    assert training.figures.r2 < 0.2
    assert "does not beat" in training.summary


def test_workers_and_row_order_leave_the_model_as_it_is(weighed):
    shuffled = weighed.with_name("shuffled.csv")
    pd.read_csv(weighed).sample(frac=1, random_state=0).to_csv(shuffled, index=False)
    first = train(weighed, "mass_g", method="ga-elm", features="shape", workers=1, seed=3)
    second = train(shuffled, "mass_g", method="ga-elm", features="shape", workers=2, seed=3)
    assert first.model.file.data == second.model.file.data


def measurements(folder, count, seed=0):
    rng = np.random.default_rng(seed)
    sizes = rng.uniform((90, 40), (150, 90), (count, 2))
    rows = np.c_[sizes, ellipsoid_g(*sizes.T) * rng.normal(1, 0.02, count)]
    return write_sheet(folder / f"{seed}.csv", ["length_mm", "width_mm", "mass_g"], rows.tolist())


@pytest.mark.parametrize("method", ["auto", "power-law", "ridge", "elm", "ga-elm", "ann", "bpnn", "svm", "gbdt"])
def test_every_method_learns_from_a_sheet_without_photos(tmp_path, method):
    train(measurements(tmp_path, 120), "mass_g", tmp_path / "m.onnx", inputs="length_mm,width_mm", method=method)
    model, new = foodgauge.load(tmp_path / "m.onnx"), measurements(tmp_path, 400, seed=1)
    table = model.predict(new)
    assert model.card.method == ("power-law" if method == "auto" else method)
    assert (table["mass_g"] / ellipsoid_g(table["length_mm"], table["width_mm"]) - 1).abs().mean() < 0.035
    assert table["mass_g_reference"].between(table["mass_g_low"], table["mass_g_high"]).mean() == pytest.approx(
        0.9, abs=0.08
    )
    assert evaluate(model, new).figures.mae == pytest.approx((table["mass_g"] - table["mass_g_reference"]).abs().mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": "length_px,Mass_g"}, "can't be an input too"),
        ({"inputs": "length_mm"}, "needs a scale"),
        ({"method": "gaelm"}, "Did you mean 'ga-elm'"),
        ({"group": "lots"}, "no column 'lots'"),
        ({"group": "lot"}, "needs 3 independent groups"),
    ],
)
def test_a_wrong_setting_is_named_and_the_old_model_stays(weighed, tmp_path, options, message):
    (tmp_path / "m.onnx").write_text("old")
    with pytest.raises(InputError, match=message):
        train(weighed, "mass_g", tmp_path / "m.onnx", overwrite=True, **options)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"m.onnx": "old"}


def test_the_scale_travels_in_the_model_and_can_be_replaced(weighed):
    model = train(weighed, "mass_g", method="power-law", mm_per_px=0.5).model
    photo = one_ellipse(130, 80)
    same, halved = (
        model.predict(photo).iloc[0],
        model.predict(cv2.resize(photo, (200, 150), interpolation=cv2.INTER_AREA), mm_per_px=1).iloc[0],
    )
    assert [same["mass_g"], halved["mass_g"]] == pytest.approx([ellipsoid_g(130, 80)] * 2, rel=0.05)
    assert [same["flags"], halved["flags"]] == ["", ""]
    assert model.predict(photo[::2, ::2])["mass_g"].item() == pytest.approx(ellipsoid_g(130, 80), rel=0.05)


def test_evaluate_by_a_column_against_an_older_model(trained, weighed, tmp_path):
    sheet = weighed_set(tmp_path, 20, seed=2)
    (tmp_path / "photos" / "p0.png").unlink()
    older = train(weighed, "mass_g", inputs="length_px", method="power-law").model
    result = evaluate(trained.model, sheet, tmp_path / "e.html", by="lot", against=older)
    assert (result.figures.n, result.unmeasured) == (19, 1)
    assert {name: figures.n for name, figures in result.by.items()} == {"A": 9, "B": 10}
    assert result.figures.mape < 4 < result.against.mape
    assert "better than the older model" in (tmp_path / "e.html").read_text(encoding="utf-8")


def test_evaluate_warns_of_training_photos(trained, weighed):
    assert "40 of 40 rows were in training" in evaluate(trained.model, weighed).notes[0]


def test_real_shrimp_are_weighed_within_the_floor(data):
    model = train(data / "shrimp-whole" / "train.csv", "mass_g", group="item").model
    result = evaluate(model, data / "shrimp-whole" / "test.csv")
    assert result.figures.n == 25
    assert result.figures.mape < 7.0


@pytest.mark.parametrize("is_alike", [True, False])
def test_surfaces_are_left_aside_only_where_size_tells_the_mass(is_alike, tmp_path, base_install):
    """Every other piece of the second set is a third lighter than its size suggests."""
    rows = []
    for index, length in enumerate(np.linspace(70, 170, 24)):
        mass = ellipsoid_g(length, 0.6 * length) * (1 if is_alike or index % 2 else 0.67)
        rows.append([save(tmp_path / f"{index}.png", one_ellipse(length, 0.6 * length, 20, index)).name, mass])
    training = train(write_sheet(tmp_path / "s.csv", ["image", "mass_g"], rows), "mass_g")
    assert ("only shape and colour" in " ".join(training.assumptions)) == is_alike
    assert ("spots + streaks" in training.report) != is_alike
    assert (training.figures.n, training.figures.mape < 1) == (24, is_alike)
