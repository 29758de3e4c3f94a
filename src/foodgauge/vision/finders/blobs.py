"""From the blobs of a threshold to items: leave out references and dishes, sift, separate and fill."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import compress

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding
from foodgauge.core.types import Array, Show
from foodgauge.vision import masks
from foodgauge.vision.calibration.colour_card import card_outlines
from foodgauge.vision.calibration.marker import marker_outlines
from foodgauge.vision.finders import Found, dish, evidence, sizes
from foodgauge.vision.finders.fellows import with_clumps, with_shared_doubt, with_strangers, without_print
from foodgauge.vision.finders.halves import join_halves
from foodgauge.vision.finders.heap import round_items
from foodgauge.vision.finders.review import Review
from foodgauge.vision.finders.second_look import second_look
from foodgauge.vision.finders.split import cut_at_necks

_MOST_CLUTTER = 0.11
"""A background with more of its area on sharp edges is not plain. The rims of a plate and a table are far less."""
_STREAK = 8
"""A streak is so many times as long as it is wide."""
_THIN, _SLIVER = 0.6, 0.2
"""What is cut or in doubt is left out below this share of an item's thickness if a streak, and else below that."""


def description(how: str, settings: Finding) -> str:
    return f"Items were segmented {how}{', and holes were filled' if settings.fill_holes else ''}."


def items_from(
    blobs: list[Item],
    picture: Array,
    settings: Finding,
    not_food: Sequence[Array],
    show: Show | None,
    is_explained: bool = True,
) -> Found:
    """The food among some blobs. `not_food` holds the outlines of known references."""
    _show(show, "blobs", picture, blobs)
    references = [*not_food, *_printed_references(picture, blobs)]
    dishes = [] if settings.round_px else [blob for blob in blobs if _carries(picture, blob, references)]
    items, left_out = _sifted(picture, _without([blob for blob in blobs if blob not in dishes], references), settings)
    blobs = join_halves(items) if settings.fill_holes else items
    cut = cache(partial(_separated, picture, settings))
    items = [part for blob in blobs for part in cut(blob)]
    look = None if settings.round_px else second_look(picture, blobs, dishes, left_out, cut, settings, is_explained)
    if look:
        _show(show, "objects", picture, [sighting.item for sighting in look.seen])
        items = _without(Review(picture, look, settings, cut).items(), references)
        trusted = [item.outline for item in items if "doubtful" not in item.flags]
        if settings.method_name != "chain" and evidence.clutter(picture, references + trusted) > _MOST_CLUTTER:
            return Found([], is_plain=False)
        items, marks = _sifted(picture, [part for item in items for part in cut(item)], settings)
        items, left_out = with_clumps(picture, items) if settings.split else items, left_out + marks
    if settings.fill_holes:
        items = _outermost([masks.holes_filled(item) for item in items])
    _show(show, "filled and separated", picture, items)
    least_px, most_px = settings.min_area_px or sizes.LEAST_PX, settings.max_area_px or np.inf
    kept = without_print(picture, [item for item in items if least_px <= item.area_px <= most_px])
    return Found(with_strangers(picture, with_shared_doubt(kept)), len(left_out) + len(items) - len(kept))


def _separated(picture: Array, settings: Finding, blob: Item) -> list[Item]:
    if settings.round_px:
        return round_items(picture, masks.holes_filled(blob) if settings.fill_holes else blob, settings.round_px)
    return cut_at_necks(blob) if settings.split else [blob]


def _printed_references(picture: Array, blobs: list[Item]) -> list[Array]:
    """The outlines of colour cards and markers. The detectors are slow, so only straight edges call them."""
    angular = [blob for blob in blobs if evidence.is_angular(blob)]
    marked = [blob for blob in angular if evidence.is_marked(picture, blob)]
    return card_outlines(picture, angular) + marker_outlines(picture, marked) if angular else []


def _carries(picture: Array, blob: Item, references: list[Array]) -> bool:
    """Whether a reference lies on a blob that is large enough to be a plate or a sheet with food on it too."""
    return blob.area_px > dish.LARGE * picture[..., 0].size and any(
        dish.LARGE * blob.area_px > cv2.contourArea(outline.astype(np.float32)) / 2
        and masks.contains(blob.outline, tuple(outline.mean(axis=0).tolist()))
        for outline in references
    )


def _without(blobs: list[Item], references: list[Array]) -> list[Item]:
    """Drop what lies on a reference, and the paper that it is printed on. Cut it from food that it touches."""
    for outline in references:
        reference = masks.solid(outline.round().astype(np.int32))
        kept = []
        for blob in blobs:
            shared = masks.shared_px(blob, reference)
            if not shared:
                kept.append(blob)
            elif shared < 0.7 * blob.area_px and not evidence.is_angular(blob):
                rest = blob.mask.copy()
                cv2.drawContours(rest, [reference.outline], 0, 0, cv2.FILLED, offset=(-blob.left, -blob.top))
                parts = masks.items_in(rest, blob.left, blob.top)
                centre = reference.centroid
                kept += [part for part in parts if not masks.contains(part.outline, centre)]
        blobs = kept
    return blobs


def _sifted(picture: Array, blobs: list[Item], settings: Finding) -> tuple[list[Item], list[Item]]:
    """The blobs that are no dust, and those that are. Beside real items, a streak along the frame is none either."""
    areas = np.array([max(cv2.contourArea(blob.outline), blob.area_px) for blob in blobs])
    if settings.min_area_px or not blobs:
        is_kept = areas >= (settings.min_area_px or 0)
    else:
        in_doubt = np.array(["doubtful" in blob.flags for blob in blobs])
        at_frame = np.array([masks.touches_frame(blob, picture) for blob in blobs])
        typical_px = sizes.typical_px(areas, at_frame | in_doubt)
        is_crowd = np.count_nonzero(areas > typical_px / 2) >= sizes.CROWD
        shares = np.where(in_doubt, sizes.MARK, sizes.CHAFF if is_crowd else sizes.CRUMB)
        is_kept = areas >= np.maximum(sizes.LEAST_PX, shares * typical_px)
        radii = np.array([masks.radius_px(blob) for blob in blobs])
        is_clear = is_kept & ~at_frame & ~in_doubt
        shares = radii / (masks.quantile(radii[is_clear], 0.5) if is_clear.any() else radii.max())
        is_sliver = shares < np.where(areas > _STREAK * radii**2, _THIN, _SLIVER)
        is_kept &= is_clear | ~is_sliver
    return list(compress(blobs, is_kept)), list(compress(blobs, ~is_kept))


def _outermost(items: list[Item]) -> list[Item]:
    """Drop what lies in the filled hole of another item."""
    boxes = np.array([(i.left, i.top, -i.box[1].stop, -i.box[0].stop) for i in items]).reshape(-1, 4)
    order, inner = np.argsort(boxes[:, 0]), set[int]()
    # Only those whose left side lies within an item's own columns need a look.
    spans = np.searchsorted(boxes[order, 0], [boxes[:, 0] + 1, -boxes[:, 2]]).T.tolist()
    for item, box, (first, stop) in zip(items, boxes, spans, strict=True):
        others = order[first:stop]
        for other in others[(boxes[others] > box).all(axis=1)].tolist() if first < stop else ():
            if masks.shared_px(item, items[other]) == items[other].area_px:
                inner.add(other)
    return [item for index, item in enumerate(items) if index not in inner]


def _show(show: Show | None, name: str, picture: Array, items: list[Item]) -> None:
    if show:
        canvas = np.zeros(picture.shape[:2], np.uint8)
        for item in items:
            canvas[item.box] |= item.mask
        cv2.drawContours(canvas, [item.outline for item in items], -1, 128)
        show(name, canvas)
