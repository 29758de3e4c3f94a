"""Cameras and brokers that need a password, and a folder that is watched."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from scenes import ORANGE, save, tray
from servers import network_camera, until

pytestmark = pytest.mark.full
SECRET = "p@ss/w0rd"


def holds(user, secret):
    """Whether any file of the project or of its export has it."""
    archive = user.page.request.get(user.app.address + user.post("export")["download"]).body()
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        exported = list(map(files.read, files.namelist()))
    kept = [path.read_bytes() for path in user.files.rglob("*") if path.is_file()]
    return any(secret.encode() in data for data in (*exported, *kept, user.app.log.read_bytes()))


def test_a_network_camera_is_added_and_its_password_stays_apart(user, tmp_path, program, peers):
    address, _ = network_camera(tmp_path, program, peers, SECRET)
    user.create().visit("camera")
    user.unfold("A network camera")
    form = user.page.locator("#rtsp")
    typed = {"Name of the camera": "Line 2", "User": "ann", "Password": SECRET}
    for label, text in (typed | {"Address": address.replace("//", "//ann:w0rd@")}).items():
        form.get_by_label(label, exact=True).fill(text)
    user.press("Add this camera")
    user.sees("type any user and password into their own fields")
    user.look("camera-mistake")
    form.get_by_label("Address", exact=True).fill(address)
    user.go("Add this camera")
    answer = user.until(lambda: user.page.request.get(user.url("camera/picture")), lambda answer: answer.ok)
    assert np.asarray(Image.open(io.BytesIO(answer.body()))).mean((0, 1)) == pytest.approx(ORANGE, abs=12)
    user.page.goto("about:blank")

    user.post("stations", kind="belt")
    user.post("station/start", {"camera.source": address}, name="belt-1")
    assert user.station(lambda state: state["status"] or state["error"])["error"] is None
    user.page.request.post(f"{user.app.address}/stop")
    user.station(lambda state: state["state"] == "stopped")
    assert not holds(user, "w0rd")
    assert not any("w0rd" in user.text(page) for page in ("camera", "stations", "station?name=belt-1"))
    user.post("camera/remove", source=address)
    assert "Line 2" not in user.text("camera")


def test_only_an_installed_gentl_driver_can_be_added(tmp_path, needs, monkeypatch):
    needs("fastapi")
    from foodgauge.web.projects.equipment import Equipment
    from foodgauge.web.work.cameras import add_camera

    (tmp_path / "vendor.cti").touch()
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(tmp_path))
    source = add_camera(equipment := Equipment(tmp_path), "gentl", {"name": "A", "address": "7", "cti": "/tmp/a.cti"})
    assert equipment.camera_keys(source) == {"source": "gentl:7", "cti": str(tmp_path / "vendor.cti")}


def test_a_watched_folder_sends_to_a_broker_whose_password_goes_nowhere_else(user, broker, heard, tmp_path):
    user.create().post("stations", kind="belt")
    form = {"camera.source": "incoming", "mqtt.broker": f"127.0.0.1:{broker.port}", "mqtt.topic": "belt"}
    form |= {"mqtt.username": "ann", "mqtt.password": "s3cret", "heartbeat.output.kind": "mqtt"}
    user.post("station/start", form | {"heartbeat.output.mqtt": "belt/gate"}, name="belt-1")
    assert user.station(lambda state: state["status"] or state["error"])["error"] is None
    save(tmp_path / "a.png", tray([40, 50], across=2)).rename(user.files / "incoming" / "a.png")
    until(lambda: len(heard["items"]) >= 2 and any(message["value"] for message in heard["gate"]))
    assert [item["area_px"] for item in heard["items"][:2]] == pytest.approx([np.pi * 40**2, np.pi * 50**2], rel=0.03)
    user.page.request.post(f"{user.app.address}/stop")
    user.station(lambda state: state["state"] == "stopped")
    assert not holds(user, "s3cret")
    assert "One is kept for this broker" in user.text("station?name=belt-1")
    user.post("station", {"mqtt.broker": f"localhost:{broker.port}"}, name="belt-1")
    user.post("export")
    assert "password_env" not in (user.files / "stations" / "belt-1.toml").read_text()
