"""The grading paper's back-propagation network."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from foodgauge.core.types import Array
from foodgauge.learn.layered import Layer, LayeredRegressor


class BackPropagationRegressor(LayeredRegressor):
    """One sigmoid hidden layer with weight decay, trained by back-propagated gradients with Adam."""

    def __init__(
        self, hidden: int = 12, decay: float = 0.3, epochs: int = 300, random_state: int | None = None
    ) -> None:
        self.hidden = hidden
        self.decay = decay
        self.epochs = epochs
        self.random_state = random_state

    def _fit_layers(self, x: Array, y: Array, folds: Array, rng: np.random.Generator) -> list[Layer]:
        batch = min(len(x), 200)
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden,),
            activation="logistic",
            alpha=self.decay * batch / len(x),
            batch_size=batch,
            learning_rate_init=0.02,
            max_iter=self.epochs,
            n_iter_no_change=30,
            random_state=int(rng.integers(2**32)),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            network.fit(x, y[:, 0] if y.shape[1] == 1 else y)
        return [Layer(*layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]
