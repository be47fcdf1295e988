"""Sparse inference: full-resolution tiles only at seeds, and along the lines that are found from there."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.segment.tiles import Box, Pixels, dilate_box, locate_box, scale_box

CellMask = NDArray[np.bool_]

CELL_PX = 32
MAX_BOX_CELLS = 32
MAX_DENSE_PIXELS = 1_000_000
"""An image up to this size is predicted everywhere, because skipping would save little time."""
LINE_LEVEL, LINE_PIXELS = 100, 24
"""A cell contains a line if this many pixels reach this level. Tuned on the field benchmark."""


def predict_sparse(
    predict_boxes: Callable[[list[Box]], Iterable[Pixels]],
    seeds: CellMask,
    shape: tuple[int, ...],
    margin_cells: int,
) -> Pixels:
    """Return the probability of an image of `shape`; zero in the cells that are not in or next to a box.

    Args:
        predict_boxes: Returns the probability in each box, in pixel coordinates.
        seeds: The cells of `CELL_PX` at which the search starts.
        shape: Height and width of the image.
        margin_cells: The context around each box. A line in it schedules its cell for the next round.
    """
    probability, scheduler = np.zeros(shape[:2], np.uint8), TileScheduler(seeds, margin_cells)
    for cores in scheduler.iterate_rounds():
        tiles = [dilate_box(core, margin_cells * CELL_PX) for core in cores]
        for core, tile, prediction in zip(cores, tiles, predict_boxes(tiles), strict=True):
            scheduler.update(tile, prediction)
            probability[core] = prediction[locate_box(core, tile)]
            # The adjacent cells have less context, but show where a crack continues.
            fringe = dilate_box(core, CELL_PX)
            np.copyto(
                probability[fringe], prediction[locate_box(fringe, tile)], where=probability[fringe] == 0
            )
    return probability


class TileScheduler:
    """Yields boxes in rounds. The predictions of one round determine the next."""

    def __init__(self, seeds: CellMask, margin_cells: int) -> None:
        self._pending, self._margin_cells = seeds, margin_cells
        self._visited, self._has_line = np.zeros_like(seeds), np.zeros_like(seeds)

    def iterate_rounds(self) -> Iterator[list[Box]]:
        kernel = np.ones((2 * self._margin_cells + 1,) * 2, np.uint8)
        while boxes := self._cover_cells(self._pending, 0, 0):
            for box in boxes:
                self._visited[box] = True
            yield [scale_box(box, CELL_PX) for box in boxes]
            is_near_line = cv2.dilate((self._visited & self._has_line).view(np.uint8), kernel) > 0
            self._pending = is_near_line & self._has_line & ~self._visited

    def update(self, tile: Box, probability: Pixels) -> None:
        """Record the prediction for a box and its margin."""
        has_line = count_per_cell(probability >= LINE_LEVEL, CELL_PX) >= LINE_PIXELS
        top, left = (span.start // CELL_PX for span in tile)
        self._has_line[top : top + has_line.shape[0], left : left + has_line.shape[1]] |= has_line

    def _cover_cells(self, cells: CellMask, top: int, left: int) -> list[Box]:
        """Cover `cells` with boxes of small total area, margins included, by recursive bisection."""
        x, y, width, height = cv2.boundingRect(cells.view(np.uint8))
        if not width:
            return []
        cells, top, left = cells[y : y + height, x : x + width], top + y, left + x
        bounding_box, length = [(slice(top, top + height), slice(left, left + width))], max(height, width)
        if length <= MAX_BOX_CELLS and (length <= 2 * self._margin_cells or cells.mean() >= 0.6):
            return bounding_box
        halves = []
        for start, stop in pairwise((0, length // 2, length)):
            if height > width:
                halves += self._cover_cells(cells[start:stop], top + start, left)
            else:
                halves += self._cover_cells(cells[:, start:stop], top, left + start)
        return min(bounding_box, halves, key=self._compute_area) if length <= MAX_BOX_CELLS else halves

    def _compute_area(self, boxes: list[Box]) -> int:
        margins = 2 * self._margin_cells
        return sum((ys.stop - ys.start + margins) * (xs.stop - xs.start + margins) for ys, xs in boxes)


def count_per_cell(mask: NDArray[np.bool_], cell_px: int) -> NDArray[np.int32]:
    """Count the true pixels in each square of `cell_px`, partial squares included."""
    bottom, right = (-side % cell_px for side in mask.shape)
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 0, bottom, 0, right, cv2.BORDER_CONSTANT)
    band_sums = padded.reshape(-1, cell_px, padded.shape[1]).sum(axis=1, dtype=np.uint8)
    return np.asarray(band_sums.reshape(len(band_sums), -1, cell_px).sum(axis=2, dtype=np.int32))
