"""Exporting a network as an ONNX graph from uint8 `rgb` to uint8 `probability`."""

import io
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, compose, helper, numpy_helper
from torch import Tensor, nn

from crackline.segment.cascade import CONTEXT_CELL_PX, Stage
from crackline.segment.tiles import Pixels, halve_image
from crackline.training.networks.cascade import CONTEXT_CHANNELS, CascadeNet
from crackline.training.networks.compact import CompactNet
from crackline.training.quantization import quantize_network
from crackline.training.stem_optimization import optimize_stem

OPSET = 18


def to_network_input(image: Tensor) -> Tensor:
    """Convert uint8 (B, H, W, C) to float (B, C, H, W) from 0 to 1."""
    return image.permute(0, 3, 1, 2).float() * (1 / 255)


class InferenceWrapper(nn.Module):
    """A network with uint8, channels-last inputs and output. A single output channel is squeezed."""

    def __init__(self, network: nn.Module, is_multichannel: bool = False) -> None:
        super().__init__()
        self.network, self.is_multichannel = network, is_multichannel

    def forward(self, *images: Tensor) -> Tensor:
        logits: Tensor = self.network(*map(to_network_input, images))
        logits = logits.permute(0, 2, 3, 1) if self.is_multichannel else logits.squeeze(1)
        return (logits.sigmoid() * 255 + 0.5).to(torch.uint8)


def export_network(network: nn.Module, stride: int, calibration_rgb: Pixels | None) -> onnx.ModelProto:
    """Export `network`; in int8 if `calibration_rgb`, uint8 (count, height, width, 3), is given."""
    network.cpu().eval()
    rgb = torch.zeros(1, 4 * stride, 5 * stride, 3, dtype=torch.uint8)
    if not isinstance(network, CascadeNet):
        calibration = None if calibration_rgb is None else {"rgb": calibration_rgb}
        model = _export_graph(InferenceWrapper(network), {"rgb": rgb}, "probability", calibration)
        return optimize_stem(model) if calibration and isinstance(network, CompactNet) else model

    coarse, fine = InferenceWrapper(network.coarse, True), InferenceWrapper(network.fine)
    coarse_calibration = fine_calibration = None
    if calibration_rgb is not None:
        half_rgb = np.stack([halve_image(image) for image in calibration_rgb])
        with torch.inference_mode():
            contexts = torch.cat([coarse(batch) for batch in torch.from_numpy(half_rgb).split(8)])
        coarse_calibration = {"half_rgb": half_rgb}
        fine_calibration = {"rgb": calibration_rgb, "context": contexts.numpy()}
    context = rgb.new_zeros(1, *(side // CONTEXT_CELL_PX for side in rgb.shape[1:3]), CONTEXT_CHANNELS)
    return _combine_stages(
        _export_graph(coarse, {"half_rgb": rgb}, "context", coarse_calibration),
        _export_graph(fine, {"rgb": rgb, "context": context}, "probability", fine_calibration),
    )


def _export_graph(
    wrapper: nn.Module, inputs: dict[str, Tensor], output_name: str, calibration: dict[str, Pixels] | None
) -> onnx.ModelProto:
    trace = partial(_trace_graph, inputs=inputs, output_name=output_name)
    return (
        trace(wrapper.eval()) if calibration is None else quantize_network(wrapper.eval(), calibration, trace)
    )


def _trace_graph(wrapper: nn.Module, inputs: dict[str, Tensor], output_name: str) -> onnx.ModelProto:
    axes = {
        name: dict(
            enumerate(("batch", "rows", "columns") if name == "context" else ("batch", "height", "width"))
        )
        for name in (*inputs, output_name)
    }
    buffer: Any = io.BytesIO()
    # The dynamo exporter cannot solve a U-Net's size constraints; the tracing one warns of deprecation.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            wrapper,
            tuple(inputs.values()),
            buffer,
            input_names=list(inputs),
            output_names=[output_name],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _combine_stages(coarse: onnx.ModelProto, fine: onnx.ModelProto) -> onnx.ModelProto:
    """Build one graph that runs both stages by default, and one of them if the `stage` input is set."""
    halve = helper.make_node("Resize", ["rgb", "", "half_scales"], ["resized"], mode="linear")
    nodes = [
        *(helper.make_node("Equal", ["stage", stage.name], [f"is_{stage.name}"]) for stage in Stage),
        helper.make_node(
            "If",
            ["is_BOTH"],
            ["half_rgb"],
            then_branch=_make_branch([halve]),
            else_branch=_forward_value("rgb"),
        ),
        helper.make_node(
            "If",
            ["is_FINE"],
            ["context"],
            then_branch=_forward_value("given_context"),
            else_branch=_make_stage_branch(coarse),
        ),
        helper.make_node(
            "If",
            ["is_COARSE"],
            ["probability"],
            then_branch=_forward_value("no_probability"),
            else_branch=_make_stage_branch(fine),
        ),
    ]
    constants: dict[str, np.ndarray] = {
        "stage": np.array(Stage.BOTH, np.int64),
        "given_context": np.zeros((0, 0, 0, CONTEXT_CHANNELS), np.uint8),
        "no_probability": np.zeros((0, 0, 0), np.uint8),
        "half_scales": np.array([1, 0.5, 0.5, 1], np.float32),
        **{stage.name: np.array(stage, np.int64) for stage in Stage},
    }
    inputs = [
        fine.graph.input[0],
        helper.make_tensor_value_info("stage", TensorProto.INT64, []),
        helper.make_tensor_value_info(
            "given_context", TensorProto.UINT8, [None, None, None, CONTEXT_CHANNELS]
        ),
    ]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.UINT8, [None] * rank)
        for name, rank in (("probability", 3), ("context", 4))
    ]
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "cascade", inputs, outputs, initializers)
    return helper.make_model(graph, ir_version=fine.ir_version, opset_imports=fine.opset_import)


def _make_branch(
    nodes: Sequence[onnx.NodeProto], initializers: Sequence[TensorProto] = ()
) -> onnx.GraphProto:
    """Build a subgraph that returns the uint8 output of its last node."""
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.UINT8, None)
    return helper.make_graph(nodes, output.name, [], [output], initializers)


def _forward_value(name: str) -> onnx.GraphProto:
    return _make_branch([helper.make_node("Identity", [name], [f"forwarded_{name}"])])


def _make_stage_branch(model: onnx.ModelProto) -> onnx.GraphProto:
    """Convert a model to a subgraph that reads its inputs from the enclosing graph."""
    graph = compose.add_prefix_graph(model.graph, f"{model.graph.output[0].name}/")
    aliases = [
        helper.make_node("Identity", [outer.name], [inner.name])
        for outer, inner in zip(model.graph.input, graph.input, strict=True)
    ]
    return _make_branch([*aliases, *graph.node], graph.initializer)
