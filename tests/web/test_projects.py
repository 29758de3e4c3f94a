"""Projects and their photos, in Chromium."""

import json
import shlex
import shutil
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from apps import own_app
from belts import film, passing, row_of_discs, video
from scenes import disc, ground, one_ellipse, save, tray, write_sheet

pytestmark = pytest.mark.full


def test_a_second_project_inherits_nothing_and_a_copy_everything(user, six):
    page = user.page
    page.goto(user.app.address)
    user.field("Name of a new project").fill("Plums <b>")
    with user.arrival():
        page.keyboard.press("Enter")
    user.sees("Add your photos")
    user.project = "plums-b"
    for name in ("photos", "outlines", "values", "train", "results", "stations", "try", "make?what=predict"):
        user.visit(name)
        user.look(f"empty-{name.rpartition('=')[2]}")
    user.pick(six)
    user.sees("1 file added")
    user.visit("photos")
    user.pick(six)
    user.sees("1 photo")
    user.open("six.png", 6)
    user.click("Region", (5, 5), (400, 395))
    user.click("Scale", (100, 200), (300, 200))
    user.field("Length (mm)").fill("100")
    user.press("Use for all photos")
    user.sees("mm per pixel.")

    page.goto(user.app.address)
    page.get_by_role("region", name="Plums <b>").get_by_role("button", name="Copy").click()
    page.get_by_role("region", name="Copy of Plums <b>").get_by_role("button", name="Rename").click()
    user.field("Name").fill("plums <B>")
    page.keyboard.press("Enter")
    user.sees("There is a project “plums <B>” already")
    page.get_by_role("region", name="Copy of Plums <b>").get_by_role("button", name="Rename").click()
    user.field("Name").fill("Late plums")
    page.keyboard.press("Enter")
    user.sees("Late plums")
    user.look("projects")
    user.follow("Late plums")
    user.follow("Outlines")
    user.counts(4)
    assert user.column("width_mm") == pytest.approx([40, 50, 70, 30], rel=0.03)
    user.create(six).open("six.png", 6)
    user.sees("No scale")
    page.goto(f"{user.app.address}/p/none/photos")
    user.sees("There is no such project")
    user.look("mistake")


def test_an_exported_project_runs_its_commands_to_the_apps_own_table(user, six, tmp_path, run, monkeypatch):
    sheet = write_sheet(tmp_path / "lots.csv", ["image", "lot"], [[r"C:\camera\SIX.png", "A"]])
    user.create(six, sheet).open("six.png", 6)
    user.click("Remove", (300, 100))
    user.click("Scale", (100, 200), (500, 200))
    user.field("Length (mm)").fill("100")
    user.press("For this photo only")
    user.sees("for this photo only")
    ours = user.measured()
    user.page.goto(user.app.address)
    with user.page.expect_download() as caught:
        user.page.locator(f"#project-{user.project}").get_by_role("button", name="Export").click()
    with zipfile.ZipFile(caught.value.path()) as archive:
        archive.extractall(tmp_path / "out")
    monkeypatch.chdir(next((tmp_path / "out").iterdir()))
    first = next(line for line in Path("README.txt").read_text().splitlines() if "foodgauge" in line)
    assert (
        run(*shlex.split(first)[1:])[0] == run("measure", "lots.xlsx", "--recipe", "recipe.toml", "-o", "l.csv")[0] == 0
    )
    pd.testing.assert_frame_equal(pd.read_excel("items.xlsx", engine="openpyxl"), ours)
    assert pd.read_csv("l.csv")["width_mm"].tolist() == pytest.approx([20, 30, 35, 15, 22.5], rel=0.03)


def test_an_app_folder_of_0_1_0_opens_whole(page, tmp_path, six, model_path):
    old, run = tmp_path / "app", Path(__file__).parents[1] / "stored" / "format-1" / "line.sqlite"
    for folder, file in (("photos", six), ("models", model_path), ("runs", run)):
        (old / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, old / folder)
    (old / "recipe.toml").write_text("region = [0, 0, 600, 200]\n")
    train = {"source": "typed", "typed_target": "egg_g", "each_item": True}
    note = {"strays": [[300, 100]], "mm_per_px": 0.5, "numbers": {"100,100": "61,5", "500,100": "70"}}
    (old / "notes.json").write_text(json.dumps({"train": train, "photo six.png": note}))
    with own_app(page, tmp_path, without=["transformers"]) as user:
        app = user.app
        page.goto(app.address)
        user.follow("Open")
        user.follow("Outlines")
        user.counts(2)
        assert user.column("width_mm") == pytest.approx([40, 60], rel=0.03)

        # Without the extra, the page says how to get it, and outlines can still be corrected.
        user.sees('pip install ".[teach]"')
        assert page.get_by_role("button", name="Teach", exact=True).is_disabled()
        user.click("Add", (300, 100))
        user.counts(3)
        user.look("no-extra")

        user.follow("Values")
        assert user.table("Download as a sheet")["egg_g"].fillna(0).tolist() == [61.5, 0, 70]
        page.goto(f"{app.address}/train")
        user.sees("40 items in 40 photos")
        page.goto(f"{app.address}/station")
        user.follow("line")
        page.frame_locator("iframe").get_by_text("Shift report").first.wait_for()


def test_a_project_of_0_2_0_opens_whole(user):
    """tests/stored/make_release.py says what was done in it."""
    user.project = "stored"
    shutil.copytree(Path(__file__).parents[1] / "stored" / "release-0.2.0" / "project", user.files)
    (earlier,) = (user.files / "results").iterdir()
    assert "4 items in 2 photos" in user.text(f"result?name={earlier.name}")
    table = pd.read_csv(user.result("measure") / "table.csv")
    assert table["width_mm"].tolist() == pytest.approx([50, 70, 40, 50], rel=0.03)
    assert table["kind"].fillna("").tolist() == ["", "plum", "", ""]
    a, b = (user.page.request.get(user.url(f"scene?photo=photos/{name}.png")).json() for name in "ab")
    assert ([stroke["part"] for stroke in a["strokes"]], len(b["waiting"])) == (["rot"], 1)
    user.post("values-sheet", target="number:mass_g")
    typed = pd.read_excel(user.files / "exports" / "values-mass_g.xlsx", engine="openpyxl")
    assert typed["mass_g"].tolist() == [61.5, 70]
    user.post("export")
    belt, dryer = (tomllib.loads(path.read_text()) for path in sorted(user.files.glob("stations/*.toml")))
    assert (belt["belt"]["mm_per_px"], belt["gate"][0]["distance_mm"]) == (0.35, 400)
    assert (belt["rule"][0]["when"], dryer["power"]["set_c"], dryer["stop"]["max_min"]) == ("length_mm < 200", 55, 7)


def test_a_dropped_folder_keeps_its_classes_and_repeated_names_apart(user, tmp_path):
    for number in range(10):
        folder, colour = [("ripe", (230, 130, 30)), ("green", (90, 190, 60))][number % 2]
        save(
            tmp_path / "fruit" / folder / f"{number // 2}.png",
            disc(ground(size=(160, 120)), (80, 60), 30 + number, colour),
        )
    save(tmp_path / "fruit" / "green" / "cut.png", disc(ground(size=(160, 120)), (10, 60), 40))
    (tmp_path / "fruit" / "Thumbs.db").write_bytes(b"junk")
    (tmp_path / "fruit" / "ripe" / "broken.jpg").write_bytes(b"\xff\xd8\xff no photo")
    user.create().visit("photos")
    user.drop(tmp_path / "fruit")
    user.sees("11 files added")
    user.sees("fruit/ripe/broken.jpg")
    user.sees("edge")
    user.look("photos")
    user.field("Search").fill("ripe 3")
    user.sees("1 photo")
    assert user.page.locator(".tile .name").all_inner_texts() == ["fruit/ripe/3.png"]
    user.field("Search").fill("")
    user.sees("11 photos")
    user.choose("Show", "Flagged")
    user.sees("1 photo")
    assert user.page.locator(".tile .name").all_inner_texts() == ["fruit/green/cut.png"]
    user.press("Remove these photos")
    user.press("Remove")
    user.sees("0 photos")
    assert len(list((user.files / "removed").rglob("cut.png"))) == 1
    user.follow("Train")
    user.sees("Ready: 10 values (green: 5, ripe: 5)")
    assert user.field("A class").is_checked()

    user.create().visit("photos")
    user.page.locator("#folder").set_input_files(tmp_path / "fruit" / "green")
    user.sees("green/cut.png")


def test_a_corrected_photo_or_sheet_replaces_the_old_one_or_joins_it(user, six, tmp_path):
    sheet = write_sheet(tmp_path / "w.csv", ["image", "mass_g"], [["other.png", 5]])
    user.create(six, sheet).open("six.png", 6)
    user.click("Remove", (100, 100))
    user.visit("train")
    user.sees("Ready: 0 values")
    user.pick(write_sheet(sheet, ["image", "mass_g"], [["six.png", 5]]), save(six, tray([50, 60])))
    user.sees("The project has another")
    user.press("Replace")
    user.sees("Ready: 1 value")
    user.open("six.png", 2)
    user.visit("photos")
    user.pick(save(six, one_ellipse(120, 70)))
    user.press("Keep both")
    user.sees("Kept apart as six (2).png")
    assert sorted(path.name for path in (user.files / "removed").rglob("*.*")) == ["six.png", "w.csv"]


def test_frames_of_a_video_and_a_photo_from_a_camera(user, tmp_path):
    discs = row_of_discs([40, 50])
    with video(tmp_path / "belt.avi", film(discs, passing(discs, 30))).open("ab") as file:
        file.write(np.random.default_rng(0).bytes(33 * 10**6))  # so that it comes in two pieces
    user.create().visit("photos")
    user.pick(tmp_path / "belt.avi")
    user.type("Frames", "3")
    assert (user.files / "videos" / "belt.avi").read_bytes() == (tmp_path / "belt.avi").read_bytes()
    user.press("Take frames as photos")
    user.sees("3 photos")
    user.follow("Use a camera")
    user.choose("Camera", "USB camera 3")
    user.sees("There is no camera usb:2")
    user.choose("Camera", "Simulated belt")
    user.unfold("Camera settings")
    user.type("Exposure (µs)", "2000")
    user.sees("exposure_us 2000")
    user.look("camera")
    user.press("Take a photo")
    user.sees("Kept as photo")
    user.follow("Back to the photos")
    user.sees("4 photos")


def test_a_large_project_shows_one_page_of_thumbnails_at_a_time(user, tmp_path):
    photo = save(tmp_path / "a.png", disc(ground(size=(80, 60)), (40, 30), 20))
    user.create()
    for number in range(2000):
        shutil.copy(photo, user.files / "photos" / f"{number}.png")
    user.visit("photos")
    user.sees("2,000 photos")
    assert user.page.locator(".tile").count() == 48
    user.follow("Next page")
    user.follow("48.png")
    user.sees("49 of 2000")


def test_the_demo_and_the_description_of_the_api(user):
    user.page.goto(user.app.address)
    with user.arrival():
        user.page.get_by_role("button", name="Weigh radishes").press("Enter")
    user.project = user.page.url.split("/")[4]
    user.sees("24 photos")
    user.follow("Outlines")
    user.sees("0.55 mm per pixel")
    user.follow("Train")
    user.sees("Ready: 24 values")
    user.press("Train a model")
    user.press("Cancel")
    user.sees("Train was cancelled")
    user.page.goto(f"{user.app.address}/docs")
    user.sees("POST /api/predict")
    user.look("api")
