"""The figures in docs/measuring.md.

python benchmarks/measuring.py real WIDTHS.CSV
python benchmarks/measuring.py rendered
python benchmarks/measuring.py rough
python benchmarks/measuring.py lengths
python benchmarks/measuring.py card
python benchmarks/measuring.py speed PHOTO.JPG
"""

import csv
import io
import itertools
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from cyclopts import App
from PIL import Image

import crackline
from crackline.inspection.crack_measurement import measure_cracks
from crackline.scale.card import find_card
from crackline.scale.card_sheet import render_card_sheet
from crackline.synthetic.canvas import gaussian_blur, rasterize_polyline, sample_noise_1d
from crackline.synthetic.cracks import sample_crack_path
from crackline.synthetic.specimens import (
    compute_line_offsets,
    render_slit,
    render_tilted_print,
    simulate_photo,
)
from crackline.tracing.filtering import FilterConfig
from crackline.tracing.pipeline import trace_centrelines
from crackline.widths import calibration

app = App()


def measure_profiles(rows: list[dict[str, str]], lip_offset_px: float, margin_reduction: float) -> np.ndarray:
    """Return (N, 3) lower bound, width and upper bound, with each profile extruded to a straight crack."""
    results = []
    with patch.multiple(calibration, LIP_OFFSET_PX=lip_offset_px, LOWER_MARGIN_REDUCTION=margin_reduction):
        for row in rows:
            grey = np.tile(np.array(row["profile"].split(), float).round().astype(np.uint8), (48, 1))
            mask = np.abs(np.indices(grey.shape)[1] - grey.shape[1] // 2) <= 2
            (crack,) = crackline.inspect_mask(np.dstack([grey] * 3), mask).cracks
            results.append((crack.width_interval_px[0], crack.width_px, crack.width_interval_px[1]))
    return np.array(results)


def read_column(rows: list[dict[str, str]], name: str) -> np.ndarray:
    """Return one numeric column of `rows`."""
    return np.array([float(row[name]) for row in rows])


def fit_calibration(rows: list[dict[str, str]]) -> tuple[float, float]:
    """Return the lip offset of least mean error, and the margin reduction that gives 90% coverage."""
    expected_px = read_column(rows, "width_mm") / read_column(rows, "mm_per_px")
    grid = np.linspace(0, 1, 101)[:, None]
    # The results are linear in each constant, so its two extremes give all of them.
    start, stop = (measure_profiles(rows, offset_px, 0)[:, 1] for offset_px in (0, 1))
    lip_offset_px = grid[np.abs(start + grid * (stop - start) - expected_px).mean(axis=1).argmin(), 0]
    (start, _, high), (stop, _, _) = (measure_profiles(rows, lip_offset_px, value).T for value in (0, 1))
    coverages = ((start + grid * (stop - start) <= expected_px) & (expected_px <= high)).mean(axis=1)
    return lip_offset_px, grid[np.abs(coverages - 0.9).argmin(), 0]


@app.command(name="real")
def score_real_widths(widths: Path) -> None:
    """Score each structure's real profiles, with the calibration that the other structure gives."""
    with widths.open(newline="") as file:
        all_rows = list(csv.DictReader(file))
    print("structure  profiles  offset px  reduction  mean error px  bias px  within 0.05 mm  coverage")
    for structure in sorted({row["structure"] for row in all_rows}):
        rows = [row for row in all_rows if row["structure"] == structure]
        mm_per_px = read_column(rows, "mm_per_px")
        expected_px = read_column(rows, "width_mm") / mm_per_px
        for constants in (
            (0, 0),
            fit_calibration([row for row in all_rows if row["structure"] != structure]),
        ):
            low, widths_px, high = measure_profiles(rows, *constants).T
            errors_px = widths_px - expected_px
            print(
                f"{structure:9} {len(rows):9} {constants[0]:10.2f} {constants[1]:10.2f}"
                f" {np.abs(errors_px).mean():14.3f} {errors_px.mean():+8.2f}"
                f" {np.mean(np.abs(errors_px) * mm_per_px <= 0.05):15.1%}"
                f" {np.mean((low <= expected_px) & (expected_px <= high)):9.1%}"
            )


@app.command(name="rendered")
def score_rendered_widths() -> None:
    """Score straight slits at random angles on textured concrete, as JPEG from a linear camera."""
    rng = np.random.default_rng(0)
    print("width px  blur px  slits  mean error  within 0.3 px or 5%  coverage  flagged")
    for widths_px, blurs_px in itertools.product(
        ((0.5, 1, 2, 3), (4, 6, 8), (10, 14, 20, 30, 45, 100)), ((0.6, 0.8, 1.0), (1.5, 2.5))
    ):
        scores = []
        for width_px, blur_px, floor in itertools.product(widths_px, blurs_px, (0, 0.1, 0.25, 0.5)):
            offsets = compute_line_offsets(int(200 + 3 * width_px), rng.uniform(0, 180))
            photo = simulate_photo(render_slit(offsets, width_px, floor, blur_px), int(rng.integers(1000)))
            crack = crackline.inspect_mask(photo, np.abs(offsets) <= width_px / 2 + 1.5).cracks[0]
            error_px, (low, high) = abs(crack.width_px - width_px), crack.width_interval_px
            is_accurate = error_px <= max(0.3, 0.05 * width_px)
            scores.append((error_px / width_px, is_accurate, low <= width_px <= high, bool(crack.flags)))
        print(
            f"{widths_px[0]:3}-{widths_px[-1]:<4} {blurs_px[0]:4}-{blurs_px[-1]} {len(scores):6}",
            "{:11.1%} {:20.0%} {:9.0%} {:8.0%}".format(*np.mean(scores, axis=0)),
        )


@app.command(name="rough")
def score_rough_cracks() -> None:
    """Score tortuous cracks of varying width, from a linear camera and with a tone curve and sharpening."""
    print("camera     mean error px  bias px  coverage")
    for camera, exponent, sharpening in (("linear", 1, 0), ("processed", 1.4, 0.8)):
        rng, scores = np.random.default_rng(0), []
        for width_px, floor in itertools.product((1, 2, 3, 4, 6, 10, 16), (0.02, 0.05, 0.1)):
            path_xy = sample_crack_path(rng, np.full(2, 200), rng.uniform(0, np.pi), 600, 5 + 0.3 * width_px)
            widths_px = width_px * np.exp(0.15 * sample_noise_1d(rng, len(path_xy), 5))
            coverage = rasterize_polyline((400, 400), path_xy, widths_px)
            photo = simulate_photo((1 - (1 - floor) * gaussian_blur(coverage, 0.7)) ** exponent)
            photo = cv2.addWeighted(photo, 1 + sharpening, gaussian_blur(photo, 1.2), -sharpening, 0)
            crack = crackline.inspect_mask(photo, gaussian_blur(coverage, 1) > 0.1).cracks[0]
            error_px, (low, high) = crack.width_px - width_px, crack.width_interval_px
            scores.append((abs(error_px), error_px, low <= width_px <= high))
        print(f"{camera:10}", "{:13.2f} {:+8.2f} {:9.0%}".format(*np.mean(scores, axis=0)))


@app.command(name="lengths")
def score_lengths() -> None:
    """Lines 300 px long and half circles of radius 60 and 150, every 7.5 degrees."""
    y, x = np.indices((400, 400)) - 200.2
    errors = []
    for angle, thickness in itertools.product(np.radians(np.arange(0, 180, 7.5)), (1.5, 4, 9)):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        shapes = [(np.hypot(np.maximum(np.abs(along) - 150, 0), across), 300)]
        for radius in (60, 150):
            to_ends = np.hypot(np.abs(along) - radius, across)
            shapes.append((np.where(across > 0, np.abs(np.hypot(x, y) - radius), to_ends), np.pi * radius))
        for distances, length in shapes:
            mask = distances <= thickness / 2
            photo = np.dstack([np.where(mask, 40, 160).astype(np.uint8)] * 3)
            errors.append(crackline.inspect_mask(photo, mask).length_px / length - 1)
    print(f"{len(errors)} shapes: from {min(errors):+.1%} to {max(errors):+.1%}")


@app.command(name="card")
def score_card() -> None:
    """The printed page at a tilt, in a 3 MP frame. Errors are of 10 mm steps on and around the card."""
    page = np.asarray(Image.open(io.BytesIO(render_card_sheet("png"))).convert("L"))
    reflectance = 0.04 + 0.76 / 255 * page[200:1400, 150:1950].astype(np.float32)
    starts = np.array(list(itertools.product((-90, 90, 270), (-60, 60, 180))), float)
    rng = np.random.default_rng(0)
    for span, tilt in itertools.product((0.1, 0.3), (0, 20, 35)):
        errors = []
        for turn in rng.uniform(0, 360, 4):
            light, to_pixels = render_tilted_print(reflectance, 0.1, (2000, 1500), tilt, turn, span)
            scale = find_card(crackline.open_photo(simulate_photo(light))).scale
            for step in ((10, 0), (0, 10)):
                a, b = (
                    scale.to_mm(cv2.perspectiveTransform(p[None], to_pixels)[0])
                    for p in (starts, starts + step)
                )
                errors += list(np.abs(np.hypot(*(a - b).T) / 10 - 1))
        print(f"card {span:.0%} of the frame, tilt {tilt:2} degrees: worst error {max(errors):.2%}")


@app.command(name="speed")
def measure_speed(photo: Path) -> None:
    """CPU seconds to trace and measure masks drawn over a large photo, against the time to decode it."""
    rgb = np.array(Image.open(photo))
    opened = crackline.open_photo(rgb)
    print(f"{'decoding':34} {measure_cpu_seconds(lambda: np.asarray(Image.open(photo))):6.3f}")
    print(f"{'looking for the card':34} {measure_cpu_seconds(lambda: find_card(opened)):6.3f}")
    for count, thickness in ((0, 5), (5, 5), (50, 5), (200, 5), (2, 100)):
        rng, probabilities = np.random.default_rng(0), np.zeros(rgb.shape[:2], np.uint8)
        for _ in range(count):
            centre_xy = rng.uniform(0.25, 0.75, 2) * rgb.shape[1::-1]
            path_xy = sample_crack_path(rng, centre_xy, rng.uniform(0, np.pi), 2000, 4 + thickness / 2)
            cv2.polylines(probabilities, [path_xy.round().astype(np.int32)], False, 255, thickness)

        def trace_and_measure(probabilities: np.ndarray = probabilities) -> tuple[crackline.Crack, ...]:
            traced = trace_centrelines(opened, lambda window: probabilities[window.slices], FilterConfig())
            return measure_cracks(opened, *traced, mask_bounds_width=True)

        length = sum(crack.length_px for crack in trace_and_measure())
        label = f"{length:,.0f} px of crack, {thickness} px mask"
        print(f"{label:34} {measure_cpu_seconds(trace_and_measure):6.3f}")


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    app()
