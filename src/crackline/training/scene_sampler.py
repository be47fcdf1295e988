"""Training crops for the field model: real photos composited with rendered cracks and distractors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from crackline.synthetic import distractors, surface
from crackline.synthetic.canvas import Array, gaussian_blur, sample_log_uniform, to_linear
from crackline.synthetic.scenes import draw_crack, draw_distractors, draw_illuminant
from crackline.training.augmentation import sample_view, simulate_camera
from crackline.training.crops import sample_mask_points
from crackline.training.pseudo_labels import CRACK, HARD_NEGATIVE, UNKNOWN, dilate_mask
from crackline.training.scene_photos import ScenePhoto, SourceKind


@dataclass(frozen=True)
class SourceConfig:
    weight: float
    added_crack_rate: float
    distractor_density: float
    zoom_range: tuple[float, float] = (1.0, 1.0)


SOURCES: dict[SourceKind | None, SourceConfig] = {
    SourceKind.LABELLED: SourceConfig(0.15, 0.12, 0.6, (0.5, 2.2)),
    SourceKind.STRUCTURE: SourceConfig(0.15, 0.25, 0.7, (0.35, 2.4)),
    SourceKind.CRACKED: SourceConfig(0.23, 0.10, 0.9, (0.55, 2.0)),
    SourceKind.SURFACE: SourceConfig(0.27, 0.78, 1.2, (0.55, 2.0)),
    SourceKind.CLUTTER: SourceConfig(0.15, 0.45, 0.25, (0.8, 3.2)),
    None: SourceConfig(0.05, 0.85, 1.2),  # Rendered concrete.
}
TRANSPLANT_RATE, SECOND_CRACK_RATE = 0.25, 0.2
MASK_BORDER_WEIGHT = 0.4
"""Loss weight of unknown pixels next to a crack. With 0, predicted masks would grow too wide."""


class LabelledImage(NamedTuple):
    rgb: Array
    label: Array
    focus_points_xy: Array
    """Cracks and hard negatives."""


class Scene(NamedTuple):
    """Linear light and boolean masks. All three are modified in place."""

    light: Array
    is_crack: Array
    is_unknown: Array


class SceneCropSampler:
    crack_fraction = 0.02

    def __init__(
        self,
        photos: Sequence[ScenePhoto],
        labels: Sequence[Array],
        cutouts: Sequence[tuple[Array, Array | None]],
        size_px: int,
    ) -> None:
        self._size_px, self._cutouts = size_px, cutouts
        self.crops_per_epoch = sum(photo.kind is SourceKind.LABELLED for photo in photos)
        self._images: dict[SourceKind | None, list[LabelledImage]] = {None: []}
        for photo, label in zip(photos, labels, strict=True):
            points_xy = sample_mask_points((label == CRACK) | (label == HARD_NEGATIVE))
            if photo.kind is not SourceKind.CRACKED or len(points_xy):
                self._images.setdefault(photo.kind, []).append(LabelledImage(photo.rgb, label, points_xy))
        self._kinds = [kind for kind in SOURCES if kind in self._images]
        weights = np.array([SOURCES[kind].weight for kind in self._kinds])
        self._kind_probabilities = weights / weights.sum()

    def sample_crop(self, rng: Generator, crop_index: int) -> Array:
        kind = self._kinds[rng.choice(len(self._kinds), p=self._kind_probabilities)]
        config = SOURCES[kind]
        light, is_crack, is_unknown = scene = self._sample_scene(rng, kind)
        original_green = light[..., 1] + 1e-3
        draw_distractors(rng, light, config.distractor_density if rng.random() < 0.85 else 0)
        if is_crack.any():  # A real crack may be invisible under opaque paint.
            ratio = (light[..., 1] + 1e-3) / original_green
            is_unknown |= is_crack
            is_crack &= (ratio > 0.37) & (ratio < 2.7)

        min_blur_px = 0.0 if kind else 0.4
        if rng.random() < config.added_crack_rate:
            if rng.random() < TRANSPLANT_RATE and SourceKind.CRACKED in self._images:
                self._transplant_crack(rng, scene)
            else:
                for _ in range(1 + (rng.random() < SECOND_CRACK_RATE)):
                    is_crack |= draw_crack(rng, light)
                min_blur_px = 0.4
        self._draw_foreground(rng, scene)
        if rng.random() < 0.12:
            draw_illuminant(rng, light)
        return cv2.merge([simulate_camera(rng, light, min_blur_px), *_make_target(is_crack, is_unknown)])

    def _sample_scene(self, rng: Generator, kind: SourceKind | None) -> Scene:
        if kind is None:
            shape = (self._size_px, self._size_px)
            light = surface.render_concrete(rng, *shape, sample_log_uniform(rng, 0.01, 0.25))
            return Scene(light, np.zeros(shape, bool), np.zeros(shape, bool))
        rgb, label, points_xy = self._images[kind][rng.integers(len(self._images[kind]))]
        zoom = sample_log_uniform(rng, *SOURCES[kind].zoom_range) if rng.random() < 0.7 else 1.0
        is_focused = len(points_xy) and rng.random() < 0.7
        centre_xy = rng.choice(points_xy) if is_focused else rng.uniform(0, label.shape[::-1])
        radius_px = int(self._size_px / zoom * 1.25)  # Crop first: sample_view resizes its whole input.
        left, top = np.maximum(centre_xy - radius_px, 0).astype(int)
        window = np.s_[top : top + 2 * radius_px, left : left + 2 * radius_px]
        layers = [rgb[window], *((label[window] >= level) * np.uint8(255) for level in (CRACK, UNKNOWN))]
        rgb, crack, unknown = sample_view(rng, layers, self._size_px, zoom, centre_xy - (left, top))
        return Scene(to_linear(rgb), crack > min(135, 150 * zoom), unknown > 60)

    def _transplant_crack(self, rng: Generator, scene: Scene) -> None:
        """Multiply `scene` by the attenuation of a real crack from another photo."""
        donor = self._sample_scene(rng, SourceKind.CRACKED)
        support = dilate_mask(donor.is_crack, 3).astype(np.float32)
        green, outside = donor.light[..., 1], 1 - support
        background = gaussian_blur(green * outside, 9) + 1e-3 * green.mean()
        background /= gaussian_blur(outside, 9) + 1e-3
        ratio = np.clip(green / (background + 1e-3), 0.02, 1.3) ** rng.uniform(1.1, 2.0)
        scene.light[...] *= (1 + gaussian_blur(support, 1.2) * (ratio - 1))[..., None]
        scene.is_crack[donor.is_crack] = True
        scene.is_unknown[donor.is_unknown & dilate_mask(donor.is_crack, 2)] = True

    def _draw_foreground(self, rng: Generator, scene: Scene) -> None:
        """Draw objects that occlude cracks."""
        occluders = {self._paste_cutout: 0.04, distractors.draw_fittings: 0.07, distractors.draw_fence: 0.03}
        for draw, rate in occluders.items():
            if rng.random() < rate:
                is_occluded = draw(rng, scene.light) > 0.5
                scene.is_crack[is_occluded] = scene.is_unknown[is_occluded] = False

    def _paste_cutout(self, rng: Generator, light: Array) -> Array:
        rgb, is_opaque = self._cutouts[int(rng.integers(len(self._cutouts)))]
        alpha = np.full(rgb.shape[:2], 255, np.uint8) if is_opaque is None else is_opaque * np.uint8(255)
        zoom = sample_log_uniform(rng, 0.5, 2) * self._size_px / max(rgb.shape)
        rgb, alpha = sample_view(rng, [rgb, alpha], self._size_px, zoom)
        coverage = gaussian_blur(alpha * np.float32(1 / 255), 0.6)
        light += coverage[..., None] * (to_linear(rgb) * rng.uniform(0.3, 1.5) - light)
        return coverage


def _make_target(is_crack: Array, is_unknown: Array) -> tuple[Array, Array]:
    """Return uint8 target and loss weight. A hairline is 3 px wide; a gap is weighted by length, not area."""
    target = dilate_mask(is_crack, 1)
    local_width_px = cv2.blur(target.astype(np.float32), (25, 25)) * 25
    weight = (255 * 6 / np.maximum(6, local_width_px)).astype(np.uint8)
    is_ignored = is_unknown & ~target
    weight[is_ignored] = 255 * MASK_BORDER_WEIGHT * dilate_mask(target, 2)[is_ignored]
    return target * np.uint8(255), weight
