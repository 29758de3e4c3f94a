"""`demo`: a model, a lot or a trial on rendered photos, through the same code as a user's photos."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from foodgauge.api.evaluate import Evaluation, evaluate
from foodgauge.api.train import Training, train
from foodgauge.batch.executor import mapped
from foodgauge.batch.options import BatchOptions
from foodgauge.batch.table import measure_table
from foodgauge.core.types import PathLike, Progress, Row, no_progress
from foodgauge.files.atomic import write_bytes, write_text
from foodgauge.files.tables import write_table
from foodgauge.simulate import samples, trays
from foodgauge.simulate.photos import MM_PER_PX, NOTE, radish_photo

if TYPE_CHECKING:
    from foodgauge.api.compare import TrialResult


@dataclass(frozen=True)
class Demo:
    training: Training
    evaluation: Evaluation
    report: Path
    predictions: Path
    overlays: Path


def demo(
    folder: PathLike = "foodgauge-demo",
    radishes: int = 80,
    progress: Progress = no_progress,
    *,
    overwrite: bool = False,
) -> Demo:
    """Render radishes, train on three quarters of them, and predict the rest.

    Parameters
    ----------
    folder
        The folder to write into.
    radishes
        How many to render.
    progress
        As in `measure`.
    overwrite
        As in `train`.

    Returns
    -------
    Demo
        The training, the evaluation, and the paths of what was written.

    Examples
    --------
    >>> demo("simulated", radishes=12).evaluation.figures.n
    3
    """
    out = Path(folder)
    rows = []
    for row in mapped(partial(_photograph, out, radishes // 4), range(1, radishes + 1), radishes):
        rows.append(row)
        progress("Rendering", len(rows), radishes)
    train_sheet, test_sheet = out / "simulated-train.csv", out / "simulated-test.csv"
    write_table(train_sheet, list(rows[0]), rows[radishes // 4 :])
    write_table(test_sheet, list(rows[0]), rows[: radishes // 4])

    model = out / "simulated-radish.onnx"
    training = train(
        train_sheet,
        "mass_g",
        model,
        group="item",
        mm_per_px=MM_PER_PX,
        note=NOTE,
        progress=progress,
        overwrite=overwrite,
    )
    predictions, overlays = out / "simulated-predictions.csv", out / "simulated-overlays"
    training.model.predict_table(test_sheet, BatchOptions(overlays=overlays, progress=progress)).write(
        predictions, overwrite
    )
    return Demo(training, evaluate(model, test_sheet), model.with_suffix(".html"), predictions, overlays)


def _photograph(folder: Path, for_test: int, number: int) -> Row:
    photo, row = radish_photo(number)
    name = f"simulated-photos/{'test' if number <= for_test else 'train'}/radish{number:03}.jpg"
    write_bytes(folder / name, photo)
    return {"image": name, **row}


def demo_lot(folder: PathLike = "foodgauge-demo", progress: Progress = no_progress, *, overwrite: bool = False) -> Path:
    """Render photos of rice, of which a twelfth is broken, and write the certificate of the lot.

    Parameters
    ----------
    folder, progress, overwrite
        As in `demo`.

    Returns
    -------
    pathlib.Path
        The certificate. The photos, the table and the limits lie beside it.
    """
    from foodgauge.api.summary import summary

    out = Path(folder)
    for name, photo in trays.rice_lot():
        write_bytes(out / "simulated-rice" / name, photo)
    table, spec, page = (out / f"simulated-rice.{suffix}" for suffix in ("csv", "toml", "html"))
    if overwrite or not spec.exists():
        write_text(spec, trays.RICE_LIMITS)
    options = BatchOptions(features="shape", mm_per_px=trays.MM_PER_PX, progress=progress)
    measure_table(out / "simulated-rice", options).write(table, overwrite)
    summary(table, page, spec=spec, overwrite=overwrite)
    return page


def demo_trial(
    folder: PathLike = "foodgauge-demo", progress: Progress = no_progress, *, overwrite: bool = False
) -> tuple["TrialResult", Path]:
    """Render trays of apple slices that brown under three treatments, and compare them through four days.

    Parameters
    ----------
    folder, progress, overwrite
        As in `demo`.

    Returns
    -------
    tuple
        The trial, and the path of its report. The photos and the table lie beside that.
    """
    from foodgauge.api.compare import compare

    out = Path(folder)
    for name, photo in trays.storage_trial():
        write_bytes(out / "simulated-slices" / name, photo)
    table, page = out / "simulated-slices.csv", out / "simulated-slices.html"
    options = BatchOptions(from_name=trays.TRIAL_NAMES, progress=progress)
    measure_table(out / "simulated-slices", options).write(table, overwrite)
    trial = compare(table, **trays.TRIAL_DESIGN)
    replace(trial, notes=[trays.NOTE, *trial.notes]).save(page, overwrite=overwrite)
    return trial, page


def demo_files(
    folder: PathLike = "foodgauge-demo", progress: Progress = no_progress, *, overwrite: bool = False
) -> Path:
    """Write the simulated photos, sheets and video that the guides use.

    Parameters
    ----------
    folder, progress
        As in `demo`.
    overwrite
        Replace files that are there already. Otherwise they are kept, since you may have edited them.

    Returns
    -------
    pathlib.Path
        The folder.
    """
    out = Path(folder)
    for done, files in enumerate(samples.FILES, 1):
        for name, content in files():
            if overwrite or not (out / name).exists():
                write_bytes(out / name, content)
        progress("Rendering", done, len(samples.FILES))
    write_text(out / "simulated.txt", f"{samples.NOTE}\n")
    return out
