"""From sheets and photos to the examples that `train` and `study` learn from."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foodgauge.batch.jobs import Batch, Job, Sources, collect
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.process import Plan
from foodgauge.batch.specimens import by_specimen
from foodgauge.core.errors import InputError, choices, counted, listing
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array
from foodgauge.files.names import key, words_of
from foodgauge.files.rows import RowFile
from foodgauge.labels.groups import Grouping, group_rows, group_runs, group_trays
from foodgauge.labels.outliers import check_values
from foodgauge.labels.targets import (
    LEAST_GROUPS,
    bands_of,
    check_class_sizes,
    class_key,
    classes_of,
    is_amount,
    is_size,
)
from foodgauge.labels.views import Evidence
from foodgauge.learn.examples import Examples
from foodgauge.model.card import Bands, Photos, Views
from foodgauge.stats.panel import Panel
from foodgauge.training.framing import CropSize, settled
from foodgauge.training.input_sets import ENERGIES, SHARES, SIZES, input_families, needed_features
from foodgauge.training.options import TrainingOptions
from foodgauge.training.samples import LabelledItems, Sample, gather, order_warning
from foodgauge.training.screening import leave_out_doubts, with_view
from foodgauge.training.trays import WeighedTray, check_totals, check_tray_values, trays_of
from foodgauge.training.views import families_in, in_each_view, join_views, pooled
from foodgauge.vision import pipeline
from foodgauge.vision.features import FAMILIES
from foodgauge.vision.finders import finder_for

log = logging.getLogger(__name__)

_LEAST_ROWS = 5
_RARE = 0.01
MOST_CROPS = 20_000
"""`auto` compares no network on more items, unless one is named."""


@dataclass(frozen=True)
class TrainingSet:
    settings: TrainingOptions
    target: str
    samples: list[Sample]
    examples: Examples
    families: dict[str, tuple[str, ...]]
    """The sets of inputs to compare."""
    from_sheet: frozenset[str]
    plan: Plan
    group: str | None
    bands: Bands | None
    score_range: tuple[float, float] | None
    panel: Panel | None
    judges: tuple[str, ...]
    notes: list[str]
    crops: RowFile | None
    other_jobs: list[Job]
    """With `sound`: the photos that have other labels."""
    usual: Photos
    """Which doubts are usual for this food."""
    units: Mapping[str, str]
    assumptions: list[str]
    measured: tuple[str, ...]
    """What the examples' columns hold of each photo."""
    views: Views | None
    trays: list[WeighedTray]
    """With `total`. The samples are their items, in order."""
    goes_by_size: bool
    changed: Sequence[Sample] = ()
    """For the examples' changed rows."""

    @property
    def recipe(self) -> Recipe:
        return self.plan.recipe

    def inputs_of(self, photo: Sample) -> list[float | None]:
        return photo.inputs(self.measured, self.from_sheet)


def prepare(
    sheets: Sources,
    settings: TrainingOptions,
    options: BatchOptions,
    crop_size: CropSize | None = None,
    may_go_by_size: bool = False,
) -> TrainingSet:
    """With `may_go_by_size`, surfaces are left aside where size tells nearly all of the target."""
    is_crops_only = bool(crop_size and not crop_size.is_beside)
    if is_crops_only and (settings.inputs or options.features):
        raise InputError("A network takes the photos themselves. Leave out --inputs and --features.")
    target, named, grades = settings.target_in(sheets), _named_inputs(settings), words_of(settings.grades)
    bands, score_range = bands_of(settings.bands, grades, settings.score_range, target)
    task = (
        "number"
        if bands or score_range or settings.judges
        else settings.task or ("class" if grades or settings.sound else None)
    )
    spec = options.sheet_spec(
        target=target,
        labelled=True,
        task=task,
        score_range=score_range,
        judges=words_of(settings.judges),
        inputs=named,
        needs_photos=not named,
        texts=tuple(dict.fromkeys(filter(None, [settings.group, options.views]))),
    )
    recipe = options.to_recipe()
    is_open = "features" not in recipe.model_fields_set
    batch = collect(sheets, spec, options.overlay_folder)
    if bands and score_range and not settings.score_range:
        batch.assume(f"The scores run from {score_range[0]:g} to {score_range[1]:g}. --score-range changes that.")
    if grades and not bands and batch.task != "class":
        raise InputError("--grades names the bands of a score. Give the cuts between them too, such as --bands 7,9.")
    other_jobs = _set_aside(batch, words_of(settings.sound), target) if settings.sound else []
    if options.views:
        by_specimen(batch, options.views)
    if options.total:
        check_totals(batch)
    if crop_size and crop_size.may_double and sum(len(job.entries) for job in batch.jobs) > MOST_CROPS:
        crop_size = None
    scaled = batch.has_scales or recipe.calibration.has_scale
    from_sheet = _sheet_inputs(batch, recipe.changed(features="all"), scaled, named)
    if is_crops_only or options.total:
        recipe = recipe.changed(features=["colour" if is_crops_only else "shape"])
    elif named:
        recipe = recipe.changed(features="all")
        recipe = recipe.changed(features=needed_features(recipe, sorted(set(named) - from_sheet)) or ["shape"])
    elif is_open:
        recipe = recipe.changed(features="all")
    needs_pixels = any("_px" in name for name in set(named) - from_sheet)
    needs_sizes = (is_size(target) and batch.task == "number") or bool(SIZES.intersection(named) - from_sheet)
    needs_sizes |= options.total
    plan, sizes_compare = Plan(recipe, scaled, labelled=True, is_total=options.total), True
    if not finder_for(recipe).is_surface and (needs_sizes or "shape" in recipe.features):
        plan, sizes_compare = with_view(batch, plan, needs_sizes, needs_pixels)
    may_go_by_size &= needs_sizes and is_open
    framing = settled(batch, plan, options, target, crop_size, not named, may_go_by_size)
    plan, notes, crops = framing.plan, list[str](), None
    if crop_size and plan.recipe.crop and options.work:
        crops = RowFile(options.work.absolute() / "crops", (*[plan.recipe.crop.size_px] * 2, 3), "uint8")
        crops.path.unlink(missing_ok=True)
    labelled = gather(batch, plan, options, crops, framing.measured)
    if settings.sound:  # a tray may hold other items too
        sound = set(map(class_key, words_of(settings.sound)))
        labelled.samples = [sample for sample in labelled.samples if class_key(sample.entry.label) in sound]
    # Among very many photos of one item each, the finder may cut one into pieces. That shifts no other value.
    is_rare = len(labelled.mismatches) <= _RARE * len(batch.jobs) and all(len(job.entries) == 1 for job in batch.jobs)
    if labelled.mismatches and not is_rare:
        others = [text.split(" (")[0] for text in labelled.mismatches[1:]]
        raise InputError(labelled.mismatches[0] + (f" Also in doubt: {listing(others)}." if others else ""))

    trays = trays_of(batch, labelled) if options.total else []
    usual, has_outlines = leave_out_doubts(batch, labelled, needs_sizes or bool(named))
    families = {"given": named}
    if not named:
        unusable = {target, *([] if has_outlines else FAMILIES["shape"].columns(recipe, "mm" if scaled else "px"))}
        if not sizes_compare and "shape" in plan.recipe.features:
            batch.assume("The photos differ in shape or focal length, so sizes in pixels were not compared.")
            unusable |= SIZES
        families = _measurable(input_families(plan.recipe, scaled), labelled, unusable, notes)
    measured = tuple(dict.fromkeys(itertools.chain(*families.values())))
    labelled.keep(lambda sample: None not in sample.inputs(measured, from_sheet), "an input is empty.")
    views = join_views(batch, labelled, options.views) if options.views else None
    samples, columns, families = labelled.samples, in_each_view(measured, views), families_in(families, views)
    _check_count(labelled, len(trays) if options.total else len(samples), target)
    x = pooled(samples, np.array([p.inputs(measured, from_sheet) for s in samples for p in s.photos], float), views)
    classes, ordered, y = (
        ((), False, np.zeros(len(x))) if settings.sound else _values(samples, batch.task, grades, target)
    )
    if merged := sorted({str(sample.entry.label) for sample in samples} - set(classes)) if classes else []:
        batch.assume(f"Labels that differ only in case or spaces are one class: {listing(merged, 6)}.")
    if not trays:
        order = np.lexsort([*x.T[::-1], y])  # so that the order of the sheet's rows has no part in the model
        samples, x, y = [samples[index] for index in order], x[order], y[order]
    sizes = frozenset(() if settings.is_drying else in_each_view((SIZES | from_sheet) & set(measured), views))
    entries = [sample.entry for sample in samples]
    if settings.is_drying:
        grouping = group_runs(entries, settings.group)
    elif trays:
        notes += check_tray_values(target, trays)
        grouping = group_trays(entries, [sample.digest for sample in samples], settings.group)
    else:
        places = [entry.place for entry in entries]
        for name in sorted(in_each_view(from_sheet, views)):
            notes += check_values(name, x[:, columns.index(name)], places)
        if not classes and not score_range:
            notes += check_values(target, y, places, x[:, [name in sizes for name in columns]])
        evidence = _evidence(samples, x, y, len(classes), target, families, columns)
        grouping = group_rows(entries, evidence, settings.group or options.views)
        batch.assume(*grouping.assumptions)
    if y.min() == y.max() and not settings.sound:
        remedy = (
            f"Add another class, or learn from it alone with --sound {classes[0]}." if classes else "Check the column."
        )
        raise InputError(f"Every row has the same {target}, so there is nothing to tell apart. {remedy}")
    _check_groups(grouping)
    notes += check_class_sizes(classes, y.astype(int).tolist(), grouping.numbers.tolist(), target) if classes else []
    notes += [*([] if trays else order_warning(samples, target)), *labelled.notes(target)]
    if len(set(grouping.numbers)) < 9:
        what = "the confidence" if classes else "the threshold" if settings.sound else "the 90% interval"
        notes.append(
            f"With only {len(set(grouping.numbers))} independent groups, the figures and {what} are approximate."
        )

    energies, shares = (
        frozenset(in_each_view(kind & set(measured) - from_sheet, views)) for kind in (ENERGIES, SHARES)
    )
    examples = Examples(x, columns, y, grouping.numbers, sizes, energies, shares, classes, ordered)
    for text in notes:
        log.warning("%s", text)
    return TrainingSet(
        measured=measured,
        views=views,
        trays=trays,
        goes_by_size=framing.goes_by_size,
        usual=usual,
        units=batch.units,
        assumptions=batch.assumptions,
        settings=settings,
        crops=crops,
        other_jobs=other_jobs,
        target=target,
        samples=samples,
        examples=examples,
        families=families,
        from_sheet=from_sheet,
        plan=plan,
        group=grouping.column,
        bands=bands,
        score_range=score_range,
        panel=batch.panel,
        judges=batch.judges,
        notes=notes,
    )


def _evidence(
    samples: Sequence[Sample],
    x: Array,
    y: Array,
    classes: int,
    target: str,
    families: Mapping[str, Sequence[str]],
    columns: Sequence[str],
) -> Evidence:
    sets = [
        columns,
        *(families[name] for name in ("shape", "colour") if name in families and families[name] != columns),
    ]
    sketches = [sample.facts.sketch for sample in samples if sample.facts]
    places = [[columns.index(name) for name in names] for names in sets]
    return Evidence(x, y, classes, is_amount(target), [sample.digest for sample in samples], sketches, places)


def _named_inputs(settings: TrainingOptions) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(words_of(settings.inputs)))
    for name in names:
        if key(name) in map(key, [settings.target or "", *words_of(settings.judges)]):
            raise InputError(f"'{name}' gives the target, so it can't be an input too. Take it out of --inputs.")
    return names


def _sheet_inputs(batch: Batch, recipe: Recipe, scaled: bool, named: Sequence[str]) -> frozenset[str]:
    """The named inputs that every sheet has. The others must be measurable."""
    from_sheet = frozenset(name for name in named if batch.sheets and all(sheet.find(name) for sheet in batch.sheets))
    measurable = pipeline.columns(recipe, scaled)
    for name in sorted(set(named) - from_sheet - set(measurable)):
        if name in pipeline.columns(recipe, True):
            raise InputError(f"--inputs: '{name}' needs a scale. Give --mm-per-px, or take the size in px.")
        allowed = [*(batch.sheets[0].cells if batch.sheets else ()), *measurable]
        raise InputError(f"--inputs: '{name}' is neither measured nor a column of the sheet. {choices(name, allowed)}")
    return from_sheet


def _measurable(
    families: dict[str, tuple[str, ...]], labelled: LabelledItems, unusable: set[str], notes: list[str]
) -> dict[str, tuple[str, ...]]:
    """Without the `unusable` columns, and without the families that would cost the smallest items their place."""
    usable = {name: tuple(column for column in inputs if column not in unusable) for name, inputs in families.items()}
    families = {name: inputs for name, inputs in usable.items() if inputs} or families
    small = [sample for sample in labelled.samples if "too_small" in sample.flags and "no_scale" not in sample.flags]
    whole = {
        n: inputs
        for n, inputs in families.items()
        if all(c in sample.record.values for sample in small for c in inputs)
    }
    if whole and len(whole) < len(families):
        notes.append(f"Texture was not compared, since it can't be measured on {counted(len(small), 'small item')}.")
    return whole or families


def _check_count(labelled: LabelledItems, count: int, target: str) -> None:
    if count < _LEAST_ROWS:
        why = " ".join(labelled.notes(target)) or "Add more."
        raise InputError(f"Only {counted(count, 'row')} can be used, and training needs {_LEAST_ROWS}. {why}")


def _values(
    samples: Sequence[Sample], task: str, grades: Sequence[str], target: str
) -> tuple[tuple[str, ...], bool, Array]:
    """The classes, whether they are ordered, and each sample's number or the index of its class."""
    labels = [sample.entry.label for sample in samples]
    if task != "class":
        return (), False, np.array(labels, float)
    classes, ordered = classes_of([str(label) for label in labels], grades, target)
    codes = {class_key(name): code for code, name in enumerate(classes)}
    return classes, ordered, np.array([codes[class_key(label)] for label in labels])


def _set_aside(batch: Batch, sound: Sequence[str], target: str) -> list[Job]:
    """Keep only the photos with sound items in a batch, and return the jobs that have others."""
    labels = {class_key(e.label): str(e.label) for job in batch.jobs for e in job.entries if e.label is not None}
    for name in sound:
        if class_key(name) not in labels:
            raise InputError(f"--sound: no row has the {target} '{name}'. {choices(name, sorted(labels.values()))}")
    others = labels.keys() - set(map(class_key, sound))
    aside = [job for job in batch.jobs if any(class_key(entry.label) in others for entry in job.entries)]
    batch.jobs = [job for job in batch.jobs if any(class_key(entry.label) not in others for entry in job.entries)]
    return aside


def _check_groups(grouping: Grouping) -> None:
    if (count := len(set(grouping.numbers))) < LEAST_GROUPS:
        cause = f"the column '{grouping.column}' and the photos give" if grouping.column else "the photos give"
        raise InputError(
            f"Validation needs {LEAST_GROUPS} independent groups, and {cause} {count}. Items of one photo count as"
            " one group. Add photos of other specimens, or group by another column."
        )
