"""A 24-patch colour card: find it, and correct colours by it. OpenCV's `mcc` and `ccm` do the work."""

from dataclasses import dataclass

import cv2
import numpy as np

from foodgauge.core.errors import PhotoError
from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.stats.cielab import ciede2000
from foodgauge.vision import masks
from foodgauge.vision.colour import LINEAR, pixels_of, to_lab

_WORST_PATCH = 17.0
"""A corrected patch that is further than this from its colour (CIEDE2000) is hidden or glaring."""
_TO_SRGB = np.rint(np.interp(np.linspace(0, 1, 65536), LINEAR, np.arange(256))).astype(np.uint8)


@dataclass(frozen=True)
class ColourCard:
    corners: Array
    """Of the grid of patches."""
    patches: Array
    """Their 24 colours, in the order of the card: brown first, black last."""
    misfit: float

    @property
    def outline(self) -> Array:
        """With the card's frame."""
        centre = self.corners.mean(axis=0)
        outline: Array = centre + 1.25 * (self.corners - centre)
        return outline


def find_card(picture: Array) -> ColourCard | None:
    """The card in a picture, at any rotation."""
    # The detector's thresholds are in pixels, so a card that it misses at one size is often found at another.
    first = next(filter(None, (_detect(picture, long_side) for long_side in (1200, 2400, 600))), None)
    if first is None:
        return None
    # Its grid often lies a little off on a small card, and seldom on a close-up.
    window, corner = masks.around(picture, first.corners, 3)
    closer = [card for long_side in (600, 900) if (card := _detect(window, long_side, corner))]
    return min([first, *closer], key=lambda card: card.misfit)


def _detect(picture: Array, long_side: int, corner: Array | float = 0.0) -> ColourCard | None:
    zoom = long_side / max(picture.shape[:2])
    if min(picture.shape[:2]) * zoom < 50:
        return None
    resized = cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)
    if not detector.process(cv2.cvtColor(resized, cv2.COLOR_RGB2BGR), 1):
        return None
    checker = detector.getBestColorChecker()
    quads = np.array(checker.getColorCharts()).reshape(24, 4, 2).round()
    quads = np.clip(quads, 0, np.array(resized.shape[1::-1]) - 1).astype(np.int32)
    # The detector's own means take in the frame where its grid lies a little off. Medians don't.
    colours = np.array([np.median(pixels_of(resized, masks.solid(quad)), axis=0) for quad in quads])
    return ColourCard(np.array(checker.getBox(), np.float32) / zoom + corner, colours, checker.getCost())


def fit_matrix(card: ColourCard) -> tuple[Array, float] | None:
    """The 3x3 matrix from the camera's linear RGB to true linear sRGB, and its mean CIEDE2000 on the card.

    Two patches may be spoilt by glare or dirt. With more, as when the card is partly hidden, there is no fit.
    """
    patches = card.patches.round().astype(np.uint8)
    usable = patches.max(axis=1) < 253
    for _ in range(3):
        if usable.sum() < 16:
            break
        model = cv2.ccm.ColorCorrectionModel(LINEAR[patches][:, None], cv2.ccm.COLORCHECKER_MACBETH)
        model.setLinearization(cv2.ccm.LINEARIZATION_IDENTITY)
        model.setWeightsList(usable.astype(float)[:, None])
        model.compute()
        matrix = model.getColorCorrectionMatrix()
        truth = _encoded(model.getRefLinearRGB().reshape(-1, 3))
        errors = ciede2000(to_lab(corrected(patches[model.getMask().ravel() > 0], matrix)), to_lab(truth))
        if errors.max() < _WORST_PATCH:
            return matrix, float(errors.mean())
        usable[np.flatnonzero(model.getMask())[errors.argmax()]] = False
    return None


def card_matrix(picture: Array) -> tuple[Array, float, Array]:
    """The colour matrix from the card in a picture, its mean error, and the card's outline."""
    found = find_card(picture)
    if not found or not (fit := fit_matrix(found)):
        cause = "the colour card is partly hidden, glaring or overexposed" if found else "no colour card was found"
        raise PhotoError(f"{cause}. Keep all 24 patches in view and evenly lit.", "no_card")
    return *fit, found.outline


def corrected(pixels: Array, matrix: Array | None) -> Array:
    """8-bit pixels, along the last axis, through a matrix of `fit_matrix`, if there is one."""
    if matrix is None:
        return pixels
    if np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):  # Gains alone need only a table.
        table = _encoded(LINEAR[:, None] * matrix.diagonal())[None]
        return cv2.LUT(pixels.reshape(1, -1, 3), table).reshape(pixels.shape) if pixels.size else pixels
    return _encoded(LINEAR.take(pixels) @ matrix)


def _encoded(linear: Array) -> Array:
    return np.asarray(_TO_SRGB.take(np.rint(np.clip(linear, 0, 1) * 65535).astype(np.intp)))


def card_outlines(picture: Array, blobs: list[Item]) -> list[Array]:
    """The outlines of the cards among some angular blobs.

    On a dark background a card's frame vanishes, and each patch is a blob.
    """
    found = []
    areas = np.array([blob.area_px for blob in blobs])
    alike = [blob for blob in blobs if 0.6 < blob.area_px / masks.quantile(areas, 0.5) < 1.6]
    for group in [[blob] for blob in blobs] + ([alike] if len(alike) >= 8 else []):
        if _has_many_hues(np.concatenate([pixels_of(picture, masks.filled(blob), 1000) for blob in group])):
            window, corner = masks.around(picture, np.concatenate([blob.outline for blob in group]), 3)
            if card := find_card(window):
                found.append(card.outline + corner)
    return found


def _has_many_hues(pixels: Array) -> bool:
    hue, saturation, value = cv2.cvtColor(pixels[None], cv2.COLOR_RGB2HSV)[0].T
    sectors = np.bincount((hue[(saturation > 70) & (value > 50)] + 15) % 180 // 30, minlength=6)
    return bool(np.count_nonzero(sectors > 0.003 * len(pixels)) >= 5)
