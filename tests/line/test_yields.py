import json
import math
from datetime import UTC, datetime
from functools import reduce

import numpy as np
import pandas as pd
import pytest

import foodgauge
from belts import START, film, played, row_of_discs
from foodgauge import InputError
from foodgauge.files.nmea import BrokenSentence, position_in, read_fixes
from foodgauge.files.photos import read_photo

METRES_NORTH = 111_132.9 / 60
"""A minute of latitude at 45 degrees."""


def sentence(body):
    return f"${body}*{reduce(lambda a, b: a ^ b, body.encode()):02X}\r\n"


def rmc(time, north_m, status="A"):
    moment = datetime.fromtimestamp(time, UTC)
    return sentence(
        f"GNRMC,{moment:%H%M%S},{status},45{north_m / METRES_NORTH:09.6f},N,00700.0,W,1.9,0,{moment:%d%m%y},,,A"
    )


def test_degrees_and_minutes():
    fix = position_in(sentence("GPGGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,").encode())
    assert (fix.lat, fix.lon, fix.second_of_day) == pytest.approx((48.1173, 11 + 31 / 60, 12 * 3600 + 35 * 60 + 19))


@pytest.mark.parametrize(
    "text",
    [sentence("GPGGA,,,,,,0,,,,,,,,"), rmc(START, 5, "V"), sentence("GPGGA,123519,4807.038,N,01131.000,E,6,,,,M,,M,,")],
)
def test_a_sentence_without_a_fix_gives_no_position(text):
    assert position_in(text.encode()) is None


@pytest.mark.parametrize("form", ["NMEA,{},1789374600000", '12:35:19;"{}"'])
def test_a_logger_may_write_around_each_sentence(form):
    text = sentence("GPGGA,123519,4830.000,N,01115.000,E,1,08,0.9,545.4,M,46.9,M,,").strip()
    fix = position_in(form.format(text).encode())
    assert (fix.lat, fix.lon) == pytest.approx((48.5, 11.25))


def test_a_sentence_that_has_lost_fields_is_broken_though_its_checksum_fits():
    with pytest.raises(BrokenSentence):
        position_in(sentence("GPRMC,123519,A,4807.038").encode())


def test_real_logs(data):
    boat = np.array(read_fixes(data / "field" / "nmea" / "bundg_zeus_9.log"))
    assert boat[0] == pytest.approx(
        [datetime(2018, 8, 20, 9, 47, 36, tzinfo=UTC).timestamp(), 52 + 51.0094 / 60, 5 + 18.8172 / 60]
    )
    assert set(np.diff(boat[:, 0])) <= {1, 2}
    path = data / "field" / "nmea" / "quectel-eg25-g.log"
    lines = [line.split(",") for line in path.read_text().splitlines()]
    with_fix = {
        fields[1]
        for fields in lines
        if (fields[0][3:], fields[2:3]) == ("RMC", ["A"]) or (fields[0][3:] == "GGA" and fields[6] != "0")
    }
    fixes = read_fixes(path)
    assert (len(fixes), all(lat and lon for _, lat, lon in fixes)) == (len(with_fix), True)


def test_midnight_and_broken_sentences(tmp_path):
    midnight = 86_400 * 20_000
    later = sentence("GPGGA,000001,4500.100,N,00700.000,W,1,08,0.9,5,M,4,M,,")
    (tmp_path / "a.log").write_text(
        rmc(midnight - 1, 0) + rmc(midnight, 1)[:30] + "\n" + rmc(midnight, 1).replace(",N,", ",S,") + later
    )
    assert [fix[0] - midnight for fix in read_fixes(tmp_path / "a.log")] == [-1, 1]


def test_a_run_is_joined_to_its_track_with_the_delay(tmp_path, model_path):
    """1 m/s northward. The fix is lost for a while, and the harvester's belt takes 4 s."""
    times = START + np.arange(-10, 40)
    (tmp_path / "gps.log").write_text(
        "".join(rmc(moment, moment - times[0], "V" if 6 < moment - START < 12 else "A") for moment in times)
    )
    discs = row_of_discs([50] * 12, 600)
    gps = "[gps]\nsource = 'gps.log'\ndelay_s = 4\nswath_m = 0.5\ncell_m = 1"
    camera = "source = 'film'\nstart = 2027-01-15T08:00:00Z"
    _, table = played(tmp_path, film(discs, range(0, 7200, 10)), gps, top=f"models = '{model_path}'", camera=camera)
    harvested = (260 + 600 * np.arange(12)) / 300 - 4
    placed = table["lat"].notna()
    assert placed.tolist() == [not 6 < moment < 12 for moment in harvested]
    assert ((table["lat"] - 45) * 60 * METRES_NORTH)[placed].tolist() == pytest.approx(harvested[placed] + 10, abs=0.25)

    foodgauge.export(tmp_path / "r.sqlite", tmp_path / "map.geojson")
    cells = pd.DataFrame(
        feature["properties"] for feature in json.loads((tmp_path / "map.geojson").read_text())["features"]
    )
    assert cells["area_m2"].sum() == pytest.approx(0.5 * (24 - 6), rel=0.01)
    assert cells["mass_kg"].sum() == pytest.approx(table["mass_g"][placed].sum() / 1000, rel=0.01)
    foodgauge.export(tmp_path / "r.sqlite", tmp_path / "map.png")
    assert read_photo(tmp_path / "map.png").shape[1] > 1000
    foodgauge.export(tmp_path / "r.sqlite", tmp_path / "items.geojson", table="items")
    points = json.loads((tmp_path / "items.geojson").read_text())["features"]
    assert [point["geometry"] is not None for point in points] == placed.tolist()


def test_the_corn_log_gives_the_yield_that_its_own_distances_give(data, tmp_path, run):
    path = data / "field" / "yield" / "gartner.corn.txt"
    log = pd.read_csv(path, sep="\t")
    tonnes, hectares = (log["mass"] * log["seconds"]).sum() * 0.45359237e-3, log["dist"].sum() * 0.0254 * 9.144 / 1e4
    status, out, _ = run(
        "yield-map", path, "--mass", "mass", "--unit", "lb/s", "--swath-m", 9.144, "-o", tmp_path / "m.geojson"
    )
    features = json.loads((tmp_path / "m.geojson").read_text())["features"]
    cells = pd.DataFrame(feature["properties"] for feature in features)
    assert (status, 10 * cells["mass_kg"].sum() / cells["area_m2"].sum()) == (
        0,
        pytest.approx(tonnes / hectares, rel=0.03),
    ), out
    (west, south), _, (east, north) = features[0]["geometry"]["coordinates"][0][:3]
    assert ((north - south) * 111_112, (east - west) * 111_500 * math.cos(math.radians(south))) == pytest.approx(
        (10, 10), rel=0.005
    )
    assert log["long"].min() - 2e-4 < west < log["long"].max()
    with pytest.raises(InputError, match="Give the unit of 'mass'"):
        foodgauge.yield_map(path, mass="mass", swath_m=9)


@pytest.mark.parametrize("blank", [range(0), range(50, 120), range(0, 200, 3)])
@pytest.mark.parametrize("unit", ["kg", "kg/s"])
def test_a_blank_mass_is_missing_and_not_zero(tmp_path, blank, unit):
    """1 kg for each metre of a swath of 2 m is 5 t/ha. The unit stands in a row of its own."""
    rows = [f"{t},{50 + t / 111_229},8,{'' if t in blank else 1}" for t in range(200)]
    (tmp_path / "h.csv").write_text("\n".join(["time,lat,lon,mass", f"s,deg,deg,{unit}", *rows]))
    result = foodgauge.yield_map(tmp_path / "h.csv", mass="mass", swath_m=2)
    assert result.figures["t_per_ha"] == pytest.approx(5, rel=0.015)
    assert result.figures["area_ha"] == pytest.approx((200 - len(blank)) * 2e-4, rel=0.015)
