"""Ridge regression, and fitting any regressor on logarithms, which makes a line a power law."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from foodgauge.core.types import Array
from foodgauge.learn.layered import Layer, LayeredRegressor, best_penalty, ridge_layer

TINY = 1e-12


class RidgeRegressor(LayeredRegressor):
    """Ridge on standardised inputs. Without a `penalty`, grouped folds choose one."""

    def __init__(self, penalty: float | None = None, random_state: int | None = None) -> None:
        self.penalty = penalty
        self.random_state = random_state

    def _fit_layers(self, x: Array, y: Array, folds: Array, rng: np.random.Generator) -> list[Layer]:
        self.penalty_ = self.penalty or best_penalty(x, y, folds)
        return [ridge_layer(x, y, self.penalty_)]


class OnLogs(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit `estimator` to the logarithms of some `columns`, and of the `target`.

    Mass grows as a power of size and errs by a share of itself, so on logarithms it is nearly linear with
    even errors. None means: wherever all values are above zero.
    """

    def __init__(self, estimator: Any, columns: Sequence[bool] | None = None, target: bool | None = None) -> None:
        self.estimator = estimator
        self.columns = columns
        self.target = target

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        x, values = validate_data(self, X, y, dtype=float, y_numeric=True)
        self.columns_ = (x > 0).all(axis=0) if self.columns is None else np.array(self.columns, bool)
        self.target_ = bool((values > 0).all()) if self.target is None else self.target
        self.estimator_ = clone(self.estimator)
        extra = {"groups": groups} if has_fit_parameter(self.estimator_, "groups") else {}
        self.estimator_.fit(self._logs(x), np.log(values) if self.target_ else values, **extra)
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        result = np.asarray(self.estimator_.predict(self._logs(validate_data(self, X, dtype=float, reset=False))))
        return np.exp(np.minimum(result, 200)) if self.target_ else result

    def _logs(self, x: Array) -> Array:
        return np.where(self.columns_, np.log(np.maximum(x, TINY)), x)


class PowerLawRegressor(OnLogs):
    """y = a x1^b1 x2^b2 ..., by least squares on logarithms. What is not above zero enters as it is."""

    estimator = RidgeRegressor(penalty=1e-9, random_state=0)
    columns = None
    target = None

    def __init__(self) -> None:
        pass

    @property
    def exponents_(self) -> Array:
        return np.asarray(self.estimator_.layers_[0].weights[:, 0])

    @property
    def factor_(self) -> float:
        return float(np.exp(self.estimator_.layers_[0].biases[0]))
