"""Open our ONNX files. Each has a graph and a JSON card."""

import base64
import contextlib
import json
import sys
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import cv2
from pydantic import ValidationError

from foodgauge.core import taught
from foodgauge.core.errors import InputError, is_out_of_memory
from foodgauge.core.taught import FinderCard, PartsCard
from foodgauge.core.types import Array

CARD_KEY = "foodgauge"
MOST_BYTES = 10**9
_GPU_FROM_BYTES = 10**6
_EMBEDDED = "data:application/onnx;base64,"
_WRITERS = {"items": "teach items", "parts": "teach parts", "model": "train"}
_NOUNS = {"items": "finder", "parts": "parts model", "model": "model"}
_OPTIONS = {"items": "with --finder", "parts": "with --parts", "model": "to `foodgauge predict`"}

Taught = TypeVar("Taught", FinderCard, PartsCard)


def read_graph(path: Path, finds: str = "model") -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over 1 GB, which no {_NOUNS[finds]} of ours is. Check the name.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read the {_NOUNS[finds]} {path}: {error.strerror}. Check the name.") from None


def session_of(data: bytes, threads: int = 1, has_many_sizes: bool = False) -> Any:
    """It runs on a GPU where onnxruntime has one. With `has_many_sizes`, no plan of memory is kept for each size."""
    import onnxruntime  # A plain scene never needs it, and it is slow to load.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4  # Errors are ours to report.
    options.enable_mem_pattern = not has_many_sizes
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Other photos need the cores meanwhile.
    # A small graph is done before its inputs could be copied. TF32, the default of CUDA, would change the answers.
    has_gpu = len(data) > _GPU_FROM_BYTES and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    gpu = [("CUDAExecutionProvider", {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"})] if has_gpu else []
    with contextlib.redirect_stdout(sys.stderr) if gpu else contextlib.nullcontext():  # It prints why a GPU failed.
        return onnxruntime.InferenceSession(data, options, providers=[*gpu, "CPUExecutionProvider"])


def is_on_gpu(session: Any) -> bool:
    return bool(session.get_providers()[0] != "CPUExecutionProvider")


def open_graph(data: bytes, name: str, finds: str, newest: int, threads: int = 1) -> tuple[Any, dict[str, Any]]:
    """A session, and the card as plain data. `finds` is `items`, `parts` or `model`, and `newest` the format known."""
    noun, writer = _NOUNS[finds], f"`foodgauge {_WRITERS[finds]}`"
    try:
        session = session_of(data, threads)
    except Exception as error:  # onnxruntime's errors share no narrower base
        if is_out_of_memory(error):
            raise
        raise InputError(
            f"{name} is not a {noun} that this foodgauge can open: it is damaged, from a newer version, or"
            f" another kind of file. Give the .onnx file that {writer} wrote."
        ) from None
    text = session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
    if text is None:
        raise InputError(f"{name} is an ONNX file, but not a foodgauge {noun}. Make one with {writer}.")
    try:
        card = json.loads(text)
        is_newer, other = card["format"] > newest, card.get("finds", "model")
        if other != finds:
            raise InputError(f"{name} is a {_NOUNS[other]}, and not a {noun}. Give it {_OPTIONS[other]}.")
    except (json.JSONDecodeError, LookupError, TypeError):
        raise damaged(name) from None
    if is_newer:
        raise InputError(
            f"{name} has {noun} format {card['format']}, which is newer than this foodgauge reads ({newest})."
            " Upgrade foodgauge."
        )
    return session, card


def damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged: its card can't be read. Use a copy, or make it again.")


class TaughtFile(Generic[Taught]):
    """A finder or a parts model, with its card."""

    def __init__(self, data: bytes, name: str, kind: type[Taught]) -> None:
        finds = kind.model_fields["finds"].default
        self._session, settings = open_graph(data, name, finds, taught.FORMAT, cv2.getNumThreads())
        try:
            self.card: Taught = kind.model_validate(settings)
        except ValidationError:
            raise damaged(name) from None
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, **inputs: Array) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))


def is_embedded(text: str) -> bool:
    return text.startswith(_EMBEDDED)


def embedded(data: bytes, name: str, kind: type[Taught]) -> str:
    """A taught file as the text that a recipe holds. It is opened now, while its name is known, and stays open."""
    opened(text := _EMBEDDED + base64.b64encode(data).decode(), kind, name)
    return text


def opened(text: str, kind: type[Taught], name: str = "The recipe's taught file") -> TaughtFile[Taught]:
    """The file that a recipe holds. A recipe from a model never makes us open a file."""
    if not is_embedded(text):
        raise InputError(f"The recipe names {text}, but does not hold it. Give the recipe as a TOML file.")
    file: TaughtFile[Taught] = _opened(_Held(text, kind, name))
    return file


@dataclass(frozen=True)
class _Held:
    text: str
    kind: Any
    name: str = field(compare=False)


@lru_cache(maxsize=4)
def _opened(held: _Held) -> Any:
    return TaughtFile(base64.b64decode(held.text.removeprefix(_EMBEDDED)), held.name, held.kind)
