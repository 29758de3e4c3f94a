"""Input past each stated limit is refused, under a cap on memory and on processor time."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from scenes import write_sheet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory by Linux's means")

CAPPED = """
import os, resource
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # each core's threads take room
resource.setrlimit(resource.RLIMIT_DATA, (600 * 10**6,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from foodgauge.cli import main
main()
"""


def capped(folder, command):
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *command.split()], cwd=folder, capture_output=True, text=True
    )
    return result.returncode, result.stderr


def hollow(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def claiming(width, height):
    """A PNG whose header alone is large."""

    def write(path):
        Image.new("RGB", (4, 4)).save(small := io.BytesIO(), "PNG")
        data = small.getvalue()
        header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
        path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])

    return write


def sheet(header, rows):
    return lambda path: write_sheet(path, header, rows)


PAST = {
    "pixels": ("a.png", claiming(12_000, 11_000), "measure a.png", "130 megapixels"),
    "side": ("a.png", claiming(32_001, 9), "measure a.png", "32,000 pixels a side"),
    "bytes": ("s.csv", hollow(10**8 + 1), "measure s.csv", "100 MB"),
    "rows": ("s.csv", lambda path: path.write_text("image\n" * 1_048_577), "measure s.csv", "1,048,576 rows"),
    "cells": ("s.csv", lambda path: path.write_text(("a," * 999 + "a\n") * 20_100), "measure s.csv", "20 million"),
    "model": ("m.onnx", hollow(10**9 + 1), "predict m.onnx m.onnx", "over 1 GB"),
    "classes": (
        "s.csv",
        sheet(["x", "kind"], [[n, f"k{n % 51}"] for n in range(510)]),
        "train s.csv --target kind --inputs x -o m.onnx",
        "50",
    ),
    "judges": (
        "s.csv",
        sheet(["image", "judge", "score"], [[f"{n % 9}.png", f"j{n // 2}", 5] for n in range(1002)]),
        "train s.csv --target score --judges judge -o m.onnx",
        "500",
    ),
    "curves": (
        "s.csv",
        sheet(["run", "time", "mr"], [[n // 5, n % 5, 0.6 ** (n % 5)] for n in range(1005)]),
        "kinetics s.csv --ratio mr --group run",
        "the limit is 200",
    ),
}


@pytest.mark.parametrize("limit", PAST)
def test_input_past_a_limit_is_refused_by_name(tmp_path, limit):
    name, write, command, words = PAST[limit]
    write(tmp_path / name)
    status, err = capped(tmp_path, command)
    assert (status, err.count("\n"), words in err) == (2, 1, True), err


@pytest.mark.parametrize("name", ["a.jpg", "a.bmp"])
def test_a_lack_of_memory_is_named_and_not_blamed_on_the_photo(tmp_path, name):
    photo = np.zeros((9000, 9000, 3), np.uint8)
    photo[1000:8000, 1000:8000] = 200
    Image.fromarray(photo).save(tmp_path / name)
    status, err = capped(tmp_path, f"measure {name} --features all --recipe yuba -o t.csv")
    assert (status, err.count("\n"), "not enough memory" in err) == (1, 1, True), err
    assert [path.name for path in tmp_path.iterdir()] == [name]
    (tmp_path / name).unlink()
