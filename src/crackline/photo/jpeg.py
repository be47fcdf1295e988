"""JPEG encoding, and decoding that rejects corrupt scan data but accepts harmless deviations."""

import re
import struct
from collections.abc import Iterator

import numpy as np
import simplejpeg
from numpy.typing import NDArray

_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"
_START_OF_SCAN, _PROGRESSIVE_FRAME, _ADOBE_SEGMENT, _COMMENT = 0xDA, 0xC2, 0xEE, 0xFE
_SEGMENT_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_EXTRANEOUS_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_MAX_SEGMENT_COUNT = 10_000
_MAX_PADDING_BYTES = 16
"""Encoders leave up to this many bytes after a scan. A decoder that lost synchronisation leaves more."""


class TruncatedJpegError(ValueError):
    """The scan data ends before the last row."""


class CorruptJpegError(ValueError):
    """The scan data does not decode to the stated number of blocks."""


def decode_jpeg(
    data: bytes, colorspace: str = "RGB", *, allow_padding: bool = True
) -> NDArray[np.uint8] | None:
    """Decode `data` to (height, width, channels); None for a variant that libjpeg-turbo does not support."""
    try:
        return np.asarray(simplejpeg.decode_jpeg(data, colorspace, strict=True))
    except ValueError:
        # Only the first warning is reported, so a harmless one would hide corruption behind it.
        segments = list(_iterate_normalized_segments(_remove_samsung_trailer(data)))
    stream = b"".join((_START_OF_IMAGE, *segments, _END_OF_IMAGE))
    try:
        return np.asarray(simplejpeg.decode_jpeg(stream, colorspace, strict=True))
    except ValueError as error:
        warning = str(error)
    if extraneous := _EXTRANEOUS_BYTES.search(warning):
        last_scan = segments[-1] if extraneous[2] == "d9" else b""
        if not (allow_padding and _is_padding(int(extraneous[1]), last_scan)):
            raise CorruptJpegError(warning)
        return np.asarray(simplejpeg.decode_jpeg(stream, colorspace, strict=False))
    if "premature end" in warning.lower() and _END_OF_IMAGE not in data[data.rfind(segments[-1][-16:]) :]:
        raise TruncatedJpegError(warning)
    if "Corrupt JPEG data" in warning or "progression sequence" in warning:
        raise CorruptJpegError(warning)
    return None


def _is_padding(extraneous_count: int, scan: bytes) -> bool:
    """Whether the bytes that the decoder left are few, or are all of the constant run that ends `scan`."""
    # A longer run means that zero-filled storage was decoded as pixels.
    run_length = len(scan) - len(scan.rstrip(scan[-1:]))
    return abs(run_length - extraneous_count) <= _MAX_PADDING_BYTES


def _remove_samsung_trailer(data: bytes) -> bytes:
    """Remove the SEF blocks (metadata, video), which may follow the scan without an end marker."""
    if not data.endswith(b"SEFT"):
        return data
    index_offset = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    entries = data[index_offset + 12 : -8]
    if index_offset < 0 or not data.startswith(b"SEFH", index_offset) or len(entries) % 12:
        return data
    distances = (distance for distance, _ in struct.iter_unpack("<4xII", entries))
    return data[: index_offset - max(distances, default=0)]


def _iterate_normalized_segments(data: bytes) -> Iterator[bytes]:
    """Yield the tables, frame header and scans of the first image, without metadata or bytes between them."""
    offset, is_progressive = len(_START_OF_IMAGE), False
    incomplete_components: set[int] = set()
    for _ in range(_MAX_SEGMENT_COUNT):
        match = _SEGMENT_MARKER.search(data, offset)
        if match is None or match[0] == _END_OF_IMAGE:
            if incomplete_components and match is None:
                raise TruncatedJpegError("the last scans of a progressive image are missing")
            return
        marker, start = match[0][1], match.start()
        offset = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        segment = data[start:offset]
        if offset > len(data):
            raise TruncatedJpegError("a segment ends after the end of the file")
        if marker == _PROGRESSIVE_FRAME:
            is_progressive, incomplete_components = True, set(segment[10::3])
        if marker == _START_OF_SCAN:
            if not is_progressive:
                # Sequential scans have fixed spectral parameters; Samsung phones write zeros.
                segment = segment[:-3] + b"\x00\x3f\x00"
            elif segment[-2] == 63 and not segment[-1] & 0x0F:
                incomplete_components -= set(segment[5:-3:2])
            next_marker = _SEGMENT_MARKER.search(data, offset)
            scan_end = next_marker.start() if next_marker else len(data)
            yield segment + data[offset:scan_end].rstrip(b"\xff")
            offset = scan_end
        elif marker == _ADOBE_SEGMENT or not 0xE0 <= marker <= _COMMENT:
            yield segment
    raise CorruptJpegError(f"more than {_MAX_SEGMENT_COUNT} segments")


def encode_jpeg(rgb: NDArray[np.uint8], quality: int = 85, *, full_chroma: bool = False) -> bytes:
    """Encode (height, width, 3) RGB, with 4:2:0 chroma unless `full_chroma`."""
    subsampling = "444" if full_chroma else "420"
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality, colorsubsampling=subsampling))
