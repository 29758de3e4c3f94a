"""`export`: a run as a table, a map or a report."""

import json
import logging
from pathlib import Path

from foodgauge.core.clock import stamp
from foodgauge.core.errors import InputError, choices
from foodgauge.core.types import PathLike
from foodgauge.drying.report import dryer_page, table_of
from foodgauge.files import tables
from foodgauge.files.atomic import write_text
from foodgauge.files.outputs import claim, write_picture
from foodgauge.line import export as line
from foodgauge.line.contact_sheet import contact_sheet
from foodgauge.line.report import map_picture, shift_page
from foodgauge.runs.store import Run

log = logging.getLogger(__name__)

_TABLES = {"line": ("items", "events"), "dryer": ("samples", "slices", "readings", "events")}


def export(
    run: PathLike, output: PathLike, *, table: str | None = None, crops: PathLike | None = None, overwrite: bool = False
) -> None:
    """Export a run as a table, a report, a map or a contact sheet. The run may still be in progress.

    Parameters
    ----------
    run
        The run file (.sqlite) of a conveyor or a dryer.
    output
        A table (.csv, .xlsx), the report (.html), a map (.geojson, .png), or a contact sheet of what a belt counted
        (.jpg; .png where the run has no yield map).
    table
        What to export. Give events for the alarms and events, or items for a map of points or a contact sheet. A dryer
        also has slices and readings.
    crops
        Write the stored pictures of the items into this folder. The output is then a sheet for labelling them.
    overwrite
        As in `train`.

    Returns
    -------
    None
        The result is the file.

    Examples
    --------
    >>> export("line.sqlite", "items.csv")
    >>> len(Path("items.csv").read_text().splitlines())  # the header, and five items
    6
    """
    path, suffix = Path(output), Path(output).suffix.lower()
    suffixes = tables.SUFFIXES if crops else [*tables.SUFFIXES, ".html", ".geojson", ".png", ".jpg"]
    claim(path, "export", suffixes, [Path(run)], overwrite)
    with Run(Path(run)) as stored:
        stored.hold_still()
        if not stored.facts.get("starts"):
            raise InputError(f"{run} holds nothing: it was cut off as it began.")
        if stored.shortfall:
            log.warning("%s", stored.shortfall)
        is_dryer, known = stored.facts["kind"] == "dryer", _TABLES[stored.facts["kind"]]
        if table not in (None, *known):
            raise InputError(f"--table: this run has no table '{table}'. {choices(str(table), known)}")
        if is_dryer and (crops or suffix in (".geojson", ".png", ".jpg")):
            raise InputError(f"{run} is the run of a dryer, which has no crops or map. Write a table or the report.")
        if crops:
            tables.write_table(path, *line.label_table(stored, path, Path(crops)))
        elif suffix in tables.SUFFIXES and table == "events":
            columns = "time", "kind", "name", "text"
            events = stored.rows("SELECT * FROM events ORDER BY rowid")
            tables.write_table(
                path, columns, (dict(zip(columns, (stamp(time), *rest), strict=True)) for time, *rest in events)
            )
        elif suffix in tables.SUFFIXES:
            tables.write_table(path, *(table_of(stored, table) if is_dryer else line.item_table(stored)))
        elif is_dryer:
            write_text(path, dryer_page(stored))
        else:
            _write_line(path, stored, table)


def _write_line(path: Path, run: Run, table: str | None) -> None:
    if path.suffix.lower() == ".geojson":
        write_text(path, json.dumps(line.geojson(run, table == "items")))
    elif path.suffix.lower() == ".png" and table != "items" and (mapped := line.run_map(run)):
        write_picture(path, map_picture(mapped, "png"), "export")
    elif path.suffix.lower() == ".png" and table != "items" and not run.picture_count:
        raise InputError(
            f"{run.path} has no yield map, which needs swath_m under [gps] in the station, and no crops for a contact"
            " sheet, which need a section [crops]."
        )
    elif path.suffix.lower() in (".png", ".jpg"):
        write_picture(path, contact_sheet(run), "export")
    else:
        try:
            yield_map = line.run_map(run)
        except InputError as error:
            yield_map = None
            log.warning("The report has no map. %s", error)
        write_text(path, shift_page(run, yield_map))
