"""Teach a finder or the parts from what was marked; calibrate; and take frames from a video."""

from functools import partial
from typing import Any

from foodgauge.core.errors import InputError
from foodgauge.core.extras import install_command
from foodgauge.files.names import words_of
from foodgauge.web.forms import Form
from foodgauge.web.outlines.clicks import can_teach
from foodgauge.web.outlines.marks import mark_counts, write_item_marks, write_part_marks
from foodgauge.web.outlines.settings import find_by
from foodgauge.web.projects.project import PHOTOS, Project, free_path, shown_name
from foodgauge.web.projects.recipes import recipe_for_task
from foodgauge.web.work import tasks
from foodgauge.web.work.offers import Offer, Order
from foodgauge.web.work.results import photo_choices, photos_chosen

NO_EXTRA = (
    f"Teaching needs the extra “teach”, about 6 GB. Ask whoever installed foodgauge to run {install_command('teach')}"
    " in its folder, and then start the app again. Outlines can be corrected without it."
)


def _fill_items(project: Project, form: Form) -> None:
    if (counts := mark_counts(project)).waiting:
        form.switch("some", "The boxes and points mark only some of the items", hint=" ")
    form.section = "More choices"
    form.number("steps", "Steps of training", hint="Usually 300. More is slower, and a little better.", whole=True)
    form.number("seed", "Seed", whole=True)
    if not can_teach():
        form.obstacle = NO_EXTRA
    elif not counts.items:
        form.obstacle = "Click some items first, on about three photos that differ."


def _order_items(project: Project, options: dict[str, Any]) -> Order:
    """Where a marked photo has not been checked, the teacher looks for the rest of its items."""
    counts, sheet = mark_counts(project), write_item_marks(project, project.scratch() / "marks.csv")
    output = project.file_of(free_path(project.folder / "finders" / "finder.onnx"))
    options |= {"some": options.get("some") or counts.checked < counts.photos, "teacher": project.equipment.teacher()}

    def then(result: dict[str, Any]) -> None:
        find_by(project, output)
        result["go"] = "photos?show=doubt"

    return Order(
        partial(tasks.teach, verb="teach_items", sheet=project.file_of(sheet), output=output, options=options), then
    )


def _fill_parts(project: Project, form: Form) -> None:
    form.text("names", "Parts", "sound, rot", "With commas. Brush a little of each, the sound one too.", needed=True)
    form.section = "More choices"
    methods = {"filters": "Colour and texture, which is quick", "auto": "Let a network compete, which is slower"}
    form.choice("method", "Method", methods, hint=" ")
    form.number("seed", "Seed", whole=True)
    if not mark_counts(project).brushed:
        form.obstacle = "Choose “Brush”, and paint a few strokes of each part first."


def part_names(project: Project) -> tuple[str, ...]:
    return words_of(TEACH_PARTS.form(project).values["names"])


def _order_parts(project: Project, options: dict[str, Any]) -> Order:
    sheet = write_part_marks(project, (scratch := project.scratch()) / "strokes.csv", part_names(project))
    output = project.file_of(free_path(project.folder / "parts" / "parts.onnx"))
    options |= {
        "recipe": recipe_for_task(project, scratch, find={"parts": None}),
        "teacher": project.equipment.teacher(),
    }
    task = partial(tasks.teach, verb="teach_parts", sheet=project.file_of(sheet), output=output, options=options)
    return Order(task, lambda result: project.change_recipe(find={"parts": output}))


def _fill_frames(project: Project, form: Form) -> None:
    form.choice("video", "Video", project.choices("videos"))
    form.number("count", "Frames", 6, " ", needed=True, least=1, whole=True)
    doubted = {file: f"{name} is least sure of" for file, name in project.choices("finders").items()}
    form.choice("finder", "Take those that", doubted, hint=" ", blank="Differ most")


def _fill_calibration(project: Project, form: Form) -> None:
    if not (photos := project.photos(PHOTOS)):
        raise InputError("Add the photos of the checkerboard or of the colour card first.")
    kinds = {"lens": "The lens, from photos of a checkerboard", "colour": "The colours, from a 24-patch card"}
    if form.choice("kind", "Correct", kinds, radio=True) == "lens":
        form.choice("photos", "Photos of the board", photo_choices(project), hint="Five or more, at several tilts.")
        form.text("corners", "Inner corners", "9x6", "Across and down.", needed=True)
    else:
        form.choice("photo", "Photo of the card", {photo: shown_name(photo) for photo in photos})


def _order_calibration(project: Project, options: dict[str, Any]) -> Order:
    project.scratch()
    kind = options.pop("kind")
    photos = photos_chosen(project, options.pop("photos")) if kind == "lens" else [options.pop("photo")]
    no_card = {"colour_card": None} if kind == "colour" else {}
    task = partial(tasks.calibrate, kind=kind, photos=photos, options=options)
    return Order(task, lambda result: project.change_recipe(calibration=result["calibration"] | no_card))


def _order_frames(project: Project, options: dict[str, Any]) -> Order:
    return Order(partial(tasks.frames, **options))


TEACH = Offer("teach", "Teach", "", "Teach", "teach_items", _fill_items, _order_items)
TEACH_PARTS = Offer("parts", "Teach the parts", "", "Teach the parts", "teach_parts", _fill_parts, _order_parts)
FRAMES = Offer("frames", "Take frames", "", "Take frames as photos", "", _fill_frames, _order_frames)
CALIBRATE = Offer(
    "calibrate",
    "Calibrate",
    "Correct the lens or the colours of this project's camera. Do the lens before you mark any photo.",
    "Calibrate",
    "",
    _fill_calibration,
    _order_calibration,
)
