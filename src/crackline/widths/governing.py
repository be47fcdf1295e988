"""The widths that an inspector would gauge: between distinct lips, and sustained over a gauge length.

Every operation is continuous in its input, so a small change in a photo cannot make a width jump.
"""

import cv2
import numpy as np

from crackline.geometry.polylines import POINT_SPACING_PX, Floats

GAUGE_LENGTH_MM = 3.0
GAUGE_LENGTH_PX = 30.0
"""A width must hold over the longer of these two lengths."""

GAUGE_POINT_COUNT = round(GAUGE_LENGTH_PX / POINT_SPACING_PX)

PARALLEL_RANGE = (0.15, 0.5)
"""Relative variation of the width within a gauge length, over which the lips cease to count as parallel."""

NOISE_POINT_COUNT = 3
"""Local values are averaged over this many points, or the greatest would select the regressor's noise."""

BASELINE_SIGMA_PX = 75.0
"""Sigma of the Gaussian window along the crack that gives a point's baseline width."""

UNCERTAINTY_RANGE = (0.8, 1.45)
"""Range of (interval length) / (width + 0.5 px) over which the excess over the baseline fades out."""


def limit_uncertain_widths(quantiles_px: Floats) -> Floats:
    """Return (N,) widths from (N, 3) lower bounds, estimates and upper bounds along one crack.

    The greatest of many estimates selects the largest error, typically on a stain. So an estimate with a
    wide interval is limited to the precision-weighted mean of its neighbours.
    """
    low, widths, high = quantiles_px.T
    precisions = 1 / (high - low + 0.1) ** 2
    sigma = BASELINE_SIGMA_PX / POINT_SPACING_PX
    sums = cv2.GaussianBlur(
        np.array([precisions * widths, precisions]), (0, 1), sigma, borderType=cv2.BORDER_CONSTANT
    )
    baseline = sums[0] / sums[1]
    weights = np.interp((high - low) / (widths + 0.5), UNCERTAINTY_RANGE, (1, 0))
    return np.asarray(np.clip(baseline + weights * (widths - baseline), low, widths))


def compute_gauged_widths(quantiles_px: Floats, point_count: int = GAUGE_POINT_COUNT) -> Floats:
    """Reduce (N, 3) lower bounds, estimates and upper bounds to what a gauge would read at each point.

    Between parallel lips that is the local value, and elsewhere the one that holds over `point_count` points.
    The latter alone reads a rough crack narrower the farther away it was photographed.

    >>> widths = np.array([[4.0] * 11 + [4.4] * 3 + [4.0] * 11 + [9.0] + [4.0] * 12] * 3).T
    >>> compute_gauged_widths(widths)[[12, 25], 1].tolist()
    [4.4, 4.0]
    """
    sustained = compute_sustained_widths(quantiles_px, point_count)
    excess = quantiles_px - sustained
    variation = cv2.dilate(excess[:, 1:2] / (sustained[:, 1:2] + 0.3), np.ones((point_count | 1, 1)))
    excess *= np.interp(variation, PARALLEL_RANGE, (1, 0))
    low, widths, high = (sustained + cv2.blur(excess, (1, NOISE_POINT_COUNT))).T
    return np.column_stack([np.minimum(low, widths), widths, np.maximum(high, widths)])


def compute_sustained_widths(widths: Floats, point_count: int) -> Floats:
    """Return the greatest width at each point that holds over `point_count` consecutive points around it.

    This is a morphological opening of each column of (N, C) `widths`, with windows wholly inside the crack.

    >>> compute_sustained_widths(np.array([[9, 1, 4, 5, 4, 1.0]]).T, 3).T.tolist()
    [[1.0, 1.0, 4.0, 4.0, 4.0, 1.0]]
    """
    kernel = np.ones((min(point_count, len(widths)), 1), np.uint8)
    minima = cv2.erode(widths, kernel, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return np.asarray(cv2.dilate(minima, kernel, anchor=(0, len(kernel) - 1)))
