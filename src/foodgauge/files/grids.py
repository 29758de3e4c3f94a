"""A CSV, TSV or Excel file as grids of cells, before anything is known about its header."""

import csv
import datetime
import io
import locale
import math
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import charset_normalizer
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from foodgauge.core.errors import InputError
from foodgauge.files.formats import Formats, column_index, formats_in
from foodgauge.files.numbers import Percent

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
MOST_BYTES = 100 * 10**6
MOST_ROWS = 1_048_576
MOST_CELLS = 20 * 10**6
_MANY_CELLS = 5 * 10**6
_INVISIBLE, _GUARDS = "\u200b\ufeff", ("'=", "'+", "'-", "'@")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", locale.getencoding() if os.name == "nt" else "cp1252"]
"""Excel saves plain CSV in the computer's own code page. A guess among all of them garbles short texts."""


@dataclass(frozen=True)
class Grid:
    """Rows of cells. Only a workbook's numbers are floats."""

    tab: str
    rows: list[list[str | float]]
    numbers: Sequence[int]
    """Of the rows, as an editor shows them."""
    separator: str = ""
    hidden: frozenset[int] = frozenset()
    """The numbers of the rows that a filter or the user has hidden."""
    is_visible: bool = True

    def without(self, indices: Iterable[int]) -> "Grid":
        if not (dropped := set(indices)):
            return self
        kept = [index not in dropped for index in range(len(self.rows))]
        return replace(self, rows=list(compress(self.rows, kept)), numbers=list(compress(self.numbers, kept)))

    def below(self, index: int) -> "Grid":
        return replace(self, rows=self.rows[index + 1 :], numbers=self.numbers[index + 1 :])


def read_text(path: Path) -> str:
    """Valid UTF-8 is UTF-8, however odd its words look."""
    readings = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file that can be read. Save it again as UTF-8.")
    return str(text).lstrip("\ufeff")


def read_grids(path: Path) -> list[Grid]:
    """One grid for a text file, and one for each tab of a workbook."""
    return _workbook(path) if path.suffix.lower() in WORKBOOKS else [_delimited(path)]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise _too_large(path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the name and the folder.") from None


def _too_large(path: Path) -> InputError:
    limits = f"{MOST_BYTES // 10**6} MB, {MOST_ROWS:,} rows and {MOST_CELLS // 10**6} million cells"
    return InputError(f"{path} is past the limits of {limits}. Split it, or delete stray cells far from the table.")


def _delimited(path: Path) -> Grid:
    text = read_text(path).rstrip("\x1a")
    separator = text[4] if re.match(r"sep=.[\r\n]", text) else _separator(text[:200_000])
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS or text.count(separator) > MOST_CELLS:
        raise _too_large(path)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    records = _with_closed_quotes(reader, separator) if text.count('"') % 2 else reader
    rows: list[list[str | float]] = []
    try:
        rows.extend(_cleaned(records, text, separator))
    except csv.Error as error:
        raise InputError(f'{path}, row {len(rows) + 1}: {error}. Look for a stray " in that row.') from None
    return Grid("", rows, range(1, len(rows) + 1), separator)


def _cleaned(records: Iterable[Any], text: str, separator: str) -> Iterable[list[str | float]]:
    """With no more steps for each cell than the text calls for."""
    if text.count(separator) > _MANY_CELLS or any(sign in text for sign in (*_INVISIBLE, '="', *_GUARDS)):
        # Equal cells become one object, which saves most of the memory but takes time.
        return map(list, map(partial(map, lru_cache(2**18)(clean)), records))
    may_have_spaces = not text.isascii() or any(sign in text for sign in ' \t\v\f"' if sign != separator)
    return map(list, map(partial(map, str.strip), records)) if may_have_spaces else records


def _with_closed_quotes(records: Iterable[list[str]], separator: str) -> Iterator[list[str]]:
    for cells in records:
        if len(cells) > 1 and "\n" in cells[-1] and cells[-1].count(separator) >= len(cells):
            raise csv.Error("a quote is never closed")
        yield cells


def _separator(text: str) -> str:
    """The one that gives most rows the same width. A comma comes last, since it is a decimal mark too."""

    def agreement(separator: str) -> int:
        lines = islice((line[:5000] for line in text.splitlines() if line.strip()), 200)
        widths = [len(cells) for line in lines for cells in csv.reader([line], delimiter=separator)]
        common = Counter(width for width in widths if width > 1).most_common(1)
        return sum(width > 1 for width in widths) + common[0][1] if common else 0

    return max("\t;|,", key=lambda separator: agreement(separator) + (0.1 if separator != "," else 0))


def clean(cell: str) -> str:
    """Without the space around it, and without the guards that keep Excel from computing it."""
    cell = cell.strip().strip(_INVISIBLE)
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell[1:] if cell.startswith(_GUARDS) else cell


def _workbook(path: Path) -> list[Grid]:
    data = io.BytesIO(read_bytes(path))
    try:
        formats, is_ods = {}, False
        if zipfile.is_zipfile(data):
            _check_extent(archive := zipfile.ZipFile(data), path)
            formats, is_ods = formats_in(archive), "content.xml" in archive.namelist()
        data.seek(0)
        book, grids = CalamineWorkbook.from_filelike(data), []
        for tab in (tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet):
            shown = formats.get(tab.name, Formats())
            cells = book.get_sheet_by_name(tab.name, load_merged_cells=not is_ods)
            shown.merged += [] if is_ods else cells.merged_cell_ranges or []
            rows, is_visible = _workbook_rows(cells, shown), tab.visible == SheetVisibleEnum.Visible
            grids.append(Grid(tab.name, rows, range(1, len(rows) + 1), "", frozenset(shown.hidden_rows), is_visible))
        return grids
    except (CalamineError, zipfile.BadZipFile, ParseError, KeyError) as error:
        raise InputError(f"{path} can't be read as a workbook ({error}). Save it again from Excel.") from None


def _check_extent(archive: zipfile.ZipFile, path: Path) -> None:
    """The reader fills the whole rectangle around a tab's values, so one stray cell could take all memory."""
    if sum(entry.file_size for entry in archive.infolist()) > 10 * MOST_BYTES:
        raise _too_large(path)
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            xml = archive.read(name)
            columns = set(re.findall(rb'<c r="([A-Z]+)\d+"[^>/]*>', xml))
            last = re.search(rb'<c r="[A-Z]+(\d+)"', xml[max(xml.rfind(b"<c ", 0, xml.rfind(b"</c>")), 0) :][:40])
            width = max((column_index(column.decode()) + 1 for column in columns), default=0)
            if last and width * int(last[1]) > MOST_CELLS:
                raise _too_large(path)


def _workbook_rows(tab: CalamineSheet, formats: Formats) -> list[list[str | float]]:
    """As the tab shows them. A merged text fills its rows but not its columns, or a title would look like a header."""
    rows = [list(map(_workbook_cell, cells)) for cells in tab.to_python(skip_empty_area=False, preserve_errors=True)]
    height, width = len(rows), len(rows[0]) if rows else 0
    for number, place in formats.percentages:
        if number <= height and place < width and isinstance(share := rows[number - 1][place], float):
            rows[number - 1][place] = Percent(f"{100 * share:.15g}")
    for number, place in formats.uncomputed:
        if number <= height and place < width:
            rows[number - 1][place] = "#NOT COMPUTED!"
    for (top, left), (bottom, right) in formats.merged:
        if top < height and left < width and (cell := rows[top][left]) != "":
            stop = min(right + 1, width) if isinstance(cell, float) else left + 1
            for cells in rows[top : bottom + 1]:
                cells[left:stop] = [cell] * (stop - left)
    return rows


def _workbook_cell(cell: object) -> str | float:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell).strip()
