"""The commands' options through the app's forms. The forms are posted, since drawing them is tested elsewhere."""

import io
import math
import re
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import foodgauge
from backbones import network
from belts import disc_g
from scenes import MAT, disc, ground, noisy, save, tray, write_sheet

pytestmark = pytest.mark.full


def circle(x, y, radius):
    return [(x + radius * math.cos(turn), y + radius * math.sin(turn)) for turn in np.linspace(0, 2 * math.pi, 90)]


def test_a_test_of_a_model_and_a_prediction_take_the_corrected_outlines(user, model_path, tmp_path):
    radii = [38, 45, 52]
    photos = [save(tmp_path / f"{r}.png", disc(ground(size=(400, 300)), (200, 150), r)) for r in radii]
    sheet = write_sheet(tmp_path / "w.csv", ["image", "mass_g"], [[f"{r}.png", disc_g(r)] for r in radii])
    user.create(model_path, sheet, *photos).gesture("38.png", "draw", *circle(200, 150, 48))
    for is_corrected, first in ((True, 48.5), (False, 38)):
        table = pd.read_excel(user.result("evaluate", {"is_corrected": is_corrected}) / "table.xlsx", engine="openpyxl")
        assert table["mass_g"].tolist() == pytest.approx([disc_g(r) for r in (first, 45, 52)], rel=0.06)

    result = user.result("predict", {"to_label": "2", "overlays": True})
    assert len(pd.read_csv(result / "table.csv")) == 2
    assert result.name not in user.text("make?what=certificate")
    with zipfile.ZipFile(result / "overlays.zip") as archive:
        assert sorted(archive.namelist()) == [f"{r}.overlay.jpg" for r in radii]


def test_shrinkage_takes_the_corrected_outlines_and_each_photos_scale(user, tmp_path):
    user.create(*(save(tmp_path / f"{n}.png", tray([r, 40], across=2)) for n, r in enumerate((60, 54, 48))))
    for number in range(3):
        user.gesture(f"{number}.png", "remove", (300, 100))
    user.gesture("2.png", "draw", *circle(100, 100, 54))
    assert pd.read_csv(user.result("shrinkage") / "table.csv")["area_ratio"].tolist() == pytest.approx(
        [1, 0.81, 0.81], abs=0.025
    )
    scale = {"method": "number", "number": "0.5", "photo": "photos/1.png", "for": "one"}
    user.post("scale", scale)
    assert "a scale of their own, and these have none: photos/0.png" in user.made("shrinkage")
    user.post("scale", scale | {"number": "1", "photo": "photos/0.png", "for": "all"})
    assert pd.read_csv(user.result("shrinkage") / "table.csv")["area_ratio"][1] == pytest.approx(0.81 / 4, abs=0.01)


def test_confirmed_outlines_keep_their_holes(user, tmp_path):
    picture = disc(ground(size=(400, 300)), (200, 150), 100)
    for centre, radius in (((200, 110), 25), ((200, 190), 30), ((140, 150), 15)):
        disc(picture, centre, radius, MAT)
    user.create(save(tmp_path / "a.png", picture)).post("settings", {"find.fill_holes": False})
    assert [item["drawn"] for item in user.gesture("a.png", "check")["items"]] == [True]
    confirmed = pd.read_csv(user.result("measure") / "table.csv")["area_px"].item()
    assert confirmed == pytest.approx(math.pi * (100**2 - 25**2 - 30**2 - 15**2), rel=0.02)
    assert confirmed == foodgauge.measure(picture, recipe=user.files / "recipe.toml")["area_px"].item()


def test_a_network_from_a_file_is_learnt_with_and_its_heat_lies_on_the_corrected_item(user, tmp_path):
    def biscuit(n):
        return noisy(disc(ground(size=(120, 120)), (60, 60), 30 + n // 2, (230, 130 + 70 * (n % 2), 30)), 2, n)

    photos = [save(tmp_path / f"{n}.png", biscuit(n)) for n in range(14)]
    sheet = write_sheet(tmp_path / "s.csv", ["image", "label"], [[f"{n}.png", "ab"[n % 2]] for n in range(14)])
    user.create(network(tmp_path / "net.onnx"), sheet, *photos)
    scope = "@sheets/s.csv@label"
    form = {f"method{scope}": "cnn", f"file{scope}": "networks/net.onnx", f"frame{scope}": "items"}
    assert user.made("train", form).startswith("model?")
    assert foodgauge.load(user.files / "models" / "label.onnx").card.network.backbone == "net.onnx"

    def heat(query=""):
        answer = user.page.request.get(user.url(f"heat?model=models/label.onnx&photo=photos/two.png{query}"))
        picture = np.asarray(Image.open(io.BytesIO(answer.body())), float)
        return picture[len(picture) // 2 :, picture.shape[1] // 2 :]

    user.add(save(tmp_path / "two.png", np.hstack([biscuit(1), biscuit(3)])))
    before = heat()
    user.gesture("two.png", "remove", (180, 60))
    assert np.abs(heat() - before).mean() > 3
    assert heat("&layers=true").std() > 0


def test_the_empty_background_and_the_calibrations(user, data, tmp_path):
    cloth = np.random.default_rng(0).integers(0, 2, (15, 20, 1)).repeat(20, 0).repeat(20, 1) * np.uint8([90, 60, 140])
    cloth = (cloth + 40).astype(np.uint8)
    user.create(save(tmp_path / "empty.png", cloth), save(tmp_path / "food.png", disc(cloth.copy(), (200, 150), 60)))
    user.post("background", photo="photos/empty.png")
    user.post("remove", file="photos/empty.png")
    assert pd.read_csv(user.result("measure") / "table.csv")["area_px"].tolist() == [pytest.approx(11310, rel=0.03)]
    assert "Calibrate failed" in user.made("calibrate", {"kind": "lens"})

    user.create(*(data / "checkerboard" / f"calibration{n}.jpg" for n in (2, 3, 6, 8, 9, 10, 12)))
    assert "The lens is corrected from now on, by 7 photos" in user.made("calibrate", {"kind": "lens"})
    assert tomllib.loads(user.text("recipe.toml"))["calibration"]["lens"]
    user.create(min((data / "potato-trays" / "photos").iterdir()))
    assert "Colours are corrected from now on" in user.made("calibrate", {"kind": "colour"})
    assert tomllib.loads(user.text("recipe.toml"))["calibration"]["colour_matrix"]


def test_totals_of_trays_and_views_of_a_specimen(user, tmp_path):
    trays = [[22 + (5 * n + 7 * k) % 23 for k in range(2 + n % 2)] for n in range(12)]
    photos = [save(tmp_path / f"{n}.png", tray(radii)[50:150]) for n, radii in enumerate(trays)]
    rows = [[f"{n}.png", sum(map(disc_g, radii))] for n, radii in enumerate(trays)]
    user.create(*photos, write_sheet(tmp_path / "trays.csv", ["image", "mass_g"], rows))
    user.made("train", {"total@sheets/trays.csv@mass_g": True})
    masses = re.findall(r'class="answer"[^>]*>([\d.]+) g', user.text("try"))
    assert list(map(float, masses)) == pytest.approx(list(map(disc_g, trays[0])), rel=0.1)

    photos = [save(tmp_path / f"{n}.png", disc(ground(size=(140, 140)), (70, 70), 30 + n)) for n in range(16)]
    rows = [["0.png", f"{n}.png", f"f{n // 2}", disc_g(30.5 + n // 2 * 2)] for n in range(16)]
    user.create(*photos, write_sheet(tmp_path / "v.csv", ["card", "side", "fruit", "mass_g"], rows))
    form = {f"{name}@sheets/v.csv@mass_g": value for name, value in (("views", "fruit"), ("method", "power-law"))}
    user.made("train", form | {"image_column@sheets/v.csv": "side", "features@sheets/v.csv@mass_g": ["shape"]})
    result = user.result("predict", {"inputs": "sheets/v.csv", "views": "fruit", "image_column": "side"})
    assert pd.read_csv(result / "table.csv")["mass_g"].tolist() == pytest.approx([r[3] for r in rows[::2]], rel=0.05)


def test_two_columns_name_a_group(user, tmp_path):
    photos = [save(tmp_path / f"{n}.png", disc(ground(size=(140, 140)), (70, 70), 30 + n)) for n in range(16)]
    rows = [[f"{n}.png", f"t{n // 4}", f"p{n % 2}", disc_g(30 + n)] for n in range(16)]
    user.create(*photos, write_sheet(tmp_path / "s.csv", ["image", "tray", "place", "mass_g"], rows))
    form = {"subgroup": ["place"], "method": "power-law", "features": ["shape"]}
    user.made("train", {f"{key}@sheets/s.csv@mass_g": form[key] for key in form} | {"group@sheets/s.csv": "tray"})
    assert foodgauge.load(user.files / "models" / "mass_g.onnx").card.validation["groups"] == 8


def test_several_sheets_with_a_scale_column_of_another_name(user, tmp_path):
    """Half of the discs are photographed from twice as far."""
    for sheet, scale in (("near", 0.25), ("far", 0.5)):
        radii = [round(size / scale) for size in (10, 11, 12, 14, 15, 17)]
        photos = [save(tmp_path / f"{sheet}{r}.png", disc(ground(size=(160, 160)), (80, 80), r)) for r in radii]
        rows = [[photo.name, scale, (r * scale) ** 3] for photo, r in zip(photos, radii, strict=True)]
        write_sheet(tmp_path / f"{sheet}.csv", ["image", "zoom", "mass_g"], rows)
    user.create(*tmp_path.glob("*.*"))
    form = {
        "source": "sheets/near.csv",
        "more@sheets/near.csv": ["sheets/far.csv"],
        "mm_per_px@sheets/near.csv": "zoom",
    }
    learning = {"method@sheets/near.csv@mass_g": "power-law", "features@sheets/near.csv@mass_g": ["shape"]}
    user.made("train", form | learning | {"workers@sheets/near.csv": "1"})
    validation = foodgauge.load(user.files / "models" / "mass_g.onnx").card.validation
    assert (validation["n"], validation["mape"] < 5) == (12, True)
    table = pd.read_csv(user.result("measure", form | {"inputs": "sheets/near.csv"}) / "table.csv")
    assert table["length_mm"].tolist() == pytest.approx([20, 22, 24, 28, 30, 34] * 2, abs=0.8)


def test_a_file_of_limits_and_several_columns_classes_and_tables(user, tmp_path):
    for name, shift in (("a", 0), ("b", 2)):
        rows = [[4 + shift + n % 4, 10 * n + shift, "xy"[n % 2]] for n in range(8)]
        write_sheet(tmp_path / f"{name}.csv", ["length_mm", "mass_g", "variety"], rows)
    (tmp_path / "l.toml").write_text("[[limit]]\nof = 'length_mm_mean'\nmax = 3")
    user.create(*tmp_path.glob("*.*"))
    both = {"table": "sheets/a.csv", "more@sheets/a.csv": ["sheets/b.csv"], "by": ["file"]}
    classes = {"classes.1.of": "variety", "classes.2.of": "length_mm", "classes.2.edges": "6"}
    table = pd.read_csv(user.result("certificate", both | classes) / "table.csv")
    assert table[["verdict", "variety_x_pct", "length_mm_under_6_pct"]].values.tolist() == [
        ["fail", 50, 50],
        ["fail", 50, 0],
    ]
    result = user.result("compare", both | {"of": "length_mm", "also_of": ["mass_g"]})
    means = pd.read_excel(result / "table.xlsx", "means", engine="openpyxl")
    assert means["mean"].tolist() == pytest.approx([5.5, 7.5, 35, 37])


def test_a_report_shows_no_photo_from_outside_the_project(user, six, tmp_path):
    outside = save(tmp_path / "private" / "other.png", tray([40]))
    user.create(six, write_sheet(tmp_path / "s.csv", ["image"], [["six.png"], [str(outside)]]))
    table = user.result("measure", {"inputs": "sheets/s.csv"}).relative_to(user.files) / "table.csv"
    report = (user.result("summary", {"table": table.as_posix()}) / "report.html").read_text("utf-8")
    assert (report.count("data:image/jpeg"), report.count("The photo was not found")) == (1, 1)


def test_the_demo_of_a_lot_leads_to_its_certificate(user):
    user.project = user.page.request.post(f"{user.app.address}/demo?job=lot").json()["go"].split("/")[2]
    user.result("measure")
    page = user.text(user.made("certificate"))
    assert ("Verdict: pass" in page, "Simulated: these photos" in page) == (True, True)
