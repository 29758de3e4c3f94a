"""A project's belts and dryers: their files, the tasks that try them, and the one that runs."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import tomlkit

import foodgauge
from foodgauge.core.clock import now
from foodgauge.core.errors import InputError
from foodgauge.core.types import Array, Progress
from foodgauge.drying.settings import DryerStation
from foodgauge.drying.summary import NOT_OFF
from foodgauge.files.atomic import write_bytes, write_text
from foodgauge.files.photos import encode
from foodgauge.line.from_video import station_from
from foodgauge.line.settings import LineStation
from foodgauge.station.file import is_dryer
from foodgauge.web.forms import ControlError, Form, nested
from foodgauge.web.jobs import BackgroundJob, Channel
from foodgauge.web.projects.project import INCOMING, Project, free_path
from foodgauge.web.work.belt_form import SIDES, SLANT, belt_settings, fill_belt
from foodgauge.web.work.dryer_form import dryer_settings, fill_dryer
from foodgauge.web.work.models import warning_of

_PICTURE_S = 0.5


def read_station(path: Path) -> LineStation | DryerStation:
    return DryerStation.read(path) if is_dryer(path) else LineStation.read(path)


@dataclass(frozen=True)
class StationDraft:
    """A station as its form has it. Its file is written from that whenever it is tried or started."""

    project: Project
    name: str
    """Such as `belt-1`."""

    @classmethod
    def all_of(cls, project: Project) -> list["StationDraft"]:
        return [cls(project, name) for name in sorted(project.notes.about("station"))]

    @classmethod
    def create(cls, project: Project, kind: str) -> "StationDraft":
        with project.lock:
            number = next(n for n in range(1, 10**6) if not project.notes[f"station {kind}-{n}"])
            project.notes.update(f"station {kind}-{number}", {"name": f"{kind.capitalize()} {number}"})
        return cls(project, f"{kind}-{number}")

    @property
    def is_belt(self) -> bool:
        return self.name.startswith("belt")

    @property
    def saved(self) -> dict[str, Any]:
        if not (saved := self.project.notes[f"station {self.name}"]):
            raise InputError("There is no such station. Choose one under Stations.")
        return saved

    @property
    def found(self) -> dict[str, Any]:
        """The `source` whose picture is kept, its `size`, and for a video any `palette`."""
        return self.project.notes[f"found {self.name}"]

    @property
    def picture(self) -> Path:
        return self.project.folder / "stations" / f"{self.name}.jpg"

    @property
    def form(self) -> Form:
        form = Form(self.saved)
        if self.is_belt:
            fill_belt(self.project, form)
        else:
            fill_dryer(self.project, form)
        return form

    def save(self, sent: Mapping[str, Any]) -> None:
        """A password is kept apart from the project."""
        values = self.saved | {**sent}
        password = values.pop("mqtt.password", "")
        for name in (name for name in sent if name.endswith((".broker", ".modbus")) and "@" in str(sent[name])):
            raise ControlError("Type only the address, with no user or password.", name)
        self.project.notes.update(f"station {self.name}", {name: values[name] for name in sent if name in values})
        if password and self.is_belt:
            broker, user = (self.form.values.get(f"mqtt.{key}") or "" for key in ("broker", "username"))
            self.project.equipment.keep_password(broker, user, str(password))

    def camera(self, adjusted: Mapping[str, Any]) -> dict[str, Any]:
        """Its camera, untriggered. The form's settings go before those that were `adjusted` in the viewfinder."""
        values = {name: value for name, value in self.form.values.items() if value not in (None, "")}
        keys = nested({name: values[name] for name in values if re.match(r"camera\.(?!trigger)", name)})["camera"]
        return _with_adjusted(keys, adjusted)

    def keep_picture(self, source: str, picture: Array) -> None:
        """A region that was dragged on a picture of another size is dropped."""
        size, found = list(picture.shape[1::-1]), self.found
        write_bytes(self.picture, encode(picture, ".jpg"))
        if found.get("size", size) != size:
            self.project.notes.update(f"station {self.name}", {f"region.{side}": None for side in SIDES})
        kept = found if (found.get("source"), found.get("size")) == (source, size) else {}
        self.project.notes.replace({f"found {self.name}": kept | {"source": source, "size": size, "taken": now()}})

    def take_survey(self, result: dict[str, Any]) -> None:
        self.project.notes.update(f"found {self.name}", {"palette": result["palette"]})
        region = {f"region.{side}": str(pixels) for side, pixels in zip(SIDES, result["region"], strict=True)}
        way = result["direction"]
        direction = (
            {"belt.direction": way} if isinstance(way, str) else {"belt.direction": SLANT, "degrees": f"{way:g}"}
        )
        self.project.notes.update(f"station {self.name}", region | direction)

    def write(self, camera: dict[str, Any]) -> Path:
        """`camera` is what was set for a camera while photos were taken with it."""
        project, form = self.project, self.form
        settings = belt_settings(project, form, self.found) if self.is_belt else dryer_settings(project, form)
        path = self.picture.with_suffix(".toml")
        if "camera" in settings:
            settings["camera"] = _with_adjusted(settings["camera"], camera)
        if form.values.get("camera.source") == INCOMING:
            (project.folder / INCOMING).mkdir(exist_ok=True)
        write_text(path, "# The app writes this file anew at each start.\n" + tomlkit.dumps(settings))
        try:
            read_station(path)
        except InputError as error:
            path.unlink()
            raise InputError(str(error).removeprefix(f"{path}: ")) from None
        return path

    def remove(self) -> None:
        self.project.notes.replace({f"{kind} {self.name}": {} for kind in ("station", "found")})
        for path in (self.picture, self.picture.with_suffix(".toml")):
            path.unlink(missing_ok=True)


def _with_adjusted(camera: dict[str, Any], adjusted: Mapping[str, Any]) -> dict[str, Any]:
    return {**adjusted} | camera if camera["source"] == adjusted.get("source") != "simulated" else camera


def find_belt(progress: Progress, video: str, finder: str) -> dict[str, Any]:
    progress("Finding the belt in the video", 0, None)
    found = station_from(Path(video), {"finder": Path(finder)} if finder else {}, [], None)
    palette = found.station.palette and found.station.palette.model_dump(mode="json")
    facts = {"direction": found.seen.direction, "region": found.seen.region, "palette": palette}
    return facts | {"say": " ".join(found.assumptions)}


def try_devices(progress: Progress, file: Path, picture: Path) -> dict[str, Any]:
    progress("Trying the devices", 0, None)
    picture.unlink(missing_ok=True)
    check = foodgauge.check(file, picture)
    found = "".join(f"\n{name}: {text}" for name, text in check.found.items())
    if check.failed:
        raise InputError("\n".join(check.failed.values()) + found)
    return {"say": f"Every device answers.{found}", "picture": f"exports/{picture.name}" if picture.exists() else None}


def run_station(
    channel: Channel, stop: threading.Event, file: Path, run: Path, options: dict[str, Any]
) -> dict[str, Any]:
    due = 0.0

    def show(status: Any) -> None:
        nonlocal due
        channel.tell(status={name: value for name, value in vars(status).items() if name != "draw"})
        if channel.is_watched and now() >= due and (picture := status.draw()) is not None:
            due = now() + _PICTURE_S
            channel.tell(picture=encode(picture, ".jpg", 80), picture_time=due)

    summary = (foodgauge.dry if is_dryer(file) else foodgauge.run_line)(file, run, stop=stop, show=show, **options)
    return {"sentence": summary.sentence, **summary.to_dict()}


class LiveStation:
    """The station that runs, or that ran last. Before any start, it is the one that the app was started with."""

    def __init__(self, file: Path) -> None:
        self.file, self.settings = file.resolve(), read_station(file)
        self.job: BackgroundJob | None = None
        self.project: Project | None = None
        self.run_name, self.labels, self.is_acknowledged = "", dict[str, str](), False
        self.warning = " ".join(filter(None, (warning_of(path) for path in self.settings.models if path.is_file())))

    @property
    def is_running(self) -> bool:
        return bool(self.job and self.job.is_running)

    def start(self, project: Project, resumed: str | None) -> None:
        """A video is also written with its outlines and its count, by which to check the run."""
        new = free_path(project.folder / "runs" / f"{datetime.now():%Y-%m-%d %H.%M.%S}.sqlite")
        path, camera = project.path(resumed, "runs") if resumed else new, self.settings.camera
        options: dict[str, Any] = {"resume": bool(resumed)}
        if isinstance(self.settings, LineStation) and camera and not resumed and Path(camera.source).is_file():
            options["video_out"] = project.folder / "exports" / f"{path.stem}.mp4"
        self.project, self.run_name = project, path.name
        self.job = BackgroundJob(run_station, self.file, path, options)

    def state(self) -> dict[str, Any]:
        """What `/api/station` answers."""
        is_running, state = self.is_running, self.job.state if self.job else {}
        doing = "running" if "status" in state else "starting"
        doing = "stopped" if not is_running else "stopping" if self.job and self.job.is_stopping else doing
        facts = {"name": self.settings.name, "kind": "dryer" if isinstance(self.settings, DryerStation) else "line"}
        news = {name: state.get(name) for name in ("status", "result", "error")}
        if power := self._power(doing == "stopped", news["status"]):
            news["power"] = power
            news["alarm"] = NOT_OFF if power == "unconfirmed" else None
        return facts | {"state": doing, "run": self.run_name or None} | news

    def alerts(self) -> list[str]:
        """What every page must show. Those of a run that has ended stay until someone has seen them."""
        state = self.state()
        result, alerts = state["result"] or {}, [state["alarm"]] if state.get("alarm") else []
        if state["state"] != "stopped":
            return alerts + [
                f"ALARM, {name}: {text}" for name, text in (state["status"] or {}).get("alarms", {}).items()
            ]
        if result.get("trip"):
            alerts.append(result["sentence"].removeprefix(NOT_OFF).strip())
        if state["error"]:
            alerts.append(f"The station is not running. {state['error']}")
        return [] if self.is_acknowledged else alerts

    def _power(self, is_stopped: bool, status: dict[str, Any] | None) -> str | None:
        """`off` only when the output confirmed it. A station that died while it heated has confirmed nothing."""
        if not (isinstance(self.settings, DryerStation) and self.settings.power and self.job):
            return None
        is_off = (self.job.state.get("result") or status or {}).get("power_off")
        if is_off is not None:
            return "off" if is_off else "unconfirmed" if is_stopped else "on"
        return "unconfirmed" if any(NOT_OFF in text for text in self.job.messages) else None
