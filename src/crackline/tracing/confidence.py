"""Adjustment of a centreline's confidence by features of the whole line."""

import math

import numpy as np

from crackline.geometry.polylines import compute_normals
from crackline.photo import Photo
from crackline.photo.profiles import sample_profiles
from crackline.tracing.centrelines import Centreline

# Adjustments are in log odds. They were fitted on the field and drone benchmarks.
ASYMMETRY_PENALTY_GAIN, MAX_ASYMMETRY_PENALTY = 4.0, 3.0
"""Per unit of log luminance difference between the two sides, as at the edge of a beam."""
ASYMMETRY_TOLERANCE = 0.04
LONG_NETWORK_RANGE_PX, LONG_NETWORK_LOG_ODDS = (700, 2000), 0.9
"""The bonus fades in over these lengths of connected candidates. False candidates are rarely so long."""

MAX_PROFILE_COUNT = 32
BACKGROUND_OFFSET_RADII, BACKGROUND_OFFSET_PX = 1.3, 4
LUMINANCE_EPSILON = 0.002


def compute_adjusted_confidence(centreline: Centreline, network_length_px: float, photo: Photo) -> float:
    """Return the mean probability, raised for a long network and lowered for an asymmetric background."""
    bonus = np.interp(
        math.log1p(network_length_px), np.log(LONG_NETWORK_RANGE_PX), (0, LONG_NETWORK_LOG_ODDS)
    )
    penalty = compute_asymmetry_penalty(centreline, photo)
    return divide_odds(centreline.confidence, math.exp(penalty - bonus))


def divide_odds(probability: float, divisor: float) -> float:
    return probability / (probability + (1 - probability) * divisor)


def compute_asymmetry_penalty(centreline: Centreline, photo: Photo) -> float:
    """Return a penalty that is 0 where the background luminance is equal on both sides."""
    subsample = slice(None, None, max(3, len(centreline.vertices) // MAX_PROFILE_COUNT))
    offset_px = BACKGROUND_OFFSET_RADII * float(centreline.radii_px.mean()) + BACKGROUND_OFFSET_PX
    normals_xy = compute_normals(centreline.points_xy, 7)[subsample]
    sides_xy = centreline.points_xy[subsample] + np.array([-1, 1])[:, None, None] * offset_px * normals_xy
    luminance, _ = sample_profiles(photo, np.concatenate(sides_xy), np.tile(normals_xy, (2, 1)), 1, radius=0)
    left, right = np.log(luminance + LUMINANCE_EPSILON).reshape(2, -1)
    asymmetry = abs(float(np.median(left - right)))
    return min(ASYMMETRY_PENALTY_GAIN * max(0.0, asymmetry - ASYMMETRY_TOLERANCE), MAX_ASYMMETRY_PENALTY)
