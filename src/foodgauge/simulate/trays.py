"""The photos of two demos: rice of which some is broken, and apple slices that brown."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.files.photos import encode

MM_PER_PX = 0.1
NOTE = "Simulated: these photos were rendered. The figures say nothing about real food."
BROWNING_PER_DAY = {"control": 0.16, "ascorbate": 0.07, "alginate": 0.085}
RICE_LIMITS = f"""lot = "Simulated lot 1"
product = "Long-grain rice, simulated"
note = "{NOTE}"

[[limit]]
of = "broken_pct"
max = 15

[[limit]]
of = "length_mm_d50"
min = 6.5
"""
TRIAL_NAMES = "{treatment}/day{day}_{tray}"
TRIAL_DESIGN: dict[str, Any] = {"of": "browning_index", "by": ["treatment"], "unit": "tray", "time": "day", "limit": 50}
"""The options of `compare`."""
_MAT, _RICE, _FLESH, _BROWN = (30, 34, 42), (226, 222, 205), (236, 224, 176), (150, 98, 48)
_TURN = np.linspace(0, 2 * np.pi, 90)


def rice_lot(trays: int = 3) -> Iterator[tuple[str, bytes]]:
    """Named photos of rice, of which a twelfth is broken."""
    for number in range(1, trays + 1):
        yield f"tray{number}.jpg", encode(rice_photo(1 / 12, number)[0], ".jpg")


def storage_trial(trays: int = 4, days: tuple[int, ...] = (0, 1, 2, 4)) -> Iterator[tuple[str, bytes]]:
    """So many trays for each treatment, on each day. `TRIAL_NAMES` is the pattern of their names."""
    for seed, (treatment, tray) in enumerate(product(BROWNING_PER_DAY, range(1, trays + 1))):
        for day in days:
            yield f"{treatment}/day{day}_{tray}.jpg", encode(slices_photo(treatment, day, seed), ".jpg")


def rice_photo(broken_share: float, seed: int) -> tuple[Array, int]:
    """A picture of 140 grains of about 7 mm, and how many of them are broken."""
    rng, picture, broken = np.random.default_rng(seed), _mat(1440, 1040), 0
    for x in range(70, 1400, 100):
        for y in range(70, 1000, 100):
            half_length, half_width = rng.normal(35, 1.4), rng.normal(10.5, 0.5)
            kept = rng.uniform(0.35, 0.62) if rng.random() < broken_share else 1.0
            along = np.minimum(half_length * np.cos(_TURN), half_length * (2 * kept - 1))
            outline = (along - along.mean() + 1j * half_width * np.sin(_TURN)) * np.exp(1j * rng.uniform(0, 2 * np.pi))
            _paint(
                picture,
                outline + complex(x, y) + complex(*rng.uniform(-7, 7, 2)),
                np.multiply(_RICE, rng.uniform(0.9, 1.04)),
            )
            broken += kept < 1
    return _noisy(picture, rng), broken


def slices_photo(treatment: str, day: int, seed: int) -> Array:
    """One tray of six slices on some day. The same seed is the same tray, which browns at a pace of its own."""
    rng, picture = np.random.default_rng(seed), _mat(600, 400)
    pace, start = BROWNING_PER_DAY[treatment] * rng.lognormal(0, 0.1), rng.uniform(0, 0.05)
    for x in (110, 300, 490):
        for y in (105, 295):
            radii = rng.normal(70, 3) * (1 - 0.008 * day) * (1 + 0.03 * np.cos(2 * _TURN + rng.uniform(0, 6)))
            browned = 1 - np.exp(-start - pace * rng.lognormal(0, 0.15) * day)
            _paint(picture, complex(x, y) + radii * np.exp(1j * _TURN), _FLESH + browned * np.subtract(_BROWN, _FLESH))
    light = np.random.default_rng([seed, day])
    return _noisy(picture * light.normal(1, 0.006), light)


def _mat(width: int, height: int) -> Array:
    return np.full((height, width, 3), _MAT, np.uint8)


def _paint(picture: Array, outline: Array, colour: Array) -> None:
    """The outline is of complex numbers."""
    points = np.rint(8 * np.column_stack([outline.real, outline.imag])).astype(np.int32)
    cv2.fillPoly(picture, [points], colour.tolist(), cv2.LINE_AA, shift=3)


def _noisy(picture: Array, rng: np.random.Generator) -> Array:
    return np.asarray(np.clip(picture + rng.normal(0, 2, picture.shape), 0, 255), np.uint8)
