"""Tell a plate, a sheet or a board from a piece of food that has a spot or a hole."""

from typing import Literal

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.finders import evidence, sizes
from foodgauge.vision.finders.objects import Sighting, sightings

LARGE = 0.08
"""A blob whose box covers this share of the frame may be a dish."""
_SMOOTH = {False: 0.005, True: 0.011}
"""Half of a dish differs from its median blur by less than this share; if truly round or a cloth, by twice that."""
_TRUE = 0.012
"""A plate is an ellipse to within this share of its radius."""
_WARM = 45
"""Food is redder or greener than it is blue by more levels than this. White china under a lamp is not."""
_BOARD = 0.2
"""A brown oblong that covers this share of the frame is a board. A smaller one may be a cracker."""
_BLEMISH = {False: 0.02, True: 0.055}
"""A spot or two on a round thing are blemishes below this share of it, or below that one if its colour is warm."""


def kind_of(picture: Array, blob: Item, objects: Array, count: int) -> Literal["dish", "food", "either"]:
    """What a blob is, where the network sees only `count` objects in it. `objects` is their mask."""
    at_frame, window = masks.touches_frame(blob, picture), picture[blob.box]
    factor = max(1, min(max(blob.mask.shape) // 128, *blob.mask.shape))
    free = masks.eroded(masks.above(masks.shrunk(blob.mask & ~objects, factor), 254), 2) > 0
    if not free.any() or (at_frame and count >= sizes.CROWD):
        return "dish"  # It is the rim of a glass one, or what shows between the items.
    small = masks.shrunk(window, factor)
    colour = np.median(small[free], axis=0)
    is_warm = bool(colour[:2].max() - colour[2] > _WARM)
    is_blemish = cv2.countNonZero(objects) < _BLEMISH[is_warm] * blob.area_px
    is_bubble = is_warm and np.abs(cv2.mean(window, objects)[:3] - colour).max() < _WARM
    is_hole = not evidence.stands_out(picture, blob, objects)
    if evidence.is_angular(blob, 6 if at_frame else 4):
        is_food = is_hole or is_bubble or (is_warm and is_blemish)
        is_clear = blob.area_px > _BOARD * picture[..., 0].size
    else:
        is_food = (
            is_hole or is_bubble or is_blemish or not _is_like_a_plate(blob, small, free, at_frame and not is_warm)
        )
        is_clear = at_frame
    return "food" if is_food else "either" if is_warm and not is_clear else "dish"


def within_plates(picture: Array, blobs: list[Item], seen: list[Sighting]) -> list[Sighting]:
    """The network may take a plate and its food for one object, so it is shown each true, large disc alone."""
    for blob in blobs if len(seen) < sizes.CROWD else ():  # A crowd of objects has been seen for what it is.
        if _is_large_disc(picture, blob):
            others = [one for one in seen if masks.shared_px(one.item, masks.filled(blob)) < one.item.area_px / 2]
            window, face = picture[blob.box], masks.eroded(masks.filled(blob).mask, len(blob.mask) // 50 + 1)
            colour = np.median(window[::5, ::5][face[::5, ::5] > 0], axis=0)
            inner = sightings(cv2.copyTo(window, face, cv2.add(np.zeros_like(window), colour)))
            inner = [one._replace(item=one.item.moved(blob.left, blob.top)) for one in inner if one.is_sure]
            inner = [one for one in inner if not evidence.is_creased(one.item)]
            seen = others + inner if 0 < len(inner) < sizes.CROWD else seen
    return seen


def may_hold_food(picture: Array, blob: Item) -> bool:
    """Whether it has a plate's shape, and a hole that is not the background seen through it."""
    holes = cv2.subtract(masks.filled(blob).mask, blob.mask)
    has_hole = cv2.countNonZero(holes) > _BLEMISH[False] * blob.area_px
    return has_hole and _is_large_disc(picture, blob) and evidence.stands_out(picture, blob, holes)


def _is_large_disc(picture: Array, blob: Item) -> bool:
    """The frame may cut it."""
    in_view = ((blob.outline > 0) & (blob.outline < np.subtract(picture.shape[1::-1], 1))).all(axis=1)
    is_large = blob.mask.size > LARGE * picture[..., 0].size
    return is_large and in_view.mean() > 1 / 2 and masks.ellipse_misfit(blob.outline[in_view]) < _TRUE


def _is_like_a_plate(blob: Item, small: Array, free: Array, may_be_cloth: bool) -> bool:
    """Whether it is not long, and is smooth where it is `free` of objects."""
    grey = small.mean(axis=2, dtype=np.float32)
    roughness = np.abs(grey - cv2.medianBlur(grey, 5)) / (grey + 60)
    sides, is_true = cv2.minAreaRect(blob.hull)[1], may_be_cloth or masks.ellipse_misfit(blob.outline) < _TRUE
    return max(sides) < 2 * min(sides) and masks.quantile(roughness[free], 0.5) < _SMOOTH[is_true]
