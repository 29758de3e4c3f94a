"""Classifiers. Each gives a score for every class, and the softmax of the scores is its confidence."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foodgauge.core.types import Array
from foodgauge.learn.fitted import NEVER, fit_grouped
from foodgauge.learn.layered import Layer

LEAST_SHARE = 1e-6


class ScoringClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass fits to the classes' numbers, and scores rows."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        x, labels = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) > 1:
            self._fit(x, codes, groups)
        return self

    def scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=float, reset=False)
        return self._scores(x) if len(self.classes_) > 1 else np.zeros((len(x), 1))

    def predict(self, X: ArrayLike) -> Array:
        best = self.scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _fit(self, x: Array, codes: Array, groups: ArrayLike | None) -> None:
        raise NotImplementedError

    def _scores(self, x: Array) -> Array:
        raise NotImplementedError


class Discriminant(ScoringClassifier):
    """Any regressor as a classifier: it learns one output a class, or for `ordinal` classes their rank.

    A linear discriminant of its outputs then gives the scores. Taking the largest output would never
    pick a class that lies between two others.
    """

    def __init__(self, regressor: Any, ordinal: bool = False) -> None:
        self.regressor = regressor
        self.ordinal = ordinal

    def _fit(self, x: Array, codes: Array, groups: ArrayLike | None) -> None:
        members = np.eye(len(self.classes_))[codes]
        self.regressor_ = fit_grouped(clone(self.regressor), x, codes * 1.0 if self.ordinal else members, groups)
        outputs = self._outputs(x)
        centres = members.T @ outputs / members.sum(axis=0)[:, None]
        scatter = outputs - centres[codes]
        # A close fit leaves hardly any scatter on its own rows, and far more on new ones.
        within = scatter.T @ scatter / len(x) + (0.05 * outputs.var(axis=0).mean() + 1e-9) * np.eye(outputs.shape[1])
        weights = np.linalg.solve(within, centres.T)
        self.head_ = Layer(weights, np.log(members.mean(axis=0)) - (centres.T * weights).sum(axis=0) / 2)

    def _outputs(self, x: Array) -> Array:
        return np.reshape(self.regressor_.predict(x), (len(x), -1))

    def _scores(self, x: Array) -> Array:
        return np.asarray(self._outputs(x) @ self.head_.weights + self.head_.biases)


class FromProbabilities(ScoringClassifier):
    """A scikit-learn classifier, scored by the logarithms of its probabilities."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def _fit(self, x: Array, codes: Array, groups: ArrayLike | None) -> None:
        self.classifier_ = clone(self.classifier).fit(x, codes)

    def _scores(self, x: Array) -> Array:
        return np.asarray(np.log(np.maximum(self.classifier_.predict_proba(x), LEAST_SHARE)))


def best_sharpness(scores: Array, codes: Array) -> float:
    """The factor on held-out scores whose softmax fits the classes best (temperature scaling).

    As in Platt's method, the true class counts as (n + 1) / (n + 2) certain, so that a small set without
    mistakes does not give a confidence of 1.
    """
    seen = (scores > NEVER).all(axis=1)
    scores, codes = (scores[seen], codes[seen]) if seen.any() else (np.maximum(scores, -50), codes)
    doubt = 1 / (len(codes) + 2)
    truth = np.full(scores.shape, doubt / (scores.shape[1] - 1))
    truth[np.arange(len(codes)), codes] = 1 - doubt

    def loss(log_factor: float) -> float:
        return -float((truth * special.log_softmax(np.exp(log_factor) * scores, axis=1)).sum())

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-8, 5), options={"xatol": 1e-3}).x))


def probabilities(scores: Array, sharpness: float) -> Array:
    return np.asarray(special.softmax(sharpness * scores, axis=1))
