"""A sheet as people keep it: find its header, skip what is no data, and read its columns."""

import gc
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from foodgauge.core.errors import InputError, choices, listing
from foodgauge.core.types import Cell
from foodgauge.files.grids import Grid, read_grids
from foodgauge.files.names import can_stand_for, converted, key, quantity_of, same_stem, split_unit, text_of, words_of
from foodgauge.files.numbers import (
    FAILED_FORMULA,
    Percent,
    UnclearNumber,
    decimal_mark,
    is_blank,
    is_error,
    looks_plain,
    parse_numbers,
    reads_as_number,
    unit_in_cells,
)
from foodgauge.files.totals import total_rows

_HEADER_WITHIN = 100
_ASIDE = ("#", "```")
_NO_LABEL = {"", "-", "?", "na", "n/a", "#n/a", "nan"}
_OTHER_UNITS = re.compile(r"px|units?|s2|hz|n|w|kw|deg|brix|bx|wb|db|w|b|wet|dry|basis|rad|ha|hh|ss|name|text")


@dataclass(frozen=True)
class Sheet:
    """One table. Cells stay as they were typed until a column is asked for as numbers."""

    path: Path
    tab: str
    cells: dict[str, list[str | float]] = field(repr=False)
    row_numbers: Sequence[int] = field(repr=False)
    separator: str = ""
    repeated: set[str] = field(default_factory=set)
    units: dict[str, str] = field(default_factory=dict)
    """By column, as a row of units gives them."""
    assumptions: list[str] = field(default_factory=list, repr=False)
    """What was settled without the user's word, so far. Parts of a sheet share this list."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def name(self) -> str:
        return f"{self.path}, tab '{self.tab}'" if self.tab else str(self.path)

    def place(self, index: int) -> str:
        return place_of(self.name, self.row_numbers[index])

    def assume(self, text: str) -> None:
        """The text goes into model files, so it names the file without its folders."""
        source = self.path.parent.name if self.path.name == "*" else self.path.name
        text = f"{source}, tab '{self.tab}': {text}" if self.tab else f"{source}: {text}"
        if text not in self.assumptions:
            self.assumptions.append(text)

    def title(self, column: str) -> str:
        """A column's name, with the unit that a row of units or all of its cells give."""
        given, named = self.units.get(column) or unit_in_cells(self.cells[column]), split_unit(column)[1]
        unit = split_unit(given)[1]
        if not given or (unit and unit == named):
            return column
        if named and quantity_of(named) == quantity_of(unit) != "share":
            raise InputError(f"{self.name}: '{column}' is in {named} by its name, and in {given} below. Correct one.")
        return f"{split_unit(column)[0] if named == 'ratio' else column} ({given})"

    def unit(self, column: str) -> str:
        """A column's unit, or nothing where the sheet gives none that we can convert."""
        title = self.title(column)
        return split_unit(column if title == column else title.rpartition(" (")[2])[1]

    def find(self, name: str) -> str | None:
        """The column that `name` means, or None. `mass_kg` serves for `mass_g`, and `numbers` converts it."""
        found = [name] if name in self.cells else [column for column in self.cells if key(column) == key(name)]
        found = found or [c for c in self.cells if same_stem(c, name) and can_stand_for(self.unit(c), name)]
        if len(found) > 1 or (found and found[0] in self.repeated):
            raise InputError(f"{self.name} has more than one column '{name}'. Rename all but one.")
        return found[0] if found else None

    def require(self, name: str) -> str:
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.name} has no column '{name}'. {choices(name, self.cells)}")
        return column

    def several(self, option: str) -> list[str]:
        """The names in an option such as `treatment,rep`. One column's own name may have a comma in it."""
        return [option] if self.find(option) else list(words_of(option))

    def texts(self, name: str) -> list[str]:
        return [text_of(cell) for cell in self.cells[self.require(name)]]

    def ids(self, name: str) -> list[str]:
        """A column's texts, where they decide something: a failed formula is no id and no class."""
        texts = self.texts(name)
        if failed := [index for index, text in enumerate(texts) if is_error(text)]:
            raise InputError(f"{self.place(failed[0])}, column '{name}': '{texts[failed[0]]}' {FAILED_FORMULA}.")
        return texts

    def numbers(self, name: str, unit: str = "") -> list[float | None]:
        """A column as numbers: in `unit`, or else in the one that `name` ends in, wherever the sheet has another."""
        column = self.require(name)
        cells, source, wanted = self.cells[column], self.unit(column), unit or split_unit(name)[1]
        try:
            numbers = parse_numbers(cells, self._usual_mark, source or wanted)
        except UnclearNumber as error:
            raise InputError(f"{self.place(error.index)}, column '{column}': '{cells[error.index]}' {error}.") from None
        for cell, number in zip(cells[:1000], numbers, strict=False):
            if number is not None and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", str(cell)) and isinstance(cell, str):
                if "," in cell or abs(number) >= 1000:
                    self.assume(f"'{cell}' in '{column}' is {number:g}, by the decimal mark of the other cells.")
                break
        if any(isinstance(cell, Percent) for cell in cells[:1000]) and wanted != "ratio":
            self.assume(f"The percentages in '{column}' were read as they are shown: 12% is 12.")
        is_opaque = self.path.suffix.lower() in (".xls", ".xlsb") and wanted == "pct"
        if is_opaque and 0 < max(filter(None, numbers), default=0) <= 1:
            raise InputError(
                f"{self.name}: '{column}' may hold 0.12 for 12%, which this format hides. Save it as XLSX."
            )
        if not source or not wanted or source == wanted:
            return numbers
        if quantity_of(source) == quantity_of(wanted):
            self.assume(f"'{column}' was converted from {source} to {wanted}.")
            return [None if number is None else converted(number, source, wanted) for number in numbers]
        if unit:
            raise InputError(f"{self.name}: '{column}' is in {source}, and {wanted} is needed. Check the column.")
        return numbers

    def labels(self, name: str) -> list[str | None]:
        """A column as classes. `None` can be a grade, so it is no blank."""
        texts = [" ".join(text.split()) for text in self.ids(name)]
        return [None if text.lower() in _NO_LABEL else text for text in texts]

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant as numbers, though some may be mistyped. `1`, `2` and `reject` are classes."""
        counts = Counter(cell for cell in self.cells[self.require(name)] if text_of(cell).lower() not in _NO_LABEL)
        numbers = {cell: count for cell, count in counts.items() if reads_as_number(cell)}
        words = sum(
            count for cell, count in counts.items() if cell not in numbers and not is_blank(cell) and not is_error(cell)
        )
        return bool(numbers or not counts) and (not words or (len(numbers) > 5 and sum(numbers.values()) > words))

    def values(self, column: str) -> list[Cell]:
        """A column to carry into an output: numbers where all its cells plainly are, and else text."""
        return typed_values(self.cells[column], self._usual_mark)

    @cached_property
    def _usual_mark(self) -> str:
        """The decimal mark that the other columns show. A comma-separated file has points."""
        typed = (cell for cells in self.cells.values() for cell in cells[:1000] if isinstance(cell, str))
        shown = {decimal_mark(cell) for cell in typed if re.fullmatch(r"-?\d+[.,]\d+", cell)} - {""}
        if len(shown) == 1:
            return shown.pop()
        return "." if self.separator == "," and not any(re.fullmatch(r"\d+,\d+", str(c)) for c in self._all()) else ""

    def _all(self) -> Iterable[str | float]:
        return (cell for cells in self.cells.values() for cell in cells[:1000])


def place_of(sheet_name: str, row_number: int) -> str:
    return f"{sheet_name}, row {row_number}"


def typed_values(cells: Sequence[str | float], usual_mark: str) -> list[Cell]:
    """Numbers where all cells plainly are, and else text."""
    distinct = list(dict.fromkeys(cells))
    try:
        numbers = parse_numbers(distinct, usual_mark) if looks_plain(distinct) else None
    except UnclearNumber:
        numbers = None
    # `1.1` and `1.10` are two plots, not one number.
    if numbers is None or (len(set(numbers)) < len(distinct) and len({len(text_of(c)) for c in distinct}) > 1):
        return [text_of(cell) or None for cell in cells]
    values = [int(n) if n is not None and n.is_integer() and abs(n) < 1e15 else n for n in numbers]
    return list(map(dict(zip(distinct, values, strict=True)).__getitem__, cells))


@contextmanager
def _uncollected() -> Iterator[None]:
    """Python would search a million new rows for cycles again and again, which doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_uncollected()
def read_sheets(path: Path, is_wanted: Callable[[str], bool], tab: str | None = None) -> list[Sheet]:
    """The tables of a file. The header is the first row with a column that `is_wanted`.

    Of a workbook's tabs, those with such a header are taken; notes and charts are left.
    """
    grids = read_grids(path)
    if tab is not None and grids and grids[0].tab:
        names = [grid.tab for grid in grids]
        grids = [grid for grid in grids if key(grid.tab) == key(tab)]
        if not grids:
            raise InputError(f"{path} has no tab '{tab}'. {choices(tab, names)}")
    grids = list(map(_without_empty_rows, grids))
    hidden = [grid.tab for grid in grids if grid.rows and not grid.is_visible and tab is None]
    grids = [grid for grid in grids if grid.rows and grid.tab not in hidden]
    if not grids:
        raise InputError(f"{path} is empty. Give it a row of column names, and a row for each item.")
    headers = [(grid, _wanted_header(grid, is_wanted)) for grid in grids]
    found = [_sheet(path, grid, header) for grid, header in headers if header is not None]
    sheets = [sheet for sheet in found or [_sheet(path, grids[0], _likely_header(grids[0]))] if len(sheet)]
    if not sheets:
        raise InputError(f"{path} has column names but no rows below them. Add a row for each item.")
    if len(grids) > 1 or hidden:
        read = [sheet.tab for sheet in sheets]
        others = [grid.tab for grid in grids if grid.tab not in read] + [f"{name} (hidden)" for name in hidden]
        rest = f" Left out: {listing(others)}." if others else ""
        sheets[0].assumptions.insert(0, f"{path.name}: Reading the tabs {listing(read)}.{rest} --tab chooses one.")
    return sheets


def _without_empty_rows(grid: Grid) -> Grid:
    if all(map(any, grid.rows)):
        return grid
    return grid.without(index for index, cells in enumerate(grid.rows) if not any(cells) and not _filled(cells))


def _filled(cells: Sequence[str | float]) -> int:
    return len(cells) - cells.count("")


def _usual_width(grid: Grid) -> int:
    widths = Counter(_filled(cells) for cells in grid.rows[: 2 * _HEADER_WITHIN])
    return max(widths, key=lambda width: (widths[width] if width > 1 else 0, width))


def _wanted_header(grid: Grid, is_wanted: Callable[[str], bool]) -> int | None:
    """A line of a title block can hold a wanted word too (`Image: top view`), but is narrower than the table."""
    rows = grid.rows[:_HEADER_WITHIN]
    named = [i for i, cells in enumerate(rows) if any(isinstance(c, str) and is_wanted(c) for c in cells)]
    wide = [index for index in named if _filled(rows[index]) >= _usual_width(grid)]
    return next(iter(wide or named), None)


def _likely_header(grid: Grid) -> int:
    width = _usual_width(grid)
    return next(index for index, cells in enumerate(grid.rows) if _filled(cells) >= width)


def _sheet(path: Path, grid: Grid, header_index: int) -> Sheet:
    """There may be a million rows, so each is looked at singly only if a pass over a whole column gives cause."""
    header = [" ".join(text_of(cell).split()) for cell in grid.rows[header_index]]
    left_out = {"above the column names": grid.numbers[:header_index]}
    grid = grid.below(header_index)
    firsts = set(map(itemgetter(0), grid.rows))
    odd = {cell for cell in firsts if cell in ("", header[0]) or not header[0] or str(cell).startswith(_ASIDE)}
    if odd:
        notes = [index for index, cells in enumerate(grid.rows) if cells[0] in odd and _is_aside(cells, header)]
        left_out["as notes"], grid = [grid.numbers[index] for index in notes], grid.without(notes)
    has_units = bool(grid.rows) and _is_units(grid.rows[0], header)
    units_number, units, grid = (grid.numbers[0], grid.rows[0], grid.below(0)) if has_units else (0, [], grid)
    is_ragged = set(map(len, grid.rows)) != {len(header)}
    for number, cells in zip(grid.numbers, grid.rows, strict=True) if is_ragged else ():
        if len(cells) > len(header) and _filled(cells[len(header) :]):
            raise InputError(
                f"{path}, row {number} has more cells than the header has names. If a number has a decimal"
                " comma or a text has a comma, put it in quotes, or save the sheet as XLSX."
            )
        cells += [""] * (len(header) - len(cells))
    totals = sorted(total_rows(grid.rows))
    left_out["as totals of the other rows"], grid = [grid.numbers[index] for index in totals], grid.without(totals)

    sheet = Sheet(path, grid.tab, {}, grid.numbers, grid.separator)
    for index, name in enumerate(header):
        if name in sheet.cells:
            sheet.repeated.add(name)
            name = f"{name} ({header[: index + 1].count(name)})"
        if name:
            sheet.cells[name] = list(map(itemgetter(index), grid.rows))
            if index < len(units) and units[index] not in ("", "-", header[index]):
                sheet.units[name] = str(units[index])
    for reason, numbers in left_out.items():
        if numbers:
            sheet.assume(f"{_rows_named(numbers)} left out, {reason}.")
    if has_units:
        sheet.assume(f"Row {units_number} gives the units.")
    if hidden := sorted(grid.hidden.intersection(sheet.row_numbers if grid.hidden else ())):
        sheet.assume(f"{_rows_named(hidden)} hidden, as by a filter, and read all the same. Delete what is no data.")
    return sheet


def _rows_named(numbers: Sequence[int]) -> str:
    return f"Row {numbers[0]} was" if len(numbers) == 1 else f"{len(numbers):,} rows ({listing(numbers, 8)}) were"


def _is_aside(cells: list[str | float], header: list[str]) -> bool:
    """A comment, the header again, a note beside the table, or formulas that were filled down past its end."""
    first = next(cell for cell in cells if cell != "")
    is_marked = isinstance(first, str) and first.startswith(_ASIDE)
    if is_marked and (_filled(cells) == 1 or all(cell == "" or is_error(cell) for cell in cells)):
        return True
    is_beside = not any(cell != "" and name for cell, name in zip(cells, header, strict=False))
    return is_beside or cells[: len(header)] == header


def _is_units(cells: list[str | float], header: list[str]) -> bool:
    """A name that is merged over both rows shows in this one too."""
    words = [cell for cell, name in zip(cells, header, strict=False) if cell != name]
    return all(isinstance(word, str) and _is_unit(word) for word in words)


def _is_unit(text: str) -> bool:
    parts = re.findall(r"[^\W_]+", key(text).replace("_s_2", "_s2"))
    return bool(re.fullmatch(r"[(\[].{1,12}[)\]]", text)) or all(
        split_unit(part)[1] or _OTHER_UNITS.fullmatch(part) for part in parts
    )
