"""Settle what the user left open in a recipe, from a look at some of the training photos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from foodgauge.batch.jobs import Batch, Job
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.outcomes import outcomes_of
from foodgauge.batch.process import Outcome, Plan
from foodgauge.core.errors import counted
from foodgauge.core.recipe import Recipe
from foodgauge.core.types import no_progress
from foodgauge.labels.targets import is_amount
from foodgauge.training.by_size import area_tells, colour_adds
from foodgauge.vision.calibration.light import usual_background
from foodgauge.vision.crop import side_px
from foodgauge.vision.features import FAMILIES, reads_surface
from foodgauge.vision.finders import finder_for

_LOOKS, _LOOKS_FOR_GRADES = 40, 120
_FEW_CROPS = 1000
_CORRECTIONS = {"colour_card", "colour_matrix", "background_rgb"}


@dataclass(frozen=True)
class CropSize:
    """The crops that training stores for a network."""

    size_px: int
    is_beside: bool = False
    """Whether the items are measured too."""
    may_double: bool = False
    """Whether large items get twice the side, where there are few enough for the time that this takes."""


@dataclass(frozen=True)
class Framing:
    plan: Plan
    goes_by_size: bool = False
    """Whether size tells so much of the target that the surfaces are not analysed."""
    measured: Sequence[tuple[Job, Outcome]] = ()
    """The photos that the look has measured already as the plan asks."""


def settled(
    batch: Batch,
    plan: Plan,
    options: BatchOptions,
    target: str,
    crops: CropSize | None,
    may_relight: bool,
    may_go_by_size: bool,
) -> Framing:
    """Items or the whole frame, the background that the light is known by, and the resolution of surfaces and crops."""
    recipe = plan.recipe
    unshaped = [family for family in recipe.features if FAMILIES[family].reads != "outline"]
    if not (unshaped or crops) or not batch.has_photos:
        return Framing(plan)
    # Where a photo has one grade and many items, those are the bubbles of a sheet or the grains of a sample.
    is_surface = not is_amount(target) and all(len(job.entries) == 1 for job in batch.jobs)
    may_go_by_size &= "shape" in recipe.features and not recipe.find.parts and not finder_for(recipe).is_surface
    jobs = _spread(batch, _LOOKS_FOR_GRADES if is_surface else _LOOKS)
    quick = _measuring(plan, ["shape", "colour"] if may_go_by_size else ["colour"])
    looks = _looks(jobs, quick, options)
    facts = [outcome.facts for outcome in looks if outcome.facts]
    unclear = sum(not look.facts.has_clear_item or (is_surface and bool(look.problem)) for look in looks if look.facts)
    is_open = (
        bool(unshaped)
        and options.whole_frame is None
        and "whole_frame" not in recipe.model_fields_set
        and recipe.find.model_fields_set <= {"parts"}
    )
    # Where items fill much of the frame, little is lost by taking it whole, and a few doubtful outlines suffice.
    shares = [_largest_px(look) / math.prod(look.facts.size_px) for look in looks if look.facts] or [0]
    if is_open and unclear > max((0.05 if is_surface and median(shares) > 0.1 else 0.4) * len(facts), 1):
        batch.assume(
            f"Of {counted(len(facts), 'photo')} checked, {unclear} show no one clear item on a plain background, so the"
            " whole frame was measured. If that is wrong, look at one with `foodgauge steps`, and give --items."
        )
        recipe, plan = recipe.changed(whole_frame=True), replace(plan, view=None)
        looks = _looks(_spread(batch, _LOOKS), _measuring(replace(plan, recipe=recipe), ["colour"]), options)
    elif may_go_by_size and area_tells(looks, plan.scaled):
        known = {id(job) for job in jobs}
        more = [job for job in _spread(batch, _LOOKS_FOR_GRADES) if id(job) not in known]
        measured = [*zip(jobs, looks, strict=True), *zip(more, _looks(more, quick, options), strict=True)]
        if not colour_adds([look for _, look in measured], plan.scaled):
            batch.assume(
                f"In {counted(len(measured), 'photo')} checked, size told nearly all of {target}, so only shape and"
                " colour were compared. --features all compares texture too."
            )
            return Framing(quick, True, [pair for pair in measured if not pair[0].overlay])
    if finder_for(recipe).is_surface:
        recipe = recipe.changed(features=unshaped or recipe.features)
    elif may_relight and not any(recipe.calibration.model_dump(include=_CORRECTIONS).values()):
        usual = usual_background([look.facts.background_rgb for look in looks if look.facts and not look.problem])
        recipe = recipe.changed(calibration={"background_rgb": usual}) if usual else recipe
    if crops:
        recipe = recipe.changed(crop=_crop(batch, replace(plan, recipe=recipe), looks, crops, is_amount(target)))
    return Framing(replace(plan, recipe=_with_resolution(recipe, looks)))


def _largest_px(outcome: Outcome) -> float:
    return max(float(record.values.get("area_px") or 0) for record in outcome.records)


def _crop(batch: Batch, plan: Plan, looks: list[Outcome], crops: CropSize, shows_size: bool) -> dict[str, float]:
    records = [record for look in looks for record in look.records if record.is_labelled and record.outline is not None]
    typical_px = median([side_px(record.outline) for record in records if record.outline is not None] or [0])
    is_few = sum(len(job.entries) for job in batch.jobs) <= _FEW_CROPS
    size = {"size_px": crops.size_px * (2 if crops.may_double and is_few and typical_px > 1.5 * crops.size_px else 1)}
    # Where the frame cuts a large item, as on a shackle line, the frame holds its parts in place better.
    is_cut = sum(bool(record.sides) for record in records) >= 0.8 * len(records)
    if plan.view and is_cut and typical_px > 0.75 * max(plan.view.size_px) and not plan.recipe.whole_frame:
        return size | {"is_frame": True}
    return size | (_least_side(looks) if shows_size else {})


def _least_side(looks: list[Outcome]) -> dict[str, float]:
    """A crop that holds nearly every item at one scale, so that a network can see their size."""
    records = [record for outcome in looks for record in outcome.records if record.is_labelled]
    sides = [
        (side_px(record.outline), record.values.get("mm_per_px")) for record in records if record.outline is not None
    ]
    if in_mm := [side * float(scale) for side, scale in sides if scale]:
        return {"least_mm": round(1.15 * max(in_mm), 2)}
    return {"least_px": round(1.15 * max(side for side, _ in sides), 1)} if sides else {}


def _spread(batch: Batch, most: int) -> list[Job]:
    """Photos spread evenly over their names, so that the order of a sheet's rows has no part in it."""
    jobs = sorted((job for job in batch.jobs if job.photo is not None), key=lambda job: job.name or "")
    return jobs[:: math.ceil(len(jobs) / most) or 1]


def _measuring(plan: Plan, features: list[str]) -> Plan:
    return replace(plan, recipe=plan.recipe.changed(features=features, crop=None))


def _looks(jobs: list[Job], plan: Plan, options: BatchOptions) -> list[Outcome]:
    undrawn = [replace(job, overlay=None) for job in jobs]
    return list(outcomes_of(undrawn, plan, replace(options, progress=no_progress, work=None)))


def _with_resolution(recipe: Recipe, looks: list[Outcome]) -> Recipe:
    """That of a typical photo, or a coarser one for large items. With a scale it is fixed in millimetres."""
    items = [record.values for outcome in looks for record in outcome.records if record.is_labelled]
    sides = [(math.sqrt(float(item["area_px"] or 0)), item.get("mm_per_px")) for item in items if item.get("area_px")]
    settings = recipe.texture
    if not sides or not reads_surface(recipe) or settings.mm_per_px:
        return recipe
    if scales := [float(scale) * max(1, side / settings.side_px) for side, scale in sides if scale]:
        return recipe.changed(texture={"mm_per_px": float(f"{median(scales):.4g}")})
    if "side_px" in settings.model_fields_set:
        return recipe
    return recipe.changed(texture={"side_px": min(max(round(median(side for side, _ in sides)), 32), settings.side_px)})
