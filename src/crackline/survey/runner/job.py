"""The work on one photo. It writes no file, so it can run in this process, a worker or a cluster."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from crackline.errors import CracklineError
from crackline.grading import Rule
from crackline.inspection import Inspection, inspect_photo
from crackline.photo import LARGE_PIXELS, OVERVIEW_PX, Photo, PhotoError, open_photo
from crackline.photo.jpeg import encode_jpeg
from crackline.segment import Model, load_model
from crackline.survey.records import PhotoRecord, Settings, Status, get_file_signature
from crackline.survey.sources import open_source
from crackline.survey.storage.tables import pack_cracks

PREVIEW_PX = 1280

type ImageRenderer = Callable[[Photo, Inspection, PhotoRecord, bool], Mapping[str, bytes]]
"""From a photo, its scaled inspection, its record and whether to use inches, to file contents by path."""


@dataclass(frozen=True)
class Job:
    """One photo to inspect. `record` already has the fingerprint of the model that is to be used."""

    record: PhotoRecord
    settings: Settings
    device: str = "cpu"
    render_images: ImageRenderer | None = None
    rule: Rule | None = None
    inches: bool = False


@dataclass(frozen=True)
class JobResult:
    """Everything that is to be stored for one photo."""

    record: PhotoRecord
    packed_cracks: bytes = b""
    preview_jpeg: bytes = b""
    images: Mapping[str, bytes] = field(default_factory=dict)


def run_job(job: Job, thread_count: int) -> JobResult:
    """Inspect a photo. An error of the photo becomes a failed result; an error of the model is raised."""
    cv2.setNumThreads(thread_count)
    model = load_cached_model(job.settings.model, job.record.model_fingerprint, thread_count, job.device)
    try:
        return _inspect_source(job, model)
    except PhotoError as error:
        return build_failure(job, error.reason)
    except OSError as error:
        return build_failure(job, f"it cannot be opened ({str(error.strerror).lower()})")
    except MemoryError:
        return build_failure(job, "out of memory; close other programs and run the command again")
    except Exception as error:  # One unusual photo must not end a run of thousands.
        return build_failure(job, f"unexpected {type(error).__name__}: {' '.join(str(error).split())[:200]}")


def build_failure(job: Job, reason: str) -> JobResult:
    """The result for a photo that could not be inspected."""
    return JobResult(replace(job.record, status=Status.FAILED, reason=reason))


@lru_cache(maxsize=1)
def load_cached_model(name: str, fingerprint: str, thread_count: int, device: str) -> Model:
    """Load the model once per process."""
    model = load_model(name, threads=thread_count, device=device)
    if model.fingerprint != fingerprint:
        raise CracklineError(f"{name}: a worker has another version of this model; install the same on all")
    return model


def _inspect_source(job: Job, model: Model) -> JobResult:
    source = job.record.source
    path = Path(source.absolute_path)
    photo = open_source(source, path)
    # A cluster's workers may see other timestamps, so a differing signature is settled by the hash.
    if get_file_signature(path)[:2] != source.signature[:2] and not source.is_stored_at(path):
        raise PhotoError(path, "it changed during the run, as when it is being copied; run the command again")
    inspection = inspect_photo(photo, model, job.settings.sensitivity)
    is_large = photo.width * photo.height > LARGE_PIXELS
    thumbnail = np.ascontiguousarray(photo.read_thumbnail(OVERVIEW_PX if is_large else PREVIEW_PX))
    pixel_hash = hashlib.sha256(f"{photo.width}x{photo.height}".encode())
    pixel_hash.update(thumbnail.data)
    record = replace(
        job.record,
        status=Status.from_inspection(inspection),
        reason=inspection.quality.reason,
        width=photo.width,
        height=photo.height,
        camera=photo.camera,
        quality=inspection.quality,
        georeference=photo.georeference,
        valid_fraction=inspection.valid_fraction,
        crack_count=len(inspection.cracks),
        max_width_px=inspection.max_width_px,
        model_name=model.card.name,
        found_scale=inspection.found_scale,
        pixel_digest=pixel_hash.hexdigest()[:32],
    )
    preview_jpeg = encode_jpeg(thumbnail, 80)
    if is_large:  # Its overlay is drawn on the preview, now and later, to save a pass over the file.
        photo = open_photo(simplejpeg.decode_jpeg(preview_jpeg))
    images: Mapping[str, bytes] = {}
    if job.render_images:
        images = job.render_images(photo, inspection.scaled(record.scale, job.rule), record, job.inches)
    return JobResult(record, pack_cracks(inspection.cracks), preview_jpeg, images)
