"""How well predicted classes agree with the true ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foodgauge.core.types import Array


@dataclass(frozen=True)
class ClassFigures:
    n: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Confusion:
    """Shares run from 0 to 1. A figure that the data can't give is None."""

    n: int
    accuracy: float
    accuracy_low: float
    """Wilson's 95% interval, widened where the items of a group err together."""
    accuracy_high: float
    majority: float
    """The accuracy of always guessing the commonest class."""
    macro_precision: float
    macro_recall: float
    macro_f1: float
    kappa: float | None
    """Cohen's, with quadratic weights. For ordered classes only."""
    confidence: float | None
    """The mean, which is near the accuracy where it is well calibrated."""
    classes: dict[str, ClassFigures]
    matrix: list[list[int]]
    """A row for each true class, and a column for each predicted one."""


def confusion(
    true: Array,
    predicted: Array,
    names: Sequence[str],
    ordered: bool = False,
    groups: Array | None = None,
    confidence: Array | None = None,
) -> Confusion:
    """`true` and `predicted` are indices into `names`.

    >>> result = confusion(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]), "ab")
    >>> result.accuracy, result.matrix, result.classes["b"].recall
    (0.75, [[1, 1], [0, 2]], 1.0)
    """
    count = len(names)
    matrix = np.bincount(true * count + predicted, minlength=count**2).reshape(count, count)
    hits, truths, guesses = matrix.diagonal().tolist(), matrix.sum(axis=1).tolist(), matrix.sum(axis=0).tolist()
    classes = {
        name: ClassFigures(n, _share(right, called), _share(right, n), _share(2 * right, n + called))
        for name, right, n, called in zip(names, hits, truths, guesses, strict=True)
    }
    present = [own for own in classes.values() if own.f1 is not None]
    weights = np.subtract.outer(range(count), range(count)) ** 2
    disagreement = _share(float((weights * matrix).sum()), float(truths @ weights @ guesses) / len(true))
    low, high = wilson(true == predicted, groups)
    return Confusion(
        n=len(true),
        accuracy=sum(hits) / len(true),
        accuracy_low=low,
        accuracy_high=high,
        majority=max(truths) / len(true),
        macro_precision=float(np.mean([own.precision or 0 for own in present])),
        macro_recall=float(np.mean([own.recall or 0 for own in present])),
        macro_f1=float(np.mean([own.f1 or 0 for own in present])),
        kappa=1 - disagreement if ordered and disagreement is not None else None,
        confidence=None if confidence is None else float(confidence.mean()),
        classes=classes,
        matrix=matrix.tolist(),
    )


def wilson(right: Array, groups: Array | None = None) -> tuple[float, float]:
    """The 95% interval of a share. The count of items is divided by the design effect of their groups."""
    share, n = float(right.mean()), float(len(right))
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        between = float((np.bincount(codes, right - share) ** 2).sum()) / n**2
        n = min(n, share * (1 - share) / between) if between > 1e-15 else n if 0 < share < 1 else codes.max() + 1.0
    z = 1.959964
    centre, reach = share + z**2 / (2 * n), z * math.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return max(0.0, (centre - reach) / (1 + z**2 / n)), min(1.0, (centre + reach) / (1 + z**2 / n))


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
