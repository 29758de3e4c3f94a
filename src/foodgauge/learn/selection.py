"""Choose inputs and a method, and measure how good that choice is on rows that had no part in it.

The choice is made anew inside each fold, from the other folds. Leaving out folds 1 and 2 serves both the
choice within fold 1 and that within fold 2, so five folds take 15 fits of a candidate and not 30.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from foodgauge.core.types import Array
from foodgauge.learn.examples import Examples
from foodgauge.learn.folds import fold_numbers
from foodgauge.learn.linear import OnLogs
from foodgauge.learn.methods import MEAN, METHODS
from foodgauge.stats.agreement import group_means

FOLDS = 5


@dataclass(frozen=True)
class Candidate:
    method: str
    inputs: tuple[str, ...]
    family: str = field(default="", compare=False)
    """The name of its set of inputs."""

    @property
    def complexity(self) -> tuple[int, int]:
        return list(METHODS).index(self.method), len(self.inputs)


@dataclass(frozen=True)
class Trial:
    """A candidate's out-of-fold predictions, and the mean time of one fit."""

    candidate: Candidate
    predicted: Array
    fit_s: float


@dataclass(frozen=True)
class Selection:
    chosen: Candidate
    estimator: OnLogs
    """Fitted to all rows."""
    predicted: Array
    """For each row, by the candidate that was chosen and fitted without that row's fold."""
    folds: Array
    trials: list[Trial]
    baseline: Trial


class Search:
    """Fits candidates on shared folds, and remembers what they predicted."""

    def __init__(self, examples: Examples, seed: int, hidden: int | None, on_fit: Callable[[], None]) -> None:
        self.examples, self._seed, self._hidden, self._on_fit = examples, seed, hidden, on_fit
        self.folds = fold_numbers(examples.y, examples.groups, FOLDS, np.random.default_rng(seed))
        self._predictions: dict[tuple[Candidate, frozenset[int]], Array] = {}
        self._seconds: dict[Candidate, list[float]] = {}

    def fit(self, candidate: Candidate, rows: Array) -> OnLogs:
        examples = self.examples
        estimator = clone(METHODS[candidate.method].regressor())
        settings = {"random_state": self._seed, "hidden": self._hidden}
        estimator.set_params(**{k: v for k, v in settings.items() if v is not None and k in estimator.get_params()})
        x = examples.values(candidate.inputs)
        is_power_law = candidate.method == "power-law"
        logs = (x > 0).all(axis=0) & np.array([is_power_law or name in examples.sizes for name in candidate.inputs])
        log_target = bool((examples.y > 0).all() and logs.any())
        return OnLogs(estimator, logs.tolist(), log_target and candidate.method != MEAN).fit(
            x[rows], examples.y[rows], examples.groups[rows]
        )

    def predicted(self, candidate: Candidate, without: int | None = None) -> Array:
        """Each row's prediction by a fit that saw neither the row's fold nor the fold `without`."""
        result = np.full(len(self.folds), np.nan)
        for fold in set(self.folds.tolist()) - {without}:
            held = frozenset({fold} if without is None else {fold, without})
            if (candidate, held) not in self._predictions:
                start = time.perf_counter()
                estimator = self.fit(candidate, ~np.isin(self.folds, list(held)))
                if without is None:
                    self._seconds.setdefault(candidate, []).append(time.perf_counter() - start)
                self._predictions[candidate, held] = estimator.predict(self.examples.values(candidate.inputs))
                self._on_fit()
            result[self.folds == fold] = self._predictions[candidate, held][self.folds == fold]
        return result

    def losses(self, candidate: Candidate, without: int | None = None) -> Array:
        """Each group's mean absolute error: as a share of the value where all values are well above zero."""
        rows, y = self.folds != without, self.examples.y
        errors = np.abs(self.predicted(candidate, without) - y)
        relative = y.min() > 0.02 * y.max() > 0 and bool(self.examples.sizes)
        return group_means((errors / y if relative else errors)[rows], self.examples.groups[rows])

    def trial(self, candidate: Candidate) -> Trial:
        return Trial(candidate, self.predicted(candidate), float(np.mean(self._seconds[candidate])))


def select(
    examples: Examples,
    families: Mapping[str, Sequence[str]],
    methods: Sequence[str],
    seed: int,
    hidden: int | None = None,
    on_fit: Callable[[], None] = lambda: None,
) -> Selection:
    """Compare `families` of inputs and `methods`. A family named `area` also gives the baseline."""
    # BLAS sums in another order on more threads, and these matrices are too small to gain from them.
    with threadpool_limits(1):
        search = Search(examples, seed, hidden, on_fit)
        predicted = np.empty(len(examples.y))
        for fold in np.unique(search.folds).tolist():
            within, _ = _choose(search, families, methods, fold)
            predicted[search.folds == fold] = search.predicted(within)[search.folds == fold]
        chosen, tried = _choose(search, families, methods, None)
        simple = [Candidate(MEAN, chosen.inputs[:1], "none")]
        if "area" in families:
            simple.append(Candidate("power-law", tuple(families["area"]), "area"))
        baseline = min(simple, key=lambda candidate: search.losses(candidate).mean())
        trials = [search.trial(c) for c in sorted(dict.fromkeys(simple + tried), key=lambda c: c.complexity)]
        estimator = search.fit(chosen, np.ones(len(examples.y), bool))
        return Selection(chosen, estimator, predicted, search.folds, trials, search.trial(baseline))


def _choose(
    search: Search, families: Mapping[str, Sequence[str]], methods: Sequence[str], without: int | None
) -> tuple[Candidate, list[Candidate]]:
    """The simplest candidate within one standard error of the best, and all that were tried.

    One quick method ranks the families, and every method is then tried on the best family.
    """

    def on(method: str, family: str) -> Candidate:
        return Candidate(method, tuple(families[family]), family)

    scout = "ridge" if "ridge" in methods else methods[0]
    tried = [on(scout, family) for family in families]
    if len(tried) == len(methods) == 1:
        return tried[0], tried
    best_family = min(tried, key=lambda candidate: search.losses(candidate, without).mean()).family
    tried += [on(method, best_family) for method in methods if method != scout]
    # A power law has no penalty, so it is only fit to lead with a few inputs.
    few = [on("power-law", family) for family, inputs in families.items() if len(inputs) <= 4]
    if "power-law" in methods and (few or len(methods) > 1):
        tried = [c for c in tried if c.method != "power-law"] + few

    losses = {candidate: search.losses(candidate, without) for candidate in tried}
    best = min(losses.values(), key=np.mean)

    def is_within_noise(candidate: Candidate) -> bool:
        gaps = losses[candidate] - best
        return bool(gaps.mean() <= gaps.std() / np.sqrt(max(len(gaps) - 1, 1)))

    return min(filter(is_within_noise, tried), key=lambda candidate: candidate.complexity), tried
