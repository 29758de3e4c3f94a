"""Plots as SVG, with their text left editable."""

import io
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foodgauge.core.types import Array
from foodgauge.stats.agreement import Agreement

BLUE, ORANGE, GREY = "#0b6fa4", "#c4610a", "#55636a"


def plot(draw: Callable[[Axes], object], x_label: str, y_label: str, size: tuple[float, float] = (4.2, 3.9)) -> bytes:
    # A `$` in a column's name is no formula, and the viewer's fonts supply any glyph that ours lack.
    style = {"svg.fonttype": "none", "svg.hashsalt": "foodgauge", "text.parse_math": False, "font.size": 10.5}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def points(axes: Axes, x: Array, y: Array) -> None:
    axes.scatter(x, y, s=18 if len(x) < 300 else 8, color=BLUE, alpha=0.6, linewidths=0, rasterized=len(x) > 3000)


def against_measured(measured: Array, predicted: Array, figures: Agreement, target: str) -> bytes:
    def draw(axes: Axes) -> None:
        ends = np.array([min(measured.min(), predicted.min()), max(measured.max(), predicted.max())])
        axes.plot(ends, ends, "--", color=GREY, linewidth=1, label="1:1")
        if figures.slope is not None and figures.intercept is not None:
            label = f"fit, slope {figures.slope:.2f}"
            axes.plot(ends, figures.intercept + figures.slope * ends, color=ORANGE, linewidth=1.2, label=label)
        points(axes, measured, predicted)
        axes.legend(frameon=False, loc="upper left")

    return plot(draw, f"Measured {target}", f"Predicted {target}")


def residuals(measured: Array, predicted: Array, target: str) -> bytes:
    def draw(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=1)
        points(axes, predicted, predicted - measured)

    return plot(draw, f"Predicted {target}", "Predicted - measured")


def bland_altman(measured: Array, predicted: Array, figures: Agreement, target: str) -> bytes:
    def draw(axes: Axes) -> None:
        axes.axhline(figures.bias, color=ORANGE, linewidth=1.2, label="bias")
        for limit, label in ((figures.loa_low, "95% limits"), (figures.loa_high, None)):
            if limit is not None:
                axes.axhline(limit, color=GREY, linestyle="--", linewidth=1, label=label)
        points(axes, (predicted + measured) / 2, predicted - measured)
        axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 0.98))

    return plot(draw, f"Mean of predicted and measured {target}", "Predicted - measured")
