"""A network with one hidden layer, trained by Levenberg-Marquardt."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from foodgauge.core.types import Array
from foodgauge.learn.layered import Layer, LayeredRegressor, forward, sigmoid


class LMNetworkRegressor(LayeredRegressor):
    """Minimises the squared error plus `decay` times the squared weights.

    One inner fold is held out to find when to stop: after `patience` steps without a better error on it.
    The network is then trained on all rows, from the same start, for the best number of steps.
    """

    def __init__(
        self,
        hidden: int = 8,
        decay: float = 0.2,
        max_steps: int = 100,
        patience: int = 8,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.decay = decay
        self.max_steps = max_steps
        self.patience = patience
        self.random_state = random_state

    def _fit_layers(self, x: Array, y: Array, folds: Array, rng: np.random.Generator) -> list[Layer]:
        inner = rng.normal(0, 0.7 / np.sqrt(x.shape[1]), (x.shape[1] + 1) * self.hidden)
        start = np.concatenate([inner, rng.normal(0, 0.3, (self.hidden + 1) * y.shape[1])])
        held = folds == folds.min()
        errors = []
        for layers in islice(self._descent(start, x[~held], y[~held]), self.max_steps + 1):
            errors.append(np.mean((forward(layers, x[held]) - y[held]) ** 2))
            if len(errors) - np.argmin(errors) > self.patience:
                break
        self.steps_ = max(1, int(np.argmin(errors)))
        return list(islice(self._descent(start, x, y), self.steps_ + 1))[-1]

    def _layers(self, parameters: Array, inputs: int) -> list[Layer]:
        inner, outer = np.split(parameters, [(inputs + 1) * self.hidden])
        inner, outer = inner.reshape(inputs + 1, -1), outer.reshape(self.hidden + 1, -1)
        return [Layer(inner[:-1], inner[-1]), Layer(outer[:-1], outer[-1])]

    def _descent(self, parameters: Array, x: Array, y: Array) -> Iterator[list[Layer]]:
        """The network at the start and after each step: (J'J + (decay + damping) I) step = -(J'r + decay w)."""

        def cost(trial: Array) -> float:
            return float(((forward(self._layers(trial, x.shape[1]), x) - y) ** 2).sum() + self.decay * trial @ trial)

        damping, now = 10.0, cost(parameters)
        while True:
            layers = self._layers(parameters, x.shape[1])
            yield layers
            curvature, slope = self.decay * np.eye(len(parameters)), self.decay * parameters
            for first in range(0, len(x), 2000):  # in blocks, so that the Jacobian stays small
                rows = slice(first, first + 2000)
                block = jacobian(layers, x[rows])
                curvature += block.T @ block
                slope = slope + block.T @ (forward(layers, x[rows]) - y[rows]).ravel()
            while True:
                trial = parameters - np.linalg.solve(curvature + damping * np.eye(len(parameters)), slope)
                if (after := cost(trial)) < now:
                    break
                if (damping := damping * 4) > 1e10:
                    return
            parameters, now, damping = trial, after, max(damping / 3, 1e-9)


def jacobian(layers: list[Layer], x: Array) -> Array:
    """The derivative of each row's each output by each parameter."""
    inner, outer = layers
    ones = np.ones((len(x), 1))
    hidden = sigmoid(x @ inner.weights + inner.biases)
    by_inner = np.einsum("ni,nh,hk->nkih", np.hstack([x, ones]), hidden * (1 - hidden), outer.weights, optimize=True)
    by_outer = np.einsum("nh,kl->nkhl", np.hstack([hidden, ones]), np.eye(len(outer.biases)))
    rows = len(x) * len(outer.biases)
    return np.hstack([by_inner.reshape(rows, -1), by_outer.reshape(rows, -1)])
