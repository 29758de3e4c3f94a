"""The rows of any tables as one DataFrame, with only the columns that are asked for."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from foodgauge.core.errors import InputError, choices, listing
from foodgauge.core.types import Array, Cell, PathLike
from foodgauge.files.names import IMAGE_NAMES, folded, key, matches, split_unit, text_of, words_of
from foodgauge.files.sheets import Sheet, typed_values
from foodgauge.labels.ids import filled_down
from foodgauge.stats.cielab import INDICES, indices_of
from foodgauge.trials.sources import TableSource, cell_of, sources_in

TableInputs: TypeAlias = PathLike | pd.DataFrame | Iterable[PathLike | pd.DataFrame]
FILE, IMAGE, FLAGS = "file", "image", "flags"
LAB = ("lab_l", "lab_a", "lab_b")
_HUES, _LEAST_GAP_DEG = ("hue", "hue_deg", "hue_angle"), 90
_NO_LABEL = {"", "na", "n/a", "#n/a", "nan"}


class Tables:
    """Some tables, to be read as one. Each has the column `file`, and with CIELAB it has the indices of colour."""

    def __init__(self, inputs: TableInputs, named: Sequence[str] = (), tab: str | None = None) -> None:
        given = [inputs] if isinstance(inputs, str | os.PathLike | pd.DataFrame) else list(inputs)
        self.paths: list[Path] = []
        self.sources: list[TableSource] = []
        for table in given:
            if isinstance(table, pd.DataFrame):
                self.sources += sources_in(table, named, tab)
                continue
            for path in map(Path, matches(os.fspath(table)) or [os.fspath(table)]):
                if path.resolve() in map(Path.resolve, self.paths):
                    raise InputError(f"{path} is given twice, and its rows would count twice. Give it once.")
                self.paths.append(path)
                self.sources += sources_in(path, named, tab)
        if not self.sources:
            raise InputError("There is nothing to work on. Give a table, a sheet or a run.")
        first = self.sources[0].sheet
        self.columns = [name for name in first.cells if all(key(name) in map(key, s.cells) for s in self._sheets)]
        self._assumed: list[str] = []

    @property
    def _sheets(self) -> list[Sheet]:
        return [source.sheet for source in self.sources]

    @property
    def assumptions(self) -> list[str]:
        return list(dict.fromkeys([*(text for sheet in self._sheets for text in sheet.assumptions), *self._assumed]))

    def assume(self, text: str) -> None:
        self._assumed.append(text)

    def has(self, name: str) -> bool:
        """Whether every table has this column."""
        return all(_find(sheet, name) for sheet in self._sheets)

    def is_numeric(self, name: str) -> bool:
        return not self.has(name) or all(sheet.is_numeric(name) for sheet in self._sheets)

    def unit(self, name: str) -> str:
        return split_unit(name)[1] or (self._sheets[0].unit(self._sheets[0].require(name)) if self.has(name) else "")

    def names(self, option: str | Sequence[str] | None, flag: str, also: Sequence[str] = ()) -> list[str]:
        """The columns that an option names, each of which every table must have, unless it is one of `also`."""
        names = [option] if isinstance(option, str) and self.has(option) else list(dict.fromkeys(words_of(option)))
        made = [FILE, *also, *(INDICES if all(map(self.has, LAB)) else ())]
        for name in names:
            if not self.has(name) and name not in made:
                sheet = next(sheet for sheet in self._sheets if not sheet.find(name))
                raise InputError(f"{flag}: {sheet.name} has no column '{name}'. {choices(name, [*sheet.cells, *made])}")
        return names

    def read(self, numbers: Iterable[str], labels: Iterable[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Columns of floats, and columns of categories, which always have `file` and `flags`. A blank label is ''."""
        numbers, labels = list(dict.fromkeys(numbers)), list(dict.fromkeys([*labels, FILE, FLAGS]))
        indices = [name for name in numbers if name in INDICES and not self.has(name)]
        stored = list(dict.fromkeys([*(name for name in numbers if name not in indices), *(LAB if indices else ())]))
        names = [source.name for source in self.sources]
        if len(set(names)) < len(names):
            names = [f"{source.sheet.name} ({number})" for number, source in enumerate(self.sources, 1)]
        parts = [_columns(source, name, stored, labels) for source, name in zip(self.sources, names, strict=True)]
        rows = np.concatenate([row_numbers for _, _, row_numbers in parts])
        values = {name: np.concatenate([part[0][name] for part in parts]) for name in stored}
        if indices:
            values |= indices_of(np.column_stack([values[name] for name in LAB]))
        values |= {name: self._unwrapped(name, values[name]) for name in values if key(name).endswith(_HUES)}
        texts = {name: self._alike(name, union_categoricals([part[1][name] for part in parts])) for name in labels}
        return pd.DataFrame(values, rows, copy=False), pd.DataFrame(texts, rows, copy=False)

    def _unwrapped(self, name: str, degrees: Array) -> Array:
        """The mean of the reds of 359 and 1 degrees is no green. The circle is cut where no hue lies."""
        hues = np.unique(degrees[~np.isnan(degrees)])
        gaps = np.diff(hues)
        if not len(gaps) or gaps.max() <= max(360 - np.ptp(hues), _LEAST_GAP_DEG):
            return degrees
        cut = hues[gaps.argmax() + 1]
        self.assume(f"'{name}' lies on both sides of 0 degrees, so 360 was taken from values of {cut:.0f} and above.")
        return np.where(degrees >= cut, degrees - 360, degrees)

    def _alike(self, name: str, column: pd.Categorical) -> pd.Categorical:
        """`Control` and `control.` are one label."""
        if name in (IMAGE, FILE, FLAGS):
            return column
        spellings: dict[str, str] = {}
        typed = list(column.categories)
        plain = {label: folded(label).removesuffix(".") for label in typed}
        met = pd.unique(column.codes).tolist()
        for label in (typed[code] for code in met):
            spellings.setdefault(plain[label], "" if label.lower() in _NO_LABEL else label)
        if others := [typed[code] for code in met if spellings[plain[typed[code]]] not in (typed[code], "")]:
            self.assume(f"In '{name}', case, spaces and a full stop make no other group: {listing(others, 4)}.")
        return _relabelled(column, [spellings.get(plain[label], "") for label in typed])


def _find(sheet: Sheet, name: str) -> str | None:
    """A sheet of the user's own may call its column of photos by another name."""
    column = sheet.find(name)
    if name == IMAGE and not column and (column := next(filter(None, map(sheet.find, IMAGE_NAMES)), None)):
        sheet.assume(f"'{column}' names the photos.")
    return column


def _columns(
    source: TableSource, name: str, numbers: Sequence[str], labels: Sequence[str]
) -> tuple[dict[str, Array], dict[str, pd.Categorical], Array]:
    """The numbers, the labels and the numbers of the rows."""
    sheet = source.sheet
    typed = {label: column for label in labels if (column := _find(sheet, label))}
    loaded = _loaded(source, numbers, typed)
    if loaded:
        values, texts, rows = loaded
    else:
        if source.whole:
            sheet = source.whole()
        values = {column: np.array(sheet.numbers(column), float) for column in numbers}
        texts = {label: categorical(_filled(sheet, column)) for label, column in typed.items()}
        rows = np.array(sheet.row_numbers)
        source.sheet.assumptions.extend(list(sheet.assumptions))
    for label in set(labels) - set(typed):
        texts[label] = categorical([name if label == FILE else ""], np.zeros(len(rows), np.int8))
    return values, texts, rows


def _loaded(
    source: TableSource, numbers: Sequence[str], labels: dict[str, str]
) -> tuple[dict[str, Array], dict[str, pd.Categorical], Array] | None:
    """Nothing where the columns need the reader of sheets: for another unit, or a cell that is no plain number."""
    columns = {name: source.sheet.require(name) for name in numbers}
    if not source.load or any(split_unit(name)[1] not in ("", source.sheet.unit(c)) for name, c in columns.items()):
        return None
    try:
        frame = source.load(list(columns.values()), list(labels.values()))
        values = {name: frame[column].to_numpy(float, na_value=np.nan) for name, column in columns.items()}
    except (ValueError, TypeError):
        return None
    if any(np.isinf(column).any() for column in values.values()):
        return None
    texts = {}
    for name, column in labels.items():
        codes = pd.Categorical(frame[column])
        texts[name] = _relabelled(codes, [text_of(cell_of(value)) for value in codes.categories.tolist()])
    return values, texts, np.arange(2, len(frame) + 2)


def _relabelled(column: pd.Categorical, labels: Sequence[str]) -> pd.Categorical:
    """With a new label for each category, of which some may be the same. What is missing becomes ''."""
    return categorical([*labels, ""], column.codes)


def categorical(labels: Sequence[str], places: Array | None = None) -> pd.Categorical:
    """Some labels, or those at each of many `places` among them."""
    codes, names = pd.factorize(np.array(labels, object))
    return cast(
        pd.Categorical,
        pd.Categorical.from_codes(codes if places is None else codes[places], pd.Index(names, dtype=object)),
    )


def _filled(sheet: Sheet, name: str) -> list[str]:
    """People often type a treatment in its first row alone. Our own tables mean their blanks."""
    cells: list[Cell] = [" ".join(text.split()) or None for text in sheet.ids(name)]
    if not sheet.find(FLAGS):
        cells = filled_down(sheet, name, cells, [None] * len(cells), True)
    return [text_of(cell) for cell in cells]


def grouped(labels: pd.DataFrame, by: Sequence[str]) -> tuple[Array, pd.DataFrame]:
    """The number of each row's group, and the labels of each group, in the order in which they first come."""
    codes = np.zeros(len(labels), np.int64)
    for name in by:
        codes = pd.factorize(codes * len(labels[name].cat.categories) + labels[name].cat.codes.to_numpy())[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return codes, labels[list(by)].iloc[firsts].astype(object).reset_index(drop=True)


def typed(labels: pd.DataFrame) -> pd.DataFrame:
    """Labels for an output: a column of plain numbers, such as days, is numbers again."""
    columns = {name: list(cells) if name == IMAGE else typed_values(list(cells), ".") for name, cells in labels.items()}
    return pd.DataFrame(columns, labels.index)


def name_of(labels: Iterable[object]) -> str:
    """A group's name, from its label in each column."""
    return " / ".join(str(label) or "(blank)" for label in labels)


def photo_named(name: str, tables: Tables) -> Path:
    """A table names its photos from the folder in which it was made, which is often its own."""
    places = [folder / name.replace("\\", "/") for folder in (*(path.parent for path in tables.paths), Path())]
    return next(filter(Path.is_file, places), places[0])
