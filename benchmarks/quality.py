"""Accuracy and cost of the photo assessment.

python benchmarks/quality.py verdicts DIR...        the verdict on sharp photos, and on degraded copies
python benchmarks/quality.py detection-limit DIR    the recall of rendered cracks on uncracked tiles, by blur
python benchmarks/quality.py cost PHOTO             CPU time of decoding, assessment and colour conversion
"""

import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from cyclopts import App
from PIL import Image

import crackline
from crackline.photo import Quality, assess_cells, is_photo, open_photo
from crackline.photo.colour import ColourSpace, convert_to_srgb

app = App(help=__doc__, help_format="plaintext")
RNG = np.random.default_rng(0)


def apply_shake(grey: np.ndarray) -> np.ndarray:
    line = np.pad(np.ones((1, 9), np.float32), ((5, 5), (1, 1)))
    line = cv2.warpAffine(line, cv2.getRotationMatrix2D((5, 5), RNG.uniform(0, 180), 1), (11, 11))
    return cv2.filter2D(grey, -1, line / line.sum())


def apply_defocus(grey: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(grey, (0, 0), sigma_px)


def add_noise(grey: np.ndarray, sigma: float = 2) -> np.ndarray:
    return cv2.add(grey, cv2.randn(np.empty(grey.shape, np.int16), 0, sigma), dtype=cv2.CV_8U)


def defocus_half(grey: np.ndarray) -> np.ndarray:
    return np.vstack([grey[: len(grey) // 2], apply_defocus(grey[len(grey) // 2 :], 4)])


DEGRADATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "9 px shake": apply_shake,
    "shake and noise": lambda grey: add_noise(apply_shake(grey)),
    "defocus 3 px": lambda grey: apply_defocus(grey, 3),
    "defocus 6 px and noise": lambda grey: add_noise(apply_defocus(grey, 6)),
    "half defocused": defocus_half,
    "4 stops under": lambda grey: cv2.convertScaleAbs(grey, alpha=2 ** (-4 / 2.2)),
    "3 stops over": lambda grey: cv2.convertScaleAbs(grey, alpha=2 ** (3 / 2.2)),
}


def permits_no_cracks(pixels: np.ndarray) -> bool:
    photo = open_photo(pixels)
    inspection = crackline.Inspection(photo.width, photo.height, quality=Quality(cells=assess_cells(photo)))
    return inspection.scaled(None).quality.assessable


@app.command(name="verdicts")
def count_verdicts(*directories: Path) -> None:
    """Count the photos that could have the status "no cracks", and degraded copies that could not."""
    for directory in directories:
        paths = sorted(filter(is_photo, directory.rglob("*")))
        passed_count, caught_counts = 0, dict.fromkeys(DEGRADATIONS, 0)
        for photo in map(open_photo, paths):
            grey = cv2.cvtColor(photo.read(), cv2.COLOR_RGB2GRAY)
            passed_count += permits_no_cracks(grey)
            for name, degrade in DEGRADATIONS.items():
                saved = cv2.imdecode(cv2.imencode(".jpg", degrade(grey))[1], cv2.IMREAD_GRAYSCALE)
                caught_counts[name] += not permits_no_cracks(saved)
        print(f"{directory}: {passed_count} of {len(paths)} pass. Caught: {caught_counts}")


@app.command(name="detection-limit")
def measure_detection_limit(directory: Path) -> None:
    """Print the detected fraction of a crack with a 20% floor, on 24 tiles of 256 px from `directory`."""
    paths = sorted(filter(is_photo, directory.rglob("*")))
    tiles = [
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[:256, :256] for path in paths[:: len(paths) // 24][:24]
    ]
    y, x = np.indices((256, 256), np.float32)
    waves = ((410, 14), (170, 7), (73, 3), (31, 1))
    centrelines = [
        128 + sum(size * np.sin(2 * np.pi * (x / period + RNG.random())) for period, size in waves)
        for _ in tiles
    ]
    model = crackline.load_model(threads=1)

    def measure_recall(tile: np.ndarray, centreline: np.ndarray, width_px: float, blur_px: float) -> float:
        coverage = (
            np.minimum(y + 0.5, centreline + width_px / 2) - np.maximum(y - 0.5, centreline - width_px / 2)
        ).clip(0)
        # The tile already has a blur of about 0.8 px.
        linear = (tile / 255) ** 2.2 * (1 - 0.8 * apply_defocus(coverage, 0.8))
        linear = apply_defocus(linear, max(blur_px**2 - 0.64, 0.01) ** 0.5)
        grey = add_noise(np.rint(255 * linear ** (1 / 2.2)).astype(np.uint8), 1)
        return min(crackline.detect(grey, model=model).length_px / 256, 1)

    for blur_px in (0.8, 1.3, 2.2):
        recalls = {
            width_px: np.mean(
                [measure_recall(*pair, width_px, blur_px) for pair in zip(tiles, centrelines, strict=True)]
            )
            for width_px in (0.5, 1, 1.5, 2)
        }
        print(
            f"blur {blur_px} px:", ", ".join(f"{width} px {recall:.0%}" for width, recall in recalls.items())
        )


@app.command(name="cost")
def measure_cost(path: Path) -> None:
    """Print the minimum CPU time of each stage over 5 runs on one thread."""
    cv2.setNumThreads(1)
    photo = open_photo(path)
    stages: dict[str, Callable[[], object]] = {
        "Pillow decoding": lambda: np.asarray(Image.open(path)),
        "open_photo": lambda: open_photo(path),
        "assess_cells": lambda: assess_cells(photo),
        "Display P3 to sRGB": lambda: convert_to_srgb(photo.read(), ColourSpace(primaries_code=12)),
    }
    for name, run_stage in stages.items():
        durations_s = []
        for _ in range(5):
            start_s = time.process_time()
            run_stage()
            durations_s.append(time.process_time() - start_s)
        print(f"{name}: {1000 * min(durations_s):.0f} ms")


if __name__ == "__main__":
    app()
