"""Joining of centrelines across gaps in the mask."""

from itertools import pairwise

import numpy as np

from crackline.geometry.polylines import Floats, compute_cross_product, compute_norms, resample_polyline
from crackline.geometry.rle import (
    clip_keys,
    concatenate_ranges,
    keys_to_runs,
    rasterize_polyline,
    runs_to_keys,
)
from crackline.photo import Photo, Window
from crackline.tracing.centrelines import Centreline, Endpoint, compute_heading, link_paths, match_endpoints

MAX_GAP_PX = 48.0
"""Maximum gap length, to which four mask radii are added."""

MAX_GAP_EXCESS_PX = 12.0
"""Maximum excess of a gap's length over the shorter centreline's, so that noise blobs are not chained."""

MAX_LATERAL_SLOPE = 0.6
"""Maximum lateral offset of the other endpoint per pixel of forward distance: about 30 degrees."""

LATERAL_TOLERANCE_PX = 3.0


def bridge_gaps(centrelines: list[Centreline], photo: Photo) -> list[Centreline]:
    """Join the centrelines whose free ends face each other across a short gap of valid pixels."""
    endpoints = [
        (index, side)
        for index, centreline in enumerate(centrelines)
        for side in (0, 1)
        if centreline.free_ends[side]
    ]
    if len(endpoints) < 2:
        return centrelines
    partners = match_endpoints(_find_bridge_candidates(centrelines, endpoints, photo))
    return [
        _join_centrelines([(centrelines[index], side) for index, side in chain], is_closed, photo)
        for chain, is_closed in link_paths(len(centrelines), partners)
    ]


def _find_bridge_candidates(
    centrelines: list[Centreline], endpoints: list[Endpoint], photo: Photo
) -> list[tuple[float, Endpoint, Endpoint]]:
    outgoing = [centrelines[index].vertices[:: -1 if side else 1] for index, side in endpoints]
    end_vertices = np.array([vertices[0] for vertices in outgoing])
    points, radii = end_vertices[:, :2], end_vertices[:, 2]
    outward = -np.array([compute_heading(vertices) for vertices in outgoing])
    max_gaps_px = np.minimum(
        MAX_GAP_PX + 4 * radii, MAX_GAP_EXCESS_PX + np.array([len(vertices) for vertices in outgoing])
    )

    order = np.argsort(points[:, 0], kind="stable")
    start_indices = np.arange(1, len(order) + 1)
    stop_indices = np.searchsorted(points[order, 0], (points[:, 0] + max_gaps_px)[order], "right")
    a, b = (
        np.repeat(order, stop_indices - start_indices),
        order[concatenate_ranges(start_indices, stop_indices)],
    )
    is_near = np.abs(points[a, 1] - points[b, 1]) <= max_gaps_px[a]
    a, b = a[is_near], b[is_near]

    gaps = points[b] - points[a]
    tolerances_px = LATERAL_TOLERANCE_PX + np.minimum(radii[a], radii[b])
    is_valid = (compute_norms(gaps) <= np.minimum(max_gaps_px[a], max_gaps_px[b])) & (
        (outward[a] * outward[b]).sum(axis=1) < -0.4
    )
    costs = compute_norms(gaps)
    for direction in (outward[a], -outward[b]):
        lateral_px = np.abs(compute_cross_product(direction, gaps))
        is_valid &= lateral_px <= tolerances_px + MAX_LATERAL_SLOPE * (direction * gaps).sum(axis=1)
        costs += lateral_px
    return [
        (cost, endpoints[i], endpoints[j])
        for cost, i, j in zip(
            costs[is_valid].tolist(), a[is_valid].tolist(), b[is_valid].tolist(), strict=True
        )
        if is_surface(photo, (points[i] + points[j]) / 2)
    ]


def is_surface(photo: Photo, point_xy: Floats) -> bool:
    x, y = np.clip(np.rint(point_xy), 0, (photo.width - 1, photo.height - 1)).astype(int).tolist()
    valid_mask = photo.read_valid_mask(Window(x, y, 1, 1))
    return valid_mask is None or bool(valid_mask.all())


def _join_centrelines(chain: list[tuple[Centreline, int]], is_closed: bool, photo: Photo) -> Centreline:
    centrelines = [centreline for centreline, _ in chain]
    if len(chain) == 1 and not is_closed:
        return centrelines[0]
    polylines = [centreline.vertices[:: -1 if side else 1] for centreline, side in chain] + [
        centrelines[0].vertices[:1]
    ] * is_closed
    vertices, keys = [polylines[0]], [runs_to_keys(centreline.runs) for centreline in centrelines]
    for previous, following in pairwise(polylines):
        bridge = resample_polyline(np.array([previous[-1], following[0]]), 1.0) * (1, 1, 1, 0)
        vertices += [bridge[1:-1], following]
        # Half the mask's thickness, because the gap is interpolated and not detected.
        keys.append(
            clip_keys(rasterize_polyline(bridge[:, :2], bridge[:, 2].min()), photo.width, photo.height)
        )
    (first, first_side), (last, last_side) = chain[0], chain[-1]
    return Centreline(
        np.concatenate(vertices),
        keys_to_runs(np.concatenate(keys)),
        np.concatenate([centreline.probabilities for centreline in centrelines]),
        frozenset().union(*(centreline.junctions for centreline in centrelines)),
        (first.free_ends[first_side] and not is_closed, last.free_ends[1 - last_side] and not is_closed),
    )
