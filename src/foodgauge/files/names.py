"""Names and values as people type them, and the unit that a column's name ends in."""

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from glob import glob

from foodgauge.core.types import Cell

IMAGE_NAMES = ("image", "photo", "picture", "file", "filename", "file_name", "image_name", "image_file", "path")
"""What people call the column of photos."""
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0}
_QUANTITIES = {
    "mass": {"mg": 1e-3, "g": 1.0, "kg": 1e3, "t": 1e6, "lb": 453.59237, "oz": 28.349523125},
    "length": {"um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3, "in": 25.4},
    "area": {"mm2": 1.0, "cm2": 100.0, "m2": 1e6},
    "volume": {"mm3": 1e-3, "cm3": 1.0, "ml": 1.0, "cl": 10.0, "l": 1e3},
    "time": SECONDS,
    "share": {"pct": 0.01, "ratio": 1.0},
    "temperature": {"c": 1.0, "k": 1.0, "f": 5 / 9},
}
"""The size of each unit, in one unit of its quantity."""
_ZERO_CELSIUS = {"k": 273.15, "f": 32.0}
_QUANTITY_OF = {unit: quantity for quantity, units in _QUANTITIES.items() for unit in units}
_SPELLINGS = {
    "gr": "g", "gram": "g", "grams": "g", "kgs": "kg", "lbs": "lb", "μm": "um", "inch": "in", "inches": "in",
    "%": "pct", "percent": "pct", "fraction": "ratio", "degc": "c", "degf": "f", "μs": "us", "micros": "us",
    "millis": "ms", "msec": "ms", "milliseconds": "ms", "sec": "s", "secs": "s", "seconds": "s", "mins": "min",
    "minute": "min", "minutes": "min", "hr": "h", "hrs": "h", "hour": "h", "hours": "h", "day": "d", "days": "d",
}  # fmt: skip
_SHOWN = {unit: unit for unit in ("g", "kg", "mg", "mm", "cm", "ml", "h")} | {"hours": "h", "pct": "points"}


def key(name: str) -> str:
    """A column's name without case, spaces and brackets.

    >>> key(" Mass (g) ") == key("mass_g")
    True
    """
    return "_".join(re.findall(r"[^\W_]+|[%*#]", unicodedata.normalize("NFKC", name).casefold()))


def folded(text: str) -> str:
    """A value without case and spare spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A key that sorts `img2` before `img10`."""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold().strip())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def matches(name: str) -> list[str]:
    """The paths that a name stands for. Windows shells pass `*.jpg` on as it is."""
    return [name] if os.path.exists(name) else sorted(glob(name), key=natural_order)  # noqa: PTH110, PTH207


def words_of(option: str | Sequence[object] | None) -> tuple[str, ...]:
    """An option's values, from a list or from text with commas."""
    words = option.split(",") if isinstance(option, str) else option or ()
    return tuple(word for value in words if (word := str(value).strip()))


def joined(option: str | Sequence[str] | None) -> str | None:
    """Some columns as the command line gives them, though Python gave a list."""
    return option if option is None or isinstance(option, str) else ",".join(option)


def text_of(cell: Cell) -> str:
    """A cell as Excel shows it: `7`, not `7.0`."""
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def unit_of(name: str) -> str:
    """The unit to print after an error of the column `name`, or nothing."""
    return _SHOWN.get(key(name).rpartition("_")[2], "")


@lru_cache(4096)
def split_unit(name: str) -> tuple[str, str]:
    """A name without its unit, and that unit. One that is part of a quotient, as in g/l, does not count.

    >>> split_unit("Mass (lbs)"), split_unit("Rot, %"), split_unit("sugar (g/l)"), split_unit("grade")
    (('mass', 'lb'), ('rot', 'pct'), ('sugar_g_l', ''), ('grade', ''))
    """
    stem, _, word = key(name).rpartition("_")
    unit, before = _SPELLINGS.get(word, word), stem.rpartition("_")
    is_quotient = before[2] == "per" or (before[0] and before[2] != "in" and before[2] in _QUANTITY_OF)
    if unit not in _QUANTITY_OF or is_quotient:
        return key(name), ""
    return stem.removesuffix("_in"), unit


def quantity_of(unit: str) -> str:
    """`mass` for `kg`, and nothing for what is no unit."""
    return _QUANTITY_OF.get(unit, "")


def same_stem(name: str, other: str) -> bool:
    return split_unit(name)[0] == split_unit(other)[0]


def can_stand_for(unit: str, name: str) -> bool:
    """Whether values in `unit` convert to that of `name`. A moisture in percent is no moisture ratio."""
    wanted = split_unit(name)[1]
    return bool(wanted) and quantity_of(unit) == quantity_of(wanted) and "ratio" not in (unit, wanted)


def converted(value: float, unit: str, to: str) -> float:
    """Between two units of one quantity.

    >>> converted(0.25, "kg", "g"), converted(140, "f", "c")
    (250.0, 60.0)
    """
    sizes = _QUANTITIES[quantity_of(unit)]
    return float(f"{(value - _ZERO_CELSIUS.get(unit, 0)) * sizes[unit] / sizes[to] + _ZERO_CELSIUS.get(to, 0):.12g}")
