"""The crack probability of a whole photo, stored only in the blocks where it is not negligible."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crackline.geometry.polylines import Floats, Integers
from crackline.geometry.rle import ROW_STRIDE, mask_to_keys
from crackline.photo import Window

Probability = NDArray[np.uint8]

BLOCK_PX = 32
"""Window origins must be multiples of this."""


class ProbabilityBlocks(NamedTuple):
    """Keys of blocks, in units of `BLOCK_PX`, and their (N, BLOCK_PX, BLOCK_PX) levels."""

    keys: Integers
    levels: Probability


def extract_blocks(values: Probability, window: Window, min_level: int) -> ProbabilityBlocks:
    """Return the blocks of `window` in which `values` reach `min_level`."""
    padded = np.pad(values, [(0, -side % BLOCK_PX) for side in values.shape])
    grid = padded.reshape(len(padded) // BLOCK_PX, BLOCK_PX, -1, BLOCK_PX)
    is_stored = grid.max(axis=1).max(axis=2) >= min_level
    keys = mask_to_keys(is_stored, window.x // BLOCK_PX, window.y // BLOCK_PX)
    return ProbabilityBlocks(keys, grid.swapaxes(1, 2)[is_stored])


class SparseProbability:
    def __init__(self, parts: Sequence[ProbabilityBlocks]) -> None:
        sentinel = ProbabilityBlocks(
            np.array([ROW_STRIDE**2 // 4]), np.zeros((1, BLOCK_PX, BLOCK_PX), np.uint8)
        )
        keys, self._levels = map(np.concatenate, zip(*parts, sentinel, strict=True))
        self._order = np.argsort(keys)
        self._sorted_keys = keys[self._order]

    def sample_levels(self, points_xy: Floats) -> Probability:
        """Return the level, 0 to 255, of the pixel nearest to each point; 0 outside the stored blocks."""
        blocks_xy, offsets_xy = np.divmod(np.rint(points_xy).astype(np.int64), BLOCK_PX)
        keys = blocks_xy[..., 1] * ROW_STRIDE + blocks_xy[..., 0]
        ranks = np.searchsorted(self._sorted_keys, keys)
        levels = self._levels[self._order[ranks], offsets_xy[..., 1], offsets_xy[..., 0]]
        return np.asarray(levels * (self._sorted_keys[ranks] == keys))
