"""Tiled inference: running a network over an image of any size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import batched, pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Box = tuple[slice, slice]
Forward = Callable[[Pixels], Pixels]
"""RGB (batch, height, width, 3) to probability (batch, height, width)."""

TILE_PX = 1280
MARGIN_PX = 128
"""How far a tile extends into its neighbour. They are blended over the middle half of the overlap."""


@dataclass(frozen=True)
class Tiler:
    """Runs a network on tiles. Their origins are multiples of `stride`, so all share one sampling grid."""

    forward: Forward
    stride: int
    tile_px: int = TILE_PX
    batch_size: int = 1
    margin_px: int = MARGIN_PX

    def predict_image(self, rgb: Pixels) -> Pixels:
        """Return the probability of every pixel."""
        margin = round_up(self.margin_px, self.stride)
        rows, columns = (
            [
                dilate_span(span, margin)
                for span in split_axis(side, self.stride, max(self.tile_px, 4 * margin))
            ]
            for side in rgb.shape[:2]
        )
        predictions = self.predict_tiles([rgb[tile] for tile in product(rows, columns)])
        probability = np.zeros(rgb.shape[:2], np.uint8)
        for ys in rows:
            strip = np.zeros_like(probability[ys])
            for xs in columns:
                _blend_rows(strip.T, xs.start, next(predictions).T, margin)
            _blend_rows(probability, ys.start, strip, margin)
        return probability

    def predict_tiles(self, tiles: list[Pixels]) -> Iterator[Pixels]:
        """Yield the probability of each tile, in order."""
        for group in batched(tiles, self.batch_size):  # noqa: B911
            height, width = (
                round_up(max(tile.shape[axis] for tile in group), self.stride) for axis in (0, 1)
            )
            batch = np.empty((len(group), height, width, 3), np.uint8)
            for tile, padded in zip(group, batch, strict=True):
                pad_image(tile, height, width, padded)
            for tile, prediction in zip(group, self.forward(batch), strict=True):
                yield prediction[: tile.shape[0], : tile.shape[1]]


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def pad_image(image: Pixels, height: int, width: int, output: Pixels | None = None) -> Pixels:
    """Replicate the last row and column. Reflection would turn a dark image border into a line."""
    bottom, right = height - image.shape[0], width - image.shape[1]
    padded = cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_REPLICATE, dst=output)
    return np.asarray(padded, np.uint8)


def halve_image(image: Pixels) -> Pixels:
    """Average blocks of 2 x 2 pixels. Odd sizes are rounded up."""
    if image.shape[0] % 2 or image.shape[1] % 2:
        image = pad_image(image, round_up(image.shape[0], 2), round_up(image.shape[1], 2))
    return np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def split_axis(length: int, stride: int, span_px: int) -> list[slice]:
    """Split `length` at multiples of `stride` into similar spans of at most about `span_px`."""
    span_count = -(-length // span_px)
    starts = [round(length * index / span_count / stride) * stride for index in range(span_count)]
    return [slice(start, stop) for start, stop in pairwise([*starts, length])]


def dilate_span(span: slice, margin: int) -> slice:
    return slice(max(span.start - margin, 0), span.stop + margin)


def dilate_box(box: Box, margin: int) -> Box:
    return dilate_span(box[0], margin), dilate_span(box[1], margin)


def scale_box(box: Box, factor: float) -> Box:
    rows, columns = (slice(int(span.start * factor), int(span.stop * factor)) for span in box)
    return rows, columns


def locate_box(inner: Box, outer: Box) -> Box:
    """Return `inner` in the coordinates of `outer`."""
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))
    return rows, columns


def _blend_rows(output: Pixels, top: int, tile: Pixels, margin: int) -> None:
    """Write `tile` from row `top`, cross-fading it with the previous tile."""
    if top:
        alpha = np.clip((np.arange(2 * margin, dtype=np.float32)[:, None] + 0.5) / margin - 0.5, 0, 1)
        tile[: 2 * margin] = tile[: 2 * margin] * alpha + output[top : top + 2 * margin] * (1 - alpha) + 0.5
    output[top : top + len(tile)] = tile
