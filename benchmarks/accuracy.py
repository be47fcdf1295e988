"""The model card's figures: what `detect` finds on photos that the model was not trained on.

python benchmarks/accuracy.py DATA/benchmark [--model FILE] [--only field,drone] [--sensitivity 0.7]
"""

import argparse
import math
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from skimage.morphology import skeletonize

import crackline
from crackline.evaluation import count_centreline_matches
from crackline.labels import read_dataset
from crackline.photo import open_photo
from crackline.segment import load_model, pyramid
from crackline.synthetic import RenderedCrack
from crackline.synthetic.canvas import blend_colour, gaussian_blur, to_linear, to_srgb
from crackline.synthetic.cracks import make_crack_mask, rasterize_cracks, sample_crack_path

TOLERANCE_KERNEL = np.ones((9, 9), np.uint8)


def format_scores(counts):
    tp, fp, fn = np.sum(counts, axis=0)
    return (
        f"clIoU {tp / (tp + fp + fn):.3f}, recall {tp / (tp + fn):.3f}, precision {tp / max(tp + fp, 1):.3f}"
    )


def format_halves(counts):
    """The scores of alternate photos show the sampling error."""
    halves = (format_scores(counts[start::2]).split(",")[0] for start in (0, 1))
    return f"{format_scores(counts)} (halves: {', '.join(halves)})"


def read_photos(directory):
    return (open_photo(path).read() for path in sorted(directory.glob("*.jpg")))


def score_dataset(data, detect, name, transform=lambda rgb: rgb):
    samples = read_dataset(data / name)
    return format_halves(
        [count_centreline_matches(s.mask(), detect(transform(s.photo())).mask) for s in samples]
    )


def score_field(data, detect):
    """Also counts the photos whose widest crack is labelled, and the rows per labelled component."""
    counts, is_widest_labelled, row_counts, network_counts = [], [], [], []
    for sample in read_dataset(data / "field"):
        truth, inspection = sample.mask(), detect(sample.photo())
        counts.append(count_centreline_matches(truth, inspection.mask))
        _, labels = cv2.connectedComponents(cv2.dilate(truth.view(np.uint8), TOLERANCE_KERNEL))
        components = {}
        for crack in inspection.cracks:
            xs, ys = crack.points_xy.round().astype(int).clip(0, np.array(truth.shape[::-1]) - 1).T
            if (labels[ys, xs] > 0).mean() >= 0.5:
                components[crack] = np.bincount(labels[ys, xs])[1:].argmax()
        widest = max(inspection.cracks, key=lambda crack: crack.max_width_px, default=None)
        is_widest_labelled.append(widest in components)
        for label in set(components.values()):
            networks = [crack.network for crack, component in components.items() if component == label]
            row_counts.append(len(networks))
            network_counts.append(len(set(networks)))
    return (
        f"{format_halves(counts)}; widest is labelled in {sum(is_widest_labelled)} of {len(counts)}; "
        f"{np.mean(row_counts):.2f} rows and {np.mean(network_counts):.2f} networks per detected component"
    )


def underexpose_photo(rgb):
    return to_srgb(to_linear(rgb) / 16)


def add_noise(rgb):
    return cv2.add(rgb, 10 * np.random.default_rng(0).standard_normal(rgb.shape, np.float32), dtype=cv2.CV_8U)


def score_tiles(data, detect):
    rates = []
    for kind in ("cracked", "uncracked"):
        flags = [bool(detect(rgb).cracks) for rgb in read_photos(data / "sdnet2018" / kind)]
        rates.append(f"{np.mean(flags):.1%} of {kind} flagged (second half: {np.mean(flags[1::2]):.1%})")
    return ", ".join(rates)


def score_facades(data, detect):
    masks = [detect(rgb).mask for rgb in read_photos(data / "no-cracks")]
    return f"{sum(skeletonize(m).sum() for m in masks) / sum(m.size for m in masks) * 1e6:.1f} px per MP"


def score_filled_cracks(data, detect):
    """Pale rendered cracks of 2, 4 and 8 px on real surfaces."""
    found_count = flagged_count = 0
    surfaces = list(read_photos(data / "sdnet2018" / "uncracked"))[::6]
    for seed, surface in enumerate(surfaces):
        light, width_px = to_linear(surface), (2.0, 4.0, 8.0)[seed % 3]
        path_xy = sample_crack_path(np.random.default_rng(seed), np.full(2, 128), 0.2, 512, 5 + width_px / 2)
        cracks = [RenderedCrack(path_xy, np.full(len(path_xy), width_px))]
        coverage = rasterize_cracks(light.shape, cracks)
        blend_colour(light, gaussian_blur(coverage, 0.7), min(2.2 * float(light.mean()), 0.95))
        inspection = detect(to_srgb(light))
        tp, _, fn = count_centreline_matches(make_crack_mask(coverage, cracks), inspection.mask)
        found_count += tp > fn
        flagged_count += tp > fn and "filled" in " ".join(inspection.cracks[0].remarks)
    return f"{found_count} of {len(surfaces)} found, {flagged_count} of them flagged as filled"


def score_consistency(data, detect):
    """Agreement of the model with itself on the field photos."""
    counts = {"rotated by 90 degrees": [], "resized to 3/4": []}
    for rgb in read_photos(data / "field" / "images"):
        mask = detect(rgb).mask
        small_mask = detect(cv2.resize(rgb, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)).mask
        variants = (
            np.rot90(detect(np.rot90(rgb)).mask, -1),
            cv2.resize(small_mask * np.uint8(255), mask.shape[::-1]) > 127,
        )
        for rows, variant in zip(counts.values(), variants, strict=True):
            rows.append(count_centreline_matches(mask, np.ascontiguousarray(variant)))
    return "; ".join(f"{name}: {format_scores(rows).split(',')[0]}" for name, rows in counts.items())


def score_orientations(data, detect):
    """The field photos in three other orientations, whose mean varies less than one score."""
    transforms = (np.flipud, np.rot90, partial(np.swapaxes, axis1=0, axis2=1))
    counts = []
    for sample in read_dataset(data / "field"):
        pair = sample.photo(), sample.mask()
        for transform in transforms:
            rgb, truth = (np.ascontiguousarray(transform(image)) for image in pair)
            counts.append(count_centreline_matches(truth, detect(rgb).mask))
    return format_scores(counts)


def score_exact_inference(data, detect):
    """The default weights in float32, without sparse inference."""
    from crackline.training.model_file import load_network, save_model

    with tempfile.TemporaryDirectory() as directory:
        save_model(*load_network("default"), path := Path(directory) / "float.onnx")
        detect = partial(detect, model=load_model(path, threads=1))
    with patch.object(pyramid, "MAX_DENSE_PIXELS", math.inf):
        return "; ".join(f"{name}: {score_dataset(data, detect, name)}" for name in ("field", "drone"))


BENCHMARKS = {
    "field": score_field,
    "orientations": score_orientations,
    "dark": partial(score_dataset, name="field", transform=underexpose_photo),
    "noise": partial(score_dataset, name="field", transform=add_noise),
    "drone": partial(score_dataset, name="drone"),
    "deepcrack": partial(score_dataset, name="deepcrack/test"),
    "deepcrack-train": partial(score_dataset, name="deepcrack/train"),
    "sdnet2018": score_tiles,
    "no-cracks": score_facades,
    "filled": score_filled_cracks,
    "consistency": score_consistency,
    "exact": score_exact_inference,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--only", default=",".join(BENCHMARKS))
    parser.add_argument("--sensitivity", type=float, default=0.5)
    options = parser.parse_args()
    model = load_model(options.model, threads=1)
    detect = partial(crackline.detect, model=model, sensitivity=options.sensitivity)
    for name in options.only.split(","):
        print(f"{name}: {BENCHMARKS[name](options.data, detect)}", flush=True)


if __name__ == "__main__":
    main()
