"""A summary as a page, and a lot's certificate."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foodgauge.core.errors import PhotoError, counted, listing
from foodgauge.core.types import Array, Row
from foodgauge.files.photos import encode, read_photo
from foodgauge.report.figures import shortened
from foodgauge.report.page import Block, Figure, FigureRow, Gallery, Page, Section, Table, Text
from foodgauge.report.publication import axis_label, data_table, for_print, text_for
from foodgauge.trials.lots import LotItems
from foodgauge.trials.table import FILE, IMAGE, grouped, photo_named
from foodgauge.vision.draw import fitted

if TYPE_CHECKING:
    from foodgauge.trials.specification import LotVerdict, Specification

_CENTRE = ["x_px", "y_px"]
_MOST_PHOTOS, _PHOTO_PX, _MOST_BINS = 3, 600, 40
_MARK = (255, 110, 0)


def summary_page(items: LotItems, table: pd.DataFrame, lot: Row, assumptions: Sequence[str]) -> str:
    """`table` has a row for each group, and `lot` the figures of all items together."""
    everything, rows = np.ones(len(items.labels), bool), cast(list[Row], table.to_dict("records"))
    names = ["count", "left_out", "left_out_why", "in_clumps", "thousand_kernel_g"]
    names += [f"{name}_{figure}" for name in items.options.of for figure in ("mean", "sd", "d50", "total")]
    names += [name for name in table.columns if f"{name}_low" in table.columns]
    figures = [_histogram(items, everything, name, lot) for name in _plotted(items)]
    sections = [
        Section("All items", [*_distributions(items, lot), *_shares(lot, 95), FigureRow(figures, wide=True)]),
        Section("Each group", data_table("summary", rows, [*items.options.by, *names]) if len(rows) > 1 else []),
        Section("Photos", _photos(items, everything, lot)),
        Section("Method", [Text(_method(items, 95), True)]),
    ]
    title = f"Summary of {listing((source.name for source in items.tables.sources), 3)}"
    sections = [section for section in sections if section.blocks]
    return Page(title, _count_sentence(lot), sections, items.notes, assumptions=assumptions).html()


def certificate(
    items: LotItems,
    lots: Sequence[tuple[Array, Row, "LotVerdict"]],
    spec: "Specification",
    date: str,
    assumptions: Sequence[str],
) -> str:
    """One printed page for each lot, which has its members, its figures and its verdict."""
    sections = []
    for is_member, lot, verdict in lots:
        models = items.labels["model_id"][is_member].unique() if "model_id" in items.labels else []
        tables = listing(items.labels[FILE][is_member].unique(), 4)
        facts = [
            ["Lot", verdict.name, "Date", date],
            ["Product", spec.product or "not stated", "Model", listing(filter(None, models), 3) or "none"],
            ["Sample", _count_sentence(lot), "Tables", tables],
        ]
        limits = [
            [
                check.limit.of,
                str(check.limit),
                text_for(check.value),
                f"{text_for(check.low)} to {text_for(check.high)}" if 0 < check.high - check.low < np.inf else "",
                check.verdict,
            ]
            for check in verdict.checks
        ]
        header = ["Figure", "Limit", "Found", f"{spec.confidence_pct:g}% interval", "Verdict"]
        blocks: list[Block] = [Table([], facts), Table(header, limits, (2, 3))]
        blocks += [Text(verdict.sentence.removeprefix(f"{verdict.name}: {verdict.verdict}.").strip())]
        blocks += [*_distributions(items, lot, 4), *_shares(lot, spec.confidence_pct)]
        figures = [_histogram(items, is_member, name, lot) for name in _plotted(items)[:2]]
        blocks += [FigureRow(figures, wide=True), *_photos(items, is_member, lot)]
        method = f"Method: {_method(items, spec.confidence_pct)} {_VERDICT_METHOD}"
        blocks += [Text(" ".join([method, *items.notes, *assumptions]), True), Text(spec.note)]
        sections.append(Section(f"{verdict.name}: {verdict.verdict.upper()}", [b for b in blocks if b != Text("")]))
    return Page("Certificate of analysis", "", sections, is_form=True).html()


_VERDICT_METHOD = (
    "A limit is kept where its figure's whole interval lies within it, and broken where that lies wholly beyond it. The"
    " interval of a mean is Student's, that of D10, D50 or D90 is by ranks, and any other is by the bootstrap."
)


def _method(items: LotItems, confidence_pct: float) -> str:
    parts = [
        "Items that were flagged as cut by the frame or in doubt were left out, and clumps were counted by their"
        " estimated pieces."
    ]
    if any(items.volumes(name) is not None for name in items.options.of) or items.length:
        parts.append(f"Figures by volume weight each item by {items.volume_method}.")
    if items.length:
        parts.append(
            f"A grain is broken where it is shorter than {items.options.broken_below:g} of the mean length of the whole"
            " grains of its sample. The share by volume estimates the share by mass."
        )
    if items.length or items.options.classifiers:
        parts.append(f"Shares have exact (Clopper-Pearson) {confidence_pct:g}% intervals.")
    if items.options.sample_mass_g is not None:
        parts.append("The thousand-kernel weight is the weighed mass over the count, with items cut by the frame.")
    return " ".join([*parts, "The items are taken as a random sample of the lot, and as measured without bias."])


def _count_sentence(lot: Row) -> str:
    text = counted(int(lot["count"] or 0), "item")
    if lot["in_clumps"]:
        text += f", about {lot['in_clumps']:,} of them in clumps"
    text += f". Left out: {lot['left_out_why']}." if lot["left_out"] else ". None was left out."
    if weight := text_for(lot.get("thousand_kernel_g")):
        text += f" A thousand weigh {weight} g."
    return text


def _distributions(items: LotItems, lot: Row, most: int | None = None) -> list[Block]:
    figures = ("mean", "sd", "d10", "d50", "d90", "dv10", "dv50", "dv90", "total")
    titles = dict(zip(figures, ("Mean", "SD", "D10", "D50", "D90", "Dv10", "Dv50", "Dv90", "Total"), strict=True))
    shown = [figure for figure in figures if any(f"{name}_{figure}" in lot for name in items.options.of)]
    rows = [
        [axis_label(name), *(text_for(lot.get(f"{name}_{figure}")) for figure in shown)]
        for name in items.options.of[:most]
    ]
    return [Table(["", *map(titles.__getitem__, shown)], rows, range(1, len(shown) + 1))] if rows else []


def _shares(lot: Row, confidence_pct: float) -> list[Block]:
    """Side by side, where there are too many for one page."""
    cells = [
        [name, f"{lot[name]:.1f}", f"{lot[f'{name}_low']:.1f} to {lot[f'{name}_high']:.1f}"]
        for name in lot
        if f"#{name}" in lot and text_for(lot[name])
    ]
    across, header = min(len(cells), 2), ["Share", "%", f"{confidence_pct:g}% interval"]
    cells += [["", "", ""]] * (len(cells) % 2 if across > 1 else 0)
    rows = [
        [cell for row in cells[first : first + across] for cell in row] for first in range(0, len(cells), across or 1)
    ]
    return [Table(header * across, rows, (1, 2, 4, 5))] if rows else []


def _plotted(items: LotItems) -> list[str]:
    bands = [classifier.column for classifier in items.options.classifiers if classifier.edges]
    return list(dict.fromkeys(filter(None, [items.length, *bands, *items.options.of])))


def _histogram(items: LotItems, is_member: Array, name: str, lot: Row) -> Figure:
    values = items.good(name)[is_member[items.is_good]]
    values = values[~np.isnan(values)]
    counts, edges = np.histogram(values, min(_MOST_BINS, max(5, round(2 * len(values) ** (1 / 3)) + 4)))
    lines = [edge for classifier in items.options.classifiers if classifier.column == name for edge in classifier.edges]
    caption = "Dotted lines part the bands." if lines else ""

    def draw(axes: Axes) -> None:
        axes.bar(edges[:-1], counts, np.diff(edges), align="edge", color="#8fc1e3", edgecolor="k", linewidth=0.4)
        for edge in lines:
            axes.axvline(edge, color="k", linestyle=":")
        if name == items.length:
            axes.axvline(_broken_length(items, lot), color="k", linestyle="--")
        axes.locator_params("y", integer=True)

    caption += " Grains left of the dashed line are broken." if name == items.length else ""
    rows = zip(edges[:-1].tolist(), edges[1:].tolist(), counts.tolist(), strict=True)
    data: list[Row] = [{f"{name}_from": low, f"{name}_to": high, "items": count} for low, high, count in rows]
    return for_print(f"histogram-{name}", caption.strip(), draw, (axis_label(name), "Items"), data)


def _broken_length(items: LotItems, lot: Row) -> float:
    return float(items.options.broken_below or 0) * float(lot[f"whole_{items.length}"] or 0)


def _photos(items: LotItems, is_member: Array, lot: Row) -> list[Block]:
    """A few, evenly from first to last. A table names its photos from where it was made, or from its sheet's folder."""
    if IMAGE not in items.labels:
        return []
    photos, names = grouped(items.labels, [FILE, IMAGE])
    members = pd.unique(photos[is_member])
    is_broken = np.zeros(len(photos), bool)
    if items.length:
        is_broken = items.is_good & (items.numbers[items.length].to_numpy() < _broken_length(items, lot))
    pictures: list[tuple[bytes | None, Sequence[str]]] = []
    for photo in members[np.unique(np.linspace(0, len(members) - 1, _MOST_PHOTOS).astype(int))]:
        name = str(names[IMAGE][photo])
        marks = {
            cv2.MARKER_TILTED_CROSS: ~items.is_good & (photos == photo),
            cv2.MARKER_SQUARE: is_broken & (photos == photo),
        }
        picture = _marked(photo_named(name, items.tables), items.numbers, marks)
        words = [
            word
            for word, some in zip(("crosses: not measured", "squares: broken"), marks.values(), strict=True)
            if some.any()
        ]
        pictures.append((picture, [shortened(name, 40), "; ".join(words) if picture else "The photo was not found."]))
    more = [Text(f"These are {len(pictures)} of {len(members):,} photos.")] if len(members) > len(pictures) else []
    return [Gallery(pictures), *more]


def _marked(path: Path, numbers: pd.DataFrame, marks: dict[int, Array]) -> bytes | None:
    try:
        photo = read_photo(path)
    except PhotoError:
        return None
    canvas = fitted(photo, _PHOTO_PX, _PHOTO_PX)
    for marker, is_marked in marks.items() if set(_CENTRE) <= set(numbers.columns) else ():
        for x, y in (numbers[_CENTRE][is_marked].dropna().to_numpy() * len(canvas) / len(photo)).round():
            cv2.drawMarker(canvas, (int(x), int(y)), _MARK, marker, 20, 2)
    return encode(canvas, ".jpg")
