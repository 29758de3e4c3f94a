"""Yield on a grid: the mass that was harvested in each cell, over the area that was swept there."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array

_MOST_CELLS = 2_000_000
_FASTEST_M_S = 30
_LEAST_COVER = 0.1


@dataclass(frozen=True)
class Track:
    """Fixes in order of time."""

    time: Array
    lat: Array
    lon: Array

    @property
    def metres_per_degree(self) -> tuple[float, float]:
        """East and north, on the WGS 84 ellipsoid at the track's middle."""
        lat = math.radians(float(np.median(self.lat)))
        shape = 1 - 0.00669437999 * math.sin(lat) ** 2
        return math.radians(6_378_137 * math.cos(lat) / shape**0.5), math.radians(6_335_439.3 / shape**1.5)

    @property
    def origin(self) -> tuple[float, float]:
        return float(np.median(self.lon)), float(np.median(self.lat))

    @property
    def places(self) -> Array:
        """Metres east and north, as complex numbers."""
        (lon, lat), (east, north) = self.origin, self.metres_per_degree
        return np.asarray((self.lon - lon) * east + 1j * (self.lat - lat) * north)

    @property
    def is_joined(self) -> Array:
        """For each step from fix to fix: whether it is neither a gap in the log nor a jump."""
        steps = np.diff(self.time)
        if not len(steps):
            return np.zeros(0, bool)
        is_soon = (steps > 0) & (steps <= max(5, 2.5 * np.median(steps)))
        return np.asarray(is_soon & (np.abs(np.diff(self.places)) <= _FASTEST_M_S * steps))

    def steps_at(self, times: Array) -> Array:
        """The step that each time falls in, or -1."""
        steps = np.searchsorted(self.time, times, side="left") - 1
        steps[np.isin(times, self.time[:1])] = 0
        return np.where(np.append(self.is_joined, False)[np.minimum(steps, len(self.time) - 1)], steps, -1)

    def positions(self, times: Array) -> Array:
        """A row of latitude and longitude for each time. NaN where there was no fix."""
        if len(self.time) < 2:
            return np.full((len(times), 2), np.nan)
        both = np.column_stack([np.interp(times, self.time, degrees) for degrees in (self.lat, self.lon)])
        return np.where(self.steps_at(times)[:, None] >= 0, both, np.nan)


@dataclass(frozen=True)
class YieldMap:
    track: Track
    cell_m: float
    cells: Array
    """Each one's column and row, counted east and north from the track's origin."""
    mass_kg: Array
    area_m2: Array
    unplaced_kg: float

    @property
    def t_per_ha(self) -> Array:
        """NaN for a cell that was barely touched."""
        is_swept = self.area_m2 >= _LEAST_COVER * self.cell_m**2
        return np.where(is_swept, 10 * self.mass_kg / np.maximum(self.area_m2, 1e-9), np.nan)

    @property
    def figures(self) -> dict[str, float]:
        tonnes, hectares = float(self.mass_kg.sum()) / 1000, float(self.area_m2.sum()) / 10_000
        totals = {"mass_t": tonnes, "area_ha": hectares, "t_per_ha": tonnes / hectares}
        totals["unplaced_t"] = self.unplaced_kg / 1000
        return {name: round(total, 4) for name, total in totals.items()} | {"cells": len(self.cells)}

    def geojson(self) -> dict[str, Any]:
        corners = self.cells[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        rings = (corners * self.cell_m / self.track.metres_per_degree + self.track.origin).round(8).tolist()
        values = np.column_stack([self.t_per_ha, self.mass_kg, self.area_m2]).round(3).tolist()
        features = []
        for ring, (rate, mass, area) in zip(rings, values, strict=True):
            facts = {"t_per_ha": None if math.isnan(rate) else rate, "mass_kg": mass, "area_m2": area}
            features.append(({"type": "Polygon", "coordinates": [ring]}, facts))
        return collection(features)


def collection(features: list[tuple[dict[str, Any], dict[str, Any]]]) -> dict[str, Any]:
    members = [{"type": "Feature", "geometry": geometry, "properties": facts} for geometry, facts in features]
    return {"type": "FeatureCollection", "features": members}


def yield_map(
    track: Track, times: Array, mass_kg: Array, swath_m: float, cell_m: float, watched: Array | None = None
) -> YieldMap:
    """Each mass left the ground at its time. `watched` has rows of the first and last time at which mass was measured.

    A step from fix to fix sweeps a rectangle as wide as the swath, and its mass is spread evenly over that.
    """
    places, steps = track.places, track.steps_at(times)
    moves = np.diff(places)
    shares = np.ones(len(moves))
    if watched is not None:
        total = np.concatenate([[0], np.cumsum(np.diff(watched)[:, 0])]).repeat(2)[1:-1]
        shares = np.diff(np.interp(track.time, watched.ravel(), total)) / np.maximum(np.diff(track.time), 1e-9)
    masses = np.bincount(steps[steps >= 0], mass_kg[steps >= 0], len(moves))
    used = np.flatnonzero(track.is_joined & ((shares > 0) | (masses > 0)))
    if not len(used) or not (np.abs(moves) * shares)[used].any():
        raise InputError("No mass was harvested while the receiver had a fix and moved. Check the times and the delay.")
    across = math.ceil(4 * swath_m / cell_m) + 1
    along = np.ceil(4 * np.abs(moves[used]) / cell_m).astype(int) + 1
    if along.sum() * across > 10 * _MOST_CELLS:
        raise InputError(f"Cells of {cell_m:g} m are too fine for a harvest of this size. Give larger ones.")
    step = used.repeat(along)
    part = (np.arange(along.sum()) - (np.cumsum(along) - along).repeat(along) + 0.5) / along.repeat(along)
    sideways = 1j * moves[step] / np.maximum(np.abs(moves[step]), 1e-9) * swath_m
    offsets = (np.arange(across) + 0.5) / across - 0.5
    points = (places[step] + part * moves[step])[:, None] + sideways[:, None] * offsets
    cells, owners = np.unique(np.floor(points.real / cell_m) + 1j * np.floor(points.imag / cell_m), return_inverse=True)

    def summed(values: Array) -> Array:
        return np.bincount(owners.ravel(), (values[step] / along.repeat(along) / across).repeat(across))

    grid = np.column_stack([cells.real, cells.imag]).astype(int)
    areas = summed(np.abs(moves) * swath_m * shares)
    return YieldMap(track, cell_m, grid, summed(masses), areas, float(mass_kg[steps < 0].sum()))
