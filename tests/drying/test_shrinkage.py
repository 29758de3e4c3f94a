import cv2
import numpy as np
import pytest

from foodgauge import Recipe, shrinkage
from foodgauge.simulate.dryer import Dryer, DryerSimulation
from scenes import MAT, ORANGE, disc, ground, noisy, save, with_marker, write_sheet


def test_bananas_agree_with_their_author(data):
    table = shrinkage(data / "banana" / "frames.csv", group="fruit")
    assert (table["area_ratio"] - table["author_area_ratio"]).abs().max() < 0.015
    assert (len(table), set(table["flags"]), table.groupby("fruit")["delta_e"].last().min() > 20) == (60, {""}, True)


def test_a_disc_that_browns_toward_the_background_keeps_its_area_or_is_flagged():
    colours = [np.add(ORANGE, share * np.subtract(MAT, ORANGE)) for share in (0, 0.3, 0.6, 0.8, 0.9, 0.95, 1)]
    table = shrinkage([noisy(disc(ground(size=(300, 300)), (150, 150), 70, colour), 2) for colour in colours])
    assert table["flags"].ne("").tolist() == [False] * 4 + [True] * 3
    assert table["area_ratio"][:4].tolist() == pytest.approx([1] * 4, abs=0.01)
    assert np.isnan(table["area_ratio"].iloc[-1])


def test_a_drift_of_exposure_changes_neither_area_nor_colour():
    picture = cv2.GaussianBlur(disc(ground((60, 60, 62), (300, 300)), (150, 150), 70, (200, 120, 40)), (0, 0), 1.5)
    table = shrinkage([noisy(picture * gain, 2) for gain in (1, 0.8, 1.2)])
    assert (table["area_ratio"].tolist(), table["delta_e"].max() < 1) == (pytest.approx([1] * 3, abs=0.01), True)


@pytest.mark.parametrize(("hidden", "ratios"), [(1, [1, np.nan, 0.25]), (0, [1, 0.64, 0.25])])
def test_a_frame_whose_marker_is_hidden_never_mixes_pixels_with_millimetres(hidden, ratios):
    frames = [disc(ground(), (500, 300), radius) for radius in (100, 80, 50)]
    frames = [frame if index == hidden else with_marker(frame, 100, 100, 120) for index, frame in enumerate(frames)]
    table = shrinkage(frames, recipe=Recipe().changed(calibration={"marker_mm": 30}))
    assert table["area_ratio"].tolist() == pytest.approx(ratios, abs=0.01, nan_ok=True)
    assert table["flags"].tolist() == ["", "no_scale" if hidden else "", ""]


def test_a_sheet_gives_each_photo_its_own_scale(tmp_path):
    """The same disc of 60 mm from two distances, and then at half its diameter."""
    views = [(120, 0.25), (60, 0.5), (30, 0.5)]
    rows = [[save(tmp_path / f"{r}.png", disc(ground(), (500, 300), r)).name, scale] for r, scale in views]
    table = shrinkage(write_sheet(tmp_path / "s.csv", ["image", "mm_per_px"], rows))
    assert table["area_ratio"].tolist() == pytest.approx([1, 1, 0.25], abs=0.02)


def test_each_slice_keeps_its_number_and_a_lost_one_is_no_shrinkage(tmp_path, run):
    def tray(*radii):
        picture = ground(size=(600, 200))
        for index, radius in enumerate(radii):
            disc(picture, (100 + 200 * index, 100), radius or 1)
        return picture

    for number, shown in ((1, tray(60, 60, 60)), (2, tray(54, 48, 42)), (10, tray(0, 48, 48))):
        save(tmp_path / "in" / f"{number}.png", shown)
    each, whole = shrinkage(tmp_path / "in", slices=True), shrinkage(tmp_path / "in")
    assert each["area_ratio"][3:].tolist() == pytest.approx(
        [0.81, 0.64, 0.49, np.nan, 0.64, 0.64], abs=0.005, nan_ok=True
    )
    assert (whole["area_ratio"].iloc[-1], whole["flags"].iloc[-1]) == (pytest.approx(0.64, abs=0.005), "lost")
    assert run("shrinkage", tmp_path / "in", "-o", tmp_path / "a.xlsx", "--overlays", tmp_path / "seen")[0] == 0
    assert len(list((tmp_path / "seen").iterdir())) == 3


@pytest.mark.parametrize(("recipe", "within"), [(None, 0.006), ("cantaloupe", 0.02)])
def test_simulated_slices_with_bubbles_glare_and_dust(recipe, within):
    dryer, frames, truth = Dryer(DryerSimulation(seed=5)), [], []
    for moisture, browning in ((9.87, 0), (5, 0.3), (1, 0.6), (0.2, 0.9)):
        dryer.moisture_db, dryer.browning, dryer.temperature_c = moisture, browning, 60
        dryer.seconds += 700
        frames.append(dryer.frame())
        truth.append(dryer.area_ratios.mean())
    table = shrinkage(frames, recipe=recipe)
    assert (table["area_ratio"].tolist(), set(table["slices"])) == (pytest.approx(truth, abs=within), {12})
