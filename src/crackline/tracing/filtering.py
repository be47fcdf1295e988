"""Thresholds for crack pixels, and filtering of centrelines by confidence and length."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from crackline.errors import CracklineError
from crackline.geometry.connected_components import label_graph_components
from crackline.geometry.polylines import Floats, Integers
from crackline.photo import Photo
from crackline.tracing.centrelines import Centreline
from crackline.tracing.confidence import LONG_NETWORK_LOG_ODDS, compute_adjusted_confidence, divide_odds

SENSITIVITY_LOG_ODDS = 3.0
"""Decrease of `threshold` and `min_confidence`, in log odds, from sensitivity 0 to 1."""

SMALL_IMAGE_LOG_ODDS, SMALL_IMAGE_PIXELS = 0.86, (2**16, 2**20)
"""Decrease of `min_confidence` for the smaller image size, fading to 0 at the larger one.

False candidates are proportional to area, so a tile has the false alarm rate of a photo at a lower limit.
"""

NEIGHBOUR_CONFIDENCE_RATIO = 0.85
NEIGHBOUR_CELL_PX = 64
"""Grid cell size. `NEIGHBOUR_CONFIDENCE_RATIO` applies to endpoints within one cell of a crack."""

MIN_NETWORK_LENGTH_PX = 5.0
MIN_NETWORK_LENGTH_RADII = 3.0
"""A crack network shorter than this many mask radii, or than `MIN_NETWORK_LENGTH_PX`, is a blob."""


@dataclass(frozen=True)
class FilterConfig:
    """A model's thresholds. The defaults accept every centreline, as required for an external mask."""

    threshold: float = 0.5
    min_confidence: float = 0.0
    min_length_px: float = 0.0

    def adjust_sensitivity(self, sensitivity: float) -> Self:
        """Shift the thresholds: 0.5 leaves them unchanged, 1 maximizes recall and 0 precision."""
        if not 0 <= sensitivity <= 1:
            raise CracklineError(f"sensitivity must be in [0, 1], got {sensitivity:g}")
        odds = math.exp(SENSITIVITY_LOG_ODDS * (sensitivity - 0.5))
        threshold, confidence = (divide_odds(p, odds) for p in (self.threshold, self.min_confidence))
        return type(self)(threshold, confidence, self.min_length_px)

    def adjust_for_image_size(self, pixel_count: int) -> Self:
        """Lower `min_confidence` for an image below a megapixel."""
        log_odds = np.interp(math.log(pixel_count), np.log(SMALL_IMAGE_PIXELS), (SMALL_IMAGE_LOG_ODDS, 0))
        return replace(self, min_confidence=divide_odds(self.min_confidence, math.exp(log_odds)))

    @property
    def threshold_uint8(self) -> int:
        """`threshold` scaled to [1, 255]."""
        return max(1, math.ceil(self.threshold * 255))

    @property
    def min_neighbour_confidence(self) -> float:
        """Minimum confidence of a centreline that ends near an accepted crack."""
        return NEIGHBOUR_CONFIDENCE_RATIO * self.min_confidence

    def filter_by_length(self, centrelines: list[Centreline]) -> list[tuple[Centreline, int]]:
        """Return the centrelines of the networks that are long enough, each with its network label."""
        networks, lengths_px = _measure_networks(centrelines)
        return [
            (centreline, network)
            for centreline, network, length_px in zip(centrelines, networks.tolist(), lengths_px, strict=True)
            if length_px
            >= max(
                self.min_length_px,
                MIN_NETWORK_LENGTH_PX,
                MIN_NETWORK_LENGTH_RADII * centreline.radii_px.mean(),
            )
        ]

    def filter_by_confidence(self, centrelines: list[Centreline], photo: Photo) -> list[Centreline]:
        """Apply hysteresis: accept confident centrelines, and weaker ones that end near those."""
        lowest_confidence = divide_odds(self.min_neighbour_confidence, math.exp(LONG_NETWORK_LOG_ODDS))
        candidates = [centreline for centreline in centrelines if centreline.confidence >= lowest_confidence]
        scored = [
            (candidate, compute_adjusted_confidence(candidate, length_px, photo))
            for candidate, length_px in zip(candidates, _measure_networks(candidates)[1], strict=True)
        ]
        neighbour_cells = {
            (x + dx, y + dy)
            for centreline, confidence in scored
            if confidence >= self.min_confidence and centreline.length_px >= self.min_length_px
            for x, y in _get_grid_cells(centreline.points_xy)
            for dx, dy in product((-1, 0, 1), repeat=2)
        }
        return [
            centreline
            for centreline, confidence in scored
            if confidence >= self.min_confidence
            or (
                confidence >= self.min_neighbour_confidence
                and neighbour_cells & _get_grid_cells(centreline.points_xy[[0, -1]])
            )
        ]


def _get_grid_cells(points_xy: Floats) -> set[tuple[int, int]]:
    return {(x, y) for x, y in (points_xy // NEIGHBOUR_CELL_PX).astype(int).tolist()}


def _measure_networks(centrelines: list[Centreline]) -> tuple[Integers, Floats]:
    """Return the label and the total length of each centreline's connected network."""
    first_indices: dict[int, int] = {}
    edges = [
        (index, first_indices.setdefault(junction, index))
        for index, centreline in enumerate(centrelines)
        for junction in centreline.junctions
    ]
    labels = label_graph_components(len(centrelines), *np.array(edges, np.int64).reshape(-1, 2).T)
    return labels, np.bincount(labels, [centreline.length_px for centreline in centrelines])[labels]
