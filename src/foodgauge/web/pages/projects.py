"""Projects: the list of them, and what is done to a whole one."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, Response

from foodgauge.core.errors import InputError
from foodgauge.web.pages.common import Answer, Opened, Sent, Shared, file_link, render
from foodgauge.web.projects.catalogue import FIRST
from foodgauge.web.work.demos import DEMOS
from foodgauge.web.work.exporting import export_project

home, router = APIRouter(), APIRouter()
_SHOWN = {".html": "text/html", ".jpg": "image/jpeg"}


@home.get("/")
def projects(request: Request, state: Shared) -> Response:
    return render(request, "projects", projects=state.projects.listed(), first=FIRST)


@home.post("/projects")
def create(state: Shared, sent: Sent) -> Answer:
    return {"go": f"/p/{state.projects.create(str(sent.get('name', ''))).address}/photos"}


@home.post("/demo")
def demo(state: Shared, job: Literal["mass", "lot", "trial"] = "mass") -> Answer:
    name, fill = DEMOS[job]
    project = state.projects.create(state.projects.free_name(name))
    project.notes.update("project", {"advice": f"These photos are simulated. {fill(project)}"})
    return {"go": f"/p/{project.address}/photos"}


@router.post("/rename")
def rename(state: Shared, project: Opened, sent: Sent) -> Answer:
    state.projects.rename(project, str(sent.get("name", "")))
    return {}


@router.post("/copy")
def copy(state: Shared, project: Opened) -> Answer:
    if state.is_running and state.station and state.station.project is project:
        raise InputError("A station is writing a run in this project. Copy it when that has stopped.")
    made = state.projects.create(state.projects.free_name(f"Copy of {project.name}"[:90]), project)
    return {"say": f"“{made.name}” is a project of its own now."}


@router.post("/export")
def export(state: Shared, project: Opened) -> Answer:
    if state.is_running and state.station and state.station.project is project:
        raise InputError("A station is writing a run in this project. Export it when that has stopped.")
    path, problems = export_project(project, state.viewfinder.chosen)
    return {"download": f"/p/{project.address}/{file_link(project.file_of(path))}", "warn": " ".join(problems)}


@router.post("/delete")
def delete(state: Shared, project: Opened) -> Answer:
    state.require_idle(project)
    if state.station and state.station.project is project:
        state.require_stopped()
    state.projects.remove(project)
    state.jobs.pop(project.address, None)
    return {}


@router.post("/remove")
def remove(state: Shared, project: Opened, file: str) -> Answer:
    if file.startswith("runs/"):
        state.require_stopped()
    project.remove([file])
    return {}


@router.get("/files/{file:path}")
def download(project: Opened, file: str, name: str = "") -> Response:
    """Only the reports that we wrote are shown in the browser."""
    try:
        path = project.path(file)
    except InputError:
        return Response(status_code=404)
    headers = {"Cache-Control": "no-store"}
    if path.suffix in _SHOWN and not name:  # These are read at once, since a page may write them anew meanwhile.
        return Response(path.read_bytes(), headers=headers, media_type=_SHOWN[path.suffix])
    return FileResponse(path, filename=name or path.name, headers=headers)


@router.post("/cancel")
def cancel(state: Shared, project: Opened) -> Answer:
    if last := state.jobs.get(project.address):
        last.job.stop()
    return {}


@router.post("/dismiss")
def dismiss(state: Shared, project: Opened) -> Answer:
    state.require_idle(project)
    state.jobs.pop(project.address, None)
    return {}
