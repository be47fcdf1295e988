"""Aligned images of both visits: whole faces, and close-ups of changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crackline.comparison.crack_evidence import ExaminedCrack, Visit
from crackline.comparison.matching import PhotoMatch
from crackline.comparison.patches import read_source_window, resample_image
from crackline.comparison.result import CLOSE_UP_SIZE, CloseUp
from crackline.geometry.polylines import Booleans, Floats
from crackline.mapping import Face, render_face
from crackline.photo.jpeg import encode_jpeg
from crackline.registration.homography import make_translation, transform_points
from crackline.registration.placement import Placement

_PHOTO_FACE_PX, _MOSAIC_FACE_PX = 1280, 2400
_ZOOM_RANGE = (0.5, 3.0)
"""Comparison px per close-up px. Any coarser, and a hairline is lost."""


def render_face_pair(
    earlier: Visit, later: Visit, face: Face, matches: Sequence[PhotoMatch]
) -> tuple[bytes, bytes]:
    """Return JPEG files of the earlier and the later visit, both in the frame of the later `face`."""
    views = {}
    for match in sorted(matches, key=lambda match: len(match.registration.source_xy)):
        view = earlier.views[match.other]
        to_face = later.views[match.own].homography @ np.linalg.inv(match.registration.homography)
        views[view.photo] = replace(view, placement=Placement(view.size, to_face))
    longest_px = _PHOTO_FACE_PX if len(face.views) == 1 else _MOSAIC_FACE_PX
    before = render_face(earlier.survey, replace(face, views=tuple(views.values())), longest_px)
    return encode_jpeg(before), encode_jpeg(render_face(later.survey, face, longest_px))


def render_close_up(
    own: Visit, other: Visit, examined: ExaminedCrack, is_changed: Booleans, key: str, *, show_width: bool
) -> tuple[CloseUp, bytes, bytes]:
    """Return the close-up of a change, with JPEG files of the own and of the other visit."""
    crack, changed = examined.crack, np.flatnonzero(is_changed & examined.is_covered)
    centre = changed[len(changed) // 2]
    evidence = examined.evidence[centre]
    match = examined.matches[evidence["other_index"]]
    placement = own.views[match.own].placement
    points_xy = placement.to_photo(crack.points_xy)
    pitch_px = evidence["pitch_px"] / placement.magnification
    extent = (np.abs(points_xy[changed] - points_xy[centre]) * 2.4 / CLOSE_UP_SIZE).max()
    step_px = pitch_px * np.clip(0 if show_width else extent / pitch_px, *_ZOOM_RANGE)
    origin_xy = points_xy[centre] - step_px * np.array(CLOSE_UP_SIZE) / 2
    to_own = make_translation(*origin_xy) @ np.diag([step_px, step_px, 1])
    homography = match.registration.homography
    shift_xy = evidence["other_xy"] - transform_points(homography, points_xy[[centre]])[0]
    images = (
        encode_jpeg(resample_image(*read_source_window(photo, to_photo, CLOSE_UP_SIZE), CLOSE_UP_SIZE))
        for photo, to_photo in (
            (own.open_photo(match.own), to_own),
            (other.open_photo(match.other), make_translation(*shift_xy) @ homography @ to_own),
        )
    )
    lines_xy = split_polyline((points_xy - origin_xy) / step_px, changed)
    return CloseUp(key, lines_xy, float(step_px * placement.magnification)), next(images), next(images)


def split_polyline(points_xy: Floats, indices: np.ndarray) -> tuple[Floats, ...]:
    """Return the runs of consecutive `indices` as polylines."""
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    return tuple(points_xy[run] for run in runs if len(run) > 1)
