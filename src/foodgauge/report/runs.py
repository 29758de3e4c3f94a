"""The errors of a moisture model run by run, and near the end point, where they matter most."""

import numpy as np

from foodgauge.report.page import Section, Table, Text, number
from foodgauge.report.results import Results

_END = 0.05
"""Of the target's range, from its lowest value."""


def _near_end(results: Results) -> Results:
    return results.among(results.measured <= results.measured.min() + _END * np.ptp(results.measured))


def end_sentence(results: Results) -> str:
    own = _near_end(results)
    rmse, usual = float(np.sqrt(np.mean((own.predicted - own.measured) ** 2))), float(own.measured.mean())
    part = f", or {rmse / usual:.0%} of the value there" if usual > 0 else ""
    return f"Near the end point, below {number(own.measured.max())}, its RMSE is {number(rmse)}{part}."


def runs_section(results: Results, column: str | None) -> Section:
    rows, end = [], _near_end(results)
    for group in np.unique(results.groups):
        first = int(np.argmax(results.groups == group))
        errors = [(own.predicted - own.measured)[own.groups == group] for own in (results, end)]
        figures = [
            number(float(value(own))) if len(own) else "n/a"
            for own in errors
            for value in (lambda e: np.sqrt(np.mean(e**2)), np.mean)
        ]
        rows.append(
            [
                str(results.rows[first].get(column or "") or results.names[first].rpartition(", row")[0]),
                str(len(errors[0])),
                *figures,
            ]
        )
    table = Table(("Run", "Samples", "RMSE", "Bias", "RMSE near the end", "Bias near the end"), rows, range(1, 6))
    return Section(
        "Run by run", [Text(f"{end_sentence(results)} The end is the lowest twentieth of the range."), table]
    )
