"""Selection of the photo pairs that are worth registering, in time nearly linear in the photo count.

A global descriptor cannot tell one area of concrete from another, so keypoints vote through an index.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.registration.features import decode_descriptors
from crackline.registration.matching import compute_consistency


class SearchEffort(NamedTuple):
    """The prefix of each photo's keypoints that is used, and the settings of each keypoint's query."""

    keypoint_count: int
    leaf_checks: int
    neighbour_count: int
    min_votes: int


# Chosen by true pairs found per millisecond among 76 real photos.
QUICK = SearchEffort(600, 16, 3, 5)
THOROUGH = SearchEffort(1000, 32, 2, 4)
"""Three times the cost. It also finds a close-up within an overview."""

MAX_CANDIDATES = 4
_EXHAUSTIVE_COUNT = 3
_INDEX_PHOTO_COUNT = 600
"""Limits an index to about 400 MB."""
_MAX_VOTES = 60
_VOTES_PER_CHANCE_AGREEMENT = 30
_FLANN_KD_TREE = 1


def find_candidate_pairs(
    sources: Sequence[NDArray[Any]], targets: Sequence[NDArray[Any]], effort: SearchEffort = THOROUGH
) -> list[tuple[int, int]]:
    """Return (source index, target index) of the photos that may overlap, given their `Features.keypoints`.

    A keypoint array that is in both sequences is not paired with itself.
    """
    if len(targets) <= _EXHAUSTIVE_COUNT:
        return [(i, j) for i, a in enumerate(sources) for j, b in enumerate(targets) if a is not b]
    block_count = math.ceil(len(targets) / _INDEX_PHOTO_COUNT)
    blocks = [block.tolist() for block in np.array_split(np.arange(len(targets)), block_count)]
    return [
        (source_index, block[target_index])
        for block in blocks
        for source_index, target_index in _search_index(sources, [targets[j] for j in block], effort)
    ]


def _search_index(
    sources: Sequence[NDArray[Any]], targets: Sequence[NDArray[Any]], effort: SearchEffort
) -> list[tuple[int, int]]:
    indexed = [keypoints[: effort.keypoint_count] for keypoints in targets]
    owners = np.repeat(np.arange(len(targets)), [len(keypoints) for keypoints in indexed])
    if len(owners) <= effort.neighbour_count:
        return []
    database = np.concatenate(indexed)
    cv2.setRNGSeed(0)  # the tree is randomised
    index = cv2.flann.Index(decode_descriptors(database), {"algorithm": _FLANN_KD_TREE, "trees": 1})
    pairs = []
    for source_index, keypoints in enumerate(sources):
        if not len(queries := keypoints[: effort.keypoint_count]):
            continue
        found, _ = index.knnSearch(
            decode_descriptors(queries), effort.neighbour_count, params={"checks": effort.leaf_checks}
        )
        neighbours = np.asarray(found, np.int64).T  # first neighbours precede second ones
        counts, scores = np.bincount(owners[neighbours].ravel()), {}
        for target_index in np.argsort(-counts, kind="stable")[: 3 * MAX_CANDIDATES].tolist():
            if targets[target_index] is keypoints or counts[target_index] < effort.min_votes:
                continue
            ranks, rows = np.argwhere(owners[neighbours] == target_index)[:_MAX_VOTES].T
            consistency = compute_consistency(queries[rows], database[neighbours[ranks, rows]])
            scores[target_index] = (
                int(consistency.sum(axis=1).max()) - len(rows) // _VOTES_PER_CHANCE_AGREEMENT
            )
        best = sorted(scores, key=lambda j: -scores[j])[:MAX_CANDIDATES]
        pairs += [(source_index, j) for j in best if scores[j] >= effort.min_votes]
    return pairs
