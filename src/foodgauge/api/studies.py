"""`study`: the grading paper's comparisons, on the user's own data. Every figure is out of fold."""

import itertools
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from foodgauge.api.jobs import Sources, paths_among
from foodgauge.api.options import PathLike
from foodgauge.api.preparing import Prepared, Question, prepare
from foodgauge.api.targets import words_of
from foodgauge.core.errors import InputError, choices
from foodgauge.core.types import Row
from foodgauge.files import tables
from foodgauge.files.atomic import check_output, write_bytes
from foodgauge.files.recipes import read_recipe
from foodgauge.learn.methods import methods_for
from foodgauge.learn.search import Candidate, Search
from foodgauge.report.classes import Classes
from foodgauge.report.numbers import Numbers
from foodgauge.report.page import Table
from foodgauge.report.results import Results
from foodgauge.report.study import Run, study_page, study_row, study_table
from foodgauge.vision.texture import COLUMNS as NINE

log = logging.getLogger(__name__)

_KERNELS = "svm-linear,svm-poly,svm-rbf"
_METHODS = {"methods": "svm,bpnn,gbdt", "features": _KERNELS, "families": _KERNELS}
_PAPERS_FAMILIES = {"darkness": NINE[8:], "co-occurrence": NINE[:4], "run length": NINE[4:8]}


@dataclass(frozen=True)
class Study:
    kind: str
    notes: list[str]
    runs: list[Run] = field(repr=False)

    @property
    def rows(self) -> list[Row]:
        return [study_row(run) for run in self.runs]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each set of inputs and method."""
        return pd.DataFrame(self.rows)

    @property
    def overview(self) -> Table:
        return study_table(self.runs)

    def save(self, path: PathLike) -> None:
        """Write the report (.html), or the table (.csv, .xlsx)."""
        if Path(path).suffix.lower() in tables.SUFFIXES:
            tables.write_table(Path(path), list(self.rows[0]), self.rows)
        else:
            write_bytes(Path(path), study_page(self.kind, self.runs, self.notes).encode("utf-8", "replace"))


def study(
    kind: str,
    sheets: Sources,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    method: str | None = None,
    **options: Any,
) -> Study:
    """Compare on shared folds: `methods`; `features`, alone and added one by one; or `families` of features.

    The options are those of `train`. The first two take the paper's nine features unless told otherwise.
    """
    if kind not in _METHODS:
        raise InputError(f"There is no study '{kind}'. {choices(kind, _METHODS)}")
    question, settings = Question.among({"target": target, **options})
    method = method or _METHODS[kind]
    methods_for(method, 0)
    if output is not None:
        check_output(Path(output), [".html", *tables.SUFFIXES], paths_among(sheets))
    is_chosen = (
        words_of(question.inputs) or settings.features or "features" in read_recipe(settings.recipe).model_fields_set
    )
    if kind != "families" and not is_chosen:
        settings = replace(settings, features="texture")
    prepared = prepare(sheets, question, settings)
    examples = prepared.examples
    methods = methods_for(method, len(examples.y), bool(examples.classes))
    candidates = [Candidate(name, own, family) for family, own in _sets(kind, prepared).items() for name in methods]

    runs = []
    with threadpool_limits(1):
        search = Search(examples, question.seed, question.hidden, lambda: None)
        for done, candidate in enumerate(candidates):
            settings.progress("Comparing", done, len(candidates))
            trial = search.trial(candidate)
            runs.append(Run(candidate, _blank(prepared).predicting(trial.predicted), trial.fit_s))
    for text in prepared.notes:
        log.warning("%s", text)
    result = Study(kind, prepared.notes, runs)
    if output is not None:
        result.save(output)
    return result


def _sets(kind: str, prepared: Prepared) -> dict[str, tuple[str, ...]]:
    name, every = max(prepared.families.items(), key=lambda pair: len(pair[1]))
    if kind == "methods":
        return {name: every}
    if kind == "features":
        growing = list(itertools.accumulate((column,) for column in every))[1:]
        return {column: (column,) for column in every} | {" + ".join(own): own for own in growing}
    papers = {name: own for name, own in _PAPERS_FAMILIES.items() if set(own) <= set(every)}
    return papers | prepared.families


def _blank(prepared: Prepared) -> Results:
    """Results that lack only their predictions."""
    examples, names = prepared.examples, [sample.name for sample in prepared.samples]
    common = prepared.target, examples.y, examples.y, examples.groups, names, [Row()] * len(names), lambda _: None
    if examples.classes:
        return Classes(*common, examples.classes, examples.ordered)
    return Numbers(*common, None, prepared.bands)
