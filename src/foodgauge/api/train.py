"""`train`: sheets and photos in, one model file and its report out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from foodgauge.api.predict import Model
from foodgauge.batch.jobs import Sources, paths_among
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.work_folder import work_folder
from foodgauge.core.recipe import Recipe
from foodgauge.core.settings import options_from
from foodgauge.core.types import PathLike, Progress, no_progress
from foodgauge.files.names import joined
from foodgauge.files.outputs import claim_graph, write_graph
from foodgauge.labels.entries import PhotoLibrary
from foodgauge.learn.methods import is_auto
from foodgauge.learn.tuning import CNN, NetworkOptions, require_torch
from foodgauge.report.page import Page
from foodgauge.report.panel import panel_sentence
from foodgauge.report.results import Figures
from foodgauge.report.training import reading
from foodgauge.stats.panel import Panel
from foodgauge.training import totals
from foodgauge.training.cache import cached_work
from foodgauge.training.cards import TrainedModel
from foodgauge.training.cautions import cautions
from foodgauge.training.changes import with_changes
from foodgauge.training.comparison import Backbones, best_model, hint_of_networks
from foodgauge.training.options import TrainingOptions, check_method
from foodgauge.training.training_set import TrainingSet, prepare

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    """What `train` made. The figures are for items that were held out."""

    model: Model
    summary: str
    figures: Figures
    predictions: pd.DataFrame
    suspects: pd.DataFrame
    """The tenth of the rows whose labels are most likely wrong, the likeliest first."""
    panel: Panel | None
    notes: list[str]
    assumptions: list[str]
    report: str
    """The HTML page."""

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model and its report.

        Parameters
        ----------
        path
            The model file to write, NAME.onnx. Its report is saved next to it, as NAME.html.
        overwrite
            As in `train`.
        """
        claim_graph(path, "train", self.model.card.target, [], overwrite)
        write_graph(Path(path), self.model.file.data, self.report)


def train(
    sheets: Sources,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    method: str = "auto",
    task: str | None = None,
    group: str | Sequence[str] | None = None,
    views: str | None = None,
    total: bool = False,
    inputs: str | Sequence[str] | None = None,
    judges: str | Sequence[str] | None = None,
    bands: str | Sequence[float] | None = None,
    grades: str | Sequence[str] | None = None,
    score_range: str | Sequence[float] | None = None,
    sound: str | Sequence[str] | None = None,
    false_reject: float = 0.05,
    hidden: int | None = None,
    seed: int = 0,
    backbone: PathLike | None = None,
    weights: PathLike | None = None,
    size_px: int | None = None,
    frozen: int | None = None,
    learning_rate: float | None = None,
    dropout: float | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    note: str = "",
    recipe: str | Path | Recipe | None = None,
    finder: PathLike | None = None,
    parts: PathLike | None = None,
    features: str | Sequence[str] | None = None,
    whole_frame: bool | None = None,
    mm_per_px: float | str | None = None,
    dpi: float | str | None = None,
    marker_mm: float | None = None,
    coin_mm: float | None = None,
    overlays: PathLike | None = None,
    image_column: str | None = None,
    tab: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    library: PhotoLibrary | None = None,
    overwrite: bool = False,
) -> Training:
    """Train and validate a model that predicts a column of your sheet from the photos.

    Parameters
    ----------
    sheets
        Spreadsheets (CSV, TSV or XLSX), or a folder of photos with one subfolder for each class.
    target
        The column to predict, such as mass_g.
    output
        The model file to write, NAME.onnx. Its report is saved next to it, as NAME.html.
    method
        With auto, the method is chosen by cross-validation. With cnn, a neural network is fine-tuned. Or list methods
        to compare: power-law, ridge, monotone, svm, svm-linear, svm-poly, svm-rbf, elm, ga-elm, ann, bpnn or gbdt.
    task
        Give number for regression, or class for classification. By default, a column of numbers means regression.
    group
        The column or columns that name the specimens. Rows of the same specimen stay in the same fold of the
        cross-validation.
    views
        The column that names the specimen in each photo. Each specimen then gets one prediction from all its photos.
    total
        The value of each photo is the total of all its items, as when you weigh a whole tray.
    inputs
        Use only these measurements, or these columns of the sheet, as inputs.
    judges
        The columns that hold each judge's scores, or the one column that holds the judges' names.
    bands
        The scores at which each higher grade begins, such as 7,9.
    grades
        The classes in their order, or the names of the bands. Give the lowest first.
    score_range
        The lowest and the highest possible score, such as 0,10.
    sound
        Train only on the items with these labels, and detect all others as anomalies.
    false_reject
        With `sound`: the fraction of sound items that may be rejected by mistake.
    hidden
        The number of hidden neurons of elm, ann and bpnn. For ga-elm, it is the maximum.
    seed
        The random seed. The same seed gives the same result.
    backbone
        The pretrained network: the name of a timm model, or an .onnx file, which stays frozen. For a study of
        backbones, give several with commas.
    weights
        A file with the weights of the backbone, so that they are not downloaded.
    size_px
        The side of the network's input picture, in pixels. The default is 160. In auto it is 168, or 336 for a small
        set of large items.
    frozen
        How many blocks of the network are not trained. Default: two thirds of them.
    learning_rate
        The peak learning rate of the network. Default: 0.001.
    dropout
        The dropout before the network's dense layer. Default: 0.25.
    batch_size
        The number of items in each training step of the network. Default: 32.
    epochs
        The maximum number of epochs of the network. Default: 16.
    note
        A note that is stored in the model and shown in its reports.
    recipe, finder, parts, features, whole_frame, mm_per_px, dpi, marker_mm, coin_mm
        As in `measure`.
    overlays, image_column, tab, workers, scheduler, progress
        As in `measure`.
    library
        For an app: one folder in which the sheets find their photos, by file name alone.
    overwrite
        Replace the output file even if it was edited, or was not written by this command.

    Returns
    -------
    Training
        The model, its figures on held-out items, and the report.

    Examples
    --------
    >>> training = train("weights.csv", "mass_g", group="item", method="power-law", features="shape")
    >>> training.figures.mape < 5
    True
    """
    arguments = locals() | {"group": joined(group)}
    settings = options_from(TrainingOptions, arguments).for_sheets(sheets)
    options, tuning = options_from(BatchOptions, arguments), NetworkOptions.among(arguments)
    is_network = check_method(method, settings, options, tuning)
    if output is not None:
        claim_graph(output, "train", settings.target_in(sheets), paths_among(sheets), overwrite)

    with work_folder(output) as beside, cached_work(paths_among(sheets), beside) as work:
        options = replace(options, work=work)
        if is_network:
            require_torch("--sound" if sound else f"--method {CNN}")
            from foodgauge.training import anomaly, networks

            training_set, trained = (anomaly if sound else networks).build(sheets, settings, options, tuning)
        elif total:
            trained = totals.build(training_set := prepare(sheets, settings, options))
        else:
            may_join = is_auto(method) and not (inputs or features)
            backbones = (
                Backbones.of(tuning, size_px, is_beside=is_auto(method))
                if may_join or (tuning and tuning.file)
                else None
            )
            crop_size = backbones.crop_size if backbones else None
            training_set = prepare(sheets, settings, options, crop_size, may_go_by_size=may_join and not tuning)
            training_set = with_changes(training_set, options)
            trained = best_model(training_set, method, options, backbones)
            trained = replace(trained, notes=hint_of_networks(trained)) if may_join and not backbones else trained
        training = _described(training_set, trained)
        if output is not None:
            training.save(output, overwrite=overwrite)
    return training


def _described(training_set: TrainingSet, trained: TrainedModel) -> Training:
    card, results, panel = trained.file.card, trained.results, training_set.panel
    later = [*trained.notes, *cautions(card, training_set)]
    notes = [*training_set.notes, *later]
    log.info("%s", reading(card))
    for text in later:
        log.warning("%s", text)
    title, sections = f"Model for {card.target}", trained.sections()
    page = Page(title, trained.verdict, sections, notes, card.note, reading(card), card.assumptions)
    return Training(
        Model(trained.file),
        " ".join(filter(None, [trained.verdict, panel_sentence(panel, results) if panel else ""])),
        results.figures,
        pd.DataFrame(results.rows),
        pd.DataFrame(list(trained.suspects)),
        panel,
        notes,
        list(card.assumptions),
        page.html(),
    )
