"""A survey as labelled photos: for labelling tools, and for training."""

import os
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.errors import CracklineError
from crackline.geometry.polylines import Floats
from crackline.geometry.rle import rasterize_runs
from crackline.inspection import Crack
from crackline.inspection.area_defect import AreaDefect
from crackline.labels import Dataset, Sample
from crackline.labels.write import Instance, LabelledPhoto
from crackline.photo import PhotoError, Window
from crackline.photo.decoding import MAX_PIXELS
from crackline.photo.jpeg import encode_jpeg
from crackline.photo.validity import INVALID_PIXEL_GREY
from crackline.quantities import CrackMeasurement, PhotoSummary, measure_crack
from crackline.survey import PhotoRecord, Survey

_EXTRACTED_JPEG_QUALITY = 97


def fits_label_file(record: PhotoRecord) -> bool:
    """Return whether a labelling tool, which loads a whole photo, can open this one."""
    return record.width * record.height <= MAX_PIXELS


def find_label_obstacle(survey: Survey, record: PhotoRecord) -> str:
    """Return why the photo cannot be exported as labels; empty if it can."""
    if not fits_label_file(record):
        return "it is too large; use its GeoTIFF mask"
    if record.source.fragment:
        try:
            survey.find_photo_path(record.name)
        except PhotoError as error:
            return str(error)
    return ""


def build_labelled_photo(
    survey: Survey, photo: PhotoSummary, label_path: str
) -> tuple[LabelledPhoto, dict[str, bytes]]:
    """Return the photo's findings for the label file at `label_path` in the output directory.

    A label file cannot refer to a video frame or a later page, so those come with a JPEG file, by its path.
    """
    record, image_files = photo.record, {}
    if record.source.fragment:
        image_path = f"{label_path.partition('/')[0]}/{record.stem}.jpg"
        rgb = survey.open_photo(record.name).read()
        image_files[image_path] = encode_jpeg(rgb, _EXTRACTED_JPEG_QUALITY, full_chroma=True)
        photo_path = (survey.output_directory / image_path).resolve()
    else:
        try:
            photo_path = survey.find_photo_path(record.name)
        except PhotoError:
            photo_path = Path(record.source.absolute_path)  # the labels are valid once the file is restored
    label_directory = (survey.output_directory / label_path).parent.resolve()
    if photo_path.anchor == label_directory.anchor:
        photo_path = Path(os.path.relpath(photo_path, label_directory))
    inspection = survey.inspection(record.name)
    flags = {
        "reviewed": inspection.reviewed,
        "duplicate": inspection.duplicate,
        "assessable": photo.is_assessed,
    }
    measurements = {crack.number: crack for crack in photo.surface.cracks} if photo.surface else {}
    instances = [
        _build_crack_instance(crack, measurements.get(crack.number) or measure_crack(crack))
        for crack in inspection.cracks
        if len(crack.runs)
    ]
    instances += (_build_defect_instance(defect, record) for defect in inspection.defects)
    return LabelledPhoto(photo_path.as_posix(), record.width, record.height, instances, flags), image_files


def _build_crack_instance(crack: Crack, measurement: CrackMeasurement) -> Instance:
    (top, left, _), (bottom, _, right) = crack.runs.min(axis=0).tolist(), crack.runs.max(axis=0).tolist()
    keys = ("length_px", "max_width_px", "length_mm", "max_width_mm")
    attributes = {
        "crack": crack.number,
        "crack_id": measurement.crack_id,
        **{key: (value := getattr(measurement, key)) and round(value, 3) for key in keys},
        "grade": measurement.grade,
        "reviewed": measurement.is_reviewed,
        "duplicate": measurement.duplicate,
        "note": measurement.note,
    }
    mask = rasterize_runs(crack.runs, Window(left, top, right - left, bottom - top + 1))
    return Instance(left, top, mask, attributes=attributes)


def _build_defect_instance(defect: AreaDefect, record: PhotoRecord) -> Instance:
    vertices = np.rint(defect.polygon_xy).astype(np.int32).clip(0, (record.width - 1, record.height - 1))
    left, top, width, height = cv2.boundingRect(vertices.astype(np.int32))
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [(vertices - (left, top)).astype(np.int32)], 1)
    attributes = {
        "defect": defect.number,
        "condition_state": defect.condition_state,
        "area_m2": defect.area_m2 and float(f"{defect.area_m2:.5g}"),
        "reviewed": True,
        "note": defect.note,
    }
    return Instance(left, top, mask.view(np.bool_), defect.defect_class.value, attributes)


def build_reviewed_dataset(survey: Survey) -> Dataset:
    """Return the reviewed photos with their corrected masks; a large orthophoto gives a sample per window.

    What lies outside an outline is unreviewed, so it is cropped and filled with grey. Duplicates are
    excluded, because they would put the same surface into training and validation.
    """
    samples = []
    for record in survey.records():
        if not record.inspected or not survey.get_corrections(record.name).revision:
            continue
        inspection = survey.inspection(record.name)
        if not inspection.reviewed or inspection.duplicate:
            continue
        windows = _list_training_windows(survey, record, inspection.outline_xy)
        for window in windows:
            name = record.name if len(windows) == 1 else f"{record.name} at {window.x}, {window.y}"
            samples.append(
                Sample(
                    name,
                    group=name,
                    photo_path=survey.find_photo_path(record.name),
                    read_mask=partial(rasterize_runs, inspection.runs, window),
                    read_photo=partial(
                        _read_outlined_window, survey, record.name, window, inspection.outline_xy
                    ),
                )
            )
    if not samples:
        directory = survey.output_directory
        raise CracklineError(
            f"{directory}: no photo is reviewed yet; finish some with `crackline review {directory}`"
        )
    return Dataset(samples)


def _list_training_windows(survey: Survey, record: PhotoRecord, outline_xy: Floats | None) -> list[Window]:
    windows = [Window(0, 0, record.width, record.height)]
    if record.georeference or not fits_label_file(record):
        photo = survey.open_photo(record.name)
        windows = [
            w for w in photo.list_windows() if (surface := photo.read_valid_mask(w)) is None or surface.any()
        ]
    if outline_xy is None:
        return windows
    low, high = np.ceil(outline_xy.min(axis=0)).astype(int), outline_xy.max(axis=0).astype(int) + 1
    boxes = [(np.maximum(low, w[:2]), np.minimum(high, np.add(w[:2], w[2:]))) for w in windows]
    return [
        Window(*start.tolist(), *(stop - start).tolist()) for start, stop in boxes if (stop > start).all()
    ]


def _read_outlined_window(
    survey: Survey, name: str, window: Window, outline_xy: Floats | None
) -> NDArray[np.uint8]:
    rgb = survey.open_photo(name).read(window)
    if outline_xy is None:
        return rgb
    inside = np.zeros(rgb.shape[:2], np.uint8)
    cv2.fillPoly(inside, [np.rint(outline_xy - window[:2]).astype(np.int32)], 1)
    return np.where(inside[..., None], rgb, np.uint8(INVALID_PIXEL_GREY))
