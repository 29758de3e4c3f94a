"""A fitted estimator as an ONNX graph, with its card."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from foodgauge.core.taught import FinderCard, PartsCard
from foodgauge.core.types import Array
from foodgauge.files.graphs import CARD_KEY
from foodgauge.learn.classes import LEAST_SHARE, Discriminant, FromProbabilities, probabilities
from foodgauge.learn.fitted import MOST_LOG, TINY, Blend, Fitted
from foodgauge.learn.layered import Layer, LayeredRegressor
from foodgauge.learn.monotone import MonotoneRegressor
from foodgauge.learn.svm import DEGREE, Machine, SVMClassifier, SVMRegressor, pairs_by_class
from foodgauge.model.card import Card
from foodgauge.model.file import CROPS, INPUT, NUMBERS, PROBABILITIES, ModelFile

OPSET, IR_VERSION = 18, 9
"""Pinned, since onnxruntime lags behind the onnx package's defaults."""


class GraphBuilder:
    """Collects nodes. An operand is the name of a value, or an array that becomes a constant."""

    def __init__(self, scope: str = "") -> None:
        """The names in a graph within another need a `scope` of their own."""
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._scope, self._opset, self._ir_version = scope, OPSET, IR_VERSION

    def include(self, model: onnx.ModelProto, prefix: str, x: str = CROPS) -> None:
        """Add a graph that takes `x`. Its names get a `prefix`; without one, its outputs keep theirs."""
        graph = onnx.compose.add_prefix_graph(model.graph, inner := prefix or "network/")
        self.add("Identity", x, name=graph.input[0].name)
        self.nodes += graph.node
        self.constants += graph.initializer
        for output in () if prefix else model.graph.output:
            self.add("Identity", inner + output.name, name=output.name)
        self.require(model)

    def require(self, model: onnx.ModelProto) -> None:
        """The versions that another graph needs."""
        self._opset = max(
            self._opset, *(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        )
        self._ir_version = max(self._ir_version, model.ir_version)

    def add(self, operator: str, *operands: str | Array | float, name: str = "", **attributes: Any) -> str:
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants.append(
                    numpy_helper.from_array(np.asarray(operand), f"{self._scope}constant{len(self.constants)}")
                )
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        name = name or f"{self._scope}value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def model(self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]) -> onnx.ModelProto:
        return helper.make_model(
            helper.make_graph(self.nodes, "foodgauge", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", self._opset), helper.make_opsetid("ai.onnx.ml", 3)],
            ir_version=self._ir_version,
            producer_name="foodgauge",
        )

    def add_layer(self, layer: Layer, x: str) -> str:
        return self.add("Add", self.add("MatMul", x, layer.weights), layer.biases)

    def add_fit(self, fitted: Fitted | Blend, x: str) -> str:
        """What `fitted.outputs` gives."""
        if isinstance(fitted, Blend):
            parts = [
                (member, self.add("Gather", x, np.array(columns), axis=1), w) for member, columns, w in fitted.members
            ]
            return self.add("Sum", *(self.add("Mul", self.add_fit(member, x), weight) for member, x, weight in parts))
        scaling = fitted.scaling
        if scaling.roots.any():
            x = self.add("Where", scaling.roots, self.add("Sqrt", self.add("Max", x, 0.0)), x)
        if scaling.logs.any():
            x = self.add("Where", scaling.logs, self.add("Log", self.add("Max", x, TINY)), x)
        y = self.add_estimator(fitted.estimator, x)
        if fitted.classes:
            return y
        y = self.add("Reshape", y, np.array([-1]))
        return self.add("Exp", self.add("Min", y, MOST_LOG)) if scaling.log_target else y

    def add_estimator(self, estimator: Any, x: str) -> str:
        """A regressor's outputs, or a classifier's scores. All but scikit-learn's trees stay in float64."""
        if isinstance(estimator, LayeredRegressor):
            for index, layer in enumerate(estimator.layers_):
                x = self.add_layer(layer, self.add("Sigmoid", x) if index else x)
            return x
        if isinstance(estimator, MonotoneRegressor):
            return self.add_layer(estimator.sum_, self.add("Relu", self.add_layer(estimator.hinges_, x)))
        if isinstance(estimator, Discriminant):
            return self.add_layer(estimator.head_, self.add_estimator(estimator.regressor_, x))
        if isinstance(estimator, FromProbabilities):
            return self.add("Log", self.add("Max", self._add_converted(estimator.classifier_, x), LEAST_SHARE))
        if isinstance(estimator, SVMRegressor):
            return self._add_machine(estimator.machine_, x)
        if isinstance(estimator, SVMClassifier):
            count = len(estimator.classes_)
            margins = self.add("MatMul", self._add_machine(estimator.machine_, x), pairs_by_class(count))
            by_class = self.add("Reshape", margins, np.array([-1, count, count - 1]))
            return self.add("ReduceMin", by_class, np.array([2]), keepdims=0)
        return self._add_converted(estimator, x)

    def _add_machine(self, machine: Machine, x: str) -> str:
        x = self.add("Div", self.add("Sub", x, machine.mean), machine.scale)
        gamma = machine.kernel.gamma
        similarity = self.add("MatMul", x, gamma * machine.vectors.T)
        if machine.kernel.name == "poly":
            similarity = self.add("Pow", self.add("Add", similarity, 1.0), float(DEGREE))
        elif machine.kernel.name == "rbf":
            norms = self.add("MatMul", self.add("Mul", x, x), np.full((len(machine.mean), 1), gamma))
            squares = self.add("Add", norms, gamma * (machine.vectors**2).sum(axis=1))
            similarity = self.add("Exp", self.add("Sub", self.add("Mul", similarity, 2.0), squares))
        return self.add_layer(machine.layer, similarity)

    def _add_converted(self, estimator: Any, x: str) -> str:
        from skl2onnx import to_onnx

        sample = np.zeros((1, estimator.n_features_in_), np.float32)
        options = {"zipmap": False} if hasattr(estimator, "classes_") else None
        converted = to_onnx(estimator, sample, target_opset={"": OPSET, "ai.onnx.ml": 3}, options=options).graph
        converted = onnx.compose.add_prefix_graph(converted, f"trees{len(self.nodes)}_")
        self.add("Cast", x, name=converted.input[0].name, to=TensorProto.FLOAT)
        self.nodes += converted.node
        self.constants += converted.initializer
        return self.add("Cast", converted.output[-1].name, to=TensorProto.DOUBLE)


def export(fitted: Fitted | Blend, sharpness: float, card: Card, check_rows: Array) -> ModelFile:
    """The model file, checked against the estimator on `check_rows`."""
    graph = GraphBuilder()
    outputs = add_answers(graph, graph.add("Mul", graph.add_fit(fitted, INPUT), sharpness), card)
    file = sealed(graph.model([features_input(card)], outputs), card)
    expected = answers(sharpness * fitted.outputs(check_rows), card)
    return checked(file, file.run(check_rows), expected, 1e-3 if card.classes else 1e-4)


def features_input(card: Card) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(INPUT, TensorProto.DOUBLE, ["items", len(card.inputs)])


def add_answers(graph: GraphBuilder, y: str, card: Card) -> list[onnx.ValueInfoProto]:
    """From calibrated scores to probabilities, or from a number to itself and its interval, within their limits."""
    if card.interval is None:
        graph.add("Softmax", y, name=PROBABILITIES)
        return [helper.make_tensor_value_info(PROBABILITIES, TensorProto.DOUBLE, ["items", len(card.classes)])]
    least, most = card.limits
    y, reach = graph.add("Min", graph.add("Max", y, least), most, name=NUMBERS[0]), card.interval.reach
    for name, sign in zip(NUMBERS[1:], (-1, 1), strict=True):
        operator, step = ("Mul", np.exp(sign * reach)) if card.interval.relative else ("Add", sign * reach)
        graph.add("Min", graph.add("Max", graph.add(operator, y, step), least), most, name=name)
    return [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["items"]) for name in NUMBERS]


def answers(y: Array, card: Card) -> Array:
    """The first output of `add_answers`."""
    return probabilities(y, 1.0) if card.interval is None else np.asarray(np.clip(y, *card.limits))


def taught_bytes(model: onnx.ModelProto, card: FinderCard | PartsCard) -> bytes:
    """The file of a finder or a parts model."""
    helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def sealed(model: onnx.ModelProto, card: Card) -> ModelFile:
    """The graph with its card, which gets its `model_id` here."""
    model.ClearField("metadata_props")
    model_id = hashlib.sha256(
        model.SerializeToString() + card.model_dump_json(exclude={"assumptions"}).encode()
    ).hexdigest()[:12]
    # The letter keeps a spreadsheet from reading an id such as 12e345678901 as a number.
    helper.set_model_props(model, {CARD_KEY: card.model_copy(update={"model_id": f"m{model_id}"}).model_dump_json()})
    onnx.checker.check_model(model)
    return ModelFile(model.SerializeToString(), "The new model")


def checked(file: ModelFile, outputs: Mapping[str, Array], expected: Array, tolerance: float) -> ModelFile:
    """The file, if the first of some `outputs` of it is as expected."""
    gap = np.abs(next(iter(outputs.values())) - expected).max()
    if not gap <= tolerance * np.abs(expected).max():
        raise RuntimeError(f"The model file differs from its estimator by {gap:.3g}, so it was not written.")
    return file
