"""The finder that a recipe spells out: one channel, some filters and one threshold."""

from collections.abc import Callable

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.recipe import Channel, Finding
from foodgauge.core.types import Array, Show
from foodgauge.vision import masks, threshold

PATCH_PX, SEARCH_PX, STRENGTH = 5, 15, 15.0
"""Non-local means. The sizes are the mass paper's; it gives no strength."""
_TILE_PX = 12

_CONVERSIONS: dict[Channel, tuple[int, int]] = {
    "saturation": (cv2.COLOR_RGB2HSV, 1),
    "value": (cv2.COLOR_RGB2HSV, 2),
    "lab_l": (cv2.COLOR_RGB2LAB, 0),
    "lab_a": (cv2.COLOR_RGB2LAB, 1),
    "lab_b": (cv2.COLOR_RGB2LAB, 2),
}


def channel_of(picture: Array, name: Channel) -> Array:
    """One 8-bit channel. L* is scaled to 0-255, and a* and b* are offset by 128."""
    if name == "grey":
        return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if name == "mean":
        return cv2.transform(picture, np.full((1, 3), 1 / 3))
    if name in _CONVERSIONS:
        code, index = _CONVERSIONS[name]
        return cv2.extractChannel(cv2.cvtColor(picture, code), index)
    return cv2.extractChannel(picture, ("red", "green", "blue").index(name))


def sharpen(grey: Array) -> Array:
    """Subtract the 3x3 Laplacian."""
    return cv2.filter2D(grey, -1, np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32))


def blur(grey: Array) -> Array:
    return cv2.GaussianBlur(grey, (5, 5), 0)


def equalise(grey: Array) -> Array:
    """Histogram equalisation with a limit on the gain.

    Without the limit the histogram becomes flat, and Otsu's threshold then cuts the background in half.
    """
    return cv2.createCLAHE(clipLimit=2.0, tileGridSize=(1, 1)).apply(grey)


def denoise_everywhere(grey: Array) -> Array:
    return cv2.fastNlMeansDenoising(grey, None, STRENGTH, PATCH_PX, SEARCH_PX)


def denoise(grey: Array) -> Array:
    """Non-local means along the items' outlines, where it can move them, and a plain blur elsewhere."""
    result = blur(grey)
    rough = cv2.medianBlur(cv2.threshold(result, 0, 255, cv2.THRESH_OTSU)[1], 5)
    height, width = grey.shape
    rows, columns = -(-height // _TILE_PX), -(-width // _TILE_PX)
    wanted = np.zeros((rows, columns), bool)
    for outline in cv2.findContours(rough, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) > 4 * _TILE_PX:  # shorter ones are dust
            wanted[outline[:, 0, 1] // _TILE_PX, outline[:, 0, 0] // _TILE_PX] = True
    if wanted.mean() > 0.5:
        return denoise_everywhere(grey)
    if not wanted.any():
        return result

    # The tiles are packed side by side, so that one call denoises them all, on every core.
    margin = PATCH_PX // 2
    side = _TILE_PX + 2 * margin
    framed = cv2.copyMakeBorder(grey, margin, side, margin, side, cv2.BORDER_REFLECT)
    tops, lefts = (index * _TILE_PX for index in np.nonzero(wanted))
    tiles = np.lib.stride_tricks.sliding_window_view(framed, (side, side))[tops, lefts]
    across = int(np.ceil(np.sqrt(len(tiles))))
    mosaic = np.resize(tiles, (-(-len(tiles) // across), across, side, side)).swapaxes(1, 2)
    clean = denoise_everywhere(mosaic.reshape(-1, across * side)).reshape(mosaic.shape).swapaxes(1, 2)
    for top, left, tile in zip(tops, lefts, clean.reshape(-1, side, side), strict=False):
        target = result[top : top + _TILE_PX, left : left + _TILE_PX]
        target[:] = tile[margin : margin + target.shape[0], margin : margin + target.shape[1]]
    return result


STEPS: dict[str, Callable[[Array], Array]] = {
    "sharpen": sharpen,
    "denoise": denoise,
    "equalise": equalise,
    "blur": blur,
}


def chain_blobs(
    picture: Array, finding: Finding, least_px: float, empty: Array | None = None, show: Show | None = None
) -> list[Item]:
    """Connected areas on the items' side of the recipe's threshold, with their holes."""
    channel = finding.channel or "grey"
    grey = original = channel_of(picture, channel)
    if empty is not None:
        grey = original = cv2.absdiff(grey, channel_of(empty, channel))
    if show:
        show(channel, grey)
    for step in finding.steps:
        grey = STEPS[step](grey)
        if show:
            show(step, grey)

    level = finding.threshold
    if not isinstance(level, int):
        level = threshold.metric(grey) if level == "metric" else threshold.otsu(grey)
    mask = cv2.compare(grey, level, cv2.CMP_GT)
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    are_dark = border.mean() > 127 if finding.items_are == "auto" else finding.items_are == "dark"
    if are_dark and empty is None:
        mask = ~mask
    if show:
        show("threshold", mask)
    blobs = masks.items_in(mask, least_px=least_px / 4)
    if isinstance(finding.threshold, int) or not blobs:
        return blobs
    # A threshold from the histogram always finds two classes, even in the light gradient of an empty belt.
    return _with_real_edges(blobs, original)


def _with_real_edges(blobs: list[Item], grey: Array) -> list[Item]:
    reach = max(2, round(max(grey.shape) / 400))
    smooth = cv2.blur(grey, (2 * reach + 1, 2 * reach + 1))
    steps = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, masks.square(reach))
    least = max(10.0, 2.5 * masks.quantile(steps[::8, ::8], 0.25))
    return [blob for blob in blobs if masks.quantile(steps[blob.outline[:, 1], blob.outline[:, 0]], 0.6) > least]
