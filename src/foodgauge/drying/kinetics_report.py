"""The results of `kinetics`, in words, as figures and as a page."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from foodgauge.core.types import Row
from foodgauge.drying.conditions import DryingCondition, RunFits
from foodgauge.drying.kinetics import GAS_CONSTANT, MODELS, Fit
from foodgauge.drying.kinetics_tables import Energy
from foodgauge.report.page import Block, Figure, FigureRow, Page, Section, Table, Text, number
from foodgauge.report.publication import data_table, for_print, numbers_in, style

Tables = Mapping[str, Sequence[Row]]


def fits_table(fits: Sequence[Fit], unit: str, with_intervals: bool) -> Table:
    rows = []
    for fit in fits:
        figures, parts = fit.figures(), []
        for name, value in fit.parameters.items():
            ends = figures["intervals"][name] if with_intervals and fit.is_identified else None
            parts.append(f"{name} = {value:.5g}" + (f" ± {(ends[1] - ends[0]) / 2:.2g}" if ends else ""))
        aicc = "n/a" if figures["aicc"] is None else f"{figures['aicc']:.1f}"
        quality = [aicc, number(figures["rmse"]), f"{figures['r2']:.5f}", f"{figures['reduced_chi2']:.2e}"]
        rows.append([fit.model, *quality, ", ".join(parts), "; ".join(fit.notes)])
    header = ["Model", "AICc", "RMSE", "R²", "Reduced χ²", f"Parameters, t in {unit or 'the unit of the sheet'}", ""]
    return Table(header, rows, range(1, 5), 0)


def energy_sentence(energy: Energy) -> str:
    if not energy:
        return ""
    value = f"{energy['kj_mol']:.1f} kJ/mol" if "kj_mol" in energy else f"{energy['w_g']:.3g} W/g by mass over power"
    interval = " (95%: {:.3g} to {:.3g})".format(*energy["interval"]) if energy["interval"] else ""
    doubt = " These runs don't tell it from zero." if energy["interval"] and energy["interval"][0] <= 0 else ""
    return f"Activation energy of {energy['of']}: {value}{interval}, R² {energy['r2']:.3f}.{doubt}"


def method(runs: Sequence[RunFits], tables: Tables) -> str:
    parts = [
        "The moisture ratio is (M - Me) / (M0 - Me), on a dry basis. Each model was fitted to it by unweighted least"
        " squares, and ranked by AICc. RMSE is the root of the mean squared residual, and the reduced χ² is the sum of"
        " squared residuals over the number of points less that of parameters. The 95% intervals are asymptotic"
        " and take the residuals as independent, which those of one weighed sample seldom are: read them as the least"
        " uncertainty. The drying rate is the fall between successive weighings over their time apart."
    ]
    if tables["conditions"]:
        parts.append(
            "Replicates were fitted each on its own, and as their mean curve over the time that all of them span."
            " Figures of a condition are the mean and standard deviation of its runs'."
        )
    if runs[0].diffusivity:
        parts.append(
            "The effective diffusivity was fitted with 200 terms of the series for Fick's second law, without surface"
            " resistance, and also found from the slope of ln MR."
        )
    if any(run.drying.size_ratio is not None for run in runs if run.diffusivity):
        parts.append("To allow for shrinkage, t / a² in that series was replaced by the integral of dt / a(t)².")
    against = {row["against"] for row in tables["activation_energy"]}
    if "temperature" in against:
        parts.append("The activation energy is from the line of the logarithm on 1 / T, through all runs.")
    if "power" in against:
        parts.append("That in W/g is from its line on m / P, the initial mass over the power.")
    if any(run.drying.power_w for run in runs):
        parts.append(
            "The specific energy is the mean power times the duration, over the mass of water that was removed."
        )
    return " ".join(parts)


def kinetics_page(
    runs: Sequence[RunFits], conditions: Sequence[DryingCondition], energies: Sequence[Energy], tables: Tables
) -> str:
    time = _time_label(*(run.drying.unit for run in runs))
    moisture = "moisture_db" if all(run.drying.moisture_db is not None for run in runs) else "moisture_ratio"
    level, rate = ("Moisture (g/g, dry basis)", "g/g") if moisture == "moisture_db" else ("Moisture ratio", "MR")
    units = {run.drying.unit for run in runs}
    rate = f"Drying rate ({rate} per {units.pop() if len(units) == 1 and all(units) else 'unit of time'})"
    figures = [
        _lines("curves", "As measured.", tables["curves"], "run", "time", "moisture_ratio", (time, "Moisture ratio")),
        _lines("rate-by-time", "Rate against time.", tables["rates"], "run", "time", f"{moisture}_rate", (time, rate)),
        _lines(
            "rate-by-moisture",
            "Rate against moisture.",
            tables["rates"],
            "run",
            moisture,
            f"{moisture}_rate",
            (level, rate),
        ),
    ]
    sections = [Section("All runs", [FigureRow(figures, wide=True), *data_table("runs", tables["runs"])])]
    if conditions:
        caption = "The mean of each condition's runs, and their standard deviation."
        means = _lines(
            "conditions",
            caption,
            tables["mean_curves"],
            "condition",
            "time",
            "moisture_ratio",
            (time, "Moisture ratio"),
        )
        sections.append(
            Section("Conditions", [FigureRow([means], wide=True), *data_table("conditions", tables["conditions"])])
        )
    if lines := [_arrhenius(energy, tables["arrhenius"]) for energy in energies if energy]:
        blocks = data_table("activation-energy", tables["activation_energy"])
        sections.append(Section("Activation energy", [FigureRow(lines, wide=True), *blocks]))
    sections += [
        _condition_section(condition) for condition in conditions if len(condition.runs) > 1 and condition.fits
    ]
    formulas = Table(["Model", "MR ="], [[name, formula] for name, (formula, _) in MODELS.items()])
    sections += [*map(_run_section, runs), Section("Method", [Text(method(runs, tables), True), formulas])]

    winners = [run.fits[0].model for run in runs]
    best = max(dict.fromkeys(winners), key=winners.count)
    overall = " ".join(
        [f"{best} fits best in {winners.count(best)} of {len(runs)} runs.", *map(energy_sentence, energies)]
    )
    lead = runs[0].sentence if len(runs) == 1 else overall.strip()
    assumptions = list(dict.fromkeys(text for run in runs for text in run.drying.assumptions))
    return Page("Drying kinetics", lead, sections, assumptions=assumptions).html()


def _time_label(*units: str) -> str:
    return f"Time ({' or '.join(dict.fromkeys(units))})" if all(units) else "Time"


def _lines(
    name: str, caption: str, rows: Sequence[Row], series: str, x: str, y: str, labels: tuple[str, str]
) -> Figure:
    """A line for each value of the column `series`, with bars where the rows have an `sd`."""

    def draw(axes: Axes) -> None:
        for index, (label, group) in enumerate(groupby(rows, lambda row: row[series])):
            points = list(group)
            every = len(points) // 25 + 1
            look = style(index, markevery=every, errorevery=every, markersize=2.8)
            spread = numbers_in(points, "sd") if "sd" in points[0] else None
            is_alone = len(points) == len(rows)
            axes.errorbar(
                numbers_in(points, x), numbers_in(points, y), spread, label=None if is_alone else label, **look
            )

    return for_print(name, caption, draw, labels, rows)


def _arrhenius(energy: dict[str, Any], rows: Sequence[Row]) -> Figure:
    is_thermal, is_diffusivity = "kj_mol" in energy, "diffusivity_m2_s" in rows[0]
    x = 1000 * numbers_in(rows, "per_kelvin") if is_thermal else numbers_in(rows, "g_per_w")
    slope = energy["kj_mol"] / GAS_CONSTANT if is_thermal else energy["w_g"]

    def draw(axes: Axes) -> None:
        axes.plot(x, np.log(numbers_in(rows, "diffusivity_m2_s" if is_diffusivity else "k_per_s")), "ko")
        axes.plot(np.sort(x), np.log(energy["factor"]) - slope * np.sort(x), "k-")

    labels = "1000 / T (1/K)" if is_thermal else "Mass / power (g/W)", "ln D (m²/s)" if is_diffusivity else "ln k (1/s)"
    return for_print("arrhenius" if is_thermal else "mass-over-power", energy_sentence(energy), draw, labels, rows)


def _condition_section(condition: DryingCondition) -> Section:
    unit, best = condition.runs[0].drying.unit, condition.fits[0].model
    text = (
        f"The mean curve of {len(condition.runs)} runs is fitted best by {best}. Below it are the runs' own parameters."
    )
    rows = condition.parameters()
    spread = data_table("parameters", rows, ("model", "parameter", "runs", "mean", "sd"))
    return Section(condition.name, [Text(text), fits_table(condition.fits, unit, True), *spread])


def _run_section(run: RunFits) -> Section:
    curve, fine = run.drying, np.linspace(0, run.drying.time[-1], 150)
    shown = [fit for fit in run.fits if fit.model != "modified_page"][:3]
    is_long, label = len(curve.time) >= 200, _time_label(curve.unit)

    def curves(axes: Axes) -> None:
        axes.plot(curve.time, curve.ratio, "o", color="0.5", markersize=1 if is_long else 3, label="measured")
        for index, fit in enumerate(shown):
            axes.plot(fine, fit.predict(fine), label=fit.model, **style(index, marker=""))

    def residuals(axes: Axes) -> None:
        axes.axhline(0, color="0.5", linewidth=0.6)
        for index, fit in enumerate(shown):
            look = style(index, markersize=0 if is_long else 2.5, linewidth=0.7)
            axes.plot(curve.time, fit.curve_fit.residuals, label=fit.model, **look)

    columns = {"time": curve.time, "moisture_ratio": curve.ratio} | {
        fit.model: fit.predict(curve.time) for fit in shown
    }
    columns |= {f"{fit.model}_residual": fit.curve_fit.residuals for fit in shown}
    data: list[Row] = [
        dict(zip(columns, map(float, cells), strict=True)) for cells in zip(*columns.values(), strict=True)
    ]
    figures = [
        for_print(f"{curve.name}-fits", "The three best models.", curves, (label, "Moisture ratio"), data),
        for_print(
            f"{curve.name}-residuals",
            "Their residuals. A pattern means a misfit.",
            residuals,
            (label, "Measured - fitted"),
            data,
        ),
    ]
    blocks: list[Block] = [
        Text(run.sentence),
        FigureRow(figures, wide=True),
        fits_table(run.fits, curve.unit, True),
    ]
    return Section(curve.name, blocks)
