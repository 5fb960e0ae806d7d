"""A small picture of an image's slice, with the outlines of its regions."""

import base64
import io
from collections.abc import Collection, Mapping

import numpy as np
from PIL import Image

from radloom.volume import Volume, bounding_box

SIDE = 160  # pixels
COLOURS = ("#FFD21F", "#3FC8FF", "#FF6B4A", "#3DE58C", "#FF8AE2", "#FFFFFF")  # bright, to stand out on grey
_CONTEXT = 1.7  # the picture's width against the regions'


class Section:
    """A square of `side` pixels around the regions, in the slice of `image` where they are largest."""

    def __init__(self, image: Volume, regions: Collection[Volume], side: int):
        turned = image.upright()
        self._image, self._across, self._shown = image, 0, 0
        spacing = turned.spacing
        if turned.array.ndim == 3:
            self._across = across = turned.slice_axis
            areas = np.zeros(turned.shape[across], int)
            for part, sides in (region.upright_part for region in regions):
                areas[sides[across]] += list(map(np.count_nonzero, _slices(part, across)))
            self._shown = int(np.argmax(areas)) if regions else len(areas) // 2
            spacing = np.delete(spacing, across)

        height, breadth = shape = self._plane(image).shape
        extent = np.array(shape) * spacing
        box = bounding_box(np.any(list(map(self._plane, regions)), axis=0)) if regions else None
        low, high = np.array([(each.start, each.stop) for each in box]).T * spacing if box else (0 * extent, extent)
        width = min(max(_CONTEXT * (high - low).max(), 24 * spacing.max()), extent.max())
        centred = ((low + high - width) / 2).clip(0, np.abs(extent - width))
        corner = np.where(width < extent, centred, (extent - width) / 2)
        millimetres = corner[:, None] + (np.arange(side) + 0.5) * width / side
        self._rows, self._columns = rows, columns = np.floor(millimetres / spacing[:, None]).astype(int)
        self.within = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < breadth))

    def pixels(self, volume: Volume) -> np.ndarray:
        """Of anything on the image's grid. Only those `within` it mean something."""
        return self._plane(volume).take(self._rows, 0, mode="clip").take(self._columns, 1, mode="clip")

    def picture(self, regions: Mapping[int, Volume]) -> Image.Image:
        """The image in grey, with the outlines of `regions`. Their keys pick their colours."""
        grey = self.pixels(self._image).astype(np.float32)
        sample = np.sort(grey[::4, ::4], axis=None)
        black, white = sample[len(sample) // 100], sample[-len(sample) // 300]
        shades = ((grey - black) / (white - black or 1)).clip(0, 1) * self.within * 255
        picture = Image.fromarray(shades.astype(np.uint8)).convert("RGB")
        for number, region in regions.items():
            outline = _outline(self.pixels(region) & self.within)
            picture.paste(COLOURS[number % len(COLOURS)], mask=Image.fromarray(outline))
        return picture

    def _plane(self, volume: Volume) -> np.ndarray:
        array = volume.upright().array
        return _slices(array, self._across)[self._shown] if array.ndim == 3 else array


def overlay(image: Volume, regions: Mapping[int, Volume]) -> str:
    """A JPEG in base64, of the slice where the regions are largest. Their keys pick their colours."""
    file = io.BytesIO()
    Section(image, regions.values(), SIDE).picture(regions).save(file, "JPEG", quality=70, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()


def _slices(array: np.ndarray, across: int) -> np.ndarray:
    """With the head up, where the slices are not axial."""
    return np.moveaxis(array, across, 0)[:, :: -1 if across else 1]


def _outline(inside: np.ndarray) -> np.ndarray:
    core = np.zeros_like(inside)
    core[2:-2, 2:-2] = inside[:-4, 2:-2] & inside[4:, 2:-2] & inside[2:-2, :-4] & inside[2:-2, 4:]
    return inside & ~core
