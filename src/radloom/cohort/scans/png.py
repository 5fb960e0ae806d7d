"""Grey PNG files, which cohorts of slices hold by the thousand. Pillow and ITK would take longer than the features."""

import struct
from pathlib import Path
from typing import Any

import deflate
import numpy as np

from radloom.cohort.scans.scan import check_voxel_count
from radloom.runtime.jit import inlined, kernel

_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR"
_FIRST_CHUNK, _HEADER, _HEADER_CHECKSUM = 8, slice(12, 29), slice(29, 33)  # the pixels have zlib's checksum
_GREY_IN_ORDER = bytes(4)  # the header's colour type, compression, filter method and interlacing
_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4  # the filters of a row


def grey_pixels(path: Path) -> np.ndarray | None:
    """What ITK would read. None unless it is a sound PNG of 8 or 16 bits of grey, opaque and without a pixel size."""
    content = path.read_bytes()
    if not content.startswith(_START) or deflate.crc32(content[_HEADER]).to_bytes(4) != content[_HEADER_CHECKSUM]:
        return None
    chunks = _chunks(content)
    if b"IDAT" not in chunks or b"sCAL" in chunks or b"tRNS" in chunks:
        return None
    width, height, bits, kind = struct.unpack(">IIB4s", chunks[b"IHDR"][0])
    if bits not in (8, 16) or kind != _GREY_IN_ORDER or not width * height:
        return None
    check_voxel_count((width, height))
    size = height * (1 + width * bits // 8)
    try:
        filtered = deflate.zlib_decompress(b"".join(chunks[b"IDAT"]), size)
    except (deflate.DeflateError, ValueError):
        return None
    if len(filtered) != size or max(filtered[:: size // height]) > _PAETH:
        return None
    rows = _unfiltered(np.frombuffer(filtered, np.uint8).reshape(height, -1), bits // 8)
    return rows if bits == 8 else rows.view(">u2").astype(np.uint16)


def _chunks(content: bytes) -> dict[bytes, list[bytes]]:
    """Their data, by their type."""
    chunks: dict[bytes, list[bytes]] = {}
    start = _FIRST_CHUNK
    while start + 8 <= len(content) and b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", content, start)
        chunks.setdefault(kind, []).append(content[start + 8 : start + 8 + length])
        start += length + 12
    return chunks


@kernel
def _unfiltered(filtered: np.ndarray, pixel_bytes: int) -> np.ndarray:
    """Each row names a filter, which predicts a byte from those of the pixels to its left and above it."""
    height, width = filtered.shape[0], filtered.shape[1] - 1
    rows = np.zeros((height + 1, width), np.uint8)  # with a blank one above the first
    for y in range(height):
        kind, differences, above, row = filtered[y, 0], filtered[y, 1:], rows[y], rows[y + 1]
        if kind == 0 or kind == _UP:
            for x in range(width):
                row[x] = differences[x] + (above[x] if kind == _UP else 0)
            continue
        for byte in range(pixel_bytes):
            left = corner = 0
            for x in range(np.uint64(byte), np.uint64(width), np.uint64(pixel_bytes)):
                up: Any = np.int64(above[x])
                guess = left if kind == _SUB else (left + up) >> 1 if kind == _AVERAGE else _paeth(left, up, corner)
                left, corner = (differences[x] + guess) & 255, up
                row[x] = left
    return rows[1:]


@inlined
def _paeth(left: int, up: int, corner: int) -> int:
    """The one that is nearest to left + up - corner. It chooses by masks, since a branch would be a coin toss."""
    to_left, to_up, to_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
    other = up ^ ((up ^ corner) & (to_corner - to_up) >> 63)
    return left ^ ((left ^ other) & (min(to_up, to_corner) - to_left) >> 63)
