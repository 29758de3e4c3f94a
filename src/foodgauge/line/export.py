"""A line's run as a table, a sheet to label, or a map."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from foodgauge.core.errors import InputError
from foodgauge.core.types import Row
from foodgauge.files.atomic import write_bytes
from foodgauge.files.photos import encode, read_photo
from foodgauge.line.inspection import OUTCOME, UNMEASURED, mass_kg
from foodgauge.line.yields import Track, YieldMap, collection, yield_map
from foodgauge.runs.store import Run


def _gps(run: Run) -> dict[str, Any]:
    return next((gps for start in run.facts["starts"][::-1] if (gps := start["station"].get("gps"))), {})


def _track(run: Run) -> Track:
    return Track(*np.array(list(run.rows("SELECT * FROM fixes ORDER BY time"))).reshape(-1, 3).T)


def item_table(run: Run) -> tuple[list[str], Iterator[Row]]:
    """With GPS, each item has the place at which it left the ground."""
    if not (gps := _gps(run)):
        return run.facts["columns"], (row for _, row in run.records())
    times = np.fromiter((time for (time,) in run.rows("SELECT time FROM records ORDER BY id")), float)
    places = _track(run).positions(times - gps["delay_s"]).round(8)
    rows = (
        row | ({} if np.isnan(lat) else {"lat": float(lat), "lon": float(lon)})
        for (_, row), (lat, lon) in zip(run.records(), places, strict=True)
    )
    return [*run.facts["columns"], "lat", "lon"], rows


def run_map(run: Run) -> YieldMap | None:
    """None where the station gave no swath."""
    gps, mass = _gps(run), run.facts.get("mass")
    if not (gps.get("swath_m") and mass):
        return None
    track = _track(run)
    if len(track.time) < 2 or not run.spans:
        raise InputError(f"{run.path} has no positions, since the receiver never had a fix.")
    weighed = [(time, mass_kg(row, mass)) for time, row in run.records() if row["class"] != UNMEASURED]
    times, masses = np.array(weighed).reshape(-1, 2).T
    spans = np.maximum.accumulate(np.array(sorted(run.spans)).ravel()).reshape(-1, 2)
    return yield_map(track, times - gps["delay_s"], masses, gps["swath_m"], gps["cell_m"], spans - gps["delay_s"])


def geojson(run: Run, wants_items: bool) -> dict[str, Any]:
    """The yield map, or else a point for each item. One without a fix has no geometry."""
    if not wants_items and (mapped := run_map(run)):
        return mapped.geojson()
    features: list[Any] = []
    for row in item_table(run)[1]:
        lat, lon = row.pop("lat", None), row.pop("lon", None)
        features.append((None if lat is None else {"type": "Point", "coordinates": [lon, lat]}, row))
    return collection(features)


def _in_frame(data: bytes, size_px: list[int]) -> bytes:
    """A crop in the middle of a frame of its rim's colour. `train` would take crops of many sizes for one view that
    was resized. A crop that exceeds the frame by more than its margin is of a larger photo, and stays as it is.
    """
    crop = read_photo(data, "A crop")
    spare = np.subtract(size_px, crop.shape[1::-1])
    if (-spare > max(size_px) // 3 + 16).any() or not spare.any():
        return data
    rim = np.median(np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]]), axis=0).tolist()
    shift = np.column_stack([np.eye(2), spare // 2])
    return encode(cv2.warpAffine(crop, shift, size_px, flags=cv2.INTER_NEAREST, borderValue=rim), ".jpg", 95)


def label_table(run: Run, sheet: Path, folder: Path) -> tuple[list[str], Iterator[Row]]:
    """The kept crops, written into `folder`, and a sheet of them with an empty column for each model's target."""
    if not run.picture_count:
        raise InputError(f"{run.path} holds no crops. Add a section [crops] to the station, and run it again.")
    targets = list(dict.fromkeys(card["target"] for start in run.facts["starts"] for card in start["models"]))
    facts = {"time": "time", "class": "line_class", "reject": "line_reject", "flags": "line_flags"}
    facts |= {
        name: f"{name}_predicted"
        for name in (*targets, "anomaly_score")
        if name in run.facts["columns"][len(OUTCOME) :]
    }
    facts |= {"mm_per_px": "mm_per_px"} if "mm_per_px" in run.facts["columns"] else {}

    def rows() -> Iterator[Row]:
        for _, row, picture in run.crops():
            name = f"{run.facts['run_id']}-{row['id']}"
            write_bytes(photo := folder / f"{name}.jpg", _in_frame(picture, run.facts["frame_px"]))
            image = photo.resolve()
            image = image.relative_to(sheet.resolve().parent) if image.is_relative_to(sheet.resolve().parent) else image
            yield {"image": image.as_posix(), "item": name, **{new: row.get(old) for old, new in facts.items()}}

    return ["image", "item", *(targets or ["label"]), *facts.values()], rows()
