"""Accuracy and cost of element maps.

python benchmarks/mapping.py cut PHOTO_OR_DIR...   views cut from each photo, against the uncut photo
python benchmarks/mapping.py joins DIR...          every pair of photos that registers, to check by eye
python benchmarks/mapping.py cost DIR              CPU time of mapping beside detection, on any photos
python benchmarks/mapping.py sweep [COUNT...]      time, memory and drift on a wall in 50 and 500 photos
"""

import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np
import shapely
from cyclopts import App
from PIL import Image

import crackline
from crackline.export.photo_images import render_photo_images
from crackline.mapping import Face, load_element_maps
from crackline.photo import is_photo, open_photo
from crackline.registration import PairRegistration, extract_features, register_pair
from crackline.scale import Scale
from crackline.survey import ExecutionOptions, Survey, run_survey
from crackline.synthetic.views import CameraView

app = App(help=__doc__, help_format="plaintext")

MM_PER_PX = 0.2
ROTATION_DEG, ZOOM, TILT, DISTORTION, GAIN = 6.0, 0.1, 0.05, 0.03, 0.15
"""The greatest deviation of a cut view. The first view is square-on, and alone has a scale."""


def list_photos(paths: Sequence[Path]) -> list[Path]:
    return sorted(file for path in paths for file in (path, *path.rglob("*")) if is_photo(file))


def sample_view(rng: np.random.Generator, centre_xy, size, strength: float = 1.0) -> CameraView:
    rotation, zoom, tilt_x, tilt_y, distortion, gain = strength * rng.uniform(-1, 1, 6)
    zoom = 1 + ZOOM * zoom
    photo_size = (round(size[0] * zoom), round(size[1] * zoom))
    tilt = (TILT * tilt_x, TILT * tilt_y)
    return CameraView(
        tuple(centre_xy),
        photo_size,
        ROTATION_DEG * rotation,
        zoom,
        tilt,
        DISTORTION * distortion,
        1 + GAIN * gain,
    )


def get_footprint(view: CameraView) -> shapely.Polygon:
    outline = shapely.segmentize(shapely.box(0, 0, *view.size), 50)
    return shapely.Polygon(view.to_image(shapely.get_coordinates(outline) - 0.5))


def cut_views(rng: np.random.Generator, size: tuple[int, int], overlap: float) -> Iterator[CameraView]:
    """Yield a grid of 3 x 2 views, each moved inwards until it lies inside the photo."""
    grid = np.array((3, 2) if size[0] > size[1] else (2, 3))
    view_size = np.array(size) / (1 + (grid - 1) * (1 - overlap))
    for index, cell in enumerate(product(*map(range, grid))):
        view = sample_view(rng, view_size * (0.5 + np.array(cell) * (1 - overlap)), view_size, index > 0)
        low, high = np.reshape(get_footprint(view).bounds, (2, 2))
        shift = np.maximum(-low, 0) - np.maximum(high - size, 0)
        yield CameraView(**vars(view) | {"centre_xy": tuple(view.centre_xy + shift)})


def detect_serially(directory: Path, out: Path) -> Survey:
    run_survey([directory], out, execution=ExecutionOptions(cores=1), render_images=render_photo_images)
    return Survey(out)


def load_faces(survey: Survey) -> list[Face]:
    return [face for element in load_element_maps(survey) for face in element.faces]


def measure_scale_errors(faces: Sequence[Face], views: dict[str, CameraView]) -> list[tuple[float, float]]:
    """Return each scaled photo's relative error of mm per px at its centre, and its stated error."""
    return [
        (view.scale.mm_per_px * views[view.photo].zoom / MM_PER_PX - 1, view.scale.error)
        for face in faces
        for view in face.views
        if view.scale
    ]


@app.command(name="cut")
def score_cut_photos(*paths: Path, seed: int = 1, keep: Path | None = None) -> None:
    """The truth is the uncut photo's detection, clipped to the area that the views cover."""
    rng, rows, scale_errors = np.random.default_rng(seed), [], []
    print("photo | overlap | faces | length: uncut, summed, mapped | cracks: uncut, summed, mapped")
    for path in list_photos(paths):
        rgb, overlap = open_photo(path).read(), rng.uniform(0.25, 0.6)
        views = {f"{index}.jpg": view for index, view in enumerate(cut_views(rng, rgb.shape[1::-1], overlap))}
        covered = shapely.union_all([get_footprint(view) for view in views.values()])
        clipped = [
            (shapely.LineString(crack.points_xy) & covered).length for crack in crackline.detect(rgb).cracks
        ]
        with tempfile.TemporaryDirectory() as scratch:
            directory = (keep or Path(scratch)) / path.stem
            (directory / "photos").mkdir(parents=True, exist_ok=True)
            for name, view in views.items():
                Image.fromarray(view.render(rgb)).save(directory / "photos" / name, quality=95)
            survey = detect_serially(directory / "photos", directory / "out")
            survey.set_scale(Scale.uniform(MM_PER_PX), "0.jpg")
            faces = load_faces(survey)
        photos = [view for face in faces for view in face.views]
        scale_errors += measure_scale_errors(faces, views)
        rows.append(
            (
                sum(clipped),
                sum(view.inspection.length_px / views[view.photo].zoom for view in photos),
                sum(face.inspection.length_px / views[face.photos[0]].zoom for face in faces),
                sum(length > 10 for length in clipped),
                sum(len(view.inspection.cracks) for view in photos),
                sum(len(face.cracks) for face in faces),
            )
        )
        print(
            f"{path.stem:16} {overlap:4.0%} {len(faces)}",
            *(f"{value:7.0f}" for value in rows[-1]),
            flush=True,
        )
    table = np.array(rows, float)
    for name, (uncut, summed, mapped), bar in (("length", table.T[:3], 0.05), ("count", table.T[3:], 0.2)):
        errors = mapped / np.maximum(uncut, 1) - 1
        print(
            f"{name}: summed {summed.sum() / uncut.sum() - 1:+.1%}, "
            f"mapped {mapped.sum() / uncut.sum() - 1:+.1%}; "
            f"median error per photo {np.median(np.abs(errors)):.1%}; "
            f"{np.count_nonzero(np.abs(errors) <= bar)} of {len(errors)} within {bar:.0%}"
        )
    print_scale_errors(scale_errors)


def print_scale_errors(errors: Sequence[tuple[float, float]]) -> None:
    actual, stated = np.abs(errors).T
    print(
        f"scale error: median {np.median(actual):.1%}, worst {actual.max():.1%}; "
        f"{np.mean(actual <= stated):.0%} within the stated interval"
    )


@app.command(name="joins")
def score_joins(*paths: Path) -> None:
    """Try every pair, which is stricter than `detect`, where only candidates are tried."""
    features = {path: extract_features(open_photo(path).read_thumbnail(1280)) for path in list_photos(paths)}
    pairs = list(combinations(features, 2))
    for first, second in pairs:
        if isinstance(pair := register_pair(features[first], features[second]), PairRegistration):
            print(f"{first} | {second} | {pair.agreement:.0%} of patches agree")
    print(f"{len(pairs)} pairs tried")


def measure_cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_cost(directory: Path, out: Path) -> list[Face]:
    cv2.setNumThreads(1)
    started = measure_cpu_s()
    survey = detect_serially(directory, out)
    detected = measure_cpu_s()
    faces = load_faces(survey)
    mapped = measure_cpu_s()
    load_faces(survey)
    print(
        f"{len(survey.records())} photos, {len(faces)} faces. CPU: detection {detected - started:.1f} s, "
        f"mapping {mapped - detected:.1f} s ({(mapped - detected) / (detected - started):+.0%}), "
        f"loading again {measure_cpu_s() - mapped:.1f} s. "
        f"Peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )
    return faces


@app.command(name="cost")
def run_cost(directory: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        measure_cost(directory, Path(scratch))


def write_sweep(directory: Path, count: int) -> dict[str, CameraView]:
    """Write shuffled 0.75 MP photos, in rows of 25, of a wall that has a crack every 600 px."""
    rng, size, step = np.random.default_rng(0), (1000, 750), np.array([600, 450])
    width, height = step * (min(count, 25), -(-count // 25)) + 700
    wall = np.full((height, width), 160, np.uint8)
    for scale in (2, 5, 12, 30):
        noise = rng.integers(0, 25, (height // scale, width // scale), np.uint8)
        wall += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC) - np.uint8(12)
    for x in range(500, width - 300, 600):
        y = np.arange(0, height, 8)
        offsets = 60 * np.sin(y / 300 + x) + np.convolve(rng.normal(0, 2.5, len(y)), np.ones(6), "same")
        cv2.polylines(wall, [np.column_stack([x + offsets, y]).astype(np.int32)], False, 45, 2, cv2.LINE_AA)
    views = {}
    for index, number in enumerate(rng.permutation(count)):
        view = sample_view(rng, step * divmod(number, 25)[::-1] + 650, size, index > 0)
        views[f"{index:04}.jpg"] = view
        Image.fromarray(view.render(wall)).save(directory / f"{index:04}.jpg", quality=92)
    return views


def measure_sweep(scratch: Path, views: dict[str, CameraView]) -> None:
    measure_cost(scratch / "photos", scratch / "out")
    survey = Survey(scratch / "out")
    survey.set_scale(Scale.uniform(MM_PER_PX), "0000.jpg")
    print_scale_errors(measure_scale_errors(load_faces(survey), views))


@app.command(name="sweep")
def run_sweeps(*counts: int) -> None:
    for count in counts or (50, 500):
        # A new process for each step, so that the peak memory is that of the survey alone.
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            (Path(scratch) / "photos").mkdir()
            views = pool.submit(write_sweep, Path(scratch) / "photos", count).result()
            pool.submit(measure_sweep, Path(scratch), views).result()


if __name__ == "__main__":
    app()
