"""The default finder: whatever differs from a plain background, and is not a shadow."""

from collections.abc import Sequence

import cv2
import numpy as np

from foodgauge.core.recipe import Finding
from foodgauge.core.types import Array, Show
from foodgauge.vision.finders import Found, blobs
from foodgauge.vision.finders.segment import segment


class Plain:
    def __init__(self, settings: Finding) -> None:
        self.settings, self.is_surface = settings, False
        ground = "a photo of the empty background" if settings.background else "a fitted model of the background"
        how = f"by their difference in colour and brightness from {ground}, with shadows removed"
        self.description = blobs.description(how, settings)

    def find(self, picture: Array, empty: Array | None, not_food: Sequence[Array], show: Show | None) -> Found:
        if empty is not None:
            picture = _on_plain_ground(picture, empty)
        segments = segment(picture, self.settings, show)
        found = blobs.items_from(segments.blobs, picture, self.settings, not_food, show, segments.is_explained)
        return found._replace(specks=found.specks + segments.specks)


def _on_plain_ground(picture: Array, empty: Array) -> Array:
    """The picture as it would look if its known background were one plain colour."""
    difference = cv2.subtract(picture, empty, dtype=cv2.CV_16S)
    return cv2.add(difference, np.array(cv2.mean(empty)), dtype=cv2.CV_8U)


FINDER = Plain
