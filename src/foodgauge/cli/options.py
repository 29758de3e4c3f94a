"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Photos, folders of photos, or sheets that name photos.")
]
Sheets = Annotated[
    list[str], Argument(metavar="SHEET...", help="CSV, TSV or XLSX files, or a folder with a subfolder a class.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A .onnx file from `train`.")]
Photo = Annotated[Path, Argument(metavar="PHOTO")]
TableOut = Annotated[
    Path | None, Option("--output", "-o", help="A .csv, .tsv or .xlsx file. Without it: standard output.")
]
RecipeName = Annotated[
    str | None, Option(metavar="FILE|NAME", help="A TOML recipe, or a named one: radish, yuba or cantaloupe.")
]
Features = Annotated[
    str | None, Option(metavar="A,B", help="Of shape, colour, tone, texture, energy, spots and streaks; or all.")
]
WholeFrame = Annotated[
    bool | None, Option("--whole-frame/--items", help="Measure the whole frame as one surface, or find items.")
]
MmPerPx = Annotated[str | None, Option(metavar="X|COLUMN", help="The scale, or the sheet's column that gives it.")]
MarkerMm = Annotated[float | None, Option(metavar="X", help="Scale each photo by a printed marker of this side.")]
CoinMm = Annotated[float | None, Option(metavar="X", help="Scale each photo by a coin of this diameter.")]
Overlays = Annotated[Path | None, Option(metavar="DIR", help="Write each photo with its outlines, numbers and flags.")]
ImageColumn = Annotated[str | None, Option(metavar="COLUMN", help="The sheet's column that names the photos.")]
Tab = Annotated[str | None, Option(metavar="NAME", help="Read only this tab of a workbook.")]
Workers = Annotated[int | None, Option(metavar="N", help="Photos to work on at once. Without it: one for each core.")]

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster, such as tls://head:8786, and not here.")
]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The column to learn, such as mass_g.")]
Task = Annotated[str | None, Option(metavar="number|class", help="Without it, a column of numbers is a number.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Rows with one value here share a fold.")]
Measurements = Annotated[
    str | None, Option(metavar="A,B", help="Learn from these measurements, or from these columns of the sheet.")
]
Judges = Annotated[
    str | None, Option(metavar="A,B,..", help="One column of scores a judge, or the one column of their names.")
]
Bands = Annotated[str | None, Option(metavar="7,9", help="The scores at which each higher grade begins.")]
Grades = Annotated[
    str | None, Option(metavar="A,B,..", help="The classes in order, or the bands' names. Lowest first.")
]
ScoreRange = Annotated[str | None, Option(metavar="0,10", help="The lowest and the highest possible score.")]
Hidden = Annotated[int | None, Option(metavar="N", help="Hidden neurons of elm, ann and bpnn; the most for ga-elm.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
METHODS = "some of power-law, ridge, monotone, svm, svm-linear, svm-poly, svm-rbf, elm, ga-elm, ann, bpnn and gbdt."

Backbone = Annotated[
    str | None, Option(metavar="NAME", help="Network: any timm model. For a study of them: several, with commas.")
]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="Network: the backbone's weights, in place of the download.")
]
SizePx = Annotated[int | None, Option(metavar="N", help="Network: the side of the picture that it sees. [160]")]
Frozen = Annotated[int | None, Option(metavar="N", help="Network: the blocks that are not trained. [two thirds]")]
LearningRate = Annotated[float | None, Option(metavar="X", help="Network: the peak learning rate. [0.001]")]
Dropout = Annotated[float | None, Option(metavar="X", help="Network: the dropout before the dense layer. [0.25]")]
BatchSize = Annotated[int | None, Option(metavar="N", help="Network: items a step. [32]")]
Epochs = Annotated[int | None, Option(metavar="N", help="Network: the most epochs. [16]")]
