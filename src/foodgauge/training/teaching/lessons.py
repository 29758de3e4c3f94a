"""From marked photos to lessons: each item outlined, the unmarked ones found or noticed, and doubts set aside."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foodgauge.core.errors import InputError, counted, listing
from foodgauge.core.extras import library
from foodgauge.core.item import Item
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array, Progress
from foodgauge.files.names import folded
from foodgauge.labels.marks import NOT_FOOD, Mark, MarkedPhoto, innermost, two_on_one
from foodgauge.training.teaching.draft import Draft, Lessons
from foodgauge.vision import colour, masks
from foodgauge.vision.finders.objects import sightings
from foodgauge.vision.pipeline import locate

MOST_PHOTOS, MOST_MARKS, MOST_KINDS = 500, 50_000, 30
_AT_ONCE = 6
"""So many photos are held with the teacher's features, and share their examples."""
_LEFT_OUT = 0.25
"""Marks evidently leave items out where the unmarked ones are more than this share of them."""


def lessons_from(photos: Sequence[MarkedPhoto], some: bool, folder: Path | None, progress: Progress) -> Lessons:
    """With `some`, a photo may have items that are not marked. `folder` holds the teacher's files."""
    result = Lessons()
    photos = _checked(photos, some, result)
    library("timm", "teach", "Teaching a finder")
    tutor = None
    if some or any(not mark.outline for photo in photos for mark in photo.marks):
        library("transformers", "teach", "Teaching from clicks or boxes")
        from foodgauge.training.teaching.tutor import Tutor

        tutor = Tutor(folder, some)
        result.teacher = tutor.name
    unmarked: list[tuple[str, list[Item], int]] = []
    for first in range(0, len(photos), _AT_ONCE):
        progress("Outlining", first, len(photos))
        drafts = [Draft(photo, photo.read()) for photo in photos[first : first + _AT_ONCE]]
        for done, draft in enumerate(tutor.completed(drafts) if tutor else map(_drawn, drafts), first + 1):
            result.add(draft)
            unmarked.append((draft.photo.name, draft.unmarked, len(draft.items)))
            progress("Outlining", done, len(photos))
    _check_none_left_out(unmarked)
    if not any(lesson.items for lesson in result.lessons):
        raise InputError("The teacher could outline none of the marked items. Mark them with boxes, or draw outlines.")
    learnt = {item.kind for lesson in result.lessons for item in lesson.items}
    if lacking := [kind for kind in result.kinds if kind not in learnt]:
        raise InputError(f"The teacher could outline no item of the kind {listing(lacking)}. Mark another one.")
    return result


def _checked(photos: Sequence[MarkedPhoto], some: bool, result: Lessons) -> list[MarkedPhoto]:
    """The photos to learn from, with each kind spelt one way. Every mistake that needs no network shows here."""
    marks = [mark for photo in photos for mark in photo.marks]
    spellings = {folded(mark.kind): mark.kind for mark in reversed(marks)} | {NOT_FOOD: NOT_FOOD}
    result.kinds = tuple(sorted(set(spellings.values()) - {"", NOT_FOOD}))
    if len(photos) > MOST_PHOTOS or len(marks) > MOST_MARKS or len(result.kinds) > MOST_KINDS:
        raise InputError(
            f"These are {counted(len(marks), 'mark')} of {counted(len(result.kinds), 'kind')} in"
            f" {counted(len(photos), 'photo')}. The limits are {MOST_MARKS:,}, {MOST_KINDS} and {MOST_PHOTOS}."
            " A few photos are mostly enough."
        )
    if all(folded(mark.kind) == NOT_FOOD or mark.is_crowd for mark in marks):
        raise InputError("No item is marked. Give a row for each item, with its x_px and y_px.")
    if result.kinds and "" in spellings:
        result.assumptions.append("A mark without a kind is an item, from which no kind is learnt.")
    kept = []
    for photo in photos:
        spelt = [replace(mark, kind=spellings[folded(mark.kind)]) for mark in photo.marks]
        picture = photo.read()
        _check_places(photo.name, spelt, picture)
        if not spelt or (not some and all(mark.kind == NOT_FOOD for mark in spelt)):
            result.assumptions.append(f"{photo.name} has no marked item, so it shows none.")
        kept.append(replace(photo, marks=_moved_inside(spelt, picture)))
    return kept


def _check_places(name: str, marks: Sequence[Mark], picture: Array) -> None:
    height, width = picture.shape[:2]
    if marks and all(not mark.outline and 0 <= mark.x <= 1 and 0 <= mark.y <= 1 for mark in marks):
        raise InputError(f"{marks[0].place}: x_px and y_px look like shares of the photo. Give them in pixels.")
    cells: dict[tuple[int, int], Mark] = {}
    for mark in marks:
        if not (-0.5 <= mark.x <= width and -0.5 <= mark.y <= height):
            raise InputError(
                f"{mark.place}: x {mark.x:g}, y {mark.y:g} lies outside {name}, which is {width}x{height} pixels. x"
                " counts from the left and y from the top."
            )
        other = cells.setdefault((round(mark.x), round(mark.y)), mark)
        if other is not mark and not mark.is_crowd and not other.is_crowd:
            raise two_on_one(other, mark)


def _moved_inside(marks: list[Mark], picture: Array) -> list[Mark]:
    """A table of `measure` gives centroids, and that of a banana lies beside it."""
    if not any(mark.is_centroid for mark in marks):
        return marks
    items = {tuple(np.round(item.centroid).tolist()): item for item in locate(picture, Recipe()).items}
    moved = []
    for mark in marks:
        item = items.get((round(mark.x), round(mark.y)))
        x, y = innermost(item) if item else (mark.x, mark.y)
        moved.append(replace(mark, x=x, y=y, outline=item if mark.is_crowd else mark.outline))
    return moved


def _drawn(draft: Draft) -> Draft:
    for mark in draft.photo.marks:
        draft.add(mark, mark.outline)
    draft.unmarked = _plainly_unmarked(draft)
    return draft


def _plainly_unmarked(draft: Draft) -> list[Item]:
    """Without a teacher: things of a marked item's size and colour, which the default finder's network is sure of."""
    if not draft.items:
        return []

    def traits(item: Item) -> list[float]:
        lab = np.median(colour.to_lab(colour.pixels_of(draft.picture, item, 200)), axis=0)
        return [np.log(item.area_px) / 0.5, *lab / (12, 6, 6)]

    marked, taken = np.array([traits(item) for item in draft.items]), np.zeros(draft.picture.shape[:2], bool)
    for item in draft.taken:
        taken[item.box] |= item.mask > 0
    things = [seen.item for seen in sightings(draft.picture) if seen.is_sure]
    apart = [item for item in things if taken[item.box][item.mask > 0].mean() < 0.1]
    whole = [item for item in apart if not masks.touches_frame(item, draft.picture)]
    return [item for item in whole if np.abs(marked - traits(item)).max(axis=1).min() < 1]


def _check_none_left_out(unmarked: list[tuple[str, list[Item], int]]) -> None:
    """For each photo its name, its unmarked items and the number of its marked ones."""
    counts = np.array([(len(items), marked) for _, items, marked in unmarked])
    total, marked = counts.sum(axis=0)
    is_sparse = (counts[:, 0] >= 3) & (counts[:, 0] > _LEFT_OUT * counts[:, 1])
    if is_sparse.any() or (total >= 2 and total > _LEFT_OUT * marked):
        name, items, count = max(unmarked, key=lambda photo: len(photo[1]))
        places = listing((f"({x:.0f}, {y:.0f})" for x, y in (item.centroid for item in items)), 3)
        raise InputError(
            f"The marks leave items out: {name} has {counted(count, 'marked item')}, and others like them"
            f" at {places}. Mark every item, or give --some to have the rest found. Mark what is no food with the kind"
            f" '{NOT_FOOD}'."
        )
