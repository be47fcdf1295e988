"""Widths along centrelines: profiles are sampled at several pitches, and their estimates blended."""

from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from crackline.geometry.polylines import (
    POINT_SPACING_PX,
    Booleans,
    Floats,
    compute_normals,
    interpolate_columns,
    resample_polyline,
)
from crackline.photo import Photo
from crackline.photo.pixels import map_with_prefetch
from crackline.photo.profiles import Luminance, sample_profiles
from crackline.tracing.centrelines import Centreline
from crackline.widths.calibration import calibrate_quantiles
from crackline.widths.edge_refinement import RESOLVED_SIGMAS, compute_edge_gains
from crackline.widths.flags import Flag
from crackline.widths.governing import compute_gauged_widths, limit_uncertain_widths
from crackline.widths.regressor import INPUT_RADIUS, predict_widths

PITCHES_PX = (1, 3, 9, 27)
"""Sample intervals across the crack. The regressor reads widths of up to 36 samples."""

BLEND_RANGE_SAMPLES = (6.0, 8.0)
"""A coarser pitch replaces the finer one as the mean of its estimate and lower bound crosses this range."""

MAX_SEARCH_PITCH_PX = 9
"""Coarsest pitch at which a crack is searched for around a mask that may be far thinner than it."""

MIN_MASK_RADIUS_SAMPLES = 1.5
"""A coarse pitch is used where the mask's radius exceeds this, which is half of the narrowest it reads."""

BORDER_MARGIN_SAMPLES = 4
CORE_RADIUS = 6
"""The contrast is that of the darkest of the samples this near to the centreline."""

UNCLEAR_MARGIN_PX = 3.0
"""Edges are unclear where the greatest width and one of its bounds differ by a factor of 2 plus this."""

DUSTY_WIDTH_FACTOR = 2.5
"""A crack with a floor at 60% of the surface loses as much light as a black one this much thinner."""

DUSTY_CONTRAST_RANGE = (0.5, 0.7)
"""Contrasts over which such a floor becomes impossible."""

UNRESOLVED_MARGIN_PX = 0.5
"""A crack is flagged if such a floor would make it this much wider than it reads."""

PROCESSED_RANGE = (0.3, 0.6)
"""Probabilities of in-camera processing over which the calibration fades in. Its references lie above 0.5."""

EDGE_REFINEMENT_RANGE_PX = (16.0, 30.0)
"""Widths over which edge refinement fades in for a camera JPEG, whose tone curve shifts each edge."""

MIN_CONTRAST = 0.05
SOFT_BLUR_PX = 1.4
"""Above this blur sigma, an unresolved crack with a dusty floor can read over 2 px narrow."""

MAX_BLUR_PX = 2.7
MAX_CLIPPED_FRACTION = 0.25
CLIPPED_WIDTH_FACTOR = 3.2
"""Three stops of overexposure leave about a third of a thin crack's apparent width."""


class WidthSeries(NamedTuple):
    """The sustained width, and its 90% interval, at each point of one centreline."""

    points_xy: Floats
    widths_px: Floats
    intervals_px: Floats
    flags: frozenset[Flag]


class _Stations(NamedTuple):
    """The points of one centreline at which profiles are sampled, with `positions` in [0, 1] along it."""

    points_xy: Floats
    normals_xy: Floats
    positions: Floats


class _Appearance(NamedTuple):
    """Means over one crack."""

    blur_px: float
    pale_probability: float
    processed_weight: float
    contrast: float
    clipped_fraction: float


def measure_widths(photo: Photo, centrelines: list[Centreline], mask_bounds_width: bool) -> list[WidthSeries]:
    """Return the widths along each of `centrelines`, in the same order."""
    groups = _group_by_window(photo, centrelines)
    batches = [[centrelines[index] for index in group] for group in groups]
    with map_with_prefetch(partial(_measure_batch, photo, mask_bounds_width), batches) as results:
        series = dict(zip(chain(*groups), chain(*results), strict=True))
    return [series[index] for index in range(len(centrelines))]


def _group_by_window(photo: Photo, centrelines: list[Centreline]) -> list[list[int]]:
    """Group the centrelines' indices by window, so that each part of a large raster is decoded once."""
    window = photo.list_windows()[0]
    groups: dict[tuple[float, ...], list[int]] = {}
    for index, centreline in enumerate(centrelines):
        cell = centreline.points_xy.mean(axis=0) // (window.width, window.height)
        groups.setdefault(tuple(cell), []).append(index)
    return [groups[cell] for cell in sorted(groups)]


def _measure_batch(photo: Photo, mask_bounds_width: bool, centrelines: list[Centreline]) -> list[WidthSeries]:
    polylines = [resample_polyline(centreline.vertices, POINT_SPACING_PX) for centreline in centrelines]
    estimates: dict[int, Floats] = {}
    for pitch_px in PITCHES_PX:
        is_searched = pitch_px == 1 or (not mask_bounds_width and pitch_px <= MAX_SEARCH_PITCH_PX)
        stations = {
            index: _select_stations(photo, vertices, pitch_px)
            for index, vertices in enumerate(polylines)
            if is_searched or vertices[:, 2].max() > MIN_MASK_RADIUS_SAMPLES * pitch_px
        }
        stations = {index: selected for index, selected in stations.items() if len(selected.positions)}
        if not stations:
            break
        points_xy, normals_xy, _ = map(np.concatenate, zip(*stations.values(), strict=True))
        luminance, clipped = sample_profiles(photo, points_xy, normals_xy, pitch_px, INPUT_RADIUS)
        stop = 0
        for index, (*_, positions) in stations.items():
            start, stop = stop, stop + len(positions)
            table = _estimate_stations(luminance[start:stop], clipped[start:stop], pitch_px)
            table = interpolate_columns(table, positions, np.linspace(0, 1, len(polylines[index])))
            weights = np.interp(
                table[:, :2].mean(axis=1, keepdims=True) / pitch_px, BLEND_RANGE_SAMPLES, (0, 1)
            )
            estimates[index] = weights * table + (1 - weights) * estimates.get(index, table)
    return [
        _summarize_estimates(vertices[:, :2], estimates[index]) for index, vertices in enumerate(polylines)
    ]


def _select_stations(photo: Photo, vertices: Floats, pitch_px: int) -> _Stations:
    """Select every `pitch_px`-th vertex, except at junctions, bridged gaps and the photo's border."""
    points_xy = vertices[:, :2]
    normals_xy = compute_normals(points_xy, 2 * pitch_px)
    margins_xy = BORDER_MARGIN_SAMPLES * pitch_px * np.abs(normals_xy)
    is_inside = (points_xy >= margins_xy) & (points_xy <= (photo.width - 1, photo.height - 1) - margins_xy)
    is_valid = is_inside.all(axis=1) & (vertices[:, 3] > 0.99)
    indices = np.flatnonzero(is_valid | (pitch_px == 1 and not is_valid.any()))[pitch_px // 2 :: pitch_px]
    return _Stations(points_xy[indices], normals_xy[indices], indices / (len(vertices) - 1))


def _estimate_stations(luminance: Luminance, clipped: Booleans, pitch_px: int) -> Floats:
    """Return a row per station: three width quantiles in px, then the fields of `_Appearance`."""
    prediction = predict_widths(luminance)
    widths = prediction.quantiles[:, 1]
    processed_weight = float(np.interp(prediction.processed_probability.mean(), PROCESSED_RANGE, (0, 1)))
    edge_weights = np.interp(widths * pitch_px, EDGE_REFINEMENT_RANGE_PX, (1 - processed_weight, 1))
    gains = np.ones_like(widths)
    if edge_weights.any():
        gains += edge_weights * (compute_edge_gains(luminance, prediction.quantiles, prediction.blur) - 1)
    mean_profile = luminance.mean(axis=0)
    darkest = mean_profile[INPUT_RADIUS - CORE_RADIUS : INPUT_RADIUS + CORE_RADIUS + 1].min()
    return np.column_stack(
        [
            prediction.quantiles * gains[:, None] * pitch_px,
            prediction.blur * pitch_px,
            prediction.pale_probability,
            np.full(len(luminance), processed_weight),
            np.full(len(luminance), 1 - darkest / (mean_profile.max() + 1e-6)),
            clipped.mean(axis=1),
        ]
    )


def _summarize_estimates(points_xy: Floats, estimates: Floats) -> WidthSeries:
    """Reduce the rows of `_estimate_stations` to calibrated, sustained widths and a flag."""
    appearance = _Appearance(*estimates[:, 3:].mean(axis=0))
    quantiles = estimates[:, :3].copy()
    quantiles[:, 1] = limit_uncertain_widths(quantiles)
    quantiles = compute_gauged_widths(quantiles)
    flag = _select_flag(quantiles, appearance)
    is_clear = flag in (None, Flag.UNRESOLVED)
    low, widths, high = calibrate_quantiles(quantiles, appearance.processed_weight, is_clear=is_clear).T
    high = np.maximum(high, _compute_dusty_widths(widths, appearance))
    if flag is Flag.FILLED:  # The crack under a filling may be any narrower.
        low = np.zeros_like(low)
    elif flag is Flag.CLIPPED:
        high = np.minimum(CLIPPED_WIDTH_FACTOR * high, high + 2 * MAX_BLUR_PX)
    return WidthSeries(points_xy, widths, np.column_stack([low, high]), frozenset([flag] if flag else []))


def _compute_dusty_widths(widths_px: Floats, appearance: _Appearance) -> Floats:
    """Return the widths of a crack with a dusty floor that the blur makes indistinguishable from this one."""
    factor = np.interp(appearance.contrast, DUSTY_CONTRAST_RANGE, (DUSTY_WIDTH_FACTOR, 1))
    return np.asarray(np.minimum(factor * widths_px, RESOLVED_SIGMAS * np.hypot(appearance.blur_px, 0.5)))


def _select_flag(quantiles_px: Floats, appearance: _Appearance) -> Flag | None:
    """Return the most fundamental reason for which a crack's widths are unreliable, if any."""
    low_px, width_px, high_px = quantiles_px.max(axis=0)
    if appearance.pale_probability > 0.5:
        return Flag.FILLED
    if appearance.clipped_fraction > MAX_CLIPPED_FRACTION:
        return Flag.CLIPPED
    if appearance.contrast < MIN_CONTRAST:
        return Flag.FAINT
    if appearance.blur_px > max(MAX_BLUR_PX, width_px / 2):
        return Flag.TOO_BLURRED
    if high_px > 2 * width_px + UNCLEAR_MARGIN_PX or width_px > 2 * low_px + UNCLEAR_MARGIN_PX:
        return Flag.UNCLEAR_EDGES
    if appearance.blur_px > max(SOFT_BLUR_PX, width_px / RESOLVED_SIGMAS):
        return Flag.UNCLEAR_EDGES
    if _compute_dusty_widths(width_px, appearance) > width_px + UNRESOLVED_MARGIN_PX:
        return Flag.UNRESOLVED
    return None
