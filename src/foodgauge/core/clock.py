"""The time of a station."""

import time
from datetime import datetime

_ZERO = time.time() - time.perf_counter()


def now() -> float:
    """Seconds since 1970, which never jump when the computer's clock is set."""
    return _ZERO + time.perf_counter()


def stamp(seconds: float) -> str:
    """ISO 8601 in the computer's time zone, to the millisecond."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")
