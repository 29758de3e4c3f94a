"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Photos, folders of photos, or sheets that name photos.")
]
Sheets = Annotated[list[str], Argument(metavar="SHEET...", help="CSV, TSV or XLSX files.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A .onnx file from `train`.")]
Photo = Annotated[Path, Argument(metavar="PHOTO")]
TableOut = Annotated[
    Path | None, Option("--output", "-o", help="A .csv, .tsv or .xlsx file. Without it: standard output.")
]
RecipeName = Annotated[str | None, Option(metavar="FILE|NAME", help="A TOML recipe, or a named one such as radish.")]
Features = Annotated[str | None, Option(metavar="A,B", help="Families to measure: shape, colour.")]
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
