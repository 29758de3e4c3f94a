"""`train --sound`: a model of what sound items look like. This loads torch."""

from dataclasses import replace

from foodgauge.api.cards import Built, card_of, validated
from foodgauge.api.jobs import Batch, Sources
from foodgauge.api.labelled import gather
from foodgauge.api.networks import crops_of, network_of
from foodgauge.api.options import Options
from foodgauge.api.preparing import Prepared, prepare
from foodgauge.api.process import Plan
from foodgauge.api.question import Question
from foodgauge.api.results import results_of
from foodgauge.api.targets import class_key, words_of
from foodgauge.learn.deep.anomaly import learn_sound
from foodgauge.learn.deep.backbone import load_backbone
from foodgauge.learn.deep.portable import export_network
from foodgauge.learn.examples import linked_groups
from foodgauge.learn.tuning import SOUND, Tuning
from foodgauge.model.predict import output_rows
from foodgauge.report.anomalies import Anomalies, anomaly_sections


def build(sheets: Sources, question: Question, options: Options, tuning: Tuning | None) -> tuple[Prepared, Built]:
    """Rows with other labels have no part in the model. They are scored afterwards, for the report."""
    tuning = tuning or SOUND
    backbone = load_backbone(tuning)
    prepared = prepare(sheets, question, options, tuning.size_px, crops_for="all")
    crops, groups, rate = crops_of(prepared, options), prepared.examples.groups, question.false_reject
    detector, scores, folds = learn_sound(crops, backbone, groups, rate, question.seed)
    network = network_of(backbone, tuning, False)
    card = card_of(
        prepared, "sound", task="anomaly", network=network, sound=words_of(question.sound), false_reject=rate
    )
    rows = output_rows(card, scores[:, None])
    options.progress("Writing the model", 0, None)
    file = export_network(
        detector,
        validated(card, results_of(card, prepared.samples, rows, groups), folds),
        crops.take(range(min(len(crops), 8))),
    )

    sound = set(map(class_key, card.sound))
    plan = Plan(card.recipe, prepared.scaled, file, labelled=True)
    others = gather(Batch(prepared.other_jobs), plan, replace(options, overlays=None)).samples
    others = [sample for sample in others if class_key(sample.entry.label) not in sound]
    every_group = linked_groups([*groups.tolist(), *[None] * len(others)])
    results = results_of(
        card, prepared.samples + others, rows + [sample.record.values for sample in others], every_group
    )
    assert isinstance(results, Anomalies)

    notes = []
    if len(scores) < 1 / rate - 1:
        least, expected = 1 / rate - 1, 1 / (len(scores) + 1)
        notes.append(f"A false-reject rate of {rate:.1%} needs {least:.0f} sound items. Expect about {expected:.0%}.")
    lead = f"On items it had not seen, this model {results.skill}."
    lead += "" if others else " It has met no defects yet: test it on some with foodgauge evaluate."
    return prepared, Built(file, results, lead, lambda: anomaly_sections(file.card, results), notes)
