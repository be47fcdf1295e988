"""One crack in two photos whose transform is known."""

import cv2
import numpy as np
import pytest

from crackline import open_photo
from crackline.comparison import Change
from crackline.comparison.classification import _exceeds_chance, classify_crack
from crackline.comparison.line_evidence import collect_evidence
from crackline.comparison.photo_pair import PhotoPair
from crackline.geometry.polylines import compute_length_weights
from crackline.registration import PairRegistration

Y = np.arange(100.0, 500, 3)
POINTS_XY = np.column_stack([400 + 6 * np.sin(Y / 23) + 2 * np.sin(Y / 7), Y])
TIE_POINTS_XY = np.mgrid[100:701:150, 100:501:100].reshape(2, -1).T.astype(float)


def classify_later_crack(earlier_rgb, later_rgb, width_px, zoom=1.0):
    """The registration is 3 px off, as relief and lens distortion leave it."""
    homography = np.array([[zoom, 0, 3 * zoom], [0, zoom, 0], [0, 0, 1]])
    registration = PairRegistration(
        homography, TIE_POINTS_XY, (TIE_POINTS_XY + np.array([3, 0])) * zoom, 1.0, 1.0
    )
    pair = PhotoPair(open_photo(later_rgb), open_photo(earlier_rgb), registration)
    widths_px = np.full(len(Y), float(width_px))
    evidence = collect_evidence(pair, POINTS_XY, widths_px)
    return classify_crack(evidence, compute_length_weights(POINTS_XY), widths_px, is_later=True)


@pytest.mark.parametrize("options", [{"blur_px": 1.8}, {"exposure": 0.4}, {"floor": 0.3}])
def test_blur_exposure_and_a_paler_floor_are_no_change(photograph_wall, options):
    crack = [(400, 100, 500, 5)]
    result = classify_later_crack(photograph_wall(crack, **options), photograph_wall(crack), 5)
    assert result.change is Change.UNCHANGED


@pytest.mark.parametrize("sigma_px", [2, 3])
def test_blur_of_encoded_values_is_no_change(photograph_wall, sigma_px):
    earlier = photograph_wall([(400, 100, 500, 4)])
    result = classify_later_crack(earlier, cv2.GaussianBlur(earlier, (0, 0), sigma_px), 4)
    assert result.change is Change.UNCHANGED


def test_sharpening_of_the_earlier_photo_is_no_change(photograph_wall):
    later = photograph_wall([(400, 100, 500, 4)])
    earlier = cv2.addWeighted(later, 2.5, cv2.GaussianBlur(later, (0, 0), 2), -1.5, 0)
    assert classify_later_crack(earlier, later, 4).change is Change.UNCHANGED


def test_a_tone_curve_is_no_change(photograph_wall):
    later = photograph_wall([(400, 100, 500, 2)])
    result = classify_later_crack((255 * (later / 255) ** 0.6).astype(np.uint8), later, 2)
    assert result.change is Change.UNCHANGED


@pytest.mark.parametrize(("earlier_px", "later_px"), [(1.5, 2.5), (3, 4), (20, 26)])
def test_widening_is_measured(photograph_wall, earlier_px, later_px):
    earlier, later = (photograph_wall([(400, 100, 500, width_px)]) for width_px in (earlier_px, later_px))
    result = classify_later_crack(earlier, later, later_px)
    assert result.change is Change.WIDER
    assert result.width_px.change == pytest.approx(later_px - earlier_px, rel=0.15)


def test_narrowing_is_no_growth(photograph_wall):
    result = classify_later_crack(
        photograph_wall([(400, 100, 500, 6)]), photograph_wall([(400, 100, 500, 3)]), 3
    )
    assert result.change is Change.UNCHANGED
    assert result.width_px.change < -2


def test_an_extension_is_measured_and_located(photograph_wall):
    result = classify_later_crack(
        photograph_wall([(400, 100, 400, 2)]), photograph_wall([(400, 100, 500, 2)]), 2
    )
    assert result.change is Change.LONGER
    assert result.length_px.change == pytest.approx(104, abs=12)
    assert Y[result.is_changed].min() == pytest.approx(400, abs=10)


def test_a_crack_is_new_only_if_the_earlier_photo_could_have_shown_it(photograph_wall):
    earlier, later = photograph_wall([]), photograph_wall([(400, 100, 500, 0.8)], floor=0.4)
    assert classify_later_crack(earlier, later, 0.8).change is Change.NEW
    distant = cv2.resize(earlier, None, fx=0.125, fy=0.125, interpolation=cv2.INTER_AREA)
    assert classify_later_crack(distant, later, 0.8, zoom=0.125).change is Change.NOT_COMPARABLE


def test_a_crack_that_was_hidden_is_not_new(photograph_wall):
    earlier = photograph_wall([])
    earlier[:, 330:470] = photograph_wall([], seed=5)[:, 330:470]
    result = classify_later_crack(earlier, photograph_wall([(400, 100, 500, 3)]), 3)
    assert result.change is Change.NOT_COMPARABLE


@pytest.mark.parametrize(
    ("widened_count", "ratio", "expected"), [(30, 1.25, False), (30, 1.5, True), (300, 1.1, True)]
)
def test_one_marginal_window_of_a_long_crack_is_no_widening(widened_count, ratio, expected):
    has_widened = np.arange(400) < widened_count
    assert _exceeds_chance(has_widened, ratio * has_widened, window_size=40) is expected
