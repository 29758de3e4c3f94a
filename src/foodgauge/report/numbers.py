"""The sections that every report on a predicted number has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foodgauge.core.types import Array, Row
from foodgauge.files.sheets import key
from foodgauge.files.tables import csv_bytes
from foodgauge.report import figures as plots
from foodgauge.report.page import Download, Figure, Figures, Gallery, Section, Table, Text, number, p_value
from foodgauge.stats.agreement import Agreement

ERROR_HEADER = ("R²", "RMSE", "MAE", "MAPE")
_UNITS = {"g": "g", "kg": "kg", "mg": "mg", "mm": "mm", "cm": "cm", "ml": "ml", "hours": "h", "pct": "points"}


@dataclass(frozen=True)
class Results:
    """Predictions for items that the model was not fitted to, beside their measured values."""

    target: str
    measured: Array
    predicted: Array
    groups: Array
    figures: Agreement
    names: Sequence[str]
    rows: list[Row]
    picture: Callable[[int], bytes | None]

    @property
    def unit(self) -> str:
        return _UNITS.get(key(self.target).rpartition("_")[2], "")

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))


def typical_error(figures: Agreement, unit: str) -> str:
    """`0.41 g (4.2%)`."""
    return number(figures.mae, unit=unit) + ("" if figures.mape is None else f" ({figures.mape:.1f}%)")


def error_cells(figures: Agreement) -> list[str]:
    r2 = "n/a" if figures.r2 is None else f"{figures.r2:.3f}"
    return [r2, number(figures.rmse), number(figures.mae), number(figures.mape, unit="%")]


def figure_rows(figures: Agreement, unit: str) -> list[tuple[str, str, str]]:
    """Each figure's name, value and meaning."""

    def span(low: float | None, high: float | None) -> str:
        return "n/a" if low is None else f"{number(low)} to {number(high, unit=unit)}"

    test = figures.t_test
    return [
        ("Items", f"{figures.n:,}", "With both a measured and a predicted value."),
        ("R²", error_cells(figures)[0], "The share of the variance explained. 0 is no better than the mean."),
        ("RMSE", number(figures.rmse, unit=unit), "Root mean square error."),
        ("MAE", number(figures.mae, unit=unit), "Mean absolute error."),
        ("MAPE", number(figures.mape, unit="%"), "Mean absolute error as a share of the measured value."),
        ("Maximum error", number(figures.max_error, unit=unit), "The worst single item."),
        ("Bias", number(figures.bias, unit=unit), "Mean of predicted less measured."),
        (
            "Slope",
            number(figures.slope),
            "Of predicted on measured. Below 1, large items read low and small ones high.",
        ),
        ("Limits of agreement", span(figures.loa_low, figures.loa_high), "Bias ± 1.96 SD (Bland-Altman)."),
        (
            "Paired t-test",
            f"t({test.df:.0f}) = {test.t:.2f}, {p_value(test.p)}" if test else "n/a",
            "On each group's mean error. Finding no bias does not show agreement; the limits above do.",
        ),
        ("Its 95% CI", span(test.low, test.high) if test else "n/a", "Confidence interval of the mean difference."),
        (
            "In the 90% interval",
            "n/a" if figures.coverage is None else f"{figures.coverage:.0%}",
            "Measured values that lie within their predicted interval.",
        ),
    ]


def agreement_sections(results: Results, what: str) -> list[Section]:
    """The plots and the figures. `what` names the predictions in the download."""
    measured, predicted, figures, target = results.measured, results.predicted, results.figures, results.target
    plotted = [
        Figure(
            "predicted", "Predicted against measured.", plots.against_measured(measured, predicted, figures, target)
        ),
        Figure(
            "residuals",
            "Residuals. A curve or a funnel shows where it errs.",
            plots.residuals(measured, predicted, target),
        ),
        Figure("bland-altman", "Bland-Altman plot.", plots.bland_altman(measured, predicted, figures, target)),
    ]
    table = Table(("Figure", "Value", "Meaning"), figure_rows(figures, results.unit), numeric=[1])
    download = Download("predictions.csv", f"Download the {what} (CSV)", csv_bytes(results.columns, results.rows))
    return [Section("Predicted and measured", [Figures(plotted)]), Section("Figures", [table, download])]


def worst_section(results: Results, count: int = 8) -> Section:
    errors = results.predicted - results.measured
    as_share = results.figures.mape is not None and results.measured.min() > 0.02 * results.measured.max()
    pictures = []
    for index in np.argsort(-np.abs(errors / results.measured if as_share else errors))[:count].tolist():
        error = f"{errors[index] / results.measured[index]:+.0%}" if as_share else f"{errors[index]:+.3g}"
        values = (
            f"measured {number(results.measured[index], 4)}, predicted {number(results.predicted[index], 4)} ({error})"
        )
        lines = [results.names[index], values, str(results.rows[index]["flags"])]
        pictures.append((results.picture(index), [line for line in lines if line]))
    advice = Text("Look for a wrong outline, a photo that does not belong to its row, or a typing error in the sheet.")
    return Section("The worst items", [advice, Gallery(pictures)])
