"""The folder in which a long job keeps its journal, crops, caches and checkpoints."""

import logging
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foodgauge.core.errors import InputError
from foodgauge.core.types import PathLike
from foodgauge.files.atomic import locked, remove_drafts

log = logging.getLogger(__name__)

_RESUMABLE = (".journal", ".embedded", ".views", ".checkpoint", ".run")
_WORTH_KEEPING_S = 60
"""After a mistake in the input, less work than this is not worth a folder."""


@contextmanager
def work_folder(output: PathLike | None) -> Iterator[Path]:
    """It lies beside the output, and is made when first needed. It stays only if the job stops with work to resume.

    One command at a time may use it.
    """
    if output is None:
        with tempfile.TemporaryDirectory(prefix="foodgauge-") as name:
            yield Path(name)
        return
    path = Path(output)
    busy = f"Another command is writing {path}. Wait for it to end, or give another name."
    with locked(path, path.with_name(f".{path.name}.lock"), busy):
        yield from _kept_if_stopped(path)


def _kept_if_stopped(output: Path) -> Iterator[Path]:
    folder, start = Path(f"{output}.unfinished"), time.monotonic()
    if is_resumed := _has_work(folder):
        log.info("Going on from the work in %s.", folder)
    try:
        yield folder
    except BaseException as error:
        is_brief = not is_resumed and time.monotonic() - start < _WORTH_KEEPING_S
        if _has_work(folder) and not (type(error) is InputError and is_brief):
            log.warning("The work so far is in %s. Give the same command to go on, or delete it.", folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
    if is_resumed:
        remove_drafts(output)


def _has_work(folder: Path) -> bool:
    return any(path.suffix in _RESUMABLE for path in folder.glob("*"))
