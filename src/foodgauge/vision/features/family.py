"""What a family of features declares, and the image of an item that it measures."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.kept import kept
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array, Show
from foodgauge.vision import colour, masks
from foodgauge.vision.calibration import colour_card
from foodgauge.vision.features.pyramid import Blur, blurs

Values: TypeAlias = Mapping[str, float | None]

_LEAST_PX = 100
"""Of the photo's own pixels, for a pyramid."""
_MOST_ENLARGED_PX = 4_000_000


@dataclass(frozen=True)
class ItemImage:
    """One item in its photo. What several families need is worked out once, when the first asks for it."""

    picture: Array
    item: Item
    recipe: Recipe
    from_above: Item
    """The item without the tilt that a marker shows."""
    mm_per_px: float | None
    """Of `from_above`."""
    matrix: Array | None
    """The correction of colours."""
    show: Show | None = None

    @property
    def zoom(self) -> float | None:
        """From the photo to the resolution in millimetres at which the recipe reads surfaces, if it names one."""
        wanted = self.recipe.texture.mm_per_px
        return self.mm_per_px / wanted if self.mm_per_px and wanted else None

    @property
    def pixels(self) -> Array:
        """An even sample of the item's colours, corrected."""
        return self.sample(colour.MOST_PIXELS)

    def sample(self, most: int) -> Array:
        """`pixels`, where so many are enough."""
        return colour_card.corrected(colour.pixels_of(self.picture, self.item, most), self.matrix)

    @property
    def surface(self) -> tuple[Array, Array]:
        """The item's box in corrected colours, and its mask without the rim, at the photo's resolution or `zoom`."""
        return _resampled(*self._unscaled, self.zoom or 1.0)

    @property
    @kept
    def pyramid(self) -> list[Blur]:
        """The surface at several blurs, and at a size at which photos compare. Empty for too small an item."""
        if cv2.countNonZero(self._unscaled[1]) < _LEAST_PX:
            return []
        zoom = self.zoom or self.recipe.texture.side_px / math.sqrt(self.item.area_px)
        window, mask = _resampled(*self._unscaled, zoom, as_floats=True)
        return blurs(window, mask) if mask.any() else []

    @property
    @kept
    def _unscaled(self) -> tuple[Array, Array]:
        window, mask = self.picture[self.item.box], self.item.mask
        if not self.recipe.whole_frame and self.item.area_px < self.picture.shape[0] * self.picture.shape[1]:
            mask = masks.eroded(mask, max(2, round(math.sqrt(self.item.area_px) / 200)))
        if self.matrix is not None:  # A few rows at a time, which bounds the memory.
            strips = np.array_split(window, len(window) // 64 + 1)
            window = np.concatenate([colour_card.corrected(rows, self.matrix) for rows in strips])
        return window, mask


@dataclass(frozen=True)
class Family:
    """A family of features: its columns, how they are measured, and what others need to know of them."""

    description: str
    """Its phrase in the method paragraph of a report."""
    reads: Literal["outline", "colours", "surface", "pyramid"]
    """What it uses of an `ItemImage`. The last two depend on the resolution, and an item may be too small for them."""
    columns: Callable[[Recipe, str], Sequence[str]]
    """For a recipe, with sizes in `px` or `mm`."""
    measure: Callable[[Sequence[ItemImage]], Sequence[Values]]
    """The values of some items. What can't be measured is left out."""
    sizes: Sequence[str] = ()
    energies: Sequence[str] = ()
    shares: Sequence[str] = ()
    """Columns that grow with the item, that span decades, and that are percentages. Learning transforms each kind."""
    angles: Sequence[str] = ()
    """Columns in which 359 lies beside 0. They are no inputs of a model."""
    derived: Sequence[str] = ()
    """Columns that are a formula of the others, for people to report. A model takes them only where they are named."""

    @property
    def reads_surface(self) -> bool:
        return self.reads in ("surface", "pyramid")


def one_by_one(measure: Callable[[ItemImage], Values]) -> Callable[[Sequence[ItemImage]], Sequence[Values]]:
    """For a family that gains nothing from having several items at once."""
    return lambda images: [measure(image) for image in images]


def _resampled(window: Array, mask: Array, zoom: float, as_floats: bool = False) -> tuple[Array, Array]:
    """A picture and its mask at another size. The mask keeps only the pixels that lie wholly within it."""
    zoom = min(zoom, max(1.0, math.sqrt(_MOST_ENLARGED_PX / mask.size)))
    size = max(1, round(mask.shape[1] * zoom)), max(1, round(mask.shape[0] * zoom))
    if as_floats:
        # Rounding to 8 bits would add noise to the faintest patterns, but a large photo in floats fills the memory.
        window = masks.shrunk(window, max(1, min(int(0.25 / zoom), *mask.shape))).astype(np.float32) / np.float32(255)
    if size == mask.shape[::-1]:
        return window, mask
    to_mask, to_window = (cv2.INTER_AREA,) * 2 if zoom < 1 else (cv2.INTER_LINEAR, cv2.INTER_CUBIC)
    mask = masks.above(cv2.resize(mask, size, interpolation=to_mask), 254)
    return cv2.resize(window, size, interpolation=to_window), mask
