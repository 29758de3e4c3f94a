"""The offers that make a report from a table, a sheet or a run."""

import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from foodgauge.core.errors import InputError, listing
from foodgauge.drying.kinetics import SHAPES
from foodgauge.files.atomic import write_text
from foodgauge.files.names import key
from foodgauge.stats.cielab import INDICES
from foodgauge.trials.design import DIFFERENCES, ROW
from foodgauge.trials.specification import Specification
from foodgauge.trials.table import FILE, LAB, Tables
from foodgauge.trials.times import EXIF
from foodgauge.web.forms import Form, nested
from foodgauge.web.projects.project import Project, free_path, plain_name, shown_name
from foodgauge.web.projects.sheets import column_names, reaches_outside, with_own_photos
from foodgauge.web.work import tasks
from foodgauge.web.work.offers import Offer, Order
from foodgauge.web.work.results import result_in, table_choices
from foodgauge.web.work.training import ask_more, ask_tab

_PLACES = ("number", "x_px", "y_px", "flags", "model_id", "pieces", "mm_per_px")
_FIGURES = {
    "mean": "Mean",
    "d50": "Median (D50)",
    "d10": "D10",
    "d90": "D90",
    "sd": "Standard deviation",
    "total": "Total",
}
_OTHER_LIMITS = {
    "count": "The count",
    "broken_pct": "Broken (% by number)",
    "broken_volume_pct": "Broken (% by volume)",
}
_LOGGED = {"mass": "Mass", "ratio": "Moisture ratio", "moisture_db": "Moisture, dry basis"}
_LOGGED |= {"moisture_wb": "Moisture, wet basis"}
_OF_CERTIFICATE = {
    "date": "Date",
    "note": "Note",
    "confidence_pct": "Confidence (%)",
    "broken_below": "A broken grain is below this share of a whole one",
    "most_left_out_pct": "Most items left out (%)",
}
_ENDS = (("min", "At least"), ("max", "At most"))
_MOST_LIMITS, _MOST_CLASSES = 12, 6


def _ask_table(project: Project, form: Form) -> tuple[list[str], list[str]]:
    """Returns its columns of measurements, and those that can tell groups apart."""
    if not (choices := table_choices(project, "sheets", "runs")):
        raise InputError("There is no table yet. Make one with “Measure” or “Predict”, or drop a sheet here.")
    table = form.choice("table", "Table", choices)
    if table.startswith("results/"):
        form.warning = result_in(project, table.split("/")[1]).facts.get("warning", "")
    tab = ask_tab(project, form, table) if table.startswith("sheets/") else None
    form.section, form.scope = "Several tables", table
    _ask_more_tables(project, form)
    form.section = form.scope = ""
    source = Tables(project.path(table), tab=tab or None)
    columns = [name for name in source.columns if name not in _PLACES]
    own = source.columns[: source.columns.index("flags")] if {"flags", "x_px"} <= {*source.columns} else columns
    labels = [name for name in columns if name in own and not name.endswith(("_low", "_high", "_confidence"))]
    return [name for name in columns if source.is_numeric(name)], labels


def _tables_and_facts(
    project: Project, options: dict[str, Any], title: str, scratch: Path
) -> tuple[list[str], dict[str, Any]]:
    """A report shows the photos that a table names, so it gets copies of the tables that name no others."""
    tables = [options.pop("table"), *options.pop("more", ())]
    kept = {table: result_in(project, table.split("/")[1]).facts for table in tables if table.startswith("results/")}
    names = [kept[table]["title"] if table in kept else shown_name(table) for table in tables]
    is_outside = any(reaches_outside(project, table) for table in tables if table not in kept)
    if is_outside and tables[0].startswith("runs/"):
        raise InputError("This run names photos outside the project. Download its table, and add that as a sheet.")
    tab = options.pop("tab", None) if is_outside else None
    for index, (table, name) in enumerate(zip(tables, names, strict=True)):
        path, stem = project.path(table), plain_name(name.replace("/", " ")) if table in kept else Path(table).stem
        if is_outside or "photos" in kept.get(table, ()):
            path = with_own_photos(project, path, free_path(scratch / f"{stem}.xlsx"), "", tab)
        elif table in kept:  # Each is called table.csv, and a report tells tables apart by their names.
            path = Path(shutil.copy(path, free_path(scratch / f"{stem}.csv")))
        tables[index] = project.file_of(path)
    facts = {
        key: " ".join(dict.fromkeys(one[key] for one in kept.values() if one.get(key))) for key in ("warning", "note")
    }
    return tables, facts | {"title": f"{title}: {listing(names, 2)}"}


def _ask_more_tables(project: Project, form: Form) -> None:
    first = form.values["table"]
    alike = (
        project.choices(first.partition("/")[0]) if first.startswith(("sheets/", "runs/")) else table_choices(project)
    )
    ask_more(form, "Also these tables", alike, first)


def _groups(form: Form, labels: list[str]) -> dict[str, str]:
    return {name: name for name in labels} | ({FILE: "Each table"} if form.values.get("more") else {})


def _ask_figures(form: Form, numbers: list[str], labels: list[str]) -> None:
    form.several("of", "Columns to describe", numbers, hint="Without any: what was predicted, and the main sizes.")
    form.switch("broken", "Count broken grains")
    for number in range(1, _MOST_CLASSES + 1):
        name, label = f"classes.{number}", "Shares of" if number == 1 else f"Shares of ({number})"
        if not (
            column := form.choice(f"{name}.of", label, [*dict.fromkeys([*labels, *numbers])], blank="Nothing more")
        ):
            break
        if column in numbers:
            form.numbers(
                f"{name}.edges", f"Edges of the classes of {column}", "Such as 4; 6 for below 4, 4 to 6, and above."
            )
    form.number_or("sample_mass_g", "Mass of the sample (g)", [name for name in labels if name in numbers])


def _with_classes(options: dict[str, Any]) -> dict[str, Any]:
    options, classes = nested(options), []
    for one in options.get("classes", {}).values():
        edges = ",".join(f"{edge:.10g}" for edge in one.get("edges", []))
        classes.append(f"{one['of']}:{edges}" if edges else one["of"])
    return options | {"classes": classes}


def _fill_summary(project: Project, form: Form) -> None:
    numbers, labels = _ask_table(project, form)
    form.several("by", "Groups by", _groups(form, labels), hint="Without any, each photo or run is a group.")
    form.section = "More choices"
    _ask_figures(form, numbers, labels)


def _order_summary(project: Project, options: dict[str, Any]) -> Order:
    tables, facts = _tables_and_facts(project, options, "Summary", project.scratch())
    return Order(partial(tasks.summary, facts=facts, tables=tables, options=_with_classes(options)))


def _fill_certificate(project: Project, form: Form) -> None:
    numbers, labels = _ask_table(project, form)
    hint, files = "A file of limits (.toml) can be dropped here.", project.choices("limits")
    is_typed = not form.choice("limits_file", "Limits", files, next(iter(files), None), hint, blank="Type them below")
    if is_typed:
        _ask_limits(form, numbers)
    form.section = "More choices"
    form.several("by", "Lots by", _groups(form, labels), hint="Without any, all photos are one lot.")
    if is_typed:
        form.file_keys("spec.", Specification, _OF_CERTIFICATE)
    _ask_figures(form, numbers, labels)


def _ask_limits(form: Form, numbers: list[str]) -> None:
    form.text("spec.lot", "Lot")
    form.text("spec.product", "Product")
    limited = {name: name for name in numbers} | _OTHER_LIMITS | {"other": "Another column of a summary"}
    for number in range(1, _MOST_LIMITS + 1):
        name = f"limits.{number}"
        if not (column := form.choice(f"{name}.of", f"Limit {number}", limited, blank="None", needed=number == 1)):
            break
        if column in numbers:
            form.choice(f"{name}.figure", f"Figure of limit {number}", _FIGURES)
        elif column == "other":
            form.text(f"{name}.column", f"Column of limit {number}", hint="As a summary heads it.", needed=True)
        ends = [form.number(f"{name}.{end}", f"{word} (limit {number})", least=None) for end, word in _ENDS]
        if ends == [None, None]:
            form.obstacle = f"Give limit {number} a least or a most value."


def _order_certificate(project: Project, options: dict[str, Any]) -> Order:
    options = _with_classes(options)
    tables, facts = _tables_and_facts(project, options, "Certificate", scratch := project.scratch())
    if not (file := options.pop("limits_file", "")):
        limits = list(options.pop("limits").values())
        for limit in limits:
            limit["of"] = "_".join(filter(None, [limit.pop("column", limit["of"]), limit.pop("figure", "")]))
        write_text(path := scratch / "Limits.toml", tomlkit.dumps(options.get("spec", {}) | {"limit": limits}))
        file = project.file_of(path)
    return Order(partial(tasks.summary, facts=facts, tables=tables, options=options | {"spec": file}))


def _fill_comparison(project: Project, form: Form) -> None:
    numbers, labels = _ask_table(project, form)
    computed = [name for name in (*INDICES, *DIFFERENCES) if name not in numbers] if {*LAB} <= {*numbers} else []
    compared = [form.choice("of", "Compare", [*numbers, *computed], hint=" ", blank="Choose a column", needed=True)]
    hint = "To have them as columns, give “Measure” a sheet or a pattern of the names."
    form.several(
        "by", "Treatments", _groups(form, [name for name in labels if name not in ("image", *compared)]), hint=hint
    )
    units = {name: name for name in labels} | {ROW: "Each row"}
    unit = form.choice("unit", "Replicates", units, hint=" ", blank="Each photo")
    times = {name: name for name in labels if name != "image"} | ({EXIF: "When taken"} if "image" in labels else {})
    if form.choice("time", "Time", times, hint=" ", blank="None"):
        form.number("limit", "Spoilt at", hint="It gives the shelf life.", least=None)
    form.section = "More choices"
    others = [name for name in (*numbers, *computed) if name not in compared]
    form.several("also_of", "Also compare", others, hint="Each column is analysed separately.")
    if unit not in ("", ROW):
        form.several("also_unit", "More columns of a replicate", [name for name in labels if name != unit])


def _order_report(verb: str, title: str, project: Project, options: dict[str, Any]) -> Order:
    tables, facts = _tables_and_facts(project, options, title, project.scratch())
    if "logged" in options:
        options[options.pop("logged")] = options.pop("column")
    for name in (name for name in ("of", "unit") if f"also_{name}" in options):
        options[name] = [options[name], *options.pop(f"also_{name}")]
    inputs = tables if len(tables) > 1 else tables[0]
    return Order(partial(tasks.report, facts=facts, verb=verb, arguments=[inputs], options=options))


def _ask_sheet(
    project: Project, form: Form, label: str, sources: Mapping[str, str], has_tabs: bool = False
) -> list[str]:
    if not sources:
        raise InputError("There is no sheet yet. Drop one here.")
    form.scope = source = form.choice("table", label, sources)
    if not source.startswith("sheets/"):
        return []
    return column_names(project, source, ask_tab(project, form, source) if has_tabs else None)


def _fill_kinetics(project: Project, form: Form) -> None:
    columns = _ask_sheet(project, form, "Sheet or run", project.choices("sheets", "runs"), has_tabs=True)
    if columns:
        words = {"ratio": ("ratio", "mr"), "moisture_db": ("db",), "moisture_wb": ("wb",), "mass": ("mass", "weight")}
        found = {kind: name for kind in words for name in columns[::-1] if {*key(name).split("_")} & {*words[kind]}}
        logged = form.choice("logged", "What was logged", _LOGGED, next(iter(found), None))
        form.choice("column", "Its column", columns, found.get(logged), blank="Choose one", needed=True)
        if logged == "mass":
            form.number_or("dry_mass", "Dry mass", columns, "In the unit of the mass: a number or a column.")
            form.number_or("initial_moisture_db", "Or the initial moisture (g/g, dry basis)", columns, " ")
            form.number_or("tare", "Tare", columns)
        form.choice("time", "Time", columns, hint=" ", blank="By its name")
        form.choice("time_unit", "Unit of time", ["s", "min", "h"], hint=" ", blank="By its name")
        form.several("group", "Runs by", columns)
    form.section = "Diffusivity, energy and replicates"
    form.number_or("equilibrium", "Equilibrium moisture", ["fit", *columns])
    if form.choice("shape", "Shape", list(SHAPES), hint="For the effective diffusivity.", blank="None"):
        form.number_or("size_mm", "Thickness or diameter (mm)", columns)
        form.text("shrinkage", "Shrinkage", usual=columns or ["area_ratio"])
    if form.number_or("power_w", "Power (W)", columns) and columns and form.values["logged"] != "mass":
        form.number_or("initial_mass_g", "Initial mass (g)", columns)
    if columns:
        form.choice("temperature", "Temperature", columns, blank="None")
        form.several("by", "Conditions", columns)
    form.section = "Several files"
    ask_more(form, "Fit these with it", project.choices("sheets" if columns else "runs"), form.scope)


def _fill_vibration(project: Project, form: Form) -> None:
    columns = _ask_sheet(project, form, "Log", project.choices("sheets"))
    form.several("columns", "The three axes", columns, ["ax", "ay", "az"], " ", needed=True)
    form.choice("unit", "Unit", ["m/s2", "g", "mg"], hint=" ", blank="By their names")
    if not form.choice("time", "Time", columns, hint=" ", blank="By its name"):
        form.number("rate", "Or samples a second", hint=" ")
    ask_more(form, "Compare it with", project.choices("sheets"), form.scope)


def _fill_yields(project: Project, form: Form) -> None:
    columns = _ask_sheet(project, form, "Log", project.choices("sheets"))
    form.choice("mass", "Mass or mass flow", columns, hint=" ", blank="Choose a column", needed=True)
    form.text("unit", "Unit")
    form.number("swath_m", "Swath (m)", needed=True)
    form.section = "More choices"
    form.choice("time", "Time", columns, hint=" ", blank="By its name")
    form.choice("nmea", "The receiver's log", project.choices("logs", "sheets"), blank="None")
    form.number("delay_s", "Delay (s)")
    form.number("cell_m", "Cell (m)", 10)


def _report(name: str, title: str, lead: str, button: str, fill: Any) -> Offer:
    return Offer(name, title, lead, button, name, fill, partial(_order_report, name, title))


SUMMARY = Offer(
    "summary",
    "Summary",
    "Counts, sizes and shares for each photo or group, with plots.",
    "Sum up",
    "summary",
    _fill_summary,
    _order_summary,
)
CERTIFICATE = Offer(
    "certificate",
    "Certificate",
    "Whether a lot keeps its limits, as a page to print.",
    "Make the certificate",
    "summary",
    _fill_certificate,
    _order_certificate,
)
COMPARE = _report(
    "compare", "Comparison", "Whether treatments differ, and how fast they change.", "Compare", _fill_comparison
)
KINETICS = _report(
    "kinetics", "Drying kinetics", "Thin-layer models of a drying curve, from a sheet or a run.", "Fit", _fill_kinetics
)
VIBRATION = _report(
    "vibration", "Vibration", "The strength and the frequencies in an accelerometer's log.", "Analyse", _fill_vibration
)
YIELDS = _report(
    "yield_map", "Yield map", "The yield of a field, from a harvester's log.", "Make the map", _fill_yields
)
