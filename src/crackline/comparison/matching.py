"""Which photos and faces of two visits show the same surface, judged by their pixels alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from crackline.comparison.patches import extract_texture, resample_image
from crackline.executors import WorkerPool
from crackline.geometry.connected_components import label_graph_components
from crackline.mapping import FaceLayout
from crackline.mapping.linking import load_encoded_features
from crackline.registration import (
    Features,
    PairRegistration,
    find_candidate_pairs,
    register_pair,
    transform_points,
)
from crackline.registration.tasks import decode_features, decode_keypoints
from crackline.survey import Survey


@dataclass(frozen=True, eq=False)
class PhotoMatch:
    """Two photos of one surface, by name.

    `registration` maps `own` to `other`. `similarity` is the correlation of their textures, which is near 1
    under the same light.
    """

    own: str
    other: str
    registration: PairRegistration
    similarity: float

    def invert(self) -> PhotoMatch:
        return PhotoMatch(self.other, self.own, self.registration.invert(), self.similarity)


@dataclass(frozen=True, eq=False)
class FaceGroup:
    """Faces of both visits that are connected by `matches`, whose own photos are the later ones."""

    earlier: list[FaceLayout] = field(default_factory=list)
    later: list[FaceLayout] = field(default_factory=list)
    matches: list[PhotoMatch] = field(default_factory=list)


def match_photos(
    earlier: Survey, later: Survey, earlier_names: Sequence[str], later_names: Sequence[str], pool: WorkerPool
) -> list[PhotoMatch]:
    """Register the named photos of `later` with those of `earlier`, in time nearly linear in their count."""
    earlier_features, later_features = (
        list(pool.map(partial(load_encoded_features, survey), names))
        for survey, names in ((earlier, earlier_names), (later, later_names))
    )
    candidates = find_candidate_pairs(
        list(map(decode_keypoints, later_features)), list(map(decode_keypoints, earlier_features))
    )
    names = ((later_names[own], earlier_names[other]) for own, other in candidates)
    features = ((later_features[own], earlier_features[other]) for own, other in candidates)
    return list(filter(None, pool.map(_register_photos, names, features)))


def group_faces(
    earlier: Sequence[FaceLayout], later: Sequence[FaceLayout], matches: Sequence[PhotoMatch]
) -> list[FaceGroup]:
    """Return the connected groups of faces. A face without a partner is a group of its own."""
    earlier_indices = {name: index for index, face in enumerate(earlier) for name in face.photos}
    later_indices = {name: index for index, face in enumerate(later, len(earlier)) for name in face.photos}
    edges = np.array(
        [(later_indices[match.own], earlier_indices[match.other]) for match in matches], np.int64
    )
    labels = label_graph_components(len(earlier) + len(later), *edges.reshape(-1, 2).T).tolist()
    groups = {label: FaceGroup() for label in labels}
    for index, face in enumerate([*earlier, *later]):
        (groups[labels[index]].earlier if index < len(earlier) else groups[labels[index]].later).append(face)
    for match in matches:
        groups[labels[later_indices[match.own]]].matches.append(match)
    return list(groups.values())


def _register_photos(names: tuple[str, str], features: tuple[bytes, bytes]) -> PhotoMatch | None:
    own, other = map(decode_features, features)
    if not isinstance(registration := register_pair(own, other), PairRegistration):
        return None
    return PhotoMatch(*names, registration, _measure_similarity(own, other, registration))


def _measure_similarity(own: Features, other: Features, registration: PairRegistration) -> float:
    """Return the correlation of the half-size working images, over the hull of the tie points."""
    image = cv2.pyrDown(own.image.astype(np.float32))
    to_image = np.diag([0.5, 0.5, 1]) @ own.to_working
    to_other = other.to_working @ registration.homography @ np.linalg.inv(to_image)
    warped = resample_image(other.image.astype(np.float32), to_other, (image.shape[1], image.shape[0]))
    hull = cv2.convexHull(transform_points(to_image, registration.source_xy).astype(np.int32))
    is_inside = cv2.fillConvexPoly(np.zeros(image.shape, np.uint8), hull, (1,)) > 0
    first, second = (extract_texture(grey + 1)[is_inside] for grey in (image, warped))
    return max(float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6)), 0.0)
