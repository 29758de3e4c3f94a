"""Tell an item's own dark parts from its shadow.

Colour alone can't: the rim of a round, dark item is as dull as the shade beside it. But the shade runs
smoothly into the background and the rim into the item, so a watershed finds the edge between them.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.vision.masks import square

_FOOD, _GROUND, _BETWEEN = 1, 2, -1


@dataclass(frozen=True)
class Shade:
    """Limits on a blob's contrast with the background, in grey levels."""

    noise: float
    """Below this a pixel is background."""
    vivid_food: float
    """More colour or brightness than this is food."""
    dark_food: float
    """More darkness than this is food."""
    hard_shadow: float
    """A colourless and even area up to this darkness is a shadow, however sharp its edge."""


def without_shadow(vivid: Array, dark: Array, vivid_mask: Array, shade: Shade) -> Array:
    """The mask of the food, from a blob's contrast maps and the mask of its vivid parts."""
    reach = max(1, min(vivid.shape) // 120)
    vivid, dark = cv2.GaussianBlur(vivid, (3, 3), 0), cv2.GaussianBlur(dark, (3, 3), 0)
    food = (vivid > shade.vivid_food) | (dark > shade.dark_food)
    ground = (dark <= shade.noise) & (vivid_mask == 0)
    if shade.hard_shadow:
        # A shadow that is both deep and tinted has a soft edge. What is so right up to the background is a dark rim.
        food |= (dark > shade.hard_shadow) & (vivid > 1.5 * shade.noise) & (cv2.erode(dark, square(4)) <= shade.noise)
        even = cv2.morphologyEx(dark, cv2.MORPH_GRADIENT, square(2)) < shade.noise
        ground |= even & (vivid < max(shade.noise, shade.vivid_food / 4)) & (dark < shade.hard_shadow)
    seeds = cv2.erode(food.view(np.uint8), square(reach))
    seeds[cv2.erode(ground.view(np.uint8), square(1)) > 0] = _GROUND

    # An edge of colour is better evidence than one of darkness, which the shadow has too.
    window = cv2.merge([vivid, cv2.convertScaleAbs(dark, alpha=0.6), dark // 4])
    # The watershed spends its outermost pixels, and the item may be cut by the frame there.
    window, seeds = (cv2.copyMakeBorder(part, 2, 2, 2, 2, cv2.BORDER_REPLICATE) for part in (window, seeds))
    labels = cv2.watershed(window, seeds.astype(np.int32))
    mask = (labels == _FOOD).view(np.uint8) * np.uint8(255)
    rows, columns = np.divmod(np.flatnonzero(labels[2:-2, 2:-2] == _BETWEEN), vivid.shape[1])
    mask[rows + 2, columns + 2] = 255 * _is_nearer_food(window, labels, rows + 2, columns + 2)
    mask = cv2.medianBlur(mask, 3)[2:-2, 2:-2]
    # What is vivid and hardly dark is no shadow: a feeler, or the pale end of a root.
    return cv2.bitwise_or(mask, cv2.bitwise_and(vivid_mask, cv2.compare(dark, vivid // 4, cv2.CMP_LE)))


def _is_nearer_food(window: Array, labels: Array, rows: Array, columns: Array) -> Array:
    """For pixels on the watershed line: is their colour nearer to the food beside them than to the ground?"""
    down, right = np.array([(-2, 2, 0, 0, -2, -2, 2, 2), (0, 0, -2, 2, -2, 2, -2, 2)])
    around = rows[:, None] + down, columns[:, None] + right
    offsets = window[around].astype(np.float32) - window[rows, columns][:, None]
    distances = []
    for side in (_FOOD, _GROUND):
        on_side = (labels[around] == side).astype(np.float32)
        mean = np.einsum("pn,pnc->pc", on_side, offsets) / np.maximum(on_side.sum(axis=1), 1)[:, None]
        distances.append(np.where(on_side.any(axis=1), np.abs(mean).sum(axis=1), np.inf))
    nearer: Array = distances[0] < distances[1]
    return nearer
