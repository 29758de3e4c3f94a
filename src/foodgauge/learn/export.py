"""A fitted estimator as an ONNX graph, with its card."""

import hashlib
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from foodgauge.core.types import Array
from foodgauge.learn.layered import LayeredRegressor
from foodgauge.learn.linear import TINY, OnLogs
from foodgauge.model.card import Card
from foodgauge.model.file import CARD_KEY, INPUT, ModelFile

OPSET, IR_VERSION = 18, 9
"""Pinned, since onnxruntime lags behind the onnx package's defaults."""


class _Graph:
    """Collects nodes. An operand is the name of a value, or an array that becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *operands: str | Array | float, name: str = "", **attributes: Any) -> str:
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(np.asarray(operand), f"constant{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def add_estimator(self, estimator: Any, x: str) -> str:
        """Our own layers stay in float64. scikit-learn's trees work in float32, as their conversion does."""
        if isinstance(estimator, LayeredRegressor):
            for index, layer in enumerate(estimator.layers_):
                x = self.add("Sigmoid", x) if index else x
                x = self.add("Add", self.add("MatMul", x, layer.weights), layer.biases)
            return x
        from skl2onnx import to_onnx

        sample = np.zeros((1, estimator.n_features_in_), np.float32)
        converted = to_onnx(estimator, sample, target_opset={"": OPSET, "ai.onnx.ml": 3}).graph
        self.add("Cast", x, name=converted.input[0].name, to=TensorProto.FLOAT)
        self.nodes += converted.node
        self.constants += converted.initializer
        return self.add("Cast", converted.output[-1].name, to=TensorProto.DOUBLE)


def export(estimator: OnLogs, card: Card, check_rows: Array) -> ModelFile:
    """The model file, checked against the estimator on `check_rows`. The card gets its `model_id` here."""
    graph = _Graph()
    x = INPUT
    if estimator.columns_.any():
        x = graph.add("Where", estimator.columns_, graph.add("Log", graph.add("Max", x, TINY)), x)
    y = graph.add("Reshape", graph.add_estimator(estimator.estimator_, x), np.array([-1]))
    if estimator.target_:
        y = graph.add("Exp", graph.add("Min", y, 200.0))
    graph.add("Identity", y, name="prediction")
    reach = card.interval.reach
    if card.interval.relative:
        graph.add("Mul", y, float(np.exp(-reach)), name="low")
        graph.add("Mul", y, float(np.exp(reach)), name="high")
    else:
        graph.add("Sub", y, reach, name="low")
        graph.add("Add", y, reach, name="high")

    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "foodgauge",
            [helper.make_tensor_value_info(INPUT, TensorProto.DOUBLE, ["items", len(card.inputs)])],
            [helper.make_tensor_value_info(n, TensorProto.DOUBLE, ["items"]) for n in ("prediction", "low", "high")],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=IR_VERSION,
        producer_name="foodgauge",
    )
    model_id = hashlib.sha256(model.SerializeToString() + card.model_dump_json().encode()).hexdigest()[:12]
    # The letter keeps a spreadsheet from reading an id such as 12e345678901 as a number.
    helper.set_model_props(model, {CARD_KEY: card.model_copy(update={"model_id": f"m{model_id}"}).model_dump_json()})
    onnx.checker.check_model(model)

    file = ModelFile(model.SerializeToString(), "The new model")
    expected = estimator.predict(check_rows)
    gap = np.abs(file.run(check_rows)["prediction"] - expected).max()
    if not gap <= 1e-4 * np.abs(expected).max():
        raise RuntimeError(f"The model file differs from its estimator by {gap:.3g}, so it was not written.")
    return file
