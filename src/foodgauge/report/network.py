"""The parts of a report that are about a network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foodgauge.core.types import Array
from foodgauge.learn.selection import Selection
from foodgauge.learn.tuning import History, HoldOut
from foodgauge.model.card import Card
from foodgauge.report import figures as plots
from foodgauge.report.method import interval_text, model_sentences, opening, outcome
from foodgauge.report.page import Figure, FigureRow, Section, Table, Text
from foodgauge.report.panel import panel_section
from foodgauge.report.results import Results
from foodgauge.stats.panel import Panel


@dataclass(frozen=True)
class Tuning:
    """How a network was fine-tuned, and what it was compared with."""

    hold_out: HoldOut
    total: int
    """The number of items."""
    rivals: Mapping[str, Array]
    """The predictions for the hold-out, by model."""
    chosen: str
    partner: Selection | None
    """What the network is blended with."""


def network_sections(
    card: Card, results: Results, how: Tuning, panel: Panel | None, more: Sequence[Section]
) -> list[Section]:
    sections = results.sections("hold-out predictions")
    sections += [panel_section(panel, results)] if panel else []
    sections.append(Section("Training", [FigureRow(curves(how.hold_out.history))]))
    if len(how.rivals) > 1:
        rows = [[name, *results.predicting(predicted).cells().values()] for name, predicted in how.rivals.items()]
        text = f"On the {results.figures.n:,} held-out items, which had no part in choosing between them."
        table = Table(("Method", *results.cells()), rows, range(1, len(rows[0])), list(how.rivals).index(how.chosen))
        sections.append(Section("The methods side by side", [Text(text), table]))
    sentences = [opening(card, panel), crops_sentence(card), _tuned(card, results, how.total, how.hold_out)]
    if how.partner:
        sentences += ["Its outputs were averaged with a second model's.", model_sentences(card, how.partner)]
    method = Section("Method, to paste into a paper", [Text(" ".join([*sentences, outcome(card, results)]), True)])
    return [*sections, results.worst_section(), *more, method, model_section(card)]


def curves(history: History) -> list[Figure]:
    pairs = {"loss": (history.loss, history.held_loss), "accuracy": (history.accuracy, history.held_accuracy)}
    svgs = {name: plots.curves(*pair, history.best, name.title()) for name, pair in pairs.items() if pair[0]}
    return [Figure(name, f"The {name} by epoch. Training is on augmented views.", svg) for name, svg in svgs.items()]


def crops_sentence(card: Card) -> str:
    assert card.network and card.recipe.crop
    size, name = card.recipe.crop.size_px, card.network.backbone
    network = f"the network in {name}" if name.lower().endswith(".onnx") else f"a pretrained {name} (timm)"
    return f"Each was fitted whole into {size} x {size} pixels and passed to {network}."


def model_section(card: Card) -> Section:
    assert card.network
    facts = [("Model id", card.model_id), ("Backbone", card.network.backbone)]
    facts += [("Frozen backbone beside it", card.network.beside)] if card.network.beside else []
    facts.append(("Frozen blocks", f"{card.network.frozen} of {card.network.blocks}"))
    facts += [(name.replace("_", " ").capitalize(), f"{value:g}") for name, value in card.network.tuning.items()]
    facts += [("90% interval", interval_text(card.interval, card.target))] if card.interval else []
    return Section("The model", [Table((), facts), Text("To see where it looks, use: foodgauge explain MODEL PHOTO")])


def _tuned(card: Card, results: Results, total: int, hold_out: HoldOut) -> str:
    assert card.network
    network, tuning = card.network, card.network.tuning
    weighted = ", classes weighted equally" if card.classes else ""
    groups = f"whole groups of one {card.group}" if card.group else "whole groups"
    return (
        f"Its first {network.frozen} of {network.blocks} blocks were frozen. The rest, with global average pooling,"
        f" dropout of {tuning['dropout']:g} and one dense layer ({hold_out.parameters:,} parameters), were trained with"
        f" AdamW (peak learning rate {tuning['learning_rate']:g}, batches of {tuning['batch_size']:g}"
        f"{weighted}) on eight views of each training item: shifted, flipped,"
        f" rotated and mildly changed in sharpness, saturation, brightness and tint."
        f" Epoch {hold_out.history.best + 1} of up to"
        f" {tuning['epochs']:g} had the lowest loss on an inner validation set. Errors were estimated on a hold-out of"
        f" {results.figures.n} of the {total} items, in {groups} (seed"
        f" {card.seed}). The final model was then trained briefly on all items."
    )
