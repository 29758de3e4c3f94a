"""A sheet's column of times: numbers in a unit, clock times, or dates with times."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array
from foodgauge.files.names import SECONDS, key, split_unit
from foodgauge.files.numbers import is_blank
from foodgauge.files.sheets import Sheet

EXCEL_2000 = 36_526
"""Excel's number for the first day of 2000. Dates come as such numbers once their format is lost.

Only a drying run or a trial can be read so: in a short log of another kind, such numbers may be the seconds of the day.
"""
_LEAST_STEP = 1e-4
"""Few logs step by less in seconds. In days, this is about 9 s."""
_TIME_NAMES = ("time", "t", "timestamp", "datetime", "date_time", "elapsed", "elapsed_time", "zeit", "utc", "clock")
_CLOCK = re.compile(r"(?:(\d+) days?, )?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]\.?m\.?)?", re.I)
_TIME_OR_DATE = r"\d:\d\d|\d{4}([./-])\d\d?\1\d|[A-Za-z]{3}.* \d{4}$"
_DAY_FIRST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)\b")


def time_unit(name: str) -> str:
    """The unit in a column's name, or nothing.

    >>> time_unit("Time (ms)"), time_unit("minutes"), time_unit("time")
    ('ms', 'min', '')
    """
    unit = split_unit(key(name).rpartition("_")[2])[1]
    return unit if unit in SECONDS else ""


def names_time(name: str) -> bool:
    """Whether a column is evidently the time, as `day`, `date` and `storage_h` are."""
    return bool(time_unit(name)) or key(name) in (*_TIME_NAMES, "date", "taken", "week", "month", "frame")


def time_column(sheet: Sheet) -> str | None:
    """The column that evidently holds the time."""
    stems = {name: key(name).rpartition("_")[0] if time_unit(name) else key(name) for name in sheet.cells}
    named = [name for name, stem in stems.items() if stem in _TIME_NAMES]
    return next(iter(named or [name for name, stem in stems.items() if not stem and len(key(name)) > 1]), None)


def read_times(sheet: Sheet, name: str) -> tuple[Array, str]:
    """The values, with NaN for a blank, and their kind.

    That is a unit of `SECONDS` or nothing for numbers, which stay as they are. It is `date` for seconds since 1970,
    and `clock` for seconds since the first midnight.
    """
    texts = sheet.texts(name)
    if not any(re.search(_TIME_OR_DATE, text) or _DAY_FIRST.match(text) for text in texts):
        return np.array(sheet.numbers(sheet.require(name)), float), time_unit(sheet.title(sheet.require(name)))
    filled = [index for index, text in enumerate(texts) if not is_blank(text)]
    values = np.full(len(texts), np.nan)
    clocks = [_CLOCK.fullmatch(texts[index]) for index in filled]
    if sum(map(bool, clocks)) > len(clocks) / 2:
        if None in clocks:
            index = filled[clocks.index(None)]
            raise InputError(
                f"{sheet.place(index)}, column '{name}': '{texts[index]}' is no time. Correct or delete it."
            )
        seconds = np.array([_clock_seconds(clock) for clock in clocks if clock])
        if (np.diff(seconds) < -43_200).any():
            sheet.assume(f"Where the time in '{name}' goes back by over 12 hours, midnight has passed.")
        values[filled] = seconds + 86_400 * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -43_200)
        return values, "clock"
    values[filled] = _dates(
        [texts[index] for index in filled], lambda at: f"{sheet.place(filled[at])}, column '{name}'"
    )
    if _DAY_FIRST.match(texts[filled[-1]]):
        sheet.assume(f"'{texts[filled[-1]]}' in '{name}' is {datetime.fromtimestamp(values[filled[-1]]):%d %B %Y}.")
    return values, "date"


def read_seconds(sheet: Sheet, name: str) -> tuple[Array, str]:
    """The times of a machine's log in seconds, and their kind. Numbers that name no unit are seconds."""
    values, kind = read_times(sheet, name)
    if kind:
        return values * SECONDS.get(kind, 1), kind
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) > 1 and EXCEL_2000 < distinct[0] < 2 * EXCEL_2000 and np.median(np.diff(distinct)) < _LEAST_STEP:
        raise InputError(
            f"{sheet.name}: '{name}' begins at {distinct[0]:.6f}, which may be seconds or Excel's number for a date."
            " Format it as a date with its time, or call it time_s, or time_d for days."
        )
    sheet.assume(f"'{name}' names no unit, and is in seconds.")
    return values, kind


def _clock_seconds(match: re.Match[str]) -> float:
    hour = int(match[2]) % 12 + 12 * (match[5][0].lower() == "p") if match[5] else int(match[2])
    return 86_400 * int(match[1] or 0) + 3600 * hour + 60 * int(match[3]) + float((match[4] or "0").replace(",", "."))


def _timestamp(text: str, day_first: bool) -> float:
    """Raises `ValueError` for what is no date. ISO 8601 is tried first, since dateutil takes many times as long."""
    match = _DAY_FIRST.match(text)
    if not re.search(r"\d{4}|\d[./-]\d+[./-]\d", text) or (match and int(match[3 if day_first else 1]) > 12):
        raise ValueError
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = parser.parse(text, dayfirst=day_first and bool(match), default=datetime(2000, 1, 1))
    # Windows has no local time before 1970.
    return (moment if moment.tzinfo or moment.year > 1971 else moment.replace(tzinfo=UTC)).timestamp()


def _dates(texts: Sequence[str], place: Callable[[int], str]) -> list[float]:
    """03/04 is read in the order that fits every row. Where both do, a log of several rows a day is taken to go on
    past midnight, and not to jump by a month. A time without a zone is local.
    """
    readings, failure = [], 0
    for day_first in (True, False):
        times = []
        for text in texts:
            try:
                times.append(_timestamp(text, day_first))
            except (ValueError, OverflowError):
                failure = max(failure, len(times))
                break
        else:
            readings.append(times)
            if all(date[2] == "." for date in map(_DAY_FIRST.match, texts) if date):  # no country writes month.day
                break
    if not readings:
        raise InputError(
            f"{place(failure)}: '{texts[failure]}' is no date and time like the others. Write 2026-09-14 08:30."
        )
    closest = min(readings, key=lambda times: max(times) - min(times))
    differs = np.ptp(np.subtract(readings, np.array(readings)[:, :1]), axis=0) > 0
    if differs.any() and np.median(np.diff(np.unique(closest))) > 43_200:
        index = int(differs.argmax())
        raise InputError(
            f"{place(index)}: '{texts[index]}' could have the day or the month first. Write the dates as 2026-09-14."
        )
    return closest
