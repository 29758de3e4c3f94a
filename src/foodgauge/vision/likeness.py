"""Find photos that are all but the same: saved again, resized, a little brighter or a little moved."""

from collections.abc import Sequence

import cv2
import numpy as np

from foodgauge.core.types import Array

_SIDE = 40
_ALIKE = 0.97
_MOST_QUERIES = 3000


def sketch_of(picture: Array) -> bytes:
    """A small copy's detail, with its contrast capped, so that a bold outline counts no more than the surface."""
    stride = max(1, min(picture.shape[:2]) // (6 * _SIDE))
    small = cv2.resize(picture[::stride, ::stride].astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.6)
    return bytes(np.rint(100 * np.tanh(detail / 0.5)).astype(np.int8).data)


def near_copies(sketches: Sequence[bytes], folds: Array) -> list[tuple[int, int]]:
    """Pairs in different folds whose sketches correlate closely. Of many photos, an even sample is looked up."""
    table = np.frombuffer(b"".join(sketches), np.int8).reshape(len(sketches), -1)
    queries = np.arange(len(table))[:: len(table) // _MOST_QUERIES + 1]
    asked, pairs = _unit(table[queries]), set[tuple[int, int]]()
    for first in range(0, len(table), 1000):
        rows, columns = np.nonzero(asked @ _unit(table[first : first + 1000]).T > _ALIKE)
        one, other = queries[rows], columns + first
        ends = np.sort(np.column_stack([one, other])[folds[one] != folds[other]], axis=1)[:1000]
        pairs.update(map(tuple, ends.tolist()))
    return sorted(pairs)


def _unit(sketches: Array) -> Array:
    values = sketches.astype(np.float32)
    return np.asarray(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-9))
