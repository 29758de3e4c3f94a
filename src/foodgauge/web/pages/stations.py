"""Stations: a belt or a dryer, its form, its live figures, and its past runs."""

import threading
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response

from foodgauge.api.export import export
from foodgauge.core.errors import InputError
from foodgauge.devices.cameras.base import kind_of
from foodgauge.files.folders import photos_in
from foodgauge.files.frames import frame_count, read_frames
from foodgauge.files.photos import read_photo
from foodgauge.runs.store import Run
from foodgauge.web.pages.common import Answer, Opened, Sent, Shared, file_link, link, render
from foodgauge.web.projects.project import PHOTOS, Project
from foodgauge.web.state import State
from foodgauge.web.work.offers import Order
from foodgauge.web.work.stations import StationDraft, find_belt, try_devices

router = APIRouter()
_DRYER = {
    "Temperature": ("temperature_c", "{:.1f} °C"),
    "Set point": ("set_c", "{:g} °C"),
    "Power": ("power_pct", "{:.0f}%"),
    "Mass": ("mass_g", "{:.2f} g"),
    "Moisture, dry basis": ("moisture_db", "{:.3f} g/g"),
    "By camera, dry basis": ("camera_moisture_db", "{:.2f} g/g"),
    "Area ratio": ("area_ratio", "{:.3f}"),
    "Time": ("time_min", "{:.1f} min"),
}
_FRAME_WITHIN = 100
_exporting = threading.Lock()
"""Matplotlib draws for one thread at a time."""


def _figures(live: dict[str, Any]) -> dict[str, str]:
    if not (status := live["status"]):
        return {}
    if live["kind"] == "line":
        rate = {} if status["kg_per_h"] is None else {"Throughput": f"{status['kg_per_h']:.0f} kg/h"}
        counts = {"Items": str((live["result"] or status)["items"]), "Rejected": str(status["rejected"])}
        return counts | rate | {"Frames a second": f"{status['fps']:.0f}", "Dropped frames": str(status["dropped"])}
    values, is_running = status["values"], live["state"] != "stopped"
    shown = {
        title: "no reading" if values[name] is None else form.format(values[name])
        for title, (name, form) in _DRYER.items()
        if name in values
    }
    if (left := values.get("time_left_min")) is not None and is_running:
        ends = (values.get(f"time_left_min_{end}") for end in ("low", "high"))
        low, high = ("?" if minutes is None else f"{minutes:.0f}" for minutes in ends)
        shown[f"Time left ({low} to {high})"] = f"{left:.0f} min"
    stale = () if is_running else ("Power", "Temperature", "Set point")
    return {title: text for title, text in shown.items() if title not in stale}


@router.get("/stations")
def stations(request: Request, state: Shared, project: Opened) -> Response:
    values: dict[str, Any] = {"drafts": StationDraft.all_of(project), "runs": project.files("runs")}
    if (station := state.station) and station.job and (station.project is project or station.is_running):
        station.job.watch()
        values |= {"live": (live := station.state()), "figures": _figures(live)}
    return render(request, "stations", **values)


@router.get("/live")
async def live_picture(state: Shared) -> Response:
    picture = state.station and state.station.job and state.station.job.state.get("picture")
    return Response(picture, media_type="image/jpeg") if picture else Response(status_code=404)


@router.post("/stations")
def create(project: Opened, kind: Literal["belt", "dryer"]) -> Answer:
    return {"go": link("station", name=StationDraft.create(project, kind).name)}


@router.get("/station")
def station(request: Request, project: Opened, name: str) -> Response:
    draft = StationDraft(project, name)
    return render(request, "station", draft=draft, form=draft.form)


@router.post("/station")
def change(state: Shared, project: Opened, name: str, sent: Sent) -> Answer:
    draft = StationDraft(project, name)
    is_other = draft.saved.get("camera.source") != sent.get("camera.source", draft.saved.get("camera.source"))
    draft.save(sent)
    return look(state, project, name) if is_other and draft.is_belt and sent["camera.source"] else {}


@router.post("/station/look")
def look(state: Shared, project: Opened, name: str) -> Answer:
    """Keep a picture to drag on. In a video, the belt is then found."""
    draft = StationDraft(project, name)
    values = draft.form.values
    if not (source := values.get("camera.source")):
        raise InputError("Choose a video or a camera first.")
    if kind_of(source) != "file":
        state.require_stopped()
        draft.keep_picture(source, state.viewfinder.still(draft.camera(state.viewfinder.chosen)))
        return {}
    if not source.startswith("videos/"):
        (project.folder / source).mkdir(exist_ok=True)
        if photos := list(photos_in(project.folder / source)):
            draft.keep_picture(source, read_photo(max(photos, key=lambda photo: photo.stat().st_mtime)))
        return {} if photos else {"say": "No photo has arrived in that folder yet."}
    video = project.path(source)
    if not (frames := dict(read_frames(video, {0, min(frame_count(video) // 2, _FRAME_WITHIN)}))):
        raise InputError(f"{video.name} has no frame that can be read. Save it as MP4.")
    draft.keep_picture(source, frames[max(frames)])
    order = Order(partial(find_belt, video=source, finder=values.get("finder", "")), draft.take_survey)
    with state.lock:
        state.require_idle(project)
        return {"job": state.start(project, "Find the belt", order, draft.form.labels, "station")}


def _file(request: Request, state: State, project: Project, name: str, sent: Sent) -> tuple[Path, dict[str, str]]:
    """Without a name, the station that the app was started with."""
    state.require_stopped()
    if not name and state.given:
        return state.given.file, {}
    draft = StationDraft(project, name)
    draft.save(sent)
    request.state.labels = labels = draft.form.labels | {"belt.line_at": "Counting line", "belt.region": "Region"}
    if (last := state.jobs.get(project.address)) and last.page == "station":
        state.require_idle(project)
    return draft.write(state.viewfinder.chosen), labels


@router.post("/station/try")
def try_it(request: Request, state: Shared, project: Opened, sent: Sent, name: str = "") -> Answer:
    file, labels = _file(request, state, project, name, sent)
    state.viewfinder.close()
    order = Order(partial(try_devices, file=file, picture=project.folder / "exports" / "devices.jpg"))
    with state.lock:
        state.require_idle(project)
        return {"job": state.start(project, "Try the devices", order, labels, "station")}


@router.post("/station/start")
def start(request: Request, state: Shared, project: Opened, sent: Sent, name: str = "", resume: str = "") -> Answer:
    file, labels = _file(request, state, project, name, sent)
    state.start_station(project, file, labels, resume or None)
    return {"go": "stations"}


@router.post("/station/remove")
def remove(state: Shared, project: Opened, name: str) -> Answer:
    StationDraft(project, name).remove()
    return {}


@router.get("/run")
def run(request: Request, project: Opened, file: str) -> Response:
    with Run(path := project.path(file, "runs")) as stored:
        kind, starts = stored.facts.get("kind"), stored.facts.get("starts", [])
    with _exporting:
        export(path, report := project.folder / "exports" / f"{path.stem}.html", overwrite=True)
    video = report.with_suffix(".mp4")
    values = {"file": file, "kind": kind, "report": project.file_of(report), "drafts": StationDraft.all_of(project)}
    values["has_places"] = any(start["station"].get("gps") for start in starts)
    return render(request, "run", video=video.exists() and project.file_of(video), **values)


@router.post("/run/export")
def export_run(
    project: Opened,
    file: str,
    suffix: Literal[".xlsx", ".csv", ".jpg", ".geojson"],
    table: Literal["", "items", "events", "slices", "readings"] = "",
) -> Answer:
    path = project.path(file, "runs")
    target = project.folder / "exports" / (f"{path.stem} {table}".strip() + suffix)
    with _exporting:
        export(path, target, table=table or None, overwrite=True)
    return {"download": link(file_link(project.file_of(target)), name=target.name)}


@router.post("/run/label")
def label_crops(project: Opened, file: str) -> Answer:
    """The pictures of the items become photos of the project, and a sheet of them is there to be filled in."""
    path = project.path(file, "runs")
    sheet = project.folder / "exports" / f"{path.stem} to label.xlsx"
    with _exporting:
        export(path, sheet, crops=project.folder / PHOTOS / path.stem, overwrite=True)
    say = "The items are now among the photos. Fill in the sheet, and drop it under Train."
    return {"download": link(file_link(project.file_of(sheet)), name=sheet.name), "say": say}
