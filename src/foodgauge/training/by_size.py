"""Whether size alone tells a mass, so that slow measurements of the surface can be spared."""

import numpy as np
from scipy import stats

from foodgauge.batch.process import Outcome
from foodgauge.core import flags
from foodgauge.core.types import Array
from foodgauge.vision.features.shape import column

LITTLE_LEFT = 0.05
"""Where only this share of a number's variance is unexplained, slow ways to explain it are not tried."""
_LEAST_ITEMS, _MOST_SCATTER = 20, 0.08
"""The scatter is a share of the value. Over a wide range of sizes, a large one would be little of the variance."""
_SIZES = ("area", "body_area", "body_length", "body_volume")
_COLOURS = ("lab_l", "lab_a", "lab_b", "lab_l_sd", "lab_a_sd", "lab_b_sd")


def area_tells(looks: list[Outcome], scaled: bool) -> bool:
    """Whether a power law on the area comes near the values of enough clear items."""
    values, inputs = _logarithms(looks, scaled)
    if len(values) < _LEAST_ITEMS:
        return False
    return bool(_variance_left(values, inputs[:, :1]) < min(LITTLE_LEFT * values.var(), _MOST_SCATTER**2))


def colour_adds(looks: list[Outcome], scaled: bool) -> bool:
    """Whether colour explains more of what the sizes leave than chance would, by an F-test at the 5% level."""
    values, inputs = _logarithms(looks, scaled)
    by_size, by_both = _variance_left(values, inputs[:, : len(_SIZES)]), _variance_left(values, inputs)
    freedom = len(values) - inputs.shape[1] - 1
    return bool((by_size - by_both) / len(_COLOURS) > stats.f.isf(0.05, len(_COLOURS), freedom) * by_both / freedom)


def _logarithms(looks: list[Outcome], scaled: bool) -> tuple[Array, Array]:
    """Those of the clear items' values, and of their `_SIZES` beside their plain `_COLOURS`."""
    names = [*(column(name, "mm" if scaled else "px") for name in _SIZES), *_COLOURS]
    rows = [
        [record.entry.label, *map(record.values.get, names)]
        for look in looks
        for record in look.records
        if record.is_labelled and record.entry and not flags.in_doubt(record.values["flags"])
    ]
    table = np.array([row for row in rows if all(isinstance(cell, int | float) for cell in row)], float)
    sizes, colours = np.split(table.reshape(-1, 1 + len(names)), [1 + len(_SIZES)], axis=1)
    is_positive = (sizes > 0).all(axis=1)
    logarithms = np.log(sizes[is_positive])
    return logarithms[:, 0], np.hstack([logarithms[:, 1:], colours[is_positive]])


def _variance_left(values: Array, inputs: Array) -> float:
    terms = np.column_stack([np.ones(len(values)), inputs])
    return float(np.var(values - terms @ np.linalg.lstsq(terms, values)[0]))
