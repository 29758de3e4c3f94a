"""Drying runs with their fits, and the conditions of which they are replicates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array, Row
from foodgauge.drying.curve_figures import energy_use, seconds_at_first_size
from foodgauge.drying.kinetics import Fit, activation_energy, diffusivity, fit_models, power_energy
from foodgauge.drying.logs import DryingCurve
from foodgauge.files.names import SECONDS, converted, folded
from foodgauge.report.page import number

_MOST_TIMES = 100
_LEAST_SPREAD = 1.05
"""Runs whose power for each gram differs by less than this factor give no line."""


@dataclass(frozen=True)
class RunFits:
    """One run with its fits, best first."""

    drying: DryingCurve
    fits: list[Fit]
    diffusivity: dict[str, Any] | None

    @property
    def rate(self) -> float:
        """What an activation energy is of: the diffusivity where there is one, and else Newton's k, in seconds."""
        if self.diffusivity:
            return float(self.diffusivity["m2_s"])
        newton = next(fit for fit in self.fits if fit.model == "newton")
        return newton.parameters["k"] / SECONDS.get(self.drying.unit, 1)

    @property
    def sentence(self) -> str:
        best, figures = self.fits[0], self.figures()
        text = f"{self.drying.name}: {best.model} fits best, with an RMSE of {number(best.figures()['rmse'])}"
        faults = [note if note.startswith("its") else f"it {note}" for note in best.notes]
        text += f", but {', and '.join(faults)}." if faults else "."
        if not best.is_identified and (other := next((fit for fit in self.fits if fit.is_identified), None)):
            text += f" The best whose parameters can be quoted is {other.model}."
        if fick := self.diffusivity:
            slope = f" ({fick['by_slope_m2_s']:.3g} by the slope of ln MR)" if fick["by_slope_m2_s"] else ""
            shrunk = f", or {fick['with_shrinkage_m2_s']:.3g} with shrinkage" if "with_shrinkage_m2_s" in fick else ""
            text += f" Effective diffusivity: {fick['m2_s']:.3g} m²/s{slope}{shrunk}."
        if "energy_mj_kg" in figures:
            text += f" It took {figures['energy_mj_kg']:.3g} MJ for each kg of water."
        return " ".join([text, *self.drying.notes])

    def figures(self) -> Row:
        """Those that can be averaged over replicates."""
        curve, fick = self.drying, self.diffusivity or {}
        row: Row = {"duration": float(curve.time[-1]), "temperature_c": curve.temperature_c}
        row |= {"initial_mass_g": curve.initial_mass_g, "diffusivity_m2_s": fick.get("m2_s")}
        row |= {f"diffusivity_{name}": fick.get(name) for name in ("by_slope_m2_s", "with_shrinkage_m2_s")}
        return {name: cell for name, cell in (row | energy_use(curve)).items() if cell is not None}


def fitted(curve: DryingCurve, shape: str | None) -> RunFits:
    """With a `shape`, the diffusivity too."""
    if not curve.unit and (shape or curve.power_w is not None):
        raise InputError(
            f"{'A diffusivity' if shape else 'Energy'} needs the unit of time. Give --time-unit s, min or h."
        )
    fick = None
    if shape:
        if not curve.size_mm or curve.size_mm <= 0:
            raise InputError(f"--size-mm must be above zero for the run '{curve.name}'.")
        fick = diffusivity(curve.time * SECONDS[curve.unit], curve.ratio, shape, curve.size_mm / 1000)
        if curve.size_ratio is not None:
            shrunk = diffusivity(seconds_at_first_size(curve), curve.ratio, shape, curve.size_mm / 1000)
            fick |= {f"with_shrinkage_{name}": shrunk[name] for name in ("m2_s", "interval", "rmse")}
    return RunFits(curve, fit_models(curve.time, curve.ratio), fick)


@dataclass(frozen=True)
class DryingCondition:
    """Runs that are replicates. Their times are in one unit."""

    name: str
    runs: list[RunFits]

    @cached_property
    def curves(self) -> tuple[Array, Array]:
        """The times that all runs span, and each run's ratio there, by straight lines between its own points."""
        times = [run.drying.time for run in self.runs]
        start, stop = max(time[0] for time in times), min(time[-1] for time in times)
        spanned = [np.unique(time[(time >= start) & (time <= stop)]) for time in times]
        time = max(spanned, key=len)
        time = time[np.unique(np.linspace(0, len(time) - 1, _MOST_TIMES).round().astype(int))] if len(time) else time
        return time, np.array([np.interp(time, run.drying.time, run.drying.ratio) for run in self.runs])

    def mean_curve(self) -> list[Row]:
        time, ratios = self.curves
        spread = pd.DataFrame(ratios).agg(["mean", "std", "sem"]).to_numpy() if len(time) else np.empty((3, 0))
        return [
            {"condition": self.name, "time": when, "n": len(self.runs), "moisture_ratio": mean, "sd": sd, "se": se}
            for when, mean, sd, se in zip(time.tolist(), *spread.tolist(), strict=True)
        ]

    @cached_property
    def fits(self) -> list[Fit]:
        """Of the mean curve."""
        time, ratios = self.curves
        if len(self.runs) == 1:
            return self.runs[0].fits
        return fit_models(time, ratios.mean(axis=0)) if len(time) >= 4 else []

    def figures(self) -> Row:
        """The mean of each of its runs' figures, and their standard deviation."""
        row: Row = {
            "condition": self.name,
            "runs": len(self.runs),
            "best_model": self.fits[0].model if self.fits else None,
        }
        for name, values in pd.DataFrame([run.figures() for run in self.runs]).items():
            row |= {str(name): float(values.mean()), f"{name}_sd": float(values.std())}
        return row

    def parameters(self) -> list[Row]:
        """The mean and spread of each model's parameters over the runs. Those that no run can fix are left out."""
        rows: list[Row] = []
        for model in (fit.model for fit in self.fits):
            fits = [fit for run in self.runs for fit in run.fits if fit.model == model and fit.is_identified]
            for name, values in pd.DataFrame([fit.parameters for fit in fits]).items():
                row: Row = {"condition": self.name, "model": model, "parameter": str(name), "runs": len(fits)}
                rows.append(row | {"mean": float(values.mean()), "sd": float(values.std())})
        return rows


def in_one_unit(curves: Sequence[DryingCurve]) -> list[DryingCurve]:
    """Replicates share the unit of time of the first, so that their parameters can be averaged."""
    units: dict[str, str] = {}
    result = []
    for curve in curves:
        unit = units.setdefault(folded(curve.condition), curve.unit) if curve.condition else curve.unit
        if unit != curve.unit and not (unit and curve.unit):
            raise InputError(f"Only some runs of '{curve.condition}' have a unit of time. Give --time-unit.")
        result.append(
            curve if unit == curve.unit else replace(curve, time=curve.time * converted(1, curve.unit, unit), unit=unit)
        )
    return result


def conditions_of(runs: Sequence[RunFits]) -> list[DryingCondition]:
    conditions: dict[str, DryingCondition] = {}
    for run in (run for run in runs if run.drying.condition):
        conditions.setdefault(folded(run.drying.condition), DryingCondition(run.drying.condition, [])).runs.append(run)
    return list(conditions.values())


def _rate_name(runs: Sequence[RunFits]) -> str:
    return "the diffusivity" if runs[0].diffusivity else "Newton's k"


def _with_shrinkage(runs: Sequence[RunFits]) -> list[float]:
    """Each run's corrected diffusivity, or nothing unless all have one."""
    rates = [(run.diffusivity or {}).get("with_shrinkage_m2_s") for run in runs]
    return [] if None in rates else [float(rate or 0) for rate in rates]


def arrhenius(runs: Sequence[RunFits]) -> dict[str, Any]:
    celsius = [float(run.drying.temperature_c or 0) for run in runs]
    if max(celsius) - min(celsius) < 2 or not -50 < min(celsius) <= max(celsius) < 260:
        raise InputError(
            "An activation energy needs runs at temperatures that differ, in °C. Check --temperature and --group, or"
            " leave out --temperature."
        )
    energy = {"of": _rate_name(runs), **activation_energy(celsius, [run.rate for run in runs])}
    shrunk = _with_shrinkage(runs)
    return energy | ({"with_shrinkage": activation_energy(celsius, shrunk)} if shrunk else {})


def mass_over_power(run: RunFits) -> float | None:
    curve = run.drying
    return curve.initial_mass_g / curve.power_w if curve.initial_mass_g and curve.power_w else None


def microwave(runs: Sequence[RunFits]) -> dict[str, Any] | None:
    """The like of the Arrhenius line, where every run has a mass and a power, and their ratio differs."""
    loads = [load for run in runs if (load := mass_over_power(run))]
    if len(loads) < len(runs) or max(loads) < _LEAST_SPREAD * min(loads):
        return None
    energy = {"of": _rate_name(runs), **power_energy(loads, [run.rate for run in runs])}
    shrunk = _with_shrinkage(runs)
    return energy | ({"with_shrinkage": power_energy(loads, shrunk)} if shrunk else {})
