"""Compare methods on the measurements, let networks join where they may help, and keep the best."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from foodgauge.batch.options import BatchOptions
from foodgauge.core.errors import NoWeights
from foodgauge.learn.backbone_file import BackboneFile
from foodgauge.learn.methods import is_auto
from foodgauge.learn.search import FOLDS, Search
from foodgauge.learn.selection import Selection, select
from foodgauge.learn.tuning import CNN, FROZEN, NetworkOptions, has_torch, how_to_get_torch
from foodgauge.training.appearance import Embedded, embedded, scaled_rightly
from foodgauge.training.by_size import LITTLE_LEFT
from foodgauge.training.cards import TrainedModel
from foodgauge.training.framing import CropSize
from foodgauge.training.selected import Selected
from foodgauge.training.training_set import TrainingSet

_FOR_DRYING, _DRYING_NEURONS = "ridge,monotone,elm,ann", 12
_MOST_RUNS = 16
"""Up to so many, each drying run is left out in turn. More share the folds."""
_LEAST_ROWS = 30
"""Unless one is named, no network is tried on fewer rows."""
_MANY_ROWS, _SLOW = 1000, ("svm", "ga-elm", "ann", "gbdt")
"""On more rows, these methods are tried only if no network wins without them."""
_NOT_FOR_SIZES = ("gbdt",)
"""Trees give steps, which can't follow a smooth law closely."""


@dataclass(frozen=True)
class Backbones:
    """The networks that may join a comparison."""

    crop_size: CropSize
    frozen: NetworkOptions | BackboneFile
    tuned: NetworkOptions | None
    is_named: bool

    @classmethod
    def of(cls, tuning: NetworkOptions | None, size_px: int | None, is_beside: bool) -> "Backbones | None":
        """A named backbone serves both frozen and fine-tuned. `size_px` is the user's."""
        if tuning and tuning.file:
            file = BackboneFile(tuning.file, size_px)
            return cls(CropSize(file.size_px, is_beside), file, None, True)
        if not has_torch():
            return None
        tuned = tuning or NetworkOptions()
        if tuned.weights or tuned.backbone != NetworkOptions().backbone:
            return cls(CropSize(tuned.size_px, True), tuned, tuned, True)
        tuned = replace(tuned, size_px=size_px or FROZEN.size_px)
        return cls(CropSize(tuned.size_px, True, may_double=not size_px), FROZEN, tuned, False)


def best_model(
    training_set: TrainingSet, method: str, options: BatchOptions, backbones: Backbones | None
) -> TrainedModel:
    examples, settings, fits = training_set.examples, training_set.settings, itertools.count(1)
    search = Search(
        examples,
        settings.seed,
        settings.hidden or (_DRYING_NEURONS if settings.is_drying else None),
        lambda: options.progress("Fitting", next(fits), None),
        _MOST_RUNS if settings.is_drying else FOLDS,
    )
    method = _FOR_DRYING if settings.is_drying and is_auto(method) else method
    if backbones and method.strip().lower() == CNN:
        looks = _embedded(training_set, backbones, options)
        return Selected(training_set, select(search.widened(looks.examples), looks.families, "ridge"), looks).model()

    def by_measurements(*notes: str) -> TrainedModel:
        passed_over = _NOT_FOR_SIZES if training_set.goes_by_size else ()
        return Selected(training_set, select(search, training_set.families, method, passed_over)).model(*notes)

    if not backbones or not training_set.crops:
        return by_measurements()
    slow = _SLOW if len(examples.y) > _MANY_ROWS else ()
    is_few = len(examples.y) < _LEAST_ROWS
    if not backbones.is_named and (is_few or _is_nearly_right(select(search, training_set.families, method, slow))):
        why = "there are few items" if is_few else "the measurements leave little error"
        return by_measurements(*[f"No network was compared, since {why}."] if examples.classes else [])
    try:
        looks = _embedded(training_set, backbones, options)
        wider, families = search.widened(looks.examples), training_set.families | looks.families
        selection = select(wider, families, method, slow)
        if slow and not selection.takes_appearance:
            selection = select(wider, families, method)
        selected = Selected(training_set, selection, looks)
        if backbones.tuned is None or training_set.views:
            return selected.model()
        from foodgauge.training.networks import challenge

        return challenge(selected, backbones.tuned, options)
    except NoWeights as error:
        return by_measurements(f"No network was compared. {error}")


def hint_of_networks(trained: TrainedModel) -> list[str]:
    """For the base install, where a network would have been compared."""
    card = trained.file.card
    if card.photos.digests and (card.classes or (card.validation.get("r2") or 0) < 1 - 2 * LITTLE_LEFT):
        hint = "A pretrained network would join the comparison, and is often best where looks matter."
        return [f"{hint} {how_to_get_torch()}."]
    return []


def _is_nearly_right(selection: Selection) -> bool:
    examples = selection.search.examples
    if examples.classes:
        return bool((selection.predicted.argmax(axis=1) == examples.y).all())
    return bool(np.mean((selection.predicted - examples.y) ** 2) < LITTLE_LEFT * examples.y.var())


def _embedded(training_set: TrainingSet, backbones: Backbones, options: BatchOptions) -> Embedded:
    if isinstance(backbones.frozen, BackboneFile):
        return embedded(
            training_set,
            scaled_rightly(training_set, backbones.frozen, options),
            options,
            backbones.crop_size.is_beside,
        )
    from foodgauge.learn.deep.backbone import load_backbone
    from foodgauge.learn.deep.portable import frozen_backbone

    assert training_set.recipe.crop is not None
    options.progress("Loading the network", 0, None)
    backbone = load_backbone(replace(backbones.frozen, size_px=training_set.recipe.crop.size_px))
    return embedded(training_set, frozen_backbone(backbone, backbones.frozen.backbone), options, is_beside=True)
