import math

import cv2
import numpy as np
import pytest
from PIL import Image

from foodgauge import InputError, Recipe, measure
from foodgauge.api.calibrate import calibrate_lens, calibrate_marker, calibrate_scale
from foodgauge.files.recipes import read_recipe
from foodgauge.vision.calibration.lens import undistorted
from scenes import disc, ellipse, ground, noisy, save, with_marker, write_sheet

SIZES = ["length_mm", "width_mm"]


def bench(marker_px=200):
    """At 0.25 mm per pixel: a 50 mm marker, and an item of 100 by 40 mm."""
    return with_marker(ellipse(ground(size=(1400, 1000)), (900, 600), (400, 160), 30), 250, 250, marker_px)


def tilted(picture, degrees, axis):
    """As a pinhole camera sees the plane when it is turned about an axis through the centre."""
    height, width = picture.shape[:2]
    camera = np.array([[1500, 0, width / 2], [0, 1500, height / 2], [0, 0, 1]])
    turn = cv2.Rodrigues(np.array(axis) / np.linalg.norm(axis) * math.radians(degrees))[0]
    to_plane = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, 1]])
    homography = camera @ np.c_[turn[:, :2], [0, 0, 1500]] @ to_plane
    return cv2.warpPerspective(picture, homography, (width, height), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("axis", [(1.0, 0, 0), (0, 1.0, 0), (1.0, -1, 0)])
def test_a_marker_takes_out_15_degrees_of_tilt(axis):
    table = measure(noisy(tilted(bench(), 15, axis), 2), marker_mm=50)
    assert table[SIZES].values.tolist() == [pytest.approx([100, 40], rel=0.01)]


def test_a_marker_printed_small_is_given_by_its_measured_side():
    assert measure(bench(192), marker_mm=48)[SIZES].values.tolist() == [pytest.approx([100, 40], rel=0.01)]


def test_the_printed_sheet_has_a_true_marker_and_check_bar(tmp_path):
    calibrate_marker(tmp_path / "marker.png", 60)
    with Image.open(tmp_path / "marker.png") as image:
        mm_per_px, dark = 25.4 / image.info["dpi"][0], np.asarray(image.convert("L")) < 128
    assert calibrate_scale(tmp_path / "marker.png", tmp_path / "r.toml", 60) == pytest.approx(mm_per_px, rel=0.003)
    assert dark.sum(axis=1).max() * mm_per_px == pytest.approx(100, abs=0.5)


def test_a_photo_without_its_marker_borrows_no_scale():
    table = measure([bench(), bench()[:, 600:], bench()], marker_mm=50)
    assert table["flags"].tolist() == ["", "no_scale", ""]
    assert table["length_mm"].isna().tolist() == [False, True, False]
    assert table["length_px"].tolist() == pytest.approx([400] * 3, rel=0.01)


def test_a_coin_gives_the_scale_and_is_no_item():
    picture = disc(ellipse(ground((70, 45, 35)), (500, 300), (300, 160)), (150, 400), 35, (185, 185, 180))
    table = measure(noisy(picture, 2), coin_mm=25)
    assert table[SIZES].values.tolist() == [pytest.approx([300 * 25 / 70, 160 * 25 / 70], rel=0.01)]


@pytest.mark.parametrize("radius", [11, 20, 35, 80])
def test_a_coin_of_any_size_is_measured_without_its_shadow(radius):
    picture = ellipse(ground((170, 120, 60)), (560, 300), (260, 160), colour=(60, 130, 40))
    shadow = disc(picture.copy(), (200 + 0.2 * radius, 400 + 0.1 * radius), radius, (110, 76, 38))
    picture = disc(cv2.GaussianBlur(shadow, (0, 0), 1), (200, 400), radius, (205, 205, 200))
    assert measure(noisy(picture, 2), coin_mm=25)["mm_per_px"].iloc[0] == pytest.approx(12.5 / radius, rel=0.03)


@pytest.mark.parametrize(("radius", "colour"), [(11, (110, 110, 110)), (30, (15, 15, 15))], ids=["chip", "black knob"])
def test_with_no_coin_in_view_a_rim_with_a_gap_gives_no_scale(radius, colour):
    picture = disc(
        ellipse(ground((170, 120, 60)), (560, 300), (260, 160), colour=(60, 130, 40)), (200, 400), radius, colour
    )
    cv2.ellipse(picture, (200, 400), (2 * radius, 2 * radius), 0, -52, 52, colour, cv2.FILLED)
    assert measure(noisy(picture, 2), coin_mm=25)["flags"].str.contains("no_scale").all()


def test_two_coins_of_other_sizes_give_no_scale():
    picture = disc(ellipse(ground((70, 45, 35)), (500, 300), (300, 160)), (150, 400), 40, (185, 185, 180))
    assert "no_scale" in measure(noisy(disc(picture, (150, 150), 11, (185, 185, 180)), 2), coin_mm=25)["flags"].iloc[0]


def test_a_sheet_gives_each_photo_its_scale(tmp_path):
    for name in "abc":
        save(tmp_path / f"{name}.png", disc(ground(), (400, 300), 100))
    sheet = write_sheet(tmp_path / "s.csv", ["image", "scale"], [["a.png", 0.1], ["b.png", 0.4], ["c.png", ""]])
    table = measure(sheet, mm_per_px="scale")
    assert table["length_mm"].tolist() == pytest.approx([20, 80, math.nan], rel=0.01, nan_ok=True)
    assert table["flags"].tolist() == ["", "", "no_scale"]


@pytest.mark.parametrize("given", [{"outline_height_mm": 40}, {}], ids=["height given", "as thick as wide"])
def test_an_outline_above_the_belt_is_corrected(given):
    """A root of 200 by 80 mm has its outline 40 mm up, so from 300 mm it looks 300/260 as large."""
    picture = ellipse(ground(), (400, 300), np.array([200, 80]) / 0.5 * 300 / 260)
    recipe = Recipe().changed(calibration={"mm_per_px": 0.5, "camera_height_mm": 300, **given})
    assert measure(picture, recipe=recipe)[SIZES].values.tolist() == [pytest.approx([200, 80], rel=0.01)]


def test_a_stored_scale_follows_another_size_and_refuses_another_shape(tmp_path):
    (tmp_path / "r.toml").write_text("# bench 2\nfeatures = ['shape']\n")
    assert calibrate_scale(save(tmp_path / "m.png", bench()), tmp_path / "r.toml", 50) == pytest.approx(0.25, rel=0.003)
    assert (tmp_path / "r.toml").read_text().startswith("# bench 2\n")
    table = measure([bench(), bench()[::2, ::2], bench()[:-100]], recipe=tmp_path / "r.toml")
    assert table["flags"].tolist() == ["", "", "resolution"]
    assert table["length_mm"].tolist() == pytest.approx([table["length_mm"][0]] * 2 + [math.nan], rel=0.01, nan_ok=True)


def test_a_lens_restores_a_size_near_the_corner():
    lens = {"size_px": (800, 600), "focal_px": (700, 700), "centre_px": (400, 300), "distortion": (-0.25, 0, 0, 0, 0)}
    camera = np.array([[700.0, 0, 400], [0, 700, 300], [0, 0, 1]])
    pixels = np.mgrid[:600, :800][::-1].transpose(1, 2, 0).astype(np.float32)
    source = cv2.undistortPoints(pixels.reshape(-1, 1, 2), camera, np.array(lens["distortion"], float), P=camera)
    true = disc(ground(), (680, 480), 70)
    seen = cv2.remap(true, source.reshape(600, 800, 2), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    assert measure(seen)["area_px"].item() < 0.85 * math.pi * 70**2
    corrected = measure(seen, recipe=Recipe().changed(calibration={"lens": lens}))
    assert corrected["area_px"].item() == pytest.approx(math.pi * 70**2, rel=0.015)


def test_a_real_checkerboard_straightens_its_rows(data, tmp_path):
    used, rms_px = calibrate_lens(data / "checkerboard", tmp_path / "lens.toml", "9x6")
    assert used >= 17
    assert rms_px < 1.3

    def bow_px(picture):
        rows = cv2.findChessboardCorners(picture, (9, 6))[1].reshape(6, 9, 2)
        return max(np.abs((row - row.mean(0)) @ np.linalg.svd(row - row.mean(0))[2][1]).max() for row in rows)

    picture = cv2.imread(str(next((data / "checkerboard").rglob("calibration3.jpg"))))
    assert bow_px(undistorted(picture, read_recipe(tmp_path / "lens.toml").calibration.lens)) < bow_px(picture) / 2


def test_a_wrong_count_of_corners_is_named(tmp_path):
    with pytest.raises(InputError, match=r"found in 0 of 1 photos.*Check --corners"):
        calibrate_lens(save(tmp_path / "a.png", ground()), tmp_path / "lens.toml", "7x5")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_a_scan_is_scaled_by_its_dpi(tmp_path, run, suffix):
    scan = save(tmp_path / f"scan{suffix}", disc(ground(), (400, 300), 150), dpi=(300, 300))
    assert measure(scan, dpi="file")["length_mm"].item() == pytest.approx(25.4, rel=0.01)
    assert measure(scan, dpi=600)["length_mm"].item() == pytest.approx(12.7, rel=0.01)
    status, output, _ = run("measure", scan, "--dpi", "150")
    assert (status, ",0.1693333," in output) == (0, True)


def test_the_dpi_of_a_screen_or_a_camera_is_no_scale(tmp_path):
    picture, exif = disc(ground(), (400, 300), 150), Image.Exif()
    exif.get_ifd(0x8769)[0x920A] = 4.2  # a focal length
    options = [{}, {"dpi": (72, 72)}, {"dpi": (300, 600)}, {"dpi": (300, 300), "exif": exif}]
    photos = [save(tmp_path / f"{index}.jpg", picture, **extra) for index, extra in enumerate(options)]
    assert measure(photos, dpi="file")["flags"].tolist() == ["no_scale"] * 4


@pytest.mark.parametrize("options", [["--dpi", "0"], ["--dpi", "many"], ["--dpi", "300", "--coin-mm", "25"]])
def test_a_wrong_dpi_is_refused(tmp_path, run, options):
    status, _, message = run("measure", save(tmp_path / "a.png", ground()), *options)
    assert (status, "--dpi" in message) == (2, True)
