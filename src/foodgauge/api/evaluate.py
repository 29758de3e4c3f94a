"""`evaluate`: a model's errors on a sheet of known values."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foodgauge.api.predict import Model, load
from foodgauge.batch.jobs import Batch, Sources, paths_among
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.specimens import with_views
from foodgauge.batch.table import prediction_plan
from foodgauge.batch.work_folder import work_folder
from foodgauge.core import flags
from foodgauge.core.errors import InputError, counted, listing
from foodgauge.core.settings import options_from
from foodgauge.core.types import PathLike, Progress, no_progress
from foodgauge.files import tables
from foodgauge.files.names import folded, joined, key, words_of
from foodgauge.files.outputs import claim
from foodgauge.labels.groups import group_names, label_in
from foodgauge.labels.outliers import check_values
from foodgauge.learn.examples import linked_groups
from foodgauge.model.card import Card
from foodgauge.report.classes import Classes
from foodgauge.report.evaluation import Comparison, against_table, evaluation_page, evaluation_sentence, parts_table
from foodgauge.report.numbers import Numbers
from foodgauge.report.results import Figures, Results
from foodgauge.stats.panel import Panel
from foodgauge.training.results import results_of
from foodgauge.training.samples import LabelledItems, Sample, gather, order_warning
from foodgauge.training.trays import check_totals, trays_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    model: Model
    unmeasured: int
    """Rows with a value that got no prediction. They are in none of the figures."""
    flagged: dict[str, int]
    panel: Panel | None
    notes: list[str]
    assumptions: list[str]
    results: Results = field(repr=False)
    parts: dict[str, Results] = field(repr=False)
    comparison: Comparison | None = field(repr=False)

    @property
    def figures(self) -> Figures:
        return self.results.figures

    @property
    def by(self) -> dict[str, Figures]:
        return {name: part.figures for name, part in self.parts.items()}

    @property
    def against(self) -> Figures | None:
        """The older model's figures, on the rows that both predicted."""
        return self.comparison.old.figures if self.comparison else None

    @property
    def summary(self) -> str:
        return evaluation_sentence(self.results, self.unmeasured, self.comparison)

    @property
    def predictions(self) -> pd.DataFrame:
        return pd.DataFrame(self.results.rows)

    def tables(self) -> list[list[Sequence[str]]]:
        """The figures as rows of text."""
        figures: list[Sequence[str]] = [row[:2] for row in self.results.figure_rows()]
        figures += [(f"Flagged {word}", str(count)) for word, count in self.flagged.items()]
        more = self.results.details() + ([parts_table(self.parts)] if self.parts else [])
        more += [against_table(self.model.card, self.comparison)] if self.comparison else []
        return [figures, *([table.header, *table.rows] for table in more)]

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        card, results, other = self.model.card, self.results, self.comparison
        data = {"model_id": card.model_id, "target": card.target, "task": card.task, **asdict(self.figures)}
        data |= {"unmeasured": self.unmeasured, "flagged": self.flagged, "notes": self.notes}
        data |= {"assumptions": self.assumptions}
        data |= {"grades": asdict(results.graded.figures)} if isinstance(results, Numbers) and results.graded else {}
        data |= {"panel": asdict(self.panel)} if self.panel else {}
        data |= {"by": {name: asdict(figures) for name, figures in self.by.items()}} if self.parts else {}
        if other:
            gap = other.new.gap_to(other.old)
            both = {"old": asdict(other.old.figures), "new": asdict(other.new.figures), "gap": gap and asdict(gap)}
            data["against"] = {"model_id": other.model_id, **both}
        return tables.without_nan(data)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the evaluation.

        Parameters
        ----------
        path
            The report (.html), or the table of predictions (.csv, .xlsx).
        overwrite
            As in `train`.
        """
        content = self.model.card, self.results, self.summary, self.parts, self.comparison, self.panel, self.notes
        claim(path, "evaluate", [".html", *tables.SUFFIXES], (), overwrite)
        tables.write_result(Path(path), self.results.rows, lambda: evaluation_page(*content, self.assumptions))


def evaluate(
    model: Model | PathLike,
    sheets: Sources,
    output: PathLike | None = None,
    *,
    by: str | Sequence[str] | None = None,
    views: str | None = None,
    total: bool = False,
    against: Model | PathLike | None = None,
    judges: str | Sequence[str] | None = None,
    mm_per_px: float | str | None = None,
    dpi: float | str | None = None,
    marker_mm: float | None = None,
    coin_mm: float | None = None,
    overlays: PathLike | None = None,
    image_column: str | None = None,
    tab: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    corrections: PathLike | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Test a model on a new sheet of known values.

    Parameters
    ----------
    model
        A model file (.onnx) from `foodgauge train`. In Python, it may also be a loaded model.
    output
        A report (.html), or the predictions (.csv, .xlsx).
    by
        Also give the results for each value of this column, such as each variety.
    against
        Compare the model with this other model.
    sheets, views, total, judges
        As in `train`.
    mm_per_px, dpi, marker_mm, coin_mm, overlays, image_column, tab, workers, scheduler, progress
        As in `measure`.
    corrections
        For an app: a recipe file whose corrected photos are taken as corrected. The model's own recipe finds the rest.
    overwrite
        As in `train`.

    Returns
    -------
    Evaluation
        The `figures`, those `by` each value, and the `predictions`.

    Examples
    --------
    >>> sorted(evaluate("radish.onnx", "weights.csv", by="lot").by)
    ['A', 'B']
    """
    options, by = options_from(BatchOptions, locals()), joined(by)
    claim(output, "evaluate", [".html", *tables.SUFFIXES], paths_among(sheets), overwrite)
    model, older = load(model), load(against) if against else None
    card = model.card
    if older and (key(older.card.target), older.card.task) != (key(card.target), card.task):
        raise InputError(
            f"--against: that model predicts {older.card.target} as a {older.card.task}, not {card.target} as a"
            f" {card.task}. Give one that does."
        )

    with work_folder(output) as work:
        options = replace(options, work=work, recipe=None if corrections is None else Path(corrections))
        batch, labelled = _predicted(model, sheets, options, by, words_of(judges))
        theirs = _predicted(older, sheets, replace(options, overlays=None), None, batch.judges)[1] if older else None
    samples = labelled.samples
    results = _results(card, samples)
    flagged = Counter(word for sample in samples for word in flags.words_in(sample.flags))
    notes = [*_overlap(samples, "the model"), *order_warning(samples, card.target), *labelled.notes(card.target)]
    if card.task == "number" and not card.score_range:
        # What the model predicts stands in for the size, and a value that it does not come near is named.
        notes += check_values(
            card.target, results.measured, [sample.entry.place for sample in samples], results.predicted[:, None]
        )
    if isinstance(results, Classes) and (unknown := results.classes[len(card.classes) :]):
        notes.append(f"The model has no class {listing(unknown)}, so those rows count as mistakes.")

    names = [label_in(sample.entry.values, by) for sample in samples] if by else []
    spellings, keys = {folded(name): name for name in reversed(names)}, np.array([folded(name) for name in names])
    parts = {spellings[name] or "(blank)": results.among(keys == name) for name in dict.fromkeys(keys.tolist())}
    comparison = None
    if older and theirs:
        comparison = _compare(card, samples, older.card, theirs.samples)
        notes += _overlap(theirs.samples, "the older model")
    for text in notes:
        log.warning("%s", text)
    evaluation = Evaluation(
        model, len(labelled.left_out), dict(flagged), batch.panel, notes, batch.assumptions, results, parts, comparison
    )
    if output is not None:
        evaluation.save(output, overwrite=overwrite)
    return evaluation


def _predicted(
    model: Model, sheets: Sources, options: BatchOptions, by: str | None, judges: tuple[str, ...]
) -> tuple[Batch, LabelledItems]:
    target = model.card.target
    batch, plan = prediction_plan(model.file, sheets, options, labelled=True, texts=(by,) if by else (), judges=judges)
    if options.total:
        check_totals(batch)
    plan = replace(plan, is_total=True) if options.total else with_views(batch, plan, options.views, {})
    labelled = gather(batch, plan, options)
    if options.total:
        labelled.samples = [tray.summed(model.card) for tray in trays_of(batch, labelled)]
    labelled.keep(
        lambda sample: sample.record.values.get(model.card.output_columns[0]) is not None, "an input is empty."
    )
    if not labelled.samples:
        raise InputError(f"No row has both a {target} and a prediction. {' '.join(labelled.notes(target))}")
    return batch, labelled


def _results(card: Card, samples: Sequence[Sample]) -> Results:
    specimens = group_names([sample.entry for sample in samples], card.group or "")
    groups = linked_groups([sample.digest for sample in samples], specimens)
    return results_of(card, samples, [sample.record.values for sample in samples], groups)


def _overlap(samples: Sequence[Sample], whose: str) -> list[str]:
    seen = sum("trained_on" in sample.flags for sample in samples)
    warning = (
        f"{seen} of {counted(len(samples), 'row')} were in training {whose} (trained_on), so its errors look too small."
    )
    return [warning] if seen else []


def _compare(card: Card, samples: Sequence[Sample], older: Card, theirs: Sequence[Sample]) -> Comparison:
    """On the rows that both models could predict."""
    known = {(sample.entry.place, sample.entry.number): sample for sample in theirs}
    pairs = [
        (sample, known[place]) for sample in samples if (place := (sample.entry.place, sample.entry.number)) in known
    ]
    if not pairs:
        raise InputError("--against: no row was predicted by both models. Evaluate each alone to see why.")
    new, old = zip(*pairs, strict=True)
    return Comparison(older.model_id, _results(older, old), _results(card, new))
