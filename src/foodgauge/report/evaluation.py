"""The report of `evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foodgauge.core.errors import counted
from foodgauge.model.card import Card
from foodgauge.report.numbers import (
    ERROR_HEADER,
    Results,
    agreement_sections,
    error_cells,
    typical_error,
    worst_section,
)
from foodgauge.report.page import Page, Section, Table, number, p_value
from foodgauge.stats.agreement import Agreement
from foodgauge.stats.ttest import TTest


@dataclass(frozen=True)
class Comparison:
    """An older model beside this one, on the rows that both predicted."""

    model_id: str
    old: Agreement
    new: Agreement
    gap: TTest | None
    """Of the absolute errors, new less old."""


def evaluation_sentence(results: Results, unmeasured: int, against: Comparison | None) -> str:
    error = typical_error(results.figures, results.unit)
    text = f"On {counted(results.figures.n, 'item')}, the model misses {results.target} by {error} on average."
    if unmeasured:
        text += f" Another {counted(unmeasured, 'row')} could not be measured."
    if against:
        gap = against.gap
        judged = (
            "not clearly different from"
            if not gap or gap.p >= 0.05
            else "better than"
            if gap.difference < 0
            else "worse than"
        )
        text += f" It is {judged} the older model, which misses by {typical_error(against.old, results.unit)}"
        text += f" ({p_value(gap.p)})." if gap else "."
    return text


def parts_table(parts: Mapping[str, Agreement]) -> Table:
    """Figures side by side, a row for each part."""
    rows = []
    for name, own in parts.items():
        test = own.t_test
        tested = [f"{number(test.low)} to {number(test.high)}", f"{test.p:.3f}"] if test else ["n/a", "n/a"]
        limits = "n/a" if own.loa_low is None else f"{number(own.loa_low)} to {number(own.loa_high)}"
        rows.append([name, str(own.n), *error_cells(own), number(own.bias), *tested, number(own.slope), limits])
    return Table(("", "n", *ERROR_HEADER, "Bias", "95% CI", "p", "Slope", "Limits of agreement"), rows, range(1, 11))


def against_table(card: Card, against: Comparison) -> Table:
    return parts_table({f"this ({card.model_id})": against.new, f"older ({against.model_id})": against.old})


def evaluation_page(
    card: Card,
    results: Results,
    summary: str,
    by: Mapping[str, Agreement],
    against: Comparison | None,
    notes: Sequence[str],
) -> str:
    sections = agreement_sections(results, "predictions")
    if by:
        sections.append(Section("Part by part", [parts_table(by)]))
    if against:
        sections.append(Section("Against the older model", [against_table(card, against)]))
    title = f"Evaluation of model {card.model_id} for {card.target}"
    return Page(title, summary, [*sections, worst_section(results)], notes, card.note).html()
