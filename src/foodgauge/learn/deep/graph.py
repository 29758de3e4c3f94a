"""Train an ONNX graph of convolutions as it stands, so that the network that learns is the one that is stored."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda given, a, b: a + b,
    "Sub": lambda given, a, b: a - b,
    "Mul": lambda given, a, b: a * b,
    "Div": lambda given, a, b: a / b,
    "Relu": lambda given, x: functional.relu(x),
    "HardSwish": lambda given, x: functional.hardswish(x),
    "HardSigmoid": lambda given, x: functional.hardsigmoid(x),
    "DepthToSpace": lambda given, x: functional.pixel_shuffle(x, given["blocksize"]),
    "Resize": lambda given, x, scales: functional.interpolate(x, scale_factor=float(scales[-1]), mode="bilinear"),
    "AveragePool": lambda given, x: functional.avg_pool2d(
        x, given["kernel_shape"], given["strides"], given["pads"][:2], count_include_pad=False
    ),
    "Conv": lambda given, x, weights, biases: functional.conv2d(
        x,
        weights,
        biases,
        given.get("strides", 1),
        given.get("pads", [0, 0])[:2],
        given.get("dilations", 1),
        given.get("group", 1),
    ),
}


def quickest_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it, which nearly halves the time. Elsewhere it would be far slower."""
    is_native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


class TrainableGraph(nn.Module):
    """Batch normalisation is folded into the weights, so filters differ widely in size. Each filter therefore learns a
    change in units of its own size.
    """

    def __init__(self, graph: onnx.GraphProto, frozen: Collection[str]) -> None:
        super().__init__()
        self.graph, self._nodes = graph, [(node, _attributes(node)) for node in graph.node]
        self._starts = {t.name: torch.from_numpy(numpy_helper.to_array(t).copy()) for t in graph.initializer}
        self._units: dict[str, Tensor] = {}
        for node in graph.node:
            if node.op_type == "Conv" and node.input[1] not in frozen:
                sizes = self._starts[node.input[1]].square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
                self._units[node.input[1]] = sizes + 0.1 * sizes.mean()
                self._units[node.input[2]] = torch.ones(len(sizes))
        self.changes = nn.ParameterList(torch.zeros_like(self._starts[name]) for name in self._units)
        self.names = list(self._units)
        """Those of the `changes`."""

    def on(self, device: torch.device) -> "TrainableGraph":
        self._starts, self._units = ({k: v.to(device) for k, v in d.items()} for d in (self._starts, self._units))
        return self.to(device)

    def weights(self) -> dict[str, Tensor]:
        pairs = zip(self.names, self.changes, strict=True)
        return self._starts | {name: self._starts[name].addcmul(self._units[name], change) for name, change in pairs}

    def forward(self, pictures: Tensor, wanted: Sequence[str]) -> list[Tensor]:
        values = self.weights() | {self.graph.input[0].name: pictures}
        for node, given in self._nodes:
            values[node.output[0]] = _OPERATORS[node.op_type](given, *(values[name] for name in node.input if name))
        return [values[name].float() for name in wanted]

    def trained(self) -> onnx.GraphProto:
        """A copy of the graph with the weights as they are now."""
        graph = onnx.GraphProto()
        graph.CopyFrom(self.graph)
        weights = self.weights()
        for tensor in graph.initializer:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name].detach().cpu().numpy(), tensor.name))
        return graph


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
