"""Scenes whose truth follows from geometry. They share no code with the product."""

import csv
import math

import cv2
import numpy as np
from PIL import Image

ORANGE, WHITE, MAT = (230, 130, 30), (240, 240, 240), (35, 38, 40)
CARD_SRGB = [
    (115, 82, 68), (194, 150, 130), (98, 122, 157), (87, 108, 67), (133, 128, 177), (103, 189, 170),
    (214, 126, 44), (80, 91, 166), (193, 90, 99), (94, 60, 108), (157, 188, 64), (224, 163, 46),
    (56, 61, 150), (70, 148, 73), (175, 54, 60), (231, 199, 31), (187, 86, 149), (8, 133, 161),
    (243, 243, 242), (200, 200, 200), (160, 160, 160), (122, 122, 121), (85, 85, 85), (52, 52, 52),
]  # fmt: skip
"""The maker's sRGB values of a ColorChecker."""


def ground(colour=MAT, size=(800, 600)):
    return np.full((size[1], size[0], 3), colour, np.uint8)


def cover(shape, centre, axes, degrees=0.0):
    """The share of each pixel that an ellipse of these full axes covers."""
    y, x = np.mgrid[: shape[0], : shape[1]].astype(np.float32)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    u = ((x - centre[0]) * cos + (y - centre[1]) * sin) / (axes[0] / 2)
    v = ((y - centre[1]) * cos - (x - centre[0]) * sin) / (axes[1] / 2)
    radius = np.hypot(u, v) + 1e-9
    slope = np.hypot(u / (axes[0] / 2), v / (axes[1] / 2)) / radius + 1e-9
    return np.clip(0.5 + (1 - radius) / slope, 0, 1)


def paint(picture, share, colour):
    picture[:] = np.rint(picture + share[..., None] * (np.array(colour, np.float32) - picture))
    return picture


def ellipse(picture, centre, axes, degrees=0.0, colour=ORANGE):
    reach = int(max(axes) / 2) + 3
    left, top = max(int(centre[0]) - reach, 0), max(int(centre[1]) - reach, 0)
    window = picture[top : int(centre[1]) + reach, left : int(centre[0]) + reach]
    paint(window, cover(window.shape, (centre[0] - left, centre[1] - top), axes, degrees), colour)
    return picture


def disc(picture, centre, radius, colour=ORANGE):
    return ellipse(picture, centre, (2 * radius, 2 * radius), colour=colour)


def noisy(picture, sd=3.0, seed=0, gradient=0.0):
    light = 1 + gradient * np.linspace(-1, 1, picture.shape[1])[:, None]
    return np.clip(picture * light + np.random.default_rng(seed).normal(0, sd, picture.shape), 0, 255).astype(np.uint8)


def tray(radii, across=3, jitter=0, seed=0):
    """Discs in reading order, 200 px apart."""
    rng = np.random.default_rng(seed)
    picture = ground(size=(200 * across, 200 * math.ceil(len(radii) / across)))
    for index, radius in enumerate(radii):
        spot = np.array([index % across, index // across]) * 200 + 100 + rng.uniform(-jitter, jitter, 2)
        disc(picture, spot, radius)
    return picture


def colour_card(side=44, gap=8):
    card = np.full((4 * (side + gap) + 3 * gap, 6 * (side + gap) + 3 * gap, 3), 20, np.uint8)
    for index, colour in enumerate(CARD_SRGB):
        top, left = 2 * gap + index // 6 * (side + gap), 2 * gap + index % 6 * (side + gap)
        card[top : top + side, left : left + side] = colour
    return card


def with_marker(picture, left, top, side):
    cells = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), 0, side)
    margin = side // 5
    picture[top - margin : top + side + margin, left - margin : left + side + margin] = 235
    picture[top : top + side, left : left + side] = np.where(cells[..., None], 235, 20)
    return picture


def save(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, **options)
    return path


def write_sheet(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def ellipsoid_g(length_px, width_px):
    return math.pi / 6 * length_px * width_px**2 / 5000


def one_ellipse(length, width, degrees=20.0, seed=0):
    return noisy(ellipse(ground(size=(400, 300)), (200, 150), (length, width), degrees), 2, seed)


def weighed_set(folder, count, seed):
    """Photos of ellipsoids, and a sheet of their masses with 2% of noise."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        length = rng.uniform(90, 150)
        width = length * rng.uniform(0.4, 0.8)
        save(folder / "photos" / f"p{number}.png", one_ellipse(length, width, rng.uniform(0, 180), seed * 999 + number))
        mass = ellipsoid_g(length, width) * rng.normal(1, 0.02)
        rows.append([f"photos/p{number}.png", f"i{number}", "AB"[number % 2], round(mass, 2)])
    return write_sheet(folder / "sheet.csv", ["image", "item", "lot", "mass_g"], rows)
