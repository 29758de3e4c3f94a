"""A video of a run, with what was found and counted drawn on it, so that a person can check the count."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from foodgauge.core.errors import InputError
from foodgauge.core.item import Item
from foodgauge.core.types import Array, Row
from foodgauge.files.outputs import writing_video
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.inspection import PASS, UNMEASURED
from foodgauge.line.picture import with_lines
from foodgauge.line.settings import LineStation
from foodgauge.report.page import number
from foodgauge.vision.draw import label

_LEAST_PX, _MOST_PX, _MOST_PENDING = 800, 1280, 10
_AHEAD, _OLD = (0, 220, 255), (170, 170, 170)
_COUNTED, _UNMEASURED, _REJECT = (60, 255, 60), (255, 150, 0), (255, 40, 40)


@dataclass(frozen=True)
class Shown:
    """An item in one frame."""

    item: Item
    move: tuple[int, int]
    """To the right and down, since it was found."""
    track: int
    is_done: bool


class VideoOut:
    """A frame is drawn when the next comes, since the last must show what the end of the run has counted.

    A thread draws and encodes, a few frames behind the run.
    """

    def __init__(self, draft: Path, fps: float, station: LineStation, values: Sequence[str]) -> None:
        self._draft, self._fps, self._station, self._values = draft, fps, station, values
        self._writer: cv2.VideoWriter | None = None
        self._waiting: tuple[Array, int, BeltGeometry, Sequence[Shown]] | None = None
        self._thread, self._pending = ThreadPoolExecutor(1, "video"), deque[Future[None]]()
        self._rows, self._count, self._size = dict[int, Row](), 0, (0, 0)

    def add(self, picture: Array, frame: int, geometry: BeltGeometry, shown: Sequence[Shown]) -> None:
        """Call this before the items that cross in the frame are `counted`."""
        self._send(_MOST_PENDING)
        self._waiting = picture, frame, geometry, shown
        if self._station.count != "crossing":  # each photo numbers its items anew
            self._rows.clear()
        elif len(self._rows) > 2000:
            self._rows = dict(list(self._rows.items())[1000:])

    def counted(self, track: int, row: Row) -> None:
        self._rows[track], self._count = row, self._count + 1

    def close(self) -> None:
        try:
            self._send(0)
        finally:
            self._thread.shutdown()
            if self._writer:
                self._writer.release()

    def _send(self, most_pending: int) -> None:
        if self._waiting:
            rows = {one.track: self._rows[one.track] for one in self._waiting[-1] if one.track in self._rows}
            self._pending.append(self._thread.submit(self._write, *self._waiting, rows, self._count))
            self._waiting = None
        while len(self._pending) > most_pending:
            self._pending.popleft().result()

    def _write(
        self,
        picture: Array,
        frame: int,
        geometry: BeltGeometry,
        shown: Sequence[Shown],
        rows: dict[int, Row],
        count: int,
    ) -> None:
        writer = self._writer or self._open(picture)
        how = cv2.INTER_AREA if picture.shape[1] > 2 * self._size[0] else cv2.INTER_LINEAR
        canvas, zoom = cv2.resize(picture, self._size, interpolation=how), np.divide(self._size, picture.shape[1::-1])
        least_px = 40 if list(self._values) == ["length_px"] else 22  # A smaller item has room only for its id.
        with_lines(canvas, zoom, geometry, self._station)
        for one in shown:
            outline = np.rint((one.item.outline + one.move) * zoom).astype(np.int32)
            cv2.polylines(canvas, [outline], True, _colour(rows.get(one.track), one.is_done), 2)
        for one in shown:
            if row := rows.get(one.track):
                side_px = one.item.area_px**0.5 * zoom[0]
                lines = [str(row["id"]), *(caption(row, self._values) if side_px > least_px else ())]
                size = round(min(max(side_px / 140, 0.35), 0.7), 2)  # Rounded, so that its lettering is used again.
                label(canvas, lines, np.add(one.item.centroid, one.move) * zoom, size, is_backed=False)
        label(canvas, [f"Count {count:,}"], (0, 0), 1.0)
        label(canvas, [f"frame {frame}"], (0, self._size[1]), 0.5)
        writer.write(cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR))

    def _open(self, picture: Array) -> cv2.VideoWriter:
        """MPEG-4 Part 2 is the one codec for MP4 that OpenCV's wheels have on every system. It needs even sides."""
        long = max(picture.shape[:2])
        width, height = (
            2 * max(round(side * min(max(long, _LEAST_PX), _MOST_PX) / long / 2), 1) for side in picture.shape[1::-1]
        )
        self._size, codec = (width, height), cv2.VideoWriter.fourcc(*"mp4v")
        self._writer = cv2.VideoWriter(str(self._draft), cv2.CAP_FFMPEG, codec, round(self._fps, 2), self._size)
        if not self._writer.isOpened():
            raise InputError(f"Can't write a video in {self._draft.parent}. Please choose another place.")
        return self._writer


@contextmanager
def filming(path: Path, fps: float, station: LineStation, values: Sequence[str]) -> Iterator[VideoOut]:
    """`values` are the columns to show under each id."""
    with writing_video(path, "line") as draft:
        video = VideoOut(draft, fps, station, values)
        try:
            yield video
        finally:
            video.close()


def caption(row: Mapping[str, object], values: Sequence[str]) -> list[str]:
    """An item's class where it says something, and its values with their units.

    >>> caption({"class": "large", "mass_g": 61.234, "score": 4}, ["mass_g", "score"])
    ['large', '61.2 g', 'score 4.00']
    """
    if row["class"] == UNMEASURED:
        return str(row.get("flags") or UNMEASURED).split(";")[:1]
    lines = [] if row["class"] == PASS else [str(row["class"])]
    for name in values:
        stem, _, unit = name.rpartition("_")
        if isinstance(value := row.get(name), int | float):
            is_plain = stem and unit in ("g", "kg", "mm", "px")
            lines.append(f"{number(value, 2 if unit == 'px' else 3)} {unit}" if is_plain else f"{name} {number(value)}")
        elif value:
            lines.append(str(value))
    return lines


def _colour(row: Row | None, is_done: bool) -> tuple[int, int, int]:
    if row is None:
        return _OLD if is_done else _AHEAD
    if row["class"] == UNMEASURED:
        return _UNMEASURED
    return _REJECT if row["reject"] else _COUNTED
