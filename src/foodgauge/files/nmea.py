"""Positions from NMEA sentences. A sentence without a fix gives none."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from pynmeagps import NMEAMessageError, NMEAParseError, NMEAReader, NMEATypeError

from foodgauge.core.errors import InputError, counted
from foodgauge.files.grids import read_bytes

log = logging.getLogger(__name__)

_DAY_S = 86_400
_MEASURED = (1, 2, 3, 4, 5)
"""The qualities of GGA that are no estimate, entry by hand or simulation."""


class BrokenSentence(ValueError):
    """Cut short, or with a wrong checksum."""


@dataclass(frozen=True)
class Sentence:
    lat: float
    lon: float
    second_of_day: float
    day: date | None


def position_in(line: bytes) -> Sentence | None:
    """From RMC or GGA, of any talker, without whatever a logger has put before it and after its checksum."""
    body, star, rest = line[line.rfind(b"$") :].partition(b"*")
    text = body + star + rest[:2]
    if text[3:7] not in (b"RMC,", b"GGA,"):
        return None
    try:
        message = NMEAReader.parse(text + b"\r\n")
    except (NMEAParseError, NMEAMessageError, NMEATypeError, UnicodeError):
        message = None
    if message is None or not hasattr(message, "lon"):  # One broken sentence in 256 has a checksum that fits.
        raise BrokenSentence
    if message.msgID == "RMC":
        has_fix = getattr(message, "status", "") == "A" and getattr(message, "posMode", "") not in ("N", "E", "M", "S")
    else:
        has_fix = getattr(message, "quality", 0) in _MEASURED
    if not has_fix or "" in (message.lat, message.lon, message.time) or abs(message.lat) > 90 or abs(message.lon) > 180:
        return None
    clock = message.time
    second = 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6
    return Sentence(message.lat, message.lon, second, getattr(message, "date", None) or None)


def read_fixes(path: Path, near: float | None = None) -> list[tuple[float, float, float]]:
    """Each fix's time in seconds since 1970, latitude and longitude.

    GGA has no date. It takes that of the nearest RMC, or in a log with none, that of the time `near`.
    """
    sentences = list(_sentences(path))
    dated = next((sentence for sentence in sentences if sentence.day), None)
    if sentences and not dated and near is None:
        raise InputError(f"{path} has no RMC sentences, and so no date. Make the receiver send them.")
    last, fixes = _time_of(dated) if dated else near or 0.0, {}
    for sentence in sentences:
        if sentence.day:
            last = _time_of(sentence)
        else:
            last = sentence.second_of_day + _DAY_S * round((last - sentence.second_of_day) / _DAY_S)
        fixes[round(last, 3)] = sentence.lat, sentence.lon
    return [(time, *fixes[time]) for time in sorted(fixes)]


def _time_of(sentence: Sentence) -> float:
    assert sentence.day is not None
    return datetime.combine(sentence.day, datetime.min.time(), UTC).timestamp() + sentence.second_of_day


def _sentences(path: Path) -> Iterator[Sentence]:
    broken = 0
    for line in read_bytes(path).replace(b"\0", b"").splitlines():  # a log may hold binary messages, so it is no text
        try:
            yield from filter(None, [position_in(line)])
        except BrokenSentence:
            broken += 1
    if broken:
        log.warning("%s: left out %s that are cut short or have a wrong checksum.", path, counted(broken, "sentence"))
