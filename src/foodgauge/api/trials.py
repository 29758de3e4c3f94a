"""The defects paper's studies: networks of several settings, checked on one hold-out. This loads torch."""

import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from foodgauge.api.cluster import require_shared
from foodgauge.api.executor import mapped
from foodgauge.api.jobs import Sources
from foodgauge.api.networks import card_for, transfer_of
from foodgauge.api.options import Options
from foodgauge.api.preparing import Prepared, prepare
from foodgauge.api.question import Question
from foodgauge.api.results import out_of_fold
from foodgauge.api.targets import words_of
from foodgauge.core.errors import InputError
from foodgauge.core.types import Row
from foodgauge.files.atomic import write_text
from foodgauge.learn.deep.backbone import Backbone, load_backbone
from foodgauge.learn.deep.cache import name_for
from foodgauge.learn.deep.finetune import Lesson
from foodgauge.learn.deep.transfer import Transfer
from foodgauge.learn.search import ONE_FIT
from foodgauge.learn.tuning import Check, History, Tuning
from foodgauge.report.study import Run

LEARNING_RATES, DROPOUTS = (0.1, 0.01, 0.001, 0.0001, 0.00001), (0.0, 0.25, 0.5, 0.75)
BACKBONES = "mobilenetv3_large_100.ra_in1k,mobilenetv2_100.ra_in1k,resnet18.a1_in1k,inception_v3.tv_in1k"


@dataclass(frozen=True)
class _Setting:
    name: str
    series: str
    tuning: Tuning
    stage: str


@dataclass
class _Bench:
    """Tries one setting after another, here or on a cluster's worker. Settings of one depth share a cache."""

    kind: str
    prepared: Prepared
    options: Options
    crops_bytes: int
    _last: tuple[Transfer, Lesson] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Bench, (self.kind, self.prepared, Options(scheduler=self.options.scheduler), self.crops_bytes)

    def __call__(self, setting: _Setting) -> dict[str, object]:
        assert self.prepared.crops is not None
        if self.options.scheduler:
            require_shared(self.prepared.crops.path, self.crops_bytes)
        own = setting.tuning
        with ONE_FIT:
            transfer, lesson = self._last or (None, None)
            if transfer is None or lesson is None or lesson.tuning.backbone != own.backbone:
                transfer, lesson = transfer_of(self.prepared, load_backbone(own), self.options), None
            lesson = replace(lesson, tuning=own) if lesson and self.kind == "tuning" else transfer.lesson(own)
            self._last = transfer, lesson
            result = _tried(self.kind, self.prepared, transfer, lesson, setting.stage)
        if self.kind != "tuning":
            lesson.activations.discard()
        return result


def network_runs(
    kind: str, sheets: Sources, question: Question, options: Options, tuning: Tuning | None
) -> tuple[list[Run], list[str]]:
    """The runs, and notes. A run that an earlier try finished is read from the work folder."""
    names = words_of(tuning.backbone if tuning and tuning.backbone != Tuning().backbone else BACKBONES)
    tuning = tuning or Tuning()
    if kind == "backbones" and tuning.weights and len(names) > 1:
        raise InputError("--weights is the file of one backbone. Leave it out, or study that backbone alone.")
    tuning = replace(tuning, weights=tuning.weights and Path(tuning.weights).absolute())
    bases = [replace(tuning, backbone=name) for name in names] if kind == "backbones" else [tuning]
    backbones = [load_backbone(base) for base in bases]  # a misspelt name shows before the first hour of work
    for backbone in backbones:
        backbone.depth(tuning.frozen)
    prepared = prepare(sheets, question, options, tuning.size_px, crops_for="all")
    assert prepared.crops is not None

    plan: dict[Path, tuple[_Setting, Transfer]] = {}
    for base, backbone in zip(bases, backbones, strict=True):
        transfer, settings = transfer_of(prepared, backbone, options), list(_settings(kind, base, backbone))
        for index, (name, series, own) in enumerate(settings, 1):
            setting = _Setting(name, series, own, f"{name} {series} ({index} of {len(settings)})")
            plan[transfer.crops.work / f"{name_for(kind, transfer.name, own)}.run"] = setting, transfer

    bench = _Bench(kind, prepared, options, prepared.crops.path.stat().st_size)
    left = [path for path in plan if not path.exists()]
    # The first of a tuning study fills the cache, which the others only read.
    for paths in (left[:1], left[1:]) if kind == "tuning" else (left,):
        results = mapped(bench, (plan[path][0] for path in paths), len(paths), 1, options.scheduler)
        for path, result in zip(paths, results, strict=True):
            write_text(path, json.dumps(result))
            if options.scheduler:
                options.progress("Comparing", left.index(path) + 1, len(left))
    return [_run_of(json.loads(path.read_bytes()), prepared, *own) for path, own in plan.items()], prepared.notes


def _run_of(saved: dict[str, Any], prepared: Prepared, setting: _Setting, transfer: Transfer) -> Run:
    own, fields = setting.tuning, saved["check"]
    check = Check(**fields | {"predicted": np.array(fields["predicted"]), "history": History(**fields["history"])})
    results = out_of_fold(prepared, card_for(prepared, transfer, own, check), check.predicted, rows=transfer.held)
    facts: Row = {"backbone": own.backbone, "frozen": transfer.backbone.depth(own.frozen)}
    facts |= {"learning_rate": own.learning_rate, "dropout": own.dropout, "epoch": check.history.best + 1}
    facts |= {"trained_parameters": check.parameters, "loss": check.loss, **saved["costs"]}
    return Run(setting.name, setting.series, results, check.seconds, facts, check.history)


def _settings(kind: str, base: Tuning, backbone: Backbone) -> Iterator[tuple[str, str, Tuning]]:
    """Each run's name, its series in the plot, and its settings."""
    if kind == "tuning":
        for rate, dropout in product(LEARNING_RATES, DROPOUTS):
            yield f"learning rate {rate:g}", f"dropout {dropout:g}", replace(base, learning_rate=rate, dropout=dropout)
    elif kind == "depth":
        for depth in range(len(backbone.blocks), -1, -1):
            last = f" (to {backbone.blocks[depth - 1].name})" if depth else ""
            yield f"{depth} frozen{last}", "", replace(base, frozen=depth)
    else:
        yield base.backbone, "", base


def _tried(kind: str, prepared: Prepared, transfer: Transfer, lesson: Lesson, stage: str) -> dict[str, object]:
    check, learnt = transfer.tuned(lesson, stage)
    costs: Row = {}
    if kind == "backbones":
        file = transfer.export(learnt, card_for(prepared, transfer, lesson.tuning, check), sample=32)
        crop, times = transfer.crops.take([0]), []
        for _ in range(15):
            start = time.perf_counter()
            file.run(crop)
            times.append(1000 * (time.perf_counter() - start))
        parameters = sum(own.numel() for own in transfer.backbone.part(0, lesson.activations.depth).parameters())
        costs = {
            "parameters": parameters + check.parameters,
            "file_mb": len(file.data) / 1e6,
            "predict_ms": statistics.median(times),
        }
    return {"check": asdict(check) | {"predicted": check.predicted.tolist()}, "costs": costs}
