"""`check`: try a station's devices, and draw what its camera sees. No gate is fired."""

from dataclasses import dataclass, field
from pathlib import Path

from foodgauge.api.options import PathLike
from foodgauge.core.clock import now
from foodgauge.core.errors import PhotoError
from foodgauge.core.types import Array
from foodgauge.devices.cameras.base import Camera, Ended
from foodgauge.files.atomic import check_output, write_bytes
from foodgauge.files.photos import encode
from foodgauge.line.picture import marked_up
from foodgauge.line.rig import LineRig
from foodgauge.line.settings import LineStation
from foodgauge.vision.pipeline import Scene

_LOOK_S, _TRIGGER_S, _MOST_FRAMES = 2.0, 15.0, 300


@dataclass(frozen=True)
class Check:
    found: dict[str, str]
    failed: dict[str, str]
    picture: Array | None = field(repr=False)


def check(station: PathLike, output: PathLike | None = None, *, source: PathLike | None = None) -> Check:
    """Every device is tried, also when one has failed. The picture is of a frame with a whole item, if one comes."""
    if output is not None:
        check_output(Path(output), [".jpg", ".png"])
    picture = None
    with LineRig(LineStation.read(Path(station), str(source) if source else None)) as rig:
        rig.open()
        rig.found |= {f"model {file.card.model_id}": f"{file.name}: {file.card.target}" for file in rig.judge.files}
        if camera := rig.camera:
            if "lamp" in rig.found:
                rig.attempt("lamp", rig.found["lamp"], rig.light)
            if scene := rig.attempt("frame", "", lambda: _best_scene(rig, camera)):
                picture = marked_up(scene, rig.course_for(scene.picture), rig.judge, rig.station)
                rig.found["frame"] = f"{scene.picture.shape[1]}x{scene.picture.shape[0]}, with {len(scene.items)} found"
    if output is not None and picture is not None:
        write_bytes(Path(output), encode(picture, Path(output).suffix.lower()))
    return Check({name: own for name, own in rig.found.items() if name not in rig.failed}, rig.failed, picture)


def _best_scene(rig: LineRig, camera: Camera) -> Scene:
    start, scene, frames = now(), None, 0
    while (now() - start < (_LOOK_S if scene else _TRIGGER_S)) if camera.is_live else frames < _MOST_FRAMES:
        try:
            frame = camera.read()
        except Ended:
            break
        if frame:
            course, scene, frames = rig.course_for(frame.picture), rig.judge.scene_in(frame.picture), frames + 1
            near = [item for item in scene.items if abs(course.box(item)[:2].mean() - course.line) < course.length / 8]
            if any("edge" not in item.flags for item in near) or (scene.items and rig.station.count != "crossing"):
                break
    if scene is None:
        raise PhotoError(
            f"No frame came in {_TRIGGER_S:g} s. With a trigger or a watched folder, pass an item meanwhile."
        )
    return scene
