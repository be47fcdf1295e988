"""Removal of skeleton paths that are too small to be cracks of their own."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crackline.geometry.polylines import Booleans, Floats, Integers
from crackline.geometry.rle import keys_to_points
from crackline.tracing.skeleton import extract_paths

MIN_SPUR_LENGTH_PX = 6.0
"""A branch must extend this far, plus one mask radius, beyond the mask boundary; else it is an artefact."""

MINOR_BRANCH_RADII = 8
MINOR_LOOP_RATIO = 2.5
"""A branch is minor below `min_branch_px` plus this many mask radii; a loop, below this multiple of that."""

TRUNK_RATIO = 3
"""Two paths that are this much wider than the others at their junction are one crack, however short."""

Paths = list[list[int]]


class Skeleton(NamedTuple):
    """Skeleton pixels as indices into a mask's keys. `paths` holds indices into these pixels."""

    pixels: Integers
    radii: Floats
    paths: Paths
    degrees: Integers


def prune_skeleton(
    keys: Integers, pixels: Integers, radii: Floats, image_size: tuple[int, int], min_branch_px: float = 0.0
) -> tuple[Skeleton, list[Integers]]:
    """Remove spurs; with `min_branch_px`, also minor branches and the thinner side of minor loops.

    Returns the remaining skeleton, and the pixels of each minor branch or loop side.
    """
    skeleton, minor_paths = Skeleton(pixels, radii, *extract_paths(keys[pixels])), []
    for _ in range(2):  # Spurs can branch, but a third iteration would shorten real branches.
        spurs = [
            branch[1:]
            for branch in _iterate_leaves(skeleton)
            if len(branch) - 1 < 2 * skeleton.radii[branch[0]] + MIN_SPUR_LENGTH_PX
        ]
        skeleton = _remove_paths(keys, skeleton, spurs)
    for _ in range(3 if min_branch_px else 0):
        points_xy = keys_to_points(keys[skeleton.pixels])
        is_at_border = np.minimum(points_xy, image_size - points_xy).min(axis=1) <= 2 * skeleton.radii + 2
        paths = _find_minor_branches(skeleton, is_at_border, min_branch_px)
        paths += _find_minor_loops(skeleton, min_branch_px)
        if not paths:
            break
        minor_paths += [skeleton.pixels[path] for path in paths]
        skeleton = _remove_paths(keys, skeleton, paths)
    return skeleton, minor_paths


def _remove_paths(keys: Integers, skeleton: Skeleton, paths: Paths) -> Skeleton:
    if not paths:
        return skeleton
    removed = np.concatenate(paths)
    pixels = np.delete(skeleton.pixels, removed)
    return Skeleton(pixels, np.delete(skeleton.radii, removed), *extract_paths(keys[pixels]))


def _iterate_leaves(skeleton: Skeleton) -> Iterator[list[int]]:
    """Yield the paths from a junction to a free end, junction first."""
    for path in skeleton.paths:
        branch = path if skeleton.degrees[path[0]] > 2 else path[::-1]
        if skeleton.degrees[branch[0]] > 2 and skeleton.degrees[branch[-1]] == 1:
            yield branch


def _find_minor_branches(skeleton: Skeleton, is_at_border: Booleans, min_branch_px: float) -> Paths:
    """A branch that leaves the image may be long, and is kept. So are a trunk and a fork's longer tip."""
    branches_by_root, paths_by_node = defaultdict(list), defaultdict(list)
    for path in skeleton.paths:
        paths_by_node[path[0]].append(path)
        paths_by_node[path[-1]].append(path)

    def is_trunk(root: int, branch: list[int]) -> bool:
        *_, third, second, _ = sorted(np.median(skeleton.radii[path]) for path in paths_by_node[root])
        return bool(min(second, np.median(skeleton.radii[[root, *branch]])) >= TRUNK_RATIO * third)

    for root, *branch in _iterate_leaves(skeleton):
        if (
            len(branch) < min_branch_px + MINOR_BRANCH_RADII * skeleton.radii[root]
            and not is_at_border[branch[-1]]
            and not is_trunk(root, branch)
        ):
            branches_by_root[root].append(branch)
    return [
        branch
        for root, branches in branches_by_root.items()
        for branch in sorted(branches, key=len)[: skeleton.degrees[root] - 2]
    ]


def _find_minor_loops(skeleton: Skeleton, min_branch_px: float) -> Paths:
    """Where a crack passes both sides of a chip, return the thinner side."""
    _, radii, paths, degrees = skeleton
    sides_by_ends = defaultdict(list)
    for path in paths:
        max_length_px = MINOR_LOOP_RATIO * (
            min_branch_px + MINOR_BRANCH_RADII * radii[[path[0], path[-1]]].mean()
        )
        if min(degrees[path[0]], degrees[path[-1]]) > 2 and 2 < len(path) < max_length_px:
            sides_by_ends[frozenset((path[0], path[-1]))].append(path[1:-1])
    return [
        side
        for sides in sides_by_ends.values()
        for side in sorted(sides, key=lambda side: radii[side].mean())[:-1]
    ]
