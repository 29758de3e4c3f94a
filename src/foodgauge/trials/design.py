"""From the rows of a table to the observations of a trial: one mean for each unit, treatment and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from foodgauge.core.errors import InputError, counted, listing
from foodgauge.core.types import Array, Row
from foodgauge.files.names import key, natural_order
from foodgauge.files.numbers import reads_as_number
from foodgauge.files.times import names_time
from foodgauge.stats.anova import crossed
from foodgauge.stats.cielab import ciede2000, delta_e_ab
from foodgauge.trials.screening import cautions, reasons_for, why, without_clipped_colours
from foodgauge.trials.table import FILE, IMAGE, LAB, Tables, grouped, name_of, typed
from foodgauge.trials.times import EXIF, Timing, times_of

ROW = "row"
DIFFERENCES = ("delta_e", "delta_e_ab")
_REPLICATES = {"rep", "replicate", "repeat", "punnet", "tray", "box", "bag", "pack", "plot", "batch", "block"}
_SPECIMENS = {"specimen", "sample", "fruit", "item", "subject", "unit", *_REPLICATES}
_MOST_GROUPS = 200


@dataclass(frozen=True)
class Observations:
    """Those of one column. Each array has a value for each observation."""

    of: str
    offset: float
    values: Array
    """Less the offset, so that the leading digits which all share cost no precision."""
    items: Array
    """How many rows each is the mean of."""
    factors: dict[str, Array]
    levels: dict[str, list[str]]
    units: Array
    unit_names: list[str]
    time: Array | None
    notes: list[str]

    @cached_property
    def groups(self) -> Array:
        return crossed(0 * self.units, *self.factors.values())

    @property
    def subjects(self) -> Array | None:
        """The units, where some are observed more than once."""
        return self.units if len(np.unique(self.units)) < len(self.units) else None

    def labels_of(self, index: int) -> Row:
        """The treatment of an observation."""
        return {name: self.levels[name][factor[index]] for name, factor in self.factors.items()}

    def group_name(self, index: int) -> str:
        return name_of(self.labels_of(index).values()) or "all"


class Design:
    """What is compared with what, and what counts as a replicate."""

    def __init__(self, tables: Tables, of: Sequence[str], by: Sequence[str], unit: Sequence[str], time: str) -> None:
        self.tables, self.by = tables, list(by)
        self.unit = list(unit) or [_usual_unit(tables)]
        self._is_row = self.unit == [ROW] and not tables.has(ROW)
        self._computed = [name for name in of if name in DIFFERENCES and not tables.has(name)]
        if self._computed and not (time and all(map(tables.has, LAB))):
            raise InputError(
                f"--of {self._computed[0]} is the change of colour, which needs --time and {listing(LAB)}."
            )
        stored = [*(name for name in of if name not in self._computed), *(LAB if self._computed else ())]
        hints = [] if unit else [name for name in tables.columns if not _SPECIMENS.isdisjoint(key(name).split("_"))]
        hints = [name for name in hints if key(name) not in map(key, [*of, *by, time]) and not tables.unit(name)]
        clock = [IMAGE if time == EXIF and not tables.has(EXIF) else time] if time else []
        numbers, self._labels = tables.read(stored, [*by, *([] if self._is_row else self.unit), *clock, *hints])
        self._numbers = without_clipped_colours(numbers, self._labels)
        self.timing: Timing | None = times_of(tables, self._labels, time) if time else None
        self._groups, self._group_labels = grouped(self._labels, by)
        if len(self._group_labels) > _MOST_GROUPS:
            raise InputError(
                f"--by makes {len(self._group_labels):,} groups, and the limit is {_MOST_GROUPS}. Check it."
            )
        self._units = self._number_units()
        self.notes = [note for name in hints if (note := self._hint(name))][:1]

    @property
    def unit_phrase(self) -> str:
        words = {IMAGE: "photo", FILE: "table or run", **({ROW: "row of the table"} if self._is_row else {})}
        return " and ".join(words.get(name, name) for name in self.unit)

    def _number_units(self) -> Array:
        """A photo with several treatments in it is one unit. Replicate 1 of two treatments is two."""
        if self._is_row:
            return np.arange(len(self._labels))
        if self.unit in ([IMAGE], [FILE]):
            return grouped(self._labels, list(dict.fromkeys([FILE, *self.unit])))[0]

        def within(columns: Sequence[str]) -> Array:
            return grouped(self._labels, list(dict.fromkeys([*columns, *self.unit])))[0]

        named, units, treatments = within([]), within(self.by), [name for name in self.by if not names_time(name)]
        if units.max() == named.max():
            return units
        if treatments and within(treatments).max() == named.max():
            self.tables.assume(f"Each {self.unit_phrase} has one treatment, so it is one specimen at all its times.")
            return named
        remedy = "" if self.timing else " For a specimen that is followed through time, give that column with --time."
        self.tables.assume(f"The same {self.unit_phrase} in two groups of {listing(self.by)} is two units.{remedy}")
        return units

    def _hint(self, column: str) -> str:
        """A column that seems to name specimens, of which each has several of the default units."""
        times = [name for name in self.by if names_time(name)]
        specimens = grouped(self._labels, [*(name for name in self.by if name not in times), column])[0]
        if (self._labels[column] == "").any() or len(np.unique(crossed(specimens, self._units))) == specimens.max() + 1:
            return ""
        return (
            f"Several units share a value of '{column}'. If they show one specimen, they are no replicates, and these"
            f" p-values are too small: give --unit {column}{f' and --time {times[0]}' if times else ''}."
        )

    def observations(self, of: str) -> Observations:
        """The mean of the good rows of each unit, treatment and time."""
        labels, is_computed = self._labels, of in self._computed
        columns = list(LAB) if is_computed else [of]
        values = self._numbers[columns].to_numpy()
        reasons = pd.Series(reasons_for(labels, np.isnan(values).any(axis=1))).astype(object)
        for name in [*self.by, *([] if self._is_row or self.unit == [FILE] else self.unit)]:
            reasons = reasons.mask((labels[name] == "").to_numpy() & (reasons == ""), f"no {name}")
        time = self.timing.values if self.timing else np.zeros(len(labels))
        reasons = reasons.mask(np.isnan(time) & (reasons == ""), "no time")
        is_good = (reasons == "").to_numpy()
        if not is_good.any():
            raise InputError(f"No row has a value of '{of}' that can be used. Left out: {why(reasons.value_counts())}.")
        notes = cautions(self._numbers, labels, is_good, [])
        if not is_good.all():
            notes.append(f"{of}: left out {counted(int(np.sum(~is_good)), 'row')}: {why(reasons.value_counts())}.")
        if empty := sorted(set(self._groups.tolist()) - set(self._groups[is_good].tolist())):
            names = [name_of(row) for row in self._group_labels.to_numpy()[empty].tolist() if all(row)]
            notes += [f"{of}: no value is left in {listing(names)}, which takes no part."] if names else []

        offset, values = (0.0, values[is_good]) if is_computed else _less_shared_digits(values[is_good])
        cells = crossed(self._groups[is_good], time[is_good], self._units[is_good])
        means, counts = pd.DataFrame(values).groupby(cells).mean().to_numpy(), np.bincount(cells)
        rows = np.flatnonzero(is_good)[np.unique(cells, return_index=True)[1]]
        if is_computed:
            self.tables.assume(f"{of} is from the colour at the first time: the unit's own, or else its group's mean.")
            means = _colour_change(of, means, self._groups[rows], self._units[rows], time[rows])[:, None]
        factors, levels = {}, {}
        for name in self.by:
            factors[name], levels[name] = _levels(labels[name].iloc[rows])
        if self._is_row:
            unit_names = [str(number) for number in labels.index[rows]]
        else:
            unit_names = list(map(name_of, labels[self.unit].iloc[rows].astype(object).to_numpy().tolist()))
        when = time[rows] if self.timing else None
        return Observations(
            of, offset, means[:, 0], counts, factors, levels, crossed(self._units[rows]), unit_names, when, notes
        )


def _usual_unit(tables: Tables) -> str:
    """The items of one photo or one run share its light, its handling and its history, so they are no replicates."""
    if tables.has(IMAGE):
        return IMAGE
    if tables.has("flags") and tables.has("time"):
        return "run" if tables.has("run") else FILE
    tables.assume("There is no column 'image', so each row is a replicate. If rows share a specimen, give --unit.")
    return ROW


def _less_shared_digits(values: Array) -> tuple[float, Array]:
    """1000000000000.4 is no binary number, but its decimal difference from a neighbour is as good as any."""
    first = float(values[0, 0])
    if np.ptp(values) > 1e-4 * abs(first):
        return 0.0, values
    return first, np.array([[float(Decimal(repr(value)) - Decimal(repr(first)))] for value in values[:, 0].tolist()])


def _levels(column: "pd.Series[str]") -> tuple[Array, list[str]]:
    """In the order of the table, unless they are numbers."""
    names = list(dict.fromkeys(column.sort_index(kind="stable")))
    if all(map(reads_as_number, names)):
        numbers = dict(zip(names, typed(pd.DataFrame({"level": names}))["level"], strict=True))
        names.sort(key=lambda name: natural_order(name) if isinstance(numbers[name], str) else numbers[name])
    return pd.Index(names).get_indexer(pd.Index(column.astype(object))), names


def _colour_change(of: str, lab: Array, groups: Array, units: Array, time: Array) -> Array:
    is_first = time == pd.Series(time).groupby(groups).transform("min").to_numpy()
    firsts = pd.DataFrame(np.where(is_first[:, None], lab, np.nan))
    start = firsts.groupby([groups, units]).transform("mean").fillna(firsts.groupby(groups).transform("mean"))
    return (ciede2000 if of == "delta_e" else delta_e_ab)(start.to_numpy(), lab)
