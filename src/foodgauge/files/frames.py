"""Frames of a video file by their numbers, which count from 0."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array

VIDEOS = (
    ".mp4",
    ".m4v",
    ".mov",
    ".avi",
    ".mkv",
    ".webm",
    ".wmv",
    ".mpg",
    ".mpeg",
    ".mts",
    ".m2ts",
    ".ts",
    ".3gp",
    ".flv",
)


def is_video(name: str | Path) -> bool:
    return str(name).lower().endswith(VIDEOS)


def frame_count(path: Path) -> int:
    """As the file states it, which may be a few too many."""
    with _capture(path) as capture:
        return int(capture.get(cv2.CAP_PROP_FRAME_COUNT))


def read_frames(path: Path, numbers: Collection[int]) -> Iterator[tuple[int, Array]]:
    """Those of the frames that exist, in order. Seeking can miss by a few frames, so all before them are decoded."""
    with _capture(path) as capture:
        for number in range(max(numbers, default=-1) + 1):
            if not capture.grab():
                return
            if number in numbers:
                yield number, cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)


def open_capture(source: str | int, backend: int = cv2.CAP_FFMPEG, options: Sequence[int] = ()) -> cv2.VideoCapture:
    """Without the messages of FFmpeg and OpenCV, which would print the address of a stream with its password."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2.VideoCapture(source, backend, list(options))


def open_video(path: Path) -> cv2.VideoCapture:
    if not (capture := open_capture(str(path.absolute()))).isOpened():
        raise InputError(f"{path} can't be read as a video. Save it as MP4.")
    return capture


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    capture = open_video(path)
    try:
        yield capture
    finally:
        capture.release()
