"""The pipeline from one photo to its `Inspection`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crackline.errors import CracklineError
from crackline.grading import Rule, load_rule
from crackline.inspection.crack_measurement import measure_cracks
from crackline.inspection.result import Inspection
from crackline.photo import Photo, Quality, Window, assess_cells, open_photo
from crackline.scale import Scale, ScaleCandidates, resolve_scale
from crackline.scale.card import find_card
from crackline.segment import Model, load_model
from crackline.tracing.filtering import FilterConfig
from crackline.tracing.pipeline import trace_centrelines
from crackline.tracing.sparse_probability import Probability

PhotoLike = str | Path | NDArray[Any] | Photo


def detect(
    photo: PhotoLike,
    *,
    mm_per_px: float | None = None,
    scale: Scale | None = None,
    rule: str | Path | Rule | None = None,
    model: str | Path | Model = "default",
    sensitivity: float = 0.5,
) -> Inspection:
    """Find, trace and measure the cracks in one photo.

    Args:
        photo: A file, or an RGB array (height, width, 3).
        mm_per_px: The scale of a photo taken square-on.
        scale: Any other scale. With neither, the photo's card, georeferencing or laser range is used;
            without one of these the results are in pixels.
        rule: A grading rule, its name or its file. Without one nothing is graded.
        model: "default", "otsu", an ONNX file, or a loaded model, which is faster for many photos.
        sensitivity: 0 to 1. Higher values give fewer misses and more false positives.
    """
    user_scale, loaded_rule = _parse_options(mm_per_px, scale, rule)
    opened = open_photo(photo)
    inspection = inspect_photo(opened, model if isinstance(model, Model) else load_model(model), sensitivity)
    return _apply_scale(inspection, opened, user_scale, loaded_rule)


def inspect_mask(
    photo: PhotoLike,
    mask: ArrayLike,
    *,
    mm_per_px: float | None = None,
    scale: Scale | None = None,
    rule: str | Path | Rule | None = None,
) -> Inspection:
    """Trace and measure the cracks in a mask from any source. Widths come from the photo.

    `mask` is (height, width) of the upright photo: bool, 0 and 1, 0 to 255, or probabilities from 0 to 1.
    The other arguments are those of `detect`.
    """
    user_scale, loaded_rule = _parse_options(mm_per_px, scale, rule)
    opened = open_photo(photo)
    probability = _convert_mask(np.asarray(mask), opened)

    def read_probability(window: Window) -> Probability:
        valid = opened.read_valid_mask(window)
        return probability[window.slices] if valid is None else probability[window.slices] * valid

    inspection = _inspect_probability(opened, read_probability, FilterConfig(), mask_bounds_width=False)
    return _apply_scale(inspection, opened, user_scale, loaded_rule)


def inspect_photo(photo: Photo, model: Model, sensitivity: float = 0.5) -> Inspection:
    """Find, trace and measure cracks with `model`, in pixels."""
    config = FilterConfig(model.card.threshold, model.card.min_confidence, model.card.min_length_px)
    read_probability = partial(model.predict_photo, photo, thorough=sensitivity > 0.5)
    return _inspect_probability(
        photo, read_probability, config.adjust_sensitivity(sensitivity), mask_bounds_width=True
    )


def _inspect_probability(
    photo: Photo,
    read_probability: Callable[[Window], Probability],
    config: FilterConfig,
    *,
    mask_bounds_width: bool,
) -> Inspection:
    photo.validate_data()
    card = None if photo.georeference else find_card(photo)
    occlusions = [card.corners_xy] if card else []
    centrelines, networks = trace_centrelines(photo, read_probability, config, occluded_polygons=occlusions)
    cells = assess_cells(photo)
    occlusion_xy = tuple((x, y) for x, y in card.corners_xy.round(1).tolist()) if card else ()
    candidates = ScaleCandidates(
        photo.width, photo.height, photo.camera, photo.georeference, card.scale if card else None
    )
    return Inspection(
        photo.width,
        photo.height,
        measure_cracks(photo, centrelines, networks, mask_bounds_width),
        Quality(cells=cells, occlusion_xy=occlusion_xy),
        photo.camera,
        found_scale=resolve_scale(candidates).scale,
        valid_fraction=float(np.mean([cell.valid_fraction for row in cells for cell in row])),
    ).scaled(None)


def _parse_options(
    mm_per_px: float | None, scale: Scale | None, rule: str | Path | Rule | None
) -> tuple[Scale | None, Rule | None]:
    """Validate the scale and the rule before the photo is processed."""
    if mm_per_px is not None and scale is not None:
        raise CracklineError("mm_per_px and scale are mutually exclusive; give one of them")
    user_scale = scale if mm_per_px is None else Scale.uniform(mm_per_px)
    return user_scale, load_rule(rule) if isinstance(rule, str | Path) else rule


def _apply_scale(
    inspection: Inspection, photo: Photo, user_scale: Scale | None, rule: Rule | None
) -> Inspection:
    decision = resolve_scale(
        ScaleCandidates(
            photo.width, photo.height, photo.camera, photo.georeference, inspection.found_scale, user_scale
        )
    )
    return replace(inspection.scaled(decision.scale, rule), scale_message=decision.message)


def _convert_mask(mask: NDArray[Any], photo: Photo) -> Probability:
    """Convert a mask to probabilities in [0, 255]."""
    if mask.shape != (photo.height, photo.width):
        raise CracklineError(
            f"the mask's shape is {mask.shape} but the upright photo's is {(photo.height, photo.width)}; "
            "give a mask of one channel at the photo's size"
        )
    if mask.dtype == bool:
        return mask.view(np.uint8) * np.uint8(255)
    if mask.dtype.kind not in "uif" or not 0 <= mask.min() <= mask.max() <= 255:
        raise CracklineError(
            "the mask's values are not 0 to 1 or 0 to 255; give a bool mask, such as mask > 0"
        )
    probability = np.asarray(mask * 255.0 if mask.max() <= 1 else mask)
    if mask.dtype.kind != "f" and 1 < mask.max() < 128:
        raise CracklineError("the mask seems to hold class numbers; give a bool mask, such as mask == 1")
    return probability if probability.dtype == np.uint8 else np.rint(probability).astype(np.uint8)
