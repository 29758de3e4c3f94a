"""The size and shape of a mask."""

import math
from functools import cache

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks

SIZES = {
    "area": 2,
    "perimeter": 1,
    "length": 1,
    "width": 1,
    "feret_max": 1,
    "feret_min": 1,
    "centreline": 1,
    "volume": 3,
    "body_area": 2,
    "body_length": 1,
    "body_width": 1,
    "body_mean_width": 1,
    "body_volume": 3,
    "core_area": 2,
}
"""The measures that have a unit, and the power of length in each."""
RATIOS = ("eccentricity", "circularity", "solidity")

_RIM_PX = 0.45
"""How far the true edge lies beyond the centres of the boundary pixels, on average."""
_DETAIL_PX = 40_000
"""A larger item's thickness is taken from a copy of about this area."""
_POINTS, _SLICES = 64, 32
_ANGLES = np.radians(np.arange(0, 180, 0.5))
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


def column(name: str, unit: str) -> str:
    """The column of a size, in `px` or `mm`. An area in pixels is a count of them.

    >>> column("area", "px"), column("area", "mm"), column("volume", "px")
    ('area_px', 'area_mm2', 'volume_px3')
    """
    power = SIZES[name]
    return f"{name}_{unit}{'' if power == 1 or (power, unit) == (2, 'px') else power}"


def measure_shape(item: Item) -> dict[str, float]:
    """Every measure of `SIZES`, in pixels, and of `RATIOS`. `docs/columns.md` defines them.

    e = sqrt(1 - (width / length)^2), from the smallest rotated box. Circularity is 4 pi area / perimeter^2.
    """
    line = masks.smoothed(item.outline, 1.6 if len(item.outline) > 120 else 1.0)
    perimeter = cv2.arcLength(line, True) + 2 * math.pi * _RIM_PX
    hull = cv2.convexHull(line)[:, 0]
    extents = _extents(hull)
    length, width = _box(extents)
    hull_area = cv2.contourArea(hull) + _RIM_PX * cv2.arcLength(hull, True) + math.pi * _RIM_PX**2
    return {
        "area": item.area_px,
        "perimeter": perimeter,
        "length": length,
        "width": width,
        "feret_max": float(extents.max()),
        "feret_min": float(extents.min()),
        "eccentricity": math.sqrt(1 - (width / length) ** 2),
        "circularity": min(1.0, 4 * math.pi * item.area_px / perimeter**2),
        "solidity": min(1.0, item.area_px / hull_area),
        **_body_sizes(item),
    }


def _extents(points: Array) -> Array:
    """The Feret diameter in each of `_DIRECTIONS`."""
    along = points @ _DIRECTIONS
    extents: Array = along.max(axis=0) - along.min(axis=0) + 2 * _RIM_PX
    return extents


def _box(extents: Array) -> tuple[float, float]:
    """The sides of the smallest box. Among boxes within 1% of it, as round items have, the most elongated."""
    first, second = extents.reshape(2, -1)
    areas = first * second
    best = np.where(areas <= 1.01 * areas.min(), np.abs(first - second), -1).argmax()
    return float(max(first[best], second[best])), float(min(first[best], second[best]))


def _body_sizes(item: Item) -> dict[str, float]:
    mask, scale = item.mask, 1.0
    if item.area_px > 2 * _DETAIL_PX:
        scale = math.sqrt(item.area_px / _DETAIL_PX)
        small = cv2.resize(masks.padded(mask, math.ceil(scale)), None, None, 1 / scale, 1 / scale, cv2.INTER_AREA)
        mask = cv2.compare(small, 127, cv2.CMP_GT)
        if not cv2.countNonZero(mask):
            mask, scale = item.mask, 1.0
    mask = masks.padded(mask)
    depths = masks.depth(mask)
    body = masks.body(mask, depths)
    body_px = cv2.countNonZero(body)
    parts = masks.outlines(body)
    outline = max(parts, key=len)
    if len(parts) > 1 and cv2.contourArea(outline) < 0.8 * body_px:  # a waist so thin that it parts the body
        outline = max(masks.outlines(mask), key=len)
    line = masks.smoothed(outline, 1.6 if len(outline) > 120 else 1.0)
    centreline, volume = _slices(line)
    mean_depth = cv2.mean(depths, body)[0] - 0.5
    return {
        "centreline": centreline * scale,
        "volume": volume * scale**3,
        "body_area": item.area_px * body_px / cv2.countNonZero(mask),
        "body_length": float(_extents(cv2.convexHull(line)[:, 0]).max()) * scale,
        "body_width": (2 * float(depths.max()) - 1) * scale,
        "body_mean_width": body_px / centreline * scale,
        "body_volume": math.pi * mean_depth * body_px * scale**3,
        "core_area": cv2.countNonZero(masks.body(mask, depths, 0.6)) * scale**2,
    }


def _slices(line: Array) -> tuple[float, float]:
    """The length of the centre line, and the volume of round slices along it.

    The two ends are the points at which the outline folds best on to itself. The centre line runs
    midway between the two sides, so it follows a bend. A slice of area a and thickness t adds pi a^2 / 4t.
    """
    ring = np.append(line[:, 0] + 1j * line[:, 1], complex(*line[0]))
    along = np.concatenate([[0], np.cumsum(np.abs(ring[1:] - ring[:-1]))])
    if along[-1] < 4:
        return 1.0, math.pi / 4
    points = np.interp(np.arange(_POINTS) * along[-1] / _POINTS, along, ring)
    ends, pairs = _folds()
    gaps = np.abs(points[:, None] - points).ravel()
    start, end = ends[gaps.take(pairs).sum(axis=1).argmin()] / _POINTS
    shares = np.arange(_SLICES + 1) / _SLICES
    one = np.interp((start + shares * (end - start)) % 1 * along[-1], along, ring)
    other = np.interp((start + shares * (end - start - 1)) % 1 * along[-1], along, ring)
    middle, across = (one + other) / 2, one - other
    steps = middle[1:] - middle[:-1]
    thickness = np.abs(steps) + 1e-9
    widths = np.abs((steps.conj() * (across[1:] + across[:-1]) / 2).imag) / thickness + 2 * _RIM_PX
    return float(thickness.sum()) + 2 * _RIM_PX, float(math.pi / 4 * (widths**2 @ thickness))


@cache
def _folds() -> tuple[Array, Array]:
    """Each choice of two ends among the points, and the pairs of points that it brings together."""
    start, span = (grid.ravel() for grid in np.meshgrid(np.arange(_POINTS), np.arange(22, _POINTS // 2 + 1)))
    shares = (np.arange(12) + 0.5) / 12
    one = (start[:, None] + np.rint(shares * span[:, None]).astype(int)) % _POINTS
    other = (start[:, None] - np.rint(shares * (_POINTS - span[:, None])).astype(int)) % _POINTS
    return np.column_stack([start, start + span]), one * _POINTS + other
