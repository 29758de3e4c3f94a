"""`study`: the papers' comparisons, on the user's own data. Every figure is for held-out items."""

import itertools
import logging
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from foodgauge.api.executor import mapped
from foodgauge.api.jobs import Sources, paths_among
from foodgauge.api.options import Options, PathLike
from foodgauge.api.preparing import Prepared, prepare
from foodgauge.api.question import Question
from foodgauge.api.work import work_folder
from foodgauge.core.errors import InputError, choices
from foodgauge.core.types import Row
from foodgauge.files import tables
from foodgauge.files.atomic import check_output, write_text
from foodgauge.files.recipes import read_recipe
from foodgauge.learn.examples import Examples
from foodgauge.learn.methods import methods_for
from foodgauge.learn.search import ONE_FIT, Candidate, Search, Trial
from foodgauge.learn.tuning import Tuning, require_torch
from foodgauge.report.classes import Classes
from foodgauge.report.numbers import Numbers
from foodgauge.report.page import Table
from foodgauge.report.results import Results
from foodgauge.report.study import Run, study_page, study_table
from foodgauge.vision.texture import COLUMNS as NINE

log = logging.getLogger(__name__)

_KERNELS = "svm-linear,svm-poly,svm-rbf"
_METHODS = {"methods": "svm,bpnn,gbdt", "features": _KERNELS, "families": _KERNELS}
_NETWORKS = ("tuning", "depth", "backbones")
_PAPERS_FAMILIES = {"darkness": NINE[8:], "co-occurrence": NINE[:4], "run length": NINE[4:8]}


@dataclass(frozen=True)
class Study:
    kind: str
    notes: list[str]
    runs: list[Run] = field(repr=False)

    @property
    def rows(self) -> list[Row]:
        return [run.row for run in self.runs]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each run."""
        return pd.DataFrame(self.rows)

    @property
    def overview(self) -> Table:
        return study_table(self.runs)

    def save(self, path: PathLike) -> None:
        """Write the report (.html), or the table (.csv, .xlsx)."""
        if Path(path).suffix.lower() in tables.SUFFIXES:
            tables.write_table(Path(path), list(self.rows[0]), self.rows)
        else:
            write_text(Path(path), study_page(self.kind, self.runs, self.notes))


def study(
    kind: str,
    sheets: Sources,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    method: str | None = None,
    **options: Any,
) -> Study:
    """Compare `methods`; `features`, alone and added one by one; or `families` of features. For a network: its
    `tuning` of learning rate and dropout, its frozen `depth`, or `backbones`.

    The options are those of `train`. With an `output`, an interrupted study of networks goes on where it stopped.
    """
    if kind not in (*_METHODS, *_NETWORKS):
        raise InputError(f"There is no study '{kind}'. {choices(kind, [*_METHODS, *_NETWORKS])}")
    tuning, rest = Tuning.among(options)
    question, settings = Question.among({"target": target, **rest})
    if question.sound or (method if kind in _NETWORKS else tuning):
        raise InputError(f"The studies {', '.join(_NETWORKS)} take a network's settings, and the others take --method.")
    if output is not None:
        check_output(Path(output), [".html", *tables.SUFFIXES], paths_among(sheets))
    with work_folder(output) as work:
        settings = replace(settings, work=work)
        if kind in _NETWORKS:
            require_torch(f"The study '{kind}'")
            from foodgauge.api.trials import network_runs

            runs, notes = network_runs(kind, sheets, question, settings, tuning)
        else:
            runs, notes = _runs(kind, sheets, question, settings, method or _METHODS[kind])
        for text in notes:
            log.warning("%s", text)
        result = Study(kind, notes, runs)
        if output is not None:
            result.save(output)
    return result


def _runs(kind: str, sheets: Sources, question: Question, options: Options, method: str) -> tuple[list[Run], list[str]]:
    """The first two kinds take the paper's nine features unless told otherwise."""
    methods_for(method, 0)
    is_chosen = question.inputs or options.features or "features" in read_recipe(options.recipe).model_fields_set
    if kind != "families" and not is_chosen:
        options = replace(options, features="texture")
    prepared = prepare(sheets, question, options)
    examples = prepared.examples
    methods = methods_for(method, len(examples.y), bool(examples.classes))
    candidates = [Candidate(name, own, family) for family, own in _sets(kind, prepared).items() for name in methods]
    attempt, runs = partial(_trial, examples, question.seed, question.hidden), list[Run]()
    options.progress("Comparing", 0, len(candidates))
    for trial in mapped(attempt, candidates, len(candidates), 1, options.scheduler):
        own, results = trial.candidate, _blank(prepared).predicting(trial.predicted)
        runs.append(Run(own.family, own.method, results, trial.fit_s, Row(inputs=own.family, method=own.method)))
        options.progress("Comparing", len(runs), len(candidates))
    return runs, prepared.notes


def _trial(examples: Examples, seed: int, hidden: int | None, candidate: Candidate) -> Trial:
    with ONE_FIT, threadpool_limits(1):
        return Search(examples, seed, hidden, lambda: None).trial(candidate)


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
