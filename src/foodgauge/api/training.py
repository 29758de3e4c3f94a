"""`train`: sheets and photos in, one model file and its report out."""

import itertools
import logging
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foodgauge.api.cautions import cautions
from foodgauge.api.inputs import needed_features
from foodgauge.api.jobs import Sources, paths_among
from foodgauge.api.options import PathLike
from foodgauge.api.predicting import Model
from foodgauge.api.preparing import Prepared, Question, prepare
from foodgauge.api.results import out_of_fold
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array
from foodgauge.core.version import __version__
from foodgauge.files.atomic import check_output, replacing, write_bytes
from foodgauge.learn.export import export
from foodgauge.learn.methods import methods_for
from foodgauge.learn.selection import Selection, select
from foodgauge.model.card import LEVEL, Card, Input, Interval, Photos
from foodgauge.report.panel import panel_sentence
from foodgauge.report.training import reading, training_page, verdict
from foodgauge.stats.agreement import Agreement, conformal_reach
from foodgauge.stats.confusion import Confusion
from foodgauge.stats.panel import Panel
from foodgauge.vision.pipeline import same_size

log = logging.getLogger(__name__)

_IN_CARD = ("n", "r2", "rmse", "mae", "mape", "max_error", "bias", "slope", "accuracy", "majority", "macro_f1", "kappa")


@dataclass(frozen=True)
class Training:
    """What `train` made. The figures are out of fold."""

    model: Model
    summary: str
    figures: Agreement | Confusion
    predictions: pd.DataFrame
    panel: Panel | None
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
    target: str | None = None,
    output: PathLike | None = None,
    *,
    method: str = "auto",
    note: str = "",
    **options: Any,
) -> Training:
    """Learn a sheet's column `target` from the photos that it names, or the classes of a folder's subfolders.

    With `output`, the model and its report are written. The other options are those of the command: see
    `Question` for what to learn, and `Options` for how to measure.
    """
    question, settings = Question.among({"target": target, **options})
    methods_for(method, 0)
    if output is not None:
        check_output(Path(output), [".onnx"], paths_among(sheets))
        check_output(Path(output).with_suffix(".html"), [".html"])
    prepared = prepare(sheets, question, settings)
    examples, fits = prepared.examples, itertools.count(1)
    selection = select(
        examples,
        prepared.families,
        method,
        question.seed,
        question.hidden,
        lambda: settings.progress("Fitting", next(fits), None),
    )
    card = _card(prepared, selection, question.seed, note)
    results = out_of_fold(prepared, selection.predicted, selection.folds, card)
    validation = {name: value for name, value in asdict(results.figures).items() if name in _IN_CARD}
    validation |= {"groups": len(set(examples.groups)), "folds": len(set(selection.folds))}
    card = card.model_copy(update={"validation": validation})
    file = export(selection.fitted, selection.sharpness, card, examples.values(selection.chosen.inputs))

    notes = prepared.notes + cautions(file.card, prepared)
    log.info("%s", reading(card))
    for text in notes:
        log.warning("%s", text)
    training = Training(
        Model(file),
        " ".join(
            filter(
                None, [verdict(results, selection), panel_sentence(prepared.panel, results) if prepared.panel else ""]
            )
        ),
        results.figures,
        pd.DataFrame(results.rows),
        prepared.panel,
        notes,
        training_page(file.card, results, selection, examples, prepared.panel, notes),
    )
    if output is not None:
        training.save(output)
    return training


def _card(prepared: Prepared, selection: Selection, seed: int, note: str) -> Card:
    examples, names = prepared.examples, selection.chosen.inputs
    facts = [sample.facts for sample in prepared.samples if sample.facts]
    backgrounds = np.array([fact.background_lab for fact in facts if fact.background_lab])
    sizes = Counter(fact.size_px for fact in facts)
    return Card(
        foodgauge=__version__,
        target=prepared.target,
        task="class" if examples.classes else "number",
        classes=examples.classes,
        ordered=examples.ordered,
        score_range=prepared.score_range,
        bands=prepared.bands,
        judges=prepared.judges,
        method=selection.chosen.method,
        inputs=tuple(
            Input(
                name=n, low=own.min(), high=own.max(), from_sheet=n in prepared.from_sheet, is_size=n in examples.sizes
            )
            for n, own in zip(names, examples.values(names).T, strict=True)
        ),
        recipe=_lean(prepared.recipe, names, sizes) if facts else prepared.recipe,
        interval=None if examples.classes else _interval(examples.y, selection),
        validation={},
        photos=Photos(
            sizes_px=tuple(sorted(sizes)),
            background_lab=(backgrounds.min(0).tolist(), backgrounds.max(0).tolist()) if len(backgrounds) else None,
            digests=tuple(sorted({fact.digest for fact in facts})),
        ),
        group=prepared.group,
        seed=seed,
        note=note,
    )


def _interval(measured: Array, selection: Selection) -> Interval:
    predicted = selection.predicted
    relative = selection.fitted.log_target and bool((predicted > 0).all())
    residuals = np.log(predicted / measured) if relative else predicted - measured
    return Interval(reach=conformal_reach(residuals, LEVEL), relative=relative)


def _lean(recipe: Recipe, inputs: tuple[str, ...], sizes: Counter[tuple[int, int]]) -> Recipe:
    """The recipe that measures only what the model needs, and knows for which photos a fixed scale holds."""
    recipe = recipe.changed(features=needed_features(recipe, inputs) or recipe.features)
    usual = max(sorted(sizes), key=sizes.__getitem__)
    is_one_camera = sum(count for size, count in sizes.items() if same_size(size, usual)) > sizes.total() / 2
    if recipe.calibration.mm_per_px and not recipe.calibration.photo_px and is_one_camera:
        return recipe.changed(calibration={"photo_px": usual})
    return recipe
