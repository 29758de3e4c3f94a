"""The one function that every verb runs on each photo: read, measure, match, predict, draw."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from foodgauge.batch.correcting import corrected, with_region
from foodgauge.batch.field_of_view import FieldOfView
from foodgauge.batch.jobs import Job
from foodgauge.batch.sheet_rows import answers_for
from foodgauge.core import flags
from foodgauge.core.columns import rows_in
from foodgauge.core.errors import PhotoError
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array, Cell, Row
from foodgauge.files.exif import Zoom
from foodgauge.files.photos import Photo, encode, open_photo
from foodgauge.labels.entries import Entry, SheetRows
from foodgauge.labels.matching import match
from foodgauge.model.card import Card
from foodgauge.model.file import ModelFile
from foodgauge.model.predict import photo_flags, predictions
from foodgauge.vision.calibration.light import background_rgb
from foodgauge.vision.calibration.scale import MM_PER_INCH
from foodgauge.vision.changes import CHANGES
from foodgauge.vision.draw import overlay
from foodgauge.vision.features import COARSE, reads_surface
from foodgauge.vision.focus import edge_px
from foodgauge.vision.likeness import sketch_of
from foodgauge.vision.pipeline import Scene, analyse, background_lab, border_lab, crops_in, is_joined
from foodgauge.vision.relevance import irrelevant_flags, sides_touched

_CROPS_AT_ONCE = 64


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    scaled: bool = False
    """Whether sizes in mm are expected."""
    model: ModelFile | None = None
    labelled: bool = False
    """Whether each label must find its item, as for training."""
    view: FieldOfView | None = None
    is_total: bool = False
    """Whether a photo's one label is the sum over its items."""
    views: str | None = None
    """The column by which the model waits for all photos of a specimen. Crops then come back with the records."""


@dataclass
class Record:
    """One row of the output."""

    values: Row
    entry: Entry | None = None
    is_labelled: bool = False
    """Whether the entry is about this very item, and not only about its photo."""
    outline: Array | None = None
    sides: tuple[str, ...] = ()
    """Those of the frame that it touches."""
    crop: Array | None = None
    """What a network is to see, until it is stored or used."""

    def flag(self, *words: object) -> None:
        self.values["flags"] = flags.join(self.values.get("flags"), *words)

    def input(self, name: str, from_sheet: bool) -> float | None:
        if from_sheet and self.entry and name in self.entry.inputs:
            return self.entry.inputs[name]
        value = self.values.get(name)
        return None if isinstance(value, str) else value


@dataclass(frozen=True)
class PhotoFacts:
    digest: str
    size_px: tuple[int, int]
    background_lab: tuple[float, ...] | None
    has_clear_item: bool
    border_lab: tuple[float, ...]
    edge_px: float | None
    sketch: bytes
    """By which near copies are known, in training."""
    zoom: Zoom
    background_rgb: tuple[float, ...] | None


@dataclass
class Outcome:
    records: list[Record] = field(default_factory=list)
    problem: str = ""
    problem_flag: str = ""
    facts: PhotoFacts | None = None
    specks: int = 0
    """How many things were left out as dust, glare or marks."""
    overlay: bytes = b""
    """A JPEG, where the job names one."""
    assumptions: tuple[str, ...] = ()
    size_px: tuple[int, int] | None = None


def process(plan: Plan, job: Job) -> Outcome:
    if isinstance(job.entries, SheetRows):
        answers = rows_in(answers_for(plan.model, job.entries) if plan.model else {"flags": [""] * len(job.entries)})
        return Outcome([Record(row, entry, True) for row, entry in zip(answers, job.entries, strict=True)])
    try:
        photo, scene, enlarged = scene_of(plan, job)
    except PhotoError as error:
        return Outcome(_empty_records(job, error.flag), problem_with(job, error), error.flag)

    outcome, picture = _matched(plan, job, scene), scene.picture
    outcome.assumptions += photo.assumptions + job.assumptions
    outcome.specks, outcome.size_px = scene.specks, (picture.shape[1], picture.shape[0])
    if plan.labelled or plan.model:
        height, width = picture.shape[:2]
        outcome.facts = PhotoFacts(
            digest(photo.picture),
            (width, height),
            background_lab(scene),
            _has_clear_item(scene),
            border_lab(photo.picture),
            None if plan.model or not scene.items or plan.recipe.whole_frame else _edge_px(scene),
            b"" if plan.model else sketch_of(photo.picture),
            photo.zoom,
            None if plan.model else background_rgb(picture, scene.items),
        )
    if plan.model and (facts := outcome.facts) and scene.items:
        _predict(plan, outcome.records, scene)
        differences = photo_flags(plan.model.card, facts.size_px, facts.background_lab, facts.border_lab)
        for record in outcome.records:
            record.flag(differences, "trained_on" if facts.digest in plan.model.digests else "")
    if plan.labelled and (plan.views or not plan.model) and plan.recipe.crop and scene.items:
        for record in (record for record in outcome.records if record.is_labelled):
            (record.crop,) = crops_in(scene, plan.recipe, [_index(record)])
    if job.overlay:
        outcome.overlay = _drawn(plan, scene, outcome)
    if plan.view and is_joined(outcome.size_px, plan.view.size_px):
        outcome.assumptions += (f"Taken to be at the scale of {plan.view}, as where photos are joined side by side.",)
    if enlarged != 1:
        outcome.assumptions += (f"Taken as the usual view at another size, and rescaled to {plan.view}.",)
        for record in outcome.records:
            _place_in_photo(record, enlarged)
    return outcome


def problem_with(job: Job, error: PhotoError) -> str:
    """The message for a photo that was not measured. That of a file which can't be read names it already."""
    return str(error) if error.flag in ("unreadable", "no_photo") else f"{job.name}: {error}"


def scene_of(plan: Plan, job: Job) -> tuple[Photo, Scene, float]:
    """A job's photo, its measured items, and the factor by which it was enlarged to the plan's view."""
    photo, calibration = photo_of(job), plan.recipe.calibration
    mm_per_px = job.mm_per_px
    if not mm_per_px and calibration.dpi == "file" and photo.dpi:
        mm_per_px = MM_PER_INCH / photo.dpi
    picture = plan.view.fitted(photo) if plan.view and (plan.view.is_in_pixels or not mm_per_px) else photo.picture
    picture = CHANGES[job.change](picture) if job.change else picture
    enlarged = len(picture) / len(photo.picture)
    if enlarged != 1 and (given := mm_per_px or (None if calibration.photo_px else calibration.mm_per_px)):
        mm_per_px = given / enlarged
    recipe = with_region(plan.recipe, job.correction, enlarged)
    scene = corrected(analyse(picture, recipe, mm_per_px, plan.scaled), recipe, job.correction, enlarged)

    irrelevant = irrelevant_flags(plan.recipe)
    lacks_detail = enlarged > COARSE and bool(plan.model) and (reads_surface(plan.recipe) or plan.recipe.crop)
    for item, row in zip(scene.items, scene.rows, strict=True):
        unwanted = irrelevant
        if plan.model and row["flags"]:
            unwanted = unwanted | plan.model.card.photos.usual_flags(sides_touched(item, picture, plan.recipe))
        words = [word for word in flags.words_in(row["flags"]) if word not in unwanted]
        row["flags"] = flags.join(*words, "resolution" if lacks_detail else "")
    return photo, scene, enlarged


def _place_in_photo(record: Record, enlarged: float) -> None:
    """Positions are in the photo as the user has it. Sizes in pixels stay as the model takes them."""
    for name in ("x_px", "y_px"):
        if (value := record.values.get(name)) is not None:
            record.values[name] = round((float(value) + 0.5) / enlarged - 0.5, 3)
    if record.outline is not None:
        record.outline = (record.outline / enlarged).astype(record.outline.dtype)


def picture_of(job: Job) -> Array:
    return photo_of(job).picture


def photo_of(job: Job) -> Photo:
    if job.photo is None:
        cause = f"there is no photo '{job.name}'" if job.name else "no photo is named"
        raise PhotoError(f"{job.entries[0].place}: {cause}. Names count from the sheet's folder.", "no_photo")
    return open_photo(Path(job.photo)) if isinstance(job.photo, str) else Photo(job.photo)


def digest(picture: Array) -> str:
    """Names a photo by its pixels, so that a renamed copy is still known."""
    return hashlib.sha256(np.ascontiguousarray(picture[:: max(1, len(picture) // 128)]).data).hexdigest()[:16]


def _empty_records(job: Job, *words: str) -> list[Record]:
    entries: Sequence[Entry | None] = job.entries or (None,)
    return [Record({"image": job.name, "flags": flags.join(*words)}, entry, True) for entry in entries]


def _matched(plan: Plan, job: Job, scene: Scene) -> Outcome:
    if not scene.items:
        return Outcome(_empty_records(job, "" if "not_plain" in scene.flags else "no_item", scene.flags))
    entries, owners = job.entries, []
    if plan.is_total:
        numbers = [number for number in range(1, len(scene.items) + 1) if number not in entries[0].skip]
        entries = tuple(replace(entries[0], number=number) for number in numbers) or entries
    # Measuring a tray that has one row is no mistake: that row describes the photo.
    is_about_photo = len(entries) == 1 and not entries[0].number and not plan.labelled
    outcome = Outcome()
    try:
        if entries:
            owners = [number - 1 for number in numbers] if plan.is_total else match(scene.items, entries)
    except PhotoError as error:
        if not is_about_photo:
            outcome = Outcome([], f"{job.name} ({entries[0].place}): {error}", error.flag)

    skipped = frozenset[int]().union(*(entry.skip for entry in entries))
    if plan.labelled and owners and not entries[0].number and len(set(owners)) + len(skipped) < len(scene.items):
        outcome.assumptions = ("Things that are cut by the frame, or much smaller than the item, got no value.",)

    by_item: dict[int, list[Entry]] = {}
    for owner, entry in zip(owners, entries, strict=False):
        by_item.setdefault(owner, []).append(entry)
    for index, (item, row) in enumerate(zip(scene.items, scene.rows, strict=True)):
        values = {"image": job.name, **row, "flags": flags.join(row["flags"], outcome.problem_flag)}
        outline = item.outline[:: len(item.outline) // 200 + 1].copy() if plan.labelled else None
        sides = sides_touched(item, scene.picture, plan.recipe) if plan.labelled else ()
        records = [Record(dict(values), entry, True, outline, sides) for entry in by_item.get(index, [])]
        outcome.records += records or [Record(values, entries[0] if is_about_photo else None)]
    return outcome


def _edge_px(scene: Scene) -> float | None:
    return edge_px(scene.picture, max(scene.items, key=lambda item: item.area_px))


def _has_clear_item(scene: Scene) -> bool:
    """Whether the largest item is a thing on a background, and not a corner or a blotch of a surface."""
    if not scene.items:
        return False
    item = max(scene.items, key=lambda item: item.area_px)
    height, width = scene.picture.shape[:2]
    if "doubtful" in item.flags:
        return False
    if "edge" not in item.flags:
        return "clump" not in item.flags or item.area_px > 0.02 * height * width
    on_frame = ((item.outline == 0) | (item.outline == (width - 1, height - 1))).any(axis=1)
    whole = [other for other in scene.items if not other.flags and other.area_px > 0.1 * item.area_px]
    return bool(whole and item.area_px > 0.01 * height * width) or (
        "clump" not in item.flags and on_frame.mean() < 0.22
    )


def _predict(plan: Plan, records: list[Record], scene: Scene) -> None:
    if not plan.model or plan.views:
        return
    card = plan.model.card
    step = _CROPS_AT_ONCE if card.network else len(records)
    for first in range(0, len(records), step):
        some = records[first : first + step]
        crops = crops_in(scene, plan.recipe, list(map(_index, some))) if card.network else None
        for record, row in zip(some, predictions(plan.model, inputs_of(card, some), crops), strict=True):
            record.flag(row.pop("flags"))
            record.values.update(row)


def inputs_of(card: Card, records: Sequence[Record]) -> Array:
    """A row of the model's inputs for each record."""
    return np.array([[record.input(e.name, e.from_sheet) for e in card.inputs] for record in records], float)


def _index(record: Record) -> int:
    return int(record.values["number"] or 0) - 1


def label_lines(card: Card | None, values: Row) -> list[str]:
    """An item's number and what was predicted of it."""
    lines = [f"#{values['number']}"]
    lines += [str(kind)] if (kind := values.get("kind")) else []
    if card and (value := values.get(name := card.output_columns[0])) is not None:
        lines.append(f"{name} {_brief(value)}")
        lines += [f"{sure:.0%} sure"] if (sure := values.get(f"{name}_confidence")) else []
        lines += [str(grade)] if (grade := values.get(f"{name}_grade")) else []
        lines += ["anomaly"] if card.sound and values["anomaly"] else []
    return lines


def _drawn(plan: Plan, scene: Scene, outcome: Outcome) -> bytes:
    by_number = {record.values.get("number"): record for record in outcome.records}
    records = [by_number[row["number"]] for row in scene.rows]
    labels = []
    for record in records:
        lines = label_lines(plan.model.card if plan.model else None, record.values)
        if record.is_labelled and record.entry and record.entry.label is not None:
            lines.append(f"sheet: {_brief(record.entry.label, 6)}")
        labels.append(lines)
    note = "" if scene.items else str(outcome.records[0].values["flags"])
    picture = overlay(
        scene,
        labels,
        [str(record.values["flags"]) for record in records],
        plan.recipe.region,
        note,
        parts_of=plan.recipe,
    )
    return encode(picture, ".jpg")


def _brief(value: Cell, digits: int = 4) -> str:
    return f"{float(f'{value:.{digits}g}'):.12g}" if isinstance(value, float) else str(value)
