"""A project's sheets: their columns, and copies that name the project's own photos."""

from functools import lru_cache
from pathlib import Path, PureWindowsPath

from foodgauge.core.errors import InputError
from foodgauge.core.types import Row
from foodgauge.files.folders import PhotoFinder
from foodgauge.files.names import IMAGE_NAMES, key
from foodgauge.files.sheets import Sheet, read_sheets
from foodgauge.files.tables import columns_of, write_table
from foodgauge.labels.columns import SCALE, image_column
from foodgauge.labels.entries import SheetSpec
from foodgauge.runs.store import Run
from foodgauge.web.projects.project import PHOTOS, Project, plain_name


def tabs_of(project: Project, file: str, tab: str | None = None) -> list[Sheet]:
    path = project.path(file)
    return _read(path, path.stat().st_mtime_ns, tab or None)


@lru_cache(maxsize=4)
def _read(path: Path, changed: int, tab: str | None) -> list[Sheet]:
    return read_sheets(path, lambda name: key(name) in IMAGE_NAMES, tab)


def column_names(project: Project, file: str, tab: str | None = None) -> list[str]:
    return list(dict.fromkeys(name for sheet in tabs_of(project, file, tab) for name in sheet.cells))


def photo_column(sheet: Sheet, chosen: str | None = None) -> str | None:
    try:
        return image_column(sheet, SheetSpec(image_column=chosen))
    except InputError:
        return None


def with_own_photos(
    project: Project, source: Path, target: Path, prefix: str, tab: str | None = None, chosen: str | None = None
) -> Path:
    """A copy of a sheet in which each photo is the project's, after `prefix`, and has its own scale if it has one.

    A name that fits no photo loses what could lead out of the project. A `chosen` column names the photos.
    """
    finder, rows = PhotoFinder(project.folder / PHOTOS), list[Row]()
    for sheet in _read(source, source.stat().st_mtime_ns, tab or None):
        column = photo_column(sheet, chosen)
        cells = {sheet.title(name): sheet.values(name) for name in sheet.cells if name != column}
        for index, name in enumerate(sheet.texts(column) if column else [""] * len(sheet)):
            row: Row = {title: values[index] for title, values in cells.items()}
            if column and (path := finder.find_within(name, sheet.place(index))):
                row = {column: prefix + project.file_of(path)} | row
                if (scale := project.correction(project.file_of(path)).mm_per_px) and not sheet.find(SCALE):
                    row[SCALE] = scale
            elif column:
                row = {column: "/".join(map(plain_name, PureWindowsPath(name).parts))} | row
            rows.append(row)
    write_table(target, columns_of(rows), rows)
    return target


def reaches_outside(project: Project, file: str) -> bool:
    """Whether a sheet or a run names a photo by a path that leaves its folder."""
    if file.startswith("runs/"):
        with Run(project.path(file)) as run:
            names = [str(cell) for _, row in run.records() for name, cell in row.items() if key(name) in IMAGE_NAMES]
    else:
        columns = [(sheet, photo_column(sheet)) for sheet in tabs_of(project, file)]
        names = [name for sheet, column in columns if column for name in sheet.texts(column)]
    return any((path := PureWindowsPath(name)).anchor or ".." in path.parts for name in names)
