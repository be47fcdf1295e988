import cv2
import numpy as np
import pytest

from crackline.photo import Window, open_photo
from crackline.tracing.filtering import FilterConfig
from crackline.tracing.pipeline import trace_centrelines
from crackline.tracing.sparse_probability import SparseProbability, extract_blocks

CONFIG = FilterConfig(0.25, 0.7, 30)
SHAPE = (1050, 1400)
STRONG, FAINT, SUBTHRESHOLD = 240, 105, 55


def get_crack_y(xs):
    return 500 + 40 * np.sin(np.asarray(xs) / 70)


def draw_sections(*sections):
    """Each section is (first x, last x, level) on one winding line."""
    probability = np.zeros(SHAPE, np.uint8)
    for start, stop, level in sections:
        xs = np.arange(start, stop)
        cv2.polylines(probability, [np.column_stack([xs, get_crack_y(xs)]).astype(np.int32)], False, level, 3)
    return probability


def trace_probability(probability, config=CONFIG, pixels=None, **options):
    photo = open_photo(np.full((*SHAPE, 3), 160, np.uint8) if pixels is None else pixels)
    return trace_centrelines(photo, lambda window: probability[window.slices], config, **options)


def get_x_range(centreline):
    return centreline.points_xy[:, 0].min(), centreline.points_xy[:, 0].max()


def test_follows_a_faint_tail_to_its_end():
    (centreline,), _ = trace_probability(draw_sections((100, 500, STRONG), (535, 1000, FAINT)))
    assert get_x_range(centreline) == pytest.approx((100, 1000), abs=6)
    xs, ys, _, validity = centreline.vertices[centreline.points_xy[:, 0] > 600].T
    assert np.abs(ys - get_crack_y(xs)).max() < 3
    assert validity.mean() > 0.95


def test_ignores_a_faint_line_that_continues_no_crack():
    assert trace_probability(draw_sections((535, 1000, FAINT)))[0] == []


def test_joins_two_sections_across_a_stretch_below_the_threshold():
    probability = draw_sections((400, 600, SUBTHRESHOLD), (100, 400, STRONG), (600, 900, STRONG))
    (centreline,), _ = trace_probability(probability)
    assert get_x_range(centreline) == pytest.approx((100, 900), abs=6)
    xs, _, _, validity = centreline.vertices.T
    assert not validity[(xs > 420) & (xs < 580)].any()


def test_does_not_cross_blank_surface():
    centrelines, networks = trace_probability(draw_sections((100, 400, STRONG), (550, 900, STRONG)))
    assert sorted(map(get_x_range, centrelines)) == [
        pytest.approx((100, 400), abs=6),
        pytest.approx((550, 900), abs=6),
    ]
    assert networks == [1, 2]


def test_joins_the_network_of_a_crack_that_it_meets():
    probability = draw_sections((520, 600, SUBTHRESHOLD), (100, 520, STRONG))
    probability[200:800, 599:602] = STRONG
    centrelines, networks = trace_probability(probability)
    assert get_x_range(centrelines[1]) == pytest.approx((100, 600), abs=8)
    assert networks == [1, 1]


def test_stops_at_an_occluded_polygon_and_leaves_the_input_unchanged():
    probability = draw_sections((100, 500, STRONG), (535, 1000, FAINT))
    card_xy = np.array([[950.0, 300], [1300, 300], [1300, 700], [950, 700]])
    (centreline,), _ = trace_probability(probability, occluded_polygons=[card_xy])
    assert get_x_range(centreline) == pytest.approx((100, 950), abs=6)
    assert probability[:, 980].any()


def test_does_not_cross_transparent_pixels():
    pixels = np.full((*SHAPE, 4), 160, np.uint8)
    pixels[..., 3], pixels[:, 505:530, 3] = 255, 0
    (centreline,), _ = trace_probability(draw_sections((100, 500, STRONG), (535, 1000, FAINT)), pixels=pixels)
    assert get_x_range(centreline) == pytest.approx((100, 500), abs=6)


def test_does_not_extend_an_external_mask():
    centrelines, _ = trace_probability(draw_sections((100, 500, 255), (535, 1000, FAINT)), FilterConfig())
    assert [get_x_range(centreline) for centreline in centrelines] == [pytest.approx((100, 500), abs=6)]


def test_sparse_probability_returns_stored_levels_and_zero_elsewhere():
    values = np.random.default_rng(0).integers(0, 256, (70, 100), np.uint8)
    values[:32, :32] = 5
    windows = [Window(64, 0, 36, 70), Window(0, 0, 64, 70)]
    probability = SparseProbability([extract_blocks(values[window.slices], window, 6) for window in windows])
    ys, xs = np.mgrid[-40:110, -40:140]
    values[:32, :32] = 0
    assert np.array_equal(probability.sample_levels(np.dstack([xs, ys])), np.pad(values, 40))
