"""Fine-tuning a network: by name, or as a challenger in `auto`. This loads torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foodgauge.batch.jobs import Sources
from foodgauge.batch.options import BatchOptions
from foodgauge.core.types import Array
from foodgauge.learn.classes import probabilities
from foodgauge.learn.deep.backbone import Backbone, load_backbone
from foodgauge.learn.deep.cache import Crops
from foodgauge.learn.deep.portable import graph_of, layer_depths
from foodgauge.learn.deep.transfer import Transfer
from foodgauge.learn.methods import BASELINE, BLEND
from foodgauge.learn.search import APPEARANCE, Candidate, Trial
from foodgauge.learn.tuning import CNN, HoldOut, NetworkOptions
from foodgauge.model.card import Card, Network
from foodgauge.model.file import MAPS, output_names
from foodgauge.report.network import Tuning, network_sections
from foodgauge.report.page import Section
from foodgauge.report.training import verdict
from foodgauge.report.trust import changes_section, suspect_rows, suspects_section
from foodgauge.training.cards import TrainedModel, card_of, validated
from foodgauge.training.changes import with_changes
from foodgauge.training.framing import CropSize
from foodgauge.training.intervals import interval_facts
from foodgauge.training.options import TrainingOptions
from foodgauge.training.results import out_of_fold
from foodgauge.training.selected import Selected
from foodgauge.training.training_set import TrainingSet, prepare

_SELECTED, _TUNED, _BOTH = "the best without fine-tuning", "fine-tuned network", "the mean of the two"
_LEAST_ROWS, _MANY_ROWS = 250, 500
"""Fine-tuning is tried from so many rows where the frozen network leads, and from so many where it is near."""
_WITHIN_REACH = 1.6
"""Fine-tuning often makes up for a frozen network's loss being higher by this factor."""
_GAIN = 0.95
_FEW_MISTAKES = 0.02


def build(
    sheets: Sources, settings: TrainingOptions, options: BatchOptions, tuning: NetworkOptions | None
) -> tuple[TrainingSet, TrainedModel]:
    """`--method cnn`."""
    tuning = tuning or NetworkOptions()
    backbone = load_backbone(tuning)
    backbone.depth(tuning.frozen)
    training_set = with_changes(prepare(sheets, settings, options, CropSize(tuning.size_px)), options)
    tuned = _Tuned(training_set, backbone, tuning, options)
    card = card_for(training_set, tuned.transfer, tuning, tuned.hold_out)
    return training_set, tuned.model(card, {_TUNED: tuned.outputs}, _TUNED, None)


def challenge(selected: Selected, tuning: NetworkOptions, options: BatchOptions) -> TrainedModel:
    """The selected model, a fine-tuned network, or their blend: whichever errs least on the items that stop training.

    The items that give a network's figures have no part in choosing it.
    """
    training_set, selection = selected.training_set, selected.selection
    examples, search = training_set.examples, selection.search
    frozen = [trial.candidate for trial in selection.trials if trial.candidate.family == APPEARANCE]
    is_near = search.losses(frozen[0]).mean() < _WITHIN_REACH * search.losses(selection.chosen).mean()
    if len(examples.y) < (_LEAST_ROWS if selection.takes_appearance else _MANY_ROWS if is_near else math.inf):
        return selected.model()
    # Turned views would undo a fixed pose, and the few items that stop training could not show fewer mistakes.
    is_posed = training_set.recipe.crop and training_set.recipe.crop.is_frame
    if is_posed or (examples.classes and selected.results.errors.mean() < _FEW_MISTAKES):
        return selected.model()
    tuned = _Tuned(training_set, load_backbone(tuning), tuning, options)
    held, stopping = tuned.transfer.held, tuned.transfer.stopping
    theirs = _Outputs(selection.predicted[stopping], selection.predicted[held], search.trial(selection.chosen).changed)
    blend = _Outputs(*(_mean(*pair, bool(examples.classes)) for pair in zip(theirs, tuned.outputs, strict=True)))
    rivals = {_SELECTED: theirs, _TUNED: tuned.outputs, _BOTH: blend}
    losses = {name: search.loss(outputs.stopping, examples.y[stopping]).mean() for name, outputs in rivals.items()}
    if (best := _best_of(losses)) == _SELECTED:
        return selected.model("A fine-tuned network was compared too, and did not improve on this model.")

    facts = {} if examples.classes else interval_facts(training_set.target, examples.y, rivals[best].held, rows=held)
    network = network_of(tuned.transfer.backbone, tuning, True)
    if best == _TUNED:
        return tuned.model(card_of(training_set, CNN, network=network, **facts), rivals, best, selected)
    network = network.model_copy(update={"beside": selected.card.network.backbone if selected.card.network else ""})
    card = card_of(training_set, BLEND, selection.chosen.inputs, selected.is_fragile, network=network, **facts)
    return tuned.model(card, rivals, best, selected)


def _best_of(losses: Mapping[str, float]) -> str:
    """On so few items the blend is the safer choice, unless the network alone is clearly better."""
    best = _TUNED if losses[_TUNED] < _GAIN * losses[_BOTH] else _BOTH
    return best if losses[best] < _GAIN * losses[_SELECTED] else _SELECTED


class _Outputs(NamedTuple):
    """Numbers or probabilities for the items that stop training, for the hold-out, and for the changed rows."""

    stopping: Array
    held: Array
    changed: Array


def _mean(first: Array, second: Array, are_probabilities: bool) -> Array:
    if are_probabilities:
        return probabilities(np.log(np.maximum(first * second, 1e-300)), 0.5)
    return np.asarray((first + second) / 2)


class _Tuned:
    """A network that is fine-tuned, and has not yet seen its hold-out."""

    def __init__(
        self, training_set: TrainingSet, backbone: Backbone, tuning: NetworkOptions, options: BatchOptions
    ) -> None:
        self.training_set, self.transfer = training_set, transfer_of(training_set, backbone, options)
        self.fine_tuning = self.transfer.fine_tuning(tuning)
        self.hold_out, self.calibrated = self.transfer.tuned(self.fine_tuning)
        changed = self._scores([sample.place for sample in training_set.changed])
        changed = probabilities(changed, 1.0) if training_set.examples.classes else changed
        self.outputs = _Outputs(self.hold_out.stopping, self.hold_out.predicted, changed)

    def _scores(self, places: Sequence[int]) -> Array:
        crops = self.transfer.crops.file.take(places)
        return self.transfer.scores(self.calibrated, crops)

    def model(self, card: Card, rivals: Mapping[str, _Outputs], best: str, selected: Selected | None) -> TrainedModel:
        training_set, transfer = self.training_set, self.transfer
        results = out_of_fold(training_set, card, rivals[best].held, rows=transfer.held)
        card = validated(card, results, 1)
        transfer.finish(self.fine_tuning, self.calibrated)
        if selected and best == _BOTH:
            places = [training_set.samples[row].place for row in selected.checked_rows]
            scores = self._scores(places)
            graph = graph_of(transfer.predictor(self.calibrated, card), card, transfer.crops.take([0]))
            del graph.graph.output[: output_names(card).index(MAPS)]
            file = selected.file(card, graph, scores)
        else:
            file = transfer.export(self.calibrated, card)
        examples = training_set.examples
        mean = np.full(len(results.measured), np.delete(examples.y, transfer.held).mean())
        lead = verdict(results, Trial(Candidate(BASELINE, ()), mean, 0.0, mean[:0]))

        def sections() -> list[Section]:
            more = selected.data_sections() if selected else [suspects_section(card, results, rivals[best].held)]
            if examples.changed:
                changed = replace(examples.changed, rows=np.searchsorted(transfer.held, examples.changed.rows))
                pairs = {name: (outputs.held, outputs.changed) for name, outputs in rivals.items()}
                more.insert(0, changes_section(results, changed, pairs, best))
            held = {name: outputs.held for name, outputs in rivals.items()}
            partner = selected.selection if selected and best == _BOTH else None
            how = Tuning(self.hold_out, len(examples.y), held, best, partner)
            return network_sections(file.card, results, how, training_set.panel, more)

        suspects = selected.suspects if selected else suspect_rows(card, results, rivals[best].held)
        return TrainedModel(file, results, lead, sections, (), suspects)


def crops_of(training_set: TrainingSet, options: BatchOptions) -> Crops:
    assert training_set.crops is not None
    return Crops(
        training_set.crops,
        [sample.place for sample in training_set.samples],
        training_set.crops.path.parent,
        options.progress,
    )


def transfer_of(training_set: TrainingSet, backbone: Backbone, options: BatchOptions) -> Transfer:
    return Transfer(training_set.examples, crops_of(training_set, options), backbone, training_set.settings.seed)


def network_of(backbone: Backbone, tuning: NetworkOptions, is_tuned: bool) -> Network:
    settings = ("learning_rate", "dropout", "batch_size", "epochs")
    return Network(
        backbone=tuning.backbone,
        blocks=len(backbone.blocks),
        frozen=backbone.depth(tuning.frozen) if is_tuned else len(backbone.blocks),
        layers=tuple(backbone.blocks[depth - 1].name for depth in layer_depths(backbone)),
        tuning={name: getattr(tuning, name) for name in settings if is_tuned},
    )


def card_for(training_set: TrainingSet, transfer: Transfer, tuning: NetworkOptions, hold_out: HoldOut) -> Card:
    examples, facts = training_set.examples, {}
    if not examples.classes:
        facts = interval_facts(training_set.target, examples.y, hold_out.predicted, rows=transfer.held)
    return card_of(training_set, CNN, network=network_of(transfer.backbone, tuning, True), **facts)
