"""How far the items and the belt have moved between two frames."""

from dataclasses import dataclass

import numpy as np

from foodgauge.core.types import Array
from foodgauge.line.geometry import BeltGeometry

_CLOSE, _GOOD, _FAIR = 0.8, 0.6, 0.4
"""Shares of the boxes that agree with a shift: no better is sought; it is believed; it is if many boxes make it."""
_SHAKE = 0.08
"""Between two looks, a hand moves the picture by less than this share of its length."""
_TRIED, _MOST_NEAR = 5, 20
"""So many boxes propose shifts, and so many of those near the likely one are tried."""
_PROOFS = 3
"""The surface is believed after it has agreed with moving items so many times in a row, and five times as many
more for each time that it has been wrong."""


def overlaps(first: Array, second: Array) -> Array:
    """The area that each box of one list shares with each of another."""
    spans = np.minimum(first[:, None, 1::2], second[:, 1::2]) - np.maximum(first[:, None, ::2], second[:, ::2])
    return np.asarray(np.maximum(spans, 0).prod(axis=2))


def box_areas(boxes: Array) -> Array:
    return np.asarray((boxes[:, 1::2] - boxes[:, ::2]).prod(axis=1))


def as_box(shift: Array) -> Array:
    """What a shift along and across adds to a box."""
    return shift.repeat(2, axis=-1)


def middles(boxes: Array) -> Array:
    return np.asarray((boxes[..., ::2] + boxes[..., 1::2]) / 2)


def item_shift(before: Array, after: Array, geometry: BeltGeometry, travel: "Travel", leads: Array) -> Array | None:
    """The one shift, along the belt and across it, that lays the boxes of a frame on those of the next, or None.

    The likely shifts are tried first, and then those near them, as when the camera shakes. Failing those, any shift
    along the belt will do, so items may move further than their own length. `leads` are those of `Perspective`.
    """
    if not len(before) or not len(after):
        return None
    spans, likely = (geometry.spans(before), geometry.spans(after)), travel.likely
    fits: dict[tuple[float, float], tuple[float, Array]] = {}

    def best_with(shifts: Array) -> float:
        for along, across in shifts.tolist():
            fits[along, across] = _fit(before + as_box(along * leads), after, spans, along, across)
        return max((score for score, _ in fits.values()), default=0)

    if (best := best_with(np.array([(along, 0) for along in likely]))) < 0:
        return None
    expected = np.array([next(iter(likely), 0), 0])
    size = float(np.median(np.sqrt(box_areas(before))))
    reach = max(size, _SHAKE * geometry.length)
    if best < _CLOSE:
        firsts = np.repeat(np.argsort(-box_areas(before))[:_TRIED], len(after))
        shifts = _shifts(before, after, spans, np.column_stack([firsts, np.arange(len(firsts)) % len(after)]))
        gaps = np.hypot(*(shifts - expected).T)
        best = best_with(shifts[np.argsort(gaps)[: min(np.count_nonzero(gaps < reach), _MOST_NEAR)]])
        if best < _GOOD:
            best = best_with(shifts[(gaps >= reach) & (np.abs(shifts[:, 1]) < size / 2)])

    def is_believed(shift: tuple[float, float]) -> bool:
        """Of two items, the finder may have missed one in each frame. That is no sign that the belt has leapt."""
        (score, pairs), gap = fits[shift], np.hypot(*(shift - expected))
        is_lone = len(pairs) < 2 and travel.per_frame is not None and gap > max(reach, abs(expected[0]))
        least = _FAIR if len(pairs) > (2 if gap < reach else 5) else _GOOD
        return score >= max(best - 0.1, least) and not is_lone

    def surprise(shift: tuple[float, float]) -> float:
        """Like items at like distances fit at several shifts. A belt keeps its speed, and seldom runs backward."""
        is_backward = not likely and shift[0] < -2
        return float(np.hypot(*(shift - expected))) + (geometry.length if is_backward else 0)

    if not (believed := list(filter(is_believed, fits))):
        return None
    shifts = _shifts(before, after, spans, fits[min(believed, key=surprise)][1])
    return np.median(shifts, axis=0) if len(shifts) else None


def _fit(before: Array, after: Array, spans: tuple[Array, Array], along: float, across: float) -> tuple[float, Array]:
    """The share of the boxes that a shift lays on one another, and the pairs that it makes.

    Only the stretch of belt that both frames show can agree. Where that holds no box, the share is -1.
    """
    one, other = before + as_box(np.array([along, across])), after.copy()
    for boxes, span in zip((one, other), spans, strict=True):
        boxes[:, :2] = np.minimum(np.maximum(boxes[:, :2], span[:, :1] + max(along, 0)), span[:, 1:] + min(along, 0))
    shared, areas, others = overlaps(one, other), box_areas(one), box_areas(other)
    total = areas.sum() + others.sum()
    score = 2 * shared.max(axis=0).sum() / total if total else -1.0
    return float(score), np.argwhere(shared > 0.5 * (areas[:, None] + others - shared) + 1e-9)


def _shifts(before: Array, after: Array, spans: tuple[Array, Array], pairs: Array) -> Array:
    """For pairs of boxes, the mean move of the ends that the frame cuts in neither, and of the sides."""
    first, second = pairs.T
    inward = np.array([1, -1])
    is_seen = ((before[:, :2] - spans[0])[first] * inward > 0) & ((after[:, :2] - spans[1])[second] * inward > 0)
    moves, usable = after[second] - before[first], is_seen.any(axis=1)
    along = (moves[:, :2] * is_seen).sum(axis=1)[usable] / is_seen.sum(axis=1)[usable]
    return np.column_stack([along, moves[usable, 2:].mean(axis=1)])


class Perspective:
    """How much further than the others an item moves at each place, as under a tilted camera or round a bend.

    It is a linear function of the place, fitted by least squares to the last few thousand moves.
    """

    def __init__(self, geometry: BeltGeometry) -> None:
        self._size = np.array([geometry.length, geometry.width])
        self._products, self._moments, self._slopes = np.zeros((3, 3)), np.zeros((3, 2)), np.zeros((3, 2))

    def _terms(self, boxes: Array, along: float) -> Array:
        return np.asarray(along * np.column_stack([np.ones(len(boxes)), middles(boxes) / self._size - 0.5]))

    def leads(self, boxes: Array) -> Array:
        """What each box gains, along and across, for each pixel that the items move on the whole."""
        is_in_view = (np.abs(middles(boxes) / self._size - 0.5) < 0.6).all(axis=1, keepdims=True)
        return np.asarray(self._terms(boxes, 1) @ self._slopes * is_in_view)

    def learn(self, before: Array, after: Array, shift: Array) -> None:
        """A single item makes the shift itself, so it tells nothing."""
        if len(before) > 1:
            terms, kept = self._terms(before, shift[0]), 0.999 ** len(before)
            self._products = kept * self._products + terms.T @ terms
            self._moments = kept * self._moments + terms.T @ (middles(after - before) - shift)
            self._slopes = np.linalg.solve(self._products + np.eye(3) * (self._size[0] / 30) ** 2, self._moments)


@dataclass
class Travel:
    """The belt's own, in pixels of its surface. Items stand nearer to the lens, and so seem to move further.

    The surface is followed in every frame. Items confirm it, or stand in for it, in the frames where they are sought.
    """

    px: float = 0.0
    per_frame: float | None = None
    nearness: float = 1.0
    is_measured: bool = False
    by_surface: bool = False
    steps: int = 0
    """Frames since the last look at the items."""
    _surface: float | None = 0.0
    _looked_px: float = 0.0
    _proofs: int = 0
    _errors: int = 0
    _empty_speed: float = 0.0

    @property
    def _trusts_surface(self) -> bool:
        return self._proofs >= _PROOFS * (1 + 5 * min(self._errors, 10))

    def doubt_surface(self) -> None:
        self._proofs = 0

    def follow(self, surface: float | None, steps: int) -> None:
        self.steps += steps
        self._surface = None if surface is None or self._surface is None else self._surface + surface
        self.by_surface = self._surface is not None and self._trusts_surface
        if surface is not None and self.by_surface:
            self.px, self.per_frame = self.px + surface, surface / steps

    @property
    def likely(self) -> list[float]:
        """What the items may have moved since the last look."""
        shifts = self._surface, None if self.per_frame is None else self.per_frame * self.steps
        return [shift / self.nearness for shift in shifts[:: 1 if self._trusts_surface else -1] if shift is not None]

    def look(self, items: float | None, is_empty: bool) -> float:
        """Returns how far items have moved since the last look, whether or not any were seen."""
        surface = self._surface
        if surface is not None and items is not None and max(abs(items), abs(surface)) > 1.5 * self.steps:
            # Dirt on the lens looks like a surface that stands still. On a spotless belt, the noise and the blocks
            # of a compressed video look like one that stands or jumps.
            if abs(surface - items) >= 0.35 * abs(items) + min(2, 0.5 * abs(items) + 1):
                self._errors, self._proofs = self._errors + (self._proofs > 0), 0
            else:
                self._proofs += 1
                if abs(items) > 3 * self.steps:
                    self.nearness += 0.1 * (min(max(surface / items, 0.65), 1.1) - self.nearness)
        elif surface is not None and is_empty and abs(surface) > 1.5 * self.steps:
            # With no item in view, only a surface that really moves gives the same speed twice.
            is_steady = abs(surface / self.steps - self._empty_speed) < 0.2 * abs(self._empty_speed)
            self._proofs, self._empty_speed = self._proofs + is_steady, surface / self.steps
        self.by_surface = surface is not None and self._trusts_surface
        shift = surface if self.by_surface else None if items is None else items * self.nearness
        self.is_measured = shift is not None
        if shift is None:
            shift = (self.per_frame or 0) * self.steps
        elif not self.by_surface:
            self.per_frame = shift / self.steps
        self.px = self._looked_px = self._looked_px + shift
        self._surface, self.steps = 0.0, 0
        return shift / self.nearness if items is None else items
