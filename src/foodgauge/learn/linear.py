"""Ridge regression, and least squares, which on logarithms gives a power law."""

import numpy as np

from foodgauge.core.types import Array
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
