"""The numbers that a model learns from."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from foodgauge.core.types import Array


@dataclass(frozen=True)
class Changed:
    """Some rows as they are measured after small changes of their photos."""

    x: Array
    rows: Array
    """Of the examples."""
    names: Array
    """Of each row's change."""
    harmless: tuple[str, ...]
    """The changes that should leave the answer as it is. A smaller picture is none of them for a mass."""
    learnable: tuple[str, ...]
    """Of those, the ones that a model may learn to ignore. Blur is not: a texture is no more once it is blurred."""


@dataclass(frozen=True)
class Examples:
    x: Array
    columns: tuple[str, ...]
    y: Array
    """Numbers, or indices into `classes`."""
    groups: Array
    """Whole numbers. Rows with the same one always share a fold."""
    sizes: frozenset[str] = frozenset()
    """The columns that are sizes or other amounts, which are learnt on logarithms."""
    energies: frozenset[str] = frozenset()
    """These too, though the target is no power of them."""
    shares: frozenset[str] = frozenset()
    classes: tuple[str, ...] = ()
    ordered: bool = False
    embedded: frozenset[str] = frozenset()
    """The columns that come from a network's embedding. They are last, and keep their own scales."""
    changed: Changed | None = None
    singles: tuple[Array, Array] | None = None
    """Where a row is the mean of some photos: a row for each photo, and the row that it is part of."""

    @cached_property
    def follows_size(self) -> bool:
        """Whether the target grows with a size, as a mass does. Its errors are then shares of it."""
        if self.classes or not self.y.min() > 0:
            return False
        sizes = [size for size in self.values(sorted(self.sizes)).T if size.min() > 0 and np.ptp(size)]
        return any(np.corrcoef(np.log(size), np.log(self.y))[0, 1] > 0.6 for size in sizes)

    def values(self, columns: Sequence[str]) -> Array:
        return self.x[:, self.places(columns)]

    def places(self, columns: Sequence[str]) -> list[int]:
        return [self._places[name] for name in columns]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.columns)}


def linked_groups(*links: Sequence[Hashable]) -> Array:
    """Number the rows so that any two that agree in one of the `links` have the same number. None links nothing.

    >>> linked_groups(["a", "a", "b", "c"], [1, 2, 2, None]).tolist()
    [0, 0, 0, 1]
    """
    count = len(links[0])
    firsts = []
    for keys in links:
        seen: dict[Hashable, int] = {}
        firsts += [row if key is None else seen.setdefault(key, row) for row, key in enumerate(keys)]
    return connected(np.tile(np.arange(count), len(links)), np.array(firsts, int), count)


def connected(ones: Array, others: Array, count: int) -> Array:
    """Number `count` rows so that each of the `ones` has the number of its partner among the `others`."""
    graph = sparse.coo_matrix((np.ones(len(ones)), (ones, others)), (count, count))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1])
