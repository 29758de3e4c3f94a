"""How far the belt itself has moved, from the marks, dust and weave of its surface."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.line.geometry import BeltGeometry

_SMALL_PX = 360
_LEAST_MATCH = 0.12
_RINGING_PX = 20
"""A compressed video has ripples so far around an item, which on a spotless belt are all that there is to follow."""


class Surface:
    """Each frame is compared with a key frame, so that errors don't add up while the belt is slow or stands."""

    def __init__(self, geometry: BeltGeometry) -> None:
        self._geometry, self._factor = geometry, max(1, 2 * round(geometry.length / _SMALL_PX / 2))
        self._key: Array | None = None
        self._since_key = 0.0
        self._items: Sequence[Item] = ()
        self._hulls = list[Array]()

    def shift(self, picture: Array, items: Sequence[Item], moved: float, expected: float | None) -> float | None:
        """Since the last frame, in pixels along the belt. None where the surface shows nothing to follow.

        `items` are those of an earlier frame, which have `moved` since.
        """
        spectrum, key, before = self._spectrum(picture, items, moved), self._key, self._since_key
        found = None
        if key is not None and spectrum is not None:
            found = self._peak(spectrum, key, None if expected is None else (before + expected) / self._factor)
        if found is None or abs(found) * self._factor > self._geometry.length / 30:
            self._key, self._since_key = spectrum, 0.0
        else:
            self._since_key = found * self._factor
        return None if found is None else found * self._factor - before

    def _spectrum(self, picture: Array, items: Sequence[Item], moved: float) -> Array | None:
        """Of each line along the belt, without its items and its even light. Rails have no detail along it."""
        geometry, factor = self._geometry, self._factor
        values, across = self._lines(geometry.window(picture)), 4 * factor
        taken, values = (values < 0).astype(np.uint8), np.maximum(values, 0)
        detail: Array = values - cv2.blur(values, (9, 1))
        if items is not self._items:
            hulls = (geometry.places(item.hull[:, 0]) // (factor, across) for item in items)
            self._items, self._hulls = items, [hull.astype(np.int32) for hull in hulls]
        for hull in self._hulls:
            cv2.fillPoly(taken, [hull], 255, offset=(round(moved / factor), 0))
        if entered := round(min(abs(moved), geometry.length / 4) / factor):  # where new items may be
            taken[:, slice(entered) if moved > 0 else slice(-entered, None)] = 255
        reach = max(2, math.ceil(_RINGING_PX / across)), max(9, math.ceil(_RINGING_PX / factor) + 5)
        detail[cv2.dilate(taken, np.ones(2 * np.array(reach) + 1, np.uint8)) > 0] = 0
        if (energy := cv2.norm(detail)) < 1e-3:
            return None
        self._columns = detail.shape[1]
        spare = cv2.getOptimalDFTSize(round(1.6 * self._columns)) - self._columns
        return cv2.dft(cv2.copyMakeBorder(detail / energy, 0, 0, 0, spare, cv2.BORDER_CONSTANT), flags=cv2.DFT_ROWS)

    def _lines(self, window: Array) -> Array:
        """Grey lines in the direction of travel, which are negative outside the region."""
        geometry, factor = self._geometry, self._factor
        if geometry.is_oblique:
            grey = cv2.boxFilter(cv2.cvtColor(window, cv2.COLOR_RGB2GRAY), cv2.CV_32F, (factor + 2, factor + 2))
            corner = np.subtract(geometry.point(0, 0), geometry.region[:2])
            to_window = np.column_stack([geometry.axes.T * (factor, 4 * factor), corner])
            size = geometry.length // factor, geometry.width // (4 * factor) + 1
            return cv2.warpAffine(
                grey, to_window, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=-1e6
            )
        lines = window[::factor] if geometry.axes[0, 0] else cv2.transpose(window[:, ::factor])
        values = cv2.boxFilter(cv2.cvtColor(lines, cv2.COLOR_RGB2GRAY), cv2.CV_16U, (factor + 1, 5), normalize=False)
        return values[::4, :: factor * round(geometry.axes[0].sum())] / np.float32(5 * (factor + 1))

    def _peak(self, spectrum: Array, key: Array, expected: float | None) -> float | None:
        """A belt with a regular pattern matches at several shifts. Then the one nearest the `expected` is taken."""
        product = cv2.reduce(cv2.mulSpectrums(spectrum, key, cv2.DFT_ROWS, conjB=True), 0, cv2.REDUCE_SUM)
        shifts = np.arange(-(reach := int(0.55 * self._columns)), reach + 1)
        raw = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[0][shifts]
        match = raw / (1 - np.abs(shifts) / self._columns)
        if match.max() < _LEAST_MATCH:
            return None
        middle = match[1:-1]
        peaks = 1 + np.flatnonzero((middle >= match[:-2]) & (middle > match[2:]) & (middle > 0.6 * match.max()))
        if not len(peaks):
            return None
        best = peaks[np.abs(shifts[peaks] - (expected or 0)).argmin()]
        left, top, right = match[best - 1 : best + 2]
        return float(shifts[best] + (left - right) / (2 * (left - 2 * top + right)))
