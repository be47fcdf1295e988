"""From crack probability to filtered centrelines."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, product

import cv2
import numpy as np

from crackline.geometry.connected_components import find_pinholes, label_connected_components
from crackline.geometry.polylines import Floats, Integers
from crackline.geometry.rle import keys_to_points, mask_to_keys
from crackline.photo import Photo, Window
from crackline.photo.pixels import map_with_prefetch
from crackline.tracing.centrelines import Centreline, extract_centrelines
from crackline.tracing.filtering import FilterConfig
from crackline.tracing.gap_bridging import bridge_gaps
from crackline.tracing.sparse_probability import (
    Probability,
    ProbabilityBlocks,
    SparseProbability,
    extract_blocks,
)
from crackline.tracing.tip_extension import extend_tips

SparseMask = tuple[Integers, Probability]
"""Sorted keys of the crack pixels, and their probabilities in [0, 255]."""

MIN_RIDGE_RATIO, RIDGE_DISTANCE_PX = 0.6, 3
"""Minimum probability of a crack pixel, relative to the pixels at this distance."""

MIN_COMPONENT_PIXELS = 3
"""Smaller components are noise. Inside a pinhole, one would prevent it from being filled."""

BATCH_PIXELS = 500_000
"""Approximate pixel count per skeletonization batch, which bounds the memory on a large raster."""


def trace_centrelines(
    photo: Photo,
    probability: Callable[[Window], Probability],
    filter_config: FilterConfig,
    *,
    occluded_polygons: Sequence[Floats] = (),
) -> tuple[list[Centreline], list[int]]:
    """Return the centrelines of a photo, longest first, and the network number of each.

    Args:
        photo: The pixels that gap bridging and filtering read.
        probability: Returns values in [0, 255] for a window. It is called once per window of the photo,
            possibly from two threads.
        filter_config: Thresholds for pixels and centrelines.
        occluded_polygons: Corners of convex regions to exclude, such as the scale card.
    """
    filter_config = filter_config.adjust_for_image_size(photo.width * photo.height)
    windows, image_size = photo.list_windows(), (photo.width, photo.height)
    blocks: list[ProbabilityBlocks] = []

    def read_window(window: Window) -> SparseMask:
        values = _clear_polygons(probability(window), window, occluded_polygons)
        if filter_config.min_confidence:
            blocks.append(extract_blocks(values, window, filter_config.threshold_uint8 // 2))
        return _threshold_window(values, filter_config, window)

    with map_with_prefetch(read_window, windows) as window_masks:
        centrelines = [
            centreline
            for keys, probabilities in _iterate_complete_components(
                zip(windows, window_masks, strict=True), photo
            )
            for centreline in _trace_components(keys, probabilities, filter_config, image_size)
        ]
    centrelines.sort(key=lambda centreline: centreline.runs[0].tolist())  # independent of batching
    centrelines = bridge_gaps(centrelines, photo)
    if filter_config.min_confidence:
        centrelines = filter_config.filter_by_confidence(centrelines, photo)
        centrelines = [centreline for centreline, _ in filter_config.filter_by_length(centrelines)]
        centrelines = extend_tips(centrelines, SparseProbability(blocks), filter_config.threshold, photo)
        centrelines = bridge_gaps(centrelines, photo)
    accepted = filter_config.filter_by_length(centrelines)
    accepted.sort(key=lambda pair: (-round(pair[0].length_px), pair[0].runs[0].tolist()))
    network_numbers: dict[int, int] = {}
    networks = [network_numbers.setdefault(network, len(network_numbers) + 1) for _, network in accepted]
    return [centreline for centreline, _ in accepted], networks


def _clear_polygons(values: Probability, window: Window, polygons: Sequence[Floats]) -> Probability:
    for corners_xy in polygons:
        values = values.copy()  # It may be the caller's mask.
        cv2.fillConvexPoly(values, np.rint(corners_xy - (window.x, window.y)).astype(np.int32), 0)
    return values


def _threshold_window(values: Probability, filter_config: FilterConfig, window: Window) -> SparseMask:
    keys = mask_to_keys(values >= filter_config.threshold_uint8, window.x, window.y)
    if filter_config.min_confidence:
        keys = _remove_valleys(keys, values, window)
    return keys, values[(keys >> 32) - window.y, keys.astype(np.int32) - window.x]


def _remove_valleys(keys: Integers, values: Probability, window: Window) -> Integers:
    """Remove the pixels far below a nearby ridge, so that adjacent cracks do not merge into one mask."""
    xs, ys = (keys_to_points(keys).astype(np.intp) - (window.x, window.y)).T
    offsets, flat_values = (0, -RIDGE_DISTANCE_PX, RIDGE_DISTANCE_PX), values.ravel()
    row_starts = [(ys + offset).clip(0, window.height - 1) * window.width for offset in offsets]
    columns = [(xs + offset).clip(0, window.width - 1) for offset in offsets]
    levels = np.array([flat_values.take(starts + column) for starts, column in product(row_starts, columns)])
    return np.asarray(keys[levels.max(axis=0) <= levels[0] / MIN_RIDGE_RATIO])


def _iterate_complete_components(
    window_masks: Iterable[tuple[Window, SparseMask]], photo: Photo
) -> Iterator[SparseMask]:
    """After each row of windows, yield the components that end above its lower edge, and retain the rest.

    Keys are global, so components that cross a window border need no merging.
    """
    pending: list[SparseMask] = []
    for bottom, row in groupby(window_masks, lambda pair: pair[0].y + pair[0].height):
        keys, probabilities = map(
            np.concatenate, zip(*pending, *(sparse_mask for _, sparse_mask in row), strict=True)
        )
        order = np.argsort(keys, kind="stable")
        keys, probabilities = keys[order], probabilities[order]
        if bottom < photo.height:
            labels = label_connected_components(keys)
            is_incomplete = np.isin(labels, labels[keys >> 32 == bottom - 1])
            pending = [(keys[is_incomplete], probabilities[is_incomplete])]
            keys, probabilities = keys[~is_incomplete], probabilities[~is_incomplete]
        yield keys, probabilities


def _trace_components(
    keys: Integers, probabilities: Probability, filter_config: FilterConfig, image_size: tuple[int, int]
) -> Iterator[Centreline]:
    # Skip the components without any pixel at the minimum confidence; most components are such noise.
    labels = label_connected_components(keys)
    is_candidate = np.isin(labels, labels[probabilities >= 255 * filter_config.min_neighbour_confidence])
    is_candidate &= np.bincount(labels)[labels] >= MIN_COMPONENT_PIXELS
    keys, probabilities = keys[is_candidate], probabilities[is_candidate]
    hole_keys = find_pinholes(keys)
    insert_indices = np.searchsorted(keys, hole_keys)
    keys, probabilities = (
        np.insert(keys, insert_indices, hole_keys),
        np.insert(probabilities, insert_indices, probabilities[insert_indices]),
    )
    for batch in _split_batches(keys):
        yield from extract_centrelines(
            keys[batch],
            probabilities[batch] / 255,
            image_size,
            filter_config.min_length_px,
            filter_config.min_confidence,
        )


def _split_batches(keys: Integers) -> Iterator[Integers | slice]:
    """Yield ascending indices into `keys`, in batches of complete connected components."""
    if len(keys) > BATCH_PIXELS:
        labels = label_connected_components(keys)
        batch_indices = (np.bincount(labels).cumsum() // BATCH_PIXELS)[labels]
        order = np.argsort(batch_indices, kind="stable")
        yield from np.split(order, np.flatnonzero(np.diff(batch_indices[order])) + 1)
    elif len(keys):
        yield slice(None)
