"""Photos: adding files, the grid of thumbnails, and the camera."""

import contextlib
import shutil
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from foodgauge.core.errors import InputError, PhotoError, counted
from foodgauge.files import graphs
from foodgauge.files.atomic import explained
from foodgauge.files.frames import is_video
from foodgauge.files.photos import encode
from foodgauge.runs.store import SUFFIXES as RUN_SUFFIXES
from foodgauge.vision.draw import fitted
from foodgauge.web.access import MOST_BYTES, TOO_LARGE
from foodgauge.web.outlines.browsing import SHOWINGS, Browsing
from foodgauge.web.outlines.importing import hold_marks, import_drop
from foodgauge.web.outlines.seeing import known_glance, stamp_of, survey, thumbnail
from foodgauge.web.pages.common import Answer, Opened, Paged, Sent, Shared, link, render
from foodgauge.web.projects.project import Project, shown_name
from foodgauge.web.projects.recipes import is_recipe, load_recipe
from foodgauge.web.projects.uploads import Clash, add, add_bytes, arriving
from foodgauge.web.wording import worded
from foodgauge.web.work.cameras import KINDS, add_camera, adding_form
from foodgauge.web.work.teaching import FRAMES

router = APIRouter()
_EACH = 48
_Ticket = Annotated[str, Query(pattern=r"^\w{8,40}$")]
LASTING = {"Cache-Control": "private, max-age=31536000, immutable"}
"""For a picture whose address changes when it does."""
_drawing = anyio.CapacityLimiter(3)


def tiles_of(project: Project, photos: Paged[str]) -> list[dict[str, object]]:
    lens = bool(project.recipe.calibration.lens)
    return [
        {
            "photo": photo,
            "seen": known_glance(project, photo),
            "picture": link("thumbnail", photo=photo, v=stamp_of(project, photo), lens=lens and project.recipe_key),
            "note": project.notes[f"photo {photo}"],
        }
        for photo in photos.shown
    ]


@router.get("/photos")
def photos(request: Request, project: Opened, search: str = "", show: str = "", page: int = 1) -> Response:
    chosen = Browsing(project, search, show)
    paged = Paged(chosen.photos, page, _EACH)
    tiles = tiles_of(project, paged)
    is_seen = not chosen.unseen and all(tile["seen"] for tile in tiles)
    more = None if is_seen else link("survey", search=search, show=show, page=page, each=_EACH)
    values = {"chosen": chosen, "paged": paged, "tiles": tiles, "more": more, "showings": SHOWINGS}
    return render(request, "photos", frames=FRAMES.form(project), **values)


@router.post("/survey")
def look_further(project: Opened, search: str = "", show: str = "", page: int = 1, each: int = _EACH) -> Answer:
    chosen = Browsing(project, search, show)
    survey(project, chosen.unseen or Paged(chosen.photos, page, max(each, 1)).shown)
    return {}


@router.get("/thumbnail")
async def small_picture(project: Opened, photo: str) -> Response:
    try:
        data = await anyio.to_thread.run_sync(lambda: thumbnail(project, photo).read_bytes(), limiter=_drawing)
    except PhotoError:
        return Response(status_code=404)
    return Response(data, media_type="image/jpeg", headers=LASTING)


@router.put("/upload")
async def upload(
    request: Request,
    project: Opened,
    name: str,
    size: int,
    ticket: _Ticket,
    drop: _Ticket = "unnamed_drop",
    offset: int = 0,
    to: Literal["photos", "to-predict"] = "photos",
    clash: Clash = "ask",
) -> Answer:
    """A file comes in pieces, each within the limit of one request. Only a video, a run or a network may be larger."""
    most, rule = MOST_BYTES, TOO_LARGE
    if is_video(name) or name.lower().endswith(RUN_SUFFIXES):
        most, rule = 20 * 10**9, "A video or a run may have up to 20 GB."
    elif name.lower().endswith((".onnx", ".safetensors")):
        most, rule = graphs.MOST_BYTES, "A model or a network may have up to 1 GB."
    if size > most:
        raise InputError(f"{name} is too large. {rule}")
    if not offset and shutil.disk_usage(project.folder).free < size + MOST_BYTES:
        raise InputError(f"The disk has no room for {name}. Make some, and add it again.")
    with arriving(project, name, ticket) as draft:
        data = await request.body()
        with explained(draft), draft.open("ab") as file:
            if file.tell() != offset or offset + len(data) > size:
                raise InputError(f"A piece of {name} did not arrive. Add it again.")
            await anyio.to_thread.run_sync(file.write, data)
        if offset + len(data) < size:
            return {}
        return await anyio.to_thread.run_sync(_file_away, project, draft, name, to, clash, drop)


def _file_away(project: Project, draft: Path, name: str, to: str, clash: Clash, drop: str) -> Answer:
    """A recipe is loaded only once the user has agreed that it may `replace` the settings."""
    if hold_marks(project, draft, name, drop):
        return {"outcome": "marks"}
    if not is_recipe(draft):
        return add(project, name, draft, to, clash)._asdict()
    answer = {"outcome": "recipe"}
    if clash == "replace":
        answer = {"outcome": "loaded", "say": load_recipe(project, draft, name)}
    draft.unlink()
    return answer


@router.post("/dropped-marks")
def dropped_marks(project: Opened, drop: _Ticket) -> Answer:
    return {name: worded(text, None, project.folder) for name, text in import_drop(project, drop).items()}


@router.post("/remove-photos")
def remove_photos(project: Opened, search: str = "", show: str = "", count: int = 0) -> Answer:
    if len(photos := Browsing(project, search, show).photos) != count:
        raise InputError("The photos have changed meanwhile, so none was removed. Look again.")
    project.remove(photos)
    return {"say": f"{counted(count, 'photo')} removed."}


@router.get("/camera")
def camera(request: Request, state: Shared, project: Opened) -> Response:
    adding = {kind: (title, adding_form(kind, {})) for kind, title in KINDS.items()}
    return render(request, "camera", form=state.viewfinder.form({}), adding=adding)


@router.post("/camera/add")
def add_a_camera(state: Shared, project: Opened, kind: Literal["rtsp", "aravis", "gentl"], sent: Sent) -> Answer:
    state.require_stopped()
    source = add_camera(project.equipment, kind, sent)
    with contextlib.suppress(InputError):  # The viewfinder says why it gives no picture.
        state.viewfinder.adjust({"source": source})
    return {"go": "camera"}


@router.post("/camera/remove")
def remove_a_camera(state: Shared, project: Opened, source: str) -> Answer:
    project.equipment.remove_camera(source)
    state.viewfinder.close()
    return {}


@router.post("/camera")
def adjust(request: Request, state: Shared, project: Opened, sent: Sent) -> Answer:
    state.require_stopped()
    request.state.labels = state.viewfinder.form(sent).labels
    state.viewfinder.adjust(sent)
    return {}


@router.get("/camera/picture")
def look(state: Shared, project: Opened) -> Response:
    state.require_stopped()
    picture = state.viewfinder.snapshot()
    told = ", ".join(f"{name} {value}" for name, value in state.viewfinder.read_back.items())
    headers = {"Cache-Control": "no-store", "X-Settings": told.encode("ascii", "replace").decode()}
    return Response(encode(fitted(picture, 1, 1000), ".jpg", 85), media_type="image/jpeg", headers=headers)


@router.post("/camera/take")
def take(state: Shared, project: Opened, to: Literal["photos", "to-predict"] = "photos") -> Answer:
    state.require_stopped()
    picture = state.viewfinder.snapshot()
    added = add_bytes(project, f"photo {datetime.now():%Y-%m-%d %H.%M.%S}.png", encode(picture, ".png"), to)
    return {"say": f"Kept as {shown_name(added.file)}."}
