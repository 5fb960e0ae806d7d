"""IBSI's resampling: a grid with the scan's centre, computed one axis at a time and only where it is needed."""

from collections.abc import Sequence
from math import ceil, floor, prod

import numpy as np

from radloom.errors import InputError, UnusableRegionError
from radloom.features.grid import check_voxel_limit
from radloom.runtime.jit import kernel
from radloom.volume import Box, Volume, bounding_box, box_size

_HALF = 0.5 - 1e-6  # a voxel that is half inside belongs to the mask, however its share is rounded
_PIECE = 128  # new voxels of a line that one matrix product gives
_SPLINE_REACH = 28  # voxels; a cubic spline forgets by 0.27 a voxel


class CentredGrid:
    """The voxels that a scan is resampled to. Beyond the scan, its edge voxels are repeated.

    Args:
        scan: The whole image.
        wanted: The new spacing, in the order x, y, z. 0 keeps an axis, and None keeps all.
    """

    def __init__(self, scan: Volume, wanted: Sequence[float] | None):
        self._array, self.shape, self.spacing = scan.array, scan.array.shape, scan.spacing
        self._steps: dict[int, float] = {}  # by axis that is resampled: the size of a new voxel, in old ones
        if wanted is None:
            return
        if len(wanted) != len(self.shape):
            raise InputError(
                f"the spacing to resample to has {len(wanted)} values.", f"Give {len(self.shape)}, one for each axis."
            )
        shape, self.spacing = list(self.shape), scan.spacing.copy()
        for axis, size in enumerate(reversed(wanted)):
            step = size / scan.spacing[axis]
            if size and abs(step - 1) > 1e-6 and shape[axis] > 1:
                self._steps[axis], self.spacing[axis] = step, size
                shape[axis] = max(ceil(round(shape[axis] / step, 3)), 1)  # headers round the spacing
        self.shape = tuple(shape)

    def image(self, window: Box, interpolation: str) -> np.ndarray:
        """The scan within `window`, in floating point. `interpolation` is nearest, linear or cubic."""
        if not self._steps:
            return self._array[window].astype(np.float64, order="C")
        check_voxel_limit(box_size(window))
        reach = _SPLINE_REACH if interpolation == "cubic" else 1
        source, positions = list(window), self._positions(window)
        for axis, along in positions.items():
            source[axis] = _reached(along, reach)
        values = self._array[tuple(source)].astype(np.float64, order="C")
        for axis, along in positions.items():
            values = _along_axis(values, axis, along - source[axis].start, interpolation)
        return values

    def mask(self, part: np.ndarray, box: Box) -> tuple[np.ndarray, Box]:
        """A mask's voxels within its box, and that box: from the scan's grid to this one, by linear interpolation."""
        if not self._steps:
            return part, box
        window, padding = list(box), [(0, 0)] * len(box)
        for axis, step in self._steps.items():
            side, first = box[axis], self._first_position(axis)
            start, stop = floor((side.start - 1 - first) / step), ceil((side.stop - first) / step) + 1
            window[axis] = slice(max(start, 0), min(stop, self.shape[axis]))
            padding[axis] = (int(side.start > 0), int(side.stop < self._array.shape[axis]))
        check_voxel_limit(box_size(tuple(window)))
        shares = np.pad(part, padding).astype(np.float64, order="C")
        for axis, along in self._positions(tuple(window)).items():
            shares = _along_axis(shares, axis, along - (box[axis].start - padding[axis][0]), "linear")
        inside = shares >= _HALF
        kept = bounding_box(inside)
        if kept is None:
            raise UnusableRegionError("the region is too small for the resampled grid.")
        moved = (slice(at.start + side.start, at.start + side.stop) for at, side in zip(window, kept, strict=True))
        return np.ascontiguousarray(inside[kept]), tuple(moved)

    def _first_position(self, axis: int) -> float:
        return (self._array.shape[axis] - 1 - self._steps[axis] * (self.shape[axis] - 1)) / 2

    def _positions(self, window: Box) -> dict[int, np.ndarray]:
        """Of its voxels along each resampled axis, in the scan's indices. Axes that shrink most come first."""
        return {
            axis: self._first_position(axis) + step * np.arange(window[axis].start, window[axis].stop)
            for axis, step in sorted(self._steps.items(), key=lambda item: -item[1])
        }


def _reached(positions: np.ndarray, reach: int) -> slice:
    return slice(max(floor(positions[0]) - reach, 0), max(floor(positions[-1]), 0) + reach + 1)


def _along_axis(values: np.ndarray, axis: int, positions: np.ndarray, interpolation: str) -> np.ndarray:
    lines = values.reshape(prod(values.shape[:axis]), values.shape[axis], -1)
    if interpolation == "cubic":
        pieces = [_cubic(lines, positions[start : start + _PIECE]) for start in range(0, len(positions), _PIECE)]
        result = np.concatenate(pieces, axis=1) if len(pieces) > 1 else pieces[0]
    else:
        result = _linear(lines, np.floor(positions + 0.5) if interpolation == "nearest" else positions)
    return result.reshape(*values.shape[:axis], len(positions), *values.shape[axis + 1 :])


@kernel
def _linear(lines: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Along the middle axis. Between equal values the result is exactly that value."""
    blocks, length, width = lines.shape
    result = np.empty((blocks, len(positions), width))
    for block in range(blocks):
        for k in range(len(positions)):
            position = min(max(positions[k], 0.0), length - 1.0)
            below, above = np.uint64(position), np.uint64(min(position + 1, length - 1.0))
            share = position - below
            for i in range(width):
                start = lines[block, below, i]
                result[block, k, i] = start + share * (lines[block, above, i] - start)
    return result


def _cubic(lines: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A cubic spline along the middle axis, as a matrix product with the voxels that it reaches.

    Each line is taken relative to its first value, so that a uniform image stays exactly uniform.
    """
    from scipy.ndimage import spline_filter1d

    reached = _reached(positions, _SPLINE_REACH)
    lines = lines[:, reached]
    padded = reached.start + np.arange(-_SPLINE_REACH, lines.shape[1] + _SPLINE_REACH)
    beyond = np.maximum(2 - np.abs(positions[:, None] - padded), 0)
    basis = (beyond**3 - 4 * np.maximum(beyond - 1, 0) ** 3) / 6  # the cubic B-spline
    padded_weights = spline_filter1d(basis, 3, axis=1)
    weights = padded_weights[:, _SPLINE_REACH:-_SPLINE_REACH].copy()
    weights[:, -1] += padded_weights[:, -_SPLINE_REACH:].sum(axis=1)  # the last value is repeated, and the first is 0
    first = lines[:, :1]
    if lines.shape[2] == 1:
        return ((lines - first)[:, :, 0] @ weights.T)[:, :, None] + first
    return weights @ (lines - first) + first
