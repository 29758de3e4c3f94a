"""The report that `train` writes beside a model."""

import math
from collections.abc import Sequence

from foodgauge.core.errors import listing
from foodgauge.files.names import unit_of
from foodgauge.learn.fitted import Fitted
from foodgauge.learn.methods import BASELINE
from foodgauge.learn.search import Candidate, Trial
from foodgauge.learn.selection import Selection
from foodgauge.model.card import Card
from foodgauge.report.features import feature_sections
from foodgauge.report.method import interval_text, method_paragraph
from foodgauge.report.page import Section, Table, Text, number, p_value, share
from foodgauge.report.panel import panel_section
from foodgauge.report.results import Results
from foodgauge.report.trust import changes_section
from foodgauge.stats.agreement import Agreement
from foodgauge.stats.confusion import Confusion
from foodgauge.stats.panel import Panel


def training_sections(
    card: Card, results: Results, selection: Selection, panel: Panel | None, more: Sequence[Section]
) -> list[Section]:
    examples, changes = selection.search.examples, []
    if examples.changed:
        trials = [trial for trial in selection.trials if trial.candidate.method != BASELINE]
        models = {_title(trial.candidate): (trial.predicted, trial.changed) for trial in trials}
        changes = [changes_section(results, examples.changed, models, _title(selection.chosen))]
    return [
        *results.sections("out-of-fold predictions"),
        *([panel_section(panel, results)] if panel else []),
        _methods_section(results, selection),
        *changes,
        *feature_sections(results, examples, selection.importances),
        results.worst_section(),
        *more,
        Section("Method, to paste into a paper", [Text(method_paragraph(card, results, selection, panel), True)]),
        _model_section(card, selection),
    ]


def _method(candidate: Candidate) -> str:
    return candidate.method + (" on ranks" if candidate.ordinal else "") + (", relit" if candidate.is_relit else "")


def _title(candidate: Candidate) -> str:
    return f"{_method(candidate)}: {candidate.family}"


def reading(card: Card) -> str:
    """Whether the target was read as a number or as classes."""
    if card.sound:
        return f"Only the items whose '{card.target}' is {listing(card.sound, separator=' or ')} were learnt."
    if not card.classes:
        if card.bands:
            return f"'{card.target}' was read as a number, and graded as {listing(card.bands.names, separator='; ')}."
        return f"'{card.target}' was read as a number. For classes, give --task class."
    if card.ordered:
        return f"'{card.target}' was read as classes, in the order {listing(card.classes)}."
    order = " If they are grades, give their order with --grades." if len(card.classes) > 2 else ""
    return f"'{card.target}' was read as classes without an order: {listing(card.classes)}.{order}"


def verdict(results: Results, simple: Trial, is_simple: bool = False) -> str:
    """How good the model is, and whether it beats the baseline."""
    figures = results.figures
    opening = f"On items it had not seen, this model {results.skill}"
    if isinstance(figures, Confusion):
        theirs = f"the baseline of always guessing the commonest class, which gets {share(figures.majority)}"
        if figures.accuracy <= figures.majority:
            return f"{opening}. It does not beat {theirs}. Don't rely on it."
        return (
            f"{opening}. It {'beats' if figures.accuracy_low > figures.majority else 'does not clearly beat'} {theirs}."
        )
    baseline = results.predicting(simple.predicted)
    if isinstance(figures, Agreement) and figures.r2 is not None and figures.r2 < 0.1:
        return f"{opening}. It does not beat the baseline of always guessing the mean. Don't rely on it."
    name = "always guessing the mean" if simple.candidate.method == BASELINE else "a power law on area"
    if is_simple:
        return f"{opening}. It is the baseline itself, {name}: nothing more elaborate beat that by more than noise."
    error = f"{baseline.cells()['MAE']} {unit_of(results.target)}".strip()
    theirs, gap = f"the baseline, {name}, which misses by {error}", results.gap_to(baseline)
    if gap and gap.p < 0.05:
        return f"{opening}. It {'beats' if gap.difference < 0 else 'does worse than'} {theirs} ({p_value(gap.p)})."
    return f"{opening}. It does not clearly beat {theirs}."


def _methods_section(results: Results, selection: Selection) -> Section:
    rows, candidates = [], [trial.candidate for trial in selection.trials]
    for trial, candidate in zip(selection.trials, candidates, strict=True):
        roles = {"chosen": selection.chosen, "baseline": selection.baseline.candidate}
        role = ", ".join(name for name, holder in roles.items() if holder == candidate)
        role = role or ("in the blend" if candidate in selection.chosen.members else "")
        inputs = "none" if candidate.method == BASELINE else f"{candidate.family} ({len(candidate.inputs)})"
        cells = results.predicting(trial.predicted).cells().values()
        rows.append([_method(candidate), inputs, *cells, f"{trial.fit_s * 1000:,.0f} ms", role])
    text = (
        "All were tried on the same folds, and a simpler model was preferred where the gap was noise. The best of many"
        " tries looks better than it is, so quote the figures above: for those, the choice was made again in each fold."
        " A relit model also learnt from its items as they would measure in other light, or further away."
    )
    header = ("Method", "Inputs", *results.cells(), "Training time", "")
    table = Table(header, rows, range(2, len(header) - 1), candidates.index(selection.chosen))
    return Section("The methods side by side", [Text(text), table])


def _model_section(card: Card, selection: Selection) -> Section:
    facts = [("Model id", card.model_id), ("Method", card.method)]
    facts += [("Frozen backbone", card.network.backbone)] if card.network else []
    facts += [("90% interval", interval_text(card.interval, card.target))] if card.interval else []
    if isinstance(selection.fitted, Fitted):
        facts += _insides(card, selection.fitted)
    else:
        facts.append(
            ("The mean of", "; ".join(f"{member.method} on {member.family}" for member in selection.chosen.members))
        )
    return Section("The model", [Table((), facts), *ranges(card)])


def ranges(card: Card) -> list[Text | Table]:
    rows = [(entry.column, number(entry.low, 4), number(entry.high, 4)) for entry in card.inputs]
    text = Text("An item whose inputs lie clearly outside these ranges is flagged out_of_range.")
    return [text, Table(("Input", "Lowest in training", "Highest in training"), rows, numeric=[1, 2])] if rows else []


def formula(target: str, inputs: Sequence[str], law: Fitted) -> str:
    (line,) = law.estimator.layers_
    powers = [f"{name}^{exponent:.5f}" for name, exponent in zip(inputs, line.weights[:, 0], strict=True)]
    return f"{target} = {math.exp(min(line.biases[0], 700)):.5g} · {' · '.join(powers)}"


def _insides(card: Card, fitted: Fitted) -> list[tuple[str, str]]:
    facts = []
    scaling, estimator = fitted.scaling, fitted.estimator
    estimator = getattr(estimator, "regressor_", estimator)
    layers = getattr(estimator, "layers_", [])
    if card.method == "power-law" and scaling.log_target and scaling.logs.all():
        facts.append(("Formula", formula(card.target, [entry.column for entry in card.inputs], fitted)))
    if len(layers) > 1:
        facts.append(("Hidden neurons", str(len(layers[0].biases))))
    if machine := getattr(estimator, "machine_", None):
        facts.append(("Kernel", f"{machine.kernel.name}, C = {machine.c:g}, gamma = {machine.kernel.gamma:.3g}"))
    return facts
