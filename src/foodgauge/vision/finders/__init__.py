"""A picture in, items out. Each finder is one module with a `FINDER`, named in `core/registry.py`.

Others may import `Finder`, `Found`, `finder_for`, `find_items`, `is_cut_off` and `reading_order`.
"""

from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding, Recipe
from foodgauge.core.types import Array, Show
from foodgauge.vision import masks
from foodgauge.vision.colour import is_overexposed


class Found(NamedTuple):
    """What a finder makes of a picture."""

    items: list[Item]
    specks: int = 0
    """How many things were left out as dust, glare or marks."""
    is_plain: bool = True
    """False, and no items, where they can't be told from their background."""


class Finder(Protocol):
    """A `FINDER` is a class of this form. It is made once from a recipe's `[find]`, and then given many pictures."""

    is_surface: bool
    """Whether its one item is a surface, whose outline means nothing."""
    description: str
    """Its sentence in the method paragraph of a report."""

    def find(self, picture: Array, empty: Array | None, not_food: Sequence[Array], show: Show | None) -> Found:
        """The items in an RGB picture, in any order.

        `empty` is a photo of the background alone, and `not_food` holds the outlines of known references.
        """


def finder_for(recipe: Recipe) -> Finder:
    return _made("whole_frame" if recipe.whole_frame else recipe.find.method_name, recipe.find)


@lru_cache(maxsize=8)
def _made(name: str, settings: Finding) -> Finder:
    finder: Finder = import_module(f"{__name__}.{name}").FINDER(settings)
    return finder


def find_items(
    picture: Array, recipe: Recipe, empty: Array | None, not_food: Sequence[Array], show: Show | None
) -> Found:
    """What the recipe's finder finds, in reading order, and with the flags that hold whichever finder it is."""
    finder = finder_for(recipe)
    found = finder.find(picture, empty, not_food, show)
    items = found.items
    if not finder.is_surface:
        items = [item.flagged("edge") if is_cut_off(picture, item) else item for item in items]
    is_corrected = bool(recipe.calibration.colour_card or recipe.calibration.colour_matrix)
    items = [item.flagged("overexposed") if is_overexposed(picture, item, is_corrected) else item for item in items]
    return found._replace(items=reading_order(items))


def is_cut_off(picture: Array, item: Item) -> bool:
    """A feeler or a stalk may leave the frame: only the body counts."""
    if not masks.touches_frame(item, picture):
        return False
    step = max(1, int(masks.radius_px(item) / masks.GRID_DEPTH))
    mask = masks.padded(item.mask[::step, ::step])
    depths = masks.depth(mask)
    feeler_px = int(0.1 * step * depths.max())
    body = cv2.dilate(masks.body(mask, depths), masks.square(feeler_px // step + 1))[1:-1, 1:-1]
    (x, y), (height, width) = item.outline.T, picture.shape[:2]
    on_frame = (x == 0) | (y == 0) | (x == width - 1) | (y == height - 1)
    on_body = body[(y[on_frame] - item.top) // step, (x[on_frame] - item.left) // step]
    return bool(np.count_nonzero(on_body) > feeler_px)


def reading_order(items: list[Item]) -> list[Item]:
    """Rows from the top, each from the left.

    An item is in a row if its centre lies within half a typical height of the row's. It is too if it is level with
    each item of the row, as when long and short ones stand on one line.
    """
    if len(items) < 2:
        return items
    (x, y), heights = zip(*(item.centroid for item in items), strict=True), [len(item.mask) for item in items]
    reach, rows, row_sum = masks.quantile(np.array(heights), 0.5) / 2, list[list[int]](), 0.0
    for index in np.argsort(y).tolist():
        row = rows[-1] if rows else []
        are_level = (y[index] - y[other] <= max(heights[other], heights[index]) / 2 for other in row)
        if row and (y[index] - row_sum / len(row) <= reach or all(are_level)):
            row.append(index)
            row_sum += y[index]
        else:
            rows.append([index])
            row_sum = y[index]
    return [items[index] for row in rows for index in sorted(row, key=x.__getitem__)]
