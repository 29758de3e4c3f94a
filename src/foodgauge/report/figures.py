"""Plots as SVG, with their text left editable."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from foodgauge.core.types import Array
from foodgauge.stats.agreement import Agreement

BLUE, ORANGE, GREY = "#0b6fa4", "#c4610a", "#55636a"
_MARKERS = "osD^vP*X<>hp"


def plot(
    draw: Callable[[Axes], object],
    x_label: str,
    y_label: str,
    size: tuple[float, float] = (4.2, 3.9),
    kind: str = "svg",
) -> bytes:
    def fill(figure: Figure) -> None:
        figure.set_layout_engine("constrained")
        draw(axes := figure.add_subplot(xlabel=x_label, ylabel=y_label))
        if axes.get_yscale() == "log":  # its own labels are formulas, which are switched off
            axes.yaxis.set_major_formatter("{x:g}")
            low, high = axes.get_ylim()
            axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")

    return saved(fill, size, [kind])[0]


def saved(
    fill: Callable[[Figure], None],
    size: tuple[float, float],
    kinds: Sequence[str] = ("svg",),
    settings: Mapping[str, object] | None = None,
) -> list[bytes]:
    """One figure of a size in inches, in each format. `settings` are Matplotlib's."""
    # A `$` in a column's name is no formula, and the viewer's fonts supply any glyph that ours lack.
    style = {"svg.fonttype": "none", "svg.hashsalt": "foodgauge", "text.parse_math": False, "font.size": 10.5}
    style |= {"axes.spines.top": False, "axes.spines.right": False, "savefig.dpi": 200, **(settings or {})}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure(figsize=size)
        fill(figure)
        files = [io.BytesIO() for _ in kinds]
        for file, kind in zip(files, kinds, strict=True):
            figure.savefig(file, format=kind, metadata={"Date": None, "Creator": None} if kind == "svg" else None)
    return [file.getvalue() for file in files]


def thinned(x: Array, y: Array, most: int = 1500) -> tuple[Array, Array]:
    """A long trace with only the lowest and the highest point of each stretch, so that no spike is lost."""
    if len(x) <= 2 * most:
        return x, y
    parts = np.array_split(np.arange(len(x)), most)
    kept = np.unique([part[pick(y[part])] for part in parts for pick in (np.argmin, np.argmax)])
    return x[kept], y[kept]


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


def straight_line(x: Array, y: Array, intercept: float, slope: float, x_label: str, y_label: str) -> bytes:
    def draw(axes: Axes) -> None:
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, intercept + slope * ends, color=ORANGE, linewidth=1.2)
        points(axes, x, y)

    return plot(draw, x_label, y_label)


def curves(training: Sequence[float], held: Sequence[float], best: int, label: str) -> bytes:
    def draw(axes: Axes) -> None:
        epochs = np.arange(1, len(training) + 1)
        axes.plot(epochs, training, "o-", color=BLUE, markersize=3, label="training")
        axes.plot(epochs, held, "s--", color=ORANGE, markersize=3, label="validation")
        axes.axvline(best + 1, color=GREY, linewidth=0.8, label="kept")
        axes.locator_params("x", integer=True)
        axes.legend(frameon=False)

    return plot(draw, "Epoch", label)


def log_lines(lines: Mapping[str, Sequence[float]], x_label: str, y_label: str) -> bytes:
    def draw(axes: Axes) -> None:
        for (name, values), marker in zip(lines.items(), cycle(_MARKERS)):
            axes.semilogy(range(1, len(values) + 1), values, marker=marker, markersize=3, label=name)
        axes.locator_params("x", integer=True)
        axes.legend(frameon=False, fontsize=8)

    return plot(draw, x_label, y_label)


def histograms(parts: Mapping[str, Array], threshold: float, label: str) -> bytes:
    def draw(axes: Axes) -> None:
        edges = np.histogram_bin_edges(np.concatenate([*parts.values(), [threshold]]), 30).tolist()
        for (name, values), colour, hatch in zip(parts.items(), (BLUE, ORANGE), (None, "//"), strict=True):
            if len(values):
                axes.hist(values, edges, color=colour, alpha=0.6, hatch=hatch, label=name)
        axes.axvline(threshold, color="k", linewidth=1, label="threshold")
        axes.legend(frameon=False)

    return plot(draw, label, "Items")


def confusion_matrix(matrix: Sequence[Sequence[int]], names: Sequence[str]) -> bytes:
    def draw(axes: Axes) -> None:
        shares = np.array(matrix) / np.maximum(np.sum(matrix, axis=1, keepdims=True), 1)
        places = np.arange(len(names))
        axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), fraction in np.ndenumerate(shares):
            axes.text(
                column, row, str(matrix[row][column]), ha="center", va="center", color="w" if fraction > 0.55 else "k"
            )
        axes.set_xticks(places, _short(names), **_slant(names, 30))
        axes.set_yticks(places, _short(names))
        axes.invert_yaxis()

    return plot(draw, "Predicted", "True")


def bars(values: Mapping[str, float], label: str, width: float = 5.8) -> bytes:
    def draw(axes: Axes) -> None:
        axes.barh(range(len(values)), list(values.values()), color=BLUE, tick_label=_short(list(values), 28))
        axes.invert_yaxis()

    return plot(draw, label, "", (width, max(2.0, 0.9 + 0.25 * len(values))))


def dots(scores: Mapping[str, Mapping[str, float]], label: str) -> bytes:
    """A row for each set of inputs, and a mark for each method."""
    rows = list(next(iter(scores.values())))

    def draw(axes: Axes) -> None:
        for index, (method, by_inputs) in enumerate(scores.items()):
            places = np.arange(len(rows)) + 0.15 * (index - (len(scores) - 1) / 2)
            axes.plot(list(by_inputs.values()), places, _MARKERS[index % len(_MARKERS)], label=method, linestyle="none")
        axes.set_yticks(range(len(rows)), _short(rows, 60))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.grid(color="0.9")
        if any(scores):
            axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))

    return plot(draw, label, "", (10, 1.6 + 0.3 * len(rows)))


def by_class(features: Mapping[str, Array], codes: Array, names: Sequence[str]) -> bytes:
    """A small box plot of each feature. Margins are fixed, since laying out dozens of plots takes seconds."""
    across = 5 if len(names) <= 4 else 3 if len(names) <= 10 else 1
    down, present = -(-len(features) // across), np.unique(codes)
    labels = _short([names[code] for code in present], 14)
    height = 2.1 if _slant(labels, 22) else 1.7

    def fill(figure: Figure) -> None:
        top, bottom = 1 - 0.3 / height / down, (height - 1.35) / height / down
        grid = GridSpec(down, across, figure, 0.05, bottom, 0.995, top, wspace=0.33, hspace=height - 1.15)
        for index, (name, values) in enumerate(features.items()):
            axes = figure.add_subplot(grid[index])
            quartiles = np.array([np.percentile(values[codes == code], [0, 25, 50, 75, 100]) for code in present]).T
            places = np.arange(len(present))
            axes.vlines(places, quartiles[0], quartiles[4], GREY, linewidth=0.8)
            axes.bar(places, quartiles[3] - quartiles[1], 0.55, quartiles[1], color="#9ccbe3", zorder=2)
            axes.hlines(quartiles[2], places - 0.275, places + 0.275, "k", zorder=3)
            axes.set_xticks(places, labels, **_slant(labels, 22))
            axes.locator_params("y", nbins=3)
            axes.tick_params(labelsize=8.5)
            axes.set_title(_short([name], 28)[0], size=9, y=1)
            axes.use_sticky_edges = False

    return saved(fill, (11, height * down))[0]


def shortened(name: str, most: int) -> str:
    """A long name keeps both ends, since names often differ only at one of them."""
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def _short(names: Sequence[str], most: int = 18) -> list[str]:
    return [shortened(name, most) for name in names]


def _slant(names: Sequence[str], room: int) -> dict[str, Any]:
    return {"rotation": 35, "ha": "right"} if len(names) * max(map(len, names)) > room else {}
