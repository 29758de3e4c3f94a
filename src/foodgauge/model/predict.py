"""Predict for rows of measurements, and flag what the model can't vouch for."""

import math
from collections.abc import Sequence

import numpy as np

from foodgauge.core import flags
from foodgauge.core.types import Array, Row
from foodgauge.model.card import Card, Input
from foodgauge.model.file import ModelFile

_LIGHT_MARGIN = np.array([8.0, 5.0, 5.0])
"""How far the background may lie beyond the training photos', in L*, a* and b*."""


def predictions(model: ModelFile, inputs: Sequence[Sequence[float | None]]) -> list[Row]:
    """For each row of the card's inputs: the output columns and `flags`."""
    card = model.card
    x = np.array(inputs, float).reshape(len(inputs), len(card.inputs))
    complete = np.isfinite(x).all(axis=1)
    rows: list[Row] = [{"flags": "missing_input"} for _ in inputs]
    if complete.any():
        outputs = model.run(x[complete])
        limits = np.array([valid_range(entry) for entry in card.inputs])
        outside = np.asarray(((x < limits[:, 0]) | (x > limits[:, 1])).any(axis=1))
        values = np.column_stack([outputs[name] for name in ("prediction", "low", "high")]).tolist()
        for index, numbers in zip(np.flatnonzero(complete), values, strict=True):
            rows[index] = {"flags": "out_of_range" if outside[index] else ""}
            rows[index].update((name, float(f"{v:.8g}")) for name, v in zip(card.output_columns, numbers, strict=True))
    return rows


def valid_range(entry: Input) -> tuple[float, float]:
    """The trained range and a margin: an eighth of its span for a size, on logarithms, and else a quarter."""
    if entry.is_size and entry.low > 0:
        margin = math.exp(max(math.log(entry.high / entry.low) / 8, 0.02))
        return entry.low / margin, entry.high * margin
    margin = max((entry.high - entry.low) / 4, 0.02 * max(abs(entry.low), abs(entry.high)))
    return entry.low - margin, entry.high + margin


def photo_flags(card: Card, is_other_size: bool, background_lab: Sequence[float] | None) -> str:
    """How a photo differs from the training photos in a way that matters to this model."""
    in_pixels = any(not entry.from_sheet and "_px" in entry.name for entry in card.inputs)
    return flags.join(in_pixels and is_other_size and "resolution", _is_other_light(card, background_lab) and "light")


def _is_other_light(card: Card, background_lab: Sequence[float] | None) -> bool:
    if background_lab is None or card.photos.background_lab is None:
        return False
    low, high = np.array(card.photos.background_lab)
    margin: Array = _LIGHT_MARGIN + (high - low) / 4
    return bool(((background_lab < low - margin) | (background_lab > high + margin)).any())
