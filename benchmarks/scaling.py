"""Whole commands, and how their time and memory grow. `speed.py` runs these. The scenes are simulated."""

import contextlib
import math
import socket
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from timing import race, tray, watched

import foodgauge
from foodgauge.batch.options import BatchOptions
from foodgauge.files.photos import encode
from foodgauge.simulate.photos import radish_photo
from foodgauge.simulate.radishes import Placed, Radish, render

MODEL = Path(__file__).parents[1] / "examples" / "simulated-radish.onnx"

DECODE = """
import os, pathlib, sys, cv2
from concurrent.futures import ThreadPoolExecutor
cv2.setNumThreads(1)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    assert all(pool.map(lambda path: cv2.imread(path).size, pathlib.Path(sys.argv[1]).glob("*.jpg")))
"""


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def at_most(work, ratio, bound, detail):
    print(f"{work}: {ratio:.2f}x, bound {bound:.3g}x: {'holds' if ratio <= bound else 'MISSED'}. {detail}")


@contextlib.contextmanager
def trays(count):
    """A folder in which twenty different photos repeat."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(count):
            if number < 20:
                (folder / f"{number}.jpg").write_bytes(encode(tray(number)[0], ".jpg"))
            else:
                (folder / f"{number}.jpg").hardlink_to(folder / f"{number % 20}.jpg")
        yield folder


def folder():
    with trays(1000) as photos:
        ours = partial(python, "-m", "foodgauge", "measure", photos, "--features", "shape", "-o", photos / "t.csv")
        times = np.array(race(ours, partial(python, "-c", DECODE, photos), 3)) / 1000
        assert len(pd.read_csv(photos / "t.csv")) == 12_000
    at_most(
        "1,000 JPEGs to a table", times[0] / times[1], 2, "{:.1f} s; OpenCV decodes them in {:.1f} s.".format(*times)
    )


def large():
    """One scene at each size. Memory is the peak of a process, less that of one that measures a tiny photo."""
    script = """
import resource, statistics, sys, time, foodgauge
times = []
for _ in range(6):
    start = time.perf_counter()
    assert len(foodgauge.measure(sys.argv[1])) == 12
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""
    picture, results = tray()[0], {}
    with tempfile.TemporaryDirectory() as name:
        for megapixels in (0.1, 1.5, 6, 24, 96):
            zoom = math.sqrt(1e6 * megapixels / math.prod(picture.shape[:2]))
            resized = cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
            Path(name, "a.jpg").write_bytes(encode(resized, ".jpg"))
            # Through a shell, since a child's peak would start at this process's.
            command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", script, f"{name}/a.jpg"]
            results[megapixels] = np.array(subprocess.check_output(command).split(), float)
    base = results.pop(0.1) * (0, 1)
    detail = "; ".join(
        f"{size} MP {1000 * cost[0]:.0f} ms, {(cost - base)[1]:.0f} MB" for size, cost in results.items()
    )
    for what, ratio in zip(("time", "memory"), (results[24] - base) / (results[1.5] - base), strict=True):
        at_most(f"16 times the pixels, {what}", ratio, 16, detail * (what == "time"))


def start():
    with trays(1) as photos:
        ours = partial(python, "-m", "foodgauge", "predict", MODEL, photos / "0.jpg")
        times = race(ours, partial(python, "-c", "import cv2, pandas, onnxruntime"), 15)
    at_most("predict on one photo", times[0] / times[1], 1.5, "{:.0f} ms; the three imports {:.0f} ms.".format(*times))


def grid_photo(count):
    """Items of one size, on as much belt as they need."""
    rng, across = np.random.default_rng(0), math.ceil(math.sqrt(count))
    spots = [(50 + 100 * (index % across), 50 + 100 * (index // across)) for index in range(count)]
    placed = [Placed(Radish(rng.uniform(22, 28), rng.uniform(9, 12)), *spot, rng.uniform(0, 360)) for spot in spots]
    return render(placed, rng, (100 * across,) * 2, dust=count)[0]


def _grid(count):
    work = partial(foodgauge.measure, grid_photo(count), recipe=foodgauge.Recipe().changed(find={"min_area_px": 500}))
    assert len(work()) == count
    return work


def _calipers(folder, count):
    rng = np.random.default_rng(count)
    length, width = rng.uniform((90, 40), (150, 90), (count, 2)).T
    mass = length * width**2 / 2000 * rng.normal(1, 0.03, count)
    table = pd.DataFrame({"length_mm": length, "width_mm": width, "mass_g": mass, "lot": np.arange(count) // 10})
    table.round(2).to_csv(path := folder / f"calipers{count}.csv", index=False)
    return path


COPY = """
import sys, pandas
table = pandas.read_csv(sys.argv[1])
for name in ("predicted", "low", "high"):
    table[name] = (table["mass_g"] * 1.0123456).round(5)
table.assign(flags="", model_id="m0123456789ab").to_csv(sys.argv[2], index=False)
"""


def rows():
    """Whole commands. pandas reads the sheet, and writes a table with as many columns and digits as ours."""
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        foodgauge.train(_calipers(place, 100), "mass_g", place / "m.onnx", inputs="length_mm,width_mm")
        sheet = _calipers(place, 500_000)
        ours = partial(python, "-m", "foodgauge", "predict", place / "m.onnx", sheet, "-o", place / "ours.csv")
        times = np.array(race(ours, partial(python, "-c", COPY, sheet, place / "theirs.csv"), 3)) / 1000
        assert pd.read_csv(place / "ours.csv").shape == pd.read_csv(place / "theirs.csv").shape
    at_most("predict on 500,000 rows", times[0] / times[1], 1.5, "{:.1f} s; pandas takes {:.1f} s.".format(*times))


def _weighed(folder, count):
    rows = []
    for number in range(count):
        photo, row = radish_photo(number)
        (folder / f"{number}.jpg").write_bytes(photo)
        rows.append({"image": f"{number}.jpg", **row})
    pd.DataFrame(rows).to_csv(path := folder / f"photos{count}.csv", index=False)
    return path


def tenfold():
    def seconds(work):
        begin = time.perf_counter()
        work()
        return time.perf_counter() - begin

    with tempfile.TemporaryDirectory() as name:
        place, sizes = Path(name), {"target": "mass_g", "inputs": "length_mm,width_mm"}
        model = foodgauge.train(_calipers(place, 100), **sizes).model
        works = {
            "Items in a photo": (_grid, (30, 300, 3000), 5),
            "Rows to predict": (lambda n: partial(model.predict, _calipers(place, n)), (5000, 50_000, 500_000), 1),
            "Rows to train on": (
                lambda n: partial(foodgauge.train, _calipers(place, n), **sizes),
                (50, 500, 5000, 50_000),
                1,
            ),
            "Photos to train on": (
                lambda n: partial(foodgauge.train, _weighed(place, n), "mass_g"),
                (20, 200, 2000),
                1,
            ),
        }
        for work, (make, counts, rounds) in works.items():
            times = np.array([min(seconds(job) for _ in range(rounds)) for job in map(make, counts)])
            detail = "; ".join(f"{count:,} take {taken:.3g} s" for count, taken in zip(counts, times, strict=True))
            at_most(f"{work}, ten times", max(times[1:] / times[:-1]), 10, detail)


def batch(count=10_000):
    with trays(count) as photos:
        seconds, memory = watched("measure", photos, "-o", photos / "items.csv")
        rows = len(pd.read_csv(photos / "items.csv"))
    quarters = ", ".join(f"{max(part):.0f}" for part in np.array_split(memory, 4))
    print(f"measure on {count:,} photos ({rows:,} items): {seconds:.0f} s; peak MB by quarter: {quarters}.")


def cluster(count=3000, listed=200_000):
    """What each part spends on a photo, by which a job is sized. Two workers, on loopback."""
    import tracemalloc

    import psutil

    from foodgauge.batch.jobs import collect
    from foodgauge.labels.entries import SheetSpec

    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    dask, quiet = [sys.executable, "-m", "dask"], ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--host", address], ["worker", address, "--nworkers", "2", "--nthreads", "1"]]
    with trays(count) as photos, contextlib.ExitStack() as stack:
        parts = [
            stack.enter_context(psutil.Popen(dask + command + quiet, stderr=subprocess.DEVNULL)) for command in commands
        ]
        [stack.callback(part.kill) for part in parts]
        model, marks = foodgauge.load(MODEL), {}
        model.predict([photos / "0.jpg"] * 50, scheduler=address)
        parts += parts[1].children(recursive=True)
        [stack.callback(part.kill) for part in parts[2:]]

        def progress(stage, done, total):
            if done in (400, count):
                size = sum(path.stat().st_size for path in photos.glob("t.csv.unfinished/*"))
                marks[done] = [time.perf_counter(), *(sum(p.cpu_times()[:2]) for p in [psutil.Process(), *parts]), size]

        options = BatchOptions(scheduler=address, progress=progress)
        model.predict_table(photos, options).write(photos / "t.csv")
        wall, client, scheduler, *workers, journal = np.subtract(marks[count], marks[400]) / (count - 400)
        print(
            f"predict on a cluster, for each photo of 12 items: {1000 * wall:.1f} ms on two workers. Processor time:"
            f" workers {1000 * sum(workers):.1f} ms, client {1000 * client:.2f} ms,"
            f" scheduler {1000 * scheduler:.2f} ms."
            f" Disk: table {(photos / 't.csv').stat().st_size / count / 1000:.1f} kB, journal {journal / 1000:.1f} kB,"
            f" photo {(photos / '0.jpg').stat().st_size / 1000:.0f} kB. A worker holds"
            f" {max(part.memory_info().rss for part in parts[2:]) / 1e6:.0f} MB."
        )
    with tempfile.TemporaryDirectory() as name:
        for number in range(listed):
            Path(name, f"2026-09-14-line1-{number:07}.jpg").touch()
        tracemalloc.start()
        jobs = collect(name, SheetSpec()).jobs
        print(f"The client holds {tracemalloc.get_traced_memory()[0] / len(jobs):.0f} bytes for each photo's name.")
        tracemalloc.stop()


def limits(most_gb=4, most_s=600):
    """Input just within each stated limit, under a cap on memory and time. The tests try what lies beyond."""
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (most_gb * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (most_s,) * 2)

    with tempfile.TemporaryDirectory() as name:
        place, rng = Path(name), np.random.default_rng(0)

        def sheet(name, **columns):
            pd.DataFrame(columns).round(3).to_csv(place / name, index=False)
            return place / name

        model, out = place / "m.onnx", ("-o", place / "t.csv", "--overwrite")
        foodgauge.train(_calipers(place, 100), "mass_g", model, inputs="length_mm,width_mm")
        (place / "a.jpg").write_bytes(encode(cv2.resize(tray()[0], (13_200, 9840)), ".jpg"))
        wide = {"length_mm": 120, "width_mm": 60} | {f"c{n}": np.full(99_999, n) for n in range(198)}
        kinds, samples, steps = np.arange(500) % 50, np.arange(20_000) % 40, np.arange(10_000) % 50
        marks = {"image": [f"{n}.jpg" for n in samples], "judge": [f"j{n // 40}" for n in range(20_000)]}
        _weighed(place, 40)
        works = {
            "A photo of 130 megapixels": ["measure", place / "a.jpg", *out],
            "1,048,576 rows": ["predict", model, _calipers(place, 1_048_575), *out],
            "20 million cells": ["predict", model, sheet("wide.csv", **wide), *out],
            "50 classes": [
                *("train", sheet("kinds.csv", x=rng.normal(kinds, 0.2), kind=[f"k{n}x" for n in kinds])),
                *("--target", "kind", "--inputs", "x", "-o", place / "k.onnx"),
            ],
            "500 judges": [
                *("train", sheet("panel.csv", **marks, score=rng.normal(3 + samples / 10, 0.3))),
                *("--target", "score", "--judges", "judge", "-o", place / "p.onnx"),
            ],
            "200 drying runs": [
                "kinetics",
                sheet("runs.csv", run=np.arange(10_000) // 50, time=steps, mr=rng.normal(0.9**steps, 0.003)),
                *("--ratio", "mr", "--group", "run", *out),
            ],
        }
        for work, command in works.items():
            seconds, memory = watched(*command, preexec_fn=cap)
            print(f"{work}: {seconds:.0f} s, {max(memory):.0f} MB.")


BENCHMARKS = folder, rows, large, start, tenfold, batch, limits, cluster
