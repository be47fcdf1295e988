import numpy as np
import pytest

from crackline.photo import open_photo
from crackline.tracing.centrelines import Centreline
from crackline.tracing.confidence import (
    MAX_ASYMMETRY_PENALTY,
    compute_adjusted_confidence,
    compute_asymmetry_penalty,
)
from crackline.tracing.filtering import FilterConfig

POSITIONS = np.arange(600.0)


def make_centreline(xs, ys, confidence=1.0, radius_px=2):
    return Centreline(
        np.column_stack([xs, ys, 0 * xs + radius_px, 0 * xs + 1]),
        np.zeros((0, 3), np.int32),
        np.array([confidence]),
    )


def test_penalizes_asymmetric_background():
    rgb, centreline = np.full((100, 600, 3), 160, np.uint8), make_centreline(POSITIONS, 0 * POSITIONS + 50)
    rgb[50] = 20
    assert compute_asymmetry_penalty(centreline, open_photo(rgb)) == 0
    rgb[51:] = 90
    penalty = compute_asymmetry_penalty(centreline, open_photo(rgb))
    assert penalty == MAX_ASYMMETRY_PENALTY


def test_raises_the_confidence_of_a_long_network_only():
    photo = open_photo(np.full((200, 600, 3), 160, np.uint8))
    centreline = make_centreline(POSITIONS, 0 * POSITIONS + 100, 0.5)
    confidences = [compute_adjusted_confidence(centreline, length_px, photo) for length_px in (50, 600, 5000)]
    assert confidences == pytest.approx([0.5, 0.5, 0.71], abs=0.01)


def test_filter_applies_hysteresis_and_keeps_straight_lines():
    confident, near, far = (
        make_centreline(POSITIONS, 0 * POSITIONS + y, p) for y, p in ((20, 0.7), (70, 0.55), (300, 0.55))
    )
    photo = open_photo(np.full((400, 600, 3), 160, np.uint8))
    accepted = FilterConfig(0.25, 0.6, 30).filter_by_confidence([confident, near, far], photo)
    assert [id(centreline) for centreline in accepted] == [id(confident), id(near)]


def test_min_confidence_is_lowered_only_below_a_megapixel():
    config = FilterConfig(0.25, 0.7, 30)
    limits = [config.adjust_for_image_size(side**2).min_confidence for side in (1, 256, 1024, 4000)]
    assert limits == pytest.approx([0.497, 0.497, 0.7, 0.7], abs=0.005)
