"""Keep the work of a training for the next one, in the folder that FOODGAUGE_CACHE names."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from foodgauge.core.errors import InputError
from foodgauge.core.version import __version__
from foodgauge.files.atomic import explained, locked

MOST_BYTES = 4 * 10**9


@contextmanager
def cached_work(sheets: Sequence[Path], work: Path) -> Iterator[Path]:
    """The folder that earlier trainings on these sheets worked in, or else `work`.

    Whatever lies there is named by all that it was computed from, as it is for a training that resumes.
    """
    if not (cache := os.environ.get("FOODGAUGE_CACHE")):
        yield work
        return
    name = hashlib.sha256(ascii([__version__, *map(Path.resolve, sheets)]).encode()).hexdigest()[:16]
    with explained(folder := Path(cache, f"training-{name}")):
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(_make_room, Path(cache))
        with suppress(InputError):  # Another training has the folder, so this one does without.
            stack.enter_context(_held(folder))
            os.utime(work := folder)
        yield work


def _held(folder: Path) -> AbstractContextManager[None]:
    return locked(folder, folder.with_suffix(".lock"), "")


def _make_room(cache: Path) -> None:
    """The folders that were used longest ago go first."""
    used = 0
    with suppress(OSError):  # Another training may be making room too.
        for folder in sorted(cache.glob("training-" + 16 * "[0-9a-f]"), key=os.path.getmtime, reverse=True):
            size = sum(path.stat().st_size for path in folder.iterdir())
            if used + size <= MOST_BYTES:
                used += size
            else:
                with suppress(InputError), _held(folder):
                    shutil.rmtree(folder)
