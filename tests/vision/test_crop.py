import numpy as np
import pytest

from foodgauge import Recipe
from foodgauge.vision.pipeline import analyse, crops_in
from scenes import MAT, ORANGE, disc, ellipse, ground


def crops(picture, **settings):
    recipe = Recipe().changed(crop={"size_px": 100, **settings.pop("crop", {})}, **settings)
    scene = analyse(picture, recipe)
    return crops_in(scene, recipe, range(len(scene.items)))


def share_of(crop, colour):
    return (np.abs(crop.astype(int) - colour).max(axis=2) < 40).mean()


def test_a_long_item_at_the_frame_is_kept_whole_and_in_proportion():
    (crop,) = crops(ellipse(ground(size=(900, 200)), (450, 100), (800, 120)))
    rows, columns = np.nonzero(crop[..., 0] > 130)
    assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == pytest.approx((100 / 1.1, 15 / 1.1), abs=1.5)
    assert (crop[0] == MAT).all()


def test_a_neighbour_is_painted_out():
    green = (60, 190, 60)
    first, second = crops(disc(ellipse(ground(), (400, 260), (400, 80)), (400, 380), 60, green))
    assert (share_of(first, green), share_of(second, ORANGE)) == (0, 0)
    assert share_of(second, green) == pytest.approx(np.pi / 4 / 1.1**2, abs=0.04)


def test_a_least_side_keeps_sizes_apart():
    small, large = crops(disc(disc(ground(), (200, 300), 40), (600, 300), 80), crop={"least_px": 200})
    assert [share_of(small, ORANGE), share_of(large, ORANGE)] == pytest.approx(
        [np.pi * 0.2**2, np.pi * 0.4**2], abs=0.02
    )


def test_a_region_is_fitted_whole_with_nothing_from_outside():
    picture = ground(ORANGE)
    picture[100:300, 100:700] = MAT
    (crop,) = crops(picture, whole_frame=True, region=(100, 100, 600, 200))
    assert (crop == MAT).all()
