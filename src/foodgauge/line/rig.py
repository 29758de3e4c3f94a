"""The devices of a conveyor."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from foodgauge.core.errors import InputError, PhotoError, choices
from foodgauge.core.types import Array
from foodgauge.devices.cameras import open_camera
from foodgauge.devices.cameras.base import Frame
from foodgauge.devices.encoder import Encoder
from foodgauge.devices.inclinometer import Inclinometer
from foodgauge.devices.plant.base import Link
from foodgauge.devices.plant.modbus import ModbusServer
from foodgauge.devices.plant.mqtt import Mqtt
from foodgauge.devices.plant.opcua import OpcUaServer
from foodgauge.devices.points import Point, Wiring
from foodgauge.devices.ports import is_port
from foodgauge.devices.receiver import Receiver
from foodgauge.devices.simulated import BeltCamera, BeltGate
from foodgauge.files.nmea import read_fixes
from foodgauge.line.geometry import BeltGeometry
from foodgauge.line.inspection import Inspector
from foodgauge.line.settings import EncoderSettings, LineStation
from foodgauge.line.slope import Slope
from foodgauge.line.sorter import Gate, Sorter
from foodgauge.line.views import FrameScenes
from foodgauge.simulate.belt import FIELD_MM, BeltSimulation
from foodgauge.station.rig import Rig
from foodgauge.vision.pipeline import same_size


class LineRig(Rig):
    station: LineStation

    def __init__(self, station: LineStation) -> None:
        """This reads the models and checks the rules. `open` opens the devices."""
        super().__init__(station)
        self.inspector = inspector = Inspector(station)
        classes = [frozenset(inspector.class_named(name, "gate.classes") for name in g.classes) for g in station.gate]
        self.sorter = Sorter(list(map(Gate, station.gate, classes)))
        for name, server in (("modbus", station.modbus), ("opcua", station.opcua)):
            if server and (unknown := [column for column in server.columns if column not in inspector.numbers]):
                remedy = choices(unknown[0], inspector.numbers)
                raise InputError(f"{name}.columns: an item has no number '{unknown[0]}'. {remedy}")
        if station.gate and not inspector.recipe.calibration.has_scale:
            raise InputError("A gate needs the picture's scale to place the items. Give mm_per_px under [belt].")
        if station.gps and station.gps.swath_m and not inspector.mass:
            raise InputError("gps.swath_m asks for a yield map, which needs a model of mass, such as mass_g.")
        self.slope = Slope(station.slope, inspector.recipe.calibration) if station.slope else None
        self.links = dict[str, Link]()
        self._first_time = 0.0
        self.encoder: Encoder | None = None
        self.receiver: Receiver | None = None
        self.fixes = list[tuple[float, float, float]]()

    def open(self) -> None:
        station, belt = self.station, self.station.belt
        if station.camera.kind == "simulated":
            self.open_camera(partial(BeltCamera, station.camera, station.simulation or BeltSimulation()))
        else:
            self.open_camera(partial(open_camera, station.camera))
        self._open_links()
        self.open_common_outputs()
        self.open_output("belt.run_output", belt.run_output)
        for number, gate in enumerate(station.gate, 1):
            self.open_output(f"gate {number}", gate.output)
        if (encoder := belt.encoder) and self.is_live:
            self.encoder = self.attempt("encoder", str(encoder.input), partial(self._encoder, encoder))
        if (gps := station.gps) and is_port(gps.source) and self.is_live:
            self.receiver = self.attempt("gps", gps.source, partial(Receiver, gps.source, gps.baud))
        elif gps and not is_port(gps.source):
            self.fixes = self.attempt("gps", gps.source, partial(self._logged_fixes, Path(gps.source))) or []
        if self.slope and station.slope and (points := station.slope.inclinometer or station.slope.accelerometer):
            self.slope.sensor = sensor = self.attempt("slope", str(points[0]), partial(self._inclinometer, points))
            self.watched |= {"slope": (sensor, True)} if sensor else {}
        if station.slope and station.slope.log and self.is_live:
            self.failed["slope"] = "slope.log is for a recording. For a live camera, give a sensor or a marker."
        self.watched |= {"encoder": (self.encoder, bool(station.gate))} if self.encoder else {}
        self.watched |= {"gps": (self.receiver, False)} if self.receiver else {}

    def _encoder(self, settings: EncoderSettings) -> Encoder:
        bits = 16 if "16" in settings.input.format else 32
        return Encoder(self.wiring.input(settings.input, "belt.encoder"), bits, settings.mm_per_count)

    def _inclinometer(self, points: Sequence[Point]) -> Inclinometer:
        if not self.is_live:
            raise InputError("slope: a sensor can't tell the slope of a recording. Give along_deg, a log or a marker.")
        return Inclinometer([self.wiring.input(point, "slope") for point in points])

    def scenes_of(self, frame: Frame, geometry: BeltGeometry) -> FrameScenes:
        """A frame's items and its tilt. Raises `PhotoError` where it can't be judged."""
        scene = self.inspector.scene_in(frame.picture)
        if not self.slope:
            return FrameScenes(scene)
        if self.slope.sensor and self.slope.sensor.problem:
            raise PhotoError("the slope is not known.")
        self._first_time = self._first_time or (self.camera.start if self.camera else 0) or frame.time
        return FrameScenes(scene, self.slope.tilt_of(scene.picture, frame.time - self._first_time, geometry))

    def _open_links(self) -> None:
        station, links = self.station, dict[str, Link | None]()
        if station.mqtt:
            links["mqtt"] = broker = self.attempt("mqtt", station.mqtt.broker, partial(Mqtt, station.mqtt))
            self.wiring = Wiring(broker.command if broker else lambda topic, text: None)
        for name, kind, server in (("modbus", ModbusServer, station.modbus), ("opcua", OpcUaServer, station.opcua)):
            if server:
                links[name] = self.attempt(name, f"{server.host}:{server.port or kind.PORT}", partial(kind, server))
        self.links = {name: link for name, link in links.items() if link}
        self.watched |= {name: (link, False) for name, link in self.links.items()}

    def _logged_fixes(self, path: Path) -> list[tuple[float, float, float]]:
        start = self.station.camera.start
        if self.station.camera.kind == "file" and not start and not Path(self.station.camera.source).is_dir():
            raise InputError(
                "To join a video to a GPS log, give its start under [camera]: start = 2026-09-14T08:30:00Z"
            )
        if not (fixes := read_fixes(path, start.timestamp() if start else None)):
            raise InputError(f"gps: {path} holds no sentence with a fix. Give the log of a receiver that had one.")
        return fixes

    def geometry_for(self, picture: Array) -> BeltGeometry:
        height, width = picture.shape[:2]
        size = self.inspector.recipe.calibration.photo_px
        if size and not same_size(picture, size):
            raise InputError(
                f"The camera gives {width}x{height}, but the scale was made for {size[0]}x{size[1]}. Set size_px under"
                " [camera], or give this camera's own mm_per_px under [belt]."
            )
        if (size := self.station.belt.frame_px) and size != (width, height):
            raise InputError(
                f"The camera gives {width}x{height}, but the station was made for {size[0]}x{size[1]}. Set size_px"
                " under [camera], or make the station again from a video of this camera."
            )
        return BeltGeometry(self.inspector.recipe.region or (0, 0, width, height), self.station.belt)

    def start(self) -> None:
        """From here on, outputs are driven."""
        health, belt = self.health, self.station.belt
        self.light()
        self.drive("heartbeat", lambda: health.beats % 2 if health.is_working else 0)
        self.drive("belt.run_output", lambda: float(health.is_working))
        for number, gate in enumerate(self.sorter.gates, 1):
            gate.pulser = self.drive(f"gate {number}", partial(self._held_open, gate))
            if gate.settings.output.simulated and isinstance(self.camera, BeltCamera):
                beyond_mm = gate.settings.distance_mm + (belt.line_at - 0.5) * FIELD_MM
                gate.pulser = BeltGate(self.camera, beyond_mm, gate.settings.lane)
        self.callback(health.end)

    def _held_open(self, gate: Gate) -> float:
        is_unjudged = not self.health.is_working or self.sorter.travel_mm < gate.unjudged_until_mm
        return float(is_unjudged and self.station.belt.on_fault == "reject" and not gate.classes)
