"""Open a model file and run its graph."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from pydantic import ValidationError

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array
from foodgauge.model.card import FORMAT, Card

CARD_KEY = "foodgauge"
INPUT = "features"
NUMBERS = ("prediction", "low", "high")
PROBABILITIES = "probabilities"
MOST_BYTES = 10**9


class ModelFile:
    """The bytes of one `.onnx` file, its card and its session."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        options = onnxruntime.SessionOptions()
        # Batches run one photo on each core already. Errors are ours to report.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
        except Exception:  # onnxruntime's errors share no narrower base
            raise InputError(
                f"{name} is not a model that this foodgauge can open: it is damaged, from a newer version, or"
                " another kind of file. Give the .onnx file that `foodgauge train` wrote."
            ) from None
        self.card = _card(self._session.get_modelmeta().custom_metadata_map.get(CARD_KEY), name)
        self.digests = frozenset(self.card.photos.digests)
        self._outputs = [output.name for output in self._session.get_outputs()]
        shapes = {entry.name: entry.shape[1:] for entry in self._session.get_inputs()}
        shapes |= {entry.name: entry.shape[1:] for entry in self._session.get_outputs()}
        outputs = {PROBABILITIES: [len(self.card.classes)]} if self.card.classes else {name: [] for name in NUMBERS}
        if shapes != {INPUT: [len(self.card.inputs)], **outputs}:
            raise InputError(f"{name} is damaged: its card does not describe its graph. Train it again.")

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        try:
            if path.stat().st_size > MOST_BYTES:
                raise InputError(f"{path} is over 1 GB, which no model of ours is. Check the name.")
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise InputError(f"Can't read the model {path}: {error.strerror}. Check the name.") from None

    def run(self, features: Array) -> dict[str, Array]:
        """The graph's outputs by name, for rows of the card's inputs."""
        results = self._session.run(None, {INPUT: np.asarray(features, np.float64)})
        return dict(zip(self._outputs, results, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.data, self.name)


@lru_cache(maxsize=2)
def _opened(data: bytes, name: str) -> ModelFile:
    """A worker process opens each model once."""
    return ModelFile(data, name)


def _card(text: str | None, name: str) -> Card:
    if text is None:
        raise InputError(f"{name} is an ONNX file, but not a foodgauge model. Make one with `foodgauge train`.")
    try:
        settings = json.loads(text)
        if (version := settings["format"]) > FORMAT:
            raise InputError(
                f"{name} has model format {version}, which is newer than this foodgauge reads ({FORMAT})."
                " Upgrade foodgauge."
            )
        return Card.model_validate(settings)
    except (json.JSONDecodeError, ValidationError, LookupError, TypeError):
        raise InputError(f"{name} is damaged: its card can't be read. Use a copy, or train it again.") from None
