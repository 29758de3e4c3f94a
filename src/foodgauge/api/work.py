"""The folder in which a long job keeps its crops, caches and checkpoints."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foodgauge.api.options import PathLike

log = logging.getLogger(__name__)

_RESUMABLE = (".views", ".checkpoint", ".run")


@contextmanager
def work_folder(output: PathLike | None) -> Iterator[Path]:
    """It lies beside the output, and is made when first needed. It stays only if the job stops with work to resume."""
    if output is None:
        with tempfile.TemporaryDirectory(prefix="foodgauge-") as name:
            yield Path(name)
        return
    folder = Path(f"{output}.unfinished")
    if _has_work(folder):
        log.info("Going on from the work in %s.", folder)
    try:
        yield folder
    except BaseException:
        if _has_work(folder):
            log.warning("The work so far is in %s. Give the same command to go on, or delete it.", folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _has_work(folder: Path) -> bool:
    return any(path.suffix in _RESUMABLE for path in folder.glob("*"))
