"""The items of a batch that have a label, for `train` and `evaluate`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from foodgauge.batch.jobs import Batch, Job
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.outcomes import jobs_with_outcomes
from foodgauge.batch.process import Outcome, PhotoFacts, Plan, Record, picture_of
from foodgauge.core import flags
from foodgauge.core.assumptions import PhotoAssumptions
from foodgauge.core.errors import PhotoError, counted, listing
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import Array
from foodgauge.files.photos import encode
from foodgauge.files.rows import RowFile
from foodgauge.labels.entries import Entry
from foodgauge.labels.targets import is_amount
from foodgauge.vision.calibration.lens import undistorted
from foodgauge.vision.draw import thumbnail


@dataclass(frozen=True)
class Sample:
    """One labelled item, or one row of a sheet of measurements."""

    job: Job
    entry: Entry
    record: Record
    facts: PhotoFacts | None
    place: int = 0
    """Of its crop, where crops were stored."""
    views: tuple["Sample", ...] = ()
    """Where it stands for a specimen: all the samples that show it, with itself the first."""

    def inputs(self, names: Sequence[str], from_sheet: frozenset[str]) -> list[float | None]:
        return [self.record.input(name, name in from_sheet) for name in names]

    @property
    def photos(self) -> tuple["Sample", ...]:
        return self.views or (self,)

    @property
    def name(self) -> str:
        if not self.job.name:
            return self.entry.place
        return f"{self.job.name} #{self.record.values['number']}" if len(self.job.entries) > 1 else self.job.name

    @property
    def digest(self) -> str | None:
        """The digest of its photo."""
        return self.facts.digest if self.facts else None

    @property
    def flags(self) -> str:
        return str(self.record.values["flags"])

    def thumbnail(self, recipe: Recipe) -> bytes | None:
        """A JPEG of the item, if its photo can still be read."""
        if self.record.outline is None:
            return None
        try:
            picture = picture_of(self.job)
        except PhotoError:
            return None
        picture = undistorted(picture, recipe.calibration.lens) if recipe.calibration.lens else picture
        return encode(thumbnail(picture, self.record.outline), ".jpg", 85)


@dataclass
class LabelledItems:
    samples: list[Sample] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Why each labelled row that could not be measured was not."""
    mismatches: list[str] = field(default_factory=list)
    """The photos whose items don't match the sheet."""
    unlabelled: list[str] = field(default_factory=list)
    photos: list[PhotoFacts] = field(default_factory=list)

    def keep(self, is_usable: Callable[[Sample], bool], cause: str) -> None:
        """Leave out the samples that are not usable. `cause` is given where their flags don't tell why."""
        usable = []
        for sample in self.samples:
            if is_usable(sample):
                usable.append(sample)
            else:
                reason = next((flags.MEANINGS[w] for w in ("no_scale", "too_small") if w in sample.flags), cause)
                self.left_out.append(f"{sample.name}: {reason}")
        self.samples = usable

    def notes(self, target: str) -> list[str]:
        notes = []
        if self.left_out:
            causes = listing(dict.fromkeys(self.left_out), 10, "\n  ")
            notes.append(f"{counted(len(self.left_out), 'row')} could not be measured:\n  {causes}")
        if self.unlabelled:
            rows = listing(dict.fromkeys(self.unlabelled), 5, "; ")
            notes.append(f"Left out, with no {target}: {counted(len(self.unlabelled), 'row')} ({rows}).")
        return notes


def gather(
    batch: Batch,
    plan: Plan,
    options: BatchOptions,
    crops: RowFile | None = None,
    measured: Sequence[tuple[Job, Outcome]] = (),
) -> LabelledItems:
    """Jobs that are `measured` already are not done again."""
    result, assumptions, first = LabelledItems(), PhotoAssumptions(), crops.count if crops else 0
    for job, outcome in _outcomes(batch.jobs, plan, options, measured):
        assumptions.add(job.name, () if job.change else outcome.assumptions)
        if not outcome.records:  # Its items wait for their other views.
            continue
        entries = [record.entry for record in outcome.records if record.entry] if plan.views else job.entries
        labels = sum(entry.label is not None for entry in entries)
        result.unlabelled += [entry.place for entry in entries if entry.label is None]
        result.photos += [outcome.facts] if outcome.facts and labels else []
        if outcome.problem_flag == "count_mismatch" and labels:
            result.mismatches.append(outcome.problem)
        words = flags.words_in(outcome.records[0].values["flags"])
        if outcome.problem or "no_item" in words or "not_plain" in words:
            cause = flags.MEANINGS["not_plain"] if "not_plain" in words else "no item was found."
            result.left_out += [outcome.problem or f"{job.name}: {cause}"] * labels
            continue
        for record in outcome.records:
            if record.is_labelled and record.entry and record.entry.label is not None:
                result.samples.append(Sample(job, record.entry, record, outcome.facts, first + len(result.samples)))
                if crops is not None and record.crop is not None:
                    crops.append(record.crop)
            record.crop = None
    batch.assumptions += assumptions.tell()
    return result


def _outcomes(
    jobs: list[Job], plan: Plan, options: BatchOptions, measured: Sequence[tuple[Job, Outcome]]
) -> Iterable[tuple[Job, Outcome]]:
    known = {id(job) for job, _ in measured}
    fresh = jobs_with_outcomes([job for job in jobs if id(job) not in known], plan, options)
    places = {id(job): place for place, job in enumerate(jobs)} if known else {}
    return sorted([*measured, *fresh], key=lambda pair: places[id(pair[0])]) if known else fresh


def order_warning(samples: Sequence[Sample], target: str) -> list[str]:
    """Warn where a mass does not follow size within photos, as when items were weighed in another order."""
    if not is_amount(target):
        return []
    photos: dict[int, list[Sample]] = {}
    for sample in samples:
        if sample.job.name and isinstance(sample.entry.label, float) and sample.entry.label > 0:
            photos.setdefault(id(sample.job), []).append(sample)
    logs = {
        items[0].job.name: np.log([[float(s.record.values["area_px"] or 1), float(s.entry.label or 1)] for s in items])
        for items in photos.values()
        if len({sample.record.values["number"] for sample in items}) >= 3
    }
    # Items of nearly one size say nothing about their order.
    centred = {name: pairs - pairs.mean(axis=0) for name, pairs in logs.items() if pairs.std(axis=0).min() > 0.06}
    suspect = [name for name, pairs in centred.items() if _correlation(pairs) < 0.6]
    if not suspect:
        return []
    pooled = _correlation(np.concatenate(list(centred.values())))
    return [
        f"Size and {target} disagree within {len(suspect)} of {counted(len(centred), 'photo')} (r = {pooled:.2f} over"
        f" all): {listing(suspect, 5)}. Items are numbered in reading order, along the rows. If they were weighed"
        " down the columns, reorder the sheet; --overlays prints each value on its item."
    ]


def _correlation(pairs: Array) -> float:
    return float(np.corrcoef(pairs.T)[0, 1])
