"""Single outputs and inputs: a Modbus coil or register, an NI-DAQmx channel, or an MQTT topic."""

import json
import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import Field, model_validator

from foodgauge.core.clock import now, stamp
from foodgauge.core.errors import DeviceError
from foodgauge.core.extras import library
from foodgauge.core.settings import AnyCase, Settings

Address = Annotated[int, Field(ge=0, le=65535, strict=True)]
_TIMEOUT_S = 0.25
_RANGES = {
    "uint16": (0, 2**16 - 1),
    "int16": (-(2**15), 2**15 - 1),
    "uint32": (0, 2**32 - 1),
    "int32": (-(2**31), 2**31 - 1),
}


class Point(Settings):
    """Where one output or input is wired. Addresses count from 0."""

    modbus: str | None = None
    """HOST, HOST:PORT, or a serial port."""
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    baud: Annotated[int, Field(gt=0)] = 9600
    parity: Annotated[Literal["none", "even", "odd"], AnyCase] = "none"
    coil: Address | None = None
    holding_register: Address | None = None
    input_register: Address | None = None
    format: Annotated[Literal["uint16", "int16", "uint32", "int32", "float32"], AnyCase] = "uint16"
    low_word_first: bool = False
    ni: str | None = None
    differential: bool = False
    mqtt: str | None = None
    raw: tuple[float, float] | None = None
    """The register's values, or the volts, at 0% and at 100%."""
    simulated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _by_word(cls, value: Any) -> Any:
        return {"simulated": True} if isinstance(value, str) and value.strip().lower() == "simulated" else value

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(map(bool, (self.modbus, self.ni, self.mqtt, self.simulated))) != 1:
            raise ValueError('give one of modbus, ni and mqtt, or write "simulated"')
        addresses = [self.coil, self.holding_register, self.input_register]
        if len(addresses) - addresses.count(None) != (1 if self.modbus else 0):
            raise ValueError("modbus goes with one of coil, holding_register and input_register")
        if self.mqtt and re.search("[+#]", self.mqtt):
            raise ValueError("an MQTT topic can't hold + or #")
        low, high = _RANGES.get(self.format, (-3e38, 3e38))
        if self.raw and (
            self.raw[0] == self.raw[1] or (self.modbus and not low <= min(self.raw) < max(self.raw) <= high)
        ):
            raise ValueError(f"raw must be two different values that fit {self.format}")
        return self

    def __str__(self) -> str:
        places = {"coil": self.coil, "holding register": self.holding_register, "input register": self.input_register}
        place = "".join(f", {name} {address}" for name, address in places.items() if address is not None)
        return f"{self.modbus or self.ni or self.mqtt or 'simulated'}{place}"

    @property
    def is_analog(self) -> bool:
        return bool(self.ni and "port" not in self.ni.lower()) or (bool(self.modbus) and self.coil is None)


class Output(Protocol):
    def write(self, share: float) -> None:
        """From 0 for off to 1 for full. Raises `DeviceError`."""

    def probe(self) -> None:
        """Raise `DeviceError` unless the output is there. This changes nothing."""

    def is_zero(self) -> bool:
        """After a write of zero: whether it reads back as such, as far as it can be read."""


class Wiring(ExitStack):
    """Opens points. Those of one module share a connection, since small modules allow only one."""

    def __init__(self, publish: Callable[[str, str], None] | None = None) -> None:
        super().__init__()
        self._publish, self._links = publish, dict[str, _ModbusLink]()

    def output(self, point: Point, key: str) -> Output:
        if point.input_register is not None or (point.holding_register is not None and not point.raw):
            raise DeviceError(f"{key} needs a coil, or a holding_register with raw = [off, full] for its values.")
        if point.mqtt and not self._publish:
            raise DeviceError(f"{key} names an MQTT topic, so the station needs a section [mqtt].")
        output: Output = _Nowhere()
        if point.modbus:
            output = _ModbusPoint(self._link(point), point, key)
        elif point.ni:
            output = _NiPoint(point, key, self, is_input=False)
        elif point.mqtt and self._publish:
            output = _Topic(point.mqtt, self._publish)
        output.probe()
        return output

    def input(self, point: Point, key: str) -> Callable[[], float]:
        """Gives the register's value, or the volts."""
        if not point.is_analog:
            raise DeviceError(f"{key} needs a Modbus register or an NI analog input.")
        source = _ModbusPoint(self._link(point), point, key) if point.modbus else _NiPoint(point, key, self, True)
        source.read()
        return source.read

    def _link(self, point: Point) -> "_ModbusLink":
        if (address := str(point.modbus)) not in self._links:
            self._links[address] = link = _ModbusLink(point)
            self.callback(link.client.close)
        return self._links[address]


def host_and_port(address: str, usual: int) -> tuple[str, int]:
    """
    >>> host_and_port("plc:5020", 502), host_and_port("[::1]", 502)
    (('plc', 5020), ('::1', 502))
    """
    match = re.fullmatch(r"\[?([\w.-]+|(?<=\[)[\w:]+)]?(?::(\d{1,5}))?", address.strip())
    if not match or not 0 < int(match[2] or usual) < 65536:
        raise DeviceError("An address must be HOST or HOST:PORT, such as 192.168.1.20:502, with no user or password.")
    return match[1], int(match[2] or usual)


class _ModbusLink:
    def __init__(self, point: Point) -> None:
        clients, address = library("pymodbus.client", "plant", "Modbus"), str(point.modbus)
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would repeat each failure that we report
        self.errors, self.lock = (library("pymodbus", "plant", "").ModbusException, OSError), threading.Lock()
        patience = {"timeout": _TIMEOUT_S, "retries": 0}
        if re.match(r"com\d+$|/|socket://", address, re.I):
            parity = point.parity[0].upper()
            self.client = clients.ModbusSerialClient(address, baudrate=point.baud, parity=parity, **patience)
        else:
            host, port = host_and_port(address, 502)
            self.client = clients.ModbusTcpClient(host, port=port, **patience)


class _ModbusPoint:
    def __init__(self, link: _ModbusLink, point: Point, key: str) -> None:
        self._link, self._point, self._name = link, point, f"{key} ({point})"
        self._coding = link.client.DATATYPE[point.format.upper()], "little" if point.low_word_first else "big"

    def _ask(self, request: str, *arguments: object, **more: int) -> Any:
        with self._link.lock:
            try:
                reply = getattr(self._link.client, request)(*arguments, device_id=self._point.unit, **more)
            except self._link.errors:
                self._link.client.close()  # so that a late reply is not taken for the next one
                raise DeviceError(f"{self._name} does not answer. Check its address and cable.") from None
        if reply.isError():
            raise DeviceError(f"{self._name} gave Modbus exception {reply.exception_code}. Check the address.")
        return reply

    def read(self) -> float:
        point, count = self._point, 1 if "16" in self._point.format else 2
        if point.coil is not None:
            return float(self._ask("read_coils", point.coil, count=1).bits[0])
        if point.holding_register is not None:
            reply = self._ask("read_holding_registers", point.holding_register, count=count)
        else:
            reply = self._ask("read_input_registers", point.input_register, count=count)
        return float(self._link.client.convert_from_registers(reply.registers, *self._coding))

    def probe(self) -> None:
        self.read()

    def is_zero(self) -> bool:
        off, full = self._point.raw if self._point.raw and self._point.coil is None else (0, 1)
        return abs(self.read() - off) <= 0.01 * abs(full - off)

    def write(self, share: float) -> None:
        point = self._point
        if point.raw is None or point.coil is not None:
            self._ask("write_coil", point.coil, share > 0)
            return
        value = point.raw[0] + share * (point.raw[1] - point.raw[0])
        value = value if point.format == "float32" else round(value)
        words = self._link.client.convert_to_registers(value, *self._coding)
        if len(words) == 1:
            self._ask("write_register", point.holding_register, words[0])
        else:
            self._ask("write_registers", point.holding_register, words)


class _NiPoint:
    def __init__(self, point: Point, key: str, stack: ExitStack, is_input: bool) -> None:
        self._ni, self._point, self._key = library("nidaqmx", "ni", key), point, key
        self._volts = point.raw or (0.0, 5.0)
        with self._explained():
            self._task = task = stack.enter_context(self._ni.Task())
            if is_input:  # the widest range, so that a signal beyond its own rails shows as such
                wiring = self._ni.constants.TerminalConfiguration["DIFF" if point.differential else "RSE"]
                task.ai_channels.add_ai_voltage_chan(point.ni, terminal_config=wiring, min_val=-10.0, max_val=10.0)
            elif point.is_analog:  # the USB-6008 refuses the default of -10 to 10 V
                task.ao_channels.add_ao_voltage_chan(point.ni, min_val=min(0.0, *self._volts), max_val=max(self._volts))
            else:
                task.do_channels.add_do_chan(point.ni)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._ni.errors.Error as error:
            raise DeviceError(f"{self._key} ({self._point}): {str(error).splitlines()[0]}") from None

    def probe(self) -> None:
        with self._explained():
            self._task.control(self._ni.constants.TaskMode.TASK_VERIFY)

    def is_zero(self) -> bool:
        """The write returns only when the device has taken it."""
        return True

    def read(self) -> float:
        with self._explained():
            return float(self._task.read(timeout=_TIMEOUT_S))

    def write(self, share: float) -> None:
        low, high = self._volts
        with self._explained():
            self._task.write(low + share * (high - low) if self._point.is_analog else share > 0, timeout=_TIMEOUT_S)


class _Topic:
    def __init__(self, topic: str, publish: Callable[[str, str], None]) -> None:
        self._topic, self._publish = topic, publish

    def write(self, share: float) -> None:
        self._publish(self._topic, json.dumps({"value": share, "expires": stamp(now() + _TIMEOUT_S)}))

    def probe(self) -> None:
        """The broker has answered already."""

    def is_zero(self) -> bool:
        return False


class _Nowhere:
    def write(self, share: float) -> None:
        """A simulated output drives nothing."""

    def probe(self) -> None:
        """It is always there."""

    def is_zero(self) -> bool:
        return True
