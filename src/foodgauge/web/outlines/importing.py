"""Marks from sheets and from other tools' files, as corrections of the project's photos.

Outlines become the photo's own. Boxes and points wait for “Teach”, and pictures of parts become brush strokes.
"""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np

from foodgauge.core.errors import InputError, counted, listing
from foodgauge.files.atomic import explained
from foodgauge.files.folders import PhotoFinder
from foodgauge.files.frames import is_video
from foodgauge.files.grids import read_text
from foodgauge.files.names import folded
from foodgauge.files.photos import encode
from foodgauge.labels.annotations import NO_MARKS, is_marks, read_item_marks
from foodgauge.labels.marks import NOT_FOOD, Mark, MarkedPhoto, MarkedPhotos, add_sheet_of_parts, innermost
from foodgauge.vision import masks
from foodgauge.web.outlines.edits import polygon_of
from foodgauge.web.outlines.seeing import see
from foodgauge.web.projects.project import PHOTOS, Project, plain_parts, shown_name
from foodgauge.web.projects.sheets import column_names
from foodgauge.web.projects.uploads import add_bytes

_NAMES_OF_KINDS = (".names", ".yaml", ".yml")
_MOST_PROBLEMS = 4


class _OwnPhotos(MarkedPhotos):
    """It reaches only the project's photos and videos. The marks lay in the folder `beside` when they were dropped."""

    def __init__(self, project: Project, finder: PhotoFinder, beside: str = "") -> None:
        super().__init__()
        self._project, self._finder, self._beside = project, finder, beside
        self._folders = dict[Path, PureWindowsPath]()

    def find(self, name: str, folders: list[Path], place: str) -> Path | None:
        typed = PureWindowsPath(name)
        if is_video(name):
            videos = self._project.choices("videos").items()
            return next((self._project.path(file) for file, own in videos if folded(own) == folded(typed.name)), None)
        path = self._finder.find_within(f"{self._beside}/{name}", place)
        # Where labels/1.png is missing, the photo 1.png must not stand in for it.
        return path if path and self._folders.setdefault(path, typed.parent) == typed.parent else None


def hold_marks(project: Project, draft: Path, name: str, drop: str) -> bool:
    """Whether it is a file of another tool. That waits for the rest of its `drop`, such as its photo."""
    parts = plain_parts(name)
    if not (is_marks(draft) or draft.suffix in _NAMES_OF_KINDS or parts[-1].lower() in NO_MARKS):
        return False
    with explained(path := project.cache.joinpath("marks", drop, *parts)):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    return True


def import_drop(project: Project, drop: str) -> dict[str, str]:
    """Returns what to `say`, and a file's problem to `warn` of."""
    folder, finder = project.cache / "marks" / drop, PhotoFinder(project.folder / PHOTOS)
    marked, problems, left_out = list[MarkedPhoto](), list[str](), Counter[str]()
    try:
        _require_no_lens(project)
        for path in filter(is_marks, sorted(folder.rglob("*"))):
            within = PurePosixPath(path.relative_to(folder).as_posix())
            beside = "/".join("images" if part == "labels" else part for part in within.parent.parts)
            try:
                photos = _OwnPhotos(project, finder, beside)
                if path.suffix.lower() == ".json":
                    left_out["photos that are not in this project"] += _drop_absent(photos, path)
                marked += read_item_marks([path], photos=photos)
            except InputError as error:
                problems.append(str(error).replace(str(path), str(within)))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if not marked:
        raise InputError("\n".join(problems[:_MOST_PROBLEMS]) or "These files hold no marks. Drop them with theirs.")
    if len(problems) > _MOST_PROBLEMS:
        problems[_MOST_PROBLEMS:] = [f"Not taken either: {counted(len(problems) - _MOST_PROBLEMS, 'more file')}."]
    return {"say": _take_items(project, marked, left_out), "warn": "\n".join(problems)}


def import_sheet(project: Project, file: str, parts: Sequence[str]) -> str:
    """A sheet of items, or one of pictures of these `parts`. Returns what to say."""
    _require_no_lens(project)
    path, photos = project.path(file, "sheets"), _OwnPhotos(project, PhotoFinder(project.folder / PHOTOS))
    if "parts" in map(folded, column_names(project, file)):
        add_sheet_of_parts(photos, path, None)
        said = _take_parts(project, list(photos), parts)
    else:
        said = _take_items(project, list(read_item_marks([path], photos=photos)), Counter())
    if drawings := [project.file_of(drawing) for drawing in photos.drawings]:
        project.remove(drawings)
        said += f" The {counted(len(drawings), 'picture')} of labels went from the photos to the folder “removed”."
    return " ".join([said, *dict.fromkeys(photos.assumptions)])


def _require_no_lens(project: Project) -> None:
    if project.recipe.calibration.lens:
        raise InputError("Marks from elsewhere don't fit photos whose lens is corrected. Do without the calibration.")


def _drop_absent(photos: _OwnPhotos, path: Path) -> int:
    """Take the photos that are not here out of a COCO file. Returns how many those were."""
    try:
        content = json.loads(read_text(path))
        if "shapes" in content:
            return 0
        found = [image for image in content["images"] if photos.find(image["file_name"], [], path.name)]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not a COCO or a LabelMe file. Export it again.") from None
    if not found:
        raise InputError(f"No photo that {path} marks is in this project. Add the photos first.")
    path.write_text(json.dumps(content | {"images": found}), encoding="utf-8")
    return len(content["images"]) - len(found)


def _file_of(project: Project, photo: MarkedPhoto) -> str:
    """A marked frame of a video becomes a photo."""
    if photo.frame is None:
        return project.file_of(photo.path)
    return add_bytes(project, f"{photo.path.stem}/frame {photo.frame}.jpg", encode(photo.read(), ".jpg", 95)).file


def _take_items(project: Project, marked: list[MarkedPhoto], left_out: Counter[str]) -> str:
    marks = dict[str, list[Mark]]()
    for photo in marked:
        marks.setdefault(_file_of(project, photo), []).extend(photo.marks)
    notes = {photo: _note_of(project, photo, some) for photo, some in marks.items()}
    with project.lock:
        taken = {photo: note for photo, note in notes.items() if not project.correction(photo).has_outlines}
        project.notes.replace({f"photo {photo}": project.notes[f"photo {photo}"] | taken[photo] for photo in taken})
    left_out["photos that have outlines already"] = len(notes) - len(taken)
    left_out["marks of several items at once"] = sum(mark.is_crowd for photo in taken for mark in marks[photo])
    said = [f"Marks were taken for {counted(len(taken), 'photo')}."]
    if any(note["marks"] for note in taken.values()):
        said.append("Press “Teach” under Outlines to learn from the boxes and points.")
    if counts := [f"{what} ({count})" for what, count in left_out.items() if count]:
        said.append(f"Left out: {'; '.join(counts)}.")
    return " ".join(said)


def _note_of(project: Project, photo: str, marks: list[Mark]) -> dict[str, Any]:
    """Where every mark is an outline, they are all the items that there are."""
    single = [mark for mark in marks if not mark.is_crowd]
    outlined = [(mark.kind[:60], polygon_of(mark.outline)) for mark in single if mark.outline]
    # A table of measurements gives centroids, and that of a bent item lies beside it.
    found = see(project, photo).items if any(mark.is_centroid for mark in single) else []
    inner = {tuple(np.round(item.centroid).tolist()): innermost(item) for item in found}
    waiting = [
        {"at": inner.get((round(mark.x), round(mark.y)), (mark.x, mark.y)), "size": mark.size, "kind": mark.kind[:60]}
        for mark in single
        if not mark.outline
    ]
    return {
        "drawn": [{"outline": outline, "kind": kind} for kind, outline in outlined if folded(kind) != NOT_FOOD],
        "left_out": [outline for kind, outline in outlined if folded(kind) == NOT_FOOD],
        "is_complete": len(outlined) == len(marks),
        "marks": waiting,
        "has_all_marks": len(single) == len(marks),
    }


def _take_parts(project: Project, marked: list[MarkedPhoto], names: Sequence[str]) -> str:
    strokes = dict[str, list[dict[str, Any]]]()
    for photo in marked:
        assert photo.strokes is not None
        labels, file = photo.strokes(), _file_of(project, photo)
        if labels.max() > len(names):
            raise InputError(
                f"The picture of the parts of {shown_name(file)} has the value {labels.max()}, but {len(names)} parts"
                " are named. Name them all under “Parts”, in the order of their values."
            )
        pieces = [(name, masks.items_in((labels == value) * np.uint8(255))) for value, name in enumerate(names, 1)]
        strokes[file] = [{"part": name, "area": polygon_of(piece)} for name, some in pieces for piece in some]
    with project.lock:
        notes = {file: project.notes[f"photo {file}"] for file in strokes}
        taken = [file for file in strokes if not notes[file].get("strokes")]
        project.notes.replace({f"photo {file}": notes[file] | {"strokes": strokes[file]} for file in taken})
    values = listing(f"{value} as {name}" for value, name in enumerate(names, 1))
    kept = (
        f" Left out: photos that have strokes already ({len(strokes) - len(taken)})." if strokes.keys() - taken else ""
    )
    return f"Parts were taken for {counted(len(taken), 'photo')}: {values}.{kept}"
