"""What a verb needs from a sheet, and what the sheet says of each item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foodgauge.core.types import Cell, Columns, Row
from foodgauge.files.corrections import Corrections
from foodgauge.files.sheets import place_of


@dataclass(frozen=True)
class SheetSpec:
    """What a verb needs from its sheets."""

    target: str | None = None
    labelled: bool = False
    """Whether every input must be a sheet that has the target."""
    has_model: bool = False
    """Whether a model gives the target's name, and not the user."""
    task: str | None = None
    """`number` or `class`. None leaves it to the target's cells."""
    score_range: tuple[float, float] | None = None
    judges: tuple[str, ...] = ()
    usual_judges: tuple[str, ...] = ()
    """Those of a model, which are used where a sheet has them."""
    inputs: tuple[str, ...] = ()
    """Read as numbers wherever the sheet has them."""
    needs_photos: bool = True
    """If not, a sheet that has all the `inputs` is used without its photos."""
    texts: tuple[str, ...] = ()
    """Required, and kept as typed, such as the group."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the target and the inputs whose names have none. Every sheet is converted to them."""
    image_column: str | None = None
    scale_column: str | None = None
    tab: str | None = None
    library: "PhotoLibrary | None" = None
    corrections: Corrections | None = None


@dataclass(frozen=True)
class PhotoLibrary:
    """A folder that holds all the photos. A sheet finds them there by the ends of their paths, and nowhere else."""

    folder: Path


@dataclass(frozen=True, slots=True)
class Entry:
    """What a sheet says of one item."""

    place: str
    image: str
    values: Row
    """The columns to carry through."""
    label: Cell = None
    inputs: dict[str, float | None] = field(default_factory=dict)
    number: int | None = None
    skip: frozenset[int] = frozenset()
    """The numbers of the photo's stray items."""
    mm_per_px: float | None = None


@dataclass(frozen=True)
class SheetRows(Sequence[Entry]):
    """Entries without photos. There may be a million, so they stay in columns until one is asked for."""

    sheet_name: str
    row_numbers: Sequence[int]
    values: Columns
    labels: Sequence[Cell]
    inputs: Mapping[str, Sequence[float | None]]

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, rows: Any) -> Any:
        """An entry, or for a slice some rows."""
        values = {column: cells[rows] for column, cells in self.values.items()}
        inputs = {name: cells[rows] for name, cells in self.inputs.items()}
        if isinstance(rows, slice):
            return SheetRows(self.sheet_name, self.row_numbers[rows], values, self.labels[rows], inputs)
        return Entry(place_of(self.sheet_name, self.row_numbers[rows]), "", values, self.labels[rows], inputs)
