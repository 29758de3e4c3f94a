"""Open a model file and run its graph."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import ValidationError

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array
from foodgauge.files.graphs import damaged, is_on_gpu, open_graph, read_graph
from foodgauge.model.card import FORMAT, Card

INPUT, CROPS, VIEWS = "features", "crops", "views"
NUMBERS = ("prediction", "low", "high")
PROBABILITIES, ANOMALY, MAPS, NOVELTY, LAYER = "probabilities", "anomaly_score", "maps", "novelty", "layer"
_SMALL_BYTES = 20 * 10**6
"""The layers of a smaller network are done before a second thread wakes, so each core takes crops of its own."""


def output_names(card: Card) -> list[str]:
    if card.sound:
        return [ANOMALY, MAPS]
    return [*([PROBABILITIES] if card.classes else NUMBERS), *([MAPS, NOVELTY] if card.network else [])]


class ModelFile:
    """The bytes of one `.onnx` file, its card and its session."""

    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        self._is_small = len(data) < _SMALL_BYTES
        self._session, settings = open_graph(data, name, "model", FORMAT, 1 if self._is_small else cv2.getNumThreads())
        try:
            self.card = Card.model_validate(settings)
        except ValidationError:
            raise damaged(name) from None
        self.digests = frozenset(self.card.photos.digests)
        self._outputs = [output.name for output in self._session.get_outputs()]
        crop = self.card.recipe.crop
        takes: dict[str, Sequence[int | str]] = {INPUT: [len(self.card.inputs)]} if self.card.inputs else {}
        if self.card.network and crop:
            takes |= {CROPS: [crop.size_px, crop.size_px, 3]} | ({VIEWS: ["photos"]} if self.card.views else {})
        self._inputs = {entry.name: entry.shape[1:] for entry in self._session.get_inputs()}
        fits = self._inputs == takes
        gives = [len(self.card.classes)] if self.card.classes else []
        if not fits or self._outputs != output_names(self.card) or self._session.get_outputs()[0].shape[1:] != gives:
            raise InputError(f"{name} is damaged: its card does not describe its graph. Train it again.")

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        return cls(read_graph(path), str(path))

    def run(self, values: Array | None, crops: Array | None = None, views: Array | None = None) -> dict[str, Array]:
        """The graph's outputs by name, for rows of the card's inputs and for crops, as far as it takes each.

        A model of views takes the crops of one specimen, and their weights from `Views.weights`.
        """
        given = {INPUT: np.asarray(values, np.float64), CROPS: crops, VIEWS: views}
        feeds = [taken := {name: np.asarray(given[name]) for name in self._inputs}]
        if CROPS in taken and VIEWS not in taken and not is_on_gpu(self._session):
            # The feature maps of one crop fit in a processor's cache, which can halve the time.
            feeds = [{name: rows[[i]] for name, rows in taken.items()} for i in range(len(taken[CROPS]))] or feeds
        run = partial(self._session.run, None)
        if self._is_small and len(feeds) > 1:
            with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
                answers = list(pool.map(run, feeds))
        else:
            answers = list(map(run, feeds))
        return dict(zip(self._outputs, map(np.concatenate, zip(*answers, strict=True)), strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.data, self.name)


@lru_cache(maxsize=2)
def _opened(data: bytes, name: str) -> ModelFile:
    """A worker process opens each model once."""
    return ModelFile(data, name)
