"""What every kind of training ends in: a card, and a model file with its figures and report."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from foodgauge.batch.sheet_rows import row_digests
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Row
from foodgauge.core.version import __version__
from foodgauge.files.exif import NO_ZOOM
from foodgauge.model.card import Card, Input, Photos, in_view
from foodgauge.model.file import ModelFile
from foodgauge.report.page import Section
from foodgauge.report.results import Results
from foodgauge.training.input_sets import needed_features
from foodgauge.training.training_set import TrainingSet

_FIGURES = (
    "n", "r2", "rmse", "mae", "mape", "max_error", "bias", "slope",
    "accuracy", "majority", "macro_f1", "kappa", "false_reject", "auroc",
)  # fmt: skip


@dataclass(frozen=True)
class TrainedModel:
    file: ModelFile
    results: Results
    verdict: str
    sections: Callable[[], list[Section]]
    notes: Sequence[str] = ()
    suspects: Sequence[Row] = ()
    """The labels that are most likely wrong."""


def card_of(
    training_set: TrainingSet, method: str, inputs: Sequence[str] = (), is_fragile: bool = False, **facts: Any
) -> Card:
    """Without its figures. The embedded columns among the `inputs` come from crops, and are not listed."""
    examples, view, views = training_set.examples, training_set.plan.view, training_set.views
    samples = [photo for sample in training_set.samples for photo in sample.photos]
    photos = [sample.facts for sample in samples if sample.facts]
    names = (views and views.names) or ("",)
    origins = {in_view(name, of): (name, of) for of in names for name in training_set.measured}
    inputs = [column for column in inputs if column in origins]
    borders = np.array([photo.border_lab for photo in photos if is_fragile])
    backgrounds = np.array([photo.background_lab for photo in photos if photo.background_lab])
    sizes = {photo.size_px for photo in photos}
    edges = [photo.edge_px for photo in photos if photo.edge_px]
    areas = [float(area) for sample in samples if (area := sample.record.values.get("area_px"))]
    facts.setdefault("task", "class" if examples.classes else "number")
    return Card(
        foodgauge=__version__,
        target=training_set.target,
        classes=examples.classes,
        ordered=examples.ordered,
        score_range=training_set.score_range,
        bands=training_set.bands,
        judges=training_set.judges,
        method=method,
        inputs=tuple(
            Input(
                name=origins[n][0],
                view=origins[n][1],
                low=values.min(),
                high=values.max(),
                from_sheet=origins[n][0] in training_set.from_sheet,
                is_size=n in examples.sizes,
            )
            for n, values in zip(inputs, examples.values(inputs).T, strict=True)
        ),
        recipe=_lean(training_set.recipe, [origins[n][0] for n in inputs], "network" in facts)
        if photos
        else training_set.recipe,
        views=views,
        validation={"groups": len(set(examples.groups))},
        photos=Photos(
            sizes_px=tuple(sorted(sizes)),
            background_lab=(backgrounds.min(0).tolist(), backgrounds.max(0).tolist()) if len(backgrounds) else None,
            border_lab=(borders.min(0).tolist(), borders.max(0).tolist()) if len(borders) else None,
            edge_px=round(float(np.percentile(edges, 90)), 2) if edges else None,
            area_px=np.percentile(areas, [5, 95]).round().tolist() if areas else None,
            digests=tuple(sorted({photo.digest for photo in photos})),
            zoom=view.zoom if view else NO_ZOOM,
            cut_sides=training_set.usual.cut_sides,
            are_bunches=training_set.usual.are_bunches,
        ),
        group=training_set.group,
        seed=training_set.settings.seed,
        note=training_set.settings.note,
        units=dict(training_set.units),
        rows=() if photos else _row_digests(training_set, inputs),
        assumptions=tuple(training_set.assumptions),
        **facts,
    )


def validated(card: Card, results: Results, folds: int) -> Card:
    """With its figures. One fold stands for a single hold-out."""
    figures = {name: value for name, value in asdict(results.figures).items() if name in _FIGURES}
    return card.model_copy(update={"validation": figures | card.validation | {"folds": folds}})


def _lean(recipe: Recipe, inputs: Sequence[str], has_network: bool) -> Recipe:
    """The recipe that measures only what the model needs."""
    if has_network:
        return recipe.changed(features=needed_features(recipe, inputs) or ["colour"])
    recipe = recipe.changed(features=needed_features(recipe, inputs) or recipe.features[:1], crop=None)
    return recipe.changed(calibration={"background_rgb": None}) if recipe.features == ("shape",) else recipe


def _row_digests(training_set: TrainingSet, inputs: Sequence[str]) -> tuple[str, ...]:
    entries = [sample.entry for sample in training_set.samples]
    values = np.array([[entry.inputs.get(name) for name in inputs] for entry in entries], float)
    return row_digests([entry.label for entry in entries], values)
