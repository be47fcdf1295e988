"""A drawing as SVG, so that its lines stay sharp over an image of any resolution."""

import base64
from html import escape

import numpy as np

from crackline.geometry.polylines import Floats
from crackline.presentation.formatting import sanitize_text
from crackline.report.drawing import (
    CASING_WIDTH,
    DARK_COLOUR,
    DASH_PATTERN,
    FONT_SIZE,
    Box,
    Drawing,
    Label,
    Point,
    Polygon,
    ScaleBar,
    Shape,
    Strokes,
)

_FONT_FAMILY = "Arial,Liberation Sans,Helvetica,DejaVu Sans,Libertinus Serif"


def render_svg(drawing: Drawing, id_prefix: str = "s") -> str:
    """Return an `<svg>` element. `id_prefix` must be unique among the drawings of one HTML page."""
    elements = []
    if drawing.image:
        media_type = "png" if drawing.image.startswith(b"\x89PNG") else "jpeg"
        elements.append(
            f'<image {_format_box(drawing.image_box or (0, 0, *drawing.size))} preserveAspectRatio="none" '
            f'href="data:image/{media_type};base64,{base64.b64encode(drawing.image).decode()}"/>'
        )
    elements += (
        _render_shape(shape, drawing.size, f"{id_prefix}-{index}")
        for index, shape in enumerate(drawing.shapes)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {drawing.size[0]:.0f} {drawing.size[1]:.0f}" '
        f'role="img" aria-label="{_escape_xml(drawing.description)}" font-size="{FONT_SIZE}" '
        f'text-anchor="middle" stroke-linejoin="round" font-family="{_FONT_FAMILY}">'
        f"{''.join(elements)}</svg>"
    )


def _render_shape(shape: Shape, size: Point, element_id: str) -> str:
    match shape:
        case Strokes(polylines, colour, width, dashed):
            dashes = ' stroke-dasharray="{} {}"'.format(*DASH_PATTERN) if dashed else ""
            return (
                f'<g stroke="#0008" stroke-width="{width + CASING_WIDTH:g}" fill="none"{dashes}>'
                f'<path id="{element_id}" d="{"".join(map(_format_path, polylines))}"/>'
                f'<use href="#{element_id}" stroke="{colour}" stroke-width="{width:g}"/></g>'
            )
        case Polygon(rings, fill, opacity, stroke, stroke_width):
            return (
                f'<path d="{"".join(_format_path(ring, decimals=1) + "z" for ring in rings)}" fill="{fill}" '
                f'fill-opacity="{opacity:g}" fill-rule="evenodd" stroke="{stroke}" '
                f'stroke-width="{stroke_width:g}"/>'
            )
        case Label(text, centre_xy, anchor_xy):
            leader = ""
            if anchor_xy is not None:
                leader = (
                    f'<path d="{_format_path(np.array([anchor_xy, centre_xy]))}" stroke="{DARK_COLOUR}"/>'
                )
            return f'{leader}<rect {_format_box(shape.box)} fill="#fff"/>{_render_text(text, centre_xy)}'
        case ScaleBar(text=text):
            background, bar, caption_xy = shape.compute_layout(size)
            return (
                f'<g><rect {_format_box(background)} fill="#fff" fill-opacity=".92"/>'
                f'<rect class="bar" {_format_box(bar)}/>{_render_text(text, caption_xy)}</g>'
            )


def _render_text(text: str, centre_xy: Point) -> str:
    return (
        f'<text x="{centre_xy[0]:.0f}" y="{centre_xy[1] + 0.36 * FONT_SIZE:.0f}">{_escape_xml(text)}</text>'
    )


def _escape_xml(text: str) -> str:
    return escape(sanitize_text(text))


def _format_box(box: Box) -> str:
    return 'x="{:.0f}" y="{:.0f}" width="{:.1f}" height="{:.1f}"'.format(*box)


def _format_path(points_xy: Floats, decimals: int = 0) -> str:
    """Use relative coordinates, which need half the digits of absolute ones."""
    steps = np.diff(np.round(points_xy, decimals), axis=0, prepend=0).round(decimals).ravel().tolist()
    return ("M%g %gl" + "%g " * (len(steps) - 2)) % tuple(steps)
