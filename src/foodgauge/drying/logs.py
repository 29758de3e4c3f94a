"""Drying curves from sheets as people keep them: runs below or beside each other, as mass, moisture or ratio."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from foodgauge.core.assumptions import tell
from foodgauge.core.errors import InputError, counted, listing
from foodgauge.core.types import Array
from foodgauge.drying.circumstances import DUTY, masses_g, mean_power_w, power_column, size_ratios
from foodgauge.drying.moisture_ratio import Layout, given, moisture_ratio, on_dry_basis
from foodgauge.files.names import SECONDS, folded, key, same_stem
from foodgauge.files.sheets import Sheet, read_sheets
from foodgauge.files.times import EXCEL_2000, read_times, time_column
from foodgauge.runs.store import SUFFIXES, Run

_LEAST_POINTS, _MOST_POINTS = 4, 2000
_MOST_RUNS = 200


@dataclass(frozen=True)
class DryingCurve:
    """One run's curve."""

    name: str
    time: Array
    unit: str
    ratio: Array
    size_mm: float | None
    temperature_c: float | None
    notes: list[str]
    assumptions: list[str]
    """Those about its sheet."""
    condition: str = ""
    """Runs of one condition are replicates."""
    moisture_db: Array | None = None
    size_ratio: Array | None = None
    """The thickness over its first value, at each time."""
    initial_mass_g: float | None = None
    water_g: float | None = None
    power_w: float | None = None
    """The mean over the run."""


def read_dryings(path: Path, layout: Layout, is_one_of_several: bool) -> Iterator[DryingCurve]:
    column = layout.ratio or layout.mass or layout.moisture_db or layout.moisture_wb or "moisture_ratio"
    is_run = path.suffix.lower() in SUFFIXES
    sheets = [_run_sheet(path)] if is_run else read_sheets(path, lambda name: same_stem(name, column), layout.tab)
    for sheet in sheets:
        blocks = list(_blocks(sheet, column))
        for number, block in enumerate(blocks, 1):
            if column == "moisture_ratio" and not block.find(column):
                options = "--mass, --moisture-db, --moisture-wb or --ratio"
                raise InputError(f"Say what {sheet.name} holds: name its column with {options}. {_columns(block)}")
            names = [path.stem] if is_one_of_several else []
            names += [sheet.tab] if len(sheets) > 1 else []
            names += [f"block {number}"] if len(blocks) > 1 else []
            group = layout.group or (block.find("run") if block.find("moisture_ratio") else None)
            conditions, labels = _labels(block, layout.by), _labels(block, group)
            parts = dict[tuple[str, str], list[int]]()
            for index, (condition, label) in enumerate(zip(conditions, labels, strict=True)):
                parts.setdefault((folded(condition), folded(label)), []).append(index)
            check_run_count(len(parts))
            is_named_once = len({label for _, label in parts}) == len(parts) and bool(group)
            for rows in parts.values():
                condition, label = conditions[rows[0]], labels[rows[0]] if layout.group or len(parts) > 1 else ""
                words = [*names, "" if is_named_once else condition, label]
                curve = _drying(
                    _rows(block, rows), " ".join(filter(None, words)) or path.stem, block.require(column), layout
                )
                yield replace(curve, condition=condition)
        tell(sheet.assumptions)


def check_run_count(count: int) -> None:
    if count > _MOST_RUNS:
        raise InputError(
            f"That makes {count:,} runs, and the limit is {_MOST_RUNS}. Check --group, or split the sheet."
        )


def _columns(sheet: Sheet) -> str:
    return f"Its columns are: {listing(sheet.cells)}."


def _labels(sheet: Sheet, option: str | None) -> list[str]:
    """Each row's values of some columns, with their names. A value is often typed in its first row alone."""
    columns = []
    for name in sheet.several(option) if option else ():
        typed, filled = sheet.ids(name), list[str]()
        for cell in typed:
            filled.append(cell or (filled[-1] if filled else ""))
        if filled != typed:
            sheet.assume(f"A blank in '{name}' is the run of the row above.")
        columns.append([f"{name} {cell}" for cell in filled])
    return [", ".join(cells) for cells in zip(*columns, strict=True)] or [""] * len(sheet)


def _run_sheet(path: Path) -> Sheet:
    with Run(path) as run:
        if run.facts["kind"] != "dryer":
            raise InputError(f"{path} is the run of a {run.facts['kind']}. Give that of a dryer.")
        rows, names = [row for _, row in run.records()], [name for name in run.facts["columns"] if name != "time"]
        query = f"SELECT json_extract(data, '$.time_min'), json_extract(data, '$.{DUTY}') FROM readings ORDER BY rowid"
        readings = np.array(list(run.rows(query)), float).reshape(-1, 2)
    cells: dict[str, list[Any]] = {name: [row.get(name, "") for row in rows] for name in names}
    if len(readings := readings[np.isfinite(readings).all(axis=1)]) > 1 and len(rows) > 1:
        # A sample has the power of one moment, and the energy needs the mean until the next sample.
        minutes = np.array(cells["time_min"], float)
        used = np.interp(minutes, readings[:, 0], np.r_[0, np.cumsum(readings[:-1, 1] * np.diff(readings[:, 0]))])
        cells[DUTY] = [*(np.diff(used) / np.maximum(np.diff(minutes), 1e-9)).tolist(), ""]
    if not any(cells.get("moisture_ratio", [])):
        cells["moisture_ratio"] = cells.get("camera_moisture_ratio", [""] * len(rows))
    return Sheet(path, "", cells, list(range(1, len(rows) + 1)))


def _blocks(sheet: Sheet, column: str) -> Iterator[Sheet]:
    """Tables that stand side by side repeat their names. A column that is not repeated serves them all."""
    name = next((header for header in sheet.repeated if key(header) == key(column)), None)
    plain, number = replace(sheet, repeated=set()), 1
    yield plain if name else sheet
    while name and f"{name} ({(number := number + 1)})" in sheet.cells:
        block = {header: sheet.cells.get(f"{header} ({number})", cells) for header, cells in sheet.cells.items()}
        units = {header: sheet.units.get(f"{header} ({number})", unit) for header, unit in sheet.units.items()}
        yield replace(plain, cells=block, units=units)


def _rows(sheet: Sheet, rows: list[int]) -> Sheet:
    cells = {name: [column[index] for index in rows] for name, column in sheet.cells.items()}
    return replace(sheet, cells=cells, row_numbers=[sheet.row_numbers[index] for index in rows])


def _drying(sheet: Sheet, name: str, column: str, layout: Layout) -> DryingCurve:
    if not (clock := layout.time or time_column(sheet)):
        raise InputError(f"Say which column of {sheet.name} holds the time, with --time. {_columns(sheet)}")
    # Several words with no digit are a remark, such as that the temperature was changed.
    blanked = {}
    for header in map(sheet.require, (clock, column)):
        blanked[header] = ["" if re.fullmatch(r"\D+ \D+", str(cell)) else cell for cell in sheet.cells[header]]
        if blanked[header] != sheet.cells[header]:
            sheet.assume(f"Words in '{header}' are remarks, and no values.")
    sheet = replace(sheet, cells=sheet.cells | blanked)
    values, (time, kind) = np.array(sheet.numbers(column), float), read_times(sheet, clock)
    rows = np.flatnonzero(np.isfinite(time + values))
    if len(set(time[rows])) < _LEAST_POINTS:
        raise InputError(
            f"{sheet.place(0)}: the run '{name}' has {counted(len(rows), 'point')}, and a fit needs {_LEAST_POINTS}."
        )
    if not kind and EXCEL_2000 < time[rows].min() < 2 * EXCEL_2000 and np.ptp(time[rows]) < 100:
        time, kind = time * SECONDS["d"], "date"
        sheet.assume(f"The numbers in '{clock}' are Excel's dates.")
    if half_filled := int(np.sum(np.isfinite(time) != np.isfinite(values))):
        sheet.assume(f"Left out of '{name}', without a time or a value: {counted(half_filled, 'row')}.")
    rows = rows[::-1] if (np.diff(time[rows]) <= 0).all() else rows
    if (back := np.flatnonzero(np.diff(time[rows]) < 0)).size:
        raise InputError(
            f"{sheet.place(int(rows[back[0] + 1]))}: the time goes back."
            " Correct it, or name the column of runs with --group."
        )
    if layout.power_w is None and (kind or layout.time_unit):
        layout = replace(layout, power_w=power_column(sheet))
    power_w, size_ratio = mean_power_w(sheet, time, layout), size_ratios(sheet, time, time[rows], layout)
    time, values, notes = time[rows], values[rows], list[str]()
    unit = kind if kind in SECONDS else layout.time_unit or ""
    if kind in SECONDS and layout.time_unit not in (None, kind):
        raise InputError(f"{sheet.name}: '{clock}' is in {kind}, and --time-unit says {layout.time_unit}. Correct one.")
    is_ratio = not (layout.mass or layout.moisture_db or layout.moisture_wb)
    place = f"{sheet.place(int(rows[0]))}, column '{column}'"
    values = on_dry_basis(sheet, column, values, layout, place)
    # A ratio that begins below 1 at a later time has only left out its first point.
    time = time if is_ratio and kind not in ("date", "clock") and values[0] < 0.999 and time[0] >= 0 else time - time[0]
    if kind in ("date", "clock"):
        unit = unit or "min"
        time = time / SECONDS[unit]
    if len(time) > _MOST_POINTS:
        parts = np.array_split(np.arange(1, len(time)), _MOST_POINTS)
        time, values = _averaged(time, parts), _averaged(values, parts)
        size_ratio = None if size_ratio is None else _averaged(size_ratio, parts)
        notes.append(f"Its {len(rows):,} rows were averaged into {len(time):,} points.")
    if np.polyfit(time, values, 1)[0] >= 0 or values[0] <= values[-1]:
        raise InputError(
            f"{place}: the values don't fall from here on, so this is no drying curve."
            " Check the column and the first row."
        )
    if is_ratio and not (values.min() > -0.1 and values.max() < 1.1):
        raise InputError(f"{place}: a moisture ratio runs from 1 to 0. For these values give --moisture-db or --mass.")
    ratio, moisture_db, note = moisture_ratio(sheet, column, time, values, layout, place)
    size_mm = given(sheet, layout.size_mm, "size-mm", "mm")
    celsius = given(sheet, layout.temperature, "temperature", "c", mean=True)
    if moisture_db is None and len(time) == len(rows) and sheet.find("mass_quality") and sheet.find("moisture_db"):
        logged = np.array(sheet.numbers("moisture_db"), float)[rows]
        moisture_db = logged if np.isfinite(logged).all() else None
    initial_g, water_g = masses_g(sheet, column, values, moisture_db, layout)
    notes += [note] if note else []
    if power_w and not water_g:
        notes.append("The energy for each kg of water needs --mass, or a moisture and --initial-mass-g.")
    if not power_w and water_g and any(sheet.cells.get(DUTY, ())):
        notes.append("For its energy, give the watts at full power with --power-w.")
    curve = DryingCurve(
        name, time, unit, ratio, size_mm, celsius, notes, sheet.assumptions, "", moisture_db, size_ratio
    )
    return replace(curve, initial_mass_g=initial_g, water_g=water_g, power_w=power_w)


def _averaged(series: Array, parts: list[Array]) -> Array:
    return np.array([series[0], *(series[part].mean() for part in parts)])
