"""`evaluate`: a model's errors on a sheet of known values."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foodgauge.api.grouping import group_names, photo_names
from foodgauge.api.jobs import Sources, paths_among
from foodgauge.api.labelled import Labelled, Sample, gather, order_warning
from foodgauge.api.options import Options, PathLike
from foodgauge.api.predicting import Model, load
from foodgauge.api.results import results_of
from foodgauge.core.errors import InputError, counted
from foodgauge.core.types import Array
from foodgauge.files import tables
from foodgauge.files.atomic import check_output, write_bytes
from foodgauge.files.sheets import key, text_of
from foodgauge.learn.examples import linked_groups
from foodgauge.report.evaluation import Comparison, against_table, evaluation_page, evaluation_sentence, parts_table
from foodgauge.report.numbers import Results, figure_rows
from foodgauge.stats.agreement import Agreement, agreement, error_gap

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    model: Model
    figures: Agreement
    unmeasured: int
    """Rows with a value that got no prediction. They are in none of the figures."""
    flagged: dict[str, int]
    by: dict[str, Agreement]
    against: Comparison | None
    notes: list[str]
    results: Results = field(repr=False)

    @property
    def summary(self) -> str:
        return evaluation_sentence(self.results, self.unmeasured, self.against)

    @property
    def predictions(self) -> pd.DataFrame:
        return pd.DataFrame(self.results.rows)

    def tables(self) -> list[list[Sequence[str]]]:
        """The figures as rows of text."""
        figures: list[Sequence[str]] = [row[:2] for row in figure_rows(self.figures, self.results.unit)]
        figures += [(f"Flagged {word}", str(count)) for word, count in self.flagged.items()]
        parts = [parts_table(self.by)] if self.by else []
        parts += [against_table(self.model.card, self.against)] if self.against else []
        return [figures, *([table.header, *table.rows] for table in parts)]

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        card = self.model.card
        data = {"model_id": card.model_id, "target": card.target, **asdict(self.figures)}
        data |= {"unmeasured": self.unmeasured, "flagged": self.flagged, "notes": self.notes}
        data |= {"by": {name: asdict(figures) for name, figures in self.by.items()}} if self.by else {}
        data |= {"against": asdict(self.against)} if self.against else {}
        result: dict[str, Any] = _finite(data)
        return result

    def save(self, path: PathLike) -> None:
        """Write the report (.html), or the table of predictions (.csv, .xlsx)."""
        if Path(path).suffix.lower() in tables.SUFFIXES:
            tables.write_table(Path(path), self.results.columns, self.results.rows)
        else:
            page = evaluation_page(self.model.card, self.results, self.summary, self.by, self.against, self.notes)
            write_bytes(Path(path), page.encode("utf-8", "replace"))


def evaluate(
    model: Model | PathLike,
    sheets: Sources,
    output: PathLike | None = None,
    *,
    by: str | None = None,
    against: Model | PathLike | None = None,
    **options: Any,
) -> Evaluation:
    """Compare a model's predictions with a sheet's values: overall, `by` a column, and `against` an older model."""
    settings = Options(**options)
    if output is not None:
        check_output(Path(output), [".html", *tables.SUFFIXES], paths_among(sheets))
    model = model if isinstance(model, Model) else load(model)
    older = against if against is None or isinstance(against, Model) else load(against)
    card = model.card
    if older and key(older.card.target) != key(card.target):
        raise InputError(f"--against: that model predicts {older.card.target}, not {card.target}. Give one that does.")

    labelled = _predicted(model, sheets, settings, by)
    samples = labelled.samples
    predicted, low, high = (_column(samples, name) for name in card.output_columns)
    groups = linked_groups(photo_names(samples), group_names(samples, card.group or ""))
    results = results_of(card, samples, predicted, (low, high), groups)
    flagged = Counter(word for sample in samples for word in sample.flags.split(";") if word)
    notes = [*_overlap(samples, "the model"), *order_warning(samples, card.target), *labelled.notes(card.target)]

    parts = {}
    if by:
        names = np.array([text_of(sample.entry.values.get(by)) for sample in samples])
        spellings = {name.casefold(): name for name in names[::-1].tolist()}
        folded = np.array([name.casefold() for name in names.tolist()])
        for name in dict.fromkeys(folded.tolist()):
            own = folded == name
            figures = agreement(results.measured[own], predicted[own], groups[own], (low[own], high[own]))
            parts[spellings[name] or "(blank)"] = figures
    comparison = None
    if older:
        theirs = _predicted(older, sheets, replace(settings, overlays=None), None).samples
        comparison = _compare(samples, results, older, theirs)
        notes += _overlap(theirs, "the older model")
    for text in notes:
        log.warning("%s", text)
    evaluation = Evaluation(
        model, results.figures, len(labelled.left_out), dict(flagged), parts, comparison, notes, results
    )
    if output is not None:
        evaluation.save(output)
    return evaluation


def _predicted(model: Model, sheets: Sources, options: Options, by: str | None) -> Labelled:
    target = model.card.target
    labelled = gather(*model.prepare(sheets, options, labelled=True, texts=(by,) if by else ()), options)
    labelled.keep(lambda sample: sample.record.values.get(target) is not None, "an input is empty.")
    if not labelled.samples:
        raise InputError(f"No row has both a {target} and a prediction. {' '.join(labelled.notes(target))}")
    return labelled


def _column(samples: Sequence[Sample], name: str) -> Array:
    return np.array([sample.record.values[name] for sample in samples], float)


def _overlap(samples: Sequence[Sample], whose: str) -> list[str]:
    seen = sum("trained_on" in sample.flags for sample in samples)
    warning = (
        f"{seen} of {counted(len(samples), 'row')} were in training {whose} (trained_on), so its errors look too small."
    )
    return [warning] if seen else []


def _compare(samples: Sequence[Sample], results: Results, older: Model, theirs: Sequence[Sample]) -> Comparison:
    """On the rows that both models could predict."""
    known = {(sample.entry.place, sample.entry.number): sample for sample in theirs}
    pairs = [known.get((sample.entry.place, sample.entry.number)) for sample in samples]
    both = np.array([pair is not None for pair in pairs])
    if not both.any():
        raise InputError("--against: no row was predicted by both models. Evaluate each alone to see why.")
    old, low, high = (_column([pair for pair in pairs if pair], name) for name in older.card.output_columns)
    measured, new, groups = results.measured[both], results.predicted[both], results.groups[both]
    return Comparison(
        older.card.model_id,
        agreement(measured, old, groups, (low, high)),
        agreement(measured, new, groups),
        error_gap(measured, new, old, groups),
    )


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {name: _finite(own) for name, own in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
