"""GLRLM maps. Each direction takes a lane."""

from collections.abc import Collection

import numpy as np

from radloom.features.lanes import LANES, aligned_zeros, as_lanes, total_of, where
from radloom.features.lattice import lines_with_two_voxels
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, read_window
from radloom.features.size_matrix import size_formulas
from radloom.runtime.jit import kernel, subroutine


def glrlm_maps(windows: Windows, names: Collection[str]) -> Measure:
    lattice, norm = windows.lattice, windows.settings.weightingNorm
    weights = np.ones(len(lattice.steps)) if norm in (None, "no_weighting") else lattice.lengths(lattice.steps, norm)
    shape, merged = lattice.inside.shape, norm is not None
    return lambda corners, rows: _glrlm(
        windows.layout, windows.room(), corners, rows, shape, lattice.steps, weights, merged
    )


@kernel
def _glrlm(
    layout: Layout,
    room: Window,
    corners: np.ndarray,
    rows: np.ndarray,
    shape: tuple[int, int, int],
    steps: np.ndarray,
    weights: np.ndarray,
    merged: bool,
) -> None:
    layout, room = borrowed(layout), borrowed(room)
    inside = np.empty(len(layout.places), np.bool_)
    lengths = np.arange(1.0, max(shape) + 1)
    lane_weights = np.zeros((1, LANES))
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        matrix = _run_matrices(window, layout.step_offsets, len(lengths))
        longer_runs = 0.0
        for j, i in np.ndindex(len(matrix) - 1, matrix.shape[1]):
            longer_runs += matrix[j + 1, i]
        for step in range(len(steps)):
            lane_weights[0, step] = weights[step]
        # A direction counts only if some line holds two voxels. That is plain in a full window, or from a longer run.
        if len(window.voxels) < len(inside) and total_of(longer_runs > 0) < len(steps):
            for k in range(len(inside)):
                inside[k] = window.grid[layout.places[k]] > 0
            for step, counts in enumerate(lines_with_two_voxels(inside.reshape(shape), steps)):
                lane_weights[0, step] *= counts
        weight = as_lanes(lane_weights)[0]
        if merged:  # every lane then holds the weighted sum
            for j, i in np.ndindex(matrix.shape):
                matrix[j, i] = total_of(matrix[j, i] * weight)
        directions = total_of(weight > 0)
        for k, value in enumerate(size_formulas(matrix, lengths[: len(matrix)], window.grey)):
            rows[number, k] = total_of(where(weight, value, 0.0)) / directions


@subroutine
def _run_matrices(window: Window, offsets: np.ndarray, side: int) -> np.ndarray:
    """[length - 1, rank], up to the longest run. The runs of length k are those that have a k-th voxel, and no next."""
    grid, n = window.grid, len(window.grey)
    matrices, most = aligned_zeros((side, n)), np.uint16(0)
    earlier = np.empty((len(grid), LANES), np.uint16)  # how many voxels of its run come before a voxel
    for v in range(len(window.voxels)):
        voxel, rank = window.voxels[v], window.ranks[v]
        for step in range(len(offsets)):
            before = np.uint32(voxel - offsets[step])
            earlier[voxel, step] = place = np.uint16((earlier[before, step] + 1) * (grid[before] == rank + 1))
            matrices[place, rank, step] += 1
            most = max(most, place)
    lanes = as_lanes(matrices[: most + 1])
    for k in range(most):
        for rank in range(n):
            lanes[k, rank] -= lanes[k + 1, rank]
    return lanes
