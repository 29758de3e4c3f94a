"""Small operations on masks and outlines that several steps share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.kept import kept
from foodgauge.core.types import Array

THIN = 0.25
"""A part is thin where it is narrower than this share of the item's greatest thickness."""
GRID_DEPTH = 14
"""Thin parts are sought on a grid that is about this many points from the item's middle to its edge."""


@cache
def square(reach: int) -> Array:
    return np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)


def above(values: Array, level: float) -> Array:
    """The mask of the values that exceed a level."""
    if values.size <= 4:  # OpenCV would take so few for one colour.
        return (values > level) * np.uint8(255)
    mask: Array = cv2.compare(values, level, cv2.CMP_GT)  # type: ignore[call-overload]
    return mask


def padded(mask: Array, by: int = 1) -> Array:
    return cv2.copyMakeBorder(mask, by, by, by, by, cv2.BORDER_CONSTANT)


def eroded(mask: Array, reach: int) -> Array:
    """Without its rim, which includes what lies along the frame."""
    return cv2.erode(mask, square(reach), borderType=cv2.BORDER_CONSTANT, borderValue=0)


def around(picture: Array, points: Array, part: int) -> tuple[Array, Array]:
    """The window that holds some points, with a margin of one `part` of their extent, and its left and top."""
    left, top, width, height = cv2.boundingRect(points)
    margin = max(width, height) // part
    corner = np.array([max(left - margin, 0), max(top - margin, 0)], np.float32)
    return picture[int(corner[1]) : top + height + margin, int(corner[0]) : left + width + margin], corner


def shrunk(picture: Array, factor: int) -> Array:
    """Average blocks of `factor` pixels. Rows and columns that fill no block are dropped."""
    if factor == 1:
        return picture
    height, width = picture.shape[0] // factor, picture.shape[1] // factor
    picture = picture[: height * factor, : width * factor]
    if factor % 2 == 0 and factor > 2:  # OpenCV halves several times faster than it averages larger blocks
        return shrunk(shrunk(picture, 2), factor // 2)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def resized(picture: Array, size: Sequence[int]) -> Array:
    """To a width and height. Halving step by step averages as `INTER_AREA` does, in a fraction of its time."""
    height, width = picture.shape[:2]
    if width >= 2 * size[0] or height >= 2 * size[1]:
        half = max((width + 1) // 2, size[0]), max((height + 1) // 2, size[1])
        return resized(cv2.resize(picture, half), size)
    return cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC if width < size[0] / 1.2 else cv2.INTER_LINEAR)


def quantile(values: Array, share: float) -> float:
    """The nearest-rank quantile, which takes a tenth of the time of `np.quantile` on small arrays."""
    rank = int(share * (values.size - 1))
    ranked = values.flatten()
    ranked.partition(rank)
    return float(ranked[rank])


def outlines(mask: Array, left: int = 0, top: int = 0) -> list[Array]:
    """The outer boundary of each part, as (x, y) rows."""
    found, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left, top))
    return [outline[:, 0] for outline in found]


def items_in(mask: Array, left: int = 0, top: int = 0, least_px: float = 0) -> list[Item]:
    """One item for each connected part of a mask, holes kept, even where it lies in another's hole."""
    contours, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(left, top))
    parents = links[0, :, 3].tolist() if contours else []
    items, holes = [], dict[int, list[Array]]()
    for contour, parent in zip(contours, parents, strict=True):
        holes.setdefault(parent, []).append(contour)
    for index, contour in enumerate(contours):
        if len(contour) ** 2 < 4 * least_px or parents[index] >= 0:
            continue
        x, y, width, height = cv2.boundingRect(contour)
        if len(contours) == 1:
            part = mask[y - top : y - top + height, x - left : x - left + width].copy()
        else:
            part = np.zeros((height, width), np.uint8)
            cv2.drawContours(part, [contour, *holes.get(index, ())], -1, 255, cv2.FILLED, offset=(-x, -y))
        area = cv2.countNonZero(part)
        if area >= least_px:
            items.append(Item(contour[:, 0], part, x, y, area))
    return items


def hole_outlines(item: Item) -> list[Array]:
    """The pixels of an item that lie around each of its holes."""
    if not has_holes(item):
        return []
    lines, links = cv2.findContours(item.mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(item.left, item.top))
    return [line[:, 0] for line, parent in zip(lines, links[0, :, 3], strict=True) if parent >= 0]


def has_holes(item: Item) -> bool:
    """Pick's theorem gives the pixels within an outline."""
    return item.area_px < cv2.contourArea(item.outline) + len(item.outline) / 2 + 1


def whole(height: int, width: int) -> Item:
    """The item that fills a frame."""
    x, y = np.arange(width - 1, dtype=np.int32), np.arange(height - 1, dtype=np.int32)
    across = np.concatenate([0 * y, x, 0 * y + width - 1, x[::-1] + 1])
    outline = np.column_stack([across, np.concatenate([y, 0 * x + height - 1, y[::-1] + 1, 0 * x])])
    return Item(outline, np.full((height, width), 255, np.uint8), 0, 0, height * width)


def solid(outline: Array) -> Item:
    """The item that fills an outline."""
    left, top, width, height = cv2.boundingRect(outline)
    mask = np.zeros((height, width), np.uint8)
    cv2.drawContours(mask, [outline], 0, 255, cv2.FILLED, offset=(-left, -top))
    return Item(outline, mask, left, top, cv2.countNonZero(mask))


def filled(item: Item) -> Item:
    """The item without holes."""
    if not has_holes(item):
        return item
    return replace(solid(item.outline), flags=item.flags, pieces=item.pieces, kind=item.kind)


def holes_filled(item: Item) -> Item:
    """The item with its holes filled, but for the gaps that feelers, legs or stalks enclose."""
    closed = filled(item)
    return closed if closed.area_px - item.area_px < 0.005 * item.area_px else _filled_but_for_gaps(item)


@kept
def _filled_but_for_gaps(item: Item) -> Item:
    closed = filled(item)
    mask = padded(closed.mask)
    holes = [hole for hole in items_in(mask & ~padded(item.mask)) if hole.area_px > 0.002 * item.area_px]
    for hole in holes:
        mask[hole.box] &= ~hole.mask
    depths = depth(mask)
    beside_body = cv2.dilate(body(mask, depths, 0.22), square(2))
    for hole in holes:
        if beside_body[hole.outline[:, 1], hole.outline[:, 0]].mean() > 0.6 * 255:
            mask[hole.box] |= hole.mask
    return replace(item, mask=mask[1:-1, 1:-1].copy(), area_px=cv2.countNonZero(mask))


def convex(points: Array) -> Item:
    """The item that fills the convex hull of some points."""
    hull = solid(cv2.convexHull(points)[:, 0])
    return items_in(hull.mask, hull.left, hull.top)[0]


def warped(item: Item, homography: Array) -> Item:
    """The item as it lies in the picture that a homography makes of its own."""
    outline = cv2.perspectiveTransform(item.hull.astype(np.float32), homography)[:, 0]
    left, top = (np.floor(outline.min(axis=0)).astype(int) - 2).tolist()
    from_mask = homography @ np.array([[1, 0, item.left], [0, 1, item.top], [0, 0, 1.0]])
    to_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1.0]]) @ from_mask
    mask = cv2.warpPerspective(item.mask, to_window, (np.ptp(outline, axis=0) + 6).astype(int).tolist())
    part = largest_in(above(mask, 127), left, top) or solid(outline.round().astype(np.int32))
    return replace(item, outline=part.outline, mask=part.mask, left=part.left, top=part.top, area_px=part.area_px)


def shared_px(first: Item, second: Item, right: int = 0, down: int = 0) -> int:
    """The pixels that two items have in common, with the first one moved."""
    x, y = first.left + right - second.left, first.top + down - second.top
    top, bottom = max(y, 0), min(y + first.mask.shape[0], second.mask.shape[0])
    left, stop = max(x, 0), min(x + first.mask.shape[1], second.mask.shape[1])
    if top >= bottom or left >= stop:
        return 0
    one = first.mask[top - y : bottom - y, left - x : stop - x]
    return cv2.countNonZero(cv2.bitwise_and(one, second.mask[top:bottom, left:stop]))


def iou(first: Item, second: Item) -> float:
    """The intersection of two items over their union."""
    shared = shared_px(first, second)
    return shared / (first.area_px + second.area_px - shared)


def depth(mask: Array) -> Array:
    """Each pixel's distance to the nearest one outside. The mask needs an empty border."""
    return cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5)


def depth_within(mask: Array) -> Array:
    """`depth` of a mask that may reach its border, as an item's does."""
    return depth(padded(mask))[1:-1, 1:-1]


class DepthGrid(NamedTuple):
    """The distance to an item's edge, at every `step`th pixel of its padded mask."""

    depths: Array
    step: int
    deepest: float


@kept
def depth_grid(item: Item) -> DepthGrid:
    depths = depth(padded(item.mask))
    deepest = cv2.minMaxLoc(depths)[1]
    step = max(1, int(deepest / GRID_DEPTH))
    return DepthGrid(depths[::step, ::step].copy(), step, deepest)


def body(mask: Array, depths: Array, thin: float = THIN) -> Array:
    """The mask without its thin parts: all that a disc of `thin` times the greatest depth can cover."""
    radius = thin * cv2.minMaxLoc(depths)[1]
    core, reach = above(depths, radius), math.ceil(radius) + 1
    left, top, width, height = cv2.boundingRect(core)  # Long feelers may leave most of the mask far from it.
    near = np.s_[max(top - reach, 0) : top + height + reach, max(left - reach, 0) : left + width + reach]
    thick = np.zeros_like(mask)
    thick[near] = cv2.subtract(mask[near], above(depth(~core[near]), radius + 0.75))
    return thick


def smoothed(outline: Array, sigma: float) -> Array:
    """A closed outline averaged along its length, which removes the staircase of pixels."""
    reach = min(math.ceil(2.5 * sigma), len(outline))
    ring = np.concatenate([outline[-reach:], outline, outline[:reach]]).astype(np.float32)
    line = np.empty((len(outline), 2), np.float32)
    for axis in (0, 1):
        line[:, axis] = np.correlate(ring[:, axis], _bell(reach, sigma))
    return line


@cache
def _bell(reach: int, sigma: float) -> Array:
    return cv2.getGaussianKernel(2 * reach + 1, sigma, cv2.CV_32F).ravel()


def ellipse_misfit(outline: Array) -> float:
    """The RMS distance of an outline from its best ellipse, as a share of the radius."""
    if len(outline) < 12:
        return math.inf
    points = outline.astype(np.float32)
    centre, axes, degrees = cv2.fitEllipseDirect(points)
    # A thin arc lies on an ellipse too, but does not fill it.
    if not min(axes) > 2 or math.pi / 4 * math.prod(axes) > 2 * cv2.contourArea(points):
        return math.inf
    return float(np.sqrt(np.mean((ellipse_radii(points, centre, axes, degrees) - 1) ** 2)))


def ellipse_radii(points: Array, centre: Sequence[float], axes: Sequence[float], degrees: float) -> Array:
    """How far out each point lies in an ellipse as OpenCV fits it: 0 at the centre, 1 on the rim."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y = points[:, 0] - centre[0], points[:, 1] - centre[1]
    along, across = (x * cos + y * sin) * (2 / axes[0]), (y * cos - x * sin) * (2 / axes[1])
    return np.asarray(np.sqrt(along * along + across * across))


def contains(outline: Array, point: tuple[float, float]) -> bool:
    return cv2.pointPolygonTest(outline, point, False) >= 0


def touches_frame(item: Item, picture: Array) -> bool:
    rows, columns = item.box
    return bool(0 in (rows.start, columns.start) or rows.stop == picture.shape[0] or columns.stop == picture.shape[1])


def radius_px(item: Item) -> float:
    """Half of an item's mean thickness, which for a disc is its radius."""
    return 2 * item.area_px / (len(item.outline) + 4)


def nearest_label(labels: Array) -> Array:
    """Labels in which each 0 is replaced by the label that lies nearest."""
    if not labels.any():
        return labels
    empty = (labels == 0).view(np.uint8)
    nearest = cv2.distanceTransformWithLabels(empty, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    filled: Array = labels[labels != 0][nearest - 1]
    return filled


def boxes(labels: Array, margin: int = 0) -> dict[int, list[int]]:
    """The left, top, right and bottom of each label but 0, with a margin that stays within the picture."""
    changes = np.ones((len(labels), labels.shape[1] + 1), bool)  # Only the ends of each row's runs matter.
    changes[:, 1:-1] = labels[:, 1:] != labels[:, :-1]
    rows, columns = np.divmod(np.flatnonzero((changes[:, 1:] | changes[:, :-1]) & (labels != 0)), labels.shape[1])
    names, which = np.unique(labels[rows, columns], return_inverse=True)
    sides = np.full((4, len(names)), max(labels.shape))
    for side, values in zip(sides, (columns, rows, -columns - 1, -rows - 1), strict=True):
        np.minimum.at(side, which, values)
    grown = ((sides.T - margin) * (1, 1, -1, -1)).clip(0, labels.shape[::-1] * 2)
    return dict(zip(names.tolist(), grown.tolist(), strict=True))


def largest_in(mask: Array, left: int = 0, top: int = 0) -> Item | None:
    """The largest connected part of a mask."""
    return max(items_in(mask, left, top), key=lambda part: part.area_px, default=None)


def body_of(mask: Array) -> Array:
    """A mask without its thin parts. It may reach its border."""
    mask = padded(mask)
    return body(mask, depth(mask))[1:-1, 1:-1]
