"""Rendered lines that are not cracks: joints, scratches, writing, spray, wires and fittings."""

import math
import string

import cv2
import numpy as np
from numpy.random import Generator

from crackline.synthetic.canvas import (
    Array,
    blend_colour,
    gaussian_blur,
    integrate_headings,
    multiply_colour,
    rasterize_polyline,
    sample_fractal_noise,
    sample_log_uniform,
    sample_noise_1d,
    sample_noise_2d,
    sample_point,
    translate_image,
)
from crackline.synthetic.cracks import DIRT


def _sample_ink_colour(rng: Generator) -> Array:
    """Sample black half of the time, otherwise any colour."""
    return np.full(3, rng.uniform(0.01, 0.12)) if rng.random() < 0.5 else rng.random(3) ** 3 * 0.7 + 0.01


def _sample_smooth_path(
    rng: Generator, light: Array, length_px: float, radius_px: float, period_px: float
) -> Array:
    """Sample a path of low curvature, such as a pen stroke or a cable."""
    curvature = sample_noise_1d(rng, int(length_px), period_px) / radius_px
    return integrate_headings(
        rng.uniform(0, 2 * np.pi) + np.cumsum(curvature), sample_point(rng, light.shape)
    )


def draw_joints(rng: Generator, light: Array) -> None:
    """Formwork joints and edges: straight overall, with rough edges only if they are faint."""
    count = int(2.6 * max(light.shape[:2]))
    heading = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.04 if rng.random() < 0.6 else 0.7)
    normal = np.array([-np.sin(heading), np.cos(heading)])
    line = integrate_headings(
        heading + np.linspace(-1, 1, count) * rng.normal(0, 0.02), sample_point(rng, light.shape)
    )
    for _ in range(rng.choice([1, 2, 3], p=[0.55, 0.33, 0.12])):
        width_px = sample_log_uniform(rng, 0.5, float(rng.choice([3, 14, 120], p=[0.4, 0.48, 0.12])))
        # A dark line whose width varies strongly is a straight crack, so only faint joints are that rough.
        is_dark = width_px > 14 or rng.random() < 0.5
        roughness = 0.2 / (1 + width_px / 20) if is_dark else 1.0
        edge_noise = (
            roughness
            * rng.uniform(0, 0.55)
            * (1 + width_px / 6)
            * sample_noise_1d(rng, count, rng.uniform(2, 12))
        )
        path_xy = line + np.outer(edge_noise + rng.uniform(0, 0.8) * sample_noise_1d(rng, count, 60), normal)
        width_noise = sample_noise_1d(rng, count, rng.uniform(2, 8)) + sample_noise_1d(rng, count, 40)
        coverage = rasterize_polyline(
            light.shape, path_xy, width_px * np.exp(roughness * rng.uniform(0, 0.4) * width_noise)
        )
        if rng.random() < 0.6:
            # Fine variation in the darkness of a thin line is indistinguishable from that of its width.
            dirt = sample_fractal_noise(rng, light.shape, *((120, 0.2) if is_dark else (40, 0.8)))
            coverage *= np.clip(rng.uniform(0.3, 1) + 0.5 * dirt, 0, 1)
        if rng.random() < 0.3:
            multiply_colour(
                light,
                np.clip(gaussian_blur(coverage, rng.uniform(2, 9)) * 3, 0, 1),
                DIRT ** rng.uniform(-0.5, 1),
            )
        if rng.random() < 0.5:
            multiply_colour(
                light,
                translate_image(coverage, normal * rng.choice([-1, 1]) * (width_px + 0.5)),
                rng.uniform(1.1, 1.8),
            )
        if rng.random() < 0.3:  # The adjacent face is lit differently.
            face = np.zeros(light.shape[:2], np.float32)
            outline = np.concatenate([path_xy, line[[-1, 0]] + normal * count])
            cv2.fillPoly(face, [outline.round().astype(np.int32)], 1)
            multiply_colour(light, gaussian_blur(face, 0.7), sample_log_uniform(rng, 0.3, 1.6))
        min_transmittance = 0.05 if width_px > 14 else 0.22  # A thin, black line is open, so it is reported.
        transmittance = rng.uniform(min_transmittance, 0.6) if is_dark else rng.uniform(0.62, 0.88)
        multiply_colour(light, coverage, transmittance * (DIRT / DIRT[1]) ** rng.choice([0, 1]))
        line = line + normal * sample_log_uniform(rng, 5, 250)


def draw_scratches(rng: Generator, light: Array) -> None:
    """Scrapes and trowel marks, light or dark."""
    for _ in range(rng.integers(1, 4)):
        path_xy = _sample_smooth_path(
            rng, light, sample_log_uniform(rng, 20, 300), sample_log_uniform(rng, 120, 900), 60
        )
        widths_px = sample_log_uniform(rng, 0.6, 3) * np.exp(0.3 * sample_noise_1d(rng, len(path_xy), 8))
        factor = rng.uniform(1.2, 2.2) if rng.random() < 0.55 else rng.uniform(0.3, 0.8)
        multiply_colour(light, rasterize_polyline(light.shape, path_xy, widths_px), factor)


def draw_ridges(rng: Generator, light: Array) -> None:
    """Faint, soft relief: formwork seams, pour lines, trowel ridges and the rings around ties."""
    if rng.random() < 0.15:
        radius_px = sample_log_uniform(rng, 12, 110)
        count = int(rng.uniform(3, 6.3) * radius_px)
        path_xy = integrate_headings(
            rng.uniform(0, 7) + np.arange(count) / radius_px, sample_point(rng, light.shape)
        )
    else:
        path_xy = _sample_smooth_path(
            rng, light, sample_log_uniform(rng, 150, 1200), sample_log_uniform(rng, 400, 4000), 90
        )
    path_xy += rng.uniform(0.2, 0.8) * np.column_stack([sample_noise_1d(rng, len(path_xy), 10) for _ in "xy"])
    path_xy += rng.uniform(0, 2.5) * np.column_stack([sample_noise_1d(rng, len(path_xy), 45) for _ in "xy"])
    width_px = sample_log_uniform(rng, 1.8, 9)
    coverage = rasterize_polyline(
        light.shape, path_xy, width_px * np.exp(0.3 * sample_noise_1d(rng, len(path_xy), 8))
    )
    coverage = gaussian_blur(coverage, width_px * rng.uniform(0.2, 0.5))
    coverage *= np.clip(0.7 + 0.3 * sample_fractal_noise(rng, light.shape, 30, 0.9), 0, 1)
    if rng.random() < 0.6:
        multiply_colour(light, translate_image(coverage, rng.normal(0, width_px, 2)), rng.uniform(1.05, 1.3))
    multiply_colour(light, coverage, DIRT ** sample_log_uniform(rng, 0.12, 0.7))


def _blend_ink(rng: Generator, light: Array, coverage: Array) -> None:
    grain = rng.uniform(0.05, 0.4) * sample_noise_2d(rng, light.shape, rng.uniform(1.5, 5))
    ink = _sample_ink_colour(rng) if rng.random() < 0.88 else np.full(3, 0.85)
    blend_colour(light, coverage * np.clip(rng.uniform(0.3, 1.1) + grain, 0, 1), ink)


def draw_pen_marks(rng: Generator, light: Array) -> None:
    """Pencil, crayon and felt-tip lines."""
    width_px = sample_log_uniform(rng, 1, 7)
    radius_px = sample_log_uniform(rng, 10, 150)
    paths_xy = [
        _sample_smooth_path(rng, light, sample_log_uniform(rng, 50, 600), radius_px, rng.uniform(15, 60))
        for _ in range(rng.integers(1, 4))
    ]
    _blend_ink(
        rng,
        light,
        np.maximum.reduce([rasterize_polyline(light.shape, path_xy, width_px) for path_xy in paths_xy]),
    )


def draw_text(rng: Generator, light: Array) -> None:
    """Digits and letters, warped to resemble handwriting."""
    height, width = light.shape[:2]
    mask: Array = np.zeros((height, width), np.uint8)
    text = "".join(rng.choice(list(string.digits * 3 + string.ascii_letters + "..,-/=+"), rng.integers(2, 9)))
    x, y = sample_point(rng, light.shape)
    scale = sample_log_uniform(rng, 0.5, 4)
    cv2.putText(mask, text, (int(x / 2), int(y)), int(rng.choice([0, 6])), scale, 255, 1, cv2.LINE_AA)
    if scale > 1.5 and rng.random() < 0.7:
        kernel = np.ones((int(scale * rng.uniform(0.8, 1.5)),) * 2, np.uint8)
        mask = cv2.erode(mask, kernel)
    ys, xs = np.indices((height, width), np.float32)
    slant = float(rng.normal(0, 0.2))
    source_x = xs + slant * (ys - float(y)) + scale * sample_noise_2d(rng, light.shape, 14 * scale)
    source_y = (
        ys
        + float(rng.normal(0, 0.2)) * (xs - float(x))
        + scale * sample_noise_2d(rng, light.shape, 14 * scale)
    )
    _blend_ink(rng, light, cv2.remap(mask, source_x, source_y, cv2.INTER_LINEAR) * np.float32(1 / 255))


def draw_spray_paint(rng: Generator, light: Array) -> None:
    """Graffiti: broad, smooth and soft at the edge."""
    width_px = sample_log_uniform(rng, 3, 110)
    coverage = np.zeros(light.shape[:2], np.uint8)
    for _ in range(rng.integers(1, 4)):
        path_xy = _sample_smooth_path(
            rng, light, rng.uniform(80, 900), width_px * sample_log_uniform(rng, 2, 14), 4 * width_px
        )
        cv2.polylines(coverage, [path_xy[::3].round().astype(np.int32)], False, 255, round(width_px))
    blurred = gaussian_blur(coverage * np.float32(1 / 255), max(0.7, width_px * rng.uniform(0.05, 0.35)))
    _blend_ink(rng, light, blurred)


def draw_wires(rng: Generator, light: Array) -> None:
    """Cables and rods in front of the wall, with their shadow."""
    path_xy = _sample_smooth_path(
        rng, light, 2.2 * max(light.shape[:2]), sample_log_uniform(rng, 120, 3000), 150
    )
    coverage = rasterize_polyline(light.shape, path_xy, sample_log_uniform(rng, 1, 14))
    multiply_colour(
        light,
        gaussian_blur(translate_image(coverage, rng.normal(0, 6, 2)), rng.uniform(0.8, 4)),
        rng.uniform(0.4, 0.9),
    )
    blend_colour(light, coverage, _sample_ink_colour(rng) if rng.random() < 0.7 else rng.uniform(0.2, 0.9))


def draw_fence(rng: Generator, light: Array) -> Array:
    """Parallel bars in front of the surface. Returns their coverage."""
    angle, spacing_px = rng.uniform(0, np.pi), sample_log_uniform(rng, 30, 200)
    ys, xs = np.indices(light.shape[:2], np.float32)
    distances = np.abs((xs * math.cos(angle) + ys * math.sin(angle)) % spacing_px - spacing_px / 2)
    coverage: Array = np.clip(sample_log_uniform(rng, 1, 8) - distances, 0, 1)
    shadow = gaussian_blur(translate_image(coverage, rng.normal(0, 2, 2)), 1)
    multiply_colour(light, shadow, rng.uniform(0.2, 0.9))
    blend_colour(light, coverage, sample_log_uniform(rng, 0.03, 0.7) * np.exp(rng.normal(0, 0.2, 3)))
    return coverage


def draw_fittings(rng: Generator, light: Array) -> Array:
    """Plates, gauges, bolts and drain holes, outlined by dirt and shadow. Returns their coverage."""
    mask = np.zeros(light.shape[:2], np.uint8)
    size = (sample_log_uniform(rng, 20, 400), sample_log_uniform(rng, 20, 400))
    x, y = sample_point(rng, light.shape)
    if rng.random() < 0.6:
        corners = cv2.boxPoints(((x, y), size, rng.uniform(0, 180)))
        cv2.fillPoly(mask, [corners.astype(np.int32)], 255, cv2.LINE_AA)
        for _ in range(rng.integers(3)):  # Further plates make the outline stepped.
            corners = corners + rng.normal(0, 0.3, 2) * min(size)
            cv2.fillPoly(mask, [corners.astype(np.int32)], 255, cv2.LINE_AA)
    else:
        cv2.ellipse(mask, ((x, y), (size[0], size[0] * rng.uniform(0.6, 1)), 0), 255, -1, cv2.LINE_AA)
    coverage: Array = mask * np.float32(1 / 255)
    shadow = gaussian_blur(translate_image(coverage, rng.normal(0, 2.5, 2)), rng.uniform(0.6, 2.4)) * 2
    multiply_colour(
        light,
        np.clip(shadow * (1 + 0.3 * sample_noise_2d(rng, light.shape, 7)), 0, 1),
        rng.uniform(0.05, 0.5),
    )
    # Matt metal is often as grey as the wall, so that only its outline is visible.
    grey = float(light[::8, ::8].mean()) * sample_log_uniform(rng, 0.3, 2.2)
    blend_colour(light, coverage * rng.uniform(0.75, 0.97), grey * np.exp(rng.normal(0, 0.08, 3)))
    return coverage
