"""Real peers on loopback, which a test can stop and start again."""

import asyncio
import base64
import hashlib
import socket
import subprocess
import threading
import time


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Program:
    def __init__(self, *command, port=None, **options):
        self.command, self.port, self.options = list(map(str, command)), port, options

    def __enter__(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, **quiet | self.options)
        until(lambda: self.port is None or listens(self.port))
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    start, stop = __enter__, __exit__


class Module:
    """A Modbus I/O module with 16 coils and 16 registers. It notes each write as (time, kind, address, value)."""

    def __init__(self, **options):
        self.port, self.writes, self.inputs, self.options = free_port(), [], {}, options
        self.address = f"127.0.0.1:{self.port}"

    async def _asked(self, function, start, address, count, registers, written):
        if written:
            self.writes.append((time.time(), "coil" if function in (5, 15) else "register", address, written[0]))
            self.on_write(*self.writes[-1][1:])
        elif function == 4:
            for place, value in self.inputs.items():
                registers[place] = value()

    def on_write(self, kind, address, value):
        pass

    def levels(self, address, kind="coil"):
        """Those that an output has had, without repeats."""
        values = [int(write[3]) for write in self.writes if write[1:3] == (kind, address)]
        return [value for index, value in enumerate(values) if values[index - 1 : index] != [value] or not index]

    def __enter__(self):
        from pymodbus.server import ModbusTcpServer
        from pymodbus.simulator import DataType, SimData, SimDevice

        async def serve():
            kinds = [(False, DataType.BITS)] * 2 + [(0, DataType.REGISTERS)] * 2
            blocks = tuple([SimData(0, values=[value] * 16, datatype=kind)] for value, kind in kinds)
            device = SimDevice(1, blocks, action=self._asked)
            self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port), **self.options)
            await self._server.serve_forever()

        self._thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
        self._thread.start()
        until(lambda: listens(self.port))
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._server.loop)
            self._thread.join(10)

    start, stop = __enter__, __exit__


def network_camera(folder, program, peers, password):
    """mediamtx, which the user ann may read, and an orange stream into it. Returns its address, and both programs."""
    port, digest = free_port(), base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    (folder / "mtx.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtmp: false\nhls: false\nwebrtc: false\nsrt: false\n"
        "authInternalUsers:\n- {user: any, permissions: [{action: publish}]}\n"
        f"- {{user: ann, pass: 'sha256:{digest}', permissions: [{{action: read}}]}}\npaths:\n  cam:\n"
    )
    address = f"rtsp://127.0.0.1:{port}/cam"
    server = peers.enter_context(Program(program("mediamtx"), folder / "mtx.yml", port=port, cwd=folder))
    stream = f"-nostdin -re -f lavfi -i color=0xE6821E:400x300:20 -c:v libx264 -preset ultrafast -tune zerolatency -g 10 -pix_fmt yuv420p -f rtsp -rtsp_transport tcp {address}"  # noqa: E501
    return address, [server, peers.enter_context(Program(program("ffmpeg"), *stream.split()))]
