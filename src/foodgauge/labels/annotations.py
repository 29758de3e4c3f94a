"""Marks of items from other tools' files: COCO, LabelMe and YOLO."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from foodgauge.core.errors import InputError
from foodgauge.core.extras import library
from foodgauge.core.types import Array
from foodgauge.files import grids
from foodgauge.files.names import natural_order
from foodgauge.labels.marks import Mark, MarkedPhoto, MarkedPhotos, add_sheet_of_items, mark_of
from foodgauge.vision import masks

_YOLO_ROW = re.compile(r"\s*\d+(\s+[-+.\deE]+){4,}\s*")
NO_MARKS = ("classes.txt", "labels.txt", "train.txt", "val.txt", "test.txt")
_SHIFT = 4
"""OpenCV takes so many bits of a corner as its fraction."""


def read_item_marks(paths: Sequence[Path], tab: str | None = None, photos: MarkedPhotos | None = None) -> MarkedPhotos:
    """From sheets, from files of other tools, and from folders of those."""
    photos = photos or MarkedPhotos()
    for given in paths:
        if not given.exists():
            raise InputError(f"There is no file or folder {given}. Check the name.")
        inside = sorted((path for path in given.rglob("*") if is_marks(path)), key=lambda p: natural_order(str(p)))
        if given.is_dir() and not inside:
            raise InputError(f"The folder {given} holds no COCO, LabelMe or YOLO files. Give the sheet of marks.")
        for path in inside or [given]:
            if path.suffix.lower() == ".json":
                _add_json(photos, path)
            elif is_marks(path):
                _add_yolo(photos, path)
            elif path.suffix.lower() in grids.SUFFIXES and path.name.lower() not in NO_MARKS:
                add_sheet_of_items(photos, path, tab)
            elif len(paths) == 1 or path.name.lower() not in NO_MARKS:
                raise InputError(f"{path} holds no marks. Give a sheet, or COCO, LabelMe or YOLO files.")
    return photos


def is_marks(path: Path) -> bool:
    """Whether a file is another tool's. That of YOLO for a photo without items is empty."""
    if path.name.startswith(".") or path.name.lower() in NO_MARKS or not path.is_file():
        return False
    if path.suffix.lower() == ".txt":
        first = next((line for line in grids.read_text(path).splitlines() if line.strip()), None)
        return first is None or bool(_YOLO_ROW.fullmatch(first))
    return path.suffix.lower() == ".json" and path.name != "notes.json"


def _add_json(photos: MarkedPhotos, path: Path) -> None:
    try:
        content = json.loads(grids.read_text(path))
        (_add_labelme if "shapes" in content else _add_coco)(photos, path, content)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, cv2.error) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).strip().splitlines()[-1]
        raise InputError(f"{path} is not a COCO or a LabelMe file ({cause}). Export it again.") from None


def _add_coco(photos: MarkedPhotos, path: Path, content: Any) -> None:
    kinds = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
    by_image: dict[object, list[Any]] = {}
    for annotation in content["annotations"]:
        by_image.setdefault(annotation["image_id"], []).append(annotation)
    for image in content["images"]:
        if image["id"] not in by_image:
            photos.assumptions.append(f"{path.name}: A photo without annotations is not marked yet, and is left out.")
            continue
        photo = photos.named(image["file_name"], [path.parent, path.absolute().parent.parent], str(path))
        shape = _shape(photo, image.get("height"), image.get("width"), path)
        for index, annotation in enumerate(by_image[image["id"]], 1):
            place, kind = (
                f"{path}, annotation {annotation.get('id', index)}",
                kinds.get(annotation.get("category_id"), ""),
            )
            drawn, is_crowd = annotation.get("segmentation"), bool(annotation.get("iscrowd"))
            if isinstance(drawn, dict):
                photo.marks += _marks_of(_run_length_mask(drawn["counts"], shape), 0, 0, place, kind, is_crowd)
            elif drawn:
                photo.marks += _polygons(
                    [np.reshape(corners, (-1, 2)) for corners in drawn], shape, place, kind, is_crowd
                )
            else:
                left, top, width, height = annotation["bbox"]
                photo.marks.append(_box(np.array([[left, top], [left + width, top + height]]), place, kind))


def _run_length_mask(counts: str | list[int], shape: tuple[int, int]) -> Array:
    """COCO's runs go down the columns. As text, each run is 5 bits a letter, less the run two before it."""
    runs = counts if isinstance(counts, list) else []
    value = bits = 0
    for letter in counts if isinstance(counts, str) else "":
        code = ord(letter) - 48
        value, bits = value | (code & 31) << bits, bits + 5
        if not code & 32:
            runs.append(value - (1 << bits if code & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    if sum(runs) != shape[0] * shape[1]:
        raise ValueError("a mask has another size than its photo")
    return np.ascontiguousarray(
        np.repeat((np.arange(len(runs)) % 2 * 255).astype(np.uint8), runs).reshape(shape[::-1]).T
    )


def _add_labelme(photos: MarkedPhotos, path: Path, content: Any) -> None:
    name = content.get("imagePath") or ""
    name = name if name and photos.find(name, [path.parent], str(path)) else path.stem
    photo = photos.named(name, [path.parent, path.absolute().parent.parent], str(path))
    shape = _shape(photo, content.get("imageHeight"), content.get("imageWidth"), path)
    groups: dict[object, tuple[str, str, list[Array]]] = {}
    for number, drawn in enumerate(content["shapes"], 1):
        place, kind, form = f"{path}, shape {number}", str(drawn["label"]), drawn.get("shape_type") or "polygon"
        points = np.array(drawn["points"], float)
        if form == "point":
            photo.marks.append(Mark(place, float(points[0, 0]), float(points[0, 1]), kind))
        elif form == "rectangle":
            photo.marks.append(_box(points, place, kind))
        elif form in ("polygon", "circle"):
            if form == "circle":
                angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
                points = points[0] + np.hypot(*(points[1] - points[0])) * np.column_stack(
                    [np.cos(angles), np.sin(angles)]
                )
            group = place if drawn.get("group_id") is None else (kind, drawn["group_id"])
            groups.setdefault(group, (place, kind, []))[2].append(points)
        else:
            raise InputError(f"{place} is a {form}, which marks no item. Draw a polygon, a circle, a box or a point.")
    for place, kind, polygons in groups.values():
        photo.marks += _polygons(polygons, shape, place, kind)


def _add_yolo(photos: MarkedPhotos, path: Path) -> None:
    """A row is a class, and a box's centre and size or a polygon's corners, as shares of the photo's sides."""
    folder = path.absolute().parent
    twin = Path(*("images" if part == "labels" else part for part in folder.parts))
    photo = photos.named(path.stem, [twin, folder, folder.parent], str(path))
    shape, kinds = _shape(photo, None, None, path), _yolo_names(folder)
    for number, line in enumerate(grids.read_text(path).splitlines(), 1):
        place, words = f"{path}, line {number}", line.split()
        if not words:
            continue
        try:
            points = np.array(words[1:], float).reshape(-1, 2) * shape[::-1]
            kind = kinds.get(int(words[0]), f"class {words[0]}" if kinds or int(words[0]) else "")
        except ValueError:
            raise InputError(f"{place} is not a class followed by a box or a polygon. Export it again.") from None
        if len(points) == 2:
            photo.marks.append(_box(points[0] + np.outer([-0.5, 0.5], points[1]), place, kind))
        else:
            photo.marks += _polygons([points], shape, place, kind)


def _yolo_names(folder: Path) -> dict[int, str]:
    for parent in (folder, *folder.parents[:2]):
        for path in [*parent.glob("classes.txt"), *parent.glob("*.names")]:
            return dict(enumerate(line.strip() for line in grids.read_text(path).splitlines()))
        for path in sorted(parent.glob("data*.y*ml")):
            yaml = library("yaml", "teach", f"Reading {path.name}")
            try:
                names = yaml.safe_load(grids.read_text(path))["names"]
                return {
                    int(k): str(name) for k, name in (names.items() if isinstance(names, dict) else enumerate(names))
                }
            except (yaml.YAMLError, KeyError, TypeError, ValueError):
                raise InputError(f"{path} has no list of names that can be read. Correct it.") from None
    return {}


def _shape(photo: MarkedPhoto, height: int | None, width: int | None, path: Path) -> tuple[int, int]:
    rows, columns = photo.read().shape[:2]
    if height and width and (height, width) != (rows, columns):
        raise InputError(
            f"{path} marks {photo.name} at {width}x{height}, but the photo is {columns}x{rows}. Give the photo that was"
            " marked, at the same size and the same way up."
        )
    return rows, columns


def _box(corners: Array, place: str, kind: str) -> Mark:
    """Other tools count from a pixel's corner, and we from its centre."""
    (x, y), (width, height) = corners.mean(axis=0) - 0.5, np.ptp(corners, axis=0)
    return Mark(place, float(x), float(y), kind, (max(float(width), 2), max(float(height), 2)))


def _polygons(
    polygons: list[Array], shape: tuple[int, int], place: str, kind: str, is_crowd: bool = False
) -> list[Mark]:
    corners = np.concatenate(polygons)
    start = np.clip(np.floor(corners.min(axis=0)), 0, shape[::-1]).astype(int)
    stop = np.clip(np.ceil(corners.max(axis=0)), 0, shape[::-1]).astype(int)
    # OpenCV fills every pixel that an edge touches, so a small polygon is drawn larger and then reduced.
    fine = max(1, min(8, 2000 // max(*(stop - start), 1)))
    mask = np.zeros(fine * np.maximum(stop - start, 1)[::-1], np.uint8)
    for polygon in polygons:
        points = np.rint(((polygon - start) * fine - 0.5).clip(-1e6, 1e6) * 2**_SHIFT).astype(np.int32)
        cv2.fillPoly(mask, [points], 255, shift=_SHIFT)
    mask = masks.above(masks.shrunk(mask, fine), 127 if (stop > start).all() else 255)
    return _marks_of(mask, int(start[0]), int(start[1]), place, kind, is_crowd)


def _marks_of(mask: Array, left: int, top: int, place: str, kind: str, is_crowd: bool) -> list[Mark]:
    """The largest piece is the item. The others are neither items nor background."""
    pieces = sorted(masks.items_in(mask, left, top), key=lambda piece: -piece.area_px)
    if not pieces:
        raise InputError(f"{place} has no area within its photo. Correct or delete it.")
    return [mark_of(piece, place, kind, is_crowd or index > 0) for index, piece in enumerate(pieces)]
