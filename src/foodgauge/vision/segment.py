"""The default finder: whatever differs from a plain background, and is not a shadow.

A small copy of the photo gives the background and the blobs that stand out from it. Each blob is
then outlined at full size, with a threshold of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array, Show
from foodgauge.vision.background import estimate_background
from foodgauge.vision.masks import above, items_in, quantile, shrunk, square
from foodgauge.vision.shadow import Shade, without_shadow

_COARSE_PX = 400
_LEAST_CONTRAST = 12.0
"""In grey levels of 255. Anything fainter is background, however clean the photo."""
_COLOUR_GAIN = 2.0
"""A change of colour counts for more than one of brightness, which light and shade also cause."""
_DETAIL_PX = 1500
"""A blob of twice this size is scored on a reduced copy, which bounds the memory of a large photo."""


@dataclass(frozen=True)
class _Rule:
    """How one blob is cut from the background."""

    floor: float
    dark_counts: bool = True
    shade: Shade | None = None
    """Set where the dark part may be food or shadow."""


def find_blobs(
    picture: Array,
    least_px: float,
    empty: Array | None = None,
    within: Array | None = None,
    glossy: bool = False,
    least_share: float = 0.0,
    show: Show | None = None,
) -> list[Item]:
    """Connected areas that differ from the background, with their holes.

    `empty` is a photo of the background alone. `within` is a mask that limits the search. On a
    `glossy` background that is light, whatever is only brighter is taken for glare. A blob
    with less than `least_share` of the area of the first compact one is not outlined.
    """
    if empty is not None:
        picture = _on_plain_ground(picture, empty)
    factor = max(1, min(round(max(picture.shape[:2]) / _COARSE_PX), min(picture.shape[:2]) // 16))
    coarse = shrunk(picture, factor)
    allowed = None if within is None else shrunk(within, factor)
    background, seen = estimate_background(coarse, allowed)
    ground = cv2.mean(background, allowed)[:3]
    axes, floor = _scaled_to_noise(_axes(ground), coarse, background, seen)
    centred = np.column_stack([axes, 128 - 128 * axes.sum(axis=1)])
    contrast = partial(_contrast, axes=centred, glare=glossy and sum(ground) > 3 * 100)
    vivid, dark = contrast(coarse, background)
    strength = cv2.max(vivid, dark)
    candidates = above(strength, floor)
    if allowed is not None:
        candidates[allowed < 255] = 0
    if show:
        show("background", background)
        show("contrast", strength)

    count, labels, boxes, _ = cv2.connectedComponentsWithStats(candidates, connectivity=8)
    areas = boxes[:count, cv2.CC_STAT_AREA]
    blobs, first, crumb = [], None, 0.0
    for label in 1 + np.argsort(-areas[1:])[: np.count_nonzero(areas[1:] * factor**2 >= 0.7 * least_px)]:
        x, y, width, height = boxes[label, :4].tolist()
        box = slice(max(y - 2, 0), y + height + 2), slice(max(x - 2, 0), x + width + 2)
        if areas[label] < crumb:
            break
        own = labels[box] == label
        level = quantile(strength[box][own], 0.85)
        # A faint blob must be more clearly an item where it lies beside a bold one.
        is_faint = level < max(2.5 * floor, 0.3 * (first or 0))
        if _is_stain(own, strength[box], level, is_faint, least_px / factor**2):
            continue
        first = first or level
        rule = _rule_for(own, vivid[box], dark[box], level, sum(cv2.mean(background[box])[:3]) / 3, floor)
        zone = cv2.dilate(own.view(np.uint8), square(1 if within is None else 0))
        parts = items_in(*_cut(picture, background[box], zone, box, factor, contrast, rule), least_px / 4)
        if not crumb and min(x, y) > 0 and x + width < coarse.shape[1] and y + height < coarse.shape[0]:
            crumb = least_share * sum(p.area_px for p in parts if len(p.outline) ** 2 < 30 * p.area_px) / factor**2
        blobs += parts
    return blobs


def _on_plain_ground(picture: Array, empty: Array) -> Array:
    """The picture as it would look if its known background were one plain colour."""
    difference = cv2.subtract(picture, empty, dtype=cv2.CV_16S)
    return cv2.add(difference, np.array(cv2.mean(empty)), dtype=cv2.CV_8U)


def _axes(ground: tuple[float, ...] | Array) -> Array:
    """Rows that turn a difference from the background into brightness and two axes of colour.

    A shadow scales the background's own colour, so it moves along the first axis alone.
    """
    colour = np.asarray(ground) + 16.0
    brightness = np.full(3, 1 / 3)
    opponents = np.array([[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]]) * 0.5
    opponents -= np.outer(opponents @ colour / colour.mean(), brightness)
    return np.vstack([brightness, _COLOUR_GAIN * opponents]).astype(np.float32)


def _contrast(picture: Array, background: Array, axes: Array, glare: bool) -> tuple[Array, Array]:
    """In grey levels: what no shadow can explain (colour or brightness), and darkness."""
    # All in 8 bits, which is three times quicker than floats: a difference is halved, and 128 stands for none.
    difference = cv2.addWeighted(picture, 0.5, background, -0.5, 128)
    brightness, first, second = cv2.split(cv2.transform(difference, axes))
    none = np.full_like(brightness, 128)
    first, second = cv2.absdiff(first, none), cv2.absdiff(second, none)
    colour = cv2.addWeighted(cv2.max(first, second), 1.92, cv2.min(first, second), 0.8, 0)  # twice their hypotenuse
    dark, light = cv2.subtract(none, brightness), cv2.subtract(brightness, none)
    dark = cv2.add(dark, dark)
    # Real shadows are a little tinted, by the light that the item reflects into them.
    vivid = cv2.addWeighted(colour, 1, dark, -0.1, 0)
    return (vivid if glare else cv2.max(vivid, cv2.add(light, light))), dark


def _scaled_to_noise(axes: Array, picture: Array, background: Array, seen: Array) -> tuple[Array, float]:
    """The least contrast that counts, and axes that trust colour more where only brightness is rough."""
    near = [cv2.resize(part, seen.shape[::-1], interpolation=cv2.INTER_NEAREST) for part in (picture, background)]
    brightness, first, second = axes @ cv2.subtract(near[0], near[1], dtype=cv2.CV_32F)[seen].T
    brightness_floor = max(_LEAST_CONTRAST, 6 * quantile(np.abs(brightness), 0.5))
    colour_floor = max(_LEAST_CONTRAST, 4 * quantile(np.hypot(first, second), 0.5))
    gain = min(max(brightness_floor / colour_floor, 1.0), 3.0)
    return axes * np.array([[1], [gain], [gain]], np.float32), max(brightness_floor, colour_floor)


def _is_stain(own: Array, strength: Array, level: float, is_faint: bool, least_area: float) -> bool:
    """A scuff is faint and ragged. A patch of light or shade has no edge."""
    if level > 150:
        return False
    inside = cv2.erode(own.view(np.uint8), square(1))
    steps = cv2.morphologyEx(strength, cv2.MORPH_GRADIENT, square(1))
    if not is_faint:
        return quantile(steps[own], 0.995) < 0.3 * level
    rim = own & (inside == 0)
    if cv2.countNonZero(inside) < max(3 * least_area, 0.5 * np.count_nonzero(own)) or not rim.any():
        return True
    return quantile(cv2.dilate(steps, square(1))[rim], 0.4) < 0.55 * level


def _rule_for(own: Array, vivid: Array, dark: Array, level: float, ground: float, floor: float) -> _Rule:
    """The thresholds for a blob of typical contrast `level`, on a background of brightness `ground`."""
    area = np.count_nonzero(own)
    vivids = vivid[own & (vivid > np.maximum(dark // 4, int(min(floor, 255))))]
    if vivids.size < 0.1 * area:
        level = max(level, quantile(dark[own], 0.95))
        faint = cv2.erode((own & (dark < 0.7 * level)).view(np.uint8), square(1))
        shade = Shade(floor, np.inf, 0.75 * level, 0.0) if cv2.countNonZero(faint) else None
        return _Rule(max(floor, 0.3 * level), shade=shade)
    # Tinted shadows and glints can be most of a blob, so the item's level is taken near the top.
    level = quantile(vivids, 0.9)
    inside = cv2.erode(own.view(np.uint8), square(1)).view(bool)
    doubtful = dark[inside & (dark > np.maximum(vivid >> 1, int(min(floor, 255)))) & (vivid < 0.45 * level)]
    cut = max(floor, 0.23 * level)
    if doubtful.size <= 0.005 * area:
        return _Rule(cut, dark_counts=bool(dark[inside].mean() > floor) if inside.any() else True)
    if quantile(doubtful, 0.98) < 0.3 * level:
        return _Rule(cut, dark_counts=False)
    return _Rule(cut, shade=Shade(floor, max(floor, 0.55 * level), 0.82 * ground + floor / 4, 0.45 * ground))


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
    background = cv2.resize(background, window.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    vivid, dark = contrast(window, background)
    if rule.shade:
        mask = without_shadow(vivid, dark, _beyond(vivid, rule.floor), rule.shade)
    else:
        mask = _beyond(cv2.max(vivid, dark) if rule.dark_counts else vivid, rule.floor)
    if reduction > 1:
        mask = above(cv2.resize(mask, size, interpolation=cv2.INTER_LINEAR), 127)
    mask &= cv2.resize(zone * 255, size, interpolation=cv2.INTER_NEAREST)
    return mask, left, top


def _beyond(score: Array, floor: float) -> Array:
    """Where a score exceeds `floor`. A blurred edge is put where it has half of its value just inside."""
    score = cv2.GaussianBlur(score, (3, 3), 0)
    mask = above(score, floor)
    reach = square(max(2, min(score.shape) // 100))
    faint = cv2.compare(score, cv2.dilate(score, reach) // 2, cv2.CMP_LE)
    return cv2.subtract(mask, cv2.subtract(faint, cv2.erode(mask, reach)))
