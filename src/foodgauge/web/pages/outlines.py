"""Outlines: the canvas with its tools, the settings, and teaching."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response

from foodgauge.api.calibrate import calibrate_marker
from foodgauge.api.steps import steps
from foodgauge.files.photos import encode
from foodgauge.vision.draw import PART_COLOURS, contact_sheet
from foodgauge.web.outlines.browsing import SHOWINGS, Browsing
from foodgauge.web.outlines.canvas import canvas_picture, columns_to_show, marks_on, picture_key
from foodgauge.web.outlines.edits import Gesture
from foodgauge.web.outlines.importing import import_sheet
from foodgauge.web.outlines.marks import mark_counts, waiting_marks
from foodgauge.web.outlines.seeing import see
from foodgauge.web.outlines.settings import change_settings, reset_settings, scale_form, scaled, settings_form
from foodgauge.web.pages.common import TEMPLATES, Answer, Opened, Sent, Shared, file_link, link, render
from foodgauge.web.pages.photos import LASTING
from foodgauge.web.projects.project import TO_PREDICT, Project
from foodgauge.web.projects.recipes import recipe_text
from foodgauge.web.state import State
from foodgauge.web.wording import worded
from foodgauge.web.work.teaching import TEACH, TEACH_PARTS, part_names

router = APIRouter()


@router.get("/outlines")
def outlines(request: Request, project: Opened, photo: str = "", search: str = "", show: str = "") -> Response:
    show = "new" if photo.startswith(f"{TO_PREDICT}/") else show
    photos = Browsing(project, search, show).photos or project.photos()
    photos = [photo, *photos] if photo and photo not in photos and photo in project.photos() else photos
    forms = {"settings": settings_form(project, {}), "scale": scale_form({}, shows_all=True)}
    forms |= {"teach": TEACH.form(project), "parts": TEACH_PARTS.form(project)}
    colours = dict(zip(part_names(project), (f"rgb{colour}" for colour in PART_COLOURS.values()), strict=False))
    order = SHOWINGS.get(show, "") if show else ""
    return render(
        request, "outlines", photos=photos, counts=mark_counts(project), colours=colours, order=order, **forms
    )


def _scene(state: State, project: Project, photo: str) -> Response:
    seen, note = see(project, photo), project.notes[f"photo {photo}"]
    panel = TEMPLATES.get_template("photo_facts.html")
    scene = marks_on(seen) | {
        "photo": photo,
        "recipe": project.recipe_key,
        "picture": link("picture", photo=photo, v=picture_key(project, photo)),
        "strokes": note.get("strokes", []),
        "waiting": waiting_marks(note),
        "panel": panel.render(project=project, photo=photo, seen=seen, note=note, columns=columns_to_show(seen)),
        **{way: bool(state.editor.history(project, photo, way)) for way in ("undo", "redo")},
    }
    return JSONResponse(scene, headers={"Cache-Control": "no-store"})


@router.get("/scene")
def scene(state: Shared, project: Opened, photo: str) -> Response:
    return _scene(state, project, photo)


@router.post("/gesture")
def gesture(state: Shared, project: Opened, done: Gesture) -> Response:
    state.editor.apply(project, done)
    return _scene(state, project, done.photo)


@router.get("/picture")
def picture(project: Opened, photo: str) -> Response:
    return Response(canvas_picture(see(project, photo)), media_type="image/jpeg", headers=LASTING)


@router.get("/steps")
def every_step(project: Opened, photo: str) -> Response:
    pictures = steps(project.photo_path(photo), recipe=see(project, photo).recipe)
    return Response(encode(contact_sheet(pictures, 480), ".jpg"), media_type="image/jpeg")


@router.post("/prepare")
def prepare(state: Shared, project: Opened, photo: str, download: bool = False) -> Answer:
    helper = state.editor.helper
    if download:
        helper.start()
    was_ready, left = helper.state == "ready", state.editor.prepare(project, photo)
    is_done = was_ready and not left
    return {
        "state": "loading" if helper.state == "ready" and not is_done else helper.state,
        "left": left,
        "error": worded(helper.error),
    }


@router.post("/sheet-marks")
def sheet_marks(project: Opened, sent: Sent) -> Answer:
    said = import_sheet(project, str(sent.get("sheet")), part_names(project))
    return {"say": worded(said, None, project.folder), "marked": True}


@router.post("/settings")
def settings(request: Request, project: Opened, sent: Sent) -> Answer:
    request.state.labels = settings_form(project, {}).labels
    change_settings(project, sent)
    return {}


@router.post("/reset")
def reset(project: Opened) -> Answer:
    reset_settings(project)
    return {"say": "The settings are as at first. The scale and the region are as they were."}


@router.post("/uncalibrate")
def uncalibrate(project: Opened) -> Answer:
    project.change_recipe(calibration={"lens": None, "colour_matrix": None})
    return {}


@router.post("/background")
def background(project: Opened, photo: str = "") -> Answer:
    """The recipe holds a copy, so the photo may be removed."""
    project.change_recipe(find={"background": project.file_of(project.photo_path(photo)) if photo else None})
    project.change_recipe(find={"background": project.recipe.find.background})
    return {}


@router.post("/scale")
def scale(state: Shared, project: Opened, sent: Sent) -> Answer:
    photo = str(sent.get("photo"))
    state.editor.change(project, photo, scaled(project, photo, sent))
    others = sum(bool(note.get("mm_per_px")) for note in project.notes.about("photo").values())
    return {"warn": f"Photos that keep a scale of their own: {others}."} if others and sent.get("for") == "all" else {}


@router.get("/recipe.toml")
def recipe(project: Opened) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="recipe.toml"', "Cache-Control": "no-store"}
    return Response(recipe_text(project, None), media_type="application/toml", headers=headers)


@router.post("/marker")
def marker(project: Opened, sent: Sent) -> Answer:
    form = scale_form({"method": "marker", "marker": sent.get("marker") or "50"})
    calibrate_marker(project.folder / "exports" / "marker.pdf", form.options()["marker"], overwrite=True)
    return {"download": file_link("exports/marker.pdf"), "stay": True}
