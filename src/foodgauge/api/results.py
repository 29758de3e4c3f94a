"""Samples and their predictions, in the form that a report takes."""

from collections.abc import Sequence

import numpy as np

from foodgauge.api.labelled import Sample
from foodgauge.core.types import Array, Row
from foodgauge.model.card import Card
from foodgauge.report.numbers import Results
from foodgauge.stats.agreement import agreement


def results_of(
    card: Card,
    samples: Sequence[Sample],
    predicted: Array,
    interval: tuple[Array, Array],
    groups: Array,
    folds: Array | None = None,
) -> Results:
    measured = np.array([sample.entry.label for sample in samples], float)
    rows = []
    for index, sample in enumerate(samples):
        values = sample.record.values
        row: Row = {"image": values["image"], "number": values["number"]} if sample.job.name else {"row": sample.name}
        outputs = (float(own[index]) for own in (predicted, *interval))
        row.update(zip(card.output_columns, outputs, strict=True))
        row |= {f"{card.target}_reference": sample.entry.label, "flags": sample.flags}
        row |= {} if folds is None else {"fold": int(folds[index]) + 1}
        rows.append(row | {name: cell for name, cell in sample.entry.values.items() if name not in row})
    return Results(
        target=card.target,
        measured=measured,
        predicted=predicted,
        groups=groups,
        figures=agreement(measured, predicted, groups, interval),
        names=[sample.name for sample in samples],
        rows=rows,
        picture=lambda index: samples[index].thumbnail(card.recipe),
    )
