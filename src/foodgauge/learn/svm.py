"""Support vector machines that search their kernel, C and gamma inside grouped folds. libsvm does the solving."""

import warnings
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR
from sklearn.utils.validation import check_is_fitted, validate_data

from foodgauge.core.types import Array
from foodgauge.learn.classes import ScoringClassifier
from foodgauge.learn.fitted import UNCHECKED
from foodgauge.learn.folds import fold_numbers
from foodgauge.learn.layered import Layer, moments

KERNELS = ("linear", "poly", "rbf")
DEGREE = 3
_SEARCH_ROWS, _LEAST_KEPT = 400, 3
_GRID = {
    "linear": ((1.0,), (0.1, 1.0, 10.0)),
    "poly": ((0.1, 0.5), (0.3, 3.5)),
    "rbf": ((0.05, 0.25, 1.0), (0.7, 3.5, 20.0)),
}
"""For each kernel: gamma times the number of inputs, and C."""
_PAPER = (0.98, 3.5)


@dataclass(frozen=True)
class Kernel:
    """On standardised inputs: gamma x.v, (gamma x.v + 1)^3 or exp(-gamma |x - v|^2)."""

    name: str
    gamma: float

    def __call__(self, x: Array, vectors: Array) -> Array:
        dots = self.gamma * x @ vectors.T
        if self.name == "rbf":
            return np.asarray(np.exp(2 * dots - self.gamma * ((x**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1))))
        return np.asarray((dots + 1) ** DEGREE if self.name == "poly" else dots)


@dataclass(frozen=True)
class Machine:
    """decisions = kernel((x - mean) / scale, vectors) @ weights + biases"""

    mean: Array
    scale: Array
    kernel: Kernel
    c: float
    vectors: Array
    layer: Layer

    def decisions(self, x: Array) -> Array:
        similarity = self.kernel((x - self.mean) / self.scale, self.vectors)
        return np.asarray(similarity @ self.layer.weights + self.layer.biases)


def _searched(x: Array, y: Array, groups: ArrayLike | None, kernel: str, seed: int | None, classes: int) -> Machine:
    """The machine whose kernel and C err least on three inner folds, fitted to all rows.

    After each fold, the worse half of the settings is dropped.
    """
    if kernel not in (*KERNELS, "search"):
        raise ValueError(f"kernel must be 'search' or one of {KERNELS}, not {kernel!r}.")
    mean, scale = moments(x)
    x, rng = (x - mean) / scale, np.random.default_rng(seed)
    folds = fold_numbers(y, None if groups is None or len(set(np.ravel(groups))) < 2 else np.asarray(groups), 3, rng)
    sample = np.sort(rng.permutation(len(x))[:_SEARCH_ROWS])
    grid: list[tuple[Kernel, tuple[float, ...]]] = [
        (Kernel(name, gamma / x.shape[1]), _GRID[name][1])
        for name in (KERNELS if kernel == "search" else [kernel])
        for gamma in _GRID[name][0]
    ]
    grid += [(Kernel("rbf", _PAPER[0]), _PAPER[1:])] if kernel in ("search", "rbf") else []
    grams = {trial: trial(x[sample], x[sample]) for trial, _ in grid}
    errors = {(trial, c): 0.0 for trial, penalties in grid for c in penalties}
    with sklearn.config_context(**UNCHECKED), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for fold in np.unique(folds[sample]):  # successive halving
            for trial, c in errors:
                errors[trial, c] += _fold_error(grams[trial], y[sample], folds[sample] == fold, c, classes)
            ranked = sorted(errors, key=errors.__getitem__)
            errors = {setting: errors[setting] for setting in ranked[: max(len(ranked) // 2, _LEAST_KEPT)]}
        best, c = ranked[0]
        settings = {"degree": DEGREE, "coef0": 1.0, "gamma": best.gamma} if best.name != "linear" else {}
        # libsvm's linear kernel has no gamma, so the inputs carry it.
        solver = _solver(best.name, c, classes, len(x), **settings)
        support, layer = _solved(solver, x * np.sqrt(best.gamma) if best.name == "linear" else x, y, classes)
    return Machine(mean, scale, best, c, x[support], layer)


def _solver(kernel: str, c: float, classes: int, rows: int, **settings: Any) -> Any:
    settings |= {"kernel": kernel, "C": c, "max_iter": 100 * rows + 2000}
    return SVC(**settings) if classes else SVR(epsilon=0.1, **settings)


def _solved(solver: Any, x: Array, y: Array, classes: int) -> tuple[Array, Layer]:
    """The rows that support a fit, and its decisions: one number, or one for each pair of classes."""
    if classes and y.min() == y.max():
        return np.zeros(1, int), Layer(np.zeros((1, len(_sides(classes)))), _sides(classes)[:, y[0]].copy())
    solver.fit(x, y)
    if not len(solver.support_):  # a flat target lies wholly within epsilon
        return np.zeros(1, int), Layer(np.zeros((1, 1)), solver.intercept_)
    if not classes:
        return solver.support_, Layer(solver.dual_coef_.T, solver.intercept_)
    seen, owners = solver.classes_.tolist(), y[solver.support_]
    sign = -1 if len(seen) == 2 else 1  # scikit-learn turns the sign of a single pair
    weights, biases = np.zeros((len(owners), len(_sides(classes)))), np.isin(range(classes), seen) @ _sides(classes).T
    pairs = list(combinations(range(classes), 2))
    for index, (i, j) in enumerate(combinations(range(len(seen)), 2)):
        pair = pairs.index((seen[i], seen[j]))
        weights[:, pair] = sign * (
            (owners == seen[i]) * solver.dual_coef_[j - 1] + (owners == seen[j]) * solver.dual_coef_[i]
        )
        biases[pair] = sign * solver.intercept_[index]
    return solver.support_, Layer(weights, biases)


def _fold_error(gram: Array, y: Array, is_held: Array, c: float, classes: int) -> float:
    """The squared error, or for classes the count of mistakes, with narrow margins as parts of one."""
    held, rest = np.flatnonzero(is_held), np.flatnonzero(~is_held)
    if not len(rest):
        return 0.0
    solver = _solver("precomputed", c, classes, len(rest))
    support, layer = _solved(solver, gram[np.ix_(rest, rest)], y[rest], classes)
    decisions = gram[np.ix_(held, rest[support])] @ layer.weights + layer.biases
    if classes:
        margins = class_scores(decisions, classes)[np.arange(len(held)), y[held]]
        return float(np.clip(0.5 - margins, 0, 1).sum())
    return float(((decisions[:, 0] - y[held]) ** 2).sum())


@cache
def _sides(classes: int) -> Array:
    """For each pair of classes: 1 for the class that a positive decision favours, -1 for the other."""
    first, second = np.triu_indices(classes, 1)
    return np.asarray(np.eye(classes)[first] - np.eye(classes)[second])


@cache
def pairs_by_class(classes: int) -> Array:
    """The matrix that lists, for each class in turn, its decisions against each other class."""
    sides = _sides(classes)
    return np.hstack([np.diag(side)[:, side != 0] for side in sides.T])


def class_scores(decisions: Array, classes: int) -> Array:
    """Each class's margin over its strongest rival."""
    return np.asarray((decisions @ pairs_by_class(classes)).reshape(len(decisions), classes, -1).min(axis=2))


class SVMRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`kernel` is `linear`, `poly`, `rbf` or `search`. Epsilon is a tenth of the target's standard deviation."""

    def __init__(self, kernel: str = "search", random_state: int | None = None) -> None:
        self.kernel = kernel
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        x, target = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        mean, scale = moments(target.astype(float))
        machine = _searched(x, (target - mean) / scale, groups, self.kernel, self.random_state, 0)
        self.machine_ = replace(
            machine, layer=Layer(machine.layer.weights * scale, machine.layer.biases * scale + mean)
        )
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.machine_.decisions(validate_data(self, X, dtype=float, reset=False))[:, 0]


class SVMClassifier(ScoringClassifier):
    """One machine for each pair of classes. `kernel` is `linear`, `poly`, `rbf` or `search`."""

    def __init__(self, kernel: str = "search", random_state: int | None = None) -> None:
        self.kernel = kernel
        self.random_state = random_state

    def _fit(self, x: Array, codes: Array, groups: ArrayLike | None) -> None:
        self.machine_ = _searched(x, codes, groups, self.kernel, self.random_state, len(self.classes_))

    def _scores(self, x: Array) -> Array:
        return class_scores(self.machine_.decisions(x), len(self.classes_))
