"""One contract for every camera, against its real peer where there is one."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from belts import SIZE, station, video
from foodgauge import InputError
from foodgauge.core.clock import now
from foodgauge.devices.cameras import open_camera
from foodgauge.devices.cameras.base import CameraSettings, Ended
from foodgauge.devices.cameras.genicam import to_rgb
from foodgauge.devices.simulated import BeltCamera
from foodgauge.simulate.belt import BeltSimulation
from scenes import ORANGE, ground, save
from servers import Program, network_camera, until

FULL, GENICAM = pytest.mark.full, [pytest.mark.full, pytest.mark.genicam]
SECRET = "p@ss/w0rd"


class V4l2:
    """A scripted stand-in for OpenCV's capture of a USB camera, for which there is no software peer."""

    plugged = True

    def __init__(self, *_):
        self.values = {cv2.CAP_PROP_FPS: 20, cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_AUTO_EXPOSURE: 3}
        self.limits = {
            cv2.CAP_PROP_FRAME_WIDTH: SIZE[0],
            cv2.CAP_PROP_FRAME_HEIGHT: SIZE[1],
            cv2.CAP_PROP_EXPOSURE: 300,
        }

    def isOpened(self):
        return self.plugged

    def get(self, name):
        return self.values.get(name, -1)

    def set(self, name, value):
        if name == cv2.CAP_PROP_GAIN or (name == cv2.CAP_PROP_EXPOSURE and self.get(cv2.CAP_PROP_AUTO_EXPOSURE) != 1):
            return False
        self.values[name] = min(value, self.limits.get(name, value))
        return True

    def read(self):
        time.sleep(0.05)
        return self.plugged, ground(ORANGE[::-1], SIZE)

    grab = release = isOpened


@pytest.fixture
def source(request, tmp_path, peers, program, needs, monkeypatch):
    """A driver's settings, whether it sees orange, and how to unplug it and plug it in again."""
    name, scene = request.param, SimpleNamespace(is_orange=True, peers=[], settings={})
    if name == "video":
        scene.settings = {"source": str(video(tmp_path / "a.avi", [ground(ORANGE, SIZE)] * 30))}
    elif name == "folder":
        for number in range(30):
            save(tmp_path / f"{number}.png", ground(ORANGE, SIZE))
        scene.settings = {"source": str(tmp_path), "fps": 9}
    elif name == "simulated":
        scene.settings, scene.is_orange = {"source": "simulated", "size_px": SIZE}, False
    elif name == "usb":
        monkeypatch.setattr(cv2, "VideoCapture", V4l2)
        scene.settings = {"source": "usb:0"}
        plug = {"stop": False, "start": True}
        scene.peers = [
            SimpleNamespace(**{k: lambda v=v: monkeypatch.setattr(V4l2, "plugged", v) for k, v in plug.items()})
        ]
    elif name == "rtsp":
        scene.settings, scene.peers = rtsp(tmp_path, program, peers, monkeypatch)
    elif name == "aravis":
        needs("gi")
        scene.peers = [peers.enter_context(Program(program("arv-fake-gv-camera-0.8"), "-i", "127.0.0.1"))]
        scene.settings, scene.is_orange = {"source": "aravis:127.0.0.1", "size_px": SIZE, "fps": 20}, False
        time.sleep(0.3)
    else:
        cti = Path(needs("genicam").__file__).with_name("viky.cti")
        scene.settings, scene.is_orange = {"source": "gentl:", "cti": cti}, False

    def opened(**more):
        settings = CameraSettings.parse(scene.settings | more, "test")
        camera = BeltCamera(settings, BeltSimulation(items=1)) if name == "simulated" else open_camera(settings)
        return peers.enter_context(closing(camera))

    scene.open = opened
    return scene


def rtsp(folder, program, peers, monkeypatch):
    address, programs = network_camera(folder, program, peers, SECRET)
    monkeypatch.setenv("CAMERA_PASSWORD", SECRET)
    settings = {"source": address, "username": "ann", "password_env": "CAMERA_PASSWORD"}

    def is_up():
        try:
            open_camera(CameraSettings(**settings)).close()
        except InputError:
            return False
        return True

    until(is_up)
    return settings, programs


def drivers(*names):
    marks = {"rtsp": FULL, "aravis": GENICAM, "gentl": GENICAM}
    return pytest.mark.parametrize("source", [pytest.param(n, marks=marks.get(n, ())) for n in names], indirect=True)


@drivers("video", "folder", "simulated", "usb", "rtsp", "aravis", "gentl")
def test_frames_are_rgb_of_the_size_read_back_and_in_order(source):
    camera = source.open()
    frames = [until(camera.read) for _ in range(5)]
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    height, width, channels = frames[0].picture.shape
    assert (frames[0].picture.dtype, channels) == (np.uint8, 3)
    assert (camera.read_back.get("width_px", width), camera.read_back.get("height_px", height)) == (width, height)
    assert not source.is_orange or frames[-1].picture[9, 9] == pytest.approx(ORANGE, abs=6)
    assert not np.shares_memory(frames[0].picture, frames[1].picture)


@drivers("video", "folder", "simulated")
def test_a_recording_gives_every_frame_and_ends(source):
    camera, count = source.open(), 0
    with pytest.raises(Ended):
        while True:
            count += 1 + camera.read().dropped
    assert (count, camera.is_live) == (camera.frames, False)


@drivers("usb", "rtsp", "aravis", "gentl")
def test_after_a_pause_a_live_camera_gives_a_fresh_frame_and_counts_the_rest(source):
    camera = source.open()
    until(camera.read)
    time.sleep(2)
    frame = until(camera.read)
    assert now() - frame.time < 1
    assert frame.dropped >= 10


@drivers("usb", "rtsp", "aravis")
def test_a_lost_camera_says_so_and_comes_back(source, capfd):
    camera = source.open()
    until(camera.read)
    for peer in source.peers:
        peer.stop()
    problem = until(lambda: camera.read() is None and camera.problem)
    for peer in source.peers:
        peer.start()
    until(lambda: camera.read() and not camera.problem)
    assert "w0rd" not in problem + "".join(capfd.readouterr())


@drivers("usb", "aravis")
def test_exposure_is_fixed_and_read_back_and_one_that_is_clipped_is_refused(source):
    with pytest.raises(InputError, match=r"camera\.exposure_us is 9e\+07, but the camera took"):
        source.open(exposure_us=9e7)
    assert source.open(exposure_us=12_000).read_back["exposure_us"] == 12_000


@drivers("aravis")
def test_triggers(source):
    camera = source.open(trigger="software", fps=5)
    times = [until(camera.read).time for _ in range(4)]
    assert np.diff(times).mean() > 0.15
    camera.close()
    with pytest.raises(InputError, match="this camera has Line0, Software"):
        source.open(trigger="hardware", trigger_line="Line7")
    camera, start = source.open(trigger="hardware"), now()
    while now() - start < 5:
        assert (camera.read(), camera.problem) == (None, ""), "the peer's line never fires, and that is no fault"
    source.peers[0].stop()
    source.peers[0].start()
    until(lambda: camera.read() or "restarted" in camera.problem or "lost" in camera.problem)


@drivers("rtsp")
def test_a_wrong_password_is_refused_and_printed_nowhere(source, tmp_path):
    camera = "".join(f"{key} = '{value}'\n" for key, value in source.settings.items())
    command = [sys.executable, "-m", "foodgauge", "check", station(tmp_path, camera=camera), "-o", tmp_path / "a.jpg"]
    out = subprocess.run(command, env=os.environ | {"CAMERA_PASSWORD": "wr0ng"}, capture_output=True, text=True)
    assert (out.returncode, "gives no stream" in out.stderr, "wr0ng" in out.stdout + out.stderr) == (2, True, False)


@FULL
def test_the_genicam_tests_where_no_broadcast_can_leave(program, needs):
    needs("gi"), needs("harvesters"), program("arv-fake-gv-camera-0.8")
    isolated = [program("unshare"), "-n", "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"]
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "genicam", __file__]
    out = subprocess.run(
        [*isolated, *tests], env=os.environ | {"FOODGAUGE_ISOLATED": "1"}, capture_output=True, text=True
    )
    assert (out.returncode, "7 passed" in out.stdout) == (0, True), out.stdout + out.stderr


@pytest.mark.parametrize(
    ("name", "red_at"), [("BayerRG8", (0, 0)), ("BayerGR8", (0, 1)), ("BayerGB8", (1, 0)), ("BayerBG8", (1, 1))]
)
def test_a_mosaic_keeps_red_red(name, red_at):
    mosaic = np.zeros((8, 8), np.uint8)
    mosaic[red_at[0] :: 2, red_at[1] :: 2] = 200
    assert to_rgb(mosaic.ravel(), 8, 8, name)[4, 4].tolist() == [200, 0, 0]


@pytest.mark.parametrize("address", ["rtsp://ann:s3cret@cam/1", "rtsp://cam/live?user=ann&password=s3cret"])
def test_a_password_in_the_address_is_refused_unseen(address):
    with pytest.raises(InputError, match="password_env") as caught:
        CameraSettings.parse({"source": address}, "s.toml")
    assert "s3cret" not in str(caught.value)


def test_a_watched_photo_is_read_when_it_is_whole_and_a_damaged_one_is_counted(tmp_path):
    whole = save(tmp_path / "all" / "2.png", ground(ORANGE, SIZE)).read_bytes()
    (tmp_path / "in").mkdir()
    camera = open_camera(CameraSettings(source=str(tmp_path / "in"), watch=True))
    (tmp_path / "in" / "a.png").write_bytes(whole[:200])
    assert [camera.read() for _ in range(15)] == [None] * 15
    (tmp_path / "in" / "a.png").write_bytes(whole)
    assert until(camera.read).name == "a.png"
    (tmp_path / "all" / "1.png").write_bytes(whole[:200])
    assert open_camera(CameraSettings(source=str(tmp_path / "all"))).read().dropped == 1
