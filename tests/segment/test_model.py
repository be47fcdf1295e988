import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import crackline
from crackline.errors import CracklineError
from crackline.evaluation import count_centreline_matches
from crackline.photo import Window, open_photo
from crackline.segment import DEFAULT_MODEL, ModelCard, load_model
from crackline.synthetic import RenderedCrack, render_wall
from crackline.synthetic.canvas import gaussian_blur, multiply_colour, sample_noise_1d, to_linear, to_srgb
from crackline.synthetic.crack_patterns import sample_map_cracking
from crackline.synthetic.cracks import rasterize_cracks, sample_crack_path
from crackline.synthetic.surface import render_concrete


@pytest.fixture(scope="module")
def model():
    return load_model(threads=1)


@pytest.fixture(scope="module")
def wall():
    return render_wall(1100, 700, seed=2)


def compute_cliou(truth, mask):
    counts = count_centreline_matches(truth, mask)
    return counts.tp / sum(counts)


def test_detects_cracks_but_not_the_joint(model, wall):
    assert compute_cliou(wall.mask, crackline.detect(wall.rgb, model=model).mask) > 0.9


def test_detects_cracks_four_stops_underexposed(model, wall):
    assert (
        compute_cliou(wall.mask, crackline.detect(to_srgb(to_linear(wall.rgb) / 16), model=model).mask) > 0.9
    )


def test_mask_is_independent_of_tile_size(model, wall):
    masks = [crackline.detect(wall.rgb, model=m).mask for m in (model, load_model(threads=1, tile_px=256))]
    assert compute_cliou(*masks) > 0.97


def test_window_prediction_matches_whole_photo(model, wall):
    photo, window = open_photo(wall.rgb), Window(512, 256, 500, 300)
    assert (
        compute_cliou(
            model.predict_photo(photo)[window.slices] > 127, model.predict_photo(photo, window) > 127
        )
        > 0.97
    )


@pytest.mark.parametrize("width_px", [1.0, 100.0])
def test_hairline_and_gap_are_each_one_crack(model, width_px):
    wall = render_wall(1000, 1400, seed=4, widths_px=(width_px,))
    (crack,) = crackline.detect(wall.rgb, model=model).cracks
    assert np.ptp(crack.points_xy[:, 1]) > 1300


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (33, 2), (301, 203)])
def test_dark_image_border_is_not_a_crack(model, size):
    rgb = render_wall(*size, widths_px=()).rgb
    rgb[-3:] = rgb[:, :2] = 20
    assert crackline.detect(rgb, model=model).cracks == ()


def test_probability_is_zero_at_invalid_pixels(model, wall, tmp_path):
    alpha = np.zeros(wall.mask.shape, np.uint8)
    alpha[:, :400] = 255
    Image.fromarray(np.dstack([wall.rgb, alpha])).save(tmp_path / "cut.png", compress_level=1)
    probability = model.predict_photo(open_photo(tmp_path / "cut.png"))
    assert probability[:, :400].max() > 200
    assert not probability[:, 400:].any()


def test_otsu_selects_the_darker_class():
    rgb = np.full((20, 20, 3), 180, np.uint8)
    otsu = load_model("otsu")
    assert not otsu.predict(rgb).any()
    rgb[5] = 60
    np.testing.assert_array_equal(otsu.predict(rgb) > 127, rgb[..., 0] == 60)


def test_shipped_files_are_small_and_credit_their_data(model):
    for suffix in (".onnx", ".safetensors"):
        assert DEFAULT_MODEL.with_suffix(suffix).stat().st_size < 8_000_000
    assert any("SDNET2018" in line and "CC BY" in line for line in model.card.data_credits)


def test_invalid_model_files_are_rejected(tmp_path):
    with pytest.raises(CracklineError, match="no such model"):
        load_model(tmp_path / "absent.onnx")
    (tmp_path / "weights.pt").write_bytes(b"PK\x03\x04")
    with pytest.raises(CracklineError, match="not an ONNX model"):
        load_model(tmp_path / "weights.pt")
    with pytest.raises(CracklineError, match="no crackline model card"):
        ModelCard.from_metadata({}, "other.onnx")
    with pytest.raises(CracklineError, match="newer"):
        ModelCard.from_metadata({"crackline": '{"version": 2}'}, "next.onnx")


def test_missing_gpu_is_reported(monkeypatch):
    load_model()
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(CracklineError, match="no CUDA GPU"):
        load_model(device="cuda")


def test_card_keeps_its_stored_keys():
    card = ModelCard("name", data_credits=["credit"])
    stored = json.loads(card.to_json())
    assert (
        " ".join(stored)
        == "version name threshold min_confidence min_length_px stride resize_px pyramid data recipe"
    )
    assert ModelCard.from_metadata({"crackline": card.to_json()}, "model.onnx") == card


def test_importing_the_package_disables_telemetry_before_onnxruntime_loads():
    code = (
        "import os, sys, crackline; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1 False\n"


def render_cracks(cracks, shape=(512, 640), rgb_gains=(1, 1, 1)):
    light = render_concrete(np.random.default_rng(0), *shape)
    multiply_colour(light, gaussian_blur(rasterize_cracks(shape, cracks), 0.7), 0.1)
    return to_srgb(light * np.float32(rgb_gains))


def test_detects_dense_map_cracking(model):
    cracks = sample_map_cracking(np.random.default_rng(0), (512, 640), 2.5, cell_px=50)
    truth = rasterize_cracks((512, 640), cracks) > 0.5
    assert compute_cliou(truth, crackline.detect(render_cracks(cracks), model=model).mask) > 0.8


@pytest.mark.parametrize(("width_px", "rgb_gains"), [(80, (2, 0.6, 0)), (300, (1, 1, 1))])
def test_detects_wide_gap_whole(model, width_px, rgb_gains):
    rng = np.random.default_rng(1)
    path_xy = sample_crack_path(rng, np.array([700, 500]), 0.0, 2400, 5 + width_px / 4)
    widths_px = width_px * np.exp(0.12 * sample_noise_1d(rng, len(path_xy), width_px / 8))
    rgb = render_cracks([RenderedCrack(path_xy, widths_px)], (1000, 1400), rgb_gains)
    crack = crackline.detect(rgb, model=model).cracks[0]
    assert np.ptp(crack.points_xy[:, 0]) > 1250
    assert crack.width_px == pytest.approx(width_px, rel=0.15)
