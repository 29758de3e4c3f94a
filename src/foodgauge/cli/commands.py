"""The commands."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import foodgauge
from foodgauge.cli import calibrate, dryers, options as o, stations, teach, trials
from foodgauge.cli.help import CommandList, Verb
from foodgauge.cli.terminal import print_table, progress_bar, say
from foodgauge.core.errors import InputError, choices
from foodgauge.core.version import __version__

_DEMOS = ("mass", "lot", "trial", "files")
_DEMOS_HELP = (
    "mass trains a model that weighs radishes, and is the default. lot writes the certificate of a lot of rice. trial"
    " analyses a storage trial of apple slices. files writes the sample files for the guides."
)

app = typer.Typer(
    cls=CommandList,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.add_typer(stations.app)
app.add_typer(dryers.app)
app.add_typer(teach.app, name="teach")
app.add_typer(trials.app)
app.add_typer(calibrate.app, name="calibrate")


def _version(asked: bool) -> None:
    if asked:
        print(f"foodgauge {__version__}")
        raise typer.Exit


@app.callback()
def common_options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Turn a camera into a measuring instrument for food.

    To see the options of a command, type: foodgauge COMMAND --help
    """


@app.command(cls=Verb)
def demo(
    job: Annotated[str, typer.Argument(metavar="[JOB]", help=_DEMOS_HELP)] = "mass",
    folder: Annotated[Path, Option("--out", metavar="DIR")] = Path("foodgauge-demo"),
    overwrite: o.Overwrite = False,
) -> None:
    """Run a complete example on simulated photos, or write the sample files for the guides."""
    if job not in _DEMOS:
        raise InputError(f"There is no demo '{job}'. {choices(job, _DEMOS)}")
    from foodgauge.api.demo import demo, demo_files, demo_lot, demo_trial
    from foodgauge.simulate import samples, trays
    from foodgauge.simulate.photos import NOTE

    if job == "files":
        with progress_bar() as progress:
            demo_files(folder, progress, overwrite=overwrite)
        print(f"{samples.NOTE}\n\nRun the commands of the guides in this folder: {folder.resolve()}")
        return
    if job == "lot":
        with progress_bar() as progress:
            page = demo_lot(folder, progress, overwrite=overwrite)
        print(f"{trays.NOTE}\n\nOpen the certificate: {page.resolve()}")
        print(f"Its limits:           {page.with_suffix('.toml').resolve()}")
        return
    if job == "trial":
        with progress_bar() as progress:
            trial, page = demo_trial(folder, progress, overwrite=overwrite)
        print(f"{trays.NOTE}\n\n{trial.summary}\n\nOpen the report: {page.resolve()}")
        return
    with progress_bar() as progress:
        result = demo(folder, progress=progress, overwrite=overwrite)
    print(f"{NOTE}\n\nTraining (simulated): {result.training.summary}")
    print(f"New photos (simulated): {result.evaluation.summary}")
    print(f"\nOpen the report:  {result.report.resolve()}")
    print(f"Predictions:      {result.predictions.resolve()}\nMarked-up photos: {result.overlays.resolve()}")


@app.command(cls=Verb)
def measure(
    inputs: o.Inputs,
    output: o.TableOutput = None,
    recipe: o.RecipeName = None,
    finder: o.File = None,
    parts: o.File = None,
    features: o.Names = None,
    whole_frame: o.WholeFrame = None,
    mm_per_px: o.NumberOrColumn = None,
    dpi: o.Dpi = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    overlays: o.Folder = None,
    from_name: o.Pattern = None,
    exif_time: o.ExifTime = False,
    image_column: o.Column = None,
    tab: o.Name = None,
    workers: o.Count = None,
    scheduler: o.Address = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Measure the size, shape, colour or texture of each item in photos."""
    options = {name: value for name, value in locals().items() if name not in ("inputs", "output", "overwrite")}
    from foodgauge.batch.options import BatchOptions
    from foodgauge.batch.table import measure_table

    with progress_bar() as progress:
        measure_table(inputs, BatchOptions(**options, progress=progress)).write(output, overwrite)
    _say_written(output, overlays)


def _say_written(table: Path | None, overlays: Path | None) -> None:
    if table:
        say(f"Wrote {table}.")
    if overlays:
        say(f"The photos with their outlines are in the folder {overlays}.")


@app.command(cls=Verb)
def train(
    sheets: o.Sheets,
    output: o.Output,
    target: o.Column = None,
    task: o.Name = None,
    group: o.Names = None,
    views: o.Column = None,
    total: o.Total = False,
    method: Annotated[str, Option(metavar="NAME")] = "auto",
    inputs: o.Names = None,
    judges: o.Names = None,
    bands: o.Names = None,
    grades: o.Names = None,
    score_range: o.Names = None,
    sound: o.Names = None,
    false_reject: Annotated[float, Option(metavar="X")] = 0.05,
    hidden: o.Count = None,
    seed: o.Count = 0,
    backbone: o.Name = None,
    weights: o.File = None,
    size_px: o.Count = None,
    frozen: o.Count = None,
    learning_rate: o.Number = None,
    dropout: o.Number = None,
    batch_size: o.Count = None,
    epochs: o.Count = None,
    note: Annotated[str, Option(metavar="TEXT")] = "",
    recipe: o.RecipeName = None,
    finder: o.File = None,
    parts: o.File = None,
    features: o.Names = None,
    whole_frame: o.WholeFrame = None,
    mm_per_px: o.NumberOrColumn = None,
    dpi: o.Dpi = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    overlays: o.Folder = None,
    image_column: o.Column = None,
    tab: o.Name = None,
    workers: o.Count = None,
    scheduler: o.Address = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Train and validate a model that predicts a column of your sheet from the photos."""
    arguments = dict(locals())
    with progress_bar() as progress:
        training = foodgauge.train(**arguments, progress=progress)
    print(training.summary)
    say(f"Wrote {output} ({training.model.card.method}) and its report, {output.with_suffix('.html')}.")


@app.command(cls=Verb)
def study(
    kind: Annotated[str, typer.Argument(metavar="KIND")],
    sheets: o.Sheets,
    output: o.MaybeOutput = None,
    target: o.Column = None,
    task: o.Name = None,
    group: o.Names = None,
    method: o.Name = None,
    inputs: o.Names = None,
    judges: o.Names = None,
    bands: o.Names = None,
    grades: o.Names = None,
    score_range: o.Names = None,
    hidden: o.Count = None,
    seed: o.Count = 0,
    backbone: o.Name = None,
    weights: o.File = None,
    size_px: o.Count = None,
    frozen: o.Count = None,
    learning_rate: o.Number = None,
    dropout: o.Number = None,
    batch_size: o.Count = None,
    epochs: o.Count = None,
    recipe: o.RecipeName = None,
    finder: o.File = None,
    parts: o.File = None,
    features: o.Names = None,
    whole_frame: o.WholeFrame = None,
    mm_per_px: o.NumberOrColumn = None,
    dpi: o.Dpi = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    image_column: o.Column = None,
    tab: o.Name = None,
    workers: o.Count = None,
    scheduler: o.Address = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Compare methods, features or networks on your own data."""
    arguments = dict(locals())
    with progress_bar() as progress:
        if output is None and kind in ("tuning", "depth", "backbones"):  # hours of work, which should resume
            arguments["output"] = Path(f"{kind}.html")
        table = foodgauge.study(**arguments, progress=progress).overview
    print_table([table.header, *table.rows])
    if arguments["output"]:
        say(f"Wrote {arguments['output']}.")


@app.command(cls=Verb)
def predict(
    model: o.ModelPath,
    inputs: o.Inputs,
    output: o.TableOutput = None,
    views: o.Column = None,
    to_label: o.Count = None,
    mm_per_px: o.NumberOrColumn = None,
    dpi: o.Dpi = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    overlays: o.Folder = None,
    from_name: o.Pattern = None,
    exif_time: o.ExifTime = False,
    image_column: o.Column = None,
    tab: o.Name = None,
    workers: o.Count = None,
    scheduler: o.Address = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Apply a model to each item in new photos. The results have intervals and flags."""
    options = {
        name: value for name, value in locals().items() if name not in ("model", "inputs", "output", "overwrite")
    }
    from foodgauge.batch.options import BatchOptions

    with progress_bar() as progress:
        foodgauge.load(model).predict_table(inputs, BatchOptions(**options, progress=progress)).write(output, overwrite)
    _say_written(output, overlays)


@app.command(cls=Verb)
def evaluate(
    model: o.ModelPath,
    sheets: o.Sheets,
    output: o.MaybeOutput = None,
    by: o.Names = None,
    views: o.Column = None,
    total: o.Total = False,
    against: Annotated[Path | None, Option(metavar="OLD_MODEL")] = None,
    as_json: o.AsJson = False,
    judges: o.Names = None,
    mm_per_px: o.NumberOrColumn = None,
    dpi: o.Dpi = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    overlays: o.Folder = None,
    image_column: o.Column = None,
    tab: o.Name = None,
    workers: o.Count = None,
    scheduler: o.Address = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Test a model on a new sheet of known values."""
    arguments = {name: value for name, value in locals().items() if name != "as_json"}
    with progress_bar() as progress:
        evaluation = foodgauge.evaluate(**arguments, progress=progress)
    if as_json:
        print(json.dumps(evaluation.to_dict(), indent=2))
        return
    print(" ".join(filter(None, [evaluation.model.card.note, evaluation.summary])))
    for table in evaluation.tables():
        print_table(table)
    _say_written(output, overlays)


@app.command(cls=Verb)
def explain(
    model: o.ModelPath,
    photo: o.Photo,
    output: o.Output = Path("explained.png"),
    mm_per_px: o.NumberOrColumn = None,
    dpi: o.Dpi = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Draw a heat map of the places that decide each item's class or anomaly score."""
    arguments = dict(locals())
    from foodgauge.batch.process import label_lines

    explanation = foodgauge.explain(**arguments)
    for row, (x, y) in zip(explanation.predictions, explanation.peaks, strict=True):
        print(f"{', '.join(label_lines(explanation.card, row))}; hottest at x {x:.0f}, y {y:.0f}")
    say(f"Wrote {output}.")


@app.command(cls=Verb)
def serve(
    station: Annotated[
        Path | None,
        typer.Argument(metavar="[STATION]", help="The station file of a conveyor or a dryer, to run in the app."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="The model that the HTTP API uses. It is also copied into the first project."),
    ] = None,
    port: Annotated[int, Option(metavar="N", help="The port to listen on.")] = 8080,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Give 0.0.0.0 to let other computers connect. They need a token.")
    ] = "127.0.0.1",
    folder: Annotated[Path, Option(metavar="DIR", help="The folder in which the app keeps its projects.")] = Path(
        "foodgauge-app"
    ),
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Offer the Dask cluster at this address in the app's forms.")
    ] = None,
    browser: Annotated[bool, Option(help="Whether to open a browser window.")] = True,
) -> None:
    """Open the app, which does all of this in a web browser."""
    from foodgauge.core.extras import library

    library("foodgauge.web.server", "web", "The app").serve(
        station, model, host, port, folder, scheduler, browser and sys.stdout.isatty()
    )


@app.command(cls=Verb)
def steps(
    photo: o.Photo,
    output: o.Output = Path("steps.png"),
    recipe: o.RecipeName = None,
    finder: o.File = None,
    parts: o.File = None,
    whole_frame: o.WholeFrame = None,
    features: o.Names = None,
    marker_mm: o.Number = None,
    coin_mm: o.Number = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Show every step of finding the items in one photo."""
    pictures = foodgauge.steps(**locals())
    say(f"Wrote {output}: {', '.join(name for name, _ in pictures)}.")
