"""An image with its findings drawn so that they are visible when the whole image fits a screen."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from crackline.geometry.polylines import Floats
from crackline.geometry.window import Window
from crackline.inspection import Crack, Inspection
from crackline.presentation.colours import Rgb, get_condition_state_colour, get_grade_colour
from crackline.presentation.formatting import UNGRADED, UnitFormatter
from crackline.presentation.scale_bar import choose_scale_bar
from crackline.quantities.cracks import is_width_doubtful

Pixels = NDArray[np.uint8]

SCREEN_SIZE_PX = (1600, 1000)
"""Lines and text are sized for the whole image to be viewed in a window of this size."""
LINE_WIDTH_SCREEN_PX = 1.4
FONT_SIZE_SCREEN_PX = 17
MAX_WIDTH_LABELS = 10
"""Only the worst cracks have their width beside their number; more text would hide the surface."""
BLACK: Rgb = (20, 20, 20)
WHITE: Rgb = (255, 255, 255)
_POINTS_PER_SEGMENT = 24
_FREE, _CRACK, _LABEL = range(3)
_ANCHOR_FRACTIONS = np.array([0.5, 0.3, 0.7, 0.1, 0.9])


def draw_overlay(
    rgb: Pixels, inspection: Inspection, inches: bool = False, with_scale_bar: bool = False
) -> Pixels:
    """Return a copy of `rgb`, the inspected image or a reduction of it, with the findings drawn."""
    canvas, formatter = rgb.copy(), UnitFormatter(inches)
    height, width = canvas.shape[:2]
    reduction = width / inspection.width
    screen_px = max(width / SCREEN_SIZE_PX[0], height / SCREEN_SIZE_PX[1], 0.7)
    grade_count = len(inspection.rule.grades) if inspection.rule else 0
    outline_px = 2 * max(round(LINE_WIDTH_SCREEN_PX * screen_px), 1)
    casing_px = 2 * max(round(screen_px / 2), 1)

    for defect in inspection.defects:
        vertices = [_to_pixels(defect.polygon_xy, reduction)]
        cv2.polylines(canvas, vertices, True, WHITE, outline_px + 2 * casing_px)
        cv2.polylines(canvas, vertices, True, get_condition_state_colour(defect.condition_state), outline_px)
    # The worst cracks are drawn last, on top.
    cracks = sorted(inspection.cracks, key=lambda c: (c.grade_rank or 0, c.max_width_mm or c.max_width_px))
    segments = [(crack, *segment) for crack in cracks for segment in _split_centreline(crack, reduction)]
    # Pink and yellow are as light as concrete, so they need a dark casing for colour-vision deficiency.
    for _, points, crack_px in segments:
        cv2.polylines(canvas, [points], False, BLACK, crack_px + outline_px + casing_px)
    for crack, points, crack_px in segments:
        colour = get_grade_colour(crack.grade_rank, grade_count)
        cv2.polylines(canvas, [points], False, colour, crack_px + outline_px)
    if reduction == 1:
        for _, points, crack_px in segments:
            _restore_pixels(canvas, rgb, points, max(crack_px, 1))

    labels = _LabelLayer(canvas, round(FONT_SIZE_SCREEN_PX * screen_px))
    for crack in cracks:
        labels.add_obstacle(crack.points_xy * reduction)
    for defect in inspection.defects:
        labels.add_obstacle(np.vstack([defect.polygon_xy, defect.polygon_xy[:1]]) * reduction)
    for text, colour in _list_legend_entries(inspection):
        labels.draw_legend_entry(text, colour)
    if with_scale_bar:
        length_px, text = choose_scale_bar(inspection.scale, inspection.width / 5, formatter)
        labels.draw_scale_bar(round(length_px * reduction), text)
    for defect in inspection.defects:
        text = f"D{defect.number}: {defect.defect_class.label.lower()}"
        labels.draw_label(
            text, get_condition_state_colour(defect.condition_state), defect.polygon_xy * reduction
        )
    for index, crack in enumerate(reversed(cracks)):
        text = str(crack.number)
        if index < MAX_WIDTH_LABELS and crack.max_width_mm is not None:
            text += f": {formatter.format_width(crack.max_width_mm)}{'?' * is_width_doubtful(crack)}"
        anchor_indices = (_ANCHOR_FRACTIONS * (len(crack.points_xy) - 1)).astype(int)
        anchors_xy = np.vstack([crack.max_width_xy, crack.points_xy[anchor_indices]]) * reduction
        labels.draw_label(text, get_grade_colour(crack.grade_rank, grade_count), anchors_xy)
    return canvas


def _restore_pixels(canvas: Pixels, rgb: Pixels, points: NDArray[np.int32], width_px: int) -> None:
    """Copy the crack's own pixels along `points` from `rgb`, which leaves an outline on each side."""
    window = Window(*cv2.boundingRect(points)).expand(width_px, canvas.shape[1], canvas.shape[0])
    mask = np.zeros((window.height, window.width), np.uint8)
    cv2.polylines(mask, [points - np.array([window.x, window.y], np.int32)], False, 1, width_px)
    cv2.copyTo(rgb[window.slices], mask, canvas[window.slices])


def _to_pixels(points_xy: Floats, reduction: float) -> NDArray[np.int32]:
    return np.asarray(np.rint((points_xy + 0.5) * reduction - 0.5), np.int32)


def _split_centreline(crack: Crack, reduction: float) -> Iterator[tuple[NDArray[np.int32], int]]:
    """Yield short segments of the centreline, each with the crack's width there in canvas pixels."""
    points = _to_pixels(crack.points_xy, reduction)
    mask_width_px = (crack.runs[:, 2] - crack.runs[:, 1]).sum() / max(crack.length_px, 1)
    for start in range(0, len(points) - 1, _POINTS_PER_SEGMENT):
        segment = slice(start, start + _POINTS_PER_SEGMENT + 1)
        width_px = min(max(mask_width_px, crack.widths_px[segment].max()), 500) * reduction
        # A thick line costs a disc at each vertex.
        yield np.asarray(cv2.approxPolyDP(points[segment], 1.0, False), np.int32), round(width_px)


def _list_legend_entries(inspection: Inspection) -> Iterator[tuple[str, Rgb]]:
    if not inspection.quality.assessable:
        yield f"could not be assessed: {', '.join(inspection.quality.problems)}", WHITE
    elif not inspection.cracks:
        yield "no cracks found", WHITE
    if inspection.rule:
        grades = {crack.grade_rank: crack.grade or UNGRADED for crack in inspection.cracks}
        for rank in sorted(grades, key=lambda rank: 1 if rank is None else -rank):
            yield grades[rank], get_grade_colour(rank, len(inspection.rule.grades))


class _LabelLayer:
    """Draws labels that never overlap each other, and overlap cracks only where no position is free."""

    def __init__(self, canvas: Pixels, font_size_px: int) -> None:
        self._canvas, self._font_size_px = canvas, font_size_px
        self._cell_px = max(font_size_px // 4, 1)
        self._occupancy = np.zeros([side // self._cell_px + 1 for side in canvas.shape[:2]], np.uint8)
        self._margin_px = self._legend_y = font_size_px // 2

    def add_obstacle(self, points_xy: Floats) -> None:
        cv2.polylines(self._occupancy, [(points_xy / self._cell_px).astype(np.int32)], False, _CRACK)

    def draw_legend_entry(self, text: str, colour: Rgb) -> None:
        self._try_draw_text(text, colour, self._margin_px, self._legend_y, _CRACK)
        self._legend_y += _measure_text(text, self._font_size_px)[1] + 2 * self._cell_px

    def draw_scale_bar(self, length_px: int, text: str) -> None:
        """Draw a bar in the lower left corner, below its caption."""
        left, bottom = self._margin_px, self._canvas.shape[0] - self._margin_px
        top = bottom - self._cell_px
        cv2.rectangle(
            self._canvas, (left - 2, top - 2), (left + length_px + 1, bottom + 2), WHITE, cv2.FILLED
        )
        cv2.rectangle(self._canvas, (left, top), (left + length_px - 1, bottom), BLACK, cv2.FILLED)
        self._try_draw_text(
            text, WHITE, left - 2, top - 2 - _measure_text(text, self._font_size_px)[1], _CRACK
        )

    def draw_label(self, text: str, colour: Rgb, anchors_xy: Floats) -> None:
        """Draw `text` beside the first anchor that has room. In a dense pattern none may have."""
        width, height = _measure_text(text, self._font_size_px)
        gap = self._margin_px
        offsets = list(product((gap, -gap - width), (-gap - height, gap)))
        for max_occupancy, (x, y), (dx, dy) in product(
            (_FREE, _CRACK), anchors_xy.astype(int).tolist(), offsets
        ):
            if self._try_draw_text(text, colour, x + dx, y + dy, max_occupancy):
                corner = (x + gap * (1 if dx > 0 else -1), y + gap * (1 if dy > 0 else -1))
                cv2.line(self._canvas, (x, y), corner, BLACK, max(self._font_size_px // 14, 1), cv2.LINE_AA)
                return

    def _try_draw_text(self, text: str, colour: Rgb, left: int, top: int, max_occupancy: int) -> bool:
        width, height = _measure_text(text, self._font_size_px)
        region = self._canvas[top : top + height, left : left + width]
        cell = self._cell_px
        cells = self._occupancy[
            top // cell : (top + height) // cell + 1, left // cell : (left + width) // cell + 1
        ]
        if min(left, top) < 0 or region.shape[:2] != (height, width) or cells.max() > max_occupancy:
            return False
        cells[:] = _LABEL
        region[:] = _render_text(text, colour, self._font_size_px)
        return True


@lru_cache(maxsize=256)
def _render_text(text: str, background: Rgb, font_size_px: int) -> Pixels:
    width, height = _measure_text(text, font_size_px)
    image = Image.new("RGB", (width, height), background)
    colour = BLACK if np.dot(background, (0.3, 0.6, 0.1)) > 128 else WHITE
    ImageDraw.Draw(image).text((width / 2, height / 2), text, colour, _load_font(font_size_px), anchor="mm")
    return np.asarray(image)


@lru_cache(maxsize=256)
def _measure_text(text: str, font_size_px: int) -> tuple[int, int]:
    return round(_load_font(font_size_px).getlength(text) + 0.5 * font_size_px), round(1.2 * font_size_px)


@cache
def _load_font(font_size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(font_size_px)
