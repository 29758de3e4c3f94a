"""The photos, sheets and video with which the guides can be followed. `FILES` has a maker for each guide."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from foodgauge.core.types import Row
from foodgauge.files.photos import encode
from foodgauge.files.tables import columns_of, csv_bytes
from foodgauge.simulate import produce, sheets, trays
from foodgauge.simulate.crowd import Crowd, CrowdSettings
from foodgauge.simulate.radishes import Placed, Radish, render

Files = Iterator[tuple[str, bytes]]
"""The name and the content of each file."""

NOTE = "Simulated: these files were rendered or computed. Results from them say nothing about real food."
VIDEO = CrowdSettings(items=14, frames=90, size_px=(480, 300), belt_px=240, radius_px=20, px_per_frame=8)
_RICE_LIMITS = """lot = "2026-114"
product = "Long-grain rice, simulated"

[[limit]]
of = "broken_volume_pct"
max = 10

[[limit]]
of = "length_mm_d50"
min = 6.5
max = 7.5
"""


def _sheet(rows: list[Row]) -> bytes:
    return csv_bytes(columns_of(rows), rows)


def potatoes() -> Files:
    yield "potatoes.jpg", encode(produce.potatoes_photo(), ".jpg")


def problems() -> Files:
    for name, picture in produce.problem_photos().items():
        yield f"problems/{name}.jpg", encode(picture, ".jpg")


def rice() -> Files:
    yield from ((f"rice/{name}", photo) for name, photo in trays.rice_lot(2))
    yield "rice.toml", _RICE_LIMITS.encode()


def eggs() -> Files:
    """Photos of eggs on a belt of rods, and a click on each egg in the first three."""
    clicks: list[Row] = []
    for number in range(1, 6):
        belt = CrowdSettings(14, number, 20, (640, 360), 360, 27, px_per_frame=30, pattern="rods")
        crowd, name = Crowd(belt), f"eggs/{number}.jpg"
        yield name, encode(crowd.frame(7), ".jpg")
        if number <= 3:
            places = (item.centroid for item in crowd.items(7).values())
            clicks += [{"image": name, "x_px": round(x), "y_px": round(y)} for x, y in places]
    yield "clicks.csv", _sheet(clicks)


def radishes() -> Files:
    """Forty weighed radishes to train on, and eight others."""
    rows: list[Row] = []
    for number in range(1, 49):
        rng, name = np.random.default_rng(number), f"{'radishes' if number <= 40 else 'new-radishes'}/{number:03}.jpg"
        radish = Radish.random(rng)
        picture, _ = render([Placed(radish, 240, 135, rng.uniform(-20, 20))], rng, (480, 270), 0.8, dust=0)
        yield name, encode(picture, ".jpg")
        rows.append({"image": name, "item": f"r{number:03}", "mass_g": round(radish.mass_g, 1)})
    yield "weights.csv", _sheet(rows[:40])
    yield "new-weights.csv", _sheet(rows[40:])


def tofu_skins() -> Files:
    """Thirty surfaces with the scores of three judges, and three others."""
    rng, scores = np.random.default_rng(0), np.linspace(3, 10, 30)
    rows: list[Row] = []
    for number, marks in enumerate(sheets.judged(scores, np.array([0.3, 0, -0.3]), rng).tolist(), 1):
        yield f"skins/{number:02}.jpg", encode(sheets.sheet(scores[number - 1], rng, (200, 150)), ".jpg")
        rows.append({"image": f"skins/{number:02}.jpg", **dict(zip(("Ann", "Bo", "Cy"), marks, strict=True))})
    yield "panel.csv", _sheet(rows)
    for number, score in enumerate((4, 7, 9.3), 1):
        yield f"new-skins/{number}.jpg", encode(sheets.sheet(score, rng, (200, 150)), ".jpg")


def apples() -> Files:
    """Photos of apples with rot, and strokes over an eighth of the first two."""
    for number in (1, 2, 3, 4):
        picture, parts = produce.apples_photo(number)
        yield f"apples/{number}.jpg", encode(picture, ".jpg")
        if number <= 2:
            yield f"strokes/{number}.png", encode(parts * (np.arange(len(parts))[:, None] % 24 < 3), ".png")
    yield "strokes.csv", _sheet([{"image": f"apples/{n}.jpg", "parts": f"strokes/{n}.png"} for n in (1, 2)])


def slices() -> Files:
    yield from ((f"slices/{name}", photo) for name, photo in trays.storage_trial(3, (0, 2, 4)))


def video() -> Files:
    with TemporaryDirectory() as folder:
        yield "eggs.mp4", Crowd(VIDEO).write(Path(folder, "eggs.mp4")).read_bytes()


def drying_curves() -> Files:
    """Slabs of 6 mm that dry by Fick's law, with 2e-10 m²/s at 50 °C and an activation energy of 30 kJ/mol."""
    rng, odd = np.random.default_rng(0), np.arange(1, 400, 2)
    rows: list[Row] = []
    for run, air_c in enumerate((50, 50, 60, 60, 70, 70), 1):
        diffusivity = 2e-10 * np.exp(30_000 / 8.314 * (1 / 323.15 - 1 / (air_c + 273.15))) * rng.normal(1, 0.03)
        for minutes in (0, 15, 30, 60, 90, 120, 180, 240, 300, 420, 540, 720, 900):
            terms = np.exp(-((odd * np.pi / 0.006) ** 2) * diffusivity * 60 * minutes) / odd**2
            gross_g = 12.4 + 7 + 43 * terms.sum() / (1 / odd**2).sum() + rng.normal(0, 0.05)
            rows.append({"run": run, "air_c": air_c, "time_min": minutes, "gross_g": round(gross_g, 2), "dry_g": 7})
    yield "drying.csv", _sheet(rows)


FILES: tuple[Callable[[], Files], ...] = (
    potatoes, problems, rice, eggs, radishes, tofu_skins, apples, slices, video, drying_curves,
)  # fmt: skip
