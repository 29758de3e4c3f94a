"""The table of `measure` and `predict`."""

import logging
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from foodgauge.batch.field_of_view import view_for
from foodgauge.batch.jobs import Batch, Job, Sources, collect
from foodgauge.batch.naming import columns_from_photos
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.outcomes import jobs_with_outcomes
from foodgauge.batch.process import Outcome, Plan, Record
from foodgauge.batch.sheet_rows import answers_for
from foodgauge.batch.specimens import with_views
from foodgauge.batch.to_label import worth_labelling
from foodgauge.batch.work_folder import work_folder
from foodgauge.core import flags
from foodgauge.core.assumptions import PhotoAssumptions
from foodgauge.core.columns import as_columns, rows_in
from foodgauge.core.errors import InputError, counted, listing
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Cell, Columns, PathLike, Row
from foodgauge.files import tables
from foodgauge.files.outputs import claim
from foodgauge.labels.entries import SheetRows
from foodgauge.model.file import ModelFile
from foodgauge.vision import pipeline
from foodgauge.vision.features import needs_scale

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_SCALE = "Give --mm-per-px, or a sheet with a column mm_per_px."


class Parts(Protocol):
    def __call__(self, work: Path | None = None) -> Generator[Columns]:
        """With a folder for its `work`, a batch that is stopped can go on."""


@dataclass(frozen=True)
class ItemTable:
    """Rows that are made as they are read, so that a batch of any length fits in memory. Read it once."""

    columns: list[str]
    parts: Parts
    """The rows of each photo, or of a part of a sheet. Each has all the `columns`."""
    sources: Sequence[Path] = ()
    assumptions: list[str] = field(default_factory=list)
    """Those about the photos join them once the rows are read."""

    def rows(self) -> Generator[Row]:
        for part in self.parts():
            yield from (dict.fromkeys(self.columns) | row for row in rows_in(part))

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        parts = list(self.parts())
        columns: dict[str, Any] = {}
        for name in self.columns:
            cells = list(chain.from_iterable(part[name] for part in parts))
            kinds = set(map(type, cells))
            columns[name] = cells if str in kinds else np.array(cells, np.int64 if kinds == {int} else float)
        frame = pd.DataFrame(columns, copy=False)
        if self.assumptions:
            frame.attrs["assumptions"] = self.assumptions
        return frame

    def write(self, path: PathLike | None = None, overwrite: bool = False) -> None:
        """To a CSV, TSV or XLSX file by its name, or to standard output."""
        if path is None:
            tables.write_parts(None, self.columns, self.parts())
            return
        measured = [*pipeline.columns(Recipe().changed(features="all", reference_lab=(0, 0, 0)), True), *self.columns]
        command = "predict" if self.columns[-1] == "model_id" else "measure"
        claim(path, command, tables.SUFFIXES, self.sources, overwrite, measured=[*measured, "model_id"])
        with work_folder(path) as work, closing(self.parts(work)) as parts:
            tables.write_parts(Path(path), self.columns, parts)


def measure_table(inputs: Sources, options: BatchOptions) -> ItemTable:
    recipe = options.to_recipe()
    batch = collect(inputs, options.sheet_spec(), options.overlay_folder)
    plan = Plan(recipe, batch.has_scales or recipe.calibration.has_scale, view=view_for(recipe, None))
    return table_of(batch, plan, options)


def table_of(batch: Batch, plan: Plan, options: BatchOptions) -> ItemTable:
    """The output of `measure`, or with a model in the plan that of `predict`."""
    card = plan.model.card if plan.model else None
    first = ["image", "number"] if batch.has_photos else []
    measured = pipeline.columns(plan.recipe, plan.scaled) if batch.has_photos else []
    first += pipeline.text_columns(plan.recipe) if batch.has_photos else []
    first += ["kind"] if any(one.kind for job in batch.jobs if job.correction for one in job.correction.drawn) else []
    last = ["flags", *measured, *(["model_id"] if card else [])]
    reference = f"{card.target}_reference" if card else ""
    if card:
        has_labels = any(label is not None for job in batch.jobs for label in job.labels)
        first += [*card.output_columns, *([reference] if has_labels else [])]
        first += ["views"] if options.views or card.views else []
    names: dict[str, str] = {}
    for column in batch.carried:
        names[column] = column
        while names[column] in first + last or (names[column] != column and names[column] in batch.carried):
            names[column] += "_reference"
    taken = [*first, *names.values(), *last]
    named, by_photo = columns_from_photos(batch.jobs, options.from_name, options.exif_time, taken)
    if card:
        plan = with_views(batch, plan, options.views, by_photo)

    columns = list(dict.fromkeys([*first, *named, *names.values(), *last]))

    def row_of(job: Job, record: Record) -> Row:
        row = {names.get(name, name): cell for name, cell in record.entry.values.items()} if record.entry else {}
        if card:
            row["model_id"] = card.model_id
            row[reference] = record.entry.label if record.entry and record.is_labelled else None
        return row | by_photo.get(job.name, {}) | record.values

    def from_photos(work: Path | None) -> Generator[Columns]:
        for job, outcome in _noted(batch, plan, replace(options, work=work)):
            yield as_columns([row_of(job, record) for record in outcome.records], columns)

    def from_sheets() -> Generator[Columns]:
        for done, job in enumerate(batch.jobs):
            rows = job.entries
            assert plan.model is not None and isinstance(rows, SheetRows)
            options.progress("Predicting", done, len(batch.jobs))
            part = {names.get(name, name): cells for name, cells in rows.values.items()}
            part |= {"model_id": [plan.model.card.model_id] * len(rows), reference: rows.labels}
            yield dict.fromkeys(columns, [None] * len(rows)) | part | answers_for(plan.model, rows)

    def parts(work: Path | None = None) -> Generator[Columns]:
        tally = Counter[Cell]()
        for part in from_photos(work) if batch.has_photos or not card else from_sheets():
            tally.update(part["flags"])
            yield part
        _tell_flags(tally)

    def most_helpful(work: Path | None = None) -> Generator[Columns]:
        assert card is not None and options.to_label
        chosen = worth_labelling((row for part in parts(work) for row in rows_in(part)), card, options.to_label)
        yield as_columns(chosen, columns)
        log.info("Listed the %s whose values would teach the model most.", counted(len(chosen), "item"))

    sources = [sheet.path for sheet in batch.sheets]
    return ItemTable(columns, most_helpful if options.to_label else parts, sources, batch.assumptions)


def _noted(batch: Batch, plan: Plan, options: BatchOptions) -> Generator[tuple[Job, Outcome]]:
    """Each job with its outcome. The user is told of each problem, and at the end of what was assumed."""
    problems, specks, assumptions, sizes = 0, 0, PhotoAssumptions(), set[tuple[int, int]]()
    for job, outcome in jobs_with_outcomes(batch.jobs, plan, options):
        specks += outcome.specks
        if outcome.size_px and not job.mm_per_px:
            sizes.add(outcome.size_px)
        assumptions.add(job.name, outcome.assumptions)
        if outcome.problem:
            problems += outcome.problem_flag not in ("count_mismatch", "resolution")
            if problems == len(batch.jobs):
                raise InputError(
                    outcome.problem + (" No other photo could be measured either." if problems > 1 else "")
                )
            log.warning("%s", outcome.problem)
        yield job, outcome
    batch.assumptions += assumptions.tell()
    if plan.recipe.calibration.mm_per_px and not all(pipeline.same_size(size, min(sizes)) for size in sizes):
        named = listing((f"{width}x{height}" for width, height in sorted(sizes)), 4)
        batch.assume(f"The one scale holds for photos of {named}, as for crops. If not, give a column mm_per_px.")
    if specks:
        log.info(
            "Left out as dust, glare or marks: %s. Most photos have such specks. If they are small pieces of food, set"
            " min_area_px in a recipe.",
            f"{specks:,}",
        )


def _tell_flags(cells: Counter[Cell]) -> None:
    """From the number of rows that have each `flags` cell."""
    tally = Counter[str]()
    for cell, count in cells.items():
        tally.update(dict.fromkeys(flags.words_in(cell), count))
    flagged = ", ".join(f"{number:,} {word}" for word, number in tally.most_common())
    log.info("%s%s.", counted(cells.total(), "row"), f"; flagged: {flagged}" if flagged else ", none flagged")
    if tally["not_plain"]:
        log.warning("not_plain: %s", flags.MEANINGS["not_plain"])
    if 2 * tally["doubtful"] > cells.total():
        log.warning(
            "Most rows are doubtful. Look at the outlines with --overlays. If each photo shows one surface, and no"
            " separate items, measure or train with --whole-frame. Otherwise, use `foodgauge teach items`."
        )


def prediction_plan(model: ModelFile, inputs: Sources, options: BatchOptions, **needs: Any) -> tuple[Batch, Plan]:
    """The jobs and the plan, once it is sure that each input of the model can be had."""
    card = model.card
    from_sheet = tuple(entry.name for entry in card.inputs if entry.from_sheet)
    texts = needs.pop("texts", ()) + ((options.views,) if options.views and not options.from_name else ())
    spec = options.sheet_spec(
        texts=texts,
        target=card.target,
        task="class" if card.sound else card.task,
        score_range=card.score_range if needs else None,
        has_model=True,
        units=card.units,
        usual_judges=card.judges,
        inputs=from_sheet,
        needs_photos=bool(card.network) or len(from_sheet) < len(card.inputs),
        **needs,
    )
    batch = collect(inputs, spec, options.overlay_folder)
    recipe = options.with_scale(card.recipe)
    plan = Plan(recipe, batch.has_scales or recipe.calibration.has_scale, model, spec.labelled, view_for(recipe, card))

    if needs_scale(recipe) and not plan.scaled:
        raise InputError(f"{model.name} reads texture in millimetres, so the photos need a scale. {_SCALE}")
    for entry in card.inputs:
        given = entry.from_sheet and all(job.entries and entry.name in job.entries[0].inputs for job in batch.jobs)
        if given or entry.name in pipeline.columns(recipe, plan.scaled):
            continue
        if entry.name in pipeline.columns(recipe, True):
            raise InputError(f"{model.name} takes '{entry.name}', so the photos need a scale. {_SCALE}")
        raise InputError(f"{model.name} takes '{entry.name}', which no photo gives. Give a sheet with that column.")
    return batch, plan
