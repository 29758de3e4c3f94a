"""A second opinion on a picture: a small network that knows things from shadows, cloths, sheets and plates.

It learnt from random drawn scenes alone, and knows no food by name. `tools/train_objects.py` remakes it.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from foodgauge.core.item import Item
from foodgauge.core.types import Array
from foodgauge.files.graphs import session_of
from foodgauge.vision import masks
from foodgauge.vision.finders import sizes
from foodgauge.vision.finders.split import hills

_SIDES_PX = (224, 448, 896, 1792)
"""The long sides at which a picture is looked at, until its objects are large enough to be seen well."""
_CLEAR_PX = 8.0
"""An object is seen well where its middle lies so far from its edge."""
_SUITED_PX = 13.0
"""Items whose size is known are shown to the network at this radius."""
_MOST_APART = 0.6
"""Parts of a picture are looked at one by one, unless together they have this share of it."""
_MOST_KEPT_PX = 600_000
"""After a larger look, the network gives its memory back. Asking for it again doubles the time of a look."""
_THREADS_FROM_PX = 100_000
"""A smaller look is quicker on one thread."""
_CONTRAST, _MOST_GAIN = 100, 4
"""A picture that spans fewer grey levels is stretched to so many, but no further than its noise allows."""
_FEW, _MANY = 0.03, 0.3
"""Small objects with this share of the area of all are legs and crumbs, and with that one are the food."""
_SURE = 0.8
"""The mean chance over an object that counts as certain."""
_STRIDE = 16
"""The network takes sides that are multiples of this."""
_WAIST = 0.55
"""Two hills of depth are one object where the pass between them keeps this share of their height."""


class Maps(NamedTuple):
    """What the network gives for each pixel, from 0 to 1."""

    inside: Array
    """The chance that it belongs to an object."""
    depth: Array
    """Its distance from the object's edge, as a share of the greatest."""
    seam: Array
    """The chance that two objects meet here."""
    artefact: Array
    """The chance that its object is a coin, a label or a ruler."""


class Sighting(NamedTuple):
    """One object, and the means of two `Maps` over it."""

    item: Item
    certainty: float
    artefact: float

    @property
    def is_sure(self) -> bool:
        return self.certainty > _SURE


def sightings(picture: Array, dust_px: float = 0) -> list[Sighting]:
    """The objects that are larger than `dust_px`, each from the coarsest look that sees it well."""
    found: list[Sighting] = []
    taken = np.zeros(picture.shape[:2], np.uint8)
    for side in _SIDES_PX:
        zoom = side / max(picture.shape[:2])
        is_last = zoom >= 1 or side == _SIDES_PX[-1] or zoom * math.sqrt(dust_px / math.pi) >= _CLEAR_PX
        new = [seen for seen in look(picture, zoom) if cv2.mean(taken[seen.item.box], seen.item.mask)[0] < 255 * _MANY]
        areas = np.array([seen.item.area_px for seen in found + new])
        least_px = max(dust_px, sizes.CRUMB * sizes.typical_px(areas, np.zeros(len(areas), bool)))
        new = [seen for seen in new if seen.item.area_px >= least_px]
        small = [seen for seen in new if masks.radius_px(seen.item) * zoom < _CLEAR_PX]
        sure_px, small_px = (sum(seen.item.area_px for seen in some if seen.is_sure) for some in (found + new, small))
        # A crowd of small things is food beside a plate or a label, and is debris among more things that are larger.
        sure_count, small_count = (sum(seen.is_sure for seen in some) for some in (found + new, small))
        has_small = small_px > _FEW * sure_px or small_count >= max(sizes.CROWD, sure_count / 2)
        # A picture in which nothing is sure is not worth the slowest look.
        if is_last or (not has_small and (sure_px or side == _SIDES_PX[-2])):
            return found + new
        # Among many small objects, a large one is likely a cluster of them.
        for seen in new if small_px < _MANY * sure_px else ():
            if seen.is_sure and masks.radius_px(seen.item) * zoom >= _CLEAR_PX:
                found.append(seen)
                taken[seen.item.box] |= seen.item.mask
    return found


def sightings_in(picture: Array, blobs: list[Item], radius_px: float) -> list[Sighting]:
    """The objects that lie within some blobs, from one look at the zoom that suits items of this radius."""
    wanted, margin = np.zeros(picture.shape[:2], np.uint8), round(1.5 * radius_px)
    for blob in blobs:
        wanted[blob.box] |= blob.mask

    def seen_in(rows: slice, columns: slice) -> list[Sighting]:
        window = picture[rows, columns]
        found = look(window, min(_SUITED_PX / radius_px, _SIDES_PX[-1] / max(window.shape)), wanted[rows, columns])
        return [seen._replace(item=seen.item.moved(columns.start, rows.start)) for seen in found]

    windows = {blob: [slice(max(side.start - margin, 0), side.stop + margin) for side in blob.box] for blob in blobs}
    if sum(wanted[rows, columns].size for rows, columns in windows.values()) > _MOST_APART * wanted.size:
        return seen_in(*np.s_[0:, 0:])
    return [
        seen
        for blob, window in windows.items()
        for seen in seen_in(*window)
        if masks.shared_px(seen.item, blob) > seen.item.area_px / 2
    ]


def look(picture: Array, zoom: float, wanted: Array | None = None) -> list[Sighting]:
    """The objects that show at one zoom, or those that lie mostly within the mask `wanted`."""
    height, width = picture.shape[:2]
    size = [_STRIDE * max(1, round(side * zoom / _STRIDE)) for side in (width, height)]
    halved = masks.shrunk(picture, max(1, min(int(0.5 / zoom), height, width)))
    small = cv2.resize(halved, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    # Dark food on a dark mat is given the contrast of the scenes that the network knows.
    low, middle, high = _levels(small, [0.002, 0.5, 0.998])
    gain = min(max(_CONTRAST / (high - low + 1), 1), _MOST_GAIN)
    small = cv2.addWeighted(small, gain, small, 0, (1 - gain) * middle)
    maps = _maps_of(small)
    labels = hills(maps.depth * (1 - maps.seam), maps.inside > 0.5, _WAIST)
    owned = labels * (maps.inside > 0.5)
    if wanted is not None:
        within = owned[cv2.resize(wanted, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0]
        areas = np.bincount(owned.ravel())
        owned *= (2 * np.bincount(within, minlength=len(areas)) > areas).take(owned)
    chance, step = cv2.convertScaleAbs(maps.inside, alpha=255), np.divide((width, height), size)
    found = []
    for label, (left, top, right, bottom) in masks.boxes(owned, margin=2).items():
        box = np.s_[top:bottom, left:right]
        window = np.where(labels[box] == label, chance[box], 0)
        # The chance is enlarged and then cut, which places the outline to a fraction of the small pixels.
        start, stop = (step * (left, top)).astype(int), np.minimum(np.ceil(step * (right, bottom)), (width, height))
        move = np.column_stack([np.diag(step), step * (left + 0.5, top + 0.5) - 0.5 - start])
        large = cv2.warpAffine(window, move, (stop - start).astype(int).tolist(), borderMode=cv2.BORDER_REPLICATE)
        if item := masks.largest_in(masks.above(large, 127), *start.tolist()):
            inside = masks.above(window, 127)
            means = (cv2.mean(part[box], inside)[0] for part in (maps.inside, maps.artefact))
            found.append(Sighting(item, *means))
    return found


def _levels(picture: Array, shares: list[float]) -> list[int]:
    """The quantiles of all channels together."""
    counts = cv2.calcHist([picture.reshape(len(picture), -1)], [0], None, [256], [0, 256]).ravel().cumsum(dtype=float)
    return list(np.searchsorted(counts, np.multiply(shares, counts[-1])).tolist())


def _maps_of(picture: Array) -> Maps:
    from onnxruntime import RunOptions

    options = RunOptions()
    if picture[..., 0].size > _MOST_KEPT_PX:
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    network = _network(cv2.getNumThreads() if picture[..., 0].size > _THREADS_FROM_PX else 1)
    return Maps(*network.run(None, {"picture": picture.transpose(2, 0, 1)[None].astype(np.float32)}, options)[0][0])


@cache
def _network(threads: int) -> Any:
    return session_of(Path(__file__).with_suffix(".onnx").read_bytes(), threads, has_many_sizes=True)
