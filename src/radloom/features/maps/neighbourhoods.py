"""Maps of the classes that have one matrix for all directions. Each window goes through the kernels of a whole ROI."""

from collections.abc import Collection

import numpy as np

from radloom.features import gldm, glszm, ngtdm
from radloom.features.lattice import neighbour_sums
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, grey_grid, read_window
from radloom.features.size_matrix import size_formulas
from radloom.runtime.jit import kernel


def gldm_maps(windows: Windows, names: Collection[str]) -> Measure:
    tolerance = np.int32(min(windows.settings.gldm_a, windows.levels.grey[-1]))
    return lambda corners, rows: _gldm(windows.layout, windows.room(), corners, rows, tolerance)


def glszm_maps(windows: Windows, names: Collection[str]) -> Measure:
    needed = glszm.needed_links(windows.lattice.steps.tobytes())
    return lambda corners, rows: _glszm(windows.layout, windows.room(), corners, rows, needed)


def ngtdm_maps(windows: Windows, names: Collection[str]) -> Measure:
    return lambda corners, rows: _ngtdm(windows.layout, windows.room(), corners, rows)


@kernel
def _gldm(layout: Layout, room: Window, corners: np.ndarray, rows: np.ndarray, tolerance: np.int32) -> None:
    layout, room = borrowed(layout), borrowed(room)
    sizes = np.arange(1.0, 2 * len(layout.pair_offsets) + 2)
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        grid, n = grey_grid(window), len(window.grey)
        matrix = gldm.dependence_matrix(
            grid, window.voxels, layout.spans, layout.pair_offsets, window.ranks, n, tolerance
        )
        cells, end = matrix.ravel(), matrix.size
        while not cells[end - 1]:  # most rows are empty, since few voxels depend on all their neighbours
            end -= 1
        used = (end + n - 1) // n
        for k, value in enumerate(size_formulas(matrix[:used], sizes[:used], window.grey)):
            rows[number, k] = value


@kernel
def _glszm(layout: Layout, room: Window, corners: np.ndarray, rows: np.ndarray, needed: np.ndarray) -> None:
    layout, room = borrowed(layout), borrowed(room)
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        links = glszm.find_links(window.grid, layout.spans, layout.step_offsets)
        zone_sizes = glszm.size_zones(links, window.voxels, layout.step_offsets, needed)
        matrix, sizes = glszm.zone_matrix(zone_sizes, window.voxels, window.ranks, len(window.grey))
        for k, value in enumerate(size_formulas(matrix, sizes, window.grey)):
            rows[number, k] = value


@kernel
def _ngtdm(layout: Layout, room: Window, corners: np.ndarray, rows: np.ndarray) -> None:
    layout, room = borrowed(layout), borrowed(room)
    occupied = np.empty(layout.size, np.int16)
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        for place in range(layout.size):
            occupied[place] = window.grid[place] > 0
        sums = neighbour_sums(grey_grid(window), layout.spans, layout.pair_offsets)
        neighbours = neighbour_sums(occupied, layout.spans, layout.pair_offsets)
        values = ngtdm.ngtdm_formulas(sums, neighbours, window.voxels, window.ranks, window.grey, window.counts)
        for k, value in enumerate(values):
            rows[number, k] = value
