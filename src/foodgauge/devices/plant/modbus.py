"""A Modbus TCP server that shows the oldest result until the poller acknowledges it. `docs/plant.md` has the map."""

import logging
import math
import socket
import struct
import sys

from foodgauge.core.extras import library
from foodgauge.devices.plant.base import Feed, number_in
from foodgauge.devices.plant.served import PlantServer, ServerSettings

ACKNOWLEDGE, _VALUES = 100, 12
MOST_COLUMNS = (ACKNOWLEDGE - _VALUES) // 2
ON_FAULT = ("", "reject", "pass", "stop")


class ModbusServer(PlantServer):
    PORT = 5020

    def __init__(self, settings: ServerSettings) -> None:
        self._servers = library("pymodbus.server", "plant", "[modbus]")
        self._blocks = library("pymodbus.simulator", "plant", "[modbus]")
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        super().__init__("modbus", settings)

    async def _listen(self, host: str, port: int) -> None:
        blocks, kind = self._blocks, self._blocks.DataType.REGISTERS
        shown = blocks.SimData(0, count=ACKNOWLEDGE, values=0, datatype=kind, readonly=True)
        device = blocks.SimDevice(0, [shown, blocks.SimData(ACKNOWLEDGE, values=0, datatype=kind)], action=self._asked)
        self._server = self._servers.ModbusTcpServer(device, address=(host, port))
        # pymodbus listens with SO_REUSEADDR (its transport/transport.py). On Windows that lets a second program take
        # the same port, so the port is first tried without it.
        if sys.platform == "win32":
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        await self._server.serve_forever(background=True)

    async def _asked(
        self, function: int, start: int, address: int, count: int, registers: list[int], written: list[int] | None
    ) -> None:
        if feed := self._feed:
            if written and address == ACKNOWLEDGE and function in (6, 16, 23):
                for row in feed.outbox.first(1):
                    if written[0] == ticket(number := int(row["id"] or 0)):
                        feed.outbox.acknowledge(number)
            words = _words(feed)
            registers[: len(words)] = words

    async def _stop(self) -> None:
        await self._server.shutdown()


def ticket(number: int) -> int:
    """A result's id in one register of any PLC, and never 0.

    >>> ticket(1), ticket(30_000), ticket(30_001)
    (1, 30000, 1)
    """
    return (number - 1) % 30_000 + 1


def _words(feed: Feed) -> tuple[int, ...]:
    status, (row,) = feed.status(), feed.outbox.first(1) or [{}]
    number, name = int(row.get("id") or 0), row.get("class")
    state = status.heartbeat % 30_000, status.judging, ON_FAULT.index(status.on_fault), len(status.alarms)
    class_number = feed.classes.index(name) + 1 if name in feed.classes else 0
    result = ticket(number) if number else 0, number, row.get("reject") or 0, class_number
    numbers = [number_in(row, column) for column in feed.columns]
    values = [value if abs(value) < 1e38 else math.nan for value in numbers]
    waiting = min(feed.outbox.count, 30_000)
    data = struct.pack(f">5HHIHHI{len(values)}f", *state, waiting, *result, status.items, *values)
    return struct.unpack(f">{len(data) // 2}H", data)
