"""A project's outlines and brush strokes, as the sheets of marks that `teach` reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from foodgauge.batch.correcting import item_within
from foodgauge.core.types import Array, Row
from foodgauge.files.atomic import write_bytes
from foodgauge.files.names import folded
from foodgauge.files.photos import encode, read_photo
from foodgauge.files.tables import columns_of, write_table
from foodgauge.labels.marks import NOT_FOOD
from foodgauge.vision import masks
from foodgauge.web.outlines.seeing import as_shown, see
from foodgauge.web.projects.project import PHOTOS, Project, plain_name, shown_name

_OF_ITEMS = ("drawn", "left_out", "is_complete", "marks")


@dataclass(frozen=True)
class MarkCounts:
    photos: int
    checked: int
    items: int
    kinds: list[str]
    brushed: int
    waiting: int
    """Boxes and points."""


def _noted(project: Project, *keys: str) -> dict[str, dict[str, Any]]:
    notes = project.notes.about("photo").items()
    return {
        photo: note
        for photo, note in sorted(notes)
        if photo.startswith(f"{PHOTOS}/") and any(map(note.get, keys)) and (project.folder / photo).is_file()
    }


def waiting_marks(note: dict[str, Any]) -> list[dict[str, Any]]:
    """The boxes and points from another tool, without those whose items have been outlined since."""
    if note.get("is_complete") or not note.get("marks"):
        return []
    outlines = [
        np.array(line, np.int32)
        for line in (*(one["outline"] for one in note.get("drawn", [])), *note.get("left_out", []))
    ]
    return [mark for mark in note["marks"] if not any(masks.contains(line, tuple(mark["at"])) for line in outlines)]


def mark_counts(project: Project) -> MarkCounts:
    notes = _noted(project, *_OF_ITEMS).values()
    waiting = [mark for note in notes for mark in waiting_marks(note)]
    kinds = [one.get("kind", "") for one in (*waiting, *(one for note in notes for one in note.get("drawn", [])))]
    kinds = [kind for kind in kinds if folded(kind) != NOT_FOOD]
    checked = sum(bool(note.get("is_complete") or (note.get("marks") and note.get("has_all_marks"))) for note in notes)
    brushed = len(_noted(project, "strokes"))
    return MarkCounts(len(notes), checked, len(kinds), sorted(set(kinds) - {""}), brushed, len(waiting))


def write_item_marks(project: Project, sheet: Path) -> Path:
    """The sheet lies one folder below the project's. A finder sees only the region, so it learns only from that."""
    rows: list[Row] = []
    for index, (photo, note) in enumerate(_noted(project, *_OF_ITEMS).items(), 1):
        seen, image = see(project, photo), f"../{photo}"
        left, top, width, height = map(round, seen.region or (0, 0, *seen.picture.shape[1::-1]))
        window = np.s_[top : top + height, left : left + width]
        if seen.region or seen.recipe.calibration.lens:
            image = f"{index}-{plain_name(shown_name(photo))}.png"
            write_bytes(sheet.with_name(image), encode(seen.picture[window], ".png"))
        marks = [(one.kind, one.outline) for one in seen.correction.drawn]
        marks += [(NOT_FOOD, polygon) for polygon in seen.correction.left_out]
        for number, kind in enumerate(dict.fromkeys(kind for kind, _ in marks), 1):
            labels = np.zeros(seen.picture.shape[:2], np.uint16)
            for label, item in enumerate((item_within(line, seen.picture) for k, line in marks if k == kind), 1):
                labels[item.box][item.mask > 0] = label
            if labels[window].any():
                write_bytes(path := sheet.parent / "labels" / f"{index}-{number}.png", encode(labels[window], ".png"))
                rows.append({"image": image, "labels": f"labels/{path.name}", "kind": kind})
        for mark in waiting_marks(note):
            x, y = mark["at"][0] - left, mark["at"][1] - top
            if not seen.region or (0 <= x < width and 0 <= y < height):
                box = dict(zip(("w_px", "h_px"), mark["size"] or (), strict=False))
                rows.append({"image": image, "kind": mark["kind"], "x_px": x, "y_px": y, **box})
        if seen.correction.is_complete and not marks:
            rows.append({"image": image, "kind": NOT_FOOD})
    write_table(sheet, columns_of([dict.fromkeys(["image", "labels", "kind"]), *rows]), rows)
    return sheet


def write_part_marks(project: Project, sheet: Path, names: Sequence[str]) -> Path:
    rows: list[Row] = []
    for index, (photo, note) in enumerate(_noted(project, "strokes").items(), 1):
        picture = read_photo(project.photo_path(photo), photo)
        strokes = _painted(note["strokes"], names, picture.shape[:2])
        if project.recipe.calibration.lens:
            strokes = _as_taken(strokes, project)
        write_bytes(sheet.parent / "strokes" / f"{index}.png", encode(strokes, ".png"))
        rows.append({"image": f"../{photo}", "parts": f"strokes/{index}.png"})
    write_table(sheet, ["image", "parts"], rows)
    return sheet


def _painted(strokes: list[dict[str, Any]], names: Sequence[str], shape: tuple[int, ...]) -> Array:
    labels = np.zeros(shape, np.uint8)
    for stroke in strokes:
        value = names.index(stroke["part"]) + 1 if stroke["part"] in names else 0
        if "area" in stroke:
            cv2.fillPoly(labels, [np.array(stroke["area"], np.int32)], value)
        else:
            points = np.array(stroke["points"] + stroke["points"][-1:], np.int32)
            cv2.polylines(labels, [points], False, value, max(round(2 * stroke["radius"]), 1))
    return labels


def _as_taken(strokes: Array, project: Project) -> Array:
    """The canvas shows the photo with its lens corrected, and `teach` takes strokes on the photo as it was taken."""
    rows, columns = (as_shown(np.asarray(places), project.recipe) for places in np.indices(strokes.shape, np.float32))
    taken, is_marked = np.zeros_like(strokes), strokes > 0
    taken[np.rint(rows[is_marked]).astype(int), np.rint(columns[is_marked]).astype(int)] = strokes[is_marked]
    return taken
