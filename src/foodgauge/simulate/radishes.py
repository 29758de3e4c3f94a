"""White radishes of known mass on a dark belt, seen from above."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from foodgauge.core.types import Array

_ALONG = np.linspace(0, 1, 200)


@dataclass(frozen=True)
class Radish:
    """A bent, tapering root. Its depth and density vary, and the camera sees neither."""

    length_mm: float
    width_mm: float
    taper: float = 0.4
    bend: float = 0.0
    """The turn of its axis from end to end, in radians."""
    depth_to_width: float = 1.0
    density_g_ml: float = 0.95

    @classmethod
    def random(cls, rng: np.random.Generator, size: float = 1.0) -> "Radish":
        length = size * rng.uniform(170, 330)
        return cls(
            length_mm=length,
            width_mm=length * rng.uniform(0.2, 0.33),
            taper=rng.uniform(0.15, 0.6),
            bend=rng.normal(0, 0.3),
            depth_to_width=rng.normal(0.96, 0.025),
            density_g_ml=rng.normal(0.95, 0.012),
        )

    @property
    def radii_mm(self) -> Array:
        profile = (1 - np.abs(2 * _ALONG - 1) ** 3.2) ** 0.55 * (1 - self.taper * _ALONG**2)
        return np.asarray(profile / profile.max() * self.width_mm / 2)

    def lines_mm(self, degrees: float) -> tuple[Array, Array]:
        """Its axis and its rim around its middle, as complex numbers."""
        heading = np.exp(1j * (np.radians(degrees) + self.bend * (_ALONG - 0.5)))
        axis = np.cumsum(heading) * self.length_mm / (len(_ALONG) - 1)
        axis -= axis.mean()
        side = 1j * heading * self.radii_mm
        return axis, np.concatenate([axis + side, (axis - side)[::-1]])

    @property
    def mass_g(self) -> float:
        volume_mm3 = np.trapezoid(np.pi * self.radii_mm**2 * self.depth_to_width, _ALONG * self.length_mm)
        return float(volume_mm3 / 1000 * self.density_g_ml)


@dataclass(frozen=True)
class Placed:
    radish: Radish
    x_px: float
    y_px: float
    degrees: float


def render(
    placed: Sequence[Placed],
    rng: np.random.Generator,
    size_px: tuple[int, int] = (1440, 1068),
    mm_per_px: float = 0.35,
    dust: int = 300,
    noise: float = 3.0,
) -> tuple[Array, Array]:
    """An RGB photo with uneven light, shadows, dust and sensor noise, and the true mask of the radishes."""
    width, height = size_px
    picture = np.empty((height, width, 3), np.float32)
    picture[:] = (46, 58, 56)
    for x, y, radius, grey in rng.uniform((0, 0, 1, 90), (width, height, 3.5, 200), (dust, 4)).tolist():
        cv2.circle(picture, (int(x), int(y)), int(radius), (grey, grey, 0.9 * grey), cv2.FILLED)
    truth = np.zeros((height, width), np.uint8)
    for place in placed:
        paint(picture, truth, place, mm_per_px, rng)
    x, y = np.meshgrid(np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height, dtype=np.float32))
    picture *= (1 + np.float32(rng.uniform(-0.08, 0.08)) * x - 0.07 * (x**2 + y**2))[..., None]
    picture = cv2.GaussianBlur(picture, (0, 0), 0.7) + noise * rng.standard_normal(picture.shape, np.float32)
    return np.clip(picture + 0.5, 0, 255).astype(np.uint8), truth


def paint(picture: Array, truth: Array, place: Placed, mm_per_px: float, rng: np.random.Generator) -> None:
    """Draw one radish and its shadow on a picture of floats, and mark it in `truth`."""
    radish = place.radish
    axis, rim = (line / mm_per_px + complex(place.x_px, place.y_px) for line in radish.lines_mm(place.degrees))
    points = np.column_stack([rim.real, rim.imag])

    radius = radish.width_mm / mm_per_px / 2
    left, top = np.maximum(points.min(axis=0) - radius, 0).astype(int)
    right, bottom = np.maximum(points.max(axis=0) + radius, 0).astype(int)
    window = picture[top:bottom, left:right]
    if not window.size:
        return
    rows, columns = window.shape[:2]
    fine = np.zeros((4 * rows, 4 * columns), np.uint8)
    cv2.fillPoly(fine, [np.rint((points - (left, top) + 0.5) * 4 - 0.5).astype(np.int32)], 255)
    cover = cv2.resize(fine, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    mask = (cover > 0.5).astype(np.uint8) * 255
    truth[top:bottom, left:right] |= mask

    shadow = cv2.blur(np.roll(cover, (int(0.2 * radius),) * 2, (0, 1)), (int(0.4 * radius) + 1,) * 2)
    window *= 1 - 0.45 * shadow[..., None]
    inward = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5) / radius, 1)
    y, x = np.mgrid[top : top + rows, left : left + columns]
    along = ((x + 1j * y - axis[0]) / (axis[-1] - axis[0])).real
    green = np.clip(1 - along / rng.uniform(0.2, 0.4), 0, 1)[..., None]
    rings = 1 - 0.035 * np.sin(along * rng.uniform(50, 80)) ** 16
    skin = (green * (140, 178, 84) + (1 - green) * (226, 222, 204)) * (rings * (0.74 + 0.26 * inward**0.5))[..., None]
    window += cover[..., None] * (skin - window)
