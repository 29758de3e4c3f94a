"""An estimator together with the scales on which it learnt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from foodgauge.core.types import Array

TINY = 1e-12
MOST_LOG = 200.0
NEVER = -1e9
"""The score of a class that a fit did not see."""
UNCHECKED = {"assume_finite": True, "skip_parameter_validation": True}
"""scikit-learn's settings within a search, where its checks would take as long as the small fits."""


@dataclass(frozen=True)
class Scaling:
    """Which inputs enter as logarithms or as square roots, and whether the target does.

    Mass grows as a power of size and errs by a share of itself, so on logarithms it is nearly linear with
    even errors. The root of a share evens its scatter, and allows zero.
    """

    logs: Array
    roots: Array
    log_target: bool

    def inputs(self, x: Array) -> Array:
        return np.where(self.logs, np.log(np.maximum(x, TINY)), np.where(self.roots, np.sqrt(np.maximum(x, 0)), x))


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    scaling: Scaling
    classes: int = 0
    """How many there are, or 0 for a number."""

    @classmethod
    def fit(
        cls,
        estimator: Any,
        scaling: Scaling,
        x: Array,
        y: Array,
        groups: Array | None = None,
        classes: int = 0,
        shifts: Array | float = 0.0,
    ) -> "Fitted":
        """`shifts` are added to the scaled inputs."""
        fit_grouped(estimator, scaling.inputs(x) + shifts, np.log(y) if scaling.log_target else y, groups)
        return cls(estimator, scaling, classes)

    @property
    def log_target(self) -> bool:
        return self.scaling.log_target

    def outputs(self, x: Array) -> Array:
        """A number for each row, or a score for each row and class."""
        x = self.scaling.inputs(x)
        if self.classes:
            scores = np.full((len(x), self.classes), NEVER)
            scores[:, self.estimator.classes_] = self.estimator.scores(x)
            return scores
        result = np.asarray(self.estimator.predict(x))
        return np.exp(np.minimum(result, MOST_LOG)) if self.scaling.log_target else result


@dataclass(frozen=True)
class Blend:
    """A weighted sum of several fits, each of which takes some of the columns."""

    members: list[tuple[Fitted, list[int], float]]

    @property
    def log_target(self) -> bool:
        return all(fitted.log_target for fitted, _, _ in self.members)

    def outputs(self, x: Array) -> Array:
        return np.asarray(sum(weight * fitted.outputs(x[:, columns]) for fitted, columns, weight in self.members))


def fit_grouped(estimator: Any, x: Array, y: Array, groups: Any) -> Any:
    return estimator.fit(x, y, **({"groups": groups} if has_fit_parameter(estimator, "groups") else {}))
