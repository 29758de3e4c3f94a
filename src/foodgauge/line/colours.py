"""Learn from a video which colours are the belt's and which the food's.

A belt's holes, rods and slats repeat, so a stretch of a lane holds the same colours whenever it is empty. Food comes
and goes, and is never quite the same twice.
"""

import math

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding, Palette
from foodgauge.core.types import Array
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.survey import Survey
from foodgauge.vision import masks
from foodgauge.vision.finders import evidence, objects
from foodgauge.vision.finders.palette import WEIGHTS, ByColours, lab_of, nearest

_SMALL_PX, _COLOURS, _LANES = 240, 48, 20
_STEADY = 0.6, 0.75
"""A colour is the belt's if an empty stretch holds at least a share within these limits of what an average one does."""
_SHADES = (1.0, 0.8, 0.6)
_APART = 3.5
"""A colour of the food lies so far from any of the belt's, in light or shade."""
_LOOKS = 8
_MOST_OVERLOOKED = 0.15


def learn_palette(seen: Survey, geometry: BeltGeometry, cells_along: int) -> Palette | None:
    """None where no colours come and go, or they make no items."""
    windows = [geometry.window(picture) for picture in seen.samples]
    zoom = min(_SMALL_PX / max(windows[0].shape), 1)
    smalls = np.array(
        [lab_of(cv2.resize(one, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)) for one in windows]
    )
    colours = _main_colours(smalls)
    counts = _counts_in_cells(nearest(smalls, colours), len(colours), geometry, cells_along)
    amounts = counts.sum(axis=(0, 1))
    steadiness = _steadiness(counts, colours)
    # On a crowded belt the food is fairly steady too, so the limit lies midway between it and the belt.
    is_less = steadiness < _STEADY[0]
    of_food = np.average(steadiness[is_less], weights=amounts[is_less] + 1) if is_less.any() else 0
    is_belt = steadiness >= np.clip((1 + of_food) / 2, *_STEADY)
    shaded = np.concatenate([colours[is_belt] * shade for shade in _SHADES])
    is_food = np.linalg.norm((colours[:, None] - shaded) * WEIGHTS, axis=2).min(axis=1, initial=np.inf) > _APART
    if not (is_food.any() and is_belt.any()):
        return None
    food, ground = (_listed(colours[chosen][np.argsort(-amounts[chosen])]) for chosen in (is_food, is_belt))
    # The items' size is found from a first guess, twice over.
    palette = Palette(food=food, ground=ground, item_px=max(windows[0].shape) / 14)
    shares = [np.count_nonzero(is_food[nearest(small[::3, ::3], colours)]) for small in smalls]
    fullest = [windows[index] for index in np.argsort(shares)[::-2][: _LOOKS // 2]]
    for least_px in (20.0, None):
        finder = ByColours(Finding(palette=palette, min_area_px=least_px))
        items = [item for window in fullest for item in _whole(finder.find(window, None, [], None).items, window)]
        if not items:
            return None
        areas = np.sort([item.area_px for item in items])
        typical_px = areas[np.searchsorted(np.cumsum(areas), areas.sum() / 2)]
        palette = palette.model_copy(update={"item_px": round(math.sqrt(typical_px), 1)})
    return palette


def overlooked(seen: Survey, geometry: BeltGeometry, palette: Palette) -> str:
    """What a palette would miss without a sign: food that makes no item, and items of the belt's own colours."""
    finder = ByColours(Finding(palette=palette))
    found = missed = food_px = unused_px = 0
    for picture in seen.samples[:: len(seen.samples) // _LOOKS + 1]:
        window = geometry.window(picture)
        items, food = finder.find(window, None, [], None).items, finder.food_in(window)
        taken = np.zeros_like(food)
        cv2.fillPoly(taken, [item.outline for item in items], 255)
        unused = cv2.morphologyEx(cv2.subtract(food, taken), cv2.MORPH_OPEN, masks.square(round(palette.item_px / 4)))
        middle = np.s_[len(food) // 6 : -len(food) // 6, food.shape[1] // 6 : -food.shape[1] // 6]
        food_px += cv2.countNonZero(food[middle])
        unused_px += cv2.countNonZero(unused[middle])
        things = [one.item for one in objects.look(window, min(28 / palette.item_px, 2)) if one.is_sure]
        others = [
            item
            for item in _whole(things, window)
            if 0.6 < item.area_px / palette.item_px**2 < 1.8
            and masks.ellipse_misfit(item.outline) < 0.05
            and cv2.mean(taken[item.box], item.mask)[0] < 64
        ]
        others = [item for item, edge in zip(others, evidence.on_edge(window, others), strict=True) if edge > 0.6]
        found += len(items)
        missed += sum(not _has_twins(item, window, geometry) for item in others)
    if unused_px > _MOST_OVERLOOKED * food_px:
        return "much that has the food's colours could not be separated into items"
    return "some items have the colours of the belt" if missed > max(1, 0.03 * found) else ""


def _whole(items: list[Item], window: Array) -> list[Item]:
    return [item for item in items if not masks.touches_frame(item, window)]


def _has_twins(item: Item, window: Array, geometry: BeltGeometry) -> bool:
    """Whether its lane holds two more of it, as that of a hole does."""
    likeness = cv2.matchTemplate(window, window[item.box], cv2.TM_CCOEFF_NORMED)
    is_peak = (likeness > 0.85) & (likeness == cv2.dilate(likeness, masks.square(min(item.mask.shape) // 2)))
    moves = (np.argwhere(is_peak)[:, ::-1] - (item.left, item.top)) @ geometry.axes.T
    return int(np.count_nonzero(np.abs(moves[:, 1]) < min(item.mask.shape) / 4)) >= 3


def _listed(colours: Array) -> tuple[tuple[float, float, float], ...]:
    return tuple((round(light, 1), round(a, 1), round(b, 1)) for light, a, b in colours.tolist())


def _main_colours(labs: Array) -> Array:
    """By k-means. A colour counts by the root of its amount, so that a little food gets colours of its own."""
    from sklearn.cluster import KMeans  # It is slow to load, and a taught finder needs none of this.

    cells, amounts = np.unique(np.rint(labs[:, ::2, ::2].reshape(-1, 3) * WEIGHTS), axis=0, return_counts=True)
    means = KMeans(min(_COLOURS, len(cells)), n_init=1, random_state=0).fit(cells, sample_weight=np.sqrt(amounts))
    return np.asarray(means.cluster_centers_ / WEIGHTS, np.float32)


def _counts_in_cells(labels: Array, colours: int, geometry: BeltGeometry, cells_along: int) -> Array:
    """How many pixels of each colour a cell holds, by cell, sample and colour. A cell is a stretch of a lane."""
    rows, columns = np.indices(labels.shape[1:]) + 0.5
    points = np.dstack([columns, rows]) * np.divide(geometry.region[2:], labels.shape[:0:-1]) + geometry.region[:2]
    along, across = np.moveaxis(geometry.places(points) / (geometry.length + 1, geometry.width + 1), 2, 0)
    cells = (along * cells_along).astype(int) * _LANES + (across * _LANES).astype(int)
    size = cells_along * _LANES * colours
    counts = np.array([np.bincount((cells * colours + one).ravel(), minlength=size) for one in labels])
    counts = counts.reshape(len(labels), -1, colours).swapaxes(0, 1)
    return np.asarray(counts[counts[:, 0].any(axis=1)])


def _steadiness(counts: Array, colours: Array) -> Array:
    """For each colour, how much of it the cells hold when they are empty, over how much they hold on average.

    A cell is empty in that fifth of the samples whose mean colours are most alike. The cells in which even those
    differ most are never empty, and are left out.
    """
    means = counts @ (colours * WEIGHTS) / counts.sum(axis=2, keepdims=True)
    gaps = np.linalg.norm(means[:, :, None] - means[:, None], axis=3)
    fifth = max(counts.shape[1] // 5, 1)
    spreads = np.sort(gaps, axis=2)[..., fifth]
    alike = np.argsort(gaps[np.arange(len(gaps)), spreads.argmin(axis=1)], axis=1)[:, : fifth + 1]
    empty = np.take_along_axis(counts, alike[..., None], axis=1).mean(axis=1)
    is_used = spreads.min(axis=1) <= np.quantile(spreads.min(axis=1), 0.75)
    return np.asarray(empty[is_used].sum(axis=0) / (is_used.mean() * counts.mean(axis=1).sum(axis=0) + 1e-9))
