"""The results of `compare`, in words, as figures and as a page."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from foodgauge.core.errors import listing
from foodgauge.core.types import Array, Row
from foodgauge.files.numbers import reads_as_number
from foodgauge.files.tables import columns_of
from foodgauge.report.figures import shortened
from foodgauge.report.page import Block, Figure, FigureRow, Page, Section, Text, number, p_value
from foodgauge.report.publication import axis_label, data_table, for_print, numbers_in, style
from foodgauge.trials.comparison import ALPHA, MISFIT, Outcomes
from foodgauge.trials.table import name_of

_COLOUR_METHOD = "Colour is in CIELAB. That of a camera agrees with a colorimeter only after correction by a card."
_COLOURS = {
    "delta_e_ab": "ΔE*ab is the CIE 1976 difference.",
    "delta_e": "ΔE00 is the CIEDE2000 difference.",
    "browning_index": "The browning index is 100 (x - 0.31) / 0.17, with x = (a* + 1.75 L*) / (5.645 L* + a* -"
    " 3.012 b*).",
    "whiteness_index": "The whiteness index is Judd's, 100 - √((100 - L*)² + a*² + b*²).",
    "yellowness_index": "The yellowness index is 142.86 b* / L*.",
}


def sentences(outcomes: Outcomes, time_unit: str) -> list[str]:
    """What the tests say, and each group's rate or shelf life."""
    tests = []
    for row in outcomes.anova:
        p = float(row.get("p_corrected", row["p"]) or 0)
        finding = "an effect of" if p < ALPHA else "no clear effect of"
        if p >= ALPHA > float(row["p"] or 0):
            finding = "an effect, but only before the correction for repeated measures, of"
        name, corrected = str(row["factor"]).replace(":", " by "), "corrected " if "p_corrected" in row else ""
        tests.append(f"{finding} {name} (F({row['df']}, {row['df_error']}) = {row['f']:.4g}, {corrected}{p_value(p)})")
    lines = [f"{outcomes.data.of}: {'; '.join(tests)}."] if tests else []
    for row in (row for row in outcomes.rates if row["is_better"]):
        name, unit = _in_legend(_group_of(outcomes, row), list(outcomes.data.factors)), time_unit or "unit of time"
        law = "first" if row["order"] else "zero"
        text = f"{outcomes.data.of} of {name}" if outcomes.data.factors else outcomes.data.of
        text += f": {law} order fits better (R² = {row['r2']:.2f}), from {number(_figure(row, 'start'))}"
        text += f" with k = {row['rate']:.3g} per {unit}."
        if row.get("remark") == MISFIT:
            text += f" There is no time to {row['limit']:g}, because {MISFIT}. Read it from the means."
        elif "limit" in row and row["time_to_limit"] is None:
            text += f" It does not reach {row['limit']:g}: {row['remark']}."
        elif "limit" in row:
            life, low, high = (_figure(row, column) for column in ("time_to_limit", "time_low", "time_high"))
            ends = f"{number(low)} to {number(high)}" if np.isfinite(high) else f"at least {number(low)}"
            remark = f", but {'that is ' if np.isfinite(high) else ''}{row['remark']}" if row["remark"] else ""
            text += f" It reaches {row['limit']:g} at {number(life, unit=time_unit)} (95%: {ends}){remark}."
        lines.append(text)
    return lines


def method(results: Sequence[Outcomes], unit: str) -> str:
    first = results[0]
    parts = [
        f"The experimental unit was the {unit}: its items were averaged, and n counts units. Items that were flagged as"
        " cut, clumped or in doubt were left out."
    ]
    if any(outcomes.anova for outcomes in results):
        factors = listing([*first.data.factors, *filter(None, [first.time])])
        parts.append(f"The effects of {factors} were tested by analysis of variance, with sums of squares of type II.")
        if first.data.subjects is not None:
            parts.append(
                "Units were measured repeatedly, so differences between units were tested on their means, and the"
                " others within units with the Greenhouse-Geisser correction."
            )
        if any(outcomes.pairs for outcomes in results):
            when = ", over the whole trial and at each time" if first.time else ""
            parts.append(f"Means were compared by the Tukey-Kramer test at {ALPHA:g}{when}.")
            parts.append(f"Means{' of one time' if first.time else ''} that share a letter were not shown to differ.")
        tests = dict.fromkeys(row["test"] for outcomes in results for row in outcomes.checks)
        parts += [f"The assumptions and the result were checked with these tests: {listing(tests)}."] if tests else []
    if any(outcomes.rates for outcomes in results):
        each = " to each unit, and averaged" if first.data.subjects is not None else ""
        parts.append(
            f"Laws of zero order, y0 + k t, and of first order, y0 exp(k t), were fitted by least squares{each}; the"
            " second to ln y. R² is of y for both."
        )
        if first.rates and "limit" in first.rates[0]:
            parts.append("The interval of the time to the limit is where the line's 95% band meets it.")
    columns = [outcomes.data.of for outcomes in results]
    if any(name in _COLOURS or name.startswith("lab_") for name in columns):
        parts += [_COLOUR_METHOD, *(_COLOURS[name] for name in columns if name in _COLOURS)]
    return " ".join([*parts, "statsmodels fitted the models, and SciPy gave the distributions."])


def trial_page(
    results: Sequence[Outcomes], unit: str, time_unit: str, notes: Sequence[str], assumptions: Sequence[str]
) -> str:
    sections, lead = [], sentences(results[0], time_unit)[0] if results[0].anova else ""
    for outcomes in results:
        of = outcomes.data.of
        blocks: list[Block] = [Text(line) for line in sentences(outcomes, time_unit) if line != lead]
        blocks.append(FigureRow(_curves(outcomes) if outcomes.time else [_means(outcomes)], wide=True))
        sections.append(Section(axis_label(of), blocks))
        for name, heading, rows in (
            ("means", "Means with 95% intervals", outcomes.means),
            ("anova", "Analysis of variance", outcomes.anova),
            ("pairs", "Tukey's pairs, a less b", outcomes.pairs),
            ("checks", "Checks", outcomes.checks),
            ("rates", "Rates", outcomes.rates),
        ):
            if rows:
                shown = [column for column in columns_of(rows) if column != "of"]
                sections.append(Section(f"{axis_label(of)}: {heading}", data_table(f"{of}-{name}", rows, shown)))
    sections.append(Section("Method", [Text(method(results, unit), True)]))
    title = f"Comparison of {listing((outcomes.data.of for outcomes in results), 4)}"
    return Page(title, lead, sections, notes, reading=f"The unit is the {unit}.", assumptions=assumptions).html()


def _group_of(outcomes: Outcomes, row: Row) -> str:
    return name_of(row[name] for name in outcomes.data.factors) or "all"


def _in_legend(name: str, columns: Sequence[str]) -> str:
    """A bare number needs the name of its column."""
    return f"{columns[0]} {name}" if reads_as_number(name) and name and columns else name


def _figure(row: Row, column: str) -> float:
    return np.nan if (cell := row.get(column)) is None else float(cell)


def _means(outcomes: Outcomes) -> Figure:
    """The first factor runs along the axis, and the others make series."""
    data, rows = outcomes.data, outcomes.means
    along, *others = data.factors
    series = list(dict.fromkeys(name_of(row[name] for name in others) for row in rows))
    width, levels = 0.8 / len(series), [shortened(level, 20) for level in data.levels[along]]

    def draw(axes: Axes) -> None:
        for group, row in enumerate(rows):
            index, values = series.index(name_of(row[name] for name in others)), data.values[data.groups == group]
            x, look = (
                data.levels[along].index(str(row[along])) + (index + 0.5) * width - 0.4,
                style(index, linestyle="none"),
            )
            is_first = _in_legend(series[index], others) not in axes.get_legend_handles_labels()[1]
            axes.plot(
                np.full(len(values), x + min(width / 3, 0.12)), data.offset + values, ".", color="0.6", markersize=2.5
            )
            label = _in_legend(series[index], others) if is_first and others else None
            axes.errorbar(x, _figure(row, "mean"), _figure(row, "se"), label=label, **look)
            top = max(data.offset + values.max(), _figure(row, "mean") + np.nan_to_num(_figure(row, "se")))
            axes.annotate(str(row["letters"] or ""), (x, top), (0, 3), textcoords="offset points", ha="center")
        is_crowded = len(levels) * max(map(len, levels)) > 45
        axes.set_xticks(
            range(len(levels)), levels, rotation=35 if is_crowded else 0, ha="right" if is_crowded else "center"
        )
        axes.set_xlim(-0.5, len(levels) - 0.5)
        axes.margins(y=0.12)

    caption = (
        "Means with their standard errors, and each unit in grey. Means that share a letter are not shown to differ."
    )
    return for_print(
        f"{data.of}-means", caption, draw, (axis_label(along), axis_label(data.of)), [*rows, *outcomes.units]
    )


def _curves(outcomes: Outcomes) -> list[Figure]:
    of, time = outcomes.data.of, outcomes.time
    series: dict[str, list[Row]] = {}
    for row in outcomes.means:
        series.setdefault(_group_of(outcomes, row), []).append(row)
    x_label, y_label = axis_label(time), axis_label(of)

    def points(axes: Axes, mean: str, error: str, is_joined: bool = True) -> None:
        for index, (name, rows) in enumerate(series.items()):
            look = style(index, markevery=len(rows) // 40 + 1, **({} if is_joined else {"linestyle": "none"}))
            label = _in_legend(name, list(outcomes.data.factors)) if outcomes.data.factors else None
            axes.errorbar(numbers_in(rows, time), numbers_in(rows, mean), numbers_in(rows, error), label=label, **look)

    fitted: dict[str, tuple[Array, Array]] = {}
    for name, law in outcomes.laws.items():
        times = np.linspace(_figure(series[name][0], time), _figure(series[name][-1], time), 50)
        fitted[name] = times, law.predict(times)
    limit = outcomes.rates[0].get("limit") if outcomes.rates else None

    def laws(axes: Axes) -> None:
        points(axes, "mean", "se", is_joined=False)
        for name, line in fitted.items():
            axes.plot(*line, **style(list(series).index(name), marker=""))
        if limit is not None:
            axes.axhline(float(limit), color="0.5", linewidth=0.6)

    errors = "with standard errors" if np.isfinite(numbers_in(outcomes.means, "se")).any() else "of one unit each"
    figures = [
        for_print(
            f"{of}-curves",
            f"Means {errors}.",
            lambda axes: points(axes, "mean", "se"),
            (x_label, y_label),
            outcomes.means,
        ),
        for_print(
            f"{of}-change",
            f"Change from the first time, {errors}.",
            lambda axes: points(axes, "change", "change_se"),
            (x_label, f"{y_label}, change"),
            outcomes.means,
        ),
    ]
    lines: list[Row] = [
        {"of": of, "group": name, time: float(x), "fitted": float(y)}
        for name, line in fitted.items()
        for x, y in zip(*line, strict=True)
    ]
    caption = f"The better law of each group{'' if limit is None else ', and the limit'}."
    if fitted:
        figures.append(for_print(f"{of}-rates", caption, laws, (x_label, y_label), [*outcomes.means, *lines]))
    return figures
