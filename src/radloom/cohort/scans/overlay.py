"""A small picture of an image's slice, with the outlines of its regions."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from PIL import Image

from radloom.volume import Volume, bounding_box

SIDE = 160  # pixels
COLOURS = ("#FFD21F", "#3FC8FF", "#FF6B4A", "#3DE58C", "#FF8AE2", "#FFFFFF")  # bright, to stand out on grey
_CONTEXT = 1.7  # the picture's width against the regions'


def overlay(image: Volume, regions: Mapping[int, Volume]) -> str:
    """A JPEG in base64, of the slice where the regions are largest. Their keys pick their colours."""
    turned = image.upright()
    values, spacing = turned.array, turned.spacing
    insides = {number: region.upright().array for number, region in regions.items()}
    if values.ndim == 3:
        across = turned.slice_axis
        areas = np.zeros(values.shape[across], int)
        for part, sides in (region.upright_part for region in regions.values()):
            areas[sides[across]] += list(map(np.count_nonzero, _slices(part, across)))
        shown = int(np.argmax(areas)) if insides else values.shape[across] // 2
        values, spacing = _slices(values, across)[shown], np.delete(spacing, across)
        insides = {number: _slices(inside, across)[shown] for number, inside in insides.items()}

    extent = np.array(values.shape) * spacing
    box = bounding_box(np.any(list(insides.values()), axis=0)) if insides else None
    low, high = np.array([(side.start, side.stop) for side in box]).T * spacing if box else (0 * extent, extent)
    width = min(max(_CONTEXT * (high - low).max(), 24 * spacing.max()), extent.max())
    corner = np.where(width < extent, ((low + high - width) / 2).clip(0, np.abs(extent - width)), (extent - width) / 2)
    rows, columns = np.floor((corner[:, None] + (np.arange(SIDE) + 0.5) * width / SIDE) / spacing[:, None]).astype(int)
    within = np.outer((rows >= 0) & (rows < values.shape[0]), (columns >= 0) & (columns < values.shape[1]))

    def zoomed(plane: np.ndarray) -> np.ndarray:
        return plane.take(rows, 0, mode="clip").take(columns, 1, mode="clip")

    grey = zoomed(values).astype(np.float32)
    sample = np.sort(grey[::4, ::4], axis=None)
    black, white = sample[len(sample) // 100], sample[-len(sample) // 300]
    shades = ((grey - black) / (white - black or 1)).clip(0, 1) * within * 255
    picture = Image.fromarray(shades.astype(np.uint8)).convert("RGB")
    for number, inside in insides.items():
        picture.paste(COLOURS[number % len(COLOURS)], mask=Image.fromarray(_outline(zoomed(inside) & within)))
    picture.save(file := io.BytesIO(), "JPEG", quality=70, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()


def _slices(array: np.ndarray, across: int) -> np.ndarray:
    """With the head up, where the slices are not axial."""
    return np.moveaxis(array, across, 0)[:, :: -1 if across else 1]


def _outline(inside: np.ndarray) -> np.ndarray:
    core = np.zeros_like(inside)
    core[2:-2, 2:-2] = inside[:-4, 2:-2] & inside[4:, 2:-2] & inside[2:-2, :-4] & inside[2:-2, 4:]
    return inside & ~core
