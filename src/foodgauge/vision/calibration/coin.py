"""Find the coin that gives the scale, by its rim."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from foodgauge.core.types import Array
from foodgauge.vision import masks
from foodgauge.vision.calibration.rims import likely_rims
from foodgauge.vision.colour import to_lab

_SEARCH_PX = (400, 800)
"""The long sides at which rims are sought. The first takes a quarter of the time, and finds most coins."""
_MOST_GUESSES = 20
_LEAST_SUPPORT, _FIRM = 0.65, 0.8
"""A rim needs the first share on an edge, and with the second it needs nothing else."""
_CLEAR_PX, _ROUND, _BLACK = 32, 0.86, 30
"""Any other needs this diameter, this ratio of its axes, and this grey level."""
_STRUCK = 0.024
"""A coin of brass has more relief than this. A biscuit or a pea of the same colour has less."""
_PROMISING = (0.25, 0.55)
"""A rim is fitted a second and a third time if these shares of it lie on an edge."""
_WEIGHTS = np.array([0.6, 1, 1], np.float32) ** 2
"""Of L*, a* and b* in an edge."""
_RAYS = 72
_DIRECTIONS = np.column_stack([f(np.arange(_RAYS) * 2 * np.pi / _RAYS) for f in (np.cos, np.sin)])
_PADDED = np.pad(np.arange(_RAYS), 1, "reflect")
_ALONG = np.linspace(-1, 1, 41, dtype=np.float32)
_NEAR_PEAK = np.abs(np.subtract.outer(np.arange(len(_ALONG)), np.arange(len(_ALONG)))) <= 4
_SLOPE = np.convolve(cv2.getGaussianKernel(9, 0).ravel(), [-0.5, 0, 0.5])
_FAINTEST = 0.4
"""The least slope of an edge, in 8-bit CIELAB from one point of a ray to the next."""


@dataclass(frozen=True)
class Circle:
    centre: tuple[float, float]
    axes: tuple[float, float]
    """The diameters of the ellipse that it appears as."""
    degrees: float
    support: float
    """The share of its rim that lies on an edge."""

    @property
    def diameter_px(self) -> float:
        """The greater diameter, which a tilt does not shorten."""
        return max(self.axes)

    def moved(self, right: float, down: float) -> "Circle":
        return replace(self, centre=(self.centre[0] + right, self.centre[1] + down))

    def outline(self, grown: float = 1.0) -> Array:
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        points = (_DIRECTIONS * self.axes * grown / 2) @ np.array([[cos, sin], [-sin, cos]]) + self.centre
        return np.asarray(points, np.float32)


def find_coin(picture: Array, pointed_at: bool = False) -> Circle | None:
    """The one small, round piece of metal in view. None where there is none, or there are several sizes.

    Where the picture is a region that the user has `pointed_at`, the disc may be of any colour and fill it.
    """
    short, factors = min(picture.shape[:2]), [max(1, round(max(picture.shape[:2]) / side)) for side in _SEARCH_PX]
    least, most = (0.05 * short, 0.5 * short) if pointed_at else (0.015 * short, 0.16 * short)
    circles = _circles(picture, _guesses(picture, factors[0], least, most), least, most)
    candidates = _likely_coins(picture, circles, pointed_at)
    if factors[1] < factors[0]:
        # A close look at a likely coin tells its rim from an inner ring. Without one, all the picture gets that look.
        windows = [masks.around(picture, coin.outline(), 2) for coin in candidates[:2]] or [(picture, np.zeros(2))]
        for window, corner in windows:
            guesses = [guess.moved(*corner.tolist()) for guess in _guesses(window, factors[1], least, most)]
            circles += _circles(picture, guesses, least, most)
        candidates = _likely_coins(picture, circles, pointed_at)
    rivals = [c for c in candidates[1:] if abs(c.diameter_px / candidates[0].diameter_px - 1) > 0.04]
    if not candidates or (rivals and rivals[0].support > candidates[0].support - 0.05):
        return None
    return candidates[0]


def _likely_coins(picture: Array, circles: list[Circle], pointed_at: bool) -> list[Circle]:
    """The best first."""
    circles = _distinct([circle for circle in circles if circle.support > _LEAST_SUPPORT])
    # An inner ring of the coin, or the hollow of an apple's stalk, lies within a slightly larger rim.
    circles = [c for c in circles if not any(_encloses(other, c) for other in circles)]
    circles = [circle for circle in circles if pointed_at or _is_convincing(picture, circle)]
    tints = {circle: tint_along(picture, circle, (0.3, 0.55, 0.8)) for circle in circles}
    silver = [circle for circle in circles if abs(tints[circle]) < (17 if tints[circle].imag > 0 else 22)]
    yellowish = [c for c in circles if abs(tints[c]) < 50 and tints[c].imag > abs(tints[c].real)]
    brass = [c for c in yellowish if c.support > 0.85 and c.diameter_px < 0.16 * min(picture.shape[:2])]
    brass = [c for c in brass if relief(picture, c.centre, c.diameter_px) > _STRUCK]
    return sorted(circles if pointed_at else silver or brass, key=lambda circle: -circle.support)


def _is_convincing(picture: Array, circle: Circle) -> bool:
    """A rim with gaps may be that of a hole, a shadow or a knob, unless it is large, round and not black."""
    if circle.support > _FIRM:
        return True
    is_clear = min(circle.axes) > _ROUND * circle.diameter_px and circle.diameter_px > _CLEAR_PX
    return is_clear and bool(np.median(_face(picture, circle.centre, circle.diameter_px)) > _BLACK)


def _face(picture: Array, centre: tuple[float, float], diameter_px: float) -> Array:
    """A square that lies well within a disc."""
    return cv2.getRectSubPix(picture, (math.ceil(0.66 * diameter_px),) * 2, centre)


def relief(picture: Array, centre: tuple[float, float], diameter_px: float) -> float:
    """How much fine light and shade the face of a disc has, as a share of its brightness."""
    face = _face(picture, centre, diameter_px)
    grey = cv2.resize(face, (24, 24), interpolation=cv2.INTER_AREA).mean(axis=2, dtype=np.float32)
    return float(np.median(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5))) / (grey.mean() + 1))


def _guesses(picture: Array, factor: int, least: float, most: float) -> list[Circle]:
    """What a Hough transform proposes in a copy that is `factor` times smaller, for radii from `least` to `most`."""
    rims = likely_rims(masks.shrunk(picture, factor), max(4, least / factor), most / factor, _MOST_GUESSES) * factor
    return [Circle((x + (factor - 1) / 2, y + (factor - 1) / 2), (2 * r, 2 * r), 0, 0) for x, y, r in rims.tolist()]


def _circles(picture: Array, guesses: list[Circle], least: float, most: float) -> list[Circle]:
    """The guesses, fitted to their edges as ellipses."""
    circles = _fitted(picture, guesses)
    for support in _PROMISING:
        circles = _fitted(picture, [circle for circle in circles if circle.support > support])
    return [circle for circle in circles if least <= circle.diameter_px / 2 <= most]


def _distinct(circles: list[Circle]) -> list[Circle]:
    """Of the fits to one rim, the best. One that takes in some shadow is less round."""
    distinct: list[Circle] = []
    for circle in sorted(circles, key=lambda circle: -circle.support - 4 * min(circle.axes) / max(circle.axes)):
        if not any(_is_same(circle, other) for other in distinct):
            distinct.append(circle)
    return distinct


def _fitted(picture: Array, guesses: list[Circle]) -> list[Circle]:
    """For each guess that has one, the ellipse through the strongest change of colour on each ray across its rim."""
    if not guesses:
        return []
    radii = np.array([guess.diameter_px / 2 for guess in guesses])
    reaches = np.maximum(3.0, np.where(radii < 0.2 * min(picture.shape[:2]), 0.15, 0.05) * radii)
    # The axes are x and y, the guesses, and their rays.
    rims = np.array([guess.outline() for guess in guesses]).transpose(2, 0, 1).copy()
    outward = rims - np.array([guess.centre for guess in guesses]).T[..., None]
    outward = (outward * reaches[:, None] / np.hypot(*outward)).astype(np.float32)
    size = np.reshape(picture.shape[1::-1], (2, 1, 1))
    in_view = ((rims >= np.abs(outward)) & (rims + np.abs(outward) + 1 <= size)).all(axis=0)

    # Each guess has a spare ray at either end, so that the blur does not mix it with the next.
    x, y = (rims[..., None] + outward[..., None] * _ALONG)[:, :, _PADDED].reshape(2, -1, len(_ALONG))
    rays = cv2.cvtColor(cv2.remap(picture, x, y, cv2.INTER_LINEAR), cv2.COLOR_RGB2LAB)
    slopes = cv2.sepFilter2D(rays, cv2.CV_32F, _SLOPE, cv2.getGaussianKernel(3, 0))
    squares = cv2.transform(slopes * slopes, _WEIGHTS[None]).reshape(len(guesses), -1, len(_ALONG))[:, 1:-1]
    peaks = squares.argmax(axis=2)
    weights = squares * _NEAR_PEAK[peaks]
    points = (rims + outward * (weights @ _ALONG) / (weights.sum(axis=2) + np.float32(1e-9))).transpose(1, 2, 0)
    is_edge = np.take_along_axis(squares, peaks[..., None], 2)[..., 0] > _FAINTEST**2
    circles = (
        _ellipse(points[index, seen], is_edge[index, seen], radii[index], reaches[index])
        for index, seen in enumerate(in_view)
        if np.count_nonzero(seen) >= 0.4 * _RAYS
    )
    return list(filter(None, circles))


def _ellipse(points: Array, is_edge: Array, radius: float, reach: float) -> Circle | None:
    """Points that lie off it are left out, ever more strictly. They were sought within `reach` of a guess's rim."""
    on_rim = is_edge
    for tolerance in (0.1, 0.05, 0.03):
        if np.count_nonzero(on_rim) < 12:
            return None
        centre, axes, degrees = cv2.fitEllipseDirect(points[on_rim])
        if not 0.8 * max(axes) < min(axes) < 3 * radius:
            return None
        misses = np.abs(masks.ellipse_radii(points, centre, axes, degrees) - 1)
        on_rim = is_edge & (misses < max(tolerance * reach / (0.15 * radius), 0.8 / radius))
    return Circle((centre[0], centre[1]), (axes[0], axes[1]), degrees, np.count_nonzero(on_rim) / len(on_rim))


def _is_same(first: Circle, second: Circle) -> bool:
    """Whether they are one rim. So are two that share a part, as where one runs out along the coin's shadow."""
    apart = math.dist(first.centre, second.centre) + abs(first.diameter_px - second.diameter_px) / 2
    misses = np.abs(masks.ellipse_radii(first.outline(), second.centre, second.axes, second.degrees) - 1)
    return apart < 0.06 * first.diameter_px or bool(np.mean(misses < 0.03) > 0.25)


def _encloses(outer: Circle, inner: Circle) -> bool:
    return outer.diameter_px > inner.diameter_px and masks.contains(outer.outline(), inner.centre)


def tint_along(picture: Array, circle: Circle, shares: tuple[float, ...]) -> complex:
    """The median a* + i b* on rings at some shares of a circle's radius. Its modulus is the chroma."""
    points = np.concatenate([circle.outline(share) for share in shares]).astype(int)
    x, y = np.clip(points, 0, np.array(picture.shape[1::-1]) - 1).T
    lab = to_lab(picture[y, x])
    return complex(masks.quantile(lab[:, 1], 0.5), masks.quantile(lab[:, 2], 0.5))
