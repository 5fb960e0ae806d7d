"""GLRLM maps. Each direction takes a lane."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from radloom.features.lanes import LANES, aligned_zeros, as_lanes, total_of, where
from radloom.features.lattice import lines_with_two_voxels
from radloom.features.maps.window import Layout, Measure, Window, Windows, borrowed, read_window
from radloom.features.size_matrix import size_formulas
from radloom.runtime.jit import kernel, subroutine


class _Scratch(NamedTuple):
    matrices: np.ndarray  # [(length - 1) * levels + rank, lane]
    earlier: np.ndarray  # [place, step]: how many voxels of its run come before a voxel
    inside: np.ndarray  # which voxels the window holds, in 3-D
    lane_weights: np.ndarray
    lengths: np.ndarray


def glrlm_maps(windows: Windows, names: Collection[str]) -> Measure:
    layout, lattice, norm = windows.layout, windows.lattice, windows.settings.weightingNorm
    weights = np.ones(len(lattice.steps)) if norm in (None, "no_weighting") else lattice.lengths(lattice.steps, norm)
    side, levels = max(lattice.inside.shape), min(len(layout.grey), len(layout.places))

    def measure(corners: np.ndarray, rows: np.ndarray) -> None:
        matrices, earlier = aligned_zeros((side * levels,)), np.zeros((layout.size, LANES), np.uint16)
        scratch = _Scratch(matrices, earlier, lattice.inside.copy(), aligned_zeros((1,)), np.arange(1.0, side + 1))
        _glrlm(layout, windows.room(), corners, rows, scratch, lattice.steps, weights, norm is not None)

    return measure


@kernel
def _glrlm(
    layout: Layout,
    room: Window,
    corners: np.ndarray,
    rows: np.ndarray,
    scratch: _Scratch,
    steps: np.ndarray,
    weights: np.ndarray,
    merged: bool,
) -> None:
    layout, room, (steps,) = borrowed(layout), borrowed(room), borrowed((steps,))
    matrices, earlier, inside, lane_weights, lengths = borrowed(scratch)
    flat_inside = inside.reshape(-1)
    for number in range(len(corners)):
        window = read_window(layout, corners[number], room)
        matrix = _run_matrices(window, layout.step_offsets, matrices, earlier)
        longer_runs = 0.0
        for j in range(1, len(matrix)):
            for i in range(len(window.grey)):
                longer_runs += matrix[j, i]
        for step in range(len(steps)):
            lane_weights[0, step] = weights[step]
        # A direction counts only if some line holds two voxels. That is plain in a full window, or from a longer run.
        if len(window.voxels) < inside.size and total_of(longer_runs > 0) < len(steps):
            for k in range(inside.size):
                flat_inside[k] = window.grid[layout.places[k]] > 0
            for step, counts in enumerate(lines_with_two_voxels(inside, steps)):
                lane_weights[0, step] *= counts
        weight = as_lanes(lane_weights)[0]
        if merged:  # every lane then holds the weighted sum
            for j, i in np.ndindex(matrix.shape):
                matrix[j, i] = total_of(matrix[j, i] * weight)
        directions = total_of(weight > 0)
        for k, value in enumerate(size_formulas(matrix, lengths[: len(matrix)], window.grey)):
            rows[number, k] = total_of(where(weight, value, 0.0)) / directions
        for cell in range(matrix.size):
            as_lanes(matrices)[cell] = 0.0


@subroutine
def _run_matrices(window: Window, offsets: np.ndarray, zeros: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """[length - 1, rank], in `zeros`. The runs of length k are those that have a k-th voxel, and no next."""
    grid, n, most = window.grid, len(window.grey), np.uint16(0)
    for v in range(len(window.voxels)):
        voxel, rank = window.voxels[v], window.ranks[v]
        for step in range(len(offsets)):
            before = np.uint32(voxel - offsets[step])
            earlier[voxel, step] = place = np.uint16((earlier[before, step] + 1) * (grid[before] == rank + 1))
            zeros[np.uint32(place * n + rank), step] += 1
            most = max(most, place)
    longest = np.int64(most) + 1
    lanes = as_lanes(zeros[: longest * n].reshape((longest, n, LANES)))
    for k in range(longest - 1):
        for rank in range(n):
            lanes[k, rank] -= lanes[k + 1, rank]
    return lanes
