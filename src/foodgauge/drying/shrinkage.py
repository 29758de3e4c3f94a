"""Follow each slice of a tray from the first frame on: its area and its colour against those it had then."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from foodgauge.core import flags
from foodgauge.core.errors import PhotoError
from foodgauge.core.item import Item
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array, Row
from foodgauge.stats.cielab import ciede2000
from foodgauge.vision import colour, masks
from foodgauge.vision.calibration import colour_card
from foodgauge.vision.pipeline import Scene, locate, same_size

TRAY = ("area_ratio", "area_px", "slices", "delta_e", "lab_l", "lab_a", "lab_b")
SLICE = ("area_ratio", "area_px", "delta_e", "flags")
_FAINT = 25
"""In grey levels. Where a tenth of a slice lies so near the background, its outline is in doubt."""
_GROWN = 1.1


@dataclass(frozen=True)
class TrayReading:
    tray: Row
    """The columns of `TRAY`, and `flags`."""
    slices: list[Row]
    scene: Scene | None = None
    numbers: tuple[int, ...] = ()
    """The slice of each of the scene's items, or 0 for a stray."""


class Tray:
    def __init__(self, recipe: Recipe, first: dict[str, Any] | None = None) -> None:
        """`first` is plain data, so that a run can keep it."""
        self._recipe, self.first = recipe, first
        self._places = [masks.solid(np.array(outline, np.int32)) for outline in first["outlines"]] if first else []

    def look(self, picture: Array) -> TrayReading:
        try:
            return self.read(locate(picture, self._recipe))
        except PhotoError as error:
            return self._blind(error.flag)

    def read(self, scene: Scene) -> TrayReading:
        if self.first and not same_size(scene.picture, self.first["size_px"]):
            return self._blind("resolution")
        # A tray's rim or a rod is cut or in doubt. Where all items are, they are what there is to measure.
        items = [item for item in scene.items if self.first or not {"edge", "doubtful"} & {*item.flags}] or scene.items
        if not items:
            return self._blind("not_plain" if "not_plain" in scene.flags else "no_item")
        if self.first and self.first.get("is_scaled") and not scene.scale:
            return self._blind("no_scale")
        ground = _ground(scene)
        if self.first is None:
            self._begin(scene, items, ground)
        assert self.first is not None
        owners = self._owners(items)
        gain = _gain(self.first["ground"], ground)
        slices = [self._slice(scene, index, items, owners, gain, ground) for index in range(len(self._places))]
        numbers = {id(item): 1 + slots[0] for item, slots in zip(items, owners, strict=True) if slots}
        return TrayReading(self._total(slices), slices, scene, tuple(numbers.get(id(item), 0) for item in scene.items))

    def _blind(self, flag: str) -> TrayReading:
        return TrayReading({"flags": flag}, [{"flags": flag} for _ in self._places])

    def _begin(self, scene: Scene, items: list[Item], ground: Array) -> None:
        self._places = items
        self.first = {
            "size_px": scene.picture.shape[1::-1],
            "is_scaled": bool(scene.scale),
            "ground": ground.tolist(),
            "outlines": [item.hull[:, 0].tolist() for item in items],
            "areas": [item.area_px * _px_size(scene) for item in items],
            "labs": [_lab(_pixels(scene, [item]), 1.0).tolist() for item in items],
        }

    def _owners(self, items: list[Item]) -> list[list[int]]:
        """The slices that each item is, or is a part of. A tray that was moved whole is matched in reading order."""
        owners = [[n for n, place in enumerate(self._places) if _lies_on(item, place)] for item in items]
        is_matched = sorted(owners) == [[index] for index in range(len(self._places))]
        if len(items) == len(self._places) and not is_matched and not all(owners):
            owners = [[index] for index in range(len(items))]
        return owners

    def _slice(
        self, scene: Scene, index: int, items: list[Item], owners: list[list[int]], gain: float, ground: Array
    ) -> Row:
        assert self.first is not None
        parts = [(item, slots) for item, slots in zip(items, owners, strict=True) if index in slots]
        if not parts:
            return {"flags": "lost"}
        firsts = self.first["areas"]
        area_px = sum(item.area_px * firsts[index] / sum(firsts[n] for n in slots) for item, slots in parts)
        px_size = _px_size(scene) if self.first.get("is_scaled", True) else 1.0
        ratio, pixels = area_px * px_size / firsts[index], _pixels(scene, [item for item, _ in parts])
        if len(parts) == len(parts[0][1]) == 1 and masks.shared_px(self._places[index], parts[0][0]) < 0.7 * area_px:
            self._places[index] = parts[0][0]  # it has moved
        lab = _lab(pixels, gain)
        contrast = np.abs(pixels.reshape(-1, 3) - ground).max(axis=1)
        words = flags.join(
            *(word for item, _ in parts for word in item.flags if word in ("edge", "doubtful", "unfamiliar")),
            "clump" if any(len(slots) > 1 for _, slots in parts) else "",
            "faint" if masks.quantile(contrast, 0.1) < _FAINT else "",
            "grown" if ratio > _GROWN else "",
        )
        change = float(ciede2000(np.array(self.first["labs"][index]), lab))
        row: Row = {"area_ratio": round(ratio, 5), "area_px": round(area_px), "delta_e": round(change, 2)}
        return row | dict(zip(("lab_l", "lab_a", "lab_b"), lab.round(2).tolist(), strict=True)) | {"flags": words}

    def _total(self, slices: list[Row]) -> Row:
        """Over the slices that were found, so that a lost one does not pass for shrinkage."""
        assert self.first is not None
        found = [(row, area) for row, area in zip(slices, self.first["areas"], strict=True) if "area_ratio" in row]
        total: Row = {"flags": flags.join(*(row["flags"] for row in slices)), "slices": len(found)}
        for name in ("area_ratio", "delta_e", "lab_l", "lab_a", "lab_b") if found else ():
            mean = np.average([float(row[name] or 0) for row, _ in found], weights=[area for _, area in found])
            total[name] = round(float(mean), 5 if name == "area_ratio" else 2)
        return total | ({"area_px": sum(int(row["area_px"] or 0) for row, _ in found)} if found else {})


def _lies_on(item: Item, place: Item) -> bool:
    return masks.shared_px(place, item) > 0.4 * min(place.area_px, item.area_px)


def _px_size(scene: Scene) -> float:
    """With a marker in view, a camera that moves changes no ratio."""
    return scene.scale.mm_per_px**2 if scene.scale else 1.0


def _pixels(scene: Scene, items: list[Item]) -> Array:
    pixels = np.concatenate([colour.pixels_of(scene.picture, item) for item in items])
    return pixels if scene.matrix is None else colour_card.corrected(pixels, scene.matrix)


def _ground(scene: Scene) -> Array:
    """The background's colour: the mean of its middle half, which has finer steps than a median."""
    stride = max(1, max(scene.picture.shape[:2]) // 100)
    sample, taken = scene.picture[::stride, ::stride], np.zeros(scene.picture[::stride, ::stride].shape[:2], np.uint8)
    for item in scene.items:
        cv2.fillPoly(taken, [item.outline // stride], 1)
    values = np.sort(sample[taken == 0] if not taken.all() else sample[0], axis=0)
    return np.asarray(values[len(values) // 4 : len(values) - len(values) // 4].mean(axis=0))


def _gain(first: list[float], ground: Array) -> float:
    """That undoes a drift of the light. A black or a washed-out background does not show one."""
    levels = float(np.mean(first)), float(ground.mean())
    return levels[0] / levels[1] if min(levels) >= 20 and max(levels) <= 245 else 1.0


def _lab(pixels: Array, gain: float) -> Array:
    """The median, which glints and bubbles don't move."""
    return np.asarray(np.median(colour.to_lab(cv2.convertScaleAbs(pixels, alpha=gain).reshape(-1, 3)), axis=0), float)
