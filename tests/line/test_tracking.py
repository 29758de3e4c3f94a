import math
from itertools import pairwise

import cv2
import numpy as np
import pytest

import foodgauge
from belts import film, passing, picture, played, row_of_discs, station, tracked_count, video
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.settings import BeltSettings
from foodgauge.line.tracking import Tracker
from foodgauge.line.views import FrameScenes
from foodgauge.simulate.belt import Belt, BeltSimulation
from foodgauge.simulate.crowd import Crowd, CrowdSettings
from foodgauge.vision import masks
from foodgauge.vision.pipeline import Scene

RADII = [30, 38, 25, 34, 42]


def radii(table):
    return np.sqrt(table["area_px"] / math.pi).round().tolist()


def journey(*places, step=10):
    return np.concatenate([np.linspace(a, b, round(abs(b - a) / step) + 2) for a, b in pairwise(places)])


@pytest.mark.parametrize("plain", [False, True], ids=["mottled", "plain"])
@pytest.mark.parametrize(
    "travels",
    [
        journey(0, 1250),
        np.concatenate([journey(0, 260), 260 + 3 * np.sin(np.arange(40)), journey(260, 1250)]),
        journey(0, 440, 400, 460, 330, 1250),
        journey(0, 780, 80, 1250),
    ],
    ids=["steady", "jitters on the line", "reverses", "reverses out of sight"],
)
def test_each_item_is_counted_once_and_whole(tmp_path, travels, plain):
    summary, table = played(tmp_path, film(row_of_discs(RADII), travels, plain))
    assert (radii(table), set(table["flags"]), summary.alarms) == (RADII, {""}, {})


@pytest.mark.parametrize(
    ("direction", "turn"),
    [("left", lambda p: p[:, ::-1]), ("down", lambda p: p.swapaxes(0, 1)), ("up", lambda p: p.swapaxes(0, 1)[::-1])],
)
def test_every_direction(tmp_path, direction, turn):
    discs = row_of_discs(RADII[:3])
    pictures = (turn(picture).copy() for picture in film(discs, passing(discs)))
    assert radii(played(tmp_path, pictures, belt=f"direction = '{direction}'")[1]) == RADII[:3]


def test_the_wrong_direction_raises_an_alarm(tmp_path):
    discs = row_of_discs(RADII * 2)
    summary, _ = played(tmp_path, film(discs, passing(discs, 20)), belt="direction = 'left'")
    assert (summary.items, list(summary.alarms)) == (0, ["direction"])


def test_three_abreast_and_two_that_touch(tmp_path):
    discs = [(-60, 55, 30), (-60, 150, 31), (-60, 245, 32), (-250, 110, 36), (-250, 181, 37)]
    assert sorted(radii(played(tmp_path, film(discs, passing(discs)))[1])) == [30, 31, 32, 36, 37]


def test_an_item_that_is_lost_for_some_frames_or_in_dropped_ones(tmp_path):
    discs = row_of_discs(RADII[:2])
    pictures = [None if 400 < at < 470 else picture([] if 220 < at < 300 else discs, at) for at in passing(discs, 8)]
    summary, table = played(tmp_path, pictures)
    assert (radii(table), summary.dropped_frames) == (RADII[:2], 8)


def test_what_does_not_cross_the_line_is_not_counted(tmp_path):
    """One passes beyond the line's end, one is past it at the start, one is fixed, and one is taken off before it."""
    moving = [(-60, 60, 30), (-60, 240, 33), (300, 60, 25)]
    pictures = (
        picture([*moving, (340 - at, 150, 20), *[(-250, 60, 28)] * int(at < 380)], at) for at in range(0, 800, 10)
    )
    summary, table = played(tmp_path, pictures, belt="direction = 'right'\nline_ends = [0, 0.6]")
    assert (radii(table), summary.uncertain, "in doubt by 1" in summary.sentence) == ([30], 1, True)


@pytest.mark.parametrize("plain", [False, True], ids=["mottled", "plain"])
@pytest.mark.parametrize("step", [95, 150, 260])
def test_items_that_move_more_than_their_length_are_right_or_alarmed(tmp_path, step, plain):
    discs = [(-60 - x, y, r) for x, y, r in zip([0, 130, 330, 480, 700], [100, 200, 140, 90, 210], RADII, strict=True)]
    summary, _ = played(tmp_path, film(discs, passing(discs, step), plain))
    assert summary.items == 5 or "tracking" in summary.alarms
    assert summary.items == 5 or step > 200


def test_an_item_cut_by_the_side_is_counted_and_rejected_as_unmeasured(tmp_path):
    discs = [(-60, 15, 30), (-200, 150, 35)]
    summary, table = played(tmp_path, film(discs, passing(discs)))
    assert sorted(table[["class", "reject", "flags"]].to_numpy().tolist()) == [
        ["pass", 0, ""],
        ["unmeasured", 1, "edge"],
    ]
    assert "1 could not be measured" in summary.sentence


def test_with_a_trigger_each_one_is_an_item(tmp_path):
    pictures = [picture([(190, 150, 30), (50, 150, 40)], 0), None, picture([], 0), picture([(230, 100, 35)], 0)]
    _, table = played(tmp_path, pictures, belt="count = 'nearest'")
    assert table["flags"].tolist() == ["", "no_photo", "no_item", ""]
    assert (table["reject"].tolist(), radii(table.dropna(subset="area_px"))) == ([0, 1, 1, 0], [30, 35])


@pytest.mark.parametrize("step", [5, 16, 20, 32])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_spotless_belt_in_a_compressed_video(tmp_path, step, noise):
    discs = row_of_discs([25 + (7 * index) % 19 for index in range(10)])
    clip = video(tmp_path / "belt.avi", film(discs, passing(discs, step), plain=True), noise=noise)
    summary = foodgauge.run_line(station(tmp_path), tmp_path / "r.sqlite", source=clip)
    assert (summary.items, summary.unmeasured) == (10, 0)


@pytest.mark.parametrize(
    ("changes", "misses"),
    [
        ({"degrees": 215, "pattern": "holes"}, 0),
        ({"shake_px": 7, "pattern": "rods"}, 0),
        ({"jostle_px": 6, "hold_back": 0.6, "overlap": 0.3}, 0),
        ({"radius_px": 9, "px_per_frame": 12, "frames": 41, "items": 60, "perspective": 0.15}, 0),
        ({"stalls": 3, "degrees": 90}, 0),
        ({"shake_px": 3}, 0.2),
    ],
    ids=["oblique", "shake", "bunching", "small and fast in perspective", "stalls", "misses"],
)
def test_a_crowd_is_counted_from_its_outlines(changes, misses):
    small = {"size_px": (320, 240), "belt_px": 180, "radius_px": 15, "frames": 100, "items": 22}
    crowd = Crowd(CrowdSettings(**small | changes))
    assert (tracked_count(crowd, misses), crowd.count > 15) == (crowd.count, True)


def test_a_spot_that_is_found_in_place_of_its_item_is_not_measured_for_it():
    frame, crossings = picture([], 0, plain=True), []
    tracker = Tracker(BeltGeometry((0, 0, 400, 300), BeltSettings(direction="right")))
    for x in range(60, 400, 20):
        rim = cv2.ellipse2Poly((x, 150), (60, 60) if 100 < x < 260 else (20, 20), 0, 0, 360, 5)
        item = masks.convex(rim).flagged("doubtful") if 100 < x < 260 else masks.convex(rim)
        tracker.follow(frame)
        crossings += tracker.update(FrameScenes(Scene(frame, [item], [{}], (), "", None, None)))
    assert [crossing.views[0].item.flags for crossing in crossings + tracker.finish()] == [("doubtful",)]


def test_the_dust_of_an_empty_belt_is_not_shown_to_the_network(tmp_path, monkeypatch):
    monkeypatch.setattr("foodgauge.vision.finders.objects.look", lambda *_: pytest.fail("It was called."))
    belt = Belt(BeltSimulation(items=1))
    summary, _ = played(tmp_path, (belt.frame(step / 30 - 3) for step in range(6)))
    assert (summary.items, summary.frames, summary.unjudged_frames) == (0, 6, 0)
