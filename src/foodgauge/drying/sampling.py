"""What a dryer does at each sample: weigh, look, work out the moisture, and decide whether to stop."""

import statistics
from collections import deque
from typing import Any

from foodgauge.core import flags
from foodgauge.core.clock import stamp
from foodgauge.core.errors import DeviceError, InputError
from foodgauge.core.reading import Reading
from foodgauge.core.types import Row
from foodgauge.devices.balances import protocol_named
from foodgauge.devices.cameras.base import Frame
from foodgauge.devices.instruments import Instrument
from foodgauge.drying import camera_model
from foodgauge.drying.forecast import Forecast
from foodgauge.drying.moisture import Basis, wet_basis_pct
from foodgauge.drying.probe import Trip
from foodgauge.drying.rig import DryerRig
from foodgauge.drying.settings import DryerStation
from foodgauge.drying.shrinkage import TRAY, Tray, TrayReading
from foodgauge.files.photos import encode
from foodgauge.runs.store import RunWriter

_WINDOW_S, _FRAME_WAIT_S, _BLIND_SAMPLES, _FIRST_TRIES = 2.0, 5.0, 10, 5
_MISTRUST_S = 120.0
"""A tray that was lifted, or a hand that lay on it, has so long to be back as it was."""
_IN_DOUBT = {"lost", "faint", "grown", "edge", "doubtful", "no_item", "not_plain", "out_of_range"}
_LEFT = ("time_left_min", "time_left_min_low", "time_left_min_high")


def columns_of(station: DryerStation) -> list[str]:
    parts = (
        (True, ("id", "run", "time", "time_min", "flags")),
        (station.thermometer, ("temperature_c", "temperature_quality")),
        (station.power, ("set_c", "power_pct")),
        (station.balance, ("mass_g", "mass_quality", "moisture_db", "moisture_wb_pct", "moisture_ratio", "balance_g")),
        (station.camera, TRAY),
        (station.models, camera_model.COLUMNS),
        (station.stop.target_db, _LEFT),
    )
    return [name for is_there, names in parts if is_there for name in names]


def latest(instrument: Instrument, time: float, window_s: float = _WINDOW_S) -> Reading:
    """The median of the last moments' values, unless the very last reading failed."""
    readings = instrument.since(time - window_s) or [Reading(time, None, "silent")]
    values = [reading.value for reading in readings if reading.value is not None]
    return Reading(time, statistics.median(values) if values else None, readings[-1].quality)


def _is_doubtful(row: Row) -> bool:
    return not _IN_DOUBT.isdisjoint(flags.words_in(row.get("flags")))


class Sampler:
    takes_any_size = takes_every_frame = is_replaying = False

    def __init__(self, rig: DryerRig, run: RunWriter) -> None:
        self._rig, self._run, self._station, self._health = rig, run, rig.station, rig.health
        self.stop_reason, self.sample = "", dict[str, Any]()
        self.look: TrayReading | None = None
        self._start: float | None = None
        self._tray, self._first_g = Tray(rig.recipe, run.facts.get("first_tray")), run.facts.get("first_mass_g") or 0.0
        self._forecast, self._masses = Forecast(), deque[tuple[float, float]]()
        self._elapsed_s, self._due = run.facts.get("elapsed_s", 0.0), rig.now()
        self._confirmed = self._disputed = self._blind = self._tries = 0
        self._keep_every, self._kept = run.facts.get("keep_every", 1), run.picture_count
        self._controlled: Row = {}
        self._mistrusted: float | None = None
        self._camera = camera_model.CameraMoisture(rig.model) if rig.model else None
        self._weighings = deque[tuple[float, float]](maxlen=10)
        """The times and masses of the last good samples before this start."""
        for time, row in run.records():
            self.sample = row
            if row.get("mass_g") is not None:
                self._weighings.append((time, float(row["mass_g"] or 0)))
            if self._camera and (basis := self.basis) and not _is_doubtful(row):
                self._camera.remember(row, basis)
            self._learn(row)

    @property
    def basis(self) -> Basis | None:
        batch = self._station.batch
        initial = self._first_g / batch.dry_mass_g - 1 if batch.dry_mass_g and self._first_g else batch.initial_db
        return Basis(initial, batch.equilibrium_db) if initial else None

    @property
    def _dry_g(self) -> float | None:
        return self._first_g / (1 + basis.initial_db) if (basis := self.basis) else None

    def take(self, frame: Frame, number: int) -> bool:
        return frame.time >= self._due - 1e-3 and self._take_sample(frame.time, frame)

    def tick(self) -> bool:
        """A camera that is late or lost does not hold up the balance."""
        time, controller = self._rig.now(), self._rig.controller
        if controller:
            controller.feed(time)
        if self._rig.weigher:
            self._rig.weigher.check()
        wait_s = min(_FRAME_WAIT_S, self._station.batch.every_s) if self._start is not None else _FRAME_WAIT_S
        is_sampled = time >= self._due - 1e-3 + (wait_s if self._station.camera else 0) and self._take_sample(
            time, None
        )
        if controller and controller.trip:
            self._trip(controller.trip)
        elif self._start is not None and time - self._start >= 60 * self._station.stop.max_min - 1e-3:
            self._stop("time_limit")
        return is_sampled

    def _take_sample(self, time: float, frame: Frame | None) -> bool:
        rig, row = self._rig, dict[str, Any]()
        mass = latest(rig.balance, time, min(_WINDOW_S, max(self._station.batch.every_s, 0.5))) if rig.balance else None
        if rig.thermometer:
            probe = latest(rig.thermometer, time, self._station.power.period_s if self._station.power else 1.0)
            row |= {"temperature_c": probe.value, "temperature_quality": probe.quality}
            self._health.set_if(probe.value is None, "thermometer", f"The thermometer's reading is {probe.quality}.")
        self.look = self._tray.look(frame.picture) if frame else None
        if self._start is None and not self._begin(time, mass):
            return False
        assert self._start is not None
        every_s = self._station.batch.every_s
        self._due += every_s * (1 + (time - self._due + 1e-3) // every_s)
        self._drain()
        row |= {"run": self._run.facts["run_id"], "time": stamp(time), "time_min": round((time - self._start) / 60, 4)}
        row |= {name: self._controlled.get(name) for name in ("set_c", "power_pct")}
        row |= self.look.tray if self.look else {"flags": "no_photo" if self._station.camera else ""}
        row |= self._weighed(mass, row) if mass else {}
        if self._camera:
            read = self._camera.read(row, self.basis, _is_doubtful(row))
            row |= read | {"flags": flags.join(row["flags"], read["flags"])}
            text = f"{self._camera.problem} So the camera can't tell whether the batch is dry. Weigh a sample."
            self._health.set_if(bool(self._camera.problem) and not rig.balance, "end_point", text)
        self._learn(row)
        self._judge(row)
        self.sample = {name: float(f"{cell:.7g}") if isinstance(cell, float) else cell for name, cell in row.items()}
        each: dict[str, Any] = {"each": self.look.slices} if self.look else {}
        number = self._run.add_record(time, self.sample | each)
        if frame:
            self._keep(number, frame)
        return True

    def _begin(self, time: float, mass: Reading | None) -> bool:
        """No power flows before the first mass and the first area are known."""
        batch, problem = self._station.batch, ""
        if mass and mass.value is None:
            problem = f"The balance reads {mass.quality}. Load the tray, and check the balance.{self._advice(mass)}"
        elif mass and self._rig.monitor.is_empty((mass.value or 0) - batch.tare_g, bool(self._first_g)):
            problem = f"The balance reads {mass.value:g} g, which is an empty tray. Load it, and check [batch]."
        if self._station.camera and self._tray.first is None:
            problem = "The camera finds no slices. Load the tray, and look at it with `foodgauge check`."
        if problem:
            self._tries, self._due = self._tries + 1, time + 0.5
            if self._tries >= _FIRST_TRIES:
                raise DeviceError(problem)
            return False
        if mass and mass.value is not None and not self._first_g:
            self._first_g = mass.value - batch.tare_g
        if (basis := self.basis) and basis.initial_db <= (self._station.stop.target_db or basis.equilibrium_db):
            raise InputError(f"By the dry mass, the moisture is {basis.initial_db:.3g} g/g already. Check [batch].")
        if mass and mass.value is not None:
            self._check_same_batch(time, mass.value - batch.tare_g)
            self._rig.monitor.mass.begin(time, mass.value, batch.tare_g, self._dry_g)
        self._run.note(first_mass_g=self._first_g or None, first_tray=self._tray.first, trip=None)
        self._start, self._due = time - self._elapsed_s, time
        self._rig.begin_control(self._elapsed_s)
        return True

    def _advice(self, mass: Reading) -> str:
        balance = self._station.balance
        advice = protocol_named(balance.protocol).advice if balance and balance.port else ""
        return f" {advice}" if advice and mass.quality == "silent" else ""

    def _check_same_batch(self, time: float, net_g: float) -> None:
        """On resuming. Without heat, the batch has dried no faster than it last did, and has gained little."""
        if not self._weighings:
            return
        (first, first_g), (last, last_g) = self._weighings[0], self._weighings[-1]
        rate = max(first_g - last_g, 0) / (last - first) if last > first else 0.002 * last_g
        slack_g = max(0.04 * min(self._dry_g or last_g, self._first_g / 10), self._run.facts.get("floor_g", 0.02))
        step_g = self._run.facts.get("step_g")
        if step_g or not -slack_g <= last_g - net_g <= slack_g + 1.5 * rate * (time - last):
            change = f"stepped by {step_g:+.2f} g" if step_g else f"reads {net_g:.2f} g, and last read {last_g:.2f}"
            basis = f", with dry_mass_g = {self._dry_g:.4g} if no food was lost or added" if self._dry_g else ""
            raise InputError(
                f"The balance {change}, so the moisture of {self._run.path} is no longer known. Zero the balance, put"
                f" the tray back, and begin a new run{basis}."
            )

    def _weighed(self, mass: Reading, seen: Row) -> Row:
        """A mass that drying can't have made gives no progress. `balance_g` keeps what the balance showed."""
        row: Row = {"mass_quality": mass.quality, "mass_g": None, "balance_g": mass.value}
        if mass.value is None:
            self._health.set("balance", f"The balance's reading is {mass.quality}.{self._advice(mass)}")
            return row
        net_g, basis, dry_g = mass.value - self._station.batch.tare_g, self.basis, self._dry_g
        area_ratio = None if _is_doubtful(seen) else float(seen.get("area_ratio") or 0)
        problem = self._rig.monitor.balance_problem(mass.time, net_g, area_ratio)
        if not problem and not 0.9 * (dry_g or 0) - self._rig.monitor.mass.floor_g < net_g < 1.1 * self._first_g:
            problem = f"The balance reads {net_g:.2f} g: less than the dry matter, or much more than at first."
        self._mistrust(mass.time, problem)
        if problem:
            return row | {"mass_quality": "implausible"}
        self._health.set_if(net_g < (dry_g or 0), "moisture", "The mass is below the dry matter. Check [batch].")
        if basis and dry_g and net_g >= dry_g:
            row["moisture_db"] = moisture = net_g / dry_g - 1
            row |= {"moisture_wb_pct": wet_basis_pct(moisture), "moisture_ratio": basis.ratio(moisture)}
        return row | {"mass_g": net_g}

    def _mistrust(self, time: float, problem: str) -> None:
        """A run that stops by the balance can't go on without one that is believed."""
        if problem != self._health.alarms.get("balance", problem):
            self._health.set("balance", "")
        self._health.set("balance", problem)
        self._mistrusted = (self._mistrusted or time) if problem else None
        stop = self._station.stop
        is_needed = self._station.stops_by == "balance" if stop.target_db else bool(stop.constant_mass_g)
        if self._mistrusted and time - self._mistrusted >= _MISTRUST_S and is_needed and self._rig.controller:
            self._rig.controller.halt(Trip("balance", problem))

    def _moisture(self, row: dict[str, Any]) -> float | None:
        """By which the run is stopped. A doubtful picture gives none."""
        if self._station.stops_by == "balance":
            return row.get("moisture_db")
        return None if _is_doubtful(row) else row.get("camera_moisture_db")

    def _learn(self, row: Row) -> None:
        if (moisture := self._moisture(row)) is not None and (basis := self.basis):
            self._forecast.add(float(row["time_min"] or 0), basis.ratio(moisture))

    def _judge(self, row: dict[str, Any]) -> None:
        stop, moisture, basis = self._station.stop, self._moisture(row), self.basis
        if stop.target_db and basis:
            left = self._forecast.minutes_left(row["time_min"], basis.ratio(stop.target_db))
            row |= zip(_LEFT, left or (), strict=False)
            self._confirmed = self._confirmed + 1 if moisture is not None and moisture <= stop.target_db else 0
        self._compare(row, stop.target_db, basis)
        if self._confirmed >= stop.confirm:
            self._stop("moisture")
        if stop.constant_mass_g and row.get("mass_g") is not None and self._is_constant(row["time_min"], row["mass_g"]):
            self._stop("constant_mass")
        is_blind = moisture is None if stop.target_db else bool(stop.constant_mass_g) and row.get("mass_g") is None
        self._blind = self._blind + 1 if is_blind and not self._mistrusted else 0
        if self._blind >= _BLIND_SAMPLES and self._rig.controller:
            source = self._station.stops_by if stop.target_db else "balance"
            text = f"The {source} has given nothing to stop by for {_BLIND_SAMPLES} samples."
            self._rig.controller.halt(Trip("blind", text))

    def _compare(self, row: dict[str, Any], target_db: float | None, basis: Basis | None) -> None:
        """While the balance and the camera disagree, neither can say that the batch is done."""
        problem = self._rig.monitor.disagreement(row, basis.initial_db) if basis and not _is_doubtful(row) else ""
        self._health.set("disagree", problem)
        is_done = problem and target_db and min(row["moisture_db"], row["camera_moisture_db"]) <= target_db
        self._disputed = self._disputed + 1 if is_done else 0
        if problem:
            self._confirmed = 0
        if self._disputed >= self._station.stop.confirm and self._rig.controller:
            self._rig.controller.halt(Trip("disagree", problem))

    def _is_constant(self, minutes: float, mass_g: float) -> bool:
        """A batch that has not begun to dry is not done, nor is one that was drying steadily until it stood still."""
        stop, masses = self._station.stop, self._masses
        masses.append((minutes, mass_g))
        while len(masses) > stop.confirm and minutes - masses[1][0] >= stop.constant_over_min:
            masses.popleft()
        values, limit_g = [grams for _, grams in masses], stop.constant_mass_g or 0
        is_long = len(masses) >= stop.confirm and minutes - masses[0][0] >= stop.constant_over_min
        was_drying = self._rig.monitor.mass.steady_g_per_s * 60 * stop.constant_over_min > 3 * limit_g
        return bool(
            is_long and not was_drying and max(values) - min(values) <= limit_g and self._first_g - mass_g > 3 * limit_g
        )

    def _keep(self, number: int, frame: Frame) -> None:
        """Past the cap, every other frame goes, so those that stay span the whole run."""
        most = self._station.batch.most_frames
        if most and (number - 1) % self._keep_every == 0:
            self._run.add_picture(number, encode(frame.picture, ".jpg", 95))
            self._kept += 1
            if self._kept > most:
                self._keep_every *= 2
                self._kept = self._run.thin_pictures(self._keep_every)

    def _stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        if self._rig.controller:
            self._rig.controller.halt()

    def _trip(self, trip: Trip) -> None:
        self._drain()
        text = f"{trip.text} The heating has ended."
        self._health.set(trip.name, "")
        self._health.set(trip.name, text, is_fault=True)
        celsius = self._controlled.get("temperature_c")
        self._run.note(trip={"name": trip.name, "text": trip.text, "temperature_c": celsius})
        self.stop_reason = "trip"

    def _drain(self) -> None:
        while self._rig.controller and self._rig.controller.log:
            time, self._controlled = self._rig.controller.log.popleft()
            self._run.add_reading(time, {"time_min": round((time - (self._start or time)) / 60, 4), **self._controlled})

    @property
    def now(self) -> Row:
        """The last sample, with the latest temperature, and the power that the output last took."""
        controller = self._rig.controller
        return self.sample | self._controlled | ({"power_pct": round(100 * controller.share, 1)} if controller else {})

    def save(self) -> None:
        self._drain()
        if self._start is not None:
            self._run.note(elapsed_s=self._rig.now() - self._start, keep_every=self._keep_every)
            track = self._rig.monitor.mass
            self._run.note(step_g=track.offset_g if track.has_stepped else None, floor_g=track.floor_g)
        if controller := self._rig.controller:
            self._run.note(power_off=controller.is_off and controller.is_zero)
        if self._rig.simulated:
            dryer = self._rig.simulated.dryer
            self._run.note(simulated={"moisture_db": dryer.moisture_db, "hottest_c": dryer.hottest_c})

    def lose_sight(self) -> None:
        """Each frame is compared with the first, so a gap loses nothing."""

    def lost(self, frames: int) -> None:
        """Only a frame at each sample is needed."""

    def saved(self) -> None:
        """A dryer has no links to tell."""
