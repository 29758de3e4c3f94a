"""Student's t-tests, two-sided, with 95% confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class TTest:
    difference: float
    t: float
    df: float
    p: float
    low: float
    high: float


def one_sample(values: ArrayLike) -> TTest:
    """Whether a mean differs from zero: t = mean / (s / sqrt(n)). It needs two values.

    >>> round(one_sample([1, 2, 3]).t, 3)
    3.464
    """
    x = np.asarray(values, float)
    return _test(float(x.mean()), float(x.var(ddof=1)) / len(x), len(x) - 1)


def paired(first: ArrayLike, second: ArrayLike) -> TTest:
    return one_sample(np.subtract(first, second))


def two_sample(first: ArrayLike, second: ArrayLike, pooled: bool = False) -> TTest:
    """Whether two means differ, by Welch's test unless the variance is `pooled`."""
    samples = [np.asarray(sample, float) for sample in (first, second)]
    sizes, variances = np.array([len(x) for x in samples]), np.array([x.var(ddof=1) for x in samples])
    df = float(sizes.sum() - 2)
    shares = (variances @ (sizes - 1) / df if pooled else variances) / sizes
    if not pooled and shares.any():
        df = float(shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum())
    return _test(float(samples[0].mean() - samples[1].mean()), float(shares.sum()), df)


def _test(difference: float, variance: float, df: float) -> TTest:
    from scipy import special  # slow to load, and `measure` and `predict` seldom need it

    error = math.sqrt(variance)
    t = difference / error if error else math.copysign(math.inf, difference) if difference else 0.0
    reach = float(special.stdtrit(df, 0.975)) * error
    return TTest(difference, t, df, 2 * float(special.stdtr(df, -abs(t))), difference - reach, difference + reach)
