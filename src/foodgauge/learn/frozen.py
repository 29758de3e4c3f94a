"""A frozen backbone as an ONNX graph, and the embedding that is pooled from its feature maps. This needs no torch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from foodgauge.core.types import Array
from foodgauge.files.graphs import session_of
from foodgauge.learn.export import GraphBuilder
from foodgauge.model.file import CROPS, LAYER

POOLED, LAYOUT = "pooled", "layout"
MEAN, SD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
"""Of ImageNet's pixels, by which most pretrained networks take theirs."""
_CELLS = 4
"""The layout has so many cells a side."""


@dataclass(frozen=True)
class FrozenBackbone:
    """Its graph takes crops, and gives maps of items by channels by rows by columns, named layer1, layer2 and so on."""

    name: str
    model: onnx.ModelProto
    layers: tuple[str, ...]
    """What the backbone itself calls them."""
    size_px: int
    blocks: int = 1

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """The channels, rows and columns of each map."""
        blank = np.zeros((1, self.size_px, self.size_px, 3), np.uint8)
        return [maps.shape[1:] for maps in session_of(self.model.SerializeToString()).run(None, {CROPS: blank})]

    @property
    def has_layout(self) -> bool:
        return all(min(shape[1:]) >= _CELLS for shape in self.shapes)

    def add_to(self, graph: GraphBuilder, prefix: str = "") -> tuple[list[str], dict[str, str]]:
        """Add the backbone and its pooling. Returns the names of the maps, and of the `POOLED` and `LAYOUT` features.

        Pooled features are each channel's mean, and then its standard deviation over the crop, which tells a spotted
        surface from an even one. The layout has each channel's mean in each cell of a grid, which suits a fixed pose.
        """
        graph.include(self.model, prefix)
        maps = [f"{prefix}{LAYER}{index}" for index in range(1, len(self.layers) + 1)]
        axes, means, spreads, cells = np.array([2, 3]), [], [], []
        for name, (_, rows, columns) in zip(maps, self.shapes, strict=True):
            means.append(mean := graph.add("ReduceMean", name, axes))
            deviations = graph.add("Sub", name, mean)
            spreads.append(graph.add("Sqrt", graph.add("ReduceMean", graph.add("Mul", deviations, deviations), axes)))
            if self.has_layout:
                across = graph.add("MatMul", name, _averaging(columns).T)
                cells.append(graph.add("Flatten", graph.add("MatMul", _averaging(rows), across)))
        features = {POOLED: graph.add("Flatten", graph.add("Concat", *means, *spreads, axis=1))}
        return maps, features | ({LAYOUT: graph.add("Concat", *cells, axis=1)} if cells else {})

    def embed(self, crops: Array) -> dict[str, Array]:
        names, session = self._embedder
        return dict(zip(names, session.run(None, {CROPS: crops}), strict=True))

    @cached_property
    def _embedder(self) -> tuple[list[str], Any]:
        graph = GraphBuilder()
        features = self.add_to(graph)[1]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in features.values()]
        return list(features), session_of(graph.model([crops_input(self.size_px)], outputs).SerializeToString())


def crops_input(size_px: int, count: str = "items") -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(CROPS, TensorProto.UINT8, [count, size_px, size_px, 3])


def _averaging(count: int) -> Array:
    """The matrix that averages `count` places into the cells."""
    members = np.zeros((_CELLS, count), np.float32)
    for cell, row in enumerate(members):
        row[cell * count // _CELLS : math.ceil((cell + 1) * count / _CELLS)] = 1
    return np.asarray(members / members.sum(axis=1, keepdims=True))
