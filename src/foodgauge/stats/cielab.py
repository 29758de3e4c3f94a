"""Differences of CIELAB colours, and the indices that food papers report."""

import math

import numpy as np

from foodgauge.core.types import Array

INDICES = ("browning_index", "whiteness_index", "yellowness_index")


def ciede2000(first: Array, second: Array) -> Array:
    """The CIEDE2000 difference of CIELAB values, along the last axis, with kL = kC = kH = 1."""
    (l1, a1, b1), (l2, a2, b2) = np.moveaxis(first, -1, 0), np.moveaxis(second, -1, 0)
    stretch = 1.5 - 0.5 * _saturating((np.sqrt(a1 * a1 + b1 * b1) + np.sqrt(a2 * a2 + b2 * b2)) / 2)
    (c1, h1), (c2, h2) = _polar(stretch * a1, b1), _polar(stretch * a2, b2)
    wrap = np.where(np.abs(h2 - h1) > math.pi + 1e-11, np.copysign(math.pi, h2 - h1), 0)
    turn, hue = h2 - h1 - 2 * wrap, (h1 + h2) / 2 + np.abs(wrap)
    hue = np.where(c1 * c2 == 0, h1 + h2, np.where(hue < math.tau, hue, hue - math.tau))
    chroma, from_mid = (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2

    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    t = 1 + sum(weight * np.cos(times * hue + math.radians(shift)) for weight, times, shift in waves)
    d_l = (l2 - l1) / (1 + 0.015 * from_mid / np.sqrt(20 + from_mid))
    d_c = (c2 - c1) / (1 + 0.045 * chroma)
    d_h = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / (1 + 0.015 * chroma * t)
    from_blue = np.minimum(((hue - math.radians(275)) / math.radians(25)) ** 2, 50)  # Tinier floats would be slow.
    rotation = -2 * _saturating(chroma) * np.sin(math.radians(60) * np.exp(-from_blue))
    return np.asarray(np.sqrt(d_l**2 + d_c**2 + d_h**2 + rotation * d_c * d_h))


def _polar(a: Array, b: Array) -> tuple[Array, Array]:
    """The chroma, and the hue from 0 to 2 pi."""
    hue = np.arctan2(b, a)
    return np.sqrt(a * a + b * b), np.where(hue < 0, hue + math.tau, hue)


def _saturating(chroma: Array) -> Array:
    cube = chroma * chroma * chroma
    seventh = cube * cube * chroma
    return np.asarray(np.sqrt(seventh / (seventh + 25.0**7)))


def delta_e_ab(first: Array, second: Array) -> Array:
    """The CIE 1976 difference of CIELAB values, along the last axis."""
    return np.asarray(np.linalg.norm(np.subtract(first, second), axis=-1))


def indices_of(lab: Array) -> dict[str, Array]:
    """The indices that food papers report, of CIELAB values along the last axis. `docs/columns.md` has their sources.

    The browning index is NaN for a colour so dark and yellow that its formula has no meaning.

    >>> {name: round(float(value), 1) for name, value in indices_of(np.array([60.0, 0.0, 30.0])).items()}
    {'browning_index': 66.4, 'whiteness_index': 50.0, 'yellowness_index': 71.4}
    """
    lightness, a, b = np.moveaxis(lab, -1, 0)
    total = 5.645 * lightness + a - 3.012 * b
    x = (a + 1.75 * lightness) / np.where(total > 0, total, np.nan)
    return {
        "browning_index": 100 * (x - 0.31) / 0.17,
        "whiteness_index": 100 - delta_e_ab(lab, np.array([100, 0, 0])),
        "yellowness_index": 142.86 * b / np.where(lightness > 0, lightness, np.nan),
    }
