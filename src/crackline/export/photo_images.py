"""Each photo's mask and overlay."""

from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np

from crackline.executors import ThreadPool, count_usable_cores
from crackline.export.overlay import draw_overlay
from crackline.geometry.rle import rasterize_runs
from crackline.inspection import Inspection
from crackline.photo import LARGE_PIXELS, Georeference, Photo, PhotoError, Window, open_photo
from crackline.photo.decoding import MAX_PIXELS
from crackline.photo.jpeg import encode_jpeg
from crackline.survey import PhotoRecord, Survey

TIFF_BLOCK_PX = 512
MAX_JPEG_PX = 65_500
"""The longest side that the format allows."""


def render_photo_images(
    photo: Photo, inspection: Inspection, record: PhotoRecord, inches: bool
) -> dict[str, bytes]:
    """Return one photo's files by path. `photo` may be its preview."""
    overlay, png, tiff = record.image_paths
    rgb = photo.read() if max(photo.width, photo.height) <= MAX_JPEG_PX else photo.read_thumbnail(MAX_JPEG_PX)
    files = {overlay: encode_jpeg(draw_overlay(rgb, inspection, inches))}
    if png in _list_image_paths(record):
        files[png] = _encode_png_mask(inspection)
    if tiff in _list_image_paths(record):
        files[tiff] = _encode_tiff_mask(inspection, record.georeference)
    return files


def update_photo_images(
    survey: Survey, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> None:
    """Render the images that are missing, or whose corrections, scale or rule have changed."""

    def render(record: PhotoRecord) -> None:
        state, inspection = survey.compute_image_state(record), survey.inspection(record.name)
        try:
            is_large = record.width * record.height > LARGE_PIXELS
            photo = (
                open_photo(survey.get_preview_path(record)) if is_large else survey.open_photo(record.name)
            )
        except PhotoError:
            photo, state = (
                open_photo(survey.get_preview_path(record)),
                "",
            )  # stale until the original is found
        survey.store_images(record.name, render_photo_images(photo, inspection, record, survey.inches), state)

    if not (stale_records := [r for r in survey.records() if r.inspected and not _is_current(survey, r)]):
        return
    is_large = any(record.width * record.height > LARGE_PIXELS for record in stale_records)
    with ThreadPool(1 if is_large else min(count_usable_cores(), 4)) as pool:
        for done, _ in enumerate(pool.map(render, stale_records), 1):
            on_progress(done, len(stale_records))


def _is_current(survey: Survey, record: PhotoRecord) -> bool:
    with suppress(FileNotFoundError):
        are_written = all(
            (survey.output_directory / path).stat().st_size for path in _list_image_paths(record)
        )
        return are_written and record.image_state == survey.compute_image_state(record)
    return False


def _list_image_paths(record: PhotoRecord) -> list[str]:
    """Return the overlay and the masks. A small orthophoto has both a PNG and a GeoTIFF mask."""
    overlay, png, tiff = record.image_paths
    if record.width * record.height > (LARGE_PIXELS if record.georeference else MAX_PIXELS):
        return [overlay, tiff]
    return [overlay, png, tiff] if record.georeference else [overlay, png]


def _encode_png_mask(inspection: Inspection) -> bytes:
    mask = inspection.mask_in(Window(0, 0, inspection.width, inspection.height)).view(np.uint8)
    mask *= 255
    return cv2.imencode(".png", mask, [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE])[1].tobytes()


def _encode_tiff_mask(inspection: Inspection, georeference: Georeference | None) -> bytes:
    """Return a tiled GeoTIFF on the original's grid. Only the tiles that contain a crack are rasterized."""
    import rasterio

    from crackline.photo.raster import configure_gdal

    block = TIFF_BLOCK_PX
    profile = {"driver": "GTiff", "count": 1, "dtype": "uint8", "compress": "deflate", "bigtiff": "if_safer"}
    profile |= {"width": inspection.width, "height": inspection.height}
    profile |= {"tiled": True, "blockxsize": block, "blockysize": block}
    if georeference:
        profile |= {"crs": georeference.crs_wkt, "transform": rasterio.Affine(*georeference.transform)}
    runs = inspection.runs[np.argsort(inspection.runs[:, 0])]
    with configure_gdal(), rasterio.MemoryFile() as file:
        with file.open(**profile) as raster:
            for top in range(0, inspection.height, block):
                row_runs = runs[slice(*np.searchsorted(runs[:, 0], (top, top + block)))]
                for left in range(0, inspection.width, block):
                    block_runs = row_runs[(row_runs[:, 1] < left + block) & (row_runs[:, 2] > left)]
                    if len(block_runs):
                        window = Window(left, top, block, block).expand(
                            0, inspection.width, inspection.height
                        )
                        tile = rasterize_runs(block_runs, window) * np.uint8(255)
                        raster.write(tile, 1, window=rasterio.windows.Window(*window))
        return bytes(file.read())
