"""What the app's jobs do, in the project's folder: the same verbs as the command line."""

import json
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import foodgauge
from foodgauge.api.calibrate import calibrate_colour, calibrate_lens
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.table import measure_table
from foodgauge.core.clock import now
from foodgauge.core.errors import InputError, counted
from foodgauge.core.types import Progress, Row
from foodgauge.files.atomic import write_text
from foodgauge.files.folders import PhotoFinder
from foodgauge.files.settings import read_settings
from foodgauge.files.tables import without_nan, write_table
from foodgauge.web.jobs import Channel
from foodgauge.web.projects.project import PHOTOS, free_path
from foodgauge.web.wording import worded_page

_PROGRESS_S = 0.1
Facts = dict[str, Any]
Task = Callable[[Progress], Facts]
"""It returns where to `go` for its result, and what to `say`."""
_labels: dict[str, str] = {}
"""Those of the form that started this process's task. A result keeps them for its notes."""


def run(channel: Channel, stop: threading.Event, folder: Path, task: Task, labels: dict[str, str]) -> Facts:
    due = 0.0
    _labels.update(labels)

    def progress(stage: str, done: int, total: int | None) -> None:
        nonlocal due
        if stop.is_set():
            raise KeyboardInterrupt
        if now() >= due:
            due = now() + _PROGRESS_S
            channel.tell(stage=stage, done=done, total=total)

    os.chdir(folder)  # so that tables and reports name the project's files, and not this computer's folders
    return task(progress)


@contextmanager
def _messages() -> Iterator[list[str]]:
    """What the verbs would print, once the block has ended."""
    logger, handler, texts = logging.getLogger("foodgauge"), BufferingHandler(10**6), list[str]()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    yield texts
    texts += list(dict.fromkeys(record.getMessage() for record in handler.buffer))[:200]


@contextmanager
def _result(facts: Facts, options: Facts) -> Iterator[Path]:
    """A new folder under `results`. It counts as one only once it has its `result.json`.

    Where the `options` ask for overlays, they get the folder for them, which ends up as one ZIP file.
    """
    folder = free_path(Path("results", f"{datetime.now():%Y-%m-%d_%H%M%S}"))
    folder.mkdir()
    if options.pop("overlays", False):
        options["overlays"] = folder / "overlays"
    try:
        with _messages() as notes:
            yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if (overlays := folder / "overlays").is_dir():
        shutil.make_archive(str(overlays), "zip", overlays)
        shutil.rmtree(overlays)
    _reword(folder / "report.html")
    notes = [note for note in notes if note not in facts.get("summary", "")]
    write_text(folder / "result.json", json.dumps(facts | {"made": now(), "notes": notes, "labels": _labels}))
    facts["go"] = f"result?name={folder.name}"


def _reword(report: Path) -> None:
    if report.exists():
        write_text(report, worded_page(report.read_text(encoding="utf-8"), _labels))


def _keep_table(folder: Path, columns: Sequence[str], rows: Sequence[Row], facts: Facts) -> None:
    for suffix in (".csv", ".xlsx"):
        write_table(folder / f"table{suffix}", columns, rows)
    cells = [[row.get(column) for column in columns] for row in map(without_nan, rows)]
    write_text(folder / "table.json", json.dumps({"columns": columns, "rows": cells}))
    facts.setdefault("summary", f"{counted(len(rows), 'row')}.")


def items(progress: Progress, facts: Facts, inputs: list[str], options: Facts) -> Facts:
    """`measure`, or with a `model` among the facts `predict`."""
    with _result(facts, options) as folder:
        batch = BatchOptions(progress=progress, **options)
        model = facts.get("model") and foodgauge.load(facts["model"])
        table = model.predict_table(inputs, batch) if model else measure_table(inputs, batch)
        rows = list(table.rows())
        images = dict.fromkeys(str(row["image"]) for row in rows if row.get("image"))
        if batch.to_label and not rows:
            raise InputError("Each of these items was in training, has a value, or is in doubt. Add new photos.")
        if batch.library:
            finder = PhotoFinder(Path(PHOTOS))
            facts["photos"] = {name: path.as_posix() for name in images if (path := finder.find_within(name, name))}
        if images:
            count = sum(row.get("number") is not None for row in rows)
            facts["summary"] = f"{counted(count, 'item')} in {counted(len(images), 'photo')}."
        _keep_table(folder, table.columns, rows, facts)
    return facts


def summary(progress: Progress, facts: Facts, tables: list[str], options: Facts) -> Facts:
    with _result(facts, options) as folder:
        progress("Summing up", 0, None)
        frame = foodgauge.summary(tables, folder / "report.html", **options)
        facts["summary"] = f"{counted(int(frame['count'].sum()), 'item')} in {counted(len(frame), 'group')}."
        if verdict := frame.attrs.get("verdict"):
            facts |= {
                "summary": f"Verdict: {verdict}.",
                "tone": {"pass": "ok", "fail": "error"}.get(verdict, "warning"),
            }
        _keep_table(folder, list(frame.columns), cast(list[Row], frame.to_dict("records")), facts)
        foodgauge.summary(tables, folder / "table.xlsx", overwrite=True, **options)
    return facts


def shrinkage(progress: Progress, facts: Facts, inputs: list[str], options: Facts) -> Facts:
    with _result(facts, options) as folder:
        frame = foodgauge.shrinkage(inputs, progress=progress, **options)
        _keep_table(folder, list(frame.columns), cast(list[Row], frame.to_dict("records")), facts)
    return facts


def report(progress: Progress, facts: Facts, verb: str, arguments: list[Any], options: Facts) -> Facts:
    """Any verb whose result saves itself as a report and as a table."""
    with _result(facts, options) as folder:
        progress("Working", 0, None)
        watched = {"progress": progress} if verb in ("evaluate", "kinetics", "study") else {}
        result = getattr(foodgauge, verb)(*arguments, output=folder / "report.html", **options, **watched)
        if verb == "yield_map":
            foodgauge.yield_map(arguments[0], folder / "map.geojson", **options)
        else:
            result.save(folder / "table.xlsx")
        facts["summary"] = str(getattr(result, "summary", ""))
    return facts


def train(progress: Progress, sheets: list[str], output: str, data: str, options: Facts) -> Facts:
    with _messages():
        training = foodgauge.train(sheets, output=output, progress=progress, **options)
    _reword(Path(output).with_suffix(".html"))
    facts = {"made": now(), "data": data, "summary": training.summary}
    write_text(Path(output).with_suffix(".json"), json.dumps(facts))
    return {"go": f"model?file={quote(output)}"}


def teach(progress: Progress, verb: str, sheet: str, output: str, options: Facts) -> Facts:
    progress("Starting the networks", 0, None)
    with _messages():
        teaching = getattr(foodgauge, verb)(sheet, output=output, progress=progress, **options)
    _reword(Path(output).with_suffix(".html"))
    return {"say": teaching.summary.partition(" Marks on ")[0], "file": output}


def frames(progress: Progress, video: str, count: int, finder: str | None = None) -> Facts:
    """Those that differ most, or that a finder is least sure of, as photos in a folder of the video's name."""
    with tempfile.TemporaryDirectory() as scratch:
        foodgauge.teach_pick(video, scratch, count=count, finder=finder, progress=progress)
        (target := Path(PHOTOS, Path(video).stem)).mkdir(exist_ok=True)
        picked = {f"frame {path.stem.rpartition('-')[2]}.jpg": path for path in Path(scratch).glob("*.jpg")}
        for name, path in picked.items():
            if not (target / name).exists() or (target / name).read_bytes() != path.read_bytes():
                shutil.copy(path, free_path(target / name))
    return {"say": f"{counted(len(picked), 'frame')} of {Path(video).name} are now among the photos."}


def calibrate(progress: Progress, kind: str, photos: list[str], options: Facts) -> Facts:
    """Returns the `calibration` that it found."""
    progress("Calibrating", 0, None)
    recipe = Path(".work", "calibration.toml")
    with _messages() as notes:
        if kind == "lens":
            used, error_px = calibrate_lens(photos, recipe, **options)
            say = f"The lens is corrected from now on, by {counted(used, 'photo')}, to within {error_px:.2f} pixels."
        else:
            say = f"Colours are corrected from now on, to a mean ΔE of {calibrate_colour(photos[0], recipe):.1f}."
    return {"say": " ".join([say, *notes]), "calibration": read_settings(recipe)["calibration"]}
