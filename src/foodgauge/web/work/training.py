"""Train and study: what is to be learnt from where, and what training would find."""

import re
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from foodgauge.batch.jobs import collect
from foodgauge.batch.options import BatchOptions
from foodgauge.core.errors import InputError, listing
from foodgauge.files.names import key, text_of, words_of
from foodgauge.files.numbers import reads_as_number
from foodgauge.files.tables import write_table
from foodgauge.labels.columns import columns_of_photos
from foodgauge.labels.entries import PhotoLibrary
from foodgauge.labels.targets import MOST_CLASSES
from foodgauge.learn.tuning import has_torch
from foodgauge.web.forms import Form
from foodgauge.web.projects.project import PHOTOS, Project, free_path, plain_name, shown_name
from foodgauge.web.projects.recipes import recipe_for_task
from foodgauge.web.projects.sheets import column_names, photo_column, tabs_of, with_own_photos
from foodgauge.web.values import TypedTarget, typed_targets
from foodgauge.web.work import tasks
from foodgauge.web.work.learning import NETWORK_STUDIES, ask_method, ask_sound_network, with_networks
from foodgauge.web.work.offers import Offer, Order

FOLDERS = "folders"
_MOST_WORKERS = 64
_TARGET, _GROUP = r"mass|weight|label|grade|score|class|quality", r"^(item|specimen|sample)$"
_TASKS = {"number": "A number", "class": "A class", "sound": "Sound items only"}
_STUDIES = {"methods": "Methods", "features": "Features, one by one", "families": "Families of features"}


def value_sources(project: Project) -> dict[str, str]:
    has_folders = any(photo.count("/") > 1 for photo in project.photos())
    sheets = {file: f"The sheet {name}" for file, name in project.choices("sheets").items()}
    return sheets | typed_targets(project) | ({FOLDERS: "The names of the photos' folders"} if has_folders else {})


def _levels(project: Project) -> dict[str, list[str]]:
    """The names of the folders at each depth. Those that tell photos apart come first."""
    paths = [photo.split("/")[1:-1] for photo in project.photos()]
    depths = range(max(map(len, paths), default=0))
    levels = {str(depth): sorted({path[depth] for path in paths if len(path) > depth}) for depth in depths}
    return dict(sorted(levels.items(), key=lambda level: len(level[1]) < 2))


def ask_level(project: Project, form: Form) -> list[str]:
    """Returns the classes."""
    levels = _levels(project)
    return levels[form.choice("level", "The classes are", {at: listing(names, 6) for at, names in levels.items()})]


def ask_tab(project: Project, form: Form, file: str) -> str | None:
    tabs = [sheet.tab for sheet in tabs_of(project, file)]
    return form.choice("tab", "Tab", tabs, blank="All") if len(tabs) > 1 else None


def ask_photo_sheet(project: Project, form: Form, file: str) -> str | None:
    """Which part of a sheet names the photos, where there is a choice. Returns the tab."""
    sheet = tabs_of(project, file, tab := ask_tab(project, form, file))[0]
    if len(columns := columns_of_photos(sheet)) > 1:
        form.choice("image_column", "The photos are in", columns, photo_column(sheet), " ")
    return tab


def ask_source(project: Project, form: Form) -> tuple[list[str], list[str], str]:
    """Returns the source's other columns, its labels, and the task that they suggest."""
    if not (sources := value_sources(project)):
        raise InputError(
            "There are no values yet. Add a sheet, drop a folder for each class, or type them under Values."
        )
    form.scope = source = form.choice("source", "Values from", sources)
    if source == FOLDERS:
        return [], ask_level(project, form), "class"
    if not source.startswith("sheets/"):
        target = TypedTarget.named(project, source)
        return [], target.grades if target.kind == "class" else [], target.kind
    sheet = tabs_of(project, source, tab := ask_photo_sheet(project, form, source))[0]
    names = [
        name
        for name in column_names(project, source, tab)
        if name != photo_column(sheet, form.values.get("image_column"))
    ]
    numbered = Counter(re.sub(r"[ _]?\d+", "", name, count=1) for name in names)
    targets = [*(name for name, count in numbered.items() if count > 1 and name not in names), *names]
    likely = next((name for name in targets if re.search(_TARGET, key(name))), None)
    column = form.choice("target", "Column to learn", targets, likely, " ", blank="Choose one", needed=True)
    is_known = column in sheet.cells
    labels = sorted(set(filter(None, map(text_of, sheet.cells[column])))) if is_known else []
    is_number = not is_known or sheet.is_numeric(column)
    return [name for name in names if name != column], labels, "number" if is_number else "class"


def ask_views(form: Form, columns: list[str]) -> str:
    hint = "The column in which the photos of one specimen have one value. It gets one answer from them all."
    return form.choice("views", "Several views of a specimen", columns, hint=hint, blank="No, each photo stands alone")


def ask_more(form: Form, label: str, sources: Mapping[str, str], first: str) -> None:
    """Further files of the kind of the `first`."""
    if others := {file: name for file, name in sources.items() if file != first}:
        form.several("more", label, others, hint="They must have the same columns.")


def ask_more_of_sheets(project: Project, form: Form, sheet: str, columns: list[str]) -> None:
    """The choices that only a sheet has. A verb that takes no scale gives no `columns`."""
    ask_more(form, "Also these sheets", project.choices("sheets"), sheet)
    if columns:
        hint = "A column of mm per pixel. One that is called mm_per_px needs no choice."
        form.choice("mm_per_px", "The scale of each photo is in", columns, hint=hint, blank="No other column")


def ask_workers(project: Project, form: Form) -> None:
    scheduler = project.equipment.scheduler
    is_shared = scheduler and form.switch("scheduler", "Use the cluster", hint=f"Its scheduler is {scheduler}.")
    form.values["scheduler"] = scheduler if is_shared else None
    if not is_shared:
        hint = "Usually one for each processor core. Fewer need less memory."
        form.number("workers", "Photos at a time", hint=hint, least=1, most=_MOST_WORKERS, whole=True)


def ask_total(form: Form) -> bool:
    return form.switch("total", "Each photo's value is the sum over its items", hint="As for a tray weighed whole.")


def fill_training(project: Project, form: Form, is_study: bool = False) -> None:
    columns, labels, usual = ask_source(project, form)
    source = form.scope
    form.scope = f"{source}@{form.values['target']}" if "target" in form.values else source
    offered = {task: title for task, title in _TASKS.items() if task != "sound" or not is_study}
    hint = "With “Sound items only”, it learns what is good, and marks whatever differs." if not is_study else " "
    task = form.choice("task", "Learn", offered, usual, hint, radio=True)
    if task == "sound":
        form.several("sound", "Sound are", labels[:MOST_CLASSES], hint=" ", needed=True)
    elif (
        task == "number"
        and usual == "class"
        and not (source.startswith("sheets/") and any(map(reads_as_number, labels)))
    ):
        form.obstacle = "These values are words, so they can't be learnt as a number. Choose “A class”."
    own_scope, form.scope = form.scope, source
    if columns:
        likely = next((name for name in columns if re.search(_GROUP, key(name))), None)
        hint = "The column that names each specimen or batch, so that its photos are never both learnt and tested."
        form.choice("group", "Group", columns, likely, hint, blank="None")
    form.scope = own_scope
    has_views = bool(columns) and task != "sound" and not is_study and bool(ask_views(form, columns))
    is_total = task == "number" and not (has_views or is_study) and ask_total(form)
    form.section = "More choices"
    if group := form.values.get("group"):
        hint = "Where one column alone does not name a specimen, as with tray and position."
        form.several("subgroup", "More columns of the group", [c for c in columns if c != group], hint=hint)
    form.scope = source
    if source.startswith("sheets/"):
        ask_more_of_sheets(project, form, source, columns)
    ask_workers(project, form)
    form.scope = own_scope
    if is_total:  # It is always a power law on the sizes.
        form.text("note", "Note")
        return
    if task == "number":
        bands = form.numbers("bands", "Bands", "The scores at which each higher grade begins, such as 7; 9.")
        if bands:
            form.text("grades", "Names of the bands", hint="Lowest first, with commas.")
        form.numbers("score_range", "Range of the scores", "The lowest and the highest possible, such as 0; 10.")
        if columns:
            form.several("judges", "Judges", [form.values["target"], *columns] if form.values["target"] else columns)
    elif task == "class":
        form.text("grades", "Order of the grades", hint="If the classes are grades: lowest first, with commas.")
    else:
        form.number("false_reject_pct", "Sound items to reject (%)", 5, needed=True)
    form.choice("frame", "Learn from", {"items": "Each item", "whole": "The whole frame"}, blank="Whichever suits")
    if task == "sound":
        ask_sound_network(project, form)
    else:
        ask_method(project, form, form.values.get("kind", ""), has_views)
    form.number("seed", "Seed", whole=True)
    if not is_study:
        form.text("note", "Note")


def sheets_of_values(
    project: Project, options: dict[str, Any], scratch: Path, label: str = "label"
) -> tuple[list[Path], str]:
    """The sheets of a source, and their name for people. The source's keys leave the `options`, and a target joins.

    `label` heads the names of folders.
    """
    source = options.pop("source")
    if source.startswith("sheets/"):
        files = [source, *options.pop("more", ())]
        return list(map(project.path, files)), listing(map(shown_name, files), 3)
    if source == FOLDERS:
        depth, options["target"] = int(options.pop("level")) + 1, label
        photos = [photo.split("/") for photo in project.photos()]
        rows = [{"image": "/".join(p[1:]), label: p[depth] if len(p) > depth + 1 else None} for p in photos]
        write_table(scratch / "folders.xlsx", ["image", label], rows)  # type: ignore[arg-type]
        return [scratch / "folders.xlsx"], "the names of the folders"
    target = TypedTarget.named(project, source)
    options["target"] = target.name
    if target.is_each:
        options.setdefault("frame", "items")
    return [target.write(scratch / "Values.xlsx")], typed_targets(project)[source]


def _for_the_verb(project: Project, options: dict[str, Any]) -> dict[str, Any]:
    if options["task"] == "sound":
        options |= {"task": None, "false_reject": options.pop("false_reject_pct") / 100}
    if "subgroup" in options:
        options["group"] = ",".join([options["group"], *options.pop("subgroup")])
    if len(options.get("judges", ())) > 1:
        options["target"] = None
    frame = options.pop("frame", "items" if project.has_outlines and not project.recipe.whole_frame else None)
    return with_networks(options) | {"whole_frame": frame and frame == "whole"}


@dataclass(frozen=True)
class Matches:
    ready: int
    classes: dict[str, int]
    without_photo: list[str]
    without_value: list[str]
    without_row: list[str]
    assumptions: list[str]


def matches(project: Project, form: Form) -> Matches:
    """What training would find, before any photo is measured."""
    options = form.options()
    with tempfile.TemporaryDirectory(dir=project.cache) as scratch:
        sheets, _ = sheets_of_values(project, options, Path(scratch))
        options = _for_the_verb(project, options)
        inputs = words_of(options.get("inputs"))
        reading: dict[str, Any] = {name: options.get(name) for name in ("tab", "image_column", "mm_per_px")}
        spec = BatchOptions(library=PhotoLibrary(project.folder / PHOTOS), **reading).sheet_spec(
            target=options["target"] or "score",
            labelled=True,
            task=options["task"] or "class",
            judges=tuple(options.get("judges", ())),
            texts=tuple(options[name] for name in ("group", "views") if name in options),
            inputs=inputs,
            needs_photos=not inputs,
        )
        batch = collect(sheets, spec)
    entries = [(job.name is None or job.photo is not None, entry) for job in batch.jobs for entry in job.entries]
    named = {project.file_of(job.photo) for job in batch.jobs if isinstance(job.photo, str)}
    labels = [str(entry.label) for has_photo, entry in entries if has_photo and entry.label is not None]
    return Matches(
        len(labels),
        dict(Counter(labels).most_common(12)) if batch.task == "class" else {},
        [entry.image or entry.place.rpartition(", ")[2] for has_photo, entry in entries if not has_photo],
        [entry.image or entry.place for has_photo, entry in entries if has_photo and entry.label is None],
        [shown_name(photo) for photo in project.photos() if photo not in named and batch.has_photos],
        [text for text in batch.assumptions if not text.startswith("Left out, with no row")],
    )


def order_training(project: Project, options: dict[str, Any]) -> Order:
    sheets, data = sheets_of_values(project, options, scratch := project.scratch())
    options = _for_the_verb(project, options)
    options["note"] = " ".join(filter(None, [project.simulated_note, options.get("note")]))
    # Which features to measure is for training to find out.
    options |= {"recipe": recipe_for_task(project, scratch, features=None), "library": PhotoLibrary(Path(PHOTOS))}
    output = free_path(project.folder / "models" / plain_name(f"{options['target'] or 'score'}.onnx".replace("/", "_")))
    file, names = project.file_of(output), list(map(project.file_of, sheets))
    return Order(partial(tasks.train, sheets=names, output=file, data=data, options=options))


def sheets_within(project: Project, options: dict[str, Any], scratch: Path, label: str = "label") -> list[str]:
    """For the verbs that take no library: sheets of the values that name the project's photos themselves."""
    sheets, options["data"] = sheets_of_values(project, options, scratch, label)
    return copies_within(project, sheets, scratch, options)


def copies_within(project: Project, sheets: list[Path], scratch: Path, options: dict[str, Any]) -> list[str]:
    """The copies have only the chosen tab, which so leaves the `options`."""
    tab, column = options.pop("tab", None), options.get("image_column")
    return [
        project.file_of(with_own_photos(project, sheet, free_path(scratch / f"{sheet.stem}.xlsx"), "../", tab, column))
        for sheet in sheets
    ]


def _fill_study(project: Project, form: Form) -> None:
    of_files = {"backbones": NETWORK_STUDIES["backbones"]} if project.files("networks") else {}
    form.choice("kind", "Compare", _STUDIES | (NETWORK_STUDIES if has_torch() else of_files), hint=" ")
    fill_training(project, form, is_study=True)


def _order_study(project: Project, options: dict[str, Any]) -> Order:
    sheets, kind = sheets_within(project, options, scratch := project.scratch()), options.pop("kind")
    facts = {"title": f"Study of {kind}, on {options.pop('data')}"}
    options = _for_the_verb(project, options) | {"recipe": recipe_for_task(project, scratch, features=None)}
    return Order(partial(tasks.report, facts=facts, verb="study", arguments=[kind, sheets], options=options))


TRAIN = Offer("train", "Train", "", "Train a model", "train", fill_training, order_training)
STUDY = Offer(
    "study",
    "Study methods",
    "Compare methods or features on your own data, as the papers do.",
    "Run the study",
    "study",
    _fill_study,
    _order_study,
)
