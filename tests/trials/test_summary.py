"""`summary`, against NumPy, SciPy and lots whose truth is drawn."""

import base64
import io
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from foodgauge import InputError, measure, summary
from manual import ROOT


def items(count=300, photos=3, seed=0):
    rng = np.random.default_rng(seed)
    length = rng.lognormal(1.8, 0.2, count).round(4)
    return pd.DataFrame(
        {
            "image": [f"p{number}.jpg" for number in rng.integers(0, photos, count)],
            "kind": rng.choice(["sound", "chalky"], count, p=[0.9, 0.1]),
            "flags": "",
            "area_px": rng.integers(100, 900, count),
            "length_mm": length,
            "volume_mm3": (length**3 * rng.uniform(0.04, 0.06, count)).round(4),
            "pieces": 1,
        }
    )


def rice(whole, broken, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"image": "a.jpg", "length_mm": [*rng.normal(7, 0.3, whole), *rng.uniform(2, 4.8, broken)]})


def limits(tmp_path, *lines, top=""):
    text = "".join(f"[[limit]]\n{line}\n" for line in lines).replace("; ", "\n")
    (tmp_path / "limits.toml").write_text(f"{top}\n{text}", encoding="utf-8")
    return tmp_path / "limits.toml"


def test_each_photos_figures_are_numpys():
    table = items()
    table.loc[::17, "length_mm"] = np.nan
    for row in summary(table, of="length_mm").to_dict("records"):
        photo = table[table["image"] == row["image"]].dropna()
        lengths, volumes = photo["length_mm"], photo["volume_mm3"]
        assert [row["length_mm_mean"], row["length_mm_sd"]] == pytest.approx([lengths.mean(), lengths.std()])
        assert [row[f"length_mm_d{n}"] for n in (10, 50, 90)] == pytest.approx(np.quantile(lengths, [0.1, 0.5, 0.9]))
        by_volume = np.quantile(lengths, [0.1, 0.5, 0.9], weights=volumes, method="inverted_cdf")
        assert [row[f"length_mm_dv{n}"] for n in (10, 50, 90)] == pytest.approx(by_volume)
        assert row["length_mm_vmean"] == pytest.approx(np.average(lengths, weights=volumes))
        assert row["length_mm_vsd"] ** 2 == pytest.approx(np.cov(lengths, aweights=volumes, ddof=0))


def test_many_groups_in_any_order(monkeypatch):
    monkeypatch.setattr("foodgauge.stats.distribution._BLOCK", 7)
    table = items(300, 60)
    table.loc[table["image"].isin(table["image"][[0, 20]]), "flags"] = "edge"
    expected = table["length_mm"].where(table["flags"] == "").groupby(table["image"], sort=False).quantile(0.9)
    assert summary(table)["length_mm_d90"].tolist() == pytest.approx(expected.tolist(), nan_ok=True)


def test_the_mean_of_red_hues_is_red():
    assert summary(pd.DataFrame({"hue_deg": [356.0, 2, 8]}))["hue_deg_mean"].tolist() == [2]


def test_clumps_are_counted_and_what_is_left_out_is_named(caplog):
    table = pd.DataFrame(
        [
            ["a", "", 1, 10, 2.0],
            ["a", "too_small", 1, 20, 3.0],
            ["a", "clump", 5, 99, 50.0],
            ["a", "edge", 1, 1, 1.0],
            ["a", "clump;edge", 4, 1, 1.0],
            ["a", "doubtful", 1, 1, 1.0],
            ["b", "not_plain", None, None, None],
        ],
        columns=["image", "flags", "pieces", "area_px", "mass_g"],
    )
    a, b = summary(table, of="area_px,mass_g").to_dict("records")
    assert [a[name] for name in ("count", "measured", "in_clumps", "left_out")] == [7, 2, 5, 3]
    assert (a["left_out_why"], a["area_px_mean"], a["mass_g_total"]) == ("2 edge; 1 doubtful", 15, 5)
    assert (b["count"], b["left_out_why"], np.isnan(b["area_px_d50"])) == (0, "1 not_plain", True)
    assert "1 clump of about 5 pieces" in caplog.text


def test_shares_of_kinds_and_bands_have_exact_intervals():
    table = items()
    row = summary(table, by="file", classes="length_mm:5,7.5").iloc[0]
    for name, hits in (
        ("kind_chalky_pct", table["kind"] == "chalky"),
        ("length_mm_under_5_pct", table["length_mm"] < 5),
        ("length_mm_5_to_7.5_pct", table["length_mm"].between(5, 7.5, "left")),
        ("length_mm_from_7.5_pct", table["length_mm"] >= 7.5),
    ):
        expected = [hits.mean(), *stats.binomtest(hits.sum(), len(hits)).proportion_ci()]
        assert row[[name, f"{name}_low", f"{name}_high"]].tolist() == pytest.approx(np.multiply(expected, 100))


@pytest.mark.parametrize("broken", [0, 20, 70, 90])
def test_broken_grains_are_told_by_the_whole_ones_of_their_sample(broken):
    table = rice(10 * (100 - broken), 10 * broken)
    row = summary(table, broken=True).iloc[0]
    cubes = table["length_mm"] ** 3
    assert row["broken_pct"] == pytest.approx(broken)
    assert row["broken_volume_pct"] == pytest.approx(100 * cubes[table["length_mm"] < 5].sum() / cubes.sum())
    assert row["whole_length_mm"] == pytest.approx(7, abs=0.1)


def test_the_interval_by_volume_holds_the_truth():
    table = pd.concat(
        rice(200 - k, k, seed).assign(image=seed)
        for seed, k in enumerate(stats.binom.rvs(200, 0.2, size=400, random_state=1))
    )
    rows, cubes = summary(table, broken=True), table["length_mm"] ** 3
    truth = 100 * cubes[table["length_mm"] < 5].sum() / cubes.sum()
    assert 0.94 < ((rows["broken_volume_pct_low"] < truth) & (truth < rows["broken_volume_pct_high"])).mean() < 0.99


def test_thousand_kernel_weight():
    table = pd.DataFrame(
        {"image": [*"aaaabb"], "flags": ["", "", "edge", "", "out_of_range", ""], "area_px": 9, "lot": "x"}
    )
    table["weighed_mg"] = [100, 100, 100, 100, 80, 80]
    assert summary(table, sample_mass_g="weighed_g")["thousand_kernel_g"].tolist() == pytest.approx([25, 40])
    assert summary(table, by="lot", sample_mass_g="weighed_g")["thousand_kernel_g"].tolist() == pytest.approx([30])
    assert summary(table, by="lot", sample_mass_g=0.18)["thousand_kernel_g"].tolist() == pytest.approx([30])
    with pytest.raises(InputError, match="each of the 2 groups, or of all"):
        summary(table, sample_mass_g=0.18)


@pytest.mark.parametrize(
    ("most", "verdict", "status"), [(30, "pass", 0), (10, "fail", 3), (23, "too few items to tell", 4)]
)
def test_the_verdict_and_its_exit_status(run, tmp_path, most, verdict, status):
    rice(160, 40).to_csv(tmp_path / "rice.csv", index=False)
    code, out, err = run(
        "summary", tmp_path / "rice.csv", "--spec", limits(tmp_path, f"of = 'broken_pct'; max = {most}")
    )
    row = pd.read_csv(io.StringIO(out)).iloc[0]
    assert (code, row["verdict"]) == (status, verdict)
    assert f"rice: {verdict}" in err
    if status == 4:
        needed = 5 * round((200 + row["more_items"]) / 5)
        highs = [stats.binomtest(n // 5, n).proportion_ci().high for n in (needed - 10, needed + 10)]
        assert highs[0] > 0.23 > highs[1]


def test_limits_on_a_mean_a_median_and_a_spread(tmp_path):
    table = rice(200, 0)
    lengths = table["length_mm"]
    near = lengths.mean() - stats.sem(lengths)
    lines = [
        f"of = 'length_mm_mean'; min = {near}",
        "of = 'Length_mm_D50'; min = 6; max = 8",
        "of = 'length_mm_sd'; max = 0.1",
    ]
    mean, median, spread = summary(table, spec=limits(tmp_path, *lines)).attrs["limits"]
    assert [mean["low"], mean["high"]] == pytest.approx(stats.t.interval(0.95, 199, lengths.mean(), stats.sem(lengths)))
    assert mean["more_items"] == pytest.approx(200 * (stats.t.ppf(0.975, 199) ** 2 - 1), abs=1)
    assert [median["low"], median["high"]] == np.sort(lengths)[[85, 114]].tolist()
    assert spread["high"] - spread["low"] == pytest.approx(2 * 1.96 * 0.3 / np.sqrt(400), rel=0.2)
    assert [row["verdict"] for row in (mean, median, spread)] == ["too few items to tell", "pass", "fail"]


def test_a_lot_of_which_much_was_not_measured_does_not_pass(tmp_path):
    table, spec = items(), limits(tmp_path, "of = 'kind_chalky_pct'; max = 50", "of = 'kind_mouldy_pct'; max = 5")
    assert summary(table, spec=spec).attrs["verdict"] == "pass"
    for rows, flag in ((slice(0, 60), "doubtful"), (slice(0, 0), "unreadable")):
        spoilt = table.copy()
        spoilt.loc[rows, "flags"] = flag
        assert summary(spoilt, spec=spec).attrs["verdict"] == "too few items to tell"


def test_each_group_is_a_lot(tmp_path):
    table = pd.concat([rice(300, 0).assign(lot="A"), rice(100, 100).assign(lot="B")])
    result = summary(table, by="lot", spec=limits(tmp_path, "of = 'broken_pct'; max = 5"))
    assert (result["verdict"].tolist(), result.attrs["verdict"]) == (["pass", "fail"], "fail")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("of = 'kind_chalkey_pct'; max = 5", "Did you mean 'kind_chalky_pct'"),
        ("of = 'lenght_mm_mean'; max = 5", "no column 'lenght_mm'"),
        ("of = 'count'", "needs a min or a max"),
        ("of = 'count'; maximum = 5", "unknown key 'limit.maximum'"),
        ("of = 'count'; max = '5%'", "is '5%'"),
    ],
)
def test_a_mistake_in_the_limits_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        summary(items(), spec=limits(tmp_path, line))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"of": "lenght_mm"}, "--of: .* no column 'lenght_mm'. Did you mean 'length_mm'"),
        ({"by": "lot"}, "--by: .* no column 'lot'"),
        ({"of": "kind"}, "give --classes kind"),
        ({"classes": "length_mm:6,4"}, "edges that rise"),
        ({"classes": "length_mm"}, "give their edges"),
    ],
)
def test_a_mistake_in_the_options_is_named(options, message):
    with pytest.raises(InputError, match=message):
        summary(items(), **options)


@pytest.mark.parametrize("form", ["plain", "decimal commas", "a unit in a cell", "a total", "a title"])
def test_a_long_file_reads_as_a_short_one_does(tmp_path, monkeypatch, form):
    monkeypatch.setattr("foodgauge.trials.sources._LONG_BYTES", 5000)
    table, path = items(400).drop(columns=["flags", "pieces"]), tmp_path / "t.csv"
    text = table.to_csv(index=False, **({"sep": ";", "decimal": ","} if form == "decimal commas" else {}))
    if form == "a unit in a cell":
        text = text.replace(f",{table['length_mm'][390]},", f",{table['length_mm'][390]} mm,")
    text += f"Total,,{table['area_px'].sum()},,\n" if form == "a total" else ""
    path.write_text(f"Rice of June\n{text}" if form == "a title" else text)
    row = summary(path, by="file", of="length_mm").iloc[0]
    assert [row["count"], row["length_mm_mean"]] == pytest.approx([400, table["length_mm"].mean()])


def test_a_long_file_with_a_cell_too_many_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("foodgauge.trials.sources._LONG_BYTES", 5000)
    (tmp_path / "t.csv").write_text("image,mass_g,lot\n" + "a.jpg,2.5,A\n" * 600 + "a.jpg,2,5,A\n" + "a.jpg,2.5,A\n")
    with pytest.raises(InputError, match="row 602 has more cells"):
        summary(tmp_path / "t.csv", of="mass_g")


def test_a_users_workbook_and_several_tables(tmp_path):
    rows = [
        ["Apples", None, None],
        ["Variety", "Week", "Mass (g)"],
        ["Gala", 1, 100],
        ["gala ", 1, 120],
        ["Fuji", 2, 90],
    ]
    pd.DataFrame(rows).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    (tmp_path / "b.csv").write_text("variety;week;mass_kg\nGala;1;0,14\n")
    table = summary([tmp_path / "a.xlsx", tmp_path / "b.csv"], by=["variety", "week"], of="mass_g")
    assert table[["variety", "week", "count", "mass_g_total"]].values.tolist() == [
        ["Gala", 1, 3, 360],
        ["Fuji", 2, 1, 90],
    ]


def test_photos_of_one_name_in_two_tables_stay_apart(tmp_path):
    for name in "ab":
        items(20, 1).to_csv(tmp_path / f"{name}.csv", index=False)
    assert summary(tmp_path / "*.csv")[["file", "count"]].values.tolist() == [["a", 20], ["b", 20]]


def test_a_run_of_a_line(tmp_path):
    run = shutil.copy(ROOT / "tests" / "stored" / "format-1" / "line.sqlite", tmp_path)
    with closing(sqlite3.connect(run)) as db:
        stored = pd.DataFrame(json.loads(data) for (data,) in db.execute("SELECT data FROM records"))
    row = summary(run).iloc[0]
    assert [row["count"], row["mass_g_total"]] == pytest.approx([5, stored["mass_g"].sum()])
    assert row["class_small_pct"] == pytest.approx(100 * (stored["class"] == "small").mean())


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "html"])
def test_an_output_replaces_only_its_like(tmp_path, suffix):
    path = tmp_path / f"lot.{suffix}"
    for _ in range(2):
        summary(items(30), path, of="length_mm")
    path.write_bytes(b"my notes")
    with pytest.raises(InputError, match="--overwrite"):
        summary(items(30), path)


def test_the_demo_counts_what_was_drawn_and_its_certificate_has_it_all(run, tmp_path):
    from foodgauge.simulate.trays import rice_photo

    assert run("demo", "lot", "--out", tmp_path)[0] == 0
    table = summary(tmp_path / "simulated-rice.csv", broken=True)
    assert table["broken_pct"].tolist() == pytest.approx([rice_photo(1 / 12, n)[1] / 1.4 for n in (1, 2, 3)])
    page = (tmp_path / "simulated-rice.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Simulated lot 1: PASS", "420 items", "Method:", "Date", "Model"))
    assert page.count("data:image/jpeg") == 3
    png = Image.open(io.BytesIO(base64.b64decode(re.search('data:image/png;base64,([^"]+)', page)[1])))
    assert [png.info["dpi"][0], png.width / 300 * 25.4] == pytest.approx([300, 90], abs=0.1)
    data = pd.read_csv(io.BytesIO(base64.b64decode(re.search('data:text/csv;base64,([^"]+)', page)[1])))
    assert data["items"].sum() == 420


@pytest.mark.full
def test_a_certificate_prints_on_one_page(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = items().assign(width_mm=2.0, mass_g=0.02, mass_g_low=0.01, model_id="m1234")
    table.loc[:5, "flags"] = ["clump", "edge", "doubtful", "too_small", "light", ""]
    for name in set(table["image"]):
        cv2.imwrite(name, np.zeros((300, 400, 3), np.uint8))
    names = ["broken_pct", "kind_chalky_pct", "length_mm_mean", "length_mm_d10", "width_mm_mean", "mass_g_total"]
    spec = limits(
        tmp_path, *(f"of = '{name}'; max = 6.1" for name in names), top="lot = '<b>7'\nclasses = 'length_mm:5,7'"
    )
    summary(table, "lot.html", spec=spec)
    page = browser.new_page()
    page.goto(Path("lot.html").resolve().as_uri())
    assert "<b>7" in page.inner_text("h2") and "m1234" in page.inner_text("main")
    assert [len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) for paper in ("A4", "Letter")] == [1, 1]


def test_the_broken_rice_from_photo_to_certificate(data, run, tmp_path):
    assert run("measure", data / "cases" / "broken-rice" / "photo.jpg", "-o", tmp_path / "rice.csv")[0] == 0
    spec = limits(tmp_path, "of = 'broken_pct'; max = 5")
    assert run("summary", tmp_path / "rice.csv", "--spec", spec, "-o", tmp_path / "rice.html")[0] == 3
    found = re.search(r"broken_pct is ([\d.]+)", (tmp_path / "rice.html").read_text(encoding="utf-8"))
    assert float(found[1]) == pytest.approx(22, abs=2)


def test_sorghum_against_peoples_outlines(data):
    photo = data / "sorghum" / "photos" / "4305.jpg"
    areas = np.bincount(cv2.imread(data / "sorghum" / "truth" / f"{photo.stem}.png", cv2.IMREAD_UNCHANGED).ravel())[1:]
    row = summary(measure(photo, features="shape"), of="area_px").iloc[0]
    assert row["count"] == pytest.approx(np.count_nonzero(areas), rel=0.02)
    assert row["area_px_d50"] == pytest.approx(np.median(areas[areas > 0]), rel=0.05)
