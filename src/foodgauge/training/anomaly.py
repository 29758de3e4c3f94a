"""`train --sound`: a model of what sound items look like. This loads torch."""

from dataclasses import replace

import numpy as np
import onnx

from foodgauge.batch.jobs import Batch, Sources
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.process import Plan
from foodgauge.core.errors import listing
from foodgauge.files.names import words_of
from foodgauge.labels.targets import class_key
from foodgauge.learn.deep.anomaly import learn_sound
from foodgauge.learn.deep.backbone import load_backbone
from foodgauge.learn.deep.portable import export_network
from foodgauge.learn.examples import linked_groups
from foodgauge.learn.export import sealed
from foodgauge.learn.tuning import FROZEN, NetworkOptions
from foodgauge.model.predict import output_rows
from foodgauge.report.anomalies import Anomalies, anomaly_sections
from foodgauge.stats.detection import FEW_ABOVE
from foodgauge.training.cards import TrainedModel, card_of, validated
from foodgauge.training.framing import CropSize
from foodgauge.training.networks import crops_of, network_of
from foodgauge.training.options import TrainingOptions
from foodgauge.training.results import results_of
from foodgauge.training.samples import gather
from foodgauge.training.training_set import TrainingSet, prepare

_LEAST_CAUGHT = 0.5


def build(
    sheets: Sources, settings: TrainingOptions, options: BatchOptions, tuning: NetworkOptions | None
) -> tuple[TrainingSet, TrainedModel]:
    """Rows with other labels have no part in the model. They are scored afterwards, for the report."""
    tuning = tuning or FROZEN
    backbone = load_backbone(tuning)
    training_set = prepare(sheets, settings, options, CropSize(tuning.size_px))
    crops, groups, rate = crops_of(training_set, options), training_set.examples.groups, settings.false_reject
    detector, scores, folds = learn_sound(crops, backbone, groups, rate, settings.seed)
    network = network_of(backbone, tuning, False)
    card = card_of(
        training_set, "sound", task="anomaly", network=network, sound=words_of(settings.sound), false_reject=rate
    )
    rows = output_rows(card, scores[:, None])
    options.progress("Writing the model", 0, None)
    file = export_network(
        detector,
        validated(card, results_of(card, training_set.samples, rows, groups), folds),
        crops.take(range(min(len(crops), 8))),
    )

    sound = set(map(class_key, card.sound))
    plan = Plan(card.recipe, training_set.plan.scaled, file, labelled=True)
    others = gather(Batch(training_set.other_jobs), plan, replace(options, overlays=None)).samples
    others = [sample for sample in others if class_key(sample.entry.label) not in sound]
    every_group = linked_groups([*groups.tolist(), *[None] * len(others)])
    results = results_of(
        card, training_set.samples + others, rows + [sample.record.values for sample in others], every_group
    )
    assert isinstance(results, Anomalies)
    if others:
        figures = file.card.validation | {"caught": results.figures.caught, "auroc": results.figures.auroc}
        card = file.card.model_copy(update={"validation": figures, "model_id": ""})
        file = sealed(onnx.load_from_string(file.data), card)

    notes = []
    if len(scores) < 1 / rate - 1:
        least, expected = 1 / rate - 1, 1 / (len(scores) + 1)
        notes.append(f"A false-reject rate of {rate:.1%} needs {least:.0f} sound items. Expect about {expected:.0%}.")
    if len(scores) * rate < FEW_ABOVE:
        names = listing(training_set.samples[row].name for row in np.argsort(-scores)[:FEW_ABOVE])
        notes.append(
            f"With {len(scores)} sound items, the most unusual ones decide the threshold: {names}. Check that they are"
            " sound, since a defect among them lets others pass."
        )
    if (caught := results.figures.caught) is not None and caught < _LEAST_CAUGHT:
        notes.append(
            f"This model catches only {caught:.0%} of the items that are not sound. Don't rely on it. Take odd ones out"
            " of the sound items, add more, or raise --false-reject."
        )
    lead = f"On items it had not seen, this model {results.skill}."
    lead += "" if others else " It has met no defects yet: test it on some with foodgauge evaluate."
    return training_set, TrainedModel(file, results, lead, lambda: anomaly_sections(file.card, results), notes)
