"""A box of an image with a margin around it, as if the whole image had been padded."""

from collections.abc import Sequence

import numpy as np

from radloom.errors import InputError
from radloom.volume import Box, box_size

MAX_VOXELS = 250_000_000  # that a filter reads: 2 GB
_NUMPY_MODES = {"mirror": "symmetric", "nearest": "edge", "periodic": "wrap", "zero": "constant"}


def padded(array: np.ndarray, box: Box, margin: Sequence[int], padding: str) -> np.ndarray:
    """The voxels of `box` and `margin` more on each side, as contiguous doubles."""
    check_voxels(box_size(box) + 2.0 * np.array(margin))
    window: list[slice] = []
    widths = []
    for axis, (side, more) in enumerate(zip(box, margin, strict=True)):
        size = array.shape[axis]
        start, stop = side.start - more, side.stop + more
        if padding == "periodic" and (start < 0 or stop > size):  # it needs voxels from the far side
            array = array[tuple(window)].take(np.arange(start, stop), axis, mode="wrap")
            window = [slice(None)] * (axis + 1)
            widths.append((0, 0))
        else:
            window.append(slice(max(start, 0), min(stop, size)))
            widths.append((max(-start, 0), max(stop - size, 0)))
    part = array[tuple(window)]
    if np.any(widths):
        part = np.pad(part, widths, _NUMPY_MODES[padding])  # type: ignore[call-overload]
    return np.require(part, np.float64, ["C", "W"])


def check_voxels(shape: np.ndarray) -> None:
    voxels = np.prod(shape, dtype=float)
    if voxels > MAX_VOXELS:
        raise InputError(
            f"a filter would read {voxels:,.0f} voxels; the limit is {MAX_VOXELS:,}.",
            "Use a wider spacing, or crop the scan.",
        )
