from dataclasses import replace

import numpy as np
import pytest

from crackline.geometry.rle import keys_to_runs, rasterize_polyline
from crackline.inspection import Crack
from crackline.scale import Scale
from crackline.widths.governing import (
    GAUGE_LENGTH_MM,
    compute_gauged_widths,
    compute_sustained_widths,
    limit_uncertain_widths,
)


def make_quantiles(stretch_quantiles):
    quantiles = np.tile([1.5, 2.0, 2.5], (200, 1))
    quantiles[90:105] = stretch_quantiles
    return quantiles


def test_certain_stretch_counts_in_full_and_uncertain_stretch_does_not():
    assert limit_uncertain_widths(make_quantiles((9, 10, 11))).max() == 10
    assert limit_uncertain_widths(make_quantiles((1, 10, 20))).max() == pytest.approx(2, abs=0.02)


def test_max_width_is_continuous_in_lower_bound():
    widths = [limit_uncertain_widths(make_quantiles((low, 10, 12))).max() for low in np.arange(0, 10, 0.1)]
    assert 0 <= np.diff(widths).min() <= np.diff(widths).max() < 0.25


@pytest.mark.parametrize("point_count", [1, 4, 9, 50])
def test_sustained_widths_match_definition(point_count):
    widths = np.random.default_rng(0).random((30, 2))
    window_length = min(point_count, 30)
    expected = np.zeros_like(widths)
    for start in range(31 - window_length):
        window = slice(start, start + window_length)
        expected[window] = np.maximum(expected[window], widths[window].min(axis=0))
    assert np.array_equal(compute_sustained_widths(widths, point_count), expected)


@pytest.mark.parametrize(("mm_per_px", "expected_px"), [(0.1, 10), (0.02, 2)])
def test_gauge_length_is_in_millimetres_in_close_up(mm_per_px, expected_px):
    points_xy = np.column_stack([3.0 * np.arange(200), np.full(200, 5.0)])
    quantiles = make_quantiles((9, 10, 11))
    runs = keys_to_runs(rasterize_polyline(points_xy, 1))
    crack = Crack(
        1, 1, points_xy, quantiles[:, 1], quantiles[:, ::2], 1, runs, gauge_length_mm=GAUGE_LENGTH_MM
    )
    scaled = replace(crack, scale=Scale.uniform(mm_per_px))
    assert (scaled.max_width_px, scaled.max_width_mm) == pytest.approx((expected_px, expected_px * mm_per_px))
    assert scaled.max_width_interval_mm[0] < scaled.max_width_mm < scaled.max_width_interval_mm[1]


def test_gauged_width_is_local_between_parallel_lips_and_continuous_in_bulge_height():
    def measure_bulge(height_px):
        widths = 4 + height_px * np.exp(-(((np.arange(100) - 50) / 1.5) ** 2))
        return compute_gauged_widths(widths[:, None] * (0.8, 1, 1.2))[:, 1].max()

    assert measure_bulge(0.5) == pytest.approx(4.4, abs=0.05)
    assert measure_bulge(4) == pytest.approx(4, abs=0.01)
    assert np.abs(np.diff([measure_bulge(height_px) for height_px in np.arange(0, 4, 0.05)])).max() < 0.1
