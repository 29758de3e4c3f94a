"""Turn what the user named (photos, arrays, folders, sheets) into one job for each photo."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

import numpy as np

from foodgauge.core.assumptions import tell
from foodgauge.core.errors import InputError, counted, listing
from foodgauge.core.types import Array, Cell
from foodgauge.files import grids
from foodgauge.files.corrections import Correction, Corrections
from foodgauge.files.folders import OVERLAY, PhotoFinder, photos_in
from foodgauge.files.names import matches
from foodgauge.files.photos import RAW, as_photo
from foodgauge.files.sheets import Sheet, read_sheets
from foodgauge.labels.columns import SCALE, entries_of, image_column, is_header_cell, task_of, units_in
from foodgauge.labels.entries import Entry, SheetRows, SheetSpec
from foodgauge.labels.panels import with_consensus
from foodgauge.stats.panel import Panel

Source: TypeAlias = str | os.PathLike[str] | Array
Sources: TypeAlias = Source | Iterable[Source]
_ROWS_A_JOB = 20_000


@dataclass(frozen=True, slots=True)
class Job:
    """One photo and the sheet's entries for it, or some rows of a sheet that needs no photos."""

    name: str | None
    photo: str | Array | None
    """A path is text, which takes a third of the memory. None with a name: the sheet's photo was not found."""
    entries: Sequence[Entry] = ()
    overlay: str | None = None
    stamp: tuple[int, int] | None = None
    """The file's size and time, once the job is started."""
    change: str = ""
    """One of `CHANGES`, which is made to the photo before it is measured."""
    correction: Correction | None = None

    @property
    def labels(self) -> Sequence[Cell]:
        return self.entries.labels if isinstance(self.entries, SheetRows) else [entry.label for entry in self.entries]

    @property
    def assumptions(self) -> tuple[str, ...]:
        return ("The outlines were corrected by hand.",) if self.correction and self.correction.has_outlines else ()

    @property
    def mm_per_px(self) -> float | None:
        """The photo's own scale. One in the sheet goes before one in the recipe."""
        scales = [entry.mm_per_px for entry in self.entries]
        return next(filter(None, scales), self.correction.mm_per_px if self.correction else None)


@dataclass
class Batch:
    jobs: list[Job] = field(default_factory=list)
    carried: list[str] = field(default_factory=list)
    """The sheets' columns that go into the output."""
    sheets: list[Sheet] = field(default_factory=list)
    has_scales: bool = False
    task: str = "number"
    panel: Panel | None = None
    judges: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the target and the inputs whose names have none."""
    assumptions: list[str] = field(default_factory=list)

    def assume(self, *texts: str) -> None:
        self.assumptions += tell(texts)

    @property
    def has_photos(self) -> bool:
        return any(job.name is not None for job in self.jobs)


def as_list(sources: Sources) -> list[Source]:
    single = isinstance(sources, str | os.PathLike | np.ndarray)
    return [sources] if single else list(sources)  # type: ignore[list-item, arg-type]


def paths_among(sources: Sources) -> list[Path]:
    """With wildcards expanded. A name that fits nothing stays as it is."""
    names = [os.fspath(source) for source in as_list(sources) if not isinstance(source, np.ndarray)]
    return [Path(path) for name in names for path in matches(name) or [name]]


def collect(sources: Sources, spec: SheetSpec, overlays: Path | None = None) -> Batch:
    """The jobs, in the order of the inputs. Every mistake in a sheet shows here, before any photo is read."""
    batch, strays = Batch(), set[Path]()
    given = list(_expanded(as_list(sources)))
    books = {
        index: read_sheets(Path(source), lambda cell: is_header_cell(cell, spec), spec.tab)
        for index, source in enumerate(given, 1)
        if not isinstance(source, np.ndarray)
        and Path(source).suffix.lower() in grids.SUFFIXES
        and Path(source).is_file()
    }
    sheets, batch.panel, batch.judges = with_consensus([sheet for book in books.values() for sheet in book], spec)
    if spec.target:
        batch.task = spec.task or task_of(sheets, spec.target)
        spec = replace(spec, task=batch.task)
    batch.units = units_in(sheets, spec)
    spec = replace(spec, units=batch.units)
    for index, source in enumerate(given, 1):
        if isinstance(source, np.ndarray):
            name = "array" if len(given) == 1 else f"array {index}"
            batch.jobs.append(Job(name, as_photo(source, f"The {name}", batch.assumptions)))
        elif index in books:
            for _ in books[index]:
                strays.update(_add_sheet(batch, sheets.pop(0), spec))
        elif (path := Path(source)).is_dir() and spec.labelled:
            batch.assumptions += _raw_files(path)
            _add_sheet(batch, _folder_sheet(path, spec), replace(spec, image_column=None))
        elif spec.labelled:
            raise InputError(f"{source} is not a sheet. Give a CSV or XLSX file that has the column '{spec.target}'.")
        elif path.is_dir():
            batch.assumptions += _raw_files(path)
            if not (jobs := [Job(photo, photo) for photo in map(str, photos_in(path))]):
                raise InputError(
                    f"The folder {source} holds no photos. {' '.join(_raw_files(path)) or 'Check the name.'}"
                )
            batch.jobs += jobs
        else:
            batch.jobs.append(Job(os.fspath(source), os.fspath(source)))
    if not batch.jobs:
        raise InputError("There is nothing to work on. Give a photo, a folder, or a sheet with rows.")
    if spec.scale_column and not batch.sheets:
        raise InputError(
            f"--mm-per-px: '{spec.scale_column}' is no number, and no sheet is given that has such a column."
        )
    batch.assumptions += [text for sheet in batch.sheets for text in sheet.assumptions]
    if strays and (strays := strays - {Path(job.photo) for job in batch.jobs if isinstance(job.photo, str)}):
        names = listing(sorted(path.name for path in strays), 5)
        batch.assumptions.append(f"Left out, with no row in the sheet: {counted(len(strays), 'photo')} ({names}).")
    if spec.corrections:
        _add_corrections(batch, spec.corrections)
    batch.assumptions = tell(batch.assumptions)
    if overlays:
        batch.jobs = _with_overlays(batch.jobs, overlays)
    return batch


def _expanded(sources: list[Source]) -> Iterator[Source]:
    for source in sources:
        if isinstance(source, np.ndarray):
            yield source
        elif paths := matches(os.fspath(source)):
            yield from paths
        else:
            raise InputError(f"There is no file or folder {source}. Check the name.")


def _raw_files(folder: Path) -> list[str]:
    """A raw file beside a photo of the same name loses nothing."""
    found = list(photos_in(folder, suffixes=RAW))
    stems = {path.with_suffix("") for path in photos_in(folder)} if found else set()
    names = [path.name for path in found if path.with_suffix("") not in stems]
    text = f"Left out, as raw files, which must be developed to JPEG or TIFF: {listing(names, 5)}."
    return [text] if names else []


def _folder_sheet(folder: Path, spec: SheetSpec) -> Sheet:
    """The sheet that a folder stands for, when each of its subfolders holds the photos of one class."""
    photos = [photo.relative_to(folder) for photo in photos_in(folder)]
    subfolders = [
        path.name for path in sorted(folder.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))
    ]
    if not photos:
        raise InputError(f"The folder {folder} holds no photos. Give it a subfolder of photos for each class.")
    # A folder of photos alone is one class, as for --sound. Beside subfolders, a loose photo has none.
    loose = "" if any(len(photo.parts) > 1 for photo in photos) else folder.resolve().name
    labels: list[str | float] = [photo.parts[0] if len(photo.parts) > 1 else loose for photo in photos]
    for name in [] if loose else subfolders:
        if name not in labels and not name.endswith(".unfinished") and not any((folder / name).glob(f"*{OVERLAY}")):
            raise InputError(f"The class folder {folder / name} holds no photos. Add some, or remove it.")
    images: list[str | float] = [photo.as_posix() for photo in photos]
    return Sheet(folder / "*", "", {"image": images, spec.target or "label": labels}, list(range(1, len(photos) + 1)))


def _add_sheet(batch: Batch, sheet: Sheet, spec: SheetSpec) -> list[Path]:
    """Add a sheet's jobs. Returns the photos that lie beside the sheet's and have no row."""
    column = image_column(sheet, spec)
    entries, carried = entries_of(sheet, column, spec)
    batch.sheets.append(sheet)
    batch.carried = list(dict.fromkeys(batch.carried + carried))
    batch.has_scales |= sheet.find(spec.scale_column or SCALE) is not None
    if column is None:
        batch.jobs += [Job(None, None, entries[i : i + _ROWS_A_JOB]) for i in range(0, len(entries), _ROWS_A_JOB)]
        return []
    library = spec.library
    finder = PhotoFinder(library.folder if library else sheet.path.parent)
    photos: dict[str, Path | None] = {}
    by_photo: dict[object, list[Entry]] = {}
    for entry in entries:
        if entry.image not in photos:
            find = finder.find_within if library else finder.find
            photos[entry.image] = find(entry.image, entry.place) if entry.image else None
        if library and (photo := photos[entry.image]):
            first = by_photo.get(photo, [entry])[0]
            if PureWindowsPath(first.image).parent != PureWindowsPath(entry.image).parent:
                raise InputError(f"{entry.place}: '{entry.image}' and '{first.image}' share a file name. Rename one.")
        by_photo.setdefault(photos[entry.image] or entry.place, []).append(entry)
    for rows in by_photo.values():
        photo = photos[rows[0].image]
        batch.jobs.append(Job(rows[0].image, str(photo) if photo else None, tuple(rows)))
    return finder.unnamed(path for path in photos.values() if path)


def _add_corrections(batch: Batch, corrections: Corrections) -> None:
    for index, job in enumerate(batch.jobs):
        if isinstance(job.photo, str) and (correction := corrections.of(Path(job.photo))):
            batch.jobs[index] = replace(job, correction=correction)
            batch.has_scales |= bool(correction.mm_per_px)


def _with_overlays(jobs: Sequence[Job], folder: Path) -> list[Job]:
    """Name each overlay after its photo, and number those whose photos share a name."""
    counts: dict[str, int] = {}
    result = []
    for job in jobs:
        stem = Path(job.photo).stem if isinstance(job.photo, str) else re.sub(r"\W", "_", job.name or "")
        counts[stem.casefold()] = count = counts.get(stem.casefold(), 0) + 1
        result.append(replace(job, overlay=str(folder / f"{stem}{f'~{count}' if count > 1 else ''}{OVERLAY}")))
    return result
