"""Rows of totals. A word such as `average` may be a grade, so a row is a total only if its numbers are one."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from foodgauge.core.types import Array
from foodgauge.files.names import text_of
from foodgauge.files.numbers import UnclearNumber, is_blank, is_error, parse_numbers

Cells: TypeAlias = Sequence[str | float]

_STATISTICS: dict[str, list[Callable[..., Any]]] = {
    "totals?|sum|summe|gesamt|suma|somme|totale|totaal|合计|总计": [np.sum, np.mean, len],
    "mean|average|avg|mittelwert|moyenne|media|promedio|平均值?": [np.mean],
    "median": [np.median],
    "sd|std|stdev|st\\.? ?dev|standard deviation": [np.std, lambda values: np.std(values, ddof=1)],
    "sem?|standard error": [lambda values: np.std(values, ddof=1) / np.sqrt(len(values))],
    "min|minimum": [np.min],
    "max|maximum": [np.max],
    "n|count": [len],
}
_WORD = re.compile(
    rf"(?:grand |overall |sub-? ?)?(?:{'|'.join(f'({words})' for words in _STATISTICS)})(?:[ :(].*|\.)?", re.I
)
_MOST_OF_A_WORD = 1000
"""A word that heads more rows than this is a label."""


def names_a_total(cell: str) -> bool:
    """Whether a row that begins with this cell may be one of totals."""
    return bool(_WORD.fullmatch(cell))


def total_rows(rows: Sequence[Cells]) -> set[int]:
    """The indices of the rows that sum up those above them, or all the others."""
    by_kind = defaultdict(list)
    firsts = list(map(itemgetter(0), rows))
    if "" in firsts:
        firsts = [cells[0] or next(cell for cell in cells if cell != "") for cells in rows]
    words: dict[str | float, re.Match[str]] = {
        cell: word for cell in set(firsts) if isinstance(cell, str) and (word := _WORD.fullmatch(cell))
    }
    for index, first in enumerate(firsts) if words else ():
        if first in words:
            by_kind[words[first].lastindex or 0].append(index)
    candidates = {kind: indices for kind, indices in by_kind.items() if len(indices) <= _MOST_OF_A_WORD}
    marked = {index for indices in candidates.values() for index in indices}
    if not marked and not _may_be_bare_sum(rows):
        return set()
    columns, is_data = _Columns(rows), ~np.isin(np.arange(len(rows)), list(marked))
    if not marked:
        return {len(rows) - 1} if columns.sums_up(len(rows) - 1, [np.sum], is_data, every=True) else set()

    # Where one row with a word is no total, the word is a label, and its rows are data that other totals take in.
    while True:
        statistics = list(_STATISTICS.values())
        labels = [
            kind
            for kind, indices in candidates.items()
            if not all(columns.sums_up(index, statistics[kind - 1], is_data) for index in indices)
        ]
        if not labels:
            return {index for indices in candidates.values() for index in indices}
        is_data[candidates.pop(max(labels, key=lambda kind: (len(candidates[kind]), -candidates[kind][0])))] = True


def _may_be_bare_sum(rows: Sequence[Cells]) -> bool:
    """A sum without a word stands in the last row, and leaves cells empty that the row above it fills."""
    return len(rows) > 3 and sum(cell != "" for cell in rows[-1]) < sum(cell != "" for cell in rows[-2])


class _Columns:
    def __init__(self, rows: Sequence[Cells]) -> None:
        self._rows, self._read = rows, dict[tuple[int, str], Array]()

    def sums_up(self, index: int, statistics: list[Callable[..., Any]], is_data: Array, every: bool = False) -> bool:
        """Whether half of a row's numbers, or `every` one, is a statistic of its block or of all the data."""
        filled = [(place, cell) for place, cell in enumerate(self._rows[index]) if not is_blank(cell)]
        # A formula that was never computed is stored as nothing, or as zero.
        cells = [(place, cell) for place, cell in filled[0 if every else 1 :] if not is_error(cell)]
        if not any(cell not in (0, "0") for _, cell in cells):
            return not every and (not cells or np.sum in statistics)
        above = np.flatnonzero(is_data[:index])
        last = above[-1] if len(above) else 0
        block = slice(max(np.flatnonzero(~is_data[:last]), default=-1) + 1, index)
        hits = [self._agrees(index, place, statistics, is_data, block) for place, _ in cells]
        # A row that names a photo or a specimen is data, whatever its numbers.
        return None not in hits and (all(hits) if every else 2 * hits.count(True) >= len(hits))

    def _agrees(
        self, index: int, place: int, statistics: list[Callable[..., Any]], is_data: Array, block: slice
    ) -> bool | None:
        """None where the cell is no number."""
        digits = re.search(r"[.,](\d+)\D*$", text_of(self._rows[index][place]))
        rounding = 0.5 * 10.0 ** -len(digits[1]) if digits else 0.5
        for mark in ".,":
            values = self._numbers(place, mark)
            others = is_data & np.isfinite(values) & (np.arange(len(values)) != index)
            for part in (values[block][others[block]], values[others]):
                results = [statistic(part) for statistic in statistics] if len(part) > 1 else []
                if any(np.isclose(values[index], result, rtol=1e-6, atol=rounding) for result in results):
                    return True
        return False if np.isfinite(values[index]) else None

    def _numbers(self, place: int, mark: str) -> Array:
        if (place, mark) not in self._read:
            cells = [cells[place] if place < len(cells) else "" for cells in self._rows]
            known = {cell: _number(cell, mark) for cell in set(cells)}
            self._read[place, mark] = np.array([known[cell] for cell in cells], float)
        return self._read[place, mark]


def _number(cell: str | float, mark: str) -> float | None:
    try:
        return parse_numbers([cell], mark)[0]
    except UnclearNumber:
        return None
