"""The report that `train` writes beside a model."""

import math
from collections.abc import Sequence

from foodgauge.core.recipe import Calibration, Recipe
from foodgauge.learn.methods import MEAN, METHODS
from foodgauge.learn.selection import Selection
from foodgauge.model.card import Card
from foodgauge.report.numbers import (
    ERROR_HEADER,
    Results,
    agreement_sections,
    error_cells,
    typical_error,
    worst_section,
)
from foodgauge.report.page import Page, Section, Table, Text, number, p_value
from foodgauge.stats.agreement import agreement, error_gap

_STEPS = {
    "sharpen": "Laplacian sharpening",
    "denoise": "non-local means denoising (search window 15, patch 5)",
    "equalise": "contrast-limited histogram equalisation",
    "blur": "Gaussian smoothing",
}


def training_page(card: Card, results: Results, selection: Selection, notes: Sequence[str]) -> str:
    sections = [
        *agreement_sections(results, "out-of-fold predictions"),
        _methods_section(results, selection),
        worst_section(results),
        Section("Method, to paste into a paper", [Text(method_paragraph(card, results, selection), quoted=True)]),
        _model_section(card, results, selection),
    ]
    return Page(f"Model for {card.target}", verdict(card, results, selection), sections, notes, card.note).html()


def verdict(card: Card, results: Results, selection: Selection) -> str:
    """How good the model is, and whether it beats the baseline."""
    baseline, figures, unit = selection.baseline, results.figures, results.unit
    opening = f"On items it had not seen, this model misses {card.target} by {typical_error(figures, unit)} on average"
    name = "always guessing the mean" if baseline.candidate.method == MEAN else "a power law on area"
    if figures.r2 is not None and figures.r2 < 0.1:
        return f"{opening}, which does not beat the baseline of always guessing the mean. Don't rely on it."
    if selection.chosen == baseline.candidate:
        return f"{opening}. It is the baseline itself, {name}: nothing more elaborate beat that by more than noise."
    theirs = (
        f"the baseline, {name}, which misses by {typical_error(agreement(results.measured, baseline.predicted), unit)}"
    )
    gap = error_gap(results.measured, results.predicted, baseline.predicted, results.groups)
    if gap and gap.p < 0.05:
        return f"{opening}. It {'beats' if gap.difference < 0 else 'does worse than'} {theirs} ({p_value(gap.p)})."
    return f"{opening}. It does not clearly beat {theirs}."


def _methods_section(results: Results, selection: Selection) -> Section:
    rows = []
    for trial in selection.trials:
        candidate = trial.candidate
        roles = ["chosen"] * (candidate == selection.chosen) + ["baseline"] * (
            candidate == selection.baseline.candidate
        )
        inputs = "none" if candidate.method == MEAN else f"{candidate.family} ({len(candidate.inputs)})"
        cells = error_cells(agreement(results.measured, trial.predicted))
        rows.append([candidate.method, inputs, *cells, f"{trial.fit_s * 1000:,.0f} ms", ", ".join(roles)])
    marked = [trial.candidate for trial in selection.trials].index(selection.chosen)
    text = (
        "All were tried on the same folds, and the simplest within one standard error of the best was taken. The"
        " best of many tries looks better than it is, so quote the figures above: for those, the choice was made again"
        " inside each fold."
    )
    header = ("Method", "Inputs", *ERROR_HEADER, "Training time", "")
    return Section("The methods side by side", [Text(text), Table(header, rows, range(2, 7), marked)])


def _interval_text(card: Card, unit: str) -> str:
    reach = card.interval.reach
    if card.interval.relative:
        return f"{math.expm1(-reach):+.1%} to {math.expm1(reach):+.1%} of the prediction"
    return f"the prediction ± {number(reach, unit=unit)}"


def _model_section(card: Card, results: Results, selection: Selection) -> Section:
    facts = [("Model id", card.model_id), ("Method", card.method), ("90% interval", _interval_text(card, results.unit))]
    estimator = selection.estimator
    if card.method == "power-law" and estimator.target_ and estimator.columns_.all():
        layer = estimator.estimator_.layers_[0]
        powers = " · ".join(f"{entry.name}^{w:.5f}" for entry, w in zip(card.inputs, layer.weights[:, 0], strict=True))
        facts.append(("Formula", f"{card.target} = {math.exp(min(layer.biases[0], 700)):.5g} · {powers}"))
    if len(layers := getattr(estimator.estimator_, "layers_", [])) > 1:
        facts.append(("Hidden neurons", str(len(layers[0].biases))))
    ranges = [(entry.name, number(entry.low, 4), number(entry.high, 4)) for entry in card.inputs]
    return Section(
        "The model",
        [
            Table(("", ""), facts),
            Text("An item whose inputs lie clearly outside these ranges is flagged out_of_range."),
            Table(("Input", "Lowest in training", "Highest in training"), ranges, numeric=[1, 2]),
        ],
    )


def method_paragraph(card: Card, results: Results, selection: Selection) -> str:
    figures, validation, estimator = results.figures, card.validation, selection.estimator
    sentences = [card.note, f"Data were analysed with foodgauge {card.foodgauge}."]
    if card.photos.digests:
        sentences += [_finding(card.recipe), _calibration(card)]
    logs = ", on logarithms of the sizes and the target" * (estimator.target_ and card.method != "power-law")
    inputs = ", ".join(entry.name for entry in card.inputs)
    sentences.append(
        f"The value of {card.target} was predicted from {inputs} by {METHODS[card.method].description}{logs}."
    )
    kept = (
        f"rows of one {card.group}" if card.group else "items of one photo" if card.photos.digests else "repeated rows"
    )
    sentences.append(
        f"Errors were estimated by {validation['folds']}-fold cross-validation of {figures.n} items in"
        f" {validation['groups']} groups, with {kept} kept in one fold (seed {card.seed}); inputs, method and tuning"
        " were chosen within each training fold."
    )
    r2, _, _, mape = error_cells(figures)
    sentences.append(
        f"R² was {r2}, RMSE {number(figures.rmse, unit=results.unit)}, MAE {number(figures.mae, unit=results.unit)}"
        f"{f', MAPE {mape}' if figures.mape is not None else ''} and bias {number(figures.bias, unit=results.unit)}."
        f" The 90% prediction interval, {_interval_text(card, results.unit)}, is a quantile of the out-of-fold"
        " residuals."
    )
    return " ".join(filter(None, sentences))


def _finding(recipe: Recipe) -> str:
    find = recipe.find
    if recipe.whole_frame:
        return f"The whole {'region of interest' if recipe.region else 'frame'} of each photo was measured."
    if find.is_chain:
        rule = {"metric": "the metric threshold", "otsu": "Otsu's threshold", "auto": "Otsu's threshold"}
        steps = [_STEPS[step] for step in find.steps]
        steps.append(rule.get(str(find.threshold), f"a fixed threshold of {find.threshold}"))
        how = f"in the {find.channel or 'grey'} channel by {', '.join(steps)}"
    else:
        ground = "a photo of the empty background" if find.background else "a fitted model of the background"
        how = f"by their difference in colour and brightness from {ground}, with shadows removed"
    return f"Items were segmented {how}{', and holes were filled' if find.fill_holes else ''}."


def _calibration(card: Card) -> str:
    calibration: Calibration = card.recipe.calibration
    in_mm = any("_mm" in entry.name and not entry.from_sheet for entry in card.inputs)
    scale = "a scale given for each photo"
    if calibration.marker_mm:
        scale = f"a {calibration.marker_mm:g} mm ArUco marker in each photo, with perspective correction"
    elif calibration.coin_mm:
        scale = f"a round reference of {calibration.coin_mm:g} mm in each photo"
    elif calibration.mm_per_px:
        scale = f"a fixed scale of {calibration.mm_per_px:g} mm per pixel"
    parts = [
        calibration.lens and "Lens distortion was corrected from photos of a checkerboard.",
        in_mm and f"Sizes were converted to millimetres by {scale}.",
        in_mm and calibration.camera_height_mm and "They were corrected for the outline's height above the surface.",
        (calibration.colour_card or calibration.colour_matrix) and "Colours were corrected by a 24-patch card.",
    ]
    return " ".join(part for part in parts if isinstance(part, str))
