"""The tables of a trial for one column: means, tests, pairs, checks and rates."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

from foodgauge.core.errors import InputError, listing
from foodgauge.core.types import Array, Row
from foodgauge.stats.anova import Effect, Pair, anova, crossed, is_within, letters, subject_means, tukey
from foodgauge.stats.rates import RateLaw, rate_law
from foodgauge.trials.design import Design, Observations
from foodgauge.trials.table import name_of

ALPHA = 0.05
MISFIT = "the fitted line starts on the wrong side of the limit"
_MOST_LEVELS, _MOST_TIMES, _MOST_CELLS = 30, 40, 1000
"""Past these, pairs, pairs at each time, and an ANOVA over time are too many to read and too slow."""


@dataclass
class Outcomes:
    """Each table is a list of rows."""

    data: Observations
    time: str
    """The name of the column of times, where there is one."""
    means: list[Row] = field(default_factory=list)
    anova: list[Row] = field(default_factory=list)
    pairs: list[Row] = field(default_factory=list)
    checks: list[Row] = field(default_factory=list)
    rates: list[Row] = field(default_factory=list)
    units: list[Row] = field(default_factory=list)
    laws: dict[str, RateLaw] = field(default_factory=dict)
    """The better one of each group."""
    notes: list[str] = field(default_factory=list)


def analysed(design: Design, of: str, limit: float | None) -> Outcomes:
    data = design.observations(of)
    outcomes = Outcomes(data, design.timing.column if design.timing else "", notes=list(data.notes))
    if data.time is None and data.groups.max() == 0:
        raise InputError(
            f"Only the group '{data.group_name(0)}' has a value of '{of}'. A comparison needs two, or --time."
        )
    _add_tests(outcomes, design.unit_phrase)
    _add_means(outcomes)
    if data.time is not None:
        _add_rates(outcomes, data.time, limit)
    for index, name in enumerate(data.unit_names):
        row = {"of": of, **_place(outcomes, index), "unit_name": name, "items": int(data.items[index])}
        outcomes.units.append(row | {"value": float(data.offset + data.values[index])})
    return outcomes


def _place(outcomes: Outcomes, index: int) -> Row:
    data = outcomes.data
    return data.labels_of(index) | ({} if data.time is None else {outcomes.time: float(data.time[index])})


def _add_tests(outcomes: Outcomes, unit: str) -> None:
    data = outcomes.data
    rows = np.ones(len(data.values), bool)
    if data.time is not None:
        # A ratio to the first time is the same for all at that time. That is no measurement, and has no error.
        first = data.time == data.time.min()
        if np.count_nonzero(first) > 1 and np.ptp(data.values[first]) == 0 and not first.all():
            rows = ~first
    y, factors = data.values[rows], {name: crossed(factor[rows]) for name, factor in data.factors.items()}
    subjects = None if data.subjects is None or len(np.unique(data.units[rows])) == len(y) else data.units[rows]
    times = {} if data.time is None else {outcomes.time: crossed(data.time[rows])}
    cells = crossed(0 * data.units[rows], *factors.values(), *times.values())
    is_replicated = cells.max() + 1 < len(y)
    if cells.max() >= _MOST_CELLS:
        outcomes.notes.append(f"{data.of}: there are too many times for an analysis of variance. Compare the rates.")
        return
    # Without replicates, successive values of one specimen would pass for the error of the trial.
    effects, residuals = anova(y, factors | times, subjects) if is_replicated or not times else ([], y)
    if not effects:
        cause = f"no group has more than one {unit}" if not is_replicated else "the replicates are all the same"
        if is_replicated and len(factors) > 1 and np.ptp(residuals):
            raise InputError(
                f"--by: {' and '.join(factors)} change together, so their effects can't be told apart. Give one."
            )
        if data.time is None:
            remedy = "Add replicates, or name the column that tells them apart with --unit"
            raise InputError(f"'{data.of}' can't be tested, since {cause}. {remedy}.")
        outcomes.notes.append(f"{data.of} is not tested, since {cause}{'' if is_replicated else ' at a time'}.")
        return
    outcomes.anova = [_effect_row(data.of, effect) for effect in effects]
    if not rows.all():
        outcomes.notes.append(f"{data.of} is the same for all at the first time, which the tests leave out.")
    tested = {name for effect in effects for name in effect.factors if len(effect.factors) == 1}
    if untested := [name for name in factors | times if name not in tested]:
        outcomes.notes.append(f"{data.of}: {listing(untested)} can't be tested, for want of levels or replicates.")
    if not is_replicated:
        outcomes.notes.append(
            f"No combination has two values of {data.of}, so their interaction is taken as the error."
        )
    sizes = np.bincount(cells)
    if is_replicated and sizes.min() == 1:
        outcomes.notes.append(
            f"{data.of}: a group with one {unit} has no error of its own, and is tested with the others'."
        )

    indices, groups = np.flatnonzero(rows), crossed(0 * cells, *factors.values())
    for name in (name for name in factors if name in tested):
        others = [factor for other, factor in (factors | times).items() if other != name]
        _add_pairs(outcomes, [name], indices, factors[name], others, subjects)
    if len(factors) > 1 and is_replicated:
        _add_pairs(outcomes, list(factors), indices, groups, list(times.values()), subjects)
    if data.time is not None and factors:
        for time in np.unique(data.time[rows]) if len(np.unique(data.time)) <= _MOST_TIMES else ():
            now = np.flatnonzero(data.time == time)
            blocks = data.units[now] if len(np.unique(data.units[now])) < len(now) else None
            _add_pairs(outcomes, list(factors), now, crossed(data.groups[now]), [], blocks, float(time))
    _add_checks(outcomes, y, residuals, groups, cells, subjects, next(iter(times.values()), None))


def _effect_row(of: str, effect: Effect) -> Row:
    row: Row = {"of": of, "factor": ":".join(effect.factors), "df": effect.df, "df_error": effect.df_error}
    row |= {"sum_of_squares": effect.sum_of_squares, "error_sum_of_squares": effect.error_sum_of_squares}
    row |= {"f": effect.f, "p": effect.p}
    return row | ({} if effect.epsilon is None else {"epsilon": effect.epsilon, "p_corrected": effect.p_corrected})


def _add_pairs(
    outcomes: Outcomes,
    names: Sequence[str],
    indices: Array,
    factor: Array,
    others: Sequence[Array],
    subjects: Array | None,
    time: float | None = None,
) -> None:
    """Of the levels of `factor`, which is the columns `names`, among the observations at `indices`."""
    data = outcomes.data
    if factor.max() >= _MOST_LEVELS:
        outcomes.notes.append(f"Pairs are compared for up to {_MOST_LEVELS} groups, and {listing(names)} has more.")
        return
    firsts = indices[np.unique(factor, return_index=True)[1]]
    levels = [name_of(data.labels_of(index)[name] for name in names) for index in firsts]
    pairs: list[Pair] = tukey(data.values[indices], factor, others, subjects)
    for pair in pairs:
        row: Row = {"of": data.of, "factor": ":".join(names), **({} if data.time is None else {"time": time})}
        row |= {"a": levels[pair.a], "b": levels[pair.b], "difference": pair.difference}
        outcomes.pairs.append(row | {"low": pair.low, "high": pair.high, "p": pair.p})


def _add_checks(
    outcomes: Outcomes,
    y: Array,
    residuals: Array,
    groups: Array,
    cells: Array,
    subjects: Array | None,
    time: Array | None,
) -> None:
    """Whether the ANOVA's assumptions hold, and tests that do without them."""

    def add(test: str, asks: str, function: Callable[..., Any], *samples: Array) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A sample that is too small or too even gives NaN, and has no row.
            try:
                statistic, p = tuple(function(*samples))[:2]
            except ValueError:
                return 1.0
        if np.isfinite([statistic, p]).all():
            outcomes.checks.append({"of": of, "test": test, "asks": asks, "statistic": float(statistic), "p": float(p)})
        return float(p)

    def split(values: Array, factor: Array) -> list[Array]:
        return [values[factor == level] for level in np.unique(factor)]

    of, doubts = outcomes.data.of, []
    if add("Shapiro-Wilk", "Do the residuals depart from the normal?", stats.shapiro, residuals) < ALPHA:
        doubts.append("the residuals are not normal")
    spreads = [sample for sample in split(y, cells) if len(sample) > 2]
    if len(spreads) > 1 and add("Brown-Forsythe", "Do the variances differ?", stats.levene, *spreads) < ALPHA:
        doubts.append("the variances differ")
    if doubts:
        outcomes.notes.append(f"{of}: {' and '.join(doubts)}, so set the test by ranks beside the ANOVA.")

    within = [] if subjects is None else [(groups, "groups"), *([] if time is None else [(time, "times")])]
    within = [(factor, name) for factor, name in within if subjects is not None and is_within(factor, subjects)]
    for factor, name in within:
        wide = pd.DataFrame({"y": y, "level": factor, "unit": subjects}).pivot_table("y", "unit", "level").dropna()
        test, function = ("Friedman", stats.friedmanchisquare) if wide.shape[1] > 2 else ("Wilcoxon", stats.wilcoxon)
        if len(wide) > 1:
            add(test, f"Do the {name} differ, by ranks within each unit?", function, *wide.to_numpy().T)
    if subjects is not None:
        y, firsts = subject_means(y, [factor for factor, _ in within], subjects)
        cells = 0 * firsts if is_within(groups, subjects) else groups[firsts]
    if len(samples := split(y, cells)) > 1:
        what = "groups" if subjects is not None or time is None else "groups and times"
        add("Kruskal-Wallis", f"Do the {what} differ, by ranks?", stats.kruskal, *samples)
        if min(map(len, samples)) > 1:
            add("Welch", f"Do the {what} differ, with unequal variances?", lambda *some: anova_oneway(some), *samples)


def _add_means(outcomes: Outcomes) -> None:
    """A row for each group and time, with its change since the group's first time and its letters."""
    data, groups = outcomes.data, outcomes.data.groups
    time = np.zeros(len(groups)) if data.time is None else data.time
    cells = crossed(groups, time)
    for rows in np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1]):
        values, first, group = data.values[rows], int(rows[0]), groups[rows[0]]
        row: Row = {"of": data.of, **_place(outcomes, first), "n": len(values), "items": int(data.items[rows].sum())}
        row |= {"mean": float(data.offset + values.mean()), **dict.fromkeys(("sd", "se", "low", "high", "letters"))}
        if len(values) > 1:
            reach = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
            row |= {"sd": float(values.std(ddof=1)), "se": float(stats.sem(values))}
            row |= {"low": float(row["mean"] or 0) - reach, "high": float(row["mean"] or 0) + reach}
        if data.time is not None:
            start = np.flatnonzero((groups == group) & (time == time[groups == group].min()))
            row |= _change(data, start, rows)
        outcomes.means.append(row)

    for when in np.unique(time) if len(np.unique(time)) <= _MOST_TIMES else ():
        means = [row for row in outcomes.means if data.time is None or row[outcomes.time] == when]
        names = [name_of(row[name] for name in data.factors) for row in means]
        pairs = [pair for pair in outcomes.pairs if pair["factor"] == ":".join(data.factors)]
        pairs = [pair for pair in pairs if data.time is None or pair["time"] == when]
        different = [(names.index(str(p["a"])), names.index(str(p["b"]))) for p in pairs if float(p["p"] or 0) < ALPHA]
        for row, word in zip(means, letters([float(row["mean"] or 0) for row in means], different), strict=True):
            row["letters"] = word if pairs else None


def _change(data: Observations, start: Array, now: Array) -> Row:
    """Within each unit where units are followed, and else between the means."""
    shared, here, there = np.intersect1d(data.units[now], data.units[start], return_indices=True)
    before, after = data.values[start], data.values[now]
    if len(shared):
        before, after = before[there], after[here]
        error = stats.sem(after - before) if len(shared) > 1 else None
    else:
        error = np.hypot(stats.sem(before), stats.sem(after)) if min(len(before), len(after)) > 1 else None
    change, base = float(after.mean() - before.mean()), float(data.offset + before.mean())
    row: Row = {"change": change, "change_se": None if error is None else float(error)}
    return row | {"change_pct": 100 * change / base if base > 0 else None}


def _add_rates(outcomes: Outcomes, time: Array, limit: float | None) -> None:
    data = outcomes.data
    for group in np.unique(data.groups):
        rows = np.flatnonzero(data.groups == group)
        when, values, name = time[rows], data.offset + data.values[rows], data.group_name(rows[0])
        laws = [law for order in (0, 1) if (law := rate_law(order, when, values, data.units[rows]))]
        if not laws or not np.ptp(values):
            outcomes.notes.append(
                f"{data.of} of {name} has no rate, which needs three values that differ, at two times."
            )
            continue
        fits = [1 - float(np.mean((values - law.predict(when)) ** 2) / values.var()) for law in laws]
        outcomes.laws[name] = best = laws[int(np.argmax(fits))]
        for law, r2 in zip(laws, fits, strict=True):
            row: Row = {"of": data.of, **data.labels_of(rows[0]), "order": law.order, "is_better": int(law is best)}
            row |= {
                "start": law.start,
                "rate": law.rate,
                **dict(zip(("rate_low", "rate_high"), law.rate_interval, strict=True)),
                "r2": r2,
            }
            if limit is not None:
                row |= _shelf_life(law, limit, when, values)
            outcomes.rates.append(row)
        if len(np.unique(data.units[rows])) == 1:
            outcomes.notes.append(f"{name} has one unit, so its intervals say nothing of how specimens differ.")


def _shelf_life(law: RateLaw, limit: float, time: Array, values: Array) -> Row:
    life, low, high = law.time_to(limit)
    first = time.min()
    measured, fitted = values[time == first].mean() - limit, law.predict(first) - limit
    if measured * fitted < 0:
        life, low, high, remark = None, None, None, MISFIT
    elif life is None:
        remark = "it moves away from the limit"
    elif high is None:
        remark = "the rate may be zero"
    else:
        remark = "past the last time" if life > time.max() else ""
    return {"limit": limit, "time_to_limit": life, "time_low": low, "time_high": high, "remark": remark}
