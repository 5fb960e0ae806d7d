"""A picture of a voxel map: the scan with the ROI's outline, and beside it the map in colour on the same slice."""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from radloom.cohort.scans.overlay import Section
from radloom.volume import Volume

_SIDE, _GAP, _TOP, _BAR, _LABELS = 420, 12, 56, 16, 92  # pixels
_PERCENTILES = 2, 98  # the ends of the colour scale, so that a few extreme windows do not flatten the rest


class MapPictures:
    """The pictures of the maps of `mask` on `scan`. `note` stands under each one's title."""

    def __init__(self, scan: Volume, mask: Volume, note: str):
        self._section, self._note = Section(scan, [mask], _SIDE), note
        self._outlined, self._plain = self._section.picture({0: mask}), self._section.picture({})
        self._palette = matplotlib.colormaps["viridis"](np.arange(256), bytes=True)[:, :3]

    def draw(self, title: str, image: Volume, values: np.ndarray) -> Image.Image:
        """`image` is the map on the scan's grid, and `values` are those of all its windows."""
        low, high = _scale(values[np.isfinite(values)])
        pixels = self._section.pixels(image).astype(np.float64)
        shown = np.isfinite(pixels) & self._section.within
        shades = np.interp(np.where(shown, pixels, low), [low, high], [0, 255]).astype(np.uint8)
        coloured = self._plain.copy()
        coloured.paste(Image.fromarray(self._palette[shades]), mask=Image.fromarray(shown))

        bar = 3 * _GAP + 2 * _SIDE
        picture = Image.new("RGB", (bar + _BAR + _LABELS, _TOP + _SIDE + _GAP), "white")
        picture.paste(self._outlined, (_GAP, _TOP))
        picture.paste(coloured, (2 * _GAP + _SIDE, _TOP))
        picture.paste(Image.fromarray(self._palette[::-1, None]).resize((_BAR, _SIDE)), (bar, _TOP))
        pen = ImageDraw.Draw(picture)
        size = int(min(16, 16 * (picture.width - 2 * _GAP) / _font(16).getlength(title)))
        pen.text((_GAP, 10), title, "black", _font(max(size, 6)))
        scale = "colours span percentiles {} to {} of the ROI".format(*_PERCENTILES)
        pen.text((_GAP, 33), f"{self._note}; {scale if shown.any() else 'no value in this slice'}", "#555", _font(12))
        for value, height, anchor in ((high, 0, "la"), ((low + high) / 2, _SIDE / 2, "lm"), (low, _SIDE, "ld")):
            pen.text((bar + _BAR + 6, _TOP + height), f"{value:.4g}", "black", _font(13), anchor)
        return picture


def _scale(values: np.ndarray) -> tuple[float, float]:
    if not len(values):
        return 0.0, 1.0
    low, high = np.percentile(values, _PERCENTILES)
    margin = 0.0 if low < high else abs(low) / 10 or 1.0
    return low - margin, high + margin


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
