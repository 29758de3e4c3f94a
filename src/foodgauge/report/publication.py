"""Figures and tables for a paper: a journal's column wide, clear in grey, and each with its data."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from foodgauge.core.types import Array, Cell, Row
from foodgauge.files.tables import columns_of, csv_bytes
from foodgauge.report.figures import saved, shortened
from foodgauge.report.page import Block, Download, Figure, Table, Text, number

COLUMN_MM, DPI = 90, 300
_HEIGHT_MM, _LEGEND_ROW_MM, _MM_PER_INCH = 64, 3.8, 25.4
_COLOURS = ("#000000", "#e08a1e", "#1f5f9e", "#8fc1e3", "#8c1d40", "#5aa469")
"""Neighbours differ in lightness, and each series has its own marker and line too."""
_MARKERS, _LINES = "os^Dv<P>X", ("-", "--", "-.", ":")
_MOST_IN_LEGEND, _MOST_ROWS = 16, 200
_SYMBOLS = {
    "lab_l": "L*", "lab_a": "a*", "lab_b": "b*", "chroma": "C*", "lab_hue_deg": "Hue angle (°)",
    "delta_e": "ΔE00", "delta_e_ab": "ΔE*ab",
}  # fmt: skip
_UNITS = {"mm2": "mm²", "mm3": "mm³", "px3": "px³", "pct": "%", "c": "°C", "deg": "°"}


def style(index: int, **changes: Any) -> dict[str, Any]:
    """The colour, the marker and the line of a series, as Matplotlib's keywords."""
    colour = _COLOURS[index % len(_COLOURS)]
    return {
        "color": colour,
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _LINES[index % len(_LINES)],
        "markerfacecolor": "white" if index % 2 else colour,
        **changes,
    }


def axis_label(column: str) -> str:
    """
    >>> axis_label("area_mm2"), axis_label("lab_l"), axis_label("Firmness (N)"), axis_label("pH")
    ('Area (mm²)', 'L*', 'Firmness (N)', 'pH')
    """
    if column in _SYMBOLS or not re.fullmatch("[a-z0-9_]+", column):
        return _SYMBOLS.get(column, column)
    stem, _, unit = column.rpartition("_")
    if stem and unit in (*_UNITS, "mm", "cm", "px", "g", "kg", "mg", "ml", "s", "min", "h", "d"):
        return f"{stem.replace('_', ' ').capitalize()} ({_UNITS.get(unit, unit)})"
    return column.replace("_", " ").capitalize()


def for_print(
    name: str, caption: str, draw: Callable[[Axes], object], labels: tuple[str, str], data: Sequence[Row]
) -> Figure:
    """A plot as SVG and as PNG, with the `data` that it shows. Whatever is drawn with a label is in its legend."""

    def fill(figure: Canvas) -> None:
        figure.set_layout_engine("constrained")
        draw(axes := figure.add_subplot(xlabel=labels[0], ylabel=labels[1]))
        handles, names = axes.get_legend_handles_labels()
        if 0 < len(names) <= _MOST_IN_LEGEND:
            across = max(1, min(len(names), 3, 62 // (max(map(len, names)) + 8)))
            figure.legend(handles, [shortened(name, 50) for name in names], loc="outside upper center", ncols=across)
            figure.set_figheight((_HEIGHT_MM + _LEGEND_ROW_MM * math.ceil(len(names) / across)) / _MM_PER_INCH)

    settings = {"font.size": 8, "lines.linewidth": 1, "lines.markersize": 3.5, "lines.markeredgewidth": 0.8}
    settings |= {"legend.frameon": False, "legend.fontsize": 7.5, "errorbar.capsize": 2, "savefig.dpi": DPI}
    svg, png = saved(fill, (COLUMN_MM / _MM_PER_INCH, _HEIGHT_MM / _MM_PER_INCH), ("svg", "png"), settings)
    return Figure(re.sub(r"[^\w.-]+", "-", name), caption, svg, png, csv_bytes(columns_of(data), data))


def numbers_in(rows: Sequence[Row], column: str) -> Array:
    """NaN where a row has none."""
    return np.array([row.get(column) for row in rows], float)


def data_table(name: str, rows: Sequence[Row], shown: Sequence[str] = ()) -> list[Block]:
    """A table of some or all columns, and the link to the whole of it."""
    if not rows:
        return []
    columns = [column for column in shown or columns_of(rows) if any(text_for(row.get(column)) for row in rows)]
    numeric = [i for i, column in enumerate(columns) if any(isinstance(row.get(column), int | float) for row in rows)]
    cells = [[text_for(row.get(column), column) for column in columns] for row in rows[:_MOST_ROWS]]
    blocks: list[Block] = [Table([column.replace("_", " ") for column in columns], cells, numeric, is_dense=True)]
    if len(rows) > _MOST_ROWS:
        blocks.append(Text(f"These are the first {_MOST_ROWS} of {len(rows):,} rows."))
    return [*blocks, Download(f"{name}.csv", "Download the table", csv_bytes(columns_of(rows), rows))]


def text_for(cell: Cell, column: str = "") -> str:
    """A cell as a paper would print it.

    >>> text_for(0.00002, "p"), text_for(1234.567), text_for(4.01e-10), text_for(6.0), text_for(float("nan"))
    ('< 0.001', '1,235', '4.010e-10', '6', '')
    """
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    if not math.isfinite(cell):
        return ""
    if column == "p" or column.startswith("p_"):
        return "< 0.001" if cell < 0.001 else f"{cell:.3f}"
    if column.endswith("r2"):
        return f"{cell:.4f}"
    return f"{cell:,.0f}" if cell.is_integer() else number(cell, 4)
