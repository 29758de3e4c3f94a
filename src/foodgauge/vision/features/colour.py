"""An item's mean colour and its spread."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.stats.cielab import INDICES, ciede2000, delta_e_ab, indices_of
from foodgauge.vision.colour import lab32
from foodgauge.vision.features.family import Family, ItemImage, Values

COLUMNS = (
    "lab_l", "lab_a", "lab_b", "lab_l_sd", "lab_a_sd", "lab_b_sd",
    "chroma", "lab_hue_deg", "hue_deg", "delta_e_spread",
)  # fmt: skip
_SAMPLE = 8000
"""The mean of so many pixels is good to about a tenth of a CIELAB unit."""


def measure_colours(images: Sequence[ItemImage]) -> list[Values]:
    """The values of `COLUMNS` and `INDICES`, and the differences from the recipe's reference colour where it has one.

    The mean hue is circular, so that 359 and 1 degrees give 0, and is weighted by each pixel's chroma.
    """
    moments, hues, samples = map(list, zip(*(_summed_up(image.sample(_SAMPLE)) for image in images), strict=True))
    means, spreads = np.array(moments)[..., 0].swapaxes(0, 1)
    counts = np.array([len(sample) for sample in samples])
    centres, colours = means.T.astype(np.float32).repeat(counts, axis=1), np.concatenate(samples).T.copy()
    spread = np.add.reduceat(ciede2000(centres.T, colours.T), counts.cumsum() - counts, dtype=float) / counts
    ab = means[:, 1] + 1j * means[:, 2]
    values = [*means.T, *spreads.T, np.abs(ab), _direction_deg(ab), _direction_deg(np.array(hues)), spread]
    columns = dict(zip(COLUMNS, values, strict=True)) | indices_of(means)
    if reference := images[0].recipe.reference_lab:
        columns["delta_e_ab"] = delta_e_ab(means, np.array(reference))
        columns["delta_e"] = ciede2000(means, np.array(reference))
    table = np.column_stack(list(columns.values()))
    return [dict(zip(columns, row, strict=True)) for row in np.where(np.isnan(table), None, table).tolist()]  # type: ignore[call-overload]


def _summed_up(pixels: Array) -> tuple[Sequence[Array], complex, Array]:
    """The mean and standard deviation in CIELAB, the sum of the hues as vectors, and a thousand of the colours."""
    lab = lab32(pixels[None])
    hue_deg, saturation, value = cv2.split(cv2.cvtColor(pixels[None].astype(np.float32), cv2.COLOR_RGB2HSV))
    hues, weights = hue_deg[0] * (math.pi / 180), (saturation * value)[0]
    hue = complex(weights @ np.cos(hues), weights @ np.sin(hues))
    return cv2.meanStdDev(lab), hue, lab[0, :: len(pixels) // 1000 | 1]


def _direction_deg(points: Array) -> Array:
    """Of complex numbers. A grey has no hue."""
    return np.where(np.abs(points) > 1e-4, np.angle(points, deg=True).round(3) % 360, np.nan)


FAMILY = Family(
    description="CIELAB means and spreads",
    reads="colours",
    columns=lambda recipe, unit: (*COLUMNS, *(("delta_e", "delta_e_ab") if recipe.reference_lab else ()), *INDICES),
    measure=measure_colours,
    angles=("hue_deg", "lab_hue_deg"),
    derived=("delta_e_ab", *INDICES),
)
