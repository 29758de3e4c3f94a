"""Evidence on whether an outline is right, in which no food and no background is named."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.kept import kept
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.colour import chroma_of

FIRM = 0.85
"""An outline is firm where this share of it lies on an edge."""
ROUNDED, _MOSTLY_FIRM = 0.96, 0.7
"""A rounded item has this solidity, and that share of its outline on an edge. The rest is in the shade at its foot."""
_GREY = 18.0
"""Steel and china have less chroma than this."""
_PLACES = 40
"""So many points of an outline are tested."""
_AT_ONCE = 256
LEAST_STEP = 7
"""In grey levels. A smaller step is noise."""
_CREASE_DEG = 140.0
"""Where two items touch, the outline has a crease that opens by less than this. A bend or a waist is smoother."""
SHARP_DEG = 112.0
"""Discs that overlap by a tenth of their area open by 72 degrees, or a little more where the crease is blurred."""
_CLUTTER_PX, _CLUTTER_STEP = 224, 40
"""Clutter is a step of so many grey levels in a copy of this size. A cloth's weave and a soft shadow are less."""


class Creases(NamedTuple):
    points: Array
    openings_deg: Array
    headings: Array
    """Where each one points, as a complex number of length 1."""


_NO_CREASES = Creases(np.empty((0, 2), np.int32), np.empty(0), np.empty(0))


def on_edge(picture: Array, items: list[Item]) -> Array:
    """For each item, the share of its outline at which the colour changes in one step, and not in a shadow's ramp."""
    if len(items) > _AT_ONCE:
        return np.concatenate([on_edge(picture, items[at : at + _AT_ONCE]) for at in range(0, len(items), _AT_ONCE)])
    if not items:
        return np.empty(0)
    # Each point lies between two others, which give the outline's direction there.
    shares, sides = np.arange(_PLACES) / _PLACES, np.array([[-3], [0], [3]])
    lengths = np.array([len(item.outline) for item in items])[:, None, None]
    places = ((shares * lengths).astype(int) + sides) % lengths + np.cumsum(lengths, axis=0) - lengths
    lines = np.concatenate([item.outline for item in items]).take(places, axis=0)
    before, points, after = lines.astype(float).view(complex)[..., 0].swapaxes(0, 1)
    tangents = after - before
    reach = np.maximum([masks.radius_px(item) / 14 for item in items], 1.5)[:, None]
    outward = 1j * reach * tangents / np.maximum(np.abs(tangents), 1e-6)
    spots = np.rint(points + outward * np.array([-3, -1, 0, 1.3, 3.3])[:, None, None]).astype(np.complex64)
    places = spots.view(np.float32).reshape(-1, _PLACES, 2)
    colours = cv2.remap(picture, places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    deep, inner, rim, outer, far = np.moveaxis(colours.reshape(*spots.shape, 3), 3, 1).astype(np.int16, order="C")
    step = np.maximum(np.abs(inner - outer), np.abs(rim - outer)).max(axis=0)
    is_edge = (step > LEAST_STEP) & (2 * step > np.abs(deep - far).max(axis=0))
    in_view = (points.real % (picture.shape[1] - 1) > 0) & (points.imag % (picture.shape[0] - 1) > 0)
    return np.asarray((is_edge & in_view).sum(axis=1) / np.maximum(in_view.sum(axis=1), 1))


@kept
def creases(item: Item) -> Creases:
    """Where the outline turns sharply inward."""
    if solidity(item) > 0.985:
        return _NO_CREASES
    return creases_in(item.outline, masks.radius_px(item))


def creases_in(outline: Array, radius_px: float) -> Creases:
    """Those of an item's outline, or of a hole's as OpenCV traces it."""
    line = masks.smoothed(outline, 1.0).astype(float).view(complex)[:, 0]
    step = min(max(4, round(0.4 * radius_px)), len(line) // 5 + 1)
    ring = np.concatenate([line[-step:], line, line[:step]])
    openings = 180 - np.angle((ring[2 * step :] - line) * (line - ring[: -2 * step]).conj(), deg=True)
    places = np.flatnonzero(openings < _CREASE_DEG)
    if not len(places):
        return _NO_CREASES
    near = openings.take(places[:, None] + np.arange(-step, step + 1), mode="wrap")
    places = places[near.argmin(axis=1) == step]
    headings = np.exp(1j * np.angle(2 * line[places] - ring[places] - ring[places + 2 * step]))
    return Creases(outline[places], openings[places], headings)


def is_creased(item: Item) -> bool:
    """Whether it has the two creases that lie at the ends of a contact."""
    return len(creases(item).points) > 1


@kept
def solidity(item: Item) -> float:
    return cv2.contourArea(item.outline) / max(cv2.contourArea(item.hull), 1)


def is_whole(item: Item, edge: float) -> bool:
    """Whether it is rounded all the way, where the share `edge` of its outline lies on an edge."""
    return edge >= _MOSTLY_FIRM and solidity(item) >= ROUNDED


def is_angular(item: Item, sides: int = 6) -> bool:
    """Whether it has a few straight sides, as cards, labels, rulers and sheets have."""
    corners = _corners(item)
    return item.area_px > 100 and len(corners) <= sides and cv2.contourArea(corners) > 0.91 * cv2.contourArea(item.hull)


@kept
def _corners(item: Item) -> Array:
    return cv2.approxPolyDP(item.hull, 0.015 * cv2.arcLength(item.hull, True), True)


def is_grey_disc(picture: Array, item: Item) -> bool:
    """Whether it fills its enclosing circle and has no colour, as a coin or a steel dish seen from nearly above."""
    is_round = cv2.contourArea(item.hull) > 0.8 * math.pi * cv2.minEnclosingCircle(item.hull)[1] ** 2
    return is_round and chroma_of(picture, item) < _GREY


def surroundings(picture: Array, item: Item) -> Array:
    """The median colour just outside an item's box."""
    around = masks.around(picture, item.outline, 20)[0]
    return np.asarray(np.median(np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]]), axis=0))


def stands_out(picture: Array, item: Item, mask: Array | None = None) -> bool:
    """Whether an item, or a mask in its box, has another colour than its surroundings. A gap or a hole has not."""
    colour = cv2.mean(picture[item.box], item.mask if mask is None else mask)[:3]
    return bool(np.abs(colour - surroundings(picture, item)).max() > LEAST_STEP)


def is_marked(picture: Array, item: Item) -> bool:
    """Whether anything shows within an item's outline but smooth shading."""
    factor = max(1, min(item.mask.shape) // _PLACES // 2 * 2)
    small = masks.shrunk(picture[item.box], factor)
    face = masks.eroded(masks.above(masks.shrunk(masks.filled(item).mask, factor), 254), 3)
    return cv2.norm(small, cv2.blur(small, (3, 3)), cv2.NORM_INF, face) > LEAST_STEP


def clutter(picture: Array, outlines: list[Array]) -> float:
    """The share of the picture outside some outlines that lies on sharp edges."""
    factor = max(1, min(round(max(picture.shape[:2]) / _CLUTTER_PX), *picture.shape[:2]))
    small = masks.resized(picture, (picture.shape[1] // factor, picture.shape[0] // factor))
    taken = np.zeros(small.shape[:2], np.uint8)
    for outline in outlines:
        cv2.fillPoly(taken, [(outline // factor).astype(np.int32)], 255)
    free = cv2.dilate(taken, masks.square(3)) == 0
    steps = np.maximum.reduce(
        cv2.split(cv2.morphologyEx(cv2.medianBlur(small, 3), cv2.MORPH_GRADIENT, masks.square(1)))
    )
    return float(np.mean(steps[free] > _CLUTTER_STEP)) if free.any() else 0.0
