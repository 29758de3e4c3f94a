"""All that the app's pages and its API share."""

import threading
from dataclasses import dataclass
from pathlib import Path

from foodgauge.api.predict import load
from foodgauge.core.clock import now
from foodgauge.core.errors import InputError
from foodgauge.web.jobs import BackgroundJob
from foodgauge.web.outlines.clicks import ClickHelper
from foodgauge.web.outlines.edits import Editor
from foodgauge.web.projects.catalogue import Catalogue
from foodgauge.web.projects.project import Project
from foodgauge.web.projects.uploads import add_bytes
from foodgauge.web.viewfinder import Viewfinder
from foodgauge.web.work import tasks
from foodgauge.web.work.offers import Order
from foodgauge.web.work.stations import LiveStation


@dataclass(frozen=True)
class ProjectJob:
    job: BackgroundJob
    title: str
    labels: dict[str, str]
    """Of the form that started it, for its messages."""
    page: str
    """Where it was started."""
    id: str

    @property
    def tabs(self) -> tuple[str, ...]:
        """Where it is worth saying that it went well."""
        return ("stations",) if self.page == "station" else ("photos", "outlines")


class State:
    def __init__(self, folder: Path, station: Path | None, model: Path | None, scheduler: str | None) -> None:
        self.given = self.station = LiveStation(station) if station else None
        self.served = load(model) if model else None
        self.projects, self.jobs, self.lock = Catalogue(folder, scheduler), dict[str, ProjectJob](), threading.RLock()
        if model or station:
            first = self.projects.first()
            if model:
                add_bytes(first, model.with_suffix(".onnx").name, model.read_bytes())
        camera = self.given.settings.camera if self.given else None
        self.viewfinder = Viewfinder(self.projects.folder / "camera.toml", self.projects.equipment, camera)
        self.editor = Editor(ClickHelper(self.projects.equipment.teacher))

    def require_idle(self, project: Project) -> None:
        if (other := self.jobs.get(project.address)) and other.job.is_running:
            raise InputError(f"“{other.title}” is still at work in this project. Wait for it, or cancel it.")

    def start(self, project: Project, title: str, order: Order, labels: dict[str, str], page: str) -> str:
        job = BackgroundJob(tasks.run, project.folder, order.task, labels, then=order.then, may_cut=True)
        self.jobs[project.address] = ProjectJob(job, title, labels, page, f"{now():.6f}")
        return self.jobs[project.address].id

    @property
    def is_running(self) -> bool:
        return bool(self.station and self.station.is_running)

    def require_stopped(self) -> None:
        if self.station and self.is_running:
            raise InputError(f"{self.station.settings.name} is running, and has the devices. Press STOP first.")

    def start_station(self, project: Project, file: Path, labels: dict[str, str], resumed: str | None) -> None:
        with self.lock:
            self.require_stopped()
            if self.station and self.station.state().get("alarm") and self.station.alerts():
                raise InputError("The power of the last run may still be on. See to that, and press “I have seen it”.")
            self.viewfinder.close()
            station = LiveStation(file)
            station.labels = labels
            station.start(project, resumed)
            self.station = station
            if (last := self.jobs.get(project.address)) and last.page == "station" and not last.job.is_running:
                del self.jobs[project.address]

    def close(self) -> None:
        jobs = [one.job for one in self.jobs.values()] + (
            [self.station.job] if self.station and self.station.job else []
        )
        for job in jobs:
            job.stop()
        for job in jobs:
            job.close()
        self.editor.helper.close()
        self.viewfinder.close()
