import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import crackline
from crackline.geometry.rle import keys_to_runs, mask_to_keys, rasterize_runs, runs_to_keys
from crackline.inspection.crack_measurement import measure_cracks
from crackline.photo import Window, open_photo
from crackline.survey.storage.schemas import CRACK
from crackline.tracing import pipeline
from crackline.tracing.filtering import FilterConfig
from crackline.tracing.skeleton import build_neighbour_table, skeletonize_mask

EIGHT_CONNECTIVITY = np.ones((3, 3))
seeds = st.integers(0, 2**32 - 1)


def draw_random_mask(seed, size=160):
    rng, mask = np.random.default_rng(seed), np.zeros((size, size), np.uint8)
    for _ in range(rng.integers(1, 7)):
        corners = rng.integers(-10, size + 10, (rng.integers(2, 5), 2), np.int32)
        cv2.polylines(mask, [corners], False, 255, int(rng.integers(1, 9)))
    mask[rng.random(mask.shape) < rng.choice([0, 0.02])] ^= 255
    return mask


def trace_probabilities(probabilities, filter_config=None, windows=None):
    photo = open_photo(np.dstack([160 - probabilities // 2] * 3))
    if windows:
        photo.list_windows = lambda: windows
    traced = pipeline.trace_centrelines(
        photo, lambda window: probabilities[window.slices], filter_config or FilterConfig()
    )
    return measure_cracks(photo, *traced, mask_bounds_width=True)


def get_endpoints(crack):
    return np.array(sorted(crack.points_xy[[0, -1]].tolist(), key=sum))


@pytest.mark.parametrize("angle", [0, 11, 22.5, 45, 67, 90, 135])
@pytest.mark.parametrize("thickness", [1, 5])
def test_measures_length_and_direction_at_any_angle(trace, angle, thickness):
    half_vector = np.rint(170 * np.array([np.cos(np.radians(angle)), -np.sin(np.radians(angle))]))
    (crack,) = trace([200 - half_vector, 200 + half_vector], thickness=thickness).cracks
    assert crack.length_px == pytest.approx(2 * np.hypot(*half_vector), rel=0.01)
    assert crack.direction_deg == pytest.approx(angle, abs=0.5)


def test_traces_ring_as_closed_polyline(trace):
    (crack,) = trace(cv2.ellipse2Poly((200, 200), (120, 120), 0, 0, 360, 5)).cracks
    assert crack.length_px == pytest.approx(2 * np.pi * 120, rel=0.01)
    assert np.allclose(crack.points_xy[0], crack.points_xy[-1])


@pytest.mark.parametrize("rise", [180, 60])
@pytest.mark.parametrize("thickness", [1, 3, 9])
def test_links_crossing_cracks_collinearly(trace, rise, thickness):
    lines = [(20, 200 - rise), (380, 200 + rise)], [(20, 200 + rise), (380, 200 - rise)]
    a, b = trace(*lines, thickness=thickness).cracks
    angle = np.degrees(np.arctan2(rise, 180))
    assert sorted([a.direction_deg, b.direction_deg]) == pytest.approx([angle, 180 - angle], abs=1)
    assert a.network == b.network


def test_retains_branch_and_prunes_spur(trace):
    main, branch, isolated = trace(
        [(20, 100), (380, 100)], [(200, 100), (290, 220)], [(100, 100), (100, 107)], [(20, 350), (100, 350)]
    ).cracks
    assert [c.length_px for c in (main, branch, isolated)] == pytest.approx([360, 150, 80], abs=5)
    assert [(c.number, c.network) for c in (main, branch, isolated)] == [(1, 1), (2, 1), (3, 2)]


def test_continues_through_sharp_bend(trace):
    (crack,) = trace([(50, 50), (300, 100), (60, 200)]).cracks
    assert get_endpoints(crack) == pytest.approx(np.array([(50, 50), (60, 200)]), abs=2)


def test_traces_grid_as_one_network(trace):
    positions = range(50, 400, 75)
    grid = [[(p, 0), (p, 399)] for p in positions] + [[(0, p), (399, p)] for p in positions]
    inspection = trace(*grid)
    assert [crack.length_px for crack in inspection.cracks] == pytest.approx([399] * 10, abs=2)
    assert {crack.network for crack in inspection.cracks} == {1}
    assert inspection.spacing_px == pytest.approx(75, abs=1)


def test_bridges_short_gaps_in_mask(trace):
    inspection = trace([(10, 50), (100, 50)], [(130, 52), (200, 50)], [(215, 50), (390, 60)])
    (crack,) = inspection.cracks
    assert crack.length_px == pytest.approx(380, abs=3)
    assert ndimage.label(inspection.mask, EIGHT_CONNECTIVITY)[1] == 1


@pytest.mark.parametrize("other", [[(250, 50), (390, 50)], [(160, 80), (390, 80)], [(170, 60), (170, 300)]])
def test_does_not_bridge_distant_offset_or_perpendicular_endpoints(trace, other):
    assert len(trace([(10, 50), (150, 50)], other).cracks) == 2


def test_does_not_bridge_invalid_pixels():
    rgba = np.full((60, 300, 4), 255, np.uint8)
    rgba[:, 140:160, 3] = 0
    mask = np.indices((60, 300))[0] // 3 == 10
    inspection = crackline.inspect_mask(rgba, mask)
    assert len(inspection.cracks) == 2
    assert not inspection.mask[:, 140:160].any()
    assert inspection.area_px == pytest.approx(60 * 280)


def test_traces_wide_mask_with_pinholes_as_one_crack():
    rng, probabilities = np.random.default_rng(0), np.zeros((600, 900), np.uint8)
    cv2.line(probabilities, (-50, 100), (950, 500), 255, 100)
    for x in rng.integers(50, 850, 30).tolist():
        cv2.circle(probabilities, (x, round(120 + 0.4 * x + rng.choice([-54, 54]))), 6, 255, -1)
        cv2.circle(probabilities, (x, round(120 + 0.4 * x + rng.uniform(-30, 30))), 4, 0, -1)
    (crack,) = trace_probabilities(probabilities)
    assert crack.length_px == pytest.approx(np.hypot(900, 360), rel=0.02)
    assert crack.width_px == pytest.approx(100, rel=0.05)


def test_removes_low_confidence_and_short_centrelines():
    probabilities = np.zeros((300, 300), np.uint8)
    points_xy = np.column_stack([np.arange(10, 290), 50 + 8 * np.sin(np.arange(280) / 9)]).astype(np.int32)
    cv2.polylines(probabilities, [points_xy], False, 250, 3)
    expected_mask = probabilities > 0
    cv2.polylines(probabilities, [points_xy + np.int32([0, 200])], False, 100, 3)
    cv2.polylines(probabilities, [points_xy[:20] + np.int32([0, 120])], False, 250, 3)
    (crack,) = trace_probabilities(probabilities, FilterConfig(0.3, 0.7, 40))
    assert np.array_equal(rasterize_runs(crack.runs, Window(0, 0, 300, 300)), expected_mask)


def test_sensitivity_shifts_both_thresholds():
    filter_config = FilterConfig(0.5, 0.7, 40)
    assert filter_config.adjust_sensitivity(0.5) == filter_config
    sensitive_config = filter_config.adjust_sensitivity(1)
    assert (sensitive_config.threshold < 0.5, sensitive_config.min_confidence < 0.7) == (True, True)
    with pytest.raises(crackline.CracklineError, match=r"\[0, 1\], got 2"):
        filter_config.adjust_sensitivity(2)


@given(seeds, st.integers(17, 90))
def test_result_is_independent_of_windows_and_batches(seed, side):
    probabilities = draw_random_mask(seed)
    starts = range(0, 160, side)
    windows = [Window(x, y, min(side, 160 - x), min(side, 160 - y)) for y in starts for x in starts]
    expected = [CRACK.encode(crack) for crack in trace_probabilities(probabilities)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "BATCH_PIXELS", 200)
        assert [
            CRACK.encode(crack) for crack in trace_probabilities(probabilities, windows=windows)
        ] == expected


@given(seeds)
def test_random_masks_give_valid_cracks(seed):
    probabilities = draw_random_mask(seed)
    cracks = trace_probabilities(probabilities)
    assert [crack.number for crack in cracks] == list(range(1, len(cracks) + 1))
    for crack in cracks:
        assert ((crack.points_xy >= 0) & (crack.points_xy <= 159)).all()
        assert np.hypot(*np.diff(crack.points_xy, axis=0).T).max() <= 3.02
        low, high = crack.intervals_px.T
        assert ((low >= 0) & (low <= crack.widths_px) & (crack.widths_px <= high)).all()
        assert rasterize_runs(crack.runs, Window(0, 0, 160, 160)).sum() == len(runs_to_keys(crack.runs)) > 0


@given(seeds)
def test_skeleton_preserves_topology(seed):
    mask = draw_random_mask(seed) > 0
    keys = mask_to_keys(mask)
    skeleton_keys = keys[skeletonize_mask(build_neighbour_table(keys))[0]]
    skeleton = rasterize_runs(keys_to_runs(skeleton_keys), Window(0, 0, 160, 160))
    assert ndimage.label(skeleton, EIGHT_CONNECTIVITY)[1] == ndimage.label(mask, EIGHT_CONNECTIVITY)[1]
    assert ndimage.label(~np.pad(skeleton, 1))[1] == ndimage.label(~np.pad(mask, 1))[1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 2), (40, 40)])
@pytest.mark.parametrize("level", [0, 255])
def test_handles_empty_full_and_tiny_masks(shape, level):
    assert len(trace_probabilities(np.full(shape, level, np.uint8))) == (level > 0 and max(shape) == 50)


def test_ridges_joined_by_a_shallow_valley_are_two_cracks():
    probabilities = np.zeros((100, 300), np.uint8)
    probabilities[45:59, 20:280] = 100
    probabilities[45:50, 20:280] = probabilities[54:59, 20:280] = 250
    photo = open_photo(np.full((100, 300, 3), 160, np.uint8))
    centrelines, _ = pipeline.trace_centrelines(photo, lambda _: probabilities, FilterConfig(0.25, 0.7, 30))
    assert sorted(round(centreline.points_xy[:, 1].mean()) for centreline in centrelines) == [47, 56]
