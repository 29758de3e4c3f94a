"""Join the halves of an item that a stripe of the background's colour has cut."""

import math

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.vision import masks

_FLAT, _STRIPE = 0.4, 0.3
"""A half has a straight side, and a stripe a width, of about this share of the root of the area."""
_FILLED = 0.5
"""The halves have at least this share of the whole."""
_ROUND = 0.025
"""The whole is an ellipse to within this share of its radius."""


def join_halves(blobs: list[Item]) -> list[Item]:
    """Merge neighbours that together fill one rounded outline, but for a narrow stripe."""
    blobs = list(blobs)
    flat_sided = [blob for blob in blobs if _has_flat_side(blob)]
    boxes = np.array([cv2.boundingRect(blob.outline) for blob in flat_sided], float).reshape(-1, 4).T.copy()
    starts, stops, reaches = boxes[:2], boxes[:2] + boxes[2:], _STRIPE * boxes[2:].max(axis=0)
    for index, first in enumerate(flat_sided):
        across, down = np.maximum(starts[:, :index] - stops[:, index, None], starts[:, index, None] - stops[:, :index])
        for other in np.flatnonzero(np.maximum(across, down) < reaches[index]):
            second = flat_sided[other]
            if (whole := _rounded_whole(first, second)) and first in blobs and second in blobs:
                blobs.remove(second)
                blobs[blobs.index(first)] = flat_sided[index] = first = whole
    return blobs


def _has_flat_side(blob: Item) -> bool:
    corners = blob.hull[:, 0].tolist()
    return max(map(math.dist, corners, corners[1:] + corners[:1])) > _FLAT * math.sqrt(blob.area_px)


def _rounded_whole(first: Item, second: Item) -> Item | None:
    points = np.concatenate([first.hull, second.hull])[:, 0]
    corners = cv2.convexHull(points, returnPoints=False).ravel().astype(int)
    area = cv2.contourArea(points[corners])
    if first.area_px + second.area_px < _FILLED * area:
        return None
    in_first = corners < len(first.hull)
    bridges = np.hypot(*(points[corners] - points[np.roll(corners, 1)]).T)[in_first != np.roll(in_first, 1)]
    if len(bridges) != 2 or bridges.max() > _STRIPE * math.sqrt(area):
        return None
    whole = masks.convex(points)
    return whole if masks.ellipse_misfit(whole.outline) < _ROUND else None
