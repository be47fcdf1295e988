"""Rewriting of the compact network's int8 input stage, which takes a quarter of its inference time.

Two element-wise passes over the image are folded into constants. The first convolution reads each row of
interleaved colours in groups of four values, because onnxruntime has a direct int8 kernel only for channel
counts that are multiples of four.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from crackline.training.networks.compact import BRIGHTNESS_EPSILON, BRIGHTNESS_OFFSET

TO_CHANNELS_FIRST, TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def optimize_stem(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return an equivalent of `model`, a quantized `CompactNet`, up to the rounding of its input."""
    graph = _Graph(model)
    _fold_input_scale(graph)
    _replace_stem(graph)
    del model.graph.value_info[:]
    inputs, outputs = ([value.name for value in values] for values in (model.graph.input, model.graph.output))
    return onnx.utils.Extractor(model).extract_model(inputs, outputs)  # It drops the unused nodes.


class _Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = model.graph
        self.producers = {node.output[0]: node for node in self.graph.node}
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in self.graph.initializer} | {
            node.output[0]: numpy_helper.to_array(node.attribute[0].t)
            for node in self.graph.node
            if node.op_type == "Constant"
        }

    def find_operation(self, op_type: str, operand: float) -> onnx.NodeProto:
        """Return the first node of `op_type` whose second input is the constant `operand`."""
        operation: onnx.NodeProto = next(
            node
            for node in self.graph.node
            if node.op_type == op_type
            and np.array_equal(self.constants.get(node.input[1], np.nan), np.float32(operand))
        )
        return operation

    def add_constant(self, value: np.ndarray | np.generic) -> str:
        name = f"stem_constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def bypass_node(self, node: onnx.NodeProto) -> None:
        node.op_type = "Identity"
        del node.input[1:]


def _fold_input_scale(graph: _Graph) -> None:
    """Brightness normalization is invariant to scale, apart from its epsilon."""
    graph.bypass_node(graph.find_operation("Mul", 1 / 255))
    graph.find_operation("Add", BRIGHTNESS_EPSILON).input[1] = graph.add_constant(
        np.float32(255 * BRIGHTNESS_EPSILON)
    )


def _replace_stem(graph: _Graph) -> None:
    """Replace the offset by a zero point, and the convolution by one that yields two pixels at a time."""
    graph.bypass_node(graph.find_operation("Sub", BRIGHTNESS_OFFSET))
    index, convolution = next(pair for pair in enumerate(graph.graph.node) if pair[1].op_type == "Conv")
    image, weight, bias = (graph.producers[name] for name in convolution.input)
    requantization = next(node for node in graph.graph.node if convolution.output[0] in node.input)
    channels_last = graph.producers[graph.producers[image.input[0]].input[0]].input[0]
    # The new input range runs from black to the calibrated maximum, with the offset on a whole level.
    calibrated_scale, calibrated_zero_point = (float(graph.constants[name]) for name in image.input[1:])
    maximum = BRIGHTNESS_OFFSET + (255 - calibrated_zero_point) * calibrated_scale
    zero_point = round(255 * BRIGHTNESS_OFFSET / maximum)
    scale = np.float32(BRIGHTNESS_OFFSET / zero_point)
    weights, weight_scales, weight_zero_points = (graph.constants[name] for name in weight.input)
    biases = np.rint(graph.constants[bias.input[0]] * calibrated_scale / scale).astype(np.int32)
    operands = [
        graph.add_constant(scale),
        graph.add_constant(np.uint8(zero_point)),
        graph.add_constant(pair_stem_weights(weights)),
        *(graph.add_constant(np.tile(values, 2)) for values in (weight_scales, weight_zero_points)),
        *requantization.input[1:],
        graph.add_constant(np.tile(biases, 2)),
    ]
    steps: list[tuple[str, list[str], dict[str, Any]]] = [
        ("QuantizeLinear", [graph.add_constant(scale), graph.add_constant(np.uint8(0))], {}),
        ("Reshape", [graph.add_constant(np.array([0, 0, -1, 4]))], {}),
        ("Transpose", [], {"perm": TO_CHANNELS_FIRST}),
        ("QLinearConv", operands, {"strides": (2, 3), "pads": (1, 1, 1, 0)}),
        ("Transpose", [], {"perm": TO_CHANNELS_LAST}),
        ("Reshape", [graph.add_constant(np.array([0, 0, -1, len(weights)]))], {}),
        ("Transpose", [], {"perm": TO_CHANNELS_FIRST}),
    ]
    names = [channels_last, *(f"stem_{step}" for step in range(len(steps) - 1)), requantization.output[0]]
    graph.graph.node.remove(requantization)
    for step, (op_type, inputs, attributes) in enumerate(steps):
        node = helper.make_node(op_type, [names[step], *inputs], [names[step + 1]], **attributes)
        graph.graph.node.insert(index + step, node)


def pair_stem_weights(weights: np.ndarray) -> np.ndarray:
    """Convert (C, 3, 3, 3) at stride 2 to (2 C, 4, 3, 4) at strides 2 and 3, over groups of four values."""
    rows = weights.transpose(0, 2, 3, 1).reshape(len(weights), 3, 9)
    paired = np.concatenate([np.pad(rows, ((0, 0), (0, 0), (start, 7 - start))) for start in (1, 7)])
    return paired.reshape(-1, 3, 4, 4).transpose(0, 3, 1, 2)
