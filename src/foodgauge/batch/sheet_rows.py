"""Predict for rows of a sheet that give all of a model's inputs, and so need no photos."""

import zlib
from collections.abc import Sequence

import numpy as np

from foodgauge.core import flags
from foodgauge.core.columns import significant
from foodgauge.core.types import Array, Cell, Columns
from foodgauge.labels.entries import SheetRows
from foodgauge.labels.targets import class_key
from foodgauge.model.file import ModelFile
from foodgauge.model.predict import predicted_columns


def answers_for(model: ModelFile, rows: SheetRows) -> Columns:
    """The output columns and `flags`."""
    values = np.array([rows.inputs.get(entry.name, [None] * len(rows)) for entry in model.card.inputs], float).T
    answers = predicted_columns(model, values)
    if model.card.rows and any(label is not None for label in rows.labels):
        known = np.array([int(digest, 16) for digest in model.card.rows], np.uint64)
        answers["flags"] = cells = list(answers["flags"])
        for index in np.flatnonzero(np.isin(_hashes(rows.labels, values), known)).tolist():
            cells[index] = flags.join(cells[index], "trained_on")
    return answers


def row_digests(labels: Sequence[Cell], values: Array) -> tuple[str, ...]:
    """Names each row by its label and its inputs, so that it is known in any order and any file."""
    return tuple(f"{number:016x}" for number in np.unique(_hashes(labels, values)).tolist())


def _hashes(labels: Sequence[Cell], values: Array) -> Array:
    """The finaliser of SplitMix64 mixes in one column after another, at nine digits."""
    if str in set(map(type, labels)):
        codes = {label: zlib.crc32(class_key(label).encode("utf-8", "replace")) for label in set(labels)}
        labels = [codes[label] for label in labels]
    hashes = np.zeros(len(labels), np.uint64)
    for column in (np.array(labels, float), *values.T):
        hashes ^= (significant(column, 9) + 0.0).view(np.uint64)  # The sum makes -0 into 0.
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes
