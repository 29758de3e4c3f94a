"""Arrays of one shape in a file, so that any number of them takes no memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foodgauge.core.types import Array
from foodgauge.files.atomic import explained


@dataclass(frozen=True)
class RowFile:
    path: Path
    shape: tuple[int, ...]
    dtype: str

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def count(self) -> int:
        return self.path.stat().st_size // self.row_bytes if self.path.exists() else 0

    def append(self, rows: Array) -> None:
        """Half a row that an interruption left behind is overwritten."""
        with explained(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.truncate(self.count * self.row_bytes)
                file.write(np.ascontiguousarray(rows, self.dtype).data)

    def take(self, indices: Iterable[int]) -> Array:
        places = list(indices)
        rows = np.empty((len(places), *self.shape), self.dtype)
        with self.path.open("rb", buffering=0) as file:
            for row, index in zip(rows, places, strict=True):
                file.seek(int(index) * self.row_bytes)
                file.readinto(row)
        return rows
