import json

import numpy as np
import pandas as pd
import pytest

from foodgauge import InputError, vibration

TIME = np.arange(4000) / 200
LOG = pd.DataFrame(
    {"time": TIME, "ax": 0.3 * np.sin(2 * np.pi * 4.6 * TIME), "ay": 0.1, "az": 9.81 + np.sin(2 * np.pi * 31 * TIME)}
)


def test_av_of_real_logs_agrees_with_the_formula(data, run, tmp_path):
    paths = sorted((data / "field" / "imu").glob("*.csv"))
    status, out, _ = run("vibration", *paths, "--json", "-o", tmp_path / "v.html")
    assert (status, (tmp_path / "v.html").read_text(encoding="utf-8").count("<img")) == (0, 4 * len(paths))
    for path, figures in zip(paths, json.loads(out), strict=True):
        axes = pd.read_csv(path)[["ax", "ay", "az"]]
        squares = ((axes - axes.mean()) ** 2).mean()
        assert [figures[name] for name in ("aw_x", "aw_y", "aw_z", "av", "rate_hz")] == pytest.approx(
            [*squares**0.5, squares.sum() ** 0.5, 100]
        )


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda log: log, {}),
        (lambda log: log.drop(columns="time"), {"rate": 200}),
        (lambda log: log.assign(time=TIME * 1000).rename(columns={"time": "Time (ms)"}), {}),
        (lambda log: log.assign(time=pd.Timestamp("2026-03-04 23:59:50") + pd.to_timedelta(TIME, "s")), {}),
        (lambda log: log.assign(time=(pd.Timestamp("2026-03-04 23:59:50") + pd.to_timedelta(TIME, "s")).time), {}),
        (lambda log: (log / [1, 9.80665, 9.80665, 9.80665]).set_axis(["t", "AX (g)", "AY (g)", "AZ (g)"], axis=1), {}),
        (lambda log: log.drop(range(1000, 1010)), {}),
    ],
    ids=["plain", "rate", "ms", "dates", "clock", "g", "gap"],
)
def test_two_sines(tmp_path, change, options):
    change(LOG).to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    figures = vibration(tmp_path / "a.csv", **options).to_json()
    assert [figures["aw_x"], figures["aw_y"], figures["av"]] == pytest.approx(
        [0.3 / 2**0.5, 0, (1.09 / 2) ** 0.5], abs=0.002
    )
    assert figures["main_frequencies_hz"] == pytest.approx([31, 4.6], abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.drop(columns="time"), "no column of time"),
        (lambda log: log.drop(columns="az"), "no column 'az'"),
        (lambda log: log.assign(time=TIME * 1000), "names no unit"),
        (lambda log: log / [1, 9.81, 9.81, 9.81], "seems to be in g"),
        (lambda log: log.assign(time=TIME % 10.5), "row 2102: the time does not go forward"),
        (lambda log: log.assign(time=46_279.35 + TIME / 86_400), "may be seconds or Excel's number for a date"),
    ],
)
def test_an_unclear_log_is_named(tmp_path, change, message):
    change(LOG).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        vibration(tmp_path / "a.csv")


@pytest.mark.parametrize(("unit", "factor"), [("g", 9.80665), ("[mg]", 9.80665e-3), ("m/s²", 1), ("m/s^2", 1)])
def test_a_row_of_units_counts(tmp_path, unit, factor):
    """The sensor has taken gravity off, so only that row tells the unit."""
    log = ((LOG - LOG.mean()) / factor).assign(time=1000 * TIME)
    (tmp_path / "a.csv").write_text(
        f"time,ax,ay,az\nms,{unit},{unit},{unit}\n" + log.to_csv(index=False, header=False), "utf-8"
    )
    figures = vibration(tmp_path / "a.csv").to_json()
    assert [figures["av"], figures["rate_hz"]] == pytest.approx([(1.09 / 2) ** 0.5, 200], rel=0.002)
