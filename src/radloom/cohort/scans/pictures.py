"""PNG, JPEG, TIFF and BMP files, and what colour means in an image and in a mask."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from radloom.cohort.scans.scan import CUT_SHORT, Scan
from radloom.errors import InputError
from radloom.volume import Volume

PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
_TINT = 8 / 255  # of the full scale: JPEG leaves grey pixels this far from grey
_MAX_MARKED = 0.1  # of the pixels that are not black
_LUMINANCE = np.array([0.299, 0.587, 0.114])
_UNREADABLE = (OSError, SyntaxError, TypeError, ValueError, Image.DecompressionBombError)  # what Pillow raises


def as_picture(pixels: np.ndarray, dimensions: int = 2) -> Scan:
    """Pixels without a place in space, or a size. A print resolution (dpi) is not their size."""
    volume = Volume(pixels, np.ones(dimensions), np.zeros(dimensions), np.eye(dimensions))
    return Scan(volume, has_position=False, has_size=False)


def check_jpeg_complete(path: Path) -> None:
    """An end marker must follow the last scan marker. ITK would fill in grey."""
    if b"\xff\xd9" not in path.read_bytes().rpartition(b"\xff\xda")[2]:
        raise InputError(*CUT_SHORT)


def palette_labels(path: Path) -> Scan | None:
    """The indices of a palette picture, which are its labels. None unless it has a palette of colours.

    A palette of greys is how optimisers pack a grey mask, and one with black elsewhere than first is how they pack a
    coloured one. Their indices mean nothing.
    """
    with suppress(*_UNREADABLE), Image.open(path) as picture:
        if picture.mode != "P":
            return None
        palette = np.reshape(picture.getpalette() or [], (-1, 3))
        pages = np.stack([np.array(page) for page in ImageSequence.Iterator(picture)])
        is_grey = not np.ptp(palette, axis=1).any()
        black = np.flatnonzero(~palette.any(axis=1))
        if not is_grey and (0 in black or not np.isin(pages, black).any()):
            return as_picture(pages[0]) if len(pages) == 1 else as_picture(pages, 3)
    return None


def has_colours(volume: Volume) -> bool:
    """Whether its last axis can be red, green, blue and perhaps opacity."""
    array = volume.array
    return array.ndim > len(volume.spacing) and array.shape[-1] in (3, 4) and array.dtype in (np.uint8, np.uint16)


def grey_but_for_marks(volume: Volume) -> tuple[Volume, np.ndarray] | None:
    """The grey picture, and where callipers, text or logos are drawn on it in colour. None for true colour."""
    red, green, blue = (volume.array[..., channel] for channel in range(3))
    brightest = np.maximum(np.maximum(red, green), blue)
    tint = brightest - np.minimum(np.minimum(red, green), blue)
    if not tint.any():
        return None  # plain grey needs nothing more
    tolerance = _TINT * np.iinfo(red.dtype).max
    marked = tint > tolerance
    if np.count_nonzero(marked) > _MAX_MARKED * np.count_nonzero(brightest > tolerance):
        return None
    grey = np.rint(volume.array[..., :3] @ _LUMINANCE).astype(red.dtype)
    return volume.holding(grey), marked


def colour_codes(volume: Volume) -> np.ndarray | None:
    """Each pixel's colour as the number 0xRRGGBB, with 0 where it is transparent. None if all are grey."""
    if volume.array.dtype != np.uint8:
        return None
    red, green, blue = (volume.array[..., channel].astype(np.int32) for channel in range(3))
    if (red == green).all() and (green == blue).all():
        return None
    codes = red << 16 | green << 8 | blue
    return codes * (volume.array[..., 3] > 0) if volume.array.shape[-1] == 4 else codes
