"""The small network that is taught. It starts as the default finder's, which knows objects but no food."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from foodgauge.core.types import Array
from foodgauge.learn.deep.cache import device
from foodgauge.learn.deep.graph import TrainableGraph, quickest_precision
from foodgauge.learn.export import GraphBuilder
from foodgauge.vision.finders import objects
from foodgauge.vision.finders.taught import COARSE

_FROZEN = "0.down.0"
"""The first stage takes much of the time, and has little to learn."""
_RATE = 0.02
_NEW_RATE = 0.05
"""The peak learning rates of the layers that it has, and of new ones. They are in units of a filter's size."""
_BIAS_RATE = 0.2
"""That of a bias, beside its filter's."""


class Student:
    """It gives three maps (the chance of an item, the depth within it, and seams), and each of so many `kinds`."""

    def __init__(self, seed: int, kinds: int) -> None:
        self.kinds, self._rng = kinds, np.random.default_rng(seed)
        graph = onnx.load(Path(objects.__file__).with_suffix(".onnx")).graph
        graph.node.pop()  # The loss takes logits, and not their sigmoid.
        self._maps = graph.node[-1].output[0]
        self._feeds = {node.input[1]: node.input[0] for node in graph.node if node.op_type == "Conv"}
        self._doubling = next(node for node in graph.node if node.op_type == "Resize")
        for tensor in graph.initializer:
            if tensor.name.startswith("0.head"):  # Each map is four channels, which are shuffled into a larger grid.
                tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor)[:12], tensor.name))
        if kinds:
            self._add_kinds(graph)
        frozen = [name for name in self._feeds if name.startswith(_FROZEN)]
        self._device = device()
        self._network = TrainableGraph(graph, frozen).on(self._device)

    def _random(self, *shape: int) -> Array:
        return self._rng.normal(0, 0.3 / math.sqrt(math.prod(shape[1:])), shape).astype(np.float32)

    def _add_kinds(self, graph: onnx.GraphProto) -> None:
        """Kinds are read from the deepest features and from the decoder's coarsest."""
        for name, layer, channels in (("deep", "0.context.0.0.weight", 112), ("near", "0.narrow.1.weight", 48)):
            weights = {f"kinds.{name}": self._random(self.kinds, channels, 1, 1)}
            weights[f"kinds.{name}_bias"] = np.zeros(self.kinds, np.float32)
            graph.initializer.extend(numpy_helper.from_array(values, key) for key, values in weights.items())
            graph.node.append(helper.make_node("Conv", [self._feeds[layer], *weights], [f"kinds_{name}"]))
        graph.node.append(
            helper.make_node("Resize", ["kinds_deep", *self._doubling.input[1:]], ["kinds_up"], mode="linear")
        )
        graph.node.append(helper.make_node("Add", ["kinds_up", "kinds_near"], ["kind_logits"]))

    def learn(self, batch: Callable[[int], tuple[Array, Array]], steps: int) -> Iterator[int]:
        """Yields after each step. `batch` gives a step's pictures and their truth, both with channels last."""
        groups = []
        for name, change in zip(self._network.names, self._network.changes, strict=True):
            is_new = name.startswith("kinds")
            groups.append(((_NEW_RATE if is_new else _RATE) * (_BIAS_RATE if change.ndim == 1 else 1), change))
        rates = sorted({rate for rate, _ in groups})
        by_rate = [{"params": [change for its_rate, change in groups if its_rate == rate]} for rate in rates]
        optimiser = torch.optim.Adam(by_rate, betas=(0.9, 0.99), fused=True)
        for step in range(steps):
            share = min(1.0, (step + 1) / (0.08 * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * share
            pictures, truth = (torch.from_numpy(part).to(self._device).permute(0, 3, 1, 2) for part in batch(step))
            with quickest_precision(self._device):
                outputs = self._network(pictures.float(), [self._maps, *(["kind_logits"] if self.kinds else [])])
            loss = _loss(outputs, truth)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self._network.changes, 1.0)
            optimiser.step()
            yield step + 1

    def graph(self) -> onnx.ModelProto:
        """It takes one RGB picture of bytes."""
        trained, graph = self._network.trained(), GraphBuilder()
        planes = graph.add("Transpose", "rgb", perm=[0, 3, 1, 2])
        graph.add("Cast", planes, to=TensorProto.FLOAT, name=trained.input[0].name)
        graph.nodes += trained.node
        graph.constants += trained.initializer
        outputs = [graph.add("Sigmoid", self._maps, name="maps")]
        if self.kinds:
            chances = graph.add("Softmax", "kind_logits", axis=1)
            outputs.append(graph.add("Transpose", chances, perm=[0, 2, 3, 1], name="kinds"))
        return graph.model(
            [helper.make_tensor_value_info("rgb", TensorProto.UINT8, [1, "rows", "columns", 3])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None, None]) for name in outputs],
        )


def _loss(outputs: list[Tensor], truth: Tensor) -> Tensor:
    """Cross-entropy of each map. Outlines and seams have few pixels, so they count for more.

    The truth has the three maps and where they are known, from 0 to 255, and then the kind, from 1.
    """
    maps, known = truth[:, :3].float() / 255, truth[:, 3].float() / 255
    errors = functional.binary_cross_entropy_with_logits(outputs[0], maps, reduction="none")
    inside, seam = maps[:, 0], maps[:, 2]
    # The few pixels that are far wrong count for more too: a false item is as bad as a missed one.
    wrong = (outputs[0][:, 0].detach().sigmoid() - inside).abs()
    weights = torch.stack([1 + 3 * wrong, 0.3 + 3 * inside, 2 * inside + 8 * seam + 0.05], dim=1)
    loss = ((errors * weights).sum(dim=1) * known).mean()
    if len(outputs) > 1:
        kinds = truth[:, 4, COARSE // 2 :: COARSE, COARSE // 2 :: COARSE].long() - 1
        total = functional.cross_entropy(outputs[1], kinds, ignore_index=-1, label_smoothing=0.02, reduction="sum")
        loss = loss + 0.2 * total / ((kinds >= 0).sum() + 20)
    return loss
