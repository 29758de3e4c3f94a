"""Sheets of tofu skin that darken and blister as their score falls, and a panel that scores them."""

import cv2
import numpy as np

from foodgauge.core.types import Array

_PALE, _DARK = np.array([226, 204, 140]), np.array([140, 92, 44])


def sheet(score: float, rng: np.random.Generator, size_px: tuple[int, int] = (480, 360)) -> Array:
    """An RGB photo that the sheet fills. 10 is pale and smooth; 0 is dark and full of bubbles."""
    width, height = size_px
    fault = 1 - score / 10
    picture = np.empty((height, width, 3), np.float32)
    picture[:] = _PALE + (_DARK - _PALE) * (fault + rng.normal(0, 0.03))
    clouds = cv2.resize(rng.standard_normal((9, 12), np.float32), size_px, interpolation=cv2.INTER_CUBIC)
    picture *= 1 + np.float32(0.008 + 0.03 * fault) * clouds[..., None]
    bubbles = np.zeros((height, width), np.float32)
    count = rng.poisson((0.02 + fault) * width * height / 1200)
    for x, y, radius in rng.integers((0, 0, 3), (width, height, 9), (count, 3)).tolist():
        cv2.circle(bubbles, (x, y), radius, 0.1, cv2.FILLED)
        cv2.circle(bubbles, (x, y), radius, -0.25, 1)
    picture *= 1 + cv2.GaussianBlur(bubbles, (0, 0), 0.9)[..., None]
    return np.clip(picture + 2 * rng.standard_normal(picture.shape, np.float32) + 0.5, 0, 255).astype(np.uint8)


def judged(scores: Array, severities: Array, rng: np.random.Generator, scatter: float = 0.3) -> Array:
    """Samples by judges: the true score, less the judge's severity, with scatter, to a tenth and within 0 to 10."""
    marks = scores[:, None] - severities + rng.normal(0, scatter, (len(scores), len(severities)))
    return np.asarray(np.clip(marks, 0, 10).round(1))
