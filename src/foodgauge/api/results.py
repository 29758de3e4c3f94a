"""Samples and their predictions, in the form that a report takes."""

from collections.abc import Sequence

import numpy as np

from foodgauge.api.labelled import Sample
from foodgauge.api.preparing import Prepared
from foodgauge.api.targets import class_key
from foodgauge.core import flags
from foodgauge.core.types import Array, Row
from foodgauge.model.card import Card
from foodgauge.model.predict import output_rows
from foodgauge.report.classes import Classes
from foodgauge.report.numbers import Numbers
from foodgauge.report.results import Results


def out_of_fold(prepared: Prepared, predicted: Array, folds: Array, card: Card) -> Results:
    if card.interval:
        predicted = np.clip(predicted, *card.limits)
        predicted = np.clip(np.column_stack([predicted, *card.interval.around(predicted)]), *card.limits)
    rows = [row | {"fold": fold + 1} for row, fold in zip(output_rows(card, predicted), folds.tolist(), strict=True)]
    return results_of(card, prepared.samples, rows, prepared.examples.groups)


def results_of(card: Card, samples: Sequence[Sample], outputs: Sequence[Row], groups: Array) -> Results:
    """`outputs` has the card's output columns for each sample."""
    rows = []
    for sample, own in zip(samples, outputs, strict=True):
        values = sample.record.values
        row: Row = {"image": values["image"], "number": values["number"]} if sample.job.name else {"row": sample.name}
        row |= {name: own[name] for name in card.output_columns}
        row |= {f"{card.target}_reference": sample.entry.label, "flags": flags.join(sample.flags, own["flags"])}
        row |= {"fold": own["fold"]} if "fold" in own else {}
        rows.append(row | {name: cell for name, cell in sample.entry.values.items() if name not in row})

    def column(name: str) -> Array:
        return np.array([row[name] for row in rows], float)

    def picture(index: int) -> bytes | None:
        return samples[index].thumbnail(card.recipe)

    target, names = card.target, [sample.name for sample in samples]
    if not card.classes:
        interval = np.column_stack([column(f"{target}_low"), column(f"{target}_high")])
        measured = column(f"{target}_reference")
        return Numbers(target, measured, column(target), groups, names, rows, picture, interval, card.bands)
    # A class that the model never saw joins the end of the list, and is always a mistake.
    spellings = {class_key(name): name for name in card.classes}
    for sample in samples:
        spellings.setdefault(class_key(sample.entry.label), str(sample.entry.label))
    codes = {key: code for code, key in enumerate(spellings)}
    true, predicted = (np.array([codes[class_key(row[c])] for row in rows]) for c in (f"{target}_reference", target))
    ordered = card.ordered and len(codes) == len(card.classes)
    confidence = column(f"{target}_confidence")
    return Classes(
        target, true, predicted, groups, names, rows, picture, tuple(spellings.values()), ordered, confidence
    )
