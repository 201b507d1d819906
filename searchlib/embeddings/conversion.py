"""Turn a BERT model's published weights into a graph for ONNX Runtime, in 8-bit integers.

The graph takes texts of one length, so nothing is padded or masked. Each token's values are
rounded by a scale of their own, so a text's result does not depend on the others in its batch.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

# Weights keep 7 bits: without VNNI, x86 adds two products in 16 bits, and 8 would overflow.
_WEIGHT_STEPS = 63
_VALUE_STEP = np.float32(1 / 127)
_VALUE_ZERO = np.uint8(128)
_ROWS_AT_ONCE = 8192  # of the token table, which may be larger than the memory to spare
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators


def convert(published: Path, graph_file: Path, tokens_file: Path) -> None:
    """Read `config.json` and `model.safetensors`, and write the graph and its table of tokens.

    The table stays outside the graph so that it can be mapped: few of its rows are ever read.
    """
    config = json.loads((published / "config.json").read_text())
    with safe_open(published / "model.safetensors", "numpy") as weights:
        bert = _Bert(config, weights)
        onnx.save(bert.model(), graph_file)
        table = weights.get_slice(f"{bert.prefix}embeddings.word_embeddings.weight")
        rows, width = table.get_shape()
        halves = np.lib.format.open_memmap(tokens_file, "w+", np.float16, (rows, width))
        for start in range(0, rows, _ROWS_AT_ONCE):
            end = min(start + _ROWS_AT_ONCE, rows)
            halves[start:end] = table[start:end]
        halves.flush()


class _Bert:
    """Writes the graph. Each method adds nodes, and returns the name of their output."""

    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self._config = config
        self._weights = weights
        self._classifies = config["architectures"] == ["BertForSequenceClassification"]
        self.prefix = "bert." if self._classifies else ""
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        """A classifier gives [texts, labels], and any other the mean of its tokens' vectors."""
        states = self._embeddings()
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            first_only = self._classifies and number == layers - 1
            states = self._layer(states, f"{self.prefix}encoder.layer.{number}", first_only)
        if self._classifies:
            pooled = self._add("Tanh", self._exact_linear(states, f"{self.prefix}pooler.dense"))
            states = self._exact_linear(pooled, "classifier")
        output = self._add("ReduceMean", states, np.array([1]), keepdims=0)

        describe = helper.make_tensor_value_info
        inputs = [
            describe("tokens", TensorProto.FLOAT, ["texts", "length", self._config["hidden_size"]]),
            describe("types", TensorProto.INT64, ["texts", "length"]),
            describe("positions", TensorProto.INT64, ["length"]),
        ]
        outputs = [describe(output, TensorProto.FLOAT, ["texts", "width"])]
        return helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)],
            ir_version=9,
        )

    def _embeddings(self) -> str:
        name = f"{self.prefix}embeddings"
        types = self._weights.get_tensor(f"{name}.token_type_embeddings.weight")
        positions = self._weights.get_tensor(f"{name}.position_embeddings.weight")
        typed = self._add("Add", "tokens", self._add("Gather", types, "types"))
        placed = self._add("Add", typed, self._add("Gather", positions, "positions"))
        return self._add(
            "LayerNormalization",
            placed,
            *self._parameters(f"{name}.LayerNorm"),
            epsilon=self._config["layer_norm_eps"],
        )

    def _layer(self, states: str, name: str, first_only: bool) -> str:
        """With `first_only`, just the first token is worked out: a classifier reads no other."""
        rounded = self._rounded(states)
        keys = self._linear(rounded, f"{name}.attention.self.key")
        values = self._linear(rounded, f"{name}.attention.self.value")
        if first_only:
            states = self._add("Gather", states, np.array([0]), axis=1)
            rounded = self._rounded(states)
        queries = self._linear(rounded, f"{name}.attention.self.query")
        heads = self._config["num_attention_heads"]
        attended = self._add(
            "MultiHeadAttention", queries, keys, values, domain=_FUSED, num_heads=heads
        )
        states = self._residual(attended, states, f"{name}.attention.output")
        widened = self._linear(self._rounded(states), f"{name}.intermediate.dense")
        return self._residual(self._add("Gelu", widened, domain=_FUSED), states, f"{name}.output")

    def _residual(self, update: str, states: str, name: str) -> str:
        return self._add(
            "SkipLayerNormalization",
            self._linear(self._rounded(update), f"{name}.dense"),
            states,
            *self._parameters(f"{name}.LayerNorm"),
            domain=_FUSED,
            epsilon=self._config["layer_norm_eps"],
        )

    def _rounded(self, states: str) -> tuple[str, str]:
        """Each token's values as bytes, and the largest of them, by which they were divided."""
        largest = self._add("ReduceMax", self._add("Abs", states), np.array([-1]))
        scaled = self._add("Mul", states, self._add("Reciprocal", largest))
        return self._add("QuantizeLinear", scaled, _VALUE_STEP, _VALUE_ZERO), largest

    def _linear(self, rounded: tuple[str, str], name: str) -> str:
        values, largest = rounded
        weight, bias = self._parameters(name)
        steps = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _WEIGHT_STEPS
        whole = np.round(weight.T / steps).astype(np.int8)
        product = self._add(
            "MatMulIntegerToFloat", values, whole, _VALUE_STEP, steps, _VALUE_ZERO, domain=_FUSED
        )
        return self._add("Add", self._add("Mul", product, largest), bias)

    def _exact_linear(self, states: str, name: str) -> str:
        weight, bias = self._parameters(name)
        return self._add("Add", self._add("MatMul", states, weight.T), bias)

    def _parameters(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self._weights.get_tensor(f"{name}.weight"), self._weights.get_tensor(f"{name}.bias")

    def _add(self, operator: str, *inputs: str | NDArray[Any] | np.generic, **options: Any) -> str:
        """An input is the name of another node's output, or a constant."""
        names = []
        for each in inputs:
            if isinstance(each, str):
                names.append(each)
            else:
                names.append(f"constant{len(self._constants)}")
                self._constants.append(numpy_helper.from_array(np.asarray(each), names[-1]))
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **options))
        return output
