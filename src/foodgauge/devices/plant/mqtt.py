"""Results to an MQTT broker, at least once and in order."""

import json
import ssl
import threading
from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from foodgauge.core.clock import now, stamp
from foodgauge.core.errors import DeviceError
from foodgauge.core.extras import library
from foodgauge.core.settings import Settings
from foodgauge.devices.needs import password
from foodgauge.devices.plant.base import Feed, Status
from foodgauge.devices.points import host_and_port
from foodgauge.devices.worker import Worker

_AT_ONCE = 20
_GONE = json.dumps({"judging": False, "connected": False})


class MqttSettings(Settings):
    broker: str
    topic: Annotated[str, Field(pattern=r"^[^+#]+$")] = "foodgauge"
    username: str | None = None
    password_env: str | None = None
    tls: bool = False
    ca_file: Path | None = None


class Mqtt:
    def __init__(self, settings: MqttSettings) -> None:
        paho = library("paho.mqtt.client", "plant", "[mqtt]")
        self._topic, self._name = settings.topic.rstrip("/"), settings.broker
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self._flying, self._arrived = deque[tuple[int, int]](), set[int]()
        self._told: Status | None = None
        self._worker: Worker | None = None
        answered, reasons = threading.Event(), list[Any]()

        def on_connect(client: Any, _: Any, __: Any, reason: Any, ___: Any) -> None:
            reasons[:], self._told = [reason], None
            answered.set()

        def on_publish(client: Any, _: Any, message: int, *rest: Any) -> None:
            self._arrived.add(message)
            self.wake()

        client.on_connect, client.on_publish = on_connect, on_publish
        client.reconnect_delay_set(0.5, 2)
        client.will_set(f"{self._topic}/status", _GONE, retain=True)
        client.username_pw_set(settings.username, password(settings.password_env, "mqtt"))
        uses_tls = settings.tls or bool(settings.ca_file)
        try:
            if uses_tls:
                client.tls_set(settings.ca_file and str(settings.ca_file))
            client.connect(*host_and_port(settings.broker, 8883 if uses_tls else 1883), keepalive=5)
        except ssl.SSLCertVerificationError as error:
            raise DeviceError(
                f"mqtt: the certificate of {self._name} is not trusted ({error.verify_message}). Check the broker's"
                " name, or give your own authority's certificate as ca_file."
            ) from None
        except OSError as error:
            raise DeviceError(f"mqtt: the broker {self._name} can't be reached ({error}). Check its address.") from None
        client.loop_start()
        if not answered.wait(5) or reasons[0].is_failure:
            self.close()
            cause = f"refused us ({reasons[0]})" if reasons else "does not answer"
            raise DeviceError(f"mqtt: the broker {self._name} {cause}. Check the port, the user and the password.")

    @property
    def problem(self) -> str:
        if self._worker:
            self._worker.check()
        return "" if self._client.is_connected() else f"The broker {self._name} is away. Results wait for it."

    def start(self, feed: Feed) -> None:
        self._worker = Worker(lambda: self._step(feed), "mqtt")

    def wake(self) -> None:
        if self._worker:
            self._worker.wake()

    def command(self, topic: str, text: str) -> None:
        """At most once, and never queued for a broker that is away."""
        if not self._client.is_connected() or self._client.publish(topic, text).rc:
            raise DeviceError(f"The broker {self._name} is away, so {topic} can't be switched.")

    def _step(self, feed: Feed) -> float:
        while self._flying and self._flying[0][0] in self._arrived:
            feed.outbox.acknowledge(self._flying.popleft()[1])
        if not self._client.is_connected():
            return 0.05
        if not self._flying:  # those in flight are paho's to send again after an outage
            self._arrived.clear()
            for row in feed.outbox.first(_AT_ONCE):
                sent = self._client.publish(f"{self._topic}/items", json.dumps({"run": feed.run_id, **row}), qos=1)
                self._flying.append((sent.mid, int(row["id"] or 0)))
        if (status := feed.status()) != self._told and len(self._arrived) < 10 * _AT_ONCE:
            self._told = status
            text = json.dumps({"run": feed.run_id, "time": stamp(now()), "connected": True, **asdict(status)})
            self._client.publish(f"{self._topic}/status", text, retain=True)
        return 0.05

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
            self._client.publish(f"{self._topic}/status", _GONE, retain=True)
        self._client.disconnect()
        self._client.loop_stop()
