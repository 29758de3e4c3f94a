"""The one loop that feeds a station's work with frames, and writes down what happens."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Protocol

from foodgauge.core.clock import now, stamp
from foodgauge.core.errors import InputError, counted
from foodgauge.devices.cameras.base import Ended, Frame
from foodgauge.model.file import ModelFile
from foodgauge.runs.store import RunWriter
from foodgauge.station.resuming import check_same_station
from foodgauge.station.rig import Rig
from foodgauge.station.windows import attended

log = logging.getLogger(__name__)

_SAVE_S = 0.25


class Process(Protocol):
    takes_any_size: bool
    takes_every_frame: bool
    is_replaying: bool
    """Whether the last frame is one that the run had done before it was resumed."""
    stop_reason: str
    """Set when it is done."""

    def take(self, frame: Frame, number: int) -> bool:
        """Whether that added something to the run that must be committed now."""

    def lose_sight(self) -> None:
        """The next frame will not follow on the last."""

    def lost(self, frames: int) -> None:
        """Frames that came to nothing, beyond those that a frame says were dropped before it."""

    def tick(self) -> bool:
        """Called after each frame, and while there is none. Returns as `take` does."""

    def save(self) -> None:
        """The run is about to be committed."""

    def saved(self) -> None:
        """It has been."""


class Loop:
    def __init__(self, rig: Rig, run: RunWriter, process: Process) -> None:
        self._rig, self._run, self._process = rig, run, process
        self.frames = self.dropped = 0
        """Since this start."""
        self.time, self.reason = now(), ""
        self._span: tuple[float, float, int | None] | None = None
        self._last_drop = self._next_save = -float("inf")

    def run(self, stop: threading.Event, show: Callable[[], None]) -> None:
        """Until the source or the work ends, or `stop` is set."""
        rig, health, process = self._rig, self._rig.health, self._process
        while not (stop.is_set() or process.stop_reason):
            try:
                frame = rig.camera.read() if rig.camera else None
            except Ended as end:
                self._drop(end.args[0])
                process.lost(end.args[0])
                self.reason = "end"
                return
            if not rig.camera:
                stop.wait(0.02)
            self.time = frame.time if frame else rig.now() or self.time
            health.set("camera", rig.camera.problem if rig.camera else "", is_fault=True)
            rig.watch()
            is_urgent = False
            if "camera" in health.alarms or (frame and not self._fits(frame)):
                self._break_off()
                process.lost(1 + frame.dropped if frame else 0)
            elif frame:
                self._drop(frame.dropped)
                is_urgent = process.take(frame, self.frames + self.dropped)
                self.frames += 1
            self._extend_span(bool(frame))
            is_urgent |= process.tick()
            health.feed()
            if is_urgent or now() >= self._next_save:
                self.save()
                show()
        self.reason = process.stop_reason or "stopped"

    @contextmanager
    def ending(self) -> Iterator[None]:
        """However the block ends, the devices are left safe first, and then the run is told."""
        try:
            with self._rig:
                yield
        except BaseException as error:
            self.reason, self._rig.health.is_muted = "error", False
            self._rig.health.event("stop", self.reason, f"{type(error).__name__}: {error}")
            with suppress(InputError):  # the error may be that of the run's own disk
                self._run.note(stop_reason=self.reason)
                self.save()
            raise
        self._rig.health.event("stop", self.reason, "")
        self._run.note(stop_reason=self.reason)
        self.save()

    def save(self) -> None:
        self._rig.health.write(self._run, self.time)
        self._write_span()
        self._process.save()
        self._run.commit()
        self._process.saved()
        self._next_save = now() + _SAVE_S

    def _fits(self, frame: Frame) -> bool:
        """Sizes in pixels, and the scale, hold for the first frame's size alone."""
        size = list(frame.picture.shape[1::-1])
        if "frame_px" not in self._run.facts:
            self._run.note(frame_px=size)
        first = self._run.facts["frame_px"]
        text = "The frames are now {}x{}, but the calibration is for {}x{}, so they are not judged.".format(
            *size, *first
        )
        is_other = size != first and not self._process.takes_any_size
        self._rig.health.set_if(is_other, "resolution", f"{text} Set the camera back.", is_fault=True)
        return not is_other

    def _drop(self, count: int) -> None:
        self.dropped += count
        if count and self._process.takes_every_frame:
            if self.time - self._last_drop > 10:
                text = f"Lost {counted(count, 'frame')}; {self.dropped:,} since the start."
                self._rig.health.event("note", "dropped", text)
            self._last_drop = self.time

    def _break_off(self) -> None:
        if self._span:
            self._process.lose_sight()

    def _extend_span(self, has_frame: bool) -> None:
        is_blind = self._rig.health.alarms.keys() & {"camera", "resolution", "dark"}
        if self._process.is_replaying:  # that time has been counted, and the next span follows on from it
            self._write_span()
            self._span = None if is_blind else (self.time, self.time, None)
        elif is_blind:
            self._write_span()
            self._span = None
        elif self._span:
            self._span = min(self._span[0], self.time), max(self._span[1], self.time), self._span[2]
        elif has_frame or self._rig.now():
            self._span = self.time, self.time, None

    def _write_span(self) -> None:
        if self._span and (self._span[1] > self._span[0] or not self._process.is_replaying):
            self._span = *self._span[:2], self._run.add_span(*self._span)


@contextmanager
def recording(
    run: RunWriter, rig: Rig, models: Sequence[ModelFile], facts: Mapping[str, object]
) -> Iterator[RunWriter]:
    """The run, with the station as it is started. A new one that is refused before its first record leaves no file."""
    with run:
        check_same_station(run, rig.station, [model.card.model_id for model in models])
        rig.check_resumable(run)
        if run.shortfall:
            log.warning("%s", run.shortfall)
        for name, value in facts.items():
            if name in ("columns", "classes") and isinstance(value, list):
                value = list(dict.fromkeys([*run.facts.get(name, []), *value]))
            run.note(**{name: value})
        kept = {"model_id", "target", "validation", "note"}
        cards = [model.card.model_dump(mode="json", include=kept) for model in models]
        start = {"time": stamp(now()), "station": rig.station.settings(), "devices": rig.found, "models": cards}
        start |= {"taught": rig.station.taught}
        before = {name: run.facts.get(name) for name in ("starts", "stop_reason")}
        run.note(starts=[*run.facts.get("starts", []), start], stop_reason=None)
        run.add_event(now(), "start", "new" if run.is_new else "resumed", "")
        run.commit()
        run.start_checkpoints()
        try:
            yield run
        except InputError as error:
            if run.is_new and not run.count and not run.value("SELECT count(*) FROM readings"):
                run.close()
                run.path.unlink()
            elif run.facts["stop_reason"] is None:  # it never got going again
                with suppress(InputError):
                    run.note(**before)
                    run.add_event(now(), "stop", "refused", str(error))
                    run.commit()
            raise


@contextmanager
def stopping_on_signals(stop: threading.Event, also: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Ctrl-C, a closed terminal, a log-off, sleep or a shutdown ends the run in good order."""

    def handle(*_: object) -> None:
        also()
        stop.set()

    names = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    heeded = [name for name in names if signal.getsignal(name) != signal.SIG_IGN or name == signal.SIGINT]
    is_main = threading.current_thread() is threading.main_thread()
    before = {name: signal.signal(name, handle) for name in heeded if is_main}
    try:
        with attended(handle):
            yield
    finally:
        for name, handler in before.items():
            signal.signal(name, handler)
