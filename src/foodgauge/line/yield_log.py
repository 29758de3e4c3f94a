"""Read a harvester's log of masses and positions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foodgauge.core.assumptions import tell
from foodgauge.core.errors import InputError, choices, counted
from foodgauge.core.types import Array, PathLike
from foodgauge.files.names import converted, key, same_stem
from foodgauge.files.nmea import read_fixes
from foodgauge.files.sheets import Sheet, read_sheets
from foodgauge.files.times import read_seconds, time_column
from foodgauge.line.yields import Track, YieldMap
from foodgauge.report.page import number

_UNITS = ("g", "kg", "t", "lb")
_PLACES = {"latitude": ("lat", "latitude", "lat_deg"), "longitude": ("lon", "long", "lng", "longitude", "lon_deg")}


@dataclass(frozen=True)
class YieldLog:
    track: Track
    seconds: Array
    mass_kg: Array
    watched: Array
    """Rows of the first and the last time of each stretch in which mass was measured."""
    assumptions: list[str]


def read_yield_log(path: Path, mass: str, unit: str | None, time: str | None, nmea: PathLike | None) -> YieldLog:
    table, *others = read_sheets(path, lambda name: same_stem(name, mass))
    if others:
        raise InputError(f"{path} has several tabs with '{mass}'. Save the one to map by itself.")
    mass = table.require(mass)
    masses = np.array(table.numbers(mass), float)
    units = [*_UNITS, *(f"{name}/s" for name in _UNITS)]
    named = next((name for name in units if key(table.title(mass)).endswith(f"_{key(name)}")), "")
    unit = (unit or named).lower()
    if named not in ("", unit):
        table.assume(f"'{mass}' is in {unit}, as --unit says, though the sheet says {named}.")
    if unit not in units:
        raise InputError(f"Give the unit of '{mass}' with --unit. {choices(unit, units)}")
    if not (column := time or time_column(table)):
        raise InputError(f"{table.name} has no column of time. Name it with --time.")
    times, kind = read_seconds(table, column)
    order = np.flatnonzero(np.isfinite(times))
    order = order[np.argsort(times[order], kind="stable")]
    if len(order) < len(times):
        table.assume(f"Left out, without a time: {counted(len(times) - len(order), 'row')}.")
    if len(order) < 2:
        raise InputError(f"{table.name} has fewer than two rows with a time. Give a longer log.")
    times, masses = times[order], masses[order] * converted(1, unit.removesuffix("/s"), "kg")
    steps = np.diff(times)
    usual = float(np.median(steps[steps > 0])) if steps.any() else 0.0
    if unit.endswith("/s"):  # a row after a pause stands for one usual step
        masses *= np.where((gaps := np.append(usual, steps)) <= 2.5 * usual, gaps, usual)

    if nmea and kind != "date":
        raise InputError(f"To join {table.name} to {nmea}, its column '{column}' needs dates with the times.")
    track = Track(*np.array(read_fixes(Path(nmea), times[0])).reshape(-1, 3).T) if nmea else _track(table, order, times)
    if len(track.time) < 2:
        raise InputError(f"{nmea or table.name} holds no positions with a fix.")
    # Each mass was gathered since the row before it. Where it is missing, that stretch was not watched.
    is_known = np.isfinite(masses)
    if not is_known.any():
        raise InputError(f"{table.name}: '{mass}' is empty. Check --mass.")
    if not is_known.all():
        table.assume(f"The ground of {counted(int((~is_known).sum()), 'row')} without a mass is left out of the map.")
    edges = np.flatnonzero(np.diff(is_known, prepend=False, append=False))
    watched = np.append(times[0] - usual, times)[edges].reshape(-1, 2)
    return YieldLog(track, times[is_known], masses[is_known], watched, tell(table.assumptions))


def _track(sheet: Sheet, order: Array, times: Array) -> Track:
    both = []
    for (what, names), limit in zip(_PLACES.items(), (90, 180), strict=True):
        if not (column := next(filter(None, map(sheet.find, names)), None)):
            raise InputError(
                f"{sheet.name} has no column of {what}. Call it {names[0]}, or give a receiver's log with --nmea."
            )
        values = np.array(sheet.numbers(column), float)
        if (wrong := np.flatnonzero(np.abs(values) > limit)).size:
            raise InputError(f"{sheet.place(int(wrong[0]))}: {values[wrong[0]]:g} is no {what}. Give decimal degrees.")
        both.append(values[order])
    lat, lon = both
    has_fix = np.isfinite(lat + lon) & ((lat != 0) | (lon != 0))  # loggers write 0, 0 for no fix
    if not has_fix.all():
        sheet.assume(f"No position is known for {counted(int((~has_fix).sum()), 'row')}.")
    kept = np.flatnonzero(has_fix)[np.unique(times[has_fix], return_index=True)[1]]
    if shared := int(has_fix.sum()) - len(kept):
        sheet.assume(f"The track leaves out {counted(shared, 'row')} with the same time as an earlier one.")
    return Track(times[kept], lat[kept], lon[kept])


def yield_sentence(result: YieldMap) -> str:
    figures = {name: number(value) for name, value in result.figures.items()}
    text = f"{figures['t_per_ha']} t/ha: {figures['mass_t']} t on {figures['area_ha']} ha."
    if result.unplaced_kg:
        text += f" Another {figures['unplaced_t']} t came without a position, or after a gap in the log."
    return text
