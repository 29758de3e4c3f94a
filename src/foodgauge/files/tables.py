"""Write rows as CSV, TSV or XLSX, as they come. Text stays text."""

import codecs
import io
import math
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from foodgauge.core.columns import as_columns, lines_of, rows_in
from foodgauge.core.errors import InputError
from foodgauge.core.types import Cell, Columns, Row
from foodgauge.files.atomic import replacing, write_text

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".csv", ".tsv", ".xlsx")
_EXCEL_ROWS = 1_048_576
_ROWS_AT_ONCE = 1000


def write_table(path: Path | None, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Write to a file by its ending, or as CSV to standard output."""
    write_parts(path, columns, _parts_of(rows, columns))


def write_parts(path: Path | None, columns: Sequence[str], parts: Iterable[Columns]) -> None:
    """As `write_table`, for rows that come by their columns."""
    if path is None:
        _write_csv(sys.stdout, columns, parts, ",")
        return
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            with _workbook(draft) as book:
                _write_tab(book, "items", columns, (row for part in parts for row in rows_in(part)))
            return
        with draft.open("w", encoding="utf-8", newline="") as file:
            is_ascii = _write_csv(file, columns, parts, separator_of(path))
        if not is_ascii:  # Excel reads UTF-8 only after a byte order mark
            with replacing(draft) as marked, marked.open("wb") as target, draft.open("rb") as source:
                target.write(codecs.BOM_UTF8)
                shutil.copyfileobj(source, target)


def separator_of(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Every column that some row has."""
    return list(dict.fromkeys(name for row in rows for name in row))


def without_nan(row: Mapping[str, Any]) -> dict[str, Any]:
    """For JSON, which has no NaN and no infinity. A value may be a row itself."""

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return without_nan(value)
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {name: finite(value) for name, value in row.items()}


def write_tabs(path: Path, tabs: Mapping[str, Sequence[Row]]) -> None:
    """A workbook with a tab for each table that has rows. A text file takes the first table alone."""
    if path.suffix.lower() != ".xlsx":
        rows = next(iter(tabs.values()))
        write_table(path, columns_of(rows), rows)
        return
    with replacing(path) as draft, _workbook(draft) as book:
        for name, rows in tabs.items():
            if rows:
                _write_tab(book, name, columns_of(rows), rows)


def write_result(path: Path, rows: Sequence[Row], page: Callable[[], str]) -> None:
    """By the ending of `path`: a table with every column that some row has, or a report."""
    if path.suffix.lower() in SUFFIXES:
        write_table(path, columns_of(rows), rows)
    else:
        write_text(path, page())


def write_frame(path: Path | None, frame: "pd.DataFrame") -> None:
    write_parts(path, list(frame.columns), [{name: frame[name].tolist() for name in frame.columns}])


def csv_bytes(columns: Sequence[str], rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    is_ascii = _write_csv(text, columns, _parts_of(rows, columns), ",")
    return text.getvalue().encode("utf-8" if is_ascii else "utf-8-sig", "replace")


def _parts_of(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[Columns]:
    rest = iter(rows)
    while some := list(islice(rest, _ROWS_AT_ONCE)):
        yield as_columns(some, columns)


def _write_csv(file: TextIO, columns: Sequence[str], parts: Iterable[Columns], separator: str) -> bool:
    """Returns whether all of it was ASCII."""
    header: Columns = {column: [column] for column in columns}
    as_text, is_ascii = partial(_csv_cell, separator, '""' if len(columns) == 1 else ""), True
    for part in chain([header], parts):
        text = "\n".join([*lines_of((part[column] for column in columns), separator, 12, as_text), ""])
        is_ascii = is_ascii and text.isascii()
        file.write(text)
    return is_ascii


def _csv_cell(separator: str, empty: str, cell: Cell) -> str:
    """Quoted as RFC 4180 has it."""
    if not isinstance(cell, str):
        return empty if cell is None or math.isnan(cell) else str(cell) if isinstance(cell, int) else f"{cell:.12g}"
    # A spreadsheet would compute what begins like a formula. Our own reader takes the apostrophe off again.
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and cell != "-"
    text = _printable("'" + cell if is_formula else cell)
    needs_quotes = separator in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text or empty


def _printable(text: str) -> str:
    """A file name that is not valid Unicode can't be written as it is."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    """Rows go to a scratch file as they come. Only the compressed result passes through memory."""
    import xlsxwriter

    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            with xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch}) as book:
                yield book
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # they hold the half-made archive open
            raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _write_tab(book: Any, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 1)
    bold = book.add_format({"bold": True})
    for index, column in enumerate(columns):
        sheet.set_column(index, index, 36 if column == "image" else max(10, len(column) + 2))
        sheet.write_string(0, index, column, bold)
    for number, row in enumerate(rows, 1):
        if number >= _EXCEL_ROWS:
            raise InputError(f"The table has more than Excel's {_EXCEL_ROWS:,} rows. Write a .csv file.")
        for index, column in enumerate(columns):
            cell = row.get(column)
            if isinstance(cell, str):
                if cell:
                    sheet.write_string(number, index, _printable(cell))
            elif cell is not None and math.isfinite(cell):
                sheet.write_number(number, index, cell)
