"""First-order maps."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from radloom.features import firstorder
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, read_window
from radloom.runtime.jit import kernel, subroutine

_BITS = 6  # of a digit in the radix sort


class _Sorting(NamedTuple):
    """A voxel's intensity is `distinct[key]`. Whole numbers can be sorted in linear time, and without a branch."""

    keys: np.ndarray  # laid out as `Layout.ranks`
    distinct: np.ndarray
    own: np.ndarray  # the keys of one window. This and the rest are scratch
    spare: np.ndarray
    starts: np.ndarray
    ordered: np.ndarray


def firstorder_maps(windows: Windows, names: Collection[str]) -> Measure:
    distinct, numbers = np.unique(windows.intensities, return_inverse=True)
    keys = windows.padded(numbers.astype(np.uint32))
    shift, voxel_volume = float(windows.settings.voxelArrayShift), float(windows.lattice.spacing.prod())
    size = len(windows.layout.offsets)

    def measure(corners: np.ndarray, rows: np.ndarray) -> None:
        own, spare = np.empty((2, size), np.uint32)
        sorting = _Sorting(keys, distinct, own, spare, np.empty(1 << _BITS, np.uint32), np.empty(size))
        _firstorder(windows.layout, windows.room(), corners, rows, sorting, shift, voxel_volume)

    return measure


@kernel
def _firstorder(
    layout: Layout,
    room: Window,
    corners: np.ndarray,
    rows: np.ndarray,
    sorting: _Sorting,
    shift: float,
    voxel_volume: float,
) -> None:
    layout, room = borrowed(layout), borrowed(room)
    keys, distinct, own, spare, starts, ordered = borrowed(sorting)
    for number in range(len(corners)):
        corner, n = corners[number], np.uint32(0)
        for offset in layout.offsets:
            own[n] = keys[corner + offset]
            n = np.uint32(n + (layout.ranks[corner + offset] > 0))
        position = 0
        while len(distinct) - 1 >> position:
            _sort_by_digit(own[:n], position, starts, spare)
            own, spare, position = spare, own, position + _BITS
        for k in range(n):
            ordered[k] = distinct[own[k]]
        histogram = read_window(layout, corner, room).counts
        for k, value in enumerate(firstorder.statistics(ordered[:n], histogram, shift, voxel_volume)):
            rows[number, k] = value


@subroutine
def _sort_by_digit(keys: np.ndarray, position: int, starts: np.ndarray, out: np.ndarray) -> None:
    """One stable pass of a radix sort."""
    last, total = (1 << _BITS) - 1, 0
    for digit in range(1 << _BITS):
        starts[digit] = 0
    for key in keys:
        starts[key >> position & last] += 1
    for digit in range(1 << _BITS):
        starts[digit], total = total, total + starts[digit]
    for key in keys:
        digit = key >> position & last
        out[starts[digit]] = key
        starts[digit] += 1
