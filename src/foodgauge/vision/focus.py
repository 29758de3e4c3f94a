"""How sharp an item's outline is."""

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.vision import masks

_REACH_PX, _PLACES = 12, 48


def edge_px(picture: Array, item: Item) -> float | None:
    """The width of the edge: its height over its steepest step, which is 2.5 sigma for a Gaussian blur.

    It is that of the sharpest quarter of the outline, since motion blurs only the front and the back.
    """
    if len(item.outline) < _PLACES:
        return None
    line = masks.smoothed(item.outline, 2.0) @ np.array([1, 1j])
    places = np.linspace(0, len(line) - 5, _PLACES).astype(int)
    tangents = line[places + 4] - line[places]
    across = 1j * tangents / np.maximum(np.abs(tangents), 1e-6)
    points = line[places + 2, None] + across[:, None] * np.arange(-_REACH_PX, _REACH_PX + 1)
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    profiles = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    heights = np.linalg.norm(profiles[:, :3].mean(axis=1) - profiles[:, -3:].mean(axis=1), axis=1)
    steepest = np.linalg.norm(profiles[:, 2:] - profiles[:, :-2], axis=2).max(axis=1) / 2
    clear = heights > max(20, 0.5 * heights.max())
    return round(masks.quantile(heights[clear] / steepest[clear], 0.25), 2) if clear.sum() >= 8 else None
