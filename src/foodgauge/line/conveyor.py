"""What a conveyor does with each frame: find, track, judge, record, and fire the gates."""

from foodgauge.core import flags
from foodgauge.core.clock import now, stamp
from foodgauge.core.errors import InputError, PhotoError
from foodgauge.core.types import Row
from foodgauge.devices.cameras.base import Frame
from foodgauge.files.photos import encode
from foodgauge.line.drift import Drift
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.inspection import UNMEASURED, mass_kg
from foodgauge.line.plant import Plant
from foodgauge.line.repeats import REMEDY, Repeats
from foodgauge.line.replay import Replay
from foodgauge.line.rig import LineRig
from foodgauge.line.tally import Tally
from foodgauge.line.tracking import Tracker
from foodgauge.line.video_out import Shown, VideoOut
from foodgauge.line.views import Crossing, FrameScenes, snapshot
from foodgauge.runs.store import RunWriter
from foodgauge.vision import crop
from foodgauge.vision.calibration.lens import undistorted
from foodgauge.vision.pipeline import Scene

_UNSEEN = Crossing([], 0.0, 0.5, -1)
_HOPELESS_FRAMES = 60
_LINGER_S = 10.0
"""An alarm about passing trouble stands for so long."""


class Conveyor:
    stop_reason, takes_every_frame = "", True

    def __init__(self, rig: LineRig, run: RunWriter, video: VideoOut | None = None) -> None:
        self._video, self._repeats = video, Repeats()
        self._rig, self._run, self._station, self._inspector = rig, run, rig.station, rig.inspector
        self._health, self._sorter, self._is_film = rig.health, rig.sorter, rig.station.count == "crossing"
        calibration = rig.inspector.recipe.calibration
        self.takes_any_size = rig.station.count == "all" and not calibration.mm_per_px
        self.tally, self.plant = Tally(**run.facts.get("tally", {})), Plant(rig, run)
        self.scene: Scene | None = None
        self.geometry: BeltGeometry | None = None
        self.last: Row = {}
        self.seen = 0
        """Frames that showed an item."""
        self._drift = Drift(rig.inspector.trained, rig.health, bool(calibration.marker_mm or calibration.coin_mm))
        self._tracker: Tracker | None = None
        self._refusal = ""
        self._mm_per_px, self._time, self._period = calibration.mm_per_px or 0.0, 0.0, 0.0
        self._arrivals, self._troubles = list[float](), dict[str, float]()
        self._compared: tuple[float, float] | None = None
        self._pictures = run.picture_count
        assert rig.camera is not None
        self._replay, self._number = Replay(run, rig.camera, rig.station.camera.source), -1
        self.is_replaying = self._health.is_muted = self._replay.last >= 0
        if unsent := run.give_up_gates():
            self.tally.gates["unsent"] += unsent
        run.add_fixes(rig.fixes)

    def take(self, frame: Frame, number: int) -> bool:
        """After a resume, frames that were done are only tracked, so that each item is still recorded once."""
        is_old = self.is_replaying = self._health.is_muted = self._replay.is_done(frame, number)
        self._period = min(max(frame.time - self._time, 0), 0.2)
        self._time, self._number = frame.time, number
        if is_old and not self._is_film:
            return False
        self._prepare(frame)
        is_sought = not self._tracker or self._tracker.follow(frame.picture, 1 + frame.dropped)
        found = self._locate(frame) if is_sought else None
        crossings = self._crossings(found, frame) if found else []
        if found:
            self._drift.see_frame(found.scene, self._is_film)
        if self._video:
            self._show(self._video, frame, found)
        if "dark" in self._health.alarms:
            self.lose_sight()
        if is_old:
            for crossing in crossings:
                self._learn_from(crossing)
            return False
        self.tally.frames, self.tally.dropped = self.tally.frames + 1, self.tally.dropped + frame.dropped
        self.tally.unjudged += "recipe" in self._health.alarms
        for crossing in crossings:
            self._record(crossing, frame)
        if self._station.count == "nearest":  # each trigger is an item, though its photo be lost or empty
            for _ in range(min(frame.dropped, 100)):
                self._record(_UNSEEN, frame, "no_photo")
            if not crossings:
                self._record(_UNSEEN, frame, "no_item")
        return bool(self._arrivals)

    def _prepare(self, frame: Frame) -> None:
        if self.geometry is None or self.takes_any_size:
            self.geometry = self._rig.geometry_for(frame.picture)
            self._warn_of_resolution(frame)
        if self._is_film and not self._tracker:
            nearest_mm = min((gate.distance_mm for gate in self._station.gate), default=float("inf"))
            self._tracker = Tracker(self.geometry, 0.5 * nearest_mm / (self._mm_per_px or 1))

    def _locate(self, frame: Frame) -> FrameScenes | None:
        assert self.geometry is not None
        try:
            found = self._rig.scenes_of(frame, self.geometry)
        except PhotoError as error:
            if error.flag == "wrong_size" and not self.scene:
                raise InputError(f"The camera's frame does not fit the recipe: {error}") from None
            self._refusal = f"{' (not_plain)' if error.flag == 'not_plain' else ''}: {error}"
            self._health.set("recipe", f"A frame can't be judged{self._refusal}", is_fault=True)
            if self._number >= _HOPELESS_FRAMES:
                self._require_a_judged_frame()
            return None
        self._health.set("recipe", "")
        self.scene = scene = found.scene
        self._mm_per_px = scene.scale.mm_per_px if scene.scale else self._mm_per_px
        self.seen += bool(scene.items)
        return found

    def _require_a_judged_frame(self) -> None:
        """A count of 0 would look like an empty belt. A live camera goes on, since its view can be put right."""
        if self._refusal and self._is_film and not (self.scene or self._rig.is_live):
            raise InputError(f"The recording is not counted, since its frames can't be judged{self._refusal}")

    def _show(self, video: VideoOut, frame: Frame, found: FrameScenes | None) -> None:
        assert self.geometry is not None
        lens = self._inspector.recipe.calibration.lens
        picture = found.scene.picture if found else frame.picture
        if lens and not found:
            picture = undistorted(picture, lens)
        shown = [Shown(item, (0, 0), index, False) for index, item in enumerate(found.scene.items if found else ())]
        if tracker := self._tracker:
            step, ahead = self.geometry.step, tracker.since_look_px
            tracks = [track for track in tracker.tracks if not track.misses]
            shown = [Shown(t.item, step(t.shift[0] + ahead, t.shift[1]), t.number, t.is_done) for t in tracks]
        video.add(picture, self._number, self.geometry, shown)

    def _warn_of_resolution(self, frame: Frame) -> None:
        size = frame.picture.shape[1], frame.picture.shape[0]
        others = [file.name for file in self._inspector.trained_on_other_size(size)]
        text = "The frames are {}x{}, and {} was trained on another size.".format(*size, " and ".join(others))
        self._health.set_if(bool(others), "frame_size", f"{text} Set the camera back, or train it again.")

    def _crossings(self, found: FrameScenes, frame: Frame) -> list[Crossing]:
        assert self.geometry is not None
        if not (tracker := self._tracker):
            return snapshot(found, self.geometry, self._station.count == "all")
        lost, crossings = tracker.lost, tracker.update(found)
        self.tally.uncertain += 0 if self.is_replaying else tracker.lost - lost
        if self._inspector.finds_by_default and not self._repeats.is_full:
            self._watch_for_a_pattern(tracker, crossings)
        if tracker.is_too_fast:
            self._trouble(
                "tracking",
                "Items move too far between frames to be followed surely, so the count may be wrong. Raise the frame"
                ' rate or slow the belt. For separate photos, give count = "all" under [belt].',
            )
        if tracker.backward_px > 3 * self.geometry.length and tracker.shift_px < 0:
            self._trouble("direction", f'The belt runs against its direction, "{self._station.belt.direction}".')
        if self._sorter.is_waiting and not (tracker.travel.is_measured or self._rig.encoder):
            self._trouble(
                "travel",
                "The belt's travel can't be seen, so gates go by its last speed. Mark the belt, or add an encoder.",
            )
        self._compare_with_encoder(tracker, frame.time)
        return crossings

    def _watch_for_a_pattern(self, tracker: Tracker, crossings: list[Crossing]) -> None:
        for crossing in crossings:
            self._repeats.add(crossing, tracker.offset)
        if crossings and tracker.offset > 2 * tracker.geometry.length:
            text = "The things that are counted are alike and evenly spaced, so they may be the belt's holes or slats."
            self._health.set_if(self._repeats.is_pattern(tracker.offset), "pattern", f"{text} {REMEDY}")

    def _compare_with_encoder(self, tracker: Tracker, time: float) -> None:
        """Over a few lengths of the view, the encoder and the picture must agree on the travel."""
        if not (self._rig.encoder and self._mm_per_px and tracker.travel.by_surface) or self._rig.encoder.problem:
            self._compared = None
            return
        both = tracker.travel.px * self._mm_per_px, self._rig.encoder.travel_mm(time)
        self._compared = self._compared or both
        seen, counted = both[0] - self._compared[0], both[1] - self._compared[1]
        if abs(seen) > 4 * tracker.geometry.length * self._mm_per_px:
            self._compared = both
            text = f"The picture shows {seen:,.0f} mm of travel, and the encoder {counted:,.0f}."
            self._health.set_if(abs(counted / seen - 1) > 0.04, "encoder_scale", f"{text} Check the camera's height.")

    def _travel_mm(self, time: float) -> float:
        if self._rig.encoder:
            return self._rig.encoder.travel_mm(time)
        return self._tracker.travel.px * self._mm_per_px if self._tracker else 0.0

    def _learn_from(self, crossing: Crossing) -> None:
        for view in crossing.views[:1]:
            self._drift.see_item(view)
            self._inspector.remember(view)

    def _record(self, crossing: Crossing, frame: Frame | None, flag: str = "") -> None:
        self._learn_from(crossing)
        other_size = "resolution" if "frame_size" in self._health.alarms else ""
        row = self._inspector.judge(crossing.views, flags.join(flag, self._drift.flags, other_size))
        gate = self._sorter.gate_for(row, crossing.across)
        outcome = "due" if gate else "no_gate" if row["reject"] and self._sorter.gates else None
        name = frame.name if frame and frame.name else self._number + 1
        row |= {"time": stamp(self._time), "frame": name, "gate": outcome}
        number, self.last = self._run.add_record(self._time, row), row
        if self._video:
            self._video.counted(crossing.track, row | {"id": number})
        if gate:
            line_mm = self._travel_mm(self._time) - crossing.beyond_px * self._mm_per_px
            length_px = sum(view.box[1] - view.box[0] for view in crossing.views[:1])
            self._sorter.expect(gate, number, line_mm, length_px * self._mm_per_px)
        elif outcome:
            self._count_gate(outcome)
        self._keep_crop(number, row, crossing)
        tally = self.tally
        tally.items, tally.rejected = tally.items + 1, tally.rejected + int(row["reject"] or 0)
        tally.mass_kg += mass_kg(row, self._inspector.mass)
        tally.uncertain += not crossing.is_sure
        tally.in_clumps += int(row.get("pieces") or 1) - 1
        tally.classes[str(row["class"])] += 1
        self._arrivals.append(frame.arrived if frame else now())

    def _keep_crop(self, number: int, row: Row, crossing: Crossing) -> None:
        """At the frame's own resolution, with room around it and without its neighbours."""
        crops = self._station.crops
        if crops and crossing.views and (crops.keep == "all" or row["reject"] or row["class"] == UNMEASURED):
            scene, item = crossing.views[0].frame.scene, crossing.views[0].item
            picture = encode(crop.cut_out(scene.picture, item, scene.items), ".jpg", 95)
            self._run.add_picture(number, picture, drop_oldest=self._pictures >= crops.most)
            self._pictures = min(self._pictures + 1, crops.most)

    def _trouble(self, name: str, text: str) -> None:
        self._troubles[name] = self._time
        self._health.set(name, text)

    def _count_gate(self, outcome: str) -> None:
        self.tally.gates[outcome] += 1
        if outcome in ("expired", "no_gate"):
            cause = "was too late" if outcome == "expired" else "covers no lane where it lay"
            self._trouble("gate", f"An item was not sorted out, since its gate {cause}.")

    def lose_sight(self, outcome: str = "expired") -> None:
        for crossing in self._tracker.finish() if self._tracker else []:
            if not self.is_replaying:
                self._record(crossing, None)
        self._repeats = Repeats()  # The tracker counts its offset from zero again.
        if not self._rig.encoder:
            self._sorter.abandon(outcome)

    def lost(self, frames: int) -> None:
        self.tally.dropped += 0 if self.is_replaying else frames

    def finish(self, is_at_end: bool) -> None:
        """A recording that is stopped early keeps an item that waits for a whole view, for when it is resumed."""
        if is_at_end:
            self._require_a_judged_frame()
        if is_at_end and self._replay.is_done(None, self._number + 1):
            self.is_replaying = True
        elif is_at_end and self._rig.camera and self._rig.camera.identity:
            self.is_replaying = False
        if is_at_end or self._rig.is_live:
            self.lose_sight("run_ended")
        self._health.is_muted = False
        self._sorter.abandon("run_ended")

    def tick(self) -> bool:
        if self._rig.encoder:
            self._sorter.advance(moment := now() - 0.015, self._travel_mm(moment), 0.035 + self._period)
        elif self._tracker and self._sorter.gates and self._time != self._sorter.time:
            horizon_s = 2 * self._period if self._rig.is_live else self._period
            self._sorter.advance(self._time, self._travel_mm(self._time), horizon_s)
        if not self._health.is_working and self.geometry:
            self._sorter.note_unjudged(0.1 * self.geometry.length * self._mm_per_px)
        return bool(self._arrivals)

    def save(self) -> None:
        for number, outcome in self._sorter.outcomes():
            self._run.amend(number, {"gate": outcome})
            self._count_gate(outcome)
        moment = now() if self._rig.is_live else self._time
        for name in [name for name, time in self._troubles.items() if moment - time > _LINGER_S]:
            del self._troubles[name]
            self._health.set(name, "")
        while self._rig.receiver and self._rig.receiver.fixes:
            self._run.add_fixes([self._rig.receiver.fixes.popleft()])
        self._replay.save()
        self._run.note(tally=self.tally.saved(), acknowledged=self.plant.acknowledged)

    def saved(self) -> None:
        """Only now may the plant learn of the new records."""
        self.plant.publish(self.tally.items)
        for arrived in self._arrivals:
            self.tally.add_latency(now() - arrived)
        self._arrivals.clear()
