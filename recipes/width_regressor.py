"""Train the width regressor, in about 30 CPU-minutes.

python recipes/width_regressor.py src/crackline/widths/regressor.onnx DIRECTORY... --surfaces DIRECTORY

The true widths are those of rendered cracks. The directories hold unlabelled photos of real cracks, which
only enforce that two views of a crack agree. `--surfaces` holds photos to render cracks on.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import torch
from cyclopts import run

import crackline
from crackline.segment.tiles import Pixels
from crackline.training.scene_photos import list_photos
from crackline.training.widths.dataset import render_strips
from crackline.training.widths.loop import export_network, train_network
from crackline.training.widths.network import WidthNetwork
from crackline.training.widths.view_pairs import MIN_CRACK_LENGTH_PX, TracedCrack, sample_view_pairs

MAX_REAL_WIDTH_PX = 20
"""A wider crack would not fit into a profile of an enlarged view."""


def read_photos(directories: Sequence[Path]) -> Iterator[Pixels]:
    """Return the RGB of each photo in `directories`."""
    return (crackline.open_photo(path).read() for path in list_photos(Path(), list(map(str, directories))))


def trace_cracks(directories: Sequence[Path]) -> Iterator[TracedCrack]:
    """Yield the cracks that the default model finds, each repeated in proportion to its length."""
    model = crackline.load_model()
    for rgb in read_photos(directories):
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        for crack in crackline.detect(rgb, model=model).cracks:
            if crack.max_width_px < MAX_REAL_WIDTH_PX:
                yield from [(grey, crack.points_xy)] * int(crack.length_px // MIN_CRACK_LENGTH_PX)


def train_regressor(
    output_path: Path,
    *photo_directories: Path,
    surfaces: list[Path],
    strip_count: int = 70_000,
    pair_count: int = 12_000,
    step_count: int = 30_000,
    seed: int = 0,
) -> None:
    """Render the training data, train a new network and write it to `output_path` as ONNX."""
    torch.manual_seed(seed)
    network = WidthNetwork()
    pairs = sample_view_pairs(list(trace_cracks(photo_directories)), pair_count, seed)
    grey_surfaces = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in read_photos(surfaces)]
    train_network(network, render_strips(strip_count, seed, grey_surfaces), pairs, step_count)
    export_network(network, output_path)


if __name__ == "__main__":
    run(train_regressor)
