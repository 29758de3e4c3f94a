"""The offers that make a table of items from photos, or test a model on them."""

from functools import partial
from pathlib import Path
from typing import Any

from foodgauge.core.errors import InputError, listing
from foodgauge.labels.entries import PhotoLibrary
from foodgauge.web.forms import ControlError, Form
from foodgauge.web.projects.project import PHOTOS, TO_PREDICT, Project, shown_name
from foodgauge.web.projects.recipes import recipe_for_task
from foodgauge.web.projects.sheets import column_names
from foodgauge.web.values import TypedTarget, typed_targets
from foodgauge.web.work import tasks
from foodgauge.web.work.models import ModelFacts, facts_of, model_choices, scale_for
from foodgauge.web.work.offers import Offer, Order
from foodgauge.web.work.results import photo_choices
from foodgauge.web.work.training import (
    FOLDERS,
    ask_level,
    ask_more,
    ask_more_of_sheets,
    ask_photo_sheet,
    ask_total,
    ask_views,
    ask_workers,
    copies_within,
    sheets_within,
    value_sources,
)

_FROM_NAME = "Such as {treatment}/* for the folder, or {treatment}_day{day} for parts of the file's name."


def _ask_model(project: Project, form: Form) -> str:
    if not (models := model_choices(project)):
        raise InputError("There is no model yet. Make one under Train, or drop its .onnx file here.")
    form.warning = facts_of(project, model := form.choice("model", "Model", models, hint=" ")).warning
    return model


def _ask_photos(project: Project, form: Form, *first: str, is_series: bool = False) -> None:
    sheets = {file: f"Those in the sheet {name}, with its columns" for file, name in project.choices("sheets").items()}
    typed = {address: f"Those with a value of {name}" for address, name in typed_targets(project).items()}
    sources = photo_choices(project, *first) | sheets | (project.choices("runs") if is_series else typed)
    if not sources:
        raise InputError("There are no photos yet. Drop some here, or add them under Photos.")
    columns = []
    if (source := form.choice("inputs", "Photos", sources, hint=" ")) in sheets:
        columns = column_names(project, source, ask_photo_sheet(project, form, source))
        if "model" in form.values:
            ask_views(form, columns)
    if "model" in form.values:
        hint = "Type how many items you can weigh or grade. It lists those that would teach the model most."
        form.number("to_label", "Only those most worth labelling", hint=hint, least=1, whole=True)
    _ask_overlays(form)
    form.section = "Columns from the photos' names"
    form.text("from_name", "Pattern of the names", hint=_FROM_NAME)
    form.switch("exif_time", "Add the time at which each photo was taken", hint=" ")
    if is_series:
        form.text("group", "Series", hint="The columns that name each series. Without them, each folder is one.")
    form.section, form.scope = "More choices", source
    if source in sheets:
        ask_more_of_sheets(project, form, source, [] if is_series else columns)
    elif source.startswith("runs/"):
        ask_more(form, "Also these runs", project.choices("runs"), source)
    form.scope = ""
    if not is_series:
        ask_workers(project, form)


def _with_scale(project: Project, model: ModelFacts, options: dict[str, Any]) -> dict[str, Any]:
    """A column of scales that was chosen goes before the project's scale."""
    return options if "mm_per_px" in options else options | scale_for(project, model.card)


def _ask_overlays(form: Form) -> None:
    form.switch("overlays", "Also draw each photo with its outlines", hint=" ")


def _order_items(project: Project, options: dict[str, Any]) -> Order:
    source, scratch, facts = options.pop("inputs"), project.scratch(), dict[str, Any](has_items=True)
    name = {PHOTOS: "the project's photos", TO_PREDICT: "the new photos"}.get(source, shown_name(source))
    name = listing([name, *map(shown_name, more := options.pop("more", ()))], 3)
    if source in typed_targets(project):
        name = typed_targets(project)[source]
        source = project.file_of(TypedTarget.named(project, source).write(scratch / "Values.xlsx"))
    if source.partition("/")[0] not in (PHOTOS, TO_PREDICT):
        options["library"] = PhotoLibrary(Path(PHOTOS))
    facts |= {"title": f"Measurements of {name}", "note": project.simulated_note}
    if "model" in options:
        model = facts_of(project, options.pop("model"))
        facts |= {"title": f"Predictions by {model.name} for {name}", "model": model.file, "warning": model.warning}
        if "to_label" in options:
            facts |= {"title": f"Most worth labelling for {model.name}, of {name}", "is_selection": True}
        options = _with_scale(project, model, options)
    options["recipe"] = recipe_for_task(project, scratch)
    return Order(partial(tasks.items, facts=facts, inputs=[source, *more], options=options))


def _fill_prediction(project: Project, form: Form) -> None:
    _ask_model(project, form)
    _ask_photos(project, form, TO_PREDICT)


def _fill_evaluation(project: Project, form: Form) -> None:
    model = _ask_model(project, form)
    if not (sources := value_sources(project)):
        raise InputError("Add new photos under Photos, and a sheet of their known values.")
    form.scope = source = form.choice("source", "Known values from", sources)
    columns = (
        column_names(project, source, ask_photo_sheet(project, form, source)) if source.startswith("sheets/") else []
    )
    if source == FOLDERS:
        ask_level(project, form)
    if columns:
        form.several("by", "Figures for each", columns)
    if source != FOLDERS and not (columns and ask_views(form, columns)):
        ask_total(form)
    form.scope = ""
    if others := {file: name for file, name in model_choices(project).items() if file != model}:
        form.choice("against", "Compare with", others, blank="No other model")
    if project.has_outlines:
        label = "Use my corrected outlines"
        form.switch("is_corrected", label, True, "Take the tick off to test the model as it works with no one's help.")
    form.scope, form.section = source, "More choices"
    if columns:
        form.several("judges", "Judges", columns)
        ask_more_of_sheets(project, form, source, columns)
    ask_workers(project, form)
    _ask_overlays(form)


def _order_evaluation(project: Project, options: dict[str, Any]) -> Order:
    model, scratch = facts_of(project, options.pop("model")), project.scratch()
    if not (is_corrected := options.pop("is_corrected", True)) and _is_numbered_by_outlines(project, options["source"]):
        raise ControlError("These values belong to the corrected outlines. Leave the tick on.", "is_corrected")
    sheets = sheets_within(project, options, scratch, model.card.target)
    options = {name: value for name, value in options.items() if name not in ("target", "frame")}
    facts = {"title": f"Test of {model.name} on {options.pop('data')}", "warning": model.warning}
    options = _with_scale(project, model, options)
    options["corrections"] = recipe_for_task(project, scratch) if is_corrected else None
    return Order(partial(tasks.report, facts=facts, verb="evaluate", arguments=[model.file, sheets], options=options))


def _is_numbered_by_outlines(project: Project, source: str) -> bool:
    return source in typed_targets(project) and TypedTarget.named(project, source).is_each


def _fill_shrinkage(project: Project, form: Form) -> None:
    form.switch("slices", "A row for each slice", hint=" ")
    _ask_photos(project, form, is_series=True)


def _order_shrinkage(project: Project, options: dict[str, Any]) -> Order:
    source, scratch = options.pop("inputs"), project.scratch()
    facts = {"title": f"Shrinkage in {shown_name(source)}", "has_items": True}
    inputs = [source, *options.pop("more", ())]
    if source.startswith("sheets/"):
        inputs = copies_within(project, list(map(project.path, inputs)), scratch, options)
    options |= {} if source.startswith("runs/") else {"recipe": recipe_for_task(project, scratch)}
    return Order(partial(tasks.shrinkage, facts=facts, inputs=inputs, options=options))


MEASURE = Offer(
    "measure",
    "Measure",
    "The size, shape and colour of each item, as a table for Excel.",
    "Make the table",
    "measure",
    _ask_photos,
    _order_items,
)
PREDICT = Offer(
    "predict",
    "Predict",
    "A model's answer for each item in many photos.",
    "Predict",
    "predict",
    _fill_prediction,
    _order_items,
)
EVALUATE = Offer(
    "evaluate",
    "Test a model",
    "How well a model does on new photos whose values you know.",
    "Test it",
    "evaluate",
    _fill_evaluation,
    _order_evaluation,
)
SHRINKAGE = Offer(
    "shrinkage",
    "Shrinkage",
    "Area ratio and colour change in time-lapse photos or a run.",
    "Follow them",
    "shrinkage",
    _fill_shrinkage,
    _order_shrinkage,
)
