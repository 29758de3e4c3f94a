"""The table and the page of a study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from foodgauge.core.types import Row
from foodgauge.files.tables import csv_bytes
from foodgauge.learn.search import Candidate
from foodgauge.report import figures as plots
from foodgauge.report.numbers import Numbers
from foodgauge.report.page import Block, Download, Figure, Figures, Page, Section, Table, Text
from foodgauge.report.results import Results
from foodgauge.stats.confusion import Confusion

_FIGURES = ("accuracy", "accuracy_low", "accuracy_high", "macro_f1", "kappa", "r2", "rmse", "mae", "mape", "max_error")


@dataclass(frozen=True)
class Run:
    candidate: Candidate
    results: Results
    fit_s: float

    @property
    def score(self) -> float:
        """The accuracy, or R²."""
        figures = self.results.figures
        return figures.accuracy if isinstance(figures, Confusion) else figures.r2 or 0.0


def study_row(run: Run) -> Row:
    row: Row = {"inputs": run.candidate.family, "method": run.candidate.method}
    row |= {name: value for name, value in asdict(run.results.figures).items() if name in _FIGURES}
    if isinstance(run.results, Numbers) and run.results.graded:
        row["grade_accuracy"] = run.results.graded.figures.accuracy
    return row | {"fit_s": round(run.fit_s, 4)}


def study_table(runs: Sequence[Run]) -> Table:
    """Every figure of each method, or with several sets of inputs, the first figure by inputs and method."""
    cells = [run.results.cells() for run in runs]
    if len({run.candidate.family for run in runs}) == 1:
        rows = [
            [r.candidate.method, *own.values(), f"{1000 * r.fit_s:,.0f} ms"] for r, own in zip(runs, cells, strict=True)
        ]
        return Table(("Method", *cells[0], "Training time"), rows, range(1, len(rows[0])))
    name, methods = next(iter(cells[0])), list(dict.fromkeys(run.candidate.method for run in runs))
    by_inputs: dict[str, list[str]] = {}
    for run, own in zip(runs, cells, strict=True):
        by_inputs.setdefault(run.candidate.family, []).append(own[name])
    return Table(
        (f"{name} by inputs", *methods), [[f, *own] for f, own in by_inputs.items()], range(1, len(methods) + 1)
    )


def study_page(kind: str, runs: Sequence[Run], notes: Sequence[str]) -> str:
    best, rows = max(runs, key=lambda run: run.score), [study_row(run) for run in runs]
    lead = f"{best.candidate.method} on {best.candidate.family} leads: it {best.results.skill}."
    scores: dict[str, dict[str, float]] = {}
    for run in runs:
        scores.setdefault(run.candidate.method, {})[run.candidate.family] = run.score
    name = next(iter(best.results.cells()))
    method = (
        f"All were tried on the same grouped folds of {best.results.figures.n:,} items, and tuned inside them. The best"
        " of many tries looks better than it is: for a figure to quote, use foodgauge train."
    )
    blocks: list[Block] = [
        Text(method),
        study_table(runs),
        Figures([Figure(kind, f"{name}, out of fold.", plots.dots(scores, name))], wide=True),
        Download(f"{kind}.csv", "Download every figure (CSV)", csv_bytes(list(rows[0]), rows)),
    ]
    return Page(f"Study of {kind} for {best.results.target}", lead, [Section("Side by side", blocks)], notes).html()
