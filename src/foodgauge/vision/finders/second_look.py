"""Choose what the network is shown: nothing, the few blobs that are in doubt, or the whole picture."""

import math
import statistics
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2

from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.finders import dish, evidence, sizes
from foodgauge.vision.finders.objects import Sighting, sightings, sightings_in
from foodgauge.vision.finders.split import necks

_FEW = 4
"""One in so many is few."""
_LEAST_SINGLES = 3
"""So many single items give the size of those that touch."""
_LUMP = 0.6
"""Of an item's radius."""
_ALIKE = 3.0
"""A blob that is so many times as thick as a single item, or as large, is something else."""


class SecondLook(NamedTuple):
    seen: list[Sighting]
    blobs: list[Item]
    """Those that are to be set beside what was `seen`."""
    clear: list[Item]
    """The items of the other blobs."""


def second_look(
    picture: Array,
    blobs: list[Item],
    dishes: list[Item],
    left_out: list[Item],
    cut: Callable[[Item], list[Item]],
    settings: Finding,
    is_explained: bool,
) -> SecondLook | None:
    """None where all is clear, as on most trays and belts. `cut` parts a blob at its necks."""
    if is_explained and not dishes:
        unclear = set(_unclear(picture, blobs, cut, settings))
        if len(blobs) >= _FEW * max(len(unclear), sizes.CROWD) or not unclear:
            chosen = [blob for blob in blobs if blob in unclear or any(_is_creased(picture, p) for p in cut(blob))]
            in_doubt = set(chosen)
            clear = [part for blob in blobs if blob not in in_doubt for part in cut(blob)]
            if not chosen and not left_out:
                return None
            radii = [masks.radius_px(item) for item in clear if not masks.touches_frame(item, picture)]
            radius_px = statistics.median(radii or [0])
            wanted = chosen + [lump for blob in left_out if radii for lump in _lumps(blob, radius_px)]
            if not wanted:
                return None
            thickest_px = max(masks.radius_px(masks.filled(blob)) for blob in wanted)
            if len(radii) >= _LEAST_SINGLES and thickest_px < _ALIKE * radius_px:
                return SecondLook(sightings_in(picture, wanted, radius_px), chosen, clear)
    blobs, seen = [*blobs, *dishes], sightings(picture, settings.dust_px or settings.min_area_px or 0)
    return SecondLook(dish.within_plates(picture, blobs, seen), blobs, [])


def _lumps(streak: Item, radius_px: float) -> list[Item]:
    """Where something that was left out is nearly as thick as an item, as where one lies against the rim of a tray."""
    reach = math.ceil(_LUMP * radius_px)
    if streak.area_px < math.pi * radius_px**2:
        return []
    cores = masks.above(masks.depth_within(streak.mask), reach)
    return masks.items_in(cv2.dilate(cores, masks.square(reach)) & streak.mask, streak.left, streak.top)


def _is_creased(picture: Array, part: Item) -> bool:
    """What the frame cuts is flagged in any case, and matters only if a whole item may lie against it."""
    return bool(len(necks(part))) if masks.touches_frame(part, picture) else evidence.is_creased(part)


def _unclear(picture: Array, blobs: list[Item], cut: Callable[[Item], list[Item]], settings: Finding) -> Iterator[Item]:
    """The blobs that may be a plate, a shadow or a label."""
    whole = [part.area_px for blob in blobs for part in cut(blob) if not masks.touches_frame(part, picture)]
    largest_px = max(whole, default=0)
    yield from (blob for blob in blobs if any(_may_be_made(picture, part, largest_px) for part in cut(blob)))
    if settings.method_name != "chain":
        least_px = min((blob.area_px for blob in blobs if not masks.touches_frame(blob, picture)), default=0)
        large = [blob for blob in blobs if blob.area_px >= least_px]
        edges = evidence.on_edge(picture, large)
        yield from (blob for blob, edge in zip(large, edges, strict=True) if edge < evidence.FIRM)


def _may_be_made(picture: Array, part: Item, largest_px: int) -> bool:
    """The frame gives straight sides to whatever it cuts, so there they count only on what is larger than any item."""
    is_large = masks.filled(part).area_px > dish.LARGE * picture.shape[0] * picture.shape[1]
    if is_large and evidence.is_marked(picture, part):
        return True
    if masks.touches_frame(part, picture):
        return part.area_px > _ALIKE * largest_px and evidence.is_angular(part) and evidence.is_marked(picture, part)
    return evidence.is_angular(part) or evidence.is_grey_disc(picture, part)
