"""The dryer, simulated. No figure here is from real food.

python benchmarks/drying.py [control] [camera] [stops] [faults] [safety] [long]
"""

import logging
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import tomlkit

import foodgauge
from foodgauge.drying.report import holding
from foodgauge.learn.ann import LMNetworkRegressor
from foodgauge.learn.elm import ELMRegressor
from foodgauge.simulate.dryer import Dryer

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "dryer.toml"


def dried(folder, name, show=lambda status: None, table=True, **changes):
    """The example, with some sections changed, or left out where they are None."""
    settings = tomlkit.parse(EXAMPLE.read_text(encoding="utf-8")).unwrap()
    for key, value in changes.items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    kept = {key: value for key, value in settings.items() if value is not None}
    (folder / "s.toml").write_text(tomlkit.dumps(kept), encoding="utf-8")
    summary = foodgauge.dry(folder / "s.toml", folder / f"{name}.sqlite", show=show)
    if table:
        foodgauge.export(summary.run, folder / f"{name}.csv")
    return summary


def control(folder):
    held, inside = [], []
    for seed in range(10):
        summary = dried(folder, seed, camera=None, simulation={"seed": seed})
        foodgauge.export(summary.run, folder / "t.csv", table="readings")
        readings, samples = (
            pd.read_csv(folder / "t.csv"),
            pd.read_csv(folder / f"{seed}.csv")[:-3].dropna(subset="time_left_min"),
        )
        reached, overshoot, _ = holding({name: column.to_numpy() for name, column in readings.items()})
        settled = readings[readings["time_min"] >= 4]
        held.append(
            (summary.moisture_db, reached, overshoot, (settled["temperature_c"] - settled["set_c"]).abs().max())
        )
        left = summary.time_min - 1 - samples["time_min"]
        inside += left.between(samples["time_left_min_low"], samples["time_left_min_high"].fillna(np.inf)).tolist()
    table = pd.DataFrame(held, columns=["moisture_db", "at the set point after, min", "overshoot", "error after 4 min"])
    print("Simulated; the example, and the range of ten seeds:", table[:1], table.agg(["min", "max"]), sep="\n")
    print(f"The interval of the time left held for {np.mean(inside):.0%} of {len(inside)} samples.")


def camera(folder):
    """Three runs train, as in the paper, dried a little past the end point. Eight others then run by the camera."""
    sheets = [folder / f"{seed}.csv" for seed in (1, 2, 3)]
    for seed in (1, 2, 3):
        dried(folder, seed, simulation={"seed": seed}, stop={"moisture_db": 0.08})
    rows = pd.concat(map(pd.read_csv, sheets))
    x, y = rows[["area_ratio"]].to_numpy(), rows["moisture_ratio"].to_numpy()
    for name, model in (
        ("elm", ELMRegressor(hidden=12, random_state=0)),
        ("ann", LMNetworkRegressor(hidden=12, random_state=0)),
    ):
        start = time.perf_counter()
        model.fit(x, y)
        seconds, rmse = time.perf_counter() - start, np.sqrt(np.mean((model.predict(x) - y) ** 2))
        print(f"Simulated, {name}: training RMSE {rmse:.4f} in {1000 * seconds:.0f} ms")
    for method in ("auto", "elm", "ann", "monotone"):
        training, errors, stops = foodgauge.train(sheets, None, folder / "m.onnx", method=method), [], []
        for seed in range(11, 19):
            summary = dried(
                folder, name := f"{method}{seed}", models="m.onnx", stop={"by": "camera"}, simulation={"seed": seed}
            )
            samples = pd.read_csv(folder / f"{name}.csv")
            errors += (samples["camera_moisture_ratio"] - samples["moisture_ratio"]).tolist()
            stops.append((summary.stop_reason, round(summary.simulated["moisture_db"], 3)))
        true = np.array([moisture for _, moisture in stops])
        print(
            f"Simulated, {method} ({training.model.card.method}): leaving one run out, RMSE"
            f" {training.figures.rmse:.4f};"
            f" on new runs {np.sqrt(np.mean(np.square(errors))):.4f}; at the stop, off by"
            f" {np.abs(true - 0.176).mean():.3f} g/g on average: {stops}"
        )


def faults(folder):
    for fault in ("silent", "nan", "railed", "jump", "stall", "frozen"):
        delays, step = [], Dryer._step
        for number, minutes in enumerate(np.random.default_rng(0).uniform(0.2, 60, 20).tolist()):
            powered = []

            def noting(dryer, seconds, powered=powered, step=step):
                step(dryer, seconds)
                if dryer.power:
                    powered.append(dryer.seconds)

            with mock.patch.object(Dryer, "_step", noting):
                assert dried(
                    folder, f"{fault}{number}", camera=None, simulation={"fault": fault, "fault_at_min": minutes}
                ).trip
            delays.append(powered[-1] - 60 * minutes)
        print(f"Simulated, {fault}: power is zero after at most {max(delays):.2f} control periods, in 20 tries")


FAULTS = (
    *("slipped", "never_in", "stuck_off", "knocked", "tared", "stuck_balance"),
    *("silent", "nan", "frozen", "railed", "jump", "stall", "overheat", "balance"),
)


def drawn(seed, fault=None):
    """A station's sections with a random load, source and set point, and the default gains. A third have hot air."""
    rng = np.random.default_rng(seed)
    load = {"seed": seed, "slices": int(rng.integers(4, 21)), "thickness_mm": rng.uniform(3, 10)}
    load |= {"diameter_mm": rng.uniform(20, 30), "initial_moisture_db": rng.uniform(4, 12)}
    if rng.random() < 1 / 3:
        load |= {"heating": "air", "watts": rng.uniform(300, 1500), "start_c": rng.choice([23.0, 23.0, 45.0]).item()}
    else:
        load |= {"watts": np.exp(rng.uniform(np.log(100), np.log(800))).item()}
    sections = {"power": {"set_c": round(rng.uniform(48 if load.get("start_c", 0) > 23 else 40, 80))}}
    sections |= {"batch": {"initial_moisture_db": load["initial_moisture_db"]}, "stop": {"max_min": 600}}
    if fault:  # as often in the warm-up as in the first ten minutes, and as later
        minutes = 0.0 if fault == "never_in" else rng.uniform(0, rng.choice([1.5, 10, 60]))
        load |= {"fault": fault.replace("never_in", "slipped"), "fault_at_min": minutes}
        load |= {"knock_g": (rng.choice([-1, -1, 1]) * 10 ** rng.uniform(-1.3, 1)).item()}
        load |= {"slip_s": 10 ** rng.uniform(0.5, 2)}
    return sections | {"simulation": load, "camera": None}


def stops(folder, first=20_000, count=20):
    """A model from three runs of the example stops runs of other loads, sources and set points, with no balance."""
    for seed in (1, 2, 3):
        dried(folder, seed, simulation={"seed": seed}, stop={"moisture_db": 0.08})
    foodgauge.train([folder / f"{seed}.csv" for seed in (1, 2, 3)], None, folder / "m.onnx")
    runs = []
    for seed in range(first, first + count):
        sections = drawn(seed) | {"camera": {}, "balance": None, "models": "m.onnx"}
        summary, load = dried(folder, seed, table=False, **sections), sections["simulation"]
        run = {"heating": load.get("heating", "microwave"), "set_c": sections["power"]["set_c"]}
        run |= {"initial_db": load["initial_moisture_db"], "end": summary.trip or summary.stop_reason}
        runs.append(run | {"min": summary.time_min, "error_db": summary.simulated["moisture_db"] - 0.176})
    table = pd.DataFrame(runs)
    mean, unfinished = table["error_db"].abs().mean(), (table["end"] != "moisture").sum()
    print(
        f"{table.round(3).to_string()}\nSimulated, by the camera alone: off by {mean:.3f} g/g on average, and"
        f" {unfinished} did not stop at the target; bounds 0.04 and 0:"
        f" {'hold' if mean <= 0.04 and not unfinished else 'MISSED'}."
    )


def trial(seed, fault=None):
    sections = drawn(seed, fault)
    with tempfile.TemporaryDirectory() as folder:
        summary = dried(Path(folder), "r", table=False, **sections)
    truth, load = summary.simulated, sections["simulation"]
    is_success = summary.stop_reason == "moisture"
    return {
        "seed": seed,
        "fault": fault or "none",
        "heating": load.get("heating", "microwave"),
        "end": summary.trip or summary.stop_reason,
        "over_c": truth["hottest_c"] - sections["power"]["set_c"],
        "off_db": abs(truth["moisture_db"] - summary.moisture_db) if is_success else 0.0,
    }


def safety(folder, first=10_000, each=20, sound=200):
    """Each fault in `each` runs, and the six that the plausibility monitor is for in twice as many."""
    faults = [*FAULTS, *FAULTS[:6]] * each + [None] * sound
    runs = pd.DataFrame(trial(first + number, fault) for number, fault in enumerate(faults))
    ends = runs.groupby("fault")["end"].agg(lambda ends: str(ends.value_counts().to_dict()))
    worst = runs.groupby("fault").agg(runs=("seed", "count"), over_c=("over_c", "max"), off_db=("off_db", "max"))
    print("Simulated; the worst of each fault:", worst.round(2).join(ends).to_string(), sep="\n")
    faulty, sound = runs[runs["fault"] != "none"], runs[runs["fault"] == "none"]
    print(
        f"Of {len(faulty)} runs with a fault, {(faulty['over_c'] > 15).sum()} went over the set point by more than 15"
        f" °C, and {(faulty['over_c'] > 30).sum()} by more than 30. Successes that are off by over 0.1 g/g:"
        f" {(runs['off_db'] > 0.1).sum()}. Trips in {len(sound)} runs with no fault:"
        f" {(~sound['end'].isin(['moisture', 'time_limit'])).sum()}."
    )
    return runs


def long(folder):
    import psutil

    marks = []

    def show(status):
        marks.append((status.values.get("time_min", 0), time.perf_counter(), psutil.Process().memory_info().rss / 1e6))

    summary = dried(folder, "long", show, power={"set_c": 35}, stop={"moisture_db": 0.03, "max_min": 72 * 60})
    parts = np.array_split(np.array(marks), 6)
    times = ", ".join(f"{500 * np.ptp(part[:, 1]) / np.ptp(part[:, 0]):.0f}" for part in parts)
    peaks = ", ".join(f"{part[:, 2].max():.0f}" for part in parts)
    size = Path(summary.run).stat().st_size / 1e6
    print(
        f"{summary.sentence} {summary.samples} samples; by sixths, ms a sample: {times}; MB: {peaks}; file"
        f" {size:.0f} MB"
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    benchmarks = {function.__name__: function for function in (control, camera, stops, faults, safety, long)}
    for chosen in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as name:
            benchmarks[chosen](Path(name))
