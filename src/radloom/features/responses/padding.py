"""A box of an image with a margin around it, as if the whole image had been padded."""

from collections.abc import Sequence

import numpy as np

from radloom.errors import InputError
from radloom.features.grid import MAX_VOXELS
from radloom.volume import Box, box_size


def padded(array: np.ndarray, box: Box, margin: Sequence[int], padding: str) -> np.ndarray:
    """The voxels of `box` and `margin` more on each side, as contiguous doubles. `box` may reach past the array."""
    check_voxels(box_size(box) + 2.0 * np.array(margin))
    wanted = [np.arange(side.start - more, side.stop + more) for side, more in zip(box, margin, strict=True)]
    sources = [_sources(places, size, padding) for places, size in zip(wanted, array.shape, strict=True)]
    part = array[tuple(slice(source.min(), source.max() + 1) for source in sources)]
    for axis, (places, source) in enumerate(zip(wanted, sources, strict=True)):
        outside = places != source
        if outside.any():
            part = part.take(source - source.min(), axis)
            if padding == "zero":
                part.swapaxes(0, axis)[outside] = 0
    return np.require(part, np.float64, ["C", "W"])


def _sources(places: np.ndarray, size: int, padding: str) -> np.ndarray:
    """The voxel whose value each place along an axis has."""
    if padding == "periodic":
        return places % size
    if padding == "mirror":
        return np.minimum(places % (2 * size), (-1 - places) % (2 * size))
    return places.clip(0, size - 1)


def check_voxels(shape: np.ndarray) -> None:
    voxels = np.prod(shape, dtype=float)
    if voxels > MAX_VOXELS:
        raise InputError(
            f"a filter would read {voxels:,.0f} voxels; the limit is {MAX_VOXELS:,}.",
            "Use a wider spacing, or crop the scan.",
        )
