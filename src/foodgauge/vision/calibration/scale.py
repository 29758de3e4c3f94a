"""From pixels to millimetres."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Calibration
from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.calibration import marker
from foodgauge.vision.calibration.coin import find_coin
from foodgauge.vision.region import cropped

MM_PER_INCH = 25.4


@dataclass(frozen=True)
class Scale:
    """The scale of one photo, on the surface that the items lie on."""

    mm_per_px: float
    to_plane: Array | None = None
    """From a marker: the homography to millimetres, which also takes out the tilt."""
    references: tuple[Array, ...] = ()
    """The outlines of the things that gave the scale, which are no food."""


def find_scale(picture: Array, calibration: Calibration) -> Scale | None:
    """The recipe's scale, or that of its marker or coin in this picture."""
    if calibration.mm_per_px:
        return Scale(calibration.mm_per_px)
    if isinstance(calibration.dpi, float):
        return Scale(MM_PER_INCH / calibration.dpi)
    if calibration.marker_mm and (markers := marker.find_markers(picture)):
        mm_per_px = calibration.marker_mm / math.sqrt(cv2.contourArea(markers[0]))
        outlines = tuple(marker.with_margin(corners) for corners in markers)
        return Scale(mm_per_px, marker.to_plane(markers[0], calibration.marker_mm), outlines)
    if calibration.coin_mm:
        window, corner = cropped(picture, calibration.coin_region, "calibration.coin_region")
        if coin := find_coin(window, pointed_at=bool(calibration.coin_region)):
            outline = coin.outline(1.2) + np.array(corner, np.float32)
            return Scale(calibration.coin_mm / coin.diameter_px, references=(outline,))
    return None


def levelled(item: Item, scale: Scale, calibration: Calibration) -> tuple[Item, float] | None:
    """An item as seen from straight above, and the millimetres per pixel at the height of its outline."""
    level = (item, scale.mm_per_px) if scale.to_plane is None else _without_tilt(item, scale.to_plane)
    if level is None or calibration.camera_height_mm is None:
        return level
    item, mm_per_px = level
    width_px = 2 * masks.depth_grid(item).deepest - 1
    return item, mm_per_px * nearness(calibration.camera_height_mm, calibration.outline_height_mm, width_px * mm_per_px)


def _without_tilt(item: Item, to_plane: Array) -> tuple[Item, float] | None:
    """An item without the tilt, at about its own resolution, and its millimetres per pixel.

    None where the marker is so oblique that the item would lie near its horizon.
    """
    height, width = item.mask.shape
    corners = np.array([[-2, -2], [width + 1, -2], [width + 1, height + 1], [-2, height + 1]], np.float32)
    from_mask = to_plane @ np.array([[1, 0, item.left], [0, 1, item.top], [0, 0, 1.0]])
    depths = corners @ from_mask[2, :2] + from_mask[2, 2]
    if depths.min() * depths.max() <= 0 or np.abs(depths).max() > 3 * np.abs(depths).min():
        return None
    on_plane = cv2.perspectiveTransform(corners[None], from_mask)[0]
    mm_per_px = math.sqrt(cv2.contourArea(on_plane) / cv2.contourArea(corners))
    return masks.warped(item, np.diag([1, 1, mm_per_px]) @ to_plane), mm_per_px


def nearness(camera_mm: float, outline_mm: float | None, width_mm: float) -> float:
    """The factor for an outline that lies a height h above the surface, and so looks larger: (H - h) / H.

    Where the recipe gives no h, the item is taken to be as thick as it is wide, so h is half its true width.

    >>> nearness(300, 30, 50.0)
    0.9
    """
    return camera_mm / (camera_mm + width_mm / 2) if outline_mm is None else 1 - outline_mm / camera_mm
