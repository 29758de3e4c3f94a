import numpy as np
import pandas as pd
import pytest
from skimage.color import deltaE_cie76, deltaE_ciede2000, hsv2rgb, rgb2lab

from foodgauge import InputError, Recipe, measure
from foodgauge.api.calibrate import calibrate_colour
from foodgauge.stats.cielab import ciede2000
from foodgauge.vision.colour import to_lab
from scenes import colour_card, disc, ground, noisy, save

LAB = ["lab_l", "lab_a", "lab_b"]


def test_ciede2000_gives_the_published_differences(data):
    pairs = pd.read_csv(data / "reference" / "ciede2000.csv")
    first, second = pairs[["L1", "a1", "b1"]].to_numpy(), pairs[["L2", "a2", "b2"]].to_numpy()
    assert len(pairs) == 34
    np.testing.assert_allclose(ciede2000(first, second), pairs["dE00"], atol=5.1e-5)
    np.testing.assert_allclose(ciede2000(second, first), pairs["dE00"], atol=5.1e-5)


def test_cielab_agrees_with_scikit_image():
    colours = np.random.default_rng(0).integers(0, 256, (500, 3), np.uint8)
    np.testing.assert_allclose(to_lab(colours), rgb2lab(colours), atol=0.03)


@pytest.mark.parametrize("blue", [np.uint8(255), np.uint16(65535), np.float32(1)])
def test_pure_blue_in_any_depth(blue):
    picture = np.zeros((50, 50, 3), blue.dtype)
    picture[..., 2] = blue
    row = measure(picture, whole_frame=True).iloc[0]
    assert row[[*LAB, "hue_deg", "lab_l_sd"]].tolist() == pytest.approx([32.3, 79.2, -107.9, 240, 0], abs=0.05)


def test_hues_on_both_sides_of_red_average_to_red():
    picture = np.zeros((60, 60, 3))
    picture[:30], picture[30:] = hsv2rgb(np.array([359 / 360, 1, 0.8])), hsv2rgb(np.array([1 / 360, 1, 0.8]))
    assert measure(picture, whole_frame=True)["hue_deg"].item() == 0


def test_spread_chroma_and_the_difference_from_a_reference():
    colours = np.array([[200, 60, 40], [160, 140, 40]], np.uint8)
    picture = np.repeat(np.repeat(colours[None], 40, axis=1), 60, axis=0)
    row = measure(picture, recipe=Recipe(whole_frame=True, reference_lab=(50, 10, 10))).iloc[0]
    lab = rgb2lab(colours)
    mean = lab.mean(axis=0)
    assert row[[f"{name}_sd" for name in LAB]].tolist() == pytest.approx(lab.std(axis=0), abs=0.05)
    assert row["chroma"] == pytest.approx(np.hypot(*mean[1:]), abs=0.05)
    assert row["delta_e"] == pytest.approx(deltaE_ciede2000(mean, np.array([50.0, 10, 10])), abs=0.05)


def test_a_grey_has_no_hue():
    assert measure(ground((90, 90, 90)), whole_frame=True)[["hue_deg", "lab_hue_deg"]].isna().all(axis=None)


FOOD = np.array([190, 120, 60], np.uint8)


def under_warm_light(turns=0, hidden=False):
    picture = disc(ground((200, 200, 200), (1100, 800)), (800, 500), 120, FOOD)
    card = np.rot90(colour_card(), turns).copy()
    if hidden:
        card[:, card.shape[1] // 2 :] = 200
    picture[100 : 100 + card.shape[0], 100 : 100 + card.shape[1]] = card
    return noisy(255 * ((picture / 255) ** 2.2 * (0.95, 0.75, 0.5)) ** (1 / 2.2), 1)


def test_a_card_in_four_rotations_gives_the_same_true_colour():
    recipe = Recipe().changed(calibration={"colour_card": True})
    table = measure([under_warm_light(turns) for turns in range(4)], recipe=recipe)
    assert len(table) == 4, "the card is no item"
    assert np.ptp(table[LAB].to_numpy(), axis=0).max() < 0.5
    assert deltaE_ciede2000(table[LAB].to_numpy()[0], rgb2lab(FOOD)) < 2
    assert deltaE_ciede2000(measure(under_warm_light())[LAB].to_numpy()[0], rgb2lab(FOOD)) > 4


@pytest.mark.parametrize(
    "picture", [under_warm_light(hidden=True), disc(ground(), (400, 300), 99)], ids=["half", "none"]
)
def test_a_hidden_or_absent_card_is_an_error(picture):
    with pytest.raises(InputError, match=r"colour card.*Keep all 24 patches in view"):
        measure(picture, recipe=Recipe().changed(calibration={"colour_card": True}))


def test_a_stored_correction_serves_photos_without_a_card(tmp_path):
    picture = under_warm_light()
    calibrate_colour(save(tmp_path / "card.png", picture), tmp_path / "recipe.toml")
    table = measure(picture[:, 550:], recipe=tmp_path / "recipe.toml")
    assert deltaE_ciede2000(table[LAB].to_numpy()[0], rgb2lab(FOOD)) < 2


def test_the_card_is_found_on_every_real_tray(data, tmp_path):
    photos = sorted((data / "potato-trays" / "photos").iterdir())
    assert [calibrate_colour(photo, tmp_path / "recipe.toml") < 6 for photo in photos] == [True] * 5


def test_a_clipped_channel_is_flagged_where_colours_are_corrected():
    picture = disc(disc(ground(), (200, 300), 90, (255, 80, 50)), (600, 300), 90, (220, 80, 50))
    recipe = Recipe().changed(calibration={"colour_matrix": (0.7 * np.eye(3)).tolist()})
    assert measure(picture, recipe=recipe)["flags"].tolist() == ["overexposed", ""]


def test_the_indices_of_food_papers_follow_their_formulas():
    row = measure(disc(ground(), (400, 300), 90, (200, 150, 90)), recipe=Recipe(reference_lab=(60, 0, 0))).iloc[0]
    lightness, a, b = rgb2lab(np.array([200, 150, 90]) / 255)
    x = (a + 1.75 * lightness) / (5.645 * lightness + a - 3.012 * b)
    expected = [100 * (x - 0.31) / 0.17, 100 - np.hypot(100 - lightness, np.hypot(a, b)), 142.86 * b / lightness]
    assert row[["browning_index", "whiteness_index", "yellowness_index"]].tolist() == pytest.approx(expected, abs=0.05)
    assert row["delta_e_ab"] == pytest.approx(deltaE_cie76([lightness, a, b], [60, 0, 0]), abs=0.02)
