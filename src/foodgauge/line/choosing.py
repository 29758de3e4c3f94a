"""With no finder given, choose a way to find the items of a video, and try it on that video before it is trusted."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foodgauge.core.errors import InputError, PhotoError
from foodgauge.core.recipe import Palette
from foodgauge.devices.cameras import stretches
from foodgauge.line.colours import learn_palette, overlooked
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.inspection import Inspector
from foodgauge.line.repeats import REMEDY, Repeats
from foodgauge.line.settings import LineStation
from foodgauge.line.survey import Survey
from foodgauge.line.tracking import Tracker
from foodgauge.line.views import FrameScenes

_MOST_DOUBT = 0.08
"""Of the items that cross the line in the trial, this share may be followed badly."""
_TEACH = (
    "Get a few frames with `foodgauge teach pick`, mark their items, run `foodgauge teach items`, and give its file"
    " with --finder."
)


@dataclass
class CountingTrial:
    """What the tracker made of some stretches of the video."""

    crossed: int = 0
    doubtful: int = 0
    """Items that came and went, vanished before the line, or stayed in a clump."""
    repeats: bool = True
    """Whether a pattern ran through every stretch."""

    @property
    def problem(self) -> str:
        if not self.crossed:
            return "nothing that crosses the line stands out from the belt"
        if self.repeats:
            return "the things that pass are alike and evenly spaced all the time, as a belt's holes or slats are"
        if self.doubtful > _MOST_DOUBT * self.crossed:
            return f"in a trial, {self.doubtful} of about {self.crossed} things could not be told apart or followed"
        return ""


def choose_palette(video: Path, seen: Survey, station: LineStation) -> Palette | None:
    """None where the station's own finder does the job. Raises `InputError` where nothing does."""
    problems = []
    for palette in _candidates(seen, station):
        candidate = station.model_copy(update={"palette": palette}) if palette else station
        inspector = Inspector(candidate)
        try:
            problem = _trial(video, seen, inspector, BeltGeometry(seen.region, station.belt)).problem
        except PhotoError:
            continue
        if not problem and palette:
            problem = overlooked(seen, BeltGeometry(seen.region, station.belt), palette)
        if not problem:
            return palette
        problems.append(problem)
    problem = next(iter(problems), "the belt is not plain, and the items have no colours of their own")
    remedy = REMEDY if "evenly" in problem else _TEACH
    raise InputError(f"{video} is not counted (not_plain): {problem}. {remedy}")


def _candidates(seen: Survey, station: LineStation) -> Iterator[Palette | None]:
    inspector = Inspector(station)
    try:
        for picture in seen.samples[:: len(seen.samples) // 6 + 1]:
            inspector.scene_in(picture)
    except PhotoError as error:
        if error.flag != "not_plain":
            raise InputError(f"The video's frames do not fit the model: {error}") from None
    else:
        yield None
    # Short cells show food that is seldom absent. Long ones hold a whole repeat of a coarse pattern.
    for cells_along in (6, 1):
        if palette := learn_palette(seen, BeltGeometry(seen.region, station.belt), cells_along):
            yield palette


def _trial(video: Path, seen: Survey, inspector: Inspector, geometry: BeltGeometry) -> CountingTrial:
    trial = CountingTrial()
    frames = int(np.clip(5 * geometry.length / seen.px_per_frame, 200, 400))
    for stretch in stretches(video, 2, frames, 1):
        tracker, repeats = Tracker(geometry), Repeats()
        for picture, _ in stretch:
            if not tracker.follow(picture):
                continue
            for crossing in tracker.update(FrameScenes(inspector.scene_in(picture))):
                inspector.remember(crossing.views[0])
                repeats.add(crossing, tracker.offset)
                trial.crossed += 1
                trial.doubtful += max(crossing.views[0].item.pieces - 1, not crossing.is_steady or tracker.is_too_fast)
        trial.doubtful += tracker.lost
        trial.repeats &= repeats.is_pattern(tracker.offset)
    return trial
