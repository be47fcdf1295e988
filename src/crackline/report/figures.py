"""Drawings of cracked surfaces: an overview with all findings, and a close-up of one crack."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np
import simplejpeg

from crackline.geometry.polylines import Floats, compute_normals, compute_norms
from crackline.grading import Rule
from crackline.inspection import Crack, Inspection
from crackline.photo import Photo, Window
from crackline.photo.jpeg import encode_jpeg
from crackline.presentation.colours import format_hex_colour, get_condition_state_colour, get_grade_colour
from crackline.presentation.formatting import UnitFormatter
from crackline.presentation.label_layout import place_labels
from crackline.presentation.scale_bar import choose_scale_bar
from crackline.quantities import CrackMeasurement
from crackline.quantities.cracks import Rank
from crackline.report.drawing import (
    FONT_SIZE,
    TEXT_WIDTH,
    WHITE,
    Drawing,
    Label,
    Polygon,
    ScaleBar,
    Shape,
    Strokes,
    estimate_label_size,
)
from crackline.scale import Scale

# In drawing units.
CLOSE_UP_SIZE = np.array([480, 270])
MIN_AREA_PER_LABEL = 9000
"""Denser labels would hide the cracks."""
SIMPLIFICATION_TOLERANCE = 1.3

MIN_IMAGE_SIDE_PX = 200
_REDUCED_JPEG_QUALITY = 45
_JPEG_BYTES_PER_PX = 0.06  # initial estimate, for concrete at _REDUCED_JPEG_QUALITY
_ARROW_XY = np.array([(0, 0), (15, 8), (15, 2), (36, 2), (36, -2), (15, -2), (15, -8)], float)


def get_rank_colour(rank: Rank, rule: Rule | None) -> str:
    """Return the CSS colour of a grade."""
    return format_hex_colour(get_grade_colour(rank, len(rule.grades) if rule else 0))


def shrink_jpeg(jpeg: bytes, max_bytes: float) -> bytes:
    """Downscale a JPEG file until it fits `max_bytes` or reaches `MIN_IMAGE_SIDE_PX`."""
    if len(jpeg) <= max_bytes:
        return jpeg
    height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
    min_factor = min(MIN_IMAGE_SIDE_PX / max(width, height), 1)
    factor = min(max(math.sqrt(max_bytes / _JPEG_BYTES_PER_PX / (width * height)), min_factor), 1)
    bgr = simplejpeg.decode_jpeg(jpeg, "BGR", min_width=int(width * factor), min_height=int(height * factor))
    options = [cv2.IMWRITE_JPEG_QUALITY, _REDUCED_JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    while True:
        size = max(round(width * factor), 1), max(round(height * factor), 1)
        jpeg = cv2.imencode(".jpg", cv2.resize(bgr, size), options)[1].tobytes()
        if len(jpeg) <= max_bytes or factor == min_factor:
            return jpeg
        factor = max(factor * 0.97 * math.sqrt(max_bytes / len(jpeg)), min_factor)


def draw_overview(
    jpeg: bytes,
    inspection: Inspection,
    measurements: Sequence[CrackMeasurement],
    labelled_cracks: Sequence[CrackMeasurement],
    formatter: UnitFormatter,
    max_height: float,
) -> Drawing:
    """Draw every finding over `jpeg`, and label as many of `labelled_cracks` as fit, in their order.

    `measurements` are those of the inspection's cracks, whose grades are then not computed again.
    """
    size_px = np.array([inspection.width, inspection.height])
    zoom = ((TEXT_WIDTH, max_height) / size_px).min()
    image_size = size_px * zoom
    size = np.maximum(image_size, 20 * FONT_SIZE)  # leaves room for labels beside a narrow image
    origin = (size - image_size) / 2

    def to_drawing(points_xy: Floats) -> Floats:
        return np.asarray((points_xy + 0.5) * zoom + origin)

    shapes: list[Shape] = []
    if inspection.outline_xy is not None:
        frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * image_size + origin
        shapes.append(Polygon([frame, to_drawing(inspection.outline_xy)], WHITE, opacity=0.6))
    anchors_xy = {}
    for defect in inspection.defects:
        colour = format_hex_colour(get_condition_state_colour(defect.condition_state))
        shapes.append(Polygon([to_drawing(defect.polygon_xy)], colour, 0.25, colour, stroke_width=2.5))
        anchors_xy[f"D{defect.number}"] = tuple(defect.polygon_xy[defect.polygon_xy[:, 0].argmax()])
    polylines = {crack.number: to_drawing(crack.points_xy) for crack in inspection.cracks}
    shapes += (
        *_group_strokes(polylines, measurements, inspection.rule),
        build_scale_bar(inspection.scale, None, zoom, size[0], formatter),
    )

    max_label_count = max(int(image_size.prod() / MIN_AREA_PER_LABEL), 10)
    anchors_xy |= {
        str(crack.number): tuple(crack.max_width_xy) for crack in labelled_cracks[:max_label_count]
    }
    label_anchors = to_drawing(np.reshape(list(anchors_xy.values()), (-1, 2)))
    scale_bar_xy = np.linspace((0, size[1] - 20), (size[0] / 3, size[1] - 20), 100)
    shapes += build_labels(list(anchors_xy), label_anchors, [*polylines.values(), scale_bar_xy], size)
    description = "The surface with its cracks drawn over it"
    (width, height), (left, top), (image_width, image_height) = np.array([size, origin, image_size]).tolist()
    return Drawing((width, height), description, jpeg, shapes, (left, top, image_width, image_height))


def draw_close_up(photo: Photo, full_width_px: int, crack: Crack, formatter: UnitFormatter) -> Drawing:
    """Show the crack's widest point between two arrows. `photo` may be a reduction of the original."""
    reduction = photo.width / full_width_px
    widest_xy = np.array(crack.max_width_xy)
    target_xy = (widest_xy + 0.5) * reduction
    photo_size = np.array([photo.width, photo.height])
    # One pixel per drawing unit, unless the crack is too wide for that or the photo too small.
    px_per_unit = max(reduction * crack.max_width_px * 8 / CLOSE_UP_SIZE[1], min(reduction, 1))
    px_per_unit = min(px_per_unit, *(photo_size / CLOSE_UP_SIZE))
    window_size = np.maximum(CLOSE_UP_SIZE * px_per_unit, 1).astype(int)
    origin = np.clip(target_xy - window_size / 2, 0, photo_size - window_size).astype(int)
    window = Window(*origin.tolist(), *window_size.tolist())
    width, height = CLOSE_UP_SIZE.tolist()
    rgb = photo.read_resized(width, height, window) if px_per_unit > 1 else photo.read(window)

    zoom = reduction / px_per_unit
    centre_xy = (target_xy - origin) * CLOSE_UP_SIZE / window_size
    normal = compute_normals(crack.points_xy, 4)[compute_norms(crack.points_xy - widest_xy).argmin()]
    tangent = normal[::-1] * (-1, 1)
    arrow_xy = _ARROW_XY + np.array([crack.max_width_px * zoom / 2 + 6, 0])
    arrows = [centre_xy + arrow_xy @ [side * normal, tangent] for side in (1, -1)]
    is_target_left = bool(centre_xy[0] < width / 2 - 60)
    shapes: list[Shape] = [
        Polygon(arrows, get_rank_colour(crack.grade_rank, crack.rule), stroke=WHITE),
        build_scale_bar(crack.scale, widest_xy, zoom, width, formatter, right_aligned=is_target_left),
    ]
    return Drawing((width, height), "The crack at its widest point", encode_jpeg(rgb), shapes)


def build_labels(
    texts: Sequence[str], anchors_xy: Floats, obstacles: list[Floats], size: Floats
) -> list[Label]:
    """Place a label with a leader for each anchor, inside a drawing of `size`."""
    label_sizes = np.reshape([estimate_label_size(text) for text in texts], (-1, 2))
    centres_xy = place_labels(anchors_xy, label_sizes, obstacles, np.array([(0, 0), size]))
    return [
        Label(text, tuple(centre_xy), tuple(anchor_xy))
        for text, centre_xy, anchor_xy in zip(texts, centres_xy.tolist(), anchors_xy.tolist(), strict=True)
    ]


def build_scale_bar(
    scale: Scale | None,
    point_xy: Floats | None,
    zoom: float,
    drawing_width: float,
    formatter: UnitFormatter,
    right_aligned: bool = False,
) -> ScaleBar:
    """Return a bar that is true at `point_xy` (default: the scale's reference point).

    `zoom` is in drawing units per pixel.
    """
    length_px, caption = choose_scale_bar(scale, drawing_width / 4.5 / zoom, formatter, point_xy)
    return ScaleBar(length_px * zoom, caption, right_aligned)


def _group_strokes(
    polylines: Mapping[int, Floats], cracks: Sequence[CrackMeasurement], rule: Rule | None
) -> Iterator[Strokes]:
    """Yield one shape per style: worse grades thicker and on top, unreviewed cracks dashed."""
    groups = defaultdict(list)
    for crack in cracks:
        if (points := polylines.get(crack.number)) is not None:
            vertices = cv2.approxPolyDP(points.astype(np.float32), SIMPLIFICATION_TOLERANCE, closed=False)
            simplified = vertices.reshape(-1, 2).astype(float) if len(vertices) > 1 else points[[0, -1]]
            groups[crack.grade_rank, not crack.is_reviewed].append(simplified)
    for rank, dashed in sorted(groups, key=lambda style: style[0] or 0):
        yield Strokes(groups[rank, dashed], get_rank_colour(rank, rule), 2 + 0.6 * min(rank or 0, 2), dashed)
