import numpy as np
import pytest

import crackline
from crackline.segment.straight_cracks import merge_straight_cracks
from crackline.segment.tiles import halve_image
from crackline.synthetic import RenderedCrack
from crackline.synthetic.canvas import gaussian_blur, multiply_colour, sample_noise_1d, to_srgb
from crackline.synthetic.cracks import rasterize_cracks
from crackline.synthetic.surface import render_concrete

HEIGHT, WIDTH = 603, 801


def render_line(width_px=4.0, variation=0.3, slope=0.2, transmittance=0.05, lip_gain=1.0):
    rng, xs = np.random.default_rng(0), np.arange(WIDTH, dtype=float)
    light = render_concrete(rng, HEIGHT, WIDTH, 0.04)
    points_xy = np.column_stack([xs, HEIGHT / 2 + slope * (xs - WIDTH / 2)])
    widths_px = width_px * np.exp(variation * sample_noise_1d(rng, WIDTH, 4 + width_px))
    lip = rasterize_cracks(light.shape, [RenderedCrack(points_xy + np.array([0, 7]), np.full(WIDTH, 8.0))])
    multiply_colour(light, lip, lip_gain)
    coverage = rasterize_cracks(light.shape, [RenderedCrack(points_xy, widths_px)])
    multiply_colour(light, gaussian_blur(coverage, 0.7), transmittance)
    return to_srgb(light)


def mark_straight_cracks(rgb, level=0):
    probability = np.full(rgb.shape[:2], level, np.uint8)
    merge_straight_cracks(probability, rgb, halve_image(halve_image(rgb)))
    return probability


@pytest.mark.parametrize(("width_px", "slope"), [(4, 0), (4, 0.2), (7, -0.6), (14, 0.1)])
def test_reports_length_and_width_of_a_straight_crack(width_px, slope):
    (crack,) = crackline.detect(render_line(width_px, slope=slope)).cracks
    assert crack.length_px == pytest.approx(WIDTH * np.hypot(1, slope), rel=0.04)
    assert 0.9 * width_px < crack.max_width_px < 2 * width_px


@pytest.mark.parametrize(
    "options",
    [{"variation": 0}, {"variation": 0, "width_px": 2}, {"transmittance": 0.5}, {"lip_gain": 0.75}],
    ids=["cable", "thin cable", "stain", "joint with a lip"],
)
def test_ignores_other_straight_lines(options):
    assert not mark_straight_cracks(render_line(**options)).any()


def test_keeps_the_mask_of_a_crack_that_the_network_found():
    rgb = render_line()
    assert mark_straight_cracks(rgb).max() > 200
    assert mark_straight_cracks(rgb, 190).max() == 190
