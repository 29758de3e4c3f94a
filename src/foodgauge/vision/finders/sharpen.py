"""Give an object that the network saw in a small copy its outline at full size."""

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks

_RIM = 1 / 8
"""The network's outline lies within this share of the radius from the true one, but for tips."""
_BRIGHTNESS = 0.4
"""A change of brightness counts for this much beside one of colour, since a shadow causes it too."""
_PLAIN = 0.7
"""Most of what lies around an object must stay under this share of the threshold."""
_MOST_CHANGE = 0.5
"""An area that changes by more has run into something else."""


def sharpened(picture: Array, item: Item, owners: Array, number: int) -> Item:
    """Cut at half of its contrast, where what lies around it is one colour. `owners` numbers each object's pixels."""
    window, corner = masks.around(picture, item.outline, 5)
    left, top = corner.astype(int).tolist()
    labels = owners[top : top + window.shape[0], left : left + window.shape[1]]
    mask, rim_px = (labels == number).view(np.uint8), 1 + masks.radius_px(item) * _RIM
    depths, outside = masks.depth(mask), masks.depth((labels == 0).view(np.uint8))
    hull = cv2.fillPoly(np.ones_like(mask), [item.hull - (left, top)], 0)
    ring = (outside > rim_px) & (hull > 0) & (masks.depth(hull) < 3 * rim_px)
    band = (depths > rim_px / 2) & (depths < 1.5 * rim_px)
    if not ring.any() or not band.any():
        return item
    ground = np.array([masks.quantile(channel[ring], 0.5) for channel in cv2.split(window)])
    change = cv2.subtract(cv2.GaussianBlur(window, (0, 0), 0.5 + rim_px / 8), ground, dtype=cv2.CV_32F)
    red, green, blue = cv2.split(change)
    tint = cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)
    gaps = cv2.magnitude(tint, (red + green + blue) * (_BRIGHTNESS / 3))
    level = masks.quantile(gaps[band], 0.6) / 2
    if masks.quantile(gaps[ring], 0.8) > _PLAIN * level:
        return item
    inside = (gaps > level) | (depths > 2 * rim_px)
    if cv2.countNonZero(labels) > cv2.countNonZero(mask):
        inside &= masks.nearest_label(labels) == number
    sharp = masks.largest_in(inside * np.uint8(255), left, top)
    return sharp if sharp and abs(sharp.area_px / item.area_px - 1) < _MOST_CHANGE else item
