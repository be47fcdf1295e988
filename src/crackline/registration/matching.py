"""Transform hypotheses from descriptor matches. They are unverified: `pairs` tests each on the pixels."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.geometry.polylines import Floats
from crackline.registration.features import decode_descriptors

MIN_MATCHES = 4
_MAX_HYPOTHESES = 3
_MAX_MATCHES = 250
_QUICK_KEYPOINTS, _QUICK_MIN_MATCHES = 500, 12
_MAX_DISTANCE_RATIO = 0.9
"""Of squared descriptor distances, nearest to second nearest."""
_MAX_LOG_DEVIATION = 0.45
"""Tolerance of a match's rotation (radians) and log scale; a 35 degree change of view stays within it."""
_INLIER_PX = 4.0
_MIN_HOMOGRAPHY_MATCHES = 20


def propose_homographies(source: NDArray[Any], target: NDArray[Any]) -> Iterator[Floats]:
    """Yield hypotheses between two keypoint arrays in working px, best supported first.

    There can be several, because an object such as a scale card may move differently from the surface.
    """
    # A clear overlap shows in a third of the keypoints, at a ninth of the cost.
    yield from _fit_hypotheses(source[:_QUICK_KEYPOINTS], target[:_QUICK_KEYPOINTS], 1, _QUICK_MIN_MATCHES)
    yield from _fit_hypotheses(source, target, _MAX_HYPOTHESES, MIN_MATCHES)


def _fit_hypotheses(
    source: NDArray[Any], target: NDArray[Any], max_count: int, min_matches: int
) -> Iterator[Floats]:
    source, target = _match_keypoints(source, target)
    consistent = compute_consistency(source, target)
    for _ in range(max_count):
        if not len(consistent):
            return
        support = consistent[consistent.sum(axis=1).argmax()].copy()
        if support.sum() < min_matches:
            return
        if (homography := _fit_transform(source["xy"][support], target["xy"][support])) is not None:
            yield homography
        consistent[support] = consistent[:, support] = False


def compute_consistency(source: NDArray[Any], target: NDArray[Any]) -> NDArray[np.bool_]:
    """Return (N, N): whether two of N matched keypoints imply approximately the same similarity transform."""
    similarities = target["scale"] / source["scale"] * np.exp(1j * (target["angle"] - source["angle"]))
    source_z, target_z = (keypoints["xy"] @ np.array([1, 1j], np.complex64) for keypoints in (source, target))
    predicted = (source_z - source_z[:, None]) * similarities[:, None]
    observed = target_z - target_z[:, None]
    # The strict inequality also rejects one blob that was matched at several pyramid levels.
    agrees = np.abs(predicted - observed) + _INLIER_PX < _MAX_LOG_DEVIATION * np.abs(observed)
    return np.asarray(agrees & agrees.T | np.eye(len(source), dtype=bool))


def _match_keypoints(source: NDArray[Any], target: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the most distinctive nearest-neighbour matches, at most one per target keypoint."""
    if min(len(source), len(target)) < MIN_MATCHES:
        return source[:0], target[:0]
    similarity = decode_descriptors(source) @ decode_descriptors(target).T
    rows, nearest = np.arange(len(source)), similarity.argmax(axis=1)
    best = similarity[rows, nearest]
    similarity[rows, nearest] = -1
    ratios = (1.01 - best) / np.maximum(1.01 - similarity.max(axis=1), 1e-3)
    order = np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios < _MAX_DISTANCE_RATIO)]
    order = order[np.sort(np.unique(nearest[order], return_index=True)[1])][:_MAX_MATCHES]
    return source[order], target[nearest[order]]


def _fit_transform(source_xy: NDArray[Any], target_xy: NDArray[Any]) -> Floats | None:
    """Fit the most general model that the match count supports."""
    if len(source_xy) >= _MIN_HOMOGRAPHY_MATCHES:
        homography, inliers = cv2.findHomography(source_xy, target_xy, cv2.USAC_MAGSAC, _INLIER_PX)
        if homography is not None and inliers.sum() >= _MIN_HOMOGRAPHY_MATCHES:
            return np.asarray(homography, np.float64)
    for estimate, min_inliers in ((cv2.estimateAffine2D, 6), (cv2.estimateAffinePartial2D, MIN_MATCHES)):
        affine, inliers = estimate(source_xy, target_xy, ransacReprojThreshold=_INLIER_PX, maxIters=300)
        if affine is not None and inliers.sum() >= min_inliers:
            return np.vstack([affine, [0.0, 0.0, 1.0]])
    return None
