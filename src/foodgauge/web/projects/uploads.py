"""A file that was dropped or picked: checked, and filed by its kind."""

import filecmp
import json
import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from google.protobuf.message import Message

from foodgauge.core.clock import now
from foodgauge.core.errors import InputError, PhotoError
from foodgauge.core.taught import FinderCard, PartsCard
from foodgauge.core.types import Array
from foodgauge.files.atomic import explained
from foodgauge.files.folders import is_photo
from foodgauge.files.frames import frame_count
from foodgauge.files.graphs import CARD_KEY, TaughtFile
from foodgauge.files.grids import read_grids
from foodgauge.files.nmea import read_fixes
from foodgauge.files.photos import RAW, read_photo
from foodgauge.model.file import ModelFile
from foodgauge.runs.store import Run
from foodgauge.trials.specification import Specification
from foodgauge.vision import masks
from foodgauge.web.projects.project import FILES, PHOTOS, Project, free_path, plain_name, plain_parts

Clash = Literal["ask", "replace", "both"]
"""What to do where another file has the name."""
_SAME_VIEW = 0.97
"""Two photos whose sketches correlate so well have their items in the same places."""


class Added(NamedTuple):
    file: str
    outcome: Literal["added", "same", "renamed", "replaced", "clash"]


@contextmanager
def arriving(project: Project, name: str, ticket: str = "") -> Iterator[Path]:
    """Where a file lies until it is whole and checked."""
    path = project.cache / f"upload-{ticket or secrets.token_hex(8)}{Path(plain_name(name)).suffix.lower()}"
    try:
        yield path
    except InputError as error:
        path.unlink(missing_ok=True)
        raise InputError(str(error).replace(str(path), plain_name(name))) from None
    except BaseException:  # The browser has left, and will not send the rest.
        path.unlink(missing_ok=True)
        raise


def add_bytes(project: Project, name: str, data: bytes, photos: str = PHOTOS) -> Added:
    with arriving(project, name) as draft:
        with explained(draft):
            draft.write_bytes(data)
        return add(project, name, draft, photos, "both")


def add(project: Project, name: str, draft: Path, photos: str, clash: Clash) -> Added:
    """Move a draft to its place. A photo keeps the folders in its `name`, and goes into the folder `photos`."""
    *folders, last = plain_parts(name)
    if is_photo(last):
        read_photo(draft, name)
        path = project.folder.joinpath(photos, *folders, last)
    else:
        path = project.folder / _folder_for(draft, last) / last
    with project.lock, explained(path):
        if path.is_file() and filecmp.cmp(path, draft, shallow=False):
            draft.unlink()
            return Added(project.file_of(path), "same")
        outcome: Literal["added", "renamed", "replaced"] = "added"
        is_replaceable = path.is_file() and (is_photo(last) or path.parent.name in ("sheets", "videos", "limits"))
        if is_replaceable and clash == "ask":
            draft.unlink()
            return Added(project.file_of(path), "clash")
        if is_replaceable and clash == "replace":
            if is_photo(last) and not _is_same_view(path, draft):
                _forget_places(project, project.file_of(path))
            project.set_aside(path, keeps=True)
            outcome = "replaced"
        elif path.exists():
            path, outcome = free_path(path), "renamed"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    return Added(project.file_of(path), outcome)


def _folder_for(draft: Path, name: str) -> str:
    folder = next((folder for folder, suffixes in FILES.items() if name.lower().endswith(suffixes)), None)
    if name.lower().endswith(RAW):
        read_photo(draft, name)
    if folder is None:
        raise InputError(f"{name} is no photo, video, sheet, model or run. Give JPEG, PNG, MP4, XLSX, CSV or the like.")
    if folder == "models":
        return _kind_of_graph(draft, name)
    if folder == "weights":  # Its reader needs torch, so training is the first to read it.
        return folder
    if folder == "runs":
        with Run(draft):
            pass
    elif folder == "logs":
        if not read_fixes(draft, now()):
            raise InputError(f"{name} is no log of a GPS receiver, or it has no fix. Save any other log as CSV.")
    elif folder == "limits":
        Specification.read(draft)
    elif folder == "certificates":
        _check_certificate(draft, name)
    elif folder == "videos":
        frame_count(draft)
    else:
        read_grids(draft)
    return folder


def _check_certificate(draft: Path, name: str) -> None:
    if b"PRIVATE KEY" in draft.read_bytes():
        raise InputError(f"{name} holds a private key, which must not lie in a project. Give only the certificate.")
    try:
        ssl.create_default_context(cafile=draft)
    except ssl.SSLError:
        raise InputError(f"{name} is no certificate. Give that of the authority, in the format PEM.") from None


def _kind_of_graph(draft: Path, name: str) -> str:
    """ONNX can keep weights in other files, which onnxruntime would then open."""
    import onnx
    from google.protobuf.message import DecodeError

    from foodgauge.learn.backbone_file import BackboneFile

    data = draft.read_bytes()
    try:
        graph = onnx.ModelProto.FromString(data)
        tensors = [part for part in _parts(graph) if isinstance(part, onnx.TensorProto)]
        is_whole = not any(tensor.external_data or tensor.data_location for tensor in tensors)
        finds = next((json.loads(one.value).get("finds") for one in graph.metadata_props if one.key == CARD_KEY), None)
    except (DecodeError, ValueError, AttributeError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{name} is damaged, or refers to other files. Give the .onnx file that training wrote.")
    if finds == "items":
        TaughtFile(data, name, FinderCard)
        return "finders"
    if finds == "parts":
        TaughtFile(data, name, PartsCard)
        return "parts"
    if all(one.key != CARD_KEY for one in graph.metadata_props):
        try:
            BackboneFile(draft, None)
        except InputError as error:
            reason = str(error).removeprefix(f"--backbone: {draft}")
            raise InputError(f"{name} is no model of foodgauge. As a network to learn with, it{reason}") from None
        return "networks"
    ModelFile(data, name)
    return "models"


def _parts(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts(child)


def _is_same_view(old: Path, new: Path) -> bool:
    def sketch(picture: Array) -> Array:
        return cv2.cvtColor(masks.resized(picture, (64, 64)), cv2.COLOR_RGB2GRAY).astype(np.float32)

    try:
        before, after = read_photo(old), read_photo(new)
    except PhotoError:
        return False
    match = cv2.matchTemplate(sketch(before), sketch(after), cv2.TM_CCOEFF_NORMED)
    return before.shape == after.shape and bool(match[0, 0] > _SAME_VIEW)


def _forget_places(project: Project, photo: str) -> None:
    """Outlines, a scale and the values of single items belong to the old picture. The photo's own values stay."""
    typed = project.notes[f"values {photo}"]
    kept = {target: {"photo": values["photo"]} for target, values in typed.items() if "photo" in values}
    project.notes.replace({f"photo {photo}": {}, f"values {photo}": kept})
