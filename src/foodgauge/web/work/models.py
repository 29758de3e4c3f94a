"""A project's models, each with its date, its data and its figure."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from foodgauge.api.predict import Model, load
from foodgauge.core.errors import InputError, counted
from foodgauge.files.names import unit_of
from foodgauge.model.card import Card
from foodgauge.report.page import number
from foodgauge.web.projects.project import Project, shown_name

_LEAST_R2, _LEAST_AUROC, _LEAST_CAUGHT = 0.1, 0.6, 0.5
_UNRELIABLE = "This model does no better than guessing. Don't rely on it."
_UNCLEAR = "does not clearly beat the baseline of always", "does not clearly beat the baseline, always", "does worse"


@dataclass(frozen=True)
class ModelFacts:
    file: str
    card: Card
    made: float
    data: str
    summary: str
    report: str | None
    figures: dict[str, Any]
    """On items that were held out."""

    @property
    def name(self) -> str:
        return shown_name(self.file).removesuffix(".onnx")

    @property
    def figure(self) -> str:
        figures = self.figures
        if self.card.sound:
            rejects = f"Rejects {figures.get('false_reject') or 0:.0%} of sound items"
            if figures.get("caught") is None:
                return rejects
            return f"{rejects}, and catches {figures['caught']:.0%} of the others"
        if figures.get("accuracy") is not None:
            return f"{figures['accuracy']:.0%} right, against {figures.get('majority') or 0:.0%} by guessing"
        error = number(figures.get("mae"), unit=unit_of(self.card.target))
        share = f" ({figures['mape']:.1f}%)" if figures.get("mape") is not None else ""
        return f"Mean error {error}{share}" + (f", R² {figures['r2']:.2f}" if figures.get("r2") is not None else "")

    @property
    def warning(self) -> str:
        """By its figures, so that a model from elsewhere has it too."""
        figures = {name: value for name, value in self.figures.items() if value is not None}
        is_guess = figures.get("accuracy", 1) <= figures.get("majority", 0) or figures.get("r2", 1) < _LEAST_R2
        if is_guess or figures.get("auroc", 1) < _LEAST_AUROC or "Don't rely on it" in self.summary:
            return _UNRELIABLE
        if figures.get("caught", 1) < _LEAST_CAUGHT:
            return (
                f"This model catches only {figures['caught']:.0%} of the items that are not sound. Don't rely on it."
                " Take odd ones out of the sound items, or let it reject more of those."
            )
        is_unclear = any(words in self.summary for words in _UNCLEAR)
        return "This model does not clearly beat its baseline. Test it before you rely on it." if is_unclear else ""


def model_in(project: Project, file: str) -> Model:
    path = project.path(file, "models")
    return _loaded(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _loaded(path: Path, changed: int) -> Model:
    return load(path)


@lru_cache(maxsize=200)
def _card(path: Path, changed: int) -> Card:
    return load(path).card


def facts_of(project: Project, file: str) -> ModelFacts:
    return _facts(project.path(file, "models"))


def warning_of(path: Path) -> str:
    warning = _facts(path).warning
    return warning and f"{path.name}: {warning}"


def _facts(path: Path) -> ModelFacts:
    card, beside, report = _card(path, path.stat().st_mtime_ns), path.with_suffix(".json"), path.with_suffix(".html")
    noted: dict[str, Any] = json.loads(beside.read_bytes()) if beside.exists() else {}
    photos = f" in {counted(len(card.photos.digests), 'photo')}" if card.photos.digests else ""
    data = f"{counted(card.validation.get('n', 0), 'item')}{photos}" + (f", from {noted['data']}" if noted else "")
    made = noted.get("made", path.stat().st_mtime)
    link = f"models/{report.name}" if report.exists() else None
    return ModelFacts(f"models/{path.name}", card, made, data, noted.get("summary", ""), link, card.validation)


def models_of(project: Project) -> list[ModelFacts]:
    """Newest first. A file that is no model is none."""
    models = []
    for file in project.files("models"):
        try:
            models.append(facts_of(project, file))
        except InputError:
            continue
    return models


def model_choices(project: Project) -> dict[str, str]:
    return {one.file: one.name + (" (not reliable)" if one.warning else "") for one in models_of(project)}


def scale_for(project: Project, card: Card) -> dict[str, Any]:
    """The project's scale describes these photos, so it goes before the one that a model was trained with."""
    ours, theirs = project.recipe.calibration, card.recipe.calibration
    scale = {key: value for key in ("mm_per_px", "dpi", "marker_mm", "coin_mm") if (value := getattr(ours, key))}
    return {} if all(getattr(theirs, key) == value for key, value in scale.items()) else scale
