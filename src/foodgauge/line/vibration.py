"""Read accelerometer logs, in m/s² and on an even grid of time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foodgauge.core.assumptions import tell
from foodgauge.core.errors import InputError, choices, counted
from foodgauge.core.types import Array
from foodgauge.files.names import key
from foodgauge.files.sheets import Sheet, read_sheets
from foodgauge.files.times import read_seconds, time_column
from foodgauge.report.vibration import VibrationLog
from foodgauge.stats import vibration as formulas

_UNITS = {"m/s2": 1.0, "g": 9.80665, "mg": 9.80665e-3}
_UNIT_ENDINGS = {"_m_s2": "m/s2", "_m_s_2": "m/s2", "_ms2": "m/s2", "_g": "g", "_mg": "mg", "": ""}
_LEAST_ROWS = 8


def read_vibration_logs(
    paths: Sequence[Path], names: Sequence[str], time: str | None, rate: float | None, unit: str | None
) -> list[VibrationLog]:
    """One log for each sheet. The arguments are those of the verb `vibration`."""
    if len(names) != 3:
        raise InputError("--columns names the three axes, such as ax,ay,az.")
    if rate is not None and not 0 < rate < 1e7:
        raise InputError(f"--rate is in samples a second, such as 1000, not {rate:g}.")
    if unit is not None and (unit := unit.lower().replace("²", "2").replace("^", "")) not in _UNITS:
        raise InputError(f"--unit: there is no unit '{unit}'. {choices(unit, _UNITS)}")
    sheets = [sheet for path in paths for sheet in read_sheets(path, lambda name: _unit_if(name, names[0]) is not None)]
    logs = [_log_of(sheet, names, time, rate, unit) for sheet in sheets]
    if len({sheet.path.name for sheet in sheets}) == len(sheets):
        logs = [replace(record, name=sheet.path.name) for record, sheet in zip(logs, sheets, strict=True)]
    return logs


def _unit_if(column: str, name: str) -> str | None:
    """The unit that a column's name adds to `name`, as in `ax (g)`. None for another column."""
    return next((unit for ending, unit in _UNIT_ENDINGS.items() if key(column) == key(name) + ending), None)


def _log_of(sheet: Sheet, names: Sequence[str], time: str | None, rate: float | None, unit: str | None) -> VibrationLog:
    axes, is_named = [], False
    for name in names:
        column = sheet.find(name) or next((header for header in sheet.cells if _unit_if(header, name)), None)
        if column is None:
            raise InputError(
                f"{sheet.name} has no column '{name}'. Name the axes with --columns. {choices(name, sheet.cells)}"
            )
        title = key(sheet.title(column))
        named = next(unit_name for ending, unit_name in _UNIT_ENDINGS.items() if title.endswith(ending))
        if column in sheet.units and not (unit or named):
            raise InputError(f"{sheet.name}: '{column}' is in {sheet.units[column]}, which is unknown. Give --unit.")
        if unit and named not in ("", unit):
            sheet.assume(f"'{column}' is in {unit}, as --unit says, though the sheet says {named}.")
        if not unit:
            sheet.assume(
                f"The accelerations are in {named}." if named else "The accelerations are in m/s2, as no unit is given."
            )
        is_named |= bool(unit or named)
        axes.append(np.array(sheet.numbers(column), float) * _UNITS[unit or named or "m/s2"])
    values = np.column_stack(axes)
    seconds = np.arange(len(values)) / rate if rate else _seconds(sheet, time)
    usable = np.isfinite(values).all(axis=1) & np.isfinite(seconds)
    if usable.sum() < _LEAST_ROWS:
        raise InputError(f"{sheet.name} has only {counted(int(usable.sum()), 'complete row')}. Give a longer log.")
    if not usable.all():
        sheet.assume(f"Left out, with an empty cell: {counted(int((~usable).sum()), 'row')}.")
    values, seconds = values[usable], seconds[usable]
    gravity = float(np.linalg.norm(values.mean(axis=0)))
    if not is_named and (0.9 < gravity < 1.1 or gravity > 100):
        seems = "g" if gravity < 2 else "mg, or in a sensor's counts"
        raise InputError(
            f"{sheet.name}: gravity reads about {gravity:.0f}, so the log seems to be in {seems}."
            " Give --unit g, mg or m/s2."
        )
    if seconds[0] > seconds[-1]:
        values, seconds = values[::-1], seconds[::-1]
    steps = np.diff(seconds)
    if (steps < 0).any() or not steps.any():
        place = sheet.place(int(np.flatnonzero(usable)[1 + steps.argmin()]))
        raise InputError(f"{place}: the time does not go forward. Split the log there, or give --rate.")

    # Stamps may be rounded to less than a step, and a log may have gaps.
    regular = steps[steps <= 2.5 * np.median(steps[steps > 0])]
    rate, even = rate or 1 / regular.mean(), values
    if len(regular) < len(steps) and steps.all() and (seconds[-1] - seconds[0]) * rate < 3 * len(values):
        sheet.assume("For the spectrum, the gaps in time were filled by straight lines.")
        grid = np.arange(seconds[0], seconds[-1], 1 / rate)
        even = np.column_stack([np.interp(grid, seconds, axis) for axis in values.T])
    frequencies, density = formulas.spectrum(even, rate)
    return VibrationLog(
        sheet.name, seconds - seconds[0], values, float(rate), frequencies, density, tell(sheet.assumptions)
    )


def _seconds(sheet: Sheet, time: str | None) -> Array:
    if not (column := time or time_column(sheet)):
        raise InputError(f"{sheet.name} has no column of time. Name it with --time, or give --rate in Hz.")
    values, kind = read_seconds(sheet, column)
    steps = np.abs(np.diff(values[np.isfinite(values)]))
    if not kind and len(steps) and np.median(steps) >= 1:
        raise InputError(
            f"{sheet.name}: '{column}' steps by {np.median(steps):g}, and names no unit."
            " Call it time_ms, or give --rate."
        )
    return values
