"""Propose round rims by a Hough transform: each edge votes for the centres that lie along its gradient."""

import math

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.vision import masks

_EDGE = 45
"""The upper threshold of Canny's detector, in 8-bit CIELAB."""
_STEP = 1.1
"""Each radius that is tried is so many times the last."""
_CELLS = 8
"""A radius spans so many cells of its votes, so that the rim of a tilted disc still votes for one place."""
_LEAST_SHARE = 0.3
"""Of a rim, so much must vote for its centre."""


def likely_rims(picture: Array, least_px: float, most_px: float, count: int) -> Array:
    """The x, y and radius of at most `count` rims, the likeliest first."""
    lab = cv2.cvtColor(cv2.GaussianBlur(picture, (0, 0), 1.2), cv2.COLOR_RGB2LAB)
    dx, dy = cv2.Sobel(lab, cv2.CV_16S, 1, 0), cv2.Sobel(lab, cv2.CV_16S, 0, 1)
    places = np.flatnonzero(cv2.Canny(dx, dy, _EDGE / 2, _EDGE) > 0)
    slopes = dx.reshape(-1, 3).take(places, axis=0) + np.complex64(1j) * dy.reshape(-1, 3).take(places, axis=0)
    slopes = np.take_along_axis(slopes, np.abs(slopes).argmax(axis=1)[:, None], axis=1)[:, 0]
    height, width = picture.shape[:2]
    points = np.tile(np.array(np.divmod(places, width)[::-1], np.float32), 2)
    normals = np.array([slopes.real, slopes.imag]) / np.abs(slopes)
    normals = np.hstack([normals, -normals])  # A coin may be brighter or darker than what it lies on.

    rims = [np.empty((0, 4))]
    for radius in (least_px * _STEP ** np.arange(math.log(max(most_px / least_px, 1), _STEP) + 1)).tolist():
        cell = max(radius / _CELLS, 1.0)
        columns, rows = (math.ceil((side + 2 * radius) / cell) + 1 for side in (width, height))
        x, y = ((points + radius * (normals + 1)) / cell).astype(np.int32)
        votes = np.zeros((rows, columns), np.float32)
        np.add.at(votes.ravel(), y * columns + x, np.float32(9 / (2 * math.pi * radius)))
        shares: Array = cv2.blur(votes, (3, 3))
        shares -= cv2.blur(shares, (11, 11))  # What edges in all directions give by chance is taken off.
        peaks = np.flatnonzero(shares > _LEAST_SHARE)
        if not len(peaks):
            continue
        peaks = peaks[shares.take(peaks) == cv2.dilate(shares, masks.square(2)).take(peaks)]
        y, x = (np.array(np.divmod(peaks, columns)) + 0.5) * cell - radius
        rims.append(np.column_stack([x, y, np.full(len(x), radius), shares.take(peaks)]))
    found, chosen = np.concatenate(rims), list[list[float]]()
    for x, y, radius, _ in found[np.argsort(-found[:, 3], kind="stable")[: 8 * count]].tolist():
        if not any(math.dist((x, y), rim[:2]) < radius / 3 and abs(rim[2] / radius - 1) < 0.15 for rim in chosen):
            chosen.append([x, y, radius])
    return np.reshape(chosen[:count], (-1, 3))
