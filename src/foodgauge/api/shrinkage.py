"""`shrinkage`: measure time-lapse photos, or a kept run again, against their first frame."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from foodgauge.batch.jobs import Job, Sources, collect, paths_among
from foodgauge.batch.naming import NamePattern, columns_from_photos
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.process import Plan, problem_with, scene_of
from foodgauge.batch.time_order import in_order_of_time, series_of
from foodgauge.core.assumptions import PhotoAssumptions
from foodgauge.core.errors import InputError, PhotoError, counted, listing
from foodgauge.core.recipe import Calibration, Recipe
from foodgauge.core.settings import options_from
from foodgauge.core.types import Cell, PathLike, Progress, Row, no_progress
from foodgauge.drying import camera_model
from foodgauge.drying.picture import marked_up
from foodgauge.drying.shrinkage import SLICE, TRAY, Tray, TrayReading
from foodgauge.files import tables
from foodgauge.files.atomic import write_bytes
from foodgauge.files.folders import OVERLAY
from foodgauge.files.names import folded, joined, natural_order, words_of
from foodgauge.files.outputs import claim
from foodgauge.files.photos import encode, read_photo
from foodgauge.files.times import names_time
from foodgauge.labels.groups import label_in
from foodgauge.runs.store import SUFFIXES, Run
from foodgauge.stats.cielab import INDICES, delta_e_ab, indices_of
from foodgauge.vision.features.parts import names_in

log = logging.getLogger(__name__)

_COLOUR = ("delta_e_ab", *INDICES)


@dataclass(frozen=True)
class _Frame:
    series: str
    values: Row
    job: Job


def shrinkage(
    inputs: Sources,
    output: PathLike | None = None,
    *,
    group: str | Sequence[str] | None = None,
    slices: bool = False,
    recipe: str | Path | Recipe | None = None,
    finder: PathLike | None = None,
    parts: PathLike | None = None,
    marker_mm: float | None = None,
    overlays: PathLike | None = None,
    from_name: str | None = None,
    exif_time: bool = False,
    image_column: str | None = None,
    tab: str | None = None,
    progress: Progress = no_progress,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Measure shrinkage and colour change in time-lapse photos, or in the run of a dryer.

    Photos are taken in the order of a sheet's rows. Without a sheet, their EXIF times give it, or else their names.
    Each value of the column `group`, each folder and each run is a series of its own.

    Parameters
    ----------
    inputs
        Runs of a dryer, photos, folders of photos, or sheets that list photos in order of time.
    output
        A .csv, .tsv or .xlsx file.
    group
        The columns that name each series of photos. They come from the sheet or from `from_name`.
    slices
        Write a row for each slice, instead of one for the whole tray.
    recipe, finder, parts, marker_mm, overlays, from_name, exif_time, image_column, tab, progress
        As in `measure`.
    overwrite
        As in `train`.

    Returns
    -------
    pandas.DataFrame
        One row a photo, or one for each slice in it.

    Examples
    --------
    >>> shrinkage(["photos/p1.png", "photos/p1.png"])["area_ratio"].tolist()
    [1.0, 1.0]
    """
    options = options_from(BatchOptions, locals())
    claim(output, "shrinkage", tables.SUFFIXES, paths_among(inputs), overwrite)
    columns, rows = _table(inputs, joined(group), slices, options)
    table = pd.DataFrame(list(rows), columns=columns)
    if output is not None:
        tables.write_frame(Path(output), table)
    return table


def _table(inputs: Sources, group: str | None, slices: bool, options: BatchOptions) -> tuple[list[str], Iterator[Row]]:
    runs = [path for path in paths_among(inputs) if path.suffix.lower() in SUFFIXES]
    if runs and len(runs) < len(paths_among(inputs)):
        raise InputError("Give either runs or photos, and not both.")
    carried, count, frames = _of_runs(runs, options) if runs else _of_photos(inputs, group, options)
    recipe = options.to_recipe().changed(features=["colour"], whole_frame=False)
    shares = [f"{name}_pct" for name in names_in(recipe)]
    measured = [*(["slice", *SLICE[:-1]] if slices else TRAY), *_COLOUR, *shares, "flags"]

    def rows() -> Iterator[Row]:
        trays, plan, assumptions = dict[str, Tray](), Plan(recipe), PhotoAssumptions()
        for done, frame in enumerate(frames, 1):
            try:
                photo, scene, _ = scene_of(plan, frame.job)
            except PhotoError as error:
                log.warning("%s", problem_with(frame.job, error))
                look = TrayReading({"flags": error.flag}, [])
            else:
                assumptions.add(frame.job.name, photo.assumptions + frame.job.assumptions)
                look = trays.setdefault(frame.series, Tray(recipe)).read(scene)
            if frame.job.overlay and look.scene:
                write_bytes(Path(frame.job.overlay), encode(marked_up(look, recipe), ".jpg"))
            tray, parts = _with_colour(look, trays[frame.series].first if look.scene else None)
            for number, row in enumerate([tray, *parts]) if shares else ():
                row |= _shares(look, shares, number)
            each = [{"slice": number, **row} for number, row in enumerate(parts, 1)] if slices else []
            yield from (frame.values | dict.fromkeys(measured) | row for row in each or [tray])
            options.progress("Measuring", done, count)
        assumptions.tell()

    return [*(name for name in carried if name not in measured), *measured], rows()


def _shares(look: TrayReading, columns: list[str], number: int) -> Row:
    """The taught parts of one slice, or for 0 of the whole tray, by area."""
    chosen = [index for index, owner in enumerate(look.numbers) if owner and number in (0, owner)]
    if not chosen or not look.scene:
        return {}
    table = pd.DataFrame([look.scene.rows[index] for index in chosen])
    return {name: round(float(table[name] @ table["area_px"] / table["area_px"].sum()), 3) for name in columns}


def _with_colour(look: TrayReading, first: dict[str, Any] | None) -> tuple[Row, list[Row]]:
    """The tray's row and each slice's, with the colour figures of food papers. The tray's are means by first area."""
    if not first:
        return look.tray, look.slices
    parts, areas = [], []
    for row, start, area in zip(look.slices, first["labs"], first["areas"], strict=True):
        lab = np.array([row.get(name) for name in ("lab_l", "lab_a", "lab_b")], float)
        parts.append({"delta_e_ab": delta_e_ab(np.round(start, 2), lab), **indices_of(lab)})
        areas.append(area if "lab_l" in row else 0)
    figures = pd.DataFrame(parts, dtype=float)
    tray = figures[np.array(areas) > 0].mul([area for area in areas if area], axis=0).sum(skipna=False) / (
        sum(areas) or np.nan
    )
    rows = [row | cast(Row, more) for row, more in zip(look.slices, figures.round(2).to_dict("records"), strict=True)]
    return look.tray | cast(Row, tray.round(2).to_dict()), rows


def _of_photos(inputs: Sources, group: str | None, options: BatchOptions) -> tuple[list[str], int, Iterator[_Frame]]:
    in_names = NamePattern(options.from_name).columns if options.from_name else []
    in_sheet = ",".join(name for name in words_of(group) if name not in in_names) if in_names else group
    batch = collect(inputs, options.sheet_spec(texts=(in_sheet,) if in_sheet else ()), options.overlay_folder)
    if in_sheet and not batch.sheets:
        raise InputError(
            f"--group: '{in_sheet}' is no column of a sheet or of --from-name. Or give each series a folder."
        )
    taken = ["image", *batch.carried, *TRAY, *_COLOUR, "slice", "flags"]
    named, by_photo = columns_from_photos(batch.jobs, options.from_name, options.exif_time, taken)

    def values_of(job: Job) -> Row:
        return {"image": job.name, **by_photo.get(job.name, {}), **(job.entries[0].values if job.entries else {})}

    times = [name for name in in_names if names_time(name)]
    if in_names and not group and not batch.sheets:
        group = _series_columns(list(by_photo.values()), in_names, times)
        batch.assume(f"Photos with the same {group or 'folder'} are one series. --group names other columns.")

    by_series = dict[str, list[Job]]()
    for job in batch.jobs:
        if group:
            series = folded(label_in(values_of(job), group)) or ("" if job.entries else str(job.name))
        else:
            series = job.entries[0].place.rpartition(", row")[0] if job.entries else series_of(job.name or "")
        by_series.setdefault(series, []).append(job)
    series_by_job, jobs, calibration = dict[int, str](), list[Job](), options.to_recipe().calibration
    for series, given in by_series.items():
        ordered, how = (given, "by the sheet's rows") if given[0].entries else in_order_of_time(given)
        moments = [[values_of(job).get(name) for name in times] for job in ordered]
        if times and not given[0].entries and all(None not in moment for moment in moments):
            order = sorted(range(len(given)), key=lambda index: [_rank(cell) for cell in moments[index]])
            ordered, how = [ordered[index] for index in order], f"by {' and '.join(times)}"
        batch.assume(f"The first frame is {ordered[0].name}, with {counted(len(given), 'photo')} in order {how}.")
        _check_scales(ordered, calibration)
        series_by_job |= dict.fromkeys(map(id, given), series)
        jobs += ordered

    in_order = batch.jobs if all(job.entries for job in jobs) else jobs
    frames = (_Frame(series_by_job[id(job)], values_of(job), job) for job in in_order)
    return ["image", *named, *batch.carried], len(jobs), frames


def _check_scales(series: list[Job], calibration: Calibration) -> None:
    """A series whose first frame has no scale is compared in pixels, which would ignore the scales of the others."""
    without = [str(job.name) for job in series if job.photo is not None and not job.mm_per_px]
    if without and any(job.mm_per_px for job in series) and not calibration.has_scale:
        raise InputError(
            f"Some photos have a scale of their own, and these have none: {listing(without, 4)}. Give each a scale."
        )


def _series_columns(rows: list[Row], columns: list[str], times: list[str]) -> str:
    """All but the times, where that gives series which begin together. A stage of ripeness, for one, would not."""
    group = ",".join(name for name in columns if name not in times)
    moments = dict[str, list[list[Any]]]()
    for row in (row for row in rows if columns[0] in row):
        moments.setdefault(folded(label_in(row, group)), []).append([_rank(row[name]) for name in times])
    starts = [min(series) for series in moments.values()]
    if max(map(len, moments.values())) == 1 or ("," in group and starts.count(starts[0]) < len(starts)):
        raise InputError(
            f"Some of {group} may name a specimen, and others change with time. Name those of a specimen with --group."
        )
    return group


def _rank(cell: Cell) -> Any:
    return natural_order(cell) if isinstance(cell, str) else cell


def _of_runs(paths: list[Path], options: BatchOptions) -> tuple[list[str], int, Iterator[_Frame]]:
    """With the balance's columns beside the new measurements, to train on."""
    columns, count, folder = list[str](), 0, options.overlay_folder
    for path in paths:
        with Run(path) as run:
            if run.facts["kind"] != "dryer" or not (kept := run.picture_count):
                raise InputError(f"{path} holds no frames of a dryer.")
            columns, count = columns + run.facts["columns"], count + kept

    def frames() -> Iterator[_Frame]:
        for path in paths:
            with Run(path) as run:
                for number, data in run.rows("SELECT * FROM pictures ORDER BY record"):
                    name = f"{path}, frame {number}"
                    overlay = str(folder / f"{path.stem}-{number:05}{OVERLAY}") if folder else None
                    job = Job(name, read_photo(data, name), overlay=overlay)
                    yield _Frame(str(path), next(run.records(number - 1, 1))[1], job)

    stale = (*camera_model.COLUMNS, *TRAY)
    return [name for name in dict.fromkeys(columns) if name not in stale and "time_left" not in name], count, frames()
