"""A picture network from any framework, saved as ONNX, as a frozen backbone."""

from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from onnx import TensorProto, helper, version_converter

from foodgauge.core.errors import InputError, is_out_of_memory
from foodgauge.files.graphs import MOST_BYTES, session_of
from foodgauge.learn.export import OPSET, GraphBuilder
from foodgauge.learn.frozen import MEAN, SD, FrozenBackbone, crops_input
from foodgauge.model.file import CROPS, LAYER

SCALINGS = {
    "standardised as for ImageNet": (MEAN, SD),
    "from -1 to 1": ((127.5,) * 3, (127.5,) * 3),
    "from 0 to 1": ((0.0,) * 3, (255.0,) * 3),
    "from 0 to 255": ((0.0,) * 3, (1.0,) * 3),
}
"""The ways in which networks take their pixels, as a mean and a divisor. A file does not say which is its own."""
_USUAL_PX, _SIDES_PX = 224, (64, 1024)
_POOLS = ("GlobalAveragePool", "ReduceMean", "AveragePool")


class BackboneFile:
    """A classifier is cut before its global pooling, so that its features are taken and not its classes."""

    def __init__(self, path: Path, size_px: int | None) -> None:
        self.path, self._prefix = path, f"--backbone: {path}"
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise InputError(f"{self._prefix} is no file, or is over 1 GB. Check the name.")
        try:
            self._read(onnx.load(path), size_px)
        except InputError:
            raise
        except Exception as error:  # protobuf, onnx and onnxruntime share no narrower base
            if is_out_of_memory(error):
                raise
            cause = str(error).strip().split("\n")[0][:160]
            raise InputError(f"{self._prefix} can't be run as a picture network ({cause}). Export it again.") from None

    def _read(self, model: onnx.ModelProto, size_px: int | None) -> None:
        if max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")) < OPSET:
            model = version_converter.convert_version(model, OPSET)
        model = onnx.inliner.inline_local_functions(model)
        constants = {tensor.name for tensor in model.graph.initializer}
        inputs = [entry for entry in model.graph.input if entry.name not in constants]
        sides = [side.dim_value for side in inputs[0].type.tensor_type.shape.dim] if len(inputs) == 1 else []
        if len(sides) != 4 or 3 not in (sides[1], sides[3]) or sides[0] > 1:
            raise InputError(f"{self._prefix} must take one input: one RGB picture, or any number of them.")
        self._input, self._is_channels_first, self._is_single = inputs[0], sides[1] == 3, sides[0] == 1
        height, width = sides[2:] if self._is_channels_first else sides[1:3]
        self.size_px = height or size_px or _USUAL_PX
        if height != width or not _SIDES_PX[0] <= self.size_px <= _SIDES_PX[1] or size_px not in (None, self.size_px):
            raise InputError(
                f"{self._prefix} takes {width}x{height} pixels. It must take a square of {_SIDES_PX[0]} to"
                f" {_SIDES_PX[1]}, and --size-px can't change its size."
            )
        self._output, self._shape, self._axes = self._features(model)
        model.graph.value_info.append(helper.make_tensor_value_info(self._output, self._shape[0], None))
        self._model = onnx.utils.Extractor(model).extract_model([self._input.name], [self._output])
        self._model.graph.ClearField("value_info")
        self._model.ir_version = max(self._model.ir_version, 4)
        self.backbone(next(iter(self.scalings))).embed(np.zeros((2, self.size_px, self.size_px, 3), np.uint8))

    def _features(self, model: onnx.ModelProto) -> tuple[str, tuple[int, ...], list[int]]:
        """The name of the map that the last global pooling takes, or else of the first output.

        Its type and shape follow, and the order of axes that puts its channels first.
        """
        names = [model.graph.output[0].name]
        for node in [node for node in model.graph.node if node.op_type in _POOLS][-1:]:
            names += [node.input[0], node.output[0]]
        probe = onnx.ModelProto()
        probe.CopyFrom(model)
        probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[1:] if name != names[0])
        size, dtype = self.size_px, helper.tensor_dtype_to_np_dtype(self._input.type.tensor_type.elem_type)
        blank = np.zeros((1, 3, size, size) if self._is_channels_first else (1, size, size, 3), dtype)
        values = session_of(probe.SerializeToString()).run(names, {self._input.name: blank})
        is_pooled = len(names) > 1 and values[0].squeeze().ndim == 1 and values[1].ndim == 4
        is_pooled = is_pooled and values[2].squeeze().ndim == 1 and values[2].size < values[1].size
        name, value = (names[1], values[1]) if is_pooled else (names[0], values[0])
        if value.ndim not in (2, 3, 4) or value.size < 2:
            raise InputError(f"{self._prefix} gives no features: its first output has the shape {value.shape}.")
        is_last = value.ndim == 4 and value.shape[1] == value.shape[2] != value.shape[3]
        return name, (helper.np_dtype_to_tensor_dtype(value.dtype), *value.shape[1:]), [0, 3, 1, 2] if is_last else []

    @property
    def scalings(self) -> list[str]:
        return list(SCALINGS)[-1:] if self._input.type.tensor_type.elem_type == TensorProto.UINT8 else list(SCALINGS)

    def backbone(self, scaling: str) -> FrozenBackbone:
        graph, (mean, divisor) = GraphBuilder(), np.array(SCALINGS[scaling], np.float32)
        x = graph.add("Div", graph.add("Sub", graph.add("Cast", CROPS, to=TensorProto.FLOAT), mean), divisor)
        x = graph.add("Transpose", x, perm=[0, 3, 1, 2]) if self._is_channels_first else x
        x = graph.add("Cast", x, to=self._input.type.tensor_type.elem_type)
        maps = graph.add("Cast", self._add_network(graph, x), to=TensorProto.FLOAT)
        sides = self._shape[1:]
        if len(sides) == 2:  # a transformer's tokens, of which the last are a square of patches
            side = int(sides[0] ** 0.5)
            patches = graph.add("Slice", maps, np.array([-(side**2)]), np.array([sides[0]]), np.array([1]))
            maps = graph.add("Reshape", graph.add("Transpose", patches, perm=[0, 2, 1]), np.array([0, 0, side, side]))
        elif len(sides) == 1:
            maps = graph.add("Unsqueeze", maps, np.array([2, 3]))
        graph.add("Transpose", maps, perm=self._axes or [0, 1, 2, 3], name=f"{LAYER}1")
        output = helper.make_tensor_value_info(f"{LAYER}1", TensorProto.FLOAT, None)
        return FrozenBackbone(
            self.path.name, graph.model([crops_input(self.size_px)], [output]), ("features",), self.size_px
        )

    def _add_network(self, graph: GraphBuilder, x: str) -> str:
        """A network that takes only one picture is scanned over them."""
        if not self._is_single:
            graph.include(self._model, "file/", x)
            return f"file/{self._output}"
        body, kind = GraphBuilder("body/"), self._input.type.tensor_type.elem_type
        body.include(self._model, "file/", body.add("Unsqueeze", "picture", np.array([0])))
        result = body.add("Squeeze", f"file/{self._output}", np.array([0]))
        ends = [[helper.make_tensor_value_info(n, of, None)] for n, of in (("picture", kind), (result, self._shape[0]))]
        graph.require(self._model)
        return graph.add("Scan", x, body=body.model(*ends).graph, num_scan_inputs=1)

    @property
    def parameters(self) -> int:
        return sum(int(np.prod(tensor.dims)) for tensor in self._model.graph.initializer)
