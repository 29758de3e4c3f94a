"""The methods that `--method` can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor

from foodgauge.core.errors import InputError, choices
from foodgauge.learn.ann import LMNetworkRegressor
from foodgauge.learn.elm import ELMRegressor, GAELMRegressor
from foodgauge.learn.linear import PowerLawRegressor, RidgeRegressor


@dataclass(frozen=True)
class Method:
    description: str
    """For the paragraph of method in a report."""
    regressor: Callable[[], Any]
    auto_rows: float = float("inf")
    """`auto` leaves it out past this many rows, where it would take most of the time."""


MEAN = "mean"
METHODS = {
    MEAN: Method("the mean of the training values", DummyRegressor),
    "power-law": Method("a power law, fitted by least squares on logarithms", lambda: PowerLawRegressor.estimator),
    "ridge": Method("ridge regression", RidgeRegressor),
    "elm": Method("an extreme learning machine with sigmoid neurons and ridge output weights", ELMRegressor),
    "ga-elm": Method(
        "an extreme learning machine whose input weights, biases and number of neurons were evolved by a genetic"
        " algorithm, scored on inner folds",
        GAELMRegressor,
    ),
    "ann": Method(
        "a network with one sigmoid hidden layer, trained by Levenberg-Marquardt with weight decay and early stopping",
        LMNetworkRegressor,
        auto_rows=10_000,
    ),
    "gbdt": Method(
        "gradient-boosted regression trees",
        lambda: GradientBoostingRegressor(
            n_estimators=200, learning_rate=0.06, subsample=0.7, max_features=0.5, min_samples_leaf=3
        ),
        auto_rows=5000,
    ),
}
"""Simplest first: `auto` takes the first whose error is within noise of the best."""


def methods_for(names: str, rows: int) -> list[str]:
    """The methods that a `--method` value stands for: `auto`, one name, or several with commas."""
    allowed = [name for name in METHODS if name != MEAN]
    asked = [name.strip().lower().replace("_", "-") for name in names.split(",")]
    if asked == ["auto"]:
        return [name for name in allowed if rows <= METHODS[name].auto_rows]
    for name in asked:
        if name not in allowed:
            raise InputError(f"--method: there is no method '{name}'. {choices(name, ['auto', *allowed])}")
    return [name for name in allowed if name in asked]
