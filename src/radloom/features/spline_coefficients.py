"""The coefficients of ITK's cubic B-spline, to the bit, within a window of the image.

The filter is Unser's: one recursion forwards and one backwards along each axis, on an image that is mirrored at its
outermost voxels. Each axis is cut to the window as soon as it is filtered.
"""

from collections.abc import Callable
from functools import lru_cache
from math import sqrt

import numpy as np

from radloom.features.lines import LANES, along, load, store
from radloom.runtime.jit import kernel
from radloom.volume import Box, box_size, whole, widened

_POLE = sqrt(3) - 2
_GAIN = (1 - _POLE) * (1 - 1 / _POLE)  # 6, but for rounding
_HORIZON = 18  # the voxels that ITK starts a long line from: the pole's powers are then below 1e-10
_REACH = 40  # voxels; the weight of one that far away is 1e-23
_VOXELS_AT_ONCE = 40_000  # so that they stay in the cache


def coefficients(array: np.ndarray, window: Box, normalise: Callable[[np.ndarray], np.ndarray] | None) -> np.ndarray:
    """Of `array`, or of its z-scores, which are made a few planes at a time. `window` may reach past the edges.

    In a flat area, a change in the last bit can travel along a whole line. Stored values lie on the edges of bins, so
    all of them enter. Z-scores do not, so voxels that are too far away to count are left out.
    """
    kept = [_mirrored(side, size) for side, size in zip(window, array.shape, strict=True)]
    if normalise:
        near = widened(tuple(slice(places.min(), places.max() + 1) for places in kept), _REACH, whole(array))
        array, kept = array[near], [places - side.start for places, side in zip(kept, near, strict=True)]
    planes = np.empty((len(array), *box_size(window)[1:]))
    batch = max(_VOXELS_AT_ONCE // array[0].size, 1)
    for start in range(0, len(array), batch):
        part = array[start : start + batch]
        part = normalise(part) if normalise else part
        for axis in range(array.ndim - 1, 0, -1):
            part = _filtered(part, axis, kept[axis])
        planes[start : start + batch] = part
    return _filtered(planes, 0, kept[0])


def _mirrored(side: slice, size: int) -> np.ndarray:
    period = max(2 * size - 2, 1)
    places = np.arange(side.start, side.stop) % period
    return np.minimum(places, period - places)


def _filtered(array: np.ndarray, axis: int, kept: np.ndarray) -> np.ndarray:
    shape = array.shape
    if shape[axis] == 1:
        return array.take(kept, axis)
    lines = _recurse(along(array, axis), *_start_of_line(shape[axis]), kept)
    return lines.reshape(*shape[:axis], -1, *shape[axis + 1 :])


@lru_cache(256)
def _start_of_line(length: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The voxels that are added to the first, in ITK's order, their weights, and the divisor of that sum."""
    power = _POLE
    if length > _HORIZON:
        return np.arange(1, _HORIZON), np.full(_HORIZON - 1, _POLE).cumprod(), 1.0
    mirrored = _POLE ** float(length - 1)
    weights = [mirrored]
    mirrored *= mirrored * (1 / _POLE)
    for _ in range(length - 2):
        weights.append(power + mirrored)
        power *= _POLE
        mirrored *= 1 / _POLE
    return np.roll(np.arange(1, length), 1), np.array(weights), 1 - power * power


@kernel
def _recurse(
    lines: np.ndarray, voxels: np.ndarray, weights: np.ndarray, divisor: float, kept: np.ndarray
) -> np.ndarray:
    before, length, after = lines.shape
    out = np.empty((before, len(kept), after))
    block, chosen = np.zeros(length * LANES), np.empty(len(kept) * LANES)
    last, lowest = (length - 1) * LANES, length
    for place in kept:
        lowest = min(lowest, place)
    for first in range(0, before * after, LANES):
        load(lines, first, block)
        sums = chosen[:LANES]
        for lane in range(len(sums)):
            sums[lane] = block[lane] * _GAIN
        for term in range(len(voxels)):
            weight, row = weights[term], voxels[term] * LANES
            for lane in range(len(sums)):
                sums[lane] += weight * (block[np.uint64(row + lane)] * _GAIN)
        for lane in range(len(sums)):
            block[lane] = sums[lane] / divisor

        for i in range(last):
            block[i + LANES] = block[i + LANES] * _GAIN + _POLE * block[i]
        end = block[last - LANES :]
        for lane in range(len(sums)):
            end[lane + LANES] = _POLE / (_POLE * _POLE - 1) * (_POLE * end[lane] + end[lane + LANES])
        for step in range(length - 2, lowest - 1, -1):
            for lane in range(len(sums)):
                here = np.uint64(step * LANES + lane)
                block[here] = _POLE * (block[here + np.uint64(LANES)] - block[here])

        for step in range(len(kept)):
            row = kept[step] * LANES
            for lane in range(len(sums)):
                chosen[np.uint64(step * LANES + lane)] = block[np.uint64(row + lane)]
        store(chosen, first, out)
    return out
