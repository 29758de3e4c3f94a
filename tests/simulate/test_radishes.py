import numpy as np
import pytest

from foodgauge.simulate.radishes import Placed, Radish, render


def test_a_radishs_mass_is_that_of_its_rendered_outline_turned_about_its_axis():
    radish = Radish(200, 60, density_g_ml=0.9)
    _, truth = render([Placed(radish, 400, 150, 0)], np.random.default_rng(0), (800, 300), mm_per_px=0.3)
    widths_mm = np.count_nonzero(truth, axis=0) * 0.3
    assert (np.pi / 4 * widths_mm**2 * 0.3).sum() / 1000 * 0.9 == pytest.approx(radish.mass_g, rel=0.015)
    assert (np.count_nonzero(widths_mm) * 0.3, widths_mm.max()) == pytest.approx((200, 60), rel=0.01)
