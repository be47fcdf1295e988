"""Proposing the outline of an area defect from a click or a rough stroke, with GrabCut.

The constants were tuned on half of the MDMCS and tunnel photos; `benchmarks/defect_proposal.py` scores both.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.geometry.polygons import clip_polygon, create_frame_polygon
from crackline.geometry.polylines import Booleans, Floats, compute_arc_lengths
from crackline.photo import Photo, Window

Image = NDArray[np.uint8]

SEED_WORKING_SIZE_PX = 128
LOOP_WORKING_SIZE_PX = 224
"""The longer side of the image that GrabCut sees."""

CLICK_RADIUS_FRACTIONS = (0.03, 0.055, 0.1, 0.18, 0.3, 0.5)
"""Search radii around a click, relative to the size of the part of the photo that is on screen."""

STROKE_MARGIN_FRACTIONS = (0.12, 0.25, 0.5)
"""Search margins around an open stroke, relative to its extent."""

LOOP_BAND_FRACTION = 0.1
"""A loop is moved onto the defect's edge by at most this, relative to the square root of its area."""

MAX_LOOP_GAP_FRACTION = 0.2
"""A stroke is a loop if its ends are closer than this fraction of its length."""

SEED_RADIUS_FRACTION = 0.17
"""Pixels this near a click or stroke, relative to the search margin, belong to the defect."""

MIN_OUTLIER_PROBABILITY = 0.62
TEXTURE_SIGMA_PX = 1.5
TEXTURE_GAIN = 50.0
CHROMA_GAIN = 4.0
OUTLINE_TOLERANCE_PX = 0.7
MAX_DUPLICATE_IOU = 0.85


@dataclass(frozen=True)
class _Crop:
    """A window of the photo as GrabCut features, with `factor_xy` working pixels per photo pixel."""

    window: Window
    factor_xy: Floats
    features: Image

    def to_working(self, points_xy: Floats) -> NDArray[np.int32]:
        return np.asarray(np.rint((points_xy + 0.5 - self.window[:2]) * self.factor_xy - 0.5), np.int32)

    def to_photo(self, points_xy: Floats) -> Floats:
        return np.asarray((points_xy + 0.5) / self.factor_xy - 0.5 + self.window[:2])


def propose_outlines(photo: Photo, points_xy: Floats, view_size_px: float) -> list[Floats]:
    """Return distinct candidate polygons, the most likely first. The list is empty if nothing stands out.

    Args:
        photo: The original.
        points_xy: (N, 2) a click inside the defect, a stroke through it, or a loop around it.
        view_size_px: The longer side of the part of the photo that the inspector sees.
    """
    extent_px = float(np.ptp(points_xy, axis=0).max())
    if extent_px < 0.01 * view_size_px:
        margins_px = [fraction * view_size_px for fraction in CLICK_RADIUS_FRACTIONS]
    elif (
        np.linalg.norm(points_xy[-1] - points_xy[0])
        < MAX_LOOP_GAP_FRACTION * compute_arc_lengths(points_xy)[-1]
    ):
        frame_xy = create_frame_polygon(photo.width, photo.height)
        loops = clip_polygon(points_xy, frame_xy)[:1]
        return [
            polygon
            for loop in loops
            for polygon in (*_snap_loop(photo, loop), _simplify_polygon(loop, extent_px / 200))
        ]
    else:
        margins_px = [fraction * extent_px for fraction in STROKE_MARGIN_FRACTIONS]
    candidates = [found for margin_px in margins_px if (found := _grow_seed(photo, points_xy, margin_px))]
    return _remove_duplicates([polygon for _, polygon in sorted(candidates, key=lambda pair: -pair[0])])


def _snap_loop(photo: Photo, loop_xy: Floats) -> list[Floats]:
    band_px = LOOP_BAND_FRACTION * cv2.contourArea(loop_xy.astype(np.float32)) ** 0.5
    crop = _read_crop(photo, loop_xy, 3 * band_px, LOOP_WORKING_SIZE_PX)
    inside = cv2.fillPoly(np.zeros(crop.features.shape[:2], np.uint8), [crop.to_working(loop_xy)], 1)
    depth, distance = (cv2.distanceTransform(mask, cv2.DIST_L2, 3) for mask in (inside, 1 - inside))
    band = band_px * crop.factor_xy[0]
    labels = np.select(
        [depth > min(band, 0.7 * depth.max()), inside > 0, distance < 0.6 * band],
        [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD],
        cv2.GC_BGD,
    )
    mask = _run_grabcut(crop.features, labels.astype(np.uint8))
    return [] if mask is None else _trace_outline(photo, crop, mask)


def _grow_seed(photo: Photo, seed_xy: Floats, margin_px: float) -> tuple[float, Floats] | None:
    """Segment the region that contains the seed within `margin_px` of it, and score the result."""
    crop = _read_crop(photo, seed_xy, 1.3 * margin_px, SEED_WORKING_SIZE_PX)
    points = crop.to_working(np.concatenate([seed_xy, seed_xy[-1:]]))
    background = cv2.polylines(np.ones(crop.features.shape[:2], np.uint8), [points], False, 0)
    distance = cv2.distanceTransform(background, cv2.DIST_L2, 3) / (margin_px * crop.factor_xy[0])
    if (distance >= 1).sum() < 20:
        return None
    is_likely = (distance < 1) & (
        (distance < 1.5 * SEED_RADIUS_FRACTION) | _find_outliers(crop.features, distance >= 1)
    )
    labels = np.select(
        [distance < SEED_RADIUS_FRACTION, is_likely, distance < 1],
        [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD],
        cv2.GC_BGD,
    )
    mask = _run_grabcut(crop.features, labels.astype(np.uint8))
    if mask is None or not (polygons := _trace_outline(photo, crop, mask)):
        return None
    return _score_mask(crop.features, mask, distance), polygons[0]


def _find_outliers(features: Image, is_background: Booleans) -> Booleans:
    """Return the pixels whose features are much more frequent outside the background than in it."""
    from scipy import ndimage

    bins = tuple(np.moveaxis(features // 8, 2, 0))
    background, rest = (
        ndimage.gaussian_filter(_compute_histogram(features, mask, 32), 1.0)[bins] / mask.sum()
        for mask in (is_background, ~is_background)
    )
    return np.asarray(cv2.GaussianBlur(rest / (rest + background), (0, 0), 2.0) > MIN_OUTLIER_PROBABILITY)


def _compute_histogram(features: Image, mask: Booleans, bin_count: int) -> NDArray[np.float32]:
    histogram = cv2.calcHist([features], [0, 1, 2], mask.astype(np.uint8), [bin_count] * 3, [0, 256] * 3)
    return np.asarray(histogram, np.float32)


def _read_crop(photo: Photo, points_xy: Floats, margin_px: float, working_size_px: int) -> _Crop:
    left, top = np.floor(points_xy.min(axis=0)).astype(int).tolist()
    width, height = (np.ceil(np.ptp(points_xy, axis=0)) + 1).astype(int).tolist()
    window = Window(left, top, width, height).expand(max(round(margin_px), 8), photo.width, photo.height)
    size = np.array(window[2:])
    working_size = np.maximum(np.rint(size * min(working_size_px / size.max(), 1)), 2).astype(int)
    # Texture is measured at twice the working resolution, where a fractured surface is still rough.
    read_width, read_height = np.minimum(2 * working_size, size).tolist()
    rgb = photo.read_resized(read_width, read_height, window)
    fine_lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB).astype(np.float32)
    lightness = fine_lab[..., 0]
    fine_detail = np.abs(lightness - cv2.GaussianBlur(lightness, (0, 0), 2.0)) / (lightness + 30)
    lab = cv2.resize(fine_lab, working_size.tolist(), interpolation=cv2.INTER_AREA)
    detail = cv2.resize(fine_detail, working_size.tolist(), interpolation=cv2.INTER_AREA)
    texture = np.log(cv2.GaussianBlur(detail, (0, 0), TEXTURE_SIGMA_PX) + 0.003) - np.log(0.003)
    warmth = lab[..., 1] + lab[..., 2]
    features = np.dstack(
        [lab[..., 0], 128 + CHROMA_GAIN * (warmth - np.median(warmth)), TEXTURE_GAIN * texture]
    )
    return _Crop(window, working_size / size, features.clip(0, 255).astype(np.uint8))


def _run_grabcut(features: Image, labels: Image) -> Booleans | None:
    """Return the largest foreground component that touches a certain pixel, with its holes filled."""
    from scipy import ndimage

    is_certain = labels == cv2.GC_FGD
    if not is_certain.any() or (labels % 2 == 0).sum() < 5 or (labels % 2 == 1).sum() < 5:
        return None
    cv2.setRNGSeed(0)
    cv2.grabCut(
        features, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK
    )
    smoothed = (cv2.GaussianBlur((labels % 2).astype(np.float32), (0, 0), 1.0) > 0.45) | is_certain
    components, _ = ndimage.label(smoothed)
    return np.asarray(ndimage.binary_fill_holes(components == np.bincount(components[is_certain]).argmax()))


def _score_mask(features: Image, mask: Booleans, distance: Floats) -> float:
    """Return a score that rises with contrast and edge strength, and falls where limits shaped the mask."""
    outside_distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
    ring = ~mask & (outside_distance < 2 + 0.25 * mask.sum() ** 0.5)
    if not ring.any():
        return 0.0
    inner, outer = (_compute_histogram(features, each, 10) for each in (mask, ring))
    contrast = cv2.compareHist(inner, outer, cv2.HISTCMP_BHATTACHARYYA)
    boundary = ~mask & (outside_distance < 1.5)
    gradients = np.linalg.norm(
        np.concatenate(np.gradient(features.astype(np.float32), axis=(0, 1)), axis=2), axis=2
    )
    edge_strength = gradients[boundary].mean() / (gradients.mean() + 1e-6)
    border_count = sum(side.sum() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    beyond_seed = (distance[boundary] > 1.25 * SEED_RADIUS_FRACTION).sum() / (boundary.sum() + border_count)
    within_margin = (distance[boundary] < 0.97).mean()
    return float((contrast * beyond_seed) ** 2 * within_margin * edge_strength)


def _trace_outline(photo: Photo, crop: _Crop, mask: Booleans) -> list[Floats]:
    from skimage.measure import find_contours

    contour_xy = np.asarray(max(find_contours(np.pad(mask, 1), 0.5), key=len))[:, ::-1] - 1
    polygon_xy = crop.to_photo(_simplify_polygon(contour_xy, OUTLINE_TOLERANCE_PX))
    return clip_polygon(polygon_xy, create_frame_polygon(photo.width, photo.height))[:1]


def _simplify_polygon(polygon_xy: Floats, tolerance_px: float) -> Floats:
    import shapely

    return np.array(shapely.Polygon(polygon_xy).simplify(tolerance_px).exterior.coords[:-1])


def _remove_duplicates(polygons: list[Floats]) -> list[Floats]:
    import shapely

    kept: list[shapely.Polygon] = []
    for polygon in map(shapely.Polygon, polygons):
        if all((polygon & other).area < MAX_DUPLICATE_IOU * (polygon | other).area for other in kept):
            kept.append(polygon)
    return [np.array(polygon.exterior.coords[:-1]) for polygon in kept]
