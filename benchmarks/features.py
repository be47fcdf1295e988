"""Every other function and command, on a usual input and on ten times as much.

python benchmarks/features.py [photo] [labels] [fixed]

handover.py and review.py time large surveys. All inputs are rendered.
A growth far above 10 is work that does not scale.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from detect import measure_best_time_s, run_command
from PIL import Image

import crackline
from crackline.evaluation.output import format_markdown_table
from crackline.export.formats import FORMATS
from crackline.labels import read_dataset
from crackline.synthetic import render_wall
from crackline.training.crops import LabelledCropSampler
from crackline.training.recipe import Recipe

Timings = Iterator[tuple[str, float]]
CELL_PX = 200


def map_cracking(width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Concrete that is cracked all over into cells of about `CELL_PX`, and its mask."""
    rng, seeds = np.random.default_rng(0), np.ones((height, width), np.uint8)
    seeds.flat[rng.choice(seeds.size, seeds.size // CELL_PX**2)] = 0
    cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)[1].astype(np.float32)
    places = np.indices((height, width), np.float32)[::-1]
    for axis in places:
        axis += cv2.resize(rng.normal(0, 3, (height // 14, width // 14)), (width, height))
    cells = cv2.remap(cells, *places, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    rgb = np.pad(render_wall(1024, 1024, widths_px=()).rgb, ((0, height), (0, width), (0, 0)), "symmetric")
    shade = 1 - 0.7 * cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)
    return (rgb[:height, :width] * shade[..., None]).astype(np.uint8), mask


def time_photo_features(scratch: Path, times: int) -> Timings:
    """One photo of map cracking: 1.6 and 16 MP."""
    rgb, mask = map_cracking(round(1460 * times**0.5), round(1096 * times**0.5))
    Image.fromarray(rgb).save(path := scratch / "map.jpg", quality=92)
    model, out = crackline.load_model(), scratch / "out"
    found = crackline.inspect_mask(rgb, mask)
    scale, rule = crackline.Scale.uniform(0.1), crackline.load_rule("aashto-reinforced")
    yield "open_photo", measure_best_time_s(lambda: crackline.open_photo(path))
    yield "detect", measure_best_time_s(lambda: crackline.detect(path, model=model), 1)
    yield "inspect_mask", measure_best_time_s(lambda: crackline.inspect_mask(path, mask), 1)
    yield "Inspection.scaled, .grade", measure_best_time_s(lambda: found.scaled(scale, rule).grade)
    yield "Inspection.mask", measure_best_time_s(lambda: found.scaled(None).mask)
    yield "crackline detect", run_command("detect", path, "-o", out, "--mm-per-px", 0.1).wall_s
    yield "crackline report", run_command("report", out).wall_s
    for name in FORMATS:
        yield f"crackline export --format {name}", run_command("export", out, "--format", name).wall_s


def time_label_features(scratch: Path, times: int) -> Timings:
    """Labelled tiles of 512 x 384: 100 and 1,000."""
    walls = [render_wall(512, 384, seed) for seed in range(10)]
    for folder in ("images", "masks"):
        (scratch / folder).mkdir()
    for number in range(100 * times):
        Image.fromarray(walls[number % 10].rgb).save(scratch / f"images/{number}.jpg", comment=str(number))
        Image.fromarray(walls[number % 10].mask).save(scratch / f"masks/{number}.png")
    yield "read_dataset", measure_best_time_s(lambda: read_dataset(scratch), 1)
    crops = LabelledCropSampler(read_dataset(scratch), Recipe())
    for title in ("first", "later"):
        yield (
            f"training crops, {title} epoch",
            measure_best_time_s(
                lambda: [
                    crops.sample_crop(np.random.default_rng(n), n) for n in range(crops.crops_per_epoch)
                ],
                1,
            ),
        )
    for option, folder in (("--predictions", "masks"), ("-o", "scores")):
        yield (
            f"crackline evaluate {option}",
            run_command("evaluate", scratch, option, scratch / folder).wall_s,
        )


def time_fixed_features(scratch: Path) -> Timings:
    yield "load_model", measure_best_time_s(crackline.load_model)
    yield "crackline card", run_command("card", "-o", scratch / "card.pdf").wall_s
    yield "crackline demo", run_command("demo", "-o", scratch / "demo").wall_s


def time_group(group, *arguments) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        return dict(group(Path(scratch), *arguments))


def main() -> None:
    chosen = sys.argv[1:]
    for group_name, group in {"photo": time_photo_features, "labels": time_label_features}.items():
        if group_name in chosen or not chosen:
            usual, large = time_group(group, 1), time_group(group, 10)
            rows = [
                {"seconds": name, "usual": usual[name], "ten times": each, "growth": each / usual[name]}
                for name, each in large.items()
            ]
            print(f"{group.__doc__}\n\n{format_markdown_table(rows)}\n", flush=True)
    if "fixed" in chosen or not chosen:
        timings = time_group(time_fixed_features)
        print(format_markdown_table([{"": name, "seconds": each} for name, each in timings.items()]))


if __name__ == "__main__":
    main()
