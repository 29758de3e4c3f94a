"""The scenes that people ordinarily set up, and some in which no rule can find the food."""

import logging
import math

import cv2
import numpy as np
import pytest

from foodgauge import Recipe, measure
from foodgauge.simulate.produce import problem_photos
from scenes import MAT, WHITE, colour_card, cover, disc, ellipse, ground, noisy, paint

RICE, WHEAT, LEAF, WOOD = (230, 226, 208), (175, 130, 70), (60, 115, 50), (160, 110, 60)


def rows(picture, **options):
    return measure(noisy(picture, 2), features=["shape"], **options)


def good(table):
    return table[table["flags"] == ""]


def grain(picture, centre, axes, degrees, colour):
    """An ellipse whose rim is a little darker, as that of a solid thing is."""
    ellipse(picture, centre, axes, degrees, np.multiply(colour, 0.8))
    return ellipse(picture, centre, np.subtract(axes, 0.2 * min(axes)), degrees, colour)


def scatter(picture, box, across, down, axes, colour, seed=0):
    """Grains on a jittered grid within a box of left, top, right and bottom. Returns the area of each."""
    rng = np.random.default_rng(seed)
    for x in np.linspace(box[0], box[2], across):
        for y in np.linspace(box[1], box[3], down):
            grain(picture, (x, y) + rng.uniform(-0.2, 0.2, 2) * axes[0], axes, rng.uniform(0, 180), colour)
    return [math.pi / 4 * axes[0] * axes[1]] * (across * down)


def table_top(colour=WOOD, size=(1000, 750)):
    streaks = cv2.resize(np.random.default_rng(1).normal(1, 0.06, (150, 6)), size, interpolation=cv2.INTER_CUBIC)
    return (ground(colour, size) * streaks[..., None]).clip(0, 255).astype(np.uint8)


def lay(picture, centre, size, degrees, colour):
    corners = cv2.boxPoints((centre, size, float(degrees))).round().astype(np.int32)
    return cv2.fillPoly(picture, [corners], colour, cv2.LINE_AA)


@pytest.mark.parametrize(("sheet", "food"), [(WHITE, WHEAT), (MAT, RICE), ((40, 70, 160), RICE)])
@pytest.mark.parametrize("centre", [(500, 375), (330, 250)], ids=["within the frame", "cut by it"])
def test_grains_on_a_sheet_on_a_table(sheet, food, centre):
    picture = lay(table_top(), centre, (720, 540), 4, sheet)
    areas = scatter(picture, np.add(centre * 2, (-240, -170, 240, 170)), 6, 4, (44, 20), food)
    assert rows(picture)["area_px"].tolist() == pytest.approx(areas, rel=0.08)


def test_a_leaf_on_a_light_box():
    picture = ellipse(
        lay(ground((20, 18, 15)), (400, 300), (600, 440), 2, (250, 250, 252)), (410, 290), (330, 140), 20, LEAF
    )
    assert rows(picture)[["length_px", "width_px"]].values.tolist() == [pytest.approx([330, 140], rel=0.015)]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("middle", [520, 640])
def test_a_row_of_long_items_cuts_the_page_into_two_that_are_lit_differently(turns, middle):
    light = 0.95 + 0.05 * np.tanh((np.arange(1000) - middle) / 150)
    picture = (ground((232, 232, 226), (700, 1000)) * light[:, None, None]).astype(np.uint8)
    for x in range(74, 700, 138):
        ellipse(picture, (x, 420), (118, 600), 0, LEAF)
    table = good(rows(np.rot90(picture, turns).copy()))
    assert table["area_px"].tolist() == pytest.approx([math.pi / 4 * 118 * 600] * 5, rel=0.02)


def test_a_page_with_the_dark_margins_of_a_scanner():
    picture = ground((225, 228, 218), (700, 900))
    picture[:, :14] = picture[:10] = picture[:, -8:] = 45
    for x in (90, 265, 440, 610):
        ellipse(picture, (x, 400), (125, 600), 0, LEAF)
    assert good(rows(picture))["area_px"].tolist() == pytest.approx([math.pi / 4 * 125 * 600] * 4, rel=0.02)


@pytest.mark.parametrize("plate", [(235, 235, 232), (70, 110, 190)])
def test_a_fruit_on_a_plate(plate):
    picture = disc(disc(table_top(), (520, 380), 320, plate), (520, 380), 230, np.multiply(plate, 0.95))
    table = rows(grain(picture, (500, 400), (240, 190), 30, (200, 60, 40)))
    assert table["area_px"].tolist() == pytest.approx([math.pi / 4 * 240 * 190], rel=0.02)


def test_the_glare_of_a_glass_dish_is_no_food():
    picture = ground((55, 58, 66))
    cv2.circle(picture, (400, 300), 260, (85, 88, 96), 2, cv2.LINE_AA)
    for start, span in ((170, 45), (340, 25), (280, 10)):
        cv2.ellipse(picture, (400, 300), (256, 256), 0, start, start + span, (240, 240, 245), 9, cv2.LINE_AA)
    areas = scatter(picture, (270, 190, 530, 410), 4, 4, (38, 22), WHEAT)
    assert good(rows(picture))["area_px"].tolist() == pytest.approx(areas, rel=0.08)


def test_a_pale_round_food_with_a_spot_is_no_dish():
    crumb = cv2.GaussianBlur(np.random.default_rng(0).normal(1, 0.3, (600, 800)), (0, 0), 2.5)
    cake = disc(ground((225, 222, 212)), (440, 330), 75, (130, 85, 45)) * crumb[..., None]
    picture = paint(ground(), cover((600, 800), (400, 300), (440, 440)), cake.clip(0, 255))
    assert rows(picture)["area_px"].tolist() == pytest.approx([math.pi * 220**2], rel=0.01)


def test_tiny_seeds_in_a_large_photo():
    picture = ground(WHITE, (3000, 2000))
    areas = scatter(picture, (100, 100, 2900, 1900), 12, 10, (22, 12), (110, 70, 40))
    assert rows(picture)["area_px"].tolist() == pytest.approx(areas, rel=0.12)


def test_broken_grains_are_items_and_dust_is_counted(caplog):
    picture = ground(size=(1600, 1200))
    scatter(picture, (100, 100, 1500, 700), 8, 4, (70, 24), RICE)
    scatter(picture, (100, 900, 1500, 900), 5, 1, (17, 14), RICE)
    for x in range(100, 1500, 200):
        disc(picture, (x, 1100), 2.2, RICE)
    with caplog.at_level(logging.INFO):
        assert len(good(rows(picture))) == 32 + 5
    assert "Left out as dust, glare or marks: 7." in caplog.text


@pytest.mark.parametrize("other", ["card", "fruit"])
def test_seeds_beside_something_large(other):
    picture = ground((205, 205, 205), (1400, 1000))
    areas = scatter(picture, (80, 80, 600, 900), 3, 5, (36, 18), WHEAT)
    if other == "card":
        picture[200:664, 700:1372] = colour_card(88, 16)
    else:
        disc(picture, (1030, 500), 280)
    table = rows(picture)
    assert table.query("x_px < 680")["area_px"].tolist() == pytest.approx(areas, rel=0.08)
    assert len(table) == len(areas) + (other == "fruit")


def test_long_grains_that_touch_side_by_side_and_end_to_end():
    picture = ground()
    scatter(picture, (80, 80, 720, 200), 6, 2, (70, 22), RICE)
    for x, y in ((150, 400), (160, 421), (400, 400), (405, 421), (396, 442), (600, 400), (668, 402)):
        grain(picture, (x, y), (70, 22), 0, RICE)
    assert good(rows(picture))["length_px"].tolist() == pytest.approx([70] * 19, rel=0.06)


@pytest.mark.parametrize(("seed", "lines"), [(0, 2), (11, 2), (4, 6), (10, 6), (4, 0)])
def test_a_heap_is_one_clump_with_its_pieces_estimated(seed, lines):
    rng, picture = np.random.default_rng(seed), ground(size=(800, 1100))
    scatter(picture, (80, 60, 720, 90 * lines - 30), 6, lines, (60, 22), RICE)
    for _ in range(30):
        grain(picture, rng.normal((400, 850), 26), (60, 22), rng.uniform(0, 180), RICE)
    table = rows(picture)
    assert table["flags"].tolist() == [""] * 6 * lines + ["clump"]
    assert table["pieces"].tolist() == [1] * 6 * lines + [pytest.approx(30, rel=0.6)]


def test_seeds_that_cover_most_of_a_light_table():
    rng, picture, seeds = np.random.default_rng(0), ground((250, 250, 250), (600, 450)), np.empty((0, 3))
    for radius in np.linspace(30, 15, 40):
        for spot in rng.uniform(-10, (610, 460), (600, 2)):
            if (np.hypot(*(seeds[:, :2] - spot).T) > seeds[:, 2] + radius - 1).all():
                seeds = np.vstack([seeds, [*spot, radius]])
                grain(picture, spot, (2 * radius, 2 * radius), 0, np.multiply((120, 80, 40), rng.uniform(0.9, 1.1)))
    x, y, radii = seeds.T
    whole = radii[np.minimum(np.minimum(x, 600 - x), np.minimum(y, 450 - y)) > radii + 1]
    assert (picture[..., 2] < 150).mean() > 0.65
    table = good(rows(picture))
    assert len(table) == pytest.approx(len(whole), abs=3)
    assert table["area_px"].sum() == pytest.approx(math.pi * (whole**2).sum(), rel=0.05)


@pytest.mark.parametrize(
    ("mat", "food"), [((28, 28, 30), (44, 36, 34)), ((22, 22, 22), (32, 32, 32)), (WHITE, (230, 229, 222))]
)
@pytest.mark.parametrize("bold", [0, 1], ids=["alone", "beside a bold one"])
def test_items_of_low_contrast(mat, food, bold):
    picture = ground(mat)
    spots = [(120 + 140 * column, 130 + 170 * row) for row in range(2) for column in range(5)]
    for index, spot in enumerate([*spots, (400, 480)][: 10 + bold]):
        ellipse(picture, spot, (80, 52), 35 * index, food if index < 10 else (200, 60, 40))
    assert rows(picture)["area_px"].tolist() == pytest.approx([math.pi / 4 * 80 * 52] * (10 + bold), rel=0.08)


@pytest.mark.parametrize("softness", [2, 20])
def test_grains_in_the_shadow_of_a_hand(softness):
    picture = ground((215, 215, 215), (1000, 750))
    areas = scatter(picture, (80, 80, 920, 670), 8, 6, (40, 22), WHEAT)
    shadow = cv2.GaussianBlur(cover(picture.shape, (150, 600), (900, 1100), 30), (0, 0), softness)
    table = rows((picture * (1 - 0.45 * shadow[..., None])).astype(np.uint8))
    assert table["area_px"].tolist() == pytest.approx(areas, rel=0.1)


@pytest.mark.parametrize("count", [1, 4])
def test_a_ruler_and_a_label_are_in_doubt(count):
    picture = ground((70, 105, 135), (1000, 750))
    for index in range(count):
        grain(picture, (300, 90 + 130 * index), (380, 80), 3, (150, 140, 110))
    picture[620:690, 150:850], picture[120:230, 700:900] = (235, 230, 215), 238
    picture[620:640, 160:840:10] = 30
    for index in range(7):
        cv2.putText(picture, str(index), (155 + 100 * index, 675), 0, 0.7, (30, 30, 30), 2)
    cv2.putText(picture, "Lot 12", (720, 185), 0, 1.1, (30, 30, 30), 2)
    assert good(rows(picture))["length_px"].tolist() == pytest.approx([380] * count, rel=0.01)


def test_a_biscuit_is_not_taken_for_the_coin():
    picture = disc(ellipse(ground((35, 70, 150)), (250, 300), (120, 70), 20, WHEAT), (550, 300), 45, (205, 180, 145))
    assert rows(picture, coin_mm=25)["flags"].tolist() == ["no_scale"] * 2


def patterned(kind):
    y, x = np.mgrid[:600, :800]
    shares = {
        "checks": (x // 40 % 2 + y // 40 % 2) / 2,
        "stripes": (x + y // 5) // 25 % 2,
        "dots": np.hypot(x % 50 - 20, y % 50 - 30) < 11,
    }
    return paint(ground(WHITE), shares[kind].astype(float), (40, 60, 150))


@pytest.mark.parametrize("kind", ["checks", "stripes", "dots"])
def test_a_printed_cloth_is_never_food(kind):
    table = rows(grain(patterned(kind), (400, 300), (220, 150), 20, (230, 130, 30)))
    if table["flags"].tolist() != ["not_plain"]:
        assert good(table)["area_px"].tolist() == pytest.approx([math.pi / 4 * 220 * 150], rel=0.05)


def cluttered():
    rng, picture = np.random.default_rng(0), ground((120, 120, 120))
    for _ in range(60):
        lay(picture, rng.uniform(0, 800, 2), (900, rng.uniform(5, 40)), rng.choice([0, 80]), rng.uniform(0, 255, 3))
    return picture


def test_a_cluttered_photo_has_one_empty_row_and_the_batch_goes_on(caplog):
    table = measure([noisy(disc(cluttered(), (400, 300), 60)), disc(ground(), (400, 300), 60)])
    assert table["flags"].tolist() == ["not_plain", ""]
    assert table.iloc[0].drop(["image", "flags"]).isna().all()
    assert "a photo of the empty background or a region" in caplog.text


def test_a_photo_of_the_empty_background_makes_it_plain(tmp_path):
    cv2.imwrite(tmp_path / "empty.png", cluttered()[..., ::-1])
    (tmp_path / "recipe.toml").write_text('[find]\nbackground = "empty.png"')
    table = rows(disc(cluttered(), (400, 300), 60, (255, 140, 0)), recipe=tmp_path / "recipe.toml")
    assert table["area_px"].tolist() == pytest.approx([math.pi * 60**2], rel=0.05)


def test_a_recipe_can_keep_the_dish():
    picture = grain(disc(ground(), (400, 300), 250, WHITE), (400, 300), (160, 120), 0, WHEAT)
    table = rows(picture, recipe=Recipe().changed(find={"dish": "never"}))
    assert table["area_px"].tolist() == pytest.approx([math.pi * 250**2], rel=0.01)


@pytest.mark.parametrize("side", [0, 420], ids=["round", "square"])
def test_a_pancake_with_bubbles_is_no_plate(side):
    picture = lay(ground(), (400, 300), (side, side), 0, WHEAT) if side else disc(ground(), (400, 300), 250, WHEAT)
    scatter(picture, (270, 170, 530, 430), 4, 4, (26, 26), (190, 145, 85))
    assert rows(picture)["area_px"].tolist() == pytest.approx([side**2 or math.pi * 250**2], rel=0.02)


@pytest.mark.parametrize("mould", [(160, 168, 158), (180, 185, 180)])
def test_the_grey_mould_on_a_fruit_is_no_shadow(mould):
    picture = ground((250, 250, 250), (400, 380))
    fruit = cover(picture.shape, (200, 190), (340, 320))
    paint(picture, fruit, (240, 130, 20))
    for height, softness, colour in ((400, 3, (215, 205, 200)), (340, 10, mould)):
        patch = cv2.GaussianBlur(cover(picture.shape, (200, 50), (400, height)), (0, 0), softness)
        paint(picture, fruit * patch, colour)
    roughness = cv2.resize(np.random.default_rng(0).uniform(0, 0.3, (95, 100)), (400, 380))
    paint(picture, fruit * patch * roughness, (90, 100, 90))
    assert rows(picture)["area_px"].tolist() == pytest.approx([math.pi * 170 * 160], rel=0.02)


def test_a_coin_on_the_plate_does_not_take_the_food_with_it():
    picture = disc(disc(table_top(), (500, 375), 330, WHITE), (430, 330), 90, (215, 60, 40))
    disc(picture, (640, 500), 30, (150, 150, 150))
    paint(
        picture,
        cover(picture.shape, (640, 500), (50, 50)) * np.random.default_rng(0).uniform(0, 0.5, (750, 1000)),
        (60,) * 3,
    )
    assert rows(picture, coin_mm=25)["length_mm"].tolist() == pytest.approx([75], rel=0.04)


def test_a_feeler_may_leave_the_frame_right_beside_the_body():
    picture = ellipse(ground(), (400, 441), (500, 300), 0, WHITE)
    assert rows(cv2.line(picture, (400, 500), (400, 620), WHITE, 5))["flags"].tolist() == [""]
    assert rows(ellipse(ground(), (400, 453), (500, 300), 0, WHITE))["flags"].tolist() == ["edge"]


def test_crumbs_among_seeds_are_in_doubt():
    picture = ground()
    scatter(picture, (100, 100, 700, 400), 6, 4, (60, 40), WHEAT)
    table = rows(disc(picture, (400, 520), 6.5, WHEAT))
    assert table["flags"].tolist() == [""] * 24 + ["doubtful"]


def test_even_dust_beside_one_large_item_is_no_crowd():
    picture = ellipse(ground(size=(1400, 1000)), (700, 500), (600, 150), 8)
    for x in range(60, 1400, 130):
        for y in (120 + x % 90, 880 - x % 70):
            ellipse(picture, (x, y), (16, 7), colour=WHITE)
    table = measure(noisy(picture))
    assert (table["area_px"].tolist(), table["flags"][0]) == ([pytest.approx(np.pi * 300 * 75, rel=0.02)], "")


def test_a_few_that_touch_in_a_crowd_are_parted_without_a_look_at_all_the_rest(monkeypatch):
    monkeypatch.setattr("foodgauge.vision.finders.second_look.sightings", None)
    picture, axes = ground(size=(1100, 800)), (60, 16)
    areas = scatter(picture, (70, 70, 1030, 560), 9, 5, axes, RICE)
    for x in (200, 500, 800):
        for step in range(3):
            grain(picture, (x + 9 * step, 690 + 15 * step), axes, 3 * step, RICE)
    table = rows(picture)
    assert good(table)["area_px"].tolist() == pytest.approx(areas + areas[:9], rel=0.2)


@pytest.mark.parametrize("stranger", ["coin", "label", "ruler", "ring"])
def test_something_made_among_a_crowd_is_never_a_good_item(stranger):
    picture = ground(size=(1100, 900))
    areas = scatter(picture, (280, 200, 820, 560), 8, 6, (50, 36), WHEAT)
    if stranger == "coin":
        cv2.putText(grain(picture, (500, 760), (80, 80), 0, (185, 185, 180)), "10", (477, 772), 0, 1.1, (120,) * 3, 2)
    elif stranger == "label":
        cv2.putText(lay(picture, (500, 760), (130, 70), 0, WHITE), "Lot 7", (455, 770), 0, 1, (30, 30, 30), 2)
    elif stranger == "ruler":
        lay(picture, (550, 760), (700, 56), 0, (235, 230, 215))[734:752, 210:890:10] = 30
    else:
        cv2.circle(picture, (550, 440), 420, (150, 150, 150), 9, cv2.LINE_AA)
    assert good(rows(picture))["area_px"].tolist() == pytest.approx(areas, rel=0.06)


def test_a_seed_against_the_rim_of_a_tray_is_not_left_out_with_the_rim():
    picture = ground(size=(1100, 800))
    areas = scatter(picture, (80, 80, 900, 720), 8, 6, (50, 36), WHEAT)
    picture[:, -8:] = 130
    table = rows(grain(picture, (1076, 400), (50, 36), 90, WHEAT))
    assert table["area_px"].tolist() == pytest.approx(areas + areas[:1], rel=0.1)


def test_three_that_lie_on_each_other_are_a_clump_beside_a_single_one():
    table = measure(problem_photos()["heap"], features=["shape"])
    assert table[["flags", "pieces"]].values.tolist() == [["", 1], ["clump", 3]]
