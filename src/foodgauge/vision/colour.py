"""Colour in CIELAB (sRGB, D65, 2 degree observer), and the colours of an item's pixels."""

import math

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks

MOST_PIXELS = 60_000
_LEVELS = np.arange(256) / 255
LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
"""The light that each 8-bit sRGB level stands for (IEC 61966-2-1)."""
_LINEAR32 = LINEAR.astype(np.float32)


def to_lab(rgb: Array) -> Array:
    """CIELAB of 8-bit sRGB values, along the last axis.

    >>> to_lab(np.array([0, 0, 255], np.uint8)).round(1).tolist()
    [32.3, 79.2, -107.9]
    """
    lab: Array = lab32(rgb.reshape(1, -1, 3)).reshape(rgb.shape).astype(float)
    return lab


def lab32(rgb: Array) -> Array:
    """Of a picture. OpenCV is exact from linear light, and only interpolates a table from sRGB."""
    linear = cv2.LUT(np.ascontiguousarray(rgb, np.uint8), _LINEAR32)
    return cv2.cvtColor(linear, cv2.COLOR_LRGB2Lab) if rgb.size else np.empty(rgb.shape, np.float32)


def pixels_of(picture: Array, item: Item, most: int = MOST_PIXELS) -> Array:
    """An even sample of an item's pixels, without the rim, which is mixed with the background."""
    inside = masks.eroded(item.mask, 1)
    window = picture[item.box]
    # An odd stride does not lock on to a pattern that alternates from pixel to pixel.
    stride = int(math.sqrt(item.area_px / most) / 2) | 1
    chosen = np.flatnonzero(inside[::stride, ::stride] > 0)
    if not chosen.size:
        stride, chosen = 1, np.flatnonzero(item.mask)
    pixels: Array = window[::stride, ::stride].reshape(-1, 3).take(chosen[:: math.ceil(len(chosen) / most) | 1], axis=0)
    return pixels


def is_overexposed(picture: Array, item: Item, is_corrected: bool) -> bool:
    """Whether more than a quarter of the item is washed out.

    A pure red or orange has one full channel, and is not. But a colour card can't give back what that channel lost.
    """
    stride = max(1, int(math.sqrt(item.area_px / 600)))
    rows = picture[item.box][::stride]
    if cv2.norm(rows, cv2.NORM_INF) < 254:
        return False
    least, middle, most = np.sort(rows[:, ::stride][item.mask[::stride, ::stride] > 0], axis=1).T
    is_lost = most >= 250 if is_corrected else (most >= 254) & ((middle >= 235) | (least >= 100))
    return bool(4 * np.count_nonzero(is_lost) > len(is_lost))


def chroma_of(picture: Array, item: Item) -> float:
    """The median distance of an item's pixels from grey, in CIELAB units."""
    lab = to_lab(pixels_of(picture, item, 1000))
    return masks.quantile(np.hypot(lab[:, 1], lab[:, 2]), 0.5)
