"""A panel's agreement, and the model's error beside it."""

from foodgauge.core.errors import counted, listing
from foodgauge.report.page import Section, Table, Text, number
from foodgauge.report.results import Results
from foodgauge.stats.panel import Panel


def panel_sentence(panel: Panel, results: Results) -> str:
    if panel.judge_mae is None:
        return ""
    apart = [f"{judge.name} ({judge.apart})" for judge in panel.judges if judge.apart]
    return (
        f"A judge differs from the rest of the panel by {number(panel.judge_mae)} on average, and the model from the"
        f" panel by {number(float(results.errors.mean()))}. The judges' agreement (ICC) is {_icc(panel.icc_single)}."
        f" {f'Standing apart: {listing(apart)}.' if apart else 'No judge stands apart.'}"
    )


def panel_section(panel: Panel, results: Results) -> Section:
    basis = "their mean, adjusted for each judge's severity where scores are missing" if panel.missing else "their mean"
    opening = f"{counted(len(panel.judges), 'judge')} scored {counted(panel.samples, 'sample')}. The target is {basis}."
    agreement = [
        ("ICC(2,1)", _icc(panel.icc_single), "The absolute agreement of single judges. 1 is perfect."),
        ("ICC(2,k)", _icc(panel.icc_mean), "The reliability of the panel's mean, which is about the best R² possible."),
        ("A judge's error", number(panel.judge_mae), "Mean absolute difference from the consensus of the others."),
        ("The model's error", number(float(results.errors.mean())), "Mean absolute difference from the whole panel."),
        ("Missing scores", f"{panel.missing:,}", ""),
    ]
    judges = [
        [judge.name, str(judge.n), f"{judge.severity:+.2f}", number(judge.scatter), number(judge.mae), judge.apart]
        for judge in panel.judges
    ]
    return Section(
        "The panel",
        [
            Text(f"{opening} {panel_sentence(panel, results)}"),
            Table(("Figure", "Value", "Meaning"), agreement, [1]),
            Table(("Judge", "Samples", "Severity", "Scatter", "Error", "Stands apart"), judges, range(1, 5)),
            Text("Severity is how far a judge scores below the panel. Scatter is the SD of the gaps to the others."),
        ],
    )


def _icc(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"
