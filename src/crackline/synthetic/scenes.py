"""Random weathering, distractors and cracks drawn over any surface, for training."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from crackline.synthetic import crack_patterns, distractors, surface
from crackline.synthetic.canvas import Array, Shape, gaussian_blur, sample_log_uniform
from crackline.synthetic.cracks import (
    RenderedCrack,
    draw_filled_crack,
    draw_open_crack,
    make_crack_mask,
    rasterize_cracks,
    sample_crack_network,
)

DISTRACTOR_RATES: dict[Callable[[Generator, Array], object], float] = {
    surface.draw_coating: 0.16,
    surface.draw_stains: 0.25,
    surface.draw_moss: 0.08,
    surface.draw_streaks: 0.25,
    surface.draw_patches: 0.17,
    surface.draw_aggregate: 0.06,
    surface.draw_pores: 0.4,
    surface.draw_spalls: 0.12,
    distractors.draw_joints: 0.38,
    distractors.draw_ridges: 0.35,
    distractors.draw_scratches: 0.15,
    distractors.draw_pen_marks: 0.12,
    distractors.draw_text: 0.12,
    distractors.draw_spray_paint: 0.17,
    distractors.draw_wires: 0.07,
    distractors.draw_fittings: 0.1,
}
"""The probability of each in a scene, in drawing order."""
ILLUMINANTS = ((1.7, 0.65, 0.03), (1.3, 0.9, 0.45), (0.65, 0.95, 1.4))
"""Linear RGB gains of sodium light, tungsten light and blue shade."""
FILLED_CRACK_RATE = 0.08


class CrackKind(NamedTuple):
    rate: float
    sample_geometry: Callable[[Generator, Shape, float], list[RenderedCrack]]
    width_range_px: tuple[float, float]
    min_depth: float


CRACK_KINDS = (
    CrackKind(0.38, sample_crack_network, (0.7, 3.5), 0.1),
    CrackKind(0.15, sample_crack_network, (3, 24), 0.1),
    CrackKind(0.11, sample_crack_network, (20, 130), 0.42),
    CrackKind(0.11, crack_patterns.sample_map_cracking, (0.9, 4), 0.35),
    CrackKind(0.06, crack_patterns.sample_parallel_cracks, (1, 6), 0.4),
    CrackKind(0.06, crack_patterns.sample_straight_crack, (1.3, 12), 0.42),
    CrackKind(0.13, crack_patterns.sample_straight_crack, (2, 10), 0.85),
)


def draw_distractors(rng: Generator, light: Array, density: float = 1.0) -> None:
    """Draw a random selection of things that are not cracks."""
    for draw, rate in DISTRACTOR_RATES.items():
        if rng.random() < rate * density:
            draw(rng, light)


def draw_illuminant(rng: Generator, light: Array) -> None:
    """Apply a strong colour cast."""
    choices = [*ILLUMINANTS, np.exp(rng.normal(-0.1, 0.6, 3))]
    light *= (np.asarray(choices[rng.integers(len(choices))]) ** rng.uniform(0.5, 1.5)).astype(np.float32)


def draw_crack(rng: Generator, light: Array) -> Array:
    """Draw a random crack that is visible on this surface, and return its mask."""
    kind = CRACK_KINDS[rng.choice(len(CRACK_KINDS), p=[kind.rate for kind in CRACK_KINDS])]
    grey = cv2.cvtColor(light, cv2.COLOR_RGB2GRAY)
    grain_contrast = float(np.abs(gaussian_blur(grey, 0.8) / (gaussian_blur(grey, 3) + 1e-3) - 1).mean())
    # Width times depth must exceed the grain, or the label would be noise.
    min_absorption_px = min(0.1 + 3.5 * grain_contrast, 5)
    width_px = max(sample_log_uniform(rng, *kind.width_range_px), 1.2 * min_absorption_px)
    is_filled = kind.min_depth < 0.2 and rng.random() < FILLED_CRACK_RATE
    width_px = max(width_px, 1.8 * is_filled)
    cracks = kind.sample_geometry(rng, light.shape, width_px)
    coverage = rasterize_cracks(light.shape, cracks)
    if is_filled:
        draw_filled_crack(rng, light, coverage, width_px)
    else:
        min_depth = max(
            min(min_absorption_px / width_px**0.5, 0.72), min(0.08 * width_px, 0.42), kind.min_depth
        )
        draw_open_crack(rng, light, coverage, min(width_px, 36), sample_log_uniform(rng, min_depth, 0.98))
    return make_crack_mask(coverage, cracks)
