"""`compare`, against certified values, published examples, and other routes through SciPy and statsmodels."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.formula.api as formula
from PIL import Image
from scipy import stats
from skimage.color import deltaE_cie76, deltaE_ciede2000
from statsmodels.stats.anova import AnovaRM, anova_lm

from foodgauge import InputError, compare
from foodgauge.stats.anova import letters

NIST = Path(scipy.__file__).parent / "stats" / "tests" / "data" / "nist_anova"


def long(**groups):
    return pd.DataFrame([(name, value) for name, values in groups.items() for value in values], columns=["g", "y"])


def followed(seed=0, slopes=(-1.0, -2.0), specimens=4, noise=0.3):
    rng = np.random.default_rng(seed)
    rows = []
    for treatment, slope in zip("ABC", slopes, strict=False):
        for fruit in range(specimens):
            start = rng.normal(50, 2)
            rows += [(treatment, fruit, day, start + slope * day + rng.normal(0, noise)) for day in (0, 2, 5, 9)]
    return pd.DataFrame(rows, columns=["treatment", "fruit", "day", "y"])


def by_factor(trial):
    return {row["factor"]: row for row in trial.to_dict()["anova"]}


@pytest.mark.parametrize("name", ["SiRstv", "AtmWtAg", *(f"SmLs0{number}" for number in range(1, 10))])
def test_nists_certified_analyses(tmp_path, name):
    if not NIST.is_dir():
        pytest.skip("this SciPy was installed without its test data")
    lines = (NIST / f"{name}.dat").read_text().splitlines()
    between, within = ([*map(float, line.split()[2:])] for line in lines if line.startswith(("Between", "Within")))
    (tmp_path / "t.csv").write_text("\n".join(["g,y", *(",".join(line.split()) for line in lines[60:])]))
    (row,) = compare(tmp_path / "t.csv", of="y", by="g").to_dict()["anova"]
    assert [row["df"], row["df_error"]] == [between[0], within[0]]
    figures = [row["sum_of_squares"], row["error_sum_of_squares"], row["f"]]
    assert figures == pytest.approx([between[1], within[1], between[3]], rel=1e-12, abs=0)


def test_tukeys_example_in_nists_handbook_of_statistical_methods(run, tmp_path):
    """Section 7.4.7.1, as SciPy's own tests quote it."""
    groups = {"a": [6.9, 5.4, 5.8, 4.6, 4], "b": [8.3, 6.8, 7.8, 9.2, 6.5], "c": [8, 10.5, 8.1, 6.9, 9.3]}
    long(**groups, d=[5.8, 3.8, 6.1, 5.6, 6.2]).to_csv(tmp_path / "t.csv", index=False)
    result = json.loads(run("compare", tmp_path / "t.csv", "--of", "y", "--by", "g", "--json")[1])
    ends = {pair["a"] + pair["b"]: [round(pair["low"], 2), round(pair["high"], 2)] for pair in result["pairs"]}
    assert [ends[pair] for pair in ("ab", "ac", "ad", "bc", "bd", "cd")] == [
        [-4.47, -0.29], [-5.31, -1.13], [-2.25, 1.93], [-2.93, 1.25], [0.13, 4.31], [0.97, 5.15],
    ]  # fmt: skip
    assert [row["letters"] for row in result["means"]] == ["b", "a", "a", "b"]


def test_unequal_groups_agree_with_scipy():
    rng = np.random.default_rng(0)
    samples = [rng.normal(mean, 1, count) for mean, count in ((0, 4), (1, 9), (3, 6))]
    result = compare(long(**dict(zip("abc", samples, strict=True))), of="y", by="g").to_dict()
    assert [result["anova"][0]["f"], result["anova"][0]["p"]] == pytest.approx(list(stats.f_oneway(*samples)))
    theirs = stats.tukey_hsd(*samples)
    assert [pair["p"] for pair in result["pairs"]] == pytest.approx(theirs.pvalue[np.triu_indices(3, 1)], abs=1e-9)
    assert [pair["difference"] for pair in result["pairs"]] == pytest.approx(theirs.statistic[np.triu_indices(3, 1)])
    assert [row["se"] for row in result["means"]] == pytest.approx(list(map(stats.sem, samples)))
    checks = {row["test"]: row["p"] for row in result["checks"]}
    assert checks["Kruskal-Wallis"] == pytest.approx(stats.kruskal(*samples).pvalue)
    assert checks["Brown-Forsythe"] == pytest.approx(stats.levene(*samples).pvalue)
    assert checks["Shapiro-Wilk"] == pytest.approx(
        stats.shapiro(np.concatenate([s - s.mean() for s in samples])).pvalue
    )


@pytest.mark.parametrize(
    ("rows", "model"), [(slice(3, None), "*"), (slice(None, None, 4), "+")], ids=["unequal", "one each"]
)
def test_two_factors_agree_with_statsmodels(rows, model):
    table = followed(noise=2).sort_values(["treatment", "day"])[rows]
    ours = by_factor(compare(table, of="y", by="treatment,day"))
    theirs = anova_lm(formula.ols(f"y ~ C(treatment) {model} C(day)", table).fit(), typ=2)
    assert [row["f"] for row in ours.values()] == pytest.approx(theirs["F"].dropna().tolist())
    assert {row["df_error"] for row in ours.values()} == {theirs["df"]["Residual"]}


def test_a_missing_combination_costs_the_interaction_a_degree_of_freedom():
    table = followed().query("not (treatment == 'B' and day == 9)")
    ours = by_factor(compare(table, of="y", by=["treatment", "day"]))
    models = [
        formula.ols(model, table.assign(cell=table["treatment"] + table["day"].astype(str))).fit()
        for model in ("y ~ C(treatment) + C(day)", "y ~ cell")
    ]
    assert (ours["treatment:day"]["df"], ours["treatment:day"]["f"]) == (2, pytest.approx(anova_lm(*models)["F"][1]))


def test_the_photo_is_the_unit_and_not_the_item():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        [(g, f"{g}{n}.jpg", "") for g in "ab" for n in range(3) for _ in range(30)], columns=["g", "image", "flags"]
    )
    table["y"] = np.repeat(rng.normal(0, 1, 6), 30) + rng.normal(0, 0.3, 180)
    table.loc[0, ["flags", "y"]] = "edge", 99
    result = compare(table, of="y", by="g").to_dict()
    means = table[1:].groupby("image")["y"].mean().to_numpy()
    assert (result["unit"], result["anova"][0]["df_error"]) == ("image", 4)
    assert result["anova"][0]["p"] == pytest.approx(stats.ttest_ind(means[:3], means[3:]).pvalue)
    assert compare(table.rename(columns={"image": "Photo"}), of="y", by="g").to_dict()["anova"] == result["anova"]
    assert "left out 1 row: 1 edge" in result["notes"][0]
    assert compare(table, of="y", by="g", unit="row").to_dict()["anova"][0]["df_error"] == 177


def test_treatments_within_each_photo_are_paired():
    rng = np.random.default_rng(2)
    values = rng.normal(0, 5, (6, 1)) + rng.normal([0, 1], 0.5, (6, 2))
    table = pd.DataFrame({"image": np.repeat(range(6), 2), "kind": ["a", "b"] * 6, "y": values.ravel()})
    result = compare(table, of="y", by="kind").to_dict()
    assert [result["anova"][0]["p"], result["pairs"][0]["p"]] == pytest.approx(
        [stats.ttest_rel(*values.T).pvalue] * 2, rel=1e-5
    )


def test_repeated_measures_against_statsmodels_and_a_split_plot():
    table = followed(noise=1)
    one = table[table["treatment"] == "A"]
    (row,) = compare(one, of="y", unit="fruit", time="day").to_dict()["anova"]
    assert [row["f"], row["df"], row["df_error"], row["p"]] == pytest.approx(
        AnovaRM(one, "y", "fruit", ["day"]).fit().anova_table.iloc[0].tolist()
    )
    contrasts = scipy.linalg.helmert(4)
    roots = np.linalg.eigvalsh(contrasts @ one.pivot(index="fruit", columns="day", values="y").cov() @ contrasts.T)
    assert row["epsilon"] == pytest.approx(roots.sum() ** 2 / (3 * np.sum(roots**2)))

    ours = by_factor(compare(table, of="y", by="treatment", unit="fruit", time="day"))
    table["specimen"] = table["treatment"] + table["fruit"].astype(str)
    assert by_factor(compare(table, of="y", by="treatment,day", unit="specimen")) == ours
    means = table.groupby("specimen")["y"].mean().to_numpy()
    assert ours["treatment"]["p"] == pytest.approx(stats.ttest_ind(means[:4], means[4:]).pvalue)
    table = table.assign(
        **{f"b{day}": 1.0 * ((table["treatment"] == "B") & (table["day"] == day)) for day in (2, 5, 9)}
    )
    models = [formula.ols(f"y ~ specimen + C(day){more}", table).fit() for more in ("", " + b2 + b5 + b9")]
    assert (ours["treatment:day"]["df_error"], ours["treatment:day"]["f"]) == (
        18,
        pytest.approx(anova_lm(*models)["F"][1]),
    )


def test_a_specimen_that_spoils_early_does_not_shift_its_treatment():
    table = followed(slopes=(-5, -5), noise=0.001)
    whole, cut = (
        compare(rows, of="y", by="treatment", unit="fruit", time="day") for rows in (table, table.drop([2, 3]))
    )
    assert by_factor(cut)["treatment"]["f"] == pytest.approx(by_factor(whole)["treatment"]["f"], rel=0.02)


def test_the_change_is_paired_and_the_rates_are_each_specimens():
    table = followed()
    result = compare(table, of="y", by="treatment", unit="fruit", time="day", limit=35).to_dict()
    wide = table[table["treatment"] == "B"].pivot(index="fruit", columns="day", values="y")
    last = result["means"][-1]
    assert [last["change"], last["change_se"]] == pytest.approx(
        [(wide[9] - wide[0]).mean(), stats.sem(wide[9] - wide[0])]
    )
    slopes, starts = np.polyfit(wide.columns, wide.T, 1)
    (rate,) = (row for row in result["rates"] if (row["treatment"], row["order"]) == ("B", 0))
    assert [rate["rate_low"], rate["rate_high"]] == pytest.approx(
        list(stats.ttest_1samp(slopes, 0).confidence_interval())
    )
    assert rate["time_to_limit"] == pytest.approx((35 - starts.mean()) / slopes.mean())
    for end in (rate["time_low"], rate["time_high"]):
        assert stats.ttest_1samp(starts + slopes * end, 35).pvalue == pytest.approx(0.05)
    assert result["rates"][0]["remark"] == "past the last time"


def test_a_first_order_law_is_known_and_gives_the_half_life():
    days = np.repeat([0, 3, 6, 9, 12], 3)
    table = pd.DataFrame(
        {"day": [f"Day {day}" for day in days], "y": 80 * np.exp(-0.2 * days) * np.tile([0.99, 1, 1.01], 5)}
    )
    trial = compare(table, of="y", time="day", limit=40)
    (better,) = (row for row in trial.to_dict()["rates"] if row["is_better"])
    assert [better["order"], better["rate"], better["time_to_limit"]] == pytest.approx(
        [1, -0.2, np.log(2) / 0.2], rel=1e-3
    )
    assert "reaches 40 at 3.47 d" in trial.summary
    assert "does not reach 90" in compare(table, of="y", time="day", limit=90).summary


@pytest.mark.parametrize("means", [(0, 9, 10, 10, 10, 10), (0, 12, 9, 6, 4, 3)])
def test_a_limit_that_was_passed_at_once_is_not_said_to_be_far_off(means):
    """Both pass 4 before day 1. Their straight lines start at 4.5 and 6.1, and one then rises and the other falls."""
    table = pd.DataFrame({"day": np.repeat(range(6), 2), "y": np.repeat(means, 2) + np.tile([-0.1, 0.1], 6)})
    trial = compare(table, of="y", time="day", limit=4)
    assert [row["time_to_limit"] for row in trial.to_dict()["rates"]] == [None]
    assert "wrong side of the limit" in trial.summary
    assert f"R² = {stats.pearsonr(table['day'], table['y']).statistic ** 2:.2f}" in trial.summary


def test_photos_of_one_session_share_a_time():
    times = pd.Timestamp("2026-03-01 09:00") + pd.to_timedelta(
        np.add.outer([0, 1440, 7 * 1440], [0, 3, 5, 9]).ravel(), "min"
    )
    table = pd.DataFrame({"taken": times, "g": [*"aabb"] * 3, "y": np.arange(12.0) ** 2})
    means = compare(table, of="y", by="g", time="taken").to_dict()["means"]
    assert [(row["time_d"], row["n"]) for row in means] == [(0, 2), (1, 2), (7, 2)] * 2


@pytest.mark.parametrize(
    "dates", [("2026/03/30", "2026/04/02"), ("30 Mar 2026", "2 Apr 2026"), (20260330, 20260402), (46111, 46114)]
)
def test_dates_as_people_write_them(dates):
    table = pd.DataFrame({"date": [*dates, *dates], "y": [1, 2, 3, 5]})
    assert [row["time_d"] for row in compare(table, of="y", time="date").to_dict()["means"]] == [0, 3]


def test_colour_differences_and_indices_come_from_cielab():
    lab = np.array([[70, 2, 20], [60, 8, 28.0]])
    table = pd.DataFrame(lab, columns=["lab_l", "lab_a", "lab_b"]).assign(day=[0, 3], fruit=1)
    means = compare(table, of="delta_e,delta_e_ab,whiteness_index", unit="fruit", time="day").to_dict()["means"]
    expected = [deltaE_ciede2000(*lab), deltaE_cie76(*lab), 100 - np.sqrt(40**2 + 8**2 + 28**2)]
    assert [row["mean"] for row in means[1::2]] == pytest.approx(expected)


def test_letters_are_shared_just_by_the_pairs_that_do_not_differ():
    rng = np.random.default_rng(0)
    for _ in range(50):
        pairs = [(a, b) for a in range(6) for b in range(a)]
        different = [pair for pair in pairs if rng.random() < 0.4]
        words = letters(rng.random(6).tolist(), different)
        assert [(a, b) for a, b in pairs if not set(words[a]) & set(words[b])] == different
        assert all(words)


def test_an_empty_group_is_named_and_a_lone_replicate_is_tested_with_the_rest():
    result = compare(long(a=[1, 2, 3], b=[7], c=[np.nan, np.nan]), of="y", by="g").to_dict()
    assert result["pairs"][0]["p"] == pytest.approx(stats.ttest_ind([1, 2, 3], [7]).pvalue, rel=1e-5)
    assert "no value is left in c" in " ".join(result["notes"])
    assert [row["sd"] for row in result["means"]] == [1, None]


def test_replicates_that_may_be_one_specimen_are_pointed_out():
    table = followed().assign(image=range(32))
    assert "give --unit fruit." in compare(table, of="y", by="treatment", time="day").notes[0]
    assert "give --unit fruit and --time day" in compare(table, of="y", by="treatment,day").notes[0]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (long(a=[1], b=[2]), {}, "no group has more than one row"),
        (long(a=[1, 2], b=[3, 4]).assign(image=[*"ppqq"]), {}, "no group has more than one photo"),
        (long(a=[1, 1], b=[2, 2]), {}, "replicates are all the same"),
        (long(a=[1, 2], b=[np.nan]), {}, "Only the group 'a'"),
        (long(a=[1, 2], b=[3, 5]).assign(h=[*"xxyy"]), {"by": "g,h"}, "g and h change together"),
        (long(a=[np.nan], b=[np.nan]), {}, "No row has a value"),
        (long(a=[1, 2], b=[3, "soft"]), {}, "row 5, column 'y': 'soft' is not a number"),
        (long(a=[1, 2], b=[3, 4]), {"unit": "punnet"}, "--unit: .* no column 'punnet'"),
        (long(a=[1, 2], b=[3, 4]), {"limit": 3}, "goes with --time"),
    ],
)
def test_what_cant_be_compared_says_why(table, options, message):
    with pytest.raises(InputError, match=message):
        compare(table, **{"of": "y", "by": "g"} | options)


def test_the_workbook_and_the_page(tmp_path):
    table = followed().replace({"A": "=1+1", "B": "<i>B"})
    trial = compare(table, tmp_path / "t.xlsx", of="y", by="treatment", unit="fruit", time="day")
    trial.save(tmp_path / "t.xlsx")
    tabs = pd.read_excel(tmp_path / "t.xlsx", None, engine="openpyxl")
    assert list(tabs) == ["means", "anova", "pairs", "checks", "rates", "units", "method"]
    assert (tabs["means"]["treatment"][0], len(tabs["units"])) == ("=1+1", 32)
    trial.save(tmp_path / "t.html")
    page = (tmp_path / "t.html").read_text(encoding="utf-8")
    assert "The experimental unit was the fruit" in page and "<i>" not in page
    assert page.count("Download SVG") == page.count(">PNG<") == page.count(">Data<") == 3
    png = Image.open(io.BytesIO(base64.b64decode(re.search('data:image/png;base64,([^"]+)', page)[1])))
    assert png.width / png.info["dpi"][0] * 25.4 == pytest.approx(90, abs=0.1)


def test_the_demo_finds_that_the_control_browns_fastest(run, tmp_path):
    status, out, _ = run("demo", "trial", "--out", tmp_path)
    lives = {name: float(days) for name, days in re.findall(r"of (\w+): .* reaches 50 at ([\d.]+)", out)}
    assert (status, sorted(lives, key=lives.get)) == (0, ["control", "alginate", "ascorbate"])
    assert "Simulated" in (tmp_path / "simulated-slices.html").read_text(encoding="utf-8")


def test_bananas_from_their_folder_to_curves(data, run, tmp_path):
    photos = sorted((data / "banana" / "photos").glob("1*.jpg"))[::-5]
    table, pattern = tmp_path / "bananas.csv", "{fruit}_{storage}_{date}_{stage}"
    assert run("shrinkage", *photos, "--from-name", pattern, "--group", "fruit", "-o", table)[0] == 0
    out = run("compare", table, "--of", "area_ratio,lab_l", "--by", "fruit", "--time", "date", "--json")[1]
    ours = pd.DataFrame(json.loads(out)["means"]).query("of == 'area_ratio' and fruit == '11'")
    theirs = pd.read_csv(data / "banana" / "frames.csv").query("fruit == 11")[4::5]
    assert ours["time_d"].tolist() == pytest.approx(list((theirs["hour"] - theirs["hour"].min()) / 24), abs=0.01)
    assert ours["mean"].tolist() == pytest.approx(
        list(theirs["author_area_ratio"] / theirs["author_area_ratio"].iloc[0]), abs=0.01
    )
