import cv2
import numpy as np
import pytest

from crackline.geometry.rle import mask_to_keys, runs_to_keys
from crackline.tracing.centrelines import extract_centrelines

MAIN = [(20, 100), (580, 100)]


def trace_polylines(*polylines, min_branch_px=30):
    """Each polyline is (points, thickness, probability). Returns the centrelines, longest first."""
    levels = np.zeros((200, 600), np.uint8)
    for points, thickness, probability in polylines[::-1]:
        cv2.polylines(levels, [np.int32(points)], False, int(255 * probability), thickness)
    keys = mask_to_keys(levels > 0, 0, 0)
    centrelines = extract_centrelines(keys, levels[levels > 0] / 255, (600, 200), min_branch_px, 0.6)
    return sorted(centrelines, key=lambda centreline: -centreline.length_px)


@pytest.mark.parametrize(("probability", "is_in_mask"), [(0.9, True), (0.4, False)])
def test_minor_branch_has_no_centreline_and_stays_in_the_mask_if_confident(probability, is_in_mask):
    polylines = (MAIN, 5, 0.9), ([(300, 100), (310, 65)], 3, probability)
    (centreline,) = trace_polylines(*polylines)
    assert centreline.length_px == pytest.approx(560, abs=5)
    assert ((70 << 32) + 309 in runs_to_keys(centreline.runs)) == is_in_mask
    assert len(trace_polylines(*polylines, min_branch_px=0)) == 2


def test_long_branch_and_branch_leaving_the_image_are_kept():
    assert len(trace_polylines((MAIN, 5, 0.9), ([(300, 100), (360, 20)], 3, 0.9))) == 2
    assert len(trace_polylines(([(20, 30), (580, 30)], 5, 0.9), ([(300, 30), (305, 0)], 3, 0.9))) == 2


def test_crack_around_a_chip_follows_the_wider_side():
    wide_side = [(20, 100), (260, 100), (300, 120), (340, 100), (580, 100)]
    (centreline,) = trace_polylines((wide_side, 7, 0.9), ([(255, 100), (345, 100)], 2, 0.9))
    assert centreline.points_xy[:, 1].max() > 115


def test_forked_tip_keeps_its_longer_branch():
    (centreline,) = trace_polylines(
        ([(20, 100), (500, 100), (535, 85)], 4, 0.9), ([(500, 100), (520, 115)], 4, 0.9)
    )
    assert centreline.points_xy[:, 0].max() > 530


def test_short_end_of_wide_gap_is_kept_beyond_junction_with_hairline():
    gap, hairline = ([(0, 130), (500, 130)], 60, 0.9), ([(340, 130), (340, 0)], 5, 0.9)
    assert trace_polylines(gap, hairline)[0].points_xy[:, 0].max() > 490
