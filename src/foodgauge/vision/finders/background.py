"""Estimate what a plain background looks like behind the items, under uneven light."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.vision.finders.evidence import LEAST_STEP
from foodgauge.vision.masks import quantile, square

_GRID_PX, _DEGREE = 48, 4
"""Light varies slowly, so a coarse grid and a polynomial of this degree can follow it."""
_EXPLAINED = 3.0
"""In grey levels. So small a misfit is always noise."""
_SAME_HUE = 0.1
"""Light and shade move the channels' shares of a colour by less than this."""
_LARGE, _OTHER_LIGHT = 0.1, 0.12
"""Shares of the main piece of background: of its area, and of its brightness."""
_NEARLY_ALL = 0.9
_CORNERS_APART = 30
"""Corners are background where they agree, and the rest of the border is so many grey levels off."""
_ROWS = 900
"""BLAS keeps a product of so many rows on one thread."""
_THIRDS = np.full((1, 3), 1 / 3, np.float32)


def estimate_background(picture: Array) -> tuple[Array, Array]:
    """The background as a picture of the same size, and a small mask of where it was seen.

    The background is the smooth area that has most of the frame's border. A robust polynomial surface carries it
    on beneath the items.
    """
    height, width = picture.shape[:2]
    shrink = min(1.0, _GRID_PX / max(height, width))
    size = (max(round(width * shrink), 3), max(round(height * shrink), 3))
    # The median removes dust and feelers before the averaging can smear it.
    fine = cv2.resize(picture, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    grid = cv2.resize(cv2.medianBlur(fine, 5), size, interpolation=cv2.INTER_AREA)
    main, apart = _smooth_border_areas(grid)
    flooded, colours = _or_corners(grid, main).ravel(), grid.reshape(-1, 3).astype(np.float32)
    surface, seen, tolerance = _fitted(colours, size, flooded)
    # A row of long items cuts off a part of the background. That belongs to it if one surface fits both closely.
    if 2 * np.count_nonzero(apart & ~seen) > np.count_nonzero(apart):
        wider = _fitted(colours, size, flooded | apart)
        if wider.tolerance < LEAST_STEP and wider.seen[apart].mean() > _NEARLY_ALL:
            (surface, seen, tolerance), flooded = wider, flooded | apart

    # Hot spots and folds that the polynomial can't follow are taken from nearby background.
    rest = (colours - surface).reshape(grid.shape)
    for _ in range(2):
        weight = seen.reshape(grid.shape[:2]).astype(np.float32)
        local = cv2.blur(rest * weight[..., None], (7, 7)) / (cv2.blur(weight, (7, 7))[..., None] + 0.02)
        misfit = (np.abs(rest - local).reshape(-1, 3) @ _THIRDS.T).ravel()
        seen |= flooded & (misfit <= tolerance)
    result = np.clip(surface.reshape(grid.shape) + local + 0.5, 0, 255).astype(np.uint8)
    return cv2.resize(result, (width, height), interpolation=cv2.INTER_LINEAR), weight > 0


class _Fit(NamedTuple):
    surface: Array
    seen: Array
    """Which cells lie within the `tolerance` of the surface."""
    tolerance: float


def _fitted(colours: Array, size: tuple[int, int], seen: Array) -> _Fit:
    """A polynomial through the cells of a grid, beginning with those that are `seen`."""
    terms, stiffness = _polynomials(*size)
    both = np.hstack([terms, colours])
    for _ in range(3):
        known = both.compress(seen, axis=0)
        # In one product BLAS would start threads, for which a busy computer waits a hundred times as long.
        parts = (known[first : first + _ROWS] for first in range(0, len(known) + 1, _ROWS))
        products = np.sum([part[:, :-3].T @ part for part in parts], axis=0)
        surface = terms @ cv2.solve(products[:, :-3] + stiffness * len(known), products[:, -3:])[1]
        misfit = (np.abs(colours - surface) @ _THIRDS.T).ravel()
        tolerance = max(4 * quantile(misfit[seen], 0.5), _EXPLAINED)
        seen = misfit <= tolerance
    return _Fit(surface, seen, tolerance)


def _smooth_border_areas(grid: Array) -> tuple[Array, Array]:
    """The main one, and the cells of other large ones that are only a little brighter or darker."""
    border = np.ones(grid.shape[:2], bool)
    border[2:-2, 2:-2] = False
    red, green, blue = cv2.split(cv2.morphologyEx(grid, cv2.MORPH_GRADIENT, square(1)))
    change = np.maximum(np.maximum(red, green), blue)
    smooth = change <= max(2.0 * quantile(change[border], 0.3), LEAST_STEP)
    # On a rough background an item is as smooth as anything, but light and shade don't change the hue.
    shares = ((grid + np.float32(24)) / (grid @ _THIRDS.T + 24)).reshape(-1, 3)
    usual = np.sort(shares[border.ravel()], axis=0)[np.count_nonzero(border) // 2]
    tint = (np.abs(shares - usual) @ _THIRDS.T).reshape(smooth.shape)
    same_hue = smooth & (tint <= _SAME_HUE)
    smooth = same_hue if same_hue[border].any() else smooth
    count, labels = cv2.connectedComponents(smooth.astype(np.uint8), connectivity=4)
    contact = np.bincount(labels[border], minlength=count)
    contact[0] = 0
    main = labels == contact.argmax()
    # Items can cut the background into pieces. Those of the main one's colour belong to it.
    colour = np.array(cv2.mean(grid, main.astype(np.uint8))[:3], np.float32)
    gaps = (np.abs(grid - colour) @ _THIRDS.T)[..., 0]
    area = main | (smooth & (gaps <= LEAST_STEP))
    sizes = np.bincount(labels.ravel(), minlength=count)
    is_large = (contact > 0) & (sizes > _LARGE * sizes[contact.argmax()])
    return area, (is_large[labels] & ~main & (gaps < _OTHER_LIGHT * colour.mean())).ravel()


def _or_corners(grid: Array, area: Array) -> Array:
    """A photo that is cropped close to its item has most of its border on the item, and background in the corners."""
    corners = [0, 0, -1, -1], [0, -1, 0, -1]
    if np.count_nonzero(area[corners]) > 1:
        return area
    gaps = np.abs(grid - np.median(grid[corners], axis=0)).max(axis=2)
    is_plain = np.count_nonzero(gaps[corners] < LEAST_STEP) >= 3 and gaps[area].min(initial=255) > _CORNERS_APART
    alike: Array = gaps < LEAST_STEP
    return alike if is_plain else area


@lru_cache(maxsize=8)
def _polynomials(width: int, height: int) -> tuple[Array, Array]:
    """Legendre terms over the grid, and a penalty that keeps the high ones tame where nothing is seen."""
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    terms = np.polynomial.legendre.legvander2d(x.ravel(), y.ravel(), [_DEGREE, _DEGREE])
    order = np.add.outer(np.arange(_DEGREE + 1), np.arange(_DEGREE + 1)).ravel()
    kept = order <= _DEGREE
    stiffness = np.where(order[kept] > 2, 1e-3, 1e-4) * (order[kept] > 0)
    return np.ascontiguousarray(terms[:, kept], np.float32), np.diag(stiffness).astype(np.float32)
