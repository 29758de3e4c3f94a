"""Fit candidates on shared folds, and remember what they predicted.

Leaving out folds 1 and 2 serves both a choice made within fold 1 and one within fold 2, so five nested
folds take 15 fits of a candidate and not 30.
"""

import copy
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import sklearn

from foodgauge.core.types import Array
from foodgauge.learn.classes import best_sharpness, probabilities
from foodgauge.learn.examples import Examples
from foodgauge.learn.fitted import UNCHECKED, Blend, Fitted, Scaling
from foodgauge.learn.folds import fold_numbers
from foodgauge.learn.methods import BASELINE, BLEND, METHODS
from foodgauge.stats.agreement import group_means

FOLDS = 5
ONE_FIT = threading.Lock()
"""A cluster's worker may have several threads, but the seeds of torch and the limits of BLAS are its process's."""

APPEARANCE = "appearance"
"""Stands for all embedded columns, where inputs are named."""

_MOST_HANDICAP = 0.15
"""For each change that misleads a candidate, it counts as if its squared error were larger by up to this share."""
_COPIED_ROWS = 600
"""Up to so many rows each get a relit copy. Of more, every other one is relit."""
_STRESS = 2
"""Relit rows move so many times as far as the trial changes did, so that those are well within what it knows."""
_SHUFFLES = 3
_IMPORTANCE_ROWS = 1000


@dataclass(frozen=True)
class Candidate:
    method: str
    inputs: tuple[str, ...]
    family: str = field(default="", compare=False)
    """The name of its set of inputs."""
    ordinal: bool = False
    """Whether it learns ordered classes as their rank."""
    log_sizes: bool = True
    """Whether sizes and a sheet's inputs enter as logarithms, where they are positive."""
    log_target: bool | None = None
    """None takes the logarithm of a target that grows with a size which enters so."""
    members: tuple["Candidate", ...] = ()
    is_relit: bool = False
    """Whether it also learns from copies of the rows as they would be in other light, or further away."""

    @classmethod
    def blend(cls, members: Sequence["Candidate"], family: str = "") -> "Candidate":
        inputs = tuple(dict.fromkeys(name for member in members for name in member.inputs))
        return cls(BLEND, inputs, family or f"those of the best {len(members)}", members=tuple(members))

    @property
    def complexity(self) -> tuple[int, int, bool]:
        return [*METHODS, BLEND].index(self.method), len(self.inputs), not self.ordinal


@dataclass(frozen=True)
class Trial:
    """A candidate's out-of-fold predictions, and the mean time of one fit."""

    candidate: Candidate
    predicted: Array
    """Numbers, or the probability of each class."""
    fit_s: float
    changed: Array
    """The same for the examples' changed rows."""


class Search:
    def __init__(
        self, examples: Examples, seed: int, hidden: int | None, on_fit: Callable[[], None], folds: int = FOLDS
    ) -> None:
        self.examples, self._seed, self._hidden, self._on_fit = examples, seed, hidden, on_fit
        self.folds = fold_numbers(examples.y, examples.groups, folds, np.random.default_rng(seed))
        self._outputs: dict[tuple[Candidate, frozenset[int]], Array] = {}
        self._fits: dict[Candidate, dict[int, tuple[Fitted, float]]] = {}
        self._losses: dict[tuple[Candidate, int | None], Array] = {}
        self._sharpness: dict[tuple[Candidate, int | None], float] = {}
        # The changed rows follow the examples', each in the fold of the row that it is a change of.
        self._sources = np.r_[np.arange(len(self.folds)), examples.changed.rows if examples.changed else []].astype(int)

    def widened(self, examples: Examples) -> "Search":
        """For the same rows with more columns. What has been fitted is kept."""
        search = copy.copy(self)
        search.examples = examples
        return search

    def final(self, candidate: Candidate) -> Fitted | Blend:
        """Fitted to all rows."""
        return self._joined(candidate, lambda member: self._fit(member, np.ones(len(self.folds), bool)))

    def _joined(self, candidate: Candidate, fit: Callable[[Candidate], Fitted]) -> Fitted | Blend:
        members, places = [], {name: place for place, name in enumerate(candidate.inputs)}
        for member in candidate.members:
            columns = [places[name] for name in member.inputs]
            members.append((fit(member), columns, self.sharpness(member) / len(candidate.members)))
        return Blend(members) if members else fit(candidate)

    def _fit(self, candidate: Candidate, chosen: Array) -> Fitted:
        examples, method = self.examples, candidate.method
        x, y = examples.values(candidate.inputs), examples.y
        classes = len(examples.classes)

        def among(names: frozenset[str]) -> Array:
            return np.array([name in names for name in candidate.inputs])

        on_logs = examples.energies | (examples.sizes if candidate.log_sizes else frozenset())
        logs = np.all(x > 0, axis=0) & (among(on_logs) | (method == "power-law"))
        is_power = method == "power-law" or (examples.follows_size and (logs & among(examples.sizes)).any())
        wants_log = is_power and logs.any() if candidate.log_target is None else candidate.log_target
        log_target = bool(wants_log and (y > 0).all() and method != BASELINE)
        settings = {"hidden": self._hidden, "embedded": int(among(examples.embedded).sum())}
        estimator = METHODS[method].estimator(bool(classes), candidate.ordinal, random_state=self._seed, **settings)
        scaling = Scaling(logs, among(examples.shares) & ~logs, log_target)
        owners = np.arange(len(y))
        if examples.singles and settings["embedded"]:
            # Among hundreds of inputs, the differences between the views of a specimen show which to ignore.
            x, owners = examples.singles[0][:, examples.places(candidate.inputs)], examples.singles[1]
        rows = np.flatnonzero(chosen[owners])
        rows, shifts = self._relit(candidate, scaling, rows) if candidate.is_relit else (rows, 0.0)
        return Fitted.fit(estimator, scaling, x[rows], y[owners[rows]], examples.groups[owners[rows]], classes, shifts)

    def _relit(self, candidate: Candidate, scaling: Scaling, rows: Array) -> tuple[Array, Array]:
        """Rows to learn from, and their shifts. Half move as some item did under a change, or the other way."""
        changed, places = self.examples.changed, self.examples.places(candidate.inputs)
        assert changed is not None
        taken = np.isin(changed.names, changed.learnable)
        before = scaling.inputs(self.examples.x[changed.rows[taken]][:, places])
        moves = scaling.inputs(changed.x[taken][:, places]) - before
        rows, rng = rows.repeat(2) if len(rows) <= _COPIED_ROWS else rows, np.random.default_rng(self._seed)
        signs = rng.choice([-_STRESS, _STRESS], len(rows)) * (np.arange(len(rows)) % 2)
        return rows, signs[:, None] * moves[rng.integers(len(moves), size=len(rows))]

    def outputs(self, candidate: Candidate, without: int | None = None) -> Array:
        """For each row outside the fold `without`: the output of a fit that saw neither that fold nor the row's."""
        return self._with_changed(candidate, without, without)[: np.sum(self.folds != without)]

    def _with_changed(self, candidate: Candidate, without: int | None, calibrated_without: int | None) -> Array:
        """As `outputs`, followed by those for the changed rows."""
        if candidate.members:
            scores = [
                self.sharpness(member, calibrated_without) * self._with_changed(member, without, None)
                for member in candidate.members
            ]
            return np.asarray(np.mean(scores, axis=0))
        examples, folds = self.examples, self.folds[self._sources]
        result = np.empty((len(folds), len(examples.classes)) if examples.classes else len(folds))
        helds = {
            fold: frozenset({fold} if without is None else {fold, without}) for fold in set(folds.tolist()) - {without}
        }
        missing = [held for held in helds.values() if (candidate, held) not in self._outputs]
        # A fit to an embedding spends its time in LAPACK, so those of several folds run at once.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            each = map if examples.embedded.isdisjoint(candidate.inputs[-1:]) else pool.map
            for _ in each(partial(self._fit_without, candidate), missing):
                self._on_fit()
        for fold, held in helds.items():
            result[folds == fold] = self._outputs[candidate, held][folds[np.isin(folds, list(held))] == fold]
        return np.asarray(result[folds != without])

    def _fit_without(self, candidate: Candidate, held: frozenset[int]) -> None:
        """Keep the outputs for the rows of the `held` folds, and for one fold the fit too."""
        examples, rows, start = self.examples, np.isin(self.folds[self._sources], list(held)), time.perf_counter()
        with sklearn.config_context(**UNCHECKED):
            fitted = self._fit(candidate, ~rows[: len(self.folds)])
        if len(held) == 1:
            self._fits.setdefault(candidate, {})[min(held)] = fitted, time.perf_counter() - start
        places = examples.places(candidate.inputs)
        parts = [examples.x, examples.changed.x] if examples.changed else [examples.x]
        self._outputs[candidate, held] = fitted.outputs(np.vstack([x[:, places] for x in parts])[rows])

    def held_out(self, candidate: Candidate, fold: int) -> Array:
        """The predictions for one fold, which had no part in their fitting or their calibration."""
        outputs = self._with_changed(candidate, None, fold)[: len(self.folds)]
        return self.predictions(outputs[self.folds == fold], self.sharpness(candidate, fold))

    def sharpness(self, candidate: Candidate, without: int | None = None) -> float:
        """The factor that calibrates a classifier's scores."""
        if not self.examples.classes or candidate.method == BASELINE:
            return 1.0
        if (candidate, without) not in self._sharpness:
            codes = self.examples.y[self.folds != without]
            self._sharpness[candidate, without] = best_sharpness(self.outputs(candidate, without), codes)
        return self._sharpness[candidate, without]

    def predictions(self, outputs: Array, sharpness: float) -> Array:
        return probabilities(outputs, sharpness) if self.examples.classes else outputs

    def losses(self, candidate: Candidate, without: int | None = None) -> Array:
        """Each group's mean loss, with a handicap that makes the sturdier of two equals the better."""
        if (candidate, without) not in self._losses:
            self._losses[candidate, without] = self._handicapped(candidate, without)
        return self._losses[candidate, without]

    def _handicapped(self, candidate: Candidate, without: int | None) -> Array:
        rows, fragilities = self.folds != without, self.fragilities(candidate, without)
        predicted = self.predictions(self.outputs(candidate, without), self.sharpness(candidate, without))
        handicap = 1 + _MOST_HANDICAP * sum(fragility / (1 + fragility) for fragility in fragilities.values())
        handicap **= 0.5 if self.examples.follows_size else 1
        return np.asarray(
            handicap * group_means(self.loss(predicted, self.examples.y[rows]), self.examples.groups[rows])
        )

    def fragilities(self, candidate: Candidate, without: int | None = None) -> dict[str, float]:
        """The squared shift of the predictions under each harmless change, as a share of their squared error."""
        changed, is_kept = self.examples.changed, self.folds[self._sources] != without
        if changed is None:
            return {}
        outputs = self.predictions(self._with_changed(candidate, without, without), self.sharpness(candidate, without))
        predicted = np.full((len(is_kept), outputs[0].size), np.nan)
        predicted[is_kept] = outputs.reshape(len(outputs), -1)
        y, count = self.examples.y, len(self.folds)
        truth = np.eye(predicted.shape[1])[y] if self.examples.classes else y[:, None]
        scale = truth if self.examples.follows_size else np.ones_like(truth)
        errors = (((predicted[:count] - truth) / scale) ** 2).sum(axis=1)
        shifts = (((predicted[count:] - predicted[changed.rows]) / scale[changed.rows]) ** 2).sum(axis=1)
        names, error = np.where(is_kept[count:], changed.names, ""), np.nanmean(errors) + 1e-12
        return {name: float(shifts[names == name].mean() / error) for name in changed.harmless if name in names}

    def trial(self, candidate: Candidate) -> Trial:
        predicted = self.predictions(self._with_changed(candidate, None, None), self.sharpness(candidate))
        times = [[seconds for _, seconds in self._fits[member].values()] for member in candidate.members or [candidate]]
        count = len(self.folds)
        return Trial(candidate, predicted[:count], float(np.mean(times, axis=1).sum()), predicted[count:])

    def with_fewer(self, candidate: Candidate, share: float) -> Array:
        """Out-of-fold predictions, by fits that each saw only a `share` of their groups."""
        examples, rng = self.examples, np.random.default_rng(self._seed)
        outputs = np.empty_like(self.outputs(candidate))
        for fold in np.unique(self.folds).tolist():
            rows, held = self.folds != fold, self.folds == fold
            rows[rows] = fold_numbers(examples.y[rows], examples.groups[rows], round(1 / share), rng) == 0
            fitted = self._joined(candidate, partial(self._fit, chosen=rows))
            outputs[held] = fitted.outputs(examples.values(candidate.inputs)[held])
        return self.predictions(outputs, self.sharpness(candidate))

    def importances(self, candidate: Candidate) -> dict[str, float]:
        """By what share the held-out loss grows when one input is shuffled, for each. An embedding is one input."""
        sharpness, rng = self.sharpness(candidate), np.random.default_rng(self._seed)
        self.outputs(candidate)
        x = self.examples.values(candidate.inputs)
        names = np.array([APPEARANCE if name in self.examples.embedded else name for name in candidate.inputs])
        totals = dict.fromkeys([*names.tolist(), ""], 0.0)  # Nothing is shuffled for the last.
        for fold in np.unique(self.folds).tolist():
            fitted = self._joined(candidate, {member: fits[fold][0] for member, fits in self._fits.items()}.__getitem__)
            rows = np.tile(rng.permutation(np.flatnonzero(self.folds == fold))[: _IMPORTANCE_ROWS // FOLDS], _SHUFFLES)
            others = x[rng.integers(len(x), size=len(rows))]
            for name in totals:
                outputs = fitted.outputs(np.where(names == name, others, x[rows]))
                totals[name] += float(self.loss(self.predictions(outputs, sharpness), self.examples.y[rows]).sum())
        unshuffled = totals.pop("") + 1e-12
        return {name: total / unshuffled - 1 for name, total in totals.items()}

    def loss(self, predicted: Array, y: Array) -> Array:
        """For classes the Brier score. For a mass the error as a share of it, and for other numbers its square."""
        if self.examples.classes:
            return np.asarray(((predicted - np.eye(predicted.shape[1])[y]) ** 2).sum(axis=1))
        return np.asarray(np.abs(predicted / y - 1) if self.examples.follows_size else (predicted - y) ** 2)
