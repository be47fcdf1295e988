"""The two constants that relate the regressor's output to gauge readings of real cracks.

`python benchmarks/measuring.py real` fits them on the profiles of Benz and Rodehorst, and scores each
structure with the constants of the other.
"""

import numpy as np

from crackline.geometry.polylines import Floats

LIP_OFFSET_PX = 0.28
"""A gauge reads up to this much less than the regressor, which includes some of each worn lip."""

LOWER_MARGIN_REDUCTION = 0.55
"""Fraction by which the margin below the estimate is too large on real cracks.

The upper bound is not corrected: it allows for dusty floors and linear cameras, which the references lack.
"""


def calibrate_quantiles(quantiles_px: Floats, processed_weight: float, *, is_clear: bool) -> Floats:
    """Correct (N, 3) lower bounds, estimates and upper bounds.

    The references are camera JPEGs, so each correction is weighted by `processed_weight`.
    They also have distinct edges, so the margin is reduced only if `is_clear`.
    """
    low, widths, high = quantiles_px.T
    if is_clear:
        low = low + processed_weight * LOWER_MARGIN_REDUCTION * (widths - low)
    low, widths = (
        values - processed_weight * LIP_OFFSET_PX * values / (1 + values) for values in (low, widths)
    )
    return np.column_stack([low, widths, high])
