"""The blobs that differ from a plain background, and are not a shadow.

A small copy of the photo gives the background and the blobs that stand out from it. Each blob is
then outlined at full size, with a threshold of its own.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Finding
from foodgauge.core.types import Array, Show
from foodgauge.vision.finders import evidence, sizes
from foodgauge.vision.finders.background import estimate_background
from foodgauge.vision.finders.shadow import Shade, without_shadow
from foodgauge.vision.masks import above, items_in, largest_in, quantile, shrunk, square

_COARSE_PX = 400
"""The long side of the small copy."""
_LEAST_CONTRAST = 12.0
"""In grey levels of 255. Anything fainter is left to the network."""
_BOLD = 2.5
"""A blob is bold where its contrast is so many times the least that counts."""
_COLOUR_GAIN = 2.0
"""A change of colour counts for more than one of brightness, which light and shade also cause."""
_EVEN = 0.03
"""A background that varies by less than this share of a blob's threshold is one colour to it."""
_NOISE_BRIGHTNESS, _NOISE_COLOUR = 6, 4
"""Noise stays within so many times its median size, which is about four standard deviations."""
_UNEXPLAINED = 0.1
"""Faint areas outside the blobs may hide an item, if together they have this share of a typical one's area."""

# These are shares of a blob's own contrast.
_WEAK = 0.3
"""Less is no edge of it, and no part of a blob that is only dark."""
_FIRM_EDGE = 0.55
"""A faint blob must lose so much within a pixel of the small copy. Of a vivid blob, so much colour is surely food."""
_CUT = 0.23
"""A vivid blob is cut here, low enough to keep its dull parts."""
_DULL = 0.45
"""A dark part with less colour than this may be shadow."""
_DARK_FOOD = 0.75
"""Of a blob that is only dark, a part with more darkness is surely food."""

_NEVER_STAIN = 150
"""In grey levels. No scuff or shade is so strong."""
_DEEPEST_SHADOW, _HARD_SHADOW = 0.82, 0.45
"""The shares of the background's brightness that any shadow, and one with a sharp edge, can take away."""

_MARGIN_PX = 4
"""So much background around a blob is enough to outline it."""
_DETAIL_PX = 1500
"""A blob of twice this size is scored on a reduced copy, which bounds the memory of a large photo."""


@dataclass(frozen=True)
class _Rule:
    """How one blob is cut from the background."""

    floor: float
    dark_counts: bool = True
    shade: Shade | None = None
    """Set where the dark part may be food or shadow."""


class _Patch(NamedTuple):
    """One connected area of the small copy. Each array has a value for each of its pixels."""

    label: int
    box: tuple[slice, slice]
    """With a margin."""
    strength: Array
    vivid: Array
    dark: Array
    inside: Array
    """Whether all its neighbours belong to the patch."""
    steps: Array
    """How much the strength changes there."""
    steps_near: Array
    """The greatest among its neighbours."""

    @property
    def area(self) -> float:
        """The pixels of its rim lie half outside."""
        return (self.inside.size + np.count_nonzero(self.inside)) / 2


class Segments(NamedTuple):
    blobs: list[Item]
    """Connected areas that differ from the background, with their holes."""
    specks: int
    """How many were too small to be worth outlining."""
    is_explained: bool
    """Whether the background's model explains all the rest of the picture."""


def segment(picture: Array, settings: Finding, show: Show | None, coarse_px: int = _COARSE_PX) -> Segments:
    """Without a `min_area_px`, the sizes in the picture say what is too small."""
    factor = max(1, min(round(max(picture.shape[:2]) / coarse_px), min(picture.shape[:2]) // 16))
    coarse = shrunk(picture, factor)
    background, seen = estimate_background(coarse)
    axes, floor = _scaled_to_noise(_axes(cv2.mean(background)[:3]), coarse, background, seen)
    contrast = partial(_contrast, axes=axes)
    vivid, dark = contrast(coarse, background)
    strength = cv2.max(vivid, dark)
    candidates = above(strength, floor)
    count, labels = cv2.connectedComponents(candidates, connectivity=8)
    places = np.flatnonzero(candidates > 0)
    areas = np.bincount(labels.take(places), minlength=count) * factor**2
    bold_px = np.bincount(labels.take(places[strength.take(places) > _BOLD * floor]), minlength=count) * factor**2
    is_bold = bold_px > 0
    at_frame = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=count) > 0
    # In so small a copy, most of a speck's area is its blur.
    typical_px = sizes.typical_px(np.where(bold_px < 2 * sizes.LEAST_PX, bold_px, areas)[is_bold], at_frame[is_bold])
    if settings.dust_px and typical_px < settings.dust_px:  # The belt is empty.
        typical_px = settings.dust_px / sizes.CRUMB
    if (
        factor > 1
        and is_bold.sum() >= sizes.CROWD
        and typical_px < sizes.LEAST_PX * factor**2
        and coarse_px < _DETAIL_PX
    ):
        return segment(picture, settings, show, 2 * coarse_px)  # The items are too small for so small a copy.
    if show:
        show("background", background)
        show("contrast", strength)

    least_px = settings.min_area_px or max(sizes.LEAST_PX, sizes.CRUMB / 2 * typical_px)
    wanted = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas >= 0.7 * least_px)]
    blobs, is_left = [], is_bold.copy()
    for patch in _patches(labels, places, wanted.tolist(), 1 if factor >= _MARGIN_PX else 2, strength, vivid, dark):
        level = quantile(patch.strength, 0.85)
        if _is_stain(patch, level, level < _BOLD * floor, least_px / factor**2):
            continue
        box, is_left[patch.label] = patch.box, False
        rule = _rule_for(patch, level, sum(cv2.mean(background[box])[:3]) / 3, floor)
        zone = cv2.dilate(cv2.inRange(labels[box], patch.label, patch.label), square(1))
        cut = partial(_cut, picture, background[box], zone, box, factor, contrast)
        parts = items_in(*cut(rule), least_px / 4)
        largest = max(parts, key=lambda part: part.area_px, default=None)
        if largest and largest.area_px < evidence.FIRM * patch.area * factor**2:
            unshaded = (
                largest_in(*cut(_Rule(low))) for low in dict.fromkeys((rule.floor, floor)) if _Rule(low) != rule
            )
            parts = _completed(picture, largest, unshaded) or parts
        blobs += parts
    rest = above(strength, floor / 2)
    for blob in blobs:
        cv2.fillPoly(rest, [blob.outline // factor], 0)
    rest_px = cv2.countNonZero(cv2.erode(rest, square(2))) * factor**2
    return Segments(blobs, int(is_left.sum()), rest_px <= _UNEXPLAINED * typical_px)


def _completed(picture: Array, item: Item, unshaded: Iterable[Item | None]) -> list[Item]:
    """An item with what was taken for its shadow, if only that makes it whole. So does a dull part, such as mould."""
    if evidence.solidity(item) < evidence.ROUNDED:
        for other in filter(None, unshaded):
            if evidence.is_whole(other, evidence.on_edge(picture, [other])[0]):
                return [other]
    return []


def _patches(
    labels: Array, places: Array, wanted: list[int], margin: int, strength: Array, vivid: Array, dark: Array
) -> Iterator[_Patch]:
    """Those with the `wanted` labels. `places` are the flat indices of all labelled pixels."""
    owners = labels.take(places)
    places = places[np.argsort(owners.astype(np.min_scalar_type(owners.max(initial=0))), kind="stable")]
    steps = cv2.morphologyEx(strength, cv2.MORPH_GRADIENT, square(1))
    inside = cv2.erode(above(labels, 0), square(1)) > 0
    values = [values.take(places) for values in (strength, vivid, dark, inside, steps, cv2.dilate(steps, square(1)))]
    ends = np.cumsum(np.bincount(owners)).tolist()
    rows, columns = np.divmod(places.astype(np.int32), labels.shape[1])
    for label in wanted:
        run = slice(ends[label - 1], ends[label])
        top, bottom, (left, right, _, _) = int(rows[run.start]), int(rows[run.stop - 1]), cv2.minMaxLoc(columns[run])
        box = (
            slice(max(top - margin, 0), bottom + margin + 1),
            slice(max(int(left) - margin, 0), int(right) + margin + 1),
        )
        yield _Patch(label, box, *(each[run] for each in values))


def _axes(ground: tuple[float, ...] | Array) -> Array:
    """Rows that turn a difference from the background into brightness and two axes of colour.

    A shadow scales the background's own colour, so it moves along the first axis alone.
    """
    colour = np.asarray(ground) + 16.0
    brightness = np.full(3, 1 / 3)
    opponents = np.array([[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]]) * 0.5
    opponents -= np.outer(opponents @ colour / colour.mean(), brightness)
    return np.vstack([brightness, _COLOUR_GAIN * opponents]).astype(np.float32)


def _contrast(picture: Array, background: Array, axes: Array) -> tuple[Array, Array]:
    """In grey levels: what no shadow can explain (colour or brightness), and darkness.

    The background is a picture, or one colour.
    """
    # All in 8 bits, which is three times quicker than floats: a difference is halved, and 128 stands for none.
    matrix = np.empty((3, 4), np.float32)
    if background.ndim == 1:
        matrix[:, :3], matrix[:, 3] = axes / 2, 128 - axes @ background / 2
    else:
        picture = cv2.addWeighted(picture, 0.5, background, -0.5, 128)
        matrix[:, :3], matrix[:, 3] = axes, 128 - 128 * axes.sum(axis=1)
    brightness, first, second = cv2.split(cv2.transform(picture, matrix))
    none = np.full(brightness.shape, 128, np.uint8)
    first, second = cv2.absdiff(first, none, first), cv2.absdiff(second, none, second)
    colour = cv2.addWeighted(cv2.max(first, second), 1.92, cv2.min(first, second), 0.8, 0)  # twice their hypotenuse
    dark, light = cv2.subtract(none, brightness, first), cv2.subtract(brightness, none, second)
    cv2.add(dark, dark, dark)
    # Real shadows are a little tinted, by the light that the item reflects into them.
    vivid = cv2.addWeighted(colour, 1, dark, -0.1, 0, colour)
    return cv2.max(vivid, cv2.add(light, light, light), vivid), dark


def _scaled_to_noise(axes: Array, picture: Array, background: Array, seen: Array) -> tuple[Array, float]:
    """The least contrast that counts, and axes that trust colour more where only brightness is rough."""
    near = [cv2.resize(part, seen.shape[::-1], interpolation=cv2.INTER_NEAREST) for part in (picture, background)]
    brightness, first, second = axes @ cv2.subtract(near[0], near[1], dtype=cv2.CV_32F)[seen].T
    brightness_floor = max(_LEAST_CONTRAST, _NOISE_BRIGHTNESS * quantile(np.abs(brightness), 0.5))
    colour_floor = max(_LEAST_CONTRAST, _NOISE_COLOUR * quantile(np.hypot(first, second), 0.5))
    gain = min(max(brightness_floor / colour_floor, 1.0), 3.0)
    return axes * np.array([[1], [gain], [gain]], np.float32), max(brightness_floor, colour_floor)


def _is_stain(patch: _Patch, level: float, is_faint: bool, least_area: float) -> bool:
    """A scuff is faint and ragged. A patch of light or shade has no edge."""
    if level > _NEVER_STAIN:
        return False
    if not is_faint:
        return quantile(patch.steps, 0.995) < _WEAK * level
    if np.count_nonzero(patch.inside) < max(3 * least_area, 0.5 * patch.inside.size) or patch.inside.all():
        return True
    return quantile(patch.steps_near[~patch.inside], 0.4) < _FIRM_EDGE * level


def _rule_for(patch: _Patch, level: float, ground: float, floor: float) -> _Rule:
    """The thresholds for a blob of typical contrast `level`, on a background of brightness `ground`."""
    vivid, dark, inside, least = patch.vivid, patch.dark, patch.inside, int(min(floor, 255))
    vivids = vivid[(vivid > dark // 4) & (vivid > least)]
    if vivids.size < 0.1 * vivid.size:  # Nine tenths of it are only dark.
        level = max(level, quantile(dark, 0.95))
        return _Rule(max(floor, _WEAK * level), shade=Shade(floor, np.inf, _DARK_FOOD * level, 0.0))
    # Tinted shadows and glints can be most of a blob, so the item's level is taken near the top.
    level = quantile(vivids, 0.9)
    dull = dark[inside & (dark > vivid >> 1) & (dark > least) & (vivid < math.ceil(_DULL * level))]
    cut = max(floor, _CUT * level)
    if dull.size <= 0.005 * vivid.size:  # A few pixels are no shadow.
        return _Rule(cut)
    if quantile(dull, 0.98) < _WEAK * level:
        return _Rule(cut, dark_counts=False)
    return _Rule(
        cut,
        shade=Shade(floor, max(floor, _FIRM_EDGE * level), _DEEPEST_SHADOW * ground + floor / 4, _HARD_SHADOW * ground),
    )


def _cut(
    picture: Array,
    background: Array,
    zone: Array,
    box: tuple[slice, slice],
    factor: int,
    contrast: Callable[[Array, Array], tuple[Array, Array]],
    rule: _Rule,
) -> tuple[Array, int, int]:
    """The full-size mask of one blob, and its left and top."""
    top, left = box[0].start * factor, box[1].start * factor
    bottom, right = top + zone.shape[0] * factor, left + zone.shape[1] * factor
    # The last rows and columns of the photo may fill no coarse pixel.
    bottom = picture.shape[0] if picture.shape[0] - bottom < factor else bottom
    right = picture.shape[1] if picture.shape[1] - right < factor else right
    window = picture[top:bottom, left:right]
    size = window.shape[1::-1]
    reduction = min(max(size) // _DETAIL_PX, min(size) // 16)
    if reduction > 1:
        window = cv2.resize(window, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
    colour, spread = cv2.meanStdDev(background)
    is_even = spread.max() < _EVEN * rule.floor
    vivid, dark = contrast(window, colour[:, 0] if is_even else cv2.resize(background, window.shape[1::-1]))
    if rule.shade:
        mask = without_shadow(vivid, dark, _beyond(vivid, rule.floor), rule.shade)
    else:
        mask = _beyond(cv2.max(vivid, dark) if rule.dark_counts else vivid, rule.floor)
    if reduction > 1:
        mask = above(cv2.resize(mask, size, interpolation=cv2.INTER_LINEAR), 127)
    mask &= cv2.resize(zone, (size[0], len(zone)), interpolation=cv2.INTER_NEAREST)[
        np.arange(size[1]) * len(zone) // size[1]
    ]
    return mask, left, top


def _beyond(score: Array, floor: float) -> Array:
    """Where a score exceeds `floor`. A blurred edge is put where it has half of its value just inside."""
    score = cv2.GaussianBlur(score, (3, 3), 0)
    mask = above(score, floor)
    reach = square(max(2, min(score.shape) // 100))
    near: Array = cv2.dilate(score, reach)
    near >>= 1
    faint = cv2.compare(score, near, cv2.CMP_LE, score)
    return cv2.subtract(mask, cv2.subtract(faint, cv2.erode(mask, reach, near), faint), mask)
