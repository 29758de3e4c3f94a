"""A belt from a video alone. The simulated videos know their own counts."""

import json
import shutil
import tomllib

import cv2
import numpy as np
import pytest

import foodgauge
from belts import film, passing, row_of_discs, station, table_of, video
from foodgauge import InputError
from foodgauge.files.frames import read_frames
from foodgauge.files.photos import read_photo
from foodgauge.line.survey import survey
from foodgauge.simulate.crowd import Crowd, CrowdSettings

SMALL = {"size_px": (320, 240), "belt_px": 180, "radius_px": 15, "frames": 90, "px_per_frame": 5, "items": 12}
RADII = [30, 38, 25, 34]


def crowd(**changes):
    return Crowd(CrowdSettings(**SMALL | changes))


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    row = row_of_discs(RADII, 130)
    return video(tmp_path_factory.mktemp("discs") / "discs.avi", film(row, passing(row, 14)))


@pytest.mark.parametrize(("degrees", "direction"), [(3, "right"), (270, "down"), (35, 35), (200, 200)])
def test_the_direction_is_found_under_shake(tmp_path, degrees, direction):
    clip = crowd(degrees=degrees, pattern="holes", shake_px=2).write(tmp_path / "v.mp4")
    assert survey(clip).direction == pytest.approx(direction, abs=3)


@pytest.mark.parametrize(("pattern", "speed"), [("holes", 26), ("rods", 19)])
def test_a_fast_pattern_that_seems_to_run_backward_does_not_mislead(tmp_path, pattern, speed):
    seen = survey(crowd(pattern=pattern, px_per_frame=speed, frames=30).write(tmp_path / "v.mp4"))
    assert (seen.direction, seen.px_per_frame) == ("right", pytest.approx(speed, abs=1.5))


def test_bars_and_a_clock_are_no_part_of_the_region(tmp_path):
    belt = crowd(pattern="rods", degrees=270, size_px=(200, 300), belt_px=200)
    frames = [np.pad(belt.frame(number), ((0, 0), (160, 40), (0, 0))) for number in range(60)]
    for number, frame in enumerate(frames):
        cv2.putText(frame, f"10:{number:02}", (5, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    left, top, width, height = survey(video(tmp_path / "v.avi", frames)).region
    assert (left, top, left + width, height) == (pytest.approx(152, abs=12), 0, pytest.approx(368, abs=12), 300)


def test_a_spotless_belt_is_kept_whole_though_one_lane_moves(tmp_path):
    row = row_of_discs(RADII, 130)
    seen = survey(video(tmp_path / "v.avi", film(row, passing(row), plain=True)))
    assert (seen.direction, seen.region) == ("right", (0, 0, 400, 300))


def test_a_plain_belt_gives_a_count_a_video_a_station_and_a_contact_sheet(discs, run, tmp_path):
    outputs = "-o", tmp_path / "r.sqlite", "--video-out", tmp_path / "v.mp4", "--save-station", tmp_path / "s.toml"
    status, out, err = run("line", discs, *outputs, "--json")
    summary = json.loads(out)
    assert (status, summary["items"], "Assumed: The belt runs right" in err) == (0, 4, True)
    assert np.sqrt(table_of(tmp_path / "r.sqlite")["area_px"] / np.pi).tolist() == pytest.approx(RADII, abs=1)

    frames = dict(read_frames(tmp_path / "v.mp4", range(1000)))
    assert (len(frames), (tmp_path / "v.mp4").read_bytes()[4:8]) == (summary["frames"], b"ftyp")
    red, green, blue = np.moveaxis(frames[24].astype(int), 2, 0)  # one disc lies on each side of the line
    is_counted, is_ahead = (green > red + 110) & (green > blue + 110), (blue > red + 130) & (green > red + 110)
    assert np.nonzero(is_counted)[1].mean() == pytest.approx(2 * (24 * 14 - 60), abs=15)
    assert np.nonzero(is_ahead)[1].max() < 400
    assert np.nonzero(np.minimum(red, green) > blue + 130)[1].min() == pytest.approx(400, abs=4)

    assert tomllib.loads((tmp_path / "s.toml").read_text(encoding="utf-8"))["belt"]["direction"] == "right"
    assert foodgauge.run_line(tmp_path / "s.toml", tmp_path / "again.sqlite").items == 4

    for name in ("sheet.jpg", "sheet.png", "shift.html"):
        foodgauge.export(tmp_path / "r.sqlite", tmp_path / name)
    sheet = read_photo(tmp_path / "sheet.png").astype(int)
    is_disc = (sheet[..., 0] > sheet[..., 2] + 10) & (sheet[..., 0] > 200)
    is_disc = cv2.erode(is_disc.view(np.uint8), np.ones((15, 15)))
    assert cv2.connectedComponents(is_disc)[0] - 1 == 4
    assert (tmp_path / "shift.html").read_text(encoding="utf-8").count("<figcaption>Item ") == 4


def test_only_its_own_unedited_outputs_are_replaced(discs, tmp_path):
    outputs = {"video_out": tmp_path / "v.mp4", "save_station": tmp_path / "s.toml"}
    for name in ("a", "b"):
        foodgauge.run_line(discs, tmp_path / f"{name}.sqlite", **outputs)
    (tmp_path / "s.toml").write_text((tmp_path / "s.toml").read_text().replace("0.5", "0.6"))
    shutil.copy(discs, tmp_path / "v.mp4")
    for key, path in outputs.items():
        with pytest.raises(InputError, match="--overwrite"):
            foodgauge.run_line(discs, tmp_path / "c.sqlite", **{key: path})
    with pytest.raises(InputError, match="also an input"):
        foodgauge.run_line(tmp_path / "v.mp4", tmp_path / "c.sqlite", video_out=tmp_path / "v.mp4", overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.sqlite", "b.sqlite", "s.toml", "v.mp4"]


def test_a_model_weighs_and_a_renamed_video_resumes(discs, model_path, tmp_path):
    summary = foodgauge.run_line(discs, tmp_path / "r.sqlite", model=model_path)
    assert (summary.items, table_of(tmp_path / "r.sqlite")["mass_g"].notna().all()) == (4, True)
    renamed = shutil.copy(discs, tmp_path / "other.avi")
    assert foodgauge.run_line(renamed, tmp_path / "r.sqlite", model=[model_path], resume=True).items == 4


def test_food_on_a_belt_with_holes_is_counted_and_the_station_keeps_its_colours(tmp_path):
    belt = crowd(pattern="holes", degrees=150, shake_px=1.5)
    summary = foodgauge.run_line(
        belt.write(tmp_path / "v.mp4"), tmp_path / "r.sqlite", save_station=tmp_path / "s.toml"
    )
    assert (summary.items, "[palette]" in (tmp_path / "s.toml").read_text(encoding="utf-8")) == (belt.count, True)
    assert foodgauge.check(tmp_path / "s.toml").failed == {}
    with pytest.raises(InputError, match="made for 320x240"):
        larger = crowd(size_px=(400, 300), frames=20).write(tmp_path / "w.mp4")
        foodgauge.run_line(tmp_path / "s.toml", tmp_path / "w.sqlite", source=larger)


def holes(frames):
    """So few that the belt passes for a plain one."""
    return film([(x, y, 24) for x in range(-1500, 400, 110) for y in (70, 230)], np.arange(frames) * 22)


def test_holes_alone_are_never_counted_from_a_video(run, tmp_path):
    status, out, err = run("line", video(tmp_path / "v.avi", holes(30)), "-o", tmp_path / "r.sqlite")
    assert (status, out, (tmp_path / "r.sqlite").exists()) == (2, "", False)
    assert all(word in err for word in ("not_plain", "evenly spaced", "foodgauge teach"))


@pytest.mark.parametrize(("recipe", "alarms"), [("", ["pattern"]), ("recipe.find.method = 'plain'", [])])
def test_a_station_that_counts_holes_raises_an_alarm_unless_it_was_told_to(tmp_path, recipe, alarms):
    clip = video(tmp_path / "v.avi", holes(45))
    assert list(foodgauge.run_line(station(tmp_path, top=recipe), tmp_path / "r.sqlite", source=clip).alarms) == alarms


def test_food_of_several_sizes_in_regular_rows_is_no_pattern(tmp_path):
    """The belt is full from the start. The areas differ by up to a quarter, and 9 discs cross the line."""
    discs = [(145 - 110 * index, 150, (24, 25.5, 22.5)[index % 3]) for index in range(15)]
    summary = foodgauge.run_line(video(tmp_path / "v.avi", film(discs, np.arange(46) * 22)), tmp_path / "r.sqlite")
    assert (summary.items, summary.alarms) == (9, {})


def test_a_video_in_which_nothing_travels_is_refused(tmp_path):
    with pytest.raises(InputError, match="Nothing travels"):
        foodgauge.run_line(
            crowd(px_per_frame=0, pattern="holes", shake_px=2).write(tmp_path / "v.mp4"), tmp_path / "r.sqlite"
        )


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent.mp4", {}, "There is no video"),
        ("text.mp4", {}, "can't be read as a video"),
        ("text.mp4", {"source": "usb:0"}, "Give only the video"),
        ("text.mp4", {"video_out": "v.avi"}, "must end in .mp4"),
        ("text.mp4", {"finder": "absent.onnx"}, "Can't read the finder"),
        ("s.toml", {"save_station": "t.toml"}, "is a station already"),
        ("s.toml", {"video_out": "v.mp4", "resume": True}, "can't go with --resume"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, name, options, message):
    monkeypatch.chdir(tmp_path)
    station(tmp_path)
    (tmp_path / "text.mp4").write_text("no video")
    with pytest.raises(InputError, match=message):
        foodgauge.run_line(name, "r.sqlite", **options)


def test_a_simulated_belt_says_so_however_its_source_is_spelt(tmp_path):
    camera = "source = 'Simulated'\nsize_px = [240, 178]\nfps = 5"
    summary = foodgauge.run_line(station(tmp_path, "[simulation]\nitems = 1", camera=camera), tmp_path / "r.sqlite")
    assert summary.sentence.startswith("Simulated: ")
