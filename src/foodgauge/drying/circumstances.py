"""What a sheet says of a drying run beside its curve: its masses in grams, its power, and how its pieces shrink."""

import re

import numpy as np

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array
from foodgauge.drying.moisture_ratio import Layout, given, mass_unit
from foodgauge.files.names import converted, key, quantity_of
from foodgauge.files.numbers import reads_as_number
from foodgauge.files.sheets import Sheet

DUTY = "power_pct"
_SWOLLEN = 1.2


def masses_g(
    sheet: Sheet, column: str, net: Array, moisture_db: Array | None, layout: Layout
) -> tuple[float | None, float | None]:
    """The mass at the start, and the water that was lost. `net` is the column's values, less any tare."""
    if layout.mass:
        unit = mass_unit(sheet, column)
        if not unit and layout.power_w is None:
            return None, None
        if not unit:
            sheet.assume(f"'{column}' is in grams.")
        return converted(net[0], unit or "g", "g"), converted(net[0] - net[-1], unit or "g", "g")
    initial_g = given(sheet, layout.initial_mass_g, "initial-mass-g", "g")
    if initial_g is not None and initial_g <= 0:
        raise InputError("--initial-mass-g must be above zero.")
    if initial_g and moisture_db is not None:
        return initial_g, float(initial_g * (moisture_db[0] - moisture_db[-1]) / (1 + moisture_db[0]))
    if initial_g is None and sheet.find("mass_quality"):  # This is a dryer's own run, whose mass is net.
        weighed = [mass for mass in sheet.numbers("mass_g") if mass is not None]
        return (weighed[0], weighed[0] - weighed[-1]) if weighed else (None, None)
    return initial_g, None


def power_column(sheet: Sheet) -> str | None:
    """The column that evidently holds the power, where this run has some."""
    for column in sheet.cells:
        is_power = re.fullmatch(r"(\w+_)?power_k?w", key(column)) and all(
            map(reads_as_number, filter(None, sheet.cells[column]))
        )
        if is_power and any(sheet.numbers(column)):
            sheet.assume(f"'{column}' is the power that dried the food. --power-w names another column.")
            return column
    return None


def mean_power_w(sheet: Sheet, time: Array, layout: Layout) -> float | None:
    """Over the run, where `time` has that of each of the sheet's rows. A number is full power, for a column of duty."""
    option = layout.power_w
    if option is None:
        return None
    if isinstance(option, str) and not reads_as_number(option):
        title = key(sheet.title(sheet.require(option)))
        if re.search(r"(^|_)(pct|%|kwh|wh)$", title):
            raise InputError(
                f"--power-w: '{option}' is not in W or kW. For a column {DUTY}, give the watts at full power."
            )
        watts = _mean_of(sheet, option, time) * (1000 if re.search(r"(^|_)kw$", title) else 1)
    else:
        watts = float(given(sheet, option, "power-w") or 0)
        if sheet.find(DUTY) and any(share is not None for share in sheet.numbers(DUTY)):
            sheet.assume(f"--power-w is full power, of which '{DUTY}' is the share that was on.")
            watts *= _mean_of(sheet, DUTY, time) / 100
    if not watts > 0:
        raise InputError(f"{sheet.place(0)}: the power of this run must be above zero. Check --power-w.")
    return watts


def _mean_of(sheet: Sheet, column: str, time: Array) -> float:
    """A value holds until the next is typed."""
    values = np.array(sheet.numbers(column), float)
    is_typed = np.isfinite(values + time)
    if not is_typed.any():
        raise InputError(f"{sheet.place(0)}: the column '{column}' is empty for this run, and --power-w needs it.")
    order = np.argsort(time[is_typed], kind="stable")
    edges = np.r_[np.nanmin(time), time[is_typed][order][1:], np.nanmax(time)]
    return float(np.average(values[is_typed][order], weights=np.diff(edges)))


def size_ratios(sheet: Sheet, time: Array, wanted: Array, layout: Layout) -> Array | None:
    """The thickness or diameter over its first value, at the `wanted` times. `time` is of the sheet's rows."""
    column = layout.shrinkage
    if column is None and layout.size_mm is not None:
        is_column = isinstance(layout.size_mm, str) and not reads_as_number(layout.size_mm)
        names = [str(layout.size_mm)] if is_column else []
        column = next(
            (n for n in [*names, "area_ratio"] if sheet.find(n) and len(set(sheet.numbers(n)) - {None}) > 1), None
        )
    if column is None:
        return None
    values, title = np.array(sheet.numbers(sheet.require(column)), float), sheet.title(sheet.require(column))
    rows = np.flatnonzero(np.isfinite(values + time))
    rows = rows[np.argsort(time[rows], kind="stable")]
    if len(rows) < 2 or values[rows].min() <= 0 or values[rows].max() > _SWOLLEN * values[rows[0]]:
        raise InputError(
            f"{sheet.place(0)}: '{column}' must be a size that falls, such as a thickness or an area ratio, with two"
            " values or more in each run. Check --shrinkage."
        )
    quantity = quantity_of(sheet.unit(sheet.require(column)))
    kind = next((word for word in ("volume", "area") if word == quantity or word in key(title).split("_")), "")
    if kind:
        root = "cube" if kind == "volume" else "square"
        sheet.assume(
            f"The pieces shrink alike in all directions, so their thickness goes as the {root} root of '{column}'."
        )
    else:
        sheet.assume(f"'{column}' is the thickness or diameter as it shrinks.")
    ratios = (values[rows] / values[rows[0]]) ** (1 / {"volume": 3, "area": 2, "": 1}[kind])
    return np.asarray(np.interp(wanted, time[rows], ratios))
