"""Straight, open cracks. The network rejects them, because it is trained to reject joints and cables.

Such a crack is black, lies on an even surface, and has an irregular width. A cable has a constant width, and
a formwork joint has a lip, a shadow or a stain beside it.
"""

import cv2
import numpy as np

from crackline.geometry.polylines import Floats, compute_norms
from crackline.photo.profiles import SRGB_TO_LINEAR
from crackline.segment.regions import find_dark_pixels, merge_region, rasterize_contour
from crackline.segment.tiles import Pixels, scale_box

DOWNSCALING_FACTOR = 4
MAX_GREY_RATIO, CLOSING_PX = 0.86, 11
"""Candidate pixels are this dark relative to the surface, and narrower than this, in the downscaled image."""
CLUTTER_WINDOW_PX, MAX_DARK_FRACTION = 63, 0.22
"""A surface with more dark pixels than this is not even, and would only cost time."""
MIN_SEGMENT_PX, MIN_SEGMENT_WIDTHS, MAX_DEVIATION_PX = 160, 12, 8
"""Length and straightness of a segment of a candidate's outline."""
MIN_VERIFIED_FRACTION = 0.35
"""Of the outline's length. The whole candidate is then marked."""
MAX_TRANSMITTANCE, MAX_FLANK_LOG_RATIO, MIN_WIDTH_VARIATION = 0.3, 0.07, 0.14
EDGE_TRANSMITTANCE, MAX_STAIN_LOG_RATIO = 0.7, 0.2
"""Chosen on rendered cracks, and on the joints and cables of the open and benchmark photos."""
SEARCH_RADIUS, PROFILE_RADIUS, SAMPLES_PER_WIDTH, MAX_STRIP_SAMPLES = 12, 20, 7, 4096
CRACK_LEVEL = 230
MIN_PREDICTED_LEVEL = 180
"""Where the network reaches this on three quarters of a candidate, its finer mask is kept."""


def merge_straight_cracks(probability: Pixels, rgb: Pixels, quarter_rgb: Pixels) -> None:
    """Add to `probability` the straight cracks of `rgb`, up to about 40 px wide."""
    is_dark = find_dark_pixels(quarter_rgb, CLOSING_PX, MAX_GREY_RATIO).view(np.uint8)
    is_dark *= cv2.blur(is_dark * np.uint8(255), (CLUTTER_WINDOW_PX,) * 2) < 255 * MAX_DARK_FRACTION
    for contour in cv2.findContours(is_dark, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) * DOWNSCALING_FACTOR < 2 * MIN_SEGMENT_PX or not _is_straight_crack(rgb, contour):
            continue
        box, region = rasterize_contour(contour, is_dark)
        levels = probability[scale_box(box, DOWNSCALING_FACTOR)][::DOWNSCALING_FACTOR, ::DOWNSCALING_FACTOR]
        if np.quantile(cv2.dilate(levels, np.ones((3, 3), np.uint8))[region], 0.25) < MIN_PREDICTED_LEVEL:
            merge_region(probability, box, region * np.uint8(CRACK_LEVEL), DOWNSCALING_FACTOR)


def _is_straight_crack(rgb: Pixels, contour: cv2.typing.MatLike) -> bool:
    corners = cv2.approxPolyDP(contour, MAX_DEVIATION_PX / DOWNSCALING_FACTOR, True)[:, 0]
    corners_xy = (corners + 0.5) * DOWNSCALING_FACTOR - 0.5
    segments_xy = np.stack([corners_xy, np.roll(corners_xy, -1, axis=0)], axis=1)
    lengths_px = compute_norms(segments_xy[:, 1] - segments_xy[:, 0])
    width_px = 2 * cv2.contourArea(contour) * DOWNSCALING_FACTOR**2 / lengths_px.sum()
    pitch_px = float(np.clip(width_px / SAMPLES_PER_WIDTH, 1, DOWNSCALING_FACTOR))
    is_long = lengths_px >= max(MIN_SEGMENT_PX, MIN_SEGMENT_WIDTHS * width_px)
    if lengths_px[is_long].sum() < (required_px := MIN_VERIFIED_FRACTION * lengths_px.sum()):
        return False
    is_open = [_is_open_crack(_sample_strip(rgb, ends_xy, pitch_px)) for ends_xy in segments_xy[is_long]]
    return bool(lengths_px[is_long] @ is_open >= required_px)


def _sample_strip(rgb: Pixels, ends_xy: Floats, pitch_px: float) -> Floats:
    """Return linear light in rows that are centred on the darkest line near the segment `ends_xy`."""
    length_px = float(compute_norms(ends_xy[1] - ends_xy[0]))
    step_xy = (ends_xy[1] - ends_xy[0]) / length_px * pitch_px
    points_xy = ends_xy[0] + np.arange(min(length_px / pitch_px, MAX_STRIP_SAMPLES))[:, None, None] * step_xy

    def sample_light(offsets: Floats) -> Floats:
        grid_xy = (points_xy + offsets[..., None] * step_xy[::-1] * (1, -1)).astype(np.float32)
        strip = cv2.remap(rgb, grid_xy, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(cv2.LUT(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY), SRGB_TO_LINEAR + 1e-3), np.float64)

    offsets = np.arange(-SEARCH_RADIUS, SEARCH_RADIUS + 1.0)
    centres = offsets[cv2.GaussianBlur(sample_light(offsets), (0, 0), 2, sigmaY=4).argmin(axis=1), None]
    return sample_light(_smooth_columns(centres, 8) + np.arange(-PROFILE_RADIUS, PROFILE_RADIUS + 1))


def _is_open_crack(strip: Floats) -> bool:
    profile, distances = np.median(strip, axis=0), np.abs(np.arange(strip.shape[1]) - PROFILE_RADIUS)
    surface, floor = np.median(profile[distances > SEARCH_RADIUS]), profile[distances <= 3].min()
    is_core = distances <= min(np.sum(profile < (surface + floor) / 2) // 2 + 3, SEARCH_RADIUS)
    # Only the samples below `EDGE_TRANSMITTANCE` count, so that the surface's grain adds no variation.
    widths = np.maximum(EDGE_TRANSMITTANCE - strip[:, is_core] / surface, 0).sum(axis=1, keepdims=True)
    stains = np.abs(_smooth_columns(np.log(strip[:, distances > SEARCH_RADIUS] / surface), 6))
    # The scaled median absolute deviation ignores the places where another line crosses.
    deviation = 1.48 * np.median(np.abs(_smooth_columns(widths, 1.5) - _smooth_columns(widths, 35)))
    return bool(
        floor <= MAX_TRANSMITTANCE * surface
        and np.abs(np.log(profile[~is_core] / surface)).max() <= MAX_FLANK_LOG_RATIO
        and np.quantile(stains, 0.9) <= MAX_STAIN_LOG_RATIO
        and deviation >= MIN_WIDTH_VARIATION * np.median(widths)
    )


def _smooth_columns(strip: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(strip, (1, 0), 0, sigmaY=sigma))
