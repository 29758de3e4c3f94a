"""The defects paper's studies: networks of several settings, checked on one hold-out. This loads torch."""

import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np

from foodgauge.api.jobs import Sources
from foodgauge.api.networks import card_for, transfer_of
from foodgauge.api.options import Options
from foodgauge.api.preparing import Prepared, Question, prepare
from foodgauge.api.results import out_of_fold
from foodgauge.api.targets import words_of
from foodgauge.core.errors import InputError
from foodgauge.core.types import Row
from foodgauge.files.atomic import write_bytes
from foodgauge.learn.deep.backbone import Backbone, load_backbone
from foodgauge.learn.deep.cache import name_for
from foodgauge.learn.deep.finetune import Lesson
from foodgauge.learn.deep.transfer import Transfer
from foodgauge.learn.tuning import Check, History, Tuning
from foodgauge.report.study import Run

LEARNING_RATES, DROPOUTS = (0.1, 0.01, 0.001, 0.0001, 0.00001), (0.0, 0.25, 0.5, 0.75)
BACKBONES = "mobilenetv3_large_100.ra_in1k,mobilenetv2_100.ra_in1k,resnet18.a1_in1k,inception_v3.tv_in1k"


def network_runs(
    kind: str, sheets: Sources, question: Question, options: Options, tuning: Tuning | None, work: Path
) -> tuple[list[Run], list[str]]:
    """The runs, and notes. A run that an earlier try finished is read from `work`."""
    names = words_of(tuning.backbone if tuning and tuning.backbone != Tuning().backbone else BACKBONES)
    tuning = tuning or Tuning()
    if kind == "backbones" and tuning.weights and len(names) > 1:
        raise InputError("--weights is the file of one backbone. Leave it out, or study that backbone alone.")
    bases = [replace(tuning, backbone=name) for name in names] if kind == "backbones" else [tuning]
    for base in bases:  # a misspelt name shows before the first hour of work
        load_backbone(base).depth(base.frozen)
    prepared = prepare(sheets, question, options, work, tuning.size_px, crops_for="all")

    runs = []
    for base in bases:
        transfer = transfer_of(prepared, load_backbone(base), options)
        settings, lesson = list(_settings(kind, base, transfer.backbone)), None
        for index, (name, series, own) in enumerate(settings, 1):
            path = work / f"{name_for(kind, transfer.name, own)}.run"
            if not path.exists():
                lesson = _lesson_for(own, transfer, lesson)
                write_bytes(
                    path,
                    json.dumps(
                        _tried(kind, prepared, transfer, lesson, f"{name} {series} ({index} of {len(settings)})")
                    ).encode(),
                )
            saved = json.loads(path.read_text())
            check = Check(
                **saved["check"]
                | {"predicted": np.array(saved["check"]["predicted"]), "history": History(**saved["check"]["history"])}
            )
            results = out_of_fold(
                prepared, card_for(prepared, transfer, own, check), check.predicted, rows=transfer.held
            )
            facts: Row = {"backbone": own.backbone, "frozen": transfer.backbone.depth(own.frozen)}
            facts |= {"learning_rate": own.learning_rate, "dropout": own.dropout, "epoch": check.history.best + 1}
            facts |= {"trained_parameters": check.parameters, "loss": check.loss, **saved["costs"]}
            runs.append(Run(name, series, results, check.seconds, facts, check.history))
        if lesson:
            lesson.activations.discard()
    return runs, prepared.notes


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


def _lesson_for(tuning: Tuning, transfer: Transfer, last: Lesson | None) -> Lesson:
    """Settings of one depth share a cache. That of another depth is not needed again."""
    if last and last.tuning.frozen == tuning.frozen:
        return replace(last, tuning=tuning)
    if last:
        last.activations.discard()
    return transfer.lesson(tuning)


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
