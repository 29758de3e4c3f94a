"""A trained network as one ONNX file, which takes crops and needs no torch."""

import math
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from foodgauge.core.types import Array
from foodgauge.learn.appearance import Familiar
from foodgauge.learn.deep.backbone import Backbone
from foodgauge.learn.deep.exporting import onnx_of
from foodgauge.learn.deep.finetune import Tail
from foodgauge.learn.export import checked, sealed
from foodgauge.learn.frozen import FrozenBackbone
from foodgauge.model.card import Card
from foodgauge.model.file import CROPS, LAYER, ModelFile, output_names

LAYERS = 8
"""The depths whose feature maps `explain` can draw."""
_EMBEDDED = 4
"""The depths whose feature maps make a frozen embedding."""


class Stages(nn.Module):
    """From crops to the feature maps at several depths. The last is the backbone's output."""

    def __init__(self, backbone: Backbone, ends: Sequence[int]) -> None:
        super().__init__()
        self.scaled, self.as_map = backbone.scaled, backbone.as_map
        self.parts = nn.ModuleList(backbone.part(start, stop) for start, stop in zip((0, *ends), ends, strict=False))

    def forward(self, crops: Tensor) -> list[Tensor]:
        x, maps = self.scaled(crops), []
        for part in self.parts:
            maps.append(self.as_map(x := part(x)))
        return maps


def layer_depths(backbone: Backbone) -> list[int]:
    return sorted({round(depth) for depth in np.linspace(1, len(backbone.blocks), LAYERS)})


class Predictor(nn.Module):
    """The outputs that the card calls for, and then the feature maps."""

    def __init__(self, backbone: Backbone, tail: Tail, card: Card, gain: float, offset: float = 0.0) -> None:
        """The dense layer's outputs times `gain`, plus `offset`, are calibrated scores or the number."""
        super().__init__()
        self.card, self.stages = card, Stages(backbone, layer_depths(backbone))
        trained = tail.blocks[0].state_dict()
        for part in self.stages.parts:
            part.load_state_dict(trained, strict=False)
        self.dense = nn.Conv2d(backbone.channels, tail.dense.out_features, 1)
        self.dense.load_state_dict(
            {"weight": gain * tail.dense.weight[..., None, None], "bias": gain * tail.dense.bias + offset}
        )
        self.prototypes = nn.Buffer(torch.zeros(backbone.channels, 1))
        self.familiar = 1.0

    def remember(self, embeddings: Array, groups: Array) -> None:
        familiar = Familiar.of(embeddings, groups)
        self.prototypes, self.familiar = nn.Buffer(torch.from_numpy(familiar.prototypes)), familiar.distance

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        layers = self.stages(crops)
        # Pooling and a dense layer can change places, which gives each class's map for nothing.
        maps = self.dense(layers[-1])
        outputs = maps.mean(dim=(2, 3))
        likeness = nn.functional.normalize(layers[-1].mean(dim=(2, 3))) @ self.prototypes
        novelty = (1 - likeness.amax(dim=1)) / self.familiar
        if self.card.interval is None:
            return outputs.softmax(dim=1), maps, novelty, *layers
        number, reach = outputs[:, 0].clamp(*self.card.limits), self.card.interval.reach
        ends = [number * math.exp(step) if self.card.interval.relative else number + step for step in (-reach, reach)]
        return number, *(end.clamp(*self.card.limits) for end in ends), maps, novelty, *layers


def export_network(network: nn.Module, card: Card, crops: Array) -> ModelFile:
    """The model file, checked against the network on some `crops`."""
    network, sample = network.cpu().eval(), torch.from_numpy(crops)
    with torch.no_grad():
        expected = network(sample)
    model = graph_of(network, card, crops)
    # The layers keep their names inside the graph. As outputs, they would slow every prediction.
    del model.graph.output[len(output_names(card)) :]
    file = sealed(model, card)
    return checked(file, file.run(None, crops), expected[0].numpy(), 1e-3)


def graph_of(network: nn.Module, card: Card, crops: Array) -> onnx.ModelProto:
    """With the card's outputs, and then its layers."""
    assert card.network is not None
    names = [*output_names(card), *_layer_names(len(card.network.layers))]
    return onnx_of(network.cpu().eval(), torch.from_numpy(crops[[0, 0]]), CROPS, names, is_batched=True)


def frozen_backbone(backbone: Backbone, name: str) -> FrozenBackbone:
    """Its maps at a few depths, since early blocks keep the colour and texture that later ones learn to ignore."""
    count = len(backbone.blocks)
    depths = sorted({math.ceil(count * step / _EMBEDDED) for step in range(1, _EMBEDDED + 1)})
    # Weights of half precision change nothing that matters here, and halve the file.
    stages = Stages(backbone, depths).half().float().eval()
    sample = torch.zeros(2, backbone.size_px, backbone.size_px, 3, dtype=torch.uint8)
    model = onnx_of(stages, sample, CROPS, _layer_names(len(depths)), is_batched=True)
    layers = tuple(backbone.blocks[depth - 1].name for depth in depths)
    return FrozenBackbone(name, model, layers, backbone.size_px, count)


def _layer_names(count: int) -> list[str]:
    return [f"{LAYER}{index}" for index in range(1, count + 1)]
