import math

import cv2
import numpy as np
import pandas as pd
import pytest

from foodgauge import Recipe, measure
from scenes import MAT, ORANGE, WHITE, colour_card, cover, disc, ellipse, ground, noisy, paint, tray, with_marker


def shapes(picture, **find):
    return measure(picture, recipe=Recipe().changed(features=["shape"], find=find))


@pytest.mark.parametrize("recipe", ["default", "radish"])
@pytest.mark.parametrize("colour", [MAT, (120, 120, 125), (200, 205, 200), (30, 80, 170)])
def test_an_empty_belt_has_no_items(recipe, colour):
    table = measure(noisy(ground(colour), 5, gradient=0.2), recipe=recipe)
    assert table["flags"].tolist() == ["no_item"]
    assert table[["number", "area_px", "length_px", "lab_l"]].isna().all(axis=None)


@pytest.mark.parametrize("softness", [0.5, 3, 12])
@pytest.mark.parametrize("shadow", [(205, 205, 205), (150, 150, 150)])
def test_a_shadow_adds_no_area(softness, shadow):
    picture = ground(WHITE)
    paint(picture, cv2.GaussianBlur(cover(picture.shape, (430, 325), (240, 240)), (0, 0), softness), shadow)
    table = shapes(noisy(disc(picture, (400, 300), 120), 2))
    assert table["area_px"].tolist() == pytest.approx([math.pi * 120**2], rel=0.02)


@pytest.mark.parametrize(
    ("item", "background"),
    [(WHITE, MAT), ((40, 30, 25), WHITE), ((200, 40, 30), (30, 80, 170)), ((90, 150, 60), (125, 125, 125))],
)
def test_any_plain_background_under_uneven_light(item, background):
    table = shapes(noisy(disc(ground(background), (380, 310), 110, item), 3, gradient=0.05 if 240 in item else 0.2))
    assert table["area_px"].tolist() == pytest.approx([math.pi * 110**2], rel=0.02)
    assert table[["x_px", "y_px"]].iloc[0].tolist() == pytest.approx([380, 310], abs=0.7)


@pytest.mark.parametrize("stripe", [MAT, (70, 40, 15)])
def test_a_striped_disc_among_dust_is_one_whole_item(stripe):
    picture = ground(size=(1200, 900))
    for x, y, radius in np.random.default_rng(0).integers((0, 0, 1), (1200, 900, 3), (1000, 3)).tolist():
        cv2.circle(picture, (x, y), radius, (200, 200, 190), cv2.FILLED)
    disc(picture, (600, 450), 180)
    paint(picture[:, 640:652], cover(picture.shape, (600, 450), (360, 360))[:, 640:652], stripe)
    disc(picture, (540, 420), 25, MAT)
    assert shapes(noisy(picture, 2))["area_px"].tolist() == pytest.approx([math.pi * 180**2], rel=0.02)


def test_a_ring_keeps_its_hole_when_filling_is_off():
    picture = disc(disc(ground(), (400, 300), 150, (225, 215, 160)), (400, 300), 50, MAT)
    assert shapes(picture, fill_holes=False)["area_px"].item() == pytest.approx(math.pi * (150**2 - 50**2), rel=0.01)
    assert shapes(picture)["area_px"].item() == pytest.approx(math.pi * 150**2, rel=0.01)


@pytest.mark.parametrize("apart", [180, 161], ids=["a tenth of the diameter", "a tenth of the area"])
@pytest.mark.parametrize("degrees", [0, 25, 90])
def test_overlapping_discs_are_two(apart, degrees):
    step = apart / 2 * np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    centre = np.array([400, 300])
    picture = disc(disc(ground(), centre - step, 100), centre + step, 100)
    half = math.acos(apart / 200)
    each = 100**2 * (math.pi - half + math.sin(2 * half) / 2)
    assert shapes(noisy(picture))["area_px"].tolist() == pytest.approx([each, each], rel=0.02)
    assert len(shapes(picture, split=False)) == 1


def test_a_carrot_with_a_waist_is_one():
    x = np.linspace(-1, 1, 200)
    radius = 50 * (1 - x**8) ** 0.5 * (1 - 0.25 * x) * (1 - 0.35 * np.exp(-((x / 0.15) ** 2)))
    outline = np.r_[np.c_[400 + 280 * x, 300 + radius], np.c_[400 + 280 * x, 300 - radius][::-1]]
    table = shapes(noisy(cv2.fillPoly(ground(), [outline.round().astype(np.int32)], ORANGE)))
    assert table["flags"].tolist() == [""]
    assert table["length_px"].item() == pytest.approx(560, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_tray_is_numbered_in_reading_order(seed):
    radii = np.random.default_rng(seed).permutation(np.arange(40, 76, 3))
    table = shapes(tray(radii, across=4, jitter=5, seed=seed))
    assert table["number"].tolist() == list(range(1, 13))
    assert table["length_px"].tolist() == pytest.approx(2 * radii, abs=1.5)


def test_an_item_cut_by_the_frame_is_flagged_but_not_for_a_feeler():
    picture = disc(disc(ground(), (40, 300), 90), (600, 300), 90)
    cv2.line(picture, (600, 300), (799, 250), ORANGE, 3)
    assert shapes(picture)["flags"].tolist() == ["edge", ""]


@pytest.mark.parametrize("seed", range(4))
def test_a_clump_of_rice_is_split_or_flagged(seed):
    rng = np.random.default_rng(seed)
    picture = ground()
    for _ in range(7):
        ellipse(picture, rng.normal((400, 300), 16), (64, 20), rng.uniform(0, 180), (235, 230, 210))
    ellipse(picture, (100, 100), (64, 20), 30, (235, 230, 210))
    table = shapes(noisy(picture, 2))
    grain = math.pi / 4 * 64 * 20
    assert table["area_px"][0] == pytest.approx(grain, rel=0.05)
    assert (table["area_px"][table["flags"] == ""] < 1.3 * grain).all()


@pytest.mark.parametrize("floor", [MAT, (120, 122, 125)], ids=["glass", "steel"])
def test_a_shiny_dish_adds_no_area(floor):
    picture = disc(disc(ground(), (400, 300), 230, (215, 218, 222)), (400, 300), 220, floor)
    cv2.ellipse(picture, (400, 300), (195, 195), 0, 200, 250, (250, 250, 250), 6)
    table = shapes(noisy(disc(picture, (390, 310), 100), 2))
    assert table["area_px"].tolist() == pytest.approx([math.pi * 100**2], rel=0.02)


def test_an_overexposed_item_is_flagged_and_a_pure_colour_is_not():
    picture = disc(disc(ground(), (200, 300), 90, (255, 255, 225)), (600, 300), 90, (255, 140, 0))
    assert measure(picture)["flags"].tolist() == ["overexposed", ""]


@pytest.mark.parametrize("background", [MAT, (205, 205, 205)])
def test_a_card_and_a_marker_are_no_food_without_being_named(background):
    picture = with_marker(disc(ground(background, (1200, 900)), (800, 600), 120), 850, 100, 150)
    card = colour_card()
    picture[100 : 100 + card.shape[0], 100 : 100 + card.shape[1]] = card
    assert shapes(noisy(picture, 2))["area_px"].tolist() == pytest.approx([math.pi * 120**2], rel=0.02)


def test_a_square_biscuit_is_food():
    picture = ground()
    picture[200:400, 300:500] = (205, 160, 95)
    assert shapes(noisy(picture))["area_px"].tolist() == pytest.approx([200**2], rel=0.01)


def test_the_particle_filter_keeps_a_band_of_areas():
    table = shapes(tray([8, 40, 80]), min_area_px=100, max_area_px=10_000)
    assert table["length_px"].tolist() == pytest.approx([16, 80], abs=1.5)


def test_the_unflagged_items_of_real_trays_are_the_tubers(data):
    counts = pd.read_csv(data / "potato-trays" / "counts.csv", index_col="image")["tubers"]
    counts["photos/FY3Rd19_14_21.jpg"] = 11  # the photo shows 11; the model-labelled sheet says 10
    table = measure(data / "potato-trays" / "counts.csv", features=["shape"])
    for image, items in table.groupby("image"):
        tubers, others = items[items["flags"] == ""], items[items["flags"] != ""]
        assert len(tubers) == counts[image]
        assert (tubers["circularity"] > 0.5).all()
        assert not ((tubers["x_px"] > 2050) & (tubers["y_px"] > 1160)).any(), "the card lies in that corner"
        assert (others[["x_px", "y_px"]] < 500).all(axis=None), "only the tag may be flagged"


@pytest.mark.parametrize("side", [1, -1], ids=["standing", "hanging"])
def test_long_and_short_items_on_one_line_are_numbered_from_the_left(side):
    picture = ground()
    for index, length in enumerate([400, 90, 80, 150, 420, 100]):
        ellipse(picture, (80 + 120 * index, 300 + side * (220 - length / 2)), (40, length))
    assert shapes(picture)["x_px"].tolist() == pytest.approx(80 + 120 * np.arange(6), abs=1)


def test_the_shape_of_an_item_of_a_few_pixels_is_flagged():
    assert shapes(disc(disc(ground(size=(200, 100)), (50, 50), 3.6), (150, 50), 8))["flags"].tolist() == [
        "too_small",
        "",
    ]


def test_flat_discs_that_enclose_gaps_are_cut_apart():
    picture = ground()
    for centre in ((300, 300), (418, 300), (359, 402), (477, 402), (241, 402)):
        disc(picture, centre, 61)
    assert shapes(noisy(picture, 2))["area_px"].tolist() == pytest.approx([math.pi * 61**2] * 5, rel=0.03)


def test_smooth_items_that_pass_on_a_belt_need_no_network(monkeypatch):
    monkeypatch.setattr("foodgauge.vision.finders.objects.look", lambda *_: pytest.fail("It was called."))
    picture = ellipse(ellipse(ground(), (470, 300), (520, 180), 10), (20, 300), (300, 160))
    assert shapes(noisy(picture, 2))["flags"].tolist() == ["edge", ""]
