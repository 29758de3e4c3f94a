"""`train`: sheets and photos in, one model file and its report out."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from foodgauge.api.grouping import Grouping, group_rows
from foodgauge.api.inputs import input_families, needed_features, size_columns
from foodgauge.api.jobs import Batch, Sources, collect, paths_among
from foodgauge.api.labelled import Labelled, Sample, gather, order_warning
from foodgauge.api.options import Options, PathLike
from foodgauge.api.predicting import Model
from foodgauge.api.process import Plan
from foodgauge.api.results import results_of
from foodgauge.core.errors import InputError, choices, counted, listing
from foodgauge.core.recipe import Family, Recipe
from foodgauge.core.types import Array
from foodgauge.core.version import __version__
from foodgauge.files.atomic import check_output, replacing, write_bytes
from foodgauge.files.sheets import key
from foodgauge.learn.examples import Examples
from foodgauge.learn.export import export
from foodgauge.learn.methods import methods_for
from foodgauge.learn.selection import Selection, select
from foodgauge.model.card import LEVEL, Card, Input, Interval, Photos
from foodgauge.report.training import training_page, verdict
from foodgauge.stats.agreement import Agreement, agreement, conformal_reach
from foodgauge.vision import pipeline
from foodgauge.vision.pipeline import same_size

log = logging.getLogger(__name__)

_LEAST_ROWS, _LEAST_GROUPS = 5, 3
_RESERVED = ("image", "number", "flags", "model_id", "x_px", "y_px", "area_px")


@dataclass(frozen=True)
class Training:
    """What `train` made. The figures are out of fold."""

    model: Model
    summary: str
    figures: Agreement
    predictions: pd.DataFrame
    notes: list[str]
    report: str
    """The HTML page."""

    def save(self, path: PathLike) -> None:
        """Write NAME.onnx, and the report beside it as NAME.html."""
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.model.file.data)
            write_bytes(Path(path).with_suffix(".html"), self.report.encode("utf-8", "replace"))


def train(
    sheets: Sources,
    target: str,
    output: PathLike | None = None,
    *,
    group: str | None = None,
    method: str = "auto",
    inputs: str | Sequence[str] | None = None,
    hidden: int | None = None,
    seed: int = 0,
    note: str = "",
    **options: Any,
) -> Training:
    """Learn a sheet's column `target` from the photos that it names, or from its columns `inputs`.

    Rows with the same `group` share a fold. With `output`, the model and its report are written. The other
    options are those of `measure`.
    """
    settings = Options(**options)
    named = _named_inputs(inputs, target)
    _check_settings(target, method, hidden, seed)
    if output is not None:
        check_output(Path(output), [".onnx"], paths_among(sheets))
        check_output(Path(output).with_suffix(".html"), [".html"])
    recipe = settings.to_recipe()
    if named and settings.features is None:
        recipe = recipe.changed(features=get_args(Family))
    wanted = settings.wanted(
        target=target, labelled=True, inputs=named, needs_photos=not named, texts=(group,) if group else ()
    )
    batch = collect(sheets, wanted, settings.overlay_folder)
    plan = Plan(recipe, batch.has_scales or recipe.calibration.has_scale, labelled=True)
    from_sheet = _sheet_inputs(batch, plan, named)
    plan, labelled, notes = _measure(batch, plan, settings)

    families = {"given": named} if named else input_families(plan.recipe, plan.scaled)
    families = {name: kept for name, own in families.items() if (kept := tuple(c for c in own if c != target))}
    columns = tuple(dict.fromkeys(itertools.chain(*families.values())))
    samples, x = _usable(labelled, columns, from_sheet, target)
    y = np.array([sample.entry.label for sample in samples], float)
    grouping = group_rows(samples, x, y, group)
    _check_enough(y, grouping, target)
    examples = Examples(x, columns, y, grouping.numbers, (size_columns() | from_sheet) & set(columns))

    fits = itertools.count(1)
    methods = methods_for(method, len(y))
    selection = select(
        examples, families, methods, seed, hidden, lambda: settings.progress("Fitting", next(fits), None)
    )
    card = _card(selection, examples, samples, plan.recipe, from_sheet, target)
    card = card.model_copy(update={"group": grouping.column, "seed": seed, "note": note})
    file = export(selection.estimator, card, examples.values(selection.chosen.inputs))

    notes += filter(None, [grouping.note, *order_warning(samples, target), *labelled.notes(target)])
    notes += _cautions(file.card, samples, grouping)
    for text in notes:
        log.warning("%s", text)
    interval = card.interval.around(selection.predicted)
    results = results_of(file.card, samples, selection.predicted, interval, grouping.numbers, selection.folds)
    training = Training(
        Model(file),
        verdict(file.card, results, selection),
        results.figures,
        pd.DataFrame(results.rows),
        notes,
        training_page(file.card, results, selection, notes),
    )
    if output is not None:
        training.save(output)
    return training


def _named_inputs(inputs: str | Sequence[str] | None, target: str) -> tuple[str, ...]:
    names = [name.strip() for name in (inputs.split(",") if isinstance(inputs, str) else inputs or ()) if name.strip()]
    if key(target) in map(key, names):
        raise InputError(f"'{target}' is the target, so it can't be an input too. Take it out of --inputs.")
    return tuple(dict.fromkeys(names))


def _check_settings(target: str, method: str, hidden: int | None, seed: int) -> None:
    methods_for(method, 0)
    if target in _RESERVED:
        raise InputError(f"The target can't be called '{target}', which is a column of ours. Rename it in the sheet.")
    if hidden is not None and not 1 <= hidden <= 200:
        raise InputError(f"--hidden must be from 1 to 200 neurons, not {hidden}.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be a whole number from 0 to {2**32 - 1}, not {seed}.")


def _sheet_inputs(batch: Batch, plan: Plan, named: Sequence[str]) -> frozenset[str]:
    """The named inputs that every sheet has. The others must be measurable."""
    from_sheet = frozenset(name for name in named if all(sheet.find(name) for sheet in batch.sheets))
    measurable = pipeline.columns(plan.recipe, plan.scaled)
    for name in set(named) - from_sheet - set(measurable):
        if name in pipeline.columns(plan.recipe, True):
            raise InputError(f"--inputs: '{name}' needs a scale. Give --mm-per-px, or take the size in px.")
        allowed = [*batch.sheets[0].cells, *measurable]
        raise InputError(f"--inputs: '{name}' is neither measured nor a column of the sheet. {choices(name, allowed)}")
    return from_sheet


def _measure(batch: Batch, plan: Plan, options: Options) -> tuple[Plan, Labelled, list[str]]:
    """Measure the items, or the whole frame where many photos have no clear item and nothing was said."""
    labelled, notes = gather(batch, plan, options), []
    unclear = sum(not photo.has_clear_item for photo in labelled.photos)
    surface = [family for family in plan.recipe.features if family != "shape"]
    is_open = options.whole_frame is None and not plan.recipe.whole_frame and plan.recipe.find == Recipe().find
    if is_open and surface and unclear > 0.4 * len(labelled.photos):
        notes.append(
            f"{unclear} of {counted(len(labelled.photos), 'photo')} show no clear item on a plain background, so the"
            " whole frame was measured. If that is wrong, look at one with `foodgauge steps`, and give --items."
        )
        plan = replace(plan, recipe=plan.recipe.changed(whole_frame=True, features=surface))
        labelled = gather(batch, plan, options)
    if labelled.mismatches:
        others = [text.split(" (")[0] for text in labelled.mismatches[1:]]
        raise InputError(labelled.mismatches[0] + (f" Also in doubt: {listing(others)}." if others else ""))
    return plan, labelled, notes


def _usable(
    labelled: Labelled, columns: Sequence[str], from_sheet: frozenset[str], target: str
) -> tuple[list[Sample], Array]:
    """The samples that have every input, and their inputs, in an order that the sheet's has no part in."""

    def inputs(sample: Sample) -> list[Any]:
        return [sample.record.input(name, name in from_sheet) for name in columns]

    labelled.keep(lambda sample: None not in inputs(sample), "an input is empty.")
    if len(labelled.samples) < _LEAST_ROWS:
        why = " ".join(labelled.notes(target)) or "Add more."
        raise InputError(
            f"Only {counted(len(labelled.samples), 'row')} can be used, and training needs {_LEAST_ROWS}. {why}"
        )
    samples = sorted(labelled.samples, key=lambda sample: (sample.entry.label, inputs(sample)))
    return samples, np.array([inputs(sample) for sample in samples], float)


def _check_enough(y: Array, grouping: Grouping, target: str) -> None:
    if y.min() == y.max():
        raise InputError(f"Every row has the same {target}, so there is nothing to learn. Check the column.")
    if (count := len(set(grouping.numbers))) < _LEAST_GROUPS:
        cause = f"the column '{grouping.column}' and the photos give" if grouping.column else "the photos give"
        raise InputError(
            f"Validation needs {_LEAST_GROUPS} independent groups, and {cause} {count}. Items of one photo count as"
            " one group. Add photos of other specimens, or group by another column."
        )


def _card(
    selection: Selection,
    examples: Examples,
    samples: Sequence[Sample],
    recipe: Recipe,
    from_sheet: frozenset[str],
    target: str,
) -> Card:
    names, y, predicted = selection.chosen.inputs, examples.y, selection.predicted
    relative = selection.estimator.target_ and bool((predicted > 0).all())
    residuals = np.log(predicted / y) if relative else predicted - y
    interval = Interval(reach=conformal_reach(residuals, LEVEL), relative=relative)
    figures = asdict(agreement(y, predicted))
    facts = [sample.facts for sample in samples if sample.facts]
    backgrounds = np.array([fact.background_lab for fact in facts if fact.background_lab])
    sizes = Counter(fact.size_px for fact in facts)
    if facts:
        recipe = recipe.changed(features=needed_features(recipe, names) or recipe.features)
        if recipe.calibration.mm_per_px and not recipe.calibration.photo_px:
            recipe = recipe.changed(calibration={"photo_px": max(sorted(sizes), key=sizes.__getitem__)})
    return Card(
        foodgauge=__version__,
        target=target,
        method=selection.chosen.method,
        inputs=tuple(
            Input(
                name=name, low=own.min(), high=own.max(), from_sheet=name in from_sheet, is_size=name in examples.sizes
            )
            for name, own in zip(names, examples.values(names).T, strict=True)
        ),
        recipe=recipe,
        interval=interval,
        validation={
            **{name: figures[name] for name in ("n", "r2", "rmse", "mae", "mape", "max_error", "bias", "slope")},
            "groups": len(set(examples.groups)),
            "folds": len(set(selection.folds)),
        },
        photos=Photos(
            sizes_px=tuple(sorted(sizes)),
            background_lab=(backgrounds.min(0).tolist(), backgrounds.max(0).tolist()) if len(backgrounds) else None,
            digests=tuple(sorted({fact.digest for fact in facts})),
        ),
    )


def _cautions(card: Card, samples: Sequence[Sample], grouping: Grouping) -> list[str]:
    """What limits this model, for whoever must defend its numbers."""
    notes = []
    measured = [entry.name for entry in card.inputs if entry.is_size and not entry.from_sheet]
    if any("_px" in name for name in measured):
        notes.append(
            "There is no scale, so sizes are in pixels and assume one distance from the camera: an item 10% further"
            " away reads about 25% lighter. Fix the camera, or put a printed marker in view."
        )
    fixed = any("_px" in name for name in measured) or (measured and card.recipe.calibration.mm_per_px)
    if fixed and not all(same_size(size, card.photos.sizes_px[0]) for size in card.photos.sizes_px):
        sizes = listing((f"{width}x{height}" for width, height in card.photos.sizes_px), 4)
        notes.append(f"The photos differ in size ({sizes}). Unless they are only cropped, their sizes don't compare.")
    if (groups := len(set(grouping.numbers))) < 9:
        notes.append(f"With only {groups} independent groups, the figures and the 90% interval are approximate.")
    for word in ("edge", "clump"):
        if measured and (flagged := [sample.name for sample in samples if word in sample.flags]):
            notes.append(f"Flagged `{word}` and trained on: {counted(len(flagged), 'item')} ({listing(flagged, 5)}).")
    return notes
