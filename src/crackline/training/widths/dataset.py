"""Rendered strips as sequences of profiles with their true widths."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from crackline.geometry.polylines import POINT_SPACING_PX, compute_normals
from crackline.photo import open_photo
from crackline.photo.profiles import sample_profiles
from crackline.training.widths.camera import simulate_camera
from crackline.training.widths.scenes import (
    LENGTH_PX,
    Scene,
    crop_texture,
    extrude_scene,
    render_scene,
    render_slot,
    sample_noise,
)

STORED_RADIUS = 27
"""Samples on each side of a stored profile. The excess over the network's input allows random shifts."""

PROCESSED_RATE, REAL_SURFACE_RATE = 0.64, 0.5

_STATION_ROWS = np.arange(1, LENGTH_PX, round(POINT_SPACING_PX))


class Strips(NamedTuple):
    """N strips of S stations each.

    Attributes:
        profiles: (N, S, 2 * STORED_RADIUS + 1) linear luminance.
        targets: (N, S, 5) width and blur sigma in px, then three indicators: the line is pale, the camera
            is processed, the profile is fit to train on without its neighbours.
    """

    profiles: NDArray[np.float16]
    targets: NDArray[np.float16]


def render_strips(strip_count: int, seed: int, surfaces: Sequence[NDArray[np.uint8]] = ()) -> Strips:
    """Render `strip_count` strips and sample them as `crackline.widths` samples a photo.

    Some are drawn on the greyscale photos `surfaces`.
    """
    rng = np.random.default_rng(seed)
    profiles = np.empty((strip_count, len(_STATION_ROWS), 2 * STORED_RADIUS + 1), np.float16)
    targets = np.empty((strip_count, len(_STATION_ROWS), 5), np.float16)
    for index in range(strip_count):
        is_processed = rng.random() < PROCESSED_RATE
        scene = _sample_scene(rng, is_processed, surfaces)
        pixels, blur_px = simulate_camera(rng, scene.reflectance, is_processed)
        mask_error_px = (3.5 if rng.random() < 0.1 else 0.3) + 0.1 * scene.widths_px
        columns = cv2.blur(scene.centres_px, (1, 9)) + mask_error_px * sample_noise(rng, 20, 1)
        points_xy = np.column_stack([columns[_STATION_ROWS, 0], _STATION_ROWS])
        photo = open_photo(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB))
        profiles[index] = sample_profiles(photo, points_xy, compute_normals(points_xy), 1, STORED_RADIUS)[0]
        row_targets = np.hstack(
            np.broadcast_arrays(scene.widths_px, blur_px, scene.floor > 1, is_processed, scene.is_intact)
        )
        targets[index] = row_targets[_STATION_ROWS]
    return Strips(profiles, targets)


def _sample_scene(rng: Generator, is_processed: bool, surfaces: Sequence[NDArray[np.uint8]]) -> Scene:
    """Rough lips occur with either kind of camera, so that they are no evidence of a tone curve."""
    if rng.random() > (0.97 if is_processed else 0.42):
        return render_scene(rng, is_rough=False) if rng.random() < 0.6 else render_slot(rng)
    if not is_processed:
        scene = render_scene(rng, is_rough=True, is_worn=rng.random() < 0.15)
        return scene._replace(is_intact=np.zeros_like(scene.is_intact))  # One profile cannot show the camera.
    is_real = surfaces and rng.random() < REAL_SURFACE_RATE
    texture = crop_texture(rng, surfaces[int(rng.integers(len(surfaces)))]) if is_real else None
    scene = render_scene(rng, is_rough=True, is_worn=True, texture=texture)
    return extrude_scene(rng, scene) if rng.random() < 0.04 else scene
