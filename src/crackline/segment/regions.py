"""Dark regions of a downscaled image: finding them, and merging them into the full-size probability."""

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.segment.tiles import Box, Pixels, dilate_box, scale_box


def find_dark_pixels(rgb: Pixels, max_width_px: int, max_grey_ratio: float) -> NDArray[np.bool_]:
    """Mark the features under `max_width_px` wide whose grey is below `max_grey_ratio` of the surface's."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    surface = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((max_width_px, max_width_px), np.uint8))
    return grey < cv2.convertScaleAbs(surface, alpha=max_grey_ratio)


def rasterize_contour(
    contour: cv2.typing.MatLike, mask: NDArray[np.generic]
) -> tuple[Box, NDArray[np.bool_]]:
    """Return the box of an outer contour of `mask`, with a 1 px margin, and the pixels that it encloses."""
    x, y, width, height = cv2.boundingRect(contour)
    box = dilate_box(np.s_[y : y + height, x : x + width], 1)
    filled = np.zeros(mask[box].shape, np.uint8)
    cv2.drawContours(filled, [contour], 0, 1, cv2.FILLED, offset=(-box[1].start, -box[0].start))
    return box, np.logical_and(filled, mask[box])


def merge_region(probability: Pixels, small_box: Box, small_levels: Pixels, factor: int) -> None:
    """Raise `probability` to `small_levels`, which fill `small_box` of an image downscaled by `factor`."""
    output, upscaled = (
        probability[scale_box(small_box, factor)],
        cv2.resize(small_levels, None, fx=factor, fy=factor),
    )
    np.maximum(output, upscaled[: output.shape[0], : output.shape[1]], out=output)
