"""How well an anomaly score tells sound items from the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import median_abs_deviation
from sklearn.metrics import roc_auc_score

from foodgauge.core.types import Array
from foodgauge.stats.agreement import conformal_quantile

FEW_ABOVE = 3
"""Where fewer sound items than this are to lie above a threshold, single ones decide it."""
_GROSS = 6


@dataclass(frozen=True)
class Detection:
    """Shares run from 0 to 1. A figure that the data can't give is None."""

    n: int
    n_sound: int
    auroc: float | None
    """The chance that another item scores above a sound one."""
    false_reject: float | None
    """The share of sound items above the threshold."""
    caught: float | None
    """The share of the other items above it."""


def threshold_for(distances: Array, false_reject: float) -> float:
    """The conformal quantile of sound items' distances.

    Where single items would decide it, those that lie six robust standard deviations out, on logarithms, don't count.

    >>> threshold_for(np.r_[np.arange(10.0, 29.0), 500, 600], 0.05)
    28.0
    """
    logs = np.log(np.maximum(distances, 1e-12))
    spread = median_abs_deviation(logs, scale="normal")
    if len(distances) * false_reject < FEW_ABOVE and spread:
        distances = distances[logs <= np.median(logs) + _GROSS * spread]
    return conformal_quantile(distances, 1 - false_reject)


def detection(is_other: Array, scores: Array, threshold: float) -> Detection:
    """
    >>> detection(np.array([False, False, True]), np.array([0.5, 1.2, 1.1]), 1.0)
    Detection(n=3, n_sound=2, auroc=0.5, false_reject=0.5, caught=1.0)
    """
    sound, others = scores[~is_other], scores[is_other]
    return Detection(
        len(scores),
        len(sound),
        float(roc_auc_score(is_other, scores)) if len(sound) and len(others) else None,
        float(np.mean(sound > threshold)) if len(sound) else None,
        float(np.mean(others > threshold)) if len(others) else None,
    )
