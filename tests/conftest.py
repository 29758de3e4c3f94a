import importlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

import foodgauge
from foodgauge.cli import main
from scenes import weighed_set
from servers import Program, free_port


def unavailable(reason):
    """Skip on a user's machine. Where everything should be there, as in CI, fail."""
    (pytest.fail if os.environ.get("FOODGAUGE_NO_SKIPS") else pytest.skip)(reason)


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    """GenICam broadcasts, so its tests run only where there is no network. Another test starts them there."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not os.environ.get("FOODGAUGE_ISOLATED"):
        items[:] = [item for item in items if not item.get_closest_marker("genicam")]


@pytest.fixture
def run(monkeypatch, capsys):
    """A command's exit status, output and messages."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["foodgauge", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.fixture(scope="session")
def program():
    """The path of a program that only CI is sure to have."""
    return lambda name: (
        shutil.which(name) or shutil.which(f"/usr/sbin/{name}") or unavailable(f"{name} is not on the PATH")
    )


@pytest.fixture
def peers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FOODGAUGE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        unavailable("the public data sets are absent: set FOODGAUGE_DATA")
    return folder


@pytest.fixture(scope="session")
def needs():
    """Import a module that only an extra brings."""

    def module(name):
        try:
            return importlib.import_module(name)
        except ImportError:
            return unavailable(f"{name} is not installed")

    return module


@pytest.fixture(scope="session")
def torch(needs):
    needs("timm")
    return needs("torch")


@pytest.fixture
def base_install(monkeypatch):
    """As if the extra `deep` were absent."""
    monkeypatch.setattr("foodgauge.learn.tuning.find_spec", lambda name: None)


@pytest.fixture(scope="module")
def browser(needs, program):
    """Playwright keeps an event loop running, beside which no other test could start one."""
    with needs("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture(scope="session")
def weighed(tmp_path_factory):
    """A sheet of 40 photos of ellipsoids, whose masses follow their volumes."""
    return weighed_set(tmp_path_factory.mktemp("weighed"), 40, seed=1)


@pytest.fixture(scope="session")
def trained(weighed):
    return foodgauge.train(weighed, "mass_g", weighed.parent / "mass.onnx", method="power-law,ridge")


@pytest.fixture(scope="session")
def model_path(weighed, trained):
    return weighed.parent / "mass.onnx"


@pytest.fixture
def broker(tmp_path, program, needs, peers):
    """It keeps a subscriber's messages over a restart."""
    needs("paho.mqtt")
    port = free_port()
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "ann", "s3cret"], check=True)
    (tmp_path / "m.conf").write_text(
        f"listener {port} 127.0.0.1\nuser root\npassword_file {tmp_path / 'users'}\npersistence true\n"
        f"persistence_location {tmp_path}/\nautosave_on_changes true\nautosave_interval 1\n"
    )
    return peers.enter_context(Program(program("mosquitto"), "-c", tmp_path / "m.conf", port=port))


@pytest.fixture
def heard(broker, needs, peers, monkeypatch):
    """What a subscriber gets, by the end of its topic."""
    monkeypatch.setenv("BROKER_PASSWORD", "s3cret")
    paho, messages, ready = needs("paho.mqtt.client"), {"items": [], "status": [], "gate": []}, threading.Event()
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.on_connect = lambda *_: client.subscribe("belt/#", 1)
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _, __, message: messages[message.topic.split("/")[1]].append(json.loads(message.payload))
    client.username_pw_set("ann", "s3cret")
    client.reconnect_delay_set(0.1, 0.1)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    peers.callback(lambda: (client.disconnect(), client.loop_stop()))
    assert ready.wait(20)
    return messages
