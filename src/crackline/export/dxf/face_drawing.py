"""A face as a CAD drawing: full size, over its picture, with a layer per grade and per defect class."""

import math
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

import cv2
import numpy as np
import simplejpeg

from crackline.export.dxf.sheet import LINE_SPACING, Sheet
from crackline.export.face_maps import choose_image_side_px
from crackline.geometry.polylines import Floats
from crackline.inspection.area_defect import CONDITION_STATES, DefectClass
from crackline.mapping import Face, render_face
from crackline.photo.jpeg import encode_jpeg
from crackline.presentation.formatting import (
    UnitFormatter,
    format_count,
    format_crack_remarks,
    format_remarks,
)
from crackline.presentation.label_layout import place_labels
from crackline.quantities import (
    CrackMeasurement,
    DefectMeasurement,
    FaceSummary,
    Listing,
    select_listed_cracks,
)
from crackline.quantities.cracks import split_by_grade
from crackline.quantities.faces import is_plain_photo, load_summarized_face
from crackline.registration.homography import get_corners
from crackline.scale import Scale
from crackline.survey import Survey
from crackline.survey.report_details import Details

_CHARACTER_WIDTH = 0.72  # mean of Arial, in text heights
_MAX_UNDERLAY_ERROR_PX = 0.5


def render_dxf_files(survey: Survey, details: Details, summary: FaceSummary) -> dict[str, bytes]:
    """Return the face's drawing and its underlay by path. The unit is the millimetre, or else the pixel."""
    face, summary = load_summarized_face(survey, summary)
    inspection, formatter = face.inspection, UnitFormatter(survey.inches)
    corners_xy = get_corners((inspection.width, inspection.height))
    to_drawing = _make_transform(face, corners_xy)
    frame = to_drawing(corners_xy)
    listing = select_listed_cracks(summary.surface.cracks, details)
    extent = float(frame.max())
    # Labels shrink as they multiply, so that a dense pattern can be read by zooming in.
    label_height = extent / max(130, 22 * math.sqrt(len(listing.cracks)))
    sheet = Sheet(inspection.rule, inspection.scale is not None, extent / 110, label_height)

    underlay_path = f"dxf/{summary.source.path}.jpg"
    underlay, underlay_corners = _render_underlay(survey, face, frame)
    height_px, width_px, *_ = simplejpeg.decode_jpeg_header(underlay)
    sheet.add_underlay(PurePosixPath(underlay_path).name, (width_px, height_px), underlay_corners)
    for view in face.views:
        sheet.add_polyline(to_drawing(view.footprint_xy), "PHOTO", close=True)
        if view.inspection.outline_xy is not None:
            sheet.add_polyline(
                to_drawing(view.placement.to_face(view.inspection.outline_xy)), "SURFACE", close=True
            )
        for crack in view.inspection.cracks:
            if crack.review.duplicate:
                sheet.add_duplicate(to_drawing(view.placement.to_face(crack.points_xy)))

    centrelines = [to_drawing(crack.points_xy) for crack in face.cracks]
    for crack, measurement, centreline in zip(face.cracks, summary.surface.cracks, centrelines, strict=True):
        attributes = _list_crack_attributes(measurement)
        for rank, points in split_by_grade(centreline, crack):
            sheet.add_centreline(points, rank, not measurement.is_reviewed, attributes)
    defects = {defect.number: defect for defect in summary.surface.defects}
    defect_anchors_xy = {}
    for defect in inspection.defects:
        sheet.add_defect(
            to_drawing(defect.polygon_xy), defect, _list_defect_attributes(defects[defect.number])
        )
        defect_anchors_xy[defect.number] = defect.polygon_xy[defect.polygon_xy[:, 0].argmax()]

    labels = [_format_defect_label(defects[number], formatter) for number in defect_anchors_xy]
    labels += [_format_crack_label(crack, formatter) for crack in listing.cracks]
    anchors_xy = [*defect_anchors_xy.values(), *(np.array(crack.max_width_xy) for crack in listing.cracks)]
    anchors = to_drawing(np.reshape(anchors_xy, (-1, 2)))
    sizes = [(_CHARACTER_WIDTH * max(map(len, lines)), LINE_SPACING * len(lines)) for lines in labels]
    label_sizes = label_height * np.reshape(sizes, (-1, 2))
    centres = place_labels(
        anchors, label_sizes, centrelines, np.array([frame.min(axis=0), frame.max(axis=0)])
    )
    for lines, anchor, centre, size in zip(labels, anchors, centres, label_sizes, strict=True):
        sheet.add_label(lines, label_height, anchor, centre, size)

    is_north_up = is_plain_photo(face) and survey.get_record(face.photos[0]).georeference is not None
    description = filter(None, _describe_face(face, summary, listing, is_north_up, formatter))
    sheet.add_title_block(summary.title, list(description), _list_notes(summary, listing))
    return {f"dxf/{summary.source.path}.dxf": sheet.encode(frame.max(axis=0)), underlay_path: underlay}


def _make_transform(face: Face, corners_xy: Floats) -> Callable[[Floats], Floats]:
    """Return the map from face pixels, y down, to the drawing, y up from the face's lower left corner."""
    scale = face.inspection.scale or Scale.uniform(1.0)
    origin = (scale.to_mm(corners_xy) * (1, -1)).min(axis=0)
    return lambda points_xy: scale.to_mm(points_xy) * (1, -1) - origin


def _render_underlay(survey: Survey, face: Face, frame: Floats) -> tuple[bytes, Floats]:
    """Return a JPEG file and its corners in the drawing. CAD cannot show perspective, so that is removed."""
    side_px = choose_image_side_px(face)
    px_per_unit = side_px / frame.max()
    is_affine = np.abs(frame[0] + frame[2] - frame[1] - frame[3]).max() * px_per_unit < _MAX_UNDERLAY_ERROR_PX
    if is_affine and is_plain_photo(face):
        return survey.get_preview_path(survey.get_record(face.photos[0])).read_bytes(), frame
    rgb = render_face(survey, face, side_px)
    if not is_affine:
        width, height = frame.max(axis=0)
        size = max(round(width * px_per_unit), 1), max(round(height * px_per_unit), 1)
        target_xy = np.column_stack([frame[:, 0] / width, 1 - frame[:, 1] / height]) * size - 0.5
        source_xy = get_corners((rgb.shape[1], rgb.shape[0]))
        homography = cv2.getPerspectiveTransform(source_xy.astype(np.float32), target_xy.astype(np.float32))
        rgb = np.asarray(cv2.warpPerspective(rgb, homography, size, borderValue=(255, 255, 255)), np.uint8)
        frame = np.array([(0, height), (width, height), (width, 0), (0, 0)])
    return encode_jpeg(rgb), frame


def _list_crack_attributes(crack: CrackMeasurement) -> list[str]:
    keys = ("number", "length_mm", "width_mm", "max_width_mm")
    attributes = [f"{key}={round(value, 3)}" for key in keys if (value := getattr(crack, key)) is not None]
    return [*attributes, f"review={crack.review_status}", f"crack_id={crack.crack_id}"]


def _list_defect_attributes(defect: DefectMeasurement) -> list[str]:
    attributes = [f"number=D{defect.number}", f"condition_state={defect.condition_state}"]
    return attributes if defect.area_m2 is None else [*attributes, f"area_m2={defect.area_m2:.5g}"]


def _format_crack_label(crack: CrackMeasurement, formatter: UnitFormatter) -> list[str]:
    width = formatter.format_max_width(crack) + " (gauge)" * crack.is_gauged
    states = (crack.grade, crack.borderline and "borderline", not crack.is_reviewed and "unreviewed")
    lines = (
        f"{crack.number}: w {width}, L {formatter.format_crack_length(crack)}",
        ", ".join(state for state in states if isinstance(state, str)),
    )
    return list(filter(None, lines))


def _format_defect_label(defect: DefectMeasurement, formatter: UnitFormatter) -> list[str]:
    area = formatter.format_defect_area(defect.area_m2, defect.area_px if defect.area_m2 is None else 0)
    name = DefectClass(defect.defect_class).label.lower()
    return [f"D{defect.number}: {name}, {area}", CONDITION_STATES[defect.condition_state]]


def _describe_face(
    face: Face, summary: FaceSummary, listing: Listing, is_north_up: bool, formatter: UnitFormatter
) -> Iterator[str]:
    surface, totals, rule = summary.surface, summary.quantities.cracks, face.inspection.rule
    if len(face.views) > 1:
        yield f"Mapped from {len(face.views):,} photos; each crack is drawn once."
    if totals.unreviewed_count:
        yield f"DRAFT: {format_count(totals.unreviewed_count, 'crack')} not reviewed, drawn dashed."
    if surface.reason:
        yield f"{'Partly assessed' if surface.is_assessed else 'Could not be assessed'}: {surface.reason}."
    if surface.scale_source:
        yield f"Full size, in millimetres. Scale: {surface.scale_source}.{' North is up.' * is_north_up}"
    else:
        yield "NO SCALE: the unit of this drawing is the pixel."
    yield from summary.warnings
    if rule:
        yield f"Suggested grades: {rule.title}. Each part of a crack is on the layer of its local width."
    if totals.count:
        yield "w is the greatest width, at the leader (? if in doubt); L is the length."
        yield f"In all: {format_count(totals.count, 'crack')}, {formatter.format_total_length(totals)}."
    elif surface.is_assessed:
        yield "No cracks are reported."
    if listing.below_minimum.count:
        yield f"Too small to label: {format_count(listing.below_minimum.count, 'crack')}."
    yield surface.note and f"Note: {surface.note}"


def _list_notes(summary: FaceSummary, listing: Listing) -> list[str]:
    cracks = sorted(listing.cracks, key=lambda crack: crack.number)
    notes = [(str(crack.number), format_crack_remarks(crack)) for crack in cracks]
    for defect in summary.surface.defects:
        notes.append(
            (f"D{defect.number}", format_remarks(note=defect.note, recommendation=defect.recommendation))
        )
    return [f"{name}: {note}" for name, note in notes if note]
