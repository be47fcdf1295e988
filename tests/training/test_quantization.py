import numpy as np
import pytest
import torch
from torch.nn import functional

from crackline.errors import CracklineError
from crackline.segment.runtime import OnnxNetwork
from crackline.synthetic import render_wall
from crackline.training.model_file import load_network, save_model
from crackline.training.quantization import MAX_WEIGHT, round_with_gptq
from crackline.training.recipe import Recipe
from crackline.training.stem_optimization import pair_stem_weights


def test_gptq_has_less_error_than_nearest_rounding_on_correlated_inputs():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(40, 5)) @ rng.normal(size=(5, 900)) + 0.1 * rng.normal(size=(40, 900))
    weights = rng.uniform(-MAX_WEIGHT, MAX_WEIGHT, (16, 40))
    levels = round_with_gptq(weights, inputs @ inputs.T)
    compensated, plain = (np.square((each - weights) @ inputs).mean() for each in (levels, weights.round()))
    assert compensated < plain / 3
    assert np.abs(levels).max() <= MAX_WEIGHT


def test_int8_model_agrees_with_float_model_at_another_size(tmp_path):
    network, card = load_network("default")
    calibration_rgb = np.stack([render_wall(128, 128, widths_px=(2.0,), seed=seed).rgb for seed in range(8)])
    save_model(network, card, tmp_path / "exact.onnx")
    save_model(network, card, tmp_path / "int8.onnx", calibration_rgb)
    rgb = render_wall(448, 320, seed=9).rgb[None]
    exact, rounded = (
        OnnxNetwork(tmp_path / name, 1).run(rgb)[0] > 127 for name in ("exact.onnx", "int8.onnx")
    )
    assert (exact & rounded).sum() > 0.9 * (exact | rounded).sum() > 0
    assert (tmp_path / "int8.onnx").stat().st_size < (tmp_path / "exact.onnx").stat().st_size / 2


def test_int8_is_rejected_for_other_networks():
    with pytest.raises(CracklineError, match="int8 requires the network"):
        Recipe().with_overrides(network="rcc-net", int8=True)


def test_paired_stem_weights_give_the_same_convolution():
    rng = np.random.default_rng(0)
    image, weights = torch.from_numpy(rng.normal(size=(1, 6, 8, 3))), rng.normal(size=(5, 3, 3, 3))
    expected = functional.conv2d(image.permute(0, 3, 1, 2), torch.from_numpy(weights), stride=2, padding=1)
    groups = functional.pad(image.reshape(1, 6, -1, 4).permute(0, 3, 1, 2), (1, 0, 1, 1))
    paired = functional.conv2d(groups, torch.from_numpy(pair_stem_weights(weights)), stride=(2, 3))
    torch.testing.assert_close(paired.permute(0, 2, 3, 1).reshape(1, 3, 4, 5), expected.permute(0, 2, 3, 1))
