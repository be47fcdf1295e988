"""A drawing as one raster image, for formats that cannot embed SVG."""

import io
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from crackline.geometry.polylines import Floats, compute_arc_lengths, interpolate_columns
from crackline.photo.jpeg import encode_jpeg
from crackline.report.drawing import (
    CASING_WIDTH,
    DARK_COLOUR,
    DASH_PATTERN,
    FONT_SIZE,
    WHITE,
    Box,
    Drawing,
    Label,
    Point,
    Polygon,
    ScaleBar,
    Shape,
    Strokes,
)

_SUBPIXEL_BITS = 3


def render_raster(drawing: Drawing, px_per_unit: float, quality: int = 80) -> bytes:
    """Return a JPEG file, or the drawing's own image file if there is nothing to draw over it."""
    if drawing.image and not drawing.shapes and drawing.image_box is None:
        return drawing.image
    canvas = _Canvas(drawing.size, px_per_unit)
    if drawing.image:
        canvas.draw_image(drawing.image, drawing.image_box or (0, 0, *drawing.size))
    for shape in drawing.shapes:
        canvas.draw_shape(shape)
    return encode_jpeg(canvas.rgb, quality)


class _Canvas:
    """An RGB array that is addressed in drawing units."""

    def __init__(self, size: Point, px_per_unit: float) -> None:
        self._size, self._zoom = size, px_per_unit
        width, height = (max(round(side * px_per_unit), 1) for side in size)
        self.rgb = np.full((height, width, 3), 255, np.uint8)

    def draw_image(self, image_file: bytes, box: Box) -> None:
        region = self._get_region(box)
        if region.size:
            rgb = np.asarray(Image.open(io.BytesIO(image_file)).convert("RGB"))
            interpolation = cv2.INTER_AREA if rgb.shape[1] > 2 * region.shape[1] else cv2.INTER_LINEAR
            region[:] = cv2.resize(rgb, region.shape[1::-1], interpolation=interpolation)

    def draw_shape(self, shape: Shape) -> None:
        match shape:
            case Strokes(polylines, colour, width, dashed):
                if dashed:
                    polylines = [dash for polyline in polylines for dash in _split_into_dashes(polyline)]
                self._draw_polylines(polylines, DARK_COLOUR, width + CASING_WIDTH)
                self._draw_polylines(polylines, colour, width)
            case Polygon(rings, fill, opacity, stroke, stroke_width):
                filled, colour_rgb = self.rgb.copy(), ImageColor.getrgb(fill)
                cv2.fillPoly(filled, self._to_fixed_point(rings), colour_rgb, cv2.LINE_8, _SUBPIXEL_BITS)
                cv2.addWeighted(filled, opacity, self.rgb, 1 - opacity, 0, dst=self.rgb)
                self._draw_polylines(rings, stroke, stroke_width, closed=True)
            case Label(text, centre_xy, anchor_xy):
                if anchor_xy is not None:
                    self._draw_polylines([np.array([anchor_xy, centre_xy])], DARK_COLOUR, 1)
                self._draw_text(text, shape.box, centre_xy)
            case ScaleBar(text=text):
                background, bar, caption_xy = shape.compute_layout(self._size)
                self._draw_text(text, background, caption_xy)
                self._get_region(bar)[:] = 0

    def _draw_polylines(self, lines: list[Floats], colour: str, width: float, closed: bool = False) -> None:
        # Anti-aliasing adds about one pixel to the thickness.
        thickness = max(round(width * self._zoom - 0.7), 1)
        points, colour_rgb = self._to_fixed_point(lines), ImageColor.getrgb(colour)
        cv2.polylines(self.rgb, points, closed, colour_rgb, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _draw_text(self, text: str, box: Box, centre_xy: Point) -> None:
        region = self._get_region(box)
        patch = Image.new("RGB", region.shape[1::-1], WHITE)
        x, y = ((centre_xy[axis] - max(box[axis], 0)) * self._zoom for axis in (0, 1))
        font = _load_font(max(round(FONT_SIZE * self._zoom), 1))
        ImageDraw.Draw(patch).text((x, y), text, DARK_COLOUR, font, anchor="mm")
        region[:] = np.asarray(patch)

    def _get_region(self, box: Box) -> NDArray[np.uint8]:
        left, top, width, height = box
        x0, y0, x1, y1 = (max(round(v * self._zoom), 0) for v in (left, top, left + width, top + height))
        return self.rgb[y0:y1, x0:x1]

    def _to_fixed_point(self, lines: list[Floats]) -> list[NDArray[np.int32]]:
        return [((line * self._zoom - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]


def _split_into_dashes(points_xy: Floats) -> list[Floats]:
    arc_lengths = compute_arc_lengths(points_xy)
    # Line caps lengthen each dash, so it is shortened by their extent.
    offsets = np.linspace(1.5, DASH_PATTERN[0] - 1.5, 3)
    positions = np.arange(0, max(arc_lengths[-1], 1), sum(DASH_PATTERN))[:, None] + offsets
    return list(interpolate_columns(points_xy, arc_lengths, positions.ravel()).reshape(-1, 3, 2))


@cache
def _load_font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)
