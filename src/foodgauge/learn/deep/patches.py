"""A network for parts: the first half of DINOv2, frozen, and a linear classifier of its patches."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from foodgauge.core.types import Array
from foodgauge.learn.deep.backbone import Scaled
from foodgauge.learn.deep.cache import device
from foodgauge.learn.deep.exporting import onnx_of
from foodgauge.learn.deep.pretrained import PATCH_PX, load_dino
from foodgauge.learn.frozen import MEAN, SD
from foodgauge.learn.layered import Layer
from foodgauge.vision.features.parts import SQUARE_PX

_BLOCKS = 6
"""Of 12. The others double the file and the time, and tell parts no better."""


class PatchNetwork(nn.Module):
    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        self.scaled = Scaled([mean / 255 for mean in MEAN], [sd / 255 for sd in SD]).to(device())
        self.dino = load_dino(folder, img_size=SQUARE_PX).half().float()  # so that the file can hold 16 bits
        self.dino.blocks = self.dino.blocks[:_BLOCKS]
        self.head: nn.Module = nn.Identity()

    def forward(self, pictures: Tensor) -> Tensor:
        patches = self.dino.forward_features(self.scaled(pictures))[:, self.dino.num_prefix_tokens :]
        outputs: Tensor = self.head(patches).unflatten(1, (SQUARE_PX // PATCH_PX,) * 2)
        return outputs

    def features(self, square: Array) -> Array:
        """A grid of patches, with channels last."""
        with torch.inference_mode():
            return np.asarray(self(torch.from_numpy(square[None]).to(device()))[0].cpu())

    def graph(self, layer: Layer) -> onnx.ModelProto:
        """With a layer that turns features into the logits of the parts. The network is then spent."""
        self.head = nn.Linear(*layer.weights.shape)
        self.head.load_state_dict({"weight": torch.tensor(layer.weights.T), "bias": torch.tensor(layer.biases)})
        return onnx_of(
            self.cpu().eval(), torch.zeros(1, SQUARE_PX, SQUARE_PX, 3, dtype=torch.uint8), "rgb", ["by_patch"]
        )
