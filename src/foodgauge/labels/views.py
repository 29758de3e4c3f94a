"""Rows that look like views of one specimen, though no id says so.

Each function gives a key for each row. Rows with one key are linked, and None links nothing. Linking too much makes
validation a little harsh, and linking too little lets it test a specimen on itself, so a doubt is settled by linking.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from foodgauge.core.types import Array
from foodgauge.learn.examples import connected
from foodgauge.vision.likeness import near_copies

_MANY_VALUES = 15
"""With so many values, none is a large part of the range, and holding one out whole costs little."""
_MOST_VIEWS = 50
_GAP = 2.0
"""The nearest other row must be this many times as far as the furthest view."""
_BEYOND_CHANCE, _CLEAR = 0.35, 4.0
"""Where less than this share of the rows has such a gap, only gaps that are so many times as wide count."""
_SAMPLE = 500


@dataclass(frozen=True)
class Evidence:
    x: Array
    y: Array
    classes: int
    """How many there are, or 0 for a number."""
    is_amount: bool
    """Whether the target belongs to one specimen, as a mass does."""
    photos: Sequence[Hashable]
    sketches: Sequence[bytes] = ()
    families: Sequence[Sequence[int]] = ()
    """Sets of columns of `x`. Views may agree in one, such as colour, and differ in another."""

    def of_rows(self, rows: Array) -> "Evidence":
        """Without the photos."""
        return replace(self, x=self.x[rows], y=self.y[rows], photos=(), sketches=())


def equal_values(evidence: Evidence, may_be_levels: bool) -> Sequence[Hashable]:
    """Rows of one number, unless it is a step of a scale or an effect of rounding, which many specimens share."""
    values, codes, counts = np.unique(evidence.y, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(counts[codes] > 1)
    if evidence.classes or not len(repeated) or len(values) < 2 or (may_be_levels and not evidence.is_amount):
        return [None] * len(codes)
    # The steps of a scale fill their range, and measured values lie scattered over it.
    steps = np.rint(np.diff(values) * 10 ** (8 - np.ceil(np.log10(np.ptp(values))))).astype(int)
    is_scattered = len(values) < 0.25 * steps.sum() / np.gcd.reduce(steps)
    rows = repeated[:: len(repeated) // _SAMPLE + 1]
    nearest = NearestNeighbors(n_neighbors=2).fit(x := _scaled(evidence.x)).kneighbors(x[rows], return_distance=False)
    share, by_chance = np.mean(codes[nearest[:, 0]] == codes[nearest[:, 1]]), np.mean(counts[codes[rows]] / len(codes))
    is_alike = share > (1 + by_chance) / 2 or (len(values) >= _MANY_VALUES and share > 0.5)
    # Rounding leaves some values alone, and views repeat nearly all.
    is_all_repeated = len(repeated) > 0.9 * len(codes) and counts.max() <= _MOST_VIEWS
    is_no_scale = is_scattered or evidence.is_amount or len(values) >= _MANY_VALUES
    if (is_alike and is_no_scale) or (is_scattered and is_all_repeated):
        return [int(code) for code in codes]
    return [None] * len(codes)


def tight_clusters(evidence: Evidence) -> Iterator[Sequence[Hashable]]:
    """For each family of inputs: rows of like target that a clear gap parts from all the others."""
    y, count = evidence.y, len(evidence.y)
    tolerance = 0 if evidence.classes else 0.25 * y.std()
    # A cluster that is a large part of its class, or of all rows, is a kind and no specimen.
    most = np.bincount(y)[y] / 3 if evidence.classes else np.full(count, count / 5)
    ranks = np.arange(1, min(_MOST_VIEWS, count - 1))
    for columns in (evidence.families or [range(evidence.x.shape[1])]) if len(ranks) else ():
        x = _scaled(evidence.x[:, columns])
        search = NearestNeighbors(n_neighbors=len(ranks) + 2).fit(x)
        # In d dimensions, the gap after j neighbours is r times by chance with a probability of r^(-j d).
        variances = np.linalg.eigvalsh(x.T @ x)[::-1]
        dimensions = 1 + np.searchsorted(np.cumsum(variances), 0.9 * variances.sum())
        gaps = np.maximum(_GAP, 50 ** (1 / (ranks * dimensions)))
        for rows in (np.arange(0, count, count // _SAMPLE + 1), np.arange(count)):
            distances, nearest = search.kneighbors(x[rows])
            is_like = np.logical_and.accumulate(np.abs(y[nearest] - y[rows, None]) <= tolerance, axis=1)[:, ranks]
            may_end = is_like & (ranks < most[rows, None])
            views, clear = (
                (ranks * (may_end & (distances[:, ranks + 1] > gap * distances[:, ranks]))).max(axis=1)
                for gap in (gaps, _CLEAR * gaps)
            )
            views = views if np.mean(views > 0) >= _BEYOND_CHANCE else clear
            if not views.any():
                break
        else:
            one, rank = np.nonzero(np.arange(nearest.shape[1]) <= views[:, None])
            yield connected(one, nearest[one, rank], count).tolist()


def copies_of_photos(evidence: Evidence) -> Sequence[Hashable]:
    """Photos of one label that are all but the same. Where most of a class is so, that is how the class looks."""
    y, count = evidence.y, len(evidence.y)
    if len(evidence.sketches) < count:
        return [None] * count
    pairs = np.array(near_copies(evidence.sketches, np.arange(count)), int).reshape(-1, 2)
    pairs = pairs[y[pairs[:, 0]] == y[pairs[:, 1]]]
    numbers = connected(pairs[:, 0], pairs[:, 1], count)
    most = np.bincount(y)[y] / 3 if evidence.classes else count / 5
    return list(np.where(np.bincount(numbers)[numbers] <= np.maximum(most, 2), numbers, count + np.arange(count)))


def _scaled(x: Array) -> Array:
    return np.asarray(StandardScaler().fit_transform(x))
