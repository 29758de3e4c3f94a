"""What the frozen blocks make of each view of each crop, computed once and kept on disk."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from foodgauge.core.errors import InputError
from foodgauge.core.types import Array, Progress
from foodgauge.files.graphs import session_of
from foodgauge.files.rows import RowFile
from foodgauge.learn.deep.backbone import Backbone
from foodgauge.learn.deep.exporting import onnx_of
from foodgauge.learn.deep.views import VIEWS, view_of
from foodgauge.model.file import CROPS

_CHUNK_PX = 32 * 160**2


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@dataclass(frozen=True)
class Crops:
    """The crops of some examples, and a folder for what is computed from them."""

    file: RowFile
    places: Sequence[int]
    work: Path
    progress: Progress

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: Sequence[int] | Array) -> Array:
        return self.file.take(self.places[row] for row in rows)

    def chunks(self, stage: str, start: int = 0) -> Iterator[tuple[range, Array]]:
        step = max(1, _CHUNK_PX // self.file.shape[0] ** 2)
        for first in range(start, len(self), step):
            self.progress(stage, first, len(self))
            yield (rows := range(first, min(first + step, len(self)))), self.take(rows)
        self.progress(stage, len(self), len(self))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for row in range(len(self)):
            digest.update(self.take([row]).data)
        return digest.hexdigest()[:16]


def run(module: Callable[[Tensor], Tensor], values: Array) -> Array:
    with torch.inference_mode():
        return module(torch.from_numpy(values).to(device())).float().cpu().numpy()


def name_for(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


class Activations:
    """Those after `depth` blocks. Where they would be much larger than the crops, they are computed when asked for."""

    def __init__(self, crops: Crops, backbone: Backbone, depth: int, seed: int) -> None:
        self.crops, self.backbone, self.depth, self._seed = crops, backbone, depth, seed
        self.front = nn.Sequential(backbone.scaled, backbone.part(0, depth)).to(device())
        self.name = name_for(crops.digest, backbone.digest, depth, seed, VIEWS)
        file = RowFile(
            crops.work / f"{self.name}.views", (VIEWS, *run(self.front, crops.take([0])).shape[1:]), "float16"
        )
        self._file = None
        if depth and file.row_bytes <= 2 * VIEWS * crops.file.row_bytes:
            self._fill(file)
            self._file = RowFile(file.path, file.shape[1:], file.dtype)

    def take(self, rows: Array, views: Array) -> Tensor:
        if self._file is not None:
            values = self._file.take(rows * VIEWS + views)
        else:
            values = run(self.front, np.stack(list(map(self._view, self.crops.take(rows), rows, views))))
        tensor = torch.from_numpy(values).to(device()).float()
        return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor

    def discard(self) -> None:
        if self._file is not None:
            self._file.path.unlink()

    def _view(self, crop: Array, row: int, number: int) -> Array:
        return view_of(crop, number, np.random.default_rng([self._seed, row, number]))

    def _fill(self, file: RowFile) -> None:
        needed = (len(self.crops) - file.count) * file.row_bytes
        if needed > shutil.disk_usage(self.crops.work).free:
            raise InputError(
                f"Training needs {needed / 1e9:.1f} GB of free space in {self.crops.work}. Write the model to another"
                " disk, or lower --size-px."
            )
        front = self._quickest_front()

        def activations(row: int, crop: Array) -> Array:
            views = np.stack([self._view(crop, row, number) for number in range(VIEWS)])
            return np.asarray(np.clip(front(views), -6e4, 6e4), np.float16)

        with ThreadPoolExecutor(torch.get_num_threads() if device().type == "cpu" else 1) as pool:
            for rows, crops in self.crops.chunks("Caching views", file.count):
                file.append(np.stack(list(pool.map(activations, rows, crops))))

    def _quickest_front(self) -> Callable[[Array], Array]:
        """On a processor, onnxruntime takes a quarter of torch's time, if it gets one picture after another."""
        if device().type != "cpu":
            return partial(run, self.front)
        graph = onnx_of(self.front.eval(), torch.from_numpy(self.crops.take([0])), CROPS, ["activations"])
        session = session_of(graph.SerializeToString())
        return lambda views: np.concatenate([session.run(None, {CROPS: view[None]})[0] for view in views])
