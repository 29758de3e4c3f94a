import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy import exp
from scipy.optimize import curve_fit

from foodgauge import InputError, kinetics
from foodgauge.stats.curves import RATES, Curve, fit_curve

TIME = np.arange(0, 241, 10.0)
RATIO = exp(-0.012 * TIME**1.1)
RISE = Curve(("b1", "b2"), lambda x, a, b: a * (1 - exp(-b * x)), {"b2": RATES})
NIST = {
    "Misra1a": RISE,
    "BoxBOD": RISE,
    "Chwirut2": Curve(
        ("b1", "b2", "b3"), lambda x, a, b, c: exp(-a * x) / (b + c * x), dict.fromkeys(("b1", "b2", "b3"), RATES[:6])
    ),
    "MGH17": Curve(
        ("b1", "b2", "b3", "b4", "b5"),
        lambda x, a, b, c, d, e: a + b * exp(-d * x) + c * exp(-e * x),
        {"b4": RATES, "b5": RATES},
    ),
    "Lanczos3": Curve(
        ("b1", "b2", "b3", "b4", "b5", "b6"),
        lambda x, a, b, c, d, e, f: a * exp(-b * x) + c * exp(-d * x) + e * exp(-f * x),
        dict.fromkeys(("b2", "b4", "b6"), RATES[4:11]),
    ),
}


def fits_of(result):
    return {fit["model"]: fit for fit in result.to_dict()["fits"]}


def written(tmp_path, **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


@pytest.mark.parametrize("name", NIST)
def test_nists_certified_fits_with_no_starting_values(data, name):
    text = (data / "reference" / "nist" / f"{name}.dat").read_text()
    certified = np.array(sorted(np.array(re.findall(r"b\d =\s+\S+\s+\S+\s+(\S+)\s+(\S+)", text), float).tolist()))
    y, x = np.loadtxt(text.splitlines()[60:]).T
    fit = fit_curve(NIST[name], x, y)
    order = np.argsort(fit.values)  # the terms of a sum may come in any order
    assert fit.values[order] == pytest.approx(certified[:, 0], rel=1e-6)
    assert fit.errors[order] == pytest.approx(certified[:, 1], rel=1e-5)


def test_the_apple_gives_its_published_fits(data, run):
    status, out, _ = run(
        "kinetics", data / "drying" / "apple.csv", "--time", "time_min", "--ratio", "moisture_ratio_M_over_M0", "--json"
    )
    fits = {fit["model"]: fit for fit in json.loads(out)["fits"]}
    assert (status, len(fits), fits["page"]["parameters"]) == (
        0,
        11,
        pytest.approx({"k": 0.013166, "n": 1.0424}, rel=1e-4),
    )
    assert fits["henderson_pabis"]["parameters"] == pytest.approx({"a": 1.004135, "k": 0.01589024}, rel=1e-4)
    scores = [fit["aicc"] for fit in fits.values()]
    assert np.diff(scores).min() > -1e-3
    rmse = fits["newton"]["rmse"]
    assert fits["newton"]["aicc"] == pytest.approx(20 * np.log(rmse**2) + 2 * 2 + 2 * 2 * 3 / 17)


def test_intervals_agree_with_scipy_and_a_needless_term_is_named(tmp_path):
    ratio = exp(-0.02 * TIME) + np.random.default_rng(1).normal(0, 0.004, len(TIME))
    fits = fits_of(kinetics(written(tmp_path, t=TIME, mr=ratio), ratio="mr"))
    values, covariance = curve_fit(lambda t, k, n: exp(-k * t**n), TIME, ratio, (0.01, 1))
    reach = 2.0687 * np.sqrt(np.diag(covariance))
    assert list(fits["page"]["intervals"].values()) == pytest.approx(
        np.column_stack([values - reach, values + reach]), rel=1e-4
    )
    assert [fits[name]["identified"] for name in ("newton", "page", "two_term", "verma")] == [True, True, False, False]


CLOCK = pd.Timestamp("2026-03-04 22:10") + pd.to_timedelta(TIME, "min")


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Time (min)": TIME, "MR %": 100 * RATIO}, {"ratio": "MR %"}),
        ({"time": CLOCK.strftime("%H:%M"), "m": 12 + 2 * (1 + 8 * RATIO)}, {"mass": "m", "tare": 12, "dry_mass": 2}),
        ({"time": CLOCK.strftime("%I:%M %p"), "m": 2 + 16 * RATIO}, {"mass": "m", "initial_moisture_db": "8"}),
        ({"time": CLOCK.strftime("%d.%m.%Y %H:%M"), "m": 14 + 16 * RATIO}, {"mass": "m"}),
        ({"time": CLOCK.strftime("%m/%d/%y %H:%M"), "x": 0.3 + 7 * RATIO}, {"moisture_db": "x", "equilibrium": "0,3"}),
        ({"time": TIME[::-1], "x": (0.3 + 7 * RATIO)[::-1]}, {"moisture_db": "x", "equilibrium": "fit"}),
        ({"time": TIME[1:], "mr": RATIO[1:]}, {"ratio": "mr"}),
    ],
)
def test_a_curve_as_people_keep_it(tmp_path, columns, options):
    assert fits_of(kinetics(written(tmp_path, **columns), **options))["page"]["parameters"] == pytest.approx(
        {"k": 0.012, "n": 1.1}, rel=1e-4
    )


def test_a_tail_is_missed_only_with_a_wrong_equilibrium(tmp_path):
    path = written(tmp_path, time=2 * TIME, x=0.6 + 7 * exp(-0.04 * TIME))
    assert [
        fits_of(kinetics(path, moisture_db="x", equilibrium=level))["newton"]["misses_tail"]
        for level in (0, None, 0.6, "fit")
    ] == [True, False, False, False]


@pytest.mark.parametrize(("shape", "dimensions"), [("slab", 1), ("cylinder", 2), ("sphere", 3)])
def test_diffusivity_and_activation_energy_against_finite_differences(tmp_path, shape, dimensions):
    from scipy.linalg import expm

    edges, tables = np.linspace(0, 3e-3, 151), []
    volumes, faces = np.diff(edges**dimensions) / dimensions, edges ** (dimensions - 1) / edges[1]
    flow = (
        np.diag(faces[1:-1], 1)
        + np.diag(faces[1:-1], -1)
        - np.diag(np.r_[0, faces[1:-1]] + np.r_[faces[1:-1], 2 * faces[-1]])
    )
    rates = {celsius: 2e-10 * exp(30_000 / 8.31446 * (1 / 333.15 - 1 / (celsius + 273.15))) for celsius in (50, 60, 70)}
    for celsius, rate in rates.items():
        step = expm(flow / volumes[:, None] * rate * 600)
        ratio = [volumes @ np.linalg.matrix_power(step, n).sum(axis=1) / volumes.sum() for n in range(len(TIME))]
        tables.append(pd.DataFrame({"air": celsius, "time_min": TIME, "mr": ratio}))
    pd.concat(tables).to_csv(tmp_path / "a.csv", index=False)
    result = kinetics(tmp_path / "a.csv", ratio="mr", group="air", shape=shape, size_mm=6, temperature="air")
    assert [curve.diffusivity["m2_s"] for curve in result.runs] == pytest.approx(list(rates.values()), rel=0.002)
    assert result.activation_energy["kj_mol"] == pytest.approx(30, abs=0.05)
    with pytest.raises(InputError, match=r"row 27: the time goes back.*--group"):
        kinetics(tmp_path / "a.csv", ratio="mr")


def test_the_beetroot_workbook_as_kept_gives_the_tidy_sheets_fits(data, tmp_path):
    tidy = kinetics(data / "drying" / "beetroot.csv", tmp_path / "b.html", mass="mass_g", group="run")
    kept = kinetics(
        data / "drying" / "beetroot-as-kept.xlsx", time="Vreme (min)", mass="Merenje (g)", tare=12.42, tab="Sheet1"
    )
    assert (len(tidy.runs), (tmp_path / "b.html").read_text(encoding="utf-8").count("<img")) == (8, 3 + 2 * 8)
    for one, other in zip(tidy.runs, kept.runs, strict=True):
        assert (one.fits[0].figures()["r2"] > 0.995, other.drying.ratio) == (
            True,
            pytest.approx(one.drying.ratio, abs=1e-4),
        )


def test_kohlrabi_with_dates_and_dry_masses(data, tmp_path):
    path = data / "drying" / "kohlrabi.csv"
    result = kinetics(
        path, tmp_path / "k.xlsx", time="date.and.time", mass="fresh.weight", dry_mass="dry.weight", group="sample"
    )
    first = result.runs[0].drying
    assert (first.time[1], first.ratio[1]) == pytest.approx((23, (5.9736 - 0.5374) / (6.0317 - 0.5374)))
    assert (len(result.runs), min(curve.fits[0].figures()["r2"] for curve in result.runs) > 0.97) == (12, True)


def test_the_garbled_log_names_its_line(data):
    with pytest.raises(InputError, match="row 2, column 'Time': '25:165:85' is no time"):
        kinetics(data / "drying" / "garbled-serial-log.txt", time="Time", mass="Mass")


@pytest.mark.parametrize("equilibrium", [0, 0.6])
@pytest.mark.parametrize("minutes", [250, 700])
def test_diffusivity_is_right_with_and_without_an_equilibrium(tmp_path, equilibrium, minutes):
    """Crank's series for a slab of 5 mm. After 250 min a tenth of the water that can leave is left."""
    time, odd = np.linspace(0, minutes, 40), np.arange(1, 4001, 2)[:, None]
    ratio = (8 / (odd * np.pi) ** 2 * exp(-((odd * np.pi / 0.005) ** 2) * 4e-10 * 60 * time)).sum(axis=0)
    moisture = equilibrium + 4.5 * ratio + np.random.default_rng(0).normal(0, 0.002, 40)
    (run,) = kinetics(written(tmp_path, time_min=time, x=moisture), moisture_db="x", shape="slab", size_mm=5).runs
    assert run.diffusivity["m2_s"] == pytest.approx(4e-10, rel=0.02)
    assert ("was fitted" in run.sentence) == bool(equilibrium)


@pytest.mark.parametrize(
    ("name", "option", "whole"),
    [
        ("moisture_wb_pct", "moisture_db", 100),
        ("MC (% w.b.)", "moisture_db", 100),
        ("moisture, wet basis", "moisture_db", 1),
        ("water", "moisture_wb", 100),
    ],
)
def test_a_wet_basis_is_converted(tmp_path, caplog, name, option, whole):
    dry = 6 * exp(-0.02 * TIME)
    result = kinetics(written(tmp_path, time_min=TIME, **{name: whole * dry / (1 + dry)}), **{option: name})
    assert fits_of(result)["newton"]["parameters"]["k"] == pytest.approx(0.02, rel=0.002)
    assert "wet basis" in caplog.text


@pytest.mark.parametrize(
    ("name", "option"), [("moisture_pct", "moisture_db"), ("moisture", "moisture_db"), ("mc_wb", "ratio")]
)
def test_a_percentage_of_unknown_basis_is_refused(tmp_path, name, option):
    dry = 6 * exp(-0.02 * TIME)
    with pytest.raises(InputError, match="--moisture-wb"):
        kinetics(written(tmp_path, time_min=TIME, **{name: 100 * dry / (1 + dry)}), **{option: name})


def test_the_units_of_a_drying_sheets_columns_count(tmp_path):
    def fitted(**columns):
        path = written(tmp_path, time_min=TIME, **columns)
        names = dict(zip(("mass", "tare", "dry_mass", "size_mm"), columns, strict=True))
        return kinetics(path, shape="slab", **names).runs[0].diffusivity["m2_s"]

    gross = 50 + 10 * (1 + 6 * exp(-0.02 * TIME))
    clean = fitted(gross_g=gross, tare_g=50, dry_g=10, thickness_mm=5)
    assert fitted(gross_g=gross, tare_kg=0.05, dry_mg=10_000, thickness_cm=0.5) == pytest.approx(clean)


@pytest.mark.parametrize(("drop_c", "is_told"), [(1, False), (25, True)])
def test_a_temperature_that_changes_within_a_run_is_told(tmp_path, caplog, drop_c, is_told):
    celsius = np.r_[np.where(TIME < 100, 80, 80 - drop_c), np.full(len(TIME), 50)]
    columns = {"run": np.repeat([1, 2], len(TIME)), "time_min": np.r_[TIME, TIME], "air_c": celsius}
    kinetics(written(tmp_path, **columns, moisture_ratio=np.r_[RATIO**2, RATIO]), temperature="air_c")
    assert ("steady temperatures" in caplog.text) == is_told


@pytest.mark.parametrize(("options", "remedy"), [({}, "--mass"), ({"mass": "masa"}, "--time")])
def test_a_sheet_in_another_language_has_its_columns_listed(tmp_path, options, remedy):
    with pytest.raises(InputError, match=f"{remedy}.* vreme, masa"):
        kinetics(written(tmp_path, vreme=TIME, masa=RATIO), **options)
