"""The size and shape of a mask."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.features.family import Family, ItemImage, Values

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
_POINTS, _SLICES = 48, 32
_ANGLES = np.radians(np.arange(360))
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@cache
def column(name: str, unit: str) -> str:
    """The column of a size, in `px` or `mm`. An area in pixels is a count of them.

    >>> column("area", "px"), column("area", "mm"), column("volume", "px")
    ('area_px', 'area_mm2', 'volume_px3')
    """
    power = SIZES[name]
    return f"{name}_{unit}{'' if power == 1 or (power, unit) == (2, 'px') else power}"


def _in_both_units(images: Sequence[ItemImage]) -> list[Values]:
    results: list[Values] = []
    for image, measures in zip(images, measure_shapes([image.item for image in images]), strict=True):
        values = _named(measures, "px", 1)
        if image.mm_per_px:
            level = measures if image.from_above is image.item else measure_shapes([image.from_above])[0]
            values |= _named(level, "mm", image.mm_per_px)
        results.append(values)
    return results


def _named(measures: dict[str, float], unit: str, per_px: float) -> dict[str, float]:
    return {title: measures[name] * factor for title, name, factor in _conversions(unit, per_px)}


@lru_cache(maxsize=8, typed=True)
def _conversions(unit: str, per_px: float) -> list[tuple[str, str, float]]:
    """Each column, the measure that it holds, and the factor between them."""
    sizes = [(column(name, unit), name, per_px**power) for name, power in SIZES.items()]
    return sizes + [(name, name, 1) for name in RATIOS]


def measure_shapes(items: Sequence[Item]) -> list[dict[str, float]]:
    """For each item every measure of `SIZES`, in pixels, and of `RATIOS`. `docs/columns.md` defines them.

    e = sqrt(1 - (width / length)^2), from the smallest rotated box. Circularity is 4 pi area / perimeter^2.
    """
    # Each step goes through all items before the next begins, which takes half the time of one item after another.
    lines = [masks.smoothed(item.outline, 1.6 if len(item.outline) > 120 else 1.0) for item in items]
    perimeters = [cv2.arcLength(line, True) + 2 * math.pi * _RIM_PX for line in lines]
    lines = [line[:: len(line) // 300 + 1].copy() for line in lines]
    hulls = [cv2.convexHull(line)[:, 0] for line in lines]
    hull_areas = [cv2.contourArea(hull) + _RIM_PX * (cv2.arcLength(hull, True) + math.pi * _RIM_PX) for hull in hulls]
    extents = np.array([_extents(hull) for hull in hulls])
    grids = [masks.depth_grid(item) for item in items]
    bodies = [_body(*parts) for parts in zip(items, lines, grids, strict=True)]
    boxes, slices = _boxes(extents), _slices([body.line for body in bodies])
    longest, narrowest = extents.max(axis=1).tolist(), extents.min(axis=1).tolist()
    return [
        {
            "area": item.area_px,
            "perimeter": perimeters[index],
            "length": length,
            "width": width,
            "feret_max": longest[index],
            "feret_min": narrowest[index],
            "eccentricity": math.sqrt(1 - (width / length) ** 2),
            "circularity": min(1.0, 4 * math.pi * item.area_px / perimeters[index] ** 2),
            "solidity": min(1.0, item.area_px / hull_areas[index]),
            "centreline": centreline,
            "volume": volume,
            "body_area": body.area,
            "body_length": longest[index] if body.line is lines[index] else float(_extents(body.line).max()),
            "body_width": body.width,
            "body_mean_width": body.area / centreline,
            "body_volume": body.volume,
        }
        for index, (item, body, (length, width), (centreline, volume)) in enumerate(
            zip(items, bodies, boxes.tolist(), slices.tolist(), strict=True)
        )
    ]


def _extents(points: Array) -> Array:
    """The Feret diameter at each whole degree."""
    reaches = (points @ _DIRECTIONS).max(axis=0)
    extents: Array = reaches[:180] + reaches[180:] + 2 * _RIM_PX
    return extents


def _boxes(extents: Array) -> Array:
    """The sides of each smallest box. Among boxes within 1% of it, as round items have, the most elongated."""
    sides = extents.reshape(len(extents), 2, -1)
    areas, gaps = sides[:, 0] * sides[:, 1], np.abs(sides[:, 0] - sides[:, 1])
    best = np.where(areas <= 1.01 * areas.min(axis=1, keepdims=True), gaps, -1).argmax(axis=1)
    return np.sort(sides[np.arange(len(best)), :, best])[:, ::-1]


class _Body(NamedTuple):
    """An item without its thin parts."""

    line: Array
    area: float
    width: float
    volume: float


def _body(item: Item, line: Array, grid: masks.DepthGrid) -> _Body:
    """`line` is the whole item's smoothed outline."""
    inside = masks.above(grid.depths, 0)
    body = masks.body(inside, grid.depths / grid.step if grid.step > 1 else grid.depths)
    area = item.area_px * cv2.countNonZero(body) / cv2.countNonZero(inside)
    x, y = (line - np.array([item.left - 1, item.top - 1], np.float32)).T.astype(np.intp) // grid.step
    on_body = cv2.dilate(body, masks.square(1))[y, x]
    if not on_body.all() or area < 0.9 * cv2.contourArea(line):
        line = line[on_body > 0]
        # Where a feeler closes a loop, the outline passes around the gap and misses one side of the body.
        if len(line) < 8 or cv2.contourArea(line) > 1.1 * area:
            line = masks.smoothed(max(masks.outlines(body), key=len), 1.0) * grid.step
    return _Body(line, area, 2 * grid.deepest - 1, math.pi * (cv2.mean(grid.depths, body)[0] - 0.5) * area)


def _slices(lines: list[Array]) -> Array:
    """For each outline: the length of the centre line, and the volume of round slices along it.

    The two ends are the points at which the outline folds best on to itself. The centre line runs
    midway between the two sides, so it follows a bend. A slice of area a and thickness t adds pi a^2 / 4t.
    """
    rings = np.concatenate([part for line in lines for part in (line, line[:1])]).astype(float).view(complex)[:, 0]
    along = np.concatenate([[0], np.cumsum(np.abs(rings[1:] - rings[:-1]))])
    bounds = np.cumsum([0, *(len(line) + 1 for line in lines)])
    first = along[bounds[:-1], None]
    around = along[bounds[1:] - 1, None] - first

    def at(shares: Array) -> Array:
        return np.asarray(np.interp(first + shares % 1 * around, along, rings))

    ends, pairs = _folds()
    points = at(np.arange(_POINTS) / _POINTS).T
    points = (points - points[0]).astype(np.complex64)
    gaps = np.abs(points[:, None] - points).reshape(_POINTS**2, -1)
    start, end = (ends[gaps.take(pairs, axis=0).sum(axis=0).argmin(axis=0)] / _POINTS).T[..., None]
    shares = np.arange(_SLICES + 1) / _SLICES
    one, other = at(start + shares * (end - start)), at(start + shares * (end - start - 1))
    middle, across = (one + other) / 2, one - other
    steps = middle[:, 1:] - middle[:, :-1]
    thickness = np.abs(steps) + 1e-9
    widths = np.abs((steps.conj() * (across[:, 1:] + across[:, :-1]) / 2).imag) / thickness + 2 * _RIM_PX
    sizes = np.column_stack([thickness.sum(axis=1) + 2 * _RIM_PX, math.pi / 4 * (widths**2 * thickness).sum(axis=1)])
    return np.where(around < 4, (1.0, math.pi / 4), sizes)


@cache
def _folds() -> tuple[Array, Array]:
    """Each choice of two ends among the points, and the pairs of points that it brings together."""
    start, span = (grid.ravel() for grid in np.meshgrid(np.arange(_POINTS), np.arange(17, _POINTS // 2 + 1)))
    shares = (np.arange(10) + 0.5) / 10
    one = (start[:, None] + np.rint(shares * span[:, None]).astype(int)) % _POINTS
    other = (start[:, None] - np.rint(shares * (_POINTS - span[:, None])).astype(int)) % _POINTS
    return np.column_stack([start, start + span]), (one * _POINTS + other).T.copy()


FAMILY = Family(
    description="size and shape",
    reads="outline",
    columns=lambda recipe, unit: [*(column(name, unit) for name in SIZES), *RATIOS],
    measure=_in_both_units,
    sizes=[column(name, unit) for name in SIZES for unit in ("px", "mm")],
)
