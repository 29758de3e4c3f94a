"""Choose inputs and a method, and measure how good that choice is on rows that had no part in it.

The choice is made anew inside each fold, from the other folds.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from foodgauge.core.types import Array
from foodgauge.learn.fitted import Blend, Fitted
from foodgauge.learn.methods import BASELINE, METHODS, is_auto, methods_for
from foodgauge.learn.search import APPEARANCE, Candidate, Search, Trial

_FEW = 4
"""A power law has no penalty, so it is tried only on sets of up to so many inputs."""
_LEADERS, _BLENDED, _PLAIN = 2, 5, 9
_FRAGILE = 0.05
"""A candidate of this fragility is tried with relit rows too."""
_CLEAR_GAIN = 0.9
"""A network makes a model large and slow, so it is taken only where the squared error falls to this share."""
_FOR_BLENDS = 0.95
"""A blend costs no more than the network that it shares, and holds up better than the one member that led."""
_LEAST_GROUPS = 6
"""For a point of the learning curve, which also needs three for each class."""


@dataclass(frozen=True)
class Selection:
    """What needs further fits is computed when it is asked for."""

    search: Search
    chosen: Candidate
    predicted: Array
    """For each row, by the candidate that was chosen, fitted and calibrated without that row's fold."""
    trials: list[Trial]
    baseline: Trial

    @property
    def folds(self) -> Array:
        return self.search.folds

    @property
    def sharpness(self) -> float:
        return self.search.sharpness(self.chosen)

    @property
    def takes_appearance(self) -> bool:
        return not self.search.examples.embedded.isdisjoint(self.chosen.inputs)

    @cached_property
    def fitted(self) -> Fitted | Blend:
        """To all rows."""
        with threadpool_limits(1):
            return self.search.final(self.chosen)

    @cached_property
    def importances(self) -> dict[str, float]:
        with threadpool_limits(1):
            return self.search.importances(self.chosen)

    def learning_curve(self) -> dict[float, Array]:
        """Out-of-fold predictions, by the share of the training groups that the chosen candidate was fitted to."""
        groups = len(set(self.search.examples.groups)) * (1 - 1 / len(set(self.folds)))
        least = max(_LEAST_GROUPS, 3 * len(self.search.examples.classes))
        with threadpool_limits(1):
            shares = [share for share in (1 / 8, 1 / 4, 1 / 2) if share * groups >= least]
            curve = {share: self.search.with_fewer(self.chosen, share) for share in shares}
            return curve | {1.0: self.search.trial(self.chosen).predicted}


class _Methods(NamedTuple):
    names: list[str]
    is_auto: bool


def select(
    search: Search, families: Mapping[str, Sequence[str]], method: str, passed_over: Collection[str] = ()
) -> Selection:
    """Compare `families` of inputs and the methods that `method` names. A family `area` also gives a baseline.

    `auto` leaves out the methods that are `passed_over`.
    """
    names = methods_for(method, len(search.examples.y), bool(search.examples.classes))
    methods = _Methods([name for name in names if name not in passed_over or not is_auto(method)], is_auto(method))
    # BLAS sums in another order on more threads, and these matrices are too small to gain from them.
    with threadpool_limits(1):
        chosen, tried = _choose(search, families, methods, None)
        predicted = search.trial(chosen).predicted.copy()
        for fold in np.unique(search.folds).tolist():
            predicted[search.folds == fold] = search.held_out(_choose(search, families, methods, fold)[0], fold)
        simple = [Candidate(BASELINE, chosen.inputs[:1], "none")]
        if "area" in families and search.examples.follows_size:
            simple.append(Candidate("power-law", tuple(families["area"]), "area"))
        baseline = min(simple, key=lambda candidate: search.losses(candidate).mean())
        trials = [search.trial(c) for c in sorted(dict.fromkeys(simple + tried), key=lambda c: c.complexity)]
        return Selection(search, chosen, predicted, trials, search.trial(baseline))


def _sturdiest(search: Search, ridge: Candidate, without: int | None) -> Candidate:
    """With relit rows, unless that blinds it to what it is to measure."""
    changed, fragilities = search.examples.changed, search.fragilities(ridge, without)
    is_fragile = changed and any(fragilities.get(name, 0) > _FRAGILE for name in changed.learnable)
    forms = [ridge, replace(ridge, is_relit=True)] if is_fragile else [ridge]
    return min(forms, key=lambda form: search.losses(form, without).mean())


def _in_best_form(search: Search, ridge: Candidate, is_alone: bool, without: int | None) -> Candidate:
    """Ridge regression on one set of inputs: on ranks or classes, and with or without logarithms.

    An item's own sizes follow powers, and stay on logarithms. Inputs that the user names, and that therefore stand
    alone, may be anything: they take the form that beats logarithms by more than noise.
    """
    examples = search.examples
    if examples.ordered and len(examples.classes) > 2:
        return min([replace(ridge, ordinal=True), ridge], key=lambda form: search.losses(form, without).mean())
    if examples.classes or not is_alone or examples.sizes.isdisjoint(ridge.inputs):
        return ridge
    forms = [replace(ridge, log_sizes=False, log_target=False)]
    if examples.y.min() > 0:
        forms += [replace(ridge, log_target=not examples.follows_size), replace(forms[0], log_target=True)]
    best = min(forms, key=lambda form: search.losses(form, without).mean())
    gaps = search.losses(ridge, without) - search.losses(best, without)
    return best if gaps.mean() > _noise(gaps) else ridge


def _noise(gaps: Array) -> float:
    """The standard error of the mean of the groups' gaps in loss."""
    return float(gaps.std() / np.sqrt(max(len(gaps) - 1, 1)))


def _choose(
    search: Search, families: Mapping[str, Sequence[str]], methods: _Methods, without: int | None
) -> tuple[Candidate, list[Candidate]]:
    """The candidate to take, and all that were tried. One that needs a network must clearly beat those that don't."""
    examples = search.examples
    measured = {name: inputs for name, inputs in families.items() if examples.embedded.isdisjoint(inputs)}
    plain, tried = _among_measurements(search, measured, methods, without) if measured else (None, [])
    ridges = [Candidate("ridge", tuple(inputs), name) for name, inputs in families.items() if name not in measured]
    ridges = [_sturdiest(search, _in_best_form(search, ridge, False, without), without) for ridge in ridges]
    if plain and not ridges:
        return plain, tried

    def loss(candidate: Candidate) -> float:
        return float(search.losses(candidate, without).mean())

    # Models of one kind err alike, so the best on measurements joins the blend even where it ranks lower.
    ranked, singles = sorted(ridges, key=loss), sorted((c for c in tried if not c.members), key=loss)
    blends = {f"the best {len(ranked[:3])} with {APPEARANCE}": ranked[:3]}
    for count in range(1, min(len(singles), 2) + 1):
        blends[f"the best {len(ranked[:2])} with {APPEARANCE} and {count} without"] = ranked[:2] + singles[:count]
    ridges += [Candidate.blend(members, name) for name, members in blends.items() if len(members) > 1]
    best = min(ridges, key=lambda candidate: loss(candidate) * (_FOR_BLENDS if candidate.members else 1))
    if plain:
        gaps = search.losses(plain, without) - search.losses(best, without)
        is_clear = loss(best) < _CLEAR_GAIN ** (0.5 if examples.follows_size else 1) * loss(plain)
        best = best if is_clear and gaps.mean() > _noise(gaps) / 2 else plain
    return best, tried + ridges


def _among_measurements(
    search: Search, families: Mapping[str, Sequence[str]], methods: _Methods, without: int | None
) -> tuple[Candidate, list[Candidate]]:
    """The simplest candidate within noise of the best, and all that were tried.

    Ridge regression, which is quick, ranks the families. The other methods are then tried on the leaders.
    `auto` adds the mean of the best five, which often errs less than any one of them.
    """
    examples = search.examples
    ridges = [Candidate("ridge", tuple(inputs), name) for name, inputs in families.items()]
    ranked = [_sturdiest(search, _in_best_form(search, ridge, len(ridges) == 1, without), without) for ridge in ridges]
    if len(ranked) > 1:
        ranked.sort(key=lambda candidate: search.losses(candidate, without).mean())
    few, leaders = [ridge for ridge in ranked if len(ridge.inputs) <= _FEW], ranked[:_LEADERS]

    tried = []
    for name in methods.names:
        bases = {"ridge": ranked, "power-law": few or (leaders if len(methods.names) == 1 else []), "svm": leaders}
        for base in bases.get(name, leaders[:1]):
            outputs = 1 if base.ordinal else max(len(examples.classes), 1)
            if not methods.is_auto or len(base.inputs) * outputs <= METHODS[name].auto_inputs:
                is_fixed = name == "power-law"
                tried.append(Candidate(name, base.inputs, base.family) if is_fixed else replace(base, method=name))
    if len(tried) == 1:
        return tried[0], tried

    losses = {candidate: search.losses(candidate, without) for candidate in tried}
    if methods.is_auto:
        blend = Candidate.blend(sorted(tried, key=lambda candidate: losses[candidate].mean())[:_BLENDED])
        tried, losses[blend] = [*tried, blend], search.losses(blend, without)
    best = min(losses.values(), key=np.mean)

    def is_within_noise(candidate: Candidate) -> bool:
        gaps = losses[candidate] - best
        # A blend errs less than its members more often than a few folds can show, so only a plain line displaces it.
        is_plain = candidate.method in ("power-law", "ridge") and len(candidate.inputs) <= _PLAIN
        noise = _noise(gaps) if is_plain or not methods.is_auto else 0
        return bool(gaps.mean() <= noise)

    return min(filter(is_within_noise, tried), key=lambda candidate: candidate.complexity), tried
