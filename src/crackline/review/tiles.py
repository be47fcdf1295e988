"""Square tiles of a photo or a face at every zoom level, read by window so that its size does not matter."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

import cv2
import numpy as np
import simplejpeg
from fastapi.responses import Response
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from crackline.errors import CracklineError
from crackline.photo import Photo, Window
from crackline.photo.jpeg import encode_jpeg
from crackline.review.base_app import IMMUTABLE_HEADERS
from crackline.review.validation import RequestBody
from crackline.survey import Survey

TILE_SIZE_PX = 512
THUMBNAIL_SIZE_PX = 100

MAX_OPEN_PHOTOS = 4
"""A tile of a face usually shows no more photos than this."""


class PhotoCache:
    """Keeps the most recently used originals open, so that concurrent tile requests decode each once."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._lock = threading.Lock()
        self._open_photo = lru_cache(MAX_OPEN_PHOTOS)(lambda name, content_key: survey.open_photo(name))

    def open_photo(self, name: str) -> Photo:
        """Return the original."""
        content_key = self._survey.get_record(name).source.content_key
        with self._lock:
            return self._open_photo(name, content_key)


class TileQuery(RequestBody):
    """A tile of the image reduced by 2 ** `reduction_level`. `key` is a digest of the image."""

    name: str
    key: str = ""
    reduction_level: Annotated[int, Field(ge=0, le=20)]
    column: NonNegativeInt
    row: NonNegativeInt

    def render(
        self, width: int, height: int, read_resized: Callable[[int, int, Window], NDArray[np.uint8]]
    ) -> Response:
        """Return the tile of an image of `width` by `height`. At full size it is lossless."""
        span_px = TILE_SIZE_PX << self.reduction_level
        window = Window(self.column * span_px, self.row * span_px, span_px, span_px).expand(0, width, height)
        if not (window.width and window.height):
            raise CracklineError(f"{self.name}: tile ({self.column}, {self.row}) is outside the image")
        tile_width, tile_height = (-(-side >> self.reduction_level) for side in (window.width, window.height))
        return create_image_response(
            read_resized(tile_width, tile_height, window), lossless=not self.reduction_level
        )


def create_image_response(rgb: NDArray[np.uint8], *, lossless: bool = False) -> Response:
    """Encode an image whose URL contains a digest of its content."""
    image_format = "png" if lossless else "jpeg"
    content = cv2.imencode(f".{image_format}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
    return Response(content, headers=IMMUTABLE_HEADERS, media_type=f"image/{image_format}")


def create_thumbnail(jpeg: bytes) -> bytes:
    """Return a small JPEG. Decoding at an eighth of the size takes a fraction of the time."""
    rgb = simplejpeg.decode_jpeg(jpeg, min_width=THUMBNAIL_SIZE_PX, min_height=THUMBNAIL_SIZE_PX)
    return encode_jpeg(rgb, full_chroma=True)
