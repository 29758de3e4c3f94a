"""Tell a belt's own holes, rods and slats from food: they are alike, and pass at even steps all the time."""

import numpy as np

from foodgauge.core.types import Array
from foodgauge.line.views import Crossing

_LEAST, _MOST = 5, 400
_ALIKE, _IN_STEP = 0.25, 0.12
"""Areas differ by less than the first share, and gaps from a whole number of steps by less than the second."""
_SAME_AREA, _OUTLINE_PX = 0.03, 0.7
"""Copies of one hole differ by this share of their area, and by a strip of this width along one side."""

REMEDY = (
    'If they are food, say so with method = "plain" under [recipe.find] in a station file. If not, teach a finder with'
    " `foodgauge teach items`, and give it with --finder."
)


class Repeats:
    """A belt's pattern is there from the start, so only the first things that pass are examined."""

    def __init__(self) -> None:
        self._passed = list[tuple[float, float, float, float]]()

    @property
    def is_full(self) -> bool:
        return len(self._passed) >= _MOST

    def add(self, crossing: Crossing, offset_px: float) -> None:
        """`offset_px` is the tracker's, which is how far the belt has moved."""
        for view in crossing.views[:1]:
            place = offset_px - crossing.beyond_px
            self._passed.append((place, view.box[2:].mean(), view.item.area_px, view.off_centre))

    def is_pattern(self, offset_px: float) -> bool:
        """Whether some lane has held one since the start."""
        places, lanes, areas, off_centre = np.array(self._passed).reshape(-1, 4).T
        for lane, area in zip(lanes[:40], areas[:40], strict=True):
            row = (np.abs(lanes - lane) < 0.4 * np.sqrt(area)) & (np.abs(areas / area - 1) < _ALIKE)
            if row.sum() < _LEAST:
                continue
            if _are_copies(areas[row], off_centre[row]) and _is_regular(np.sort(places[row]), offset_px):
                return True
        return False


def _are_copies(areas: Array, off_centre: Array) -> bool:
    """Food may lie in lanes and rows too, but its pieces differ in size.

    Under a tilted camera an area depends on where it was seen, so a straight line through those places is taken out.
    """
    design = np.column_stack([np.ones(len(areas)), off_centre])
    residuals = areas - design @ np.linalg.lstsq(design, areas, rcond=1e-3)[0]
    usual = np.median(areas)
    return bool(np.quantile(np.abs(residuals), 0.75) < _SAME_AREA * usual + _OUTLINE_PX * np.sqrt(usual))


def _is_regular(places: Array, offset_px: float) -> bool:
    """Whether they lie at even steps from the start until now. Food may have hidden some of them."""
    if (step := np.median(np.diff(places))) < 2:
        return False
    steps = np.diff(places) / step
    is_even = np.mean(np.abs(steps - steps.round()) < _IN_STEP) >= 0.85
    is_unbroken = len(places) * step > 0.6 * offset_px and places[0] < 1.2 * step and offset_px - places[-1] < 3 * step
    return bool(is_even and is_unbroken)
