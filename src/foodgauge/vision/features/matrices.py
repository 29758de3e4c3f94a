"""The co-occurrence and run-length matrices of a masked picture, in one compiled pass."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numba
import numpy as np

from foodgauge.core.types import Array

_RIGHT = {0: 0, 45: -1, 90: 0, 135: 1}
"""The columns that a step down a row moves, for each direction in degrees. At 0, rows and columns are swapped."""
_THREADS_FROM_PX = 300_000


def matrices(
    grey: Array, mask: Array, count: int, directions: Sequence[int], distances: Sequence[int] = (1,)
) -> tuple[Array, Array]:
    """For an 8-bit picture cut into `count` equal levels, and only its pixels within `mask`:

    pairs[direction, distance, i, j], how often level j lies that many steps from level i, and
    runs[direction, i, n - 1], how often level i runs for exactly n pixels.

    >>> row = np.array([[0, 9, 200, 210, 255]], np.uint8)
    >>> pairs, runs = matrices(row, np.ones_like(row), 2, [0])
    >>> pairs[0, 0].tolist(), runs[0, :, :3].tolist()
    ([[1, 1], [0, 2]], [[0, 1, 0], [0, 0, 1]])
    """
    # Outside the mask and around the picture lies one more level, which ends every run and is then dropped.
    reach = max(distances)
    framed = np.empty((mask.shape[0] + 2 * reach, mask.shape[1] + 2 * reach), np.min_scalar_type(count))
    framed[:reach] = framed[-reach:] = framed[:, :reach] = framed[:, -reach:] = count
    _quantise(np.ascontiguousarray(grey), np.ascontiguousarray(mask), count, framed, reach)
    pairs = np.zeros((len(directions), len(distances), count + 1, count + 1), np.int64)
    runs = np.zeros((len(directions), count + 1, max(mask.shape) + 1), np.int32)

    def fill(indices: range) -> None:
        for index in indices:
            turned = framed if directions[index] else cv2.transpose(framed)  # whole rows at once are quicker
            _count(turned, _RIGHT[directions[index]], np.array(distances), pairs[index], runs[index])

    if mask.size > _THREADS_FROM_PX and cv2.getNumThreads() > 1:
        with ThreadPoolExecutor(1) as pool:
            other_half = pool.submit(fill, range(1, len(directions), 2))
            fill(range(0, len(directions), 2))
            other_half.result()
    else:
        fill(range(len(directions)))
    return pairs[..., :count, :count], runs[:, :count, 1:]


@numba.njit(cache=True, nogil=True)
def _quantise(grey: Array, mask: Array, count: int, framed: Array, reach: int) -> None:
    outside = np.uint16(count)
    for y in range(len(grey)):
        row, inside, target = grey[y], mask[y], framed[y + reach, reach:]
        for x in range(len(row)):
            level = np.uint16(np.uint16(row[x] * outside) >> 8)
            target[x] = level if inside[x] else outside


@numba.njit(cache=True, nogil=True)
def _count(framed: Array, right: int, distances: Array, pairs: Array, runs: Array) -> None:
    """Fill the matrices of one direction, at one increment a pixel.

    The end of a run is also a pair of unlike neighbours, so `ends[n, i, j]` counts both: the runs of n pixels
    of level i that level j ends. The like neighbours follow, since a run of n pixels holds n - 1 of them.
    """
    count, reach = len(runs), distances.max()
    height, width = framed.shape[0] - 2 * reach, framed.shape[1] - 2 * reach
    # Longer runs are rare, and are counted one by one. Plane 0 of `ends` takes the pixels whose run goes on.
    long = np.uint16(min(max(40_000 // count**2, 4), 32, runs.shape[1]))
    side, plane, one = np.uint32(count), np.uint32(count * count), np.uint16(1)
    ends, keys = np.zeros((long + 1) * plane, np.uint32), np.empty(width, np.uint32)
    idle = (np.arange(width) % min(plane, 16)).astype(np.uint32)  # in turns, so that no increment waits for the last
    these, onward = np.ones(width + 2, np.uint16), np.ones(width + 2, np.uint16)
    for y in range(reach, reach + height):
        row, ahead = framed[y, reach : reach + width], framed[y + 1, reach + right : reach + right + width]
        lengths, passed = these[1:-1], onward[1 + right : 1 + right + width]
        for x in range(width):
            longer = np.uint16(lengths[x] + one)
            passed[x] = longer if row[x] == ahead[x] else one
        highest = np.uint32(0)
        for x in range(width):
            key, other = np.uint32(min(lengths[x], long) * plane + row[x] * side + ahead[x]), idle[x]
            key = other if row[x] == ahead[x] else key
            keys[x], highest = key, max(highest, key)
        for x in range(width):
            ends[keys[x]] += 1
        if highest >= long * plane:
            for x in range(width):
                if keys[x] >= long * plane:
                    runs[row[x], lengths[x]] += 1
        these, onward = onward, these

    for index, distance in enumerate(distances):
        if distance > 1:
            for y in range(reach, reach + height):
                for x in range(reach, reach + width):
                    pairs[index, framed[y, x], framed[y + distance, x + right * distance]] += 1
    table, neighbours = ends.reshape(long + 1, count, count), np.zeros((count, count), np.int64)
    for level in range(count):
        for length in range(1, long + 1):
            total = 0
            for j in range(count):
                neighbours[level, j] += table[length, level, j]
                total += table[length, level, j]
            if length < long:
                runs[level, length] = total
        for length in range(2, runs.shape[1]):
            neighbours[level, level] += (length - 1) * runs[level, length]
    for index, distance in enumerate(distances):
        if distance == 1:
            pairs[index] = neighbours
