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
}
"""The measures that have a unit, and the power of length in each."""
RATIOS = ("eccentricity", "circularity", "solidity")

_RIM_PX = 0.45
"""How far the true edge lies beyond the centres of the boundary pixels, on average."""
_BODY_DEPTH_PX = 14
"""Thin parts are sought on a grid that is about this many points from the item's middle to its edge."""
_POINTS, _SLICES = 48, 32
_ANGLES = np.radians(np.arange(180))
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
    line = line[:: len(line) // 300 + 1].copy()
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
        **_body_sizes(item, line, float(extents.max())),
    }


def _extents(points: Array) -> Array:
    """The Feret diameter in each of `_DIRECTIONS`."""
    along = points @ _DIRECTIONS
    extents: Array = cv2.reduce(along, 0, cv2.REDUCE_MAX)[0] - cv2.reduce(along, 0, cv2.REDUCE_MIN)[0] + 2 * _RIM_PX
    return extents


def _box(extents: Array) -> tuple[float, float]:
    """The sides of the smallest box. Among boxes within 1% of it, as round items have, the most elongated."""
    first, second = extents.reshape(2, -1)
    areas = first * second
    best = np.where(areas <= 1.01 * areas.min(), np.abs(first - second), -1).argmax()
    return float(max(first[best], second[best])), float(min(first[best], second[best]))


def _body_sizes(item: Item, line: Array, feret_max: float) -> dict[str, float]:
    """The sizes without thin parts. `line` is the whole item's smoothed outline."""
    depths = masks.depth(masks.padded(item.mask))
    deepest = cv2.minMaxLoc(depths)[1]
    step = max(1, int(deepest / _BODY_DEPTH_PX))
    grid = depths[::step, ::step].copy()
    inside = masks.above(grid, 0)
    body = masks.body(inside, grid / step)
    body_px = item.area_px * cv2.countNonZero(body) / cv2.countNonZero(inside)

    x, y = ((line - (item.left - 1, item.top - 1)) / step).astype(int).T
    on_body = cv2.dilate(body, masks.square(1))[y, x] > 0
    if not on_body.all() or body_px < 0.9 * cv2.contourArea(line):
        line = line[on_body]
        # Where a feeler closes a loop, the outline passes around the gap and misses one side of the body.
        if len(line) < 8 or cv2.contourArea(line) > 1.1 * body_px:
            line = masks.smoothed(max(masks.outlines(body), key=len), 1.0) * step
        feret_max = float(_extents(line).max())
    centreline, volume = _slices(line)
    return {
        "centreline": centreline,
        "volume": volume,
        "body_area": body_px,
        "body_length": feret_max,
        "body_width": 2 * deepest - 1,
        "body_mean_width": body_px / centreline,
        "body_volume": math.pi * (cv2.mean(grid, body)[0] - 0.5) * body_px,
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
    start, span = (grid.ravel() for grid in np.meshgrid(np.arange(_POINTS), np.arange(17, _POINTS // 2 + 1)))
    shares = (np.arange(10) + 0.5) / 10
    one = (start[:, None] + np.rint(shares * span[:, None]).astype(int)) % _POINTS
    other = (start[:, None] - np.rint(shares * (_POINTS - span[:, None])).astype(int)) % _POINTS
    return np.column_stack([start, start + span]), one * _POINTS + other
