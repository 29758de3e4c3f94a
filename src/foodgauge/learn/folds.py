"""Folds that keep each group whole."""

import numpy as np

from foodgauge.core.types import Array


def fold_numbers(target: Array, groups: Array | None, folds: int, rng: np.random.Generator) -> Array:
    """A fold for each row. Each fold spans the target's range, and there are no more folds than groups.

    Groups are ranked by their mean target, and each run of `folds` of them is dealt out at random.
    """
    codes = np.arange(len(target)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(codes)
    folds = min(folds, len(sizes))
    ranked = np.lexsort((rng.random(len(sizes)), np.bincount(codes, target) / sizes))
    dealt = rng.permuted(np.tile(np.arange(folds), (-(-len(sizes) // folds), 1)), axis=1).ravel()
    fold_of_group = np.empty(len(sizes), int)
    fold_of_group[ranked] = dealt[: len(sizes)]
    return fold_of_group[codes]
