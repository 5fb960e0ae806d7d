"""Maps of the classes that have one matrix for all directions. Each window goes through the kernels of a whole ROI."""

from collections.abc import Collection

import numpy as np

from radloom.features import glszm
from radloom.features.gldm import dependence_matrix
from radloom.features.lattice import neighbour_sums
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, fill_grey_grid, read_window
from radloom.features.ngtdm import ngtdm_formulas
from radloom.features.size_matrix import size_formulas
from radloom.runtime.jit import inlined, kernel


def gldm_maps(windows: Windows, names: Collection[str]) -> Measure:
    layout, tolerance = windows.layout, np.int32(min(windows.settings.gldm_a, windows.levels.grey[-1]))
    sizes = np.arange(1.0, 2 * len(layout.pair_offsets) + 2)

    def measure(corners: np.ndarray, rows: np.ndarray) -> None:
        _gldm(layout, windows.room(), corners, rows, np.empty(layout.size, np.int32), sizes, tolerance)

    return measure


def glszm_maps(windows: Windows, names: Collection[str]) -> Measure:
    needed = glszm.needed_links(windows.lattice.steps.tobytes())
    return lambda corners, rows: _glszm(windows.layout, windows.room(), corners, rows, needed)


def ngtdm_maps(windows: Windows, names: Collection[str]) -> Measure:
    layout = windows.layout
    return lambda corners, rows: _ngtdm(layout, windows.room(), corners, rows, *np.empty((2, layout.size), np.int32))


@kernel
def _gldm(
    layout: Layout,
    room: Window,
    corners: np.ndarray,
    rows: np.ndarray,
    grid: np.ndarray,
    sizes: np.ndarray,
    tolerance: np.int32,
) -> None:
    layout, room, (grid, sizes) = borrowed(layout), borrowed(room), borrowed((grid, sizes))
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        fill_grey_grid(window, grid)
        used, n = len(sizes), len(window.grey)
        matrix = dependence_matrix(grid, window.voxels, layout.spans, layout.pair_offsets, window.ranks, n, tolerance)
        while _is_empty(matrix, used - 1):  # most rows are, since few voxels depend on all their neighbours
            used -= 1
        for k, value in enumerate(size_formulas(matrix[:used], sizes[:used], window.grey)):
            rows[number, k] = value


@inlined
def _is_empty(matrix: np.ndarray, row: int) -> bool:
    total = 0.0
    for column in range(matrix.shape[1]):
        total += matrix[row, column]
    return total == 0


@kernel
def _glszm(layout: Layout, room: Window, corners: np.ndarray, rows: np.ndarray, needed: np.ndarray) -> None:
    layout, room, (needed,) = borrowed(layout), borrowed(room), borrowed((needed,))
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        links = glszm.find_links(window.grid, layout.spans, layout.step_offsets)
        zone_sizes = glszm.size_zones(links, window.voxels, layout.step_offsets, needed)
        matrix, sizes = glszm.zone_matrix(zone_sizes, window.voxels, window.ranks, len(window.grey))
        for k, value in enumerate(size_formulas(matrix, sizes, window.grey)):
            rows[number, k] = value


@kernel
def _ngtdm(
    layout: Layout, room: Window, corners: np.ndarray, rows: np.ndarray, grid: np.ndarray, occupied: np.ndarray
) -> None:
    layout, room, (grid, occupied) = borrowed(layout), borrowed(room), borrowed((grid, occupied))
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        fill_grey_grid(window, grid)
        for place in range(layout.size):
            occupied[place] = grid[place] > 0
        sums = neighbour_sums(grid, layout.spans, layout.pair_offsets)
        neighbours = neighbour_sums(occupied, layout.spans, layout.pair_offsets)
        values = ngtdm_formulas(sums, neighbours, window.voxels, window.ranks, window.grey, window.counts)
        for k in range(len(values)):
            rows[number, k] = values[k]
