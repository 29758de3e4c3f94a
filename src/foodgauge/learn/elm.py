"""The extreme learning machine, plain and with its hidden layer evolved by a genetic algorithm."""

from dataclasses import dataclass

import numpy as np

from foodgauge.core.types import Array
from foodgauge.learn.layered import Layer, LayeredRegressor, best_penalty, ridge_layer, sigmoid

_SEARCH_ROWS = 3000
"""The search scores its population on at most so many rows. The last fit uses all."""


def _random_weights(rng: np.random.Generator, *shape: int) -> Array:
    """Weights, with the biases as the last row, that keep a sigmoid of standardised inputs off its flats."""
    weights = rng.uniform(-1, 1, shape)
    weights[..., :-1, :] *= 2 / np.sqrt(shape[-2] - 1)
    return weights


def _layers(weights: Array, x: Array, y: Array, folds: Array, penalty: float | None) -> list[Layer]:
    hidden = sigmoid(x @ weights[:-1] + weights[-1])
    return [Layer(weights[:-1], weights[-1]), ridge_layer(hidden, y, penalty or best_penalty(hidden, y, folds))]


class ELMRegressor(LayeredRegressor):
    """One layer of random sigmoid neurons, and output weights by ridge regression.

    Plain least squares gives huge weights, and wild values just outside the training range.
    """

    def __init__(self, hidden: int = 100, random_state: int | None = None) -> None:
        self.hidden = hidden
        self.random_state = random_state

    def _fit_layers(self, x: Array, y: Array, folds: Array, rng: np.random.Generator) -> list[Layer]:
        return _layers(_random_weights(rng, x.shape[1] + 1, self.hidden), x, y, folds, None)


@dataclass(frozen=True)
class Population:
    weights: Array
    """Members by inputs + 1 by neurons. A member uses the first `sizes` of its neurons."""
    sizes: Array


class GAELMRegressor(LayeredRegressor):
    """An ELM whose input weights, biases and number of neurons (up to `hidden`) are evolved.

    Fitness is the error on inner folds. Parents win tournaments of three, a child takes each neuron whole
    from either parent, and the two best members survive unchanged.
    """

    def __init__(
        self,
        hidden: int = 24,
        population: int = 30,
        generations: int = 25,
        mutation: float = 0.1,
        penalty: float = 0.05,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.population = population
        self.generations = generations
        self.mutation = mutation
        self.penalty = penalty
        self.random_state = random_state

    def _fit_layers(self, x: Array, y: Array, folds: Array, rng: np.random.Generator) -> list[Layer]:
        sample = rng.permutation(len(x))[:_SEARCH_ROWS]
        score = FoldScorer(x[sample], y[sample], folds[sample], self.penalty)
        members = Population(
            _random_weights(rng, self.population, x.shape[1] + 1, self.hidden),
            rng.integers(min(2, self.hidden), self.hidden + 1, self.population),
        )
        errors = score(members)
        self.errors_ = [float(errors.min())]
        for _ in range(self.generations):
            elite = np.argsort(errors)[: min(2, self.population - 1)]
            children = self._children(members, errors, self.population - len(elite), rng)
            errors = np.concatenate([errors[elite], score(children)])
            members = Population(
                np.concatenate([members.weights[elite], children.weights]),
                np.concatenate([members.sizes[elite], children.sizes]),
            )
            self.errors_.append(float(errors.min()))
        best = errors.argmin()
        self.hidden_ = int(members.sizes[best])
        return _layers(members.weights[best, :, : self.hidden_], x, y, folds, self.penalty)

    def _children(self, members: Population, errors: Array, count: int, rng: np.random.Generator) -> Population:
        rivals = rng.integers(len(errors), size=(2, count, 3))
        mother, father = np.take_along_axis(rivals, errors[rivals].argmin(axis=2, keepdims=True), 2)[..., 0]
        from_mother = rng.random((count, 1, self.hidden)) < 0.5
        weights = np.where(from_mother, members.weights[mother], members.weights[father])
        weights += (rng.random(weights.shape) < self.mutation) * 0.5 * _random_weights(rng, *weights.shape)
        sizes = members.sizes[np.where(rng.random(count) < 0.5, mother, father)]
        sizes = sizes + (rng.random(count) < 3 * self.mutation) * rng.integers(-2, 3, count)
        return Population(weights, np.clip(sizes, 1, self.hidden))


class FoldScorer:
    """The cross-validated mean squared error of every member of a population, solved as one batch.

    Each fold's products H'H and H'y are computed once. The training products are the total less the fold's,
    and the error on the fold follows from its own: y'y - 2 w'H'y + w'H'Hw.
    """

    def __init__(self, x: Array, y: Array, folds: Array, penalty: float) -> None:
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        # Folds are padded to one length with rows of zeros, which add nothing to any product.
        self._x = np.zeros((len(members), max(map(len, members)), x.shape[1] + 1), np.float32)
        self._y = np.zeros((*self._x.shape[:2], y.shape[1]), np.float32)
        for fold, rows in enumerate(members):
            self._x[fold, : len(rows)] = np.column_stack([x[rows], np.ones(len(rows))])
            self._y[fold, : len(rows)] = y[rows]
        self._penalty, self._rows, self._total = penalty, len(x), float((y**2).sum())

    def __call__(self, members: Population) -> Array:
        count, _, _ = members.weights.shape
        neurons = int(members.sizes.max())
        # sigmoid(z) = (1 + tanh(z / 2)) / 2, and the intercept absorbs the constant. Unused neurons give 0.
        used = np.arange(neurons) < members.sizes[:, None, None]
        weights = np.zeros((count, 1, self._x.shape[2], neurons + 1), np.float32)
        weights[:, 0, :, :-1] = 0.5 * members.weights[..., :neurons] * used
        weights[:, 0, -1, -1] = 20  # tanh(20) = 1: the intercept
        hidden = self._x @ weights
        np.tanh(hidden, out=hidden)
        transposed = hidden.swapaxes(2, 3)
        grams, moments = (transposed @ hidden).astype(float), (transposed @ self._y).astype(float)

        penalties = np.diag(np.append(np.full(neurons, 4 * self._penalty), 1e-9))
        training = grams.sum(axis=1, keepdims=True) + penalties - grams
        solved = np.linalg.solve(training, moments.sum(axis=1, keepdims=True) - moments)
        errors: Array = self._total + (solved * (grams @ solved - 2 * moments)).sum(axis=(1, 2, 3))
        return errors / self._rows
