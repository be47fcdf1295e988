"""The changes on one group of matching faces."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from crackline.comparison.classification import Change, Classification, classify_crack
from crackline.comparison.correspondence import find_correspondence, measure_zoom
from crackline.comparison.crack_evidence import ExaminedCrack, Visit, examine_cracks
from crackline.comparison.dates import get_photo_time
from crackline.comparison.images import render_close_up, render_face_pair, split_polyline
from crackline.comparison.matching import FaceGroup
from crackline.comparison.result import ComparedFace, CrackChange, get_image_path, join_face_name
from crackline.geometry.polylines import Floats, Integers, compute_length_weights
from crackline.inspection.editing import join_texts
from crackline.mapping import Face, PhysicalCrack
from crackline.survey import Survey

_MAX_SCALE_RATIO = 1.25
"""Beyond this, the errors of two scales and a slanted view do not explain their difference."""


@dataclass(frozen=True)
class GroupResult:
    """`images` holds JPEG files by their paths in the output directory."""

    changes: list[CrackChange] = field(default_factory=list)
    faces: list[ComparedFace] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class _Location:
    """The points `indices` of a crack lie at `points_xy` on `face`, which was photographed at `time`."""

    face: Face
    indices: Integers
    points_xy: Floats
    time: datetime | None


def compare_face_group(
    earlier_survey: Survey, later_survey: Survey, with_images: bool, group: FaceGroup
) -> GroupResult:
    """Classify every crack of the later faces, then the earlier cracks that none of them follows."""
    earlier, later = Visit(earlier_survey, group.earlier), Visit(later_survey, group.later)
    result = GroupResult()

    def add_change(examined: ExaminedCrack, predecessors: Sequence[PhysicalCrack] | None) -> CrackChange:
        """`predecessors` is None for a crack of the earlier visit."""
        is_later = predecessors is not None
        own, other = (later, earlier) if is_later else (earlier, later)
        classification = _classify_examined(examined, is_later)
        row = _describe_change(own, other, examined, classification, predecessors)
        if row.is_finding and with_images:
            key, show_width = _make_key(row.key), row.change is Change.WIDER
            close_up, *images = render_close_up(
                own, other, examined, classification.is_changed, key, show_width=show_width
            )
            visits = ("later", "earlier") if is_later else ("earlier", "later")
            result.images.update(zip((get_image_path(key, visit) for visit in visits), images, strict=True))
            zoom = (
                row.total_length_px
                / compute_length_weights(examined.crack.points_xy)[examined.is_selected].sum()
            )
            row = replace(row, close_up=replace(close_up, face_px_per_px=close_up.face_px_per_px * zoom))
        return row

    selection = [
        (face, crack, np.ones(len(crack.points_xy), bool)) for face in later.elements for crack in face.cracks
    ]
    later_cracks = examine_cracks(later, earlier, group.matches, selection)
    correspondence = find_correspondence(earlier, later_cracks)
    for examined in later_cracks:
        predecessors = correspondence.predecessors[examined.crack]
        row = add_change(examined, predecessors)
        is_successor = bool(predecessors) and correspondence.successors.get(predecessors[0]) is examined.crack
        result.changes.append(replace(row, crack_id=row.earlier_crack_id) if is_successor else row)
    inverse_matches = [match.invert() for match in group.matches]
    for examined in examine_cracks(earlier, later, inverse_matches, correspondence.remaining):
        result.changes.append(add_change(examined, None))

    for face, element in later.elements.items():
        if matches := [match for match in group.matches if later.faces[match.own] is face]:
            partners = {earlier.faces[match.other] for match in matches}
            names = sorted(join_face_name(earlier.elements[partner], partner.name) for partner in partners)
            inspection, key = face.inspection, _make_key(join_face_name(element, face.name))
            mm_per_px = inspection.scale.mm_per_px if inspection.scale else None
            size = (inspection.width, inspection.height)
            result.faces.append(ComparedFace(element, face.name, size, key, tuple(names), mm_per_px))
            if with_images:
                paths = get_image_path(key, "earlier"), get_image_path(key, "later")
                result.images.update(zip(paths, render_face_pair(earlier, later, face, matches), strict=True))
    return result


def _make_key(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def _classify_examined(examined: ExaminedCrack, is_later: bool) -> Classification:
    crack, is_selected = examined.crack, examined.is_selected
    lengths_px = compute_length_weights(crack.points_xy)[is_selected]
    classification = classify_crack(
        examined.evidence[is_selected], lengths_px, crack.widths_px[is_selected], is_later=is_later
    )
    is_changed = np.zeros(len(is_selected), bool)
    is_changed[is_selected] = classification.is_changed
    remark = classification.remark
    if not examined.matches:
        remark = f"the {'earlier' if is_later else 'later'} visit has no photo of this face"
    elif not is_later and classification.change in (Change.UNCHANGED, Change.WIDER):
        remark = "visible in the later photo, but not traced there"
    return replace(classification, is_changed=is_changed, remark=remark)


def _describe_change(
    own: Visit,
    other: Visit,
    examined: ExaminedCrack,
    classification: Classification,
    predecessors: Sequence[PhysicalCrack] | None,
) -> CrackChange:
    """Express a classification on the later face, with the ids, notes, scale and dates of both visits."""
    crack, is_later = examined.crack, predecessors is not None
    face, element, zoom = examined.face, own.elements[examined.face], 1.0
    points_xy, drawn = crack.points_xy, np.arange(len(crack.points_xy) * is_later)
    location = _locate_in_other_visit(examined, other)
    mm_factors, scale_remark = _choose_mm_factors(crack, location, is_later)
    times = get_photo_time(own.survey, crack.photos[0]), location.time if location else None
    if location and not is_later:
        face, element, drawn = location.face, other.elements[location.face], location.indices
        zoom, points_xy = measure_zoom(points_xy[drawn], location.points_xy), np.zeros_like(points_xy)
        points_xy[drawn] = location.points_xy
    earlier_cracks = [crack] if predecessors is None else predecessors
    return CrackChange(
        element=element,
        face=face.name,
        crack_id=crack.crack_id,
        earlier_crack_id=earlier_cracks[0].crack_id if earlier_cracks else "",
        later_crack_id=crack.crack_id if is_later else "",
        change=classification.change,
        total_length_px=zoom * float(compute_length_weights(crack.points_xy)[examined.is_selected].sum()),
        length_px=classification.length_px.convert_unit(zoom),
        width_px=classification.width_px.convert_unit(zoom),
        length_mm=classification.length_px.convert_unit(mm_factors[0]) if mm_factors else None,
        width_mm=classification.width_px.convert_unit(mm_factors[1]) if mm_factors else None,
        earlier_time=times[is_later],
        later_time=times[not is_later],
        remark="; ".join(filter(None, (classification.remark, scale_remark))),
        note=join_texts(*(each.review.note for each in (*earlier_cracks, crack))),
        lines_xy=split_polyline(points_xy, drawn),
        changed_lines_xy=split_polyline(points_xy, drawn[classification.is_changed[drawn]]),
    )


def _locate_in_other_visit(examined: ExaminedCrack, other: Visit) -> _Location | None:
    """Return the crack's position on the face of `other` that shows most of it."""
    if not (located := examined.locate_on_other_faces(other)):
        return None
    face = max(located, key=lambda face: len(located[face][0]))
    indices, points_xy = located[face]
    photo = examined.matches[examined.evidence["other_index"][indices[0]]].other
    return _Location(face, indices, points_xy, get_photo_time(other.survey, photo))


def _choose_mm_factors(
    crack: PhysicalCrack, location: _Location | None, is_later: bool
) -> tuple[tuple[float, float] | None, str]:
    """Return the factors by the own visit's scale, else by the other's, and a remark if they conflict."""
    own_factors = _compute_mm_factors(crack)
    if location is None:
        return own_factors, ""
    own_xy = crack.points_xy[location.indices]
    other_factors = _compute_mm_factors_from_other(location.face, own_xy, location.points_xy)
    if own_factors and other_factors and len(own_xy) > 1:
        return own_factors, _describe_scale_conflict(own_factors[0] / other_factors[0], is_later)
    return own_factors or other_factors, ""


def _describe_scale_conflict(ratio: float, is_later: bool) -> str:
    """`ratio` is a length by the scale of the crack's own visit over that by the other visit's."""
    if 1 / _MAX_SCALE_RATIO <= ratio <= _MAX_SCALE_RATIO:
        return ""
    own, other = ("later", "earlier") if is_later else ("earlier", "later")
    return f"check the scales: sizes by the {own} visit's, used here, are {ratio:.2g} times the {other}'s"


def _compute_mm_factors(crack: PhysicalCrack) -> tuple[float, float] | None:
    """Return the mm per px along and across `crack`, which differ in an oblique view."""
    if crack.length_mm is None or crack.widths_mm is None:
        return None
    along = crack.length_mm / max(crack.length_px, 1e-9)
    return along, float(crack.widths_mm.sum() / crack.widths_px.sum()) if crack.widths_px.any() else along


def _compute_mm_factors_from_other(
    other_face: Face, own_xy: np.ndarray, other_xy: np.ndarray
) -> tuple[float, float] | None:
    """Return the factors for a crack without a scale, from the scale of the other visit."""
    if (scale := other_face.inspection.scale) is None:
        return None
    mm_per_px = measure_zoom(own_xy, scale.to_mm(other_xy))
    return mm_per_px, mm_per_px
