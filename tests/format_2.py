"""How the small files of format 2 were made, from drawn scenes. Files that exist are never made again.

python tests/format_2.py
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import foodgauge
from backbones import network
from scenes import ORANGE, disc, ellipse, ellipsoid_g, ground, noisy, save, write_sheet

FOLDER = Path(__file__).parent / "stored" / "format-2"
GREY, BROWN = (190, 190, 190), (110, 70, 40)


def piece(length, width, seed=0, colour=ORANGE, spot=None):
    """An ellipse on a grey ground, with a brown spot at a place along it from -1 to 1."""
    picture = ellipse(ground(GREY, (200, 160)), (100, 80), (length, width), 0, colour)
    return noisy(picture if spot is None else disc(picture, (100 + 0.3 * length * spot, 80), 11, BROWN), 2, seed)


def rows_of(folder, pictures, *columns):
    names = [save(folder / f"{index}.png", picture).name for index, picture in enumerate(pictures)]
    return zip(names, *columns, strict=True)


def classes(folder, rng):
    """Grades by colour, with the light corrected by the background."""
    greens = rng.uniform(-8, 8, 30) + np.repeat([190, 140, 90], 10)
    pictures = [piece(*rng.uniform((110, 60), (150, 90)), colour=(210, green, 30)) for green in greens]
    rows = rows_of(folder, pictures, np.repeat(["unripe", "ripe", "overripe"], 10))
    return write_sheet(folder / "s.csv", ["image", "stage"], rows), "stage", {"features": "colour", "method": "ridge"}


def rows(folder, rng):
    """A model without photos knows its training rows."""
    table = [
        (length, width, round(ellipsoid_g(length, width), 2)) for length in (100, 120, 150) for width in (50, 65, 80)
    ]
    sheet = write_sheet(folder / "s.csv", ["length", "width", "mass"], [["mm", "mm", "g"], *table])
    return sheet, "mass", {"inputs": "length,width", "method": "power-law"}


def totals(folder, rng):
    lengths = rng.uniform(80, 130, (12, 1)) * rng.uniform(0.9, 1.1, (12, 3))
    pictures = [np.hstack([piece(length, 0.6 * length) for length in some]) for some in lengths]
    masses = ellipsoid_g(lengths, 0.6 * lengths).sum(axis=1) * rng.normal(1, 0.01, 12)
    return (
        write_sheet(folder / "s.csv", ["image", "mass_g"], rows_of(folder, pictures, masses)),
        "mass_g",
        {"total": True},
    )


def views(folder, rng):
    sizes = rng.uniform((110, 60, 40), (160, 100, 100), (20, 3))
    pictures = [piece(length, side) for length, *sides in sizes for side in sides]
    masses = (np.pi / 6 * sizes.prod(axis=1) / 5000).repeat(2)
    table = rows_of(folder, pictures, np.arange(40) // 2, ["top", "side"] * 20, masses)
    sheet = write_sheet(folder / "s.csv", ["image", "item", "view", "mass_g"], table)
    return sheet, "mass_g", {"views": "item", "inputs": "length_px,width_px", "method": "power-law"}


def frozen(folder, rng):
    """Only the network can tell where the spot is."""
    places = np.linspace(-1, 1, 30)
    table = rows_of(folder, [piece(140, 80, seed, spot=place) for seed, place in enumerate(places)], 10 + 5 * places)
    options = {"backbone": network(folder / "net.onnx"), "features": "shape"}
    return write_sheet(folder / "s.csv", ["image", "offset"], table), "offset", options


def sound(folder, rng):
    """The network is timm's tiny `test_efficientnet`, with random weights."""
    import timm
    import torch

    torch.manual_seed(0)
    torch.save(timm.create_model("test_efficientnet").state_dict(), folder / "weights.pth")
    pictures = [piece(140, 80, seed, rng.normal(ORANGE, 2), None if seed < 30 else 0.5) for seed in range(35)]
    sheet = write_sheet(folder / "s.csv", ["image", "state"], rows_of(folder, pictures, ["good"] * 30 + ["bad"] * 5))
    options = {"sound": "good", "backbone": "test_efficientnet", "weights": folder / "weights.pth", "size_px": 64}
    return sheet, "state", options


def trials(name, folder):
    """The inputs on which a model's answers are kept."""
    if name == "rows":
        table = [["cm", "cm", "g"], [12, 6.5, 53.09], [13, 7, ""]]
        return write_sheet(folder / "t.csv", ["length", "width", "mass"], table)
    if name == "views":
        table = rows_of(folder, [piece(140, 80, 77), piece(140, 60, 78)], "aa", ["top", "side"])
        return write_sheet(folder / "t.csv", ["image", "item", "view"], table)
    return {
        "classes": [piece(130, 70, 77, (210, green, 30)) for green in (190, 140, 90)],
        "totals": [piece(90, 54, 77), piece(120, 72, 78)],
        "frozen": [piece(140, 80, 77, spot=spot) for spot in (-0.6, 0.4)],
        "sound": [piece(140, 80, 77, spot=spot) for spot in (None, -0.5)],
    }[name]


if __name__ == "__main__":
    for recipe in (classes, rows, totals, views, frozen, sound):
        if not (path := FOLDER / f"{recipe.__name__}.onnx").exists():
            with tempfile.TemporaryDirectory() as name:
                sheet, target, options = recipe(Path(name), np.random.default_rng(0))
                model = foodgauge.train(sheet, target, **options).model
                answers = model.predict(trials(recipe.__name__, Path(name)))[list(model.card.output_columns)]
            path.write_bytes(model.file.data)
            path.with_suffix(".json").write_text(json.dumps(answers.to_dict("list")) + "\n")
