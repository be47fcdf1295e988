"""Pairs of resized, rotated and recompressed views of real cracks, whose widths must agree.

They need no reference width, and keep the regressor stable on surfaces that the renderer does not imitate.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crackline.geometry.polylines import (
    POINT_SPACING_PX,
    Floats,
    compute_arc_lengths,
    compute_normals,
    interpolate_columns,
)
from crackline.photo import open_photo
from crackline.photo.profiles import Luminance, sample_profiles
from crackline.synthetic.canvas import Array, gaussian_blur, sample_fractal_noise, sample_log_uniform
from crackline.training.widths.dataset import STORED_RADIUS

STATION_COUNT, SEGMENT_COUNT = 32, 3
MIN_SCALE, MAX_SCALE = 0.55, 1.5
STAIN_RATE = 0.2
MIN_CRACK_LENGTH_PX = STATION_COUNT * POINT_SPACING_PX / MIN_SCALE

_VIEW_SIZE_PX = 160

type TracedCrack = tuple[NDArray[np.uint8], Floats]
"""A greyscale photo, and a centreline in it of at least `MIN_CRACK_LENGTH_PX`."""


class ViewPairs(NamedTuple):
    """N pairs of views, each of S stations.

    Attributes:
        profiles: (N, 2, S, 2 * STORED_RADIUS + 1) linear luminance.
        weights: (N, 2, SEGMENT_COUNT, S) maps a view's widths to the mean widths, in the photo's pixels,
            of segments that both views share.
    """

    profiles: NDArray[np.float16]
    weights: NDArray[np.float32]


def sample_view_pairs(cracks: Sequence[TracedCrack], pair_count: int, seed: int) -> ViewPairs:
    """Sample `pair_count` stretches of `cracks`, and two random views of each."""
    rng = np.random.default_rng(seed)
    profiles = np.empty((pair_count, 2, STATION_COUNT, 2 * STORED_RADIUS + 1), np.float16)
    weights = np.empty((pair_count, 2, SEGMENT_COUNT, STATION_COUNT), np.float32)
    for index in range(pair_count):
        grey, points_xy = cracks[int(rng.integers(len(cracks)))]
        arc_lengths = compute_arc_lengths(points_xy)
        centre_px = MIN_CRACK_LENGTH_PX / 2 + rng.random() * (arc_lengths[-1] - MIN_CRACK_LENGTH_PX)
        scales = [sample_log_uniform(rng, MIN_SCALE, MAX_SCALE) for _ in range(2)]
        segment_px = STATION_COUNT * POINT_SPACING_PX / max(scales) / (SEGMENT_COUNT + 1)
        segment_centres_px = segment_px * (np.arange(SEGMENT_COUNT)[:, None] - (SEGMENT_COUNT - 1) / 2)
        for view, scale in enumerate(scales):
            positions_px = (np.arange(STATION_COUNT) - (STATION_COUNT - 1) / 2) * POINT_SPACING_PX / scale
            stations_xy = interpolate_columns(points_xy, arc_lengths, centre_px + positions_px)
            profiles[index, view] = _sample_view(rng, grey, stations_xy, scale)
            triangles = (1 - np.abs(positions_px - segment_centres_px) / segment_px).clip(0)
            weights[index, view] = triangles / triangles.sum(axis=1, keepdims=True) / scale
    return ViewPairs(profiles, weights)


def _render_stain(rng: Generator, shape: tuple[int, ...], stations_xy: Floats) -> Array:
    """Return the gain of each grey level under a mottled band of damp along the crack."""
    band = np.zeros(shape, np.float32)
    width_px = sample_log_uniform(rng, 8, 50)
    path_xy = stations_xy + rng.normal(0, 0.25 * width_px, 2)
    cv2.polylines(band, [path_xy.round().astype(np.int32)], False, 1, round(width_px))
    mottling = 0.8 + 0.3 * sample_fractal_noise(rng, shape, sample_log_uniform(rng, 15, 60))
    return np.asarray(rng.uniform(0.55, 0.9) ** (gaussian_blur(band, 0.2 * width_px) * mottling.clip(0)))


def _sample_view(rng: Generator, grey: NDArray[np.uint8], stations_xy: Floats, scale: float) -> Luminance:
    """Sample the profiles at `stations_xy` from a transformed crop around them."""
    size_px = round(_VIEW_SIZE_PX / scale)
    origin_xy = np.rint(stations_xy[STATION_COUNT // 2]) - size_px // 2
    crop = cv2.getRectSubPix(grey, (size_px, size_px), (origin_xy + (size_px - 1) / 2).tolist())
    interpolation = cv2.INTER_AREA if scale < 1 and rng.random() < 0.6 else cv2.INTER_CUBIC
    view = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=interpolation)
    stations_xy = (stations_xy - origin_xy + 0.5) * scale - 0.5
    if rng.random() < 0.4:
        matrix = cv2.getRotationMatrix2D((_VIEW_SIZE_PX / 2,) * 2, rng.uniform(0, 90), 1)
        flags = cv2.INTER_LINEAR if rng.random() < 0.5 else cv2.INTER_CUBIC
        view = cv2.warpAffine(view, matrix, view.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        stations_xy = stations_xy @ matrix[:, :2].T + matrix[:, 2]
    if rng.random() < STAIN_RATE:
        view = cv2.multiply(view, _render_stain(rng, view.shape, stations_xy), dtype=cv2.CV_8U)
    view = cv2.convertScaleAbs(view, alpha=sample_log_uniform(rng, 0.65, 1.2))
    if rng.random() < 0.6:
        jpeg = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))])[1]
        view = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    photo = open_photo(cv2.cvtColor(view, cv2.COLOR_GRAY2RGB))
    return sample_profiles(photo, stations_xy, compute_normals(stations_xy), 1, STORED_RADIUS)[0]
