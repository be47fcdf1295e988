"""Repeatability of widths, for docs/measuring.md.

python benchmarks/repeatability.py transforms PHOTO...
python benchmarks/repeatability.py views DIRECTORY...

Every image goes through `crackline.detect`. Cracks are compared over the stretch that both images trace.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from cyclopts import App
from scipy.spatial import KDTree

import crackline
from crackline.geometry.polylines import compute_length_weights, compute_normals, compute_norms
from crackline.registration import PairRegistration, extract_features, register_pair

MIN_LENGTH_PX = 200
MATCH_DISTANCE_PX = 6
MIN_MATCHED_POINTS = 10
GRADE_LIMITS_PX = (3.05, 12.7)
"""The limits of `aashto-reinforced` at a nominal 0.1 mm per pixel."""

app = App()

Transformed = tuple[np.ndarray, np.ndarray]
"""An RGB image, and the homography from the original's pixels to its pixels."""


class Comparison(NamedTuple):
    """One crack in two images. Each field is a pair of widths, in the first image's pixels."""

    median_px: tuple[float, float]
    governing_px: tuple[float, float]


def recompress_photo(rgb: np.ndarray, quality: int) -> Transformed:
    """Save as JPEG with 4:2:0 chroma, and decode."""
    jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.eye(3)


def apply_gains(rgb: np.ndarray, gains: tuple[float, float, float]) -> Transformed:
    """Multiply each channel by its gain in linear light."""
    levels = np.arange(256)[:, None, None] / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4) * gains
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return cv2.LUT(rgb, np.rint(255 * encoded.clip(0, 1)).astype(np.uint8)), np.eye(3)


def rotate_photo(rgb: np.ndarray, angle_deg: float) -> Transformed:
    """Rotate about the centre with bicubic interpolation, keeping the frame's size."""
    height, width = rgb.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle_deg, 1)
    rotated = cv2.warpAffine(rgb, matrix, (width, height), flags=cv2.INTER_CUBIC, borderValue=cv2.mean(rgb))
    return rotated, np.vstack([matrix, (0, 0, 1)])


def resize_photo(rgb: np.ndarray, factor: float) -> Transformed:
    """Resize by area averaging, or enlarge with bicubic interpolation."""
    interpolation = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    shift_px = (factor - 1) / 2
    homography = np.array([[factor, 0, shift_px], [0, factor, shift_px], [0, 0, 1]])
    return cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=interpolation), homography


TRANSFORMS: dict[str, Callable[[np.ndarray], Transformed]] = {
    "JPEG quality 75": partial(recompress_photo, quality=75),
    "exposure -1 stop": partial(apply_gains, gains=(0.5, 0.5, 0.5)),
    "exposure +0.5 stop": partial(apply_gains, gains=(1.41, 1.41, 1.41)),
    "warm white balance": partial(apply_gains, gains=(1.25, 1, 0.6)),
    "rotation by 30 degrees": partial(rotate_photo, angle_deg=30),
    "resizing to 70%": partial(resize_photo, factor=0.7),
    "resizing to 130%": partial(resize_photo, factor=1.3),
}


def compare_cracks(
    first: tuple[crackline.Crack, ...], second: tuple[crackline.Crack, ...], homography: np.ndarray
) -> Iterator[Comparison]:
    """Compare each crack of `first` that `second` traces over at least `MIN_LENGTH_PX`."""
    if not second:
        return
    tree = KDTree(np.concatenate([crack.points_xy for crack in second]))
    second_widths_px = np.concatenate([crack.widths_px for crack in second])
    owners = np.repeat(np.arange(len(second)), [len(crack.points_xy) for crack in second])
    for crack in first:
        points_xy, shifted_xy = cv2.perspectiveTransform(
            np.array([crack.points_xy, crack.points_xy + compute_normals(crack.points_xy)]), homography
        )
        distances_px, indices = tree.query(points_xy)
        is_matched = distances_px < MATCH_DISTANCE_PX
        # At a junction, a few points lie nearest to the other branch.
        is_matched &= np.bincount(owners[indices], is_matched)[owners[indices]] >= MIN_MATCHED_POINTS
        if compute_length_weights(crack.points_xy)[is_matched].sum() >= MIN_LENGTH_PX:
            magnifications = compute_norms(shifted_xy - points_xy).clip(1e-6)
            widths_px = np.array([crack.widths_px, second_widths_px[indices] / magnifications])[:, is_matched]
            yield Comparison(tuple(np.median(widths_px, axis=1)), tuple(widths_px.max(axis=1)))


def print_table(groups: dict[str, list[Comparison]], relative: float, absolute_px: float) -> None:
    """Print, per group and in total, the differences and the share within either tolerance."""
    print(f"Tolerance: {relative:.0%} or {absolute_px} px. Differences are the median and 90th percentile.")
    print(f"{'':26}{'cracks':>6}{'median width':>30}{'governing width':>30}{'grade flips':>13}")
    for name, comparisons in (groups | {"all": list(itertools.chain(*groups.values()))}).items():
        if not comparisons:
            continue
        median_px, governing_px = np.array(comparisons).transpose(1, 2, 0)
        row = f"{name:26}{len(comparisons):6}"
        for first_px, second_px in (median_px, governing_px):
            differences_px = np.abs(second_px - first_px)
            within = np.mean(differences_px <= np.maximum(relative * first_px, absolute_px))
            row += "{:8.2f} {:5.2f} px {:5.0%} within".format(
                *np.quantile(differences_px, (0.5, 0.9)), within
            )
        first_grades, second_grades = np.digitize(governing_px, GRADE_LIMITS_PX)
        print(f"{row}{np.mean(first_grades != second_grades):13.1%}")


@app.command(name="transforms")
def score_transforms(*photos: Path) -> None:
    """Compare each photo with recompressed, re-exposed, rotated and resized copies of itself."""
    model = crackline.load_model()
    groups: dict[str, list[Comparison]] = {name: [] for name in TRANSFORMS}
    for path in photos:
        rgb = crackline.open_photo(path).read()
        reference = crackline.detect(rgb, model=model).cracks
        for name, transform in TRANSFORMS.items():
            transformed, homography = transform(rgb)
            groups[name] += compare_cracks(
                reference, crackline.detect(transformed, model=model).cracks, homography
            )
    print_table(groups, relative=0.1, absolute_px=0.3)


@app.command(name="views")
def score_views(*directories: Path) -> None:
    """Compare every pair of overlapping photos in each directory, in the coarser photo's pixels."""
    model = crackline.load_model()
    groups: dict[str, list[Comparison]] = {}
    for directory in directories:
        images = [crackline.open_photo(path).read() for path in sorted(directory.glob("*.jpg"))]
        cracks = [crackline.detect(rgb, model=model).cracks for rgb in images]
        features = [extract_features(rgb, rgb.shape[1::-1]) for rgb in images]
        groups[directory.name] = []
        for first, second in itertools.combinations(range(len(images)), 2):
            pair = register_pair(features[first], features[second])
            if not isinstance(pair, PairRegistration):
                continue
            if pair.source_xy.var(axis=0).sum() < pair.target_xy.var(axis=0).sum():
                groups[directory.name] += compare_cracks(cracks[first], cracks[second], pair.homography)
            else:
                groups[directory.name] += compare_cracks(
                    cracks[second], cracks[first], pair.invert().homography
                )
    print_table(groups, relative=0.15, absolute_px=0.5)


if __name__ == "__main__":
    app()
