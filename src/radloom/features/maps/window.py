"""The window around a voxel, as a small ROI on a lattice of its own. The kernels of whole ROIs can then measure it."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numba import types

from radloom.errors import InputError
from radloom.features.lattice import Lattice
from radloom.features.prepare import Geometry
from radloom.features.settings import Settings
from radloom.runtime.jit import inlined, intrinsic, kernel

MAX_WINDOW_VOXELS = 100_000  # a radius of 22 in 3-D, and of 157 in 2-D
LARGE_WINDOW = "large-window"  # the code of the error past that limit
_VECTOR = 64  # a span whose length is a multiple of this leaves no voxels for a scalar loop

# Fills a row with all features of a class for each window, which is given by its corner.
Measure = Callable[[np.ndarray, np.ndarray], None]


class Layout(NamedTuple):
    """What a kernel needs to read any window of one image."""

    ranks: np.ndarray  # of the levels, from 1, in the padded and flattened image. Voxels that no window holds have 0
    grey: np.ndarray  # the level of each rank
    offsets: np.ndarray  # in `ranks`, of a window's voxels from its corner
    places: np.ndarray  # of the same voxels, on the window's lattice
    size: int  # of that lattice. The rest is as in `Lattice`
    spans: np.ndarray
    step_offsets: np.ndarray
    pair_offsets: np.ndarray


class Window(NamedTuple):
    """One window, as in `Levels`. Its ranks count only the levels that it holds, so its matrices are small."""

    grid: np.ndarray  # ranks from 1 on its lattice, where 0 is outside
    voxels: np.ndarray  # their places on the lattice
    ranks: np.ndarray  # of those voxels, from 0
    grey: np.ndarray  # the level of each rank
    counts: np.ndarray  # its number of voxels
    by_image_rank: np.ndarray  # scratch for `read_window`


class Windows:
    """The windows of one discretised image.

    Args:
        intensities: The image, or the part of it that is mapped.
        geometry: Of its voxels that windows may hold.
        centres: The voxels that get a window, in 3-D.
        reach: From `window_reach`.
        settings: Those of the image type.

    Attributes:
        lattice: That of a full window.
        corners: Where each window starts, in `Layout.ranks`.
    """

    def __init__(
        self, intensities: np.ndarray, geometry: Geometry, centres: np.ndarray, reach: np.ndarray, settings: Settings
    ):
        self.intensities = intensities[geometry.inside].astype(np.float64)
        self.levels = levels = geometry.levels(intensities, settings)
        self.reach, self.settings = reach, settings
        shape = 2 * reach + 1
        distances = tuple(distance for distance in settings.distances if distance < shape.max())
        self.lattice = lattice = Lattice(np.ones(shape, bool), levels.lattice.spacing, distances or (1,), None)
        first, last = lattice.voxels[[0, -1]].tolist()
        ranks = self.padded(levels.ranks + np.uint16(1))
        self.corners = self._corners(centres)
        self.layout = Layout(
            ranks,
            levels.grey,
            self._corners(lattice.inside),
            lattice.voxels,
            lattice.size + _VECTOR,
            np.array([[first, first + (last - first) // _VECTOR * _VECTOR + _VECTOR]]),
            lattice.step_offsets,
            lattice.pair_offsets if distances else lattice.pair_offsets[:0],
        )

    def room(self) -> Window:
        """For `read_window`. Each thread needs its own."""
        n, layout = len(self.layout.places), self.layout
        grid, voxels, ranks = np.zeros(layout.size, np.uint16), np.empty(n, np.uint32), np.empty(n, np.uint16)
        return Window(grid, voxels, ranks, np.empty(n + 1), np.empty(n + 1), np.zeros(len(layout.grey) + 1, np.uint32))

    def padded(self, values: np.ndarray) -> np.ndarray:
        """The `values` of the voxels of `levels`, laid out as `Layout.ranks` is."""
        inside = self.levels.lattice.inside
        image = np.zeros(inside.shape, values.dtype)
        image[inside] = values
        return np.pad(image, self.reach[:, None].repeat(2, axis=1)).ravel()

    def _corners(self, centres: np.ndarray) -> np.ndarray:
        padded_shape = self.levels.lattice.inside.shape + 2 * self.reach
        return np.ravel_multi_index(centres.nonzero(), padded_shape).astype(np.uint32)


def window_reach(shape: tuple[int, ...], radius: int, flat_axis: int | None) -> np.ndarray:
    """How far a window reaches from its centre along each axis of a 3-D image of this shape."""
    reach = [0 if axis == flat_axis else min(radius, size - 1) for axis, size in enumerate(shape)]
    if (voxels := prod(2 * each + 1 for each in reach)) > MAX_WINDOW_VOXELS:
        raise InputError(
            f"a radius of {radius:,} gives windows of {voxels:,} voxels; the limit is {MAX_WINDOW_VOXELS:,}.",
            "Use a smaller radius. It counts in voxels, and 1 to 3 is usual.",
            code=LARGE_WINDOW,
        )
    return np.array(reach)


@intrinsic
def borrowed(context: Any, arrays: Any) -> Any:
    """A kernel's argument, without the reference counts of its arrays, which would take a fifth of a window's time.

    Only for what comes from Python, which keeps it alive during the call.
    """

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        members = values[0]
        for number, kind in enumerate(arrays):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, builder.extract_value(members, number))
                array.meminfo = array.meminfo.type(None)
                members = builder.insert_value(members, array._getvalue(), number)
        return members

    return arrays(arrays), emit


@kernel
def read_window(layout: Layout, corner: np.uint32, room: Window) -> Window:
    """The window that starts at `corner`. It is a view of `room`, so it is valid until the next one is read."""
    image, offsets, places = layout.ranks, layout.offsets, layout.places
    grid, voxels, ranks, grey, counts, by_image_rank = room
    below, top = np.uint16(0xFFFF), np.uint16(0)  # ranks from `below` + 1 to `top` occur
    for offset in offsets:
        rank = image[corner + offset]
        by_image_rank[rank] += 1
        below, top = min(below, np.uint16(rank - 1)), max(top, rank)

    # From here on, `by_image_rank` holds the ranks in the window. Whether a rank occurs is a coin toss: no branch.
    n = by_image_rank[0] = 0
    for index in range(below, top):
        grey[n], counts[n] = layout.grey[index], by_image_rank[index + 1]
        n += by_image_rank[index + 1] > 0
        by_image_rank[index + 1] = n
    count = np.uint32(0)
    for k in range(len(offsets)):
        local = by_image_rank[image[corner + offsets[k]]]
        grid[places[k]] = local
        voxels[count], ranks[count] = places[k], local - 1
        count = np.uint32(count + (local > 0))
    for index in range(below, top):
        by_image_rank[index + 1] = 0
    return Window(grid, voxels[:count], ranks[:count], grey[:n], counts[:n], by_image_rank)


@inlined
def fill_grey_grid(window: Window, grid: np.ndarray) -> None:
    """With the levels themselves, on the window's lattice."""
    for place in range(len(grid)):
        grid[place] = 0
    for v in range(len(window.voxels)):
        grid[window.voxels[v]] = window.grey[window.ranks[v]]
