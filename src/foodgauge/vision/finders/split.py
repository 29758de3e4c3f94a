"""Cut a blob into the items that touch in it."""

import statistics
from dataclasses import replace

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.finders import evidence, sizes

_LEAST_TOP = 0.25
"""A lower hill is part of its neighbour."""
_NECK = 0.74
"""A neck is at most this share of the length of the item on either side."""
_CONVEX = 0.88
"""The least solidity of an item that is cut off by its shape alone."""
_LIMB = 0.2
"""Where most parts have less than this share of the largest's area, they are its limbs."""
_MOST = 0.7
"""So much of a blob lies in convex items."""


def hills(height: Array, inside: Array, waist: float) -> Array:
    """For each pixel the number of the nearest hill, in heights from 0 to 1. This is a watershed.

    Two hills are one where the pass between them has more than the share `waist` of the lower one's height.
    """
    padded = cv2.copyMakeBorder(np.where(inside, height, np.float32(-1)), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=-1)
    heights, width = padded.ravel(), padded.shape[1]
    places = np.flatnonzero(heights >= 0)
    # Each pixel points to its highest neighbour, and the pointers are followed to the tops.
    greatest, ways = cv2.dilate(padded, masks.square(1)), np.zeros(padded.shape, np.uint8)
    for neighbour, (down, right) in enumerate(np.ndindex(3, 3)):
        around = padded[down : down + len(height), right : right + width - 2]
        np.maximum(ways[1:-1, 1:-1], (around == greatest[1:-1, 1:-1]) * np.uint8(neighbour), out=ways[1:-1, 1:-1])
    labels = np.zeros(padded.size, np.int32)
    labels[places] = np.arange(len(places))
    uphill = labels.take(places + np.add.outer([-width, 0, width], [-1, 0, 1]).take(ways.take(places)))
    while not np.array_equal(uphill, further := uphill.take(uphill)):
        uphill = further
    is_summit = uphill == np.arange(len(places))
    labels[places], tops = np.cumsum(is_summit).take(uphill), [0.0, *heights[places[is_summit]].tolist()]

    on_border = {step: np.flatnonzero(labels[:-step] != labels[step:]) for step in (1, width)}
    here, there = np.hstack([[spots, spots + step] for step, spots in on_border.items()])
    is_inside = (labels[here] > 0) & (labels[there] > 0)
    here, there = here[is_inside], there[is_inside]
    passes = np.minimum(heights[here], heights[there])
    order = np.argsort(-passes, kind="stable")
    pairs = np.sort([labels[here[order]], labels[there[order]]], axis=0).astype(np.int64)
    firsts = np.sort(np.unique(pairs[0] * len(tops) + pairs[1], return_index=True)[1])
    parents = list(range(len(tops)))

    def root(label: int) -> int:
        while parents[label] != label:
            label = parents[label]
        return label

    for pair, between in zip(pairs.T[firsts].tolist(), passes[order][firsts].tolist(), strict=True):
        low, high = sorted(map(root, pair), key=tops.__getitem__)
        if between >= waist * tops[low]:
            parents[low] = high
    merged = np.array([top if tops[top] >= _LEAST_TOP else 0 for top in map(root, range(len(tops)))], np.int32)
    return masks.nearest_label(merged.take(labels).reshape(padded.shape)[1:-1, 1:-1])


def parts_of(blob: Item, labels: Array) -> dict[int, Item]:
    """A blob shared out among some labels, each pixel to the nearest. Empty where the parts are no likely items.

    A heap stays whole, as a clump.
    """
    nearest = masks.nearest_label(labels).astype(np.uint16) * (blob.mask > 0)
    if not (parts := _by_label(blob, nearest)):
        return {}
    in_contact = cv2.dilate(nearest, masks.square(1)) != cv2.erode(nearest - 1, masks.square(1)) + 1
    if _are_items(blob, list(parts.values()), in_contact & (blob.mask > 0)):
        return parts
    # The folds of one carcass can look like a few ragged parts.
    return {min(parts): replace(blob.flagged("clump"), pieces=len(parts))} if len(parts) >= 2 * sizes.CROWD else {}


def _by_label(blob: Item, labels: Array) -> dict[int, Item]:
    """The part of a blob that has each label. Empty where it is one part, or one with limbs."""
    parts = {}
    for label, (left, top, right, bottom) in masks.boxes(labels).items():
        mask = (labels[top:bottom, left:right] == label) * np.uint8(255)
        parts[label] = masks.largest_in(mask, blob.left + left, blob.top + top) or blob
    areas = [part.area_px for part in parts.values()]
    return parts if len(parts) > 1 and statistics.median(areas) >= _LIMB * max(areas) else {}


def _are_items(blob: Item, parts: list[Item], on_cut: Array) -> bool:
    """Whether parts meet at narrow necks, or are convex and meet in creases. The limbs of one animal do neither."""
    *_, second, first = sorted(parts, key=lambda part: part.area_px)
    depths = masks.depth_within(blob.mask)[on_cut]
    if masks.quantile(depths, 0.9) < masks.radius_px(second) / 2 and second.area_px > 2 * _LIMB * first.area_px:
        return True
    convex = np.average([evidence.solidity(part) > _CONVEX for part in parts], weights=[p.area_px for p in parts])
    x, y = (evidence.creases(blob).points - (blob.left, blob.top)).T
    at_cuts = masks.depth(~on_cut * np.uint8(255))[y, x] < 2 + masks.radius_px(second) / 3
    return bool(convex > _MOST and np.count_nonzero(at_cuts) >= max(min(len(parts), 3), len(at_cuts) / 2))


def cut_at_necks(item: Item) -> list[Item]:
    """Convex items that meet in sharp creases are several, even where no line shows between them."""
    if item.flags or not len(ends := necks(item)):
        return [item]
    mask = cv2.polylines(
        item.mask.copy(), list(ends - np.array([item.left, item.top], np.int32)), False, 0, lineType=cv2.LINE_4
    )
    count, labels = cv2.connectedComponents(mask, ltype=cv2.CV_16U)
    if count <= 2:
        return [item]
    labels = cv2.copyTo(cv2.dilate(labels, masks.square(1)), item.mask - mask, labels)
    parts = list(_by_label(item, labels).values())
    length_px = min((2 * cv2.minEnclosingCircle(part.hull)[1] for part in parts), default=0)
    is_narrow = np.hypot(*np.diff(ends, axis=1).T).max() < _NECK * length_px
    is_simple = (evidence.solidity(part) > _CONVEX and not len(evidence.creases(part).points) for part in parts)
    return parts if is_narrow and all(is_simple) else [item]


def necks(item: Item) -> Array:
    """The two ends of each neck: sharp creases that point at each other. Items in a ring have some in their gap."""
    if min(evidence.creases(item).openings_deg.tolist(), default=180) >= evidence.SHARP_DEG:
        return np.empty((0, 2, 2), np.int32)
    holes = masks.hole_outlines(item)
    creases = [evidence.creases(item), *(evidence.creases_in(hole, masks.radius_px(item)) for hole in holes)]
    points, openings, headings = map(np.concatenate, zip(*creases, strict=True))
    is_sharp = openings < evidence.SHARP_DEG
    points, headings = points[is_sharp], headings[is_sharp]
    spots, nearest, each = points @ np.array([1, 1j]), np.empty(len(points), int), np.arange(len(points))
    for some in np.array_split(each, len(each) // 100 + 1):
        chords = spots - spots[some, None]
        chords = np.array([chords / headings[some, None], -chords / headings])
        gaps = np.where((chords.real + 2 > np.abs(chords.imag)).all(axis=0), np.abs(chords[0]), np.inf)
        gaps[some[:, None] == each] = item.mask.size  # One that faces no other is its own nearest.
        nearest[some] = gaps.argmin(axis=1)
    is_first = (nearest[nearest] == each) & (each < nearest)
    return np.stack([points[is_first], points[nearest[is_first]]], axis=1)
