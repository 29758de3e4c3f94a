"""The figures of a lot, or of each photo of it: counts, distributions, shares and masses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foodgauge.core.errors import InputError, counted
from foodgauge.core.types import Array
from foodgauge.files.names import key, quantity_of
from foodgauge.files.numbers import parse_numbers, reads_as_number
from foodgauge.stats.distribution import distribution, share_interval, weighted_share
from foodgauge.stats.totals import CORRELATION, total_reach
from foodgauge.trials.classes import Classifier, whole_lengths
from foodgauge.trials.screening import CLUMP, UNMEASURED_PHOTO, cautions, reasons_for, why, without_clipped_colours
from foodgauge.trials.table import FILE, IMAGE, LAB, Tables, grouped, typed

_SIZES = (("length_mm", "length_px"), ("width_mm", "width_px"), ("area_mm2", "area_px"))
_NO_MEASUREMENT = re.compile(r"|id|no|nr|number|pieces|rep|replicate|sample|item|[xy]_px|mm_per_px|unnamed_\d+")
_WEIGHED = ("edge", "out_of_range", "unfamiliar", "overexposed")
"""An item that is left out for one of these reasons was on the balance all the same."""
_POWERS = {"length": 3.0, "area": 1.5, "volume": 1.0, "mass": 1.0}
"""An item's volume is as this power of such a quantity, where all items have one shape and density."""


@dataclass(frozen=True)
class LotOptions:
    by: Sequence[str]
    of: Sequence[str]
    classifiers: Sequence[Classifier]
    broken_below: float | None
    sample_mass_g: float | str | None
    labels: Sequence[str] = ()
    numbers: Sequence[str] = ()
    """Other columns to read, where the tables have them."""


def usual_measurements(tables: Tables, taken: Sequence[str]) -> list[str]:
    """Of our own tables, what was predicted and the main sizes. Of another, each column of numbers."""
    if not (tables.has("flags") and tables.has("area_px")):
        names = [name for name in tables.columns if key(name) not in map(key, taken)]
        return [name for name in names if not _NO_MEASUREMENT.fullmatch(key(name)) and _has_numbers(tables, name)]
    predicted = [name for name in tables.columns if f"{name}_low" in tables.columns]
    parts = [name for name in tables.columns if f"{name.removesuffix('_pct')}_largest_px" in tables.columns]
    sizes = [name for names in _SIZES for name in [n for n in names if n in tables.columns][:1]]
    colours = [name for name in LAB if len(sizes) == 1 and name in tables.columns]
    return [*predicted, *parts, *sizes, *colours]


def _has_numbers(tables: Tables, name: str) -> bool:
    return tables.is_numeric(name) and any(any(source.sheet.texts(name)) for source in tables.sources)


class LotItems:
    """The rows of some tables, with what is known of each before they are grouped."""

    def __init__(self, tables: Tables, options: LotOptions) -> None:
        self.tables, self.options = tables, options
        self.length = _length_column(tables, options.of) if options.broken_below else ""
        bands = [classifier.column for classifier in options.classifiers if classifier.edges]
        kinds = [classifier.column for classifier in options.classifiers if not classifier.edges]
        measured = list(dict.fromkeys(filter(None, [*options.of, *bands, self.length])))
        volumes = [name for name in ("volume_mm3", "volume_px3", "area_mm2", "area_px") if name in tables.columns][:1]
        self._volume = volumes[0] if volumes else ""
        mass = options.sample_mass_g
        self._mass_column = mass if isinstance(mass, str) and not reads_as_number(mass) else ""
        ends = [f"{name}_{end}" for name in options.of for end in ("low", "high", "shared")]
        optional = [name for name in ("pieces", *options.numbers, *ends) if tables.has(name)]
        numbers, self.labels = tables.read(
            [*measured, *volumes, *optional, *tables.names(self._mass_column or None, "--sample-mass-g")],
            [*options.by, *kinds, *filter(tables.has, [*options.labels, *([IMAGE] if self._mass_column else [])])],
        )
        self.numbers = without_clipped_colours(numbers, self.labels)
        blanks = [np.isnan(numbers[name].to_numpy()) for name in measured]
        blanks += [(self.labels[name] == "").to_numpy() for name in kinds]
        is_empty = np.logical_and.reduce(blanks) if blanks else np.zeros(len(self.labels), bool)
        self.reasons = reasons_for(self.labels, is_empty)
        self.is_good = np.asarray(self.reasons == "")
        pieces = numbers["pieces"].to_numpy() if "pieces" in numbers else np.zeros(len(self.labels))
        self.pieces = np.where(self.reasons == CLUMP, np.nan_to_num(pieces), 0)
        """Of each clump that is counted. A table of 0.1.0 has none, so its clumps are left out."""
        self.notes = cautions(self.numbers, self.labels, self.is_good, measured)
        if clumps := int(np.count_nonzero(self.pieces)):
            self.notes.append(
                f"{counted(clumps, 'clump')} of about {self.pieces.sum():,.0f} pieces: these are in the count, and"
                " in no size, share or total."
            )

    def good(self, name: str) -> Array:
        return np.asarray(self.numbers[name].to_numpy()[self.is_good])

    def total_reach(self, name: str, groups: Array, count: int) -> Array | None:
        """Half the width of the 90% interval of each group's total, where a model has predicted the column."""
        if not {f"{name}_low", f"{name}_high"} <= set(self.numbers):
            return None
        reaches = np.nan_to_num(self.good(f"{name}_high") - self.good(f"{name}_low")) / 2
        shared = self.good(f"{name}_shared") if f"{name}_shared" in self.numbers else None
        if shared is None or np.isnan(shared).any():
            shared = None
            self.tables.assume(
                f"For the interval of a total, its items' errors are taken to correlate by {CORRELATION}."
            )
        return total_reach(reaches, shared, groups, count)

    def volumes(self, name: str) -> Array | None:
        """Each good item's volume, in any unit: as it was measured, or else by the size in the column `name`."""
        if self._volume:
            return self._measured_volumes
        power = _POWERS.get(quantity_of(self.tables.unit(name))) or (3.0 if name == self.length else None)
        return np.abs(self.good(name)) ** power if power else None

    @cached_property
    def _measured_volumes(self) -> Array:
        values = self.good(self._volume)
        return values if self._volume.startswith("volume") else values ** _POWERS["area"]

    @property
    def volume_method(self) -> str:
        if self._volume.startswith("volume"):
            return "the sum of round slices along each item"
        return f"a power of its {'area' if self._volume else 'size'}, as if all items had one shape"

    def is_broken(self, samples: Array, count: int) -> tuple[Array, Array]:
        """For each good item, whether it is broken; and the length of a whole one in each of `count` samples."""
        lengths, samples = self.good(self.length), samples[self.is_good]
        whole = whole_lengths(lengths, samples, count)
        return lengths < float(self.options.broken_below or 0) * whole[samples], whole

    def sample_masses_g(self, groups: Array, count: int) -> Array:
        """A number is the mass of all that is in the tables. A column has that of all in each photo."""
        if not self._mass_column:
            if count > 1:
                raise InputError(
                    f"--sample-mass-g could be the mass of each of the {count} groups, or of all. For all, give"
                    " --by file. For each photo, give a column."
                )
            masses = np.array(parse_numbers([self.options.sample_mass_g or 0.0], "."), float)
        else:
            photos = grouped(self.labels, [FILE, *([IMAGE] if IMAGE in self.labels else self.options.by)])[0]
            typed_g = self.numbers[self._mass_column].groupby(photos)
            if (typed_g.nunique() > 1).any() or (pd.Series(groups).groupby(photos).nunique() > 1).any():
                raise InputError(
                    f"--sample-mass-g: '{self._mass_column}' must have one mass for each photo, and a photo must lie in"
                    " one group."
                )
            masses = np.bincount(pd.Series(groups).groupby(photos).first(), typed_g.first(), count)
        if (masses <= 0).any():
            raise InputError("--sample-mass-g must be above zero.")
        return masses


def _length_column(tables: Tables, of: Sequence[str]) -> str:
    names = [*(name for name in of if "length" in key(name)), "length_mm", "length_px", "length"]
    if name := next(filter(tables.has, names), None):
        return name
    raise InputError("Broken grains are told by their length, and no column has it. Name it length_mm.")


def lot_figures(items: LotItems, by: Sequence[str], confidence: float = 0.95) -> pd.DataFrame:
    """One row a group. Columns whose names begin with `#` hold the number of items behind a figure."""
    every, names = grouped(items.labels, by)
    count, groups = len(names), every[items.is_good]
    columns: dict[str, Any] = _counts(items, every, count)
    for name in items.options.of:
        values = items.good(name)
        figures = distribution(values, groups, count, items.volumes(name))
        columns |= {f"{name}_{figure}": column for figure, column in figures.items()}
        if quantity_of(items.tables.unit(name)) == "mass":
            columns[f"{name}_total"] = figures["mean"] * np.bincount(groups[~np.isnan(values)], minlength=count)
            if (reach := items.total_reach(name, groups, count)) is not None:
                total = columns[f"{name}_total"]
                columns |= {f"{name}_total_low": np.maximum(total - reach, 0), f"{name}_total_high": total + reach}

    def add_share(name: str, share: Array, trials: Array) -> None:
        low, high = share_interval(np.nan_to_num(share) * trials, trials, confidence)
        columns.update({name: 100 * share, f"{name}_low": 100 * low, f"{name}_high": 100 * high, f"#{name}": trials})

    with np.errstate(invalid="ignore", divide="ignore"):
        for classifier in items.options.classifiers:
            codes, classes = classifier.classes(items.numbers, items.labels, items.is_good)
            trials = np.bincount(groups[codes >= 0], minlength=count)
            for code, label in enumerate(classes):
                share = np.bincount(groups[codes == code], minlength=count) / trials
                add_share(f"{classifier.column}_{label}_pct", share, trials)
        if items.length:
            is_broken, columns[f"whole_{items.length}"] = items.is_broken(every, count)
            has_length, volumes = ~np.isnan(items.good(items.length)), items.volumes(items.length)
            assert volumes is not None
            trials = np.bincount(groups[has_length], minlength=count)
            add_share("broken_pct", np.bincount(groups[is_broken], minlength=count) / trials, trials)
            weights = np.nan_to_num(volumes[has_length])
            add_share("broken_volume_pct", *weighted_share(is_broken[has_length], weights, groups[has_length], count))
        if items.options.sample_mass_g is not None:
            # Where a photo could not be measured, the count is unknown.
            weighed = columns["count"] + np.bincount(every, items.reasons.isin(_WEIGHED), count)
            is_known = (np.bincount(every, items.reasons.isin(UNMEASURED_PHOTO), count) == 0) & (weighed > 0)
            columns["thousand_kernel_g"] = np.where(
                is_known, 1000 * items.sample_masses_g(every, count) / weighed, np.nan
            )
    if clash := set(names.columns) & set(columns):
        raise InputError(f"--by: the column '{clash.pop()}' has the name of a figure of the summary. Rename it.")
    return pd.concat([typed(names), pd.DataFrame(columns)], axis=1)


def _counts(items: LotItems, groups: Array, count: int) -> dict[str, Any]:
    measured, pieces = np.bincount(groups[items.is_good], minlength=count), np.bincount(groups, items.pieces, count)
    is_out, kinds = ~items.is_good & (items.pieces == 0), items.reasons.categories
    by_reason = np.bincount(groups[is_out] * len(kinds) + items.reasons.codes[is_out], minlength=count * len(kinds))
    by_reason = by_reason.reshape(count, len(kinds))
    patterns, places = np.unique(by_reason[by_reason.any(axis=1)], axis=0, return_inverse=True)
    texts = np.full(count, "", object)
    texts[by_reason.any(axis=1)] = np.array([why(pd.Series(row, kinds)) for row in patterns], object)[places]
    return {
        "count": measured + pieces.astype(int),
        "left_out": by_reason.sum(axis=1),
        "left_out_why": texts,
        "measured": measured,
        "in_clumps": pieces.astype(int),
    }
