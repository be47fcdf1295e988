"""`maps/<element>/<face>.jpg`: each face with its findings."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from crackline.executors import ProcessPool, ThreadPool, count_processes, count_usable_cores
from crackline.export.overlay import draw_overlay
from crackline.files import write_atomic
from crackline.mapping import Face, load_face, render_face
from crackline.photo.jpeg import encode_jpeg
from crackline.quantities.faces import FaceSource, is_plain_photo, summarize_face
from crackline.survey import Survey
from crackline.survey.runner.job import PREVIEW_PX

MAX_MOSAIC_SIDE_PX = 4000
_MAX_THREADS = 4
_STATE_PATH = "survey/cache/maps.json"


def get_map_path(source: FaceSource) -> str:
    return f"maps/{source.path}.jpg"


def choose_image_side_px(face: Face) -> int:
    """Return the longest side at which a face can be rendered without decoding the original photos."""
    px_per_face_px = min(PREVIEW_PX / (max(view.size) * view.placement.magnification) for view in face.views)
    side_px = round(max(face.inspection.width, face.inspection.height) * px_per_face_px)
    return PREVIEW_PX if is_plain_photo(face) else min(max(side_px, PREVIEW_PX), MAX_MOSAIC_SIDE_PX)


def update_face_maps(
    survey: Survey, sources: Sequence[FaceSource], on_progress: Callable[[int, int], None]
) -> None:
    """Render the maps that are missing or stale, and remove those of faces that no longer exist."""
    inches, states = survey.inches, _read_states(survey)
    expected_states = {get_map_path(source): f"{source.fingerprint} {inches}" for source in sources}
    stale_sources = [
        source
        for source in sources
        if states.get(path := get_map_path(source)) != expected_states[path]
        or not (survey.output_directory / path).is_file()
    ]
    existing_paths = (survey.output_directory / "maps").rglob("*.jpg")
    survey.output_files.remove_files(
        {path.relative_to(survey.output_directory).as_posix() for path in existing_paths}
        - expected_states.keys()
    )
    if not stale_sources:
        return
    # Until they are rewritten, these files show no known state.
    states = expected_states | {get_map_path(source): "" for source in stale_sources}
    write_atomic(survey.output_directory / _STATE_PATH, json.dumps(states))
    process_count = count_processes(len(stale_sources))
    pool = (
        ProcessPool(process_count)
        if process_count > 1
        else ThreadPool(min(count_usable_cores(), _MAX_THREADS))
    )
    try:
        with pool:
            for done, (path, jpeg) in enumerate(
                pool.map(partial(_render_map, survey, inches), stale_sources), 1
            ):
                if jpeg is None:
                    survey.output_files.remove_files([path])
                else:
                    survey.output_files.write_files({path: jpeg})
                states[path] = expected_states[path]
                on_progress(done, len(stale_sources))
    finally:
        write_atomic(survey.output_directory / _STATE_PATH, json.dumps(states))


def _read_states(survey: Survey) -> dict[str, str]:
    with suppress(OSError, TypeError, ValueError):
        return dict(json.loads((survey.output_directory / _STATE_PATH).read_bytes()))
    return {}


def _render_map(survey: Survey, inches: bool, source: FaceSource) -> tuple[str, bytes | None]:
    """Return the map's path and content. A face of duplicates has none."""
    face = load_face(survey, source.layout)
    summarize_face(
        survey, source, face
    )  # fills the cache, which saves the tables from loading the face again
    if face.inspection.duplicate:
        return get_map_path(source), None
    rgb = render_face(survey, face, choose_image_side_px(face))
    inspection = face.inspection
    if is_plain_photo(face):  # the same cracks, with their widths already computed
        inspection = replace(inspection, cracks=face.views[0].inspection.counted_cracks)
    rgb = draw_overlay(rgb, inspection, inches, with_scale_bar=True)
    return get_map_path(source), encode_jpeg(rgb)
