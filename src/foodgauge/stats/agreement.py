"""How well predicted numbers agree with measured ones."""

import math
from dataclasses import dataclass

import numpy as np

from foodgauge.core.types import Array
from foodgauge.stats.ttest import TTest, one_sample


@dataclass(frozen=True)
class Agreement:
    """An error is predicted less measured. A figure that the data can't give is None."""

    n: int
    r2: float | None
    """1 - SSE / SST, which falls with bias as well as scatter."""
    rmse: float
    mae: float
    mape: float | None
    """In per cent of the measured value, where all are above zero."""
    max_error: float
    bias: float
    slope: float | None
    """Of the least-squares line of predicted on measured."""
    intercept: float | None
    loa_low: float | None
    """Bland and Altman's limits of agreement: bias -+ 1.96 SD."""
    loa_high: float | None
    t_test: TTest | None
    """Paired, on each group's mean error, since the views of one specimen are not independent."""
    coverage: float | None
    """The share of measured values inside their intervals."""


def agreement(
    measured: Array, predicted: Array, groups: Array | None = None, interval: tuple[Array, Array] | None = None
) -> Agreement:
    """
    >>> result = agreement(np.array([10.0, 20.0]), np.array([11.0, 18.0]))
    >>> result.mae, result.mape, result.bias, result.slope
    (1.5, 10.0, -0.5, 0.7)
    """
    errors = predicted - measured
    centred = measured - measured.mean()
    total = float(centred @ centred) if np.ptp(measured) else 0.0
    bias = float(errors.mean())
    slope = float(centred @ predicted) / total if total else None
    reach = 1.96 * float(errors.std(ddof=1)) if len(errors) > 1 else None
    independent = errors if groups is None else group_means(errors, groups)
    return Agreement(
        n=len(errors),
        r2=1 - float(errors @ errors) / total if total else None,
        rmse=math.sqrt(float(np.mean(errors**2))),
        mae=float(np.abs(errors).mean()),
        mape=100 * float(np.abs(errors / measured).mean()) if (measured > 0).all() else None,
        max_error=float(np.abs(errors).max()),
        bias=bias,
        slope=slope,
        intercept=None if slope is None else float(predicted.mean() - slope * measured.mean()),
        loa_low=None if reach is None else bias - reach,
        loa_high=None if reach is None else bias + reach,
        t_test=one_sample(independent) if len(independent) > 1 else None,
        coverage=None if interval is None else float(((interval[0] <= measured) & (measured <= interval[1])).mean()),
    )


def group_means(values: Array, groups: Array) -> Array:
    """One mean for each group, in the order of the sorted groups."""
    codes = np.unique(groups, return_inverse=True)[1]
    return np.asarray(np.bincount(codes, values) / np.bincount(codes))


def error_gap(first: Array, second: Array, groups: Array) -> TTest | None:
    """The paired t-test of the sizes of two models' errors, by group. A difference below zero favours the first."""
    gaps = group_means(first - second, groups)
    return one_sample(gaps) if len(gaps) > 1 else None


def conformal_reach(residuals: Array, level: float) -> float:
    """The half-width that holds `level` of new errors: the ceil((n + 1) level)-th smallest absolute residual.

    With too few residuals for that rank, it is the largest.

    >>> conformal_reach(np.arange(1.0, 20.0), 0.9)
    18.0
    """
    rank = min(math.ceil((len(residuals) + 1) * level - 1e-9), len(residuals))
    return float(np.sort(np.abs(residuals))[rank - 1])
