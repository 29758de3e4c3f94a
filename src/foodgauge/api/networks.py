"""Training with a network: by name, or as a challenger in `auto`. This loads torch."""

import numpy as np

from foodgauge.api.cards import Built, card_of, validated
from foodgauge.api.jobs import Sources
from foodgauge.api.options import Options
from foodgauge.api.preparing import Prepared, prepare
from foodgauge.api.question import Question
from foodgauge.api.results import out_of_fold
from foodgauge.core.types import Array
from foodgauge.learn.deep.backbone import Backbone, NoWeights, load_backbone
from foodgauge.learn.deep.cache import Crops
from foodgauge.learn.deep.portable import layer_depths
from foodgauge.learn.deep.transfer import Learnt, Transfer
from foodgauge.learn.methods import BASELINE
from foodgauge.learn.search import Candidate, Trial
from foodgauge.learn.selection import Selection
from foodgauge.learn.tuning import CNN, Check, Tuning
from foodgauge.model.card import LEVEL, Card, Interval, Network
from foodgauge.report.network import Rival, network_sections
from foodgauge.report.page import share
from foodgauge.report.training import verdict
from foodgauge.stats.agreement import conformal_reach, error_gap

_WITHIN_REACH, _MANY_ROWS = 1.6, 500
"""With so many rows, fine-tuning often makes up for a frozen network's loss being higher by this factor."""


def build(sheets: Sources, question: Question, options: Options, tuning: Tuning | None) -> tuple[Prepared, Built]:
    """`--method cnn`."""
    tuning = tuning or Tuning()
    backbone = load_backbone(tuning)
    backbone.depth(tuning.frozen)
    prepared = prepare(sheets, question, options, tuning.size_px, crops_for="all")
    transfer = transfer_of(prepared, backbone, options)
    lesson = transfer.lesson(tuning)
    check, learnt = transfer.tuned(lesson)
    transfer.finish(lesson, learnt)
    return prepared, _built(prepared, transfer, tuning, learnt, check, None, [])


def challenge(prepared: Prepared, selection: Selection, tuning: Tuning, options: Options) -> tuple[Built | None, str]:
    """A network that beats the best model on measurements, or a note on why there is none."""
    try:
        transfer = transfer_of(prepared, load_backbone(tuning), options)
    except NoWeights as error:
        return None, f"No network was compared. {error}"
    examples, held = prepared.examples, transfer.held
    truth = np.eye(len(examples.classes))[examples.y]

    def losses(predicted: Array, rows: Array | slice = slice(None)) -> Array:
        return np.asarray(((predicted - truth[rows]) ** 2).sum(axis=1))

    def is_ahead(predicted: Array, rows: Array | slice = slice(None)) -> bool:
        """By more than one standard error."""
        gap = error_gap(losses(predicted, rows), losses(selection.predicted[rows], rows), examples.groups[rows])
        return bool(gap and gap.t < -1)

    def accuracy(predicted: Array, rows: Array | slice = slice(None)) -> str:
        return share(float(np.mean(predicted.argmax(axis=1) == examples.y[rows])))

    trial, frozen = transfer.frozen()
    leads = is_ahead(trial.predicted)
    is_near = losses(trial.predicted).mean() < _WITHIN_REACH * losses(selection.predicted).mean()
    note = f"A frozen network was compared too. It got {accuracy(trial.predicted)} right, and did not clearly lead."
    if not leads and not (is_near and len(truth) >= _MANY_ROWS):
        return None, note
    lesson = transfer.lesson(tuning)
    check, learnt = transfer.tuned(lesson)
    rivals = [
        Rival(f"{selection.chosen.method} on measurements", selection.predicted[held]),
        Rival("frozen network", trial.predicted[held]),
        Rival("fine-tuned network", check.predicted),
    ]
    if leads and losses(trial.predicted[held], held).mean() < losses(check.predicted, held).mean():
        return _built(prepared, transfer, tuning, frozen, check, (trial, selection.folds), rivals), ""
    if not leads and not is_ahead(check.predicted, held):
        tuned, own = accuracy(check.predicted, held), accuracy(selection.predicted[held], held)
        return None, f"{note} Fine-tuned, it got {tuned} of a hold-out right, and this model {own}."
    transfer.finish(lesson, learnt)
    return _built(prepared, transfer, tuning, learnt, check, None, rivals), ""


def crops_of(prepared: Prepared, options: Options) -> Crops:
    assert prepared.crops is not None
    return Crops(
        prepared.crops, [sample.place for sample in prepared.samples], prepared.crops.path.parent, options.progress
    )


def transfer_of(prepared: Prepared, backbone: Backbone, options: Options) -> Transfer:
    return Transfer(prepared.examples, crops_of(prepared, options), backbone, prepared.question.seed)


def network_of(backbone: Backbone, tuning: Tuning, is_tuned: bool) -> Network:
    settings = ("learning_rate", "dropout", "batch_size", "epochs")
    return Network(
        backbone=tuning.backbone,
        blocks=len(backbone.blocks),
        frozen=backbone.depth(tuning.frozen) if is_tuned else len(backbone.blocks),
        layers=tuple(backbone.blocks[depth - 1].name for depth in layer_depths(backbone)),
        tuning={name: getattr(tuning, name) for name in settings if is_tuned},
    )


def card_for(prepared: Prepared, transfer: Transfer, tuning: Tuning, check: Check, is_tuned: bool = True) -> Card:
    interval = None
    if not prepared.examples.classes:
        reach = conformal_reach(check.predicted - prepared.examples.y[transfer.held], LEVEL)
        interval = Interval(reach=reach, relative=False)
    return card_of(prepared, CNN, network=network_of(transfer.backbone, tuning, is_tuned), interval=interval)


def _built(
    prepared: Prepared,
    transfer: Transfer,
    tuning: Tuning,
    learnt: Learnt,
    check: Check,
    frozen: tuple[Trial, Array] | None,
    rivals: list[Rival],
) -> Built:
    """For the fine-tuned network, or for the `frozen` one with its folds."""
    card = card_for(prepared, transfer, tuning, check, is_tuned=not frozen)
    results = held = out_of_fold(prepared, card, check.predicted, rows=transfer.held)
    if frozen:
        results = out_of_fold(prepared, card, frozen[0].predicted, folds=frozen[1])
    file = transfer.export(learnt, validated(card, results, len(set(frozen[1])) if frozen else 1))
    mean = np.full(len(results.measured), np.delete(prepared.examples.y, transfer.held).mean())
    lead = verdict(results, Trial(Candidate(BASELINE, ()), mean, 0.0))
    total = len(prepared.samples)
    return Built(
        file, results, lead, lambda: network_sections(file.card, results, total, check, held, rivals, prepared.panel)
    )
