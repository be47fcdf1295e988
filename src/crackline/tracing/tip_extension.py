"""Extension of accepted cracks through sections that are too faint to be accepted on their own."""

from dataclasses import replace
from itertools import batched, product

import numpy as np

from crackline.geometry.polylines import (
    Floats,
    compute_normals,
    compute_norms,
    resample_polyline,
    smooth_polyline,
)
from crackline.geometry.rle import (
    clip_keys,
    keys_to_runs,
    points_to_keys,
    rasterize_polyline,
    runs_to_keys,
)
from crackline.photo import Photo
from crackline.tracing.centrelines import Centreline
from crackline.tracing.gap_bridging import is_surface
from crackline.tracing.ridge_search import ADVANCE_STEPS, HEADING_STEPS, STEP_PX, RidgePath, advance_paths
from crackline.tracing.sparse_probability import SparseProbability

# Scores are those of `RidgePath`. The limits were tuned on the field benchmark.
MIN_SCORE = 50.0
"""For an extension that does not reach another centreline."""
MAX_SCORE_DROP = 200.0
"""A search stops this far below its best score: after 80 blank pixels, or 300 at half `threshold`."""
MAX_SIDE_DROP, MAX_TIP_DROP, TIP_RADIUS_PX = 30.0, 100.0, 12
"""A path that meets the side or tip of another centreline is taken whole within this of its best score."""
MAX_PATH_PX = 4096
BATCH_PATH_COUNT = 256
MAX_RADIUS_PX, HAIRLINE_RADIUS_PX = 12, 1.5
CELL_PX = 4


class _Occupancy:
    """The index of the centreline that covers each grid cell."""

    def __init__(self) -> None:
        self._owners: dict[int, int] = {}

    def add_polyline(self, vertices: Floats, owner: int) -> None:
        normals = compute_normals(vertices[:, :2])[::STEP_PX]
        points_xy, reaches_px = vertices[::STEP_PX, :2], vertices[::STEP_PX, 2:3] + 1
        fractions = np.linspace(-1, 1, 2 * int(reaches_px.max() / CELL_PX) + 3)[:, None, None]
        keys = points_to_keys((points_xy + fractions * reaches_px * normals) / CELL_PX)
        self._owners.update(dict.fromkeys(keys.ravel().tolist(), owner))

    def find_collision(self, points_xy: Floats, owner: int, first_index: int = 0) -> tuple[int, int] | None:
        """Return the index of the first point on a centreline, and that centreline's index.

        `first_index` is the position of `points_xy` in a path that starts on the centreline `owner`.
        """
        for index, key in enumerate(points_to_keys(points_xy / CELL_PX).tolist(), first_index):
            other = self._owners.get(key)
            if other is not None and (other != owner or index >= ADVANCE_STEPS):
                return index, other
        return None


def extend_tips(
    centrelines: list[Centreline], probability: SparseProbability, threshold: float, photo: Photo
) -> list[Centreline]:
    """Extend each free end as far as the probability supports it, or until it meets another centreline."""
    occupancy, centrelines = _Occupancy(), list(centrelines)
    for index, centreline in enumerate(centrelines):
        occupancy.add_polyline(centreline.vertices, index)
    tips = [
        (i, side) for i, side in product(range(len(centrelines)), (0, 1)) if centrelines[i].free_ends[side]
    ]
    for batch in batched(tips, BATCH_PATH_COUNT):  # noqa: B911
        paths = [_start_path(centrelines[index], side) for index, side in batch]
        active = [(index, path) for (index, _), path in zip(batch, paths, strict=True)]
        while active:
            advance_paths([path for _, path in active], probability, threshold)
            active = [(index, path) for index, path in active if _should_continue(path, index, occupancy)]
        for (index, side), path in zip(batch, paths, strict=True):
            points_xy, other = _select_extension(path, index, centrelines, occupancy, photo)
            if len(points_xy) > 2:
                vertices = _measure_vertices(points_xy, probability, threshold)
                levels = probability.sample_levels(vertices[:, :2])
                centrelines[index] = _append_vertices(centrelines[index], side, vertices, levels / 255, photo)
                occupancy.add_polyline(vertices, index)
            if other is not None:
                for owner in (index, other):
                    junctions = centrelines[owner].junctions | {int(points_to_keys(points_xy[-1]))}
                    centrelines[owner] = replace(centrelines[owner], junctions=junctions)
    return centrelines


def _start_path(centreline: Centreline, side: int) -> RidgePath:
    history_xy = centreline.points_xy[:: -STEP_PX if side else STEP_PX][:HEADING_STEPS][::-1]
    return RidgePath(history_xy, np.zeros(1), len(history_xy) - 1)


def _should_continue(path: RidgePath, owner: int, occupancy: _Occupancy) -> bool:
    step_count = len(path.scores)
    return (
        step_count * STEP_PX < MAX_PATH_PX
        and path.scores[-1] > path.scores.max() - MAX_SCORE_DROP
        and not occupancy.find_collision(path.points_xy[-ADVANCE_STEPS:], owner, step_count - ADVANCE_STEPS)
    )


def _select_extension(
    path: RidgePath, owner: int, centrelines: list[Centreline], occupancy: _Occupancy, photo: Photo
) -> tuple[Floats, int | None]:
    """Return the supported part of `path` from the tip, and the centreline on which it ends, if any."""
    points_xy = path.points_xy[path.start_index :]
    last_index, other = occupancy.find_collision(points_xy, owner) or (len(points_xy) - 1, None)
    scores = path.scores[: last_index + 1]
    drops = np.maximum.accumulate(scores) - scores
    is_inside = ((points_xy >= -0.5) & (points_xy <= (photo.width - 0.5, photo.height - 0.5))).all(axis=1)
    is_reachable = np.logical_and.accumulate((drops <= MAX_SCORE_DROP) & is_inside[: len(scores)])
    max_drop = -1.0
    if other is not None and other != owner and is_reachable[-1]:
        tip_distances_px = compute_norms(centrelines[other].points_xy[[0, -1]] - points_xy[last_index])
        max_drop = MAX_TIP_DROP if tip_distances_px.min() < TIP_RADIUS_PX else MAX_SIDE_DROP
    if drops[-1] > max_drop:
        scores = np.where(is_reachable, scores, 0)
        last_index, other = int(scores.argmax()) if scores.max() >= MIN_SCORE else 0, None
    for index in range(ADVANCE_STEPS // 4, last_index, ADVANCE_STEPS // 4):
        if drops[index] and not is_surface(photo, points_xy[index]):
            return points_xy[: scores[:index].argmax() + 1], None
    return points_xy[: last_index + 1], other


def _measure_vertices(points_xy: Floats, probability: SparseProbability, threshold: float) -> Floats:
    """Return `Centreline.vertices` for a path, centred in the pixels that reach `threshold`."""
    points_xy = smooth_polyline(resample_polyline(points_xy, 1.0), STEP_PX)
    normals = compute_normals(points_xy, 5)
    offsets_px = np.outer((-1, 1), np.arange(MAX_RADIUS_PX + 1))[..., None, None]
    is_crack = probability.sample_levels(points_xy + offsets_px * normals) >= 255 * threshold
    left_px, right_px = np.logical_and.accumulate(is_crack, axis=1).sum(axis=1)
    is_valid = (left_px > 0) & (np.maximum(left_px, right_px) <= MAX_RADIUS_PX)
    shifts_px = (right_px - left_px) / 2 * is_valid * np.minimum(np.arange(len(points_xy)) / 8, 1)
    radii_px = np.maximum((left_px + right_px - 1) / 2, HAIRLINE_RADIUS_PX)
    centred_xy = smooth_polyline(points_xy + shifts_px[:, None] * normals, 2 * STEP_PX)
    return resample_polyline(np.column_stack([centred_xy, radii_px, is_valid]), 1.0)


def _append_vertices(
    centreline: Centreline, side: int, vertices: Floats, probabilities: Floats, photo: Photo
) -> Centreline:
    keys = rasterize_polyline(vertices[:, :2], 2 * float(np.median(vertices[:, 2])))
    order = slice(None, None, 1 if side else -1)
    return replace(
        centreline,
        vertices=np.concatenate([centreline.vertices[order], vertices[1:]])[order],
        runs=keys_to_runs(
            np.concatenate([runs_to_keys(centreline.runs), clip_keys(keys, photo.width, photo.height)])
        ),
        probabilities=np.concatenate([centreline.probabilities, probabilities]),
    )
