"""Random strips of surface along a crack of known opening, in linear reflectance.

The distributions are the regressor's prior: they define what it reads as opening, and what as chip or stain.
"""

from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crackline.synthetic.canvas import sample_log_uniform, to_linear

Array = NDArray[np.float32]

LENGTH_PX, BREADTH_PX = 144, 72
MIN_WIDTH_PX, MAX_WIDTH_PX = 0.1, 36.0
LIT_FLOOR_RATE = 0.25
"""The fraction of resolved cracks that are lit to the floor."""

_ROWS = np.arange(LENGTH_PX, dtype=np.float32)[:, None]
_COLUMNS = np.arange(BREADTH_PX, dtype=np.float32)
_NOISE_SIZE_PX = 768


class Scene(NamedTuple):
    """A strip whose crack runs from top to bottom. Per-row values are (LENGTH_PX, 1).

    Attributes:
        reflectance: (LENGTH_PX, BREADTH_PX), relative to the clean surface.
        centres_px: The column that a mask would follow.
        widths_px: The opening that a gauge would read.
        is_intact: False in the rows where a chip, hole, stain or debris hides the opening.
        floor: The crack's typical reflectance; above 1 for a pale filling.
    """

    reflectance: Array
    centres_px: Array
    widths_px: Array
    is_intact: NDArray[np.bool_]
    floor: float


def extrude_scene(rng: Generator, scene: Scene) -> Scene:
    """Repeat one intact row of `scene` along the strip, as for a crack that follows a groove."""
    rows = np.full(LENGTH_PX, np.argmax(scene.is_intact[:, 0] + rng.random(LENGTH_PX)))
    return Scene(
        scene.reflectance[rows],
        scene.centres_px[rows],
        scene.widths_px[rows],
        scene.is_intact[rows],
        scene.floor,
    )


def sample_noise(rng: Generator, sigma_px: float, column_count: int = BREADTH_PX) -> Array:
    """Sample (LENGTH_PX, `column_count`) unit-variance noise, Gaussian-filtered at `sigma_px`."""
    y, x = rng.integers(_NOISE_SIZE_PX - LENGTH_PX, size=2)
    return _generate_noise_field(sigma_px)[y : y + LENGTH_PX, x : x + column_count]


@cache
def _generate_noise_field(sigma_px: float) -> Array:
    noise = np.random.default_rng(round(100 * sigma_px)).standard_normal((_NOISE_SIZE_PX,) * 2, np.float32)
    filtered = cv2.GaussianBlur(noise, (0, 0), sigma_px) if sigma_px else noise
    return np.asarray((filtered - filtered.mean()) / filtered.std(), np.float32)


def render_scene(
    rng: Generator, is_rough: bool, is_worn: bool = False, texture: Array | None = None
) -> Scene:
    """Render one crack with random lips, floor, defects, stains and neighbours.

    Unless `is_rough`, the lips are smooth and the floor is uniform, as in a cut slot.
    The surface is `texture`, or else rendered.
    """
    widths = _sample_openings(rng)
    typical_px = float(np.median(widths))
    centres = BREADTH_PX / 2 + rng.uniform(-0.5, 0.5) + rng.normal(0, 0.02) * (_ROWS - LENGTH_PX / 2)
    bend_px = float(rng.choice([1.2, 2, 3, 6])) if is_rough else 6
    bends = rng.uniform(0, 0.55 if is_rough else 0.3) * bend_px * sample_noise(rng, bend_px, 1)
    centres = centres + bends
    # A row crosses an oblique stretch over more than its opening.
    slopes = cv2.blur(np.gradient(bends, axis=0), (1, int(1 + typical_px)))
    chords = widths * np.hypot(1, slopes)
    offsets = _COLUMNS - centres
    # A pixel's aperture, including the anti-aliasing filter, is 1 to 2 px wide.
    compute_coverage = partial(_compute_coverage, offsets, rng.uniform(1, 2))
    roughness = rng.uniform(0.1 * is_worn, 0.35) / (1 + typical_px / 8) if is_rough else 0.0
    roughness_px = 2 if rng.random() > typical_px / 12 else 6
    left, right = (
        chords * (0.5 + roughness * sample_noise(rng, roughness_px, 1)).clip(0.05) for _ in range(2)
    )

    is_lit = is_rough and rng.random() < np.interp(typical_px, (2.5, 7), (0, LIT_FLOOR_RATE))
    floor = rng.uniform(0.2, 0.75) if is_lit else _sample_floor(rng, typical_px)
    surface = _render_texture(rng) if texture is None else texture.copy()
    is_intact = np.ones((LENGTH_PX, 1), bool)
    if is_worn:  # The lips are shaded or lit according to their slope.
        for side, lip in ((-1, left), (1, right)):
            worn_px = rng.exponential(0.4 + 0.3 * typical_px**0.5) * np.exp(0.5 * sample_noise(rng, 6, 1))
            transmittance = rng.uniform(0.85 if is_lit else 0.5, 1.08)
            for _ in range(2):  # two steps approximate a rounded edge
                surface *= 1 + (transmittance - 1) * side * compute_coverage(0 * lip, side * (lip + worn_px))
                worn_px = worn_px / 2
    for _ in range(rng.poisson(1.3) if rng.random() < (0.6 if is_rough else 0.3) else 0):
        start, stop = _sample_defect(rng, widths)
        is_defect = stop - start > 0.01
        reflectance = floor if rng.random() < 0.5 else rng.uniform(min(floor, 0.6), 0.8)
        surface *= 1 - (1 - reflectance) * compute_coverage(start, stop) * is_defect
        is_intact &= ~is_defect
    if rng.random() < 0.35:
        stain, extent = _render_stain(rng, offsets, typical_px, floor)
        surface *= 1 + (stain - 1) * extent
    else:
        stain = extent = np.zeros((1, 1), np.float32)
    for _ in range(rng.poisson(0.2)):  # a parallel crack
        is_twin = rng.random() < 0.4
        neighbour_px = widths * rng.uniform(0.4, 1) if is_twin else sample_log_uniform(rng, 0.2, 6)
        gap_px = rng.uniform(1.3, 4) if is_twin else rng.uniform(5, 20)
        start = right + gap_px * np.exp(rng.uniform(0, 0.3) * sample_noise(rng, 20, 1))
        surface *= 1 - (1 - min(floor, 0.4)) * compute_coverage(start, start + neighbour_px)
        if is_twin:
            centres = centres + min(rng.uniform(0.2, 1.1) * float(np.mean(gap_px + neighbour_px)) / 2, 8)

    if is_lit:
        interior = _render_lit_floor(rng, offsets + left, right - offsets, floor)
    else:
        interior = _render_floor(rng, offsets / widths.clip(1), floor, is_rough)
    if floor < 1:
        interior = interior * (1 + (np.minimum(stain, 1) - 1) * extent)
    if is_rough and rng.random() < 0.25:  # debris
        debris = (2 * sample_noise(rng, 3, 1) - rng.uniform(1, 3)).clip(0, 1)
        interior = interior + debris * (rng.uniform(0.4, 1) - interior)
        is_intact &= debris == 0
    reflectance_map = surface + compute_coverage(-left, right) * (interior - surface)
    if rng.random() < 0.2:  # a shadow's edge, or a change of material
        distances = offsets - rng.normal(0, 10) + rng.normal(0, 0.1) * (_ROWS - LENGTH_PX / 2)
        step = 0.5 + 0.5 * np.tanh(distances / sample_log_uniform(rng, 0.7, 10))
        reflectance_map *= 1 + (sample_log_uniform(rng, 0.25, 4) - 1) * step
    return Scene(reflectance_map.clip(0), centres, widths, is_intact, floor)


def render_slot(rng: Generator) -> Scene:
    """Render a straight slot with a uniform floor, on a surface without defects or stains."""
    widths = (
        _sample_openings(rng) if rng.random() < 0.5 else np.full_like(_ROWS, rng.uniform(2, MAX_WIDTH_PX))
    )
    centres = BREADTH_PX / 2 + rng.uniform(-0.5, 0.5) + rng.normal(0, 0.02) * (_ROWS - LENGTH_PX / 2)
    floor = _sample_floor(rng, float(np.median(widths)))
    coverage = _compute_coverage(_COLUMNS - centres, rng.uniform(1, 2), -widths / 2, widths / 2)
    surface = _render_texture(rng)
    return Scene(surface + coverage * (floor - surface), centres, widths, np.ones_like(_ROWS, bool), floor)


def _compute_coverage(offsets: Array, aperture_px: float, start_px: Array, stop_px: Array) -> Array:
    """Return the fraction of each pixel's aperture that lies between `start_px` and `stop_px`."""
    after_start, after_stop = (
        ((offsets - edge) / aperture_px).clip(-0.5, 0.5) for edge in (start_px, stop_px)
    )
    return after_start - after_stop


def _sample_openings(rng: Generator) -> Array:
    """Sample an opening that varies slowly, sometimes with a much wider stretch between parallel lips."""
    limits_px = (0.25, 12) if rng.random() < 0.5 else (MIN_WIDTH_PX, MAX_WIDTH_PX)
    widths = sample_log_uniform(rng, *limits_px) * np.exp(rng.uniform(0, 0.2) * sample_noise(rng, 20, 1))
    if rng.random() < 0.22:
        wide_px = min(float(widths.mean()) * (1 + sample_log_uniform(rng, 0.4, 10)), 26)
        length_px = max(36, 2.2 * wide_px) * sample_log_uniform(rng, 1, 2.5)
        distances = length_px / 2 - np.abs(_ROWS - rng.uniform(0, LENGTH_PX))
        widths = widths + (distances / sample_log_uniform(rng, 1, 20) + 1).clip(0, 1) * (wide_px - widths)
    return np.asarray(widths.clip(0.05, MAX_WIDTH_PX), np.float32)


def _sample_floor(rng: Generator, width_px: float) -> float:
    """Sample the floor's reflectance. Light and dust reach the floor of a wide crack more often."""
    if rng.random() < 0.04:
        return rng.uniform(1.4, 3)
    if rng.random() < 0.08 + 0.37 * min(width_px / 10, 1):
        return rng.uniform(0.15, 0.65)
    return min(rng.exponential(0.06), 0.6)


def _render_floor(rng: Generator, relative_offsets: Array, floor: float, is_rough: bool) -> Array:
    """Render the crack's interior: uneven, and sometimes shaded along one or both walls."""
    if not is_rough:
        return np.full((1, 1), floor, np.float32)
    variation = rng.uniform(0, 0.4) * sample_noise(rng, 6, 1) + rng.uniform(0, 0.4) * sample_noise(rng, 1.2)
    if rng.random() < 0.35:
        wall_distances = relative_offsets if rng.random() < 0.6 else 0.5 - 2 * np.abs(relative_offsets)
        variation = variation + rng.uniform(0, 2) * wall_distances.clip(-0.5, 0.5)
    interior = floor * np.exp(variation / (1 + floor))
    return np.asarray(interior if floor > 1 else interior.clip(0, 0.8), np.float32)


def _render_lit_floor(rng: Generator, left_px: Array, right_px: Array, floor: float) -> Array:
    """Render rubble as a flash shows it, with a thin shadow inside each lip, given the distances to both."""
    rubble = sum(rng.uniform(0.05, 0.4) * sample_noise(rng, sigma) for sigma in (0.6, 1.2, 2))
    interior = (floor * np.exp(rubble + rng.uniform(0, 0.3) * sample_noise(rng, 6, 1))).clip(0, 1.2)
    for distances_px in (left_px, right_px):
        shadow_px = rng.uniform(0.3, 1.6) * np.exp(0.5 * sample_noise(rng, 3, 1))
        interior *= 1 - rng.uniform(0, 0.85) * (shadow_px + 0.5 - distances_px).clip(0, 1)
    return np.asarray(interior, np.float32)


def crop_texture(rng: Generator, grey: NDArray[np.uint8]) -> Array:
    """Return a random strip of a real photo as reflectance. It is downscaled, to remove the photo's blur."""
    factor = min(rng.uniform(1.3, 3), min(grey.shape) / LENGTH_PX)
    grey = grey.T if rng.random() < 0.5 else grey
    height, width = int(factor * LENGTH_PX), int(factor * BREADTH_PX)
    top, left = rng.integers((grey.shape[0] - height + 1, grey.shape[1] - width + 1))
    light = to_linear(np.ascontiguousarray(grey[top : top + height, left : left + width])) + 0.003
    light = cv2.resize(light, (BREADTH_PX, LENGTH_PX), interpolation=cv2.INTER_AREA)
    return np.asarray((light / np.median(light)) ** rng.uniform(0.6, 1), np.float32)


def _render_texture(rng: Generator) -> Array:
    """Render aggregate, pores and formwork marks."""
    contrast = sample_log_uniform(rng, 0.01, 0.2)
    log_texture = sum(rng.uniform(0.1, 1) * contrast * sample_noise(rng, sigma) for sigma in (0.6, 1.2, 3, 6))
    if rng.random() < 0.1:
        log_texture = log_texture + contrast * sample_noise(rng, 1.2)[:1]
    if rng.random() < 0.3:
        pores = 3 * (sample_noise(rng, float(rng.choice([1.2, 2, 3]))) - rng.uniform(1.6, 2.8))
        log_texture = log_texture - rng.uniform(-0.5, 2) * pores.clip(0, 1)
    return np.asarray(np.exp(log_texture), np.float32)


def _sample_defect(rng: Generator, widths: Array) -> tuple[Array, Array]:
    """Sample the per-row start and stop offsets of a round hole, or of a chip with lips that diverge."""
    row = int(rng.integers(LENGTH_PX))
    width_px = float(widths[row, 0])
    if rng.random() < 0.25:
        radius_px = width_px / 2 + sample_log_uniform(rng, 1, 26)
        half_chords = np.sqrt((radius_px**2 - ((_ROWS - row) / rng.uniform(0.8, 1.4)) ** 2).clip(0))
        centre_px = rng.normal(0, 0.25) * radius_px
        return centre_px - half_chords, centre_px + half_chords
    half_length_px = sample_log_uniform(rng, 3, 20) + width_px / 2
    depth_px = min(sample_log_uniform(rng, 0.4, 3) * (width_px + 1), 0.8 * half_length_px)
    outline = (1 - (np.abs(_ROWS - row) / half_length_px) ** rng.uniform(1, 2)).clip(0)
    depths = depth_px * outline * np.exp(0.25 * sample_noise(rng, 2, 1))
    left_share = float(rng.choice([0, 1, rng.random()]))
    base = widths / 2 * (outline > 0)
    return -base - left_share * depths, base + (1 - left_share) * depths


def _render_stain(rng: Generator, offsets: Array, width_px: float, floor: float) -> tuple[Array, Array]:
    """Render a band of damp, dirt or lime along the crack. Return its transmittance and per-row opacity."""
    margin_px = sample_log_uniform(rng, 1.5, 14) + 0.2 * width_px
    half_widths = width_px / 2 + margin_px * np.exp(rng.uniform(0, 0.4) * sample_noise(rng, 6, 1))
    distances = half_widths - np.abs(offsets - rng.normal(0, 0.35) * margin_px)
    opacity = 0.5 + 0.5 * np.tanh(distances / (margin_px * rng.uniform(0.15, 0.8)))
    transmittance = (
        rng.uniform(1.1, 2) if rng.random() < 0.15 else rng.uniform(0.25 + 0.5 * min(floor, 1), 0.9)
    )
    extent = np.ones((1, 1), np.float32)
    if rng.random() < 0.5:
        extent = (
            (rng.uniform(10, 55) - np.abs(_ROWS - rng.uniform(0, LENGTH_PX))) / rng.uniform(1, 15)
        ).clip(0, 1)
    mottling = 1 + rng.uniform(0, 0.25) * sample_noise(rng, 2)
    return transmittance ** (opacity * mottling), extent
