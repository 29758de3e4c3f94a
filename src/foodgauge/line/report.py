"""The shift report, and the picture of a yield map."""

from collections import Counter
from datetime import datetime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from foodgauge.core.clock import stamp
from foodgauge.core.errors import counted
from foodgauge.core.flags import words_in
from foodgauge.files.photos import encode, read_photo
from foodgauge.line.inspection import mass_kg
from foodgauge.line.summary import LineSummary, duration, summary_of
from foodgauge.line.yields import YieldMap
from foodgauge.report.figures import BLUE, bars, plot
from foodgauge.report.page import Figure, FigureRow, Gallery, Page, Section, Table, Text, number, share
from foodgauge.runs.store import Run
from foodgauge.station.report import event_section, station_section
from foodgauge.vision.draw import fitted

_MOST_REJECTS, _MOST_CROPS = 24, 200
_GATES = {
    "fired": "Sorted out by a gate",
    "expired": "Not sorted out: the command expired",
    "no_gate": "Not sorted out: no gate in its lane",
    "unsent": "Not known to be sorted out: the station was killed while its command waited",
    "due": "Its command still waits, or the station was killed",
    "run_ended": "Had not reached its gate when the run ended",
    "not_driven": "Would have been sorted out, but this was a recording",
}


def map_picture(mapped: YieldMap, kind: str = "svg") -> bytes:
    rate, area = number(mapped.figures["t_per_ha"]), number(mapped.figures["area_ha"])

    def draw(axes: Axes) -> None:
        cells = mapped.cells - mapped.cells.min(axis=0)
        squares = (cells[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])) * mapped.cell_m
        known = mapped.t_per_ha[np.isfinite(mapped.t_per_ha)]
        tiles = PolyCollection(list(squares), array=mapped.t_per_ha, cmap="viridis", edgecolors="face", linewidths=0.2)
        tiles.set_rasterized(len(cells) > 1500)
        tiles.set_clim(*(np.percentile(known, [2, 98]) if len(known) else (0, 1)))
        axes.add_collection(tiles)
        axes.autoscale_view()
        axes.set_aspect("equal", "datalim")
        axes.set_title(f"{rate} t/ha on {area} ha, in cells of {mapped.cell_m:g} m")
        axes.figure.colorbar(tiles, ax=axes, label="Yield (t/ha)", extend="both")

    lon, lat = mapped.cells.min(axis=0) * mapped.cell_m / mapped.track.metres_per_degree + mapped.track.origin
    return plot(draw, f"Metres east of {lon:.5f}°", f"Metres north of {lat:.5f}°", (8, 7), kind)


def map_section(mapped: YieldMap) -> Section:
    figures = mapped.figures
    text = (
        f"{number(figures['mass_t'])} t on {number(figures['area_ha'])} ha. Each cell is the mass from it over the area"
        " swept in it, taking the swath as always full. A cell that was barely touched is blank."
    )
    if mapped.unplaced_kg:
        text += f" Another {number(figures['unplaced_t'])} t came without a position."
    return Section("Yield map", [Text(text), FigureRow([Figure("yield-map", "", map_picture(mapped))], wide=True)])


def shift_page(run: Run, mapped: YieldMap | None) -> str:
    summary, mass = summary_of(run), run.facts.get("mass")
    times, masses, by_class, words = [], [], Counter[str](), Counter[str]()
    for time, row in run.records():
        kg = mass_kg(row, mass)
        times.append(time)
        masses.append(kg)
        by_class[str(row["class"])] += kg  # type: ignore[assignment]
        words.update(words_in(row.get("flags")))
    sections = [Section("Totals", [_totals(summary, words)])]
    if times:
        figures = [_flow(run, times, masses if mass else None)]
        figures.append(Figure("classes", "Items by class.", bars(summary.classes, "Items", 4.2)))
        if mass and (weighed := [kg / mass[1] for kg in masses if kg]):
            svg = plot(lambda axes: axes.hist(weighed, min(40, len(weighed) // 4 + 3), color=BLUE), mass[0], "Items")
            figures.append(Figure("masses", "The measured items.", svg))
        header = ("Class", "Items", "Share", "kg") if mass else ("Class", "Items", "Share")
        rows = [
            [name, f"{count:,}", share(count / summary.items), number(by_class[name], 4)][: len(header)]
            for name, count in summary.classes.items()
        ]
        sections.append(Section("Items", [Table(header, rows, (1, 2, 3)), FigureRow(figures)]))
    sections += [map_section(mapped)] if mapped else []
    sections += [event_section(run), station_section(run), *_galleries(run)]

    spans, name = run.spans, run.facts["starts"][-1]["station"]["name"]
    notes = [] if summary.stop_reason else ["This run has no end: it is still running, or was killed."]
    notes += [run.shortfall] if run.shortfall else []
    if spans and (idle := spans[-1][1] - spans[0][0] - summary.seconds) > 1:
        notes.append(f"For {duration(idle)} no frames were judged. What passed then is in none of these figures.")
    notes += [f"{link} has yet to take {counted(count, 'result')}." for link, count in summary.unsent.items()]
    period = f"From {_minute(spans[0][0])} to {_minute(spans[-1][1])}." if spans else ""
    banner = "Simulated: this belt was rendered. The figures say nothing about real food." if summary.simulated else ""
    return Page(f"Shift report: {name}", summary.sentence, sections, notes, banner, period, summary.assumptions).html()


def _minute(time: float) -> str:
    return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}"


def _totals(summary: LineSummary, words: Counter[str]) -> Table:
    counts = {"Items": summary.items, "Rejected": summary.rejected, "Not measured": summary.unmeasured}
    counts |= {_GATES.get(name, name): count for name, count in summary.gates.items()}
    counts |= {f"Flagged {word}": count for word, count in words.most_common()}
    counts |= {"Frames judged": summary.frames, "Frames lost": summary.dropped_frames}
    rows = [(title, f"{count:,}") for title, count in counts.items()]
    latencies = " and ".join(number(ms, 2, "ms") for ms in summary.latency_ms.values())
    return Table(("", ""), [*rows, ("From frame to result: median and 99th percentile", latencies)], (1,))


def _flow(run: Run, times: list[float], masses: list[float] | None) -> Figure:
    first, last = min(times[0], *(span[0] for span in run.spans)), max(times[-1], *(span[1] for span in run.spans))
    step = next((size for size in (5, 10, 30, 60, 300, 900, 3600) if (last - first) / size <= 40), 86_400)
    edges = np.arange(0, last - first + step + 1e-6, step)
    totals = np.histogram(np.subtract(times, first), edges, weights=masses)[0]
    widths = np.maximum(np.diff(np.minimum(edges, last - first)), step / 2)
    unit, name = (1, "Seconds") if step < 30 else (60, "Minutes") if step < 900 else (3600, "Hours")
    svg = plot(
        lambda axes: axes.stairs(3600 * totals / widths, edges / unit, fill=True, color=BLUE),
        f"{name} from the start",
        "kg/h" if masses else "Items an hour",
    )
    return Figure("flow", f"In steps of {duration(step)}.", svg)


def _galleries(run: Run) -> list[Section]:
    rejects = _gallery(run, "WHERE json_extract(records.data, '$.reject') ORDER BY id DESC", _MOST_REJECTS)
    sections = [Section("The latest rejects", [rejects])] if rejects.pictures else []
    if (kept := run.picture_count) > len(rejects.pictures):
        text = "For a contact sheet in one picture, export the run as a .jpg."
        if kept > _MOST_CROPS:
            text = f"The first {_MOST_CROPS:,} of the {kept:,} crops that were kept. {text}"
        sections.append(Section("What was counted", [Text(text), _gallery(run, "ORDER BY id", _MOST_CROPS)]))
    return sections


def _gallery(run: Run, choice: str, most: int) -> Gallery:
    pictures = []
    for time, row, picture in run.crops(f"{choice} LIMIT ?", most):
        values = [f"{name} {number(float(row[name] or 0))}" for name in run.facts.get("shown", []) if name in row]
        flags = [str(row["flags"])] if row.get("flags") else []
        lines = [f"Item {row['id']}: {row['class']}", *values, stamp(time)[11:19], *flags]
        pictures.append((encode(fitted(read_photo(picture, "A crop"), 1, 260), ".jpg"), lines))
    return Gallery(pictures)
