"""Wide gaps, which exceed the receptive field at full resolution and are taken from downscaled images."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.segment.regions import find_dark_pixels, merge_region, rasterize_contour
from crackline.segment.tiles import Box, Pixels, halve_image

Mask = NDArray[np.bool_]

MAX_GREY_RATIO = 0.75
"""Maximum grey level of a gap, relative to the surface. Half of the light gives 0.73."""
MIN_ELONGATION = 5
"""Minimum length over width of a gap that does not cross the image. A tie hole on a crack has less."""
WIDTH_RANGES = {2: (5, 41), 8: (9, 65), 16: (9, 49)}
"""By downscaling factor, in downscaled pixels."""
MIN_COMPLETED_FACTOR, MIN_PREDICTED_FRACTION = 8, 0.35
GREY_WEIGHTS = np.array([0.299, 0.587, 0.114])


def detect_wide_gaps(probability: Pixels, quarter_rgb: Pixels, predict: Callable[[Pixels], Pixels]) -> None:
    """Add to `probability` the gaps that `predict` finds at an eighth and a sixteenth of the resolution."""
    small_rgb = remove_colour_cast(halve_image(quarter_rgb))
    for factor in (8, 16):
        if min(small_rgb.shape[:2]) > 2 * WIDTH_RANGES[factor][0]:
            merge_wide_gaps(probability, small_rgb, predict(small_rgb), factor)
        small_rgb = halve_image(small_rgb)


def remove_colour_cast(rgb: Pixels) -> Pixels:
    """Map the mean chromaticity to grey. Unlike channel gains, this works if one channel is zero."""
    mean_rgb = np.array(cv2.mean(rgb)[:3]) + 1
    matrix = np.eye(3) - np.outer(mean_rgb / (mean_rgb @ GREY_WEIGHTS) - 1, GREY_WEIGHTS)
    return np.asarray(cv2.transform(rgb, matrix), np.uint8)


def merge_wide_gaps(probability: Pixels, small_rgb: Pixels, small_probability: Pixels, factor: int) -> None:
    """Add to `probability` the long, dark regions that are predicted in an image downscaled by `factor`."""
    min_width, max_width = WIDTH_RANGES[factor]
    # A hairline is predicted several pixels wide too, so the width has to come from the image.
    is_dark = find_dark_pixels(small_rgb, max_width, MAX_GREY_RATIO)
    if factor >= MIN_COMPLETED_FACTOR:
        small_probability = _complete_regions(small_probability, is_dark, min_width)
    for box, gap in _iterate_regions(is_dark & (small_probability > 127), min_width):
        height, width = gap.shape
        crosses_image = height == is_dark.shape[0] or width == is_dark.shape[1]
        if crosses_image or (width - 2) ** 2 + (height - 2) ** 2 >= MIN_ELONGATION * gap.sum():
            merge_region(probability, box, small_probability[box] * gap, factor)


def _complete_regions(probability: Pixels, is_dark: Mask, min_width: int) -> Pixels:
    """Fill each dark region that is largely predicted. A partial mask would give a wrong width."""
    completed = probability.copy()
    for box, region in _iterate_regions(is_dark, min_width):
        levels = probability[box][region]
        if np.mean(levels > 127) >= MIN_PREDICTED_FRACTION:
            completed[box][region] = np.quantile(levels, 0.9)
    return completed


def _iterate_regions(mask: Mask, min_width: int) -> Iterator[tuple[Box, Mask]]:
    """Yield the box, with a 1 px margin, and the mask of each part that is at least `min_width` wide."""
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (min_width, min_width))
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk)
    # Contours of a nearly empty mask are found much faster than connected components.
    for contour in cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        yield rasterize_contour(contour, opened)
