"""The links to a plant, against mosquitto, mbpoll and an asyncua client."""

import asyncio
import json
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

import foodgauge
from belts import film, picture, played, row_of_discs, station
from foodgauge import InputError
from scenes import save
from servers import Program, free_port, listens, until

pytestmark = pytest.mark.full


class Running:
    """A station that watches a folder, into which `add` puts a photo of one disc. Small ones are rejects."""

    def __init__(self, folder, text):
        (folder / "in").mkdir()
        text += "\n[[rule]]\nwhen = 'width_px < 65'\nclass = 'small'\nreject = true"
        self.station = station(folder, text, belt="count = 'all'", camera="source = 'in'\nwatch = true")
        self.folder, self.run, self.added, self.status = folder, folder / "r.sqlite", 0, None

    def __enter__(self):
        self.stop, self.status = threading.Event(), None
        options = {"resume": True, "stop": self.stop, "show": lambda status: setattr(self, "status", status)}
        self.thread = threading.Thread(
            target=lambda: setattr(self, "summary", foodgauge.run_line(self.station, self.run, **options))
        )
        self.thread.start()
        until(lambda: self.status or not self.thread.is_alive())
        return self

    def __exit__(self, *_):
        self.stop.set()
        self.thread.join()

    def add(self, *radii, wait=True):
        for radius in radii:
            self.added += 1
            save(self.folder / "draft.png", picture([(200, 150, radius)], 0)).rename(
                self.folder / "in" / f"{self.added}.png"
            )
        until(lambda: not wait or self.status.items == self.added)


def mqtt(broker):
    login = "username = 'ann'\npassword_env = 'BROKER_PASSWORD'"
    return f"[mqtt]\nbroker = '127.0.0.1:{broker.port}'\ntopic = 'belt'\n{login}\n"


def ids(heard):
    return list(dict.fromkeys(item["id"] for item in heard["items"]))


def test_records_reach_mqtt_after_an_outage_and_no_password_is_kept(tmp_path, broker, heard, caplog):
    with Running(tmp_path, mqtt(broker)) as line:
        line.add(30, 40)
        until(lambda: ids(heard) == [1, 2] and heard["status"][-1]["judging"])
        broker.process.terminate()
        broker.process.wait()
        line.add(*[35] * 25)
        until(lambda: "mqtt" in line.status.alarms)
        broker.start()
        until(lambda: len(ids(heard)) == 27)
    assert (ids(heard), line.summary.unsent) == (list(range(1, 28)), {})
    assert [(item["class"], item["reject"]) for item in heard["items"][:2]] == [("small", 1), ("pass", 0)]
    until(lambda: heard["status"][-1] == {"judging": False, "connected": False})
    assert b"s3cret" not in line.run.read_bytes() + caplog.text.encode()


def test_a_broker_that_returns_gets_no_stale_command(tmp_path, broker, heard):
    discs = row_of_discs([28, 28], 900)

    def pictures():
        yield from film(discs, range(0, 400, 10))
        broker.process.terminate()
        broker.process.wait()
        yield from film(discs, range(400, 800, 10))
        broker.start()
        yield from film(discs, [800] * 120)
        yield from film(discs, [*range(800, 1400, 15), *range(1400, 1500, 2)])

    gate = "[[rule]]\nreject = true\n[gate]\noutput.mqtt = 'belt/gate'\ndistance_mm = 300\npulse_ms = 50"
    belt = "direction = 'right'\nmm_per_px = 1\non_fault = 'pass'"
    _, table = played(tmp_path, pictures(), mqtt(broker) + gate, is_live=True, belt=belt)
    assert table["gate"].tolist() == ["expired", "fired"]
    until(lambda: ids(heard) == [1, 2])
    assert sum(pulse["value"] for pulse in heard["gate"]) == 1


def test_a_killed_run_holds_all_that_was_published(tmp_path, broker, heard):
    line, rng = Running(tmp_path, mqtt(broker)), np.random.default_rng()
    line.add(*[35] * 150, wait=False)
    command = sys.executable, "-m", "foodgauge", "line", line.station, "-o", line.run, "--resume"
    for least in sorted(rng.choice(100, 3, replace=False) + 1):
        with Program(*command):
            until(lambda least=least: len(ids(heard)) >= least)
        with closing(sqlite3.connect(line.run)) as db:
            kept = {number: json.loads(data)["frame"] for number, data in db.execute("SELECT id, data FROM records")}
        assert all(kept[item["id"]] == item["frame"] for item in list(heard["items"]))
    until(lambda: heard["status"][-1] == {"judging": False, "connected": False})
    with line:
        until(lambda: len(ids(heard)) == 150)
    assert (ids(heard), line.summary.items) == (list(range(1, 151)), 150)


def test_a_wrong_password_and_an_absent_broker_are_refused(tmp_path, broker, monkeypatch):
    line = Running(tmp_path, mqtt(broker))
    with pytest.raises(InputError, match=r"mqtt\.password_env must name"):
        foodgauge.run_line(line.station, line.run)
    monkeypatch.setenv("BROKER_PASSWORD", "wrong")
    with pytest.raises(InputError, match="refused us"):
        foodgauge.run_line(line.station, line.run)
    broker.stop()
    with pytest.raises(InputError, match=f"127.0.0.1:{broker.port} can't be reached"):
        foodgauge.run_line(line.station, line.run)


def test_a_broker_with_tls_is_trusted_only_by_its_certificate(tmp_path, program, needs, peers):
    needs("paho.mqtt")
    request = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out ca.pem -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *request.split()], cwd=tmp_path, check=True, capture_output=True)
    port, files = free_port(), f"certfile {tmp_path / 'ca.pem'}\nkeyfile {tmp_path / 'key'}"
    (tmp_path / "m.conf").write_text(f"listener {port} 127.0.0.1\nuser root\nallow_anonymous true\n{files}\n")
    peers.enter_context(Program(program("mosquitto"), "-c", tmp_path / "m.conf", port=port))

    save(tmp_path / "photos" / "a.png", picture([(200, 150, 30)], 0))

    def checked(key):
        link = f"[mqtt]\nbroker = '127.0.0.1:{port}'\n{key}"
        return foodgauge.check(station(tmp_path, link, camera="source = 'photos'"))

    assert "is not trusted" in checked("tls = true").failed["mqtt"]
    assert not checked("ca_file = 'ca.pem'").failed


def test_a_slow_modbus_poller_loses_nothing_even_over_a_restart(tmp_path, program, needs):
    needs("pymodbus")
    port, psutil = free_port(), needs("psutil")

    def poll(*arguments, write=()):
        command = [
            program("mbpoll"),
            "-m",
            "tcp",
            "-p",
            port,
            "-a",
            1,
            "-0",
            "-1",
            "-B",
            *arguments,
            "127.0.0.1",
            *write,
        ]
        out = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        return out.returncode if write else [float(word) for word in re.findall(r"^\[\d+\]:\s+(\S+)", out.stdout, re.M)]

    def take():
        waiting, ticket, _, number, reject, kind = poll("-r", 4, "-c", 6)
        (width,) = poll("-r", 12, "-t", "4:float")
        assert poll("-r", 100, write=[round(ticket)]) == 0
        return [waiting, number, reject, kind, round(width / 2)]

    with Running(tmp_path, f"[modbus]\nport = {port}\ncolumns = ['width_px']") as line:
        assert {link.laddr.ip for link in psutil.Process().net_connections() if link.laddr.port == port} == {
            "127.0.0.1"
        }
        with pytest.raises(InputError, match="can't listen"):
            foodgauge.run_line(line.station, tmp_path / "other.sqlite")
        line.add(30, 40, 45)
        beat = poll("-r", 0)
        until(lambda: poll("-r", 0) != beat)
        assert take() == [3, 1, 1, 1, 30]
        assert (poll("-r", 100, write=[1]), poll("-r", 100, write=[3]), poll("-r", 5, write=[9])) == (0, 0, 1)
        assert take() == [2, 2, 0, 2, 40]
    assert (line.summary.unsent, listens(port)) == ({"modbus": 1}, False)
    with line:
        assert take() == [1, 3, 0, 2, 45]
        assert poll("-r", 4, "-c", 2) == [0, 0]


def test_an_opc_ua_client_loses_nothing_between_its_visits(tmp_path, needs):
    asyncua, port = needs("asyncua"), free_port()

    async def visit(count):
        async with asyncua.Client(f"opc.tcp://127.0.0.1:{port}/", timeout=20) as client:
            space, taken = await client.get_namespace_index("urn:foodgauge"), []
            node = {
                name: client.get_node(f"ns={space};s={name}")
                for name in ("Id", "Reject", "Values.area_px", "Acknowledge")
            }
            with pytest.raises(asyncua.ua.UaStatusCodeError):
                await node["Reject"].write_value(True)
            while len(taken) < count:
                if (number := await node["Id"].read_value()) and number != await node["Acknowledge"].read_value():
                    radius = (await node["Values.area_px"].read_value() / np.pi) ** 0.5
                    taken.append((number, await node["Reject"].read_value(), round(radius)))
                    await node["Acknowledge"].write_value(asyncua.ua.Variant(number, asyncua.ua.VariantType.UInt32))
            return taken

    with Running(tmp_path, f"[opcua]\nport = {port}") as line:
        line.add(30, 40)
        assert asyncio.run(visit(1)) == [(1, True, 30)]
        line.add(45)
        assert asyncio.run(visit(2)) == [(2, False, 40), (3, False, 45)]
    assert line.summary.unsent == {}
