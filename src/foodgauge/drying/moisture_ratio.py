"""From a sheet's mass, moisture or ratio to the moisture ratio: which basis it has, and where it levels off."""

import re
from dataclasses import dataclass

import numpy as np

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array
from foodgauge.drying.kinetics import fitted_level
from foodgauge.files.names import key, quantity_of
from foodgauge.files.numbers import parse_numbers, reads_as_number
from foodgauge.files.sheets import Sheet

_WET, _DRY = (
    r"(^|_)(wb|w_b|wet|wetbasis|mcwb|mwb|xwb)(_|$)",
    r"(^|_)(db|d_b|dry|drybasis|dm|mcdb|mdb|xdb|g_g|kg_kg)(_|$)",
)
_STEADY_C = 5
_MOST_DB = 30.0
"""No food holds more grams of water than this in a gram of dry matter."""
_LEAST_LEVEL = 0.01
"""Of the first value. A lower level changes no figure by more than its uncertainty."""
_FLAT = 0.02
_NEAR_LEVEL, _RATIO_NEAR_LEVEL = 0.15, 0.05
"""A curve shows its level when at most this share of its fall is left. A ratio may have had one taken off."""

Given = float | str | None
"""A number, or the column that has it for each run."""


@dataclass(frozen=True)
class Layout:
    """The options of `kinetics` that say what a sheet holds."""

    time: str | None = None
    ratio: str | None = None
    mass: str | None = None
    moisture_db: str | None = None
    moisture_wb: str | None = None
    group: str | None = None
    by: str | None = None
    time_unit: str | None = None
    tare: Given = None
    dry_mass: Given = None
    initial_moisture_db: Given = None
    equilibrium: Given = None
    """A moisture on a dry basis, a ratio for `ratio`, or `fit`."""
    size_mm: Given = None
    shrinkage: str | None = None
    temperature: Given = None
    power_w: Given = None
    initial_mass_g: Given = None
    tab: str | None = None


def given(sheet: Sheet, value: Given, option: str, unit: str = "", mean: bool = False) -> float | None:
    """A number as it is. A column is converted to `unit`, where it has another."""
    if value is None or not isinstance(value, str):
        return value
    if reads_as_number(value):
        return parse_numbers([value], "," if "," in value else ".")[0]
    if not (values := [number for number in sheet.numbers(value, unit) if number is not None]):
        raise InputError(f"{sheet.place(0)}: the column '{value}' is empty for this run, and --{option} needs it.")
    if not mean and len(set(values)) > 1:
        sheet.assume(f"'{value}' changes within a run, and --{option} is its first value.")
    if mean and max(values) - min(values) > _STEADY_C:
        sheet.assume(
            f"'{value}' changes by more than {_STEADY_C} °C within a run, and --{option} is the mean of the run's rows."
            " An activation energy needs runs at steady temperatures."
        )
    return float(np.mean(values)) if mean else values[0]


def on_dry_basis(sheet: Sheet, column: str, values: Array, layout: Layout, place: str) -> Array:
    """A moisture on a dry basis. A mass loses its tare, and a ratio becomes a share."""
    title, is_percent = key(sheet.title(column)), _is_percent(sheet, column)
    says_wet, says_dry = re.search(_WET, title), re.search(_DRY, title)
    if layout.mass:
        return values - (given(sheet, layout.tare, "tare", mass_unit(sheet, column)) or 0)
    if not (layout.moisture_db or layout.moisture_wb):
        if says_wet or says_dry:
            option = "--moisture-wb" if says_wet else "--moisture-db"
            raise InputError(f"{place}: by its name this is a moisture, and no ratio. Give it with {option}.")
        if 50 < values[0] < 110:
            sheet.assume(f"'{column}' is a moisture ratio in percent.")
            return values / 100
        return values
    if (
        layout.moisture_db
        and not (says_wet or says_dry)
        and values.max() < 100
        and (is_percent or values[0] > _MOST_DB)
    ):
        raise InputError(
            f"{place}: {values[0]:g} is a percentage, which may be of the wet mass or of the dry. For the wet, give the"
            " column with --moisture-wb. For the dry, end its name in _db."
        )
    if layout.moisture_wb and says_dry and not says_wet:
        raise InputError(f"{place}: by its name this is on a dry basis. Give it with --moisture-db.")
    if layout.moisture_db and (says_dry or not says_wet):
        return values
    return _from_wet_basis(sheet, column, values, place)


def _is_percent(sheet: Sheet, column: str) -> bool:
    return bool(re.search(r"(^|_)(%|pct|percent)(_|$)", key(sheet.title(column))))


def _from_wet_basis(sheet: Sheet, column: str, values: Array, place: str) -> Array:
    whole = 100 if _is_percent(sheet, column) or values.max() > 1 else 1
    if values.max() >= whole or values.min() < 0:
        raise InputError(f"{place}: a moisture on a wet basis lies from 0 to below 100%. Check the column.")
    if whole == 100 and values.max() < 1:
        raise InputError(f"{place}: {values[0]:g} could be {values[0]:g}% or {100 * values[0]:g}%. Type it in percent.")
    sheet.assume(f"'{column}' is on a wet basis, {'in percent' if whole == 100 else 'as a share'}, and was converted.")
    return np.asarray(values / (whole - values))


def moisture_ratio(
    sheet: Sheet, column: str, time: Array, values: Array, layout: Layout, place: str
) -> tuple[Array, Array | None, str]:
    """(x - xe) / (x0 - xe), for a net mass, a moisture or a ratio.

    With it come the moisture in g/g where that is known, and a note on the equilibrium unless it is given.
    """
    must_fit = str(layout.equilibrium).strip().lower() == "fit"
    level = (
        None if must_fit else _moisture(sheet, layout.equilibrium, "equilibrium", column if layout.moisture_db else "")
    )
    what = "moisture (dry basis)" if layout.mass or layout.moisture_db or layout.moisture_wb else "ratio"
    if layout.mass:
        unit = mass_unit(sheet, column)
        initial = _moisture(sheet, layout.initial_moisture_db, "initial-moisture-db", "")
        dry = given(sheet, layout.dry_mass, "dry-mass", unit) or (values[0] / (1 + initial) if initial else None)
        if values.min() <= 0 or (dry and not 0 < dry < min(1.05 * values.min(), values[0])):
            raise InputError(
                f"{place}: the net mass falls to {values.min():g}, below the dry mass or zero."
                " Check those and the tare."
            )
        if not dry and level is not None:
            raise InputError("--equilibrium is a moisture, which needs --dry-mass or --initial-moisture-db.")
        values, what, must_fit = (values / dry - 1, what, must_fit) if dry else (values, "mass", True)
    first, note = 1.0 if what == "ratio" else values[0], ""
    if level is None:
        level = _level(time, values, 1 if must_fit else _RATIO_NEAR_LEVEL if what == "ratio" else _NEAR_LEVEL)
        if level:
            note = f"The equilibrium {what} was fitted: {level:.4g}."
        elif must_fit or what != "ratio":
            note = f"The curve does not level off above 0, so the equilibrium {what} is taken as 0."
    if not 0 <= level < first:
        raise InputError(f"--equilibrium must lie from 0 to below the first {what}, {first:.4g}.")
    is_percent = layout.moisture_db and _is_percent(sheet, column) and not re.search(_WET, key(sheet.title(column)))
    is_percent = is_percent or (layout.moisture_db and values[0] > _MOST_DB)
    moisture_db = values / (100 if is_percent else 1) if what.startswith("moisture") else None
    return np.asarray((values - level) / (first - level)), moisture_db, note


def mass_unit(sheet: Sheet, column: str) -> str:
    return sheet.unit(column) if quantity_of(sheet.unit(column)) == "mass" else ""


def _moisture(sheet: Sheet, value: Given, option: str, like: str) -> float | None:
    """On a dry basis: as a share, or in percent where the column `like` is."""
    number = given(sheet, value, option)
    if number is None or not isinstance(value, str) or reads_as_number(value):
        if number and not like and number > _MOST_DB:
            raise InputError(f"--{option} is in grams of water for a gram of dry matter, and {number:g} is too many.")
        return number
    column = sheet.require(value)
    if re.search(_WET, key(sheet.title(column))):
        number = float(_from_wet_basis(sheet, column, np.array([number]), sheet.place(0))[0])
    elif _is_percent(sheet, column):
        number /= 100
    return 100 * number if like and _is_percent(sheet, like) and not re.search(_WET, key(sheet.title(like))) else number


def _level(time: Array, values: Array, near: float) -> float:
    """The level that the curve falls toward, if no more than the share `near` of its fall is left. Else zero."""
    last = float(np.median(values[-max(len(values) // 20, 1) :]))
    if len(time) < 5 or (near < 1 and last < _LEAST_LEVEL * values[0]):
        return 0.0
    level, error = fitted_level(time, values)
    is_shown = level > max(2 * error, _LEAST_LEVEL * values[0]) and last - level < near * (values[0] - level)
    # A pause at a high moisture, as when a leaf closes its pores, counts only if the run's last third is flat.
    if level > values[0] / 2 and np.interp(2 / 3 * time[-1], time, values) - last > _FLAT * (values[0] - last):
        is_shown = False
    return min(max(level, 0.0), last) if is_shown or near == 1 else 0.0
