"""`check`: try a station's devices, and draw what its camera sees. No gate is fired, and no power is set."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from foodgauge.core.clock import now
from foodgauge.core.errors import InputError, PhotoError, counted, listing
from foodgauge.core.types import Array, PathLike
from foodgauge.devices.cameras.base import Camera, Ended
from foodgauge.drying.picture import marked_up as marked_tray
from foodgauge.drying.rig import DryerRig
from foodgauge.drying.sampling import latest
from foodgauge.drying.settings import DryerStation
from foodgauge.drying.shrinkage import Tray
from foodgauge.files.frames import is_video
from foodgauge.files.outputs import claim, write_picture
from foodgauge.line.picture import marked_up
from foodgauge.line.rig import LineRig
from foodgauge.line.settings import LineStation
from foodgauge.line.views import FrameScenes
from foodgauge.station.file import is_dryer

_LOOK_S, _TRIGGER_S, _MOST_FRAMES = 2.0, 15.0, 300


@dataclass(frozen=True)
class Check:
    found: dict[str, str]
    failed: dict[str, str]
    picture: Array | None = field(repr=False)


def check(
    station: PathLike, output: PathLike | None = None, *, source: PathLike | None = None, overwrite: bool = False
) -> Check:
    """Test the devices of a station, and save one frame with its outlines.

    Every device is tried, also when one has failed. The picture is of a frame with a whole item, if one comes.

    Parameters
    ----------
    station
        The station file (TOML).
    output
        The picture to write, as .jpg or .png.
    source
        Use this video, folder or camera instead of the camera in the station file.
    overwrite
        As in `train`.

    Returns
    -------
    Check
        What was `found` of each device, why any `failed`, and the `picture`.

    Examples
    --------
    >>> check("line.toml").failed
    {}
    """
    claim(output, "check", [".jpg", ".png"], [Path(source)] if source else [], overwrite)
    path, source = Path(station), str(source) if source else None
    if is_video(path):
        raise InputError(
            f"{path} is a video. Make a station of it first: foodgauge line {path} --save-station belt.toml"
        )
    rig = DryerRig(DryerStation.read(path, source)) if is_dryer(path) else LineRig(LineStation.read(path, source))
    with rig:
        rig.open()
        if "lamp" in rig.found:
            rig.attempt("lamp", rig.found["lamp"], rig.light)
        picture = _of_dryer(rig) if isinstance(rig, DryerRig) else _of_line(rig)
    if output is not None and picture is not None:
        write_picture(Path(output), picture, "check")
    return Check({name: text for name, text in rig.found.items() if name not in rig.failed}, rig.failed, picture)


def _of_line(rig: LineRig) -> Array | None:
    rig.found |= {f"model {file.card.model_id}": f"{file.name}: {file.card.target}" for file in rig.inspector.files}
    if not (rig.camera and (found := rig.attempt("frame", "", partial(_best_frame, rig, rig.camera)))):
        return None
    scene = found.scene
    rig.found["frame"] = f"{scene.picture.shape[1]}x{scene.picture.shape[0]}, with {len(scene.items)} found"
    _check_frame_size(rig, scene.picture.shape[1], scene.picture.shape[0])
    if found.tilt:
        rig.found["slope"] = f"{found.tilt.degrees:.1f}°"
    return marked_up(found, rig.geometry_for(scene.picture), rig.inspector, rig.station)


def _check_frame_size(rig: LineRig, width: int, height: int) -> None:
    for file in rig.inspector.trained_on_other_size((width, height)):
        sizes = listing("{}x{}".format(*size) for size in file.card.photos.sizes_px)
        rig.failed[f"model {file.card.model_id}"] = (
            f"The frames are {width}x{height}, but {file.name} was trained on photos of {sizes}."
            " Set the camera to that size, or train the model again."
        )


def _of_dryer(rig: DryerRig) -> Array | None:
    for name, instrument, unit in (("balance", rig.balance, "g"), ("thermometer", rig.thermometer, "°C")):
        if instrument and (reading := latest(instrument, rig.now(), 5)).value is None:
            rig.failed[name] = f"The {name}'s reading is {reading.quality}."
        elif instrument:
            rig.found[name] = f"{rig.found.get(name, 'simulated')}: {reading.value:g} {unit}, {reading.quality}"
    deadline, frame = now() + _TRIGGER_S, None
    while rig.camera and rig.station.camera and not frame and now() < deadline:
        frame = rig.camera.read()
    if frame and (look := Tray(rig.recipe).look(frame.picture)).scene:
        rig.found["frame"] = counted(len(look.slices), "slice")
        return marked_tray(look, rig.recipe)
    if rig.camera and rig.station.camera:
        rig.failed["frame"] = "The camera finds no slices." if frame else f"No frame came in {_TRIGGER_S:g} s."
    return frame.picture if frame else None


def _best_frame(rig: LineRig, camera: Camera) -> FrameScenes:
    start, found, frames = now(), None, 0
    while (now() - start < (_LOOK_S if found else _TRIGGER_S)) if camera.is_live else frames < _MOST_FRAMES:
        try:
            frame = camera.read()
        except Ended:
            break
        if frame:
            geometry, frames = rig.geometry_for(frame.picture), frames + 1
            scene = (found := rig.scenes_of(frame, geometry)).scene
            near = [
                item for item in scene.items if abs(geometry.box(item)[:2].mean() - geometry.line) < geometry.length / 8
            ]
            if any("edge" not in item.flags for item in near) or (scene.items and rig.station.count != "crossing"):
                break
    if found is None:
        raise PhotoError(
            f"No frame came in {_TRIGGER_S:g} s. With a trigger or a watched folder, pass an item meanwhile."
        )
    return found
