"""Pyramid inference with one network: half resolution everywhere, full resolution where it finds seeds."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from crackline.segment.sparse_inference import (
    CELL_PX,
    MAX_DENSE_PIXELS,
    CellMask,
    count_per_cell,
    predict_sparse,
)
from crackline.segment.straight_cracks import merge_straight_cracks
from crackline.segment.tiles import Box, Pixels, Tiler, dilate_box, halve_image
from crackline.segment.wide_gaps import detect_wide_gaps, merge_wide_gaps

# Tuned on the field benchmark with the compact network.
SEED_LEVELS, SEED_PIXELS = (110, 190), 8
"""A cell reaches a level if this many of its half-resolution pixels do."""
MARGIN_CELLS, HALF_MARGIN_PX = 2, 32
FULL_RESOLUTION_WEIGHT = 0.6
FULL_RESOLUTION_FLOOR = (255 * 0.9 * (np.arange(256) / 255) ** 4).astype(np.uint8)
"""Lower bound of the fused level, by full-resolution level: grain can hide a hairline at half resolution."""


def predict_pyramid(tiler: Tiler, rgb: Pixels, dense: bool = False) -> Pixels:
    """Return the probability of every pixel, 0 to 255. With `dense`, no cell is skipped."""
    tiler, half_rgb = replace(tiler, margin_px=MARGIN_CELLS * CELL_PX), halve_image(rgb)
    half_probability = replace(tiler, margin_px=HALF_MARGIN_PX).predict_image(half_rgb)

    def predict_boxes(boxes: list[Box]) -> Iterator[Pixels]:
        for box, prediction in zip(boxes, tiler.predict_tiles([rgb[box] for box in boxes]), strict=True):
            yield _fuse_scales(prediction, half_probability, box[0].start, box[1].start)

    if dense or rgb[..., 0].size <= MAX_DENSE_PIXELS:
        probability = _fuse_scales(tiler.predict_image(rgb), half_probability, 0, 0)
    else:
        probability = predict_sparse(predict_boxes, _find_seeds(half_probability), rgb.shape, MARGIN_CELLS)
    merge_wide_gaps(probability, half_rgb, half_probability, 2)
    quarter_rgb = halve_image(half_rgb)
    detect_wide_gaps(probability, quarter_rgb, tiler.predict_image)
    merge_straight_cracks(probability, rgb, quarter_rgb)
    return probability


def _find_seeds(half_probability: Pixels) -> CellMask:
    """Apply hysteresis: return the groups of cells at the lower level that contain one at the upper level."""
    is_weak, is_strong = (
        count_per_cell(half_probability >= level, CELL_PX // 2) >= SEED_PIXELS for level in SEED_LEVELS
    )
    labels = cv2.connectedComponents(is_weak.view(np.uint8))[1]
    return np.isin(labels, labels[is_strong])


def _fuse_scales(tile_probability: Pixels, half_probability: Pixels, top: int, left: int) -> Pixels:
    """Fuse a full-resolution tile at even `top` and `left` with the half-resolution prediction."""
    height, width = tile_probability.shape
    rows, columns = dilate_box(np.s_[top // 2 : (top + height) // 2, left // 2 : (left + width) // 2], 1)
    upscaled = cv2.resize(half_probability[rows, columns], None, fx=2, fy=2)
    upscaled = upscaled[top - 2 * rows.start :, left - 2 * columns.start :][:height, :width]
    mean = cv2.addWeighted(tile_probability, FULL_RESOLUTION_WEIGHT, upscaled, 1 - FULL_RESOLUTION_WEIGHT, 0)
    return np.asarray(cv2.max(mean, cv2.LUT(tile_probability, FULL_RESOLUTION_FLOOR)), np.uint8)
