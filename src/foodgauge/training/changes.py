"""Measure some of the training photos again after small changes of light, sharpness and distance."""

from dataclasses import replace

import numpy as np

from foodgauge.batch.jobs import Batch, Job
from foodgauge.batch.options import BatchOptions
from foodgauge.labels.targets import is_size
from foodgauge.learn.examples import Changed
from foodgauge.learn.folds import fold_numbers
from foodgauge.learn.search import FOLDS
from foodgauge.training.samples import Sample, gather
from foodgauge.training.training_set import TrainingSet
from foodgauge.training.views import pooled
from foodgauge.vision.changes import BLUR, CHANGES, LIGHTS, ZOOM

_MOST_PHOTOS, _FOR_SIZES = 60, 8
"""Light hardly moves an outline, and distance moves all alike, so a few photos show what they do to sizes."""


def with_changes(training_set: TrainingSet, options: BatchOptions) -> TrainingSet:
    """The first fold is changed, since that is a network's hold-out too. An item that a change loses is passed over."""
    examples, samples = training_set.examples, training_set.samples
    folds = fold_numbers(examples.y, examples.groups, FOLDS, rng := np.random.default_rng(training_set.settings.seed))
    jobs, rows = dict[int, Job](), []
    for row in rng.permutation(np.flatnonzero(folds == 0)).tolist():
        theirs = {id(photo.job): photo.job for photo in samples[row].photos if photo.facts}
        if theirs and len(jobs | theirs) <= (_FOR_SIZES if training_set.goes_by_size else _MOST_PHOTOS):
            jobs |= theirs
            rows.append(row)
    batch = Batch([replace(job, change=name, overlay=None) for name in CHANGES for job in jobs.values()])

    def progress(stage: str, done: int, total: int | None) -> None:
        options.progress("Measuring in other light", done, total)

    def place(sample: Sample, change: str) -> tuple[object, ...]:
        return change, sample.entry.place, sample.entry.number

    found = gather(batch, training_set.plan, replace(options, progress=progress, work=None), training_set.crops)
    again = {place(s, s.job.change): s for s in found.samples if None not in training_set.inputs_of(s)}
    changed, sources, names = [], [], []
    for name, row in ((name, row) for name in CHANGES for row in sorted(rows)):
        photos = tuple(again[key] for photo in samples[row].photos if (key := place(photo, name)) in again)
        if len(photos) == len(samples[row].photos):
            changed.append(replace(photos[0], views=photos))
            sources.append(row)
            names.append(name)
    if not set(names) >= set(LIGHTS):
        return training_set
    values = np.array([training_set.inputs_of(photo) for sample in changed for photo in sample.photos], float)
    x = pooled(changed, values, training_set.views)
    learnable = (*LIGHTS, *([] if examples.follows_size or is_size(training_set.target) else [ZOOM]))
    table = Changed(x, np.array(sources), np.array(names), (*learnable, BLUR), learnable)
    return replace(training_set, examples=replace(examples, changed=table), changed=changed)
