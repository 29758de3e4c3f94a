"""Ridge regression, and the power law."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foodgauge.core.types import Array
from foodgauge.learn.fitted import Fitted, Scaling
from foodgauge.learn.layered import Layer, LayeredRegressor, best_penalty, ridge_layer


class RidgeRegressor(LayeredRegressor):
    """Ridge on standardised inputs. Without a `penalty`, grouped folds choose one."""

    def __init__(self, penalty: float | None = None, random_state: int | None = None) -> None:
        self.penalty = penalty
        self.random_state = random_state

    def _fit_layers(self, x: Array, y: Array, folds: Array, rng: np.random.Generator) -> list[Layer]:
        self.penalty_ = self.penalty or best_penalty(x, y, folds)
        return [ridge_layer(x, y, self.penalty_)]


def least_squares() -> RidgeRegressor:
    return RidgeRegressor(penalty=1e-9, random_state=0)


class PowerLawRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """y = a x1^b1 x2^b2 ..., by least squares on logarithms. What is not above zero enters as it is."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, values = validate_data(self, X, y, dtype=float, y_numeric=True)
        scaling = Scaling(np.all(x > 0, axis=0), np.zeros(x.shape[1], bool), bool((values > 0).all()))
        self.fitted_ = Fitted.fit(least_squares(), scaling, x, values)
        (line,) = self.fitted_.estimator.layers_
        self.exponents_, self.factor_ = line.weights[:, 0], float(np.exp(min(line.biases[0], 700)))
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.fitted_.outputs(validate_data(self, X, dtype=float, reset=False))
