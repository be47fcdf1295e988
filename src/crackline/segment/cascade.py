"""Cascade inference: a coarse network at half resolution selects tiles and gives context to a fine one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import cv2
import numpy as np

from crackline.segment.sparse_inference import CELL_PX, MAX_DENSE_PIXELS, count_per_cell, predict_sparse
from crackline.segment.straight_cracks import merge_straight_cracks
from crackline.segment.tiles import (
    TILE_PX,
    Box,
    Pixels,
    dilate_box,
    halve_image,
    locate_box,
    pad_image,
    round_up,
    scale_box,
    split_axis,
)
from crackline.segment.wide_gaps import detect_wide_gaps

CONTEXT_CELL_PX = 16
"""Full-resolution pixels per context vector, along each axis."""
SUBCELLS = 4
"""The first `SUBCELLS` x `SUBCELLS` channels of a context vector are the coarse probabilities of its cell."""
COARSE_STRIDE, COARSE_MARGIN_PX = 32, 96
"""In half-resolution pixels."""
MARGIN_CELLS = 1
SEED_LEVEL = 64


class Stage(IntEnum):
    """Values of the optional `stage` input of a cascade's ONNX graph."""

    BOTH = 0
    COARSE = 1
    FINE = 2


@dataclass(frozen=True)
class Cascade:
    """The two networks of a cascade. All arrays are uint8, with a batch axis first and channels last."""

    run_coarse: Callable[[Pixels], Pixels]
    """Half-resolution RGB to context."""
    run_fine: Callable[[Pixels, Pixels], Pixels]
    """Full-resolution RGB and its context to probability."""
    tile_px: int = TILE_PX

    def predict_image(self, rgb: Pixels, dense: bool = False) -> Pixels:
        """Return the probability of every pixel, 0 to 255. With `dense`, no cell is skipped."""
        half_rgb = halve_image(rgb)
        context = self._compute_context(half_rgb)

        def predict_boxes(boxes: list[Box]) -> Iterator[Pixels]:
            for box in boxes:
                tile = rgb[box]
                padded = _pad_to_multiple(tile, CELL_PX)
                rows, columns = (side // CONTEXT_CELL_PX for side in padded.shape[:2])
                tile_context = context[scale_box(box, 1 / CONTEXT_CELL_PX)][:rows, :columns]
                yield self.run_fine(padded[None], tile_context[None])[0, : tile.shape[0], : tile.shape[1]]

        seed_level = 0 if dense or rgb[..., 0].size <= MAX_DENSE_PIXELS else SEED_LEVEL
        rows, columns = (-(-side // CONTEXT_CELL_PX) for side in rgb.shape[:2])
        cell_levels = context[:rows, :columns, : SUBCELLS**2].max(axis=2)
        seeds = count_per_cell(cell_levels >= seed_level, CELL_PX // CONTEXT_CELL_PX) > 0
        probability = predict_sparse(predict_boxes, seeds, rgb.shape, MARGIN_CELLS)
        quarter_rgb = halve_image(half_rgb)
        detect_wide_gaps(probability, quarter_rgb, self._predict_coarse)
        merge_straight_cracks(probability, rgb, quarter_rgb)
        return probability

    def _compute_context(self, image: Pixels) -> Pixels:
        """Run the coarse network in tiles. The result covers `image` padded to `COARSE_STRIDE`."""
        image = _pad_to_multiple(image, COARSE_STRIDE)
        rows, columns = (split_axis(side, COARSE_STRIDE, max(self.tile_px, 256)) for side in image.shape[:2])
        parts = []
        for core in product(rows, columns):
            tile = dilate_box(core, COARSE_MARGIN_PX)
            context = self.run_coarse(np.ascontiguousarray(image[tile])[None])[0]
            parts.append(context[scale_box(locate_box(core, tile), 2 / CONTEXT_CELL_PX)])
        starts = range(0, len(parts), len(columns))
        return np.vstack([np.hstack(parts[start : start + len(columns)]) for start in starts])

    def _predict_coarse(self, image: Pixels) -> Pixels:
        """Return the coarse network's probability at the resolution of `image`."""
        context = self._compute_context(image)
        rows, columns = context.shape[:2]
        subcells = context[..., : SUBCELLS**2].reshape(rows, columns, SUBCELLS, SUBCELLS)
        factor = CONTEXT_CELL_PX / 2 / SUBCELLS
        upscaled = cv2.resize(
            subcells.swapaxes(1, 2).reshape(rows * SUBCELLS, -1), None, fx=factor, fy=factor
        )
        return np.asarray(upscaled[: image.shape[0], : image.shape[1]], np.uint8)


def _pad_to_multiple(image: Pixels, multiple: int) -> Pixels:
    return pad_image(image, round_up(image.shape[0], multiple), round_up(image.shape[1], multiple))
