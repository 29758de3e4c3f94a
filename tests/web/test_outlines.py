"""The canvas, the settings and teaching, in Chromium."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import foodgauge
from apps import own_app
from scenes import MAT, disc, ground, save, tray, with_marker
from taught_scenes import perforated, rotten

pytestmark = pytest.mark.full


def areas(*radii):
    return pytest.approx([math.pi * radius**2 for radius in radii], rel=0.04)


def test_remove_add_draw_split_join_and_undo(user, tmp_path):
    picture = disc(disc(disc(ground(size=(600, 400)), (100, 100), 50), (300, 100), 40), (385, 100), 40)
    picture = disc(picture, (300, 300), 45, np.add(MAT, (-14, 3, 9)))
    user.create(save(tmp_path / "a.png", disc(picture, (500, 300), 30))).visit("outlines")
    user.page.locator("#count").wait_for()
    if len(user.column("area_px")) == 5:  # The faint one may be found.
        user.click("Remove", (300, 300))
    user.click("Remove", (500, 300))
    user.counts(3)
    user.click("Join", (300, 100), (385, 100))
    user.counts(2)
    assert user.column("area_px")[1] == pytest.approx(2 * math.pi * 40**2, rel=0.1)
    user.click("Split", (342, 100))
    user.counts(3)
    assert user.column("area_px")[1:] == pytest.approx([math.pi * 40**2] * 2, rel=0.1)
    user.click("Split")
    user.drag((100, 30), (100, 170))
    user.counts(4)
    assert user.column("area_px")[:2] == pytest.approx([math.pi * 50**2 / 2] * 2, rel=0.06)
    user.page.keyboard.press("Control+z")
    user.counts(3)
    user.press("Redo")
    user.counts(4)
    user.press("Undo")
    user.click("Add", (500, 300))
    user.counts(4)
    assert user.column("area_px")[-1:] == areas(30)
    user.click("Draw")
    user.drag(*((300 + 45 * math.cos(turn), 300 + 45 * math.sin(turn)) for turn in np.linspace(0, 6.2, 30)))
    user.counts(5)
    user.click("Add", (100, 300))
    user.sees("No outline was found there")
    user.look("outlines")
    shown = user.column("area_px")
    assert shown[3:] == areas(45, 30)
    assert user.measured()["area_px"].tolist() == shown


def test_zoom_pan_keys_and_touch(user, six):
    page = user.page
    user.create(six).open("six.png", 6)
    page.keyboard.press("x")
    page.mouse.move(*user.at(300, 300))
    wide = user.at(100, 0)[0] - user.at(0, 0)[0]
    for _ in range(4):
        page.mouse.wheel(0, -100)
    page.wait_for_function("(wide) => document.querySelector('#canvas').getScreenCTM().a > wide / 40", arg=wide)
    before = user.at(300, 300)
    user.drag((300, 250), (340, 250))
    assert user.at(260, 300) == pytest.approx(before, abs=2)
    page.touchscreen.tap(*user.at(300, 300))
    user.counts(5)
    page.keyboard.press("0")
    assert user.at(100, 0)[0] - user.at(0, 0)[0] == pytest.approx(wide)

    (x, y), session = user.at(300, 200), page.context.new_cdp_session(page)
    for kind, reach in (("touchStart", 50), ("touchMove", 75), ("touchMove", 100), ("touchEnd", 0)):
        fingers = [{"x": x + side * reach, "y": y, "id": 1 + side} for side in (-1, 1) if reach]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function("(wide) => document.querySelector('#canvas').getScreenCTM().a > wide / 51", arg=wide)
    assert user.at(100, 0)[0] - user.at(0, 0)[0] == pytest.approx(2 * wide, rel=0.02)
    assert user.at(300, 200) == pytest.approx([x, y], abs=8)
    page.keyboard.press("0")

    user.field("All outlines are right").focus()
    while page.evaluate("document.activeElement.id") != "canvas":
        page.keyboard.press("Tab")
    for key in ["ArrowUp"] * round(wide / 20) + ["Enter"]:
        page.keyboard.press(key)
    user.counts(4)
    assert user.column("area_px") == areas(40, 60, 70, 45)
    for key in ("m", "Enter", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    user.settled()
    assert "This is needed" not in page.get_by_role("dialog").inner_text()


def test_a_click_applies_to_the_photo_that_is_shown(user, six, tmp_path):
    page, held = user.page, []
    user.create(six, save(tmp_path / "three.png", tray([40, 50, 60, 1, 1, 1])))
    page.route("**/scene?photo=photos%2Fthree.png", lambda route: route.continue_() if held else held.append(route))
    user.open("six.png", 6)
    while not held:
        page.wait_for_timeout(50)
    user.press("Next photo")
    user.click("Remove", (100, 100))
    assert page.locator("#name").inner_text() == "six.png"
    held[0].continue_()
    user.sees("three.png")
    page.mouse.click(*user.at(300, 100))
    user.counts(2)
    table = user.measured()
    assert table["area_px"].tolist() == areas(50, 60, 70, 30, 45, 40, 60)


def test_food_that_merges_with_a_stray_stays_and_no_photo_vanishes(user, tmp_path):
    pair = disc(disc(ground(size=(400, 300)), (150, 150), 60), (243, 150), 40)
    user.create(save(tmp_path / "a.png", pair), save(tmp_path / "b.png", tray([40], across=1))).open("a.png", 2)
    user.click("Remove", (243, 150))
    user.counts(1)
    user.tick("Separate touching items")
    user.press("Next photo")
    user.sees("b.png")
    user.click("Remove", (100, 100))
    user.counts(0)
    table = user.measured()
    assert len(foodgauge.measure(pair, recipe=foodgauge.Recipe().changed(find={"split": False}))) == 1
    assert (table["image"].tolist(), table["flags"].fillna("").tolist()) == (
        ["photos/a.png", "photos/b.png"],
        ["", "no_item"],
    )
    assert table["area_px"][:1].tolist() == areas(60)


def test_a_scale_by_points_a_coin_a_marker_or_dpi_for_one_photo_or_all(user, six, tmp_path):
    coin = disc(disc(ground(size=(600, 400)), (150, 200), 50, (190, 190, 185)), (400, 200), 1)
    coin[150:250, 330:520] = (230, 130, 30)
    marker = with_marker(disc(ground(size=(600, 400)), (450, 200), 60), 80, 120, 120)
    user.create(six, save(tmp_path / "coin.png", coin), save(tmp_path / "marker.png", marker)).open("six.png", 6)
    user.click("Scale", (100, 200), (500, 200))
    for text, question in (("3..4", "This is not a number"), ("1,250", "Is this 1.25 or 1250?")):
        user.field("Length (mm)").fill(text)
        user.press("Use for all photos")
        user.page.get_by_role("dialog").get_by_text(question).wait_for()
    user.look("scale")
    user.field("Length (mm)").fill("2,5")
    user.page.keyboard.press("Enter")
    user.sees("mm per pixel.")
    assert user.column("mm_per_px")[0] == pytest.approx(2.5 / 400, rel=0.01)

    for photo, method, label, typed, mm_per_px in (
        ("coin.png", "A coin", "Diameter of the coin (mm)", "25", 0.25),
        ("marker.png", "A printed marker", "Side of the marker (mm)", "60", 0.5),
    ):
        user.visit(f"outlines?photo=photos/{photo}")
        user.sees("mm per pixel.")
        user.click("Scale")
        user.press("Coin, marker or dpi")
        user.field(method).click()
        user.field(label).fill(typed)
        user.press("For this photo only")
        user.sees("for this photo only")
        assert user.column("mm_per_px") == [pytest.approx(mm_per_px, rel=0.02)]
    user.open("six.png", 6)
    user.click("Scale")
    user.press("Coin, marker or dpi")
    user.field("A printed marker").click()
    assert user.download("Download a marker to print").read_bytes()[:4] == b"%PDF"
    user.field("Side of the marker (mm)").fill("50")
    user.press("Use for all photos")
    user.sees("No marker was found")
    user.field("A scan's dpi").click()
    user.field("Dots per inch").fill("254")
    user.press("Use for all photos")
    user.sees("0.1 mm per pixel.")
    user.click("Region")
    user.tick("For all photos")
    user.drag((5, 5), (400, 195))
    user.counts(2)
    assert user.measured()["mm_per_px"].tolist() == pytest.approx([0.25, 0.5, 0.1, 0.1], rel=0.02)


def test_named_recipes_show_reset_asks_and_a_recipe_gives_the_apps_table(user, six):
    page = user.page
    user.create(six).open("six.png", 6)
    user.click("Scale", (100, 200), (500, 200))
    user.field("Length (mm)").fill("200")
    user.press("Use for all photos")
    user.sees("mm per pixel.")
    user.tick("Fill holes")
    user.choose("Find items by", "cantaloupe")
    assert (user.field("Separate touching items").is_checked(), user.field("Fill holes").is_checked()) == (False, True)
    user.choose("Find items by", "yuba")
    assert (user.field("Texture").is_checked(), user.field("Shape").is_checked()) == (True, False)
    user.press("Reset the settings")
    user.press("Cancel")
    assert user.field("Find items by").input_value() == "yuba"
    user.press("Reset the settings")
    user.press("Reset")
    user.counts(6)
    assert user.field("Separate touching items").is_checked()
    assert user.column("mm_per_px")[0] == pytest.approx(0.5, rel=0.01)

    user.type("Smallest item", "4o00")
    user.sees("This is not a number")
    user.type("Smallest item", "4000")
    user.counts(5)
    user.click("Remove", (300, 100))
    user.click("Draw", (280, 280), (320, 280), (320, 320), (280, 320), (280, 280))
    user.counts(5)
    user.unfold("Every step")
    page.locator("#facts details").scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('#facts img').naturalWidth > 0")
    recipe, ours = user.download("Download the recipe"), user.measured()
    assert ours["width_mm"].tolist() == pytest.approx([40, 60, 70, 20, 45], rel=0.04)
    theirs = foodgauge.measure(six, recipe=recipe)
    pd.testing.assert_frame_equal(theirs.iloc[:, 3:], ours.iloc[:, 3:], check_dtype=False)

    user.create(six).open("six.png", 6)
    user.pick(recipe)
    user.press("Load it")
    user.counts(5)
    assert user.field("Smallest item").input_value() == "4000"
    recipe.write_text("[find]\nfinder = '../../other.onnx'\n")
    user.pick(recipe)
    user.press("Load it")
    user.sees("The recipe needs the file other.onnx")


def test_brushed_parts_are_taught_and_measured(user, tmp_path):
    user.create(save(tmp_path / "a.png", rotten([30, 18])[0])).open("a.png", 1)
    user.click("Brush")
    user.drag((70, 150), (150, 60), (220, 100), (175, 130), (170, 200), (230, 200))
    user.choose("Part", "rot")
    user.drag((192, 150), (238, 150), (215, 127), (215, 173))
    user.drag((121, 197), (143, 197))
    user.press("Teach the parts")
    user.page.locator("#facts th", has_text="rot_pct").wait_for()
    user.look("parts")
    assert user.column("rot_pct") == [pytest.approx(100 * (30**2 + 18**2) / 110**2, abs=2.5)]


def test_a_failed_download_of_weights_is_said_and_clicks_go_on(user, six, needs):
    needs("transformers")
    user.create(six).open("six.png", 6)
    user.press("Download it (156 MB)")
    user.sees("could not be downloaded from huggingface.co")
    user.sees("the app's folder, under teacher")
    user.click("Add", (100, 100))
    user.sees("1 item marked in 1 photo")
    user.look("no-weights")


def test_clicks_teach_a_finder_and_a_correction_teaches_it_again(page, tmp_path, needs):
    needs("transformers")
    scenes = {f"{seed}.png": perforated(seed, size=(360, 270), count=4) for seed in (1, 2, 3)}
    files = [save(tmp_path / name, scene[0]) for name, scene in scenes.items()]
    with own_app(page, tmp_path, env=None) as user:
        user.create(*files, save(tmp_path / "empty.png", ground(size=(360, 270))))
        user.visit("outlines")
        page.get_by_text("Ready for clicks", exact=True).or_(page.locator("#download:visible")).wait_for()
        if page.locator("#download").is_visible():
            user.press("Download it (156 MB)")

        def mark(name):
            page.get_by_text("Ready for clicks", exact=True).wait_for(timeout=400_000)
            user.click("Add", *(item[:2] for item in scenes[name][2]))
            for item in page.request.get(user.url(f"scene?photo=photos/{name}")).json()["items"]:
                if not item["drawn"]:
                    user.click("Remove", item["at"])
            user.tick("All outlines are right")
            user.counts(4)
            assert sorted(user.column("area_px")) == pytest.approx(sorted(one[3] for one in scenes[name][2]), rel=0.1)

        def teach(steps):
            user.unfold("More choices")
            user.type("Steps of training", steps)
            user.press("Teach")
            page.locator("#advice, #outcome.error").first.wait_for(timeout=400_000)
            assert "Learnt from" in page.locator("#outcome").inner_text()
            page.wait_for_load_state("domcontentloaded")

        mark("1.png")
        teach("60")
        user.look("taught")
        names = page.locator(".tile .name").all_inner_texts()
        assert (names[0], names[-1]) == ("empty.png", "1.png")
        user.follow("2.png")
        user.sees("Most doubtful first")
        page.locator("#canvas .item").nth(2).wait_for()
        mark("2.png")
        teach("10")
        user.follow("Outlines")
        assert user.field("Find items by").input_value() == "finders/finder (2).onnx"
        recipe = user.download("Download the recipe")
        assert len(foodgauge.measure(files[:2], recipe=recipe)) == 8
        user.follow("Photos")
        user.unfold("Sheets, videos")
        assert b'"photos":2,"' in user.download("finder (2).onnx").read_bytes()


def test_outlines_of_other_tools_come_with_their_photos(user, six, tmp_path):
    square = [[60, 60], [140, 60], [140, 140], [60, 140]]
    images = [{"id": 1, "file_name": "images/six.png"}, {"id": 2, "file_name": str(save(tmp_path / "x.png", ground()))}]
    annotations = [{"image_id": n, "category_id": 7, "segmentation": [np.ravel(square).tolist()]} for n in (1, 2)]
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 7, "name": "plum"}]}
    labelme = {"imagePath": "b.png", "shapes": [{"label": "fig", "points": square}]}
    labelme["shapes"] += [{"label": "fig", "points": [[300, 100]], "shape_type": "point"}]
    for name, content in (("coco.json", coco), ("b.json", labelme), ("other.json", [1])):
        (tmp_path / name).write_text(json.dumps(content))
    user.create().visit("photos")
    user.pick(*tmp_path.glob("*.json"), six, save(tmp_path / "b.png", tray([40, 50], across=2)))
    user.sees("Marks were taken for 2 photos")
    user.sees("photos that are not in this project (1)")
    user.sees("other.json is not a COCO or a LabelMe file")
    scenes = [user.page.request.get(user.url(f"scene?photo=photos/{name}")).json() for name in ("six.png", "b.png")]
    assert [(scene["checked"], [item["kind"] for item in scene["items"]]) for scene in scenes] == [
        (True, ["plum"]),
        (False, ["fig", ""]),
    ]
    assert scenes[1]["waiting"] == [{"at": [300, 100], "size": None, "kind": "fig"}]
    user.open("b.png", 2)
    assert user.page.locator("#canvas .point").count() == 1
    assert pd.read_csv(user.result("measure") / "table.csv")["area_px"].tolist() == areas(45.1, 50, 45.1)
